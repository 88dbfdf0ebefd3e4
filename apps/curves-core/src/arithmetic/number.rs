//! Unsigned integers as arrays of words, least significant first.

/// a + b, and whether it carried out.
#[inline(always)]
pub fn add<const N: usize>(a: &[u64; N], b: &[u64; N]) -> ([u64; N], bool) {
    let (mut sum, mut carry) = ([0; N], false);
    for i in 0..N {
        let (partial, first) = a[i].overflowing_add(b[i]);
        let (word, second) = partial.overflowing_add(carry.into());
        (sum[i], carry) = (word, first | second);
    }
    (sum, carry)
}

/// a - b, and whether it borrowed.
#[inline(always)]
pub fn sub<const N: usize>(a: &[u64; N], b: &[u64; N]) -> ([u64; N], bool) {
    let (mut difference, mut borrow) = ([0; N], false);
    for i in 0..N {
        let (partial, first) = a[i].overflowing_sub(b[i]);
        let (word, second) = partial.overflowing_sub(borrow.into());
        (difference[i], borrow) = (word, first | second);
    }
    (difference, borrow)
}

/// Whether a < b. They have the same length.
#[inline]
pub fn less(a: &[u64], b: &[u64]) -> bool {
    a.iter().rev().lt(b.iter().rev())
}

/// Whether every word is 0.
#[inline(always)]
pub fn is_zero(words: &[u64]) -> bool {
    words.iter().fold(0, |any, word| any | word) == 0
}

/// A number of one word.
pub fn small<const N: usize>(value: u64) -> [u64; N] {
    std::array::from_fn(|i| if i == 0 { value } else { 0 })
}

/// The first `N` words.
#[inline(always)]
pub fn first<const N: usize>(words: &[u64]) -> [u64; N] {
    *words.first_chunk().expect("enough words")
}

/// The 64 bits from bit `start` upward, with zeros past the end.
#[inline(always)]
pub fn bits_from(words: &[u64], start: usize) -> u64 {
    let word = |at: usize| u128::from(words.get(at).copied().unwrap_or(0));
    ((word(start / 64 + 1) << 64 | word(start / 64)) >> (start % 64)) as u64
}

/// The number, divided by 2^`bits`.
pub fn shifted_down<const N: usize>(words: &[u64; N], bits: usize) -> [u64; N] {
    std::array::from_fn(|i| bits_from(words, 64 * i + bits))
}

/// The place of the highest set bit, plus 1.
pub fn bit_length(words: &[u64]) -> usize {
    words.iter().rposition(|&word| word != 0).map_or(0, |top| 64 * top + words[top].ilog2() as usize + 1)
}

/// -1 / `odd`, modulo 2^64.
pub fn minus_inverse(odd: u64) -> u64 {
    // An odd number is its own inverse to 3 bits, and each of Newton's steps doubles that.
    (0..5)
        .fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))))
        .wrapping_neg()
}

/// A constant of the catalogue.
pub(crate) fn from_hex<const N: usize>(hex: &str) -> [u64; N] {
    let mut words = [0; N];
    for (place, digit) in hex.chars().rev().enumerate() {
        words[place / 16] |= u64::from(digit.to_digit(16).expect("a hexadecimal digit")) << (place % 16 * 4);
    }
    words
}
