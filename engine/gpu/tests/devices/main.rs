//! Plans built by hand, run on each kind of device and compared with the reference, bit for bit.

mod build;
mod folds;
mod operations;
mod runs;
mod stencils;
mod wide;

use isofold_cpu::{Cpu, Isa};
use isofold_drivers::{Api, Gpu};
use isofold_gpu::Engine;

fn engine(api: Api) -> Engine {
    Engine::new(Gpu::open(api, 0).unwrap(), Cpu::new(Isa::Scalar, 4).unwrap()).unwrap()
}

macro_rules! suite {
    ($($module:ident::$test:ident,)*) => {
        suite!(opencl, OpenCl, "needs an OpenCL device", $($module $test)*);
        suite!(cuda, Cuda, "needs a CUDA device", $($module $test)*);
    };
    ($name:ident, $api:ident, $reason:literal, $($module:ident $test:ident)*) => {
        mod $name {$(
            #[test]
            #[ignore = $reason]
            fn $test() {
                crate::$module::$test(crate::engine(isofold_drivers::Api::$api));
            }
        )*}
    };
}

suite! {
    operations::every_operation_matches_on_awkward_values,
    operations::every_maths_function_matches,
    folds::random_folds_match_under_every_tuning,
    folds::random_maps_and_scatters_match_under_every_tuning,
    folds::exact_sums_match_over_every_range,
    folds::transposed_arrays_match,
    wide::random_wide_passes_match_under_every_tuning,
    wide::small_maps_share_a_launch_unless_one_waits,
    wide::many_results_come_back_in_one_copy,
    runs::a_repeated_run_allocates_and_compiles_nothing,
    runs::progress_is_reported_and_a_run_can_be_stopped,
    runs::short_arguments_are_refused,
    runs::arrays_come_back_as_they_went,
    runs::more_than_2_to_the_32_elements_are_counted,
    stencils::random_stencils_match_under_every_tuning,
    stencils::blocks_match_at_every_kind_of_edge,
    stencils::blocks_divide_exactly,
    stencils::large_grids_match_however_they_are_swept,
    stencils::a_verdict_stops_the_sweeps_queued_after_it,
    stencils::warm_jobs_allocate_compile_and_upload_nothing_more,
    stencils::short_inputs_of_a_stencil_are_refused,
}
