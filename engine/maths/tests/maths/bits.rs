//! The same bits on every instruction set, and in every release.

use isofold_maths::{Function, Real};

use crate::support::{Sample, arguments, levels};

const COUNT: usize = 1 << 14;

fn scalar_keys<T: Sample>(function: Function, a: &[T], b: &[T]) -> Vec<u64> {
    a.iter().zip(b).map(|(&a, &b)| T::apply(function, a, b).key()).collect()
}

fn check_levels<T: Sample>() {
    let (a, b) = arguments::<T>(COUNT);
    for function in Function::ALL {
        let want = scalar_keys(function, &a, &b);
        for level in levels() {
            for (index, got) in T::apply_all(level, function, &a, &b).into_iter().enumerate() {
                assert_eq!(
                    got.key(),
                    want[index],
                    "{function:?} of {:?}, {:?} on {level:?}",
                    a[index],
                    b[index]
                );
            }
        }
    }
}

#[test]
fn every_instruction_set_equals_scalar_code() {
    check_levels::<f32>();
    check_levels::<f64>();
}

fn check_sin_cos<T: Sample>() {
    for x in arguments::<T>(COUNT).0 {
        let (sin, cos) = Real::sin_cos(x);
        let apart = [Function::Sin, Function::Cos].map(|function| T::apply(function, x, x).key());
        assert_eq!([sin.key(), cos.key()], apart, "at {x:?}");
    }
}

#[test]
fn sin_cos_equals_sin_and_cos() {
    check_sin_cos::<f32>();
    check_sin_cos::<f64>();
}

/// FNV-1a over the results.
fn hash<T: Sample>(function: Function) -> u64 {
    let (a, b) = arguments::<T>(COUNT);
    let bytes = scalar_keys(function, &a, &b).into_iter().flat_map(u64::to_le_bytes);
    bytes.fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

/// A failure means that users' results have changed. Mend the code, not the hashes.
#[test]
fn results_are_frozen() {
    let line = |f: Function| format!("{:016x} {:016x} {}", hash::<f32>(f), hash::<f64>(f), f.name());
    let (got, want) = (Function::ALL.map(line), include_str!("hashes.txt"));
    assert!(got.iter().eq(want.lines()), "the hashes are now:\n{}", got.join("\n"));
}
