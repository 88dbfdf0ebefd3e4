// Division by a number that stays the same, in three operations: with y = 1 / b, the quotient q = a y is corrected
// by its remainder. That is correctly rounded while nothing leaves the normal range (docs/internals/gpu-stencils.md
// has the proof). Where something might have, a `Doubt` says so, and the caller starts again.

typedef struct {
#ifdef HAS_F64
  f64 sum_f64;
#endif
  f32 sum_f32;
  u32 least;
} Doubt;

// `least` is the top of a dividend's bits, rotated left and less 1. So +0 is the greatest, and -0 the least.
// This bound is 2^-80 for `f32`, and 2^-647 for `f64`.
INLINE bool is_doubtful(Doubt doubt) {
#ifdef HAS_F64
  if (doubt.sum_f64 != doubt.sum_f64) return true;
#endif
  return doubt.least < 47u << 24 || doubt.sum_f32 != doubt.sum_f32;
}

// A divisor out of range, an infinite dividend and an overflow all give NaN, which the quotients' sum keeps.
#define DIVIDE(F, U, BITS, RANGE)                                                      \
  INLINE F divide_##F(F a, F b, Doubt* doubt) {                                        \
    const F y = fabs(b) >= 1 / RANGE && fabs(b) <= RANGE ? 1 / b : F##_of_bits(~(U)0); \
    const F q = a * y, quotient = fma(fma(-b, q, a), y, q);                            \
    const U bits = bits_of_##F(a), rotated = bits << 1 | bits >> (BITS - 1);           \
    doubt->least = min(doubt->least, (u32)((rotated - 1) >> (BITS - 32)));             \
    doubt->sum_##F += quotient;                                                        \
    return quotient;                                                                   \
  }

DIVIDE(f32, u32, 32, f32_of_bits((127 + 40) << 23))
#ifdef HAS_F64
DIVIDE(f64, u64, 64, f64_of_bits((u64)(1023 + 300) << 52))
#endif
