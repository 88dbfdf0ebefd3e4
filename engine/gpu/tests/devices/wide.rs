//! Random passes like those of a fit: many sums of products of a few factors, some of which are broadcast.

use crate::build::{Case, binary, constant, dense, index, load, push};
use crate::folds::{add_copy, check, operand, seeds, store_results};
use fastrand::Rng;
use isofold_gpu::Engine;
use isofold_graph::plan::{Affine, Fold, Pass, Role, Sink, Stage};
use isofold_graph::tape::{Binary, Op, Value, cast};
use isofold_maths::Function;
use isofold_types::{DType, Scalar};

/// Lines, rows and lanes. The lines are short, or end anywhere in a tile, or need two merges by small groups.
fn axes(rng: &mut Rng) -> [usize; 3] {
    let lanes = [256, 256, 128, 512, rng.usize(2..40), rng.usize(2..700)][rng.usize(..6)];
    let len = [rng.usize(64..600), 4096, rng.usize(600..9000), rng.usize(9000..40_000)][rng.usize(..4)];
    [rng.usize(2..4 + 8000 / len), (len / lanes).max(2), lanes]
}

/// A new array that has only the axes that are marked.
fn table(
    case: &mut Case,
    rng: &mut Rng,
    body: &mut Stage,
    axes: [usize; 3],
    has: [bool; 3],
    dtype: DType,
) -> Value {
    let (mut affine, mut len) = (Affine { offset: 0, strides: vec![0; 3] }, 1);
    for axis in (0..3).rev().filter(|&axis| has[axis]) {
        affine.strides[axis] = len as i64;
        len *= axes[axis];
    }
    let buffer = case.input(dtype, len, || cast(Scalar::new(rng.f64() - 0.4), dtype));
    load(body, buffer, dtype, affine)
}

/// A value that is constant along each line: a scalar, a function of one, or one that is gathered.
fn scalar(case: &mut Case, rng: &mut Rng, body: &mut Stage, axes: [usize; 3], dtype: DType) -> Value {
    if rng.u32(0..4) == 0 {
        let buffer = case.input(dtype, axes[0], || cast(Scalar::new(rng.f64()), dtype));
        let at = index(body, Affine { offset: axes[0] as i64 - 1, strides: vec![-1, 0, 0] });
        return push(&mut body.tape, Op::Gather { buffer, at }, dtype);
    }
    let value = table(case, rng, body, axes, [true, false, false], dtype);
    case.parameters.push(cast(Scalar::new(1.0 + rng.f64()), dtype).word());
    let divisor = push(&mut body.tape, Op::Param(case.parameters.len() - 1), dtype);
    binary(&mut body.tape, Binary::Div, value, divisor)
}

fn factor(case: &mut Case, rng: &mut Rng, body: &mut Stage, axes: [usize; 3], dtype: DType) -> Value {
    let [row, lane] =
        [[true, true, false], [true, false, true]].map(|has| table(case, rng, body, axes, has, dtype));
    let other = match rng.u32(0..3) {
        0 => operand(case, rng, body, &axes, 1, dtype),
        _ => scalar(case, rng, body, axes, dtype),
    };
    let product = binary(&mut body.tape, Binary::Mul, row, lane);
    binary(&mut body.tape, Binary::Add, product, other)
}

/// The sine times the cosine of an angle that is often large enough to need their rare branch.
fn wave(body: &mut Stage, value: Value) -> Value {
    let (tape, dtype) = (&mut body.tape, DType::F64);
    let scale = constant(tape, Scalar::new(2e12));
    let angle = binary(tape, Binary::Mul, value, scale);
    let [sin, cos] =
        [Function::Sin, Function::Cos].map(|function| push(tape, Op::Maths(function, angle, angle), dtype));
    binary(tape, Binary::Mul, sin, cos)
}

/// Adds a fold of another kind.
fn add_stranger(rng: &mut Rng, pass: &mut Pass, x: Value, y: Value) {
    let tape = &mut pass.body.tape;
    let less = binary(tape, Binary::Lt, x, y);
    let (op, value) = match rng.u32(0..4) {
        0 => (if rng.bool() { Binary::Or } else { Binary::And }, less),
        1 => (Binary::Add, push(tape, Op::Cast(less), DType::I16)),
        2 => (Binary::Min, x),
        _ => (Binary::Max, y),
    };
    tape.outputs.push(value);
    pass.folds.push(Fold::Simple(op));
}

fn products(case: &mut Case, rng: &mut Rng, axes: [usize; 3], count: usize, dtype: DType) -> Pass {
    let mut pass = Pass { kept: axes[..1].into(), reduced: axes[1..].into(), ..Pass::default() };
    let mut factors: Vec<Value> =
        (0..rng.usize(1..4)).map(|_| factor(case, rng, &mut pass.body, axes, dtype)).collect();
    factors.push(scalar(case, rng, &mut pass.body, axes, dtype));
    if dtype == DType::F64 && rng.u32(0..4) == 0 {
        factors.push(wave(&mut pass.body, factors[0]));
    }
    let strangers = rng.u32(0..3) == 0;
    for number in 0..count {
        let [x, y] = [0, 1].map(|_| factors[rng.usize(..factors.len())]);
        if strangers && rng.usize(..count) < 3 {
            add_stranger(rng, &mut pass, x, y);
            continue;
        }
        let tape = &mut pass.body.tape;
        let (product, own) =
            (binary(tape, Binary::Mul, x, y), cast(Scalar::new(number as f64 / 64.0), dtype));
        let own = constant(tape, own);
        let term = binary(tape, Binary::Add, product, own);
        tape.outputs.push(if number == 3 { x } else { term });
        pass.folds.push(Fold::Simple(Binary::Add));
    }
    store_results(case, &mut pass);
    pass
}

pub fn random_wide_passes_match_under_every_tuning(engine: Engine) {
    for seed in seeds(10) {
        let (mut case, mut rng) = (Case::default(), Rng::with_seed(seed));
        let (axes, count) = (axes(&mut rng), [1, 2, 6, 11, 21, rng.usize(30..70)][rng.usize(..6)]);
        let dtype = [DType::F32, DType::F64, DType::F64][rng.usize(..3)];
        let mut pass = products(&mut case, &mut rng, axes, count, dtype);
        if rng.u32(0..4) == 0 {
            add_copy(&mut case, &mut rng, &mut pass);
        }
        check(&engine, seed, &mut rng, case, pass);
    }
}

/// There are more results than the least OpenCL allows arguments.
pub fn many_results_come_back_in_one_copy(engine: Engine) {
    let (mut case, mut rng, count) = (Case::default(), Rng::with_seed(1), 130);
    let pass = products(&mut case, &mut rng, [2, 3, 256], count, DType::F64);
    case.plan.passes.push(pass);
    assert!(engine.prepare(case.plan.clone().into()).unwrap().explain(0).contains("through local memory"));
    case.check(&engine, || false, "many results");
    let before = engine.gpu().counters();
    case.run(&engine, || false);
    let after = engine.gpu().counters();
    assert_eq!(after.allocations, before.allocations);
    assert_eq!(after.downloaded_bytes - before.downloaded_bytes, 16 * count as u64);
}

/// The third map reads what the first wrote, so the four make two launches.
pub fn small_maps_share_a_launch_unless_one_waits(engine: Engine) {
    let (mut case, mut rng) = (Case::default(), Rng::with_seed(1));
    let table = case.input(DType::F64, 300, || Scalar::new(0.5));
    case.plan.buffers[table].role = Role::Temporary;
    for (number, kept) in [vec![300], vec![3, 129], vec![300], vec![]].into_iter().enumerate() {
        let mut pass = Pass { kept, ..Pass::default() };
        add_copy(&mut case, &mut rng, &mut pass);
        if number == 0 {
            let value = operand(&mut case, &mut rng, &mut pass.finish, &[300], 1, DType::F64);
            pass.finish.tape.outputs.push(value);
            pass.sinks.push(Sink::Store(table));
        } else if number == 2 {
            let value = load(&mut pass.finish, table, DType::F64, dense(&[300]));
            pass.sinks.push(case.store(&mut pass.finish.tape, value, 300));
        }
        case.plan.passes.push(pass);
    }
    let before = engine.gpu().counters().launches;
    case.check(&engine, || rng.bool(), "small maps");
    assert_eq!(engine.gpu().counters().launches - before, 2);
}
