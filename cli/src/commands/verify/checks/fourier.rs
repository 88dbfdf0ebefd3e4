//! The checks of Fourier transforms.

use super::super::inputs::ordinaries;
use super::{Check, Results, Set, labelled};
use isofold::{Device, Result};
use isofold_fft::{Complex, Float, Plan};

/// Smooth, prime, longer than one kernel takes, and with several axes.
const SHAPES: [&[usize]; 9] =
    [&[64], &[105], &[101], &[4096], &[60_000], &[1 << 18], &[3 << 20], &[22, 13], &[20, 18, 32]];
/// Smaller grids come in batches of about so many elements.
const BATCH: usize = 10_000;

fn batch(shape: &[usize]) -> Vec<usize> {
    [&[BATCH.div_ceil(shape.iter().product())], shape].concat()
}

fn real<T: Float>(device: &Device, shape: &[usize]) -> Result<Results> {
    let samples = ordinaries('x', T::DTYPE, &batch(shape))?;
    let channels = Plan::<T, Complex<T>>::rfft(device, shape)?.run_array(&samples)?;
    let back = Plan::<Complex<T>, T>::irfft(device, shape)?.run_array(&channels);
    Ok(vec![
        labelled(format!("{} rfft", T::DTYPE), Ok(channels))?,
        labelled(format!("{} irfft", T::DTYPE), back)?,
    ])
}

fn complex<T: Float>(device: &Device, shape: &[usize]) -> Result<Results> {
    let samples = ordinaries('z', T::DTYPE, &[batch(shape), vec![2]].concat())?;
    let channels = Plan::<Complex<T>, Complex<T>>::fft(device, shape)?.run_array(&samples)?;
    let back = Plan::<Complex<T>, Complex<T>>::ifft(device, shape)?.run_array(&channels);
    Ok(vec![
        labelled(format!("{} fft", T::DTYPE), Ok(channels))?,
        labelled(format!("{} ifft", T::DTYPE), back)?,
    ])
}

fn every_kind(shape: &'static [usize]) -> Check {
    let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
    let about = "all four transforms of this shape, in both widths";
    Check::new(format!("fft/{}", lengths.join("x")), Set::Long, about, move |device| {
        let kinds = [real::<f32>, complex::<f32>, real::<f64>, complex::<f64>];
        Ok(kinds.iter().map(|kind| kind(device, shape)).collect::<Result<Vec<_>>>()?.concat())
    })
}

pub fn checks() -> Vec<Check> {
    let usual = [
        Check::new("fft/float32", Set::Usual, "1,024 real samples, there and back", |on| {
            real::<f32>(on, &[1024])
        }),
        Check::new("fft/float64", Set::Usual, "210 complex samples, there and back", |on| {
            complex::<f64>(on, &[210])
        }),
    ];
    usual.into_iter().chain(SHAPES.map(every_kind)).map(Check::on_one_device).collect()
}
