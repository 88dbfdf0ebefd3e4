//! Runs the PTX text on an interpreter, so that a machine without a GPU checks its arithmetic.

use super::*;
use fastrand::Rng;
use isofold_curves_core::arithmetic::number::{add, less, small, sub};
use isofold_curves_core::arithmetic::{Modulus, Portable, Products};
use isofold_curves_core::{Group, with_shape};
use std::collections::HashMap;

fn interpret(code: &Code, minus_inverse: u64, results: usize, inputs: &[u32]) -> Vec<u32> {
    let mut registers: HashMap<String, u32> =
        inputs.iter().enumerate().map(|(i, &limb)| (format!("%{}", results + i), limb)).collect();
    registers.insert("minus_inverse".into(), minus_inverse as u32);
    let mut flag = false;
    for line in code.text.lines() {
        let (operation, operands) = line.trim_end_matches(';').split_once(' ').unwrap();
        let (result, operands) = operands.split_once(", ").unwrap();
        let value = |name: &str| u64::from(name.parse().unwrap_or_else(|_| registers[name]));
        let x: Vec<u64> = operands.split(", ").map(value).collect();
        let name = operation.split('.').next().unwrap();
        let carry = u64::from(flag && name.ends_with('c'));
        let wide = match name {
            "mov" => x[0],
            "add" | "addc" => x[0] + x[1] + carry,
            "sub" | "subc" => x[0].wrapping_sub(x[1] + carry),
            "mul" => x[0] * x[1],
            "mad" | "madc" if operation.contains(".hi") => ((x[0] * x[1]) >> 32) + x[2] + carry,
            "mad" | "madc" => ((x[0] * x[1]) & 0xffff_ffff) + x[2] + carry,
            "shl" => x[0] << x[1],
            "shf" => (x[1] << 32 | x[0]) << x[2] >> 32,
            _ => panic!("{line}"),
        };
        if operation.contains(".cc") {
            flag = wide >> 32 != 0;
        }
        registers.insert(result.into(), wide as u32);
    }
    (0..results).map(|i| registers[&format!("%{i}")]).collect()
}

fn check<const N: usize>(modulus: &Modulus<N>, rng: &mut Rng) {
    let p: &[u32] = bytemuck::cast_slice(&modulus.p);
    let mut element = || loop {
        let word = |_| [0, u64::MAX, u64::MAX << 32, u64::MAX >> 32, rng.u64(..)][rng.usize(..5)];
        let mut words: [u64; N] = std::array::from_fn(word);
        words[N - 1] >>= modulus.p[N - 1].leading_zeros();
        if rng.u8(..4) == 0 {
            words = sub(&modulus.p, &small(rng.u64(1..4))).0;
        }
        if less(&words, &modulus.p) {
            return words;
        }
    };
    let run = |code: &Code, inputs: &[[u64; N]]| -> [u64; N] {
        let limbs =
            interpret(code, modulus.minus_inverse, 2 * N, bytemuck::cast_slice(inputs.as_flattened()));
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&limbs))
    };
    let (product, dot, square) = (products::<2>(p), products::<4>(p), square(p));
    for _ in 0..40 {
        let [a, b, c, d] = [(); 4].map(|()| element());
        let reduced = |code, inputs: &[[u64; N]]| Portable.reduced(&run(code, inputs), &modulus.p);
        assert_eq!(reduced(&product, &[a, b]), Portable.product(&a, &b, modulus));
        assert_eq!(reduced(&square, &[a]), Portable.product(&a, &a, modulus));
        assert_eq!(reduced(&dot, &[a, b, c, d]), Portable.dot(&[a, c], &[b, d], modulus));
        assert_eq!(run(&sum(2 * N), &[a, b]), add(&a, &b).0);
        let (limbs, (words, borrowed)) =
            (interpret(&difference(2 * N), 0, 2 * N + 1, bytemuck::cast_slice(&[a, b])), sub(&a, &b));
        assert_eq!(limbs, [bytemuck::cast_slice(&words), &[u32::from(borrowed).wrapping_neg()]].concat());
    }
}

#[test]
fn the_chains_equal_the_hosts_arithmetic() {
    let mut rng = Rng::with_seed(1);
    for group in Group::ALL.iter().filter(|group| group.degree() == 1) {
        with_shape!(group, N, _D => check::<N>(&group.constants().modulus(), &mut rng));
    }
}
