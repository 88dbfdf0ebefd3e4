//! Reductions of lengths on both sides of every vector, row and tile edge.

use crate::case::{Case, Input, check};
use isofold::{DType, Device};
use std::sync::LazyLock;

/// Neither commutative nor associative, so it shows any change of order, and any padding that reaches it.
const TELLTALE: &str = "reduce(lambda a, b: a * 3 + b * 5 + 1, int32(x * 1000), 0";

pub fn lengths_round_every_edge(device: &Device) {
    static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
        let edges = [1, 4, 8, 16, 32, 128, 256, 384, 1024, 3968, 4096, 4224, 8192, 12_288, 20_480, 65_536];
        let lengths = edges.into_iter().flat_map(|edge| [edge - 1, edge, edge + 1]).chain([135_299]);
        let case = |(number, len): (usize, usize)| {
            let x = || vec![Input::ordinary("x", [DType::F32, DType::F64][number % 2], &[len])];
            let several = format!("sum(x * x), fsum(x), max(x, initial=-99), x + 1, {TELLTALE})");
            [Case::new("sum(x)", x()), Case::new(several, x())]
        };
        lengths.enumerate().flat_map(case).collect()
    });
    check(device, &CASES);
}

pub fn lines_along_every_axis(device: &Device) {
    static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
        let matrices = [
            [2, 3],
            [9001, 3],
            [3, 9001],
            [64, 1031],
            [129, 130],
            [4097, 17],
            [33, 512],
            [700, 64],
            [5, 4096],
        ];
        let mut cases = Vec::new();
        for (number, shape) in matrices.iter().enumerate() {
            let x = || vec![Input::ordinary("x", [DType::F32, DType::F64][number % 2], shape)];
            for axis in 0..2 {
                cases.push(Case::new(format!("sum(x, {axis})"), x()));
                cases
                    .push(Case::new(format!("fsum(x, {axis}), argmin(x, {axis}), {TELLTALE}, {axis})"), x()));
            }
            cases.push(Case::new("sum(x.T), sum(x[::-1, 1:]), x.T + 1", x()));
        }
        for axes in ["0", "1", "2", "(0, 1)", "(0, 2)", "(1, 2)"] {
            let x = vec![Input::ordinary("x", DType::F32, &[37, 131, 6])];
            cases.push(Case::new(format!("var(x, {axes}), {TELLTALE}, {axes})"), x));
        }
        cases
    });
    check(device, &CASES);
}
