//! Named lines and measured points go in; a plot, or a figure of several, comes out as SVG that needs nothing else.

mod area;
mod axis;
mod drawing;
mod figure;
mod raster;
mod svg;
mod thin;

pub use figure::Figure;
pub use raster::Raster;

use crate::error::{Error, Result, refuse};
use crate::output::{Finished, Staged};
use crate::source::extension;
use drawing::{Drawing, Size};
use std::io::Write;
use std::path::Path;

/// Lines and measured points on one pair of axes. A point that cannot be placed, such as NaN, breaks its line and
/// is counted in a note.
///
/// ```
/// let residuals = [(1.0, 0.5), (2.0, 0.02), (3.0, 0.0004)];
/// let plot = isofold_files::Plot::new("Jacobi").x_label("sweep").log_y().series("residual", residuals);
/// assert!(plot.threshold("tolerance", 1e-3).svg().contains(">tolerance<"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Plot {
    title: String,
    x: Scale,
    y: Scale,
    threshold: Option<(String, f64)>,
    series: Vec<Series>,
    strip: Option<Box<Plot>>,
    raster: Option<Raster>,
    fine: bool,
}

/// What was asked of an axis.
#[derive(Clone, Debug, Default)]
struct Scale {
    label: String,
    log: bool,
    range: Option<[f64; 2]>,
}

/// What has one colour and one entry in the legend.
#[derive(Clone, Debug)]
struct Series {
    name: String,
    line: Vec<(f64, f64)>,
    /// Each is (x, y, the error of y).
    marks: Vec<(f64, f64, f64)>,
}

impl Plot {
    /// An empty plot with linear axes.
    pub fn new(title: impl Into<String>) -> Plot {
        Plot { title: title.into(), ..Plot::default() }
    }

    /// Names the horizontal axis.
    pub fn x_label(self, label: impl Into<String>) -> Plot {
        Plot { x: Scale { label: label.into(), ..self.x }, ..self }
    }

    /// Names the vertical axis.
    pub fn y_label(self, label: impl Into<String>) -> Plot {
        Plot { y: Scale { label: label.into(), ..self.y }, ..self }
    }

    /// Makes the horizontal axis logarithmic, unless no point is right of zero.
    pub fn log_x(self) -> Plot {
        Plot { x: Scale { log: true, ..self.x }, ..self }
    }

    /// Makes the vertical axis logarithmic, unless no point is above zero.
    pub fn log_y(self) -> Plot {
        Plot { y: Scale { log: true, ..self.y }, ..self }
    }

    /// Gives the horizontal axis these ends, if it has a place for them. What lies beyond is cut off.
    pub fn x_range(self, ends: [f64; 2]) -> Plot {
        Plot { x: Scale { range: Some(ends), ..self.x }, ..self }
    }

    /// Gives the vertical axis these ends, if it has a place for them. What lies beyond is cut off.
    pub fn y_range(self, ends: [f64; 2]) -> Plot {
        Plot { y: Scale { range: Some(ends), ..self.y }, ..self }
    }

    /// Draws a dashed line across the plot at `y`, if the axis has a place for it.
    pub fn threshold(self, label: impl Into<String>, y: f64) -> Plot {
        Plot { threshold: Some((label.into(), y)), ..self }
    }

    /// Adds a line through these (x, y). Several lines get a legend. A long one is thinned, keeping its extremes.
    pub fn series(self, name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Plot {
        self.measured(name, [], points)
    }

    /// Adds a mark with an error bar for each (x, y, error), and the line of a model, which may be empty.
    pub fn measured(
        mut self,
        name: impl Into<String>,
        marks: impl IntoIterator<Item = (f64, f64, f64)>,
        line: impl IntoIterator<Item = (f64, f64)>,
    ) -> Plot {
        let (line, marks) = (line.into_iter().collect(), marks.into_iter().collect());
        self.series.push(Series { name: name.into(), line, marks });
        self
    }

    /// Draws lines thinly, as suits noisy ones that overlap.
    pub fn fine(self) -> Plot {
        Plot { fine: true, ..self }
    }

    /// Fills the area with a picture, whose colour bar takes the place of a legend. Set both ranges to its edges.
    pub fn raster(self, raster: Raster) -> Plot {
        Plot { raster: Some(raster), ..self }
    }

    /// Puts a low plot under this one, as for residuals. It shares the title, legend and horizontal axis.
    pub fn strip(self, strip: Plot) -> Plot {
        Plot { strip: Some(Box::new(strip)), ..self }
    }

    /// The whole document. Equal plots give equal text on every machine.
    pub fn svg(&self) -> String {
        let drawing = Drawing::new(self, Size::ALONE, 0.0);
        svg::document(&self.title, (Size::ALONE.width, drawing.height()), drawing)
    }

    /// Every (x, y) of the lines and the marks.
    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        let marks = self.marks().map(|(x, y, _)| (x, y));
        self.series.iter().flat_map(|series| series.line.iter().copied()).chain(marks)
    }

    fn marks(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        self.series.iter().flat_map(|series| series.marks.iter().copied())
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

    /// Writes the document of a plot or a figure, and puts it in place.
    pub fn commit(mut self, svg: &str) -> Result<()> {
        let written = self.staged.file.write_all(svg.as_bytes());
        written.map_err(|error| Error::system(error).at(&self.label))?;
        Finished::new(self.label, self.staged)?.commit()
    }
}
