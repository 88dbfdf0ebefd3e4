//! The text of an option goes in; a number comes out, or what is wrong with it.

use std::num::NonZero;

/// A whole number, which may be written like `1e6` or `2^20`.
pub fn count<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let exact = |number: &f64| (0.0..=(1u64 << 53) as f64).contains(number) && number.fract() == 0.0;
    let float = || text.parse().ok().filter(exact).map(|number| number as u64);
    let power = || 1u64.checked_shl(text.strip_prefix("2^")?.parse().ok()?);
    let number = text.parse().ok().or_else(float).or_else(power);
    number.ok_or("it must be a whole number, such as 500 or 1e6")?.try_into().map_err(|_| "it is too large")
}

/// A [`count`] other than 0.
pub fn interval(text: &str) -> Result<u64, &'static str> {
    Some(count(text)?).filter(|&count| count > 0).ok_or("it must be at least 1")
}

/// The same, of things in memory.
pub fn some(text: &str) -> Result<NonZero<usize>, &'static str> {
    NonZero::new(count(text)?).ok_or("it must be at least 1")
}

/// A finite number above 0.
pub fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok();
    number.filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("it must be a number above 0")
}
