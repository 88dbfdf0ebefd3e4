//! A plot goes in; its parts are placed, and its SVG text comes out.
//!
//! The plot brings its own background, so it can be read on any page. It turns dark if the viewer prefers that.

use super::Plot;
use super::axis::{Axis, Tick};
use super::thin::runs;
use std::fmt::{self, Display, Formatter};

const WIDTH: f64 = 720.0;
const AREA_HEIGHT: f64 = 300.0;
const MARGIN: f64 = 16.0;
const LINE: f64 = 20.0;
/// A generous width for one character of the labels, since no font can be measured here.
const CHARACTER: f64 = 7.6;
/// Each stands out from both backgrounds. Further series repeat them with dashes.
const COLOURS: [&str; 6] = ["#2f7ed8", "#e0701a", "#1a9e77", "#c45ba8", "#a88c00", "#8a75e0"];
const DASHES: [&str; 3] = ["none", "7 4", "2 4"];
/// A line of no more points than this gets a dot on each.
const DOTTED: usize = 40;
const STYLE: &str = "<style>@media (prefers-color-scheme: dark) { svg.isofold-plot { fill: #d8dee6 } \
    .isofold-plot .paper { fill: #14181f } .isofold-plot .grid { stroke: #2d343e } }</style>";

/// A plot with its axes chosen. The area inside them is `left..right` by `top..top + AREA_HEIGHT`.
pub(super) struct Drawing<'a> {
    plot: &'a Plot,
    log: bool,
    x: Axis,
    y: Axis,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
    left: f64,
    right: f64,
    top: f64,
    /// Where each series' entry in the legend starts.
    legend: Vec<(f64, f64)>,
}

fn points(plot: &Plot) -> impl Iterator<Item = (f64, f64)> {
    plot.series.iter().flat_map(|(_, points)| points.iter().copied())
}

fn has_place((x, y): (f64, f64), log: bool) -> bool {
    x.is_finite() && y.is_finite() && (y > 0.0 || !log)
}

fn widest(ticks: &[Tick]) -> f64 {
    CHARACTER * ticks.iter().map(|tick| tick.label.len()).max().unwrap_or(0) as f64
}

impl<'a> Drawing<'a> {
    pub(super) fn new(plot: &'a Plot) -> Drawing<'a> {
        let log = plot.log_y && points(plot).any(|point| has_place(point, true));
        let placed = points(plot).chain(plot.threshold.iter().map(|&(_, y)| (0.0, y)));
        let y = Axis::new(placed.filter(|&point| has_place(point, log)).map(|(_, y)| y), log, 0.06);
        let y_ticks = y.ticks(8, false);
        let left = MARGIN + if plot.y_label.is_empty() { 0.0 } else { LINE } + widest(&y_ticks) + 8.0;

        let across = || points(plot).map(|(x, _)| x).filter(|x| x.is_finite());
        let (x, whole) = (Axis::new(across(), false, 0.02), across().all(|x| x.fract() == 0.0));
        let room = (WIDTH - left - 2.0 * MARGIN) / (widest(&x.ticks(10, whole)) + 2.0 * CHARACTER);
        let x_ticks = x.ticks((room as usize).clamp(3, 10), whole);
        let right = WIDTH - MARGIN - (widest(&x_ticks) / 2.0 - MARGIN).max(4.0);

        let (mut legend, mut top) =
            (Vec::new(), MARGIN + if plot.title.is_empty() { 0.0 } else { 1.4 * LINE });
        if plot.series.len() > 1 {
            let mut start = left;
            for (name, _) in &plot.series {
                let width = 44.0 + CHARACTER * name.chars().count() as f64;
                if start > left && start + width > WIDTH {
                    (start, top) = (left, top + LINE);
                }
                legend.push((start, top + 6.0));
                start += width;
            }
            top += LINE + 2.0;
        }
        Drawing { plot, log, x, y, x_ticks, y_ticks, left, right, top, legend }
    }

    fn across(&self, x: f64) -> f64 {
        self.left + self.x.share(x) * (self.right - self.left)
    }

    fn down(&self, y: f64) -> f64 {
        self.top + (1.0 - self.y.share(y)) * AREA_HEIGHT
    }

    /// Accounts for the points that are left out.
    fn note(&self) -> String {
        let missing = |log| points(self.plot).filter(|&point| !has_place(point, log)).count();
        let not_finite = missing(false);
        let causes = [(missing(self.log) - not_finite, "zero or negative"), (not_finite, "NaN or infinite")];
        let causes =
            causes.iter().filter(|(count, _)| *count > 0).map(|(count, cause)| format!("{count} {cause}"));
        match causes.reduce(|first, second| format!("{first}, {second}")) {
            Some(causes) => format!("Points not drawn: {causes}"),
            None if points(self.plot).next().is_none() => "No points".into(),
            None => String::new(),
        }
    }

    fn axes(&self, f: &mut Formatter) -> fmt::Result {
        let Drawing { left, right, top, .. } = *self;
        let (width, bottom) = (right - left, top + AREA_HEIGHT);
        write!(f, r##"<path class="grid" stroke="#e3e7ec" d=""##)?;
        self.x_ticks
            .iter()
            .try_for_each(|tick| write!(f, "M{:.1} {top}V{bottom}", self.across(tick.value)))?;
        self.y_ticks
            .iter()
            .try_for_each(|tick| write!(f, "M{left:.1} {:.1}H{right:.1}", self.down(tick.value)))?;
        writeln!(f, r#""/>"#)?;
        writeln!(f, r##"<path fill="none" stroke="#868f9a" d="M{left:.1} {top}V{bottom}H{right:.1}"/>"##)?;
        for Tick { value, label } in &self.x_ticks {
            text(f, (self.across(*value), bottom + 18.0), MIDDLE, &label.replace('-', "−"), width)?;
        }
        for Tick { value, label } in &self.y_ticks {
            text(f, (left - 8.0, self.down(*value) + 4.5), END, &label.replace('-', "−"), width)?;
        }
        text(f, (left + width / 2.0, bottom + 2.0 * LINE), MIDDLE, &self.plot.x_label, width)?;
        let upright = format!(r#"{MIDDLE} transform="rotate(-90)""#);
        text(
            f,
            (-top - AREA_HEIGHT / 2.0, MARGIN + 8.0),
            &upright,
            &self.plot.y_label,
            AREA_HEIGHT + 2.0 * MARGIN,
        )
    }

    fn series(&self, f: &mut Formatter, index: usize) -> fmt::Result {
        let (name, points) = &self.plot.series[index];
        let (colour, dashes) = (COLOURS[index % COLOURS.len()], DASHES[index / COLOURS.len() % DASHES.len()]);
        let runs = runs(points, |point| has_place(point, self.log), |x| self.x.share(x));
        let place = |&(x, y): &(f64, f64)| format!("{:.1} {:.1}", self.across(x), self.down(y));
        let mut line: String = (runs.iter().filter(|run| run.len() > 1))
            .map(|run| format!("M{}", run.iter().map(place).collect::<Vec<_>>().join(" ")))
            .collect();
        if let Some(&(x, y)) = self.legend.get(index) {
            line += &format!("M{x:.1} {y}h22");
            text(f, (x + 28.0, y + 4.5), "", name, WIDTH - x - 28.0)?;
        }
        let dotted = runs.iter().filter(|run| run.len() == 1 || points.len() <= DOTTED).flatten();
        let dots: String = dotted.map(|point| format!("M{}h.01", place(point))).collect();
        writeln!(f, r#"<g fill="none" stroke="{colour}" stroke-linecap="round" stroke-linejoin="round">"#)?;
        writeln!(f, r#"<path stroke-width="2" stroke-dasharray="{dashes}" d="{line}"/>"#)?;
        writeln!(f, r#"<path stroke-width="6" d="{dots}"/></g>"#)
    }

    fn threshold(&self, f: &mut Formatter) -> fmt::Result {
        let Some((label, y)) = self.plot.threshold.as_ref().filter(|(_, y)| has_place((0.0, *y), self.log))
        else {
            return Ok(());
        };
        let (left, right, y) = (self.left, self.right, self.down(*y));
        writeln!(
            f,
            r##"<path stroke="#868f9a" stroke-width="1.5" stroke-dasharray="6 4" d="M{left:.1} {y:.1}H{right:.1}"/>"##
        )?;
        text(f, (left + 8.0, y - 6.0), "", label, right - left)
    }
}

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let note = self.note();
        let lines = 1 + usize::from(!self.plot.x_label.is_empty()) + usize::from(!note.is_empty());
        let height = self.top + AREA_HEIGHT + LINE * lines as f64 + MARGIN;
        write!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" class="isofold-plot" role="img" "#)?;
        write!(f, r#"width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" "#)?;
        writeln!(f, r##"font-family="system-ui, sans-serif" font-size="13" fill="#262c34">"##)?;
        writeln!(f, "<title>{}</title>\n{STYLE}", Escaped(&self.plot.title))?;
        writeln!(f, r##"<rect class="paper" width="100%" height="100%" rx="6" fill="#fff"/>"##)?;
        let heading = r#" font-size="16" font-weight="600""#;
        text(f, (self.left, MARGIN + 12.0), heading, &self.plot.title, (WIDTH - self.left) * 0.75)?;
        self.axes(f)?;
        (0..self.plot.series.len()).try_for_each(|index| self.series(f, index))?;
        self.threshold(f)?;
        text(f, (self.right, height - MARGIN), &format!(r#"{END} font-style="italic""#), &note, WIDTH)?;
        writeln!(f, "</svg>")
    }
}

const MIDDLE: &str = r#" text-anchor="middle""#;
const END: &str = r#" text-anchor="end""#;

/// Writes a label, cut short if it would take more than `room`.
fn text(f: &mut Formatter, (x, y): (f64, f64), attributes: &str, label: &str, room: f64) -> fmt::Result {
    let (label, cut) = match label.char_indices().nth((room / CHARACTER) as usize) {
        _ if label.is_empty() => return Ok(()),
        Some((end, _)) => (&label[..end], "…"),
        None => (label, ""),
    };
    writeln!(f, r#"<text x="{x:.1}" y="{y:.1}"{attributes}>{}{cut}</text>"#, Escaped(label))
}

/// Text as the content of an element. What XML cannot hold becomes a space.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => f.write_str(" "),
            _ => write!(f, "{c}"),
        })
    }
}
