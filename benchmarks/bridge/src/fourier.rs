//! A batch of grids goes in; their forward transforms come out.

use crate::call::Result;
use crate::status;
use bytemuck::{cast_slice, cast_slice_mut};
use isofold::{Array, Device};
use isofold_fft::{Complex, Float, Plan, Value};
use std::ffi::{CStr, c_char};
use std::slice;

/// What to transform, and where its bytes lie.
#[repr(C)]
pub struct Batch {
    /// The number of grids, then the `axes` of one.
    shape: [usize; 4],
    axes: usize,
    real: bool,
    double: bool,
    input: *const u8,
    input_bytes: usize,
    output: *mut u8,
    output_bytes: usize,
}

/// Runs a plan once. A GPU's results stay there, unless it is told to fetch them.
pub struct Fourier(Box<dyn FnMut(bool) -> Result<()>>);

type Arrays = (&'static [u8], &'static mut [u8]);

fn bind<I: Value<Real = T>, T: Float>(
    plan: Plan<I, Complex<T>>,
    device: &Device,
    shape: &[usize],
    (input, output): Arrays,
) -> Result<Fourier> {
    if device.counters().is_none() {
        return Ok(Fourier(Box::new(move |_| Ok(plan.run(cast_slice(input), cast_slice_mut(output))?))));
    }
    let resident = device.upload(&Array::new(cast_slice::<_, T>(input).to_vec(), shape)?)?;
    Ok(Fourier(Box::new(move |fetch| {
        let results = plan.run_array(&resident)?;
        if fetch {
            cast_slice_mut(output).copy_from_slice(&results.to_vec::<T>()?);
        }
        Ok(())
    })))
}

fn plan<T: Float>(device: &Device, batch: &Batch, arrays: Arrays) -> Result<Fourier> {
    let shape = &batch.shape[..=batch.axes];
    match batch.real {
        true => bind(Plan::<T, _>::rfft(device, &shape[1..])?, device, shape, arrays),
        false => {
            bind(Plan::<Complex<T>, _>::fft(device, &shape[1..])?, device, &[shape, &[2]].concat(), arrays)
        }
    }
}

/// Makes a plan. A GPU gets a copy of the input.
///
/// # Safety
/// `device` must end in a zero. The two arrays must outlive the result, and not be used during its runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fourier_open(
    device: *const c_char,
    threads: usize,
    batch: &Batch,
    fourier: &mut Option<Box<Fourier>>,
) -> *const c_char {
    // SAFETY: the caller vouches for all three.
    let (device, arrays) = unsafe {
        let input = slice::from_raw_parts(batch.input, batch.input_bytes);
        (CStr::from_ptr(device), (input, slice::from_raw_parts_mut(batch.output, batch.output_bytes)))
    };
    status(|| {
        let device = Device::open(device.to_str()?)?.with_threads(threads);
        let make = if batch.double { plan::<f64> } else { plan::<f32> };
        *fourier = Some(Box::new(make(&device, batch, arrays)?));
        Ok(())
    })
}

/// Transforms the batch, and waits for that.
#[unsafe(no_mangle)]
pub extern "C" fn fourier_run(fourier: &mut Fourier, fetch: bool) -> *const c_char {
    status(|| fourier.0(fetch))
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub extern "C" fn fourier_close(fourier: Option<Box<Fourier>>) {
    drop(fourier);
}
