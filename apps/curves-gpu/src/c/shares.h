// A job is a list of signed indices in the order of their keys. Key k has those from starts[k] to starts[k + 1].
//
// Each thread takes an equal share of the list, however unequal the keys are. Its sum for key k goes to slot
// thread + k, which no other thread or key has. A key's whole sum ends up in the first of its slots.

INLINE u32 share_of(GLOBAL const u32* starts, u64 keys, u64 threads) {
  return (u32)((starts[keys] + threads - 1) / threads);
}
