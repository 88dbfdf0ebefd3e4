// Exact sums. A thread keeps two doubles, and what they cannot hold spills into the line's long accumulator:
// digits of 32 bits in 64-bit words, of which digit 0 is worth 2^-1074. A sum of `f32` stores only those
// from `first` on.
//
// With TABLE_COPIES, a group spills into a table in local memory, [digit][half][copy], and flushes it at its
// end. Halves of 16 bits in words of 32 need no carries. The copies keep the group's lines apart, and its
// threads out of each other's banks.

#define SPILLED 1u
#define SAW_UP 2u
#define SAW_DOWN 4u

// Adds a finite term to three digits, each by `ADD(digit, part, negative)`.
#define SPILL(term, first, ADD)                                                          \
  {                                                                                      \
    const u64 bits = bits_of_f64(term);                                                  \
    const u32 exponent = (u32)(bits >> 52) & 0x7FF, place = exponent ? exponent - 1 : 0; \
    const u64 mantissa = (bits << 1 >> 1) - ((u64)place << 52);                          \
    const u64 upper = mantissa >> (32 - place % 32);                                     \
    const u32 parts[3] = {(u32)mantissa << place % 32, (u32)upper, (u32)(upper >> 32)};  \
    EACH(i, 3) ADD(place / 32 - first + i, parts[i], bits >> 63);                        \
  }

#define ADD_GLOBAL(digit, part, negative) \
  if (part != 0) add_global(digits + (digit), negative ? -(i64)part : (i64)part)
INLINE void spill_global(GLOBAL i64* digits, u32 first, f64 term) SPILL(term, first, ADD_GLOBAL)

#if TABLE_COPIES
// The word after the digits says whether any was touched.
#define TABLE_WORDS (LINE_DIGITS * 2 * TABLE_COPIES + 1)
#define DIGIT_STEP (2 * TABLE_COPIES)
#define ADD_LOCAL(digit, part, negative)                                                      \
  EACH(upper_half, 2) {                                                                       \
    const u32 amount = part >> 16 * upper_half & 0xFFFF;                                      \
    LOCAL u32* word = digits + (digit) * DIGIT_STEP + upper_half * TABLE_COPIES;              \
    ATOMIC_ADD_32(word, negative ? 0 - amount : amount);                                      \
  }
typedef LOCAL u32* Digits;
INLINE void spill(Digits digits, u32 first, f64 term) SPILL(term, first, ADD_LOCAL)
#else
#define DIGIT_STEP 1
typedef GLOBAL i64* Digits;
#define spill spill_global
#endif

// What rounding took from `sum`, which is `x + y`. NaN if anything is not finite.
INLINE f64 rounding_error(f64 sum, f64 x, f64 y) {
  const f64 share = sum - x;
  return (x - (sum - share)) + (y - share);
}

// Spills what two doubles could not hold, and returns the flags for it. `rest` is NaN if that is all of `term`.
OUTLINE u32 spill_rest(Digits digits, u32 first, f64 rest, f64 term) {
  if (rest == 0) return 0;
  if (term - term != 0) return (term < 0 ? 0 : SAW_UP) | (term > 0 ? 0 : SAW_DOWN);
  spill(digits, first, rest == rest ? rest : term);
  return SPILLED;
}

// Terms that were `f32` mostly fit the first double, so `narrow` tests for that first.
// A warp takes each branch as one: threads that part at a call with atomics in it go on one by one.
INLINE void absorb(f64* high, f64* low, u32* flags, f64 term, bool narrow, Digits digits, u32 first) {
  const f64 old_high = *high, old_low = *low, new_high = old_high + term;
  *high = new_high;
  if (narrow && !any_in_warp((new_high - old_high != term) | (new_high - term != old_high))) return;
  const f64 error = rounding_error(new_high, old_high, term), new_low = old_low + error;
  const f64 rest = rounding_error(new_low, old_low, error);
  *low = new_low;
  if (any_in_warp(rest != 0)) {
    *high = rest == rest ? new_high : old_high;
    *low = rest == rest ? new_low : old_low;
    *flags |= spill_rest(digits, first, rest, term);
  }
}

INLINE f64 power_of_two(int exponent) { return f64_of_bits((u64)(exponent + 1023) << 52); }

// Rounds the sum of two doubles and `count` digits, and clears the digits for the next line that uses them.
// Where the result is subnormal it is exact, so nothing is rounded twice.
OUTLINE f64 round_digits(f64 high, f64 low, bool narrow, GLOBAL i64* digits, u32 first, int count) {
  if (high != 0) spill_global(digits, first, high);
  if (low != 0) spill_global(digits, first, low);
  volatile GLOBAL i64* seen = digits;
  i64 carry = 0;
  _Pragma("unroll 17") for (int i = 0; i < count; i++) carry = (carry + seen[i]) >> 32;
  const bool negative = carry < 0;
  // The last two digits, the one before them, and whether any earlier one is set; then the same at the top.
  u64 recent = 0, leading = 0;
  u32 third = 0, earlier = 0, next = 0, sticky = 0;
  int top = 0;
  carry = 0;
  _Pragma("unroll 17") for (int i = 0; i < count; i++) {
    carry = (carry >> 32) + (negative ? -seen[i] : seen[i]);
    earlier |= third;
    third = (u32)recent;
    recent = recent >> 32 | (u64)carry << 32;
    if ((u32)carry != 0) top = i, leading = recent, next = third, sticky = earlier;
  }
  for (int i = 0; i < count; i++) seen[i] = 0;
  if (leading == 0) return 0;
  const int shift = (int)leading_zeros((u32)(leading >> 32));
  const u64 mantissa = leading << shift | (u64)next << shift >> 32 | ((next << shift | sticky) != 0 ? 1 : 0);
  const int exponent = 32 * ((int)first + top - 1) - shift - 1074;
  const f64 rounded = narrow ? (f64)(f32)mantissa : (f64)mantissa;
  return (negative ? -rounded : rounded) * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
}

// The sum, rounded; if `narrow`, a double that rounds to the right `f32`.
INLINE f64 round_exact(f64 high, f64 low, u32 flags, bool narrow, GLOBAL i64* digits, u32 first, int count) {
  f64 total = high + low;
  if (flags & SPILLED) {
    total = round_digits(high, low, narrow, digits, first, count);
  } else if (narrow) {
    const f64 error = rounding_error(total, high, low);
    const u64 bits = bits_of_f64(total);
    if (error != 0) total = f64_of_bits(((error < 0) == (total < 0) ? bits : bits - 1) | 1);
  }
  const u32 seen = flags & (SAW_UP | SAW_DOWN);
  const u64 special = seen == SAW_UP ? 0x7FF0 : seen == SAW_DOWN ? 0xFFF0 : 0x7FF8;
  return seen ? f64_of_bits(special << 48) : total;
}

#if TABLE_COPIES
// Adds the table to the digits of the group's `lines` lines, carrying once so that they cannot overflow.
INLINE void flush_table(LOCAL const u32* table, GLOBAL i64* digits, u32 lines) {
  for (u32 i = THREAD_ID; i < LINE_DIGITS * lines; i += GROUP) {
    const u32 digit = i / lines, line = i % lines;
    u64 sum = 0;
    for (u32 turn = 0; turn < TABLE_COPIES; turn += lines) {
      LOCAL const u32* low = table + digit * DIGIT_STEP + (i + turn) % TABLE_COPIES;
      sum += (u64)((i64)(i32)low[TABLE_COPIES] * 0x10000 + (i32)low[0]);
    }
    if ((u32)sum != 0) add_global(digits + line * LINE_DIGITS + digit, (i64)(u32)sum);
    if (sum >> 32 != 0) add_global(digits + line * LINE_DIGITS + digit + 1, (i64)sum >> 32);
  }
}
#endif
