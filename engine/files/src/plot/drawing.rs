//! A plot and a size go in; its title, legend, areas and horizontal axis are placed, and their SVG comes out.

use super::Plot;
use super::area::{Across, Area, sample, widest};
use super::axis::{Axis, Tick};
use super::svg::{CHARACTER, END, HEADING, LINE, MARGIN, MIDDLE, text};
use std::fmt::{self, Display, Formatter};

/// The space between a plot's area and its strip.
const GAP: f64 = 14.0;

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub width: f64,
    /// The height inside the axes.
    pub area: f64,
    /// Whether it is one of a figure's plots, whose titles are smaller.
    pub part: bool,
}

impl Size {
    pub(super) const ALONE: Size = Size { width: 720.0, area: 300.0, part: false };
}

/// A plot with its axes chosen, and its corner at the origin.
pub(super) struct Drawing<'a> {
    plot: &'a Plot,
    size: Size,
    pub x: Across,
    /// The plot's own, and then its strip's.
    areas: Vec<Area<'a>>,
    /// Where each series' entry in the legend starts.
    legend: Vec<(f64, f64)>,
    note: String,
}

impl<'a> Drawing<'a> {
    /// The areas start no further left than `indent`.
    pub(super) fn new(plot: &'a Plot, size: Size, indent: f64) -> Drawing<'a> {
        let log = plot.x.log && plot.points().any(|(x, _)| x.is_finite() && x > 0.0);
        let across = || plot.points().map(|(x, _)| x).filter(|&x| x.is_finite() && (x > 0.0 || !log));
        let axis = Axis::within(plot.x.range, across(), log, 0.02);
        let whole = !axis.cuts && across().all(|x| x.fract() == 0.0);
        let strip = plot.strip.iter().map(|strip| Area::new(strip, &axis, (0.3 * size.area).round()));
        let mut areas: Vec<Area> = std::iter::once(Area::new(plot, &axis, size.area)).chain(strip).collect();

        let left = areas.iter().map(Area::indent).fold(indent, f64::max);
        let each = (widest(&axis.ticks(10, whole)) + 2.0 * CHARACTER).max(36.0);
        let ticks = axis.ticks((((size.width - left - 2.0 * MARGIN) / each) as usize).clamp(3, 10), whole);
        let right = size.width - MARGIN - (widest(&ticks) / 2.0 - MARGIN).max(4.0);

        let (margin, title) = if size.part { (4.0, LINE + 2.0) } else { (MARGIN, 1.4 * LINE) };
        let (mut legend, mut top) = (Vec::new(), margin + if plot.title.is_empty() { 0.0 } else { title });
        if plot.series.len() > 1 {
            let mut start = left;
            for series in &plot.series {
                let width = 44.0 + CHARACTER * series.name.chars().count() as f64;
                if start > left && start + width > size.width {
                    (start, top) = (left, top + LINE);
                }
                legend.push((start, top + 6.0));
                start += width;
            }
            top += LINE + 2.0;
        }
        if plot.raster.is_some() {
            top += LINE + 2.0;
        }
        for area in &mut areas {
            (area.top, top) = (top, top + area.height + GAP);
        }
        let note = note(plot, &axis, &areas[0].y);
        Drawing { plot, size, x: Across { axis, ticks, left, right }, areas, legend, note }
    }

    fn bottom(&self) -> f64 {
        self.areas[self.areas.len() - 1].bottom()
    }

    pub(super) fn height(&self) -> f64 {
        let lines = 1 + usize::from(!self.plot.x.label.is_empty()) + usize::from(!self.note.is_empty());
        self.bottom() + LINE * lines as f64 + MARGIN
    }
}

/// Accounts for the points that have no place.
fn note(plot: &Plot, x: &Axis, y: &Axis) -> String {
    let not_finite = plot.points().filter(|(x, y)| !(x.is_finite() && y.is_finite())).count();
    let missing = plot.points().filter(|point| !(x.admits(point.0) && y.admits(point.1))).count();
    let causes = [(missing - not_finite, "zero or negative"), (not_finite, "NaN or infinite")];
    let causes =
        causes.iter().filter(|(count, _)| *count > 0).map(|(count, cause)| format!("{count} {cause}"));
    match causes.reduce(|first, second| format!("{first}, {second}")) {
        Some(causes) => format!("Points not drawn: {causes}"),
        None if plot.raster.is_none() && plot.points().next().is_none() => "No points".into(),
        None => String::new(),
    }
}

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (Drawing { plot, size, x, .. }, bottom) = (self, self.bottom());
        let (width, room) = (x.right - x.left, size.width - x.left);
        match size.part {
            true => text(f, (x.left, 16.0), r#" font-weight="600""#, &plot.title, room - MARGIN)?,
            false => text(f, (x.left, MARGIN + 12.0), HEADING, &plot.title, room * 0.75)?,
        }
        self.areas.iter().try_for_each(|area| area.grid(f, x))?;
        for Tick { value, label } in &x.ticks {
            text(f, (x.place(*value), bottom + 18.0), MIDDLE, &label.replace('-', "−"), width)?;
        }
        text(f, (x.left + width / 2.0, bottom + 2.0 * LINE), MIDDLE, &plot.x.label, width)?;
        self.areas.iter().try_for_each(|area| area.content(f, x))?;
        for (index, (series, &(start, y))) in plot.series.iter().zip(&self.legend).enumerate() {
            sample(f, series, index, (start, y))?;
            text(f, (start + 28.0, y + 4.5), "", &series.name, size.width - start - 28.0)?;
        }
        if let Some(raster) = &plot.raster {
            raster.bar(f, x, self.areas[0].top)?;
        }
        let italic = format!(r#"{END} font-style="italic""#);
        text(f, (x.right, self.height() - MARGIN), &italic, &self.note, size.width)
    }
}
