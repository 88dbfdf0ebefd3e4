//! Which points a sum takes, and the checks that it suits a table.

use crate::data::UNSIGNED;
use crate::{Data, Error, Point, Result};
use isofold::{Array, DType};
use isofold_curves_core::{self as core, MAX_POINTS, MINUS};
use std::borrow::Cow;

/// Which of a table's points a sum takes.
///
/// In a bitmap, point i is bit i % 8 of byte i / 8, as in SSZ; or bit i % 32 or i % 64 of a word. It needs a bit for
/// each point, and further bits are ignored. An index is a `u32`, with [`MINUS`](Self::MINUS) set to subtract its
/// point. Indices come in any order, and a repeated one counts each time.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    pub(crate) kind: Kind<'a>,
    pub(crate) onto: Option<&'a Point>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind<'a> {
    All,
    Bitmap { bits: Data<'a>, reference: Option<Data<'a>> },
    Indices { indices: Data<'a>, count: Option<&'a Array> },
    Members { indices: Data<'a>, bits: Data<'a> },
}

/// A selection whose data is on the host, and which suits its table.
pub(crate) struct OnHost<'a> {
    bits: Option<Cow<'a, [u8]>>,
    reference: Cow<'a, [u8]>,
    indices: Option<Cow<'a, [u32]>>,
    count: usize,
}

impl<'a> Selection<'a> {
    /// The bit of an index that subtracts its point.
    pub const MINUS: u32 = MINUS;

    fn new(kind: Kind<'a>) -> Self {
        Selection { kind, onto: None }
    }

    /// Every point.
    pub fn all() -> Self {
        Selection::new(Kind::All)
    }

    /// The points whose bit is set.
    pub fn bitmap(bits: impl Into<Data<'a>>) -> Self {
        Selection::new(Kind::Bitmap { bits: bits.into(), reference: None })
    }

    /// The sum under `bits` less the sum under `reference`, at the cost of one addition where they differ.
    ///
    /// So if most bits are set, it is quicker to take all ones for the reference, [`onto`](Self::onto) the known total.
    pub fn difference(bits: impl Into<Data<'a>>, reference: impl Into<Data<'a>>) -> Self {
        Selection::new(Kind::Bitmap { bits: bits.into(), reference: Some(reference.into()) })
    }

    /// The points of these indices.
    pub fn indices(indices: impl Into<Data<'a>>) -> Self {
        Selection::new(Kind::Indices { indices: indices.into(), count: None })
    }

    /// The points of the first indices. `count` is one integer of 32 or 64 bits, such as an earlier kernel left on the GPU.
    pub fn counted(indices: impl Into<Data<'a>>, count: &'a Array) -> Self {
        Selection::new(Kind::Indices { indices: indices.into(), count: Some(count) })
    }

    /// The points of those indices whose bit is set: a committee, and the bits of an attestation.
    pub fn members(indices: impl Into<Data<'a>>, bits: impl Into<Data<'a>>) -> Self {
        Selection::new(Kind::Members { indices: indices.into(), bits: bits.into() })
    }

    /// The same sum, added to an earlier result.
    #[must_use]
    pub fn onto(self, earlier: &'a Point) -> Self {
        Selection { onto: Some(earlier), ..self }
    }

    /// Checks types and lengths, and gives the length of its list of indices, or 0. It is selection `number` of its call.
    pub(crate) fn measure(&self, number: usize, points: usize) -> Result<usize> {
        let bitmap = |bits: &Data, name: &str, needed: usize, of: &str| {
            let what = || format!("the {name} of selection {number}");
            match 8 * bits.size(UNSIGNED, what)? {
                given if given < needed => {
                    Err(Error::input(format!("{} has {given} bits, too few for {needed} {of}", what())))
                }
                _ => Ok(0),
            }
        };
        let list = |indices: &Data| match indices
            .size(&[DType::U32], || format!("the indices of selection {number}"))?
            / 4
        {
            len if len > MAX_POINTS => {
                Err(Error::input(format!("selection {number} has {len} indices; the limit is 2^31")))
            }
            len => Ok(len),
        };
        match &self.kind {
            Kind::All => Ok(0),
            Kind::Bitmap { bits, reference } => {
                bitmap(bits, "bitmap", points, "points")?;
                reference.map_or(Ok(0), |reference| bitmap(&reference, "reference bitmap", points, "points"))
            }
            Kind::Indices { indices, count: None } => list(indices),
            Kind::Indices { indices, count: Some(count) } => {
                let what = || format!("the count of selection {number}");
                let size =
                    Data::from(*count).size(&[DType::U32, DType::U64, DType::I32, DType::I64], what)?;
                if size != count.dtype().size() {
                    return Err(Error::input(format!(
                        "{} must be one number, not {}",
                        what(),
                        size / count.dtype().size()
                    )));
                }
                list(indices)
            }
            Kind::Members { indices, bits } => {
                let len = list(indices)?;
                bitmap(bits, "bitmap", len, "indices").map(|_| len)
            }
        }
    }

    /// Brings its data to the host, and checks it.
    pub(crate) fn on_host(&self, number: usize, points: usize) -> Result<OnHost<'a>> {
        let room = self.measure(number, points)?;
        let (bits, reference, indices, count) = match self.kind {
            Kind::All => (None, None, None, None),
            Kind::Bitmap { bits, reference } => (Some(bits), reference, None, None),
            Kind::Indices { indices, count } => (None, None, Some(indices), count),
            Kind::Members { indices, bits } => (Some(bits), None, Some(indices), None),
        };
        let count = count.map_or(Ok(room), |count| self.count(number, count, room))?;
        let indices = indices.map(|indices| indices.on_host::<u32>()).transpose()?;
        let used = indices.as_deref().map_or(&[][..], |indices| &indices[..count]);
        // The first test has no branch, and so runs in vectors.
        let is_past = |index: u32| index & !MINUS >= points as u32;
        if used.iter().fold(false, |any, &index| any | is_past(index)) {
            let place = used.iter().take_while(|&&index| !is_past(index)).count();
            return Err(Error::Index {
                selection: number,
                place,
                index: (used[place] & !MINUS) as usize,
                points,
            });
        }
        let [bits, reference] = [bits, reference].map(|bits| bits.map(|bits| bits.on_host()).transpose());
        Ok(OnHost { bits: bits?, reference: reference?.unwrap_or_default(), indices, count })
    }

    /// The array's one number, if a list of `room` indices has so many.
    pub(crate) fn count(&self, number: usize, array: &Array, room: usize) -> Result<usize> {
        let limbs = Data::from(array).on_host::<u32>()?;
        let count = limbs.iter().rev().fold(0, |high, &limb| high << 32 | u64::from(limb));
        if count > room as u64 { Err(self.bad_count(number, count, room)) } else { Ok(count as usize) }
    }

    /// `count` has the bits of the array's one number.
    pub(crate) fn bad_count(&self, number: usize, count: u64, room: usize) -> Error {
        let count = match self.kind {
            Kind::Indices { count: Some(array), .. } if array.dtype() == DType::I32 => {
                i128::from(count as i32)
            }
            Kind::Indices { count: Some(array), .. } if array.dtype() == DType::I64 => {
                i128::from(count as i64)
            }
            _ => i128::from(count),
        };
        Error::input(format!("the count of selection {number} is {count}, and its list has {room} indices"))
    }
}

impl OnHost<'_> {
    pub fn lend(&self) -> core::Selection<'_> {
        match (self.indices.as_deref(), self.bits.as_deref()) {
            (None, None) => core::Selection::All,
            (None, Some(bits)) => core::Selection::Bitmap { bits, reference: &self.reference },
            (Some(indices), None) => core::Selection::Indices(&indices[..self.count]),
            (Some(indices), Some(bits)) => core::Selection::Members { indices, bits },
        }
    }
}
