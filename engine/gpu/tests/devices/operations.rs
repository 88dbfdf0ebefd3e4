//! Every instruction of a tape, on every type that it takes.

use crate::build::{Case, awkward, binary, dense, load, push};
use fastrand::Rng;
use isofold_gpu::Engine;
use isofold_graph::plan::Pass;
use isofold_graph::tape::{Binary, Op, Tape, Unary, Value};
use isofold_maths::Function;
use isofold_types::DType;

const LEN: usize = 6001;

/// Checks a map that stores all that `compute` makes of three arrays.
fn check(engine: &Engine, dtype: DType, compute: impl Fn(&mut Tape, [Value; 3]) -> Vec<Value>) {
    let (mut case, mut rng) = (Case::default(), Rng::with_seed(1));
    let mut pass = Pass { kept: vec![LEN], ..Pass::default() };
    let operands = [(); 3].map(|()| {
        let buffer = case.input(dtype, LEN, || awkward(&mut rng, dtype));
        load(&mut pass.finish, buffer, dtype, dense(&[LEN]))
    });
    for value in compute(&mut pass.finish.tape, operands) {
        pass.sinks.push(case.store(&mut pass.finish.tape, value, LEN));
    }
    case.plan.passes.push(pass);
    case.check(engine, || false, dtype.name());
}

pub fn every_operation_matches_on_awkward_values(engine: Engine) {
    use {Binary::*, Unary::*};
    for dtype in DType::ALL.into_iter().filter(|&dtype| dtype != DType::Bool) {
        check(&engine, dtype, |tape, [a, b, c]| {
            let mut binaries = vec![Add, Sub, Mul, Div, Rem, Min, Max, Eq, Ne, Lt, Le];
            let mut unaries = vec![Neg];
            match dtype {
                DType::F32 | DType::F64 => unaries.extend([Abs, Sqrt, Floor, Ceil, Trunc, Rint]),
                DType::U8 => unaries.extend([Not, CountOnes]),
                DType::U16 | DType::U32 | DType::U64 => unaries.extend([Not, CountOnes, SwapBytes]),
                _ => unaries.extend([Not, Abs]),
            }
            binaries.extend([And, Or, Xor, Shl, Shr].into_iter().filter(|_| dtype.is_integer()));
            binaries.extend((dtype == DType::U64).then_some(Philox));
            let mut values: Vec<Value> = binaries.into_iter().map(|op| binary(tape, op, a, b)).collect();
            values.extend(unaries.into_iter().map(|op| push(tape, Op::Unary(op, a), dtype)));
            let (less, product) = (values[9], values[2]);
            values.extend([binary(tape, Add, product, c), push(tape, Op::Select(less, a, c), dtype)]);
            values.extend([push(tape, Op::Unary(Not, less), DType::Bool), push(tape, Op::Cast(less), dtype)]);
            let mut plain = a;
            if dtype.is_float() {
                values.push(push(tape, Op::Fma(a, b, c), dtype));
                plain = push(tape, Op::Unary(Canonical, a), dtype);
            }
            for to in DType::ALL.into_iter().filter(|&to| to != DType::Bool && to != dtype) {
                values.push(push(tape, Op::Cast(a), to));
                values.extend((to.size() == dtype.size()).then(|| push(tape, Op::Bitcast(plain), to)));
            }
            values
        });
    }
}

pub fn every_maths_function_matches(engine: Engine) {
    for dtype in [DType::F32, DType::F64] {
        check(&engine, dtype, |tape, [a, b, _]| {
            let call = |function: Function| {
                push(tape, Op::Maths(function, a, if function.arity() == 2 { b } else { a }), dtype)
            };
            Function::ALL.map(call).into()
        });
    }
}
