//! Values, against those that `tools/theory_values.py` recorded and against each other.

use super::*;
use crate::theory::special::{bessel_j0, damped_erfi};
use isofold::{Expr, Kernel};

/// The greatest difference, relative where a value is over 1. It is NaN if any is.
fn distance(found: &[f64], wanted: &[f64]) -> f64 {
    assert_eq!(found.len(), wanted.len());
    let unequal = found.iter().zip(wanted).filter(|(found, wanted)| found != wanted);
    let each = unequal.map(|(found, wanted)| (found - wanted).abs() / wanted.abs().max(1.0));
    each.fold(0.0, isofold::Real::maximum)
}

#[test]
fn every_function_and_branch_has_the_recorded_values() {
    for cases in Cases::all() {
        let curves = cases.bench(&listed(&times())).curves(&cases.rows, false);
        let tolerance = if cases.is_tabulated() { 1e-11 } else { 1e-13 };
        for ((found, wanted), row) in curves.iter().zip(&cases.values).zip(&cases.rows) {
            let name = cases.function.name();
            assert!(distance(found, wanted) < tolerance, "{name} {row:?}: {found:?} for {wanted:?}");
        }
    }
}

#[test]
fn a_long_uniform_grid_gives_what_its_times_do_one_by_one() {
    const COUNT: usize = 2000;
    let (start, step) = (-0.25, 1.0 / 256.0);
    let times: Vec<f64> = (0..COUNT).map(|i| start + i as f64 * step).collect();
    let grid = Block::uniform(start, step, vec![0.0; COUNT], vec![1.0; COUNT]);
    for cases in Cases::all() {
        let [found, wanted] =
            [&grid, &listed(&times)].map(|block| cases.bench(block).curves(&cases.rows, false));
        for ((found, wanted), row) in found.iter().zip(&wanted).zip(&cases.rows) {
            let distance = distance(found, wanted);
            assert!(distance < 1e-12, "{} {row:?}: {distance}", cases.function.name());
        }
    }
}

#[test]
fn j0_and_erfi_are_good_to_1e_14_and_their_slopes_to_1e_11() {
    let j0: fn(Expr) -> Expr = |x| bessel_j0(x, (x.sin(), x.cos()));
    for (name, function) in [("J0", j0), ("erfi", damped_erfi)] {
        let lines = recorded(name);
        let places: Vec<f64> = lines.iter().map(|line| line.0[0]).collect();
        let kernel = Kernel::trace(|[x]| (function(x), function(x).derivative(x)));
        let found: [Vec<f64>; 2] = kernel.run(&Device::open("cpu").unwrap(), &places).unwrap();
        for (order, tolerance) in [(0, 1e-14), (1, 1e-11)] {
            let wanted: Vec<f64> = lines.iter().map(|line| line.1[order]).collect();
            assert!(
                distance(&found[order], &wanted) < tolerance,
                "{name}: {:?} for {wanted:?}",
                found[order]
            );
        }
    }
}

#[test]
fn a_theory_is_the_sum_of_the_products_of_its_factors() {
    let (mut random, times) = (fastrand::Rng::with_seed(7), times());
    for _ in 0..30 {
        let rows = [std::array::from_fn(|_| 0.1 + 0.8 * random.f64())];
        let mut any_factor = |_| {
            // The first functions are those whose exponents merge.
            let choice = if random.bool() { 5 } else { Function::ALL.len() };
            let mut factor = factor(Function::ALL[random.usize(..choice)]);
            random.shuffle(&mut factor.arguments);
            Factor { shift: factor.shift.filter(|_| random.bool()), ..factor }
        };
        let terms: Vec<Vec<Factor>> = [4, 1, 3].map(|len| (0..len).map(&mut any_factor).collect()).into();
        let curve = |terms| Bench::new("cpu", terms, false, &[listed(&times)]).curves(&rows, false).remove(0);

        let mut wanted = vec![0.0; times.len()];
        for term in &terms {
            let factors: Vec<Vec<f64>> =
                term.iter().map(|factor| curve(vec![vec![factor.clone()]])).collect();
            for (i, sum) in wanted.iter_mut().enumerate() {
                *sum += factors.iter().map(|factor| factor[i]).product::<f64>();
            }
        }
        assert!(distance(&curve(terms.clone()), &wanted) < 1e-12, "{terms:?} of {rows:?}");
    }
}

#[test]
fn quirks_are_named_unless_corrected_or_harmless() {
    let count =
        |factor, corrected| Theory::new(vec![vec![factor]], &[true; SHIFT + 1], corrected).quirks().len();
    for &function in Function::ALL {
        let slips = matches!(function, Function::InternFldLl | Function::DynGssKtLf);
        assert_eq!(count(factor(function), false), usize::from(slips), "{function:?}");
        assert_eq!(count(factor(function), true), 0, "{function:?}");
    }
    assert_eq!(count(Factor { shift: None, ..factor(Function::DynGssKtLf) }, false), 0);
}
