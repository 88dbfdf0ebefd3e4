// One sweep, and the finish of the one before.
//
// A sweep leaves a part for each group. A later launch concludes it: it folds the parts, runs the finish, and writes
// the state to a new place. Where parts are few, every group of the next sweep does that for itself; where they are
// many, a launch of one group does. After a verdict, launches only pass the state on.
//
// With TOGETHER all groups are resident at once, so one launch takes many sweeps.

enum { SWEEP = 1, CONCLUDE = 2, REPORT = 4 };

#define PARTS(offset) ((GLOBAL Acc*)(a->scratch + (offset)))
#define IS_SCRIBE (GROUP_ID == 0 && THREAD_ID == 0)

#if !FOLDS
#define PART_SLOTS 1
#define fold_parts(a, parts, count, slots) identity()
#endif

#if FINISHES
PHASE void conclude(const Args* a, State* state, Acc folded) {
  u64 words[1 + SCALARS + RECORD];
  finish(a, state, folded, words);
  state->words[VERDICT] = words[0];
  if (words[0] == FAULT) return;
  EACH(i, SCALARS) state->words[FIRST_SCALAR + i] = words[1 + i];
  if (IS_SCRIBE) EACH(i, RECORD) a->scratch[a->records + state->words[RECORDED] + i] = words[1 + SCALARS + i];
  state->words[FINISHED] += 1;
  state->words[RECORDED] += RECORD;
}

INLINE void leave_state(const Args* a, const State* state) {
  if (IS_SCRIBE) EACH(i, 3 + SCALARS) a->scratch[a->state_out + i] = state->words[i];
}
#endif

#if TOGETHER
// Waits until `arrivals` groups have come here, and then sees all that they wrote.
INLINE void meet(u32* counter, u32 arrivals) {
  BARRIER();
  if (THREAD_ID == 0) {
#if __CUDA_ARCH__ >= 700
    u32 seen;
    asm volatile("red.release.gpu.add.u32 [%0], 1;" : : "l"(counter) : "memory");
    do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    while (seen < arrivals);
#else
    __threadfence();
    atomicAdd(counter, 1);
    while (*(volatile u32*)counter < arrivals) {}
    __threadfence();
#endif
  }
  BARRIER();
}
#endif

KERNEL_OF(GROUP, RESIDENT) run(PARAMETERS) {
  Args args = ARGUMENTS;
  const Args* a = &args;
  SHARED Acc share_slots[SHARE_SLOTS];
  SHARED Acc part_slots[PART_SLOTS];
  State state = first_state(a);
#if TOGETHER
  for (u32 round = 1; round <= (u32)a->sweeps && state.words[VERDICT] == GO_ON; round++) {
    Acc* parts = PARTS(round & 1 ? a->parts_out : a->parts_in);
    for (u32 share = GROUP_ID; share < (u32)a->parts; share += GROUP_COUNT) {
      sweep_share(a, &state, share, true, parts, share_slots);
    }
    meet((u32*)a->scratch, round * GROUP_COUNT);
    conclude(a, &state, fold_parts(a, parts, (u32)a->parts, part_slots));
    rotate(&args);
  }
  leave_state(a, &state);
#else
#if FINISHES
  if (WORTH(a->task != SWEEP)) {
    // A report has a row for each group.
    const i64 first = a->task == REPORT ? GROUP_ID * a->parts : 0;
    const Acc folded = fold_parts(a, PARTS(a->parts_in) + first, a->task == SWEEP ? 0 : (u32)a->parts, part_slots);
    if (a->task == REPORT) {
      if (THREAD_ID == 0) report(folded, a->scratch + a->records + (i64)GROUP_ID * RESULTS);
    } else if (a->task != SWEEP) {
      if (state.words[VERDICT] == GO_ON) conclude(a, &state, folded);
      leave_state(a, &state);
    }
  }
#endif
  const bool active = a->task & SWEEP && state.words[VERDICT] == GO_ON;
  if (WORTH(active)) sweep_share(a, &state, GROUP_ID, active, PARTS(a->parts_out), share_slots);
#endif
}
