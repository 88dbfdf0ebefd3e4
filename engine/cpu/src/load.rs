//! The `Load` and `Index` instructions of a stage. A region of the grid goes in, and a block of each comes out:
//! lent by its buffer where the elements are adjacent there, and copied otherwise.

use crate::machine::Memory;
use crate::reach::Reach;
use crate::tuning::Tuning;
use crate::walk::{Corner, Walk};
use isofold_simd::{Block, Dim, Target, copy, positions};
use std::fmt;
use std::ops::Range;

/// The elements of a block: for each of `outer`, all of `inner`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub outer: Range<usize>,
    pub inner: Range<usize>,
}

impl Region {
    /// Consecutive elements of a grid that has only inner axes.
    pub fn linear(inner: Range<usize>) -> Region {
        Region { outer: 0..1, inner }
    }

    pub fn len(&self) -> usize {
        self.outer.len() * self.inner.len()
    }
}

/// One `Load` or `Index`.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    /// `None` for an `Index`.
    pub buffer: Option<usize>,
    pub size: usize,
    pub offset: i64,
    pub outer: Walk,
    pub inner: Walk,
    /// For a transposed array, how many elements are copied at once. Blocks are then cut from that panel.
    pub panel: Option<usize>,
}

impl Access {
    /// Whether most blocks can be lent.
    pub fn is_adjacent(&self) -> bool {
        self.buffer.is_some() && self.inner.axes.last().is_none_or(|axis| axis.stride == 1 && axis.len >= 64)
    }

    /// Gives the access a panel of at most `bytes`, if some outer axis is adjacent in memory and a block spans too
    /// little of it to use the cache lines that it touches.
    pub fn consider_panel(&mut self, block: usize, bytes: usize, tuning: &Tuning) {
        let Some((inner, outer)) = self.inner.axes.split_last() else { return };
        let Some(adjacent) = outer.iter().find(|axis| axis.stride.abs() == 1) else { return };
        let rows = |run: usize, bytes: usize| run.min(bytes / adjacent.span) / self.size;
        // Only whole cache lines are worth a panel that is far beyond the cache.
        let rows =
            rows(tuning.panel_run_bytes, bytes.min(4 << 20)).max(rows(tuning.panel_run_bytes / 4, bytes));
        // Each panel sweeps the whole array. If that is a mapped file too large to keep, it is mapped anew each time.
        let vast = adjacent.len * adjacent.span * self.size > tuning.vast_bytes;
        let rows = if vast { rows.max(bytes / adjacent.span / self.size) } else { rows }.min(adjacent.len);
        let rows = if rows > 16 { rows / 16 * 16 } else { rows };
        let linear = self.buffer.is_some() && self.outer.axes.is_empty();
        if linear && inner.stride.abs() > 1 && rows > 1 && rows * adjacent.span > block {
            self.panel = Some(rows * adjacent.span);
        }
    }

    fn copy(&self, target: Target, memory: Memory<'_>, region: &Region, copier: &mut Copier, out: &mut [u8]) {
        let (Copier { dims, reach }, size) = (copier, self.size);
        let mut one_box = |(from, to): Corner, dims: &mut Vec<Dim>| {
            let Some(source) = self.buffer.map(|buffer| memory.buffers[buffer]) else {
                return positions(target, from, dims, bytemuck::cast_slice_mut(&mut out[to * size..]));
            };
            let mut part =
                |from, to, dims: &[Dim]| copy(target, size, source, from, dims, &mut out[to * size..]);
            if Reach::matters(source) {
                reach.copy(memory, size, (from, to), dims, &mut part);
            } else {
                part(from, to, dims);
            }
        };
        self.outer.boxes(
            region.outer.clone(),
            region.inner.len(),
            (self.offset, 0),
            dims,
            &mut |corner, dims| {
                self.inner.boxes(region.inner.clone(), 1, corner, dims, &mut one_box);
            },
        );
    }
}

/// What one thread keeps between the copies of an access.
#[derive(Default)]
struct Copier {
    dims: Vec<Dim>,
    reach: Reach,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.buffer {
            Some(buffer) => write!(f, "load b{buffer} at {}", self.offset)?,
            None => write!(f, "index {}", self.offset)?,
        }
        for axis in self.outer.axes.iter().chain(&self.inner.axes) {
            write!(f, ", {} steps of {}", axis.len, axis.stride)?;
        }
        self.panel.map_or(Ok(()), |panel| write!(f, ", through a panel of {panel}"))
    }
}

/// A place in a buffer, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loan {
    pub buffer: usize,
    pub at: usize,
}

impl Loan {
    pub fn bytes<'a>(self, memory: Memory<'a>) -> &'a [u8] {
        &memory.buffers[self.buffer][self.at..]
    }
}

#[derive(Default)]
enum Place {
    Lent(Loan),
    #[default]
    Copy,
    /// At this byte of the panel.
    Panel(usize),
}

/// One thread's block of an [`Access`].
#[derive(Default)]
pub(crate) struct Loaded {
    place: Place,
    copy: Block,
    /// What `copy` holds, up to a period of the access. A broadcast row is copied once, and not for each block.
    copied: Option<Region>,
    panel: Block,
    in_panel: Range<usize>,
    copier: Copier,
}

impl Loaded {
    /// Forgets the buffers' contents, and frees what is large.
    pub fn clear(&mut self) {
        (self.copied, self.panel, self.in_panel) = (None, Block::default(), 0..0);
    }

    /// Finds or makes the block of a region. A panel reaches no further than element `end`.
    pub fn load(&mut self, target: Target, access: &Access, memory: Memory<'_>, region: &Region, end: usize) {
        if let Some(buffer) = access.buffer
            && let Some(inner) = access.inner.run(&region.inner, 1)
            && let Some(outer) = access.outer.run(&region.outer, region.inner.len())
        {
            let at = (access.offset + outer + inner) as usize * access.size;
            if Reach::matters(memory.buffers[buffer]) {
                self.copier.reach.visit(memory, at);
            }
            self.place = Place::Lent(Loan { buffer, at });
            return;
        }
        self.place = Place::Copy;
        if let Some(panel) = access.panel {
            let Range { mut start, end: stop } = region.inner;
            while start < stop {
                if !self.in_panel.contains(&start) {
                    self.in_panel = start..end.max(stop).min((start / panel + 1) * panel);
                    let (region, out) =
                        (Region::linear(self.in_panel.clone()), self.panel.room(panel * access.size));
                    access.copy(target, memory, &region, &mut self.copier, out);
                }
                let (at, len) =
                    ((start - self.in_panel.start) * access.size, stop.min(self.in_panel.end) - start);
                if len == region.len() {
                    self.place = Place::Panel(at);
                } else {
                    let out = &mut self.copy.room(region.len() * access.size)
                        [(start - region.inner.start) * access.size..];
                    out[..len * access.size].copy_from_slice(&self.panel[at..][..len * access.size]);
                }
                start += len;
            }
            return;
        }
        let phase = |walk: &Walk, range: &Range<usize>| {
            let start = walk.phase(range.start);
            start..start + range.len()
        };
        let key =
            Region { outer: phase(&access.outer, &region.outer), inner: phase(&access.inner, &region.inner) };
        if self.copied.as_ref() != Some(&key) {
            access.copy(target, memory, region, &mut self.copier, self.copy.room(region.len() * access.size));
            self.copied = Some(key);
        }
    }

    /// The block, and perhaps more.
    #[inline]
    pub fn bytes<'a>(&'a self, memory: Memory<'a>) -> &'a [u8] {
        match self.place {
            Place::Lent(loan) => loan.bytes(memory),
            Place::Copy => &self.copy,
            Place::Panel(at) => &self.panel[at..],
        }
    }

    /// Where the block is, if it will still be there after the next load.
    pub fn loan(&self) -> Option<Loan> {
        match self.place {
            Place::Lent(loan) => Some(loan),
            Place::Copy | Place::Panel(_) => None,
        }
    }
}
