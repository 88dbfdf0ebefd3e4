//! Each operation that can become machine code, on the values that tell instructions apart.

use crate::{array, compare, reference};
use isofold_cpu::{Cpu, Isa};
use isofold_graph::Argument;
use isofold_graph::stencil::sample::Sample;
use isofold_graph::tape::cast;
use isofold_types::{DType, Layout, Scalar};

fn every_isa() -> impl Iterator<Item = Cpu> {
    Isa::available().into_iter().map(|isa| Cpu::new(isa, 1).unwrap())
}

/// A step with many neighbours and constants, whose terms are all needed twice. Registers soon run out.
fn crowded(terms: i32) -> String {
    let each = |text: fn(i32) -> String| (0..terms).map(text).collect::<Vec<_>>();
    let named = each(|k| format!("t{k} = u[{k}] * {k}.5 - f[-{k}]"));
    format!(
        "{}; u = ({}) / ({})",
        named.join("; "),
        each(|k| format!("t{k}")).join(" + "),
        each(|k| format!("t{k}")).join(" - ")
    )
}

#[test]
fn machine_code_gives_floats_their_bits() {
    let specials = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        -1.5,
        2.5,
        1e-42,
        -1e-310,
        3e38,
        8388609.0,
        f64::INFINITY,
        -f64::INFINITY,
        f64::NAN,
    ];
    let mut steps: Vec<String> = ["-", "abs", "sqrt", "floor", "ceil", "trunc", "rint"]
        .into_iter()
        .map(|op| format!("u, f = {op}(u), {op}(u * f) + u"))
        .chain(["minimum", "maximum", "add", "subtract", "multiply", "divide"].map(|op| {
            format!("a = -u; b = -f; u, f, g = {op}(u, f), {op}(a, b), {op}({op}(0.5, a), {op}(g, -0.0))")
        }))
        .collect();
    steps.push("u, f = fma(u, f, g), fma(-u, 3, fma(0.1, f[1], -g))".into());
    steps.push("a = float32(u * f) * 3; u = where(a < g, float64(a) / 7, g - a)".into());
    steps.extend([5, 13, 14, 70].map(crowded));
    for dtype in [DType::F32, DType::F64] {
        // Every pair of values, and blocks that end within a cache line.
        for len in [3, specials.len() * specials.len() + 1] {
            let special = |name, step: usize| {
                let value = |at: usize| cast(Scalar::new(specials[at / step % specials.len()]), dtype).word();
                let bytes = (0..len).flat_map(|at| value(at).to_le_bytes().into_iter().take(dtype.size()));
                (name, Argument::Array(Layout::dense(dtype, &[len])), bytes.collect())
            };
            let special = [special("u", 1), special("f", specials.len()), special("g", 3)];
            for step in &steps {
                for bindings in [&special, &["u", "f", "g"].map(|name| array(name, dtype, &[len]))] {
                    let sample = Sample::new(step, None, "wrap", bindings);
                    let (_, text) = compare(&sample, &mut reference(&sample), (&[1], 1), every_isa());
                    assert_eq!(
                        text.contains("machine code"),
                        Isa::available().contains(&Isa::Avx2),
                        "{text}"
                    );
                }
            }
        }
    }
}

#[test]
fn machine_code_gives_integers_their_bits() {
    use DType::*;
    let steps = [
        "u, f, g = u + f, u - f * 3, u * f",
        "u, f, g = minimum(u, f), maximum(u, f), minimum(maximum(-u, 5), abs(f))",
        "u, f, g = u & f, u | f[1], ~(u ^ f)",
        "u, f, g = (u < f) | (g == 3), (u <= f) ^ (u != f), ~(u == f) & (g >= 100)",
        "u, f = where(u > f, u, f - g), where(g == 3, 7, -u)",
        "u = (int16(u) * 5 + int16(f)) >> 8; f = (uint16(f) - uint16(g)) >> 8",
        "u = (int32(u) * 5 + int32(uint32(f) + 1)) >> 16; f = (int8(f) + int8(g)) >> 2",
        "u = float32(u) / 3 + float32(int32(f) - 1) / 2 + float32(g > 3)",
    ];
    let rng = &mut fastrand::Rng::with_seed(1);
    for (dtype, len) in [I8, U8, I16, U16, I32, U32].into_iter().flat_map(|dtype| [(dtype, 5), (dtype, 1001)])
    {
        let mut byte = |_| [0, 0, 3, 127, 128, 255, rng.u8(..)][rng.usize(..7)];
        let mut array = |name| {
            (
                name,
                Argument::Array(Layout::dense(dtype, &[len])),
                (0..len * dtype.size()).map(&mut byte).collect(),
            )
        };
        let bindings = [array("u"), array("f"), array("g")];
        for step in steps {
            let sample = Sample::new(step, None, "fixed", &bindings);
            compare(&sample, &mut reference(&sample), (&[1], 1), every_isa());
        }
    }
}
