//! Runs a tape on blocks. A region of the grid and blocks of inputs go in, and blocks of outputs come out.

mod batches;
mod chains;
mod code;
mod compile;
mod fused;
mod slots;
mod words;

pub(crate) use code::Code;
pub(crate) use compile::Grid;
pub(crate) use words::Words;

use crate::load::{Loaded, Loan, Region};
use crate::progress::Listener;
use code::{Action, Compute, Operand, Source, Step};
use isofold_simd::{Block, Chain, Runs, Target, fill, gather, patch};
use isofold_types::Scalar;
use smallvec::SmallVec;
use std::sync::Arc;

/// What every tape of a run may read. A buffer that is not yet written is empty.
#[derive(Clone, Copy)]
pub(crate) struct Memory<'a> {
    pub parameters: &'a [u64],
    pub buffers: &'a [&'a [u8]],
    pub listener: &'a Listener<'a>,
}

/// A short list that needs no allocation.
pub(crate) type Few<T> = SmallVec<[T; 8]>;

/// One thread's state for running a [`Code`].
pub(crate) struct Machine {
    target: Target,
    code: Arc<Code>,
    /// The most elements in a block.
    capacity: usize,
    words: Vec<u64>,
    /// The word that each splat's slot is filled with.
    splatted: Vec<Option<u64>>,
    /// Those of each routine.
    constants: Vec<Block>,
    slots: Vec<Block>,
    loaded: Vec<Loaded>,
    /// The round that each loop is in.
    rounds: Vec<u64>,
    /// The gaps of each mask in the next block.
    gaps: Vec<Vec<Runs>>,
    scratch: Block,
    /// The first inner element of the last block, and all its elements.
    first: usize,
    len: usize,
    /// The end of the elements that this thread is about to visit.
    end: usize,
    soon: Option<usize>,
}

impl Machine {
    pub fn new(target: Target, code: &Arc<Code>, capacity: usize) -> Machine {
        Machine {
            target,
            code: code.clone(),
            capacity,
            words: Vec::new(),
            splatted: vec![None; code.splats.len()],
            constants: vec![Block::default(); code.routines],
            slots: code.slot_sizes.iter().map(|size| Block::new(capacity * size)).collect(),
            loaded: code.accesses.iter().map(|_| Loaded::default()).collect(),
            rounds: vec![0; code.loops.len()],
            gaps: vec![Vec::new(); code.masks],
            scratch: Block::default(),
            first: 0,
            len: 0,
            end: 0,
            soon: None,
        }
    }

    /// Starts a run, by computing what is the same for all its elements.
    pub fn start(&mut self, memory: Memory<'_>) {
        self.code.words.evaluate(memory, &mut self.words);
        for step in &self.code.steps {
            if let Step::Fused(fused) = step {
                let words = fused.words.iter().map(|&word| self.words[word]);
                fused.routine.set_constants(words, &mut self.constants[fused.number]);
            }
        }
        for (splat, splatted) in self.code.splats.iter().zip(&mut self.splatted) {
            let word = self.words[splat.word];
            if splatted.replace(word) != Some(word) {
                let slot = &mut self.slots[splat.slot][..self.capacity * splat.dtype.size()];
                fill(self.target, Scalar::from_word(splat.dtype, word), slot);
            }
        }
    }

    /// Ends a run.
    pub fn stop(&mut self) {
        self.loaded.iter_mut().for_each(Loaded::clear);
    }

    /// Says that the next regions are consecutive, and end at this element. Loads may read ahead that far.
    pub fn expect(&mut self, end: usize) {
        self.end = end;
    }

    /// Names a block's worth of memory that machine code may fetch during the next run.
    pub fn fetch(&mut self, soon: Option<usize>) {
        self.soon = soon;
    }

    /// The gaps of each mask, to be set before a run.
    pub fn gaps(&mut self) -> &mut [Vec<Runs>] {
        &mut self.gaps
    }

    /// Runs the code on a region. An output that has a room is written there, and the others are left for
    /// [`output`](Self::output).
    pub fn run(
        &mut self,
        memory: Memory<'_>,
        region: &Region,
        inputs: &[&[u8]],
        rooms: &mut [Option<&mut [u8]>],
    ) {
        let Machine { target, code, words, constants, slots, loaded, rounds, gaps, scratch, .. } = self;
        let len = region.len();
        (self.first, self.len) = (region.inner.start, len);
        for (loaded, access) in loaded.iter_mut().zip(&code.accesses) {
            loaded.load(*target, access, memory, region, self.end);
        }
        let mut next = 0;
        while let Some(step) = code.steps.get(next) {
            next += 1;
            match *step {
                Step::Compute(ref compute) => {
                    let mut own = std::mem::take(&mut slots[compute.slot]);
                    let room = compute.output.and_then(|output| rooms.get_mut(output)?.as_deref_mut());
                    let count = compute.output.map_or(len, |output| code.outputs[output].len(len));
                    let out = &mut room.unwrap_or(&mut own)[..count * compute.size];
                    compute.run(*target, &Blocks { memory, slots, loaded, inputs, len }, words, scratch, out);
                    slots[compute.slot] = own;
                }
                Step::Fused(ref fused) => {
                    let mut own = SmallVec::<[Block; 4]>::new();
                    fused.results.iter().for_each(|&(slot, _)| own.push(std::mem::take(&mut slots[slot])));
                    let blocks = Blocks { memory, slots, loaded, inputs, len };
                    fused.run(&blocks, &constants[fused.number], self.soon.take(), scratch, &mut own, rooms);
                    fused.results.iter().zip(own).for_each(|(&(slot, _), own)| slots[slot] = own);
                }
                Step::Mend { mask, .. } if gaps[mask].is_empty() => {}
                Step::Mend { slot, from, mask, output } => {
                    let mut own = std::mem::take(&mut slots[slot]);
                    let out =
                        output.and_then(|output| rooms.get_mut(output)?.as_deref_mut()).unwrap_or(&mut own);
                    let values = Blocks { memory, slots, loaded, inputs, len }.get(from);
                    gaps[mask].iter().for_each(|&runs| patch(from.size, values, runs, out));
                    slots[slot] = own;
                }
                Step::Swap(a, b) => slots.swap(a, b),
                Step::Repeat(number) => {
                    rounds[number] = 0;
                    if words[code.loops[number].rounds] == 0 {
                        next = code.loops[number].end + 1;
                    }
                }
                Step::Round { number, slot } => {
                    fill(*target, Scalar::new(rounds[number]), &mut slots[slot][..len * 8])
                }
                Step::While { number, active } => {
                    if !slots[active][..len].contains(&1) {
                        next = code.loops[number].end + 1;
                    }
                }
                Step::End(number) => {
                    rounds[number] += 1;
                    if rounds[number] < words[code.loops[number].rounds] {
                        next = code.loops[number].start + 1;
                    }
                }
            }
        }
        let blocks = Blocks { memory, slots, loaded, inputs, len };
        for (room, output) in rooms.iter_mut().zip(&code.outputs) {
            if let Some(room) = room.as_deref_mut().filter(|_| !output.in_place) {
                room[..len * output.operand.size].copy_from_slice(blocks.get(output.operand));
            }
        }
    }

    /// An output of the last run, given the same memory and inputs.
    pub fn output<'a>(&'a self, memory: Memory<'a>, inputs: &'a [&'a [u8]], number: usize) -> &'a [u8] {
        let blocks = Blocks {
            memory,
            slots: &self.slots,
            loaded: &self.loaded,
            inputs,
            len: self.code.outputs[number].len(self.len),
        };
        blocks.get(self.code.outputs[number].operand)
    }

    /// The first inner element of the last run.
    pub fn first(&self) -> usize {
        self.first
    }

    /// Where an output of the last run lies in a buffer, if it does.
    pub fn loan(&self, number: usize) -> Option<Loan> {
        match self.code.outputs[number].operand.source {
            Source::Access(access) => self.loaded[access].loan(),
            Source::Slot(_) | Source::Input(_) => None,
        }
    }
}

impl Compute {
    #[inline]
    fn run(&self, target: Target, blocks: &Blocks<'_>, words: &[u64], scratch: &mut Block, out: &mut [u8]) {
        // Most steps have few operands, and a plain array is quicker to fill than any list.
        let (mut few, many): ([&[u8]; 4], SmallVec<[&[u8]; Chain::MAX_INPUTS]>);
        let operands = if self.operands.len() <= 4 {
            few = [&[]; 4];
            few.iter_mut().zip(&self.operands).for_each(|(block, &operand)| *block = blocks.get(operand));
            &few[..self.operands.len()]
        } else {
            many = self.operands.iter().map(|&operand| blocks.get(operand)).collect();
            &many
        };
        match &self.action {
            Action::Kernel(kernel, _) => kernel.run(target, operands, out),
            Action::Chain(chain) => chain.run(target, operands, words, blocks.len, scratch, out),
            Action::Call(routine) => routine.run(target.level(), operands, out),
            Action::Gather(buffer) => {
                gather(target, self.size, blocks.memory.buffers[*buffer], operands[0], out)
            }
        }
    }
}

/// Everything that an operand may name.
struct Blocks<'a> {
    memory: Memory<'a>,
    slots: &'a [Block],
    loaded: &'a [Loaded],
    inputs: &'a [&'a [u8]],
    len: usize,
}

impl<'a> Blocks<'a> {
    #[inline(always)]
    fn get(&self, operand: Operand) -> &'a [u8] {
        let bytes = match operand.source {
            Source::Slot(slot) => &self.slots[slot],
            Source::Access(access) => self.loaded[access].bytes(self.memory),
            Source::Input(input) => self.inputs[input],
        };
        &bytes[..self.len * operand.size]
    }
}
