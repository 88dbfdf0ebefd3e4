//! The error bounds of `docs/maths.md`. With `--nocapture`, each test prints the errors that it found.

use fearless_simd::Level;
use isofold_maths::Function;

use crate::support::{Random, Sample, arguments, peer};

/// The promised bound, in ulps.
const BOUND: f64 = 1.0;

/// The gap between the `T`s on either side of `value`.
fn ulp<T: Sample>(value: f64) -> f64 {
    f64::from_bits(value.abs().clamp(T::MIN_POSITIVE, T::MAX).to_bits() & (0x7FF << 52)) * T::EPSILON
}

/// How many ulps `got` lies above `want`. A wrong sign, NaN or infinity is infinitely far off.
fn excess<T: Sample>(got: T, want: f64) -> f64 {
    let (wide, rounded): (f64, f64) = (got.into(), T::narrow(want).into());
    if wide.is_finite() && rounded.is_finite() && wide.is_sign_negative() == want.is_sign_negative() {
        (wide - want) / ulp::<T>(want)
    } else if got.key() == rounded.key() {
        0.0
    } else {
        f64::INFINITY
    }
}

/// The largest error of each function, with its arguments.
#[derive(Default)]
struct Worst([Option<(f64, f64, f64)>; Function::ALL.len()]);

impl Worst {
    fn note<T: Sample>(&mut self, function: Function, error: f64, a: T, b: T) {
        let worst = &mut self.0[function as usize];
        if worst.is_none_or(|(largest, ..)| error.abs() > largest) {
            *worst = Some((error.abs(), a.into(), b.into()));
        }
    }

    fn compare_with_peer<T: Sample>(&mut self, function: Function, a: &[T], b: &[T]) {
        for ((&a, &b), got) in a.iter().zip(b).zip(T::apply_all(Level::new(), function, a, b)) {
            self.note(function, excess(got, peer(function, a.into(), b.into())), a, b);
        }
    }

    /// Requires every function to be within the bound, plus the oracle's own error.
    fn check(self, oracle_error: f64) {
        let mut failed = Vec::new();
        for (function, worst) in Function::ALL.into_iter().zip(self.0) {
            let (error, a, b) = worst.unwrap_or_else(|| panic!("{function:?} was not tried"));
            println!("{:8} {error:.3} ulp at {:?}", function.name(), &[a, b][..function.arity()]);
            if error >= BOUND + oracle_error {
                failed.push(function);
            }
        }
        assert_eq!(failed, [], "past the bound");
    }
}

fn check_against_peer<T: Sample>(oracle_error: f64) {
    let (a, b) = arguments::<T>(1 << 17);
    let mut worst = Worst::default();
    for function in Function::ALL {
        worst.compare_with_peer(function, &a, &b);
    }
    worst.check(oracle_error);
}

/// Checks against lines printed by `tools/reference.py`.
fn check_against_mpmath(text: &str) {
    let mut worst = Worst::default();
    for line in text.lines() {
        let (name, numbers) = line.split_once(' ').unwrap();
        let function = Function::ALL.into_iter().find(|function| function.name() == name).unwrap();
        let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
        let [a, b, nearest, offset] = numbers[..] else { panic!("bad line: {line}") };
        let got = f64::apply(function, a, b);
        // mpmath has no -0.
        let nearest = if nearest == 0.0 { nearest.copysign(got) } else { nearest };
        worst.note(function, excess(got, nearest) - offset, a, b);
    }
    worst.check(0.0);
}

#[test]
fn f32_is_within_bounds() {
    check_against_peer::<f32>(0.0);
}

#[test]
fn f64_is_within_bounds() {
    check_against_mpmath(include_str!("reference.txt"));
}

#[test]
fn f64_is_near_libm_over_the_whole_range() {
    check_against_peer::<f64>(3.0);
}

#[test]
#[ignore = "needs the output of tools/reference.py in the file that ISOFOLD_MATHS_REFERENCE names"]
fn f64_is_within_bounds_in_a_long_sweep() {
    let path = std::env::var_os("ISOFOLD_MATHS_REFERENCE").expect("ISOFOLD_MATHS_REFERENCE is not set");
    check_against_mpmath(&std::fs::read_to_string(path).unwrap());
}

/// The oracle here is our own `f64` code, for speed; the tests above vouch for it.
#[test]
#[ignore = "needs a release build and a quarter of an hour"]
fn f32_is_within_bounds_for_every_argument() {
    const BLOCK: u32 = 1 << 10;
    let level = Level::new();
    let mut worst = Worst::default();
    for function in Function::ALL.into_iter().filter(|function| function.arity() == 1) {
        for start in (0..=u32::MAX).step_by(BLOCK as usize) {
            let x: Vec<f32> = (0..BLOCK).map(|offset| f32::from_bits(start + offset)).collect();
            let wide: Vec<f64> = x.iter().map(|&x| x.into()).collect();
            let (got, want) =
                (f32::apply_all(level, function, &x, &x), f64::apply_all(level, function, &wide, &wide));
            for ((x, got), want) in x.into_iter().zip(got).zip(want) {
                // A correctly rounded result cannot be the worst.
                if got.to_bits() != (want as f32).to_bits() {
                    worst.note(function, excess(got, want), x, x);
                }
            }
        }
    }

    let (a, b) = arguments::<f32>(1 << 25);
    for function in Function::ALL.into_iter().filter(|function| function.arity() == 2) {
        worst.compare_with_peer(function, &a, &b);
    }
    let (a, b) = hard_powers(1 << 25);
    worst.compare_with_peer(Function::Pow, &a, &b);
    worst.check(0.0);
}

/// Bases whose logarithm is least accurate, with exponents that magnify its error most.
fn hard_powers(count: usize) -> (Vec<f32>, Vec<f32>) {
    let mut random = Random(2);
    (0..count).map(|_| ((1.06 + 0.4 * random.unit()) as f32, (260.0 * random.unit()) as f32)).unzip()
}
