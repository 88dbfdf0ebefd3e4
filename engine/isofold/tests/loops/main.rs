//! Loops of stencil and reduce, on every back end.
//!
//! A back end that a machine may lack is ignored unless asked for: `cargo test -- --ignored opencl`.

mod faults;
mod hooks;
mod lists;
mod ranks;
mod solvers;

macro_rules! on_device {
    ($name:ident, $device:literal, $ignore:tt, $($module:ident::$test:ident)*) => {
        mod $name {
            $(on_device!(@one $device, $ignore, $module::$test);)*
        }
    };
    (@one $device:literal, [$($ignore:meta)?], $module:ident::$test:ident) => {
        #[test]
        $(#[$ignore])?
        fn $test() {
            let _alone = crate::alone($device);
            crate::$module::$test(&isofold::Device::open($device).unwrap());
        }
    };
}

macro_rules! loops {
    ($name:ident, $device:literal, $ignore:tt $(, $module:ident::$test:ident)*) => {
        on_device!($name, $device, $ignore,
            faults::no_padding_is_reduced
            faults::a_short_job_after_a_long_one_sums_only_its_own
            faults::lengths_of_zero_and_past_a_floats_integers
            faults::a_reduction_does_not_start_from_zero
            faults::no_tuning_changes_a_bit
            faults::ties_go_to_the_lowest_index
            faults::a_value_has_its_own_type
            faults::a_loop_says_why_it_stopped
            faults::hooks_see_finished_data_and_no_unset_value
            faults::sweeps_chain_and_three_buffers_rotate
            faults::a_sweep_never_races_and_shapes_are_checked
            faults::a_failure_is_an_error
            hooks::hooks_may_change_any_argument
            hooks::a_result_is_read_into_the_callers_memory
            hooks::a_resumed_loop_has_the_bits_of_an_unbroken_one
            hooks::results_stay_where_the_arguments_lie
            solvers::helmholtz_stops_after_2441_sweeps
            solvers::a_step_of_several_passes_finds_an_eigenvector
            $($module::$test)*
        );
    };
}

loops!(cpu, "cpu", [], solvers::random_steps_have_the_bits_of_the_reference);
loops!(several, "cpu,cpu*2,cpu", [], solvers::random_steps_have_the_bits_of_the_reference);
loops!(
    opencl,
    "opencl",
    [ignore = "needs an OpenCL device"],
    faults::a_sweep_moves_and_allocates_nothing,
    faults::a_step_past_the_devices_limit_is_unsupported
);
loops!(
    cuda,
    "cuda",
    [ignore = "needs a CUDA device"],
    solvers::random_steps_have_the_bits_of_the_reference,
    faults::a_sweep_moves_and_allocates_nothing,
    faults::more_than_2_to_the_32_cells
);
on_device!(scalar, "cpu:scalar", [], solvers::helmholtz_stops_after_2441_sweeps);
on_device!(large, "cpu", [ignore = "needs 9 GB of memory"], faults::more_than_2_to_the_32_cells);

/// A GPU's counters are those of the whole process, so its tests take turns.
fn alone(device: &str) -> Option<std::sync::MutexGuard<'static, ()>> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    (!device.starts_with("cpu")).then(|| TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner))
}

fn parse(step: &str, until: Option<&str>, names: &str) -> isofold::Stencil {
    isofold::Stencil::parse(step, until, &names.split(' ').collect::<Vec<_>>()).unwrap()
}

/// Values whose sum depends on its order.
fn noise(shape: &[usize]) -> isofold::Array {
    let value = |at: u64| (at.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as f32 / 3e6 - 2.5;
    isofold::Array::new((1..=shape.iter().product::<usize>() as u64).map(value).collect(), shape).unwrap()
}

/// All that a solution holds, bit for bit.
fn bits(solution: &isofold::Solution) -> (isofold::Stop, u64, Vec<u64>, Vec<Vec<u8>>) {
    let bytes = |name| solution.get(name).unwrap().to_host().unwrap().as_bytes().unwrap().to_vec();
    let values = solution.values().iter().map(|value| value.word()).collect();
    (solution.stop, solution.iterations, values, solution.names().map(bytes).collect())
}
