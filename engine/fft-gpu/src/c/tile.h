// One leg of a transform, as a group sees it.
//
// A line of LENGTH elements is BEFORE x LEG x AFTER, so it has BEFORE x AFTER strands of LEG elements. A group's
// tile is WIDTH strands, each in a lane. The threads of a lane hold its elements in registers.
// Untangling and sums need several strands at once: those of a unit, which are MEMBERS for each of SIDES rows.

#define BUNDLE (MEMBERS * SIDES)
#define UNITS (WIDTH / BUNDLE)
#define LAST_LEG (AFTER == 1)

// The launch's own arguments.
typedef struct {
  GLOBAL const cx* factors;
  GLOBAL cx* scratch;
  u64 first;
  u32 count;
} Launch;

// A thread's place among `teams` teams. Neighbouring threads are in neighbouring teams if they lie `across`.
typedef struct {
  int team, rank;
} Seat;

INLINE Seat seat_among(u32 teams, bool across) {
  const u32 size = THREADS / teams;
  Seat seat;
  seat.team = teams == 1 ? 0 : across ? THREAD_ID % teams : THREAD_ID / size;
  seat.rank = teams == 1 ? THREAD_ID : across ? THREAD_ID / teams : THREAD_ID % size;
  return seat;
}

// A unit past the end of the launch repeats the last one, and stores nothing.
typedef struct {
  u32 line;
  int strand;
  bool exists;
} Unit;

INLINE Unit unit_of(const Launch* launch, u32 within) {
  const u32 wanted = GROUP_ID * UNITS + within, total = launch->count * LINE_UNITS;
  Unit unit;
  unit.exists = UNITS == 1 || wanted < total;
  const u32 number = unit.exists ? wanted : total - 1;
  unit.line = LINE_UNITS == 1 ? number : INTERLEAVED ? number % launch->count : number / LINE_UNITS;
  unit.strand = LINE_UNITS == 1 ? 0 : INTERLEAVED ? number / launch->count : number % LINE_UNITS;
  return unit;
}

// The strand in a lane of a unit. The second side is the row that mirrors the first.
INLINE int strand_in(Unit unit, int lane) {
  return SIDES == 2 && lane / MEMBERS % 2 == 1 && unit.strand > 0 ? BEFORE - unit.strand : unit.strand;
}

// Where a strand starts in its line. Those of the last leg are numbered as their results are.
INLINE int start_of_strand(u32 strand) {
  if (LAST_LEG) return (strand % FIRST_LEG * (BEFORE / FIRST_LEG) + strand / FIRST_LEG) * LEG;
  return strand / AFTER * (LEG * AFTER) + strand % AFTER;
}

INLINE GLOBAL cx* scratch_at(const Launch* launch, u64 line, int index) {
  return INTERLEAVED ? launch->scratch + line + (i64)index * launch->count : launch->scratch + line * LENGTH + index;
}

// Which of `count` things a thread takes in a turn. Past the end it is the last one again.
INLINE int taken(int rank, int turn, int team, int count) {
  const int number = rank + turn * team;
  return (turn + 1) * team <= count || number < count ? number : count - 1;
}

INLINE bool takes(int rank, int turn, int team, int count) {
  return (turn + 1) * team <= count || rank + turn * team < count;
}

// Loads the butterflies of the first stage.
INLINE void fetch(const Args* a, const Launch* launch, u64 line, int strand, int rank, cx* x) {
  enum { COUNT = LEG / FIRST_RADIX };
  EACH(turn, (COUNT + TEAM - 1) / TEAM) {
    const int first = start_of_strand(strand) + taken(rank, turn, TEAM, COUNT) * AFTER;
    cx* column = x + turn * FIRST_RADIX;
#if BEFORE > 1
    EACH(i, FIRST_RADIX) column[i] = *scratch_at(launch, line, first + i * (COUNT * AFTER));
#elif defined(LOADS_COLUMNS)
    load_column(a, launch->first + line, first, COUNT * AFTER, FIRST_RADIX, column);
#else
    EACH(i, FIRST_RADIX) column[i] = load(a, launch->first + line, first + i * (COUNT * AFTER));
#endif
  }
}

// An exchange passes through local memory in PARTS, which are whole numbers or else their two halves, and in ROUNDS
// of CELLS addresses each.
#if PARTS == 1
typedef cx cell;
#define CELL_OF(z, part) (z)
#define SET_PART(z, part, value) (z) = (value)
#else
typedef real cell;
#define CELL_OF(z, part) ((part) == 0 ? (z).x : (z).y)
#define SET_PART(z, part, value) (z) = (part) == 0 ? cx_of(value, 0) : cx_of((z).x, value)
#endif
#define IN_ROUND(address, round) (ROUNDS == 1 || (address) / CELLS == (round))

#if GATHERS
// After the last stage, a unit's threads share out its ITEMS: places, each with its mirror image if REAL.
#define CREW (TEAM * BUNDLE)
#define ENDS (1 + REAL)
#define SLOTS ((ITEMS + CREW - 1) / CREW)

// The address of element `e` of those that a thread gathers, which are [slot][end][member].
INLINE int gathered_from(int e, int row, int pitch) {
  const Seat seat = seat_among(UNITS, OUT_ACROSS);
  const int slot = e / (ENDS * MEMBERS), mirrors = e / MEMBERS % ENDS;
  const int item = taken(seat.rank, slot, CREW, ITEMS);
  const int mirror = slot == 0 && row == 0 && item == 0 ? 0 : LEG - (row > 0) - item;
  return (seat.team * BUNDLE + mirrors * (SIDES - 1) * MEMBERS + e % MEMBERS) * pitch + (mirrors ? mirror : item);
}

// Whether an item's second end is a channel that no first end gives.
INLINE bool has_second_end(int row, int item) {
  return BEFORE == 1 ? 2 * item != LEG : row == 0 ? item == 0 : 2 * row != BEFORE;
}

// Turns the elements of an item, which are [end][member], into its channels.
INLINE void finish_item(GLOBAL const cx* factors, int row, int item, cx* z) {
#if REAL
  cx w = (factors + (row == 0 ? FIRST_ROW_AT : PLACES_AT))[item];
  if (BEFORE > 1) w = times(factors[ROWS_AT + row], w);
  EACH(member, MEMBERS) {
    cx two[2];
    untangle(z[member], z[MEMBERS + member], w, two);
    z[member] = two[0];
    z[MEMBERS + member] = two[1];
  }
#endif
}
#endif
