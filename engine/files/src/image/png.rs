//! PNG: a file's bytes go in and its samples come out, or the reverse. Gamma and colour profiles are not applied.

use super::Plane;
use super::limits::{DEFLATE_GROWTH, Pace, check_growth, check_sides, room};
use super::samples::{Palette, range_warning, shape, swap_pairs, unpack};
use crate::Stored;
use crate::error::{Error, Result, refuse};
use crate::memory::{Block, Scratch};
use isofold_types::{DType, Layout};
use png::{BitDepth, ColorType, Compression, Decoder, DecodingError, Encoder, EncodingError, Info, Reader};
use std::io::{Cursor, Write};

/// The most bytes that one row, or one chunk that is not pixels, may take.
const MAX_BUFFER: usize = 256 << 20;
/// The size of the chunks of pixels that are written.
const CHUNK: usize = 256 << 10;

pub(super) fn read(file: &Block) -> Result<Stored> {
    let mut decoder = Decoder::new_with_limits(Cursor::new(&file[..]), png::Limits { bytes: MAX_BUFFER });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(damaged)?;
    let (width, height) = (header.width as usize, header.height as usize);
    let (bits, channels) = (header.bit_depth as usize, header.color_type.samples());
    check_sides(width, height)?;
    let row_bytes = (width * channels * bits).div_ceil(8);
    if row_bytes * height / DEFLATE_GROWTH > file.len() {
        refuse!("the header says {width} x {height} pixels, which {} bytes cannot hold", file.len());
    }

    let mut reader = decoder.read_info().map_err(damaged)?;
    let palette = palette(reader.info())?;
    let pixel_bytes = palette.as_ref().map_or(channels * bits.div_ceil(8), Palette::size);
    check_growth(&[height, width, pixel_bytes], file.len())?;
    let animation = animation(reader.info());
    let mut samples = room(row_bytes * height)?;
    decode(&mut reader, &mut samples, row_bytes).map_err(damaged)?;
    if bits < 8 {
        samples = unpack(&samples, width, bits)?;
    }

    let array = |dtype, channels, samples: Scratch| {
        Stored::new(Layout::dense(dtype, &shape(height, width, channels)), samples.freeze())
    };
    let array = match (palette, bits) {
        (Some(palette), _) => {
            array(palette.dtype, palette.channels, palette.paint(&samples)?).warn(palette.warning())
        }
        (None, 1) => array(DType::Bool, channels, samples),
        (None, 8) => array(DType::U8, channels, samples),
        (None, 16) => array(DType::U16, channels, samples),
        (None, _) => array(DType::U8, channels, samples).warn(Some(range_warning((1 << bits) - 1))),
    };
    Ok(array.warn(animation))
}

/// A warning of frames that are not read. The still image is a frame only if a frame's header comes before it.
fn animation(info: &Info) -> Option<String> {
    let frames = info.animation_control?.num_frames;
    match info.frame_control {
        Some(_) => {
            (frames > 1).then(|| format!("it is an animation of {frames} frames; only the first is read"))
        }
        None => {
            Some("it is an animation; only its still image is read, which is not one of its frames".into())
        }
    }
}

fn decode(
    reader: &mut Reader<Cursor<&[u8]>>,
    samples: &mut [u8],
    row_bytes: usize,
) -> std::result::Result<(), DecodingError> {
    let (interlaced, wide) = (reader.info().interlaced, reader.info().bit_depth == BitDepth::Sixteen);
    if interlaced {
        reader.next_frame(samples)?;
    }
    let mut pace = Pace::default();
    for row in samples.chunks_exact_mut(row_bytes) {
        if !interlaced && reader.read_row(row)?.is_none() {
            return Err(DecodingError::IoError(std::io::ErrorKind::UnexpectedEof.into()));
        }
        if wide {
            swap_pairs(row);
        }
        pace.pass(row_bytes);
    }
    // The checksum of the last pixels lies after them.
    reader.finish()
}

fn palette(info: &Info) -> Result<Option<Palette>> {
    if info.color_type != ColorType::Indexed {
        return Ok(None);
    }
    let Some(colours) = &info.palette else { refuse!("the PNG file is damaged: its palette is missing") };
    let opacities =
        info.trns.iter().flat_map(|opacities| opacities.iter().copied()).chain(std::iter::repeat(255));
    let colours: Vec<[u16; 4]> = (colours.as_chunks().0.iter().zip(opacities))
        .map(|(&[red, green, blue], opacity)| [red, green, blue, opacity].map(u16::from))
        .collect();
    Ok(Some(Palette::new(DType::U8, &colours)))
}

fn damaged(error: DecodingError) -> Error {
    Error::Input(match error {
        DecodingError::IoError(_) => "the PNG file is cut short".into(),
        DecodingError::LimitsExceeded => format!("a row or a chunk is above the limit of {MAX_BUFFER} bytes"),
        other => format!("the PNG file is damaged: {other}"),
    })
}

pub(super) fn write(out: impl Write, plane: Plane, bits: usize) -> Result<()> {
    let failed = |error: EncodingError| Error::System(error.to_string());
    let mut encoder = Encoder::new(out, plane.shape[1] as u32, plane.shape[0] as u32);
    encoder.set_color(match plane.shape.get(2) {
        Some(2) => ColorType::GrayscaleAlpha,
        Some(3) => ColorType::Rgb,
        Some(4) => ColorType::Rgba,
        _ => ColorType::Grayscale,
    });
    encoder.set_depth(if bits == 8 { BitDepth::Eight } else { BitDepth::Sixteen });
    encoder.set_compression(Compression::Fast);
    let mut writer = encoder.write_header().map_err(failed)?;
    let mut rows = writer.stream_writer_with_size(CHUNK).map_err(failed)?;
    plane.write_samples(&mut rows, bits, true)?;
    rows.finish().map_err(failed)?;
    writer.finish().map_err(failed)
}
