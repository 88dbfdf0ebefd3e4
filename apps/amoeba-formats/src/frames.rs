//! A file of positions in, one frame after another out.

use crate::dcd::{Dcd, Framing};
use crate::error::Error;
use crate::input::Input;
use crate::pdb::Pdb;
use crate::xml::Xml;
use crate::{Cell, System, elements, state_xml};
use std::path::Path;

const EXPECTED: &str = "positions come as OpenMM's State XML, PDB or DCD";
/// What the starts of other formats hold.
const OTHERS: [(&[u8], &str); 6] = [
    (b"\0\0\x07\xcb", "XTC"),
    (b"\0\0\x07\xc9", "TRR"),
    (b"CDF", "NetCDF"),
    (b"\x89HDF", "HDF5"),
    (b"OpenMM Binary", "an OpenMM checkpoint"),
    (b"data_", "mmCIF"),
];

/// Where the atoms are at one moment, in nm.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// In the file's order.
    pub positions: Vec<[f64; 3]>,
    /// The box, if the file gives one.
    pub cell: Option<Cell>,
}

enum Reader {
    State(Xml),
    Pdb(Pdb),
    Dcd(Dcd),
}

/// The frames of a file, read one at a time. There is at least one frame or an error, and nothing follows an error.
pub struct Frames {
    reader: Reader,
    count: u64,
    ended: bool,
}

impl Frames {
    /// Opens OpenMM's State XML, a PDB file or a DCD trajectory, plain or gzipped. The content tells which.
    pub fn open(path: &Path) -> Result<Frames, Error> {
        let input = Input::open(path)?;
        let reader = if let Some(framing) = Framing::of(&input.head) {
            Reader::Dcd(Dcd::new(input, framing)?)
        } else if input.is_xml() {
            Reader::State(Xml::new(input))
        } else if let Some((_, name)) = OTHERS.iter().find(|(start, _)| input.head.starts_with(start)) {
            return Err(Error::new(path, format!("this is {name}; {EXPECTED}")));
        } else if input.head.contains(&0) {
            return Err(Error::new(path, format!("the format is not known; {EXPECTED}")));
        } else {
            Reader::Pdb(Pdb::new(input))
        };
        Ok(Frames { reader, count: 0, ended: false })
    }

    fn input(&self) -> &Input {
        match &self.reader {
            Reader::State(xml) => xml.input(),
            Reader::Pdb(pdb) => &pdb.input,
            Reader::Dcd(dcd) => &dcd.input,
        }
    }

    /// For a PDB file, an atom's name, residue, chain and residue number in the first frame, as in `OG SER A 12`.
    pub fn atom_name(&self, atom: usize) -> Option<String> {
        if let Reader::Pdb(pdb) = &self.reader { pdb.name(atom) } else { None }
    }

    /// What the user should be told if the elements in a PDB file's first frame do not fit the system's masses.
    pub fn order_warning(&self, system: &System) -> Option<String> {
        let Reader::Pdb(pdb) = &self.reader else { return None };
        let symbols = Some(&pdb.symbols).filter(|symbols| symbols.len() == system.atoms.len())?;
        let mut misfits = elements::misfits(symbols, &system.atoms);
        let first = misfits.next()?;
        Some(format!(
            "{}: atom {first}{} is {}, but has the mass {} in the system; the atoms must be in the system's order \
             (those that do not fit: {} of {})",
            pdb.input.path.display(),
            pdb.name(first).map(|name| format!(" ({name})")).unwrap_or_default(),
            symbols[first].trim_ascii().escape_ascii(),
            system.atoms[first].mass,
            1 + misfits.count(),
            symbols.len()
        ))
    }

    /// About how many frames the file has, judging by those read so far. It is not known for a pipe or a packed file.
    pub fn estimated_count(&self) -> Option<u64> {
        let Input { done, size, .. } = self.input();
        size.filter(|_| self.count > 0)
            .map(|size| (size as f64 / *done as f64 * self.count as f64).round() as u64)
    }

    /// What the user should be told of the frames so far, such as that the last one of a DCD file was cut off.
    pub fn warning(&self) -> Option<String> {
        let note = match &self.reader {
            Reader::Dcd(dcd) => dcd.note.clone()?,
            Reader::Pdb(pdb) if pdb.alternates > 0 => {
                "of atoms with alternate locations, the first was taken".into()
            }
            _ => return None,
        };
        Some(format!("{}: {note}", self.input().path.display()))
    }
}

impl Iterator for Frames {
    type Item = Result<Frame, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let frame = match &mut self.reader {
            Reader::State(xml) => state_xml::next(xml),
            Reader::Pdb(pdb) => pdb.next(),
            Reader::Dcd(dcd) => dcd.next(),
        };
        self.ended = !matches!(frame, Ok(Some(_)));
        self.count += u64::from(!self.ended);
        match (frame, &self.reader) {
            (Ok(None), Reader::Pdb(pdb)) if self.count == 0 => Some(Err(Error::new(
                &pdb.input.path,
                format!("there is no ATOM or HETATM record; {EXPECTED}"),
            ))),
            (Ok(None), _) if self.count == 0 => {
                Some(Err(Error::new(&self.input().path, "there are no frames")))
            }
            (frame, _) => frame.transpose(),
        }
    }
}
