// Fp, and the field of the coordinates over it. PRODUCT and SUM say whether those steps are inlined.

INLINE fp fp_zero() {
  const fp zero = {{0}};
  return zero;
}

INLINE bool fp_is_zero(fp a) {
  u32 any = 0;
  EACH(i, LIMBS) any |= a.limb[i];
  return any == 0;
}

// From below 2p.
INLINE fp fp_reduced(fp a) {
  u32 borrowed;
  const fp less = words_sub(a, fp_at(MODULUS), &borrowed);
  EACH(i, LIMBS) a.limb[i] = borrowed ? a.limb[i] : less.limb[i];
  return a;
}

SUM fp fp_add(fp a, fp b) { return fp_reduced(words_add(a, b)); }

SUM fp fp_sub(fp a, fp b) {
  u32 borrowed;
  a = words_sub(a, b, &borrowed);
  EACH(i, LIMBS) b.limb[i] = MODULUS[i] & borrowed;
  return words_add(a, b);
}

PRODUCT fp fp_mul(fp a, fp b) { return fp_reduced(words_product(a, b)); }
PRODUCT fp fp_square(fp a) { return fp_reduced(words_square(a)); }
// a b + c d, with one reduction.
PRODUCT fp fp_dot(fp a, fp b, fp c, fp d) { return fp_reduced(words_dot(a, b, c, d)); }
INLINE fp fp_negate(fp a) { return fp_sub(fp_zero(), a); }

INLINE fe fe_zero() {
  fe a;
  EACH(i, DEGREE) a.part[i] = fp_zero();
  return a;
}

INLINE fe fe_one() {
  fe a = fe_zero();
  a.part[0] = fp_at(ONE);
  return a;
}

INLINE bool fe_is_zero(fe a) { return fp_is_zero(a.part[0]) && fp_is_zero(a.part[DEGREE - 1]); }

INLINE fe fe_add(fe a, fe b) {
  EACH(i, DEGREE) a.part[i] = fp_add(a.part[i], b.part[i]);
  return a;
}

INLINE fe fe_sub(fe a, fe b) {
  EACH(i, DEGREE) a.part[i] = fp_sub(a.part[i], b.part[i]);
  return a;
}

INLINE fe fe_select(bool first, fe a, fe b) {
  EACH(i, DEGREE) EACH(j, LIMBS) a.part[i].limb[j] = first ? a.part[i].limb[j] : b.part[i].limb[j];
  return a;
}

INLINE fe fe_negate(fe a) { return fe_sub(fe_zero(), a); }
INLINE fe fe_twice(fe a) { return fe_add(a, a); }

#if DEGREE == 1
INLINE fe fe_of(fp a) {
  const fe whole = {{a}};
  return whole;
}

INLINE fe fe_mul(fe a, fe b) { return fe_of(fp_mul(a.part[0], b.part[0])); }
INLINE fe fe_square(fe a) { return fe_of(fp_square(a.part[0])); }
// a b - c d.
INLINE fe fe_cross(fe a, fe b, fe c, fe d) {
  return fe_of(fp_dot(a.part[0], b.part[0], fp_negate(c.part[0]), d.part[0]));
}
#else
INLINE fe fe_of(fp c0, fp c1) {
  const fe whole = {{c0, c1}};
  return whole;
}

// u² is -K.
INLINE fp times_u_squared(fp a) {
  fp total = fp_negate(a);
  EACH(i, K - 1) total = fp_sub(total, a);
  return total;
}

INLINE fe fe_mul(fe a, fe b) {
  return fe_of(fp_dot(a.part[0], b.part[0], a.part[1], times_u_squared(b.part[1])),
               fp_dot(a.part[0], b.part[1], a.part[1], b.part[0]));
}

INLINE fe fe_square(fe a) {
  const fp c0 = a.part[0], c1 = a.part[1];
  return fe_of(K == 1 ? fp_mul(fp_add(c0, c1), fp_sub(c0, c1)) : fp_dot(c0, c0, c1, times_u_squared(c1)),
               fp_mul(fp_add(c0, c0), c1));
}

INLINE fe fe_cross(fe a, fe b, fe c, fe d) { return fe_sub(fe_mul(a, b), fe_mul(c, d)); }
#endif
