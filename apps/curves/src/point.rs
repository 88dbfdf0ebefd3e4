//! One point, on the host.

use crate::{Check, Encoding, Error, Group, Result, Scalar, Table};
use isofold::Device;
use isofold_curves_core::arithmetic::number::is_zero;
use isofold_curves_core::{Layout, MAX_POINT_WORDS, host};
use std::fmt;
use std::ops::Neg;

/// An affine point with reduced coordinates, or infinity. Equal points are equal values, and hash alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Point {
    group: Group,
    words: [u64; MAX_POINT_WORDS],
}

pub(crate) fn layout(group: Group, encoding: Encoding) -> Result<Layout> {
    Layout::new(group, encoding).ok_or_else(|| {
        let known = Encoding::ALL.iter().filter(|other| other.size(group).is_some()).map(Encoding::to_string);
        Error::input(format!(
            "{group} has no encoding {encoding}; it has {}",
            known.collect::<Vec<_>>().join(", ")
        ))
    })
}

impl Point {
    /// The group's zero.
    pub fn infinity(group: Group) -> Point {
        Point { group, words: [0; MAX_POINT_WORDS] }
    }

    /// The group's usual generator.
    pub fn generator(group: Group) -> Point {
        Point::from_words(group, &group.constants().generator)
    }

    /// Reads a point, and checks that it is in the subgroup. For many, [`Table::decode`] is far quicker.
    pub fn decode(group: Group, encoding: Encoding, bytes: &[u8]) -> Result<Point> {
        Point::decode_with(group, encoding, bytes, Check::default())
    }

    /// The same, with another level of checking.
    pub fn decode_with(group: Group, encoding: Encoding, bytes: &[u8], check: Check) -> Result<Point> {
        let (size, given) = (layout(group, encoding)?.size(), bytes.len());
        if given != size {
            return Err(Error::input(format!(
                "a point of {group} has {size} bytes as {encoding}, not {given}"
            )));
        }
        Ok(Table::decode_with(&Device::open("cpu")?, group, encoding, bytes, check)?.points(0..1)?[0])
    }

    /// Its bytes, unless its group has no such encoding.
    pub fn encode(&self, encoding: Encoding) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        layout(self.group, encoding)?.write(&mut self.words().to_vec(), &mut bytes);
        Ok(bytes)
    }

    /// Its group.
    pub fn group(&self) -> Group {
        self.group
    }

    /// Whether it is the group's zero.
    pub fn is_infinity(&self) -> bool {
        is_zero(&self.words)
    }

    /// The sum of partial results, such as those of several devices. All must be in `group`.
    pub fn combine(group: Group, points: &[Point]) -> Result<Point> {
        let terms: Vec<_> =
            points.iter().map(|point| Ok((0, point.words_in(group)?))).collect::<Result<_>>()?;
        Ok(Point::from_words(group, &host::weighted_sum(group, &terms)))
    }

    /// A multiple of it, in a time that depends on the scalar.
    #[must_use]
    pub fn times(&self, scalar: &Scalar) -> Point {
        let bits = (0..256).filter(|bit| scalar.0[bit / 64] >> (bit % 64) & 1 == 1);
        let terms: Vec<_> = bits.map(|bit| (bit, self.words())).collect();
        Point::from_words(self.group, &host::weighted_sum(self.group, &terms))
    }

    pub(crate) fn from_words(group: Group, words: &[u64]) -> Point {
        let mut point = Point::infinity(group);
        point.words[..words.len()].copy_from_slice(words);
        point
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words[..self.group.point_words()]
    }

    pub(crate) fn words_in(&self, group: Group) -> Result<&[u64]> {
        if self.group != group {
            return Err(Error::input(format!(
                "a point of {} was given where one of {group} is needed",
                self.group
            )));
        }
        Ok(self.words())
    }
}

impl Neg for Point {
    type Output = Point;

    fn neg(mut self) -> Point {
        host::negate(self.group, &mut self.words);
        self
    }
}

/// Writes its group, and its compressed encoding in arkworks.
impl fmt::Debug for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} 0x", self.group)?;
        self.encode(Encoding::Arkworks)
            .map_err(|_| fmt::Error)?
            .iter()
            .try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
