//! The longitudinal-field tables: sharing, reuse, limits and wild arguments.

use super::*;

fn tabulated() -> impl Iterator<Item = Cases> {
    Cases::all().filter(Cases::is_tabulated)
}

#[test]
fn values_keep_their_bits_whatever_the_slopes_the_history_and_the_reach() {
    let times = times();
    for cases in tabulated() {
        let mut bench = cases.bench(&listed(&times));
        let plain = cases.bench(&listed(&times)).curves(&cases.rows, false);
        for slopes in [false, true, false, true] {
            assert_eq!(bits(&bench.curves(&cases.rows, slopes)), bits(&plain), "{:?}", cases.function);
        }

        let mut reversed = cases.rows.clone();
        reversed.reverse();
        let mut curves = bench.curves(&reversed, true);
        curves.reverse();
        assert_eq!(bits(&curves), bits(&plain), "{:?}", cases.function);

        for (last, &latest) in times.iter().enumerate() {
            bench.tables = Tables::until(latest);
            let [found, wanted] = [&bench.curves(&cases.rows, false), &plain]
                .map(|curves| curves.iter().map(|curve| curve[..=last].to_vec()).collect::<Vec<_>>());
            assert_eq!(bits(&found), bits(&wanted), "{:?} until {latest}", cases.function);
        }
    }
}

#[test]
fn slopes_are_the_same_when_built_kept_or_added_later() {
    for cases in tabulated() {
        let mut bench = cases.bench(&listed(&times()));
        let built = bench.slopes(&cases.rows, 1);
        bench.prepare(&cases.rows, false);
        assert_eq!(bench.slopes(&cases.rows, 1), built);
        bench.tables = Tables::default();
        bench.prepare(&cases.rows, false);
        assert_eq!(bench.slopes(&cases.rows, 1), built);
    }
}

#[test]
fn equal_blocks_share_a_table_and_old_tables_go() {
    let mut bench = Bench::of(Function::StatExpKtLf, &[1.0], 1);
    let mut len = |rows: &[Row]| {
        bench.prepare(rows, true);
        bench.tables.values().len()
    };
    let of_width = |i: usize| row(&[0.3, 0.1 + 0.001 * i as f64], 0.0);
    let one = len(&[of_width(0)]);
    assert!(one.is_power_of_two());
    assert_eq!(len(&[of_width(0); 50]), one);
    assert_eq!(len(&(0..8).map(of_width).collect::<Vec<_>>()), 8 * one);
    assert!((8..20).all(|i| len(&[of_width(i)]) == one));

    let mut closed = Bench::of(Function::Bessel, &[1.0], 1);
    closed.prepare(&[of_width(0)], true);
    assert!(closed.theory.extras() == 0 && closed.tables.values().is_empty());
}

#[test]
fn tables_past_the_limit_are_nan_and_reported() {
    // Each has 400,000 entries, and claims as many again for each slope.
    let rows: Vec<Row> = (0..30).map(|i| row(&[1000.0, -0.5 - 1e-3 * f64::from(i)], 0.0)).collect();
    let mut bench = Bench::of(Function::StatExpKtLf, &[1.0], rows.len());
    let values = bench.curves(&rows, false).concat();
    assert!(
        bench.tables.overflowed()
            && values[..27].iter().all(|value| value.is_finite())
            && values[29].is_nan()
    );
    let values = bench.curves(&[rows[29]; 30], false).concat();
    assert!(!bench.tables.overflowed() && values[29].is_finite());
}

#[test]
fn wild_arguments_give_numbers_or_nan_but_never_a_fault() {
    const WILD: [f64; 12] =
        [0.0, -0.0, 5e-324, 1e-200, 0.3, -0.3, 40.0, -1e3, 1e300, -1e300, f64::INFINITY, f64::NAN];
    let mut random = fastrand::Rng::with_seed(3);
    let times = [-1e300, -1.0, 0.0, 1e-3, 5.0, 1e300];
    for &function in Function::ALL {
        let rows: Vec<Row> =
            (0..40).map(|_| std::array::from_fn(|_| WILD[random.usize(..WILD.len())])).collect();
        // These take the longest tables, which the next test has.
        let is_quick = |row: &Row| {
            !function.name().starts_with("dyn") || row[..2].iter().all(|x| x.abs() != 1e300 && *x != -1e3)
        };
        let rows: Vec<Row> = rows.into_iter().filter(is_quick).collect();
        let mut bench = Bench::of(function, &times, rows.len());
        assert_eq!(bits(&bench.curves(&rows, false)), bits(&bench.curves(&rows, true)), "{function:?}");
    }
}

#[test]
fn the_longest_dynamic_table_keeps_to_the_limit_of_a_strong_field() {
    let mut bench = Bench::of(Function::DynGssKtLf, &[1.0, 19.0], 1);
    let [long, fast] =
        [4.999, 5.001].map(|hopping| bench.curves(&[row(&[4000.0, 1.0, hopping], 0.0)], false).concat());
    for (long, fast) in long.into_iter().zip(fast) {
        assert!((long - fast).abs() < 1e-6, "{long} for {fast}");
    }
    for wild in [[1e300, 1e300, 1e300], [0.0, 1e7, 1e7]] {
        assert_eq!(bench.curves(&[row(&wild, 0.0)], false)[0].len(), 2);
    }
}
