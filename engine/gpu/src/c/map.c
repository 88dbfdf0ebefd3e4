// A pass with no folds. A group takes a run of GROUP * LINES * FINISH_UNROLL lines, and every GROUP_COUNT-th
// run after it. Small scatters gather in a table in local memory first.
KERNEL(GROUP) run(PARAMETERS) {
  Args args = ARGUMENTS;
  const Args* a = &args;
#if TABLE_WORDS
  SHARED u32 table[TABLE_WORDS];
  args.table = table;
  for (u32 i = THREAD_ID; i < (u32)a->table_words; i += GROUP) table[i] = 0;
  BARRIER();
#endif
  const int run_lines = GROUP * LINES * FINISH_UNROLL;
  Acc nothing[LINES];
  EACH(w, LINES) nothing[w] = identity();
  i64 line = a->first_line + (i64)GROUP_ID * run_lines + THREAD_ID * LINES;
#if TABLE_WORDS
  for (; line < a->end_line; line += (i64)GROUP_COUNT * run_lines) finish_packs(a, line, GROUP * LINES, nothing);
  BARRIER();
  flush_scatters(a);
#else
  finish_packs(a, line, GROUP * LINES, nothing);
#endif
}
