//! What a run costs, reports and refuses.

use crate::build::{Case, binary, dense, index, load, push};
use isofold_gpu::{Engine, Error, Source, Target};
use isofold_graph::plan::{Affine, Fold, Observer, Pass};
use isofold_graph::tape::{Binary, Op};
use isofold_types::{DType, Scalar};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The exact sum of `len` ones, each times a parameter.
fn scaled_sum(len: usize, scale: f64) -> Case {
    let mut case = Case { parameters: vec![scale.to_bits()], ..Case::default() };
    let mut pass = Pass { reduced: vec![len], folds: vec![Fold::Exact], ..Pass::default() };
    let buffer = case.input(DType::F64, len, || Scalar::new(1.0));
    let (x, scale) = (
        load(&mut pass.body, buffer, DType::F64, dense(&[len])),
        push(&mut pass.body.tape, Op::Param(0), DType::F64),
    );
    pass.body.tape.outputs = vec![binary(&mut pass.body.tape, Binary::Mul, x, scale)];
    let sum = push(&mut pass.finish.tape, Op::Input(0), DType::F64);
    pass.sinks.push(case.store(&mut pass.finish.tape, sum, 1));
    case.plan.passes.push(pass);
    case
}

fn run(engine: &Engine, case: &Case, host: &dyn Observer) -> Result<f64, Error> {
    let mut sum = [0; 8];
    let prepared = engine.prepare(case.plan.clone().into())?;
    prepared.run(&case.parameters, &[Source::Host(&case.inputs[0])], &mut [Target::Host(&mut sum)], host)?;
    Ok(f64::from_le_bytes(sum))
}

pub fn a_repeated_run_allocates_and_compiles_nothing(engine: Engine) {
    assert_eq!(run(&engine, &scaled_sum(100_000, 2.0), &()).unwrap(), 200_000.0);
    let before = engine.gpu().counters();
    assert_eq!(run(&engine, &scaled_sum(100_000, 3.0), &()).unwrap(), 300_000.0);
    assert_eq!(engine.gpu().counters().allocations, before.allocations);
    assert_eq!(run(&engine, &scaled_sum(77_777, 0.5), &()).unwrap(), 38_888.5);
    let after = engine.gpu().counters();
    assert_eq!((after.compilations, after.disk_hits), (before.compilations, before.disk_hits));
}

struct Counter {
    done: AtomicU64,
    limit: u64,
}

impl Observer for Counter {
    fn advance(&self, elements: u64) -> bool {
        self.done.fetch_add(elements, Relaxed) + elements <= self.limit
    }
}

/// The terms overflow two doubles, so a run that is stopped leaves digits behind.
pub fn progress_is_reported_and_a_run_can_be_stopped(engine: Engine) {
    let len = 10_000_001;
    let hasty = Counter { done: 0.into(), limit: 0 };
    assert!(matches!(run(&engine, &scaled_sum(len, f64::MAX), &hasty), Err(Error::Stopped)));
    assert!(hasty.done.into_inner() < len as u64 / 2);
    let patient = Counter { done: 0.into(), limit: u64::MAX };
    assert_eq!(run(&engine, &scaled_sum(len, -f64::MAX / 1e3), &patient).unwrap(), f64::NEG_INFINITY);
    assert_eq!(patient.done.into_inner(), len as u64);
}

pub fn short_arguments_are_refused(engine: Engine) {
    let mut case = scaled_sum(10, 1.0);
    case.inputs[0].pop();
    assert_eq!(run(&engine, &case, &()).unwrap_err().to_string(), "argument 0 has 79 bytes, and needs 80");
    case.parameters.clear();
    assert!(matches!(run(&engine, &case, &()), Err(Error::TooShort { given: 0, needed: 8, .. })));
}

pub fn arrays_come_back_as_they_went(engine: Engine) {
    let mut rng = fastrand::Rng::with_seed(1);
    for (len, seed) in [(0, 0), (1, 0), (70_001, 0), (20_000_003, 0), (70_001, 1), (3_000_001, 2)] {
        let engine = engine.clone().with_tuning(seed);
        let (mut bytes, mut back) = (vec![0; len], vec![0; len]);
        rng.fill(&mut bytes);
        engine.download(&engine.upload(&bytes).unwrap(), &mut back).unwrap();
        assert!(back == bytes, "{len} bytes");
    }
}

pub fn more_than_2_to_the_32_elements_are_counted(engine: Engine) {
    let (mut case, len) = (Case::default(), (1 << 32) + 4099);
    let mut pass =
        Pass { reduced: vec![len], folds: vec![Fold::Simple(Binary::Add), Fold::ArgMax], ..Pass::default() };
    pass.body.tape.outputs = vec![index(&mut pass.body, Affine { offset: 0, strides: vec![1] }); 2];
    for number in 0..2 {
        let value = push(&mut pass.finish.tape, Op::Input(number), DType::I64);
        pass.sinks.push(case.store(&mut pass.finish.tape, value, 1));
    }
    case.plan.passes.push(pass);
    let wanted = [(len as u128 * (len as u128 - 1) / 2) as u64, len as u64 - 1];
    assert_eq!(case.run(&engine, || false), wanted.map(u64::to_le_bytes));
}
