//! The pairwise trees of `Fold::Simple`: blocks go in, and fewer or shorter blocks come out.

use crate::block::{Block, LINE};
use crate::copy::{Dim, copy, fill};
use crate::isa::{Target, dispatch};
use crate::operator::{self, Operator, load, store};
use crate::processor::prefetch;
use crate::{with_float, with_integer, with_word};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use isofold_graph::plan::LANES;
use isofold_graph::tape::{Binary, cast, integer_range};
use isofold_types::{DType, Scalar};

const RADIX: usize = Reducer::RADIX;
/// How many bytes ahead of itself a tree over adjacent pieces fetches.
const AHEAD: usize = 8192;

/// The compiled loops for one operator and type.
#[derive(Clone, Copy)]
struct Loops {
    /// Combines up to `RADIX` rows, element by element. Meanwhile it fetches as many bytes from the address.
    rows: fn(Target, &[&[u8]], &mut [u8], Option<*const u8>),
    /// Combines neighbours in place, from the first number of elements down to the second.
    halve: fn(Target, &mut [u8], usize, usize),
}

impl Loops {
    fn of<T: Pod, O: Operator<T>>() -> Loops {
        Loops {
            rows: |target, from, out, ahead| dispatch!(target, simd => rows::<_, T, O>(simd, from, cast_slice_mut(out), ahead)),
            halve: |target, values, from, to| dispatch!(target, simd => halve::<_, T, O>(simd, cast_slice_mut(values), from, to)),
        }
    }
}

/// The pairwise tree over the first `$count` of eight items. Item `$i` is `$item`.
macro_rules! tree {
    ($count:expr, $combine:expr, |$i:ident| $item:expr) => {
        tree!(@ $count, $combine, $i, $item, 0, [4 2 1])
    };
    (@ $count:expr, $combine:expr, $i:ident, $item:expr, $first:expr, []) => {{
        let $i = $first;
        $item
    }};
    (@ $count:expr, $combine:expr, $i:ident, $item:expr, $first:expr, [$half:literal $($rest:literal)*]) => {{
        let early = tree!(@ $count, $combine, $i, $item, $first, [$($rest)*]);
        if $count > $first + $half {
            $combine(early, tree!(@ $count, $combine, $i, $item, $first + $half, [$($rest)*]))
        } else {
            early
        }
    }};
}

#[inline(always)]
fn both<S: Simd, T: Pod, O: Operator<T>>(a: [O::Vector<S>; 2], b: [O::Vector<S>; 2]) -> [O::Vector<S>; 2] {
    [O::apply(a[0], b[0]), O::apply(a[1], b[1])]
}

#[inline(always)]
fn rows<S: Simd, T: Pod, O: Operator<T>>(
    simd: S,
    from: &[&[u8]],
    out: &mut [T],
    mut ahead: Option<*const u8>,
) {
    let (lanes, count, len) = (O::Vector::<S>::LEN, from.len(), out.len());
    let mut rows: [&[T]; RADIX] = [&[]; RADIX];
    for (i, row) in rows.iter_mut().enumerate() {
        *row = &cast_slice(from[i.min(count - 1)])[..len];
    }
    let step = 2 * lanes;
    if len < step {
        for (at, out) in out.iter_mut().enumerate() {
            *out = tree!(count, O::apply::<S>, |i| O::Vector::<S>::splat(simd, rows[i][at]))[0];
        }
        return;
    }
    for start in (0..len).step_by(step) {
        let at = start.min(len - step);
        if let Some(address) = &mut ahead {
            for line in (0..RADIX * step * size_of::<T>()).step_by(LINE) {
                prefetch(address.wrapping_add(line));
            }
            *address = address.wrapping_add(RADIX * step * size_of::<T>());
        }
        let [low, high] = tree!(count, both::<S, T, O>, |i| {
            let pair = &rows[i][at..][..step];
            [load(simd, pair, 0), load(simd, pair, lanes)]
        });
        let out = &mut out[at..][..step];
        store(low, out, 0);
        store(high, out, lanes);
    }
}

/// `values` has two vectors to spare after `len`.
#[inline(always)]
fn halve<S: Simd, T: Pod, O: Operator<T>>(simd: S, values: &mut [T], mut len: usize, to: usize) {
    let lanes = O::Vector::<S>::LEN;
    while len > to {
        len /= 2;
        for at in (0..len).step_by(lanes) {
            let pair = &values[2 * at..][..2 * lanes];
            let (even, odd) = load::<S, O::Vector<S>>(simd, pair, 0)
                .deinterleave(load::<S, O::Vector<S>>(simd, pair, lanes));
            store(O::apply(even, odd), values, at);
        }
    }
}

/// Combines values of one type by one operator, pairwise: neighbours first, and an odd one out moves up.
pub struct Reducer {
    tree: Tree,
    /// The levels of a tree of more than `RADIX` pieces.
    levels: [Block; 2],
    /// Lines padded to a power of two.
    padded: Block,
}

#[derive(Clone, Copy)]
struct Tree {
    target: Target,
    loops: Loops,
    /// The value that leaves the bits of every other as they are.
    identity: Scalar,
}

impl Reducer {
    /// The most blocks that [`merge`](Self::merge) takes.
    pub const RADIX: usize = 8;

    /// The reducer for `Fold::Simple(op)`.
    pub fn new(target: Target, op: Binary, dtype: DType) -> Reducer {
        let size = dtype.size();
        let loops = match (op, dtype.is_float()) {
            (Binary::Add, true) => with_float!(dtype, T => Loops::of::<T, operator::Sum>()),
            (Binary::Mul, true) => with_float!(dtype, T => Loops::of::<T, operator::Product>()),
            (Binary::Min, true) => with_float!(dtype, T => Loops::of::<T, operator::FloatMin>()),
            (Binary::Max, true) => with_float!(dtype, T => Loops::of::<T, operator::FloatMax>()),
            (Binary::Add, false) => with_word!(size, T => Loops::of::<T, operator::Sum>()),
            (Binary::Mul, false) => with_word!(size, T => Loops::of::<T, operator::Product>()),
            (Binary::Min, false) => with_integer!(dtype, T => Loops::of::<T, operator::IntegerMin>()),
            (Binary::Max, false) => with_integer!(dtype, T => Loops::of::<T, operator::IntegerMax>()),
            (Binary::And, false) => with_word!(size, T => Loops::of::<T, operator::And>()),
            (Binary::Or, false) => with_word!(size, T => Loops::of::<T, operator::Or>()),
            (Binary::Xor, false) => with_word!(size, T => Loops::of::<T, operator::Xor>()),
            _ => unreachable!("{op:?} of {dtype} is not a fold"),
        };
        let tree = Tree { target, loops, identity: identity(op, dtype) };
        Reducer { tree, levels: Default::default(), padded: Block::default() }
    }

    /// Combines blocks element by element. Each is as long as `out`, but the last of several may be shorter.
    pub fn merge(&self, blocks: &[&[u8]], out: &mut [u8]) {
        self.tree.merge(blocks, out, None);
    }

    /// Cuts `values` into pieces as long as `out`, of which the last may be short, and combines them element
    /// by element. `streaming` says that the bytes after `values` are wanted next, and are not yet in cache.
    pub fn collapse(&mut self, values: &[u8], out: &mut [u8], streaming: bool) {
        let size = self.tree.identity.dtype().size();
        if out.len() < LINE && values.len().is_multiple_of(out.len()) {
            // Pieces narrower than a vector are turned on their side.
            let width = out.len() / size;
            self.short_lines(values, values.len() / out.len(), [1, width], out);
        } else {
            self.tree.collapse(values, &mut self.levels, out, streaming);
        }
    }

    /// Reduces each line of `len` values, a tile or fewer, in the promised order.
    pub fn lines(&mut self, values: &[u8], len: usize, out: &mut [u8], streaming: bool) {
        if len <= LANES {
            return self.short_lines(values, len, [len, 1], out);
        }
        let size = self.tree.identity.dtype().size();
        let padded = self.padded.room(out.len() * LANES + 2 * LINE);
        for (line, lanes) in values.chunks(len * size).zip(padded.chunks_mut(LANES * size)) {
            self.tree.collapse(line, &mut self.levels, lanes, streaming);
        }
        self.tree.halve(padded, LANES, out);
    }

    /// Reduces lines pairwise. The strides are those between lines and within a line.
    fn short_lines(&mut self, values: &[u8], len: usize, [between, within]: [usize; 2], out: &mut [u8]) {
        let Tree { target, identity, .. } = self.tree;
        let (size, pitch) = (identity.dtype().size(), len.next_power_of_two());
        let padded = self.padded.room(out.len() * pitch + 2 * LINE);
        if pitch == len && within == 1 {
            padded[..values.len()].copy_from_slice(values);
        } else {
            if pitch != len {
                fill(target, identity, padded);
            }
            let lines = Dim { len: out.len() / size, from: between as i64, to: pitch };
            copy(target, size, values, 0, &[lines, Dim { len, from: within as i64, to: 1 }], padded);
        }
        self.tree.halve(padded, pitch, out);
    }
}

impl Tree {
    fn merge(&self, blocks: &[&[u8]], out: &mut [u8], ahead: Option<*const u8>) {
        let (last, others) = blocks.split_last().expect("a block or more");
        if last.len() < out.len() {
            // Starting early covers a few elements twice, and saves a scalar loop.
            let start = last.len().min(out.len().saturating_sub(2 * LINE));
            let mut rests: [&[u8]; RADIX] = [&[]; RADIX];
            rests.iter_mut().zip(others).for_each(|(rest, block)| *rest = &block[start..]);
            (self.loops.rows)(self.target, &rests[..others.len()], &mut out[start..], None);
        }
        (self.loops.rows)(self.target, blocks, &mut out[..last.len()], ahead);
    }

    fn collapse(&self, values: &[u8], levels: &mut [Block; 2], out: &mut [u8], streaming: bool) {
        let (width, group) = (out.len(), out.len() * RADIX);
        if values.len() <= group {
            return self.merge_pieces(values, out, streaming);
        }
        let shorter = |len: usize| len / group * width + (len % group).min(width);
        let [mut from, mut to] = levels.each_mut();
        let mut len = shorter(values.len());
        self.level(values, from.room(len), width, streaming);
        while len > group {
            self.level(&from[..len], to.room(shorter(len)), width, false);
            (from, to, len) = (to, from, shorter(len));
        }
        self.merge_pieces(&from[..len], out, false);
    }

    fn level(&self, values: &[u8], out: &mut [u8], width: usize, streaming: bool) {
        for (group, out) in values.chunks(width * RADIX).zip(out.chunks_mut(width)) {
            self.merge_pieces(group, out, streaming);
        }
    }

    fn merge_pieces(&self, values: &[u8], out: &mut [u8], streaming: bool) {
        let (mut pieces, mut count): ([&[u8]; RADIX], _) = ([&[]; RADIX], 0);
        for (piece, values) in pieces.iter_mut().zip(values.chunks(out.len())) {
            (*piece, count) = (values, count + 1);
        }
        self.merge(&pieces[..count], out, streaming.then(|| values.as_ptr().wrapping_add(AHEAD)));
    }

    /// Reduces lines of `pitch` values, a power of two.
    fn halve(&self, padded: &mut [u8], pitch: usize, out: &mut [u8]) {
        let lines = out.len() / self.identity.dtype().size();
        (self.loops.halve)(self.target, padded, lines * pitch, lines);
        out.copy_from_slice(&padded[..out.len()]);
    }
}

/// The value that leaves the bits of every other as they are.
pub(crate) fn identity(op: Binary, dtype: DType) -> Scalar {
    let float = |value: f64| cast(Scalar::new(value), dtype);
    match op {
        Binary::Add | Binary::Or | Binary::Xor => float(-0.0),
        Binary::Mul => float(1.0),
        Binary::Min => float(f64::INFINITY),
        Binary::Max if dtype.is_float() => float(f64::NEG_INFINITY),
        Binary::Max => Scalar::from_word(dtype, integer_range(dtype).0 as u64),
        Binary::And => Scalar::from_word(dtype, u64::MAX),
        _ => unreachable!("{op:?} is not a fold"),
    }
}
