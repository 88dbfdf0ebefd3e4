//! Where an encoding puts the elements and flags of a group's point.

use super::Encoding;
use crate::Group;
use crate::arithmetic::Form;
use crate::arithmetic::number::{bit_length, bits_from, is_zero};
use std::ops::Range;

/// Which of y and -y sets the flag for the sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The one above (p - 1) / 2. In Fp2 that goes by c1, or by c0 if c1 is 0.
    Large,
    /// The odd one.
    Odd,
}

/// Bits of the first byte if elements are big-endian, and otherwise of the last. 0 means that there is no such flag.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flags {
    /// Those that are always set.
    pub fixed: u8,
    /// Without this flag, infinity is all zeros.
    pub infinity: u8,
    pub sign: u8,
    /// All that are not part of a number.
    pub all: u8,
}

/// An encoding of one group's points.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub(super) group: Group,
    pub(super) big_endian: bool,
    pub(super) flags: Flags,
    form: Form,
    sign: Sign,
    compressed: bool,
    c1_first: bool,
    /// The bytes of an element, with its padding.
    element: usize,
    /// Whether the flags have a byte of their own at the end.
    flag_byte: bool,
}

impl Layout {
    /// The layout, unless the group has no such encoding.
    pub fn new(group: Group, encoding: Encoding) -> Option<Layout> {
        use Encoding::{Arkworks, ArkworksUncompressed, Blst, Evm, Zcash, ZcashUncompressed};
        use Group::{Bls12_381G1, Bls12_381G2, Bn254G1, Bn254G2, Pallas, Vesta};
        let compressed = matches!(encoding, Zcash | Arkworks);
        let plain = Layout { compressed, ..Layout::plain(group) };
        Some(match (encoding, group) {
            (Blst, _) => Layout { form: Form::Montgomery, ..plain },
            (Evm, Bls12_381G1 | Bls12_381G2) => Layout { big_endian: true, element: 64, ..plain },
            (Evm, Bn254G1 | Bn254G2) => Layout { big_endian: true, c1_first: true, ..plain },
            (_, Bls12_381G1 | Bls12_381G2) => {
                let (fixed, sign) = if compressed { (0x80, 0x20) } else { (0, 0) };
                let flags = Flags { fixed, infinity: 0x40, sign, all: 0xe0 };
                Layout { big_endian: true, c1_first: true, flags, ..plain }
            }
            (Zcash, Pallas | Vesta) => Layout {
                sign: Sign::Odd,
                flags: Flags { sign: 0x80, all: 0x80, ..Flags::default() },
                ..plain
            },
            (Arkworks | ArkworksUncompressed, _) => {
                let flag_byte = bit_length(&group.constants().p) + 2 > 8 * plain.element;
                Layout {
                    flag_byte,
                    flags: Flags { fixed: 0, infinity: 0x40, sign: 0x80, all: 0xc0 },
                    ..plain
                }
            }
            (Zcash | ZcashUncompressed | Evm, _) => return None,
        })
    }

    /// x and y as plain little-endian numbers, with no flags.
    pub fn plain(group: Group) -> Layout {
        Layout {
            group,
            big_endian: false,
            flags: Flags::default(),
            form: Form::Plain,
            sign: Sign::Large,
            compressed: false,
            c1_first: false,
            element: 8 * group.words(),
            flag_byte: false,
        }
    }

    /// The bytes of a point.
    pub fn size(&self) -> usize {
        self.elements() * self.element + usize::from(self.flag_byte)
    }

    /// The form of its numbers.
    pub fn form(&self) -> Form {
        self.form
    }

    /// Whether it leaves y out.
    pub fn is_compressed(&self) -> bool {
        self.compressed
    }

    /// What its flag for the sign means.
    pub fn sign(&self) -> Sign {
        self.sign
    }

    /// Whether a plain y sets that flag.
    pub fn is_signed(&self, y: &[u64]) -> bool {
        let p = &self.group.constants().p;
        let Some(part) = y.rchunks(p.len()).find(|part| !is_zero(part)) else { return false };
        match self.sign {
            Sign::Large => {
                part.iter().copied().rev().gt((0..p.len()).rev().map(|i| bits_from(p, 64 * i + 1)))
            }
            Sign::Odd => part[0] & 1 == 1,
        }
    }

    /// The elements of Fp that it stores.
    pub(super) fn elements(&self) -> usize {
        self.group.degree() * if self.compressed { 1 } else { 2 }
    }

    /// The bytes of an element, counting x before y and c0 before c1, whatever their order here.
    pub(super) fn place(&self, element: usize) -> Range<usize> {
        let start = (element ^ usize::from(self.c1_first && self.group.degree() == 2)) * self.element;
        start..start + self.element
    }

    /// The byte that has the flags.
    pub(super) fn flags_at(&self) -> usize {
        if self.big_endian { 0 } else { self.size() - 1 }
    }
}
