//! Bytes go in; numbers below p and their flags come out. Only the one canonical encoding of a point is read.

use super::Layout;
use crate::arithmetic::number::{is_zero, less};
use crate::{BadPoint, Check, Fault};

/// The bytes of the largest point.
const MOST_BYTES: usize = 256;

/// What a point's flags say. The numbers are those that the kernels know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(u8)]
pub enum Tag {
    /// It is infinity, and its words are zeros.
    Infinity = 0,
    /// It is finite, and has no flag for its sign set.
    Unsigned = 1,
    /// It is finite, and has.
    Signed = 2,
}

/// The points before the first one that cannot be read.
#[derive(Debug, Default)]
pub struct Parsed {
    /// x and y of each, in the layout's form. A y that was left out is 0.
    pub words: Vec<u64>,
    /// A tag for each.
    pub tags: Vec<Tag>,
    /// That first one, if there is any.
    pub refused: Option<BadPoint>,
}

impl Layout {
    /// Reads whole points.
    pub fn parse(&self, bytes: &[u8], check: Check) -> Parsed {
        let (points, stride) = (bytes.chunks_exact(self.size()), self.group.point_words());
        let mut parsed = Parsed {
            words: vec![0; points.len() * stride],
            tags: Vec::with_capacity(points.len()),
            refused: None,
        };
        for (index, (bytes, words)) in points.zip(parsed.words.chunks_mut(stride)).enumerate() {
            let refused_as_key = |tag| {
                if tag == Tag::Infinity && check >= Check::Keys { Err(Fault::Infinity) } else { Ok(tag) }
            };
            match self.parse_one(bytes, words).and_then(refused_as_key) {
                Ok(tag) => parsed.tags.push(tag),
                Err(fault) => {
                    parsed.refused = Some(BadPoint { index, fault });
                    break;
                }
            }
        }
        parsed.words.truncate(parsed.tags.len() * stride);
        parsed
    }

    fn parse_one(&self, bytes: &[u8], words: &mut [u64]) -> Result<Tag, Fault> {
        let (flags, set) = (self.flags, bytes[self.flags_at()] & self.flags.all);
        let (infinite, signed) = (set & flags.infinity != 0, set & flags.sign != 0);
        if set & !(flags.infinity | flags.sign) != flags.fixed || infinite && signed {
            return Err(Fault::Flags);
        }
        let bare = &mut [0; MOST_BYTES][..bytes.len()];
        bare.copy_from_slice(bytes);
        bare[self.flags_at()] ^= set;
        if infinite {
            return if bare.iter().all(|&byte| byte == 0) { Ok(Tag::Infinity) } else { Err(Fault::Flags) };
        }
        self.parse_numbers(bare, words)?;
        let y = &words[words.len() / 2..];
        if is_zero(words) && flags.infinity == 0 && !signed {
            Ok(Tag::Infinity)
        } else if self.is_compressed() {
            Ok(if signed { Tag::Signed } else { Tag::Unsigned })
        } else if is_zero(words) {
            // No curve has (0, 0). Unchecked, it would pass for infinity.
            Err(Fault::OffCurve)
        } else if flags.sign != 0 && signed != self.is_signed(y) {
            Err(Fault::Flags)
        } else {
            Ok(Tag::Unsigned)
        }
    }

    fn parse_numbers(&self, bytes: &[u8], words: &mut [u64]) -> Result<(), Fault> {
        let p = &self.group.constants().p;
        let tail = self.elements() * self.place(0).len();
        let mut padding = bytes[tail..].iter().fold(0, |any, &byte| any | u64::from(byte));
        let mut reduced = true;
        for (element, number) in words.chunks_mut(p.len()).take(self.elements()).enumerate() {
            let stored = bytes[self.place(element)].as_chunks::<8>().0;
            for i in 0..stored.len() {
                let word = if self.big_endian {
                    u64::from_be_bytes(stored[stored.len() - 1 - i])
                } else {
                    u64::from_le_bytes(stored[i])
                };
                *number.get_mut(i).unwrap_or(&mut padding) |= word;
            }
            reduced &= less(number, p);
        }
        match (padding, reduced) {
            (0, true) => Ok(()),
            (0, false) => Err(Fault::NotReduced),
            _ => Err(Fault::Padding),
        }
    }
}
