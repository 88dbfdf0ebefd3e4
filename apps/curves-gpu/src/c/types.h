// Elements of Fp are 32-bit limbs in Montgomery form, below p. In memory that is the host's layout of words.
typedef struct { u32 limb[LIMBS]; } fp;
// A coordinate.
typedef struct { fp part[DEGREE]; } fe;
// x = X / ZZ and y = Y / ZZZ. Infinity has ZZ = ZZZ = 0.
typedef struct { fe x, y, zz, zzz; } point;

// Memory goes in pieces of 16 bytes, of which a coordinate has this many.
#define PIECES (DEGREE * LIMBS / 4)

INLINE fp fp_at(CONSTANT_POINTER limbs) {
  fp a;
  EACH(i, LIMBS) a.limb[i] = limbs[i];
  return a;
}

INLINE fe fe_at(CONSTANT_POINTER limbs) {
  fe a;
  EACH(i, DEGREE) a.part[i] = fp_at(limbs + i * LIMBS);
  return a;
}

INLINE fe fe_load(GLOBAL const uint4* coordinates, u64 at) {
  fe a;
  EACH(i, DEGREE) EACH(j, LIMBS / 4) {
    const uint4 piece = coordinates[at * PIECES + i * (LIMBS / 4) + j];
    a.part[i].limb[4 * j] = piece.x, a.part[i].limb[4 * j + 1] = piece.y;
    a.part[i].limb[4 * j + 2] = piece.z, a.part[i].limb[4 * j + 3] = piece.w;
  }
  return a;
}

INLINE void fe_store(GLOBAL uint4* coordinates, u64 at, fe a) {
  EACH(i, DEGREE) EACH(j, LIMBS / 4) {
    uint4 piece;
    piece.x = a.part[i].limb[4 * j], piece.y = a.part[i].limb[4 * j + 1];
    piece.z = a.part[i].limb[4 * j + 2], piece.w = a.part[i].limb[4 * j + 3];
    coordinates[at * PIECES + i * (LIMBS / 4) + j] = piece;
  }
}
