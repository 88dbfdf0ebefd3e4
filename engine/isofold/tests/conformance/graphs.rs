//! Seeded random kernels on arrays of random types, shapes and layouts.

use crate::case::{Case, Input, check, ordinary, specials};
use fastrand::Rng;
use isofold::{DType, Device, Layout};
use std::sync::LazyLock;

/// `$` stands for an expression.
const ELEMENTWISE: [&str; 34] = [
    "($ + $)",
    "($ - $)",
    "($ * $)",
    "($ / $)",
    "($ + $)",
    "($ * $ - $)",
    "($ // $)",
    "($ % $)",
    "(-$)",
    "abs($)",
    "($ ** 2)",
    "sqrt(abs($))",
    "fma($, $, $)",
    "minimum($, $)",
    "clip($, -2, 5)",
    "where($ < $, $, $)",
    "($ >= $)",
    "rint($)",
    "float32($)",
    "float64($)",
    "int32($)",
    "(uint8($) ^ uint8($))",
    "(int64($) >> 3)",
    "exp($)",
    "sin($)",
    "log1p(abs($))",
    "hypot($, $)",
    "take(table, int64($), mode='wrap')",
    "where(uint16($) < 50, table[uint16(a)], $)",
    "($ - mean(b))",
    "($ / max(a, axis=-1, keepdims=True))",
    "flip($)",
    "loop(3, lambda n, s: s * 0.5 + $ + table[n], $)",
    "loop(9, lambda n, s: s + abs($), float32($), lambda n, s: s < 7)",
];
/// `@` stands for the axes.
const RESULTS: [&str; 19] = [
    "$",
    "$.T",
    "sum($, @)",
    "sum($, @)",
    "sum($, @)",
    "fsum($, @)",
    "prod($, @)",
    "min($, @)",
    "nanmax($, @)",
    "argmax($, @)",
    "any($ > 9, @)",
    "count_nonzero($, @)",
    "var($, @)",
    "nanmean($, @)",
    "1 + sum($, @) * 2",
    "sum(ravel($.T)[::2])",
    "histogram($, 37, (-4, 4))[0]",
    "scatter_add(int64($), int16(a[..., :1]), 5000, mode='wrap')",
    "reduce(lambda p, q: (p[0] + q[0], maximum(p[1], q[1]) ^ 1), (float32($), int16($)), (0, 0), @)",
];

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())]
}

fn fill(rng: &mut Rng, pattern: &str, depth: usize) -> String {
    let mut expression = || match rng.usize(..10) {
        _ if depth > 0 && rng.usize(..4) > 0 => {
            let pattern = pick(rng, &ELEMENTWISE);
            fill(rng, pattern, depth - 1)
        }
        0 => {
            pick(rng, &["(a + 2)", "(b * 0.3)", "position(a)", "random(a.shape, 5)", "(a + table[3])"]).into()
        }
        _ => pick(rng, &["a", "a", "b", "c"]).into(),
    };
    pattern.chars().map(|c| if c == '$' { expression() } else { c.into() }).collect()
}

fn input(rng: &mut Rng, name: &'static str, shape: &[usize], awkward: bool) -> Input {
    let dtype = if rng.bool() { pick(rng, &[DType::F32, DType::F64]) } else { pick(rng, &DType::ALL) };
    let mut layout =
        if rng.usize(..5) == 0 { Layout::fortran(dtype, shape) } else { Layout::dense(dtype, shape) };
    let mut len = layout.size();
    match rng.usize(..10) {
        0 => layout.swapped = true,
        1 => (layout.offset, len) = (3, len + 3),
        2 => (layout.strides, len) = (layout.strides.iter().map(|stride| 2 * stride).collect(), 2 * len),
        3 => {
            (layout.strides, layout.offset) = (layout.strides.iter().map(|stride| -stride).collect(), len - 1)
        }
        _ => {}
    }
    let specials = specials(dtype);
    Input::new(name, layout, len, |_| {
        if awkward && rng.usize(..40) == 0 { pick(rng, &specials) } else { ordinary(dtype, rng.u64(..)) }
    })
}

pub fn case(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let lengths = [1, 2, 3, 5, 16, 31, 33, 127, 128, 129, 300, 1025, 4095, 4097, 9000, 13_000];
    loop {
        let shape: Vec<usize> = (0..rng.usize(1..4)).map(|_| pick(rng, &lengths)).collect();
        if shape.iter().product::<usize>() > 14_000 {
            continue;
        }
        let thin: Vec<usize> = shape.iter().map(|&len| if rng.bool() { len } else { 1 }).collect();
        let axes = pick(rng, &["None", "None", "0", "-1", "1", "(0, -1)"]);
        let result = |_| {
            let (pattern, depth) = (pick(rng, &RESULTS), rng.usize(0..4));
            fill(rng, pattern, depth).replace('@', axes)
        };
        let text = (0..1 + seed % 3).map(result).collect::<Vec<_>>().join(", ");
        let awkward = rng.usize(..4) == 0;
        let shapes = [("a", &shape[..]), ("b", &shape), ("c", &thin), ("table", &[50])];
        let case = Case::new(text, shapes.map(|(name, shape)| input(rng, name, shape, awkward)).into());
        if case.plan().is_ok() {
            return case;
        }
    }
}

/// A GPU compiles each kernel, so it gets fewer. `ISOFOLD_TEST_GRAPHS` sets another number.
pub fn random_graphs(device: &Device) {
    static ASKED: LazyLock<Option<u64>> =
        LazyLock::new(|| Some(std::env::var("ISOFOLD_TEST_GRAPHS").ok()?.parse().unwrap()));
    static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| (0..ASKED.unwrap_or(400)).map(case).collect());
    check(device, if device.counters().is_some() && ASKED.is_none() { &CASES[..48] } else { &CASES });
}
