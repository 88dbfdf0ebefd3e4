//! The traced array's reductions, over the whole of it or along axes.

use super::trace::{call, lambda, literal, tuple, unpack};
use super::{Expr, Literal, Operand};

/// One axis, or an array or slice of them. A negative one counts from the last.
pub trait Axes {
    /// The axes in the kernel being traced.
    fn axes(self) -> Expr;
}

impl<T: Operand> Axes for T {
    fn axes(self) -> Expr {
        self.expr()
    }
}

impl<T: Operand, const N: usize> Axes for [T; N] {
    fn axes(self) -> Expr {
        tuple(self.map(Operand::expr))
    }
}

impl<T: Operand + Copy> Axes for &[T] {
    fn axes(self) -> Expr {
        tuple(self.iter().map(|axis| axis.expr()))
    }
}

/// An array about to be reduced along some axes. [`Expr::along`] makes one.
#[derive(Clone, Copy, Debug)]
#[must_use = "call a reduction, such as `sum`, on it"]
pub struct Reduction {
    x: Expr,
    axes: Option<Expr>,
    keepdims: bool,
}

impl Reduction {
    /// Keeps the reduced axes, with length 1, so that the result broadcasts against the array.
    pub fn keepdims(self) -> Reduction {
        Reduction { keepdims: true, ..self }
    }

    fn call(self, name: &str, positional: &[Expr], named: &[(&str, Expr)]) -> Expr {
        let axes = self.axes.unwrap_or_else(|| literal(Literal::None));
        call(name, positional, &[named, &[("axis", axes), ("keepdims", self.keepdims.expr())]].concat())
    }

    /// Like [`Expr::reduce`], for each line.
    pub fn reduce(self, identity: impl Operand, combine: impl FnOnce(Expr, Expr) -> Expr) -> Expr {
        self.call("reduce", &[lambda(2, |sides| combine(sides[0], sides[1])), self.x, identity.expr()], &[])
    }

    /// Like [`Expr::reduce_tuple`], for each line. This array is the first member, and `others` are the rest.
    pub fn reduce_with<const N: usize>(
        self,
        others: &[Expr],
        identity: [Expr; N],
        combine: impl FnOnce([Expr; N], [Expr; N]) -> [Expr; N],
    ) -> [Expr; N] {
        let combine = lambda(2, |sides| tuple(combine(unpack(sides[0]), unpack(sides[1]))));
        unpack(self.call("reduce", &[combine, tuple([&[self.x], others].concat()), tuple(identity)], &[]))
    }
}

impl Expr {
    /// Makes the next reduction run along these axes: `x.along(0).sum()`.
    pub fn along(self, axes: impl Axes) -> Reduction {
        Reduction { axes: Some(axes.axes()), ..self.whole() }
    }

    fn whole(self) -> Reduction {
        Reduction { x: self, axes: None, keepdims: false }
    }

    /// Combines all the elements, in the promised order, with a commutative and associative function.
    ///
    /// `identity` is the result for an empty array, and meets no element. `combine` may use the kernel's scalars
    /// and [`take`](Self::take) from its arrays.
    pub fn reduce(self, identity: impl Operand, combine: impl FnOnce(Expr, Expr) -> Expr) -> Expr {
        self.whole().reduce(identity, combine)
    }

    /// Like [`reduce`](Self::reduce), over tuples with a member from each of these arrays.
    pub fn reduce_tuple<const N: usize>(
        members: [Expr; N],
        identity: [Expr; N],
        combine: impl FnOnce([Expr; N], [Expr; N]) -> [Expr; N],
    ) -> [Expr; N] {
        const { assert!(N > 0, "a tuple has one member or more") };
        members[0].whole().reduce_with(&members[1..], identity, combine)
    }
}

macro_rules! reductions {
    ($($method:ident($($ddof:ident)?) $doc:literal)*) => {
        impl Reduction {$(
            #[doc = $doc]
            pub fn $method(self $(, $ddof: impl Operand)?) -> Expr {
                self.call(stringify!($method), &[self.x], &[$(("ddof", $ddof.expr()))?])
            }
        )*}
        impl Expr {$(
            #[doc = $doc]
            pub fn $method(self $(, $ddof: impl Operand)?) -> Expr {
                self.whole().$method($($ddof)?)
            }
        )*}
    };
}

reductions! {
    sum() "The sum, in the promised order. Integers and bools are summed in 64 bits."
    fsum() "The exact sum, rounded once."
    prod() "The product, in the promised order."
    min() "The least element; NaN if there is one."
    max() "The greatest element; NaN if there is one."
    argmin() "The place of the first least element, or of the first NaN."
    argmax() "The place of the first greatest element, or of the first NaN."
    any() "Whether any element is not zero."
    all() "Whether no element is zero."
    count_nonzero() "The number of elements that are not zero."
    mean() "The sum over the number of elements."
    var(ddof) "The sum of the squared deviations from the mean, over the number of elements less `ddof`."
    std(ddof) "The square root of `var`."
    norm() "The square root of the sum of squares."
    nansum() "`sum`, with NaN counted as 0."
    nanfsum() "`fsum`, with NaN counted as 0."
    nanprod() "`prod`, with NaN counted as 1."
    nanmin() "`min` of the elements that are not NaN."
    nanmax() "`max` of the elements that are not NaN."
    nanargmin() "`argmin` of the elements that are not NaN."
    nanargmax() "`argmax` of the elements that are not NaN."
    nanmean() "`mean` of the elements that are not NaN."
    nanvar(ddof) "`var` of the elements that are not NaN."
    nanstd(ddof) "`std` of the elements that are not NaN."
}
