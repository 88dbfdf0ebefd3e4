// Bitmaps, indices and scalars go in; lists of signed indices in the order of their keys come out. No curve matters.

// The total of the earlier threads' values. That of all is then in totals[THREADS - 1].
INLINE u32 scan(LOCAL u32* totals, u32 value) {
  u32 total = value;
  for (u32 reach = 1; reach < THREADS; reach *= 2) {
    totals[THREAD_ID] = total;
    BARRIER();
    if (THREAD_ID >= reach) total += totals[THREAD_ID - reach];
    BARRIER();
  }
  totals[THREAD_ID] = total;
  BARRIER();
  return total - value;
}

// One key, whose `starts` are zeroed. A thread takes 8 of the points from `first`, a multiple of 8. Groups finish in
// any order. `given` counts the bitmaps: with none, every point is taken.
KERNEL(THREADS)
expand(GLOBAL const u8* bits, GLOBAL const u8* reference, u64 given, u64 first, u64 points, GLOBAL u32* list,
       GLOBAL u32* starts) {
  SHARED u32 totals[THREADS], base;
  const u64 own = (u64)GLOBAL_ID * 8;
  u32 differing = 0, minus = 0;
  if (own < points) {
    if (given > 1) minus = reference[(first + own) / 8];
    differing = ((given > 0 ? bits[(first + own) / 8] : 0xFF) ^ minus) & ((1u << min(points - own, (u64)8)) - 1);
  }
  u32 place = scan(totals, count_ones(differing));
  if (THREAD_ID == 0) base = ATOMIC_ADD_32(starts + 1, totals[THREADS - 1]);
  BARRIER();
  for (place += base; differing != 0; differing &= differing - 1) {
    const u32 bit = 31 - leading_zeros(differing & -differing);
    list[place++] = (u32)(first + own + bit) | (minus >> bit << 31);
  }
}

// One key. The list has `room` entries, of which the first count[0] are used if it is `counted`. A count of 64 bits
// has a further word. `status` is zeroed: it gets the place of the first bad index, and then the count.
KERNEL(THREADS)
admit(GLOBAL const u32* list, u64 room, GLOBAL const u32* count, u64 count_words, u64 points, GLOBAL u32* starts,
      GLOBAL u32* status) {
  const u64 claimed = count_words == 0 ? room : count[0] | (count_words > 1 ? (u64)count[1] << 32 : 0);
  const u32 used = claimed <= room ? (u32)claimed : 0;
  if (GLOBAL_ID == 0) starts[0] = 0, starts[1] = used, status[2] = (u32)claimed, status[3] = (u32)(claimed >> 32);
  if (GLOBAL_ID < used && (list[GLOBAL_ID] & ~MINUS) >= points) report(status, GLOBAL_ID);
}

// Scalars are 8 limbs each. This divides them by 2^256 modulo `order`, whose ninth limb is -1 / order.
KERNEL(THREADS)
leave_montgomery(GLOBAL const u32* scalars, u64 first, u64 count, GLOBAL const u32* order, GLOBAL u32* plain) {
  if (GLOBAL_ID >= count) return;
  u32 k[8], differs = 0;
  EACH(i, 8) k[i] = scalars[(first + GLOBAL_ID) * 8 + i];
  for (int round = 0; round < 8; round++) {
    const u32 clearing = k[0] * order[8];
    u64 carry = (u64)clearing * order[0] + k[0];
    EACH(i, 7) carry = (carry >> 32) + (u64)clearing * order[i + 1] + k[i + 1], k[i] = (u32)carry;
    k[7] = (u32)(carry >> 32);
  }
  // The result is at most the order.
  EACH(i, 8) differs |= k[i] ^ order[i];
  EACH(i, 8) plain[(u64)GLOBAL_ID * 8 + i] = differs ? k[i] : 0;
}

// `bits` is zeroed, and becomes the length of the longest scalar.
KERNEL(THREADS)
longest(GLOBAL const u32* scalars, u64 first, u64 count, GLOBAL u32* bits) {
  u32 length = 0;
  for (u64 i = GLOBAL_ID; i < 8 * count; i += GROUP_COUNT * THREADS) {
    const u32 limb = scalars[8 * first + i];
    if (limb != 0) length = max(length, (u32)(i % 8 * 32 + 32 - leading_zeros(limb)));
  }
  ATOMIC_MAX_32(bits, length);
}

// One digit of one scalar for each thread, as `Digits::of` defines it. A window's groups follow each other, so that
// the buckets being filled stay in the cache. It adds 1 to the digit's cursor and, if `placing`, lists the point there.
KERNEL(THREADS)
sort(GLOBAL const u32* scalars, u64 first_scalar, u64 first_point, u64 count, u64 windows, u64 span, u64 buckets,
     u64 placing, GLOBAL u32* cursors, GLOBAL u32* list) {
  const u32 groups = GROUP_COUNT / (u32)windows, window = GROUP_ID / groups;
  const u32 own = GROUP_ID % groups * THREADS + THREAD_ID;
  if (own >= count) return;
  const u32 start = window * (u32)span / (u32)windows, width = (window + 1) * (u32)span / (u32)windows - start;
  GLOBAL const u32* k = scalars + (first_scalar + own) * 8;
  const u32 upper = (start + 31) / 32;
  const u64 around = (upper < 8 ? (u64)k[upper] << 32 : 0) | (upper > 0 ? k[upper - 1] : 0);
  const u32 bits = (u32)(around >> (start + 31) % 32) & ((2u << width) - 1), negative = bits >> width;
  const u32 digit = negative ? (1u << width) - (bits + 1) / 2 : (bits + 1) / 2;
  if (digit == 0) return;
  const u32 place = ATOMIC_ADD_32(cursors + window * buckets + digit - 1, 1u);
  if (placing) list[place] = (u32)(first_point + own) | (negative << 31);
}

// A group has SCAN_RUN counts for each thread.
INLINE u32 own_total(GLOBAL const u32* counts, u64 keys) {
  u32 total = 0;
  EACH(i, SCAN_RUN) if (GLOBAL_ID * SCAN_RUN + i < keys) total += counts[GLOBAL_ID * SCAN_RUN + i];
  return total;
}

KERNEL(THREADS)
total_counts(GLOBAL const u32* counts, u64 keys, GLOBAL u32* group_totals) {
  SHARED u32 totals[THREADS];
  scan(totals, own_total(counts, keys));
  if (THREAD_ID == 0) group_totals[GROUP_ID] = totals[THREADS - 1];
}

// Turns each count into its key's start, and keeps a copy of those.
KERNEL(THREADS)
start_keys(GLOBAL u32* counts, u64 keys, GLOBAL const u32* group_totals, GLOBAL u32* starts) {
  SHARED u32 earlier[THREADS], totals[THREADS];
  u32 some = 0;
  for (u32 group = THREAD_ID; group < GROUP_ID; group += THREADS) some += group_totals[group];
  scan(earlier, some);
  u32 start = scan(totals, own_total(counts, keys)) + earlier[THREADS - 1];
  if (GLOBAL_ID == 0) starts[0] = 0;
  for (u32 key = GLOBAL_ID * SCAN_RUN; key < keys && key < (GLOBAL_ID + 1) * SCAN_RUN; key++) {
    const u32 count = counts[key];
    counts[key] = start;
    starts[key + 1] = start += count;
  }
}
