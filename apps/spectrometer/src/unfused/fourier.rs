//! Frames go in, one after another; their spectra come out.

use crate::backend::Job;
use isofold::{Device, Result};
use isofold_fft::Plan;
use isofold_fft_order::reference::{self, Smooth};
use isofold_fft_order::{Complex, Norm};

/// Transforms any number of frames. A complex sample is two floats.
pub(crate) type Fourier = Box<dyn Fn(&[f32], &mut [Complex<f32>]) -> Result<()> + Send + Sync>;

/// The device's own FFT.
pub(crate) fn on_device(device: &Device, job: &Job) -> Result<Fourier> {
    if job.complex {
        let plan = Plan::<Complex<f32>, _>::fft(device, &[job.length])?;
        return Ok(Box::new(move |frames, spectra| plan.run(bytemuck::cast_slice(frames), spectra)));
    }
    let plan = Plan::<f32, _>::rfft(device, &[job.length])?;
    Ok(Box::new(move |frames, spectra| plan.run(frames, spectra)))
}

/// The definition, one element at a time.
pub(crate) fn by_definition(job: &Job) -> Fourier {
    let (job, smooth) = (job.clone(), job.shape.as_ref().map(Smooth::new));
    Box::new(move |frames, spectra| {
        let spectra = spectra.chunks_exact_mut(job.channels());
        for (x, spectrum) in frames.chunks_exact(job.length * job.parts()).zip(spectra) {
            spectrum.copy_from_slice(&match (&smooth, job.complex) {
                (Some(smooth), false) => smooth.real(x),
                (Some(smooth), true) => smooth.complex(bytemuck::cast_slice(x)),
                (None, false) => reference::rfft(&[job.length], Norm::Backward, x),
                (None, true) => reference::fft(&[job.length], Norm::Backward, bytemuck::cast_slice(x)),
            });
        }
        Ok(())
    })
}
