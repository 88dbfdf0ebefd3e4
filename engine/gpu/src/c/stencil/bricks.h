// A group's share of a sweep without folds: a brick, whose neighbours are mostly its own cells and so in its cache.
//
// The threads make a box of packs, which takes steps along the outermost axis. A row owns the packs that start in it.

#define SHARE_SLOTS 1

PHASE void sweep_share(const Args* a, const State* state, u32 share, bool active, GLOBAL Acc* parts, LOCAL Acc* slots) {
  const u32 x_bits = (u32)a->x_bits, y_bits = (u32)a->y_bits;
  const u32 row = RANK > 1 ? share / (u32)a->x_bricks : 0, plane = RANK > 2 ? row / (u32)a->y_bricks : 0;
  At at;
  at.x = (Coord)(share - row * (u32)a->x_bricks) * (Coord)a->x_extent + (THREAD_ID & ((1 << x_bits) - 1)) * PACK;
  at.y = (Coord)(row - plane * (u32)a->y_bricks) * (Coord)a->y_extent + (THREAD_ID >> x_bits & ((1 << y_bits) - 1));
  at.z = (Coord)plane * (Coord)a->z_extent + (THREAD_ID >> x_bits >> y_bits);
  if (RANK < 3) at.z = 0;
#define OUTWARDS(by) at = moved(at, RANK == 3 ? (Coord)(by) : 0, RANK == 2 ? (Coord)(by) : 0, RANK == 1 ? (Coord)(by) : 0)
  OUTWARDS(a->first_layer);
  _Pragma("unroll 1") for (u32 step = 0; active && step < (u32)a->steps; step++, OUTWARDS(a->step)) {
    const i64 start = number_of(a, at.z, at.y, at.x), cell = (start + PACK - 1) & -PACK;
    const At own = moved(at, 0, 0, (Coord)(cell - start));
    Acc leaves[PACK];
    if (own.x < (Coord)a->columns && own.y < (Coord)a->rows && cell >= a->first_cell && cell < a->end_cell) {
      sweep_pack(a, state, cell, own, leaves);
    }
  }
}
