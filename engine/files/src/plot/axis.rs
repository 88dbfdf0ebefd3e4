//! The least and greatest value go in; a map from values to places, and round ticks with their labels, come out.

use isofold_maths::Real;

/// A range narrower than this share of its values is drawn as one value.
const NARROWEST: f64 = 1e-12;
/// So is one narrower than this, whose steps would be subnormal.
const SMALLEST: f64 = 1e-300;
/// A value further than this many lengths of the axis beyond its end is drawn there, out of sight.
const BEYOND: f64 = 20.0;

#[derive(Clone, Copy)]
pub(super) struct Axis {
    log: bool,
    /// Whether the ends were given, so that values may lie beyond them.
    pub cuts: bool,
    low: f64,
    high: f64,
}

pub(super) struct Tick {
    pub value: f64,
    pub label: String,
}

impl Axis {
    /// Spans finite `values`, positive if `log`, and `margin` of that span beyond each end.
    fn new(values: impl Iterator<Item = f64>, log: bool, margin: f64) -> Axis {
        let extend = |(low, high): (f64, f64), (value, _): (f64, f64)| (low.min(value), high.max(value));
        let (mut low, mut high) = values.map(|value| (value, value)).reduce(extend).unwrap_or((0.0, 1.0));
        if high - low <= (NARROWEST * high.abs()).max(if log { 0.0 } else { SMALLEST }) {
            (low, high) = match log {
                true => (low / 10.0, high * 10.0),
                false if high.abs() < SMALLEST / NARROWEST => (-1.0, 1.0),
                false => (low - low.abs() / 2.0, high + high.abs() / 2.0),
            };
        } else if log {
            let factor = Real::exp(margin * std::f64::consts::LN_10 * (Real::log10(high) - Real::log10(low)));
            (low, high) = (low / factor, high * factor);
        } else {
            let extra = margin * high - margin * low;
            (low, high) = (low - extra, high + extra);
        }
        let least = if log { f64::from_bits(1) } else { f64::MIN };
        Axis { log, cuts: false, low: low.max(least), high: high.min(f64::MAX) }
    }

    /// Spans just `range`, or else is like [`Axis::new`]: if there is none, or the axis has no place for it.
    pub(super) fn within(
        range: Option<[f64; 2]>,
        values: impl Iterator<Item = f64>,
        log: bool,
        margin: f64,
    ) -> Axis {
        match range.filter(|ends| ends.iter().all(|end| end.is_finite() && (*end > 0.0 || !log))) {
            Some(ends) => Axis { cuts: true, ..Axis::new(ends.into_iter(), log, 0.0) },
            None => Axis::new(values, log, margin),
        }
    }

    /// Whether `value` is of a kind that this axis can place, be it beyond an end.
    pub(super) fn admits(&self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !self.log)
    }

    pub(super) fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// The nearest value between the ends.
    pub(super) fn clamp(&self, value: f64) -> f64 {
        value.clamp(self.low, self.high)
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high end. Only an axis that cuts goes beyond those.
    pub(super) fn share(&self, value: f64) -> f64 {
        let beyond = if self.cuts { BEYOND } else { 0.0 };
        // Halves cannot overflow when they are subtracted.
        let scaled = |value: f64| if self.log { Real::log10(value) } else { value / 2.0 };
        let share = (scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low));
        share.clamp(-beyond, 1.0 + beyond)
    }

    /// No more than `most` intervals between round values, which are whole numbers if `whole`.
    pub(super) fn ticks(&self, most: usize, whole: bool) -> Vec<Tick> {
        let powers = if self.log { self.log_ticks(most) } else { Vec::new() };
        if powers.len() >= 3 { powers } else { self.linear_ticks(most, whole) }
    }

    fn log_ticks(&self, most: usize) -> Vec<Tick> {
        let (first, last) = (exponent(self.low), exponent(self.high));
        let choices = [(&[1, 2, 5][..], 1), (&[1, 3], 1)].into_iter();
        let choices = choices.chain([1, 2, 3, 5, 10, 20, 50, 100].map(|stride| (&[1][..], stride)));
        let values = |(digits, stride): (&[i64], i32)| -> Vec<f64> {
            let powers = (first..=last).filter(|power| power % stride == 0);
            let values = powers.flat_map(|power| digits.iter().map(move |&digit| decimal(digit, power)));
            values.filter(|value| (self.low..=self.high).contains(value)).collect()
        };
        let values = choices.map(values).find(|values| values.len() <= most + 1).unwrap_or_default();
        let plain = values.iter().all(|value| (1e-3..=1e4).contains(value));
        let label = |value: f64| if plain { format!("{value}") } else { format!("{value:e}") };
        values.into_iter().map(|value| Tick { value, label: label(value) }).collect()
    }

    fn linear_ticks(&self, most: usize, whole: bool) -> Vec<Tick> {
        let least =
            (self.high / most as f64 - self.low / most as f64).max(if whole { 1.0 } else { SMALLEST / 10.0 });
        let steps = [1, 2, 5].map(|digit| (digit, exponent(least)));
        let fitting = steps.into_iter().find(|&(digit, power)| decimal(digit, power) >= least);
        let (digit, power) = fitting.unwrap_or((1, exponent(least) + 1));
        let step = decimal(digit, power);
        let plain = (1e-3..1e7).contains(&self.low.abs().max(self.high.abs()));
        let label = |value: f64| match plain || value == 0.0 {
            true => format!("{value:.0$}", if plain { (-power).max(0) as usize } else { 0 }),
            false => format!("{value:e}"),
        };
        let multiples = (self.low / step).floor() as i64..=(self.high / step).ceil() as i64;
        let values = multiples.map(|multiple| decimal(multiple * digit, power));
        let values = values.filter(|value| (self.low..=self.high).contains(value));
        values.map(|value| Tick { value, label: label(value) }).collect()
    }
}

/// The float nearest to `digits` times ten to the `power`, which prints as those digits.
fn decimal(digits: i64, power: i32) -> f64 {
    format!("{digits}e{power}").parse().expect("this is how a float is written")
}

/// The power of ten of a positive value's first digit.
fn exponent(value: f64) -> i32 {
    format!("{value:e}")
        .split_once('e')
        .and_then(|(_, power)| power.parse().ok())
        .expect("the value is finite")
}
