//! An array goes in; an uncompressed TIFF file comes out, whose samples are one aligned run that can be mapped.

use super::page::format;
use crate::error::{Error, Result, refuse};
use crate::image::{MAX_SIDE, Plane};
use crate::memory::ALIGN;
use isofold_types::{DType, Shape};
use std::io::{Seek, Write};
use tiff::TiffResult;
use tiff::encoder::{DirectoryEncoder, Rational, TiffEncoder, TiffKind};
use tiff::tags::Tag;

/// How the description starts. tifffile reads and writes the same note.
pub(super) const SHAPE_NOTE: &str = "{\"shape\": [";
/// About how many bytes a strip has.
const STRIP: usize = 1 << 20;
/// More than a directory takes, apart from its lists of strips.
const DIRECTORY: usize = 1 << 10;

/// How an array is cut into pages.
#[derive(Clone, Copy)]
struct Pages {
    count: usize,
    height: usize,
    width: usize,
    channels: usize,
}

impl Pages {
    /// A last axis of up to 4 is channels, if two others come before it.
    fn of(shape: &[usize]) -> Pages {
        let (outer, height, width, channels) = match *shape {
            [ref outer @ .., height, width, channels @ 1..=4] => (outer, height, width, channels),
            [ref outer @ .., height, width] => (outer, height, width, 1),
            _ => unreachable!("the shape was checked"),
        };
        Pages { count: outer.iter().product(), height, width, channels }
    }
}

pub(in crate::image) fn check(shape: &[usize]) -> Result<()> {
    if Pages::of(shape).count > MAX_SIDE {
        refuse!("the shape {} needs more than {MAX_SIDE} pages; write .npy instead", Shape(shape));
    }
    Ok(())
}

pub(in crate::image) fn write(out: impl Write + Seek, plane: Plane) -> Result<()> {
    let pages = Pages::of(plane.shape);
    let most = plane.bytes.len() + plane.bytes.len() / STRIP * 32 + pages.count * DIRECTORY;
    let written = match u32::try_from(most) {
        Ok(_) => TiffEncoder::new(out).and_then(|encoder| write_pages(encoder, plane, pages)),
        Err(_) => TiffEncoder::new_big(out).and_then(|encoder| write_pages(encoder, plane, pages)),
    };
    written.map_err(|error| Error::System(error.to_string()))
}

fn write_pages<W: Write + Seek, K: TiffKind>(
    mut encoder: TiffEncoder<W, K>,
    plane: Plane,
    pages: Pages,
) -> TiffResult<()> {
    let mut start = 0;
    for page in 0..pages.count {
        let mut directory = encoder.image_directory()?;
        if page == 0 {
            start = write_samples(&mut directory, plane)?;
            let sides: Vec<String> = plane.shape.iter().map(usize::to_string).collect();
            // TIFF wants every value to start at an even offset, and the text ends with a zero byte.
            let note = format!("{SHAPE_NOTE}{}]}}", sides.join(", "));
            directory.write_tag(Tag::ImageDescription, &*format!("{note:0$}", note.len() | 1))?;
        }
        describe(&mut directory, plane.dtype, pages, start + page * (plane.bytes.len() / pages.count))?;
        directory.finish()?;
    }
    Ok(())
}

/// Returns where they start.
fn write_samples<W: Write + Seek, K: TiffKind>(
    out: &mut DirectoryEncoder<W, K>,
    plane: Plane,
) -> TiffResult<usize> {
    let header = out.write_data(&[0u8; 0][..])? as usize;
    out.write_data(&[0u8; ALIGN][header..])?;
    for run in plane.runs() {
        match plane.dtype {
            DType::Bool => {
                out.write_data(&*run.iter().map(|&set| 255 * u8::from(set != 0)).collect::<Vec<_>>())?
            }
            _ => out.write_data(run)?,
        };
    }
    out.write_data(&[0u8][..plane.bytes.len() % 2])?;
    Ok(ALIGN)
}

fn describe<W: Write + Seek, K: TiffKind>(
    directory: &mut DirectoryEncoder<W, K>,
    dtype: DType,
    Pages { height, width, channels, .. }: Pages,
    start: usize,
) -> TiffResult<()> {
    const OPACITY: u16 = 2;
    let row_bytes = width * channels * dtype.size();
    let rows = STRIP.div_ceil(row_bytes).min(height);
    let (mut offsets, mut sizes) = (Vec::new(), Vec::new());
    for top in (0..height).step_by(rows) {
        offsets.push(K::convert_offset((start + top * row_bytes) as u64)?);
        sizes.push(K::convert_offset((rows.min(height - top) * row_bytes) as u64)?);
    }
    directory.write_tag(Tag::ImageWidth, width as u32)?;
    directory.write_tag(Tag::ImageLength, height as u32)?;
    directory.write_tag(Tag::BitsPerSample, &*vec![8 * dtype.size() as u16; channels])?;
    directory.write_tag(Tag::SampleFormat, &*vec![format(dtype); channels])?;
    directory.write_tag(Tag::SamplesPerPixel, channels as u16)?;
    directory.write_tag(Tag::PhotometricInterpretation, if channels < 3 { 1u16 } else { 2 })?;
    if channels.is_multiple_of(2) {
        directory.write_tag(Tag::ExtraSamples, OPACITY)?;
    }
    for tag in [Tag::Compression, Tag::PlanarConfiguration, Tag::ResolutionUnit] {
        directory.write_tag(tag, 1u16)?;
    }
    for tag in [Tag::XResolution, Tag::YResolution] {
        directory.write_tag(tag, Rational { n: 1, d: 1 })?;
    }
    directory.write_tag(Tag::RowsPerStrip, rows as u32)?;
    directory.write_tag(Tag::StripOffsets, K::convert_slice(&offsets))?;
    directory.write_tag(Tag::StripByteCounts, K::convert_slice(&sizes))
}
