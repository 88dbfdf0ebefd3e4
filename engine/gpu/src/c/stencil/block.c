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
#define IS_BORDER                                                                                  \
  (k < Z_REACH || k >= PZ - Z_REACH || j < Y_REACH || j >= PY - Y_REACH || i < X_REACH || i >= PX - X_REACH)
#define IMAGE(T, start) ((LOCAL T*)(images + start))
// Beyond these edges lie copies of cells inside, which each sweep must renew.
#define COPIES(AXIS) ((AXIS##_LOW != OPEN || AXIS##_HIGH != OPEN) && AXIS##_LOW != WRAP)

INLINE int within(Coord at, int len) { return at < 0 ? 0 : at < len ? (int)at : len - 1; }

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
#define LOAD_PACK(n, T, start, shown, changes)                                   \
  {                                                                              \
    Pack_##T pack;                                                               \
    pack.word = *(GLOBAL const Word_##T*)(a->buffer##n + element);               \
    EACH(i, PACK) grid##n[CELL(k, j, p * PACK + i)] = pack.cells[i];             \
  }
#define LOAD_CELL(n, T, start, shown, changes) grid##n[OWN] = inner ? a->buffer##n[element] : GUARDED(buffer##n, element);
#define SHOW_CONSTANT(n, T, start, shown, changes) if (shown && !changes) IMAGE(T, start)[OWN * GROUP + THREAD_ID] = grid##n[OWN];
#define SHOW_FIELD(n, T, start, shown, changes) if (shown && changes) IMAGE(T, start)[OWN * GROUP + THREAD_ID] = grid##n[OWN];
#define RENEW(n, T, start, shown, changes) if (shown && changes) grid##n[OWN] = IMAGE(T, start)[slot];

#define TAKE_NEIGHBOUR(name, n, T, start, dz, dy, dx)                                                    \
  {                                                                                                      \
    const int z = k + (dz), y = j + (dy), x = i + (dx), cell = CELL(z & (PZ - 1), y & (PY - 1), x & (PX - 1)); \
    const bool own = z >= 0 && z < PZ && y >= 0 && y < PY && x >= 0 && x < PX;                           \
    item.name = own ? grid##n[cell] : IMAGE(T, start)[cell * GROUP + owner(thread, z, y, x)];            \
  }

#define DECLARE_LATER(n, T, value, CANONICAL, delay) T later##n[PATCH];
#define KEEP(n, T, value, CANONICAL, delay) later##n[OWN] = grid##n[OWN];
#define PUT_LATER(n, T, value, CANONICAL, delay) later##n[OWN] = value;
#define ADVANCE(n, T, value, CANONICAL, delay) grid##n[OWN] = later##n[OWN];
#define MAKE_CANONICAL(n, T, value, CANONICAL, delay) if (delay == 0 || sweeps > delay) grid##n[OWN] = CANONICAL(grid##n[OWN]);
#define STORE_CELL(n, T, value, CANONICAL, delay) a->next##n[element + i] = grid##n[CELL(k, j, p * PACK + i)];
#define STORE_PACK(n, T, value, CANONICAL, delay)                                \
  {                                                                              \
    Pack_##T pack;                                                               \
    EACH(i, PACK) pack.cells[i] = grid##n[CELL(k, j, p * PACK + i)];             \
    *(GLOBAL Word_##T*)(a->next##n + element) = pack.word;                       \
  }

// Takes the block at `corner` through the sweeps, and says whether a quotient may be wrong. An `inner` block lies in
// the stencil's interior. Any other has cells outside the grid, which are computed only where an axis wraps.
INLINE bool take_block(const Args* a, At corner, At thread, LOCAL u64* images, const bool inner) {
  const At origin = moved(corner, thread.z * PZ, thread.y * PY, thread.x * PX);
  const u32 sweeps = (u32)a->sweeps;
  GRIDS(DECLARE_GRID)
  if (inner && a->aligned) {
    EACH_ROW EACH(p, PX / PACK) {
      const i64 element = number_of(a, origin.z, origin.y, origin.x) + number_of(a, k, j, p * PACK);
      GRIDS(LOAD_PACK)
    }
  } else {
    EACH_CELL {
      const At at = moved(origin, k, j, i);
      const i64 element = inner ? number_of(a, origin.z, origin.y, origin.x) + number_of(a, k, j, i)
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
        const int slot = slot_of((COPIES(Z) ? LOCATE_Z(at.z) : at.z) - corner.z, (COPIES(Y) ? LOCATE_Y(at.y) : at.y) - corner.y,
                                 (COPIES(X) ? LOCATE_X(at.x) : at.x) - corner.x);
        GRIDS(RENEW)
      }
      BARRIER();
    }
    EACH_CELL if (IS_BORDER) { GRIDS(SHOW_FIELD) }
    BARRIER();
    FIELDS(DECLARE_LATER)
    EACH_CELL {
      At at = moved(origin, k, j, i);
      if (!inner && Z_LOW == WRAP) at.z = LOCATE_Z(at.z);
      if (!inner && Y_LOW == WRAP) at.y = LOCATE_Y(at.y);
      if (!inner && X_LOW == WRAP) at.x = LOCATE_X(at.x);
      Item item;
      NEIGHBOURS(TAKE_NEIGHBOUR)
      FIELDS(KEEP)
      if (inner || ((u64)at.z < (u64)a->planes && (u64)at.y < (u64)a->rows && (u64)at.x < (u64)a->columns)) {
        const Next next = inner ? inner_cell(a, item, at, &doubt) : any_cell(a, item, at);
        FIELDS(PUT_LATER)
      }
    }
    EACH_CELL { FIELDS(ADVANCE) }
    BARRIER();
  }

  EACH_CELL { FIELDS(MAKE_CANONICAL) }
  const At low = moved(corner, (Coord)a->z_rim, (Coord)a->y_rim, (Coord)a->x_rim);
  const At end = {min(corner.z + GZ * PZ - (Coord)a->z_rim, (Coord)a->planes),
                  min(corner.y + GY * PY - (Coord)a->y_rim, (Coord)a->rows),
                  min(corner.x + GX * PX - (Coord)a->x_rim, (Coord)a->columns)};
  EACH_ROW EACH(p, PX / PACK) {
    const At at = moved(origin, k, j, p * PACK);
    const i64 element = number_of(a, origin.z, origin.y, origin.x) + number_of(a, k, j, p * PACK);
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

KERNEL_OF(GROUP, RESIDENT) run(PARAMETERS) {
  const Args args = ARGUMENTS;
  const Args* a = &args;
  SHARED u64 images[IMAGE_WORDS + 1];
  LOCAL u32* doubted = (LOCAL u32*)(images + IMAGE_WORDS);
  if (first_state(a).words[VERDICT] != GO_ON) return;

  // The last blocks of each axis are slow ones, like the first, so they start early.
  const u32 row = RANK > 1 ? GROUP_ID / (u32)a->x_blocks : 0, plane = RANK > 2 ? row / (u32)a->y_blocks : 0;
#define CORNER(turn, axis, extent) \
  ((Coord)((turn) ? (turn) - 1 : (u32)a->axis##_blocks - 1) * (extent - 2 * (Coord)a->axis##_rim) - (Coord)a->axis##_rim)
  const At corner = {RANK > 2 ? CORNER(plane, z, GZ * PZ) : 0,
                     RANK > 1 ? CORNER(row - plane * (u32)a->y_blocks, y, GY * PY) : 0,
                     CORNER(GROUP_ID - row * (u32)a->x_blocks, x, GX * PX)};
  const At thread = {(Coord)(THREAD_ID / (GY * GX)), (Coord)(THREAD_ID / GX % GY), (Coord)(THREAD_ID % GX)};
  const At far = moved(corner, GZ * PZ - 1, GY * PY - 1, GX * PX - 1);
  bool done = corner.z >= 0 && corner.y >= 0 && corner.x >= 0 && far.z < (Coord)a->planes && far.y < (Coord)a->rows &&
              far.x < (Coord)a->columns && is_interior(a, corner, far);
  if (done) {
    if (DIVIDES && THREAD_ID == 0) *doubted = 0;
    if (take_block(a, corner, thread, images, true)) *doubted = 1;
#if DIVIDES
    BARRIER();
    done = !*doubted;
#endif
  }
  if (!done) take_block(a, corner, thread, images, false);
}
