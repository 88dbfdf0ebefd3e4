//! Integer seeds go in; the checks' arrays come out. The pins depend on every bit of them.

use isofold::{Array, DType, Device, Layout, Result, Scalar, View};

/// Where inputs are made, so that none owes anything to the device under test.
pub fn host() -> Result<Device> {
    Ok(Device::open("cpu:scalar")?.with_threads(1))
}

/// `bits` gives the element with each number in C order.
pub fn array(dtype: DType, shape: &[usize], bits: impl Fn(u64) -> u64) -> Result<Array> {
    let layout = Layout::dense(dtype, shape);
    let words = (0..layout.size() as u64).map(bits);
    Ok(match dtype {
        DType::F32 => Array::new(words.map(|word| f32::from_bits(word as u32)).collect(), shape)?,
        DType::F64 => Array::new(words.map(f64::from_bits).collect(), shape)?,
        _ => {
            let element = |word| Scalar::from_word(dtype, word).word().to_le_bytes();
            let bytes: Vec<u8> =
                words.flat_map(|word| element(word).into_iter().take(dtype.size())).collect();
            let aligned: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
            host()?.upload(View::from_bytes(bytemuck::cast_slice(&aligned), layout)?)?
        }
    })
}

/// SplitMix64's output for the state that follows so many steps from 0.
pub fn noise(seed: u64) -> u64 {
    let state = seed.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let state = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let state = (state ^ state >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    state ^ state >> 31
}

fn float(dtype: DType, value: f64) -> u64 {
    if dtype == DType::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn sign_bit(dtype: DType) -> u64 {
    1 << (8 * dtype.size() - 1)
}

/// A float of either sign, below a power of two from 1/8 to 16. A sum of such depends on its order.
pub fn ordinary(dtype: DType, seed: u64) -> u64 {
    let word = noise(seed);
    float(dtype, (word as i64 >> 11) as f64 / (1u64 << (48 + word % 8)) as f64)
}

/// Ordinary floats, with other seeds for each letter.
pub fn ordinaries(letter: char, dtype: DType, shape: &[usize]) -> Result<Array> {
    array(dtype, shape, |at| ordinary(dtype, (u64::from(letter) << 32) + at))
}

/// The bits of the values at which compilers and hardware disagree.
pub fn specials(dtype: DType) -> Vec<u64> {
    let sign = sign_bit(dtype);
    if !dtype.is_float() {
        let width = 8 * dtype.size() as u64;
        let sizes = [1, 2, 3, 7, width - 1, width, width + 1, 100, sign / 2, sign - 1];
        // These lie at or just past a tie when they are rounded to a float.
        let ties = [(1 << 24) + 1, (1 << 53) + 1, (1 << 62) + (1 << 38) + 1];
        let signed = sizes.into_iter().chain(ties).flat_map(|size| [size, size.wrapping_neg()]);
        return signed.chain([0, sign]).collect();
    }
    let least_normal = 1 << if dtype == DType::F32 { 23 } else { 52 };
    let (one, infinity) = (float(dtype, 1.0), sign - least_normal);
    let edges = [0, 1, least_normal - 1, least_normal, one - 1, one, one + 1, infinity - 1, infinity];
    let nans = [infinity + 1, sign - 1];
    let values = [0.1, 0.5, 1.5, 2.5, 3.0, 88.7, 103.5, 127.5, 255.9, 709.7, 744.5, 1e-30, 1e22];
    let integer_limits = [7, 15, 16, 31, 32, 63, 64].map(|power| (1u128 << power) as f64);
    let values = values.into_iter().chain(integer_limits).map(|value| float(dtype, value));
    values.chain(edges).chain(nans).flat_map(|size| [size, size | sign]).collect()
}

/// Every pair of special values; then so many pairs of any bits, and as many of ordinary floats.
pub fn pairs(dtype: DType, more: usize) -> Result<[Array; 2]> {
    let values = specials(dtype);
    let count = values.len() as u64;
    let side = |step: u64| {
        array(dtype, &[values.len().pow(2) + 2 * more], |at| match at.checked_sub(count * count) {
            None => values[(at / step % count) as usize],
            Some(past) if past < more as u64 || !dtype.is_float() => noise((step << 32) + past),
            Some(past) => ordinary(dtype, (step << 32) + past),
        })
    };
    Ok([side(count)?, side(1)?])
}
