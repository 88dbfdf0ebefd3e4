//! Fixed arrays, and rows of several growing ones, go in; an npz file that is valid after every flush comes out.
//!
//! A zip archive may have gaps. Each growing array has a hole after it, and the directory lies past the last. When
//! the holes are used up they double, which moves every growing array but the first. The end closes them.

mod member;
mod zip;

pub use member::{Element, Member};

use super::disk::{self, Disk};
use super::{BUFFER, failure};
use crate::error::Result;
use member::Placed;
use std::io;
use std::path::Path;
use zip::Entry;

/// An npz file whose growing arrays get a row for each record. Dropping it keeps the records so far.
pub struct NpzFile {
    label: String,
    disk: Box<dyn Disk>,
    /// In the file's order: the fixed ones, the growing ones, and those that came with the end.
    members: Vec<Placed>,
    fixed: usize,
    /// The rows that were given, that the directory lists, and that there is room for.
    rows: u64,
    listed: u64,
    capacity: u64,
    /// Where the directory starts and the file ends.
    directory: u64,
    length: u64,
    /// What ended the writing, if anything has.
    end: Option<Result<()>>,
}

impl NpzFile {
    /// Writes the fixed arrays. The first of the growing ones, which never moves, should be the largest.
    pub fn create(path: &Path, fixed: &[(Member, &[u8])], growing: Vec<Member>) -> Result<NpzFile> {
        NpzFile::new(path.display().to_string(), disk::create(path)?, fixed, growing)
    }

    fn new(
        label: String,
        disk: Box<dyn Disk>,
        fixed: &[(Member, &[u8])],
        growing: Vec<Member>,
    ) -> Result<NpzFile> {
        let (members, end) = (Vec::new(), None);
        let mut file = NpzFile {
            label,
            disk,
            members,
            fixed: fixed.len(),
            rows: 0,
            listed: 0,
            capacity: 0,
            directory: 0,
            length: 0,
            end,
        };
        file.attempt(|file| {
            fixed.iter().try_for_each(|(member, bytes)| file.append(member, false, bytes))?;
            growing.iter().try_for_each(|member| file.append(member, true, &[]))
        })?;
        Ok(file)
    }

    /// Adds a record. `row(array)` gives the pieces of each growing array's row, counting those arrays from 0.
    pub fn push<'a, Pieces: Iterator<Item = &'a [u8]>>(
        &mut self,
        row: impl Fn(usize) -> Pieces,
    ) -> Result<()> {
        self.attempt(|file| {
            if file.rows == file.capacity {
                file.list()?;
                file.widen()?;
            }
            file.rows += 1;
            let mut waiting = 0;
            for (array, member) in file.members[file.fixed..].iter_mut().enumerate() {
                row(array).try_for_each(|piece| member.push(&mut *file.disk, piece))?;
                assert_eq!(
                    member.written + member.pending.len() as u64,
                    member.bytes(file.rows),
                    "{}",
                    member.name
                );
                waiting += member.bytes(file.rows - file.listed);
            }
            if file.rows == 1 || waiting >= 4 * BUFFER as u64 { file.list() } else { Ok(()) }
        })
    }

    /// Hands every record to the system, after which it outlives this process.
    pub fn flush(&mut self) -> Result<()> {
        self.attempt(NpzFile::list)
    }

    /// Ends the file, even one with no records, with these further arrays.
    pub fn finish(&mut self, last: &[(Member, &[u8])]) -> Result<()> {
        self.attempt(|file| {
            file.list()?;
            file.close_up()?;
            last.iter().try_for_each(|(member, bytes)| file.append(member, false, bytes))?;
            file.disk.publish()
        })?;
        self.end = Some(Ok(()));
        Ok(())
    }

    fn attempt(&mut self, step: impl FnOnce(&mut NpzFile) -> io::Result<()>) -> Result<()> {
        if let Some(end) = &self.end {
            return end.clone();
        }
        step(self).map_err(|error| {
            // The first failure is the one to report, and a file with gaps is as good to read.
            if self.listed > 0 {
                drop(self.write_directory(self.directory).and_then(|()| self.close_up()));
            }
            let error = failure(&self.label, error, self.listed);
            self.end = Some(Err(error.clone()));
            error
        })
    }

    /// Writes the directory at `start`, and ends the file with it. On failure the file keeps its length.
    fn write_directory(&mut self, start: u64) -> io::Result<()> {
        let entries: Vec<Entry> = self.members.iter().map(|member| member.entry(self.listed)).collect();
        let bytes = zip::directory(&entries, start);
        self.disk.write_at(start, &bytes).inspect_err(|_| drop(self.disk.set_len(self.length)))?;
        let length = start + bytes.len() as u64;
        if length < self.length {
            self.disk.set_len(length)?;
        }
        (self.directory, self.length) = (start, length);
        Ok(())
    }

    /// Writes a member in the directory's place.
    fn append(&mut self, member: &Member, grows: bool, bytes: &[u8]) -> io::Result<()> {
        let mut placed = Placed::new(member.clone(), grows);
        placed.start = self.directory;
        assert_eq!(bytes.len() as u64, placed.bytes(0), "{}", placed.name);
        let end = placed.data_start(placed.start) + placed.bytes(0);
        let written = placed.send(&mut *self.disk, bytes).and_then(|()| {
            placed.listed_crc = placed.crc.clone();
            placed.write_headers(&mut *self.disk, 0)
        });
        written.inspect_err(|_| drop(self.disk.set_len(self.length)))?;
        self.members.push(placed);
        self.write_directory(end).inspect_err(|_| drop(self.members.pop()))
    }

    /// Shows readers every row.
    fn list(&mut self) -> io::Result<()> {
        if self.listed == self.rows {
            return Ok(());
        }
        let growing = &mut self.members[self.fixed..];
        growing.iter_mut().try_for_each(|member| member.drain(&mut *self.disk))?;
        growing.iter_mut().for_each(|member| member.listed_crc = member.crc.clone());
        self.listed = self.rows;
        growing.iter().try_for_each(|member| member.write_headers(&mut *self.disk, self.listed))?;
        self.write_directory(self.directory)?;
        self.disk.publish()
    }

    /// Doubles the room. The directory goes first and the arrays to unused places, so the file stays valid.
    fn widen(&mut self) -> io::Result<()> {
        let capacity = (2 * self.capacity).max(1);
        let end_of = |member: &Placed, start| member.data_start(start) + member.bytes(capacity);
        let first = &self.members[self.fixed];
        let mut starts = vec![end_of(first, first.start).max(self.length)];
        for member in &self.members[self.fixed + 1..] {
            starts.push(end_of(member, starts[starts.len() - 1]));
        }
        self.write_directory(starts[starts.len() - 1])?;
        for (member, start) in self.members[self.fixed + 1..].iter_mut().zip(starts) {
            member.move_to(&mut *self.disk, start, self.listed)?;
        }
        self.capacity = capacity;
        self.write_directory(self.directory)
    }

    /// Closes the gaps.
    fn close_up(&mut self) -> io::Result<()> {
        self.members[self.fixed..].sort_by_key(|member| member.start);
        let mut end = self.members[self.fixed].start;
        for index in self.fixed..self.members.len() {
            if self.members[index].start != end {
                self.members[index].move_to(&mut *self.disk, end, self.listed)?;
                self.write_directory(self.directory)?;
            }
            end = self.members[index].data_start(end) + self.members[index].bytes(self.listed);
        }
        self.write_directory(end)
    }
}

impl Drop for NpzFile {
    fn drop(&mut self) {
        if self.rows > 0 {
            drop(self.finish(&[]));
        }
    }
}

#[cfg(test)]
mod tests;
