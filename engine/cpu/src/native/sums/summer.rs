//! Compiles and runs the code. The inputs of a tile go in and, once their lengths are checked, their addresses go to
//! the code. For one *strip* of lanes at a time, each sum's value for each step comes out.

#![allow(unsafe_code)]

use super::frame::{self, Frame, HELD};
use super::function::{Fetch, Function};
use super::lower::{Word, lower};
use super::unroll::{Round, WAYS, unroll};
use super::{Layout, STEP, STEP_ROWS, STEPS, Terms};
use crate::native::x86::Assembler;
use crate::native::{LINE, executable};
use crate::schedule::power_of_two_below;
use bytemuck::cast_slice_mut;
use isofold_graph::plan::{LANES, ROWS, TILE};
use isofold_simd::{Block, Isa, Kernel, Target};
use isofold_types::DType;
use memmap2::Mmap;
use std::marker::PhantomData;
use std::ops::Range;

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*const usize, *mut u8, *mut u8);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*const usize, *mut u8, *mut u8);

/// Longer code would take more time to compile than it is likely to save.
const MOST_NODES: usize = 5000;
/// The widest strip of a line that is shorter than a row. What the last strip lacks is computed in vain.
const SHORT_STRIP: usize = 32;

/// Compiled [`Terms`].
pub(crate) struct Summer {
    target: Target,
    dtype: DType,
    /// The function for whole steps, if a line has any, and then the one for the rest of a line.
    code: Mmap,
    /// Where the second starts.
    rest: usize,
    words: Vec<Word>,
    /// Each input, and for each of its rows the least and the greatest start of any up to that one.
    inputs: Vec<(Layout, [(i32, i32); ROWS])>,
    len: usize,
    frame_len: usize,
    /// The lanes of a strip: a power of two.
    pub strip: usize,
    /// The bytes of a strip of every sum, and those from one step's to the next one's.
    pub bytes: usize,
    pub pitch: usize,
    /// The operations for one element.
    pub operations: usize,
}

impl Summer {
    /// The steps of a strip may take `cache` bytes. `None` if this processor or this system can have no code.
    pub fn new(target: Target, terms: Terms<'_>, cache: usize) -> Option<Summer> {
        let (len, size, sums) = (terms.len, terms.dtype.size(), terms.sums.len());
        let wide = matches!(target.isa(), Isa::Avx2 | Isa::Avx512).then_some(target.isa() == Isa::Avx512)?;
        let lowered = Some(lower(&terms)).filter(|lowered| lowered.nodes.len() + sums <= MOST_NODES)?;
        let mut out =
            Assembler { bytes: Vec::with_capacity(64 * lowered.nodes.len()), wide, double: size == 8 };
        let (vector, widest) = (out.vector_bytes(), if len < LANES { SHORT_STRIP } else { LANES });
        let fitting = cache / ((len.div_ceil(STEP).min(STEPS) + 1) * sums * size);
        let strip = power_of_two_below(fitting).clamp(vector / size, widest);
        // The extra line keeps the steps out of each other's sets of the cache.
        let pitch = (sums * strip * size).next_multiple_of(LINE) + LINE;
        let fetch = Fetch::new(&terms.inputs, strip, size);
        let taken = (frame::WORDS + 8 * lowered.words.len()).next_multiple_of(LINE);
        let (mut frame_len, mut rest) = (taken, 0);
        for elements in [if len >= STEP { STEP } else { 0 }, len % STEP] {
            rest = out.open_loop();
            if elements > 0 {
                let rows = elements.div_ceil(LANES);
                let columns = (WAYS / rows).min(strip * size / vector);
                let round = Round { rows, columns, ragged: !elements.is_multiple_of(LANES), vector };
                let nodes = &unroll(&terms, &lowered, round, strip * size);
                let function = Function { nodes, round, inputs: &terms.inputs, pitch, fetch };
                frame_len = frame_len.max(function.emit(&mut out, taken));
            }
        }
        Some(Summer {
            target,
            dtype: terms.dtype,
            code: executable(&out.bytes)?,
            rest,
            inputs: terms.inputs.into_iter().map(|layout| (layout.clone(), extremes(&layout))).collect(),
            len,
            frame_len,
            strip,
            bytes: sums * strip * size,
            pitch,
            operations: lowered.nodes.iter().filter(|node| !node.is_leaf()).count(),
            words: lowered.words,
        })
    }

    /// Starts a run, in which the tape's words have these values.
    pub fn start(&self, frame: &mut Frame, words: &[u64]) {
        let (bytes, real) = (frame.bytes.room(self.frame_len), self.len % LANES * self.dtype.size());
        bytes[frame::REAL..][..real].fill(0xFF);
        for (place, word) in cast_slice_mut(&mut bytes[frame::WORDS..]).iter_mut().zip(&self.words) {
            *place = match *word {
                Word::Const(bits) => bits,
                Word::Given(word) => words[word],
                Word::Mask(word) => words[word].wrapping_neg(),
            };
        }
        frame.table.resize(self.inputs.len(), [0; STEPS]);
        frame.padded.resize(self.inputs.len(), Block::default());
    }

    /// Makes ready for the tile that starts at element `first` of a line. `input` gives an input's buffer, and the
    /// place in it of the tile's first element.
    pub fn tile<'a>(
        &'a self,
        frame: &'a mut Frame,
        first: usize,
        mut input: impl FnMut(usize) -> (&'a [u8], usize),
    ) -> Tile<'a> {
        let (len, size) = (TILE.min(self.len - first), self.dtype.size());
        assert!(first.is_multiple_of(TILE) && first < self.len && frame.bytes.len() >= self.frame_len);
        let lanes = LANES.min(len.next_multiple_of(self.strip));
        let (rows, whole) = (len.div_ceil(LANES), len / STEP);
        for (number, (layout, extremes)) in self.inputs.iter().enumerate() {
            let ((buffer, start), table) = (input(number), &mut frame.table[number]);
            let holds = |rows: usize| {
                let (least, most) = extremes[rows - 1];
                let end = most as usize + if layout.broadcast { 1 } else { lanes };
                start >= least.unsigned_abs() as usize && start.saturating_add(end) <= buffer.len() / size
            };
            let address = buffer.as_ptr().expose_provenance().wrapping_add(start.wrapping_mul(size));
            *table = layout.steps.map(|step| address.wrapping_add_signed(step as isize * size as isize));
            if !holds(rows) {
                assert!(layout.is_stream() && len % STEP > 0 && (whole == 0 || holds(whole * STEP_ROWS)));
                let rest = &buffer[(start + layout.steps[whole] as usize) * size..][..len % STEP * size];
                table[whole] = pad(rest, size, frame.padded[number].room(STEP * size));
            }
        }
        Tile { summer: self, frame, len, strips: lanes / self.strip, inputs: PhantomData }
    }
}

/// For each row, the least and the greatest start of any row up to that one.
fn extremes(layout: &Layout) -> [(i32, i32); ROWS] {
    let (mut least, mut most) = (0, 0);
    std::array::from_fn(|row| {
        let start = layout.steps[row / STEP_ROWS] + layout.rows[row % STEP_ROWS];
        (least, most) = (least.min(start), most.max(start));
        (least, most)
    })
}

/// Fills a row or more with `values`, and then with real elements again, which take no rarer path than they do.
/// Returns its address.
fn pad(values: &[u8], size: usize, padded: &mut [u8]) -> usize {
    let (mut done, end) = (values.len(), values.len().next_multiple_of(LANES * size));
    padded[..done].copy_from_slice(values);
    while done < end {
        let more = done.min(end - done);
        padded.copy_within(..more, done);
        done += more;
    }
    padded.as_ptr().expose_provenance()
}

/// A tile whose inputs have been checked.
pub(crate) struct Tile<'a> {
    summer: &'a Summer,
    frame: &'a mut Frame,
    len: usize,
    /// The strips that have any real element.
    pub strips: usize,
    inputs: PhantomData<&'a [u8]>,
}

impl Tile<'_> {
    pub fn steps(&self) -> usize {
        self.len.div_ceil(STEP)
    }

    /// Writes a strip of each sum for each step. A lane with no real element gets -0.
    pub fn strip(&mut self, strip: usize, out: &mut [u8]) {
        let (summer, whole) = (self.summer, self.len / STEP);
        assert!(strip < self.strips && out.len() >= self.steps() * summer.pitch);
        let bytes = summer.strip * summer.dtype.size();
        for (entry, steps) in [(0, 0..whole), (summer.rest, whole..self.steps())] {
            if !steps.is_empty() {
                self.call(entry, strip * bytes..(strip + 1) * bytes, steps, out);
            }
        }
    }

    fn call(&mut self, entry: usize, row: Range<usize>, steps: Range<usize>, out: &mut [u8]) {
        let (summer, Frame { bytes, table, .. }) = (self.summer, &mut *self.frame);
        let (table, header): (_, &mut [usize]) =
            (table.as_ptr().cast::<usize>(), cast_slice_mut(&mut bytes[..LINE]));
        header[frame::START / 8] = row.start;
        header[frame::END / 8] = row.end;
        header[frame::LAST / 8] = table.wrapping_add(steps.end).addr();
        header[frame::MENDER / 8] = (mender as *const ()).expose_provenance();
        header[frame::SUMMER / 8] = std::ptr::from_ref(summer).expose_provenance();
        let out = out.as_mut_ptr().wrapping_add(steps.start * summer.pitch).wrapping_sub(row.start);
        // SAFETY: the code is a function of this type, for an instruction set that a `Target` has vouched for, and was
        // compiled for such steps. It uses `frame_len` bytes of the frame, reads these bytes of these steps' rows, and
        // writes less than `pitch` bytes for each step. `tile` and `strip` have checked all those lengths.
        unsafe {
            let function = std::mem::transmute::<*const u8, Entry>(summer.code[entry..].as_ptr());
            function(table.wrapping_add(steps.start), bytes.as_mut_ptr(), out);
        }
    }
}

/// What a detour calls: runs a compiled maths function on the arguments that the frame holds.
#[cfg(target_arch = "x86_64")]
extern "sysv64" fn mender(summer: &Summer, held: &mut [[u8; HELD]; 3], function: usize, bytes: usize) {
    summer.mend(held, function, bytes);
}

#[cfg(not(target_arch = "x86_64"))]
extern "C" fn mender(summer: &Summer, held: &mut [[u8; HELD]; 3], function: usize, bytes: usize) {
    summer.mend(held, function, bytes);
}

impl Summer {
    fn mend(&self, [a, b, result]: &mut [[u8; HELD]; 3], function: usize, bytes: usize) {
        let kernel = Kernel::maths(isofold_maths::Function::ALL[function], self.dtype);
        kernel.run(self.target, &[a, b], &mut result[..bytes]);
    }
}
