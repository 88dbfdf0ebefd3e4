use crate::program;
use isofold_graph::plan::{Plan, Role};
use isofold_graph::tape::Op;
use isofold_graph::{Argument, Program};
use isofold_types::{DType, Layout, Scalar};
use std::sync::Arc;

fn plan(text: &str) -> Arc<Plan> {
    let (program, arguments) = program(text).unwrap();
    program.plan(&arguments).unwrap().plan
}

#[test]
fn work_shares_passes() {
    let cases = [
        ("d = x - y; sum(d**2), max(abs(d)), argmax(d), fsum(x), mean(x)", 1, 0),
        ("i + sum(m + m, axis=0)", 1, 0),
        ("y[argmax(x)]", 1, 0),
        ("x + 1, y * 2", 1, 0),
        ("sum(x[i])", 1, 0),
        ("sum((x - mean(x))**2)", 2, 1),
        ("sum(x), sum(x * max(i))", 2, 1),
        ("c = sum(exp(t * y)); d = derivative(c, t); c, d, derivative(d, t)", 1, 0),
        ("mean(x), var(x), std(x), max(x)", 2, 1),
    ];
    for (text, passes, temporaries) in cases {
        let plan = plan(text);
        let stored = plan.buffers.iter().filter(|buffer| buffer.role == Role::Temporary).count();
        assert_eq!((plan.passes.len(), stored), (passes, temporaries), "{text}");
    }
}

#[test]
fn many_float_sums_share_a_pass() {
    let passes = |function: &str, count: usize| {
        plan(&(0..count).map(|n| format!("{function}(x + {n})")).collect::<Vec<_>>().join(", ")).passes.len()
    };
    assert_eq!([passes("sum", 80), passes("sum", 81), passes("max", 16), passes("max", 17)], [1, 2, 1, 2]);
}

#[test]
fn equal_work_is_done_once_and_views_need_no_gather() {
    let body = &plan("sum(exp(x + y) * exp(y + x))").passes[0].body.tape;
    assert_eq!(body.insts.iter().filter(|inst| matches!(inst.op, Op::Maths(..))).count(), 1);
    for text in [
        "sum(m.T.ravel())",
        "m.reshape(3, 2).T",
        "m.T.reshape(3, 2, 1)[::-1]",
        "m[:, ::-1].ravel().reshape(2, 3)",
    ] {
        let plan = plan(text);
        let mut insts = plan.passes[0].body.tape.insts.iter().chain(&plan.passes[0].finish.tape.insts);
        assert!(!insts.any(|inst| matches!(inst.op, Op::Gather { .. })), "{text}");
    }
    assert_eq!([plan("sum(x[i] * x[i + 1] + u)").tables(0), plan("sum(x)").tables(0)], [16, 0]);
    assert_eq!(plan("sum(m * 2)").passes[0].reduced, [6]);
}

#[test]
fn scalars_and_sizes_stay_out_of_the_tapes() {
    let program = Program::parse("mean(x * sqrt(s)), x[n:].sum() / n**2").unwrap();
    let arguments = |len, s: f64, n: i64| {
        [
            Argument::Array(Layout::dense(DType::F32, &[len])),
            Argument::Number(Scalar::new(s)),
            Argument::Number(Scalar::new(n)),
        ]
    };
    let [a, b] =
        [arguments(100, 2.0, 1), arguments(777, 3.0, 5)].map(|arguments| program.plan(&arguments).unwrap());
    for (a, b) in a.plan.passes.iter().zip(&b.plan.passes) {
        assert_eq!((&a.body.tape, &a.finish.tape), (&b.body.tape, &b.finish.tape));
    }
    assert!(a.parameters(&arguments(100, 9.0, 1)).unwrap().contains(&3f64.to_bits()));
    assert_eq!(a.parameters(&arguments(100, 2.0, 2)), None);
}
