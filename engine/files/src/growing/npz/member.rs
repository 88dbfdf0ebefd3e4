//! An array's description and data go in; they come out at its place in an npz file, which can change.

use super::zip::{self, Entry};
use crate::growing::BUFFER;
use crate::growing::disk::Disk;
use crate::npy;
use crc32fast::Hasher;
use isofold_types::DType;
use std::io::{self, SeekFrom};

/// What an array is made of.
#[derive(Clone, Copy, Debug)]
pub enum Element {
    /// Little-endian numbers.
    Number(DType),
    /// Texts of this many UTF-32 characters, with zeros after shorter ones.
    Text(usize),
}

/// An array of an npz file.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its key, in ASCII.
    pub name: &'static str,
    /// What it is made of.
    pub element: Element,
    /// Its axes; for a growing array, those after the first.
    pub shape: Vec<usize>,
}

/// A member with its place in the file.
pub(super) struct Placed {
    pub name: String,
    member: Member,
    grows: bool,
    /// The size of the whole, or of a row.
    unit: u64,
    header_bytes: usize,
    pub start: u64,
    /// The data that the disk has, and what follows it.
    pub written: u64,
    pub pending: Vec<u8>,
    /// Of all the data that was given, and of that which the directory lists.
    pub crc: Hasher,
    pub listed_crc: Hasher,
}

impl Placed {
    pub(super) fn new(member: Member, grows: bool) -> Placed {
        let size = match member.element {
            Element::Number(dtype) => dtype.size(),
            Element::Text(characters) => 4 * characters,
        };
        let mut placed = Placed {
            name: format!("{}.npy", member.name),
            unit: (size * member.shape.iter().product::<usize>()) as u64,
            member,
            grows,
            header_bytes: 0,
            start: 0,
            written: 0,
            pending: Vec::new(),
            crc: Hasher::new(),
            listed_crc: Hasher::new(),
        };
        placed.header_bytes = placed.header(u64::MAX).len();
        placed
    }

    fn header(&self, rows: u64) -> Vec<u8> {
        let shape = [&[rows as usize][..usize::from(self.grows)], &self.member.shape].concat();
        let descr = match self.member.element {
            Element::Number(dtype) => npy::descr(dtype),
            Element::Text(characters) => format!("<U{characters}"),
        };
        npy::padded_header(&descr, &shape, self.header_bytes)
    }

    pub(super) fn data_start(&self, start: u64) -> u64 {
        zip::content_start(&self.name, start) + self.header_bytes as u64
    }

    pub(super) fn bytes(&self, rows: u64) -> u64 {
        if self.grows { rows * self.unit } else { self.unit }
    }

    pub(super) fn entry(&self, rows: u64) -> Entry<'_> {
        let mut crc = Hasher::new();
        crc.update(&self.header(rows));
        crc.combine(&self.listed_crc);
        let size = self.header_bytes as u64 + self.bytes(rows);
        Entry { name: &self.name, start: self.start, size, crc: crc.finalize() }
    }

    pub(super) fn write_headers(&self, disk: &mut dyn Disk, rows: u64) -> io::Result<()> {
        disk.write_at(self.start, &[self.entry(rows).local(), self.header(rows)].concat())
    }

    pub(super) fn push(&mut self, disk: &mut dyn Disk, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() < BUFFER {
            self.pending.extend_from_slice(bytes);
            return Ok(());
        }
        self.drain(disk)?;
        self.send(disk, bytes)
    }

    pub(super) fn drain(&mut self, disk: &mut dyn Disk) -> io::Result<()> {
        let mut pending = std::mem::take(&mut self.pending);
        self.send(disk, &pending)?;
        pending.clear();
        self.pending = pending;
        Ok(())
    }

    pub(super) fn send(&mut self, disk: &mut dyn Disk, bytes: &[u8]) -> io::Result<()> {
        self.crc.update(bytes);
        disk.write_at(self.data_start(self.start) + self.written, bytes)?;
        self.written += bytes.len() as u64;
        Ok(())
    }

    /// Copies from the front, so a move downwards has filled the hole before it overwrites anything.
    pub(super) fn move_to(&mut self, disk: &mut dyn Disk, start: u64, rows: u64) -> io::Result<()> {
        let (from, to, bytes) = (self.data_start(self.start), self.data_start(start), self.bytes(rows));
        disk.write_at(start, &vec![0; (to.min(self.start).saturating_sub(start)) as usize])?;
        let mut buffer = vec![0; bytes.min(4 * BUFFER as u64) as usize];
        for done in (0..bytes).step_by(4 * BUFFER) {
            let piece = &mut buffer[..(bytes - done).min(4 * BUFFER as u64) as usize];
            disk.seek(SeekFrom::Start(from + done))?;
            disk.read_exact(piece)?;
            disk.write_at(to + done, piece)?;
        }
        let old = std::mem::replace(&mut self.start, start);
        self.write_headers(disk, rows).inspect_err(|_| self.start = old)
    }
}
