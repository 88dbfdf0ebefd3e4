// Complex numbers of the type `real`. Their arithmetic follows, traced from its one definition.

INLINE cx cx_of(real re, real im) {
  cx z;
  z.x = re;
  z.y = im;
  return z;
}

INLINE cx swapped(cx z) { return cx_of(z.y, z.x); }

// +0 for -0, and the one NaN of the promise for any NaN.
INLINE real canonical_part(real x) { return x != x ? THE_NAN : x + (real)0; }
INLINE cx canonical(cx z) { return cx_of(canonical_part(z.x), canonical_part(z.y)); }
