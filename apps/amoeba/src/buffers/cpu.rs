//! Stacks in, their columns' sums out, on the processor. Each task takes a run of columns through all the buffers.

use super::{Shape, Store};
use isofold_cpu::Cpu;
use std::sync::Mutex;

/// The columns of a task: whole atoms, whose sums stay in the nearest cache.
const COLUMNS: usize = 3 * 1024;
const NAN: f32 = f32::from_bits(0x7FC0_0000);

pub(super) fn add_up(processor: &Cpu, stacks: &[&[f32]], shape: Shape, store: Store, out: &mut [f32]) {
    let each = if store == Store::AddToFloat4 { COLUMNS / 3 * 4 } else { COLUMNS };
    let pieces: Vec<_> = out.chunks_mut(each).take(shape.len.div_ceil(COLUMNS)).map(Mutex::new).collect();
    processor.for_each(pieces.len(), &|task| {
        let (mut sums, first) = ([0.0; COLUMNS], task * COLUMNS);
        let sums = &mut sums[..COLUMNS.min(shape.len - first)];
        add_columns(stacks, shape, first, sums);
        let mut out = pieces[task].lock().expect("no other task takes it");
        let plain = |value: f32| if value.is_nan() { NAN } else { value };
        match store {
            Store::Overwrite => out.iter_mut().zip(sums).for_each(|(out, sum)| *out = plain(*sum)),
            Store::AddToFloat4 => {
                for (out, sums) in out.chunks_mut(4).zip(sums.chunks(3)) {
                    out.iter_mut().zip(sums).for_each(|(out, sum)| *out = plain(*out + sum));
                }
            }
        }
    });
}

fn add_columns(stacks: &[&[f32]], Shape { buffers, len }: Shape, first: usize, sums: &mut [f32]) {
    let (mut done, count) = (0, sums.len());
    for step in [4, 2, 1] {
        while buffers - done >= step {
            for stack in stacks {
                let row = |offset: usize| &stack[(done + offset) * len + first..][..count];
                let columns = sums.iter_mut().zip(row(0));
                match step {
                    4 => (columns.zip(row(1)).zip(row(2)).zip(row(3)))
                        .for_each(|((((sum, a), b), c), d)| *sum += ((a + b) + c) + d),
                    2 => columns.zip(row(1)).for_each(|((sum, a), b)| *sum += a + b),
                    _ => columns.for_each(|(sum, a)| *sum += a),
                }
            }
            done += step;
        }
    }
}
