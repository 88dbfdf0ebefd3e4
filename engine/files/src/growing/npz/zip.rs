//! The places, sizes and checksums of stored members go in; the zip64 structures that describe them come out.
//!
//! The `zip` crate writes members one after another, and these grow side by side.

use crate::memory::ALIGN;

const VERSION: [u8; 2] = 45u16.to_le_bytes();
/// Stands for a number that is in a zip64 field.
const WIDE: [u8; 4] = [0xff; 4];
/// The size of a local header, without its name and padding.
const LOCAL: usize = 30 + 20 + 6;

/// One member, whose name is ASCII.
pub(super) struct Entry<'a> {
    pub name: &'a str,
    /// Where its local header starts.
    pub start: u64,
    pub size: u64,
    pub crc: u32,
}

/// Where the content of a member starts, which is aligned.
pub(super) fn content_start(name: &str, start: u64) -> u64 {
    (start + (LOCAL + name.len()) as u64).next_multiple_of(ALIGN as u64)
}

impl Entry<'_> {
    /// What both of a member's headers say. The date is fixed, so that equal arrays give equal files.
    fn common(&self, extra: usize) -> Vec<u8> {
        let (flags_and_method, first_of_1980) = ([0; 4], [0, 0, 0x21, 0]);
        let [name, extra] = [self.name.len(), extra].map(|length| (length as u16).to_le_bytes());
        [
            &VERSION[..],
            &flags_and_method,
            &first_of_1980,
            &self.crc.to_le_bytes(),
            &WIDE,
            &WIDE,
            &name,
            &extra,
        ]
        .concat()
    }

    /// Everything from the member's start to its content.
    pub(super) fn local(&self) -> Vec<u8> {
        let padding = (content_start(self.name, self.start) - self.start) as usize - LOCAL - self.name.len();
        let size = self.size.to_le_bytes();
        let alignment = [&(ALIGN as u16).to_le_bytes()[..], &vec![0; padding]].concat();
        let extra = [field(1, &[size, size].concat()), field(0xa11e, &alignment)].concat();
        [b"PK\x03\x04", &self.common(extra.len())[..], self.name.as_bytes(), &extra].concat()
    }

    fn central(&self) -> Vec<u8> {
        let extra = field(1, &[self.size, self.size, self.start].map(u64::to_le_bytes).concat());
        let common = self.common(extra.len());
        [&b"PK\x01\x02"[..], &VERSION, &common, &[0; 10], &WIDE, self.name.as_bytes(), &extra].concat()
    }
}

fn field(kind: u16, data: &[u8]) -> Vec<u8> {
    [&kind.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat()
}

/// The end of an archive, to be written at `start`. Its length depends on the names alone.
pub(super) fn directory(entries: &[Entry], start: u64) -> Vec<u8> {
    let listing: Vec<u8> = entries.iter().flat_map(Entry::central).collect();
    let (count, size) = (entries.len() as u64, listing.len() as u64);
    let numbers = [count, count, size, start].map(u64::to_le_bytes).concat();
    let wide_end = [&b"PK\x06\x06"[..], &44u64.to_le_bytes(), &VERSION, &VERSION, &[0; 8], &numbers].concat();
    let locator = [&b"PK\x06\x07"[..], &[0; 4], &(start + size).to_le_bytes(), &1u32.to_le_bytes()].concat();
    let end = [&b"PK\x05\x06"[..], &[0; 4], &WIDE, &WIDE, &WIDE, &[0; 2]].concat();
    [listing, wide_end, locator, end].concat()
}
