//! Small tools that build plans and their data, and compare a device with the reference.

use fastrand::Rng;
use isofold_gpu::{Engine, Source, Target};
use isofold_graph::plan::{Affine, Buffer, Plan, Role, Sink, Stage, reference};
use isofold_graph::tape::{Binary, Inst, Op, Tape, Unary, Value, cast};
use isofold_types::{DType, Scalar};

pub fn push(tape: &mut Tape, op: Op, dtype: DType) -> Value {
    tape.insts.push(Inst { op, dtype });
    Value(tape.insts.len() - 1)
}

pub fn binary(tape: &mut Tape, op: Binary, a: Value, b: Value) -> Value {
    let dtype = if op.compares() { DType::Bool } else { tape.dtype(a) };
    push(tape, Op::Binary(op, a, b), dtype)
}

pub fn constant(tape: &mut Tape, value: Scalar) -> Value {
    push(tape, Op::Const(value.word()), value.dtype())
}

pub fn index(stage: &mut Stage, affine: Affine) -> Value {
    stage.affines.push(affine);
    push(&mut stage.tape, Op::Index(stage.affines.len() - 1), DType::I64)
}

pub fn load(stage: &mut Stage, buffer: usize, dtype: DType, affine: Affine) -> Value {
    stage.affines.push(affine);
    push(&mut stage.tape, Op::Load { buffer, at: stage.affines.len() - 1 }, dtype)
}

/// Any bits, or else a value at some edge.
pub fn awkward(rng: &mut Rng, dtype: DType) -> Scalar {
    let edges = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        7.0,
        8.0,
        31.0,
        32.0,
        63.0,
        64.0,
        255.5,
        1e-40,
        5e-324,
        f64::INFINITY,
        f64::NAN,
    ];
    let sign = if rng.bool() { 1.0 } else { -1.0 };
    match rng.u32(0..4) {
        0 => Scalar::from_word(dtype, rng.u64(..)),
        1 => cast(Scalar::new(sign * edges[rng.usize(..edges.len())]), dtype),
        2 => cast(Scalar::new(sign * ((1u128 << rng.u32(0..66)) as f64 - f64::from(rng.u8(0..2)))), dtype),
        _ => cast(Scalar::new(sign * rng.f64() * 40.0), dtype),
    }
}

/// A plan and its arguments.
#[derive(Default)]
pub struct Case {
    pub plan: Plan,
    pub parameters: Vec<u64>,
    pub inputs: Vec<Vec<u8>>,
}

impl Case {
    pub fn input(&mut self, dtype: DType, len: usize, mut value: impl FnMut() -> Scalar) -> usize {
        self.plan.buffers.push(Buffer { dtype, len, role: Role::Input(self.inputs.len()) });
        self.inputs.push(
            (0..len).flat_map(|_| value().word().to_le_bytes().into_iter().take(dtype.size())).collect(),
        );
        self.plan.buffers.len() - 1
    }

    pub fn output(&mut self, dtype: DType, len: usize) -> usize {
        self.plan.buffers.push(Buffer { dtype, len, role: Role::Output(self.blank_outputs().len()) });
        self.plan.buffers.len() - 1
    }

    /// Makes a value of a finish a result.
    pub fn store(&mut self, tape: &mut Tape, mut value: Value, lines: usize) -> Sink {
        let dtype = tape.dtype(value);
        if dtype.is_float() {
            value = push(tape, Op::Unary(Unary::Canonical, value), dtype);
        }
        tape.outputs.push(value);
        Sink::Store(self.output(dtype, lines))
    }

    pub fn blank_outputs(&self) -> Vec<Vec<u8>> {
        let outputs = self.plan.buffers.iter().filter(|buffer| matches!(buffer.role, Role::Output(_)));
        outputs.map(|buffer| vec![0xA5; buffer.bytes()]).collect()
    }

    /// The results, with those arrays on the device for which `resident` says so.
    pub fn run(&self, engine: &Engine, mut resident: impl FnMut() -> bool) -> Vec<Vec<u8>> {
        let mut outputs = self.blank_outputs();
        let mut place = |bytes: &Vec<u8>| resident().then(|| engine.upload(bytes).unwrap());
        let uploaded: Vec<_> = self.inputs.iter().map(&mut place).collect();
        let reserved: Vec<_> = outputs.iter().map(&mut place).collect();
        let sources = uploaded.iter().zip(&self.inputs);
        let sources: Vec<_> = sources
            .map(|(buffer, bytes)| buffer.as_ref().map_or(Source::Host(bytes), Source::Resident))
            .collect();
        let targets = reserved.iter().zip(&mut outputs);
        let mut targets: Vec<_> = targets
            .map(|(buffer, bytes)| buffer.as_ref().map_or(Target::Host(bytes), Target::Resident))
            .collect();
        let prepared = engine.prepare(self.plan.clone().into()).unwrap();
        prepared.run(&self.parameters, &sources, &mut targets, &()).unwrap_or_else(|error| panic!("{error}"));
        for (buffer, bytes) in reserved.iter().zip(&mut outputs) {
            buffer.iter().for_each(|buffer| engine.download(buffer, bytes).unwrap());
        }
        outputs
    }

    pub fn check(&self, engine: &Engine, resident: impl FnMut() -> bool, label: &str) {
        let mut wanted = self.blank_outputs();
        let inputs: Vec<&[u8]> = self.inputs.iter().map(Vec::as_slice).collect();
        reference::run(
            &self.plan,
            &self.parameters,
            &inputs,
            &mut wanted.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(),
        );
        let got = self.run(engine, resident);
        for buffer in &self.plan.buffers {
            let Role::Output(result) = buffer.role else { continue };
            for at in 0..buffer.len {
                let [got, wanted] = [&got, &wanted]
                    .map(|all| Scalar::read(buffer.dtype, &all[result][at * buffer.dtype.size()..]));
                assert_eq!(
                    got,
                    wanted,
                    "{label}: element {at} of result {result} of\n{}",
                    self.plan.describe_pass(0)
                );
            }
        }
    }
}

/// Adjacent elements in C order.
pub fn dense(axes: &[usize]) -> Affine {
    Affine {
        offset: 0,
        strides: isofold_types::dense_strides(axes).into_iter().map(|stride| stride as i64).collect(),
    }
}
