// The first stage of the transform: unpacking, gating, and the window or filterbank.
//
// A bundle is a frame of one gate, with a line for each polarisation. Its code is 4 frame + 2 gate + whole.
// With one leg, the code is the bundle's number. With more, a table has the code of each bundle in scratch memory.

// The samples of an element, and of one polarisation that lie together.
#define PACE (1 + REAL)
#define TOGETHER (GATED ? STEP_SAMPLES : 1u)

// The samples that a thread loads: `count` elements from `sample` on, `stride` samples apart.
typedef struct {
  Cursor at;
  GLOBAL const float* fills;
  u32 sample, stride;
} Column;

// How many steps after the column's first a sample lies. In most layouts it is the same for all columns.
INLINE u32 steps_on(const Column* column, u32 distance) {
  const bool nested = FRAME % TOGETHER == 0 && TOGETHER % column->stride == 0;
  if (TOGETHER % PACE == 0 && (nested || column->stride % TOGETHER == 0 || TOGETHER % FRAME == 0)) {
    return distance / TOGETHER;
  }
  return (column->sample % TOGETHER + distance) / TOGETHER;
}

INLINE Cursor cursor_on(const Column* column, u32 distance) {
  const u32 others = steps_on(column, distance) * TOGETHER * (POLARISATIONS - 1);
  return advanced(column->at, (distance + others) * SAMPLE_PARTS);
}

INLINE Column column_at(const Args* a, u32 gate, u32 polarisation, u32 sample, u32 stride) {
  const u32 step = sample / TOGETHER;
  Column column;
  column.at = cursor_at(a->bytes + a->offset, (sample + (step * (POLARISATIONS - 1) + polarisation) * TOGETHER) * SAMPLE_PARTS);
  column.fills = a->fills + (gate * POLARISATIONS + polarisation) * (u32)a->steps + step;
  column.sample = sample;
  column.stride = stride;
  return column;
}

INLINE cx raw_element(const Column* column, int i) {
  const u32 distance = i * column->stride;
  if (TOGETHER % PACE == 0 || (!GATED && POLARISATIONS == 1)) return pair_at(cursor_on(column, distance));
  return cx_of(number_at(cursor_on(column, distance)), number_at(cursor_on(column, distance + 1)));
}

// A step's fill is NaN if the gate keeps it, and otherwise the baseline.
INLINE cx gated_element(const Column* column, int i, cx raw) {
  const u32 distance = i * column->stride;
  const float first = column->fills[steps_on(column, distance)];
  const float second = TOGETHER % PACE == 0 ? first : column->fills[steps_on(column, distance + 1)];
  return cx_of(first != first ? raw.x : first, second != second ? raw.y : second);
}

INLINE cx weights_of(const Args* a, u32 tap, int index) {
  GLOBAL const float* weights = a->weights + (u64)tap * FRAME;
  return REAL ? ((GLOBAL const cx*)weights)[index] : cx_of(weights[index], weights[index]);
}

#define LOADS_COLUMNS
INLINE void load_column(const Args* a, u64 line, int first, int step, int count, cx* z) {
  const u32 bundle = (u32)line / POLARISATIONS, polarisation = (u32)line % POLARISATIONS;
  const u32 code = ONE_LEG ? bundle : a->tables[a->codes_at + bundle], gate = code / 2 % 2;
  const bool whole = !GATED || code % 2 == 1;
  const u32 sample = (u32)a->start + code / 4 * FRAME + first * PACE;
  const Column column = column_at(a, gate, polarisation, sample, step * PACE);
  EACH(i, count) z[i] = raw_element(&column, i);
  if (!whole) EACH(i, count) z[i] = gated_element(&column, i, z[i]);
  if (WEIGHTED) EACH(i, count) {
    const cx w = weights_of(a, 0, first + i * step);
    z[i] = cx_of(w.x * z[i].x, w.y * z[i].y);
  }
  _Pragma("unroll 1") for (u32 tap = 1; tap < TAPS; tap++) {
    const Column later = column_at(a, gate, polarisation, sample + tap * FRAME, step * PACE);
    EACH(i, count) {
      const cx raw = raw_element(&later, i), w = weights_of(a, tap, first + i * step);
      const cx x = GATED ? gated_element(&later, i, raw) : raw;
      z[i] = cx_of(fma(w.x, x.x, z[i].x), fma(w.y, x.y, z[i].y));
    }
  }
}
