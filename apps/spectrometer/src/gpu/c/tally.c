// Totals, the histogram and baselines. Totals and baselines lie in rings: [block % RING][polarisation][gate].

#define GLOBAL_ID ((u64)GROUP_ID * GROUP_THREADS + THREAD_ID)

// A grain is the GRAIN numbers that a thread takes at once. If they are several, they fill whole words of one heap.
INLINE void read_grain(GLOBAL const u8* bytes, u32 grain, i32* values) {
#if GRAIN == 1
  const float x = number_at(cursor_at(bytes, grain));
  values[0] = BITS < 32 ? (i32)x : x != x ? 0 : (i32)rint(x < -128 ? -128.0f : x > 127 ? 127.0f : x);
#else
  enum { WORDS = GRAIN * BITS / 32 };
  u32 words[WORDS];
#if BITS % 8 == 0
  const uint4 all = ((GLOBAL const uint4*)bytes)[grain];
  words[0] = all.x, words[1] = all.y, words[2] = all.z, words[3] = all.w;
  EACH(i, GRAIN) values[i] = field(words[i * BITS / 32], 32 - BITS - i * BITS % 32);
#else
  EACH(i, WORDS) {
    const u32 word = ((GLOBAL const u32*)bytes + (u64)grain * WORDS)[i];
    words[i] = word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
  }
  EACH(i, GRAIN) {
    const u64 two = (u64)words[i * BITS / 32] << 32 | words[(i * BITS + BITS - 1) / 32];
    values[i] = field((u32)(two << i * BITS % 32 >> 32), 0);
  }
#endif
#endif
}

// Each group takes a piece of one block. Its three words are its first grain, its end, and its place in the ring.
// The NEAR values around 0 are counted in local memory.
KERNEL(GROUP_THREADS) tally(GLOBAL const u8* RESTRICT bytes, u64 offset, GLOBAL const u32* RESTRICT tables, u64 pieces_at,
                            GLOBAL i64* totals, GLOBAL i64* histogram) {
  SHARED u32 bins[POLARISATIONS * NEAR + 1], shares[4];
  for (u32 bin = THREAD_ID; bin < POLARISATIONS * NEAR; bin += GROUP_THREADS) bins[bin] = 0;
  if (THREAD_ID < 4) shares[THREAD_ID] = 0;
  BARRIER();
  GLOBAL const u32* piece = tables + pieces_at + 3 * GROUP_ID;
  GLOBAL const u8* states = (GLOBAL const u8*)tables;
  i32 sums[2 * POLARISATIONS] = {0};
  _Pragma("unroll 4") for (u32 grain = piece[0] + THREAD_ID; grain < piece[1]; grain += GROUP_THREADS) {
    const u32 heap = grain / ((GATED ? STEP_SAMPLES : 1) * SAMPLE_PARTS / GRAIN), polarisation = heap % POLARISATIONS;
    const u32 state = GATED ? states[heap / POLARISATIONS] : 0;
    i32 values[GRAIN], sum = 0;
    read_grain(bytes + offset, grain, values);
    EACH(i, GRAIN) sum += values[i];
    EACH(i, 2 * POLARISATIONS) sums[i] += polarisation == i / 2 && state == i % 2 ? sum : 0;
    if (BINS > 0 && state < 2) EACH(i, GRAIN) {
      const u32 bin = values[i] + (i32)NEAR / 2;
      if (bin < NEAR) {
        ATOMIC_ADD_32(bins + polarisation * NEAR + bin, 1u);
      } else {
        add_global(histogram + polarisation * BINS + (values[i] + (i32)BINS / 2), 1);
      }
    }
  }
  // A piece is short enough for its sum to fit 32 bits.
  if (BASELINES) EACH(i, 2 * POLARISATIONS) ATOMIC_ADD_32(shares + i, (u32)sums[i]);
  BARRIER();
  if (BASELINES && THREAD_ID < 2 * POLARISATIONS) add_global(totals + 4 * piece[2] + THREAD_ID, (i32)shares[THREAD_ID]);
  EACH(p, POLARISATIONS) flush_bins(bins + p * NEAR, NEAR, 1, false, histogram + p * BINS + (BINS - NEAR) / 2);
}

// (f32)((f64)sum / (f64)count), by long division, since a device may have no f64.
INLINE float mean_of(i64 sum, u64 count) {
  if (sum == 0) return 0;
  u64 rest = sum < 0 ? -sum : sum, quotient = 0;
  int exponent = 0;
  for (; rest >= 2 * count; exponent++) count *= 2;
  for (; rest < count; exponent--) rest *= 2;
  for (int bit = 0; bit < 53; bit++) {
    quotient = 2 * quotient + (rest >= count);
    rest = 2 * (rest >= count ? rest - count : rest);
  }
  quotient += rest > count || (rest == count && quotient % 2 == 1);
  const float size = (float)quotient * f32_of_bits((u32)(127 + exponent - 52) << 23);
  return sum < 0 ? -size : size;
}

// The baselines after `count` blocks, from the one at `first` in the ring. Each gate of each has three words: the
// latest of these blocks that kept samples, or NOWHERE, and the halves of their number.
KERNEL(GROUP_THREADS) close_blocks(GLOBAL const u32* RESTRICT tables, u64 closes_at, u64 first, u64 count,
                                   GLOBAL const i64* RESTRICT totals, GLOBAL float* baselines, GLOBAL float* answer) {
  const u32 block = GLOBAL_ID / 4, which = GLOBAL_ID % 4;
  if (block >= count) return;
  GLOBAL const u32* words = tables + closes_at + 3 * (2 * block + which % 2);
  const float baseline = words[0] == NOWHERE ? baselines[4 * first + which]
                                             : mean_of(totals[4 * words[0] + which], words[1] | (u64)words[2] << 32);
  baselines[((u32)first + block + 1) % RING * 4 + which] = baseline;
  answer[GLOBAL_ID] = baseline;
}

// What each gate puts in place of each step: [gate][polarisation][step], with NaN where it keeps the samples.
KERNEL(GROUP_THREADS) fill_steps(GLOBAL const u8* RESTRICT states, u64 steps, u64 first, u64 phase,
                                 GLOBAL const float* RESTRICT baselines, GLOBAL float* fills) {
  const u64 step = GLOBAL_ID;
  if (step >= steps) return;
  GLOBAL const float* baseline = baselines + (first + (phase + step) / BLOCK_STEPS) % RING * 4;
  EACH(gate, 2) EACH(p, POLARISATIONS) {
    fills[(gate * POLARISATIONS + p) * steps + step] = states[step] == gate ? THE_NAN : baseline[2 * p + gate];
  }
}
