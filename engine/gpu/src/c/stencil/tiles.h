// A group's share of a sweep with folds: WIDTH adjacent lanes of one tile of the promised order, which it folds
// into one part. A thread takes PACK lanes in DEPTH adjacent rows. Rows of a tile are not rows of the grid.

#define LANE_THREADS (WIDTH / PACK)
#define ROW_THREADS (GROUP / LANE_THREADS)
#define DEPTH (1 << DEPTH_BITS)
#define SHARE_SLOTS ((ROW_THREADS + 2) * WIDTH + 1)

// A division that the host has turned into a multiplier and a shift. The multiplier for 1 is 0.
INLINE Coord divided(Coord n, Coord multiplier, Coord shift) {
  return !multiplier ? n : sizeof(Coord) == 4 ? quotient_32(n, multiplier, shift) : quotient_64(n, multiplier, shift);
}

INLINE At place_of(const Args* a, Coord cell) {
  const Coord row = RANK > 1 ? divided(cell, a->columns_multiplier, a->columns_shift) : 0;
  const Coord plane = RANK > 2 ? divided(row, a->rows_multiplier, a->rows_shift) : 0;
  const At at = {plane, row - plane * a->rows, cell - row * a->columns};
  return at;
}

// Rows meet as in a binary counter: `waiting[k]` is a subtree of 2^k of them.
PHASE void sweep_rows(const Args* a, const State* state, Coord cell, Acc* trees) {
  Acc waiting[DEPTH_BITS + 1][PACK];
  EACH(k, DEPTH_BITS) EACH(i, PACK) waiting[k][i] = identity();
  EACH(row, DEPTH) if (row > 0) prefetch_pack(a, cell + 128 * row);
  _Pragma("unroll 1") for (u32 row = 0; row < DEPTH; row++, cell += 128) {
    EACH(i, PACK) trees[i] = identity();
    if (cell < a->end_cell) sweep_pack(a, state, cell, place_of(a, cell), trees);
    EACH(k, DEPTH_BITS) EACH(i, PACK) {
      const u32 ones = (2u << k) - 1;
      if ((row & ones) == ones) trees[i] = join(a, 0, waiting[k][i], trees[i]);
      if ((row & ones) == ones >> 1) waiting[k][i] = trees[i];
    }
  }
}

INLINE void sweep_share(const Args* a, const State* state, u32 share, bool active, GLOBAL Acc* parts,
                        LOCAL Acc* slots) {
  const u32 lane = share % (128 / WIDTH) * WIDTH + THREAD_ID % LANE_THREADS * PACK;
  const Coord row = (Coord)(share / (128 / WIDTH)) * 32 + THREAD_ID / LANE_THREADS * DEPTH;
  if (active) {
    Acc trees[PACK];
    sweep_rows(a, state, a->first_cell + row * 128 + lane, trees);
    EACH(i, PACK) slots[THREAD_ID * PACK + i] = trees[i];
  }
  BARRIER();
  LOCAL Acc* lanes = slots + ROW_THREADS * WIDTH;
  for (u32 own = THREAD_ID; active && own < WIDTH; own += GROUP) {
    Acc nodes[ROW_THREADS];
    EACH(i, ROW_THREADS) nodes[i] = slots[i * WIDTH + own];
    FOLD_NODES(nodes, ROW_THREADS, ROW_THREADS)
    lanes[own] = nodes[0];
  }
  u32 count = active ? WIDTH : 0;
  lanes = shorten(a, lanes, &count, WIDTH);
  if (active && THREAD_ID == 0) parts[share] = fold_slots(a, lanes, count);
}
