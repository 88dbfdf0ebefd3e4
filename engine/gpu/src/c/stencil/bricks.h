// A group's share of a sweep without folds: a brick, whose neighbours are mostly its own cells and so in its cache.
//
// The threads make a box of packs, which takes steps along the outermost axis. A row owns the packs that start in it.

#define SHARE_SLOTS 1
// An offset along that axis.
#define OUTWARDS(by) RANK == 3 ? by : 0, RANK == 2 ? by : 0, RANK == 1 ? by : 0

PHASE void sweep_share(const Args* a, const State* state, u32 share, bool active, GLOBAL Acc* parts, LOCAL Acc* slots) {
  const u32 x_bits = (u32)a->x_bits, y_bits = (u32)a->y_bits;
  const u32 row = RANK > 1 ? share / (u32)a->x_bricks : 0, plane = RANK > 2 ? row / (u32)a->y_bricks : 0;
  At at;
  at.x = (Coord)(share - row * (u32)a->x_bricks) * a->x_extent + (THREAD_ID & ((1 << x_bits) - 1)) * PACK;
  at.y = (Coord)(row - plane * (u32)a->y_bricks) * a->y_extent + (THREAD_ID >> x_bits & ((1 << y_bits) - 1));
  at.z = (Coord)plane * a->z_extent + (THREAD_ID >> x_bits >> y_bits);
  if (RANK < 3) at.z = 0;
  at = moved(at, OUTWARDS(a->first_layer));
  _Pragma("unroll 1") for (u32 left = active ? (u32)a->steps : 0; left > 0; left--, at = moved(at, OUTWARDS(a->step))) {
    const Coord start = number_of(a, at.z, at.y, at.x), skew = (Coord)(0 - (Unsigned)start) & (PACK - 1);
    const At own = moved(at, 0, 0, skew);
    if (own.x >= a->columns || own.y >= a->rows || own.z >= a->planes) continue;
    const Coord cell = start + skew;
    if (left > 1) prefetch_pack(a, (Unsigned)cell + number_of(a, OUTWARDS(a->step)));
    Acc leaves[PACK];
    if (cell >= a->first_cell && cell < a->end_cell) sweep_pack(a, state, cell, own, leaves);
  }
}
