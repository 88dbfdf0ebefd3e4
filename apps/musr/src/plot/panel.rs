//! The traces of some runs go in; one plot of them, above their residuals, comes out.

use super::span;
use super::trace::{Mark, Trace};
use crate::Kind;
use isofold_files::Plot;
use isofold_musr_formats::msr::Plot as Block;

/// The residuals' axis reaches at least this many errors.
const LEAST_RESIDUAL: f64 = 4.0;

/// There is at least one trace, and all are of one kind. `signal` is the range of an asymmetry, unless the block has one.
pub(super) fn of(traces: &[Trace], block: &Block, signal: Option<[f64; 2]>) -> Plot {
    let title = if let [only] = traces { &only.label } else { "" };
    let (x, y) = match (&traces[0].columns, traces[0].kind) {
        (Some([x, y]), _) => (x.as_str(), y.as_str()),
        (_, Kind::Asymmetry) => ("time (µs)", "asymmetry"),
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
    let marks = traces.iter().flat_map(|trace| &trace.marks);
    let reach = marks.map(|mark| 1.1 * mark.residual().abs()).filter(|size| size.is_finite());
    let reach = reach.fold(LEAST_RESIDUAL, f64::max);
    plot = plot.strip(strip.y_range([-reach, reach]));

    let ranges = traces.iter().map(|trace| trace.range).collect::<Option<Vec<_>>>();
    if let Some(range) = ranges.and_then(|ranges| span(ranges.into_iter().flatten())) {
        plot = plot.x_range(range);
    }
    let signal = signal.filter(|_| traces[0].kind == Kind::Asymmetry && !block.log_y);
    if let Some(range) = block.y_range.map(<[f64; 2]>::from).or(signal) {
        plot = plot.y_range(range);
    }
    let plot = if block.log_x { plot.log_x() } else { plot };
    if block.log_y { plot.log_y() } else { plot }
}

/// One range for the models and the well-measured points of all asymmetries. The late points, when few muons are
/// left, would dwarf them.
pub(super) fn signal(traces: &[Trace]) -> Option<[f64; 2]> {
    let asymmetries = traces.iter().filter(|trace| trace.kind == Kind::Asymmetry);
    let mut marks: Vec<&Mark> = asymmetries.flat_map(|trace| &trace.marks).collect();
    marks.sort_by(|a, b| a.error.total_cmp(&b.error));
    let largest = 2.0 * marks.get(marks.len() / 2)?.error;
    let bars = marks.iter().take_while(|mark| mark.error <= largest);
    let bars = bars.flat_map(|mark| [mark.y - mark.error, mark.y + mark.error]);
    let [low, high] = span(bars.chain(marks.iter().map(|mark| mark.model)))?;
    Some([low - 0.08 * (high - low), high + 0.08 * (high - low)])
}
