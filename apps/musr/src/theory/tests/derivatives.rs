//! The engine's derivatives of each function, against differences of its values.

use super::*;

const TOLERANCE: f64 = 2e-6;

/// One-sided differences of the second order, since many cases lie where a rate's range begins.
fn differences(bench: &mut Bench, rows: &[Row], argument: usize, step: f64) -> Vec<f64> {
    let [here, near, far] = [0.0, step, 2.0 * step].map(|offset| {
        let mut rows = rows.to_vec();
        rows.iter_mut().for_each(|row| row[argument] += offset);
        bench.curves(&rows, false).concat()
    });
    (0..here.len()).map(|i| (4.0 * near[i] - 3.0 * here[i] - far[i]) / (2.0 * step)).collect()
}

/// Whether the step of musrfit's integral follows an argument. Slopes hold it still, and differences do not.
fn has_moving_grid(cases: &Cases, row: &Row) -> bool {
    cases.is_tabulated() && (row[0] > 50.0 || row[1] > 10.0)
}

/// Whether the function has a derivative from each side here, but not the same one.
fn is_corner(function: Function, row: &Row, argument: usize, time: f64) -> bool {
    match function {
        Function::SpinGlass => argument == SHIFT && time == row[SHIFT],
        // Here it has its closed form, but a step leads to a table, which ends.
        Function::DynExpKtLf => row[..3] == [0.0; 3] && time > 20.0,
        _ => false,
    }
}

#[test]
fn every_derivative_is_finite_and_agrees_with_differences() {
    let times = times();
    for cases in Cases::all() {
        let mut bench = cases.bench(&listed(&times));
        let factor = factor(cases.function);
        for argument in factor.arguments.into_iter().chain(factor.shift) {
            // A lower shift is a later time.
            let step = if argument == SHIFT { -1e-6 } else { 2e-6 };
            let [fine, coarse] =
                [step, 2.0 * step].map(|step| differences(&mut bench, &cases.rows, argument, step));
            let slopes = bench.slopes(&cases.rows, argument).concat();
            let mut compared = 0;
            for (i, &slope) in slopes.iter().enumerate() {
                let (row, time) = (&cases.rows[i / times.len()], times[i % times.len()]);
                let place = format!("{} {row:?} by argument {argument} at {time}", cases.function.name());
                assert!(slope.is_finite(), "{place}: {slope}");
                let tolerance = if has_moving_grid(&cases, row) { 2e-3 } else { TOLERANCE };
                let is_near =
                    |a: f64, b: f64, share: f64| (a - b).abs() <= share * tolerance * a.abs().max(1.0);
                // At a jump or a cusp there is no derivative, and the two differences disagree.
                if is_near(fine[i], coarse[i], 0.25) && !is_corner(cases.function, row, argument, time) {
                    assert!(is_near(fine[i], slope, 1.0), "{place}: {slope} for {}", fine[i]);
                    compared += 1;
                }
            }
            let name = cases.function.name();
            assert!(4 * compared >= 3 * slopes.len(), "{name} by {argument}: {compared} of {}", slopes.len());
        }
    }
}

#[test]
fn a_fit_can_leave_a_rate_of_zero() {
    use Function::*;
    let starts: [(Function, &[f64], usize); 9] = [
        (GenerExpo, &[0.0, 1.0], 0),
        (GenerExpo, &[0.0, 0.5], 0),
        (SpinGlass, &[0.0, 2.0, 0.3], 0),
        (Abragam, &[0.5, 0.0], 1),
        (SkewedGss, &[20.0, 0.7, 0.0, 0.0], 2),
        (DynamicNkZf, &[0.5, 0.4, 0.0], 2),
        (StatExpKtLf, &[0.5, 1e-9], 1),
        (DynGssKtLf, &[0.1, 0.4, 0.0], 2),
        (DynExpKtLf, &[0.0, 0.0, 0.0], 1),
    ];
    for (function, arguments, argument) in starts {
        let (mut bench, rows) = (Bench::of(function, &[1.5], 1), [row(arguments, 0.0)]);
        let (slope, difference) =
            (bench.slopes(&rows, argument)[0][0], differences(&mut bench, &rows, argument, 1e-4));
        assert!(slope * difference[0] > 1e-6, "{function:?}: {slope} for {difference:?}");
    }
}

#[test]
fn each_choice_of_varying_arguments_gets_its_own_slopes() {
    let (function, rows) = (Function::DynGssKtLf, [row(&[0.1, 0.4, 0.3], 0.0)]);
    let mut all = Bench::of(function, &times(), 1);
    for choice in 1..8 {
        let varying: [bool; SHIFT + 1] = std::array::from_fn(|k| choice >> k & 1 == 1);
        let mut some = Bench::with(
            "cpu",
            Theory::new(vec![vec![factor(function)]], &varying, false),
            &[listed(&times())],
        );
        for argument in (0..3).filter(|&k| varying[k]) {
            assert_eq!(some.slopes(&rows, argument), all.slopes(&rows, argument), "{varying:?}");
        }
    }
}
