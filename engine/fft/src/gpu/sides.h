// The hooks of a pass. `Side` in passes.rs says what the constants mean. A start is counted in floats.

INLINE u64 element_of(u64 line, int index, u64 length) {
  return (u32)line / INNER * (length * INNER) + (u32)line % INNER + (u64)index * INNER;
}

// Element `index` of a line in memory, after the first stage.
INLINE cx in_memory(const Args* a, u64 line, int index) {
  const u64 at = element_of(line, index, FROM_LENGTH);
  GLOBAL const real* from = a->from + a->from_start;
  if (FROM_FORM == AS_REAL) return cx_of(after_load(a, at, cx_of(from[at], 0)).x, 0);
  const cx z = ((GLOBAL const cx*)from)[at];
  if (FROM_FORM != AS_PAIRS) return after_load(a, at, z);
  return cx_of(after_load(a, 2 * at, cx_of(z.x, 0)).x, after_load(a, 2 * at + 1, cx_of(z.y, 0)).x);
}

INLINE cx load(const Args* a, u64 line, int index) {
  if (FROM_COUNT < LENGTH && index >= FROM_COUNT) return cx_of(0, 0);
  const bool is_upper = FROM_FORM == AS_MIRRORED && index >= FROM_LENGTH;
  cx z = in_memory(a, line, is_upper ? FROM_COUNT - index : index);
  if (is_upper) z.y = -z.y;
#if FROM_FORM == AS_TANGLED
  cx mirror = in_memory(a, line, FROM_COUNT - index);
  if (index == 0) z.y = mirror.y = 0;
  z = tangled(z, mirror, a->TANGLING[index]);
#endif
  return load_steps(a, index, z);
}

INLINE void store(const Args* a, u64 line, int index, cx z) {
  if (TO_COUNT < LENGTH && index >= TO_COUNT) return;
  const u64 at = element_of(line, index, TO_LENGTH);
  GLOBAL real* to = a->to + a->to_start;
  z = store_steps(a, index, z);
  if (TO_FORM == AS_REAL) {
    to[at] = before_store(a, at, cx_of(z.x, 0)).x;
  } else if (TO_FORM == AS_PAIRS) {
    const cx even = before_store(a, 2 * at, cx_of(z.x, 0)), odd = before_store(a, 2 * at + 1, cx_of(z.y, 0));
    ((GLOBAL cx*)to)[at] = cx_of(even.x, odd.x);
  } else {
    ((GLOBAL cx*)to)[at] = before_store(a, at, z);
  }
}
