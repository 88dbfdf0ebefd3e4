//! The least and greatest value go in; a map from values to places, and round ticks with their labels, come out.

use isofold_maths::Real;

/// A range narrower than this share of its values is drawn as one value.
const NARROWEST: f64 = 1e-12;
/// So is one narrower than this, whose steps would be subnormal.
const SMALLEST: f64 = 1e-300;

pub(super) struct Axis {
    log: bool,
    low: f64,
    high: f64,
}

pub(super) struct Tick {
    pub value: f64,
    pub label: String,
}

impl Axis {
    /// Spans finite `values`, positive if `log`, and `margin` of that span beyond each end.
    pub(super) fn new(values: impl Iterator<Item = f64>, log: bool, margin: f64) -> Axis {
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
        Axis { log, low: low.max(if log { f64::from_bits(1) } else { f64::MIN }), high: high.min(f64::MAX) }
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high end.
    pub(super) fn share(&self, value: f64) -> f64 {
        // Halves cannot overflow when they are subtracted.
        let scaled = |value: f64| if self.log { Real::log10(value) } else { value / 2.0 };
        ((scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low))).clamp(0.0, 1.0)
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
