//! The strips or tiles of a checked stack go in; its samples come out as stored, in this machine's byte order.

use super::page::{Pixels, chunk_count};
use super::{Stack, damaged, open};
use crate::Result;
use crate::image::limits::{Pace, room};
use crate::memory::Scratch;
use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use tiff::decoder::{ChunkType, Decoder};
use tiff::tags::Tag;

/// Rows of whole bytes, page after page, and within a planar page channel after channel.
pub(super) fn decode(file: &[u8], stack: &Stack) -> Result<Scratch> {
    let page_bytes = stack.pixels.page_bytes();
    let (mut samples, mut pace) = (room(stack.pages * page_bytes)?, Pace::default());
    if let Some(start) = stack.start.filter(|_| stack.pages > stack.directories.len()) {
        samples.copy_from_slice(&file[start..start + stack.pages * page_bytes]);
        if file.starts_with(b"MM") {
            samples.chunks_exact_mut(stack.pixels.bits / 8).for_each(<[u8]>::reverse);
        }
        return Ok(samples);
    }
    let mut decoder = open(AsGrey::new(file, &stack.directories))?;
    let mut pages = samples.chunks_exact_mut(page_bytes);
    for (index, &is_page) in stack.is_page.iter().enumerate() {
        if index > 0 {
            decoder.next_image().map_err(damaged)?;
        }
        if is_page && let Some(page) = pages.next() {
            let decoded = decode_page(&mut decoder, &stack.pixels, page, &mut pace);
            decoded.map_err(
                |error| if stack.pages > 1 { error.at(format!("page {}", index + 1)) } else { error },
            )?;
        }
    }
    Ok(samples)
}

fn decode_page(
    decoder: &mut Decoder<AsGrey>,
    pixels: &Pixels,
    page: &mut [u8],
    pace: &mut Pace,
) -> Result<()> {
    let (width, height) = decoder.chunk_dimensions();
    let (width, height) = (width as usize, height as usize);
    let (across, down) = (pixels.width.div_ceil(width), pixels.height.div_ceil(height));
    let row_bytes = pixels.row_bytes(pixels.width);
    let tiled = decoder.get_chunk_type() == ChunkType::Tile;
    let mut tile = vec![0; if tiled { pixels.row_bytes(width) * height } else { 0 }];
    for index in 0..chunk_count(decoder) {
        let (channel, top, left) =
            (index / (across * down), index / across % down * height, index % across * width);
        let rows = height.min(pixels.height - top);
        let band = &mut page[(channel * pixels.height + top) * row_bytes..][..rows * row_bytes];
        decoder.read_chunk_bytes(index as u32, if tiled { &mut tile } else { band }).map_err(damaged)?;
        let used = pixels.row_bytes(width.min(pixels.width - left));
        for (row, part) in band.chunks_exact_mut(row_bytes).zip(tile.chunks_exact(used)) {
            row[pixels.row_bytes(left)..][..used].copy_from_slice(part);
        }
        pace.pass(rows * used);
    }
    Ok(())
}

/// A file in which every page says that it is grey, with black as 0.
///
/// Only then does the `tiff` crate give every sample as it is stored. Otherwise it refuses palettes, drops the
/// channels after RGB, and takes white-is-zero floats from 1.
struct AsGrey<'a> {
    cursor: Cursor<&'a [u8]>,
    changed: BTreeMap<u64, u8>,
}

impl<'a> AsGrey<'a> {
    /// The directories have been parsed, so each lies within the file and has the tag.
    fn new(file: &'a [u8], directories: &[usize]) -> AsGrey<'a> {
        let big_endian = file.starts_with(b"MM");
        let read = |at: usize, len: usize| {
            let digits = (0..len).map(|digit| file[at + if big_endian { digit } else { len - 1 - digit }]);
            digits.fold(0, |value, digit| value << 8 | usize::from(digit))
        };
        // BigTIFF has wider counts and values.
        let (count_len, value_len) = if read(2, 2) == 43 { (8, 8) } else { (2, 4) };
        let mut changed = BTreeMap::new();
        for &directory in directories {
            let entries =
                (0..read(directory, count_len)).map(|at| directory + count_len + at * (4 + 2 * value_len));
            let tag = usize::from(Tag::PhotometricInterpretation.to_u16());
            for entry in
                entries.take_while(|entry| entry + 2 <= file.len()).filter(|&entry| read(entry, 2) == tag)
            {
                // The entry becomes one value of the type SHORT, which is 1.
                let fields = [(2, 2, 3), (4, value_len, 1), (4 + value_len, 2, 1)];
                for (start, len, value) in fields {
                    let low = if big_endian { len - 1 } else { 0 };
                    changed.extend(
                        (0..len).map(|at| ((entry + start + at) as u64, if at == low { value } else { 0 })),
                    );
                }
            }
        }
        AsGrey { cursor: Cursor::new(file), changed }
    }
}

impl Read for AsGrey<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.cursor.position();
        let len = self.cursor.read(buffer)?;
        for (&at, &byte) in self.changed.range(start..start + len as u64) {
            buffer[(at - start) as usize] = byte;
        }
        Ok(len)
    }
}

impl Seek for AsGrey<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.cursor.seek(to)
    }
}
