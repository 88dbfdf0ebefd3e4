// The operations that C lacks. `isofold_graph::tape` says what each one means.

// `F` is a float type, `U` the unsigned type of its size, and `FRACTION` the bits of its fraction.
#define FLOAT_OPERATIONS(F, U, FRACTION)                                                         \
  INLINE F canonical_##F(F x) {                                                                  \
    const U bits = bits_of_##F(x), infinity = ~(U)0 >> 1 >> FRACTION << FRACTION;                \
    return F##_of_bits((bits & ~(U)0 >> 1) > infinity ? infinity | (U)1 << (FRACTION - 1) : bits); \
  }                                                                                              \
  /* Long division of the mantissas, as many bits a step as fit in 64. */                        \
  OUTLINE F rem_##F(F x, F y) {                                                                  \
    const U one = (U)1 << FRACTION, magnitude = ~(U)0 >> 1, infinity = magnitude & ~(one - 1);   \
    const U p = bits_of_##F(x) & magnitude, q = bits_of_##F(y) & magnitude;                      \
    if (p >= infinity || q > infinity || q == 0) return F##_of_bits(infinity | one >> 1);        \
    if (p < q) return x;                                                                         \
    const int high = p < one ? 1 : (int)(p >> FRACTION), low = q < one ? 1 : (int)(q >> FRACTION); \
    const u64 divisor = q - (U)(low - 1) * one;                                                  \
    u64 rest = p - (U)(high - 1) * one;                                                          \
    int gap = high - low;                                                                        \
    do {                                                                                         \
      const int step = gap < 63 - FRACTION ? gap : 63 - FRACTION;                                \
      rest = (rest << step) % divisor;                                                           \
      gap -= step;                                                                               \
    } while (gap > 0);                                                                           \
    const U ulp = low > FRACTION ? (U)(low - FRACTION) * one : (U)1 << (low - 1);                \
    return (F)rest * F##_of_bits(ulp | (bits_of_##F(x) & ~magnitude));                           \
  }

// Equal operands may be the two zeros, which `MERGE` tells apart by their bits.
#define EXTREME(name, F, BEATS, MERGE)                                                                 \
  INLINE F name(F x, F y) {                                                                            \
    return x BEATS y || x != x ? x : x == y ? F##_of_bits(bits_of_##F(x) MERGE bits_of_##F(y)) : y;    \
  }

FLOAT_OPERATIONS(f32, u32, 23)
#if !defined(__OPENCL_VERSION__) && __CUDA_ARCH__ >= 800
INLINE f32 min_f32(f32 x, f32 y) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}
INLINE f32 max_f32(f32 x, f32 y) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}
#else
EXTREME(min_f32, f32, <, |)
EXTREME(max_f32, f32, >, &)
#endif
#ifdef HAS_F64
FLOAT_OPERATIONS(f64, u64, 52)
EXTREME(min_f64, f64, <, |)
EXTREME(max_f64, f64, >, &)
#endif

INLINE u64 swap_bytes(u64 x) {
  x = (x & 0x00FF00FF00FF00FFul) << 8 | (x >> 8 & 0x00FF00FF00FF00FFul);
  x = (x & 0x0000FFFF0000FFFFul) << 16 | (x >> 16 & 0x0000FFFF0000FFFFul);
  return x << 32 | x >> 32;
}

INLINE u64 philox(u64 counter, u64 key) {
  u32 x0 = (u32)counter, x1 = (u32)(counter >> 32), x2 = 0, x3 = 0;
  EACH(round, 10) {
    const u64 p = (u64)x0 * 0xD2511F53u, q = (u64)x2 * 0xCD9E8D57u;
    x0 = (u32)(q >> 32) ^ x1 ^ ((u32)key + round * 0x9E3779B9u);
    x2 = (u32)(p >> 32) ^ x3 ^ ((u32)(key >> 32) + round * 0xBB67AE85u);
    x1 = (u32)q;
    x3 = (u32)p;
  }
  return (u64)x1 << 32 | x0;
}

// Division by a number that the host has turned into a multiplier and a shift, for `n` below 2^31 or 2^63.
INLINE u32 quotient_32(i64 n, i64 multiplier, i64 shift) {
  return (u32)((u64)(u32)n * (u32)multiplier >> 32) >> (u32)shift;
}
INLINE i64 quotient_64(i64 n, i64 multiplier, i64 shift) {
  return (i64)(high_product((u64)n, (u64)multiplier) >> (u32)shift);
}

// A count of what is left, small enough to compare in 32 bits.
INLINE int clamped(i64 left) { return left < 0 ? 0 : left < 1 << 30 ? (int)left : 1 << 30; }
