//! A function that is generic over `Real` goes in; C statements with the same roundings come out.
//!
//! A hand-written kernel wraps them in its own loads, loops and stores. They need the names of `isofold_gpu::DIALECT`.
//!
//! ```
//! use isofold_maths::Arith;
//!
//! let body = isofold_trace::Body::default();
//! let x = body.value::<false>("x[i]");
//! body.line(format!("y[i] = {};", x.fma(x, x.lit(0.5))));
//! assert_eq!(body.text(), "  const float v0 = x[i];\n  const float v1 = 5e-1f;\n  const float v2 = fma(v0, v0, v1);\n  y[i] = v2;\n");
//! ```

#![forbid(unsafe_code)]

use isofold_maths::{Arith, Lanes, Word};
use std::cell::{Cell, RefCell};
use std::fmt::{self, Display, Write};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

/// The statements of one function.
#[derive(Default)]
pub struct Body {
    text: RefCell<String>,
    names: Cell<usize>,
}

/// A variable of a body. It prints as its name.
#[derive(Clone, Copy)]
struct Name<'a> {
    body: &'a Body,
    number: usize,
}

/// A `double`, or else a `float`. It prints as its name.
#[derive(Clone, Copy)]
pub struct Value<'a, const DOUBLE: bool>(Name<'a>);

/// An unsigned integer of the same width.
#[derive(Clone, Copy)]
pub struct Bits<'a, const DOUBLE: bool>(Name<'a>);

/// The result of a comparison. It prints as its name.
#[derive(Clone, Copy)]
pub struct Truth<'a>(Name<'a>);

impl Body {
    /// Appends a statement.
    pub fn line(&self, statement: impl Display) {
        let _ = writeln!(self.text.borrow_mut(), "  {statement}");
    }

    /// The value of a C expression at this point.
    pub fn value<const DOUBLE: bool>(&self, expression: impl Display) -> Value<'_, DOUBLE> {
        Value(self.declare(if DOUBLE { "const double" } else { "const float" }, expression))
    }

    /// A constant, rounded to the width.
    pub fn literal<const DOUBLE: bool>(&self, value: f64) -> Value<'_, DOUBLE> {
        self.value(match (DOUBLE, value as f32) {
            (true, _) if value.is_finite() => format!("{value:e}"),
            (true, _) => format!("f64_of_bits({:#x}UL)", value.to_bits()),
            (false, value) if value.is_finite() => format!("{value:e}f"),
            (false, value) => format!("f32_of_bits({:#x}u)", value.to_bits()),
        })
    }

    /// All the statements so far.
    pub fn text(&self) -> String {
        self.text.borrow().clone()
    }

    fn declare(&self, kind: &str, expression: impl Display) -> Name<'_> {
        let name = Name { body: self, number: self.names.replace(self.names.get() + 1) };
        self.line(format_args!("{kind} {name} = {expression};"));
        name
    }

    fn bits<const DOUBLE: bool>(&self, expression: impl Display) -> Bits<'_, DOUBLE> {
        Bits(self.declare(if DOUBLE { "const u64" } else { "const u32" }, expression))
    }

    fn truth(&self, expression: impl Display) -> Truth<'_> {
        Truth(self.declare("const bool", expression))
    }
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.number)
    }
}

impl<const DOUBLE: bool> Display for Value<'_, DOUBLE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Display for Truth<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! operators {
    (@ [$($generics:tt)*] $kind:ty, $make:ident, $Trait:ident $method:ident $symbol:literal) => {
        impl<$($generics)*> $Trait for $kind {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.0.body.$make(format_args!("{} {} {}", self.0, $symbol, other.0))
            }
        }
    };
    ($generics:tt $kind:ty, $make:ident: $($Trait:ident $method:ident $symbol:literal),+) => {
        $(operators!(@ $generics $kind, $make, $Trait $method $symbol);)+
    };
}

operators!([const DOUBLE: bool] Value<'_, DOUBLE>, value: Add add "+", Sub sub "-", Mul mul "*", Div div "/");
operators!([const DOUBLE: bool] Bits<'_, DOUBLE>, bits: BitAnd bitand "&", BitOr bitor "|", BitXor bitxor "^");
operators!([] Truth<'_>, truth: BitAnd bitand "&&", BitOr bitor "||", BitXor bitxor "!=");

impl<const DOUBLE: bool> Neg for Value<'_, DOUBLE> {
    type Output = Self;

    fn neg(self) -> Self {
        self.0.body.value(format_args!("-{self}"))
    }
}

impl Not for Truth<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.0.body.truth(format_args!("!{self}"))
    }
}

impl<'a, const DOUBLE: bool> Arith for Value<'a, DOUBLE> {
    type Mask = Truth<'a>;

    fn lit(self, value: f64) -> Self {
        self.0.body.literal(value)
    }
    fn fma(self, a: Self, b: Self) -> Self {
        self.0.body.value(format_args!("fma({self}, {a}, {b})"))
    }
    fn sqrt(self) -> Self {
        self.0.body.value(format_args!("sqrt({self})"))
    }
    fn abs(self) -> Self {
        self.0.body.value(format_args!("fabs({self})"))
    }
    fn floor(self) -> Self {
        self.0.body.value(format_args!("floor({self})"))
    }
    fn rint(self) -> Self {
        self.0.body.value(format_args!("rint({self})"))
    }
    fn less(self, other: Self) -> Truth<'a> {
        self.0.body.truth(format_args!("{self} < {other}"))
    }
    fn less_equal(self, other: Self) -> Truth<'a> {
        self.0.body.truth(format_args!("{self} <= {other}"))
    }
    fn equal(self, other: Self) -> Truth<'a> {
        self.0.body.truth(format_args!("{self} == {other}"))
    }
    fn select(mask: Truth<'a>, yes: Self, no: Self) -> Self {
        mask.0.body.value(format_args!("{mask} ? {yes} : {no}"))
    }
}

impl<'a, const DOUBLE: bool> Lanes for Value<'a, DOUBLE> {
    const DOUBLE: bool = DOUBLE;
    type Bits = Bits<'a, DOUBLE>;

    fn bits(self) -> Self::Bits {
        self.0.body.bits(format_args!("bits_of_f{}({self})", if DOUBLE { 64 } else { 32 }))
    }
    fn with_bits(bits: Self::Bits) -> Self {
        bits.0.body.value(format_args!("f{}_of_bits({})", if DOUBLE { 64 } else { 32 }, bits.0))
    }
    fn rarely_each<const N: usize>(
        mask: Truth<'a>,
        slow: impl FnOnce() -> [Self; N],
        usual: [Self; N],
    ) -> [Self; N] {
        let body = mask.0.body;
        let results = usual.map(|usual| Value(body.declare(if DOUBLE { "double" } else { "float" }, usual)));
        body.line(format_args!("if ({mask}) {{"));
        results.iter().zip(slow()).for_each(|(result, slow)| body.line(format_args!("{result} = {slow};")));
        body.line("}");
        results
    }
}

impl<const DOUBLE: bool> Word for Bits<'_, DOUBLE> {
    fn lit(self, value: u64) -> Self {
        self.0.body.bits(if DOUBLE { format!("{value:#x}UL") } else { format!("{:#x}u", value as u32) })
    }
    fn plus(self, other: Self) -> Self {
        self.0.body.bits(format_args!("{} + {}", self.0, other.0))
    }
    fn minus(self, other: Self) -> Self {
        self.0.body.bits(format_args!("{} - {}", self.0, other.0))
    }
    fn left(self, count: u32) -> Self {
        self.0.body.bits(format_args!("{} << {count}", self.0))
    }
    fn right(self, count: u32) -> Self {
        self.0.body.bits(format_args!("{} >> {count}", self.0))
    }
}
