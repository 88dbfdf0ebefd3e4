//! Packed samples go in; a vector of even numbers and one of odd numbers come out. All is inlined.

use crate::Encoding;
use crate::backend::Job;
use fearless_simd::{Bytes, Simd, SimdBase, SimdInt, u8x16};
use isofold_fft_cpu::{LANES, Pack};
use isofold_fft_order::Complex;

/// The most bytes that the decoding of one row may touch.
pub(super) const REACH: usize = 16 * LANES;

/// How to bring a pair of integers into each lane of 32 bits, and each of the two to the top of that.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    /// For each byte of a lane, its place among the 16 from the start of its group of four lanes.
    picks: [u8; 4 * LANES],
    shifts: [[i32; LANES]; 2],
    /// The bytes from one group to the next.
    group: usize,
    /// What is left of a lane below a number.
    spare: u32,
}

impl Pattern {
    /// For pairs that are `step` bits apart, and whose numbers start at these bits.
    pub fn new(encoding: Encoding, step: usize, starts: [usize; 2]) -> Pattern {
        let (mut picks, mut shifts) = ([0; 4 * LANES], [[0; LANES]; 2]);
        for lane in 0..LANES {
            let [first, second] = starts.map(|start| lane % 4 * step + start);
            let order = if encoding == Encoding::I16 { [2, 3, 0, 1] } else { [3, 2, 1, 0] };
            for (pick, offset) in picks[4 * lane..].iter_mut().zip(order) {
                *pick = (first / 8 + offset).min(15) as u8;
            }
            (shifts[0][lane], shifts[1][lane]) = ((first % 8) as i32, (second - first / 8 * 8) as i32);
        }
        Pattern { picks, shifts, group: step / 2, spare: 32 - encoding.bits() as u32 }
    }

    /// For numbers that follow each other, from this bit of the first byte.
    pub fn dense(encoding: Encoding, phase: usize) -> Pattern {
        Pattern::new(encoding, 2 * encoding.bits(), [phase, phase + encoding.bits()])
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Unpacker<S> {
        let (lanes, mut picks) = (S::i32s::LEN, self.picks);
        if lanes > 8 {
            // These vectors can pick any of their bytes.
            for (at, pick) in picks.iter_mut().enumerate() {
                *pick += (at / 16 * self.group) as u8;
            }
        }
        Unpacker {
            simd,
            picks: S::u8s::from_slice(simd, &picks[..4 * lanes]),
            even: S::i32s::from_slice(simd, &self.shifts[0][..lanes]),
            odd: S::i32s::from_slice(simd, &self.shifts[1][..lanes]),
            spare: S::i32s::splat(simd, self.spare as i32),
            group: self.group.min(16),
        }
    }
}

/// A [`Pattern`] in registers.
#[derive(Clone, Copy)]
pub(super) struct Unpacker<S: Simd> {
    simd: S,
    picks: S::u8s,
    even: S::i32s,
    odd: S::i32s,
    spare: S::i32s,
    group: usize,
}

impl<S: Simd> Unpacker<S> {
    /// The bytes that one call of [`integers`](Self::integers) stands for.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.group * S::i32s::LEN / 4
    }

    /// `bytes` must hold a whole vector, though not all of it is used.
    #[inline(always)]
    pub fn integers(&self, bytes: &[u8]) -> [S::i32s; 2] {
        let (simd, bytes) = (self.simd, &bytes[..S::u8s::LEN]);
        let picked = if const { S::u8s::LEN == 32 } {
            let low = u8x16::from_slice(simd, &bytes[..16]);
            let high = u8x16::from_slice(simd, &bytes[self.group..self.group + 16]);
            S::u8s::from_slice(simd, simd.combine_u8x16(low, high).as_slice())
                .swizzle_dyn_within_blocks(self.picks)
        } else {
            S::u8s::from_slice(simd, bytes).swizzle_dyn(self.picks)
        };
        let pairs: S::i32s = picked.bitcast();
        [(pairs << self.even) >> self.spare, (pairs << self.odd) >> self.spare]
    }

    #[inline(always)]
    pub fn floats<V: Pack<Float = f32, Simd = S>>(&self, bytes: &[u8]) -> Complex<V> {
        let [even, odd] = self.integers(bytes);
        let (even, odd): (S::f32s, S::f32s) = (even.to_float(), odd.to_float());
        Complex::new(V::load(self.simd, even.as_slice()), V::load(self.simd, odd.as_slice()))
    }
}

/// How the numbers of one polarisation lie in the bytes.
#[derive(Clone, Debug)]
pub(super) struct Format {
    /// For a pair that starts on a byte, and for one that starts in the middle of one. Floats have none.
    pub patterns: Option<[Pattern; 2]>,
    pub sieve: Sieve,
    /// The bits from one pair to the next.
    pub step: usize,
}

/// How to drop the other polarisation, where a pattern cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sieve {
    None,
    /// Keep this one of each two numbers.
    Numbers(usize),
    /// Keep this one of each two pairs.
    Pairs(usize),
}

impl Format {
    pub fn new(job: &Job, polarisation: usize) -> Format {
        let (encoding, mixed) = (job.encoding, !job.gated && job.polarisations == 2);
        let step = encoding.bits() * if mixed { 4 } else { 2 };
        if mixed && encoding == Encoding::I8 {
            let starts = if job.complex {
                [16 * polarisation, 16 * polarisation + 8]
            } else {
                [8 * polarisation, 8 * polarisation + 16]
            };
            let pattern = Pattern::new(encoding, step, starts);
            return Format { patterns: Some([pattern.clone(), pattern]), sieve: Sieve::None, step };
        }
        let sieve = match (mixed, job.complex) {
            (false, _) => Sieve::None,
            (true, false) => Sieve::Numbers(polarisation),
            (true, true) => Sieve::Pairs(polarisation),
        };
        let patterns =
            (encoding != Encoding::F32).then(|| [0, 4].map(|phase| Pattern::dense(encoding, phase)));
        Format { patterns, sieve, step }
    }
}

/// A row of pairs in any format. Integers come with their unpacker.
#[inline(always)]
pub(super) fn any_row<V: Pack<Float = f32>>(
    simd: V::Simd,
    unpacker: Option<&Unpacker<V::Simd>>,
    sieve: Sieve,
    bytes: &[u8],
) -> Complex<V> {
    let first = dense_row::<V>(simd, unpacker, bytes);
    let (Sieve::Numbers(kept) | Sieve::Pairs(kept)) = sieve else { return first };
    let second = dense_row::<V>(simd, unpacker, &bytes[unpacker.map_or(8 * V::LANES, Unpacker::bytes)..]);
    let (even, odd) = (first.re.unzip(second.re), first.im.unzip(second.im));
    match (sieve, kept) {
        (Sieve::Numbers(_), 0) => Complex::new(even[0], even[1]),
        (Sieve::Numbers(_), _) => Complex::new(odd[0], odd[1]),
        (_, 0) => Complex::new(even[0], odd[0]),
        _ => Complex::new(even[1], odd[1]),
    }
}

#[inline(always)]
fn dense_row<V: Pack<Float = f32>>(
    simd: V::Simd,
    unpacker: Option<&Unpacker<V::Simd>>,
    bytes: &[u8],
) -> Complex<V> {
    if let Some(unpacker) = unpacker {
        return unpacker.floats(bytes);
    }
    let size = 4 * V::LANES;
    let first: <V::Simd as Simd>::f32s = <V::Simd as Simd>::u8s::from_slice(simd, &bytes[..size]).bitcast();
    let second: <V::Simd as Simd>::f32s =
        <V::Simd as Simd>::u8s::from_slice(simd, &bytes[size..2 * size]).bitcast();
    let [even, odd] = V::load(simd, first.as_slice()).unzip(V::load(simd, second.as_slice()));
    Complex::new(even, odd)
}
