// Folds one part of one line to a group, in the promised order. This is for passes with many folds or many operands,
// for which `fold.c` would need too many registers.
//
// The group takes GROUP * UNROLL adjacent leaves in each step. A thread folds its share of UNROLL, which are rows of
// one lane, and puts each of the FIELDS results in a slot of local memory. Then the threads turn from leaves to
// fields: one folds a run of FAN slots of one field, and one folds a field's RUNS runs and joins them to the earlier
// steps. So no register holds a total from one step to the next.
//
// If it MERGES, the same kernel folds parts, as shares that it only has to load.

#define FAN (GROUP < 16 ? GROUP : 16)
#define RUNS (GROUP / FAN)
// An odd distance keeps the fields in different banks.
#define PITCH (GROUP + 1)
// A step has STEP_ROWS shares of each lane. Neighbouring threads take neighbouring lanes, and so memory.
#define STEP_LANES (GROUP / STEP_ROWS)
#define RANK_OF(thread) ((thread) % STEP_LANES * STEP_ROWS + (thread) / STEP_LANES)
#define THREAD_OF(rank) ((rank) % STEP_ROWS * STEP_LANES + (rank) / STEP_ROWS)

INLINE Acc fold_share(const Args* a, i64 line, const Constants* constants, u32 share) {
  // Slices start at whole tiles. With `|` for `+`, here and in the subtrees, a compiler sees which rows read the same
  // element of a broadcast array.
  const u32 lane = share / (ROWS / UNROLL), row = share % (ROWS / UNROLL) * UNROLL;
  const i64 element = ((u32)(a->first_element >> 12) + (lane >> 7)) << 12 | (row << 7 | (lane & 127));
  const int room = clamped(a->end_element - element);
  Item items[UNROLL];
#if FAST_PATH
  // With no test for padding and no branch in a maths function, the leaves can overlap.
  if (room > (UNROLL - 1) * 128) {
    u32 rare = 0;
    EACH(u, UNROLL) items[u] = fetch(a, line, element + u * 128);
    const Acc total = hasty_subtree(a, line, element, constants, items, 1 << 30, &rare);
    if (!rare) return total;
  }
#endif
  if (room == 0) return identity();
  EACH(u, UNROLL) if (u * 128 < room) items[u] = fetch(a, line, element + u * 128);
  return careful_subtree(a, line, element, constants, items, room, 0);
}

PHASE void fill_slots(const Args* a, i64 line, const Constants* constants, u32 share, Slot* to) {
  put_slots(to, MERGES && a->merging ? identity() : fold_share(a, line, constants, share));
}

// Folds the first `count` of some nodes of a field, pairwise. It is a power of two, and at most 16.
INLINE Slot fold_nodes(u32 field, Slot* nodes, int count) {
  EACH(level, 4) EACH(i, 8) {
    if (i < count >> 1 >> level) nodes[i] = join_slots(field, nodes[2 * i], nodes[2 * i + 1]);
  }
  return nodes[0];
}

PHASE void finish_line(const Args* a, i64 line, const Slot* totals) {
  const Acc total = get_slots(totals);
  finish_packs(a, line, line + 1, 0, &total);
}

KERNEL(GROUP) run(PARAMETERS) {
  const Args args = ARGUMENTS;
  const Args* a = &args;
  // Steps meet as in a binary counter: level k of `waiting` is a subtree of 2^k of them.
  SHARED Slot slots[FIELDS * PITCH], runs[RUNS * FIELDS], waiting[(DEPTH + 1) * FIELDS];
  const u32 parts = (u32)a->parts, steps = (u32)a->batches;
  // A fit reads the same data again and again. So each pass starts where the last one ended, which is still cached.
  const u32 group = a->backwards ? GROUP_COUNT - 1 - GROUP_ID : GROUP_ID;
  const u32 lines_before = parts == 1 ? group : quotient_32(group, a->near_multiplier, a->near_shift);
  const u32 part = group - lines_before * parts;
  const i64 line = a->first_line + lines_before;
  const bool merging = MERGES && a->merging;
  Constants constants;
  if (!merging) constants = line_constants(a, line, a->first_element);

  _Pragma("unroll 1") for (u32 step = 0; step < steps; step++) {
    const u32 share = (part * steps + step) * GROUP + RANK_OF(THREAD_ID);
#if MERGES
    if (merging && share < a->end_element) {
      GLOBAL const Slot* from = (GLOBAL const Slot*)a->parts_in + (i64)lines_before * FIELDS * a->end_element + share;
      _Pragma("unroll 32") for (u32 field = 0; field < FIELDS; field++, from += a->end_element) {
        slots[field * PITCH + THREAD_ID] = *from;
      }
    } else
#endif
    {
      Slot own[FIELDS];
      fill_slots(a, line, &constants, share, own);
      EACH(field, FIELDS) slots[field * PITCH + THREAD_ID] = own[field];
    }
    BARRIER();
    _Pragma("unroll 1") for (u32 task = THREAD_ID; task < RUNS * FIELDS; task += GROUP) {
      const u32 field = task % FIELDS, first = field * PITCH + THREAD_OF(task / FIELDS * FAN);
      Slot nodes[16];
      EACH(i, FAN) nodes[i] = slots[first + THREAD_OF(i)];
      runs[task] = fold_nodes(field, nodes, FAN);
    }
    BARRIER();
    _Pragma("unroll 1") for (u32 field = THREAD_ID; field < FIELDS; field += GROUP) {
      Slot nodes[16];
      EACH(i, RUNS) nodes[i] = runs[i * FIELDS + field];
      Slot total = fold_nodes(field, nodes, RUNS);
      u32 level = 0;
      _Pragma("unroll 1") for (; step >> level & 1; level++) {
        total = join_slots(field, waiting[level * FIELDS + field], total);
      }
      waiting[level * FIELDS + field] = total;
#if MERGES
      if (step + 1 == steps && a->pitch != 0) {
        ((GLOBAL Slot*)a->parts_out)[((i64)lines_before * FIELDS + field) * a->pitch + a->first_part + part] = total;
      }
#endif
    }
  }
  BARRIER();
  if (THREAD_ID == 0 && a->pitch == 0) {
    Slot totals[FIELDS];
    EACH(field, FIELDS) totals[field] = waiting[(31 - leading_zeros(steps)) * FIELDS + field];
    finish_line(a, line, totals);
  }
}
