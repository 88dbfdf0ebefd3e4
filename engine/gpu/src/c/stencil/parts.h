// A group folds a list of `Acc` pairwise. At each level a thread takes RUN of them, which is a power of two.

// Folds the first `count` of an array of `len` nodes, a power of two, into the first.
#define FOLD_NODES(nodes, len, count)                                \
  EACH(level, 5) EACH(i, len) {                                      \
    const int later = i + (1 << level);                              \
    if (i % (2 << level) == 0 && later < (len) && later < (count)) { \
      nodes[i] = join(a, 0, nodes[i], nodes[later % (len)]);         \
    }                                                                \
  }

#define RUN (1 << RUN_BITS)

typedef struct __attribute__((aligned(RUN_ALIGNMENT))) { Acc nodes[RUN]; } Run;

// The first RUN of `count` slots, or all if they are fewer.
INLINE Acc fold_slots(const Args* a, LOCAL const Acc* slots, u32 count) {
  Acc nodes[RUN];
  EACH(i, RUN) nodes[i] = i < count ? slots[i] : identity();
  FOLD_NODES(nodes, RUN, count)
  return nodes[0];
}

// The same for parts, which start at a whole run if there is one.
INLINE Acc fold_run(const Args* a, GLOBAL const Acc* parts, u32 count) {
  Run run;
  if (count >= RUN) {
    run = *(GLOBAL const Run*)parts;
  } else {
    EACH(i, RUN) run.nodes[i] = i < count ? parts[i] : identity();
  }
  FOLD_NODES(run.nodes, RUN, count)
  return run.nodes[0];
}

// Folds `count` slots that the group has just written, of at most `most`, until one run is left. Each level goes
// after the one before.
INLINE LOCAL Acc* shorten(const Args* a, LOCAL Acc* slots, u32* count, const u32 most) {
  BARRIER();
  EACH(level, 10) if (most >> level * RUN_BITS > RUN) {
    const u32 len = most >> level * RUN_BITS, runs = (*count + RUN - 1) / RUN;
    for (u32 run = THREAD_ID; run < runs; run += GROUP) {
      slots[len + run] = fold_slots(a, slots + run * RUN, *count - run * RUN);
    }
    slots += len, *count = runs;
    BARRIER();
  }
  return slots;
}

// Folds a thread's parts. Runs meet as in a binary counter: each set bit of `done` has a subtree waiting.
PHASE Acc fold_span(const Args* a, GLOBAL const Acc* parts, u32 count) {
  if (count <= RUN) return fold_run(a, parts, count);
  Acc waiting[32], tree;
  u32 depth = 0;
  for (u32 done = 0; done * RUN < count; done++) {
    tree = fold_run(a, parts + done * RUN, count - done * RUN);
    for (u32 bits = done; bits & 1; bits >>= 1) tree = join(a, 0, waiting[--depth], tree);
    waiting[depth++] = tree;
  }
  while (--depth > 0) tree = join(a, 0, waiting[depth - 1], tree);
  return tree;
}

#define PART_SLOTS (2 * GROUP)

// Gives every thread the fold of `count` parts.
INLINE Acc fold_parts(const Args* a, GLOBAL const Acc* parts, u32 count, LOCAL Acc* slots) {
  const u32 bits = count <= GROUP * RUN ? RUN_BITS : 32 - leading_zeros((count - 1) / GROUP);
  const u32 first = THREAD_ID << bits;
  if (first < count) slots[THREAD_ID] = fold_span(a, parts + first, min(count - first, 1u << bits));
  count = (count + (1u << bits) - 1) >> bits;
  slots = shorten(a, slots, &count, GROUP);
  return fold_slots(a, slots, count);
}
