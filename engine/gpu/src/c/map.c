// A pass with no folds. A group takes one run of lines, but for two cases.
//
// With ROW_THREADS, some array is transposed. The lines are seen as rows, and a group takes a tile of them, so
// that it uses all that it fetches of every array. Groups go down a band of rows before they go along it.
//
// With TABLE_WORDS, small scatters gather in local memory. A group takes many runs, and then flushes its table.
KERNEL(GROUP) run(PARAMETERS) {
  Args args = ARGUMENTS;
  const Args* a = &args;
  Acc nothing[LINES];
  EACH(w, LINES) nothing[w] = identity();
#if ROW_THREADS
  const u32 column = GROUP_ID / (u32)a->band_tiles, band = column / (u32)a->row_tiles;
  const u32 down = band * (u32)a->band_tiles + GROUP_ID % (u32)a->band_tiles, along = column % (u32)a->row_tiles;
  const i64 row = a->first_line + ((i64)down * (GROUP / ROW_THREADS) + THREAD_ID / ROW_THREADS) * a->width;
  const i64 line = row + ((i64)along * ROW_THREADS * FINISH_UNROLL + THREAD_ID % ROW_THREADS) * LINES;
  if (row < a->end_line) finish_packs(a, line, row + a->width, ROW_THREADS * LINES, nothing);
#else
  const int run_lines = GROUP * LINES * FINISH_UNROLL;
  i64 line = a->first_line + (i64)GROUP_ID * run_lines + THREAD_ID * LINES;
#if TABLE_WORDS
  SHARED u32 table[TABLE_WORDS];
  args.table = table;
  for (u32 i = THREAD_ID; i < (u32)a->table_words; i += GROUP) table[i] = 0;
  BARRIER();
  for (; line < a->end_line; line += (i64)GROUP_COUNT * run_lines) {
    finish_packs(a, line, a->end_line, GROUP * LINES, nothing);
  }
  BARRIER();
  flush_scatters(a);
#else
  finish_packs(a, line, a->end_line, GROUP * LINES, nothing);
#endif
#endif
}
