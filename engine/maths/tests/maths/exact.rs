//! Results that must be exact: special values, exact cases, symmetries and the provided methods.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use isofold_maths::Function::{self, *};
use isofold_maths::Real;

use crate::support::{Sample, arguments, peer, specials};

/// Declares a test that runs for both widths.
macro_rules! for_both_widths {
    ($($check:ident),*) => {$(
        mod $check {
            #[test]
            fn f32() {
                super::$check::<f32>();
            }
            #[test]
            fn f64() {
                super::$check::<f64>();
            }
        }
    )*};
}

for_both_widths!(special_values, powers_of_two, powers_of_ten, whole_numbers, angles, identities, extremes);

#[track_caller]
fn check<T: Sample>(function: Function, a: f64, b: f64, want: f64) {
    let got = T::apply(function, T::narrow(a), T::narrow(b));
    assert_eq!(got.key(), T::narrow(want).key(), "{function:?} of {a:e}, {b:e} is {got:?}, not {want:e}");
}

/// The values that annex F of C99 fixes.
fn special_values<T: Sample>() {
    let fixed = |x: f64| x == 0.0 || !x.is_finite();
    let values: Vec<f64> = specials::<T>().into_iter().map(T::into).collect();
    for function in Function::ALL {
        for &a in &values {
            for &b in &values {
                let want = peer(function, a, b);
                if fixed(a) || fixed(want) || (function.arity() == 2 && fixed(b)) {
                    check::<T>(function, a, b, want);
                }
            }
        }
    }
}

fn powers_of_two<T: Sample>() {
    for n in if T::DOUBLE { -1074..1024 } else { -149..128 } {
        let power = libm::scalbn(1.0, n);
        check::<T>(Exp2, n.into(), 0.0, power);
        check::<T>(Log2, power, 0.0, n.into());
        check::<T>(Pow, 2.0, n.into(), power);
        check::<T>(Pow, 0.5, (-n).into(), power);
        if n % 3 == 0 {
            check::<T>(Cbrt, power, 0.0, libm::scalbn(1.0, n / 3));
        }
        if 5.0 * power <= T::MAX {
            check::<T>(Hypot, 3.0 * power, 4.0 * power, 5.0 * power);
        }
    }
}

fn powers_of_ten<T: Sample>() {
    for n in if T::DOUBLE { -307..309 } else { -37..39 } {
        check::<T>(Log10, format!("1e{n}").parse().unwrap(), 0.0, n.into());
    }
    for n in if T::DOUBLE { 0..23 } else { 0..11 } {
        check::<T>(Pow, 10.0, n.into(), format!("1e{n}").parse().unwrap());
    }
}

fn whole_numbers<T: Sample>() {
    let limit = 2.0 / T::EPSILON;
    for base in (2..4000).map(f64::from) {
        let (mut n, mut power) = (1.0, -base);
        while power.abs() < limit {
            check::<T>(Pow, -base, n, power);
            (n, power) = (n + 1.0, power * -base);
        }
        check::<T>(Pow, base * base, 0.5, base);
        check::<T>(Hypot, base * base - 1.0, 2.0 * base, base * base + 1.0);
        if base * base * base < limit {
            check::<T>(Cbrt, base * base * base, 0.0, base);
        }
    }
}

fn angles<T: Sample>() {
    check::<T>(Asin, 1.0, 0.0, FRAC_PI_2);
    check::<T>(Acos, -1.0, 0.0, PI);
    check::<T>(Atan, 1.0, 0.0, FRAC_PI_4);
    check::<T>(Atan2, -7.0, -7.0, -3.0 * FRAC_PI_4);
    check::<T>(Sin, FRAC_PI_2, 0.0, 1.0);
    check::<T>(Cos, PI, 0.0, -1.0);
}

fn identities<T: Sample>() {
    let (a, b) = arguments::<T>(1 << 14);
    for (a, b) in a.into_iter().zip(b) {
        let value = |function, a, b| -> f64 { T::apply(function, a, b).into() };
        check::<T>(Pow, a.into(), 1.0, a.into());
        check::<T>(Hypot, a.into(), 0.0, a.abs().into());
        check::<T>(Hypot, a.into(), b.into(), value(Hypot, b, -a));
        check::<T>(Atan2, a.into(), 1.0, value(Atan, a, a));
        for odd in [Cbrt, Sin, Tan, Asin, Atan, Sinh, Tanh, Asinh, Atanh, Erf] {
            check::<T>(odd, a.into(), 0.0, -value(odd, -a, a));
        }
        for even in [Cos, Cosh] {
            check::<T>(even, a.into(), 0.0, value(even, -a, a));
        }
        for bounded in [Sin, Cos, Tanh, Erf] {
            let size = value(bounded, a, a).abs();
            assert!(size <= 1.0 || size.is_nan(), "{bounded:?} of {a:?}");
        }
    }
}

fn extremes<T: Sample>() {
    for a in specials::<T>() {
        for b in specials::<T>() {
            let mut want: [f64; 2] = [a.into(), b.into()];
            want.sort_by(f64::total_cmp);
            if want.iter().any(|x| x.is_nan()) {
                want = [f64::NAN; 2];
            }
            assert_eq!(
                [Real::minimum(a, b).key(), Real::maximum(a, b).key()],
                want.map(f64::key),
                "{a:?}, {b:?}"
            );
        }
    }
}

#[test]
fn powi_is_the_stated_chain() {
    let x = 1.1_f64;
    let cube = x * x * x;
    let thirteenth = (cube * cube) * (cube * cube) * x;
    assert_eq!([1, 3, 13, -13].map(|n| Real::powi(x, n)), [x, cube, thirteenth, 1.0 / thirteenth]);
    assert_eq!(Real::powi(f64::NAN, 0), 1.0);
    assert_eq!([i32::MIN, i32::MAX].map(|n| Real::powi(-1.0_f32, n)), [1.0, -1.0]);
}
