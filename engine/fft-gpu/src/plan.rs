//! A shape, hooks and limits go in; the kernels' sources and their tables come out. This needs no device.

use crate::tile::{Limits, Tile};
use crate::{Hooks, source, tables};
use isofold_fft_order::{Float, Shape};

/// All that a [`Transform`](crate::Transform) is made from.
pub struct Plan {
    pub(crate) tiles: Vec<Tile>,
    pub(crate) sources: Vec<String>,
    pub(crate) factors: Vec<u8>,
}

impl Plan {
    /// The plan in the precision of `T`.
    pub fn new<T: Float>(shape: &Shape, hooks: &Hooks, limits: Limits) -> Plan {
        let (factors, offsets) = tables::gather::<T>(shape, hooks.real);
        let tile = |leg| Tile::new(shape, leg, hooks, 2 * size_of::<T>(), limits);
        let tiles: Vec<Tile> = (0..shape.legs.len()).map(tile).collect();
        let kernel = |(tile, offsets)| source::kernel::<T>(shape, tile, offsets, hooks, limits);
        Plan { sources: tiles.iter().zip(&offsets).map(kernel).collect(), tiles, factors }
    }

    /// The source of each leg's kernel.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }
}
