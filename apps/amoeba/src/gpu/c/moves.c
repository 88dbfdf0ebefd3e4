// The kernels that hold no physics.

// From counts to charges. It leaves the counts at zero.
KERNEL(PAIR_THREADS)
settle(GLOBAL i64* RESTRICT counts, GLOBAL const double* RESTRICT numbers, u64 points, GLOBAL real* RESTRICT grids) {
  const u64 point = (u64)GROUP_ID * PAIR_THREADS + THREAD_ID;
  if (point >= points) return;
  grids[point] = (real)((double)counts[point] * numbers[UNIT]);
  counts[point] = 0;
}

// With very many tiles, one group adds their totals for all the others.
KERNEL(TILE)
total(GLOBAL const wide4* tiles, u64 count, GLOBAL wide4* out) {
  SHARED wide4 parts[TILE];
  const wide4 sum = total_of_tiles(parts, tiles, count);
  if (THREAD_ID == 0) out[0] = sum;
}

INLINE void put(GLOBAL double* triples, u64 at, wide4 value) { EACH(i, 3) triples[3 * at + i] = value.v[i] + 0.0; }

// Gives the totals, the longest list with three spare numbers, and then the forces and each set's dipoles in the
// system's own order.
KERNEL(TILE)
collect(GLOBAL const wide4* RESTRICT wide, GLOBAL const u32* RESTRICT sorted, u64 atoms, u64 sets,
        GLOBAL const u32* RESTRICT pusher_starts, GLOBAL const u32* RESTRICT pushers, GLOBAL const wide4* tiles,
        GLOBAL const u32* longest, GLOBAL double* RESTRICT out) {
  SHARED wide4 parts[TILE];
  const wide4 totals = total_of_tiles(parts, tiles, GROUP_ID == 0 ? GROUP_COUNT : 0);
  const u32 index = GROUP_ID * TILE + THREAD_ID;
  if (index == 0) EACH(i, 4) out[i] = totals.v[i], out[4 + i] = *longest;
  if (index >= atoms) return;
  GLOBAL const wide4* own = wide + WIDE_AT(RANK_OF[index]);
  wide4 force = own[FORCE * TILE];
  for (u32 k = pusher_starts[index]; k < pusher_starts[index + 1]; k++) {
    force = wide_sum(force, wide[WIDE_AT(RANK_OF[pushers[k] & INDEX_MASK]) + (FORCE + (pushers[k] >> INDEX_BITS)) * TILE]);
  }
  put(out + 8, index, force);
  for (u32 set = 0; set < sets; set++) put(out + 8, (1 + set) * atoms + index, own[(INDUCED + set) * TILE]);
}
