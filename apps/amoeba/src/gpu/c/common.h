// How the atoms' slots and an evaluation's inputs lie in memory. `real` is the pairs' precision.
#ifdef __OPENCL_VERSION__
#define ALIGNED __attribute__((aligned(16)))
#define ATOMIC_MAX_32(p, v) atomic_max(p, v)
#else
#define ALIGNED __align__(16)
#define ATOMIC_MAX_32(p, v) atomicMax(p, v)
#endif

typedef struct ALIGNED { double v[4]; } wide4;
typedef struct ALIGNED { real v[4]; } narrow4;

// An atom's first slot. The next is TILE further on.
#define WIDE_AT(place) ((u64)((place) / TILE) * (WIDE_SLOTS * TILE) + (place) % TILE)
#define NARROW_AT(place) (((place) / TILE) * (NARROW_SLOTS * TILE) + (place) % TILE)

// `numbers` holds the constants, the positions, and each set's guesses.
#define POSITIONS (numbers + CONSTANTS)
#define GUESSES(set) (POSITIONS + 3 * atoms * (1 + (set)))
// `sorted` holds the parts of `Cells` in turn.
#define ORDER_OF sorted
#define RANK_OF (sorted + atoms)
#define CELL_OF (sorted + 2 * atoms)
#define RUNS_OF (sorted + 3 * atoms)

INLINE wide4 wide_of(double a, double b, double c, double d) {
  const wide4 quad = {{a, b, c, d}};
  return quad;
}

INLINE narrow4 narrow_of(double a, double b, double c, double d) {
  const narrow4 quad = {{(real)a, (real)b, (real)c, (real)d}};
  return quad;
}

INLINE wide4 wide_sum(wide4 a, wide4 b) {
  EACH(i, 4) a.v[i] += b.v[i];
  return a;
}

// Point k of those that an atom touches along an axis.
INLINE u32 grid_point(double corner, u32 k, u32 size) {
  const u32 point = (u32)corner % size + k;
  return point < size ? point : point - size;
}

// `halving` of the group's TILE parts. Every thread gets the result.
INLINE wide4 tile_total(LOCAL wide4* parts, wide4 part) {
  BARRIER();
  parts[THREAD_ID] = part;
  BARRIER();
  for (u32 reach = TILE / 2; reach > 0; reach /= 2) {
    if (THREAD_ID < reach) parts[THREAD_ID] = wide_sum(parts[THREAD_ID], parts[THREAD_ID + reach]);
    BARRIER();
  }
  return parts[0];
}

// `total_of_tiles`.
INLINE wide4 total_of_tiles(LOCAL wide4* parts, GLOBAL const wide4* tiles, u32 count) {
  wide4 part = wide_of(0, 0, 0, 0);
  for (u32 tile = THREAD_ID; tile < count; tile += TILE) part = wide_sum(part, tiles[tile]);
  return tile_total(parts, part);
}
