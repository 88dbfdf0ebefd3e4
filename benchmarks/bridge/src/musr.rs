//! A `.msr` file goes in; its points, its objective and its fit come out.

use crate::status;
use isofold::Device;
use isofold_musr::{Constants, Fit, Options, Recipe, Setup, Simulation, View};
use std::ffi::{CStr, c_char};
use std::slice;

/// Loads a fit with the constants from before 2022. Unless `bins` is 0, its counts are simulated.
///
/// # Safety
/// The two strings must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn musr_open(
    device: *const c_char,
    threads: usize,
    path: *const c_char,
    bins: usize,
    bin_ns: f64,
    fit: &mut Option<Box<Fit>>,
) -> *const c_char {
    // SAFETY: the caller passes C strings, which are not used after this function returns.
    let [device, path] = [device, path].map(|text| unsafe { CStr::from_ptr(text) });
    status(|| {
        let (device, setup) =
            (Device::open(device.to_str()?)?.with_threads(threads), Setup::read(path.to_str()?)?);
        let (mut options, mut recipe) = (Options::default(), Recipe::default());
        options.constants = Constants::Before2022;
        (recipe.bins, recipe.bin_ns) = (Some(bins), Some(bin_ns));
        *fit = Some(Box::new(match bins {
            0 => Fit::new(&setup, &device, &options)?,
            _ => Simulation::new(&setup, &Device::open("cpu")?, &options, &recipe)?.fit(&device, &options)?,
        }));
        Ok(())
    })
}

/// Calls `take` for each RUN block, with its length and its times, values and errors.
#[unsafe(no_mangle)]
pub extern "C" fn musr_points(
    fit: &mut Fit,
    take: extern "C" fn(usize, *const f64, *const f64, *const f64),
) -> *const c_char {
    status(|| {
        for curve in fit.curves(&View::default())? {
            take(curve.x.len(), curve.x.as_ptr(), curve.y.as_ptr(), curve.error.as_ptr());
        }
        Ok(())
    })
}

/// Gives the objective at these values, or else at the minimum that MIGRAD finds from them and leaves there.
///
/// # Safety
/// `values` must point to `count` numbers that nothing else uses meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn musr_objective(
    fit: &mut Fit,
    values: *mut f64,
    count: usize,
    minimise: bool,
    objective: &mut f64,
) -> *const c_char {
    // SAFETY: the caller lends these numbers until this function returns.
    let values = unsafe { slice::from_raw_parts_mut(values, count) };
    status(|| {
        fit.set_values(values)?;
        *objective = match minimise.then(|| fit.migrad()).transpose()? {
            None => fit.value()?,
            Some(report) if report.converged => report.value,
            Some(_) => return Err("the fit did not converge".into()),
        };
        values.copy_from_slice(fit.values());
        Ok(())
    })
}

/// Frees a fit.
#[unsafe(no_mangle)]
pub extern "C" fn musr_close(fit: Option<Box<Fit>>) {
    drop(fit);
}
