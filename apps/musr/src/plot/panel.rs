//! The traces of some runs go in; one plot of them, above their residuals, comes out.

use super::span;
use super::trace::{Mark, Trace};
use crate::Kind;
use isofold_files::Plot;
use isofold_musr_formats::msr::Plot as Block;

/// The residuals' axis reaches at least this many errors.
const LEAST_RESIDUAL: f64 = 4.0;

/// There is at least one trace, and all are of one kind.
pub(super) fn of(traces: &[Trace], block: &Block) -> Plot {
    let title = if let [only] = traces { &only.label } else { "" };
    let (x, y) = match traces[0].kind {
        Kind::Asymmetry => ("time (µs)", "asymmetry"),
        Kind::General => ("x", "y"),
        _ if traces[0].per_ns => ("time (µs)", "counts per ns"),
        _ => ("time (µs)", "counts per fitted bin"),
    };
    let mut plot = Plot::new(title).x_label(x).y_label(y);
    let mut strip = Plot::new("").y_label("resid. (σ)").threshold("", 0.0);
    for Trace { label, marks, line, .. } in traces {
        plot =
            plot.measured(label, marks.iter().map(|mark| (mark.x, mark.y, mark.error)), line.iter().copied());
        strip = strip.measured("", marks.iter().map(|mark| (mark.x, mark.residual(), 0.0)), []);
    }
    let marks = || traces.iter().flat_map(|trace| &trace.marks);
    let reach = marks().map(|mark| 1.1 * mark.residual().abs()).filter(|size| size.is_finite());
    let reach = reach.fold(LEAST_RESIDUAL, f64::max);
    plot = plot.strip(strip.y_range([-reach, reach]));

    let ranges = traces.iter().map(|trace| trace.range).collect::<Option<Vec<_>>>();
    if let Some(range) = ranges.and_then(|ranges| span(ranges.into_iter().flatten())) {
        plot = plot.x_range(range);
    }
    let automatic =
        || (traces[0].kind == Kind::Asymmetry && !block.log_y).then(|| signal(marks().collect()))?;
    if let Some(range) = block.y_range.map(<[f64; 2]>::from).or_else(automatic) {
        plot = plot.y_range(range);
    }
    let plot = if block.log_x { plot.log_x() } else { plot };
    if block.log_y { plot.log_y() } else { plot }
}

/// A range for the model and the well-measured points. The late ones, when few muons are left, would dwarf them.
fn signal(mut marks: Vec<&Mark>) -> Option<[f64; 2]> {
    marks.sort_by(|a, b| a.error.total_cmp(&b.error));
    let largest = 2.0 * marks.get(marks.len() / 2)?.error;
    let bars = marks.iter().take_while(|mark| mark.error <= largest);
    let bars = bars.flat_map(|mark| [mark.y - mark.error, mark.y + mark.error]);
    let [low, high] = span(bars.chain(marks.iter().map(|mark| mark.model)))?;
    Some([low - 0.08 * (high - low), high + 0.08 * (high - low)])
}
