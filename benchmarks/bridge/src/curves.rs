//! A job on curve points goes in; a call that does it, with isofold or with blst, comes out.

use crate::call::Result;
use crate::status;
use isofold::{Array, Device};
use isofold_curves::{Check, Encoding, Group, Point, Selection, Table, progression};
use std::ffi::{CStr, c_char};
use std::slice;

/// The members of one committee.
pub const COMMITTEE: usize = 512;

/// What to do, and what the data then holds.
#[derive(Clone, Copy)]
pub enum Mode {
    /// A bitmap.
    Bitmap,
    /// Two bitmaps.
    Difference,
    /// Signed indices.
    Indices,
    /// Indices, and a sum for each committee of them.
    Committees,
    /// A scalar for each point.
    Msm,
    /// Nothing: the compressed points are decoded and checked.
    Keys,
}

/// Point i is `first` + i `step` times the generator.
#[repr(C)]
pub struct Job {
    /// Places in `Group::ALL` and in `Mode`.
    group: usize,
    mode: usize,
    points: usize,
    first: u64,
    step: u64,
    data: *const u32,
    data_limbs: usize,
    /// Whether the data is put on the device beforehand.
    resident: bool,
    peer: bool,
}

/// Does the job. If it is asked to, it gives the sum of all its results, in blst's layout.
pub type Run = Box<dyn FnMut(bool) -> Result<Vec<u8>>>;

/// A job that is ready.
pub struct Curves(Run);

fn ours(table: Table, mode: Mode, data: &[u32], resident: bool) -> Result<Run> {
    let (device, group) = (table.device().clone(), table.group());
    let parts = if let Mode::Difference = mode { data.chunks(data.len() / 2).collect() } else { vec![data] };
    let array =
        |part: &[u32]| if resident { device.upload(part) } else { Array::new(part.to_vec(), &[part.len()]) };
    let (arrays, indices) =
        (parts.into_iter().map(array).collect::<isofold::Result<Vec<_>>>()?, data.to_vec());
    let keys = if let Mode::Keys = mode { table.encode(Encoding::Zcash)? } else { Vec::new() };
    Ok(Box::new(move |wanted| {
        let sums = match mode {
            Mode::Bitmap => vec![table.sum(Selection::bitmap(&arrays[0]))?],
            Mode::Difference => vec![table.sum(Selection::difference(&arrays[0], &arrays[1]))?],
            Mode::Indices => vec![table.sum(Selection::indices(&arrays[0]))?],
            Mode::Committees => {
                table.sums(&indices.chunks(COMMITTEE).map(Selection::indices).collect::<Vec<_>>())?
            }
            Mode::Msm => vec![table.msm(&arrays[0])?],
            Mode::Keys => {
                let decoded = Table::decode_with(&device, group, Encoding::Zcash, &keys, Check::Keys)?;
                decoded.sums(&[Selection::all()][..usize::from(wanted)])?
            }
        };
        Ok(if wanted { Point::combine(group, &sums)?.encode(Encoding::Blst)? } else { Vec::new() })
    }))
}

#[cfg(not(feature = "blst"))]
fn theirs(_: &Table, _: Mode, _: &[u32]) -> Result<Run> {
    Err("the bridge was built without its feature blst".into())
}

#[cfg(feature = "blst")]
use crate::blst_peer::theirs;

/// Makes the points, and gets all ready.
///
/// # Safety
/// `device` must end in a zero, and the job's data must be readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn curves_open(
    device: *const c_char,
    threads: usize,
    job: &Job,
    curves: &mut Option<Box<Curves>>,
) -> *const c_char {
    // SAFETY: the caller vouches for both, which are not used after this function returns.
    let (device, data) = unsafe { (CStr::from_ptr(device), slice::from_raw_parts(job.data, job.data_limbs)) };
    status(|| {
        use Mode::{Bitmap, Committees, Difference, Indices, Keys, Msm};
        let (group, mode) =
            (Group::ALL[job.group], [Bitmap, Difference, Indices, Committees, Msm, Keys][job.mode]);
        let [first, step] = [job.first, job.step].map(|times| Point::generator(group).times(&times.into()));
        let points = progression(&Device::open("cpu")?, &first, &step, job.points)?;
        let run = if job.peer {
            theirs(&points, mode, data)?
        } else {
            let (device, bytes) =
                (Device::open(device.to_str()?)?.with_threads(threads), points.encode(Encoding::Blst)?);
            ours(
                Table::decode_with(&device, group, Encoding::Blst, &bytes, Check::None)?,
                mode,
                data,
                job.resident,
            )?
        };
        *curves = Some(Box::new(Curves(run)));
        Ok(())
    })
}

/// Does the job, and waits for it. With room for an `answer`, it puts that at the start.
#[unsafe(no_mangle)]
pub extern "C" fn curves_run(curves: &mut Curves, answer: Option<&mut [u8; 192]>) -> *const c_char {
    status(|| {
        let bytes = curves.0(answer.is_some())?;
        answer.into_iter().for_each(|answer| answer[..bytes.len()].copy_from_slice(&bytes));
        Ok(())
    })
}

/// Frees a job.
#[unsafe(no_mangle)]
pub extern "C" fn curves_close(curves: Option<Box<Curves>>) {
    drop(curves);
}
