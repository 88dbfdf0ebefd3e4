// From the threads' slots to a point for each key, or for each window. Latency limits these kernels.

// The special cases, for one thread.
OUTLINE void add_alone(GLOBAL uint4* slots, u64 to, u64 from) {
  point_store(slots, to, point_add(point_load(slots, to), point_load(slots, from)));
}

// Each thread of a team of four posts a value, for the others to read.
#define POST(value) { BARRIER(); posted[THREAD_ID] = value; BARRIER(); }

// A binary tree over the cuts between shares. If a key runs across a cut, its later part joins the earlier. A group
// goes from runs of `width` shares that are joined already, to one of THREADS / 2 times as many.
//
// The tree is mostly waiting, so a team of four does each addition, in 4 rounds of products and not 14. With P for the
// run, R for the rise and Q for U1 P², its members work out:
//
//     U1 = X1 ZZ2    S1 = Y1 ZZZ2    U2 = ZZ1 X2    S2 = ZZZ1 Y2
//     P²             R²              ZZ1 ZZ2        ZZZ1 ZZZ2
//     Q              P³              ZZ3            P³
//     R (Q - X3)     S1 P³                          ZZZ3
KERNEL_OF(THREADS, 2 * RESIDENT / DEGREE)
merge(GLOBAL uint4* slots, GLOBAL const u32* starts, GLOBAL const u32* first_keys, u64 keys, u64 threads, u64 width) {
  SHARED fe posted[THREADS];
  const u32 share = share_of(starts, keys, threads), total = starts[keys];
  const u32 team = THREAD_ID / 4, member = THREAD_ID % 4;
  LOCAL const fe* of = posted + 4 * team;
  const u64 base = (u64)GROUP_ID * (THREADS / 2) * width;
  for (u32 teams = THREADS / 4; teams != 0 && width < threads; teams /= 2, width *= 2) {
    const u64 cut = base + (2 * team + 1) * width;
    u64 to = 0, from = 0;
    if (team < teams && cut * share < total) {
      const u32 key = first_keys[cut];
      to = max((u64)(starts[key] / share), cut - width) + key, from = cut + key;
    }
    const bool adds = to != from;
    fe own = fe_zero(), other = own, first = own, second = own, third = own, x = own;
    if (adds) {
      own = fe_load(slots, 4 * to + member), other = fe_load(slots, 4 * from + member);
      first = fe_mul(own, fe_load(slots, 4 * from + (member ^ 2)));
    }
    POST(first);
    const fe run = fe_sub(of[2], of[0]), rise = fe_sub(of[3], of[1]);
    if (member < 2) own = other = fe_select(member == 0, run, rise);
    if (adds) second = fe_mul(own, other);
    POST(second);
    const fe rise_squared = of[1];
    if (adds) third = fe_mul(of[0], fe_select(member % 2 == 1, run, fe_select(member == 0, first, second)));
    POST(third);
    // Infinity on either side, or equal x, makes ZZ3 zero.
    const bool special = fe_is_zero(of[2]);
    if (adds) {
      x = fe_sub(fe_sub(rise_squared, of[1]), fe_twice(of[0]));
      own = fe_select(member == 0, rise, fe_select(member == 1, first, second));
      own = fe_mul(own, fe_select(member == 0, fe_sub(third, x), third));
    }
    POST(own);
    if (adds && !special) {
      own = fe_select(member < 2, fe_select(member == 0, x, fe_sub(of[0], own)), fe_select(member == 2, third, own));
      fe_store(slots, 4 * to + member, own);
    }
    if (adds && special && member == 0) add_alone(slots, to, from);
    GLOBAL_BARRIER();
  }
}

INLINE point sum_of(GLOBAL const uint4* slots, GLOBAL const u32* starts, u32 share, u32 key) {
  if (starts[key] == starts[key + 1]) return infinity();
  return point_load(slots, (u64)(starts[key] / share) + key);
}

KERNEL(THREADS)
collect(GLOBAL const uint4* slots, GLOBAL const u32* starts, u64 keys, u64 threads, GLOBAL uint4* sums) {
  if (GLOBAL_ID < keys) point_store(sums, GLOBAL_ID, sum_of(slots, starts, share_of(starts, keys, threads), GLOBAL_ID));
}

// The keys are the buckets of each window in turn. A thread gives the sum of a `run` of them, each times its digit.
// It leaves that as `accumulate` would for a share of one, with its window as the key.
KERNEL(THREADS)
weigh(GLOBAL const uint4* slots, GLOBAL const u32* starts, u64 keys, u64 threads, u64 buckets, u64 run,
      GLOBAL uint4* new_slots, GLOBAL u32* new_starts, GLOBAL u32* new_first_keys) {
  const u32 thread = GLOBAL_ID, share = share_of(starts, keys, threads);
  if (thread * run >= keys) return;
  const u32 first = thread * run, window = first / (u32)buckets, below = first % (u32)buckets;
  new_first_keys[thread] = window;
  if (thread == 0) new_starts[0] = 0;
  if (below + run == buckets) new_starts[window + 1] = thread + 1;

  point plain = infinity(), weighted = infinity();
  for (u32 i = run; i-- > 0;) {
    plain = point_add(plain, sum_of(slots, starts, share, first + i));
    weighted = point_add(weighted, plain);
  }
  point_store(new_slots, (u64)thread + window, weighted);
  // Each digit is `below` more than it has counted for. The last step adds what was just stored.
  point rest = infinity();
  for (int bit = 31 - leading_zeros(below); bit >= -1; bit--) {
    if (bit < 0) plain = point_load(new_slots, (u64)thread + window);
    else if (!fe_is_zero(rest.zz)) rest = point_double(rest);
    if (bit < 0 || (below >> bit & 1)) rest = point_add(rest, plain);
  }
  point_store(new_slots, (u64)thread + window, rest);
}
