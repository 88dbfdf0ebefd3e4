//! Plots and lines of text go in; one picture comes out, with the plots in grids under a title.

use super::Plot;
use super::drawing::{Drawing, Size};
use super::svg::{HEADING, LINE, MARGIN, document, text};
use std::fmt::{self, Display, Formatter};

const LEAST_WIDTH: f64 = 880.0;
const LEAST_COLUMN: f64 = 350.0;

/// Several plots in one picture. Its parts follow each other downwards.
///
/// ```
/// use isofold_files::{Figure, Plot};
/// let plot = |name: &str| Plot::new(name).measured("", [(1.0, 2.1, 0.2), (2.0, 3.9, 0.2)], [(0.0, 0.0), (3.0, 6.0)]);
/// let figure = Figure::new("Two runs").caption("Both fit y = 2x").grid(2, vec![plot("first"), plot("second")]);
/// assert!(figure.svg().contains(">second<"));
/// ```
#[derive(Clone, Debug)]
pub struct Figure {
    title: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    Caption(String),
    Grid { columns: usize, plots: Vec<Plot> },
}

impl Figure {
    /// A figure with nothing under its title.
    pub fn new(title: impl Into<String>) -> Figure {
        Figure { title: title.into(), parts: Vec::new() }
    }

    /// Adds a line of text.
    pub fn caption(mut self, text: impl Into<String>) -> Figure {
        self.parts.push(Part::Caption(text.into()));
        self
    }

    /// Adds rows of plots, `columns` to a row.
    pub fn grid(mut self, columns: usize, plots: Vec<Plot>) -> Figure {
        self.parts.push(Part::Grid { columns: columns.max(1), plots });
        self
    }

    /// The whole document. Equal figures give equal text on every machine.
    pub fn svg(&self) -> String {
        let sheet = Sheet::new(self);
        document(&self.title, (sheet.width, sheet.height), &sheet)
    }
}

/// A figure with its parts placed.
struct Sheet<'a> {
    title: &'a str,
    width: f64,
    height: f64,
    /// Each with the height of its base line.
    captions: Vec<(f64, &'a str)>,
    /// Each with its corner.
    drawings: Vec<((f64, f64), Drawing<'a>)>,
}

impl<'a> Sheet<'a> {
    fn new(Figure { title, parts }: &'a Figure) -> Sheet<'a> {
        let needed = |part: &Part| match part {
            Part::Grid { columns, .. } => LEAST_COLUMN * *columns as f64,
            Part::Caption(_) => 0.0,
        };
        let width = parts.iter().map(needed).fold(LEAST_WIDTH, f64::max);
        let height = MARGIN + if title.is_empty() { 0.0 } else { 1.2 * LINE };
        let mut sheet = Sheet { title, width, height, captions: Vec::new(), drawings: Vec::new() };
        for part in parts {
            match part {
                Part::Caption(caption) => {
                    sheet.captions.push((sheet.height + 12.0, caption));
                    sheet.height += LINE;
                }
                Part::Grid { columns, plots } => sheet.add_grid(*columns, plots),
            }
        }
        sheet
    }

    fn add_grid(&mut self, columns: usize, plots: &'a [Plot]) {
        let width = (self.width / columns as f64).floor();
        let size = Size { width, area: (0.48 * width).min(320.0).round(), part: true };
        // The axes of one column line up.
        let indent = |column: usize| {
            let plots = plots.iter().skip(column).step_by(columns);
            plots.map(|plot| Drawing::new(plot, size, 0.0).x.left).fold(0.0, f64::max)
        };
        let indents: Vec<f64> = (0..columns).map(indent).collect();
        self.height += 8.0;
        for row in plots.chunks(columns) {
            let top = self.height;
            for (column, plot) in row.iter().enumerate() {
                let drawing = Drawing::new(plot, size, indents[column]);
                self.height = self.height.max(top + drawing.height());
                self.drawings.push(((width * column as f64, top), drawing));
            }
        }
    }
}

impl Display for Sheet<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        text(f, (MARGIN, MARGIN + 12.0), HEADING, self.title, self.width * 0.75)?;
        for (y, caption) in &self.captions {
            text(f, (MARGIN, *y), "", caption, self.width)?;
        }
        for ((x, y), drawing) in &self.drawings {
            writeln!(f, "<g transform=\"translate({x} {y})\">\n{drawing}</g>")?;
        }
        Ok(())
    }
}
