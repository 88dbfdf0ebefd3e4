// What every kernel of the curves shares.
#ifdef __OPENCL_VERSION__
#define CONSTANT __constant
#define CONSTANT_POINTER __constant u32*
#define ATOMIC_MAX_32(p, v) atomic_max(p, v)
#else
#define CONSTANT static __constant__ const
#define CONSTANT_POINTER const u32*
#define ATOMIC_MAX_32(p, v) atomicMax(p, v)
#endif

#define GLOBAL_ID (GROUP_ID * THREADS + THREAD_ID)
#define MINUS 0x80000000u

// Keeps the least of the numbers that it is given, inverted, so that a zeroed word means none.
INLINE void report(GLOBAL u32* status, u32 number) { ATOMIC_MAX_32(status, ~number); }
