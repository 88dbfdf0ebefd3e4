//! The basic operations on `fearless_simd` vectors. Each lane gets the bits that a scalar would.
//!
//! Everything is inlined, so that it is compiled for the instruction set of the caller.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use fearless_simd::{Bytes, ExtractToken, Select, Simd, SimdFloat, SimdFloatElement, SimdInt, SimdMask};

use crate::{Arith, Lanes, Word};

/// A vector of floats, such as `S::f32s` or `S::f64s`, as a [`Real`](crate::Real).
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Vector<V>(pub V);

/// A vector of unsigned integers, such as `S::u32s` or `S::u64s`: the bits of a [`Vector`].
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Bits<V>(pub V);

macro_rules! operators {
    ($wrapper:ident: $($operator:ident $method:ident),*) => {$(
        impl<V: $operator<Output = V>> $operator for $wrapper<V> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}

operators!(Vector: Add add, Sub sub, Mul mul, Div div);
operators!(Bits: BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<V: Neg<Output = V>> Neg for Vector<V> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// The emulation is long and branchy. A copy at every use would take many minutes to compile.
#[inline(never)]
fn emulated_fma<S: Simd, V: SimdFloat<S>>(x: V, a: V, b: V) -> V {
    x.token().vectorize(
        #[inline(always)]
        || x.mul_add_precise(a, b),
    )
}

impl<S: Simd, V: ExtractToken<S = S> + SimdFloat<S, Element: Arith>> Arith for Vector<V> {
    type Mask = V::Mask;

    #[inline(always)]
    fn lit(self, value: f64) -> Self {
        Self(V::splat(self.0.token(), V::Element::default().lit(value)))
    }
    #[inline(always)]
    fn fma(self, a: Self, b: Self) -> Self {
        // Only AVX2 and wider, and NEON, are sure to have the instruction.
        if const { size_of::<S::u8s>() > 16 || cfg!(target_arch = "aarch64") } {
            Self(self.0.mul_add_precise(a.0, b.0))
        } else {
            Self(emulated_fma(self.0, a.0, b.0))
        }
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }
    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(self.0.floor())
    }
    #[inline(always)]
    fn rint(self) -> Self {
        Self(self.0.round_ties_even())
    }
    #[inline(always)]
    fn less(self, other: Self) -> V::Mask {
        self.0.simd_lt(other.0)
    }
    #[inline(always)]
    fn less_equal(self, other: Self) -> V::Mask {
        self.0.simd_le(other.0)
    }
    #[inline(always)]
    fn equal(self, other: Self) -> V::Mask {
        self.0.simd_eq(other.0)
    }
    #[inline(always)]
    fn select(mask: V::Mask, yes: Self, no: Self) -> Self {
        Self(mask.select(yes.0, no.0))
    }
}

impl<S, V> Lanes for Vector<V>
where
    S: Simd,
    V: ExtractToken<S = S> + SimdFloat<S, Element: Lanes + SimdFloatElement<Bits: Word>>,
{
    const DOUBLE: bool = V::Element::DOUBLE;
    type Bits = Bits<V::Bits>;

    #[inline(always)]
    fn bits(self) -> Self::Bits {
        Bits(self.0.bitcast())
    }
    #[inline(always)]
    fn with_bits(bits: Self::Bits) -> Self {
        Self(bits.0.bitcast())
    }
    #[inline(always)]
    fn rarely_each<const N: usize>(
        mask: V::Mask,
        slow: impl FnOnce() -> [Self; N],
        mut usual: [Self; N],
    ) -> [Self; N] {
        // LLVM merges the comparisons of several NEON registers into `fmaxnm`, where a signalling NaN hides the
        // other operand. It cannot once the mask is opaque.
        let opaque = if cfg!(target_arch = "aarch64") { std::hint::black_box(mask) } else { mask };
        if opaque.any_true() {
            crate::cold_path();
            let slow = slow();
            for index in 0..N {
                usual[index] = Self::select(mask, slow[index], usual[index]);
            }
        }
        usual
    }
}

impl<S: Simd, V: ExtractToken<S = S> + SimdInt<S, Element: Word>> Word for Bits<V> {
    #[inline(always)]
    fn lit(self, value: u64) -> Self {
        Self(V::splat(self.0.token(), V::Element::default().lit(value)))
    }
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
    #[inline(always)]
    fn left(self, count: u32) -> Self {
        Self(self.0 << count)
    }
    #[inline(always)]
    fn right(self, count: u32) -> Self {
        Self(self.0 >> count)
    }
}
