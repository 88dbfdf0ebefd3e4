//! Times transforms: `fft_speed DEVICE THREADS CASE...`.
//!
//! A case is `c`, `r` or `i` for `fft`, `rfft` or `irfft` (a capital for `f64`), then a shape such as `2^20` or
//! `60x60x60`, and perhaps a batch such as `,100`. A last `*` adds a last stage that weighs each result.

use isofold::{Arith, Array, Device, Result};
use isofold_fft::{Complex, Float, Plan, Stage, Value};
use std::time::{Duration, Instant};

struct Weigh;

impl Stage<1> for Weigh {
    #[inline(always)]
    fn eval<T: Arith>(&self, value: Complex<T>, [weight]: [Complex<T>; 1]) -> Complex<T> {
        value.scaled(weight.re)
    }
}

/// The least seconds for each grid.
fn time<I: Value, O: Value<Real = I::Real>>(
    mut plan: Plan<I, O>,
    grids: usize,
    weights: Option<Array>,
) -> Result<f64> {
    if let Some(weights) = weights {
        plan = plan.with_last(Weigh, [&weights])?;
    }
    let (mut input, mut output) =
        (vec![I::default(); grids * plan.input_len()], vec![O::default(); grids * plan.output_len()]);
    bytemuck::cast_slice_mut(&mut input)
        .fill_with(|| <I::Real as isofold_fft_order::Float>::nearest(fastrand::f64()));
    let (start, mut least, repeats) = (Instant::now(), f64::MAX, 200_000_usize.div_ceil(input.len()));
    for _ in (0..).take_while(|&round| round < 4 || start.elapsed() < Duration::from_millis(150)) {
        let start = Instant::now();
        (0..repeats).try_for_each(|_| plan.run(&input, &mut output))?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok(least / (repeats * grids) as f64)
}

fn time_kind<T: Float>(
    device: &Device,
    kind: &str,
    shape: &[usize],
    grids: usize,
    weigh: bool,
) -> Result<f64> {
    let mut results = shape.to_vec();
    if kind.eq_ignore_ascii_case("r") {
        results[shape.len() - 1] = shape[shape.len() - 1] / 2 + 1;
    }
    let ones = || Array::new(vec![T::nearest(1.0); results.iter().product()], &results);
    let weights = weigh.then(ones).transpose()?;
    match kind {
        "c" | "C" => time(Plan::<Complex<T>, _>::fft(device, shape)?, grids, weights),
        "r" | "R" => time(Plan::<T, _>::rfft(device, shape)?, grids, weights),
        "i" | "I" => time(Plan::<_, T>::irfft(device, shape)?, grids, weights),
        other => panic!("{other} is not c, r or i"),
    }
}

fn number(text: &str) -> usize {
    text.strip_prefix("2^").map_or_else(|| text.parse().expect("a number"), |power| 1 << number(power))
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let device = Device::open(&words[0])?.with_threads(number(&words[1]));
    for case in &words[2..] {
        let (kind, sizes) = case.trim_end_matches('*').split_at(1);
        let (shape, grids) = sizes.split_once(',').unwrap_or((sizes, "1"));
        let shape: Vec<usize> = shape.split('x').map(number).collect();
        let time = if kind.starts_with(char::is_lowercase) { time_kind::<f32> } else { time_kind::<f64> };
        let seconds = time(&device, kind, &shape, number(grids), case.ends_with('*'))?;
        let each = seconds / shape.iter().product::<usize>() as f64;
        println!("{case:16} {:12.3} us a grid {:8.3} ns an element", seconds * 1e6, each * 1e9);
    }
    Ok(())
}
