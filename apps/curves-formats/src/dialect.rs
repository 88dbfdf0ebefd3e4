//! The encodings that points may have go in, with some of their bytes; the one that they have comes out.

use isofold_curves_core::{Check, Encoding, Group};
use isofold_files::{Result, refuse};

/// The bytes of the count in front of an arkworks vector.
pub(crate) const COUNT: usize = 8;
/// With neither flags nor a count, so many pairs that are not points show that each half is meant as one.
const PAIRS: std::ops::RangeInclusive<usize> = 4..=16;

/// What is known of some points before they are read.
#[derive(Clone)]
pub struct Dialect {
    /// Their group.
    pub group: Group,
    /// One encoding that the group has; or the compressed and the uncompressed form of one, in that order.
    pub encodings: Vec<Encoding>,
    /// Whether some bytes are a point that passes a check.
    pub is_point: fn(Group, Encoding, &[u8], Check) -> bool,
}

/// The count that starts an arkworks vector, if items of this size fill the rest.
pub(crate) fn is_vector(bytes: &[u8], size: usize) -> bool {
    let Some((count, rest)) = bytes.split_first_chunk::<COUNT>() else { return false };
    u64::from_le_bytes(*count).checked_mul(size as u64) == Some(rest.len() as u64)
}

impl Dialect {
    /// The encoding that a group's points have unless the user names another.
    pub fn usual_encoding(group: Group) -> Encoding {
        match group {
            Group::Bn254G1 | Group::Bn254G2 => Encoding::Evm,
            Group::Bls12_377G1 | Group::Bls12_377G2 => Encoding::Arkworks,
            _ => Encoding::Zcash,
        }
    }

    /// An encoding, and then its uncompressed form if the group has one: a file may hold either.
    pub fn forms(group: Group, encoding: Encoding) -> Vec<Encoding> {
        let uncompressed = match encoding {
            Encoding::Zcash => Some(Encoding::ZcashUncompressed),
            Encoding::Arkworks => Some(Encoding::ArkworksUncompressed),
            _ => None,
        };
        [encoding].into_iter().chain(uncompressed.filter(|form| form.size(group).is_some())).collect()
    }

    pub(crate) fn size(&self, encoding: Encoding) -> usize {
        encoding.size(self.group).expect("an encoding of the group")
    }

    /// Whether the first byte of a point shows if it is compressed.
    fn has_flag(&self) -> bool {
        matches!(self.group, Group::Bls12_381G1 | Group::Bls12_381G2)
            && !matches!(self.encodings[0], Encoding::Evm | Encoding::Blst)
    }

    fn sizes(&self) -> String {
        let sizes = self.encodings.iter().map(|&encoding| format!("{} as {encoding}", self.size(encoding)));
        format!("a point of {} has {}", self.group, sizes.collect::<Vec<_>>().join(" or "))
    }

    /// The encoding of a point with these hex digits, which have been checked.
    pub(crate) fn of_item(&self, digits: &[u8]) -> Result<Encoding> {
        let size = digits.len() / 2;
        if self.group == Group::Bls12_381G1 && self.has_flag() && size == 96 && digits[0] >= b'8' {
            refuse!(
                "point 0 has 96 bytes and is marked as compressed, like a signature; G2 needs --group g2"
            );
        }
        if let Some(&encoding) = self.encodings.iter().find(|&&encoding| self.size(encoding) == size) {
            return Ok(encoding);
        }
        let other = Encoding::ALL.iter().find(|other| other.size(self.group) == Some(size));
        let hint =
            other.map_or("check --curve and --group".into(), |other| format!("try --encoding {other}"));
        refuse!("point 0 has {size} bytes, and {}; {hint}", self.sizes())
    }

    /// The encoding of packed points, and where the first one starts.
    pub(crate) fn of_packed(&self, bytes: &[u8]) -> Result<(Encoding, usize)> {
        let is_arkworks = matches!(self.encodings[0], Encoding::Arkworks | Encoding::ArkworksUncompressed);
        let (len, all) = (bytes.len(), || self.encodings.iter().copied());
        if let Some(encoding) = all().find(|&encoding| is_vector(bytes, self.size(encoding)))
            && (is_arkworks || self.has_flag())
        {
            return Ok((encoding, COUNT));
        }
        let is_flagged = |&encoding: &Encoding| match self.encodings[..] {
            [compressed, _] if self.has_flag() => (encoding == compressed) == (bytes[0] & 0x80 != 0),
            _ => true,
        };
        let whole = all().filter(is_flagged).filter(|&encoding| len.is_multiple_of(self.size(encoding)));
        match whole.collect::<Vec<_>>()[..] {
            [encoding] => Ok((encoding, 0)),
            [compressed, uncompressed] => {
                let pairs = bytes.chunks(self.size(uncompressed)).take(*PAIRS.end());
                if pairs.clone().any(|pair| (self.is_point)(self.group, uncompressed, pair, Check::Curve)) {
                    return Ok((uncompressed, 0));
                }
                // Half of all y are also the x of some point. So one pair shows nothing, unless there is a subgroup.
                let is_member = |half| (self.is_point)(self.group, compressed, half, Check::Subgroup);
                let is_telling = pairs.len() > 1 || self.group.constants().membership.is_some();
                if pairs.len() < *PAIRS.start()
                    && !(is_telling && bytes.chunks(self.size(compressed)).all(is_member))
                {
                    refuse!(
                        "these {len} bytes have no count in front, and may be compressed points or bad uncompressed \
                         ones; say which with --encoding {compressed}-compressed or {uncompressed}"
                    );
                }
                Ok((compressed, 0))
            }
            _ => {
                let count = bytes.first_chunk().map(|count| u64::from_le_bytes(*count));
                let count = count.filter(|&count| is_arkworks && count < 1 << 32);
                let claim = count.map(|count| format!(", nor a vector of the {count} that they announce"));
                refuse!(
                    "this is not text, and its {len} bytes are not whole points{}: {}; see --curve, --group and \
                     --encoding",
                    claim.unwrap_or_default(),
                    self.sizes()
                )
            }
        }
    }
}
