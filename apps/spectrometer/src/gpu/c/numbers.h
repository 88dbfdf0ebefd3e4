// How a stream's real numbers are stored. They have BITS bits, and 32 means floats.

// A place in the stream: `shift` bits into a byte.
typedef struct {
  GLOBAL const u8* byte;
  u32 shift;
} Cursor;

// So many numbers further on. Where they fill whole bytes and are a constant, this costs nothing.
INLINE Cursor advanced(Cursor at, u32 numbers) {
  const u32 bits = at.shift + numbers % 8 * BITS % 8;
  at.byte += (u64)numbers * BITS / 8 + bits / 8;
  at.shift = bits % 8;
  return at;
}

INLINE Cursor cursor_at(GLOBAL const u8* bytes, u32 number) {
  const Cursor start = {bytes, 0};
  return advanced(start, number);
}

// The signed number that starts `shift` bits below the top of a word.
INLINE i32 field(u32 word, u32 shift) { return (i32)(word << shift) >> (32 - BITS); }

INLINE float number_at(Cursor at) {
  if (BITS == 32) return *(GLOBAL const float*)at.byte;
  if (BITS == 16) return *(GLOBAL const i16*)at.byte;
  if (BITS == 8) return (i8)at.byte[0];
  return field((u32)at.byte[0] << 24 | (u32)at.byte[1] << 16, at.shift);
}

// Two numbers, of which the first is an even one.
INLINE cx pair_at(Cursor at) {
  if (BITS == 32) return *(GLOBAL const cx*)at.byte;
  if (BITS == 10 || BITS == 12) {
    const u32 word = (u32)at.byte[0] << 24 | (u32)at.byte[1] << 16 | (u32)at.byte[2] << 8;
    const u32 shift = BITS == 10 ? at.shift : 0;
    return cx_of(field(word, shift), field(word, shift + BITS));
  }
  const u32 word = BITS == 8 ? *(GLOBAL const u16*)at.byte : *(GLOBAL const u32*)at.byte;
  return cx_of(field(word, 32 - BITS), field(word, 32 - 2 * BITS));
}
