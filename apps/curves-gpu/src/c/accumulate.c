// The loop that takes nearly all the time. The multiplier limits it: an addition reads 100 bytes for 2,700 products
// of limbs on BLS12-381 G1.

// The key that has this place of the list. It is `least` or later.
INLINE u32 key_at(GLOBAL const u32* starts, u32 keys, u32 least, u32 place) {
  for (u32 past = starts[least + 1] > place ? least + 1 : keys; least + 1 < past;) {
    const u32 middle = least + (past - least) / 2;
    if (starts[middle] <= place) least = middle; else past = middle;
  }
  return least;
}

// The buffer has the points from index `first`. Indices outside it are skipped, and wait for another slice.
KERNEL_OF(THREADS, RESIDENT)
accumulate(GLOBAL const uint4* RESTRICT table, u64 first, u64 points, GLOBAL const u32* RESTRICT list,
           GLOBAL const u32* RESTRICT starts, u64 keys, GLOBAL uint4* RESTRICT slots, GLOBAL u32* RESTRICT first_keys) {
  const u32 thread = GLOBAL_ID, share = share_of(starts, keys, GROUP_COUNT * THREADS), total = starts[keys];
  if ((u64)thread * share >= total) return;
  const u32 begin = thread * share, end = begin + min(share, total - begin);
  u32 key = key_at(starts, keys, 0, begin), key_end = starts[key + 1], next = list[begin];
  first_keys[thread] = key;
  point sum = infinity();
  for (u32 place = begin; place < end; place++) {
    if (place == key_end) {
      point_store(slots, (u64)thread + key, sum);
      sum = infinity();
      key = key_at(starts, keys, key + 1, place);
      key_end = starts[key + 1];
    }
    const u32 entry = next, index = (entry & ~MINUS) - (u32)first;
    next = list[min(place + 1, end - 1)];
    if (index < points) {
      fe y = fe_load(table, 2 * (u64)index + 1);
      if (entry & MINUS) y = fe_negate(y);
      sum = point_add_affine(sum, fe_load(table, 2 * (u64)index), y);
    }
  }
  point_store(slots, (u64)thread + key, sum);
}
