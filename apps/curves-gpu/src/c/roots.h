// Square roots. `arithmetic/roots.rs` of isofold-curves-core explains the method and makes the constants.

// STEPS holds pairs: so many squarings, and then the odd power to multiply by, or ODD_POWERS for none.
INLINE fp fp_power(fp a) {
  fp odd[ODD_POWERS];
  const fp squared = fp_square(a);
  odd[0] = a;
  ROLLED for (int i = 1; i < ODD_POWERS; i++) odd[i] = fp_mul(odd[i - 1], squared);
  a = odd[STEPS[1]];
  ROLLED for (int step = 1; step < STEP_COUNT; step++) {
    ROLLED for (u32 i = 0; i < STEPS[2 * step]; i++) a = fp_square(a);
    if (STEPS[2 * step + 1] < ODD_POWERS) a = fp_mul(a, odd[STEPS[2 * step + 1]]);
  }
  return a;
}

// A root of 1 / a if a is a square, and otherwise of g / a.
OUTLINE fp fp_inverse_root(fp a, bool* is_square) {
  fp root = fp_power(a), kept[8];
  int squared[8], top = 0;
  kept[0] = fp_mul(fp_square(root), a), squared[0] = 0;
  ROLLED for (int bit = 0; bit < TWO_ADICITY; bit++, top--) {
    for (const int wanted = TWO_ADICITY - 1 - bit; squared[top] < wanted; top++) {
      const int further = (wanted - squared[top] + 1) / 2;
      fp value = kept[top];
      ROLLED for (int i = 0; i < further; i++) value = fp_square(value);
      kept[top + 1] = value, squared[top + 1] = squared[top] + further;
    }
    const bool clear = fp_is_zero(fp_sub(kept[top], fp_at(ONE)));
    if (bit == 0) *is_square = clear;
    if (!clear) {
      ROLLED for (int i = 0; i < top; i++) kept[i] = fp_mul(kept[i], fp_at(UNWINDING + (bit + squared[i]) * LIMBS));
      if (bit > 0) root = fp_mul(root, fp_at(UNWINDING + (bit - 1) * LIMBS));
    }
  }
  return root;
}

INLINE fp fp_root(fp a) {
  bool is_square;
  return fp_mul(fp_inverse_root(a, &is_square), a);
}

// A root of a, if it has one.
INLINE fe fe_root(fe a) {
#if DEGREE == 1
  return fe_of(fp_root(a.part[0]));
#else
  const fp a0 = a.part[0], a1 = a.part[1], norm = fp_sub(fp_square(a0), times_u_squared(fp_square(a1)));
  fp either = fp_mul(fp_add(a0, fp_root(norm)), fp_at(HALF));
  if (fp_is_zero(either)) either = a0;
  bool is_c0;
  fp over = fp_inverse_root(either, &is_c0);
  if (!is_c0) over = fp_mul(over, fp_at(CORRECTION));
  const fp own = fp_mul(over, either), other = fp_mul(fp_mul(over, fp_at(HALF)), a1);
  if (is_c0) return fe_of(own, other);
  return fe_of(other, fp_mul(own, fp_at(OVER_U_SQUARED)));
#endif
}
