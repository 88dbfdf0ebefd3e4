// Parsed points go in; whole and checked points take their place. `Curve::admit` of isofold-curves-core is the same.

INLINE bool fe_equal(fe a, fe b) { return fe_is_zero(fe_sub(a, b)); }

INLINE fe to_montgomery(fe a) {
  EACH(i, DEGREE) a.part[i] = fp_mul(a.part[i], fp_at(R_SQUARED));
  return a;
}

// Whether y is odd, or else whether it is above (p - 1) / 2.
INLINE bool is_signed(fe y, bool by_parity) {
  fp top = y.part[DEGREE - 1], unit = fp_zero();
  if (fp_is_zero(top)) top = y.part[0];
  unit.limb[0] = 1;
  top = fp_mul(top, unit);
  u32 small;
  words_sub(words_add(top, top), fp_at(MODULUS), &small);
  return by_parity ? top.limb[0] & 1 : !small;
}

#if FACTOR_COUNT > 0
// In Jacobian coordinates, where every special case gives Z = 0 for good. No member of the subgroup meets one.
// FACTORS holds the length of each factor in bits, and then its 4 limbs.
INLINE bool is_member(fe affine_x, fe affine_y) {
  fe x = affine_x, y = affine_y, scale = fe_one();
  ROLLED for (int factor = 0; factor < FACTOR_COUNT; factor++) {
    const fe base_x = x, base_y = y;
    fe z = fe_one();
    ROLLED for (int bit = FACTORS[5 * factor] - 2; bit >= 0; bit--) {
      const fe x_squared = fe_square(x), slope = fe_add(fe_twice(x_squared), x_squared);
      z = fe_mul(fe_twice(y), z);
      const fe s = fe_twice(fe_square(y)), t = fe_mul(fe_twice(x), s);
      x = fe_sub(fe_square(slope), fe_twice(t));
      y = fe_cross(slope, fe_sub(t, x), fe_twice(s), s);
      if (FACTORS[5 * factor + 1 + bit / 32] >> bit % 32 & 1) {
        const fe zz = fe_square(z), run = fe_sub(fe_mul(base_x, zz), x), rise = fe_sub(fe_mul(base_y, fe_mul(zz, z)), y);
        const fe squared = fe_square(run), cubed = fe_mul(squared, run), q = fe_mul(squared, x);
        z = fe_mul(z, run);
        x = fe_sub(fe_sub(fe_square(rise), cubed), fe_twice(q));
        y = fe_cross(rise, fe_sub(q, x), y, cubed);
      }
    }
    scale = fe_mul(scale, z);
  }
#if DEGREE == 2
  affine_x.part[1] = fp_negate(affine_x.part[1]), affine_y.part[1] = fp_negate(affine_y.part[1]);
#endif
  const fe zz = fe_square(scale);
  return !fe_is_zero(scale) && fe_equal(fe_mul(fe_mul(affine_x, fe_at(X_FACTOR)), zz), x) &&
         fe_equal(fe_mul(fe_mul(affine_y, fe_at(Y_FACTOR)), fe_mul(zz, scale)), y);
}
#else
#define is_member(x, y) true
#endif

// `status` is zeroed, and gets the first bad point as 4 times its index, plus its fault.
KERNEL(THREADS)
decode(GLOBAL uint4* points, GLOBAL const u8* tags, u64 count, u64 plain, u64 compressed, u64 by_parity,
       u64 check_curve, u64 check_subgroup, GLOBAL u32* status) {
  const u32 index = GLOBAL_ID;
  if (index >= count || tags[index] == TAG_INFINITY) return;
  fe x = fe_load(points, 2 * index), y = fe_load(points, 2 * index + 1);
  if (plain) x = to_montgomery(x), y = to_montgomery(y);
  if (compressed || check_curve) {
    const fe wanted = fe_add(fe_mul(fe_square(x), x), fe_at(CURVE_B));
    if (compressed) y = fe_root(wanted);
    if (!fe_equal(fe_square(y), wanted)) report(status, 4 * index + FAULT_OFF_CURVE);
  }
  if (compressed && is_signed(y, by_parity) != (tags[index] == TAG_SIGNED)) {
    if (fe_is_zero(y)) report(status, 4 * index + FAULT_FLAGS);
    y = fe_negate(y);
  }
  fe_store(points, 2 * index, x), fe_store(points, 2 * index + 1, y);
  if (check_subgroup && !is_member(x, y)) report(status, 4 * index + FAULT_OUTSIDE_SUBGROUP);
}
