// A last leg that takes the bundles of a run in turn, and keeps their sums in registers. Its `lines` are runs.

INLINE int place_of_end(int row, int item, int end) {
  return end == 0 ? row * LEG + item : row == 0 ? LENGTH - item : LENGTH - 1 - (row - 1) * LEG - item;
}

INLINE bool owns(Unit unit, int rank, int slot, int end) {
  return unit.exists && takes(rank, slot, CREW, ITEMS) && (end == 0 || has_second_end(unit.strand, rank + slot * CREW));
}

// The group meets at barriers, so all its units take as many turns as the longest run.
INLINE u32 most_turns(const Args* a, const Launch* launch) {
  u32 most = 0;
  const u32 last = unit_of(launch, UNITS - 1).line;
  for (u32 line = unit_of(launch, 0).line; line <= last; line++) {
    const u32 turns = open_run(a, line).turns;
    most = turns > most ? turns : most;
  }
  return most;
}

KERNEL_OF(THREADS, RESIDENT) run(PARAMETERS) {
  SHARED cell tile[CELLS];
  const Launch launch = {factors, scratch, 0, (u32)line_count};
  const Args args = {ARGUMENTS};
  const Seat in = seat_among(WIDTH, false), out = seat_among(UNITS, false);
  const Unit unit = unit_of(&launch, out.team);
  const int row = unit.strand, strand = strand_in(unit, in.team);
  Run own = open_run(&args, unit.line);
  const u32 most = most_turns(&args, &launch);
  real sums[SLOTS * ENDS][PLANES];
  EACH(slot, SLOTS) EACH(end, ENDS) {
    begin(&args, &own, place_of_end(row, taken(out.rank, slot, CREW, ITEMS), end), sums[slot * ENDS + end]);
  }
  u64 bundle = 0;
  for (u32 turn = 0; turn < most; turn++) {
    const bool counts = UNITS == 1 || turn < own.turns;
    if (counts) bundle = next_bundle(&args, &own);
    const u64 line = bundle * MEMBERS + (u32)in.team % MEMBERS;
    // Factors that were loaded once, before the loop, would take more registers than there are.
    GLOBAL const cx* anew = factors + (HOISTS ? 0 : turn * (u32)first_line);
    cx x[HELD];
    fetch(&args, &launch, line, strand, in.rank, x);
#if BEFORE > 1 && PREFETCHES
    if (turn + 1 < own.turns) {
      EACH(i, (LEG / 16 + TEAM - 1) / TEAM) {
        PREFETCH(scratch_at(&launch, line + MEMBERS, start_of_strand(strand) + 16 * taken(in.rank, i, TEAM, LEG / 16)));
      }
    }
#endif
    transform(x, tile, anew, row);
    if (counts) EACH(slot, SLOTS) {
      cx* z = x + slot * (ENDS * MEMBERS);
      finish_item(anew, row, taken(out.rank, slot, CREW, ITEMS), z);
      EACH(end, ENDS) add(&args, &own, z + end * MEMBERS, sums[slot * ENDS + end]);
    }
  }
  EACH(slot, SLOTS) EACH(side, ENDS) if (owns(unit, out.rank, slot, side)) {
    end(&args, &own, place_of_end(row, out.rank + slot * CREW, side), sums[slot * ENDS + side]);
  }
}
