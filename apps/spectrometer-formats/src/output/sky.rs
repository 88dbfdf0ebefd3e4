//! A position as a recording writes it goes in; the numbers that SIGPROC and FITS want come out.

use crate::{Observation, quoted};

/// Hours or degrees, with minutes and seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Angle {
    sign: f64,
    parts: [f64; 3],
}

impl Angle {
    /// Reads `-05:30:12.5`, `5h30m12.5s` or `05 30`. A lone number is in degrees, of which a unit has `degrees`.
    fn parse(text: &str, degrees: f64) -> Option<Angle> {
        let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
        let fields = text.strip_prefix(['-', '+']).unwrap_or(text).split([':', ' ', 'h', 'd', 'm', 's']);
        let number = |field: &str| field.parse().ok().filter(|number: &f64| (0.0..=360.0).contains(number));
        let numbers: Vec<f64> =
            fields.filter(|field| !field.is_empty()).map(number).collect::<Option<_>>()?;
        let seconds = match numbers[..] {
            [whole] => 3600.0 * whole / if text.contains('h') { 1.0 } else { degrees },
            [whole, minutes] if minutes < 60.0 => 3600.0 * whole + 60.0 * minutes,
            [whole, minutes, seconds] if minutes < 60.0 && seconds <= 60.0 => {
                3600.0 * whole + 60.0 * minutes + seconds
            }
            _ => return None,
        };
        Some(Angle {
            sign,
            parts: [(seconds / 3600.0).floor(), (seconds / 60.0).floor() % 60.0, seconds % 60.0],
        })
    }

    /// In its unit.
    pub(super) fn value(self) -> f64 {
        self.sign * (self.parts[0] + self.parts[1] / 60.0 + self.parts[2] / 3600.0)
    }

    /// As the number `hhmmss.s`.
    pub(super) fn packed(self) -> f64 {
        self.sign * (1e4 * self.parts[0] + 100.0 * self.parts[1] + self.parts[2])
    }
}

/// The right ascension in hours and the declination in degrees. What cannot be read gets a notice.
pub(super) fn position(
    observation: &Observation,
    label: &str,
    notices: &mut Vec<String>,
) -> [Option<Angle>; 2] {
    let coordinates = [
        ("right ascension", &observation.ra, 15.0, 0.0..=24.0),
        ("declination", &observation.dec, 1.0, -90.0..=90.0),
    ];
    coordinates.map(|(name, text, degrees, range)| {
        let text = text.as_deref()?;
        let angle = Angle::parse(text, degrees).filter(|angle| range.contains(&angle.value()));
        if angle.is_none() {
            notices.push(format!("{label}: the {name} {} cannot be read, so it is left out", quoted(text)));
        }
        angle
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_keep_their_sign_and_unit() {
        let cases = [
            ("09:57:54.5", 15.0, Some(95754.5)),
            ("-00:30:01", 1.0, Some(-3001.0)),
            ("+68 49", 1.0, Some(684900.0)),
            ("5h30m12s", 15.0, Some(53012.0)),
            ("187.5", 15.0, Some(123000.0)),
            ("10:59:60.0", 1.0, Some(110000.0)),
            ("10:61:00", 1.0, None),
            ("nan", 1.0, None),
            ("", 1.0, None),
        ];
        for (text, degrees, packed) in cases {
            assert_eq!(Angle::parse(text, degrees).map(Angle::packed), packed, "{text}");
        }
    }
}
