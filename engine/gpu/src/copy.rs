//! Host memory goes in and host memory comes out, on all threads: one alone cannot keep up with the link.

use crate::emit::Walk;
use crate::engine::lock;
use crate::slices::{Slice, StagedLoad};
use isofold_cpu::Cpu;
use std::sync::Mutex;

/// Bytes in a thread's share: a multiple of every element's size.
const TASK_BYTES: usize = 256 << 10;

/// Calls `fill` with each share of `to`, and where it starts.
fn in_shares(cpu: &Cpu, to: &mut [u8], fill: impl Fn(usize, &mut [u8]) + Sync) {
    if to.len() <= TASK_BYTES {
        return fill(0, to);
    }
    let shares: Vec<Mutex<&mut [u8]>> = to.chunks_mut(TASK_BYTES).map(Mutex::new).collect();
    cpu.for_each(shares.len(), &|task| fill(task * TASK_BYTES, &mut lock(&shares[task])));
}

/// Fills `to` from the start of `from`, on all the threads of `cpu`.
pub fn copy(cpu: &Cpu, from: &[u8], to: &mut [u8]) {
    in_shares(cpu, to, |start, share| share.copy_from_slice(&from[start..start + share.len()]));
}

/// Writes a slice of a load, whose elements have `size` bytes, as a matrix at the start of `to`.
/// Returns the bytes that it spans.
pub(crate) fn pack(
    cpu: &Cpu,
    load: &StagedLoad,
    slice: &Slice,
    size: usize,
    from: &[u8],
    to: &mut [u8],
) -> usize {
    let ranges = [slice.lines.clone(), if load.per_line { 0..1 } else { slice.elements.clone() }];
    let (rows, columns) = (&ranges[load.outer], &ranges[1 - load.outer]);
    let (outer, inner) = (&load.walks[load.outer], &load.walks[1 - load.outer]);
    let bytes = ((rows.len() - 1) * load.pitch + columns.len()) * size;
    if columns.len() == inner.count() {
        // Whole rows follow each other, and may make one long run.
        let walk = Walk::new(outer.axes.iter().chain(&inner.axes).copied());
        in_shares(cpu, &mut to[..bytes], |start, share| {
            gather(&walk, load.offset, rows.start * load.pitch + start / size, size, from, share);
        });
        return bytes;
    }
    in_shares(cpu, &mut to[..bytes], |start, share| {
        let (first, end) = (start / size, (start + share.len()) / size);
        for row in first / load.pitch..end.div_ceil(load.pitch) {
            let row_start = row * load.pitch;
            let (low, high) = (row_start.max(first), (row_start + columns.len()).min(end));
            if low < high {
                let offset = load.offset + position(outer, rows.start + row);
                let run = &mut share[(low - first) * size..(high - first) * size];
                gather(inner, offset, columns.start + low - row_start, size, from, run);
            }
        }
    });
    bytes
}

fn position(walk: &Walk, mut number: usize) -> i64 {
    let term = |&(len, stride): &(usize, i64)| {
        let coordinate = number % len;
        number /= len;
        coordinate as i64 * stride
    };
    walk.axes.iter().rev().map(term).sum()
}

/// Fills `to` with a walk's elements from number `first` on.
fn gather(walk: &Walk, offset: i64, mut first: usize, size: usize, from: &[u8], mut to: &mut [u8]) {
    let (len, stride) = walk.inner();
    while !to.is_empty() {
        let count = (len - first % len).min(to.len() / size);
        let (run, rest) = to.split_at_mut(count * size);
        let start = (offset + position(walk, first)) as usize;
        match size {
            _ if stride == 1 => run.copy_from_slice(&from[start * size..][..run.len()]),
            1 => strided::<1>(from, start, stride, run),
            2 => strided::<2>(from, start, stride, run),
            4 => strided::<4>(from, start, stride, run),
            _ => strided::<8>(from, start, stride, run),
        }
        (first, to) = (first + count, rest);
    }
}

fn strided<const SIZE: usize>(from: &[u8], start: usize, stride: i64, to: &mut [u8]) {
    let from = from.as_chunks::<SIZE>().0;
    for (i, element) in to.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
        *element = from[(start as i64 + i as i64 * stride) as usize];
    }
}
