//! A C interface to the public library, which `benchmarks/library.py` calls through ctypes.
//!
//! The text of a kernel or a stencil, and NumPy's arrays, go in; results come out. A function that can fail returns null or a message.
//! Text that is returned lasts until this thread's next call.

#![allow(unsafe_code)]

mod amoeba;
#[cfg(feature = "blst")]
mod blst_peer;
mod call;
mod curves;
mod fourier;
mod musr;
mod spectrometer;
mod stopwatch;

use call::{Call, Result, Work};
use isofold::{Boundary, DType, Kernel, Layout, Stencil, View};
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::{ptr, slice};

const MAX_AXES: usize = 32;

/// Where an array lies in host memory. Strides and the offset count elements.
#[repr(C)]
pub struct Strided {
    /// NumPy's name for the type, ended by a zero.
    dtype: [u8; 16],
    axes: usize,
    shape: [usize; MAX_AXES],
    strides: [isize; MAX_AXES],
    offset: usize,
    start: *const u8,
    bytes: usize,
}

impl Strided {
    fn layout(&self) -> Result<Layout> {
        let name = CStr::from_bytes_until_nul(&self.dtype)?.to_str()?;
        Ok(Layout {
            dtype: DType::from_name(name).ok_or_else(|| format!("unknown type {name}"))?,
            shape: self.shape.get(..self.axes).ok_or("too many axes")?.to_vec(),
            strides: self.strides[..self.axes].to_vec(),
            offset: self.offset,
            swapped: false,
        })
    }

    fn describe(&mut self, layout: &Layout, bytes: &[u8]) {
        let name = layout.dtype.name().as_bytes();
        self.dtype.fill(0);
        self.dtype[..name.len()].copy_from_slice(name);
        self.axes = layout.shape.len();
        self.shape[..self.axes].copy_from_slice(&layout.shape);
        self.strides[..self.axes].copy_from_slice(&layout.strides);
        (self.offset, self.start, self.bytes) = (layout.offset, bytes.as_ptr(), bytes.len());
    }
}

fn lend(text: &str) -> *const c_char {
    thread_local!(static LENT: RefCell<CString> = RefCell::default());
    LENT.set(CString::new(text.replace('\0', " ")).unwrap_or_default());
    LENT.with_borrow(|text| text.as_ptr())
}

fn status(work: impl FnOnce() -> Result<()>) -> *const c_char {
    work().map_or_else(|error| lend(&error.to_string()), |()| ptr::null())
}

/// Lines of three fields between tabs: `present`, an id and its name; or `missing`, a back end and the reason.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_devices() -> *const c_char {
    let found = isofold::devices();
    let line = |fields: [&str; 3]| fields.map(|field| field.replace(['\t', '\n'], " ")).join("\t") + "\n";
    let present = found.devices.iter().map(|device| line(["present", &device.id, &device.name]));
    let missing = found.unavailable.iter().map(|lack| line(["missing", &lack.backend, &lack.reason]));
    lend(&present.chain(missing).collect::<String>())
}

/// Opens a device and parses a kernel, whose arguments have the `names` between commas.
///
/// # Safety
/// The three strings must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bridge_open(
    device: *const c_char,
    threads: usize,
    kernel: *const c_char,
    names: *const c_char,
    call: &mut Option<Box<Call>>,
) -> *const c_char {
    // SAFETY: the caller passes C strings, which are not used after this function returns.
    let [device, kernel, names] = [device, kernel, names].map(|text| unsafe { CStr::from_ptr(text) });
    status(|| {
        let names: Vec<&str> = names.to_str()?.split_terminator(',').collect();
        let kernel = Kernel::parse(kernel.to_str()?, &names)?;
        *call = Some(Box::new(Call::open(device.to_str()?, threads, Work::Kernel(kernel))?));
        Ok(())
    })
}

/// The same for a stencil that is tested after `every` so many sweeps. The `texts` are its step, its test (which may
/// be empty), its boundary and the names.
///
/// # Safety
/// The five strings must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bridge_open_stencil(
    device: *const c_char,
    threads: usize,
    texts: &[*const c_char; 4],
    every: u64,
    call: &mut Option<Box<Call>>,
) -> *const c_char {
    let [step, until, boundary, names] = *texts;
    // SAFETY: the caller passes C strings, which are not used after this function returns.
    let texts = [device, step, until, boundary, names].map(|text| unsafe { CStr::from_ptr(text) });
    status(|| {
        let [device, step, until, boundary, names] = texts.map(CStr::to_str);
        let names: Vec<&str> = names?.split_terminator(',').collect();
        let stencil = Stencil::parse(step?, Some(until?).filter(|text| !text.is_empty()), &names)?
            .with_boundary(boundary?.parse::<Boundary>()?)
            .with_check_every(every);
        *call = Some(Box::new(Call::open(device?, threads, Work::Stencil(Some(stencil)))?));
        Ok(())
    })
}

/// Adds the next argument, where it lies or as a copy on the device.
///
/// # Safety
/// The array's bytes must be readable, and stay unchanged until the call is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bridge_bind(call: &mut Call, array: &Strided, upload: bool) -> *const c_char {
    // SAFETY: the caller keeps these bytes for as long as `call`, which alone holds the slice.
    let bytes = unsafe { slice::from_raw_parts(array.start, array.bytes) };
    status(|| call.bind(View::from_bytes(bytes, array.layout()?)?, upload))
}

/// Adds a copy of a dense `uint8` array as the next argument, in the host memory that suits the device best.
///
/// # Safety
/// The array's bytes must be readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bridge_stage(call: &mut Call, array: &Strided) -> *const c_char {
    // SAFETY: the caller vouches for these bytes, which are not used after this function returns.
    let bytes = unsafe { slice::from_raw_parts(array.start, array.bytes) };
    status(|| match array.layout()? {
        layout if layout.is_dense() && layout.size() == bytes.len() => call.stage(&layout.shape, bytes),
        _ => Err("only dense bytes can be staged".into()),
    })
}

/// Adds a number as the next argument.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_bind_number(call: &mut Call, value: f64) -> *const c_char {
    call.bind_number(value);
    ptr::null()
}

/// Runs the kernel to its end.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_run(call: &mut Call) -> *const c_char {
    status(|| call.run())
}

/// Takes `sweeps` sweeps of the stencil, and gives the `seconds` of those after the first `lead`. The results are its
/// fields, and then the residual if a sweep was tested.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_iterate(
    call: &mut Call,
    lead: u64,
    sweeps: u64,
    seconds: &mut f64,
) -> *const c_char {
    status(|| call.iterate(lead, sweeps).map(|elapsed| *seconds = elapsed.as_secs_f64()))
}

/// Runs the stencil on each argument in turn, through a farm. The results are dropped as they come, unless `keep` is set.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_stream(call: &mut Call, keep: bool) -> *const c_char {
    status(|| call.stream(keep))
}

/// Brings a result of the last run to the host, where it stays until the call is next used.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_fetch(call: &mut Call, number: usize, array: &mut Strided) -> *const c_char {
    status(|| call.fetch(number).map(|(layout, bytes)| array.describe(&layout, bytes)))
}

/// Frees the work, its uploads and its results.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_close(call: Option<Box<Call>>) {
    drop(call);
}
