//! `Fold::Simple(Add)` of narrow integers that were to be cast to 64 bits, along a line.

use super::{Folder, Operands, Partial};
use crate::machine::Memory;
use isofold_simd::{Target, widening_sums};
use isofold_types::DType;

pub(super) struct WideningSum {
    pub target: Target,
    pub dtype: DType,
    pub sum: i64,
}

impl Folder for WideningSum {
    fn lines(&mut self, operands: Operands<'_>, len: usize, results: &mut [&mut [u8]]) {
        widening_sums(self.target, self.dtype, operands.get(0), len, bytemuck::cast_slice_mut(results[0]));
    }

    fn begin(&mut self, _: usize) {
        self.sum = 0;
    }

    fn push(&mut self, operands: Operands<'_>, _: usize) {
        let (values, mut sum) = (operands.get(0), [0]);
        widening_sums(self.target, self.dtype, values, values.len() / self.dtype.size(), &mut sum);
        self.sum = self.sum.wrapping_add(sum[0]);
    }

    fn resume(&mut self, _: Memory<'_>, partial: Partial) {
        let Partial::Widening(sum) = partial else { unreachable!("a partial of another fold") };
        self.sum = self.sum.wrapping_add(sum);
    }

    fn suspend(&mut self, _: Memory<'_>) -> Partial {
        Partial::Widening(self.sum)
    }

    fn finish(&mut self, _: Memory<'_>, results: &mut [&mut [u8]]) {
        results[0].copy_from_slice(&self.sum.to_ne_bytes());
    }
}
