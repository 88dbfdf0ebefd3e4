// Folds a box of lines and elements, in the promised order.
//
// That order is a perfect binary tree whose leaves are numbered (tile, lane, row), with the missing ones
// skipped. A thread owns LINES adjacent lines. In each it folds a chunk of leaves, UNROLL at a time, for LANES
// adjacent lanes. A group is a grid of threads, `x` over lines and `y` over chunks, and folds its chunks into
// one part of each line. Neighbouring threads read neighbouring memory: they differ in `x` if ACROSS, else in `y`.
//
// Parts are merged by this same kernel, as the elements of a line with one row.

#define PACK (ACROSS ? LINES : LANES)
#define PACKS (ACROSS ? 1 : LINES)
// How far a batch's leaf lies from its first.
#define REACH(u) ((u) % BATCH_ROWS * 128 + (u) / BATCH_ROWS)

// The element of a leaf, counted from the box's first.
INLINE i64 place_of(const Args* a, i64 leaf) {
  const u32 row_bits = (u32)a->row_bits, row = (u32)leaf & ((1u << row_bits) - 1);
  const i64 lane = (leaf >> row_bits) * LANES;
  return (lane >> 7 << 7 << row_bits) + (row * 128 + ((u32)lane & 127));
}

// Folds UNROLL leaves into `trees`, and feeds the folds that need no order to `totals`. Only `lines` lines and
// `room` elements are real; where the caller passes constants, no test is left.
INLINE void fold_batch(const Args* a, i64 line, i64 element, int lines, int room, const Digits* digits,
                       Acc* totals, Acc (*trees)[LANES]) {
#define REAL(u, w, v) ((w) < lines && REACH(u) + (v) < room)
  Item items[UNROLL][LINES * LANES];
  EACH(u, UNROLL) EACH(p, PACKS) {
    if (REAL(u, ACROSS ? LINES - 1 : p, LANES - 1)) {
      fetch_pack(a, line + p, element + REACH(u), items[u] + p * PACK);
    } else {
      EACH(i, PACK - 1) {
        const int w = ACROSS ? i : p, v = ACROSS ? 0 : i;
        if (REAL(u, w, v)) items[u][p * PACK + i] = fetch(a, line + w, element + REACH(u) + v);
      }
    }
  }
  EACH(w, LINES) {
    Acc nodes[UNROLL][LANES];
    EACH(u, UNROLL) EACH(v, LANES) {
      nodes[u][v] = identity();
      if (REAL(u, w, v)) nodes[u][v] = leaf(a, digits[w], totals + w, items[u][w * LANES + v], element + REACH(u) + v);
    }
    EACH(v, LANES) {
      EACH(level, UNROLL_BITS) EACH(u, UNROLL) {
        if (u % (2 << level) == 0) nodes[u][v] = join_ordered(a, nodes[u][v], nodes[u + (1 << level)][v]);
      }
      trees[w][v] = nodes[0][v];
    }
  }
}

// Folds a thread's chunk. Batches meet as in a binary counter: `waiting[k]` is a subtree of 2^k of them.
PHASE void fold_chunk(const Args* a, i64 line, i64 chunk, const Digits* digits, Acc* totals) {
  const i64 lines_left = a->end_line - line;
  const int lines = lines_left < LINES ? (int)lines_left : LINES;
  const u32 batches = DEPTH ? (u32)a->batches : 1;
  Acc trees[LINES][LANES], waiting[DEPTH + 1][LINES][LANES];
  EACH(w, LINES) {
    totals[w] = identity();
    EACH(k, DEPTH) EACH(v, LANES) waiting[k][w][v] = identity();
  }
  _Pragma("unroll 1") for (u32 batch = 0; batch < batches; batch++) {
    const i64 element = a->first_element + place_of(a, (chunk * batches + batch) * UNROLL);
    const i64 left = a->end_element - element;
    if (FAST_PATH && lines == LINES && left >= REACH(UNROLL - 1) + LANES) {
      fold_batch(a, line, element, LINES, 1 << 30, digits, totals, trees);
    } else {
      fold_batch(a, line, element, lines, clamped(left), digits, totals, trees);
    }
    EACH(k, DEPTH) {
      const u32 ones = (2u << k) - 1;
      EACH(w, LINES) EACH(v, LANES) {
        if ((batch & ones) == ones) trees[w][v] = join_ordered(a, waiting[k][w][v], trees[w][v]);
        if ((batch & ones) == ones >> 1) waiting[k][w][v] = trees[w][v];
      }
    }
  }
  EACH(w, LINES) {
    EACH(level, LANE_BITS) EACH(v, LANES) {
      if (v % (2 << level) == 0) trees[w][v] = join_ordered(a, trees[w][v], trees[w][v + (1 << level)]);
    }
    totals[w] = with_ordered(totals[w], trees[w][0]);
  }
}

// Folds the threads whose numbers differ in the bits from `first` up to `end`, into the lowest of them.
INLINE void fold_group(const Args* a, u32 first, u32 end, const Digits* digits, Acc* totals, LOCAL Acc* slots) {
  u32 distance = first;
#if WARP > 1 && GROUP >= WARP
  for (; distance < end && distance < WARP; distance *= 2) {
    EACH(w, LINES) {
      const Acc other = shuffle_down(totals[w], distance);
      if ((THREAD_ID & (2 * distance - first)) == 0) totals[w] = join(a, digits[w], totals[w], other);
    }
  }
#endif
  // A thread gives its total away once, so no slot is written twice.
  for (; distance < end; distance *= 2) {
    const u32 role = THREAD_ID & (2 * distance - first);
    if (role == distance) EACH(w, LINES) slots[w * GROUP + THREAD_ID] = totals[w];
    BARRIER();
    if (role == 0) EACH(w, LINES) totals[w] = join(a, digits[w], totals[w], slots[w * GROUP + THREAD_ID + distance]);
  }
}

#if MAY_FINISH
PHASE void finish_lines(const Args* a, i64 line, const Acc* totals) { finish_packs(a, line, a->end_line, 0, totals); }
#endif

KERNEL(GROUP) run(PARAMETERS) {
  const Args args = ARGUMENTS;
  const Args* a = &args;
  SHARED Acc slots[LINES * GROUP];
  const u32 near_bits = (u32)a->near_bits, near_count = 1u << near_bits, far_count = GROUP >> near_bits;
  const u32 near_thread = THREAD_ID & (near_count - 1), far_thread = THREAD_ID >> near_bits;
  const u32 far_group = a->near_groups == 1 ? GROUP_ID : quotient_32(GROUP_ID, a->near_multiplier, a->near_shift);
  const u32 near_group = GROUP_ID - far_group * (u32)a->near_groups;
  const u32 x = ACROSS ? near_thread : far_thread, y = ACROSS ? far_thread : near_thread;
  const u32 group_lines = (ACROSS ? near_count : far_count) * LINES;
  const i64 lines_before = (i64)(ACROSS ? near_group : far_group) * group_lines;
  const i64 line = a->first_line + lines_before + x * LINES;
  // The last part may be ragged, and so slower: it starts first.
  const u32 turn = ACROSS ? far_group : near_group, part = (turn ? turn : (u32)a->parts) - 1;

  Digits digits[LINES];
#if TABLE_COPIES
  SHARED u32 table[TABLE_WORDS];
  for (u32 i = THREAD_ID; i < TABLE_WORDS; i += GROUP) table[i] = 0;
  BARRIER();
  EACH(w, LINES) digits[w] = table + (y * group_lines + x * LINES + w) % TABLE_COPIES;
#else
  EACH(w, LINES) digits[w] = digits_of(a, line + w);
#endif

  Acc totals[LINES];
  fold_chunk(a, line, (i64)part * (ACROSS ? far_count : near_count) + y, digits, totals);
  fold_group(a, ACROSS ? near_count : 1, ACROSS ? GROUP : near_count, digits, totals, slots);

#if TABLE_COPIES
  EACH(w, LINES) if (y == 0 && spilled(totals[w])) ATOMIC_ADD_32(table + TABLE_WORDS - 1, 1u);
  BARRIER();
  if (table[TABLE_WORDS - 1]) flush_table(table, digits_of(a, a->first_line + lines_before), group_lines);
#endif
#if LINE_DIGITS && MAY_FINISH
  GLOBAL_BARRIER();
#endif
  if (y != 0) return;
#if MAY_FINISH
  if (!MAY_PASS_ON || a->pitch == 0) finish_lines(a, line, totals);
#endif
#if MAY_PASS_ON
  EACH(w, LINES) if (a->pitch != 0 && line + w < a->end_line) {
    ((GLOBAL Acc*)a->parts_out)[(line + w - a->first_line) * a->pitch + a->first_part + part] = totals[w];
  }
#endif
}
