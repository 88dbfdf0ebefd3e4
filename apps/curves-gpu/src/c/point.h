// The group law on XYZZ points, with every special case.

INLINE point point_of(fe x, fe y, fe zz, fe zzz) {
  const point a = {x, y, zz, zzz};
  return a;
}

INLINE point infinity() { return point_of(fe_zero(), fe_zero(), fe_zero(), fe_zero()); }

INLINE point point_load(GLOBAL const uint4* points, u64 at) {
  return point_of(fe_load(points, 4 * at), fe_load(points, 4 * at + 1), fe_load(points, 4 * at + 2),
                  fe_load(points, 4 * at + 3));
}

INLINE void point_store(GLOBAL uint4* points, u64 at, point a) {
  fe_store(points, 4 * at, a.x), fe_store(points, 4 * at + 1, a.y);
  fe_store(points, 4 * at + 2, a.zz), fe_store(points, 4 * at + 3, a.zzz);
}

INLINE point point_double(point a) {
  const fe u = fe_twice(a.y), v = fe_square(u), w = fe_mul(u, v), s = fe_mul(a.x, v);
  const fe squared = fe_square(a.x), slope = fe_add(fe_twice(squared), squared);
  const fe x = fe_sub(fe_square(slope), fe_twice(s));
  return point_of(x, fe_cross(slope, fe_sub(s, x), w, a.y), fe_mul(v, a.zz), fe_mul(w, a.zzz));
}

// The sum of `a` and the point that lies `run` and `rise` from it, over the same denominators.
INLINE point point_chord(point a, fe run, fe rise) {
  if (fe_is_zero(run)) {
    if (fe_is_zero(rise)) return point_double(a);
    return infinity();
  }
  const fe squared = fe_square(run);
  a.zz = fe_mul(a.zz, squared);
  const fe q = fe_mul(a.x, squared), cubed = fe_mul(squared, run);
  a.zzz = fe_mul(a.zzz, cubed);
  a.x = fe_sub(fe_sub(fe_square(rise), cubed), fe_twice(q));
  a.y = fe_cross(rise, fe_sub(q, a.x), a.y, cubed);
  return a;
}

// 8 products and 2 squares. (0, 0) is infinity.
INLINE point point_add_affine(point a, fe x, fe y) {
  if (fe_is_zero(x) && fe_is_zero(y)) return a;
  if (fe_is_zero(a.zz)) return point_of(x, y, fe_one(), fe_one());
  return point_chord(a, fe_sub(fe_mul(x, a.zz), a.x), fe_sub(fe_mul(y, a.zzz), a.y));
}

// 12 products and 2 squares.
INLINE point point_add(point a, point b) {
  if (fe_is_zero(b.zz)) return a;
  if (fe_is_zero(a.zz)) return b;
  const fe x = fe_mul(a.x, b.zz), run = fe_sub(fe_mul(b.x, a.zz), x);
  const fe y = fe_mul(a.y, b.zzz), rise = fe_sub(fe_mul(b.y, a.zzz), y);
  return point_chord(point_of(x, y, fe_mul(a.zz, b.zz), fe_mul(a.zzz, b.zzz)), run, rise);
}
