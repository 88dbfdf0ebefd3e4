//! Millions of whole numbers between blanks go in; their number, or their values, come out.
//!
//! A loop over bytes would mispredict a branch at nearly every number, so both work on many bytes at once.

use crate::data::fault::{Read, excerpt, refuse};
use crate::data::text;

/// The bit that every digit has and no blank, in each byte of a word.
const DIGIT_BITS: u64 = 0x1010_1010_1010_1010;
/// The bytes whose numbers are found together, one for each bit of a mask.
const STRIDE: usize = 64;
/// A number that starts in a stride is loaded as a whole word.
const WINDOW: usize = STRIDE + 8;

/// How many numbers a text has, or `None` if it has anything but digits and blanks.
pub(super) fn count(text: &[u8]) -> Option<usize> {
    let is_valid = |byte: u8| {
        byte.is_ascii_digit() | (byte == b' ') | (byte == b'\n') | (byte == b'\r') | (byte == b'\t')
    };
    let Some((&first, rest)) = text.split_first() else { return Some(0) };
    let (mut numbers, mut valid) = (usize::from(first.is_ascii_digit()), is_valid(first));
    // At most every second byte starts a number, so a byte can hold a chunk's sum.
    for (before, bytes) in text.chunks(256).zip(rest.chunks(256)) {
        let starts = before
            .iter()
            .zip(bytes)
            .fold(0u8, |sum, (before, byte)| sum.wrapping_add((byte & !before) >> 4 & 1));
        numbers += usize::from(starts);
        valid &= bytes.iter().fold(true, |all, &byte| all & is_valid(byte));
    }
    valid.then_some(numbers)
}

/// Appends the numbers of a text that [`count`] accepts.
pub(in crate::data) fn parse_counts(text: &[u8], out: &mut Vec<f64>) -> Read<()> {
    let (mut after_digit, mut padded) = (0, [b' '; WINDOW]);
    let mut found = [0u32; STRIDE];
    for start in (0..text.len()).step_by(STRIDE) {
        let rest = &text[start..];
        let window = rest.first_chunk::<WINDOW>().unwrap_or_else(|| {
            padded.fill(b' ');
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let digits = digit_mask(window);
        let (mut starts, mut length) = (digits & !(digits << 1 | after_digit), 0);
        after_digit = digits >> (STRIDE - 1);
        while starts != 0 {
            let at = starts.trailing_zeros() as usize;
            starts &= starts - 1;
            let word = word(window, at);
            found[length % STRIDE] =
                if !word & DIGIT_BITS == 0 { long_number(&rest[at..])? } else { short_number(word) };
            length += 1;
        }
        out.extend(found[..length].iter().map(|&count| f64::from(count)));
    }
    Ok(())
}

#[inline(always)]
fn word(window: &[u8; WINDOW], at: usize) -> u64 {
    let mut bytes = [0; 8];
    bytes.copy_from_slice(&window[at..at + 8]);
    u64::from_le_bytes(bytes)
}

/// Bit i is set if byte i is a digit.
fn digit_mask(window: &[u8; WINDOW]) -> u64 {
    // The product gathers one bit of each byte in its top byte.
    let eight = |at| ((word(window, at) & DIGIT_BITS) >> 4).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    (0..STRIDE / 8).fold(0, |mask, i| mask | eight(8 * i) << (8 * i))
}

/// The value of the one to seven digits that a word starts with.
#[inline(always)]
fn short_number(word: u64) -> u32 {
    let bits = (!word & DIGIT_BITS).trailing_zeros() & !7;
    let ones = (word << (64 - bits)) & 0x0f0f_0f0f_0f0f_0f0f;
    let pairs = ones.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

#[cold]
fn long_number(rest: &[u8]) -> Read<u32> {
    let digits = text::decode(&rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()]);
    match digits.parse() {
        Ok(count) => Ok(count),
        Err(_) => refuse!("the count {} is past the limit of {}", excerpt(&digits), u32::MAX),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_parser() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut text = " ".repeat(random.usize(..3));
            let most = random.u32(..32);
            for _ in 0..random.usize(..300) {
                text += &format!("{:01$}", random.u32(..) >> random.u32(most..32), random.usize(..3));
                text += [" ", " ", " ", "   ", "\t", "\n", "\r\n"][random.usize(..7)];
            }
            let text = if random.bool() { text.trim_end() } else { &text };
            let expected: Vec<f64> = text.split_whitespace().map(|word| word.parse().unwrap()).collect();
            let mut found = Vec::new();
            parse_counts(text.as_bytes(), &mut found).unwrap();
            assert_eq!((count(text.as_bytes()), &found), (Some(expected.len()), &expected), "{text}");
        }
    }

    #[test]
    fn any_other_byte_is_noticed_anywhere() {
        for byte in (0..=255u8).filter(|byte| !b"0123456789 \t\r\n".contains(byte)) {
            for at in [0, 1, 255, 256, 257, 599] {
                let mut text = b"12 ".repeat(200);
                text[at] = byte;
                assert_eq!(count(&text), None, "{byte} at {at}");
            }
        }
    }
}
