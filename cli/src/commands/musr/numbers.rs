//! Numbers at the edge of the command: lists such as `1-4,7` as they are typed, and values as they are shown.

use crate::failure::{Result, refuse};

/// The most numbers in one list.
const MOST: u64 = 100_000;

/// The numbers that `1-4,7` stands for, or `None` if the word is no such list. A range may run downwards.
pub fn list(word: &str) -> Result<Option<Vec<u64>>> {
    let number = |text: &str| text.trim().parse::<u64>().ok();
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        number(first).zip(number(last))
    };
    let Some(ranges) = word.split(',').map(range).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut numbers = Vec::new();
    for (first, last) in ranges {
        if first.abs_diff(last) >= MOST - numbers.len() as u64 {
            refuse!("{word}: a list has at most {MOST} numbers");
        }
        match first <= last {
            true => numbers.extend(first..=last),
            false => numbers.extend((last..=first).rev()),
        }
    }
    Ok(Some(numbers))
}

/// The same for a list in msr2data's brackets, like `[1 3-5]`, or for a piece of it as the shell has cut it.
pub fn bracketed(word: &str) -> Result<Option<Vec<u64>>> {
    let inner = word.strip_prefix('[').unwrap_or(word);
    let inner = inner.strip_suffix(']').unwrap_or(inner);
    if inner == word {
        return list(word);
    }
    let parts = Vec::from_iter(inner.split([' ', ',']).filter(|part| !part.is_empty()));
    if parts.is_empty() { Ok(Some(Vec::new())) } else { list(&parts.join(",")) }
}

/// The power of ten of a finite value's first digit, once it is rounded to two.
fn exponent(value: f64) -> i32 {
    format!("{value:.1e}").split_once('e').and_then(|(_, power)| power.parse().ok()).unwrap_or(0)
}

/// A value, down to the second digit of `error`. Without an error, it has seven digits at most. Zero has no sign.
pub fn rounded(value: f64, error: Option<f64>) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let Some(error) = error.filter(|error| error.is_normal()) else {
        let short = format!("{value:.6e}").parse().unwrap_or(value) + 0.0;
        return if (-5..12).contains(&exponent(short)) { format!("{short}") } else { format!("{short:e}") };
    };
    let text = match 1 - exponent(error) {
        decimals if decimals <= 10 && value.abs() < 1e12 => format!("{value:.0$}", decimals.max(0) as usize),
        decimals => format!("{value:.0$e}", (exponent(value) + decimals).clamp(0, 16) as usize),
    };
    if text.parse() == Ok(0.0) { text.trim_start_matches('-').into() } else { text }
}

/// A file's text, with nothing in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}

/// A bin's width without the last digit's error that a change of units leaves.
pub fn tidy_ns(width: f64) -> f64 {
    (width * 1e10).round() / 1e10
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_have_ranges_in_either_direction() {
        assert_eq!(list("007,3-5,2-1").unwrap().unwrap(), [7, 3, 4, 5, 2, 1]);
        for word in ["", "1-", "-1", "1,,2", "1-2-3", "12.bin", "./12"] {
            assert_eq!(list(word).unwrap(), None, "{word}");
        }
        assert!(list("1-100000").is_ok() && list("1-100000,1").is_err());
        assert!(list("0-18446744073709551615").is_err());
    }

    #[test]
    fn values_end_with_the_second_digit_of_their_error() {
        let cases = [
            (0.262_23, Some(0.001_44), "0.2622"),
            (0.099_7, Some(0.099_7), "0.10"),
            (73_089.883_4, Some(0.09), "73089.883"),
            (1234.5, Some(310.0), "1234"),
            (1.234_56e-12, Some(2e-15), "1.2346e-12"),
            (-1.5e-5, Some(0.02), "0.000"),
            (-0.0, None, "0"),
            (0.1 + 0.2, None, "0.3"),
            (1e300, Some(f64::NAN), "1e300"),
            (f64::NAN, Some(1.0), "nan"),
        ];
        for (value, error, want) in cases {
            assert_eq!(rounded(value, error), want);
        }
    }
}
