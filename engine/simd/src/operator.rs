//! The native vector of each element type, and the operators that folds and chains apply to vectors.

use bytemuck::Pod;
use fearless_simd::{SimdFloatElement, SimdIntElement, prelude::*};

/// An element type that has vectors.
pub(crate) trait Lane: Pod + PartialOrd {
    type Vector<S: Simd>: SimdBase<S, Element = Self>;
}

/// An integer type, with its vectors seen as integers.
pub(crate) trait Integer: Lane + SimdIntElement {
    type Integers<S: Simd>: SimdInt<S, Element = Self>;
}

/// A float type, with its vectors seen as floats.
pub(crate) trait Float: Lane + SimdFloatElement + Into<f64> {
    type Floats<S: Simd>: SimdFloat<S, Element = Self>;
    /// The one NaN that results may hold.
    const CANONICAL: Self;
}

macro_rules! lanes {
    ($kind:ident, $view:ident: $($ty:ty, $vector:ident $(, $nan:expr)?;)*) => {$(
        impl Lane for $ty {
            type Vector<S: Simd> = S::$vector;
        }
        impl $kind for $ty {
            type $view<S: Simd> = S::$vector;
            $(const CANONICAL: Self = <$ty>::from_bits($nan);)?
        }
    )*};
}

lanes!(Integer, Integers: i8, i8s; i16, i16s; i32, i32s; i64, i64s; u8, u8s; u16, u16s; u32, u32s; u64, u64s;);
lanes!(Float, Floats: f32, f32s, 0x7FC0_0000; f64, f64s, 0x7FF8_0000_0000_0000;);

/// The vector at element `at`.
#[inline(always)]
pub(crate) fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element], at: usize) -> V {
    V::from_slice(simd, &values[at..][..V::LEN])
}

/// Writes a vector at element `at`.
#[inline(always)]
pub(crate) fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..][..V::LEN]);
}

/// The bits of the lesser value, found both ways round. The two differ only for zeros and NaNs.
#[inline(always)]
fn both_ways<S: Simd, V: SimdFloat<S>>(a: V, b: V, a_wins: V::Mask, b_wins: V::Mask) -> [V::Bits; 2] {
    [a_wins.select(a, b).bitcast(), b_wins.select(b, a).bitcast()]
}

/// The lesser float. Joining the bits keeps a NaN a NaN, and puts -0 below +0.
#[inline(always)]
pub(crate) fn minimum<S: Simd, V: SimdFloat<S>>(a: V, b: V) -> V {
    let [p, q] = both_ways(a, b, a.simd_lt(b), b.simd_lt(a));
    (p | q).bitcast()
}

/// The greater float: as [`minimum`], but the sign stays set only if both have it.
#[inline(always)]
pub(crate) fn maximum<S: Simd, V: SimdFloat<S>>(a: V, b: V) -> V {
    let [p, q] = both_ways(a, b, b.simd_lt(a), a.simd_lt(b));
    let sign: V::Bits = (-V::splat(a.token(), V::Element::default())).bitcast();
    ((p | q) ^ ((p ^ q) & sign)).bitcast()
}

/// A way to combine vectors of `T`.
pub(crate) trait Operator<T: Pod> {
    type Vector<S: Simd>: SimdBase<S, Element = T>;
    fn apply<S: Simd>(a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
}

macro_rules! operators {
    ($($name:ident: $kind:ident::$view:ident, |$a:ident, $b:ident| $result:expr;)*) => {$(
        pub(crate) struct $name;
        impl<T: $kind> Operator<T> for $name {
            type Vector<S: Simd> = T::$view<S>;
            #[inline(always)]
            fn apply<S: Simd>($a: T::$view<S>, $b: T::$view<S>) -> T::$view<S> {
                $result
            }
        }
    )*};
}

operators! {
    Sum: Lane::Vector, |a, b| a + b;
    Product: Lane::Vector, |a, b| a * b;
    FloatMin: Float::Floats, |a, b| minimum(a, b);
    FloatMax: Float::Floats, |a, b| maximum(a, b);
    IntegerMin: Integer::Integers, |a, b| a.min(b);
    IntegerMax: Integer::Integers, |a, b| a.max(b);
    And: Integer::Integers, |a, b| a & b;
    Or: Integer::Integers, |a, b| a | b;
    Xor: Integer::Integers, |a, b| a ^ b;
}
