//! A block of gated voltages goes in; the records of a stream that repeats it come out.

use crate::status;
use isofold::Device;
use isofold_spectrometer::{Encoding, Heaps, Pin, Products, Record, Settings, Spectrometer, Stream};
use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::Arc;

const HEAP_SAMPLES: usize = 4096;

/// What to compute, and where the block lies.
#[repr(C)]
pub struct Work {
    bits: usize,
    polarisations: usize,
    length: usize,
    frames: u64,
    block: *const u8,
    block_bytes: usize,
    /// In host memory that a GPU reads directly, as it does a ring's.
    pinned: bool,
    resident: bool,
}

/// A spectrometer, with the block that it is fed and its latest record.
pub struct Receiver {
    spectrometer: Spectrometer,
    /// `None` where the device keeps it.
    block: Option<Arc<Vec<u8>>>,
    _pin: Option<Pin>,
    latest: Record,
}

/// Prepares a spectrometer, with a copy of the block. Two polarisations give Stokes parameters.
///
/// # Safety
/// `device` must end in a zero, and the block's bytes must be readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spectrometer_open(
    device: *const c_char,
    threads: usize,
    work: &Work,
    receiver: &mut Option<Box<Receiver>>,
) -> *const c_char {
    // SAFETY: the caller vouches for both, and neither is used after this function returns.
    let (device, bytes) =
        unsafe { (CStr::from_ptr(device), slice::from_raw_parts(work.block, work.block_bytes)) };
    status(|| {
        let device = Device::open(device.to_str()?)?.with_threads(threads);
        let encoding =
            [Encoding::I8, Encoding::I10, Encoding::I12].into_iter().find(|e| e.bits() == work.bits);
        let mut stream = Stream::new(encoding.ok_or("samples have 8, 10 or 12 bits")?, work.polarisations);
        stream.heaps = Some(Heaps::new(bytes.len(), HEAP_SAMPLES * work.bits / 8));
        let mut settings = Settings::new(stream, work.length, work.frames);
        if work.polarisations == 2 {
            settings.products = Products::Stokes;
        }
        let mut spectrometer = Spectrometer::new(&device, &settings)?;
        let block = (!work.resident).then(|| Arc::new(bytes.to_vec()));
        let _pin = match &block {
            Some(block) if work.pinned => {
                Some(Pin::new(&device, block.clone()).ok_or("cannot pin the block")?)
            }
            Some(_) => None,
            None => spectrometer.keep(bytes.to_vec()).map(|()| None)?,
        };
        *receiver = Some(Box::new(Receiver { spectrometer, block, _pin, latest: Record::default() }));
        Ok(())
    })
}

/// Pushes the block so many times, and waits until every record is on the host.
#[unsafe(no_mangle)]
pub extern "C" fn spectrometer_run(receiver: &mut Receiver, blocks: usize) -> *const c_char {
    let Receiver { spectrometer, block, latest, .. } = receiver;
    let mut spent = None;
    status(|| {
        for turn in 0..=blocks {
            let mut take = |record| spent = Some(std::mem::replace(latest, record));
            match block {
                _ if turn == blocks => spectrometer.flush(&mut take)?,
                Some(bytes) => spectrometer.push(bytes, &mut take)?,
                None => spectrometer.push_kept(&mut take)?,
            }
            spent.take().into_iter().for_each(|record| spectrometer.recycle(record));
        }
        Ok(())
    })
}

/// Gives the spectra of the latest record, which stay until the next run, and returns their count of floats.
#[unsafe(no_mangle)]
pub extern "C" fn spectrometer_latest(receiver: &Receiver, spectra: &mut *const f32) -> usize {
    *spectra = receiver.latest.spectra.as_ptr();
    receiver.latest.spectra.len()
}

/// Frees a spectrometer.
#[unsafe(no_mangle)]
pub extern "C" fn spectrometer_close(receiver: Option<Box<Receiver>>) {
    drop(receiver);
}
