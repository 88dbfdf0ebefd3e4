//! The generic arithmetic of `isofold_fft_order` goes in; C functions with the same roundings come out.

use isofold_fft_order::{Complex, Float, butterfly, untangle};
use isofold_maths::Arith;
use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

/// The statements of one function, each of which names a value.
struct Body {
    double: bool,
    statements: RefCell<Vec<String>>,
}

/// The value that a statement names. A mask is a value that is 0 or 1.
#[derive(Clone, Copy)]
struct Value<'a> {
    body: &'a Body,
    number: usize,
}

impl Body {
    fn new(double: bool) -> Body {
        Body { double, statements: RefCell::default() }
    }

    fn value(&self, expression: String) -> Value<'_> {
        let mut statements = self.statements.borrow_mut();
        let number = statements.len();
        statements.push(format!("  const real v{number} = {expression};\n"));
        Value { body: self, number }
    }

    fn read(&self, name: &str) -> Complex<Value<'_>> {
        Complex::new(self.value(format!("{name}.x")), self.value(format!("{name}.y")))
    }

    /// The whole function, which ends by filling the array `z`.
    fn function(&self, head: &str, results: &[Complex<Value>]) -> String {
        let assign = |(at, z): (usize, &Complex<Value>)| format!("  z[{at}] = cx_of({}, {});\n", z.re, z.im);
        let ending: String = results.iter().enumerate().map(assign).collect();
        format!("{head} {{\n{}{ending}}}\n", self.statements.borrow().concat())
    }
}

impl std::fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "v{}", self.number)
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident $symbol:literal),*) => {$(
        impl $Trait for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.body.value(format!("{self} {} {other}", $symbol))
            }
        }
    )*};
}

operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/");
operators!(BitAnd bitand "!= 0 && 0 !=", BitOr bitor "!= 0 || 0 !=", BitXor bitxor "!=");

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.body.value(format!("-{self}"))
    }
}

impl Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.body.value(format!("{self} == 0"))
    }
}

impl Arith for Value<'_> {
    type Mask = Self;

    fn lit(self, value: f64) -> Self {
        self.body.value(match (self.body.double, value as f32) {
            (true, _) if value.is_finite() => format!("{value:e}"),
            (true, _) => format!("f64_of_bits({:#x}UL)", value.to_bits()),
            (false, value) if value.is_finite() => format!("{value:e}f"),
            (false, value) => format!("f32_of_bits({:#x}u)", value.to_bits()),
        })
    }
    fn fma(self, a: Self, b: Self) -> Self {
        self.body.value(format!("fma({self}, {a}, {b})"))
    }
    fn sqrt(self) -> Self {
        self.body.value(format!("sqrt({self})"))
    }
    fn abs(self) -> Self {
        self.body.value(format!("fabs({self})"))
    }
    fn floor(self) -> Self {
        self.body.value(format!("floor({self})"))
    }
    fn rint(self) -> Self {
        self.body.value(format!("rint({self})"))
    }
    fn less(self, other: Self) -> Self {
        self.body.value(format!("{self} < {other}"))
    }
    fn less_equal(self, other: Self) -> Self {
        self.body.value(format!("{self} <= {other}"))
    }
    fn equal(self, other: Self) -> Self {
        self.body.value(format!("{self} == {other}"))
    }
    fn select(mask: Self, yes: Self, no: Self) -> Self {
        mask.body.value(format!("{mask} != 0 ? {yes} : {no}"))
    }
}

/// A function of some complex numbers, for hooks to call.
pub trait Traced {
    /// Its value.
    fn eval<T: Arith>(&self, arguments: &[Complex<T>]) -> Complex<T>;
}

/// A function as C, in the precision of `T`: `cx name(cx, ...)`, with `count` arguments.
pub fn traced<T: Float>(name: &str, count: usize, function: &impl Traced) -> String {
    let (body, names) = (Body::new(size_of::<T>() == 8), (0..count).map(|at| format!("z{at}")));
    let Complex { re, im } = function.eval(&Vec::from_iter(names.clone().map(|name| body.read(&name))));
    let (parameters, statements) = (Vec::from_iter(names).join(", cx "), body.statements.borrow().concat());
    format!("INLINE cx {name}(cx {parameters}) {{\n{statements}  return cx_of({re}, {im});\n}}\n")
}

/// `times` and `untangle`.
pub(crate) fn arithmetic(double: bool) -> String {
    let body = Body::new(double);
    let product = body.read("z") * body.read("w");
    let (statements, re, im) = (body.statements.borrow().concat(), product.re, product.im);
    let times = format!("INLINE cx times(cx z, cx w) {{\n{statements}  return cx_of({re}, {im});\n}}\n");
    let body = Body::new(double);
    let channels = untangle(body.read("own"), body.read("mirror"), body.read("w"));
    times + &body.function("INLINE void untangle(cx own, cx mirror, cx w, cx* z)", &channels)
}

/// `butterfly_<radix>`, which works in place.
pub(crate) fn butterfly_of(radix: usize, double: bool) -> String {
    let body = Body::new(double);
    let element = |at: usize| body.read(&format!("z[{at}]"));
    macro_rules! by_radix {
        ($($radix:literal)*) => {
            match radix {
                $($radix => butterfly::<Value, $radix>(std::array::from_fn(element)).to_vec(),)*
                other => unreachable!("no leg has the radix {other}"),
            }
        };
    }
    body.function(&format!("PHASE void butterfly_{radix}(cx* z)"), &by_radix!(1 2 3 4 5 7 8 16 32))
}
