//! Voltages go in; their rounded and packed bytes come out.

use crate::Encoding;

/// Stores numbers that fill whole bytes, and counts those at either end of the range.
pub(super) fn digitise(encoding: Encoding, voltages: &mut [f32], bytes: &mut [u8]) -> usize {
    /// Adding this rounds a small float to a whole number, which is then the low bits of the sum.
    const ROUNDER: f32 = (3 << 22) as f32;
    if encoding == Encoding::F32 {
        bytes.as_chunks_mut().0.iter_mut().zip(voltages).for_each(|(to, value)| *to = value.to_le_bytes());
        return 0;
    }
    let top = (1 << (encoding.bits() - 1)) as f32;
    let (low, high, mut railed) = (ROUNDER - top, ROUNDER + top - 1.0, 0u32);
    for value in voltages.iter_mut() {
        let rounded = *value + ROUNDER;
        railed += u32::from((rounded <= low) | (rounded >= high));
        *value = rounded.clamp(low, high);
    }
    match encoding {
        Encoding::I8 => bytes.iter_mut().zip(voltages).for_each(|(to, value)| *to = value.to_bits() as u8),
        Encoding::I10 => pack::<4, 5>(voltages, bytes),
        Encoding::I12 => pack::<2, 3>(voltages, bytes),
        _ => {
            let pairs = bytes.as_chunks_mut().0.iter_mut().zip(voltages);
            pairs.for_each(|(to, value)| *to = (value.to_bits() as u16).to_le_bytes());
        }
    }
    railed as usize
}

fn pack<const NUMBERS: usize, const BYTES: usize>(rounded: &[f32], bytes: &mut [u8]) {
    let bits = 8 * BYTES / NUMBERS;
    for (to, numbers) in bytes.as_chunks_mut::<BYTES>().0.iter_mut().zip(rounded.as_chunks::<NUMBERS>().0) {
        let append = |word: u64, number: &f32| word << bits | u64::from(number.to_bits()) & ((1 << bits) - 1);
        to.copy_from_slice(&numbers.iter().fold(0, append).to_be_bytes()[8 - BYTES..]);
    }
}
