//! How Pippenger's method cuts scalars into signed digits.

use crate::arithmetic::number::{bit_length, bits_from};

/// The bits of the longest scalar.
pub fn significant_bits(scalars: &[[u64; 4]]) -> usize {
    bit_length(&scalars.iter().fold([0; 4], |any, scalar| std::array::from_fn(|i| any[i] | scalar[i])))
}

/// Windows whose widths differ by at most 1, and which cover a zero above the longest scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows {
    /// How many there are.
    pub count: usize,
    /// The bits of them all.
    pub span: usize,
}

/// One window's digit of any scalar.
#[derive(Clone, Copy, Debug)]
pub struct Digits {
    /// Its lowest bit.
    pub start: usize,
    /// A digit is at most 2^(width - 1) in size.
    pub width: usize,
}

impl Windows {
    /// The cheapest for `points` scalars of `bits` bits, if none is wider than `widest`, and a bucket costs as
    /// much as `bucket_cost` additions.
    pub fn cheapest(points: usize, bits: usize, bucket_cost: usize, widest: usize) -> Windows {
        let span = bits + 1;
        let cost = |windows: &Windows| {
            let (narrow, wide) = (span / windows.count, span % windows.count);
            windows.count * points + (bucket_cost << (narrow - 1)) * (windows.count + wide)
        };
        let candidates = (span.div_ceil(widest)..=span).map(|count| Windows { count, span });
        candidates.min_by_key(cost).expect("the span is at least 1")
    }

    /// The largest digit of any window.
    pub fn buckets(&self) -> usize {
        1 << (self.span.div_ceil(self.count) - 1)
    }

    /// One of them, counting from the lowest.
    pub fn digits(&self, window: usize) -> Digits {
        let [start, end] = [window, window + 1].map(|window| window * self.span / self.count);
        Digits { start, width: end - start }
    }
}

impl Digits {
    /// The digit's size, and whether it is negative.
    ///
    /// A window's top bit counts negatively, and the next window makes up for it. So no carry runs between them.
    #[inline(always)]
    pub fn of(&self, scalar: &[u64; 4]) -> (usize, bool) {
        let bits = if self.start == 0 { scalar[0] << 1 } else { bits_from(scalar, self.start - 1) };
        let bits = bits as usize & ((2 << self.width) - 1);
        let (value, negative) = (bits.div_ceil(2), bits >> self.width == 1);
        (std::hint::select_unpredictable(negative, (1 << self.width) - value, value), negative)
    }
}
