//! From floats in memory to the lanes of two vectors.

use super::Shown;
use super::twice::Twice;
use crate::scene::Scene;
use crate::terms::slots::{CONSTANTS, Constant, Narrow};
use crate::terms::{Constants, Quad};
use isofold_fft::Float;
use isofold_fft_cpu::Pack;

/// An evaluation's numbers in every lane.
#[derive(Clone, Copy)]
pub(super) struct Splats<F: Float, V: Pack<Float = F>> {
    pub simd: V::Simd,
    numbers: [F; CONSTANTS],
    skewed: bool,
}

impl<F: Float, V: Pack<Float = F>> Splats<F, V> {
    pub fn new(simd: V::Simd, scene: &Scene) -> Self {
        let skewed = scene.cell.is_some_and(|[_, [bx, ..], [cx, cy, _]]| [bx, cx, cy] != [0.0; 3]);
        Splats { simd, numbers: scene.numbers.0.map(F::nearest), skewed }
    }

    #[inline(always)]
    pub fn splat(&self, value: F) -> Twice<V> {
        Twice(V::splat(self.simd, value), V::splat(self.simd, value))
    }

    #[inline(always)]
    pub fn load(&self, from: &[F]) -> Twice<V> {
        let [low, high] = V::load_two(self.simd, from);
        Twice(low, high)
    }

    /// One slot of an atom in each lane. It transposes whole squares, of which the compiler keeps the columns in use.
    #[inline(always)]
    pub fn transposed<'a>(&self, slot: usize, atom: impl Fn(usize) -> &'a Shown<F>) -> Quad<Twice<V>> {
        let mut quad = [self.splat(F::default()); 4];
        for wanted in (4 * slot..4 * slot + 4).step_by(V::LANES) {
            let start = (wanted / V::LANES * V::LANES).min(4 * Narrow::COUNT - V::LANES);
            for half in 0..2 {
                V::transpose(
                    self.simd,
                    #[inline(always)]
                    |lane| &atom(half * V::LANES + lane).as_flattened()[start..],
                    #[inline(always)]
                    |column, values| match quad.get_mut((start + column).wrapping_sub(4 * slot)) {
                        Some(Twice(low, _)) if half == 0 => *low = values,
                        Some(Twice(_, high)) => *high = values,
                        None => {}
                    },
                );
            }
        }
        quad
    }
}

impl<F: Float, V: Pack<Float = F>> Constants<Twice<V>> for Splats<F, V> {
    #[inline(always)]
    fn lit(&self, value: f64) -> Twice<V> {
        self.splat(F::nearest(value))
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> Twice<V> {
        self.splat(self.numbers[which.0])
    }

    #[inline(always)]
    fn may_be_skewed(&self) -> bool {
        self.skewed
    }
}
