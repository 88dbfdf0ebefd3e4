//! Points as bytes. This part needs no arithmetic: a back end then finds each y, and checks the curve and subgroup.

mod layout;
mod reading;
mod writing;

pub use layout::{Layout, Sign};
pub use reading::{Parsed, Tag};

use crate::Group;
use std::fmt;

/// A way to write a point as bytes. `docs/curves.md` has each in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// Zcash's, compressed: that of Ethereum's consensus and KZG on BLS12-381, and of Halo 2 on Pallas and Vesta.
    Zcash,
    /// Zcash's with both coordinates, on BLS12-381.
    ZcashUncompressed,
    /// That of Ethereum's precompiles: EIP-2537 on BLS12-381, and EIP-196 and EIP-197 on BN254.
    Evm,
    /// What arkworks 0.5 serialises, compressed.
    Arkworks,
    /// The same with both coordinates.
    ArkworksUncompressed,
    /// An affine point in the memory of blst or sppark, on any curve.
    Blst,
}

impl Encoding {
    /// Every encoding.
    pub const ALL: &[Encoding] = &[
        Encoding::Zcash,
        Encoding::ZcashUncompressed,
        Encoding::Evm,
        Encoding::Arkworks,
        Encoding::ArkworksUncompressed,
        Encoding::Blst,
    ];

    /// The bytes of one point, unless the group has no such encoding.
    pub fn size(self, group: Group) -> Option<usize> {
        Layout::new(group, self).map(|layout| layout.size())
    }
}

/// Writes `zcash`, `zcash-uncompressed` and so on.
impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Encoding::Zcash => "zcash",
            Encoding::ZcashUncompressed => "zcash-uncompressed",
            Encoding::Evm => "evm",
            Encoding::Arkworks => "arkworks",
            Encoding::ArkworksUncompressed => "arkworks-uncompressed",
            Encoding::Blst => "blst",
        })
    }
}
