//! How far points are checked, and why one is refused.

use std::fmt;

/// How far points are checked as they are read. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Check {
    /// Only that the encoding is canonical, and that a compressed point has a y. It is for points that were checked
    /// before: a sum with one that is off the curve has no meaning, and may differ between devices.
    None,
    /// That each point is on the curve.
    Curve,
    /// That each point is in the subgroup of prime order.
    #[default]
    Subgroup,
    /// That none is infinity, and that there is at least one, as Ethereum asks of public keys.
    Keys,
}

/// What is wrong with a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// Its flag bits are illegal, or contradict its length or its coordinates.
    Flags,
    /// Bits that must be zero are not.
    Padding,
    /// A coordinate is not below the field's modulus.
    NotReduced,
    /// It is not on the curve, or no point has its x.
    OffCurve,
    /// It is on the curve, but outside the subgroup of prime order.
    OutsideSubgroup,
    /// It is infinity, under [`Check::Keys`].
    Infinity,
}

/// Writes what follows "the point".
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Fault::Flags => "has flag bits that are illegal, or contradict its length or coordinates",
            Fault::Padding => "has padding that is not zero",
            Fault::NotReduced => "has a coordinate that is not below the field's modulus",
            Fault::OffCurve => "is not on the curve",
            Fault::OutsideSubgroup => "is on the curve, but not in the subgroup of prime order",
            Fault::Infinity => "is the point at infinity, which is not a valid key",
        })
    }
}

/// The first point of a list that is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadPoint {
    /// Its place, from 0.
    pub index: usize,
    /// The reason.
    pub fault: Fault,
}

impl BadPoint {
    /// The same point, in a list that has `points` more in front.
    pub fn after(self, points: usize) -> BadPoint {
        BadPoint { index: points + self.index, ..self }
    }
}
