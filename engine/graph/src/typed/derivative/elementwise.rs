//! The slope of each operation on floats, given those of its operands. `None` is a slope that is always zero.

use crate::tape::{Binary, Op, Unary};
use crate::typed::{Id, Tensor};
use isofold_maths::Function;
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10, LOG2_E};

type Slope<'g> = Option<Tensor<'g>>;

pub(super) fn plus<'g>(a: Slope<'g>, b: Slope<'g>) -> Slope<'g> {
    a.into_iter().chain(b).reduce(|a, b| a + b)
}

fn minus<'g>(a: Slope<'g>, b: Slope<'g>) -> Slope<'g> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a - b),
        _ => a.or(b.map(|b| -b)),
    }
}

pub(super) fn times<'g>(factor: Tensor<'g>, slope: Tensor<'g>) -> Tensor<'g> {
    match slope.literal().map(|slope| slope.to_f64()) {
        Some(1.0) => factor,
        Some(-1.0) => -factor,
        _ => factor * slope,
    }
}

/// For a function that is finite where its derivative is not: it stays still there if its operand does.
fn times_steep<'g>(factor: Tensor<'g>, slope: Tensor<'g>) -> Tensor<'g> {
    if slope.literal().is_some() {
        return times(factor, slope);
    }
    let zero = slope.lit(0.0);
    (factor.unary(Unary::Abs).equal(factor.lit(f64::INFINITY)) & slope.equal(zero))
        .select(zero, factor * slope)
}

/// The slope of `y`, which `op` computes.
pub(super) fn slope_of_map<'g>(y: Tensor<'g>, op: &Op, slope: &dyn Fn(Id) -> Slope<'g>) -> Slope<'g> {
    op.operands().into_iter().find_map(slope)?;
    let (value, or_zero) = (|id: Id| y.graph.tensor(id), |id: Id| slope(id).unwrap_or_else(|| y.lit(0.0)));
    let scaled = |factor: Id, id: Id| slope(id).map(|slope| times(value(factor), slope));
    match *op {
        Op::Unary(Unary::Neg, a) => Some(-slope(a)?),
        Op::Unary(Unary::Abs, a) => {
            let (zero, x, dx) = (y.lit(0.0), value(a), slope(a)?);
            Some(zero.less(x).select(dx, x.less(zero).select(-dx, zero)))
        }
        Op::Unary(Unary::Sqrt, a) => Some(times_steep(y.lit(0.5) / y, slope(a)?)),
        Op::Unary(Unary::Canonical, a) => slope(a),
        Op::Binary(Binary::Add, a, b) => plus(slope(a), slope(b)),
        Op::Binary(Binary::Sub, a, b) => minus(slope(a), slope(b)),
        Op::Binary(Binary::Mul, a, b) => plus(scaled(b, a), scaled(a, b)),
        // All the derivatives of a quotient share one reciprocal.
        Op::Binary(Binary::Div, a, b) => {
            Some(times(y.lit(1.0) / value(b), minus(slope(a), scaled(y.id, b))?))
        }
        Op::Binary(Binary::Rem, a, b) => {
            minus(slope(a), slope(b).map(|db| times(((value(a) - y) / value(b)).unary(Unary::Rint), db)))
        }
        Op::Binary(Binary::Min | Binary::Max, a, b) => {
            let (da, db) = (or_zero(a), or_zero(b));
            Some(value(a).equal(value(b)).select((da + db) * y.lit(0.5), value(a).equal(y).select(da, db)))
        }
        Op::Fma(a, b, c) => plus(plus(scaled(b, a), scaled(a, b)), slope(c)),
        Op::Select(mask, yes, no) => Some(value(mask).select(or_zero(yes), or_zero(no))),
        Op::Cast(a) => Some(slope(a)?.cast(y.dtype())),
        Op::Maths(function, a, b) if function.arity() == 2 => {
            of_two(function, y, [value(a), value(b)], [slope(a), slope(b)])
        }
        Op::Maths(function, a, _) => Some(of_one(function, y, value(a), slope(a)?)),
        _ => None,
    }
}

fn of_one<'g>(function: Function, y: Tensor<'g>, x: Tensor<'g>, dx: Tensor<'g>) -> Tensor<'g> {
    let (one, root) = (y.lit(1.0), |square: Tensor<'g>| square.unary(Unary::Sqrt));
    let bell = || (-(x * x)).function(Function::Exp) * y.lit(FRAC_2_SQRT_PI);
    let factor = match function {
        Function::Cbrt => return times_steep(one / (y * y * y.lit(3.0)), dx),
        Function::Asin => return times_steep(one / root((one - x) * (one + x)), dx),
        Function::Acos => return times_steep(-one / root((one - x) * (one + x)), dx),
        Function::Acosh => return times_steep(one / (root(x - one) * root(x + one)), dx),
        Function::Exp => y,
        Function::Exp2 => y * y.lit(LN_2),
        Function::Expm1 => x.function(Function::Exp),
        Function::Log => one / x,
        Function::Log2 => y.lit(LOG2_E) / x,
        Function::Log10 => y.lit(1.0 / LN_10) / x,
        Function::Log1p => one / (one + x),
        Function::Sin => x.function(Function::Cos),
        Function::Cos => -x.function(Function::Sin),
        Function::Tan => one + y * y,
        Function::Atan => one / (one + x * x),
        Function::Sinh => x.function(Function::Cosh),
        Function::Cosh => x.function(Function::Sinh),
        Function::Tanh => {
            let sech = one / x.function(Function::Cosh);
            sech * sech
        }
        Function::Asinh => one / x.map(Op::Maths(Function::Hypot, x.id, one.id), x.dtype()),
        Function::Atanh => one / ((one - x) * (one + x)),
        Function::Erf => bell(),
        Function::Erfc => -bell(),
        Function::Pow | Function::Atan2 | Function::Hypot => unreachable!("{function:?} has two arguments"),
    };
    times(factor, dx)
}

fn of_two<'g>(
    function: Function,
    y: Tensor<'g>,
    [a, b]: [Tensor<'g>; 2],
    [da, db]: [Slope<'g>; 2],
) -> Slope<'g> {
    let apply = |function, a: Tensor<'g>, b: Tensor<'g>| a.map(Op::Maths(function, a.id, b.id), a.dtype());
    let unless_zero = |x: Tensor<'g>, factor| x.equal(x.lit(0.0)).select(x.lit(0.0), factor);
    match function {
        Function::Pow => plus(
            da.map(|da| times_steep(unless_zero(b, b * apply(Function::Pow, a, b - b.lit(1.0))), da)),
            db.map(|db| times(unless_zero(y, y * a.function(Function::Log)), db)),
        ),
        Function::Hypot => {
            plus(da.map(|da| times(unless_zero(y, a / y), da)), db.map(|db| times(unless_zero(y, b / y), db)))
        }
        _ => {
            let radius = apply(Function::Hypot, a, b);
            minus(da.map(|da| times(b / radius / radius, da)), db.map(|db| times(a / radius / radius, db)))
        }
    }
}
