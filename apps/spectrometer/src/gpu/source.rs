//! A job goes in; the hooks of its transform and the source of its other kernels come out.

use super::sizes::{GROUP_THREADS, Sizes};
use super::tables::NOWHERE;
use crate::backend::Job;
use isofold_fft_gpu::{Hooks, Sums};
use isofold_fft_order::Shape;

/// The most bins of one polarisation that are counted in local memory.
const NEAR_BINS: usize = 2048;

/// Those of the transform, in the order in which `Kernels::transform` passes them.
const PARAMETERS: [&str; 10] = [
    "GLOBAL const u8* RESTRICT bytes",
    "u64 offset",
    "u64 start",
    "GLOBAL const float* RESTRICT weights",
    "GLOBAL const float* RESTRICT fills",
    "u64 steps",
    "GLOBAL const u32* RESTRICT tables",
    "u64 codes_at",
    "u64 runs_at",
    "GLOBAL float* RESTRICT sums",
];

fn defines(constants: &[(&str, usize)]) -> String {
    constants.iter().map(|(name, value)| format!("#define {name} {value}u\n")).collect()
}

/// What all the kernels know.
fn shared(job: &Job) -> String {
    let constants = defines(&[
        ("BITS", job.encoding.bits()),
        ("SAMPLE_PARTS", job.parts()),
        ("POLARISATIONS", job.polarisations),
        ("GATED", job.gated.into()),
        ("STEP_SAMPLES", job.step_samples),
        ("CHANNELS", job.channels()),
        ("SUM_PLANES", job.planes()),
        ("NOWHERE", NOWHERE as usize),
    ]);
    constants + "#define SUM_LEN ((u64)SUM_PLANES * CHANNELS)\n" + include_str!("c/numbers.h")
}

pub(super) fn hooks(job: &Job, shape: &Shape) -> Hooks {
    let constants = defines(&[
        ("FRAME", job.length),
        ("ONE_LEG", (shape.legs.len() == 1).into()),
        ("WEIGHTED", job.weighted().into()),
        ("TAPS", job.taps),
        ("POWER_PLANES", job.power_planes()),
        ("KURTOSIS", job.kurtosis.into()),
        ("KURTOSIS_SCALE", job.kurtosis_scale().to_bits() as usize),
    ]);
    Hooks {
        parameters: PARAMETERS.map(String::from).to_vec(),
        text: shared(job) + &constants + include_str!("c/frames.h") + include_str!("c/detect.h"),
        real: !job.complex,
        interleaved: false,
        sums: Some(Sums { members: job.polarisations, planes: job.planes() }),
    }
}

pub(super) fn others(job: &Job, sizes: &Sizes) -> String {
    let constants = defines(&[
        ("GROUP_THREADS", GROUP_THREADS),
        ("GRAIN", sizes.grain),
        ("BASELINES", job.baselines.into()),
        ("BINS", job.bins()),
        ("NEAR", job.bins().min(NEAR_BINS)),
        ("RING", sizes.capacity.blocks),
        ("BLOCK_STEPS", if job.gated { job.block_steps } else { 1 }),
    ]);
    let kernels = concat!(include_str!("c/tally.c"), include_str!("c/folds.c"));
    isofold_fft_gpu::prelude::<f32>() + &shared(job) + &constants + kernels
}
