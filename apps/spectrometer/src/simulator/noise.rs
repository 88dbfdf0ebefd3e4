//! A key and a counter go in; normal deviates come out, the same everywhere and in any order.

use isofold_maths::Real;
use std::f64::consts::SQRT_2;
use std::sync::LazyLock;

/// A tail probability is a whole number below 2^31, over 2^32. As a float, the bits above these choose its cell, so
/// cells are narrowest where the inverse of the normal distribution bends most.
const SHIFT: u32 = 18;
const FIRST_CELL: u32 = 1f32.to_bits() >> SHIFT;
const CELLS: usize = 1024;

/// For each cell, the intercept and slope of that inverse. It is within 4e-5 of the true one, out to 6.2 sigma.
static LINES: LazyLock<[[f32; 2]; CELLS]> = LazyLock::new(|| {
    let edge = |cell: usize| f64::from(f32::from_bits((cell as u32 + FIRST_CELL) << SHIFT));
    let deviates: Vec<f64> = (0..=CELLS).map(|cell| deviate(edge(cell) / (1u64 << 32) as f64)).collect();
    std::array::from_fn(|cell| {
        let slope = (deviates[cell + 1] - deviates[cell]) / (edge(cell + 1) - edge(cell));
        [(deviates[cell] - slope * edge(cell)) as f32, slope as f32]
    })
});

/// The value that is exceeded with this probability; or 0 from a half on.
fn deviate(tail: f64) -> f64 {
    let halve = |(low, high): (f64, f64), _| {
        let middle = low.midpoint(high);
        if Real::erfc(middle / SQRT_2) > 2.0 * tail { (middle, high) } else { (low, middle) }
    };
    (0..32).fold((0.0, 8.0), halve).0
}

/// Number `counter` of the SplitMix64 sequence that starts from `key`.
#[inline(always)]
pub(super) fn random(key: u64, counter: u64) -> u64 {
    let z = key.wrapping_add(counter.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

/// Pairs of deviates with unit variance, from pair number `first` on.
pub(super) fn normal(key: u64, first: u64, pairs: &mut [[f32; 2]]) {
    let lines = &*LINES;
    let one = |bits: u32| {
        let tail = ((bits >> 1 | 1) as i32) as f32;
        let [intercept, slope] = lines[((tail.to_bits() >> SHIFT) - FIRST_CELL) as usize % CELLS];
        f32::from_bits((intercept + slope * tail).to_bits() ^ bits << 31)
    };
    for (counter, pair) in (first..).zip(pairs) {
        let bits = random(key, counter);
        *pair = [one(bits as u32), one((bits >> 32) as u32)];
    }
}
