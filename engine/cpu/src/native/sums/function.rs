//! The nodes of a round go in, and a function that runs them over some lanes of some steps comes out.
//!
//! Its arguments are the table of addresses in `rdi`, the frame in `rsi`, and the output in `rdx`, as System V has
//! it. The output then moves to `rcx`, and `rax` counts the bytes of a row.

use super::frame::{self, ARGUMENTS, HELD, SAVED};
use super::node::Node;
use super::registers::{Allocator, Detour, entry};
use super::unroll::Round;
use super::{Layout, STEP, STEP_ROWS};
use crate::native::LINE;
use crate::native::x86::{Address, Assembler, General, Opcode, Place, RAX, RCX, RDI, RDX, RSI, Vector};
use isofold_graph::plan::{LANES, TILE};

/// How many bytes should be on their way, over all streams.
const AHEAD: usize = 8192;
/// The registers that a function must give back as it found them, and those that it need not.
const KEPT: [u8; 6] = [3, 5, 12, 13, 14, 15];
const SCRATCH: [u8; 9] = [8, 9, 10, 11, RAX.0, RCX.0, RDX.0, RSI.0, RDI.0];

/// How streams are fetched before they are read.
#[derive(Clone, Copy)]
pub(super) struct Fetch {
    /// In bytes.
    ahead: usize,
    /// Whether into the first-level cache, and not only the second.
    near: bool,
}

impl Fetch {
    /// The rows of a step, and the steps of a narrow strip, are read side by side. So all of the next step must be on
    /// its way, or all of the next tile.
    pub fn new(inputs: &[Layout], strip: usize, size: usize) -> Fetch {
        if strip < LANES {
            return Fetch { ahead: TILE * size, near: false };
        }
        let streams = inputs.iter().filter(|layout| layout.is_stream()).count();
        Fetch { ahead: (AHEAD / streams.max(1) / LINE * LINE).max(STEP * size), near: true }
    }
}

pub(super) struct Function<'a> {
    pub nodes: &'a [Node],
    pub round: Round,
    pub inputs: &'a [Layout],
    /// The bytes of the output from one step to the next.
    pub pitch: usize,
    pub fetch: Fetch,
}

impl Function<'_> {
    /// The frame has `taken` bytes in use. Returns how many it needs.
    pub fn emit(&self, out: &mut Assembler, taken: usize) -> usize {
        let pointers = self.pointers();
        KEPT.into_iter().for_each(|register| out.push(General(register)));
        out.mov(RCX, Place::Register(RDX.0));
        let step = out.bytes.len();
        for (input, pointer) in pointers.iter().enumerate() {
            pointer.iter().for_each(|&pointer| out.mov(pointer, entry(input)));
        }
        out.mov(RAX, frame::at(frame::START));
        let (round, bytes) = (out.bytes.len(), self.round.columns * self.round.vector);
        // A round takes a piece of each row, and fetches as much in the order of memory.
        for (layout, &pointer) in self.inputs.iter().zip(&pointers) {
            let Some(base) = pointer.filter(|_| layout.is_stream()) else { continue };
            for line in (0..STEP_ROWS * bytes).step_by(LINE) {
                let offset = (self.fetch.ahead + line) as i32;
                out.prefetch(self.fetch.near, Address { base, scale: STEP_ROWS, offset });
            }
        }
        let mut allocator = Allocator::new(out, self.nodes, self.round.ways(), &pointers, taken);
        allocator.run();
        let Allocator { frame_len, detours, .. } = allocator;
        out.close_loop(round, RAX, bytes as i32, frame::at(frame::END));
        out.add(RCX, self.pitch as i32);
        out.close_loop(step, RDI, 8, frame::at(frame::LAST));
        KEPT.into_iter().rev().for_each(|register| out.pop(General(register)));
        out.leave();
        detours.iter().for_each(|detour| self.detour(out, detour));
        frame_len
    }

    /// The register for each input's address, as far as they go. Streams come first, and broadcast values last.
    fn pointers(&self) -> Vec<Option<General>> {
        let mut order: Vec<usize> = (0..self.inputs.len()).collect();
        order.sort_by_key(|&input| (!self.inputs[input].is_stream(), self.inputs[input].broadcast));
        let mut pointers = vec![None; order.len()];
        for (input, &register) in order.into_iter().zip(SCRATCH[..4].iter().chain(&KEPT)) {
            pointers[input] = Some(General(register));
        }
        pointers
    }

    /// Calls the mender with the summer, the held arguments, the function's number and the bytes of its result.
    fn detour(&self, out: &mut Assembler, detour: &Detour) {
        let saved = |register: Vector| frame::at(SAVED + usize::from(register) * LINE);
        out.land(detour.jump);
        detour.live.iter().for_each(|&register| out.vector(Opcode::STORE, register, 0, saved(register)));
        // With the return address and the kept registers, these leave the stack aligned to 16 bytes.
        SCRATCH.into_iter().for_each(|register| out.push(General(register)));
        out.mov(RAX, frame::at(frame::MENDER));
        out.mov(RDI, frame::at(frame::SUMMER));
        out.add(RSI, ARGUMENTS as i32);
        out.set(RDX, detour.function as i32);
        out.set(RCX, (self.round.ways() * self.round.vector) as i32);
        out.call(RAX);
        SCRATCH.into_iter().rev().for_each(|register| out.pop(General(register)));
        detour.live.iter().for_each(|&register| out.vector(Opcode::LOAD, register, 0, saved(register)));
        for (way, &register) in detour.results.iter().enumerate() {
            out.vector(Opcode::LOAD, register, 0, frame::at(ARGUMENTS + 2 * HELD + way * self.round.vector));
        }
        out.jump(detour.jump);
    }
}
