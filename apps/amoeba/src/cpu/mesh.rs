//! PME's grids on the processor. Each thread spreads onto a slab of planes of its own.

use super::{Column, share, zeros};
use crate::ewald::{Ewald, Transforms};
use crate::model::Model;
use crate::scene::{Numbers, Scene};
use crate::terms::mesh::Spread;
use crate::terms::slots::{BIAS, CORNER, Constant, SPLINES, UNIT, Wide};
use crate::terms::{Constants, ORDER, Quad, Slots, TILE};
use crate::{Cell, Result};
use fearless_simd::Simd;
use isofold::Device;
use isofold_cpu::Cpu;
use isofold_fft::{Complex, Float, Plan};

/// A row of counts has this many more, which stand for its first ones, so that no atom's points wrap.
const HALO: usize = ORDER - 1;

pub(super) struct Grids<F: Float> {
    device: Device,
    sizes: [usize; 3],
    transforms: Transforms<F>,
    /// The forward transform for the last box.
    weighed: Option<(Cell, Plan<F, Complex<F>>)>,
    /// One grid of fixed-point sums. It is zeros between spreads.
    counts: Vec<u64>,
    /// Each grid's charge, and then its potential.
    values: Vec<F>,
    spectra: Vec<Complex<F>>,
}

/// An atom whose slots are only read.
struct Source<'a> {
    numbers: &'a Numbers,
    wide: &'a [Column<f64>],
    lane: usize,
}

impl Constants<f64> for Source<'_> {
    #[inline(always)]
    fn lit(&self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn constant(&self, which: Constant) -> f64 {
        self.numbers.constant(which)
    }
}

impl Slots<f64> for Source<'_> {
    #[inline(always)]
    fn get(&self, slot: Wide) -> Quad<f64> {
        self.wide[slot.0][self.lane % TILE]
    }
}

/// The points that an atom touches along one axis.
#[inline(always)]
fn points(corner: f64, size: usize) -> [usize; ORDER] {
    let mut points = [(corner as u32 % size as u32) as usize; ORDER];
    for (k, point) in points.iter_mut().enumerate() {
        *point = if *point + k >= size { *point + k - size } else { *point + k };
    }
    points
}

impl<F: Float> Grids<F> {
    pub fn new(device: &Device, ewald: &Ewald, grids: usize) -> Result<Self> {
        let [nx, ny, nz] = ewald.grid;
        Ok(Grids {
            device: device.clone(),
            sizes: ewald.grid,
            transforms: ewald.transforms(device)?,
            weighed: None,
            counts: zeros(nx * ny * (nz + HALO))?,
            values: zeros(grids * ewald.points())?,
            spectra: zeros(grids * nx * ny * (nz / 2 + 1))?,
        })
    }

    pub fn spread(
        &mut self,
        simd: impl Simd,
        cpu: &Cpu,
        slabs: usize,
        (model, scene): (&Model, &Scene),
        wide: &[Column<f64>],
        spread: Spread,
    ) {
        let ([nx, ny, nz], numbers) = (self.sizes, &scene.numbers);
        let (planes, bias, unit) =
            (nx.div_ceil(slabs), numbers.constant(BIAS).to_bits(), numbers.constant(UNIT));
        for (grid, values) in self.values.chunks_mut(nx * ny * nz).take(spread.grids).enumerate() {
            let parts =
                self.counts.chunks_mut(planes * ny * (nz + HALO)).zip(values.chunks_mut(planes * ny * nz));
            share(cpu, slabs > 1, parts, |slab, (counts, values)| {
                simd.vectorize(
                    #[inline(always)]
                    || {
                        for (tile, wide) in wide.chunks(model.slots()).enumerate() {
                            for lane in 0..TILE.min(model.atoms() - tile * TILE) {
                                let atom = Source { numbers, wide, lane };
                                add_atom(
                                    &atom,
                                    (spread, grid, bias),
                                    [nx, ny, nz],
                                    slab * planes..(slab + 1) * planes,
                                    counts,
                                );
                            }
                        }
                        for (counts, values) in counts.chunks_mut(nz + HALO).zip(values.chunks_mut(nz)) {
                            for k in 0..HALO {
                                counts[k] = counts[k].wrapping_add(counts[nz + k]);
                            }
                            for (value, &count) in values.iter_mut().zip(&*counts) {
                                *value = F::nearest(count as i64 as f64 * unit);
                            }
                            counts.fill(0);
                        }
                    },
                );
            });
        }
    }

    pub fn convolve(&mut self, model: &Model, scene: &Scene, grids: usize) -> Result<()> {
        let (ewald, cell) = model.ewald.as_ref().zip(scene.cell).expect("a model with PME");
        let forward = match self.weighed.take() {
            Some((known, forward)) if known == cell => forward,
            _ => ewald.weighed(&self.device, &self.transforms, &cell)?,
        };
        let (values, spectra) = (
            &mut self.values[..grids * forward.input_len()],
            &mut self.spectra[..grids * forward.output_len()],
        );
        forward.run(values, spectra)?;
        self.weighed = Some((cell, forward));
        Ok(self.transforms.inverse.run(spectra, values)?)
    }

    #[inline(always)]
    pub fn patch(&self, grid: usize, corner: Quad<f64>) -> [[f64; ORDER * ORDER]; ORDER] {
        let ([nx, ny, nz], mut patch) = (self.sizes, [[0.0; ORDER * ORDER]; ORDER]);
        let (ys, zs) = (points(corner[1], ny), points(corner[2], nz));
        for (plane, x) in patch.iter_mut().zip(points(corner[0], nx)) {
            for (out, y) in plane.as_chunks_mut::<ORDER>().0.iter_mut().zip(ys) {
                let row = &self.values[((grid * nx + x) * ny + y) * nz..][..nz];
                if let Some(run) = row[zs[0]..].first_chunk::<ORDER>() {
                    for k in 0..ORDER {
                        out[k] = run[k].into();
                    }
                } else {
                    for k in 0..ORDER {
                        out[k] = row[zs[k]].into();
                    }
                }
            }
        }
        patch
    }
}

/// Adds an atom's contributions to the counts of some planes.
#[inline(always)]
fn add_atom(
    atom: &Source,
    (spread, grid, bias): (Spread, usize, u64),
    [nx, ny, nz]: [usize; 3],
    planes: std::ops::Range<usize>,
    counts: &mut [u64],
) {
    let corner = atom.get(CORNER);
    let xs = points(corner[0], nx);
    if !xs.iter().any(|x| planes.contains(x)) {
        return;
    }
    let (ys, first_z, mut along_z) = (points(corner[1], ny), points(corner[2], nz)[0], [[0.0; 4]; ORDER]);
    for (k, spline) in along_z.iter_mut().enumerate() {
        *spline = atom.get(SPLINES.at(2 * ORDER + k));
    }
    for (k, x) in xs.into_iter().enumerate().filter(|(_, x)| planes.contains(x)) {
        for (row, y) in spread.rows(atom, grid, k).into_iter().zip(ys) {
            let counts = &mut counts[((x - planes.start) * ny + y) * (nz + HALO) + first_z..][..ORDER];
            for (count, spline) in counts.iter_mut().zip(along_z) {
                *count =
                    count.wrapping_add(spread.biased(atom, grid, row, spline).to_bits().wrapping_sub(bias));
            }
        }
    }
}
