//! A DCD trajectory in, its frames out.
//!
//! The file is a series of Fortran records, each between two copies of its length. Three make the header: the
//! settings, the titles and the number of atoms. A frame is an optional unit cell, then all x, all y and all z in Å.

use crate::error::{Error, Result};
use crate::input::Input;
use crate::{Cell, Frame, MAX_ATOMS, lattice};
use std::io::{self, Read};

const SETTINGS_BYTES: usize = 84;
const LONGEST_TITLES: usize = 1 << 20;
/// Later versions of CHARMM store a box as a symmetric matrix. Other programs call themselves version 24.
const LAST_WITH_ANGLES: u32 = 25;

enum Fault {
    CutOff,
    Other(String),
}

impl From<String> for Fault {
    fn from(cause: String) -> Fault {
        Fault::Other(cause)
    }
}

type Step<T> = std::result::Result<T, Fault>;

/// How records are written.
#[derive(Clone, Copy)]
pub(crate) struct Framing {
    big_endian: bool,
    /// The bytes of a record's length: 4 or 8.
    width: usize,
}

impl Framing {
    /// That of a file which starts like a DCD file.
    pub fn of(head: &[u8]) -> Option<Framing> {
        let all = [(false, 4), (true, 4), (false, 8), (true, 8)];
        all.map(|(big_endian, width)| Framing { big_endian, width }).into_iter().find(|framing| {
            matches!(head.get(framing.width..framing.width + 4), Some(b"CORD" | b"VELD"))
                && framing.word(&head[..framing.width]) == SETTINGS_BYTES as u64
        })
    }

    fn word(self, bytes: &[u8]) -> u64 {
        let push = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
    }
}

pub(crate) struct Dcd {
    pub input: Input,
    framing: Framing,
    record: Vec<u8>,
    version: u32,
    atoms: usize,
    has_cell: bool,
    /// Records after z: a fourth dimension, and fluctuating charges.
    extras: usize,
    /// If some atoms are fixed, the others, which are all that later frames hold; and the first frame.
    free: Option<Vec<usize>>,
    first: Vec<[f64; 3]>,
    /// The frames that the header promises, and those that were read.
    promised: u64,
    count: u64,
    /// What was odd about the file's end.
    pub note: Option<String>,
}

impl Dcd {
    pub fn new(input: Input, framing: Framing) -> Result<Dcd> {
        let mut dcd = Dcd {
            input,
            framing,
            record: Vec::new(),
            version: 0,
            atoms: 0,
            has_cell: false,
            extras: 0,
            free: None,
            first: Vec::new(),
            promised: 0,
            count: 0,
            note: None,
        };
        match dcd.header() {
            Ok(()) => Ok(dcd),
            Err(Fault::CutOff) => Err(Error::new(&dcd.input.path, "the DCD header is cut off")),
            Err(Fault::Other(cause)) => {
                Err(Error::new(&dcd.input.path, format!("in the DCD header, {cause}")))
            }
        }
    }

    fn bytes(&mut self, count: usize) -> Step<()> {
        match self.input.by_ref().take(count as u64).read_to_end(&mut self.record) {
            Ok(read) if read == count => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.to_string().into()),
            _ => Err(Fault::CutOff),
        }
    }

    /// Reads a record whose length is in this range.
    fn read(&mut self, what: &str, least: usize, most: usize) -> Step<()> {
        let Framing { width, .. } = self.framing;
        self.record.clear();
        self.bytes(width)?;
        let length = self.framing.word(&self.record);
        if !(least as u64..=most as u64).contains(&length) {
            let expected = if least == most { most.to_string() } else { format!("at most {most}") };
            return Err(format!("the record of {what} has {length} bytes, and should have {expected}").into());
        }
        self.record.clear();
        self.bytes(length as usize + width)?;
        if self.framing.word(&self.record[length as usize..]) != length {
            return Err(format!("the record of {what} does not end with its length").into());
        }
        self.record.truncate(length as usize);
        Ok(())
    }

    fn words(&self) -> impl Iterator<Item = u32> {
        self.record.chunks_exact(4).map(|bytes| self.framing.word(bytes) as u32)
    }

    fn header(&mut self) -> Step<()> {
        self.read("settings", SETTINGS_BYTES, SETTINGS_BYTES)?;
        if self.record.starts_with(b"VELD") {
            return Err("VELD says that this file holds velocities, not positions".to_owned().into());
        }
        let settings: Vec<u32> = self.words().skip(1).collect();
        (self.promised, self.version) = (settings[0].into(), settings[19]);
        // X-PLOR's files, of version 0, use these places for other things.
        let [has_cell, fourth, charges] = [10, 11, 12].map(|at| self.version != 0 && settings[at] != 0);
        (self.has_cell, self.extras) = (has_cell, usize::from(fourth) + usize::from(charges));
        self.read("titles", 0, LONGEST_TITLES)?;
        self.read("the number of atoms", 4, 4)?;
        let (atoms, fixed) = (self.framing.word(&self.record) as usize, settings[8] as usize);
        if !(1..=MAX_ATOMS).contains(&atoms) || fixed > atoms {
            return Err(format!(
                "there are {atoms} atoms, {fixed} of them fixed; 1 to {MAX_ATOMS} can be read"
            )
            .into());
        }
        self.atoms = atoms;
        if fixed > 0 {
            self.read("free atoms", 4 * (atoms - fixed), 4 * (atoms - fixed))?;
            let index = |word: u32| (word as usize).checked_sub(1).filter(|&atom| atom < atoms);
            let free: Option<_> = self.words().map(index).collect();
            self.free = Some(free.ok_or(format!("a free atom is not among the {atoms}"))?);
        }
        Ok(())
    }

    fn cell(&mut self) -> Step<Option<Cell>> {
        self.read("the box", 48, 48)?;
        let [a, gamma, b, beta, alpha, c] =
            std::array::from_fn(|at| f64::from_bits(self.framing.word(&self.record[8 * at..][..8])));
        let (lengths, angles) = ([a, b, c], [alpha, beta, gamma]);
        if lattice::is_dummy(lengths) {
            return Ok(None);
        }
        let is_square = angles == [90.0; 3] || angles.iter().all(|x| x.abs() < 1e-9);
        if self.version > LAST_WITH_ANGLES && !is_square {
            let cause = "the box is not rectangular, and CHARMM stores such a box in another orientation than OpenMM's";
            return Err(cause.to_owned().into());
        }
        let cosines = if angles.iter().all(|x| x.abs() <= 1.0) { angles } else { lattice::cosines(angles)? };
        Ok(Some(lattice::cell(lengths, cosines)?))
    }

    fn frame(&mut self) -> Step<Frame> {
        let cell = if self.has_cell { self.cell()? } else { None };
        let is_whole = self.count == 0 || self.free.is_none();
        let stored = self.free.as_ref().filter(|_| !is_whole).map_or(self.atoms, Vec::len);
        let mut positions = self.first.clone();
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            self.read(name, 4 * stored, 4 * stored)?;
            positions.resize(self.atoms, [0.0; 3]);
            for (at, word) in self.words().enumerate() {
                let (atom, value) = (
                    self.free.as_ref().filter(|_| !is_whole).map_or(at, |free| free[at]),
                    f32::from_bits(word),
                );
                if !value.is_finite() {
                    return Err(format!("{name} of atom {atom} is {value}").into());
                }
                positions[atom][axis] = f64::from(value) / 10.0;
            }
        }
        for _ in 0..self.extras {
            self.read("further values", 0, 4 * self.atoms)?;
        }
        if self.count == 0 && self.free.is_some() {
            self.first = positions.clone();
        }
        Ok(Frame { positions, cell })
    }

    /// The file's length decides how many frames there are: a run that was killed leaves its header behind.
    pub fn next(&mut self) -> Result<Option<Frame>> {
        let (start, count, promised) = (self.input.done, self.count, self.promised);
        let frame = self.frame();
        let refuse = |cause: &str| Err(Error::at_frame(&self.input.path, count, cause));
        match frame {
            Ok(frame) => {
                self.count += 1;
                return Ok(Some(frame));
            }
            Err(Fault::Other(cause)) => return refuse(&cause),
            Err(Fault::CutOff) if self.input.done == start => {
                let is_stale = promised != count && promised != 0;
                self.note =
                    is_stale.then(|| format!("its header counts {promised} frames, but it has {count}"));
            }
            Err(Fault::CutOff) if count == 0 => return refuse("it is cut off"),
            Err(Fault::CutOff) => {
                self.note = Some(format!("frame {count}, the last, is cut off and was left out"))
            }
        }
        Ok(None)
    }
}
