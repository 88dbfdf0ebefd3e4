//! One DADA file goes in; its header and its place in the observation come out.

use super::Reader;
use crate::{Header, Result, quoted, refuse};

/// The keys that all files of an observation share.
const SHARED: [&str; 17] = [
    "UTC_START",
    "PICOSECONDS",
    "SYNC_TIME",
    "SAMPLE_CLOCK_START",
    "SAMPLE_CLOCK",
    "TSAMP",
    "SOURCE",
    "TELESCOPE",
    "OBS_ID",
    "FREQ",
    "BW",
    "NBIT",
    "NDIM",
    "NPOL",
    "HEAP_SIZE",
    "SCI_LIST",
    "samples_per_block",
];
/// Offsets stay below this, so that no sum of them overflows.
const LARGEST_OFFSET: u64 = 1 << 62;

pub(super) struct Part {
    pub reader: Reader,
    pub header: Header,
    header_bytes: u64,
    /// `OBS_OFFSET`: the bytes of the observation before this payload.
    pub offset: u64,
    /// `OBS_OVERLAP`: the bytes that neighbouring files may share.
    overlap: u64,
}

impl Part {
    pub fn open(reader: Reader) -> Result<Part> {
        let name = reader.name.clone();
        Part::read(reader).map_err(|error| error.at(name))
    }

    fn read(mut reader: Reader) -> Result<Part> {
        let header = read_header(&mut reader)?;
        let offset = header.integer("OBS_OFFSET")?.unwrap_or(0);
        if offset > LARGEST_OFFSET {
            refuse!("the header's OBS_OFFSET is {offset}, which is past the limit of {LARGEST_OFFSET}");
        }
        let overlap = header.integer("OBS_OVERLAP")?.unwrap_or(0);
        reader.rest();
        Ok(Part { header_bytes: reader.position(), reader, header, offset, overlap })
    }

    /// The offset in the observation that the reader is at.
    pub fn reached(&self) -> u64 {
        self.offset + (self.reader.position() - self.header_bytes)
    }

    /// The offset at which the payload ends, unless this is a pipe.
    pub fn end(&self) -> Option<u64> {
        self.reader.length().map(|length| self.offset + (length - self.header_bytes))
    }

    /// Moves on to `offset`, and says whether there is a byte there.
    pub fn seek(&mut self, offset: u64) -> Result<bool> {
        self.reader.skip(offset.saturating_sub(self.reached()))?;
        match self.end() {
            Some(end) => Ok(self.reached() < end),
            None => Ok(!self.reader.peek(1)?.is_empty()),
        }
    }

    pub fn check_same_observation(&self, other: &Part) -> Result<()> {
        let start = self.header.get("UTC_START").is_none().then_some("MJD_START");
        for key in SHARED.into_iter().chain(start) {
            let values = [self, other].map(|part| part.header.get(key));
            let numbers = [self, other].map(|part| part.header.number(key).ok().flatten());
            if values[0] != values[1] && (numbers[0].is_none() || numbers[0] != numbers[1]) {
                let [own, others] =
                    values.map(|value| value.map_or("missing".to_owned(), |value| quoted(&value)));
                let (name, other) = (&self.reader.name, &other.reader.name);
                refuse!(
                    "{name} and {other} are of different observations: {key} is {own} in one, and {others} in the other"
                );
            }
        }
        Ok(())
    }

    /// Checks that `next` carries on where this part ends, if that is known.
    pub fn check_join(&self, end: Option<u64>, next: &Part) -> Result<()> {
        let (name, other, start) = (&self.reader.name, &next.reader.name, next.offset);
        let is_empty = |part: &Part, end| end == Some(part.offset);
        if start == self.offset && !is_empty(self, end) {
            refuse!(
                "{name} and {other} both have OBS_OFFSET {start}: one of them repeats the other, or is of another series"
            );
        }
        match end {
            Some(end) if end < start => refuse!(
                "there is a hole of {} bytes between {name}, which ends at offset {end}, and {other}, whose OBS_OFFSET \
                 is {start}: add the missing file, or process each side by itself",
                start - end
            ),
            Some(end) if end - start > self.overlap => refuse!(
                "{name} ends at offset {end}, so it overlaps {other}, whose OBS_OFFSET is {start}, by {} bytes; \
                 OBS_OVERLAP allows {}",
                end - start,
                self.overlap
            ),
            _ => Ok(()),
        }
    }
}

/// Reads the header, and moves past it.
fn read_header(reader: &mut Reader) -> Result<Header> {
    /// How much text after a header's stated end shows that it goes on.
    const SPILL: usize = 48;
    let size = Header::parse(&reader.look(0, Header::USUAL_SIZE)?).size()?;
    let bytes = reader.look(0, size)?;
    if bytes.len() < size {
        refuse!("it ends after {} bytes, inside its header of {size}", bytes.len());
    }
    let header = Header::parse(&bytes);
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let after = if bytes.contains(&0) { Vec::new() } else { reader.look(size as u64, SPILL)? };
    let spills = after.len() == SPILL && after.iter().all(is_text) && after.contains(&b' ');
    if spills || header.size()? != size {
        refuse!("the header's text does not end within its HDR_SIZE of {size} bytes");
    }
    reader.skip(size as u64)?;
    Ok(header)
}
