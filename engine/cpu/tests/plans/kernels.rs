//! Conversions and integer operations against their definitions, on every pair of awkward values.

use isofold_graph::tape::{Binary, cast};
use isofold_simd::{Block, Isa, Kernel, Target};
use isofold_types::{DType, Scalar};

/// Values round each power of two at which some type or shortcut ends.
fn edges(dtype: DType) -> Vec<Scalar> {
    let powers = [0, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 51, 52, 53, 63, 64].map(|bits| 1i128 << bits);
    let wholes =
        powers.into_iter().flat_map(|power| [power - 1, power, power + 1]).flat_map(|whole| [whole, -whole]);
    if !dtype.is_float() {
        return wholes.map(|whole| Scalar::from_word(dtype, whole as u64)).collect();
    }
    let floats = wholes.flat_map(|whole| [whole as f64, whole as f64 - 0.5, whole as f64 + 0.25]);
    floats
        .chain([-0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY])
        .map(|float| cast(Scalar::new(float), dtype))
        .collect()
}

/// Runs a kernel on blocks that are several vectors long.
fn run(isa: Isa, kernel: Kernel, operands: &[&[Scalar]], to: DType) -> Vec<Scalar> {
    let block = |values: &&[Scalar]| {
        let size = values[0].dtype().size();
        let mut block = Block::new(values.len() * size);
        for (bytes, value) in block.chunks_mut(size).zip(*values) {
            bytes.copy_from_slice(&value.word().to_le_bytes()[..size]);
        }
        block
    };
    let (blocks, mut out): (Vec<Block>, _) = (operands.iter().map(block).collect(), Block::default());
    let out = out.room(operands[0].len() * to.size());
    kernel.run(Target::new(isa).unwrap(), &blocks.iter().map(|block| &**block).collect::<Vec<_>>(), out);
    out.chunks(to.size()).map(|bytes| Scalar::read(to, bytes)).collect()
}

#[test]
fn casts_hold_at_the_edges() {
    for (isa, from) in Isa::available().into_iter().flat_map(|isa| DType::ALL.map(|from| (isa, from))) {
        for &to in DType::ALL[1..].iter().filter(|&&to| to != from) {
            // One value fills each block, since any that a shortcut cannot take sends the others the long way too.
            for value in edges(from) {
                let (got, expected) =
                    (run(isa, Kernel::cast(from, to), &[&[value; 70]], to), cast(value, to));
                let alike =
                    |got: &Scalar| *got == expected || (got.to_f64().is_nan() && expected.to_f64().is_nan());
                assert!(got.iter().all(alike), "{value:?} as {to} on {isa:?}: {:?}", got[0]);
            }
        }
    }
}

#[test]
fn integer_operations_hold_at_the_edges() {
    use Binary::*;
    for dtype in DType::ALL.into_iter().filter(|dtype| dtype.is_integer()) {
        let edges = edges(dtype);
        let (a, b): (Vec<_>, Vec<_>) = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).unzip();
        for op in [Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le] {
            let expected: Vec<Scalar> = a.iter().zip(&b).map(|(&a, &b)| op.eval(a, b)).collect();
            for isa in Isa::available() {
                let got = run(isa, Kernel::binary(op, dtype), &[&a, &b], expected[0].dtype());
                let wrong = (0..got.len()).find(|&i| got[i] != expected[i]).map(|i| (a[i], b[i], got[i]));
                assert_eq!(wrong, None, "{op:?} on {isa:?}");
            }
        }
    }
}
