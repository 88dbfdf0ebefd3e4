// From the threads' slots to a point for each key, or for each window. Latency limits these kernels.

// Mends one cut between two shares: if a key runs across it, the later part joins the earlier. The cuts inside the
// `width` shares on either side are mended already.
PHASE void mend(GLOBAL uint4* slots, GLOBAL const u32* starts, GLOBAL const u32* first_keys, u32 share, u64 cut,
                u64 width) {
  const u32 key = first_keys[cut], start = starts[key];
  if (start == cut * share) return;
  const u64 earlier = max((u64)(start / share), cut - width) + key;
  point_store(slots, earlier, point_add(point_load(slots, earlier), point_load(slots, cut + key)));
}

// A binary tree over the cuts. A group goes from runs of `width` mended shares to one of 2 THREADS times as many.
KERNEL(THREADS)
merge(GLOBAL uint4* slots, GLOBAL const u32* starts, GLOBAL const u32* first_keys, u64 keys, u64 threads, u64 width) {
  const u32 share = share_of(starts, keys, threads), total = starts[keys];
  const u64 base = (u64)GROUP_ID * 2 * THREADS * width;
  for (u32 level = 0; (THREADS >> level) != 0; level++) {
    const u64 cut = base + (2 * THREAD_ID + 1) * (width << level);
    if (THREAD_ID < (THREADS >> level) && cut * share < total) mend(slots, starts, first_keys, share, cut, width << level);
    GLOBAL_BARRIER();
  }
}

INLINE point sum_of(GLOBAL const uint4* slots, GLOBAL const u32* starts, u32 share, u32 key) {
  if (starts[key] == starts[key + 1]) return infinity();
  return point_load(slots, (u64)(starts[key] / share) + key);
}

KERNEL(THREADS)
collect(GLOBAL const uint4* slots, GLOBAL const u32* starts, u64 keys, u64 threads, GLOBAL uint4* sums) {
  if (GLOBAL_ID < keys) point_store(sums, GLOBAL_ID, sum_of(slots, starts, share_of(starts, keys, threads), GLOBAL_ID));
}

// The keys are the buckets of each window in turn. A thread gives the sum of a `run` of them, each times its digit.
// It leaves that as `accumulate` would for a share of one, with its window as the key.
KERNEL(THREADS)
weigh(GLOBAL const uint4* slots, GLOBAL const u32* starts, u64 keys, u64 threads, u64 buckets, u64 run,
      GLOBAL uint4* new_slots, GLOBAL u32* new_starts, GLOBAL u32* new_first_keys) {
  const u32 thread = GLOBAL_ID, share = share_of(starts, keys, threads);
  if (thread * run >= keys) return;
  const u32 first = thread * run, window = first / (u32)buckets, below = first % (u32)buckets;
  new_first_keys[thread] = window;
  if (thread == 0) new_starts[0] = 0;
  if (below + run == buckets) new_starts[window + 1] = thread + 1;

  point plain = infinity(), weighted = infinity();
  for (u32 i = run; i-- > 0;) {
    plain = point_add(plain, sum_of(slots, starts, share, first + i));
    weighted = point_add(weighted, plain);
  }
  point_store(new_slots, (u64)thread + window, weighted);
  // Each digit is `below` more than it has counted for. The last step adds what was just stored.
  point rest = infinity();
  for (int bit = 31 - leading_zeros(below); bit >= -1; bit--) {
    if (bit < 0) plain = point_load(new_slots, (u64)thread + window);
    else if (!fe_is_zero(rest.zz)) rest = point_double(rest);
    if (bit < 0 || (below >> bit & 1)) rest = point_add(rest, plain);
  }
  point_store(new_slots, (u64)thread + window, rest);
}
