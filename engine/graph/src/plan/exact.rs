//! The exact sum of any floats, in a fixed-point number wide enough for all of them.

use crate::tape::nan;
use isofold_types::{DType, Scalar};

/// Digits of 32 bits from 2^-1074 up: 2,098 bits for the range of `f64`, and the rest for carries.
const DIGITS: usize = 70;
/// A digit gains less than 2^32 from one addition, so this many cannot overflow it.
const ADDITIONS_PER_CARRY: u32 = 1 << 29;

/// An exact sum.
///
/// Rounding gives NaN if a term was NaN or both infinities were seen, and otherwise any infinity that was seen.
/// A sum of zero is +0.
#[derive(Clone, Debug)]
pub struct Exact {
    digits: [i64; DIGITS],
    additions: u32,
    /// The sum of the terms that are not finite.
    special: f64,
}

impl Default for Exact {
    fn default() -> Self {
        Exact { digits: [0; DIGITS], additions: 0, special: 0.0 }
    }
}

impl Exact {
    /// The length of [`words`](Self::words).
    pub const WORDS: usize = DIGITS + 1;

    /// The sum in a form that can be sent to another process.
    pub fn words(&self) -> [u64; Exact::WORDS] {
        let mut sum = self.clone();
        sum.carry();
        std::array::from_fn(|at| sum.digits.get(at).map_or(sum.special.to_bits(), |&digit| digit as u64))
    }

    /// The sum whose [`words`](Self::words) these are.
    pub fn from_words(words: &[u64]) -> Exact {
        let digits = std::array::from_fn(|at| words[at] as i64);
        Exact { digits, additions: 0, special: f64::from_bits(words[DIGITS]) }
    }

    /// Adds a term.
    #[inline]
    pub fn add(&mut self, term: f64) {
        if !term.is_finite() {
            self.special += term;
            return;
        }
        let exponent = (term.to_bits() >> 52) as u32 & 0x7FF;
        let mantissa = (term.to_bits() & ((1 << 52) - 1) | u64::from(exponent != 0) << 52) as i64;
        self.add_scaled(if term < 0.0 { -mantissa } else { mantissa }, exponent.max(1) - 1);
    }

    /// Adds `integer * 2^(place - 1074)`, for a place below 2,176.
    #[inline]
    pub fn add_scaled(&mut self, integer: i64, place: u32) {
        let (digit, wide) = (place as usize / 32, i128::from(integer) << (place % 32));
        self.digits[digit] += i64::from(wide as u32);
        self.digits[digit + 1] += i64::from((wide >> 32) as u32);
        self.digits[digit + 2] += (wide >> 64) as i64;
        self.additions += 1;
        if self.additions == ADDITIONS_PER_CARRY {
            self.carry();
        }
    }

    /// Adds another sum.
    pub fn merge(&mut self, other: &Exact) {
        self.digits.iter_mut().zip(other.digits).for_each(|(digit, more)| *digit += more);
        self.special += other.special;
        self.carry();
    }

    /// Brings every digit but the last, which keeps the sign, into `0..2^32`.
    fn carry(&mut self) {
        for i in 0..DIGITS - 1 {
            self.digits[i + 1] += self.digits[i] >> 32;
            self.digits[i] &= 0xFFFF_FFFF;
        }
        self.additions = 0;
    }

    /// The nearest `f32` or `f64`, ties to even.
    pub fn round(&self, dtype: DType) -> Scalar {
        if self.special.is_nan() {
            return nan(dtype);
        } else if self.special != 0.0 {
            return crate::tape::cast(Scalar::new(self.special), dtype);
        }
        let mut sum = self.clone();
        sum.carry();
        let negative = sum.digits[DIGITS - 1] < 0;
        if negative {
            sum.digits.iter_mut().for_each(|digit| *digit = -*digit);
            sum.carry();
        }
        Scalar::from_word(dtype, sum.rounded_magnitude(dtype) | u64::from(negative) << (8 * dtype.size() - 1))
    }

    fn rounded_magnitude(&self, dtype: DType) -> u64 {
        let (precision, least, infinity) =
            if dtype == DType::F32 { (24, 1074 - 149, 0xFF << 23) } else { (53, 0, 0x7FF << 52) };
        let Some(top) = self.digits.iter().rposition(|&digit| digit != 0) else { return 0 };
        let length = 32 * top + 64 - self.digits[top].leading_zeros() as usize;
        let place = length.saturating_sub(precision).max(least);
        // Two digits' worth of fraction go below the last place that is kept.
        let digit = |i: usize| i.checked_sub(2).and_then(|i| self.digits.get(i)).map_or(0, |&d| d as u128);
        let (first, shift) = (place / 32, place % 32);
        let kept = ((digit(first + 2) | digit(first + 3) << 32 | digit(first + 4) << 64) >> shift) as u64;
        let fraction = (digit(first + 1) | digit(first + 2) << 32) & ((1 << (32 + shift)) - 1);
        let sticky = (0..=first).any(|i| digit(i) != 0);
        let half = 1 << (31 + shift);
        let up = fraction > half || (fraction == half && (sticky || kept & 1 == 1));
        (((place - least) as u64) << (precision - 1)).saturating_add(kept + u64::from(up)).min(infinity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: &[f64], dtype: DType) -> Scalar {
        let mut sum = Exact::default();
        terms.iter().for_each(|&term| sum.add(term));
        sum.round(dtype)
    }

    #[test]
    fn two_terms_round_as_the_hardware_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let a = rng.u64(..);
            let (a, b) =
                (f64::from_bits(a), f64::from_bits(a ^ rng.u64(..) >> rng.u32(0..12) ^ rng.u64(..) << 63));
            if a.is_finite() && b.is_finite() {
                assert_eq!(sum(&[a, b], DType::F64), Scalar::new(a + b), "{a:e} + {b:e}");
            }
            let (a, b) = (f32::from_bits(rng.u32(..)), f32::from_bits(rng.u32(..) >> rng.u32(0..12)));
            if a.is_finite() && b.is_finite() {
                assert_eq!(sum(&[a.into(), b.into()], DType::F32), Scalar::new(a + b), "{a:e} + {b:e}");
            }
        }
    }

    #[test]
    fn nothing_is_lost_on_the_way() {
        let half = f64::EPSILON / 2.0;
        assert_eq!(sum(&[f64::MAX, f64::MAX, 5e-324, -f64::MAX, -f64::MAX], DType::F64), Scalar::new(5e-324));
        assert_eq!(sum(&[1.0, half], DType::F64), Scalar::new(1.0));
        assert_eq!(sum(&[1.0, half, 5e-324], DType::F64), Scalar::new(1.0 + f64::EPSILON));
        assert_eq!(sum(&[-f64::MAX, -f64::MAX], DType::F64), Scalar::new(f64::NEG_INFINITY));
        assert_eq!(sum(&[f64::INFINITY, f64::NEG_INFINITY], DType::F32), nan(DType::F32));
        assert_eq!(sum(&[-0.0], DType::F64), Scalar::new(0.0));
    }
}
