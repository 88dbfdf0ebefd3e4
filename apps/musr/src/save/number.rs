//! A number goes in; its text comes out, as C's `%g` gives it, but for a zero's sign. A listing may have millions.

use std::fmt::Write;

/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = {
    let (mut powers, mut at) = ([1.0; 23], 1);
    while at < powers.len() {
        (powers[at], at) = (powers[at - 1] * 10.0, at + 1);
    }
    powers
};

/// With from 1 to 9 significant digits.
pub(super) fn general(number: f64, digits: usize) -> String {
    let mut text = String::new();
    push(&mut text, number, digits);
    text
}

/// Appends what [`general`] gives.
pub(super) fn push(text: &mut String, number: f64, digits: usize) {
    if number == 0.0 || !number.is_finite() {
        return text.push_str(&(number + 0.0).to_string().to_lowercase());
    }
    let (mut whole, power) = quickly(number.abs(), digits).unwrap_or_else(|| exactly(number.abs(), digits));
    let mut figures = ['0'; 9];
    for figure in figures[..digits].iter_mut().rev() {
        (*figure, whole) = (char::from(b'0' + (whole % 10) as u8), whole / 10);
    }
    let is_plain = (-4..digits as i32).contains(&power);
    let before_point = if is_plain { (power + 1).max(0) as usize } else { 1 };
    let end = figures.iter().rposition(|&figure| figure != '0').map_or(0, |last| last + 1);

    text.extend((number < 0.0).then_some('-'));
    text.extend(&figures[..before_point]);
    if before_point == 0 {
        text.push_str(&"0.000"[..(1 - power) as usize]);
    } else if end > before_point {
        text.push('.');
    }
    text.extend(&figures[before_point..end.max(before_point)]);
    if !is_plain {
        write!(text, "e{power:+03}").expect("a string takes any text");
    }
}

/// The leading digits of a positive number, and the first one's power of ten, if one product settles them.
fn quickly(size: f64, digits: usize) -> Option<(u32, i32)> {
    // The binary exponent gives the power, or one less.
    let guess = (((size.to_bits() >> 52) as i32 - 1023) * 1233) >> 12;
    [guess, guess + 1].into_iter().find_map(|power| {
        let scaled = size * POWERS.get(usize::try_from(digits as i32 - 1 - power).ok()?)?;
        let is_clear = (POWERS[digits - 1]..POWERS[digits] - 1.0).contains(&scaled)
            && (scaled - f64::from(scaled as u32) - 0.5).abs() > 1e-6;
        is_clear.then_some(((scaled + 0.5) as u32, power))
    })
}

fn exactly(size: f64, digits: usize) -> (u32, i32) {
    let text = format!("{size:.*e}", digits - 1).replace('.', "");
    let parts = text.split_once('e').and_then(|(whole, power)| whole.parse().ok().zip(power.parse().ok()));
    parts.expect("a finite number has digits and a power")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_c_writes_them() {
        let cases = [
            (0.0, "0"),
            (-0.0, "0"),
            (100.0, "100"),
            (0.5, "0.5"),
            (-73089.8834, "-73089.9"),
            (999_999.5, "1e+06"),
            (1_286_508.7, "1.28651e+06"),
            (0.000_123_456_78, "0.000123457"),
            (-1.5e-5, "-1.5e-05"),
            (2e-300, "2e-300"),
            (f64::NAN, "nan"),
        ];
        for (number, text) in cases {
            assert_eq!(general(number, 6), text);
        }
    }

    #[test]
    fn the_quick_way_rounds_as_the_exact_one() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let figures = if random.bool() { random.f64() } else { f64::from(random.u32(1..2000)) * 0.5 };
            let (number, digits) = (figures / POWERS[random.usize(..23)], random.usize(1..10));
            let exact: f64 = format!("{number:.*e}", digits - 1).parse().unwrap();
            assert_eq!(general(number, digits).parse(), Ok(exact), "{number} to {digits}");
        }
    }
}
