// A leg that stores all its results: in scratch memory for the next leg, or through the caller's `store`.

#if GATHERS
INLINE void put(const Args* a, const Launch* launch, Unit unit, int rank, cx* x) {
  EACH(slot, SLOTS) {
    const int item = taken(rank, slot, CREW, ITEMS), channel = unit.strand + item * BEFORE;
    finish_item(launch->factors, unit.strand, item, x + 2 * slot);
    if (unit.exists && takes(rank, slot, CREW, ITEMS)) {
      store(a, launch->first + unit.line, channel, x[2 * slot]);
      if (has_second_end(unit.strand, item)) store(a, launch->first + unit.line, LENGTH - channel, x[2 * slot + 1]);
    }
  }
}
#else
INLINE void put(const Args* a, const Launch* launch, Unit unit, int rank, cx* x) {
  enum { COUNT = LEG / LAST_RADIX };
  EACH(turn, (COUNT + TEAM - 1) / TEAM) if (unit.exists && takes(rank, turn, TEAM, COUNT)) {
    const int b = rank + turn * TEAM;
    cx* z = x + turn * LAST_RADIX;
#if LAST_LEG
    EACH(k, LAST_RADIX) store(a, launch->first + unit.line, unit.strand + b * BEFORE + k * (COUNT * BEFORE), z[k]);
#else
    GLOBAL const cx* column = launch->factors + (u32)unit.strand % AFTER;
    const cx low = column[LOW_AT + (u32)b % CUT * AFTER];
    GLOBAL const cx* high = column + HIGH_AT + (u32)b / CUT * AFTER;
    EACH(k, LAST_RADIX) z[k] = times(z[k], times(low, high[k * (COUNT / CUT * AFTER)]));
    const int first = start_of_strand(unit.strand) + b * AFTER;
    EACH(k, LAST_RADIX) *scratch_at(launch, unit.line, first + k * (COUNT * AFTER)) = z[k];
#endif
  }
}
#endif

KERNEL_OF(THREADS, RESIDENT) run(PARAMETERS) {
  SHARED cell tile[CELLS];
  const Launch launch = {factors, scratch, first_line, (u32)line_count};
  const Args args = {ARGUMENTS};
  const Seat in = seat_among(WIDTH, IN_ACROSS), out = seat_among(UNITS, OUT_ACROSS);
  const Unit source = unit_of(&launch, (u32)in.team / BUNDLE), target = unit_of(&launch, out.team);
  cx x[HELD];
  fetch(&args, &launch, source.line, strand_in(source, in.team), in.rank, x);
  transform(x, tile, factors, target.strand);
  put(&args, &launch, target, out.rank, x);
}
