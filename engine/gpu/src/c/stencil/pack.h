// Computes and stores a pack: PACK cells with adjacent numbers, from a multiple of PACK.
//
// Their neighbours lie in runs. RUNS lists each as X(name, type, buffer, dz, dy, dx, len): the `len` elements of
// a buffer from that offset of the pack's first cell on.

#define DECLARE_RUN(run, T, buffer, dz, dy, dx, len) T run[len];

// For a row that starts at a whole pack: loads the packs that the run touches.
#define FETCH_ALIGNED(run, T, buffer, dz, dy, dx, len)                                              \
  EACH(p, (((dx) & (PACK - 1)) + len + PACK - 1) / PACK) {                                          \
    const int first = p * PACK - (int)((dx) & (PACK - 1));                                          \
    GLOBAL const T* from = a->buffer + (element + number_of(a, dz, dy, 0)) + (dx) + first;          \
    Pack_##T pack;                                                                                  \
    if (first == 1 - PACK) pack.cells[PACK - 1] = from[PACK - 1];                                   \
    else if (first == len - 1) pack.cells[0] = from[0];                                             \
    else pack.word = *(GLOBAL const Word_##T*)from;                                                 \
    EACH(j, len) if (j >= first && j < first + PACK) run[j] = pack.cells[(j - first) & (PACK - 1)]; \
  }

// For any row. The pack's own is always aligned.
#define FETCH_ANY(run, T, buffer, dz, dy, dx, len)                               \
  if ((dz) == 0 && (dy) == 0) {                                                  \
    FETCH_ALIGNED(run, T, buffer, dz, dy, dx, len)                               \
  } else {                                                                       \
    EACH(j, len) run[j] = (a->buffer + (element + number_of(a, dz, dy, dx)))[j]; \
  }

// Near an edge, or an end of the buffer.
#define FETCH_LOCATED(run, T, buffer, dz, dy, dx, len)                                                     \
  {                                                                                                        \
    const Coord z = (dz) ? LOCATE_Z(at.z + (Coord)(dz)) : at.z;                                            \
    const Coord y = (dy) ? LOCATE_Y(at.y + (Coord)(dy)) : at.y;                                            \
    EACH(j, len) {                                                                                         \
      const Coord located = number_of(a, z, y, (Unsigned)LOCATE_X(at.x + (Coord)(dx) + j) + a->cell_zero); \
      run[j] = GUARDED(buffer, located);                                                                   \
    }                                                                                                      \
  }

// NEIGHBOURS lists X(member of an item, run, place in it), and COMPUTED lists X(buffer, type, CANONICAL).
#define TAKE_NEIGHBOUR(name, run, j) item.name = run[i + j];
#define DECLARE_PACK(n, T, CANONICAL) Pack_##T next##n = {0};
#define PUT_CELL(n, T, CANONICAL) next##n.cells[i] = CANONICAL(next.o##n);
#define STORE_PACK(n, T, CANONICAL) *(GLOBAL Word_##T*)(a->next##n + element) = next##n.word;
#define STORE_CELL(n, T, CANONICAL) a->next##n[element + i] = next##n.cells[i];

#define COMPUTE(tape, place, wanted)                      \
  {                                                       \
    Item item;                                            \
    NEIGHBOURS(TAKE_NEIGHBOUR)                            \
    Acc leaf;                                             \
    const Next next = tape(a, state, item, place, &leaf); \
    if (wanted) {                                         \
      COMPUTED(PUT_CELL)                                  \
      leaves[i] = leaf;                                   \
    }                                                     \
  }

// LEADS lists the farthest neighbour ahead in each buffer, which is the one that no earlier pack has read.
#define PREFETCH_LEAD(buffer, dz, dy, dx) PREFETCH(a->buffer + (element + number_of(a, dz, dy, dx)));

INLINE void prefetch_pack(const Args* a, Unsigned cell) {
  const Coord element = (Coord)(cell + a->cell_zero);
  if (element >= a->first_safe && element < a->end_safe) { LEADS(PREFETCH_LEAD) }
}

// `at` is the place of the first cell, whose number is `cell`. Each cell's operands go in its leaf.
INLINE void sweep_pack(const Args* a, const State* state, Coord cell, At at, Acc* leaves) {
  const Coord element = cell + a->cell_zero;
  const int room = a->end_cell - cell < PACK ? (int)(a->end_cell - cell) : PACK;
  COMPUTED(DECLARE_PACK)
  // A round takes the cells `first..end`, which share a row. `at` is where cell 0 would be in that row.
  int first = 0;
  _Pragma("unroll 1") do {
    const Coord left = a->columns - at.x;
    const int end = PACK == 1 ? 1 : left < room ? (int)left : room;
    const At low = moved(at, 0, 0, first), high = moved(at, 0, 0, end - 1);
    RUNS(DECLARE_RUN)
    if (element < a->first_safe || element >= a->end_safe || !is_straight(a, low, high)) {
      RUNS(FETCH_LOCATED)
    } else if (PACK == 1 || a->aligned) {
      RUNS(FETCH_ALIGNED)
    } else {
      RUNS(FETCH_ANY)
    }
    // A warp whose threads disagreed would run both tapes.
    if (TWO_TAPES && !any_in_warp(end - first < PACK || !is_interior(a, low, high))) {
      EACH(i, PACK) COMPUTE(inner_cell, moved(at, 0, 0, i), true)
    } else {
      // Cells of other rows borrow a place in this one, which is cheaper than branching round each.
      EACH(i, PACK) COMPUTE(any_cell, moved(at, 0, 0, min(max(i, first), end - 1)), i >= first && i < end)
    }
    first = end;
    at = moved(at, 0, 1, -a->columns);
    if (RANK > 2 && at.y == a->rows) at = moved(at, 1, -at.y, 0);
  } while (PACK > 1 && first < room);
  if (room == PACK) {
    COMPUTED(STORE_PACK)
  } else {
    EACH(i, PACK - 1) if (i < room) { COMPUTED(STORE_CELL) }
  }
}
