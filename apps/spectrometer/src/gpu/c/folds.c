// The levels of sums above the runs, and the answer. A thread takes one number.

// A fold has four words: where it starts from, where it goes, and where the list of its terms starts and ends.
KERNEL(GROUP_THREADS) fold(GLOBAL const u32* RESTRICT tables, u64 folds_at, u64 count, GLOBAL float* sums) {
  const u64 number = GLOBAL_ID / SUM_LEN;
  if (number >= count) return;
  GLOBAL const u32* words = tables + folds_at + 4 * number;
  GLOBAL float* own = sums + GLOBAL_ID % SUM_LEN;
  float sum = words[0] == NOWHERE ? 0 : own[words[0] * SUM_LEN];
  _Pragma("unroll 8") for (u32 term = words[2]; term < words[3]; term++) sum += own[tables[term] * SUM_LEN];
  own[words[1] * SUM_LEN] = sum;
}

// Copies `count` sums from slot `first` on, and puts their channels in order.
KERNEL(GROUP_THREADS) arrange(GLOBAL const float* RESTRICT sums, u64 first, u64 count, u64 rows, u64 places,
                              GLOBAL float* answer) {
  if (GLOBAL_ID >= count * SUM_LEN) return;
  const u32 k = GLOBAL_ID % CHANNELS;
  const u32 place = k < rows * places ? k % (u32)rows * (u32)places + k / (u32)rows : k;
  answer[GLOBAL_ID] = sums[first * SUM_LEN + GLOBAL_ID - k + place];
}
