//! A chunk as it is stored goes in; its elements' bytes come out.

use crate::datasets::codec::{self, Size};
use crate::error::{Result, quoted, refuse};
use hdf5_reader::filters::{
    FILTER_DEFLATE, FILTER_FLETCHER32, FILTER_LZ4, FILTER_NBIT, FILTER_SCALEOFFSET, FILTER_SHUFFLE,
    FILTER_SZIP, fletcher32, nbit, scaleoffset, szip,
};
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use std::borrow::Cow;

const FILTER_LZF: u16 = 32000;
const FILTER_ZSTD: u16 = 32015;

/// Refuses an unknown filter before any work is done.
pub(super) fn check(filters: &[FilterDescription]) -> Result<()> {
    if filters.len() > 32 {
        refuse!("damaged: it claims {} filters", filters.len());
    }
    let is_known =
        |id| matches!(id, FILTER_DEFLATE..=FILTER_SCALEOFFSET | FILTER_LZF | FILTER_LZ4 | FILTER_ZSTD);
    let Some(unknown) = filters.iter().find(|filter| !is_known(filter.id)) else { return Ok(()) };
    let name = unknown.name.as_deref().map(|name| format!(", {}", quoted(name))).unwrap_or_default();
    refuse!(
        "it needs filter {}{name}; those that can be read are gzip, shuffle, fletcher32, szip, n-bit, \
         scale-offset, LZF, LZ4 and zstd",
        unknown.id
    )
}

/// Undoes the filters, last first, but for those with a bit in `skipped`. A whole chunk has `bytes`.
pub(super) fn undo<'a>(
    stored: &'a [u8],
    filters: &[FilterDescription],
    skipped: u32,
    bytes: usize,
    element: usize,
) -> Result<Cow<'a, [u8]>> {
    // Between two filters, the data may have grown by a checksum or by packing that did not help.
    let size = Size { likely: bytes + 4, most: bytes + bytes / 8 + 1024 };
    let mut data = Cow::Borrowed(stored);
    for (_, filter) in filters.iter().enumerate().rev().filter(|(number, _)| skipped >> number & 1 == 0) {
        let settings = &filter.client_data;
        data = Cow::Owned(match filter.id {
            FILTER_DEFLATE => codec::zlib(&data, size)?,
            FILTER_SHUFFLE if settings.first().is_some_and(|&width| width as usize != element) => {
                refuse!("damaged: it is shuffled as elements of {} bytes, not {element}", settings[0])
            }
            FILTER_SHUFFLE => match element {
                2 => unshuffle::<2>(&data),
                4 => unshuffle::<4>(&data),
                8 => unshuffle::<8>(&data),
                _ => continue,
            },
            FILTER_FLETCHER32 => fletcher32::verify_and_strip(&data)?,
            FILTER_SZIP => szip::decompress_with_limit(&data, settings, size.most)?,
            FILTER_NBIT => nbit::decompress_with_limit(&data, settings, size.most)?,
            FILTER_SCALEOFFSET => scaleoffset::decompress_with_limit(&data, settings, size.most)?,
            FILTER_LZF => codec::lzf(&data, size)?,
            FILTER_LZ4 => codec::lz4_of_hdf5(&data, size)?,
            FILTER_ZSTD => codec::zstd(&data, size)?,
            _ => unreachable!("the filters were checked"),
        });
    }
    if data.len() != bytes {
        refuse!("damaged: it should hold {bytes} bytes, but has {}", data.len());
    }
    Ok(data)
}

/// The first bytes of all elements come first, then the second. What is left over at the end stays there.
fn unshuffle<const N: usize>(shuffled: &[u8]) -> Vec<u8> {
    let mut plain = vec![0; shuffled.len()];
    let (elements, rest) = plain.as_chunks_mut::<N>();
    let count = elements.len();
    let planes: [&[u8]; N] = std::array::from_fn(|byte| &shuffled[byte * count..][..count]);
    for (number, element) in elements.iter_mut().enumerate() {
        for (byte, plane) in element.iter_mut().zip(planes) {
            *byte = plane[number];
        }
    }
    rest.copy_from_slice(&shuffled[N * count..]);
    plain
}
