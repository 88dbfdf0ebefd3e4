//! A quantity as a header spells it, such as `150.47(0.06)K` or `49.11 +- 0.02 G`, goes in; a number in this
//! crate's unit comes out.

/// A kind of quantity. A number without a unit is in gauss, kelvin or keV.
#[derive(Clone, Copy)]
pub(super) enum Quantity {
    Field,
    Temperature,
    Energy,
}

impl Quantity {
    /// `None` unless the text starts with a number, and any unit after it is known.
    pub fn parse(self, text: &str) -> Option<f64> {
        let (value, unit) = split(text)?;
        self.convert(value, unit)
    }

    pub fn convert(self, value: f64, unit: &str) -> Option<f64> {
        let power = match (self, plain(unit).as_str()) {
            (_, "") => 0,
            (Quantity::Field, "g" | "gauss" | "oe") => 0,
            (Quantity::Field, "mg" | "milligauss") => -3,
            (Quantity::Field, "kg" | "kilogauss" | "koe") => 3,
            (Quantity::Field, "t" | "tesla") => 4,
            (Quantity::Field, "mt" | "millitesla") => 1,
            (Quantity::Field, "ut" | "microtesla") => -2,
            (Quantity::Temperature, "k" | "kelvin") => 0,
            (Quantity::Temperature, "mk" | "millikelvin") => -3,
            (Quantity::Energy, "kev") => 0,
            (Quantity::Energy, "ev") => -3,
            _ => return None,
        };
        // Moving the decimal point keeps the file's digits, which a multiplication would not.
        format!("{value}e{power}").parse().ok().filter(|value: &f64| value.is_finite())
    }
}

/// A time in nanoseconds. `usual` stands in for a missing unit.
pub(super) fn nanoseconds(value: f64, unit: &str, usual: &str) -> Option<f64> {
    let unit = plain(if unit.is_empty() { usual } else { unit });
    match unit.trim_end_matches('s').trim_end_matches("second").trim_end_matches("sec") {
        "f" | "femto" => Some(value / 1e6),
        "p" | "pico" => Some(value / 1e3),
        "n" | "nano" => Some(value),
        "u" | "micro" => Some(value * 1e3),
        _ => None,
    }
}

/// The shortest decimal that a 32-bit value stands for: 5.0754, not 5.075399875640869.
pub(super) fn decimal(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(f64::NAN)
}

/// The leading number and its unit, which may be empty. An uncertainty between them is passed over.
pub(super) fn split(text: &str) -> Option<(f64, &str)> {
    let (value, rest) = number(text.split(';').next()?)?;
    let bracketed = || number(rest.strip_prefix('(')?)?.1.strip_prefix(')');
    let signed = || Some(number(["+-", "+/-", "±"].iter().find_map(|sign| rest.strip_prefix(sign))?)?.1);
    let rest = bracketed().or_else(signed).unwrap_or(rest).trim_start_matches([' ', '\t', '(', '[']);
    let unit = rest.split(|c: char| !c.is_alphabetic() && c != '.').next()?;
    (rest.is_empty() || unit.starts_with(char::is_alphabetic)).then_some((value, unit))
}

/// The leading number, and what follows it.
fn number(text: &str) -> Option<(f64, &str)> {
    let text = text.trim_start();
    let longest = text.bytes().take(64).take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
    (1..=longest).rev().find_map(|end| Some((text[..end].parse().ok()?, text[end..].trim_start())))
}

/// One spelling of a unit: `nano.second` becomes `nanosecond`, and `µs` becomes `us`.
fn plain(unit: &str) -> String {
    unit.to_lowercase().replace(['µ', 'μ'], "u").replace(['.', ' ', '_'], "")
}

#[cfg(test)]
mod tests {
    use super::Quantity::{Energy, Field, Temperature};
    use super::*;

    #[test]
    fn quantities_come_out_in_one_unit() {
        for (quantity, text, value) in [
            (Field, "100.000G  ", 100.0),
            (Field, "0.132(0.024)G", 0.132),
            (Field, "49.11 +- 0.02 G; SP: 50", 49.11),
            (Field, "0.07T", 700.0),
            (Field, "-2.3 mT", -23.0),
            (Field, "1.1kG", 1100.0),
            (Field, "1.5e-1 (Tesla)", 1500.0),
            (Field, "47.49( 0.11)", 47.49),
            (Temperature, "20mK", 0.02),
            (Temperature, "5.0+/-0.1 K", 5.0),
            (Temperature, "5 K +/- 0.1", 5.0),
            (Temperature, "5 ± 1 mK", 0.005),
            (Energy, "500eV", 0.5),
            (Energy, "14.1", 14.1),
        ] {
            assert_eq!(quantity.parse(text), Some(value), "{text}");
        }
    }

    #[test]
    fn what_is_unclear_is_unknown() {
        for text in ["", "n/a", "ZF", "5,5 G", "10-20 G", "3 A", "1e999 G", "nan", "1.2.3"] {
            assert_eq!(Field.parse(text), None, "{text}");
        }
    }

    #[test]
    fn times_come_out_in_nanoseconds() {
        for (unit, value) in
            [("ps", 0.016), ("picoseconds", 0.016), ("nano.second", 16.0), ("µs", 16e3), ("", 16e3)]
        {
            assert_eq!(nanoseconds(16.0, unit, "microsec"), Some(value), "{unit}");
        }
        assert_eq!(nanoseconds(16.0, "s", "ns"), None);
    }
}
