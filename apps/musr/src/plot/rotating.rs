//! A spectrum whose precession is too fast to draw goes in; the same, seen from a rotating frame, comes out.
//!
//! Data and model are both multiplied by 2 cos(ωt + φ) and averaged. A line at ν then appears at ν less the frame's
//! frequency, with its own amplitude and relaxation. This is a view: the fit never sees it.

use super::trace::{Mark, running_mean};
use crate::Curve;
use isofold::Real;
use std::f64::consts::TAU;

/// An oscillation is over when its slope has fallen below this share of the steepest.
const FADED: f64 = 0.02;
/// About how many turns a frame of our own choice leaves to be seen.
const TURNS: f64 = 6.0;

/// The main oscillation of a model.
#[derive(Clone, Copy, Debug)]
pub(super) struct Oscillation {
    /// In MHz.
    pub frequency: f64,
    /// How many periods it lasts.
    pub periods: f64,
    /// When it is over.
    pub end: f64,
}

impl Oscillation {
    /// Counts the model's crests and troughs. Fewer than two periods are no oscillation.
    pub(super) fn of(x: &[f64], model: &[f64]) -> Option<Oscillation> {
        let slopes = || model.windows(2).map(|pair| pair[1] - pair[0]);
        let steepest = slopes().map(f64::abs).fold(0.0, f64::max);
        let alive = slopes().rposition(|slope| slope.abs() > FADED * steepest)?;
        let turns = slopes().zip(slopes().skip(1)).zip(&x[1..]).take(alive);
        let turns: Vec<f64> = turns.filter(|((a, b), _)| (*a < 0.0) != (*b < 0.0)).map(|(_, &x)| x).collect();
        let (periods, end) = ((turns.len() as f64 - 1.0) / 2.0, *turns.last()?);
        (periods >= 2.0).then(|| Oscillation { frequency: periods / (end - turns[0]), periods, end })
    }

    /// A round frequency below this one, by about `fastest` at most. An `earlier` choice is kept if it serves, so that
    /// runs compare.
    pub(super) fn frame(self, fastest: f64, earlier: Option<f64>) -> f64 {
        let offset = (self.frequency * TURNS / self.periods).min(fastest);
        let serves = |frame: &f64| (0.4..2.5).contains(&((self.frequency - frame) / offset));
        earlier.filter(serves).unwrap_or_else(|| {
            let (frame, decimals) = (self.frequency - offset, (-Real::log10(offset / 2.0).floor()).max(0.0));
            format!("{frame:.0$}", decimals as usize).parse().unwrap_or(frame)
        })
    }
}

/// The marks and the model's line in a frame of `frequency` MHz and `phase` degrees, `group` points to a mark.
pub(super) fn view(curve: &Curve, frequency: f64, phase: f64, group: usize) -> (Vec<Mark>, Vec<(f64, f64)>) {
    let factors: Vec<f64> =
        curve.x.iter().map(|x| 2.0 * Real::cos(TAU * (frequency * x + phase / 360.0))).collect();
    let mixed =
        |values: &[f64]| Vec::from_iter(values.iter().zip(&factors).map(|(value, factor)| value * factor));
    let [y, error, model] = [&curve.y, &curve.error, &curve.model].map(|values| mixed(values));
    let mark = |start: usize| {
        let mean = |values: &[f64]| values[start..start + group].iter().sum::<f64>() / group as f64;
        let variance: f64 = error[start..start + group].iter().map(|error| error * error).sum();
        Mark { x: mean(&curve.x), y: mean(&y), error: variance.sqrt() / group as f64, model: mean(&model) }
    };
    let marks = (0..curve.x.len() / group).map(|at| mark(at * group)).collect();
    (marks, running_mean(&curve.x, &model, group, group.div_ceil(6)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    fn precession(frequency: f64, rate: f64) -> Curve {
        let x: Vec<f64> = (0..60_000).map(|bin| f64::from(bin) * 1e-4).collect();
        let model: Vec<f64> = x
            .iter()
            .map(|x| 0.1 + 0.2 * Real::exp(-rate * rate * x * x) * Real::cos(TAU * frequency * x))
            .collect();
        Curve {
            label: String::new(),
            kind: Kind::Asymmetry,
            error: vec![0.5; x.len()],
            y: model.clone(),
            x,
            model,
        }
    }

    #[test]
    fn the_frequency_is_found_while_the_signal_lasts() {
        let Curve { x, model, .. } = precession(987.6, 2.0);
        let found = Oscillation::of(&x, &model).unwrap();
        assert!((found.frequency - 987.6).abs() < 0.3 && (0.9..1.1).contains(&found.end), "{found:?}");
        assert_eq!(
            [None, Some(980.5), Some(900.0)].map(|earlier| found.frame(10.0, earlier)),
            [982.0, 980.5, 982.0]
        );
        assert!((found.frame(1.0, None) - 986.6).abs() < 0.3);
        assert!(Oscillation::of(&x, &precession(0.0, 2.0).model).is_none());
    }

    #[test]
    fn a_frame_keeps_the_amplitude_and_shifts_the_frequency() {
        let (marks, line) = view(&precession(1000.0, 0.0), 999.0, 30.0, 200);
        let want = |x: f64| 0.2 * Real::cos(TAU * (x - 30.0 / 360.0));
        assert!(marks.len() == 300 && marks.iter().all(|mark| (mark.y - want(mark.x)).abs() < 1e-3));
        assert!(line.len() > 1000 && line.iter().all(|&(x, y)| (y - want(x)).abs() < 1e-3));
        assert!((marks[0].error - 0.05).abs() < 1e-3, "0.5 √(2 / 200)");
    }
}
