//! A cell of up to eight bytes goes in; its digits come out as one number, with no branch on their count.
//!
//! Most measured data is this short, and a loop over its digits would end in a mispredicted branch.

/// A 1 in each byte.
pub(super) const ONES: u64 = u64::MAX / 255;

/// A sign, up to eight digits and perhaps a decimal mark.
pub(super) struct Short {
    pub negative: bool,
    /// The digits, as if there were no mark.
    pub digits: u32,
    /// How many digits follow the mark, if there is one.
    pub decimals: Option<usize>,
}

impl Short {
    /// `None` does not mean that the cell is no number, only that it needs the general parser.
    #[inline(always)]
    pub(super) fn parse(cell: &[u8], mark: u8) -> Option<Short> {
        let len = cell.len();
        let bytes = match len {
            1..4 => [0, len / 2, len - 1].iter().fold(0, |word, &at| word | u64::from(cell[at]) << (8 * at)),
            4..=8 => {
                let (head, tail) =
                    (u32::from_le_bytes(*cell.first_chunk()?), u32::from_le_bytes(*cell.last_chunk()?));
                u64::from(head) | u64::from(tail) << (8 * (len - 4))
            }
            _ => return None,
        };
        let negative = cell[0] == b'-';
        let count = len - usize::from(negative);
        if count == 0 {
            return None;
        }
        // One digit's value in each byte: the last in the top byte, and zeros below the first.
        let mut word = (bytes ^ (ONES * u64::from(b'0'))) >> (8 * usize::from(negative)) << (8 * (8 - count));
        let above_nine = (((word & (ONES * 0x7f)) + ONES * 0x76) | word) & (ONES << 7);
        let mut decimals = None;
        if above_nine != 0 {
            let at = above_nine.trailing_zeros() as usize / 8;
            if !above_nine.is_power_of_two() || (word >> (8 * at)) as u8 != mark ^ b'0' || count == 1 {
                return None;
            }
            let before = (1 << (8 * at)) - 1;
            word = (word & before) << 8 | word & (!before << 8);
            decimals = Some(7 - at);
        }
        // Join neighbours into numbers of two digits, then four, then eight.
        word = (word * 10 + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
        word = (word * 100 + (word >> 16)) & 0x0000_ffff_0000_ffff;
        Some(Short { negative, digits: (word * 10_000 + (word >> 32)) as u32, decimals })
    }

    /// The value, correctly rounded, since both sides of the one division are exact.
    #[inline(always)]
    pub(super) fn to_f64(&self) -> f64 {
        const POWERS: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
        let size = f64::from(self.digits) / POWERS[self.decimals.unwrap_or(0)];
        f64::from_bits(size.to_bits() | u64::from(self.negative) << 63)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_library() {
        const ALPHABET: &[u8] = b"01234567890123456789..-,/:\xb0\xae";
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..300_000 {
            let cell: Vec<u8> = (0..rng.usize(..=8)).map(|_| ALPHABET[rng.usize(..ALPHABET.len())]).collect();
            let want = String::from_utf8_lossy(&cell).parse().ok().map(f64::to_bits);
            assert_eq!(Short::parse(&cell, b'.').map(|short| short.to_f64().to_bits()), want, "{cell:?}");
        }
    }
}
