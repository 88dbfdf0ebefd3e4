// Lists each atom's near pairs. STRANDS threads share its candidates, each a stretch of them, and go over them twice:
// to count, and then to write.

INLINE bool is_within(narrow4 own, narrow4 other, GLOBAL const double* RESTRICT numbers) {
  BODY
}

// A list's entries are in the order of their indices.
INLINE bool is_listed(GLOBAL const u32* RESTRICT list, u32 len, u32 index) {
  if (len == 0 || index < (list[0] & INDEX_MASK) || index > (list[len - 1] & INDEX_MASK)) return false;
  while (len > 1) {
    if ((list[len / 2] & INDEX_MASK) <= index) list += len / 2, len -= len / 2; else len /= 2;
  }
  return (list[0] & INDEX_MASK) == index;
}

// Writes those of a thread's candidates that are near from list[count] on, as far as there is room. Gives the new count.
PHASE u32 walk(GLOBAL const narrow4* RESTRICT narrow, GLOBAL const double* RESTRICT numbers, GLOBAL const u32* RESTRICT sorted,
               u64 atoms, u32 place, u32 part, GLOBAL const u32* RESTRICT scaled, u32 scaled_len, GLOBAL u32* RESTRICT list,
               u32 count, u32 room) {
  GLOBAL const u32* runs = RUNS_OF + (u64)CELL_OF[place] * 2 * RUNS;
  const narrow4 own = narrow[NARROW_AT(place)];
  u32 total = 0;
  EACH(run, RUNS) total += runs[2 * run + 1] - runs[2 * run];
  const u32 share = (total + STRANDS - 1) / STRANDS, skip = min(part * share, total);
  u32 left = min(share, total - skip), run = 0, other = runs[0] + skip, end = runs[1];
  for (; left > 0; left--, other++) {
    while (other >= end) run++, other += runs[2 * run] - end, end = runs[2 * run + 1];
    if (is_within(own, narrow[NARROW_AT(other)], numbers) && other != place && !is_listed(scaled, scaled_len, ORDER_OF[other])) {
      if (count < room) list[count] = other;
      count++;
    }
  }
  return count;
}

// `longest` is zeroed, and gets the room that the longest list needs.
KERNEL(PAIR_THREADS)
run(GLOBAL const narrow4* RESTRICT narrow, GLOBAL const double* RESTRICT numbers, GLOBAL const u32* RESTRICT sorted,
    u64 atoms, GLOBAL const u32* RESTRICT scaled_starts, GLOBAL const u32* RESTRICT scaled, GLOBAL u32* RESTRICT lists,
    GLOBAL u32* RESTRICT counts, u64 room, GLOBAL u32* longest) {
  SHARED u32 found[PAIR_THREADS];
  const u32 place = (GROUP_ID * PAIR_THREADS + THREAD_ID) / STRANDS, part = THREAD_ID % STRANDS;
  GLOBAL u32* list = lists + place * room;
  u32 scaled_len = 0, count = 0;
  if (place < atoms) {
    scaled += scaled_starts[ORDER_OF[place]];
    scaled_len = scaled_starts[ORDER_OF[place] + 1] - scaled_starts[ORDER_OF[place]];
    for (u32 k = part; k < scaled_len && k < room; k += STRANDS) list[k] = (scaled[k] & ~INDEX_MASK) | RANK_OF[scaled[k] & INDEX_MASK];
    count = walk(narrow, numbers, sorted, atoms, place, part, scaled, scaled_len, list, 0, 0);
  }
  found[THREAD_ID] = count;
  BARRIER();
  if (place >= atoms) return;
  count = scaled_len;
  for (u32 earlier = THREAD_ID - part; earlier < THREAD_ID; earlier++) count += found[earlier];
  if (found[THREAD_ID] > 0) count = walk(narrow, numbers, sorted, atoms, place, part, scaled, scaled_len, list, count, room);
  if (part == STRANDS - 1) {
    counts[place] = min(count, (u32)room);
    if (count > *longest) ATOMIC_MAX_32(longest, count);
  }
}
