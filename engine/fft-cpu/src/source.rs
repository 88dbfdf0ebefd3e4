//! Whatever a plan is given goes in; runs or panels of its elements come out.

use crate::areas::{Area, View};
use crate::buffer::Buffer;
use crate::loops::Loops;
use crate::{Element, Panel, tuning};
use isofold_fft_order::Complex;

/// Is given a run of complex numbers, and the number of the first in the whole array. A run may span several lines.
pub(crate) type Hook<'a, T> = &'a (dyn Fn(usize, &mut [T]) + Sync);

/// Where the input comes from. Each complex number is two floats, as is each pair of real samples.
#[derive(Clone, Copy)]
pub enum Source<'a, T> {
    /// The output, which a real transform cannot use.
    InPlace,
    /// An array.
    Slice(&'a [T]),
    /// A function that fills runs of it, on any thread.
    With(Hook<'a, T>),
    /// For a complex inverse along the last axis that gives pairs of real samples: lines of n + 1 channels, and the
    /// n factors that [`tangle`](isofold_fft_order::tangle) them.
    Channels(&'a [T], &'a [Complex<T>]),
}

impl<'a, T: Element> Source<'a, T> {
    /// As many elements of an array or a function, from the `first`, as `spare` would hold.
    pub(crate) fn run(self, first: usize, spare: &'a mut [T]) -> &'a [T] {
        match self {
            Source::Slice(data) => &data[2 * first..][..spare.len()],
            Source::With(hook) => {
                hook(first, spare);
                spare
            }
            Source::InPlace | Source::Channels(..) => unreachable!("the caller reads these itself"),
        }
    }

    /// The memory of a line of this length, if it is known and there is one.
    pub(crate) fn line(self, number: usize, length: usize) -> &'a [T] {
        let (data, len) = match self {
            Source::Slice(data) => (data, 2 * length),
            Source::Channels(data, _) => (data, 2 * length + 2),
            Source::InPlace | Source::With(_) => return &[],
        };
        data.get(number * len..(number + 1) * len).unwrap_or_default()
    }

    /// Fills a panel whose elements are counted from `start`.
    pub(crate) fn fill(self, loops: &dyn Loops<T>, start: usize, panel: Panel<'_, T>, swap: bool) {
        if let Source::Channels(data, factors) = self {
            return loops.tangle_panel(&data[2 * (start + start / factors.len())..], factors, panel);
        }
        let Panel { first, stride, columns, rows, pitch, tiles } = panel;
        if let Source::Slice(data) = self {
            let area = Area { start: start + first, len: columns, stride, rows: rows.len() };
            return loops.split(View::new(data, area.doubled()), (tiles, pitch, rows), swap);
        }
        let together = (tuning::HOOK / (2 * columns * size_of::<T>())).clamp(1, rows.len());
        let mut spare = Buffer::lent(2 * together * columns);
        for (at, rows) in (0..).step_by(together).zip(rows.chunks(together)) {
            let run = if stride == columns { rows.len() * columns } else { columns };
            for (row, run) in (at..).zip(spare[..2 * rows.len() * columns].chunks_exact_mut(2 * run)) {
                self.run(start + first + row * stride, run);
            }
            let area = Area { start: 0, len: columns, stride: columns, rows: rows.len() };
            loops.split(View::new(&spare, area.doubled()), (tiles, pitch, rows), swap);
        }
    }
}
