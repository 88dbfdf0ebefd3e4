//! Runs machine code. Blocks go in and, once their lengths are checked, their addresses go to the code.

#![allow(unsafe_code)]

use super::{LINE, Loop, emit::emit, executable};
use bytemuck::cast_slice_mut;
use isofold_simd::{Block, Isa, Target};
use memmap2::Mmap;
use smallvec::SmallVec;
use std::ops::Range;

/// The System V convention is also to be had on other systems, but only for x86-64.
#[cfg(target_arch = "x86_64")]
type Function = unsafe extern "sysv64" fn(*const *mut u8, *const u8, usize, usize);
#[cfg(not(target_arch = "x86_64"))]
type Function = unsafe extern "C" fn(*const *mut u8, *const u8, usize, usize);

/// A compiled [`Loop`].
pub(crate) struct Routine {
    code: Mmap,
    /// The size of the results' elements.
    size: usize,
    /// That of each input's.
    sizes: Vec<usize>,
    /// The elements of a round: a power of two.
    round: usize,
    outputs: usize,
    constants: usize,
}

impl Routine {
    /// `None` if this processor or this system cannot have one.
    pub fn new(target: Target, body: &Loop<'_>) -> Option<Routine> {
        let (bytes, round) = match target.isa() {
            Isa::Avx2 => emit(body, false),
            Isa::Avx512 => emit(body, true),
            Isa::Scalar | Isa::Neon => return None,
        };
        Some(Routine {
            code: executable(&bytes)?,
            size: body.size(),
            sizes: body.inputs.iter().map(|&input| body.tape.dtype(input).size()).collect(),
            round,
            outputs: body.outputs.len(),
            constants: body.words.len() + Loop::MASKS,
        })
    }

    /// Lays out the values of the loop's words as [`run`](Self::run) needs them: a line of each.
    pub fn set_constants(&self, words: impl Iterator<Item = u64>, constants: &mut Block) {
        let sign = 1 << (8 * self.size - 1);
        let bits = sign | (sign - 1);
        for (line, word) in
            constants.room(self.constants * LINE).chunks_mut(LINE).zip(words.chain([sign, sign - 1, 1]))
        {
            cast_slice_mut(line).fill((word & bits) * (u64::MAX / bits));
        }
    }

    /// Computes the first `len` elements of each output from those of each input. Meanwhile it fetches as many from
    /// `soon`, which may be any address.
    pub fn run(
        &self,
        inputs: &[&[u8]],
        constants: &[u8],
        len: usize,
        soon: Option<usize>,
        scratch: &mut Block,
        outputs: &mut [&mut [u8]],
    ) {
        let (round, pitch, bytes) = (self.round, self.round * self.size, len * self.size);
        if len >= round {
            return self.rounds(inputs, constants, len, soon, outputs);
        }
        // A short block is padded with zeros, which are never slow to compute with.
        let (copies, results) =
            scratch.room((inputs.len() + outputs.len()) * pitch).split_at_mut(inputs.len() * pitch);
        copies.fill(0);
        for ((copy, input), size) in copies.chunks_mut(pitch).zip(inputs).zip(&self.sizes) {
            copy[..len * size].copy_from_slice(&input[..len * size]);
        }
        let mut results: SmallVec<[_; 4]> = results.chunks_mut(pitch).collect();
        self.rounds(
            &copies.chunks(pitch).collect::<SmallVec<[_; 8]>>(),
            constants,
            round,
            None,
            &mut results,
        );
        outputs
            .iter_mut()
            .zip(results)
            .for_each(|(output, result)| output[..bytes].copy_from_slice(&result[..bytes]));
    }

    /// The last round overlaps the one before it.
    fn rounds(
        &self,
        inputs: &[&[u8]],
        constants: &[u8],
        len: usize,
        soon: Option<usize>,
        outputs: &mut [&mut [u8]],
    ) {
        let round = self.round;
        assert!(inputs.len() == self.sizes.len() && outputs.len() == self.outputs);
        assert!(constants.len() >= self.constants * LINE && (round..usize::MAX / LINE).contains(&len));
        let mut blocks = SmallVec::<[*mut u8; 32]>::new();
        inputs
            .iter()
            .zip(&self.sizes)
            .for_each(|(input, size)| blocks.push(input[..len * size].as_ptr().cast_mut()));
        outputs.iter_mut().for_each(|output| blocks.push(output[..len * self.size].as_mut_ptr()));
        blocks.push(soon.map_or(blocks[inputs.len()], std::ptr::without_provenance_mut));
        let call = |elements: Range<usize>| {
            // SAFETY: the code is a function of this type, for an instruction set that a `Target` has vouched for. It
            // reads the constants and these elements of each input, and writes these of each output. They are one
            // round or several, and all the lengths were checked above. A prefetch cannot fault.
            unsafe {
                let function = std::mem::transmute::<*const u8, Function>(self.code.as_ptr());
                function(blocks.as_ptr(), constants.as_ptr(), elements.start, elements.end);
            }
        };
        let whole = len & !(round - 1);
        call(0..whole);
        if whole < len {
            call(len - round..len);
        }
    }
}
