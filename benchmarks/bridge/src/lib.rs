//! A C interface to the public library, which `benchmarks/library.py` calls through ctypes.
//!
//! A kernel's text and NumPy's arrays go in; results come out. A function that can fail returns null or a message.
//! Text that is returned lasts until this thread's next call.

#![allow(unsafe_code)]

mod call;

use call::{Call, Result};
use isofold::{DType, Layout, View};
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
        *call = Some(Box::new(Call::open(device.to_str()?, threads, kernel.to_str()?, &names)?));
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

/// Runs the kernel to its end.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_run(call: &mut Call) -> *const c_char {
    status(|| call.run())
}

/// Brings a result of the last run to the host, where it stays until the call is next used.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_fetch(call: &mut Call, number: usize, array: &mut Strided) -> *const c_char {
    status(|| call.fetch(number).map(|(layout, bytes)| array.describe(&layout, bytes)))
}

/// Frees the kernel, its uploads and its results.
#[unsafe(no_mangle)]
pub extern "C" fn bridge_close(call: Option<Box<Call>>) {
    drop(call);
}
