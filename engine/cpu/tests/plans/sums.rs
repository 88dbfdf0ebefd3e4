//! Passes like those of a fit: many float sums of broadcast operands, which machine code and hoisting serve.

use crate::generate::{Case, Writer, finished, pick};
use crate::{cases, cpus};
use fastrand::Rng;
use isofold_cpu::{Cpu, Isa};
use isofold_graph::plan::{Affine, Fold, Pass};
use isofold_graph::tape::{Binary, Op, Unary, Value, cast};
use isofold_maths::Function;
use isofold_types::{DType, Scalar};

const SUM: Fold = Fold::Simple(Binary::Add);

impl Writer<'_> {
    fn with(&mut self, op: Binary, a: Value, word: u64) -> Value {
        let dtype = self.stage.tape.dtype(a);
        let constant = self.push(Op::Const(word), dtype);
        self.push(Op::Binary(op, a, constant), if op.compares() { DType::Bool } else { dtype })
    }

    /// A float from 1 to 2 that depends on all the bits of another. Neither a NaN nor a huge term can then hide a fault.
    fn fingerprint(&mut self, value: Value) -> Value {
        let (dtype, seen) = (self.stage.tape.dtype(value), self.seen(value));
        let (width, fraction) = if dtype == DType::F64 { (64, 52) } else { (32, 23) };
        let mut bits = self.push(Op::Bitcast(seen), dtype.unsigned());
        for (shift, count) in [(Binary::Shr, width / 2), (Binary::Shl, width / 4)] {
            let shifted = self.with(shift, bits, count);
            bits = self.push(Op::Binary(Binary::Add, bits, shifted), dtype.unsigned());
        }
        let low = self.with(Binary::And, bits, (1 << fraction) - 1);
        let bits = self.with(Binary::Or, low, cast(Scalar::new(1), dtype).word());
        self.push(Op::Bitcast(bits), dtype)
    }

    /// The value if it is modest, and otherwise a small one.
    fn tame(&mut self, value: Value) -> Value {
        let dtype = self.stage.tape.dtype(value);
        let size = self.push(Op::Unary(Unary::Abs, value), dtype);
        let modest = self.with(Binary::Lt, size, cast(Scalar::new(100), dtype).word());
        let small = self.push(Op::Const(cast(Scalar::new(0.3), dtype).word()), dtype);
        self.push(Op::Select(modest, value, small), dtype)
    }
}

/// The kept and the reduced axes, with lengths near the edges of vectors, rows, steps and tiles.
fn axes(rng: &mut Rng) -> [Vec<usize>; 2] {
    let reduced = match rng.u8(..4) {
        0 => vec![rng.usize(2..700)],
        1 => vec![pick(rng, &[32, 128, 256, 384, 512, 1024, 4096, 4224, 4608, 8192]) + rng.usize(..3) - 1],
        2 => vec![pick(rng, &[2, 3, 5, 16, 17, 35]), pick(rng, &[128, 256, 256])],
        _ => pick::<&[_]>(rng, &[&[9, 100], &[12, 384], &[5, 1024], &[2, 4096], &[3, 3, 128], &[5, 4, 256]])
            .to_vec(),
    };
    let short = reduced.iter().product::<usize>() < 1000;
    [pick::<&[_]>(rng, if short { &[&[], &[2], &[7], &[3, 2]] } else { &[&[], &[2]] }).to_vec(), reduced]
}

fn case(seed: u64) -> Case {
    let (rng, mut case) = (&mut Rng::with_seed(seed), Case::default());
    let ([kept, reduced], dtype) = (axes(rng), pick(rng, &[DType::F32, DType::F64]));
    let all = [kept.as_slice(), &reduced].concat();
    let layout: Vec<usize> = (0..all.len()).rev().collect();
    let (leaves, operations, factors) =
        pick(rng, &[(2, 2, 1), (5, 12, 1), (5, 12, 2), (16, 30, 3), (20, 20, 7)]);
    let mut body = Writer::new(rng, &mut case, &all, &layout);
    body.usual = Some(dtype);
    body.compute(leaves, operations);
    let (mut pass, mut earlier) = (Pass { kept, reduced, ..Pass::default() }, Vec::new());
    for _ in 0..factors {
        let value = body.of_type(dtype);
        let factor = if body.rng.bool() { body.fingerprint(value) } else { body.tame(value) };
        let products: Vec<Value> =
            earlier.iter().map(|&other| body.push(Op::Binary(Binary::Mul, factor, other), dtype)).collect();
        pass.folds.extend(vec![SUM; 1 + products.len()]);
        body.stage.tape.outputs.extend([factor].into_iter().chain(products));
        earlier.push(factor);
        if body.rng.u8(..8) == 0 {
            pass.folds.push(body.fold());
        }
    }
    pass.body = body.stage;
    finished(rng, case, pass, &layout, 0)
}

#[test]
fn random_sums_equal_the_reference() {
    let mut texts = String::new();
    for seed in 0..cases(150) {
        let case = case(seed);
        case.check(&format!("sums {seed}"), cpus(seed));
        texts.extend(cpus(seed).iter().filter(|_| seed < 150).map(|cpu| case.prepare(cpu).explain(0)));
    }
    assert!(texts.contains("map, in blocks"), "nothing was hoisted");
    if Isa::available().contains(&Isa::Avx2) {
        for words in
            ["strips of 4 ", "strips of 32 ", "strips of 128 ", "and 0 from", "and 2 from", "reads 12 in"]
        {
            assert!(texts.contains(words), "no case has {words:?}");
        }
    }
}

/// Each line has one kind of argument, so that some take a function's usual way throughout, and some its rare ones.
#[test]
fn every_maths_function_keeps_its_bits_in_a_sum() {
    const LEN: usize = 600;
    let rng = &mut Rng::with_seed(4);
    for (function, dtype) in Function::ALL.into_iter().flat_map(|f| [(f, DType::F32), (f, DType::F64)]) {
        let mut case = Case::default();
        let mut argument = |element: usize| match element / LEN {
            0 => cast(Scalar::new(rng.f64()), dtype),
            1 => cast(Scalar::new((rng.f64() - 0.3) * 30.0), dtype),
            2 if rng.u8(..30) > 0 => cast(Scalar::new(1.0 + rng.f64()), dtype),
            2 => cast(
                Scalar::new(pick(rng, &[0.0, -0.0, f64::NAN, f64::INFINITY, -720.0, 1e-310, 1e-40])),
                dtype,
            ),
            _ => Scalar::from_word(dtype, rng.u64(..)),
        };
        let buffers = [(); 2].map(|()| case.input(dtype, (0..4 * LEN).map(&mut argument)));
        let mut body = Writer::new(rng, &mut case, &[], &[]);
        body.stage.affines = vec![Affine { offset: 0, strides: vec![LEN as i64, 1] }; 2];
        let [a, b] = [0, 1].map(|at| body.push(Op::Load { buffer: buffers[at], at }, dtype));
        let value = body.push(Op::Maths(function, a, if function.arity() == 2 { b } else { a }), dtype);
        let term = body.fingerprint(value);
        body.stage.tape.outputs.push(term);
        let pass =
            Pass { kept: vec![4], reduced: vec![LEN], body: body.stage, folds: vec![SUM], ..Pass::default() };
        let case = finished(rng, case, pass, &[0], 0);
        for cpu in Isa::available().into_iter().filter_map(|isa| Cpu::new(isa, 1)) {
            let is_native = matches!(cpu.isa(), Isa::Avx2 | Isa::Avx512);
            assert_eq!(case.prepare(&cpu).explain(0).contains("machine code"), is_native);
            case.check(&format!("{function:?} of {dtype}"), [cpu]);
        }
    }
}
