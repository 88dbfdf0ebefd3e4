// The last stage of the transform: detection, and the sum over a run's frames.

typedef struct {
  u32 turns;
  // With one leg, the code of the frame of bit 0, as if it were not whole. With more, the next bundle.
  u32 bundle;
  u32 live, whole, from, to;
  bool is_whole;
} Run;

INLINE Run open_run(const Args* a, u32 number) {
  GLOBAL const u32* words = a->tables + a->runs_at + 5 * number;
  const Run run = {(u32)count_ones(words[1]), words[0], words[1], words[2], words[3], words[4], false};
  return run;
}

INLINE u64 next_bundle(const Args* a, Run* run) {
  const u32 lowest = run->live & -run->live;
  run->live ^= lowest;
  run->is_whole = (run->whole & lowest) != 0;
  return ONE_LEG ? run->bundle + 4 * (31 - leading_zeros(lowest)) + run->is_whole : run->bundle++;
}

INLINE void begin(const Args* a, const Run* run, int place, float* sums) {
  GLOBAL const float* from = a->sums + (u64)run->from * SUM_LEN;
  EACH(plane, SUM_PLANES) sums[plane] = run->from == NOWHERE ? 0 : (from + (u64)plane * CHANNELS)[place];
}

INLINE void add(const Args* a, const Run* run, const cx* z, float* sums) {
  EACH(p, POLARISATIONS) {
    const float power = fma(z[p].x, z[p].x, z[p].y * z[p].y);
    sums[p] += power;
#if KURTOSIS
    const float scaled = run->is_whole ? power * f32_of_bits(KURTOSIS_SCALE) : 0;
    sums[POWER_PLANES + 2 * p] += scaled;
    sums[POWER_PLANES + 2 * p + 1] += scaled * scaled;
#endif
  }
#if POWER_PLANES == 4
  sums[2] += fma(z[0].x, z[1].x, z[0].y * z[1].y);
  sums[3] += fma(z[0].x, z[1].y, -(z[0].y * z[1].x));
#endif
}

INLINE void end(const Args* a, const Run* run, int place, const float* sums) {
  GLOBAL float* to = a->sums + (u64)run->to * SUM_LEN;
  EACH(plane, SUM_PLANES) (to + (u64)plane * CHANNELS)[place] = sums[plane];
}
