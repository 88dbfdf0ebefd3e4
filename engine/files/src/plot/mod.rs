//! Named series of points go in; a line plot comes out, as an SVG file that needs nothing else.

mod axis;
mod svg;
mod thin;

use crate::error::{Error, Result, refuse};
use crate::output::{Finished, Staged};
use crate::source::extension;
use std::io::Write;
use std::path::Path;

/// A line plot. A point that cannot be placed, such as NaN, breaks its line and is counted in a note.
///
/// ```
/// let residuals = [(1.0, 0.5), (2.0, 0.02), (3.0, 0.0004)];
/// let plot = isofold_files::Plot::new("Jacobi").x_label("sweep").log_y().series("residual", residuals);
/// assert!(plot.threshold("tolerance", 1e-3).svg().contains(">tolerance<"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Plot {
    title: String,
    x_label: String,
    y_label: String,
    log_y: bool,
    threshold: Option<(String, f64)>,
    series: Vec<(String, Vec<(f64, f64)>)>,
}

impl Plot {
    /// An empty plot with linear axes.
    pub fn new(title: impl Into<String>) -> Plot {
        Plot { title: title.into(), ..Plot::default() }
    }

    /// Names the horizontal axis.
    pub fn x_label(self, label: impl Into<String>) -> Plot {
        Plot { x_label: label.into(), ..self }
    }

    /// Names the vertical axis.
    pub fn y_label(self, label: impl Into<String>) -> Plot {
        Plot { y_label: label.into(), ..self }
    }

    /// Makes the vertical axis logarithmic, unless no point is above zero.
    pub fn log_y(self) -> Plot {
        Plot { log_y: true, ..self }
    }

    /// Draws a dashed line across the plot at `y`, if the axis has a place for it.
    pub fn threshold(self, label: impl Into<String>, y: f64) -> Plot {
        Plot { threshold: Some((label.into(), y)), ..self }
    }

    /// Adds a line through these (x, y). Several lines get a legend. A long one is thinned, keeping its extremes.
    pub fn series(mut self, name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Plot {
        self.series.push((name.into(), points.into_iter().collect()));
        self
    }

    /// The whole document. Equal plots give equal text on every machine.
    pub fn svg(&self) -> String {
        svg::Drawing::new(self).to_string()
    }
}

/// The file of a plot that is yet to be made. Until it is committed, the path keeps whatever it held.
#[derive(Debug)]
pub struct PlotFile {
    label: String,
    staged: Staged,
}

impl PlotFile {
    /// Fails now if the name does not end in `.svg`, or the file cannot be written.
    pub fn create(path: impl AsRef<Path>) -> Result<PlotFile> {
        let (path, label) = (path.as_ref(), path.as_ref().display().to_string());
        if extension(path) != "svg" {
            refuse!("{label}: the name of a plot must end in .svg");
        }
        Ok(PlotFile { staged: Staged::new(path).map_err(|error| error.at(&label))?, label })
    }

    /// Writes the plot and puts it in place.
    pub fn commit(mut self, plot: &Plot) -> Result<()> {
        let written = self.staged.file.write_all(plot.svg().as_bytes());
        written.map_err(|error| Error::system(error).at(&self.label))?;
        Finished::new(self.label, self.staged)?.commit()
    }
}
