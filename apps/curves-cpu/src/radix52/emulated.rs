//! [`Vectors`] in plain Rust, so that every machine can test the arithmetic that needs IFMA.

use super::vectors::Vectors;
use isofold_curves_core::arithmetic::Mask;
use std::array::from_fn;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Emulated;

type Words = [u64; 8];

#[inline(never)]
fn add_part(total: Words, a: Words, b: Words, shift: u32) -> Words {
    let product = |i: usize| u128::from(a[i] & super::LOW) * u128::from(b[i] & super::LOW);
    from_fn(|i| total[i].wrapping_add((product(i) >> shift) as u64 & super::LOW))
}

impl Vectors for Emulated {
    type Vector = Words;

    #[inline(never)]
    fn within<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    fn apart<R>(self, work: impl FnOnce() -> R) -> R {
        self.within(work)
    }

    fn splat(self, word: u64) -> Words {
        [word; 8]
    }

    fn load<const L: usize>(self, words: &[u64; L]) -> Words {
        from_fn(|i| words.get(i).copied().unwrap_or(0))
    }

    fn store<const L: usize>(self, a: Words, words: &mut [u64; L]) {
        words.copy_from_slice(&a[..L]);
    }

    fn add(self, a: Words, b: Words) -> Words {
        from_fn(|i| a[i].wrapping_add(b[i]))
    }

    fn sub(self, a: Words, b: Words) -> Words {
        from_fn(|i| a[i].wrapping_sub(b[i]))
    }

    fn and(self, a: Words, b: Words) -> Words {
        from_fn(|i| a[i] & b[i])
    }

    fn shift_down(self, a: Words, bits: Words) -> Words {
        from_fn(|i| (a[i] as i64 >> bits[i]) as u64)
    }

    fn add_low(self, total: Words, a: Words, b: Words) -> Words {
        add_part(total, a, b, 0)
    }

    fn add_high(self, total: Words, a: Words, b: Words) -> Words {
        add_part(total, a, b, 52)
    }

    fn less(self, a: Words, b: Words) -> Mask {
        (0..8).map(|i| Mask::from((a[i] as i64) < b[i] as i64) << i).sum()
    }

    fn select(self, mask: Mask, a: Words, b: Words) -> Words {
        from_fn(|i| if mask >> i & 1 == 1 { a[i] } else { b[i] })
    }

    #[inline(never)]
    fn pick(self, from: [Words; 2], index: Words) -> Words {
        index.map(|index| from.as_flattened()[index as usize % 16])
    }
}
