//! A header and records of one size go in, cut anywhere; a file or a stream of them comes out.

use super::disk::{self, Disk};
use super::{BUFFER, failure};
use crate::error::{Error, Result};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// What surrounds the records of a file.
#[derive(Clone, Debug)]
pub struct Framing {
    /// What comes before them.
    pub header: Vec<u8>,
    /// The size of each, which is not 0.
    pub record_bytes: u64,
    /// Where the header counts them. Such a file cannot go to a pipe.
    pub tally: Option<Tally>,
}

/// A decimal count of rows in a header, and the padding after those rows, as in FITS.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// Where the count starts. It is right-aligned in 20 bytes.
    pub offset: u64,
    /// The rows of one record.
    pub rows: u64,
    /// Zeros fill the file to a multiple of this.
    pub block: u64,
}

enum Target {
    File(Box<dyn Disk>),
    Stream(Box<dyn Write + Send>),
}

/// A file that grows by records. Dropping it keeps those that are whole.
pub struct RecordFile {
    label: String,
    target: Target,
    header_bytes: u64,
    record_bytes: u64,
    tally: Option<Tally>,
    pending: Vec<u8>,
    /// The bytes that the target has, without padding.
    sent: u64,
    /// The whole records among them.
    kept: u64,
    /// What ended the writing, if anything has.
    end: Option<Result<()>>,
}

impl RecordFile {
    /// Fails now if the path cannot be written. `-` is standard output.
    pub fn create(path: &Path, framing: Framing) -> Result<RecordFile> {
        let label = path.display().to_string();
        if framing.tally.is_some() || !RecordFile::is_stream(path) {
            return Ok(RecordFile::new(label, Target::File(disk::create(path)?), framing));
        }
        if label == "-" {
            return Ok(RecordFile::new(
                "standard output".into(),
                Target::Stream(Box::new(io::stdout())),
                framing,
            ));
        }
        let file =
            File::options().write(true).open(path).map_err(|error| Error::on_path(error).at(&label))?;
        Ok(RecordFile::new(label, Target::Stream(Box::new(file)), framing))
    }

    /// Whether the path is `-`, a pipe or a device.
    pub fn is_stream(path: &Path) -> bool {
        path == Path::new("-") || fs::metadata(path).is_ok_and(|kind| !kind.is_file() && !kind.is_dir())
    }

    fn new(label: String, target: Target, Framing { header, record_bytes, tally }: Framing) -> RecordFile {
        let header_bytes = header.len() as u64;
        RecordFile {
            label,
            target,
            header_bytes,
            record_bytes,
            tally,
            pending: header,
            sent: 0,
            kept: 0,
            end: None,
        }
    }

    /// Adds the next bytes of the records. The first record is written at once.
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some(end) = &self.end {
            return end.clone();
        }
        if bytes.len() >= BUFFER {
            self.drain()?;
            return self.send(bytes);
        }
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= BUFFER || self.kept == 0 { self.flush() } else { Ok(()) }
    }

    /// Hands every whole record to the system, after which it outlives this process.
    pub fn flush(&mut self) -> Result<()> {
        let whole = self.records_in(self.sent + self.pending.len() as u64);
        match &self.end {
            Some(end) => end.clone(),
            None if whole > self.kept || self.pending.len() >= BUFFER => self.drain(),
            None => Ok(()),
        }
    }

    /// Ends the file, even one with no records. `appendix` follows the padding, whole or not at all.
    pub fn finish(&mut self, appendix: &[u8]) -> Result<()> {
        if let Some(end) = &self.end {
            return end.clone();
        }
        self.drain()?;
        let start = self.padded(self.sent);
        let done = match &mut self.target {
            Target::File(disk) => disk.write_at(start, appendix).and_then(|()| disk.publish()),
            Target::Stream(stream) => stream.write_all(appendix).and_then(|()| stream.flush()),
        };
        done.map_err(|error| self.fail(error))?;
        self.end.insert(Ok(())).clone()
    }

    fn records_in(&self, bytes: u64) -> u64 {
        bytes.saturating_sub(self.header_bytes) / self.record_bytes
    }

    fn padded(&self, bytes: u64) -> u64 {
        bytes.next_multiple_of(self.tally.map_or(1, |tally| tally.block))
    }

    fn drain(&mut self) -> Result<()> {
        let mut pending = std::mem::take(&mut self.pending);
        self.send(&pending)?;
        pending.clear();
        self.pending = pending;
        Ok(())
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let end = self.sent + bytes.len() as u64;
        let padding = vec![0; (self.padded(end) - end) as usize];
        let block = self.tally.map_or(1, |tally| tally.block);
        let (written, reached) = match &mut self.target {
            Target::File(disk) => {
                let written = disk.write_at(self.sent, bytes).and_then(|()| disk.write_all(&padding));
                let reached =
                    if written.is_ok() { end } else { disk.stream_position().unwrap_or(0) / block * block };
                (written, reached.min(end))
            }
            Target::Stream(stream) => {
                let written = stream.write_all(bytes).and_then(|()| stream.flush());
                let reached = if written.is_ok() { end } else { 0 };
                (written, reached)
            }
        };
        self.sent = end;
        let counted = self.keep(self.records_in(reached));
        written.and(counted).map_err(|error| self.fail(error))
    }

    /// Shows readers this many records, if that is more than they see.
    fn keep(&mut self, records: u64) -> io::Result<()> {
        if records <= self.kept {
            return Ok(());
        }
        if let Target::File(disk) = &mut self.target {
            if let Some(Tally { offset, rows, .. }) = self.tally {
                disk.write_at(offset, format!("{:>20}", records * rows).as_bytes())?;
            }
            disk.publish()?;
        }
        self.kept = records;
        Ok(())
    }

    /// Removes what follows the last whole record.
    fn cut_back(&mut self) -> io::Result<()> {
        let end = self.header_bytes + self.kept * self.record_bytes;
        let padded = self.padded(end);
        match &mut self.target {
            Target::File(disk) if self.kept > 0 => disk.set_len(end).and_then(|()| disk.set_len(padded)),
            _ => Ok(()),
        }
    }

    fn fail(&mut self, error: io::Error) -> Error {
        // The first failure is the one to report.
        drop(self.cut_back());
        let error = match self.target {
            Target::File(_) => failure(&self.label, error, self.kept),
            Target::Stream(_) => Error::system(error).at(&self.label),
        };
        self.end = Some(Err(error.clone()));
        error
    }
}

impl Drop for RecordFile {
    fn drop(&mut self) {
        if self.end.is_none() && self.flush().is_ok() {
            drop(self.cut_back());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::disk::small::Small;
    use super::*;

    #[test]
    fn a_full_disk_leaves_every_record_that_fits_with_its_padding() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (size, block, room) = (random.usize(1..90), random.usize(1..40), random.usize(..600));
            let (disk, tally) = (Small::new(room, true), Tally { offset: 0, rows: 3, block: block as u64 });
            let framing = Framing { header: vec![b' '; 20], record_bytes: size as u64, tally: Some(tally) };
            let mut file = RecordFile::new("x".into(), Target::File(Box::new(disk.clone())), framing);
            let data: Vec<u8> = (0..700 * size).map(|_| random.u8(1..)).collect();
            let error = data.chunks(random.usize(1..200)).find_map(|piece| {
                file.push(piece).and_then(|()| if random.bool() { file.flush() } else { Ok(()) }).err()
            });
            let error = error.or_else(|| file.finish(&[]).err()).unwrap();
            assert_eq!(file.push(&[1]), Err(error.clone()));
            drop(file);

            let fit = (room / block * block).saturating_sub(20) / size;
            let mut wanted = [format!("{:>20}", 3 * fit).as_bytes(), &data[..fit * size]].concat();
            wanted.resize(wanted.len().next_multiple_of(block), 0);
            assert_eq!(disk.content(), (fit > 0).then_some(wanted), "{size} {block} {room}");
            assert!(
                !error.is_input() && (fit < 2 || error.to_string().contains(&format!("first {fit} records")))
            );
        }
    }
}
