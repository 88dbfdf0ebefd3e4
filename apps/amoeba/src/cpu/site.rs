//! One atom of a tile, as its terms see it.

use super::mesh::{Grids, Splatted};
use super::{Column, Shown};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::mesh::Derivatives;
use crate::terms::slots::{Constant, Given, Narrow, Wide};
use crate::terms::vector::Triple;
use crate::terms::{Constants, ORDER, Quad, Site, Slots, TILE};
use fearless_simd::Simd;
use isofold_fft::Float;

pub(super) struct Shared<'a, F: Float> {
    pub model: &'a Model,
    pub scene: &'a Scene<'a>,
    pub grids: Option<&'a Grids<F>>,
    pub totals: Quad<f64>,
}

pub(super) struct Atom<'a, F: Float, S> {
    pub simd: S,
    pub shared: &'a Shared<'a, F>,
    pub wide: &'a mut [Column<f64>],
    pub narrow: &'a mut Shown<F>,
    pub lane: usize,
    /// Its index in the system.
    pub index: usize,
    /// Its part of the totals.
    pub part: &'a mut Quad<f64>,
}

impl<F: Float, S: Simd> Constants<f64> for Atom<'_, F, S> {
    #[inline(always)]
    fn lit(&self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> f64 {
        self.shared.scene.numbers.constant(which)
    }
}

impl<F: Float, S: Simd> Slots<f64> for Atom<'_, F, S> {
    #[inline(always)]
    fn get(&self, slot: Wide) -> Quad<f64> {
        self.wide[slot.0][self.lane % TILE]
    }
}

impl<F: Float, S: Simd> Site<f64> for Atom<'_, F, S> {
    #[inline(always)]
    fn set(&mut self, slot: Wide, value: Quad<f64>) {
        self.wide[slot.0][self.lane % TILE] = value;
    }

    #[inline(always)]
    fn show(&mut self, slot: Narrow, [a, b, c, d]: Quad<f64>) {
        self.narrow[slot as usize] = [F::nearest(a), F::nearest(b), F::nearest(c), F::nearest(d)];
    }

    #[inline(always)]
    fn given(&self, which: Given) -> Quad<f64> {
        self.shared.model.given[self.index][which as usize]
    }

    #[inline(always)]
    fn position(&self, whose: usize) -> Triple<f64> {
        Triple(self.shared.scene.positions[self.shared.model.topology.frames[self.index][whose] as usize])
    }

    #[inline(always)]
    fn guess(&self, set: usize) -> Triple<f64> {
        Triple(self.shared.scene.guess.expect("a guess").0[set][self.index])
    }

    #[inline(always)]
    fn lines<const MOST: usize>(&self, grid: usize) -> [Derivatives<f64>; ORDER] {
        let atom = Splatted {
            simd: self.simd,
            numbers: &self.shared.scene.numbers,
            wide: self.wide,
            lane: self.lane,
        };
        self.shared.grids.expect("a model with PME").lines::<S, MOST>(&atom, grid)
    }

    #[inline(always)]
    fn contribute(&mut self, value: Quad<f64>) {
        *self.part = value;
    }

    #[inline(always)]
    fn totals(&self) -> Quad<f64> {
        self.shared.totals
    }
}
