// A `PairTerm`, with a thread for each strand of each atom. An atom's list has `room` entries, and so has each of the
// planes in which pairs keep numbers.

PHASE void strand(GLOBAL const narrow4* RESTRICT narrow, GLOBAL const double* RESTRICT numbers, u32 place, u32 first,
                  u32 count, GLOBAL const u32* RESTRICT list, GLOBAL const narrow4* RESTRICT shortfalls,
                  GLOBAL real* RESTRICT kept, u64 plane, real* sums) {
  GLOBAL const narrow4* own = narrow + NARROW_AT(place);
  // With its turns counted beforehand, the unrolled loop has no test between them, and their loads overlap.
  const u32 turns = (count + STRANDS - 1 - first) / STRANDS;
  UNROLLED for (u32 turn = 0; turn < turns; turn++) {
    const u32 k = first + turn * STRANDS, entry = NEAR ? list[k] : k;
    GLOBAL const narrow4* other = narrow + NARROW_AT(entry & INDEX_MASK);
    BODY
  }
}

// Told how few groups share a multiprocessor, the assembler spends registers on making a short term's loads early.
#if SHORT
KERNEL_OF(PAIR_THREADS, 4)
#else
KERNEL(PAIR_THREADS)
#endif
run(GLOBAL wide4* RESTRICT wide, GLOBAL const narrow4* RESTRICT narrow, GLOBAL const double* RESTRICT numbers, u64 atoms,
    GLOBAL const u32* RESTRICT lists, GLOBAL const u32* RESTRICT counts, u64 room,
    GLOBAL const narrow4* RESTRICT shortfalls, GLOBAL real* RESTRICT kept) {
  const u32 place = (GROUP_ID * PAIR_THREADS + THREAD_ID) / STRANDS, first = THREAD_ID % STRANDS;
  real sums[SUMS];
  EACH(i, SUMS) sums[i] = 0;
  if (place < atoms) {
    strand(narrow, numbers, place, first, NEAR ? counts[place] : (u32)atoms, lists + place * room, shortfalls,
           kept + place * room, atoms * room, sums);
  }
#if WARP == 32
  for (u32 reach = STRANDS / 2; reach > 0; reach /= 2) EACH(i, 4 * QUADS) sums[i] += SHUFFLE_DOWN(sums[i], reach);
#else
  SHARED real parts[4 * QUADS][PAIR_THREADS];
  EACH(i, 4 * QUADS) parts[i][THREAD_ID] = sums[i];
  for (u32 reach = STRANDS / 2; reach > 0; reach /= 2) {
    BARRIER();
    if (first < reach) EACH(i, 4 * QUADS) parts[i][THREAD_ID] = sums[i] += parts[i][THREAD_ID + reach];
  }
#endif
  if (place < atoms && first == 0) EACH(i, QUADS) {
    wide[WIDE_AT(place) + (TARGET + i) * TILE] = wide_sum(wide_of(sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]), wide_of(0, 0, 0, 0));
  }
}
