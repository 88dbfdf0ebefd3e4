// Runs the finishing tape on FINISH_UNROLL packs of LINES adjacent lines, `step` lines apart and before
// `end`, and feeds the sinks. Every load is issued before the first is needed.
INLINE void finish_packs(const Args* a, i64 line, i64 end, int step, const Acc* folded) {
  const i64 left = end - line;
  const int room = clamped(left);
  LineItem items[FINISH_UNROLL][LINES];
  EACH(u, FINISH_UNROLL) {
    if (u * step + LINES <= room) {
      fetch_line_pack(a, line + u * step, 0, items[u]);
    } else {
      EACH(w, LINES - 1) if (u * step + w < room) items[u][w] = fetch_line(a, line + u * step + w, 0);
    }
  }
  EACH(u, FINISH_UNROLL) {
    Result results[LINES];
    EACH(w, LINES) if (u * step + w < room) results[w] = finish(a, line + u * step + w, items[u][w], folded[w]);
    if (u * step + LINES <= room) {
      store_pack(a, line + u * step, results);
    } else {
      EACH(w, LINES - 1) if (u * step + w < room) store(a, line + u * step + w, results[w]);
    }
  }
}
