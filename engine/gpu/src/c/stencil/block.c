// Several sweeps in one trip over memory.
//
// A group loads a block, sweeps it again and again, and stores its core: the cells that the block's rim, which grows
// by the reach in each sweep, has not spoilt. A thread keeps a patch of PZ x PY x PX cells in registers throughout, and
// the group is GZ x GY x GX patches. Cells of other patches come from an image in local memory, laid out as
// [cell of the patch][thread], so that no two threads of a warp share a bank.
//
// GRIDS lists X(buffer, type, start of its image, whether it has one, whether it is a field).
// FIELDS lists X(buffer, type, next value, CANONICAL, sweeps that pass before a computed value reaches it).

#define PATCH (PZ * PY * PX)
#define EACH_ROW EACH(k, PZ) EACH(j, PY)
#define EACH_CELL EACH_ROW EACH(i, PX)
#define CELL(k, j, i) (((k) * PY + (j)) * PX + (i))
#define OWN CELL(k, j, i)
#define IS_BORDER \
  (k < Z_REACH || k >= PZ - Z_REACH || j < Y_REACH || j >= PY - Y_REACH || i < X_REACH || i >= PX - X_REACH)
#define IMAGE(T, start) ((LOCAL T*)(images + start))
// Beyond these edges lie copies of cells inside, which each sweep must renew.
#define COPIES(AXIS) ((AXIS##_LOW != OPEN || AXIS##_HIGH != OPEN) && AXIS##_LOW != WRAP)
#define SOURCE(AXIS, at) (COPIES(AXIS) ? LOCATE_##AXIS(at) : at)
// The coordinate at which a cell is computed.
#define REAL(AXIS, at, len) (AXIS##_LOW == WRAP ? LOCATE_##AXIS(at) : locate(at, len, NEAREST, NEAREST))

INLINE int within(Coord at, int len) { return at < 0 ? 0 : at < len ? (int)at : len - 1; }

INLINE bool is_inside(const Args* a, At at) {
  return (RANK < 3 || (Unsigned)at.z < a->planes) & (RANK < 2 || (Unsigned)at.y < a->rows) &
         ((Unsigned)at.x < a->columns);
}

// Where a block starts on one axis. Those at the two ends are slower, so they have the first turns.
INLINE Coord start_of(const Args* a, u32 turn, u32 blocks, Coord extent, Coord rim) {
  return (Coord)in_turn(a, (turn ? turn : blocks) - 1, blocks) * (extent - 2 * rim) - rim;
}

INLINE At corner_of(const Args* a, u32 block) {
  const u32 planes = (u32)a->z_blocks, rows = (u32)a->y_blocks, columns = (u32)a->x_blocks;
  const u32 row = RANK > 1 ? block / columns : 0, plane = RANK > 2 ? row / rows : 0;
  const At corner = {RANK > 2 ? start_of(a, plane, planes, GZ * PZ, a->z_rim) : 0,
                     RANK > 1 ? start_of(a, row - plane * rows, rows, GY * PY, a->y_rim) : 0,
                     start_of(a, block - row * columns, columns, GX * PX, a->x_rim)};
  return corner;
}

// The thread whose patch has the cell at these coordinates from this one's corner. Past the block any will do.
INLINE int owner(At thread, int k, int j, int i) {
  const int z = within(thread.z + (k & -PZ) / PZ, GZ), y = within(thread.y + (j & -PY) / PY, GY);
  return (z * GY + y) * GX + within(thread.x + (i & -PX) / PX, GX);
}

// The slot of an image for these coordinates in the block.
INLINE int slot_of(Coord z, Coord y, Coord x) {
  const u32 k = within(z, GZ * PZ), j = within(y, GY * PY), i = within(x, GX * PX);
  return CELL(k % PZ, j % PY, i % PX) * GROUP + (k / PZ * GY + j / PY) * GX + i / PX;
}

#define DECLARE_GRID(n, T, start, shown, changes) T grid##n[PATCH];
#define LOAD_PACK(n, T, start, shown, changes)                       \
  {                                                                  \
    Pack_##T pack;                                                   \
    pack.word = *(GLOBAL const Word_##T*)(a->buffer##n + element);   \
    EACH(i, PACK) grid##n[CELL(k, j, p * PACK + i)] = pack.cells[i]; \
  }
#define LOAD_CELL(n, T, start, shown, changes) \
  grid##n[OWN] = inner ? a->buffer##n[element] : GUARDED(buffer##n, element);
#define SHOW_CONSTANT(n, T, start, shown, changes) \
  if (shown && !changes) IMAGE(T, start)[OWN * GROUP + THREAD_ID] = grid##n[OWN];
#define SHOW_FIELD(n, T, start, shown, changes) \
  if (shown && changes) IMAGE(T, start)[OWN * GROUP + THREAD_ID] = grid##n[OWN];
#define RENEW(n, T, start, shown, changes) if (shown && changes) grid##n[OWN] = IMAGE(T, start)[slot];

#define TAKE_NEIGHBOUR(name, n, T, start, dz, dy, dx)                                              \
  {                                                                                                \
    const int z = k + (dz), y = j + (dy), x = i + (dx);                                            \
    const int cell = CELL(z & (PZ - 1), y & (PY - 1), x & (PX - 1));                               \
    const bool in_patch = z >= 0 && z < PZ && y >= 0 && y < PY && x >= 0 && x < PX;                \
    item.name = in_patch ? grid##n[cell] : IMAGE(T, start)[cell * GROUP + owner(thread, z, y, x)]; \
  }

#define DECLARE_LATER(n, T, value, CANONICAL, delay) T later##n[PATCH];
#define PUT_LATER(n, T, value, CANONICAL, delay) later##n[OWN] = value;
#define ADVANCE(n, T, value, CANONICAL, delay) grid##n[OWN] = later##n[OWN];
#define MAKE_CANONICAL(n, T, value, CANONICAL, delay) \
  if (delay == 0 || sweeps > delay) grid##n[OWN] = CANONICAL(grid##n[OWN]);
#define STORE_CELL(n, T, value, CANONICAL, delay) a->next##n[element + i] = grid##n[CELL(k, j, p * PACK + i)];
#define STORE_PACK(n, T, value, CANONICAL, delay)                    \
  {                                                                  \
    Pack_##T pack;                                                   \
    EACH(i, PACK) pack.cells[i] = grid##n[CELL(k, j, p * PACK + i)]; \
    *(GLOBAL Word_##T*)(a->next##n + element) = pack.word;           \
  }

// Takes the block at `corner` through the sweeps, and says whether a `hasty` quotient may be wrong. An `inner` block
// lies in the stencil's interior. Any other may have cells outside the grid, which borrow the place of one inside.
INLINE bool take_block(const Args* a, At corner, At thread, LOCAL u64* images, const bool inner, const bool hasty) {
  const At origin = moved(corner, thread.z * PZ, thread.y * PY, thread.x * PX);
  const u32 sweeps = (u32)a->sweeps;
  GRIDS(DECLARE_GRID)
  if (inner && a->aligned) {
    EACH_ROW EACH(p, PX / PACK) {
      const Coord element = number_of(a, origin.z, origin.y, origin.x) + number_of(a, k, j, p * PACK);
      GRIDS(LOAD_PACK)
    }
  } else {
    EACH_CELL {
      const At at = moved(origin, k, j, i);
      const Coord element = inner ? number_of(a, origin.z, origin.y, origin.x) + number_of(a, k, j, i)
                                : number_of(a, LOCATE_Z(at.z), LOCATE_Y(at.y), LOCATE_X(at.x));
      GRIDS(LOAD_CELL)
    }
  }
  EACH_CELL if (IS_BORDER) { GRIDS(SHOW_CONSTANT) }

  Doubt doubt = {0};
  doubt.least = ~0u;
  _Pragma("unroll 1") for (u32 sweep = 0; sweep < sweeps; sweep++) {
    if (!inner && (COPIES(Z) || COPIES(Y) || COPIES(X))) {
      EACH_CELL { GRIDS(SHOW_FIELD) }
      BARRIER();
      EACH_CELL {
        const At at = moved(origin, k, j, i);
        const int slot = slot_of(SOURCE(Z, at.z) - corner.z, SOURCE(Y, at.y) - corner.y, SOURCE(X, at.x) - corner.x);
        GRIDS(RENEW)
      }
      BARRIER();
    }
    EACH_CELL if (IS_BORDER) { GRIDS(SHOW_FIELD) }
    BARRIER();
    FIELDS(DECLARE_LATER)
    EACH_CELL {
      const At own = moved(origin, k, j, i);
      const At real = {REAL(Z, own.z, a->planes), REAL(Y, own.y, a->rows), REAL(X, own.x, a->columns)};
      Item item;
      NEIGHBOURS(TAKE_NEIGHBOUR)
      const Next next = inner ? inner_cell(a, item, own, &doubt)
                        : hasty ? hasty_cell(a, item, real, &doubt)
                                : any_cell(a, item, real, &doubt);
      FIELDS(PUT_LATER)
    }
    EACH_CELL { FIELDS(ADVANCE) }
    BARRIER();
  }

  EACH_CELL { FIELDS(MAKE_CANONICAL) }
  const At low = moved(corner, a->z_rim, a->y_rim, a->x_rim);
  const At end = {min(corner.z + GZ * PZ - a->z_rim, a->planes),
                  min(corner.y + GY * PY - a->y_rim, a->rows),
                  min(corner.x + GX * PX - a->x_rim, a->columns)};
  EACH_ROW EACH(p, PX / PACK) {
    const At at = moved(origin, k, j, p * PACK);
    const Coord element = number_of(a, origin.z, origin.y, origin.x) + number_of(a, k, j, p * PACK);
    if (at.z >= low.z && at.z < end.z && at.y >= low.y && at.y < end.y && at.x >= low.x && at.x < end.x) {
      if (a->aligned && (RANK > 1 || at.x + PACK <= end.x)) {
        FIELDS(STORE_PACK)
      } else {
        EACH(i, PACK) if (inner || at.x + i < end.x) { FIELDS(STORE_CELL) }
      }
    }
  }
  return is_doubtful(doubt);
}

// Two groups share a multiprocessor, so that one computes while the other loads.
#ifdef __NV_CL_C_VERSION
// This compiler heeds MAX_REGISTERS only if it is not told the size of a group.
__kernel void
#else
KERNEL_OF(GROUP, 2)
#endif
run(PARAMETERS) {
  const Args args = ARGUMENTS;
  const Args* a = &args;
  SHARED u64 images[IMAGE_WORDS + 1];
  LOCAL u32* doubted = (LOCAL u32*)(images + IMAGE_WORDS);
  if (first_state(a).words[VERDICT] != GO_ON) return;

  const At corner = corner_of(a, GROUP_ID);
  const At thread = {(Coord)(THREAD_ID / (GY * GX)), (Coord)(THREAD_ID / GX % GY), (Coord)(THREAD_ID % GX)};
  const At far = moved(corner, GZ * PZ - 1, GY * PY - 1, GX * PX - 1);
  if (DIVIDES && THREAD_ID == 0) *doubted = 0;
  const bool inner = is_inside(a, corner) && is_inside(a, far) && is_interior(a, corner, far);
  const bool doubts = inner ? take_block(a, corner, thread, images, true, true)
                            : take_block(a, corner, thread, images, false, true);
#if DIVIDES
  if (doubts) *doubted = 1;
  BARRIER();
  if (*doubted) take_block(a, corner, thread, images, false, false);
#endif
}
