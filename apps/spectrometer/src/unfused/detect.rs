//! One frame's spectra go in, and their terms are added to a sum. Each term is rounded first.

use crate::backend::Job;
use isofold_fft_order::Complex;

/// `spectra` has each polarisation's channels in turn.
#[inline(always)]
pub(super) fn add_frame(job: &Job, spectra: &[Complex<f32>], whole: bool, sum: &mut [f32]) {
    let power = |z: &Complex<f32>| z.re.mul_add(z.re, z.im * z.im);
    let (mut planes, scale) = (sum.chunks_exact_mut(job.channels()), job.kurtosis_scale());
    let mut plane = || planes.next().expect("a plane for each term");
    for x in spectra.chunks_exact(job.channels()) {
        add(plane(), x.iter().map(power));
    }
    if job.cross {
        let (x, y) = spectra.split_at(job.channels());
        add(plane(), x.iter().zip(y).map(|(x, y)| x.re.mul_add(y.re, x.im * y.im)));
        add(plane(), x.iter().zip(y).map(|(x, y)| x.re.mul_add(y.im, -(x.im * y.re))));
    }
    for x in spectra.chunks_exact(job.channels()).filter(|_| job.kurtosis && whole) {
        let scaled = x.iter().map(|z| power(z) * scale);
        add(plane(), scaled.clone());
        add(plane(), scaled.map(|q| q * q));
    }
}

#[inline(always)]
pub(super) fn add(sums: &mut [f32], terms: impl Iterator<Item = f32>) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
