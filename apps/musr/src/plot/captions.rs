//! A report and the traces of its runs go in; the lines of text above the panels come out.

use super::trace::Trace;
use crate::{Estimate, Report};
use isofold::Real;

/// About how many characters fit in a line.
const WIDTH: usize = 108;

/// The objective, and as many free parameters as fit in a line.
pub(super) fn of(report: &Report) -> Vec<String> {
    let (name, Report { value, ndf, .. }) = (report.objective.name(), report);
    let mut score = format!("{name} = {value:.1}, NDF = {ndf}");
    if *ndf > 0 {
        score += &format!(", {name}/NDF = {:.4}", value / *ndf as f64);
    }
    match &report.failure {
        _ if report.converged => {}
        Some(_) => score += "; the fit has NOT CONVERGED",
        None => score += ", without fitting",
    }
    let (mut values, mut room) = (Vec::new(), WIDTH);
    for value in report.parameters.iter().filter_map(concise) {
        let Some(left) = room.checked_sub(value.chars().count() + 2) else {
            values.push("…".into());
            break;
        };
        values.push(value);
        room = left;
    }
    [score, values.join(", ")].into_iter().filter(|line| !line.is_empty()).collect()
}

/// As in `Rate = 0.3188(44)`, for a parameter that has an error.
fn concise(Estimate { name, value, error, .. }: &Estimate) -> Option<String> {
    let error = error.filter(|error| error.is_normal())?;
    let decimals = (1.0 - Real::log10(error).floor()).max(0.0) as usize;
    if decimals > 9 || value.abs().max(error) > 1e9 {
        return Some(format!("{name} = {value:.4e} ± {error:.1e}"));
    }
    let digits = format!("{error:.decimals$}");
    Some(format!("{name} = {value:.decimals$}({})", digits.trim_start_matches(['0', '.'])))
}

/// The note that all the traces have, if there is one. Notes that differ join their traces' labels.
pub(super) fn share(traces: &mut [Trace]) -> Option<String> {
    let first = traces.first()?.note.clone();
    if traces.iter().all(|trace| trace.note == first) {
        return first.map(|note| format!("Shown {note}"));
    }
    for Trace { label, note, .. } in traces {
        label.extend(note.iter().map(|note| format!(", {note}")));
    }
    None
}
