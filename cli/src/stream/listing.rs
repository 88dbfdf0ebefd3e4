//! Each frame's row goes in, and is printed at once, so that an endless stream needs no memory for its report.

use crate::failure::Result;
use crate::monitor::Monitor;
use crate::report::print;
use serde_json::Value;

/// The least width of a column of numbers, and the room that a frame's label has to grow.
const CELL: usize = 22;
const SLACK: usize = 4;

pub struct Listing<'a> {
    monitor: &'a Monitor,
    json: bool,
    aside: bool,
    /// The width of each column. It is empty until something is printed.
    widths: Vec<usize>,
}

impl<'a> Listing<'a> {
    pub fn new(monitor: &'a Monitor, json: bool, aside: bool) -> Listing<'a> {
        Listing { monitor, json, aside, widths: Vec::new() }
    }

    /// Prints the object, or else the cells under their headings. A frame with no cells has no row.
    pub fn add(&mut self, label: &str, object: &Value, cells: &[(String, String)]) -> Result<()> {
        let first = self.widths.is_empty();
        if !self.json && cells.is_empty() {
            return Ok(());
        } else if first {
            let width = |(heading, cell): &(String, String)| match cell.parse::<u64>() {
                Ok(_) => heading.chars().count().max(cell.len() + SLACK),
                Err(_) => heading.chars().count().max(CELL),
            };
            self.widths =
                [label.chars().count() + SLACK].into_iter().chain(cells.iter().map(width)).collect();
        }
        let line = |label: &str, cells: &[&str]| {
            let cells = [&label].into_iter().chain(cells).zip(&self.widths);
            cells.map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end().to_owned()
                + "\n"
        };
        let (headings, cells): (Vec<&str>, Vec<&str>) = cells.iter().map(|(a, b)| (&**a, &**b)).unzip();
        let row = line(label, &cells);
        let text = match (self.json, first) {
            (true, true) => format!("{{\"frames\":[{object}"),
            (true, false) => format!(",{object}"),
            (false, true) => line("frame", &headings) + &row,
            (false, false) => row,
        };
        self.monitor.suspend(|| print(&text, self.aside))
    }

    /// Whether a row has been printed.
    pub fn has_begun(&self) -> bool {
        !self.widths.is_empty()
    }
}
