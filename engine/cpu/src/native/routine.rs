//! Runs machine code. Blocks go in and, once their lengths are checked, their addresses go to the code.

#![allow(unsafe_code)]

use super::{LINE, Loop, emit::emit};
use bytemuck::cast_slice_mut;
use isofold_simd::{Block, Isa, Target};
use isofold_types::DType;
use memmap2::{Mmap, MmapMut};
use smallvec::SmallVec;
use std::ops::Range;

/// The System V convention is also to be had on other systems, but only for x86-64.
#[cfg(target_arch = "x86_64")]
type Function = unsafe extern "sysv64" fn(*const *mut u8, *const u8, usize, usize);
#[cfg(not(target_arch = "x86_64"))]
type Function = unsafe extern "C" fn(*const *mut u8, *const u8, usize, usize);

/// A compiled [`Loop`].
pub(crate) struct Routine {
    /// Never writable while it is executable.
    code: Mmap,
    pub dtype: DType,
    inputs: usize,
    outputs: usize,
    words: usize,
}

impl Routine {
    /// `None` if this processor or this system cannot have one.
    pub fn new(target: Target, body: &Loop<'_>) -> Option<Routine> {
        let bytes = match target.isa() {
            Isa::Avx2 => emit(body, false),
            Isa::Avx512 => emit(body, true),
            Isa::Scalar | Isa::Neon => return None,
        };
        let mut code = MmapMut::map_anon(bytes.len()).ok()?;
        code.copy_from_slice(&bytes);
        let (inputs, outputs, words) = (body.inputs.len(), body.outputs.len(), body.words.len());
        Some(Routine { code: code.make_exec().ok()?, dtype: body.dtype(), inputs, outputs, words })
    }

    /// Lays out the values of the loop's words as [`run`](Self::run) needs them: a line of each.
    pub fn set_constants(&self, words: impl Iterator<Item = u64>, constants: &mut Block) {
        let sign = 1 << (8 * self.dtype.size() - 1);
        let lines = constants.room((self.words + Loop::MASKS) * LINE).chunks_mut(LINE);
        for (line, word) in lines.zip(words.chain([sign, sign - 1])) {
            cast_slice_mut(line).fill(if self.dtype == DType::F32 {
                word << 32 | word & 0xFFFF_FFFF
            } else {
                word
            });
        }
    }

    /// Computes the first `bytes` of each output from those of each input.
    pub fn run(
        &self,
        inputs: &[&[u8]],
        constants: &[u8],
        bytes: usize,
        scratch: &mut Block,
        outputs: &mut [&mut [u8]],
    ) {
        if bytes >= LINE {
            return self.lines(inputs, constants, bytes, outputs);
        }
        // A short block is padded with zeros, which are never slow to compute with.
        let (copies, results) =
            scratch.room((inputs.len() + outputs.len()) * LINE).split_at_mut(inputs.len() * LINE);
        copies.fill(0);
        copies
            .chunks_mut(LINE)
            .zip(inputs)
            .for_each(|(copy, input)| copy[..bytes].copy_from_slice(&input[..bytes]));
        let mut results: SmallVec<[_; 4]> = results.chunks_mut(LINE).collect();
        self.lines(&copies.chunks(LINE).collect::<SmallVec<[_; 32]>>(), constants, LINE, &mut results);
        outputs
            .iter_mut()
            .zip(results)
            .for_each(|(output, result)| output[..bytes].copy_from_slice(&result[..bytes]));
    }

    /// The last line overlaps the one before it.
    fn lines(&self, inputs: &[&[u8]], constants: &[u8], bytes: usize, outputs: &mut [&mut [u8]]) {
        assert!(inputs.len() == self.inputs && outputs.len() == self.outputs);
        assert!(constants.len() >= (self.words + Loop::MASKS) * LINE && bytes >= LINE);
        let mut blocks = SmallVec::<[*mut u8; 32]>::new();
        inputs.iter().for_each(|input| blocks.push(input[..bytes].as_ptr().cast_mut()));
        outputs.iter_mut().for_each(|output| blocks.push(output[..bytes].as_mut_ptr()));
        let call = |range: Range<usize>| {
            // SAFETY: the code is a function of this type, for an instruction set that a `Target` has vouched for. It
            // reads the constants and this range of each input, and writes this range of each output. The range is
            // one line or several, and all those lengths were checked above.
            unsafe {
                let function = std::mem::transmute::<*const u8, Function>(self.code.as_ptr());
                function(blocks.as_ptr(), constants.as_ptr(), range.start, range.end);
            }
        };
        call(0..bytes / LINE * LINE);
        if !bytes.is_multiple_of(LINE) {
            call(bytes - LINE..bytes);
        }
    }
}
