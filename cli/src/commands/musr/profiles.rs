//! A fit's scans and contours go in; a line for each, a sketch for MNPLOT, and their JSON come out.

use super::numbers::{plain, rounded};
use crate::values::real;
use isofold_musr::{Contour, Report, Scan};
use serde_json::{Value, json};

/// The size of a sketch, in characters.
const COLUMNS: usize = 61;
const ROWS: usize = 15;

/// The least and the greatest of some values.
#[derive(Clone, Copy)]
struct Span([f64; 2]);

impl Span {
    /// Of x, and of y.
    fn of(points: &[(f64, f64)]) -> [Span; 2] {
        let span = |pick: fn(&(f64, f64)) -> f64| {
            let values = points.iter().map(pick).filter(|value| value.is_finite());
            Span(values.fold([f64::NAN; 2], |[low, high], value| [value.min(low), value.max(high)]))
        };
        [span(|point| point.0), span(|point| point.1)]
    }

    /// A value, with digits enough to tell it from its neighbours.
    fn show(self, value: f64) -> String {
        rounded(value, Some((self.0[1] - self.0[0]) / 10.0))
    }

    fn ends(self) -> [String; 2] {
        self.0.map(|end| self.show(end))
    }

    /// Which of `cells` holds a value.
    fn cell(self, value: f64, cells: usize) -> usize {
        let share = (value - self.0[0]) / (self.0[1] - self.0[0]);
        ((share * (cells - 1) as f64).round() as usize).min(cells - 1)
    }
}

pub fn text(report: &Report) -> String {
    let (name, objective) = (|at: usize| plain(&report.parameters[at].name), report.objective.name());
    let scan = |Scan { parameter, points, plot, .. }: &Scan| {
        let [x, y] = Span::of(points);
        let least = points.iter().find(|point| point.1 == y.0[0]).map_or(f64::NAN, |point| point.0);
        let (range, heights, least) = (x.ends().join(" to "), y.ends().join(" to "), x.show(least));
        let sketch = if *plot { sketch(points) } else { String::new() };
        format!(
            "\nScan of {} from {range}: {objective} from {heights}, least at {least}\n{sketch}",
            name(*parameter)
        )
    };
    let contour = |Contour { parameters, points, plot, .. }: &Contour| {
        let ([x, y], [across, up]) =
            (Span::of(points).map(|span| span.ends().join(" to ")), parameters.map(name));
        let sketch = if *plot { sketch(points) } else { String::new() };
        format!("\nContour of {across} from {x}, and {up} from {y}\n{sketch}")
    };
    report.scans.iter().map(scan).chain(report.contours.iter().map(contour)).collect()
}

/// The points as stars in a box of characters.
fn sketch(points: &[(f64, f64)]) -> String {
    let ([x, y], mut cells) = (Span::of(points), [[' '; COLUMNS]; ROWS]);
    for (across, up) in points.iter().filter(|(x, y)| x.is_finite() && y.is_finite()) {
        cells[ROWS - 1 - y.cell(*up, ROWS)][x.cell(*across, COLUMNS)] = '*';
    }
    let ([left, right], [bottom, top]) = (x.ends(), y.ends());
    let indent = top.len().max(bottom.len()) + 2;
    let row = |(at, cells): (usize, &[char; COLUMNS])| {
        let label = [(0, &top), (ROWS - 1, &bottom)].into_iter().find(|(row, _)| *row == at);
        format!(
            "{:>indent$} |{}\n",
            label.map_or("", |(_, label)| label),
            String::from_iter(cells).trim_end()
        )
    };
    let (rows, room) =
        (String::from_iter(cells.iter().enumerate().map(row)), COLUMNS.saturating_sub(left.len()));
    format!("{rows}{0:indent$} +{1}\n{0:indent$}  {left}{right:>room$}\n", "", "-".repeat(COLUMNS))
}

/// The scans, and the contours.
pub fn json(report: &Report) -> (Value, Value) {
    let name = |at: usize| &report.parameters[at].name;
    let listed = |points: &[(f64, f64)]| Value::from_iter(points.iter().map(|&(x, y)| [real(x), real(y)]));
    let scan = |scan: &Scan| json!({"parameter": name(scan.parameter), "points": listed(&scan.points)});
    let contour = |contour: &Contour| json!({"parameters": contour.parameters.map(name), "points": listed(&contour.points)});
    (report.scans.iter().map(scan).collect(), report.contours.iter().map(contour).collect())
}
