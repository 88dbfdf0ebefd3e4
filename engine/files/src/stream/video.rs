//! The first line of a Y4M stream goes in; the size and the planes of its frames come out.

use crate::Stored;
use crate::error::{Result, quoted, refuse};
use crate::image::MAX_SIDE;
use crate::memory::Block;
use isofold_types::{DType, Layout};

pub(crate) const MAGIC: &[u8] = b"YUV4MPEG2";
/// The header of a frame with no parameters.
pub(super) const BARE_FRAME: &[u8] = b"FRAME\n";
/// The largest frame, in bytes. A frame is held on the heap.
const MAX_FRAME: usize = 1 << 30;

/// The header of a Y4M video.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Video {
    /// As it was read, with its line end, so that what is not understood is kept.
    line: Vec<u8>,
    colour: String,
    bits: usize,
    planes: Vec<[usize; 2]>,
}

impl Video {
    pub(super) fn parse(line: Vec<u8>) -> Result<Video> {
        let text = String::from_utf8_lossy(&line[MAGIC.len()..]).into_owned();
        let value = |key: &str| {
            let mut values = text.split_ascii_whitespace().filter_map(|word| word.strip_prefix(key));
            let first = values.next();
            match values.find(|&other| Some(other) != first) {
                Some(_) => refuse!("the Y4M header gives {key} twice, with different values"),
                None => Ok(first),
            }
        };
        let side = |key: &str, what: &str| match value(key)? {
            None => refuse!("the Y4M header gives no {what}, such as {key}480"),
            Some(text) => match text.parse() {
                Ok(side @ 1..=MAX_SIDE) => Ok(side),
                _ => {
                    refuse!("the {what} in the Y4M header must be from 1 to {MAX_SIDE}, not {}", quoted(text))
                }
            },
        };
        let (width, height) = (side("W", "width")?, side("H", "height")?);
        // Older programs name the colour space in an extension alone.
        let colour = value("C")?.or(value("XYSCSS=")?).unwrap_or("420jpeg").to_ascii_lowercase();
        let Some((bits, planes)) = planes(&colour, width, height) else {
            refuse!(
                "the colour space {} is unknown; those known are mono, 411, 420, 422, 444 and 444alpha, with 8 to \
                 16 bits as in mono12 and 420p10",
                quoted(&colour)
            )
        };
        let video = Video { line, colour, bits, planes };
        if video.frame_bytes() > MAX_FRAME {
            refuse!(
                "a frame of {width} x {height} pixels takes {} bytes; the limit is 1 GiB",
                video.frame_bytes()
            );
        }
        Ok(video)
    }

    /// A header for images that never were a video.
    pub(super) fn grey([height, width]: [usize; 2], wide: bool) -> Result<Video> {
        let colour = if wide { "mono16" } else { "mono" };
        Video::parse(
            format!("YUV4MPEG2 W{width} H{height} F25:1 Ip A1:1 C{colour} XCOLORRANGE=FULL\n").into(),
        )
    }

    /// The columns of a frame.
    pub fn width(&self) -> usize {
        self.planes[0][1]
    }

    /// The rows of a frame.
    pub fn height(&self) -> usize {
        self.planes[0][0]
    }

    /// The bits of a sample, from 8 to 16.
    pub fn bits(&self) -> usize {
        self.bits
    }

    /// The colour space, such as `420jpeg`, `422p10` or `mono`.
    pub fn colour(&self) -> &str {
        &self.colour
    }

    /// The rows and columns of each plane.
    pub fn planes(&self) -> &[[usize; 2]] {
        &self.planes
    }

    pub(super) fn line(&self) -> &[u8] {
        &self.line
    }

    pub(super) fn frame_bytes(&self) -> usize {
        self.planes.iter().map(|[rows, columns]| rows * columns * self.bits.div_ceil(8)).sum()
    }

    /// How many frames with no parameters make a file of this length.
    pub(super) fn frames_in(&self, len: u64) -> Option<u64> {
        let (body, each) =
            (len.checked_sub(self.line.len() as u64)?, (BARE_FRAME.len() + self.frame_bytes()) as u64);
        body.is_multiple_of(each).then_some(body / each)
    }

    pub(super) fn split(&self, samples: &Block) -> Vec<Stored> {
        let (dtype, mut end) = (if self.bits > 8 { DType::U16 } else { DType::U8 }, 0);
        let plane = |shape: &[usize; 2]| {
            let start = end;
            end += shape[0] * shape[1] * dtype.size();
            Stored::new(Layout::dense(dtype, shape), samples.slice(start..end))
        };
        self.planes.iter().map(plane).collect()
    }
}

/// The depth and the planes' shapes. A chroma plane covers an odd last row or column too.
fn planes(colour: &str, width: usize, height: usize) -> Option<(usize, Vec<[usize; 2]>)> {
    let depth = |digits: &str| digits.parse().ok().filter(|bits| (8..=16).contains(bits));
    let luma = [height, width];
    if let Some(digits) = colour.strip_prefix("mono") {
        return Some((if digits.is_empty() { 8 } else { depth(digits)? }, vec![luma]));
    }
    let (sampling, variant) = colour.split_at_checked(3)?;
    let chroma = match sampling {
        "411" => [height, width.div_ceil(4)],
        "420" => [height.div_ceil(2), width.div_ceil(2)],
        "422" => [height, width.div_ceil(2)],
        "444" => luma,
        _ => return None,
    };
    match (sampling, variant) {
        ("444", "alpha") => Some((8, vec![luma; 4])),
        (_, "") | ("420", "jpeg" | "mpeg2" | "paldv") => Some((8, vec![luma, chroma, chroma])),
        _ => Some((depth(variant.strip_prefix('p')?)?, vec![luma, chroma, chroma])),
    }
}
