//! The operations of a tape. Their scalar `eval` functions are the specification for every back end.
//!
//! The sign and payload of a NaN are left to the device. A plan applies [`Unary::Canonical`] wherever
//! they could be seen.

use isofold_types::{DType, Element, Scalar};

/// An operation on one value, whose result has the same type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Floats and integers; wraps.
    Neg,
    /// Floats and signed integers; wraps.
    Abs,
    /// Integers, bit by bit, and bool.
    Not,
    /// Floats.
    Sqrt,
    /// Floats.
    Floor,
    /// Floats.
    Ceil,
    /// Floats.
    Trunc,
    /// Floats; ties go to even.
    Rint,
    /// Floats: any NaN becomes `0x7FC00000` or `0x7FF8000000000000`.
    Canonical,
    /// Unsigned integers of 2 bytes or more: the bytes in reverse order.
    SwapBytes,
    /// Unsigned integers: how many bits are set.
    CountOnes,
}

/// An operation on two values of one type. Comparisons give a bool, and the others that same type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// Floats and integers; wraps.
    Add,
    /// Floats and integers; wraps.
    Sub,
    /// Floats and integers; wraps.
    Mul,
    /// Floats, and integers rounded towards zero. An integer over 0 is 0, and overflow wraps.
    Div,
    /// What `Div` towards zero leaves: C's `fmod` and `%`. An integer modulo 0 is 0.
    Rem,
    /// Floats and integers. NaN is passed on, and -0 is below +0.
    Min,
    /// Floats and integers. NaN is passed on, and -0 is below +0.
    Max,
    /// Integers and bool.
    And,
    /// Integers and bool.
    Or,
    /// Integers and bool.
    Xor,
    /// Integers. A count that is negative, or the width or more, shifts every bit out.
    Shl,
    /// Integers; signed ones keep their sign. Counts are as for `Shl`.
    Shr,
    /// `u64`: Philox4x32-10. See [`philox`].
    Philox,
    /// Floats and integers.
    Eq,
    /// Floats and integers.
    Ne,
    /// Floats and integers.
    Lt,
    /// Floats and integers.
    Le,
}

/// The first two words (low, then high) of Philox4x32-10 for the counter `[low, high, 0, 0]` and the key
/// `[low, high]`.
#[inline(always)]
pub fn philox(counter: u64, key: u64) -> u64 {
    let mut x = [counter as u32, (counter >> 32) as u32, 0, 0];
    let mut key = [key as u32, (key >> 32) as u32];
    for _ in 0..10 {
        let (p, q) = (u64::from(x[0]) * 0xD251_1F53, u64::from(x[2]) * 0xCD9E_8D57);
        x = [(q >> 32) as u32 ^ x[1] ^ key[0], q as u32, (p >> 32) as u32 ^ x[3] ^ key[1], p as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    u64::from(x[0]) | u64::from(x[1]) << 32
}

/// Evaluates `$body` with `$T` naming `f32` or `f64`.
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        if $dtype == DType::F32 {
            type $T = f32;
            $body
        } else {
            type $T = f64;
            $body
        }
    };
}
pub(crate) use with_float;

impl Unary {
    /// The result for `a`.
    pub fn eval(self, a: Scalar) -> Scalar {
        let dtype = a.dtype();
        let Some(integer) = a.to_integer() else {
            return with_float!(dtype, T => {
                let x = T::from_word(a.word());
                Scalar::new(match self {
                    Unary::Neg => -x,
                    Unary::Abs => x.abs(),
                    Unary::Sqrt => x.sqrt(),
                    Unary::Floor => x.floor(),
                    Unary::Ceil => x.ceil(),
                    Unary::Trunc => x.trunc(),
                    Unary::Rint => x.round_ties_even(),
                    Unary::Canonical if x.is_nan() => return nan(dtype),
                    Unary::Canonical => x,
                    Unary::Not | Unary::SwapBytes | Unary::CountOnes => unreachable!("{self:?} of {dtype}"),
                })
            });
        };
        let word = match self {
            Unary::Neg => -integer as u64,
            Unary::Abs => integer.unsigned_abs() as u64,
            Unary::Not if dtype == DType::Bool => a.word() ^ 1,
            Unary::Not => !a.word(),
            Unary::SwapBytes => a.word().swap_bytes() >> (64 - 8 * dtype.size()),
            Unary::CountOnes => a.word().count_ones().into(),
            _ => unreachable!("{self:?} of {dtype}"),
        };
        Scalar::from_word(dtype, word)
    }
}

impl Binary {
    /// Whether the result is a bool.
    pub fn compares(self) -> bool {
        matches!(self, Binary::Eq | Binary::Ne | Binary::Lt | Binary::Le)
    }

    /// Whether the operands may change places.
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | Min | Max | And | Or | Xor | Eq | Ne)
    }

    /// The result for `a` and `b`.
    pub fn eval(self, a: Scalar, b: Scalar) -> Scalar {
        match (a.to_integer(), b.to_integer()) {
            (Some(x), Some(y)) => self.on_integers(a.dtype(), x, y),
            _ => self.on_floats(a, b),
        }
    }

    fn on_floats(self, a: Scalar, b: Scalar) -> Scalar {
        with_float!(a.dtype(), T => {
            let (x, y) = (T::from_word(a.word()), T::from_word(b.word()));
            match self {
                Binary::Add => Scalar::new(x + y),
                Binary::Sub => Scalar::new(x - y),
                Binary::Mul => Scalar::new(x * y),
                Binary::Div => Scalar::new(x / y),
                Binary::Rem => Scalar::new(x % y),
                Binary::Min | Binary::Max if x.is_nan() || y.is_nan() => nan(a.dtype()),
                Binary::Min => if x.total_cmp(&y).is_le() { a } else { b },
                Binary::Max => if x.total_cmp(&y).is_ge() { a } else { b },
                Binary::Eq => Scalar::new(x == y),
                Binary::Ne => Scalar::new(x != y),
                Binary::Lt => Scalar::new(x < y),
                Binary::Le => Scalar::new(x <= y),
                _ => unreachable!("{self:?} of floats"),
            }
        })
    }

    fn on_integers(self, dtype: DType, x: i128, y: i128) -> Scalar {
        let width = 8 * dtype.size() as i128;
        let count = if (0..width).contains(&y) { y } else { width };
        let wide = match self {
            Binary::Add => x + y,
            Binary::Sub => x - y,
            Binary::Mul => x.wrapping_mul(y),
            Binary::Div => x.checked_div(y).unwrap_or(0),
            Binary::Rem => x.checked_rem(y).unwrap_or(0),
            Binary::Min => x.min(y),
            Binary::Max => x.max(y),
            Binary::And => x & y,
            Binary::Or => x | y,
            Binary::Xor => x ^ y,
            Binary::Shl => x << count,
            Binary::Shr => x >> count,
            Binary::Philox => philox(x as u64, y as u64).into(),
            Binary::Eq => return Scalar::new(x == y),
            Binary::Ne => return Scalar::new(x != y),
            Binary::Lt => return Scalar::new(x < y),
            Binary::Le => return Scalar::new(x <= y),
        };
        Scalar::from_word(dtype, wide as u64)
    }
}

/// The one NaN that results may hold.
pub fn nan(dtype: DType) -> Scalar {
    Scalar::from_word(dtype, if dtype == DType::F32 { 0x7FC0_0000 } else { 0x7FF8_0000_0000_0000 })
}

/// The least and greatest values of an integer type or bool.
pub fn integer_range(dtype: DType) -> (i128, i128) {
    let count = 1i128 << (8 * dtype.size());
    match dtype {
        DType::Bool => (0, 1),
        _ if dtype.is_signed() => (-count / 2, count / 2 - 1),
        _ => (0, count - 1),
    }
}

/// `a` as another type, as Rust's `as` gives it: integers wrap, floats round to nearest, and a float becomes
/// an integer by truncating and saturating, with 0 for NaN.
pub fn cast(a: Scalar, to: DType) -> Scalar {
    match (a.to_integer(), to) {
        (_, DType::Bool) => Scalar::new(a.to_f64() != 0.0),
        (Some(integer), DType::F32) => Scalar::new(integer as f32),
        (None, DType::F32) => Scalar::new(a.to_f64() as f32),
        (_, DType::F64) => Scalar::new(a.to_f64()),
        (Some(integer), _) => Scalar::from_word(to, integer as u64),
        (None, _) => {
            let (low, high) = integer_range(to);
            Scalar::from_word(to, (a.to_f64() as i128).clamp(low, high) as u64)
        }
    }
}

/// `a * b + c` for floats, rounded once.
pub fn fma(a: Scalar, b: Scalar, c: Scalar) -> Scalar {
    with_float!(a.dtype(), T => {
        let [a, b, c] = [a, b, c].map(|x| T::from_word(x.word()));
        Scalar::new(a.mul_add(b, c))
    })
}

/// Writes a value at the start of `bytes`.
pub(crate) fn write(value: Scalar, bytes: &mut [u8]) {
    let size = value.dtype().size();
    bytes[..size].copy_from_slice(&value.word().to_le_bytes()[..size]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_matches_the_published_vector_for_zeros() {
        assert_eq!(philox(0, 0), 0xE169_C58D_6627_E8D5);
    }

    #[test]
    fn what_c_leaves_open_has_one_meaning() {
        let int = |op: Binary, a: i8, b: i8| op.eval(Scalar::new(a), Scalar::new(b)).get::<i8>().unwrap();
        assert_eq!(
            [int(Binary::Div, -128, -1), int(Binary::Div, 7, 0), int(Binary::Rem, 7, 0)],
            [-128, 0, 0]
        );
        assert_eq!([int(Binary::Shl, 1, 8), int(Binary::Shr, -4, 100), int(Binary::Shl, 1, -1)], [0, -1, 0]);
        assert_eq!(cast(Scalar::new(1e30f32), DType::I16), Scalar::new(i16::MAX));
        assert_eq!(cast(Scalar::new(f64::NAN), DType::U8), Scalar::new(0u8));
        assert_eq!(Binary::Min.eval(Scalar::new(0.0), Scalar::new(-0.0)), Scalar::new(-0.0));
        assert_eq!(Binary::Max.eval(Scalar::new(-0.0), Scalar::new(0.0)), Scalar::new(0.0));
    }
}
