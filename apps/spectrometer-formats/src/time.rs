//! Dates as headers write them go in; exact instants come out, as MJD or as text.

use std::fmt;

const SECOND: i128 = 1_000_000_000_000;
const DAY: i128 = 86_400 * SECOND;
/// The MJD of 1970-01-01.
const UNIX_MJD: i128 = 40_587;
/// The days from 0000-03-01, where a cycle of leap years starts, to 1970-01-01.
const UNIX_DAY: i64 = 719_468;
/// The days of 400 years.
const CYCLE: i64 = 146_097;
/// The last instant of the year 9999.
const LAST: i128 = 2_932_897 * DAY - 1;

/// An instant of UTC, to the picosecond, from MJD 0 to the year 9999. Every day has 86,400 seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    /// Since 1970 began.
    picoseconds: i128,
}

impl Time {
    fn new(picoseconds: i128) -> Option<Time> {
        (-UNIX_MJD * DAY..=LAST).contains(&picoseconds).then_some(Time { picoseconds })
    }

    /// Reads `YYYY-MM-DD-hh:mm:ss[.fraction]`, or the same in ISO 8601.
    pub fn parse(text: &str) -> Option<Time> {
        let text = text.strip_suffix('Z').unwrap_or(text);
        let fields: Vec<&str> = text.split(['-', 'T', ' ', ':']).collect();
        let [year, month, day, hour, minute, second] = fields[..] else { return None };
        let small = |field: &str, end: u16| field.parse().ok().filter(|&value: &u16| value < end);
        let midnight = Time::midnight(small(year, 10_000)?, small(month, 13)?, small(day, 32)?)?;
        let minutes = 60 * small(hour, 24)? + small(minute, 60)?;
        let second = decimal(second, SECOND).filter(|&second| second < 61 * SECOND)?;
        Time::new(midnight.picoseconds + i128::from(minutes) * 60 * SECOND + second)
    }

    /// Whole seconds since 1970 began.
    pub(crate) fn from_unix(seconds: i64) -> Option<Time> {
        Time::new(i128::from(seconds) * SECOND)
    }

    /// Reads seconds since 1970 began.
    pub(crate) fn parse_unix(text: &str) -> Option<Time> {
        Time::new(decimal(text, SECOND)?)
    }

    /// Reads a modified Julian date.
    pub(crate) fn parse_mjd(text: &str) -> Option<Time> {
        Time::new(decimal(text, DAY)? - UNIX_MJD * DAY)
    }

    /// The start of a day, if the calendar has it.
    pub(crate) fn midnight(year: u16, month: u16, day: u16) -> Option<Time> {
        let date = (i64::from(year), i64::from(month), i64::from(day));
        // Years start in March here, which puts the leap day last.
        let (year, month) = (date.0 - i64::from(date.1 < 3), (date.1 + 9) % 12);
        let days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.2 - 1;
        Time::new(i128::from(days - UNIX_DAY) * DAY).filter(|time| time.date() == date)
    }

    /// The instant `samples` later, at `rate` samples a second. It is exact for a whole rate, and
    /// stays within the type's range.
    pub fn after(self, samples: u128, rate: f64) -> Time {
        let picoseconds = match i128::try_from(samples).ok().and_then(|count| count.checked_mul(SECOND)) {
            Some(scaled) if rate >= 1.0 && rate.fract() == 0.0 => scaled / rate as i128,
            _ => (samples as f64 / rate * SECOND as f64) as i128,
        };
        Time { picoseconds: self.picoseconds.saturating_add(picoseconds.max(0)).min(LAST) }
    }

    /// The seconds from `earlier` to this instant.
    pub fn since(self, earlier: Time) -> f64 {
        let span = self.picoseconds - earlier.picoseconds;
        (span / SECOND) as f64 + (span % SECOND) as f64 / SECOND as f64
    }

    /// The seconds since 1970 began.
    pub fn unix(self) -> f64 {
        self.since(Time { picoseconds: 0 })
    }

    /// The modified Julian date, which a double holds to about a microsecond.
    pub fn mjd(self) -> f64 {
        let (days, rest) = (self.picoseconds.div_euclid(DAY), self.picoseconds.rem_euclid(DAY));
        (days + UNIX_MJD) as f64 + rest as f64 / DAY as f64
    }

    /// `YYYY-MM-DDThh:mm:ss.fff`, cut after `decimals` places, of which there are at most 12.
    pub fn iso(self, decimals: usize) -> String {
        let (year, month, day) = self.date();
        let rest = self.picoseconds.rem_euclid(DAY);
        let (seconds, fraction) = (rest / SECOND, rest % SECOND);
        let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
        let mut text =
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{fraction:012}");
        text.truncate(if decimals == 0 { 19 } else { 20 + decimals.min(12) });
        text
    }

    /// As a DADA header's `UTC_START`, with every place that is not zero.
    pub fn dada(self) -> String {
        self.to_string().replace('T', "-")
    }

    /// The year, the month and the day.
    fn date(self) -> (i64, i64, i64) {
        let days = self.picoseconds.div_euclid(DAY) as i64 + UNIX_DAY;
        let (cycle, day) = (days / CYCLE, days % CYCLE);
        let year = (day - day / 1460 + day / 36_524 - day / (CYCLE - 1)) / 365;
        let day = day - (365 * year + year / 4 - year / 100);
        let month = (5 * day + 2) / 153;
        (400 * cycle + year + i64::from(month >= 10), (month + 2) % 12 + 1, day - (153 * month + 2) / 5 + 1)
    }
}

/// ISO 8601, with every place that is not zero.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.iso(12).trim_end_matches('0').trim_end_matches('.'))
    }
}

/// A decimal number that is not negative, times `unit`, rounded.
fn decimal(text: &str, unit: i128) -> Option<i128> {
    if text.contains(['e', 'E']) {
        return decimal(&text.parse::<f64>().ok()?.to_string(), unit);
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let places = fraction.bytes().take(20);
    let (part, scale) =
        places.fold((0, 1), |(part, scale), digit| (10 * part + i128::from(digit - b'0'), 10 * scale));
    Some(i128::from(whole.parse::<u64>().ok()?) * unit + (part * unit + scale / 2) / scale)
}
