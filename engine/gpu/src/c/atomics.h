// Wrapping 64-bit additions that many threads make at once. A sum is right once they have all finished.

// Local memory has fast atomics of 32 bits only, so each half is added apart and the carry passed on.
#define ADD_IN_HALVES(low, high, value)                                                      \
  {                                                                                          \
    const u32 part = (u32)(value), before = ATOMIC_ADD_32(low, part);                        \
    const u32 rest = (u32)((u64)(value) >> 32) + (before + part < part ? 1u : 0u);           \
    if (rest != 0) ATOMIC_ADD_32(high, rest);                                                \
  }

INLINE void add_local(LOCAL u32* low, LOCAL u32* high, i64 value) ADD_IN_HALVES(low, high, value)

INLINE void add_global(GLOBAL i64* sum, i64 value) {
#ifdef ATOMIC_ADD_64
  ATOMIC_ADD_64((GLOBAL u64*)sum, (u64)value);
#else
  ADD_IN_HALVES((GLOBAL u32*)sum, (GLOBAL u32*)sum + 1, value)
#endif
}

// A group's own bins are [half][bin][copy], and the copies keep its threads out of each other's banks.
// Bins that only count are not `wide`, and have no upper half.
INLINE void add_to_bin(LOCAL u32* table, u32 bins, u32 copies, bool wide, u32 bin, i64 value) {
  LOCAL u32* low = table + bin * copies + (THREAD_ID & (copies - 1));
  if (wide) {
    add_local(low, low + bins * copies, value);
  } else {
    ATOMIC_ADD_32(low, (u32)value);
  }
}

INLINE void flush_bins(LOCAL const u32* table, u32 bins, u32 copies, bool wide, GLOBAL i64* sums) {
  for (u32 bin = THREAD_ID; bin < bins; bin += GROUP_SIZE) {
    u64 sum = 0;
    for (u32 turn = 0; turn < copies; turn++) {
      LOCAL const u32* low = table + bin * copies + ((bin + turn) & (copies - 1));
      sum += low[0] + (wide ? (u64)low[bins * copies] << 32 : 0);
    }
    if (sum != 0) add_global(sums + bin, (i64)sum);
  }
}
