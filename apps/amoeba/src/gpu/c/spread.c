// Adds the atoms' contributions to the grids' counts. A thread takes one z of an atom's patch, so that neighbouring
// threads add to neighbouring counts.
KERNEL(PAIR_THREADS)
run(GLOBAL const wide4* RESTRICT wide, GLOBAL const double* RESTRICT numbers, u64 atoms, GLOBAL i64* counts) {
  const u32 thread = GROUP_ID * PAIR_THREADS + THREAD_ID, place = thread / ORDER, z = thread % ORDER;
  if (place >= atoms) return;
  GLOBAL const wide4* own = wide + WIDE_AT(place);
  const wide4 corner = own[CORNER * TILE], along_z = own[(SPLINES + 2 * ORDER + z) * TILE];
  const u64 bias = bits_of_f64(numbers[BIAS]);
  counts += grid_point(corner.v[2], z, NZ);
#define ADD(grid, x, y, biased) \
  add_global(counts + (((u64)(grid) * NX + grid_point(corner.v[0], x, NX)) * NY + grid_point(corner.v[1], y, NY)) * NZ, (i64)(bits_of_f64(biased) - bias))
  BODY
}
