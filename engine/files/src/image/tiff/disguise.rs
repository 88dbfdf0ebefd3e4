//! A TIFF file goes in; a reader comes out, through which a page is of the plainest kind: grey, with whole tiles.
//!
//! Only then does the `tiff` crate give every sample as it is stored. Otherwise it refuses palettes, drops the
//! channels after RGB, takes white-is-zero floats from 1, and fails on some LZW tiles that overhang the image.

use super::page::Directory;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use tiff::tags::{Tag, Type};

pub(super) struct Disguise<'a> {
    cursor: Cursor<&'a [u8]>,
    /// The places that read differently, in order, and their bytes.
    changes: Vec<(usize, u8)>,
}

impl<'a> Disguise<'a> {
    pub(super) fn new(file: &'a [u8]) -> Disguise<'a> {
        Disguise { cursor: Cursor::new(file), changes: Vec::new() }
    }

    /// Moves the disguise to the page that is read next. Its directory has been parsed, so it lies within the file.
    pub(super) fn put_on(&mut self, page: &Directory) {
        let file = *self.cursor.get_ref();
        let big_endian = file.starts_with(b"MM");
        // The places of a field's bytes, from the least significant.
        let places = |at: usize, len: usize| {
            (0..len).map(move |byte| at + if big_endian { len - 1 - byte } else { byte })
        };
        let read = |at: usize, len: usize| {
            places(at, len).rfold(0, |value, place| value << 8 | usize::from(file[place]))
        };
        // BigTIFF has wider counts and values.
        let (count_len, value_len) = if read(2, 2) == 43 { (8, 8) } else { (2, 4) };
        let entries =
            (0..read(page.place, count_len)).map(|at| page.place + count_len + at * (4 + 2 * value_len));
        self.changes.clear();
        for entry in entries.take_while(|entry| entry + 2 <= file.len()) {
            let value = match Tag::from_u16(read(entry, 2) as u16) {
                Some(Tag::PhotometricInterpretation) => 1,
                Some(Tag::ImageWidth) => page.padded_width,
                Some(Tag::ImageLength) => page.padded_height,
                _ => continue,
            };
            let (kind, count) = (Type::LONG.to_u16().into(), 1);
            for (at, len, field) in [(2, 2, kind), (4, value_len, count), (4 + value_len, 4, value as u64)] {
                self.changes.extend(places(entry + at, len).zip(field.to_le_bytes()));
            }
        }
        self.changes.sort_unstable();
    }
}

impl Read for Disguise<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.cursor.position() as usize;
        let len = self.cursor.read(buffer)?;
        let later = &self.changes[self.changes.partition_point(|&(place, _)| place < start)..];
        for &(place, byte) in later.iter().take_while(|&&(place, _)| place - start < len) {
            buffer[place - start] = byte;
        }
        Ok(len)
    }
}

impl Seek for Disguise<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.cursor.seek(to)
    }
}
