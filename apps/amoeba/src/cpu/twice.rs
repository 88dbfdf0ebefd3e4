//! Two vectors as one. A pair term is a long chain of dependent steps, and two at once keep the processor busy.

use isofold_maths::{Arith, Lanes, Word};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

#[derive(Clone, Copy)]
pub(super) struct Twice<V>(pub V, pub V);

/// Methods that work on each half. `$plain` arguments go to both.
macro_rules! halves {
    ($(fn $name:ident($($other:ident),* $(; $plain:ident: $kind:ty)?) -> $result:ty;)+) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)* $(, $plain: $kind)?) -> $result {
            Twice(self.0.$name($($other.0),* $($plain)?), self.1.$name($($other.1),* $($plain)?))
        }
    )+};
}

macro_rules! operators {
    ($($Trait:ident $name:ident($($other:ident)?)),+) => {$(
        impl<V: $Trait<Output = V>> $Trait for Twice<V> {
            type Output = Self;

            halves! { fn $name($($other)?) -> Self; }
        }
    )+};
}

operators!(Add add(b), Sub sub(b), Mul mul(b), Div div(b), Neg neg(), BitAnd bitand(b), BitOr bitor(b), BitXor bitxor(b), Not not());

impl<V: Arith> Arith for Twice<V> {
    type Mask = Twice<V::Mask>;

    halves! {
        fn lit(; value: f64) -> Self;
        fn fma(a, b) -> Self;
        fn sqrt() -> Self;
        fn abs() -> Self;
        fn floor() -> Self;
        fn rint() -> Self;
        fn less(other) -> Self::Mask;
        fn less_equal(other) -> Self::Mask;
        fn equal(other) -> Self::Mask;
    }

    #[inline(always)]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Twice(V::select(mask.0, yes.0, no.0), V::select(mask.1, yes.1, no.1))
    }
}

impl<V: Lanes> Lanes for Twice<V> {
    const DOUBLE: bool = V::DOUBLE;
    type Bits = Twice<V::Bits>;

    halves! { fn bits() -> Self::Bits; }

    #[inline(always)]
    fn with_bits(bits: Self::Bits) -> Self {
        Twice(V::with_bits(bits.0), V::with_bits(bits.1))
    }

    #[inline(always)]
    fn rarely_each<const N: usize>(
        mask: Self::Mask,
        slow: impl FnOnce() -> [Self; N],
        mut usual: [Self; N],
    ) -> [Self; N] {
        // With no values, the halves' own method only says whether any lane needs the slow way.
        V::rarely_each(
            mask.0 | mask.1,
            #[inline(always)]
            || {
                for (usual, slow) in usual.iter_mut().zip(slow()) {
                    *usual = Self::select(mask, slow, *usual);
                }
                []
            },
            [],
        );
        usual
    }
}

impl<W: Word> Word for Twice<W> {
    halves! {
        fn lit(; value: u64) -> Self;
        fn plus(other) -> Self;
        fn minus(other) -> Self;
        fn left(; count: u32) -> Self;
        fn right(; count: u32) -> Self;
    }
}
