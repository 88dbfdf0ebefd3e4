// The portable form of what `chains.rs` writes for CUDA. OpenCL C has no carry flag, so carries ride in 64-bit sums.

// Modulo 2^(32 LIMBS).
INLINE fp words_add(fp a, fp b) {
  u64 carry = 0;
  EACH(i, LIMBS) {
    carry += (u64)a.limb[i] + b.limb[i];
    a.limb[i] = (u32)carry;
    carry >>= 32;
  }
  return a;
}

// The same. `borrowed` becomes all ones if b is the greater, and otherwise 0.
INLINE fp words_sub(fp a, fp b, u32* borrowed) {
  i64 carry = 0;
  EACH(i, LIMBS) {
    carry += (i64)a.limb[i] - b.limb[i];
    a.limb[i] = (u32)carry;
    carry >>= 32;
  }
  *borrowed = (u32)carry;
  return a;
}

// Adds a times b to the total, and returns what carries out.
INLINE u32 add_row(fp* total, fp a, u32 b) {
  u64 carry = 0;
  EACH(i, LIMBS) {
    carry += (u64)a.limb[i] * b + total->limb[i];
    total->limb[i] = (u32)carry;
    carry >>= 32;
  }
  return (u32)carry;
}

// (a b + c d) / R, below 2p; or a b / R, unless `both`.
INLINE fp montgomery(fp a, fp b, fp c, fp d, bool both) {
  fp total = {{0}};
  ROUNDS for (int round = 0; round < LIMBS; round++) {
    u32 top = add_row(&total, a, b.limb[0]);
    if (both) top += add_row(&total, c, d.limb[0]);
    top += add_row(&total, fp_at(MODULUS), total.limb[0] * MINUS_INVERSE);
    // All three move down, so that they stay in registers even if the rounds are not unrolled.
    EACH(i, LIMBS - 1) total.limb[i] = total.limb[i + 1], b.limb[i] = b.limb[i + 1], d.limb[i] = d.limb[i + 1];
    total.limb[LIMBS - 1] = top;
  }
  return total;
}

INLINE fp words_product(fp a, fp b) { return montgomery(a, b, a, b, false); }
INLINE fp words_square(fp a) { return montgomery(a, a, a, a, false); }
INLINE fp words_dot(fp a, fp b, fp c, fp d) { return montgomery(a, b, c, d, true); }
