// One C that builds as CUDA C++ and as OpenCL C 1.2.
#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_F64
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define ATOMIC_ADD_64(p, v) atom_add(p, v)
#endif
typedef long i64;
typedef unsigned long u64;
#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define KERNEL_OF(threads, resident) KERNEL(threads)
#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define THREAD_ID ((u32)get_local_id(0))
#define GROUP_ID ((u32)get_group_id(0))
#define GROUP_COUNT ((u32)get_num_groups(0))
#define GROUP_SIZE ((u32)get_local_size(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define ATOMIC_ADD_32(p, v) atomic_add(p, v)
#define WARP 1
#ifdef __NV_CL_C_VERSION
INLINE bool any_in_warp(bool holds) {
  uint any;
  asm volatile("{ .reg .pred p; .reg .b32 m; setp.ne.u32 p, %1, 0; activemask.b32 m; "
               "vote.sync.any.pred p, p, m; selp.u32 %0, 1, 0, p; }" : "=r"(any) : "r"((uint)holds));
  return any;
}
#define PREFETCH(p) asm volatile("prefetch.global.L2 [%0];" : : "l"(p))
#else
#define PREFETCH(p)
#define any_in_warp(holds) (holds)
#endif
#define bits_of_f32(x) as_uint(x)
#define bits_of_f64(x) as_ulong(x)
#define f32_of_bits(x) as_float((u32)(x))
#define f64_of_bits(x) as_double((u64)(x))
#define high_product(x, y) mul_hi((u64)(x), (u64)(y))
#define count_ones(x) popcount((u64)(x))
#define leading_zeros(x) clz((u32)(x))
#else
#define HAS_F64
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
// With few enough registers for `resident` groups to share a multiprocessor.
#define KERNEL_OF(threads, resident) extern "C" __global__ void __launch_bounds__(threads, resident)
#define INLINE static __device__ __forceinline__
#define OUTLINE static __device__ __noinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define THREAD_ID threadIdx.x
#define GROUP_ID blockIdx.x
#define GROUP_COUNT gridDim.x
#define GROUP_SIZE blockDim.x
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()
#define ATOMIC_ADD_32(p, v) atomicAdd(p, v)
#define ATOMIC_ADD_64(p, v) atomicAdd(p, v)
// Threads that can read each other's registers.
#define WARP 32
#define SHUFFLE_DOWN(x, distance) __shfl_down_sync(0xFFFFFFFFu, x, distance)
#define any_in_warp(holds) __any_sync(__activemask(), holds)
#define PREFETCH(p) asm volatile("prefetch.global.L2 [%0];" : : "l"(p))
#define bits_of_f32(x) __float_as_uint(x)
#define bits_of_f64(x) ((u64)__double_as_longlong(x))
#define f32_of_bits(x) __uint_as_float(x)
#define f64_of_bits(x) __longlong_as_double((i64)(x))
#define high_product(x, y) __umul64hi(x, y)
#define count_ones(x) __popcll(x)
#define leading_zeros(x) __clz(x)
#endif

// For a long stretch between two barriers. A compiler for a CPU takes three times as long if it is inlined.
// It must not be given local memory: PoCL would lose what it writes there.
#if defined(__OPENCL_VERSION__) && !defined(__NV_CL_C_VERSION) && (defined(__x86_64__) || defined(__aarch64__))
#define PHASE OUTLINE
// Whether to enter code with barriers, which does nothing unless `needed`. Such a compiler mistakes their branches.
#define WORTH(needed) true
#else
#define PHASE INLINE
#define WORTH(needed) (needed)
#endif

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef float f32;
#ifdef HAS_F64
typedef double f64;
#endif

// A loop of a constant length, unrolled so that arrays indexed by `i` stay in registers.
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
