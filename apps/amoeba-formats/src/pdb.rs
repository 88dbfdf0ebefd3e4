//! A PDB file in, each model's positions out. Serial numbers are not read, so they may overflow in any way.

use crate::elements::{self, Symbol};
use crate::error::{Error, Result, shown};
use crate::input::{Input, without_mark};
use crate::{Cell, Frame, MAX_ATOMS, lattice};
use std::io::{self, BufRead};
use std::ops::Range;

/// Columns 13 to 27: an atom's name, alternate location, residue name, chain, residue number and insertion code.
type Label = [u8; 15];
/// How far back in a residue an atom's first location is looked for.
const LARGEST_RESIDUE: usize = 1000;

pub(crate) struct Pdb {
    pub input: Input,
    text: Vec<u8>,
    line: u64,
    after_return: bool,
    /// The last box, which holds until the next.
    cell: Option<Cell>,
    /// Those of the first frame.
    labels: Vec<Label>,
    pub symbols: Vec<Symbol>,
    /// The atom records that were skipped as further locations.
    pub alternates: u64,
}

impl Pdb {
    pub fn new(input: Input) -> Pdb {
        Pdb {
            input,
            text: Vec::new(),
            line: 0,
            after_return: false,
            cell: None,
            labels: Vec::new(),
            symbols: Vec::new(),
            alternates: 0,
        }
    }

    /// Reads a line that ends in LF, CR LF or CR, unless the file has ended.
    fn read_line(&mut self) -> io::Result<bool> {
        self.input.start_piece();
        self.text.clear();
        self.line += 1;
        if std::mem::take(&mut self.after_return) && self.input.fill_buf()?.starts_with(b"\n") {
            self.input.consume(1);
        }
        loop {
            let bytes = self.input.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let length = end.unwrap_or(bytes.len());
            self.text.extend_from_slice(&bytes[..length]);
            self.after_return = bytes.get(length) == Some(&b'\r');
            self.input.consume(length + usize::from(end.is_some()));
            if end.is_some() || length == 0 {
                return Ok(end.is_some() || !self.text.is_empty());
            }
        }
    }

    pub fn next(&mut self) -> Result<Option<Frame>> {
        let (mut positions, mut labels, mut last_box) = (Vec::new(), Vec::new(), None);
        while self.read_line().map_err(|error| Error::at_line(&self.input.path, self.line, error))? {
            let refuse = |cause: String| Error::at_line(&self.input.path, self.line, cause);
            let text = without_mark(&self.text).trim_ascii_start();
            let word = &text[..text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
            let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
            let starts =
                |name: &str| text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()));
            if is("ATOM") || starts("HETATM") {
                let position =
                    numbers(text, [("x", 30..38), ("y", 38..46), ("z", 46..54)]).map_err(refuse)?;
                let label: Label = std::array::from_fn(|at| text[12 + at]);
                if is_alternate(&label, &labels) {
                    self.alternates += 1;
                } else if positions.len() == MAX_ATOMS {
                    return Err(refuse(format!("there are more than {MAX_ATOMS} atoms")));
                } else {
                    positions.push(position.map(|x| x / 10.0));
                    labels.push(label);
                    if self.labels.is_empty() {
                        self.symbols.push(elements::symbol(text));
                    }
                }
            } else if starts("CRYST1") {
                (self.cell, last_box) = (cell(text).map_err(refuse)?, Some(self.line));
            } else if (is("MODEL") || is("ENDMDL") || is("END")) && !positions.is_empty() {
                break;
            } else if text.contains(&0) {
                return Err(refuse("this is not the text of a PDB file".into()));
            }
        }
        match last_box {
            _ if !positions.is_empty() => {
                if self.labels.is_empty() {
                    self.labels = labels;
                }
                Ok(Some(Frame { positions, cell: self.cell }))
            }
            Some(line) => Err(Error::at_line(&self.input.path, line, "no atoms follow this CRYST1")),
            None => Ok(None),
        }
    }

    pub fn name(&self, atom: usize) -> Option<String> {
        let label = self.labels.get(atom)?;
        let parts = [0..4, 5..9, 9..10, 10..15].map(|columns| label[columns].trim_ascii());
        let name = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b' ');
        Some(String::from_utf8_lossy(&name).replace(char::is_control, "?")).filter(|name| !name.is_empty())
    }
}

/// Whether this atom's residue has had it already at another location, or has had another name there, as a site
/// with two kinds of residue does. As in OpenMM, the first one counts.
fn is_alternate(label: &Label, earlier: &[Label]) -> bool {
    let mut residue = earlier.iter().rev().take(LARGEST_RESIDUE).take_while(|other| other[9..] == label[9..]);
    let is_rival = |other: &Label| other[..4] == label[..4] || other[5..9] != label[5..9];
    label[4] != b' ' && residue.any(|other| is_rival(other) && other[4] != label[4])
}

fn numbers(text: &[u8], fields: [(&str, Range<usize>); 3]) -> std::result::Result<[f64; 3], String> {
    let [a, b, c] = fields.map(|(name, columns)| {
        let place = || format!("{name} belongs in columns {} to {}", columns.start + 1, columns.end);
        let field =
            text.get(columns.clone()).ok_or_else(|| format!("{}, but the line ends before them", place()))?;
        let number = str::from_utf8(field.trim_ascii()).ok().and_then(|field| field.parse().ok());
        number
            .filter(|x: &f64| x.is_finite())
            .ok_or_else(|| format!("{}, which hold \"{}\"", place(), shown(field)))
    });
    Ok([a?, b?, c?])
}

fn cell(text: &[u8]) -> std::result::Result<Option<Cell>, String> {
    let lengths = numbers(text, [("a", 6..15), ("b", 15..24), ("c", 24..33)])?;
    if lattice::is_dummy(lengths) {
        return Ok(None);
    }
    let angles = numbers(text, [("alpha", 33..40), ("beta", 40..47), ("gamma", 47..54)])?;
    lattice::cell(lengths, lattice::cosines(angles)?).map(Some)
}
