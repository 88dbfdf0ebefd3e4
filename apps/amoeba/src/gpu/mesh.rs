//! PME's grids on a GPU, and the transforms that join the queue of the terms.

use crate::ewald::{Ewald, Transforms};
use crate::{Cell, Result};
use isofold::Device;
use isofold_drivers::{Buffer, Gpu, Queue};
use isofold_fft::{Complex, Float, Queued};

pub(super) struct Grids<F: Float> {
    /// Fixed-point sums. They are zeros between spreads.
    pub counts: Buffer,
    /// Each grid's charge, and then its potential.
    pub values: Buffer,
    spectra: Buffer,
    device: Device,
    most: usize,
    transforms: Transforms<F>,
    /// For the last box.
    forward: Option<(Cell, Queued<F, Complex<F>>)>,
    inverse: Queued<Complex<F>, F>,
}

impl<F: Float> Grids<F> {
    pub fn new(device: &Device, gpu: &Gpu, queue: &Queue, ewald: &Ewald, most: usize) -> Result<Self> {
        let (transforms, counts) = (ewald.transforms::<F>(device)?, gpu.buffer(8 * most * ewald.points())?);
        queue.fill(&counts, 0..counts.len(), 0)?;
        Ok(Grids {
            counts,
            values: gpu.buffer(size_of::<F>() * most * ewald.points())?,
            spectra: gpu.buffer(2 * size_of::<F>() * most * transforms.forward.output_len())?,
            device: device.clone(),
            most,
            forward: None,
            inverse: transforms.inverse.clone().queued(most)?,
            transforms,
        })
    }

    /// Gets ready for a box. The queue must be idle.
    pub fn prepare(&mut self, ewald: &Ewald, cell: &Cell) -> Result<()> {
        if self.forward.as_ref().is_none_or(|(known, _)| known != cell) {
            self.forward =
                Some((*cell, ewald.weighed(&self.device, &self.transforms, cell)?.queued(self.most)?));
        }
        Ok(())
    }

    pub fn convolve(&mut self, queue: &Queue, grids: usize) -> Result<()> {
        self.forward.as_mut().expect("a box").1.enqueue(queue, grids, &self.values, &self.spectra)?;
        Ok(self.inverse.enqueue(queue, grids, &self.spectra, &self.values)?)
    }
}
