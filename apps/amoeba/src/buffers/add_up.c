// A thread takes a column at a time, so that neighbouring threads read neighbouring floats. Memory is the limit.
// `second` is read only if `two` is set.

INLINE f32 four(GLOBAL const f32* a, u64 len) { return ((a[0] + a[len]) + a[2 * len]) + a[3 * len]; }

KERNEL(THREADS) add_up(GLOBAL const f32* first, GLOBAL const f32* second, u64 two, u64 buffers, u64 len,
                       u64 into_float4, GLOBAL f32* out) {
  for (u64 c = (u64)GROUP_ID * THREADS + THREAD_ID; c < len; c += (u64)GROUP_COUNT * THREADS) {
    f32 t = 0.0f;
    u64 at = c;
    for (u64 step = 0; step < buffers / 4; step++, at += 4 * len) {
      t += four(first + at, len);
      if (two) t += four(second + at, len);
    }
    if (buffers & 2) {
      t += first[at] + first[at + len];
      if (two) t += second[at] + second[at + len];
      at += 2 * len;
    }
    if (buffers & 1) {
      t += first[at];
      if (two) t += second[at];
    }
    u64 place = into_float4 ? c + c / 3 : c;
    if (into_float4) t = out[place] + t;
    u32 bits = bits_of_f32(t);
    out[place] = f32_of_bits((bits & 0x7FFFFFFFu) > 0x7F800000u ? 0x7FC00000u : bits);
  }
}
