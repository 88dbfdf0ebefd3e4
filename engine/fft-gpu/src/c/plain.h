// The hooks of a transform along the middle axis of a dense array.

INLINE u64 start_of(u64 line, u64 length) { return line / INNER * (length * INNER) + line % INNER; }

INLINE cx load(const Args* a, u64 line, int index) {
  if (REAL && INNER > 1) {
    GLOBAL const real* pair = (GLOBAL const real*)a->from + start_of(line, 2 * LENGTH) + (i64)index * (2 * INNER);
    return cx_of(pair[0], pair[INNER]);
  }
  const cx z = (a->from + start_of(line, LENGTH))[(i64)index * INNER];
  return INVERSE ? swapped(z) : z;
}

INLINE void store(const Args* a, u64 line, int index, cx z) {
  (a->to + start_of(line, LENGTH + REAL))[(i64)index * INNER] = canonical(INVERSE ? swapped(z) : z);
}
