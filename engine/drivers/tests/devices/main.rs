//! One suite, run on the first device of each API.
#![allow(unsafe_code)]

mod kernels;
mod memory;
mod queues;

use isofold_drivers::{Api, Buffer, Function, Gpu, Queue, compile_cuda};

macro_rules! on_each_api {
    ($($module:ident::$test:ident),* $(,)?) => {
        mod cuda {
            $(#[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn $test() {
                crate::$module::$test(&crate::open(crate::Api::Cuda));
            })*
        }
        mod opencl {
            $(#[test]
            #[ignore = "needs an OpenCL device"]
            fn $test() {
                crate::$module::$test(&crate::open(crate::Api::OpenCl));
            })*
        }
    };
}

on_each_api!(
    kernels::arithmetic_has_the_hosts_bits,
    kernels::a_bad_source_or_name_is_explained,
    kernels::both_caches_save_compiling_and_damage_is_repaired,
    kernels::a_launch_past_a_limit_is_refused,
    memory::random_commands_match_a_model,
    memory::a_bad_range_or_owner_is_refused,
    memory::dropped_memory_is_reused,
    memory::loans_are_known_by_address_bounded_and_reused,
    memory::memory_dropped_in_use_is_not_reused_early,
    queues::the_device_is_described,
    queues::events_order_two_queues,
    queues::threads_share_a_function,
);

const CUDA_DIALECT: &str = r#"
#define KERNEL extern "C" __global__
#define GLOBAL
#define ID ((word)blockIdx.x * blockDim.x + threadIdx.x)
typedef unsigned long long word;
"#;
const OPENCL_DIALECT: &str = "
#define KERNEL kernel
#define GLOBAL global
#define ID get_global_id(0)
typedef ulong word;
";

/// Applies [`scramble`] to each word.
const SCRAMBLE: &str = "KERNEL void run(GLOBAL word* x, word rounds) {
    word v = x[ID];
    for (word i = 0; i < rounds; i++) v = (v ^ (v >> 7)) * 5 + 1;
    x[ID] = v;
}";
/// Enough rounds that the kernel is still running when the host makes its next calls.
const SLOW: u64 = 1_000_000;

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_suites_kernels() {
    for source in [SCRAMBLE, &kernels::arithmetic("float"), &kernels::arithmetic("double")] {
        assert!(compile_cuda(&[CUDA_DIALECT, source].concat(), 90).unwrap().ptx.contains(".entry run"));
    }
}

fn scramble(word: u64, rounds: u64) -> u64 {
    (0..rounds).fold(word, |v, _| (v ^ (v >> 7)).wrapping_mul(5).wrapping_add(1))
}

fn open(api: Api) -> Gpu {
    Gpu::open_with_cache(api, 0, None).unwrap()
}

/// Compiles a source in the tests' common dialect, and finds its kernel `run`.
fn function(gpu: &Gpu, source: &str) -> Function {
    let dialect = if gpu.info().api == Api::Cuda { CUDA_DIALECT } else { OPENCL_DIALECT };
    gpu.compile(&[dialect, source].concat()).unwrap().function("run").unwrap()
}

fn words(queue: &Queue, buffer: &Buffer) -> Vec<u64> {
    let mut words = vec![0; buffer.len() / 8];
    queue.read(buffer, 0, bytemuck::cast_slice_mut(&mut words)).unwrap();
    words
}
