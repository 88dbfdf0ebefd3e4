//! Random plans and their arguments, built without the planner so that they reach what it seldom emits.

use fastrand::Rng;
use isofold_graph::plan::{Affine, Buffer, Fold, Pass, Plan, Role, Sink, Stage};
use isofold_graph::tape::{Binary, Inst, Op, Tape, Unary, Value, cast};
use isofold_maths::Function;
use isofold_types::{DType, Scalar};

/// A plan with its arguments. Words keep the inputs aligned.
#[derive(Default)]
pub struct Case {
    pub plan: Plan,
    pub parameters: Vec<u64>,
    pub inputs: Vec<Vec<u64>>,
    pub outputs: usize,
}

impl Case {
    pub fn input(&mut self, dtype: DType, values: impl Iterator<Item = Scalar>) -> usize {
        let bytes: Vec<u8> =
            values.flat_map(|value| value.word().to_le_bytes().into_iter().take(dtype.size())).collect();
        self.plan.buffers.push(Buffer {
            dtype,
            len: bytes.len() / dtype.size(),
            role: Role::Input(self.inputs.len()),
        });
        self.inputs.push(bytemuck::pod_collect_to_vec(&bytes));
        self.plan.buffers.len() - 1
    }

    pub fn output(&mut self, dtype: DType, len: usize) -> usize {
        self.plan.buffers.push(Buffer { dtype, len, role: Role::Output(self.outputs) });
        self.outputs += 1;
        self.plan.buffers.len() - 1
    }
}

pub fn push(tape: &mut Tape, op: Op, dtype: DType) -> Value {
    tape.insts.push(Inst { op, dtype });
    Value(tape.insts.len() - 1)
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A value of one of several kinds: near 1, small and whole, widely spread, or any bits with many special ones.
fn scalar(rng: &mut Rng, dtype: DType, kind: u8) -> Scalar {
    let special = [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 5e-324, 1e-45, -1.0];
    match kind {
        0 | 1 if dtype.is_float() => cast(Scalar::new(1.0 + (rng.f64() - 0.5) / 64.0), dtype),
        2 => cast(Scalar::new(rng.i8(-3..9)), dtype),
        3 => cast(Scalar::new((rng.f64() - 0.5) * (1u128 << rng.u32(..100)) as f64 / 1e12), dtype),
        4 if rng.u8(..8) == 0 => cast(Scalar::new(pick(rng, &special)), dtype),
        _ => Scalar::from_word(dtype, if dtype == DType::Bool { rng.u64(..2) } else { rng.u64(..) }),
    }
}

/// Writes one random tape.
pub struct Writer<'a> {
    pub rng: &'a mut Rng,
    case: &'a mut Case,
    axes: &'a [usize],
    /// The axes in the order that most loads lay them out, from the adjacent one up.
    layout: &'a [usize],
    pub stage: Stage,
    /// The values that may be read here.
    pub live: Vec<Value>,
    /// If set, nearly all values have this type, and many loads are broadcast.
    pub usual: Option<DType>,
}

impl<'a> Writer<'a> {
    pub fn new(rng: &'a mut Rng, case: &'a mut Case, axes: &'a [usize], layout: &'a [usize]) -> Self {
        Writer { rng, case, axes, layout, stage: Stage::default(), live: Vec::new(), usual: None }
    }

    pub fn push(&mut self, op: Op, dtype: DType) -> Value {
        push(&mut self.stage.tape, op, dtype)
    }

    fn dtype(&mut self) -> DType {
        if let Some(usual) = self.usual.filter(|_| self.rng.u8(..12) > 0) {
            usual
        } else if self.rng.bool() {
            pick(self.rng, &[DType::F32, DType::F64])
        } else {
            pick(self.rng, &DType::ALL[1..])
        }
    }

    /// An affine function, and the length of a buffer that holds it.
    fn affine(&mut self) -> (usize, usize) {
        let (mut order, plain) = (self.layout.to_vec(), self.rng.u8(..3) > 0);
        if self.rng.u8(..5) == 0 {
            self.rng.shuffle(&mut order);
        }
        let (mut affine, mut span) = (Affine { offset: 0, strides: vec![0; self.axes.len()] }, 1);
        for axis in order.into_iter().filter(|&axis| axis < self.axes.len()) {
            let step = self.usual.map_or(1, |_| self.rng.i64(0..2));
            let stride: i64 = span * if plain { step } else { pick(self.rng, &[1, 1, 0, 0, -1, 2]) };
            let reach = stride.abs() * (self.axes[axis] as i64 - 1);
            affine.strides[axis] = stride;
            affine.offset += if stride < 0 { reach } else { 0 };
            span += reach + i64::from(!plain && self.rng.bool());
        }
        self.stage.affines.push(affine);
        (self.stage.affines.len() - 1, span as usize)
    }

    fn table(&mut self, dtype: DType, len: usize) -> usize {
        let kind = self.rng.u8(..6);
        self.case.input(dtype, (0..len).map(|_| scalar(self.rng, dtype, kind)))
    }

    fn leaf(&mut self) {
        let (dtype, kind) = (self.dtype(), self.rng.u8(..6));
        let word = scalar(self.rng, dtype, kind).word();
        let value = match self.rng.u8(..8) {
            0 => self.push(Op::Const(word), dtype),
            1 => {
                self.case.parameters.push(word);
                self.push(Op::Param(self.case.parameters.len() - 1), dtype)
            }
            2 => {
                let (at, _) = self.affine();
                self.push(Op::Index(at), DType::I64)
            }
            _ => {
                let (at, len) = self.affine();
                let buffer = self.table(dtype, len);
                self.push(Op::Load { buffer, at }, dtype)
            }
        };
        self.live.push(value);
    }

    /// A live value, most likely a recent one.
    pub fn any(&mut self) -> (Value, DType) {
        let back = self.rng.usize(..self.live.len()).min(self.rng.usize(..self.live.len()));
        let value = self.live[self.live.len() - 1 - back];
        (value, self.stage.tape.dtype(value))
    }

    pub fn of_type(&mut self, dtype: DType) -> Value {
        let (value, from) = self.any();
        match dtype {
            _ if from == dtype => value,
            DType::Bool => {
                let (other, op) =
                    (self.of_type(from), pick(self.rng, &[Binary::Eq, Binary::Ne, Binary::Lt, Binary::Le]));
                self.push(Op::Binary(op, value, other), dtype)
            }
            _ => self.push(Op::Cast(value), dtype),
        }
    }

    /// The value with its NaNs made alike, for a use that can tell them apart.
    pub fn seen(&mut self, value: Value) -> Value {
        let dtype = self.stage.tape.dtype(value);
        if dtype.is_float() { self.push(Op::Unary(Unary::Canonical, value), dtype) } else { value }
    }

    fn operation(&mut self, counts: &[Value], mask: Value) {
        use {Binary::*, Unary::*};
        let (a, mut dtype) = self.any();
        let (b, float) = (self.of_type(dtype), dtype.is_float());
        let kind = self.rng.u8(..16);
        // Loops and gathers leave machine code little to do.
        let op = match if self.usual.is_some() && matches!(kind, 2 | 3) && self.rng.u8(..8) > 0 {
            5
        } else {
            kind
        } {
            0 => Op::Select(self.of_type(DType::Bool), a, b),
            1 => {
                dtype = self.dtype();
                Op::Cast(a)
            }
            2 if counts.len() > 1 => return self.repeat(counts, mask),
            3 => {
                let (place, buffer) = (self.of_type(DType::I64), self.table(dtype, 8));
                Op::Gather { buffer, at: self.push(Op::Binary(And, place, mask), DType::I64) }
            }
            _ if dtype == DType::Bool && self.rng.u8(..4) == 0 => Op::Unary(Not, a),
            _ if dtype == DType::Bool => Op::Binary(pick(self.rng, &[And, Or, Xor]), a, b),
            4 => {
                dtype = dtype.unsigned();
                Op::Bitcast(self.seen(a))
            }
            5 if float => Op::Maths(pick(self.rng, &Function::ALL), a, b),
            6 | 7 if float => Op::Fma(a, b, self.of_type(dtype)),
            8 | 9 if float => Op::Unary(pick(self.rng, &[Neg, Abs, Sqrt, Floor, Ceil, Trunc, Rint]), a),
            _ if float => {
                Op::Binary(pick(self.rng, &[Add, Add, Sub, Sub, Mul, Mul, Div, Div, Min, Max, Rem]), a, b)
            }
            5 if dtype == DType::U64 => Op::Binary(Philox, a, b),
            6 | 7 if dtype.is_signed() => Op::Unary(pick(self.rng, &[Neg, Not, Abs]), a),
            6 | 7 => Op::Unary(pick(self.rng, &[Neg, Not, CountOnes, SwapBytes]), a),
            _ => {
                Op::Binary(pick(self.rng, &[Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr]), a, b)
            }
        };
        let value = self.push(op, dtype);
        self.live.push(value);
    }

    fn repeat(&mut self, counts: &[Value], mask: Value) {
        let mut variables = Vec::new();
        for _ in 0..self.rng.usize(1..4) {
            let (first, dtype) = self.any();
            variables.push(self.push(Op::Var(first), dtype));
        }
        self.live.extend(&variables);
        let (outside, rounds) = (self.live.len(), pick(self.rng, counts));
        let round = self.push(Op::Repeat(rounds), DType::I64);
        self.live.push(round);
        for _ in 0..self.rng.usize(1..6) {
            self.operation(&counts[1..], mask);
            if self.rng.u8(..4) == 0 {
                let holds = self.of_type(DType::Bool);
                self.push(Op::While(holds), DType::Bool);
            }
        }
        let updates =
            variables.into_iter().map(|variable| (variable, self.of_type(self.stage.tape.dtype(variable))));
        let end = Op::End(updates.collect());
        self.push(end, DType::Bool);
        self.live.truncate(outside);
    }

    pub fn compute(&mut self, leaves: usize, operations: usize) {
        (0..leaves).for_each(|_| self.leaf());
        if operations > 0 {
            let [mask, counts @ ..] = [7, 0, 2, 3].map(|word| self.push(Op::Const(word), DType::I64));
            (0..operations).for_each(|_| self.operation(&counts, mask));
        }
    }

    pub fn fold(&mut self) -> Fold {
        use Binary::*;
        let (value, dtype) = self.any();
        self.stage.tape.outputs.push(value);
        match self.rng.u8(..8) {
            _ if dtype == DType::Bool => Fold::Simple(pick(self.rng, &[And, Or, Xor])),
            0 => Fold::ArgMin,
            1 => Fold::ArgMax,
            2 => {
                let (second, other) = self.any();
                self.stage.tape.outputs.push(second);
                Fold::Custom(lopsided(dtype, other))
            }
            3 | 4 if dtype.is_float() => Fold::Exact,
            _ if dtype.is_float() => Fold::Simple(pick(self.rng, &[Add, Add, Add, Mul, Min, Max])),
            _ => Fold::Simple(pick(self.rng, &[Add, Mul, Min, Max, And, Or, Xor])),
        }
    }

    fn sink(&mut self, value: Value, lines: usize) -> Sink {
        if self.rng.u8(..8) > 0 {
            let value = self.seen(value);
            self.stage.tape.outputs.push(value);
            return Sink::Store(self.case.output(self.stage.tape.dtype(value), lines));
        }
        let (len, weight) = (pick(self.rng, &[1, 10, 3000]), self.push(Op::Cast(value), DType::I64));
        let (any, bins) = (self.of_type(DType::I64), self.push(Op::Const(len as u64), DType::I64));
        let place = self.push(Op::Binary(Binary::Rem, any, bins), DType::I64);
        self.stage.tape.outputs.extend([place, weight]);
        Sink::Scatter(self.case.output(DType::I64, len))
    }
}

/// A reducer that neither commutes nor associates, so that any other order, and any padding, shows.
fn lopsided(first: DType, second: DType) -> Tape {
    let mut tape = Tape::default();
    let [a, _, c, d] = [0, 1, 2, 3].map(|i| push(&mut tape, Op::Input(i), [first, second][i % 2]));
    let twice = push(&mut tape, Op::Binary(Binary::Add, a, a), first);
    let difference = push(&mut tape, Op::Binary(Binary::Sub, twice, c), first);
    tape.outputs = vec![difference, d];
    tape
}

/// Axes of at most `limit` elements in all, with lengths near the edges of vectors, rows and tiles.
fn axes(rng: &mut Rng, count: usize, mut limit: usize) -> Vec<usize> {
    let mut axes = Vec::new();
    while axes.len() < count && limit >= 2 {
        let edge = pick(rng, &[3, 3, 8, 16, 64, 128, 256, 1024, 4096, 8192, 12288]) + rng.usize(..3) - 1;
        let len = if edge <= limit && rng.bool() {
            edge
        } else {
            rng.usize(2..=limit.min(2 << rng.clone().u32(..16)))
        };
        axes.push(len);
        limit /= len;
    }
    rng.shuffle(&mut axes);
    axes
}

/// One random pass. Small grids get long tapes, and large ones short tapes.
pub fn case(seed: u64) -> Case {
    let (rng, mut case) = (&mut Rng::with_seed(seed), Case::default());
    let (limit, operations) = pick(rng, &[(600, 40), (600, 12), (8000, 3), (30_000, 0)]);
    let count = pick(rng, &[0, 1, 1, 2, 2, 2, 2, 3, 3, 4]);
    let all = axes(rng, count, limit);
    let (kept, reduced) = all.split_at(rng.usize(..=all.len()));
    let mut layout: Vec<usize> = (0..all.len()).rev().collect();
    if rng.bool() {
        rng.shuffle(&mut layout);
    }
    let mut pass = Pass { kept: kept.into(), reduced: reduced.into(), ..Pass::default() };
    if !reduced.is_empty() || rng.u8(..8) == 0 {
        let mut body = Writer::new(rng, &mut case, &all, &layout);
        body.compute(1 + operations / 3, operations);
        pass.folds = (0..body.rng.usize(1..3)).map(|_| body.fold()).collect();
        pass.body = body.stage;
    }
    finished(rng, case, pass, &layout, operations)
}

/// Gives a pass a random finish, which shows every fold's result, and adds it to the plan.
pub fn finished(rng: &mut Rng, mut case: Case, mut pass: Pass, layout: &[usize], operations: usize) -> Case {
    let (mut results, mut first) = (pass.body.tape.output_dtypes(), 0);
    for fold in &pass.folds {
        if matches!(fold, Fold::ArgMin | Fold::ArgMax) {
            results[first] = DType::I64;
        }
        first += fold.width();
    }
    let mut finish = Writer::new(rng, &mut case, &pass.kept, layout);
    finish.live = results.iter().enumerate().map(|(i, &dtype)| finish.push(Op::Input(i), dtype)).collect();
    finish.compute(1 + operations / 3, operations);
    let shown = finish
        .live
        .iter()
        .enumerate()
        .filter(|(i, _)| *i < results.len() || (finish.live.len() - 1 - i).is_multiple_of(5));
    let shown: Vec<Value> = shown.map(|(_, &value)| value).collect();
    pass.sinks = shown.into_iter().map(|value| finish.sink(value, pass.lines())).collect();
    pass.finish = finish.stage;
    case.plan.passes.push(pass);
    case
}
