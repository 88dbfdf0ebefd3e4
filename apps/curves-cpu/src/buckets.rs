//! Multi-scalar multiplication by Pippenger's method. Scalars go in; a point for each bit's place comes out.
//!
//! There are three rounds of sums, all by the [`Adder`](crate::adder::Adder):
//!
//! 1. Each point goes to the bucket of its digit, in each window.
//! 2. Each bucket goes to one sum for the low half of its digit, and to one for the high half.
//! 3. Each of those goes to the sum for every bit that is set in its half.
//!
//! The second round costs what running sums would, but its additions are independent and so can be affine.

use crate::adder::Point;
use crate::aligned::Aligned;
use crate::table::{Partial, Points};
use isofold_curves_core::arithmetic::Lanes;
use isofold_curves_core::{MINUS, Windows, significant_bits};
use std::ops::Range;

/// A bucket takes two additions in the second round, saves one in the first, and is copied and misses the cache.
const BUCKET_COST: usize = 2;

impl<P: Lanes, const D: usize> Points<P, D> {
    /// The points which, each times 2 to the power of its index, add up to the answer.
    pub(crate) fn sums_by_bit(&self, scalars: &[[u64; 4]]) -> Aligned<Point<P, D>> {
        let points = scalars.len();
        let windows =
            Windows::cheapest(points, significant_bits(scalars), BUCKET_COST, self.tuning.widest_window);
        let at_once = (self.tuning.buckets_at_once / windows.buckets()).max(1);
        // The windows are laid end to end, so a task may start and end in the middle of one.
        self.shared(windows.count * points, windows.span, |places| {
            let (first, end) = (places.start / points, places.end.div_ceil(points));
            let together = (first..end).step_by(at_once).map(|start| start..end.min(start + at_once));
            let sums = |some: Range<usize>| {
                self.weigh(&self.fill(scalars, &windows, &some, &places), &windows, some)
            };
            together.map(sums).collect()
        })
    }

    /// The buckets of some windows. The first of each is for the digit 1.
    fn fill(
        &self,
        scalars: &[[u64; 4]],
        windows: &Windows,
        some: &Range<usize>,
        places: &Range<usize>,
    ) -> Aligned<Point<P, D>> {
        let (points, buckets) = (scalars.len(), windows.buckets());
        let mut adder = self.adder(&self.rows, some.len() * buckets);
        for window in some.clone() {
            let (digits, first_key) = (windows.digits(window), (window - some.start) * buckets);
            let own = places.start.saturating_sub(window * points)..points.min(places.end - window * points);
            for (index, scalar) in own.clone().zip(&scalars[own]) {
                let (digit, negative) = digits.of(scalar);
                if digit != 0 {
                    adder.push(first_key + digit - 1, index as u32 | (u32::from(negative) * MINUS));
                }
            }
        }
        adder.finish()
    }

    fn weigh(&self, buckets: &[Point<P, D>], windows: &Windows, some: Range<usize>) -> Partial<P, D> {
        let each = windows.buckets();
        let low_bits = each.ilog2().div_ceil(2);
        let (lows, highs) = (1 << low_bits, (each >> low_bits) + 1);

        let mut adder = self.adder(buckets, some.len() * (lows + highs));
        for (window, digit) in (0..some.len()).flat_map(|window| (1..=each).map(move |digit| (window, digit)))
        {
            let (index, first_key) = ((window * each + digit - 1) as u32, window * (lows + highs));
            for (half, keys_before) in [(digit % lows, 0), (digit / lows, lows)] {
                if half != 0 {
                    adder.push(first_key + keys_before + half, index);
                }
            }
        }
        let halves = adder.finish();

        let first = windows.digits(some.start).start;
        let mut adder = self.adder(&halves, windows.digits(some.end).start - first);
        for (index, (window, key)) in
            some.flat_map(|window| (0..lows + highs).map(move |key| (window, key))).enumerate()
        {
            let (digits, weight) =
                (windows.digits(window), if key < lows { key } else { (key - lows) * lows });
            for bit in (0..digits.width).filter(|bit| weight >> bit & 1 == 1) {
                adder.push(digits.start + bit - first, index as u32);
            }
        }
        Partial { first, sums: adder.finish() }
    }
}
