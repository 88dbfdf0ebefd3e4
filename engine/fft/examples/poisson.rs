//! Solves Poisson's equation in a periodic box, as particle-mesh methods do: a real 3-D transform, a multiplication
//! that is fused into it, and the inverse. On a GPU the grids stay there.
//!
//! `cargo run --release -p isofold-fft --example poisson -- cuda`

use isofold::{Arith, Array, Device, Real, Result};
use isofold_fft::{Complex, Plan, Stage};
use std::f64::consts::TAU;
use std::time::Instant;

const N: usize = 64;
const STEPS: u32 = 100;

struct Weigh;

impl Stage<1> for Weigh {
    #[inline(always)]
    fn eval<T: Arith>(&self, value: Complex<T>, [weight]: [Complex<T>; 1]) -> Complex<T> {
        value.scaled(weight.re)
    }
}

/// An N by N by `last` array of a function of the indices.
fn tabulate(last: usize, function: impl Fn([usize; 3]) -> f64) -> Result<Array> {
    let values = (0..N * N * last).map(|at| function([at / last / N, at / last % N, at % last]) as f32);
    Array::new(values.collect(), &[N, N, last])
}

fn main() -> Result<()> {
    let device = Device::open(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    // The inverse of minus the Laplacian, in a box of side 2 pi.
    let green = tabulate(N / 2 + 1, |index| {
        let square: usize = index.iter().map(|&k| k.min(N - k).pow(2)).sum();
        if square == 0 { 0.0 } else { 1.0 / square as f64 }
    })?;
    let forward = Plan::<f32, _>::rfft(&device, &[N; 3])?.with_last(Weigh, [&green])?;
    let inverse = Plan::<_, f32>::irfft(&device, &[N; 3])?;

    // The potential of this wave is the wave itself, over 1 + 4 + 9.
    let charge = tabulate(N, |[x, y, z]| Real::cos(TAU * (x + 2 * y + 3 * z) as f64 / N as f64))?;
    let resident = device.upload(&charge)?;
    let solve = || inverse.run_array(&forward.run_array(&resident)?);
    let pairs = solve()?.into_vec::<f32>()?.into_iter().zip(charge.to_vec::<f32>()?);
    let error = pairs.map(|(potential, charge)| (14.0 * potential - charge).abs()).fold(0.0, f32::max);

    let start = Instant::now();
    (0..STEPS).try_for_each(|_| solve().map(drop))?;
    println!("worst error {error:e}; {:.1?} for each solution on {}", start.elapsed() / STEPS, device.id());
    Ok(())
}
