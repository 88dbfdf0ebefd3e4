//! The loops of `Fold::Exact`: floats go in, and the same sum goes into an [`Exact`] as a few integers.
//!
//! Adding `1.5 * 2^e` to a much smaller value rounds it to a multiple of `2^(e - 52)`, and leaves that multiple
//! in the sum's low bits, where integer additions collect it. What the rounding dropped is exact too, and goes
//! on to a level 51 bits lower. If nothing is left after the last level, the block's sum is known exactly.
//! Values that are spread too widely for that go into one integer bin for each sign and exponent.

use crate::isa::{Target, dispatch};
use crate::operator::{Float, load};
use crate::processor::{AHEAD, prefetch_ahead};
use crate::{STREAMS, with_float};
use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use isofold_graph::plan::Exact;
use isofold_types::{DType, Scalar};

/// Each term adds less than 2^51 to a level, so this many fit an `i64`.
const MOST_TERMS: usize = 4096;
/// The bits from one level to the next.
const LEVEL_BITS: u32 = 51;
/// The levels that are tried when the usual number fails.
const DEEP: usize = 4;
/// The biased exponent of infinities and NaNs.
const SPECIAL: u32 = 0x7FF;
const FRACTION: u64 = (1 << 52) - 1;
/// For how many blocks a slower method is kept before a quicker one is tried again.
const PATIENCE: u32 = 32;
/// Clearing the bins costs as much as adding this many terms without them.
const WORTH_BINS: usize = 2048;
/// The terms that are read from one stream before the next.
const RUN: usize = 16;

/// The biased exponent of a level's constant. The least one leaves nothing over, even of a subnormal.
fn level_exponent(top: u32, level: usize) -> u32 {
    top.saturating_sub(LEVEL_BITS * level as u32).max(1)
}

/// The sum as a multiple of each level's last place, unless a value is too large or has bits that are too low.
/// The parts are equally long, and are read side by side.
#[inline(always)]
fn extract<S: Simd, T: Float, const LEVELS: usize>(
    simd: S,
    parts: &[&[u8]],
    top: u32,
) -> Option<[i64; DEEP]> {
    let (lanes, zero) = (S::f64s::LEN, S::u64s::splat(simd, 0));
    let (mut sums, mut powers, mut constants) =
        ([zero; LEVELS], [zero; LEVELS], [zero.bitcast::<S::f64s>(); LEVELS]);
    for level in 0..LEVELS {
        powers[level] = S::u64s::splat(simd, u64::from(level_exponent(top, level)) << 52);
        constants[level] = (powers[level] | 1 << 51).bitcast();
    }
    let (mut too_large, mut too_fine) = (zero, S::mask64s::splat(simd, false));
    macro_rules! add {
        ($vector:expr) => {
            let mut rest: S::f64s = $vector;
            for level in 0..LEVELS {
                let shifted = rest + constants[level];
                let mut bits: S::u64s = shifted.bitcast();
                if level == 0 {
                    bits ^= powers[0];
                    too_large |= bits;
                }
                sums[level] += bits;
                let kept = shifted - constants[level];
                if level + 1 == LEVELS {
                    too_fine |= !kept.simd_eq(rest);
                }
                rest -= kept;
            }
        };
    }
    let (len, ahead) = (parts[0].len() / size_of::<T>(), AHEAD / STREAMS);
    for at in (0..len / RUN).map(|run| run * RUN) {
        for part in parts {
            let (run, mut wide) = (&cast_slice::<u8, T>(part)[at..][..RUN], [0.0; RUN]);
            prefetch_ahead(run, ahead);
            wide.iter_mut().zip(run).for_each(|(wide, &value)| *wide = value.into());
            for vector in 0..RUN / lanes {
                add!(load(simd, &wide, vector * lanes));
            }
        }
    }
    for part in parts {
        for rest in cast_slice::<u8, T>(part)[len / RUN * RUN..].chunks(lanes) {
            add!(S::f64s::from_fn(simd, |i| rest.get(i).map_or(0.0, |&value| value.into())));
        }
    }
    if too_fine.any_true() || (too_large >> 52).simd_ne(zero).any_true() {
        return None;
    }
    let mut totals = [0; DEEP];
    for level in 0..LEVELS {
        let bias = if level == 0 { 1 << 51 } else { constants[level][0].to_bits() };
        let terms = (parts.len() * len.next_multiple_of(lanes)) as u64;
        totals[level] = sums[level].reduce_sum().wrapping_sub(bias.wrapping_mul(terms)) as i64;
    }
    Some(totals)
}

/// The greatest biased exponent among `values`, as `f64`.
#[inline(always)]
fn greatest_exponent<T: Float>(values: &[T]) -> u32 {
    values.iter().map(|&value| (value.into().to_bits() >> 32) as u32 & !(1 << 31)).fold(0, u32::max) >> 20
}

/// Integer sums of significands, by sign and exponent.
struct Bins(Box<[u64; 4096]>);

impl Bins {
    #[inline(always)]
    fn add<T: Float>(&mut self, values: &[T], sum: &mut Exact) {
        for &value in values {
            let bits = value.into().to_bits();
            let bin = (bits >> 52) as usize;
            let significand = bits & FRACTION | u64::from(bin & 0x7FF != 0) << 52;
            let carry;
            (self.0[bin], carry) = self.0[bin].overflowing_add(significand);
            if carry {
                Bins::spill(bin, 1, 64, sum);
            }
        }
        // Their bins cannot tell an infinity from a NaN, but they tell when to look.
        if self.0[0x7FF] | self.0[0xFFF] != 0 {
            (self.0[0x7FF], self.0[0xFFF]) = (0, 0);
            values
                .iter()
                .map(|&value| value.into())
                .filter(|value| !value.is_finite())
                .for_each(|value| sum.add(value));
        }
    }

    /// Adds `count << shift` of a bin's units.
    #[cold]
    fn spill(bin: usize, count: u32, shift: u32, sum: &mut Exact) {
        let count = if bin < 0x800 { count.into() } else { -i64::from(count) };
        sum.add_scaled(count, (bin as u32 & 0x7FF).max(1) - 1 + shift);
    }

    fn drain(self, sum: &mut Exact) {
        for (bin, &total) in self.0.iter().enumerate().filter(|(_, total)| **total != 0) {
            Bins::spill(bin, total as u32, 0, sum);
            Bins::spill(bin, (total >> 32) as u32, 32, sum);
        }
    }
}

/// Adds blocks of floats exactly. It remembers what suited the last block, which changes only its speed.
pub struct Summer {
    target: Target,
    dtype: DType,
    /// The biased exponent of the first level's constant.
    top: u32,
    /// For how many more blocks the usual levels, and the deep ones, are not tried.
    skip: [u32; 2],
    /// Terms that were added one by one since the last drain.
    singles: usize,
    bins: Option<Bins>,
}

impl Summer {
    /// A summer of `F32` or `F64`.
    pub fn new(target: Target, dtype: DType) -> Summer {
        Summer { target, dtype, top: 1023 + 6, skip: [0; 2], singles: 0, bins: None }
    }

    /// Adds `values` to `sum`, but may hold some back until [`drain`](Self::drain).
    pub fn add(&mut self, values: &[u8], sum: &mut Exact) {
        let (size, mut done) = (self.dtype.size(), 0);
        if values.len() > MOST_TERMS * size {
            let (run, each) = (
                MOST_TERMS / STREAMS / RUN * RUN * size,
                values.len() / STREAMS / (RUN * size) * (RUN * size),
            );
            for at in (0..each).step_by(run) {
                let part = |stream: usize| &values[stream * each + at..][..run.min(each - at)];
                self.add_parts(&std::array::from_fn::<_, STREAMS, _>(part), sum);
            }
            done = STREAMS * each;
        }
        if done < values.len() {
            self.add_parts(&[&values[done..]], sum);
        }
    }

    fn add_parts(&mut self, parts: &[&[u8]], sum: &mut Exact) {
        match self.extract(parts) {
            Some(totals) => self.add_levels(totals, sum),
            None => {
                with_float!(self.dtype, T => parts.iter().for_each(|part| self.add_spread::<T>(cast_slice(part), sum)))
            }
        }
    }

    /// Adds what was held back. Call it before turning to another sum.
    pub fn drain(&mut self, sum: &mut Exact) {
        self.singles = 0;
        if let Some(bins) = self.bins.take() {
            bins.drain(sum);
        }
    }

    /// The rounded sum of a whole line.
    pub fn line(&mut self, values: &[u8]) -> Scalar {
        let totals =
            if values.len() <= MOST_TERMS * self.dtype.size() { self.extract(&[values]) } else { None };
        totals.and_then(|totals| self.round(totals)).unwrap_or_else(|| {
            let mut sum = Exact::default();
            match totals {
                Some(totals) => self.add_levels(totals, &mut sum),
                None => self.add(values, &mut sum),
            }
            self.drain(&mut sum);
            sum.round(self.dtype)
        })
    }

    /// Rounds two levels without an [`Exact`], where their scale rules out a subnormal result.
    fn round(&self, totals: [i64; DEEP]) -> Option<Scalar> {
        let [high, low, 0, 0] = totals else { return None };
        let whole = (i128::from(high) << LEVEL_BITS) + i128::from(low);
        let unit = self.top.checked_sub(LEVEL_BITS + 52).filter(|&unit| unit > 0)?;
        let scale = f64::from_bits(u64::from(unit) << 52);
        match self.dtype {
            DType::F64 => Some(Scalar::new(whole as f64 * scale)),
            _ => (unit > 1023 - 127).then(|| Scalar::new((f64::from(whole as f32) * scale) as f32)),
        }
    }

    fn add_levels(&self, totals: [i64; DEEP], sum: &mut Exact) {
        for (level, total) in totals.into_iter().enumerate().filter(|(_, total)| *total != 0) {
            sum.add_scaled(total, level_exponent(self.top, level) - 1);
        }
    }

    fn extract(&mut self, parts: &[&[u8]]) -> Option<[i64; DEEP]> {
        let mut measured = false;
        for deep in [false, true] {
            if self.skip[usize::from(deep)] > 0 {
                self.skip[usize::from(deep)] -= 1;
                continue;
            }
            let mut totals = self.try_levels(parts, deep);
            if totals.is_none() && !measured {
                measured = true;
                let greatest = parts.iter().fold(0, |greatest, part| {
                    with_float!(self.dtype, T => dispatch!(self.target, _ => greatest_exponent::<T>(cast_slice(part))))
                        .max(greatest)
                });
                // Three bits keep every sum in the constant's binade, and one more lets later blocks grow.
                self.top = (greatest + 4).min(SPECIAL - 1);
                totals = self.try_levels(parts, deep);
            }
            if totals.is_some() {
                return totals;
            }
            self.skip[usize::from(deep)] = PATIENCE;
        }
        None
    }

    fn try_levels(&self, parts: &[&[u8]], deep: bool) -> Option<[i64; DEEP]> {
        macro_rules! levels {
            ($T:ty, $levels:expr) => {
                dispatch!(self.target, simd => extract::<_, $T, $levels>(simd, parts, self.top))
            };
        }
        match (self.dtype, deep) {
            (DType::F32, false) => levels!(f32, 1),
            (DType::F32, true) => levels!(f32, 3),
            (_, false) => levels!(f64, 2),
            (_, true) => levels!(f64, DEEP),
        }
    }

    fn add_spread<T: Float>(&mut self, values: &[T], sum: &mut Exact) {
        self.singles += values.len();
        if self.singles < WORTH_BINS {
            return values.iter().for_each(|&value| sum.add(widen(value)));
        }
        let bins = self.bins.get_or_insert_with(|| Bins(bytemuck::zeroed_box()));
        // So few terms cannot carry out of the bins of the infinities, which start empty.
        dispatch!(self.target, _ => for values in values.chunks(64) {
            prefetch_ahead(values, AHEAD);
            bins.add(values, sum);
        });
    }
}

fn widen<T: Float>(value: T) -> f64 {
    value.into()
}
