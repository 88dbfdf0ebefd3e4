//! A report goes in; a plot for each of its scans and contours comes out.

use crate::{Contour, Report, Scan};
use isofold_files::Plot;

/// A SCAN of every parameter of a global fit would give hundreds.
const MOST: usize = 32;

pub(super) fn plots(report: &Report) -> Vec<Plot> {
    let parameter = |at: usize| &report.parameters[at];
    let scan = |scan: &Scan| {
        let plot =
            Plot::new("Scan").x_label(&parameter(scan.parameter).name).y_label(report.objective.name());
        plot.series("", scan.points.iter().copied())
    };
    let contour = |Contour { parameters, points, .. }: &Contour| {
        let [x, y] = parameters.map(parameter);
        let closed = points.iter().chain(points.first()).copied();
        Plot::new("Contour at one error").x_label(&x.name).y_label(&y.name).measured(
            "",
            [(x.value, y.value, 0.0)],
            closed,
        )
    };
    report.contours.iter().map(contour).chain(report.scans.iter().map(scan)).take(MOST).collect()
}
