//! A System XML goes in; a context that evaluates it comes out.

use crate::status;
use isofold::Device;
use isofold_amoeba::{Context, Precision};
use std::ffi::{CStr, c_char};
use std::path::Path;
use std::slice;

/// A system on a device.
pub struct Amoeba(Context);

/// Reads a system, and sets it up.
///
/// # Safety
/// Both strings must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amoeba_open(
    device: *const c_char,
    threads: usize,
    path: *const c_char,
    mixed: bool,
    amoeba: &mut Option<Box<Amoeba>>,
) -> *const c_char {
    // SAFETY: the caller passes C strings, which are not used after this function returns.
    let [device, path] = [device, path].map(|text| unsafe { CStr::from_ptr(text) });
    status(|| {
        let device = Device::open(device.to_str()?)?.with_threads(threads);
        let system = isofold_amoeba_formats::read_system(Path::new(path.to_str()?))?.system;
        let precision = if mixed { Precision::Mixed } else { Precision::Double };
        *amoeba = Some(Box::new(Amoeba(Context::new(&device, &system, precision)?)));
        Ok(())
    })
}

/// Evaluates it with no guess. It copies the forces out only if there is room for them.
///
/// # Safety
/// `positions`, and `forces` unless it is null, must have three numbers for each of `atoms`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amoeba_run(
    amoeba: &mut Amoeba,
    positions: *const [f64; 3],
    atoms: usize,
    forces: *mut [f64; 3],
) -> *const c_char {
    status(|| {
        // SAFETY: the caller vouches for the positions.
        let found = amoeba.0.evaluate(unsafe { slice::from_raw_parts(positions, atoms) }, None)?;
        if !forces.is_null() {
            // SAFETY: the caller vouches for the room.
            unsafe { slice::from_raw_parts_mut(forces, atoms) }.copy_from_slice(&found.forces);
        }
        Ok(())
    })
}

/// Frees a context.
#[unsafe(no_mangle)]
pub extern "C" fn amoeba_close(amoeba: Option<Box<Amoeba>>) {
    drop(amoeba);
}
