//! A plot and a rectangle go in; the grid, the vertical axis, and the lines and marks inside them come out.

use super::axis::{Axis, Tick};
use super::svg::{CHARACTER, END, LINE, MARGIN, MIDDLE, text};
use super::thin::runs;
use super::{Plot, Series};
use std::fmt::{self, Formatter};

/// Each stands out from both backgrounds. Further series repeat them with dashes.
const COLOURS: [&str; 6] = ["#2f7ed8", "#e0701a", "#1a9e77", "#c45ba8", "#a88c00", "#8a75e0"];
const DASHES: [&str; 3] = ["none", "7 4", "2 4"];
/// A line of no more points than this gets a dot on each.
const DOTTED: usize = 40;
/// More marks than this are thinned as a line is, and lose their bars.
const MOST_MARKS: usize = 6000;

/// The horizontal axis, which the areas of a drawing share, from `left` to `right`.
pub(super) struct Across {
    pub axis: Axis,
    pub ticks: Vec<Tick>,
    pub left: f64,
    pub right: f64,
}

impl Across {
    pub(super) fn place(&self, x: f64) -> f64 {
        self.left + self.axis.share(x) * (self.right - self.left)
    }
}

/// A plot with its vertical axis chosen, from `top` to `top + height`.
pub(super) struct Area<'a> {
    pub plot: &'a Plot,
    pub y: Axis,
    ticks: Vec<Tick>,
    pub top: f64,
    pub height: f64,
}

pub(super) fn widest(ticks: &[Tick]) -> f64 {
    CHARACTER * ticks.iter().map(|tick| tick.label.len()).max().unwrap_or(0) as f64
}

/// Opens a group of strokes in the colour of series `index`.
fn pen(f: &mut Formatter, index: usize) -> fmt::Result {
    let colour = COLOURS[index % COLOURS.len()];
    writeln!(f, r#"<g fill="none" stroke="{colour}" stroke-linecap="round" stroke-linejoin="round">"#)
}

fn dashes(index: usize) -> &'static str {
    DASHES[index / COLOURS.len() % DASHES.len()]
}

/// Writes the sample of a series that stands in a legend.
pub(super) fn sample(f: &mut Formatter, series: &Series, index: usize, (x, y): (f64, f64)) -> fmt::Result {
    pen(f, index)?;
    if !series.marks.is_empty() {
        writeln!(f, r#"<path stroke-width="7" d="M{:.1} {y}h.01"/>"#, x + 11.0)?;
    }
    writeln!(f, r#"<path stroke-width="2" stroke-dasharray="{}" d="M{x:.1} {y}h22"/></g>"#, dashes(index))
}

impl<'a> Area<'a> {
    /// The vertical axis spans the points that `x` shows.
    pub(super) fn new(plot: &'a Plot, x: &Axis, height: f64) -> Area<'a> {
        let shown = |&(at, y): &(f64, f64)| x.contains(at) && y.is_finite();
        let log = plot.y.log && plot.points().filter(shown).any(|(_, y)| y > 0.0);
        let bars = plot.marks().flat_map(|(x, y, error)| [(x, y - error), (x, y + error)]);
        let values = plot.points().chain(bars).filter(shown).map(|(_, y)| y);
        let values = values.chain(plot.threshold.iter().map(|&(_, y)| y));
        let y = Axis::within(plot.y.range, values.filter(|&y| y.is_finite() && (y > 0.0 || !log)), log, 0.06);
        let most = ((height / 22.0) as usize).clamp(3, 8);
        let mut ticks = y.ticks(most, false);
        // A lone tick gives no scale, so take some of a finer set.
        if ticks.len() < 2 {
            ticks = y.ticks(2 * most, false);
            let stride = ticks.len().div_ceil(most + 1).max(1);
            ticks = ticks.into_iter().step_by(stride).collect();
        }
        Area { plot, y, ticks, top: 0.0, height }
    }

    /// The room that the labels of the vertical axis need.
    pub(super) fn indent(&self) -> f64 {
        MARGIN + if self.plot.y.label.is_empty() { 0.0 } else { LINE } + widest(&self.ticks) + 8.0
    }

    pub(super) fn bottom(&self) -> f64 {
        self.top + self.height
    }

    fn down(&self, y: f64) -> f64 {
        self.top + (1.0 - self.y.share(y)) * self.height
    }

    pub(super) fn grid(&self, f: &mut Formatter, x: &Across) -> fmt::Result {
        let (left, right, top, bottom) = (x.left, x.right, self.top, self.bottom());
        write!(f, r##"<path class="grid" stroke="#e3e7ec" d=""##)?;
        x.ticks.iter().try_for_each(|tick| write!(f, "M{:.1} {top}V{bottom}", x.place(tick.value)))?;
        self.ticks
            .iter()
            .try_for_each(|tick| write!(f, "M{left:.1} {:.1}H{right:.1}", self.down(tick.value)))?;
        writeln!(f, r#""/>"#)?;
        writeln!(f, r##"<path fill="none" stroke="#868f9a" d="M{left:.1} {top}V{bottom}H{right:.1}"/>"##)
    }

    /// Writes all but the grid.
    pub(super) fn content(&self, f: &mut Formatter, x: &Across) -> fmt::Result {
        let (left, top, width, height) = (x.left, self.top, x.right - x.left, self.height);
        for Tick { value, label } in &self.ticks {
            text(f, (left - 8.0, self.down(*value) + 4.5), END, &label.replace('-', "−"), width)?;
        }
        let upright = format!(r#"{MIDDLE} transform="rotate(-90)""#);
        text(f, (-top - height / 2.0, MARGIN + 8.0), &upright, &self.plot.y.label, height + 2.0 * MARGIN)?;
        if let Some(raster) = &self.plot.raster {
            raster.picture(f, [left, top, width, height])?;
            write!(f, r##"<path stroke="#868f9a" d=""##)?;
            x.ticks
                .iter()
                .try_for_each(|tick| write!(f, "M{:.1} {}v4", x.place(tick.value), self.bottom()))?;
            self.ticks.iter().try_for_each(|tick| write!(f, "M{left:.1} {:.1}h-4", self.down(tick.value)))?;
            writeln!(f, r#""/>"#)?;
        }
        // An inner picture hides what lies outside it, and needs no name that could clash on a page.
        let cuts = x.axis.cuts || self.y.cuts;
        if cuts {
            write!(f, r#"<svg x="{left:.1}" y="{top}" width="{width:.1}" height="{height}" "#)?;
            writeln!(f, r#"viewBox="{left:.1} {top} {width:.1} {height}">"#)?;
        }
        let series = || self.plot.series.iter().enumerate();
        series().try_for_each(|(index, series)| self.marks(f, x, series, index))?;
        series().try_for_each(|(index, series)| self.line(f, x, series, index))?;
        if cuts {
            writeln!(f, "</svg>")?;
        }
        self.threshold(f, x)
    }

    fn runs(&self, x: &Across, points: &[(f64, f64)]) -> Vec<Vec<(f64, f64)>> {
        runs(points, |point| x.axis.admits(point.0) && self.y.admits(point.1), |at| x.axis.share(at))
    }

    fn place(&self, x: &Across, point: (f64, f64)) -> String {
        format!("{:.1} {:.1}", x.place(point.0), self.down(point.1))
    }

    fn dots(&self, x: &Across, points: impl Iterator<Item = (f64, f64)>) -> String {
        points.map(|point| format!("M{}h.01", self.place(x, point))).collect()
    }

    fn marks(&self, f: &mut Formatter, x: &Across, series: &Series, index: usize) -> fmt::Result {
        let shown = series.marks.iter().filter(|mark| x.axis.contains(mark.0) && self.y.admits(mark.1));
        let mut points: Vec<(f64, f64)> = shown.clone().map(|&(at, y, _)| (at, y)).collect();
        if points.is_empty() {
            return Ok(());
        }
        let size = (2.5 * ((x.right - x.left) / points.len() as f64).sqrt()).clamp(2.0, 6.0);
        pen(f, index)?;
        if points.len() > MOST_MARKS {
            points = self.runs(x, &points).concat();
        } else {
            let bar = |&(at, y, error): &(f64, f64, f64)| {
                let [low, high] = [y - error, y + error].map(|end| self.down(self.y.clamp(end)));
                (error > 0.0 && low - high > size).then(|| format!("M{:.1} {low:.1}V{high:.1}", x.place(at)))
            };
            let opacity = size / 8.0 + 0.15;
            writeln!(
                f,
                r#"<path opacity="{opacity:.2}" d="{}"/>"#,
                shown.filter_map(bar).collect::<String>()
            )?;
        }
        writeln!(
            f,
            r#"<path stroke-width="{size:.1}" opacity=".8" d="{}"/></g>"#,
            self.dots(x, points.into_iter())
        )
    }

    fn line(&self, f: &mut Formatter, x: &Across, series: &Series, index: usize) -> fmt::Result {
        let (runs, is_model) = (self.runs(x, &series.line), !series.marks.is_empty());
        if runs.is_empty() {
            return Ok(());
        }
        let path = |run: &Vec<(f64, f64)>| {
            format!("M{}", run.iter().map(|&point| self.place(x, point)).collect::<Vec<_>>().join(" "))
        };
        let line: String = runs.iter().filter(|run| run.len() > 1).map(path).collect();
        let dotted = runs.iter().filter(|run| !is_model && (run.len() == 1 || series.line.len() <= DOTTED));
        // A lone model has a colour of its own, to stand out from its marks.
        pen(f, index + usize::from(is_model && self.plot.series.len() == 1))?;
        let width = match (self.plot.fine && series.line.len() > DOTTED, is_model) {
            (true, _) => 0.9,
            (false, true) => 1.6,
            (false, false) => 2.0,
        };
        writeln!(f, r#"<path stroke-width="{width}" stroke-dasharray="{}" d="{line}"/>"#, dashes(index))?;
        writeln!(f, r#"<path stroke-width="6" d="{}"/></g>"#, self.dots(x, dotted.flatten().copied()))
    }

    fn threshold(&self, f: &mut Formatter, x: &Across) -> fmt::Result {
        let Some((label, y)) = self.plot.threshold.as_ref().filter(|(_, y)| self.y.contains(*y)) else {
            return Ok(());
        };
        let (left, right, y) = (x.left, x.right, self.down(*y));
        writeln!(
            f,
            r##"<path stroke="#868f9a" stroke-width="1.5" stroke-dasharray="6 4" d="M{left:.1} {y:.1}H{right:.1}"/>"##
        )?;
        text(f, (left + 8.0, y - 6.0), "", label, right - left)
    }
}
