//! The strips or tiles of a checked stack go in; its samples come out as stored, in this machine's byte order.

use super::disguise::Disguise;
use super::page::{Pixels, chunk_count};
use super::{Stack, damaged, on_page, open};
use crate::Result;
use crate::image::limits::{Pace, room};
use crate::memory::Scratch;
use tiff::decoder::{ChunkType, Decoder};

/// Rows of whole bytes, page after page, and within a planar page channel after channel.
pub(super) fn decode(file: &[u8], stack: &Stack) -> Result<Scratch> {
    let page_bytes = stack.pixels.page_bytes();
    let (mut samples, mut pace) = (room(stack.pages * page_bytes)?, Pace::default());
    if let Some(start) = stack.start.filter(|_| stack.pixels.bits >= 8) {
        for (page, stored) in samples.chunks_exact_mut(page_bytes).zip(file[start..].chunks_exact(page_bytes))
        {
            page.copy_from_slice(stored);
            if file.starts_with(b"MM") {
                page.chunks_exact_mut(stack.pixels.bits / 8).for_each(<[u8]>::reverse);
            }
            pace.pass(page_bytes);
        }
        return Ok(samples);
    }
    let mut reader = Disguise::new(file);
    stack.directories[0].iter().for_each(|first| reader.put_on(first));
    let mut decoder = open(reader)?;
    let mut pages = samples.chunks_exact_mut(page_bytes);
    for (index, directory) in stack.directories.iter().enumerate() {
        if index > 0 {
            directory.iter().for_each(|next| decoder.inner().put_on(next));
            decoder.next_image().map_err(damaged)?;
        }
        if directory.is_some()
            && let Some(page) = pages.next()
        {
            decode_page(&mut decoder, &stack.pixels, page, &mut pace)
                .map_err(|error| on_page(error, index))?;
        }
    }
    Ok(samples)
}

fn decode_page(
    decoder: &mut Decoder<Disguise>,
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
        for (row, part) in band.chunks_exact_mut(row_bytes).zip(tile.chunks_exact(pixels.row_bytes(width))) {
            row[pixels.row_bytes(left)..][..used].copy_from_slice(&part[..used]);
        }
        pace.pass(rows * used);
    }
    Ok(())
}
