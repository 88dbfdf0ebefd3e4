// One sweep, and the finish of the one before.
//
// A sweep leaves a part for each group. A later launch concludes it: it folds the parts, runs the finish, and writes
// the state to a new place. That can be a launch of one group, or the next sweep's. If the finish LAGS, group 0 does
// it while the others sweep on, into memory that no verdict needs; if not, each group first does it for itself.
// After a verdict, launches only pass the state on.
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
#define STOP 0x80000000u

// Waits until `arrivals` groups have come here, and then sees all that they wrote; or until one says to stop.
INLINE bool meet(u32* counter, u32 arrivals, bool stop) {
  u32 seen = 0;
  BARRIER();
  if (THREAD_ID == 0) {
#if __CUDA_ARCH__ >= 700
    asm volatile("red.release.gpu.add.u32 [%0], %1;" : : "l"(counter), "r"(stop ? STOP : 1) : "memory");
    do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    while (seen < arrivals);
#else
    __threadfence();
    atomicAdd(counter, stop ? STOP : 1);
    while ((seen = *(volatile u32*)counter) < arrivals) {}
    __threadfence();
#endif
  }
  return __syncthreads_or(seen >= STOP);
}

INLINE void take_sweeps(Args* a, State* state, Acc* share_slots, Acc* part_slots) {
  const u32 sweeps = (u32)a->sweeps, count = (u32)a->parts;
  const bool lags = LAGS && GROUP_ID == 0;
  for (u32 round = 1; round <= sweeps && state->words[VERDICT] == GO_ON; round++) {
    Acc* parts = PARTS(round & 1 ? a->parts_out : a->parts_in);
    for (u32 share = GROUP_ID - LAGS; !lags && share < count; share += GROUP_COUNT - LAGS) {
      sweep_share(a, state, share, true, parts, share_slots);
    }
    if (meet((u32*)a->scratch, round * GROUP_COUNT, false)) break;
    if (lags || !LAGS) conclude(a, state, fold_parts(a, parts, count, part_slots));
    if (lags && state->words[VERDICT] != GO_ON) meet((u32*)a->scratch, 0, true);
    rotate(a);
  }
  leave_state(a, state);
}
#endif

KERNEL_OF(GROUP, RESIDENT) run(PARAMETERS) {
  Args args = ARGUMENTS;
  SHARED Acc share_slots[SHARE_SLOTS];
  SHARED Acc part_slots[PART_SLOTS];
  State state = first_state(&args);
#if TOGETHER
  take_sweeps(&args, &state, share_slots, part_slots);
#else
  const Args* a = &args;
  const u32 task = (u32)a->task, scribes = LAGS && task & CONCLUDE;
#if FINISHES
  const bool folds = task != SWEEP && (!scribes || GROUP_ID == 0);
  if (WORTH(folds)) {
    // A report has a row for each group.
    GLOBAL const Acc* parts = PARTS(a->parts_in) + (task == REPORT ? GROUP_ID * a->parts : 0);
    const Acc folded = fold_parts(a, parts, folds ? (u32)a->parts : 0, part_slots);
    if (task == REPORT) {
      if (THREAD_ID == 0) report(folded, a->scratch + a->records + (i64)GROUP_ID * RESULTS);
    } else if (folds) {
      if (state.words[VERDICT] == GO_ON) conclude(a, &state, folded);
      leave_state(a, &state);
    }
  }
#endif
  const bool active = task & SWEEP && GROUP_ID >= scribes && state.words[VERDICT] == GO_ON;
  const u32 share = in_turn(a, GROUP_ID - scribes, (u32)a->parts);
  if (WORTH(active)) sweep_share(a, &state, share, active, PARTS(a->parts_out), share_slots);
#endif
}
