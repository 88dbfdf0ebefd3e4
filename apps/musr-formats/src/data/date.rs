//! The facilities' ways to write a moment go in; `2012-06-03 14:20:05` comes out.

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Knows `08-MAY-09 05:52:07`, `Tue Jul  6 18:58:41 2010` and ISO 8601. Any other text stays as it is.
pub(super) fn tidy(text: String) -> String {
    let words: Vec<&str> = text.split([' ', '-']).filter(|word| !word.is_empty()).collect();
    let tidied = match words[..] {
        [day, month, year, time] | [_, month, day, time, year] => assemble(year, month, day, time),
        _ => None,
    };
    match tidied {
        Some(tidied) => tidied,
        None if text.find('T') == Some(10) => text.replacen('T', " ", 1),
        None => text,
    }
}

fn assemble(year: &str, month: &str, day: &str, time: &str) -> Option<String> {
    let month = 1 + MONTHS.iter().position(|name| name.eq_ignore_ascii_case(month))?;
    let year = match year.parse::<u16>().ok()? {
        year @ 0..70 => 2000 + year,
        year @ 70..100 => 1900 + year,
        year => year,
    };
    Some(format!("{year}-{month:02}-{:02} {time}", day.parse::<u8>().ok()?))
}

/// From seconds since 1970. Zero means that no time was recorded.
pub(crate) fn from_unix(seconds: u32) -> Option<String> {
    let (mut year, mut month, mut day) = (1970u32, 1, seconds / 86_400);
    loop {
        let length = match month {
            2 => 28 + u32::from(year.is_multiple_of(4) && year != 2100),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if day < length {
            break;
        }
        (year, month, day) = (year + month / 12, month % 12 + 1, day - length);
    }
    let (hour, minute, second) = (seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    (seconds > 0).then(|| format!("{year}-{month:02}-{:02} {hour:02}:{minute:02}:{second:02} UTC", day + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_take_one_form() {
        for (text, moment) in [
            ("08-MAY-09 05:52:07", "2009-05-08 05:52:07"),
            ("8-Dec-98 05:52:07", "1998-12-08 05:52:07"),
            ("08-MAY-2014 05:52:07", "2014-05-08 05:52:07"),
            ("Tue Jul  6 18:58:41 2010", "2010-07-06 18:58:41"),
            ("2006-10-12T00:00:00", "2006-10-12 00:00:00"),
            ("2012-06-03 13:22:00", "2012-06-03 13:22:00"),
            ("last night", "last night"),
        ] {
            assert_eq!(tidy(text.into()), moment);
        }
        assert_eq!(from_unix(951_868_799).unwrap(), "2000-02-29 23:59:59 UTC");
        assert_eq!(from_unix(u32::MAX).unwrap(), "2106-02-07 06:28:15 UTC");
        assert_eq!(from_unix(0), None);
    }
}
