//! Every transform against the oracle, within the bounds that docs/fft.md states.

use crate::case::{Case, KINDS, Kind, cpu, noise};
use crate::oracle::{self, Exact, Wide};
use isofold::Real;
use isofold_fft::Float;
use isofold_fft_order::Shape;

/// The worst error is at most this many times the bound on the RMS error.
const WORST: f64 = 8.0;

/// The bound on the relative RMS error, in roundings.
fn bound(shape: &[usize]) -> f64 {
    let smooth = 1.0 + Real::log2(shape.iter().product::<usize>() as f64) / 4.0;
    if shape.iter().all(|&n| Shape::of(n).is_some()) { smooth } else { 2.0 * smooth }
}

/// The input and the exact results of one kind of transform, from the transform of `x`.
fn derive(kind: Kind, shape: &[usize], x: &[f64], exact: &[Exact]) -> (Vec<f64>, Vec<Wide>) {
    let (size, n) = (exact.len(), shape[shape.len() - 1]);
    let opposite = |at: usize| {
        let negate = |(sum, step), &n: &usize| (sum + (n - at / step % n) % n * step, step * n);
        shape.iter().rev().fold((0, 1), negate).0
    };
    let lower = || (0..size).filter(|at| at % n <= n / 2).map(|at| (at, opposite(at)));
    let inverse =
        (0..size).map(|at| exact[opposite(at)]).map(|z| [z.re, z.im].map(|part| part.over(size as f64)));
    match kind {
        Kind::Fft => (x.to_vec(), exact.iter().flat_map(|z| [z.re, z.im]).collect()),
        Kind::Ifft => (x.to_vec(), inverse.flatten().collect()),
        Kind::Rfft => {
            let parts = lower().flat_map(|(k, m)| [exact[k].re + exact[m].re, exact[k].im - exact[m].im]);
            (x.iter().step_by(2).copied().collect(), parts.map(|part| part.over(2.0)).collect())
        }
        Kind::Irfft => {
            let parts = lower().flat_map(|(k, m)| [x[2 * k] + x[2 * m], x[2 * k + 1] - x[2 * m + 1]]);
            (parts.map(|part| part / 2.0).collect(), inverse.map(|[re, _]| re).collect())
        }
    }
}

/// The RMS and the worst error, over the RMS of the results.
fn errors<T: Float>(case: &Case, input: &[f64], exact: &[Wide]) -> [f64; 2] {
    let found = case.run(&cpu(), &Vec::from_iter(input.iter().map(|&x| T::nearest(x))));
    let errors = || found.iter().zip(exact).map(|(&found, &exact)| (exact - Wide(found.into(), 0.0)).0.abs());
    let power: f64 = exact.iter().map(|x| x.0 * x.0).sum();
    let worst = errors().fold(0.0, f64::max) / (power / exact.len() as f64).sqrt();
    [(errors().map(|error| error * error).sum::<f64>() / power).sqrt(), worst]
}

fn check(shape: &[usize]) {
    let size: usize = shape.iter().product();
    // A few short transforms would scatter too much.
    let x = noise::<f64>(2 * size * 1024usize.div_ceil(size), size as u64);
    let transform =
        |x: &[f64]| oracle::transform(shape, x.chunks(2).map(|z| Exact::new(z[0], z[1])).collect());
    let exact: Vec<_> = x.chunks(2 * size).map(transform).collect();
    let bound = bound(shape);
    for kind in KINDS {
        let (mut input, mut results) = (Vec::new(), Vec::new());
        for (x, exact) in x.chunks(2 * size).zip(&exact) {
            let (own_input, own_results) = derive(kind, shape, x, exact);
            input.extend(own_input);
            results.extend(own_results);
        }
        let case = Case::new(kind, shape);
        let single =
            errors::<f32>(&case, &input, &results).map(|error| 2.0 * error / f64::from(f32::EPSILON));
        let double = errors::<f64>(&case, &input, &results).map(|error| 2.0 * error / f64::EPSILON);
        println!("{kind:?} {shape:?}: f32 {single:.2?}, f64 {double:.2?} roundings, of {bound:.2}");
        assert!([single, double].iter().all(|&[rms, worst]| rms <= bound && worst <= WORST * bound));
    }
}

#[test]
fn every_short_length_is_within_its_bound() {
    (1..=128).for_each(|n| check(&[n]));
}

#[test]
fn longer_lengths_are_within_their_bounds() {
    [243, 625, 1000, 1009, 1024, 2401, 4096, 4199, 8192, 19_683, 44_100, 65_536]
        .iter()
        .for_each(|&n| check(&[n]));
}

#[test]
fn grids_are_within_their_bounds() {
    let shapes: [&[usize]; 7] =
        [&[8, 1], &[1, 9], &[48, 50], &[13, 22], &[16; 3], &[9, 10, 21], &[11, 6, 17]];
    shapes.into_iter().for_each(check);
}

#[test]
#[ignore = "needs some minutes and 3 GB"]
fn the_longest_lengths_are_within_their_bounds() {
    [1 << 20, 823_543, 1_594_323, 1 << 24, 10_000_000, 11 << 20].iter().for_each(|&n| check(&[n]));
    check(&[128; 3]);
}
