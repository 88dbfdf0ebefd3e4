//! `Fold::Exact`: an accumulator for each line of a group. No order matters.

use super::{Folder, Operands, Partial};
use crate::machine::Memory;
use isofold_graph::plan::Exact;
use isofold_simd::{Block, Dim, Summer, Target, copy};
use isofold_types::{DType, Scalar};

pub(super) struct ExactSum {
    target: Target,
    dtype: DType,
    summer: Summer,
    sums: Vec<Exact>,
    /// An interleaved chunk, with its lines pulled apart.
    lines: Block,
}

impl ExactSum {
    pub fn new(target: Target, dtype: DType) -> ExactSum {
        ExactSum {
            target,
            dtype,
            summer: Summer::new(target, dtype),
            sums: Vec::new(),
            lines: Block::default(),
        }
    }
}

fn write(sums: impl Iterator<Item = Scalar>, size: usize, out: &mut [u8]) {
    for (sum, out) in sums.zip(out.chunks_mut(size)) {
        out.copy_from_slice(&sum.word().to_le_bytes()[..size]);
    }
}

impl Folder for ExactSum {
    fn lines(&mut self, operands: Operands<'_>, len: usize, results: &mut [&mut [u8]]) {
        let size = self.dtype.size();
        write(operands.get(0).chunks(len * size).map(|line| self.summer.line(line)), size, results[0]);
    }

    fn begin(&mut self, width: usize) {
        self.sums.clear();
        self.sums.resize(width, Exact::default());
    }

    fn push(&mut self, operands: Operands<'_>, _: usize) {
        let (values, size, width) = (operands.get(0), self.dtype.size(), self.sums.len());
        if width == 1 {
            return self.summer.add(values, &mut self.sums[0]);
        }
        let (len, lines) = (values.len() / size / width, self.lines.room(values.len()));
        let dims = [Dim { len: width, from: 1, to: len }, Dim { len, from: width as i64, to: 1 }];
        copy(self.target, size, values, 0, &dims, lines);
        for (line, sum) in lines.chunks(len * size).zip(&mut self.sums) {
            self.summer.add(line, sum);
            self.summer.drain(sum);
        }
    }

    fn resume(&mut self, _: Memory<'_>, partial: Partial) {
        let Partial::Exact(sums) = partial else { unreachable!("a partial of another fold") };
        self.sums.iter_mut().zip(&sums).for_each(|(sum, more)| sum.merge(more));
    }

    fn suspend(&mut self, _: Memory<'_>) -> Partial {
        self.summer.drain(&mut self.sums[0]);
        Partial::Exact(std::mem::take(&mut self.sums))
    }

    fn finish(&mut self, _: Memory<'_>, results: &mut [&mut [u8]]) {
        self.summer.drain(&mut self.sums[0]);
        write(self.sums.iter().map(|sum| sum.round(self.dtype)), self.dtype.size(), results[0]);
    }
}
