// An `AtomTerm`, with a group for each tile. Latency limits it: a tile is small so that many multiprocessors take part.

PHASE wide4 term(GLOBAL wide4* own, GLOBAL narrow4* shown, GLOBAL const double* RESTRICT numbers,
                 GLOBAL const wide4* RESTRICT given, GLOBAL const u32* RESTRICT frame, GLOBAL const real* RESTRICT grids,
                 u64 atoms, u64 index, wide4 totals) {
  wide4 part = wide_of(0, 0, 0, 0);
  BODY
  return part;
}

KERNEL(TILE)
run(GLOBAL wide4* wide, GLOBAL narrow4* narrow, GLOBAL const double* numbers, GLOBAL const u32* sorted,
    GLOBAL const wide4* given, GLOBAL const u32* frames, GLOBAL const real* grids, u64 atoms,
    GLOBAL const wide4* earlier, u64 earlier_count, GLOBAL wide4* tiles) {
  SHARED wide4 parts[TILE];
  const u32 place = GROUP_ID * TILE + THREAD_ID;
  wide4 totals = wide_of(0, 0, 0, 0), part = totals;
#if READS_TOTALS
  totals = total_of_tiles(parts, earlier, earlier_count);
#endif
  if (place < atoms) {
    const u64 index = ORDER_OF[place];
    part = term(wide + WIDE_AT(place), narrow + NARROW_AT(place), numbers, given + index * GIVEN, frames + 4 * index, grids,
                atoms, index, totals);
  }
#if CONTRIBUTES
  part = tile_total(parts, part);
  if (THREAD_ID == 0) tiles[GROUP_ID] = part;
#endif
}
