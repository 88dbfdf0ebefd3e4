//! A tape goes in, and [`Code`] comes out.

use super::batches::{Batch, batches};
use super::chains::{self, Group, Role};
use super::code::{Action, Code, Compute, Loop, Operand, Output, Source, Splat, Step};
use super::fused::Fused;
use super::slots;
use super::words::Words;
use crate::load::Access;
use crate::native::{self, Routine};
use crate::walk::Walk;
use isofold_graph::plan::Affine;
use isofold_graph::tape::{Binary, Op, Tape, Unary, Value};
use isofold_simd::{Kernel, Target};
use isofold_types::DType;
use std::collections::BTreeSet;

/// The axes of a stage, and the affine functions over them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grid<'a> {
    pub affines: &'a [Affine],
    /// The first axes: a region's inner range counts over these.
    pub inner: &'a [usize],
    /// The others, for its outer range.
    pub outer: &'a [usize],
    /// The inputs from this one on are masks: bools that are true but for some gaps, and are only ever the conditions
    /// of selects.
    pub first_mask: Option<usize>,
    /// The inputs that come from memory.
    pub streams: &'a [usize],
}

impl Code {
    pub fn compile(tape: &Tape, grid: Grid<'_>) -> Code {
        let mut compiler = Compiler::new(tape, grid);
        for (at, role) in chains::roles(tape, &compiler.word_numbers).into_iter().enumerate() {
            compiler.sources[at] = match role {
                Role::Root(group) => Some(compiler.chain(Value(at), group)),
                Role::Other if compiler.word_numbers[at].is_none() => compiler.instruction(Value(at)),
                Role::Other | Role::Member => None,
            };
        }
        compiler.finish()
    }

    /// The same with machine code in the place of chains, if there can be any.
    pub fn compile_native(target: Target, tape: &Tape, grid: Grid<'_>) -> Option<Code> {
        let mut compiler = Compiler::new(tape, grid);
        for Batch { members, after } in batches(tape, &compiler.word_numbers) {
            if !members.is_empty() {
                compiler.fuse(target, &members)?;
            }
            for value in after {
                compiler.sources[value.0] = match tape.insts[value.0].op {
                    Op::Unary(Unary::Canonical, a) => Some(compiler.chain(value, Group::single(value, a))),
                    _ => compiler.instruction(value),
                };
            }
        }
        Some(compiler.finish())
    }
}

/// A loop whose `End` is still to come.
struct Open {
    number: usize,
    /// The slot that says which elements are still in this loop, if any can leave it.
    active: Option<usize>,
}

/// Gives every value a slot of its own, for [`slots::assign`] to share out.
struct Compiler<'a> {
    tape: &'a Tape,
    grid: Grid<'a>,
    code: Code,
    word_numbers: Vec<Option<usize>>,
    sources: Vec<Option<Source>>,
    open: Vec<Open>,
    /// The values that are alone in their slots, and which nothing else writes.
    owners: Vec<Value>,
    /// The members of all batches so far.
    fused: Vec<Value>,
}

fn bools(slot: usize) -> Operand {
    Operand { source: Source::Slot(slot), size: 1 }
}

fn copy() -> Action {
    Action::Kernel(Kernel::copy(), "copy".into())
}

fn select(dtype: DType) -> Action {
    Action::Kernel(Kernel::select(dtype), format!("{dtype} select"))
}

impl<'a> Compiler<'a> {
    fn new(tape: &'a Tape, grid: Grid<'a>) -> Self {
        let (words, word_numbers) = Words::new(tape, grid.affines);
        let (code, sources) = (Code { words, ..Code::default() }, vec![None; tape.insts.len()]);
        Compiler {
            tape,
            grid,
            code,
            word_numbers,
            sources,
            open: Vec::new(),
            owners: Vec::new(),
            fused: Vec::new(),
        }
    }

    fn finish(mut self) -> Code {
        let values = self.tape.outputs.iter();
        let output = |&value| Output { operand: self.operand(value), in_place: false, summed: false };
        self.code.outputs = values.map(output).collect();
        slots::assign(&mut self.code);
        self.code
    }

    fn slot(&mut self, size: usize) -> usize {
        self.code.slot_sizes.push(size);
        self.code.slot_sizes.len() - 1
    }

    fn splat(&mut self, word: usize, dtype: DType) -> Source {
        let slot = self.slot(dtype.size());
        self.code.splats.push(Splat { word, slot, dtype });
        Source::Slot(slot)
    }

    fn operand(&mut self, value: Value) -> Operand {
        let dtype = self.tape.dtype(value);
        let source = match self.sources[value.0] {
            Some(source) => source,
            None => self.splat(self.word_numbers[value.0].expect("a block or a word"), dtype),
        };
        self.sources[value.0] = Some(source);
        Operand { source, size: dtype.size() }
    }

    fn compute(&mut self, action: Action, operands: Vec<Operand>, size: usize) -> usize {
        let slot = self.slot(size);
        self.code.steps.push(Step::Compute(Compute { action, operands, slot, size, output: None }));
        slot
    }

    fn access(&mut self, buffer: Option<usize>, affine: usize, dtype: DType) -> Source {
        let Affine { offset, ref strides } = self.grid.affines[affine];
        let (inner, outer) = strides.split_at(self.grid.inner.len());
        let (inner, outer) = (Walk::new(self.grid.inner, inner), Walk::new(self.grid.outer, outer));
        self.code.accesses.push(Access { buffer, size: dtype.size(), offset, inner, outer, panel: None });
        Source::Access(self.code.accesses.len() - 1)
    }

    /// Puts first the blocks that come from memory, and counts them.
    fn streams_first(&self, blocks: &mut [Value]) -> usize {
        let streams = |value: &Value| match self.sources[value.0] {
            Some(Source::Access(access)) => {
                self.grid.outer.is_empty() && self.code.accesses[access].is_adjacent()
            }
            Some(Source::Input(input)) => self.grid.streams.contains(&input),
            _ => false,
        };
        blocks.sort_by_key(|block| !streams(block));
        blocks.partition_point(streams)
    }

    /// The operands of all the tape's instructions but some, and its outputs.
    fn uses(&self, but: &[Value]) -> impl Iterator<Item = Value> {
        let others = self.tape.insts.iter().enumerate().filter(|&(at, _)| !but.contains(&Value(at)));
        others.flat_map(|(_, inst)| inst.op.operands()).chain(self.tape.outputs.iter().copied())
    }

    fn fuse(&mut self, target: Target, members: &[Value]) -> Option<()> {
        let (tape, size) = (self.tape, self.tape.dtype(members[0]).size());
        let read: BTreeSet<Value> =
            members.iter().flat_map(|member| tape.insts[member.0].op.operands()).collect();
        let read = read.into_iter().filter(|value| !members.contains(value));
        let (words, mut inputs): (Vec<Value>, Vec<Value>) =
            read.partition(|value| self.word_numbers[value.0].is_some());
        let outputs: BTreeSet<Value> = self.uses(members).filter(|value| members.contains(value)).collect();
        let streams = self.streams_first(&mut inputs);
        let body =
            native::Loop { tape, members, inputs, streams, words, outputs: outputs.into_iter().collect() };
        let fused = Fused {
            routine: Routine::new(target, &body)?,
            number: self.code.routines,
            members: members.len(),
            operands: body.inputs.iter().map(|&input| self.operand(input)).collect(),
            words: body.words.iter().filter_map(|word| self.word_numbers[word.0]).collect(),
            results: body.outputs.iter().map(|_| (self.slot(size), None)).collect(),
        };
        for (output, &(slot, _)) in body.outputs.iter().zip(&fused.results) {
            self.sources[output.0] = Some(Source::Slot(slot));
        }
        self.owners.extend(body.outputs);
        self.fused.extend(members);
        self.code.routines += 1;
        self.code.steps.push(Step::Fused(fused));
        Some(())
    }

    fn chain(&mut self, root: Value, mut group: Group) -> Source {
        let streams = self.streams_first(&mut group.inputs);
        let chain = group.link(self.tape, &self.word_numbers, streams);
        let operands = group.inputs.iter().map(|&input| self.operand(input)).collect();
        self.owners.push(root);
        Source::Slot(self.compute(Action::Chain(chain), operands, self.tape.dtype(root).size()))
    }

    fn instruction(&mut self, value: Value) -> Option<Source> {
        let (tape, dtype) = (self.tape, self.tape.dtype(value));
        let op = &tape.insts[value.0].op;
        let named = |kernel, dtype: DType, name: String| {
            Action::Kernel(kernel, format!("{dtype} {}", name.to_lowercase()))
        };
        let action = match *op {
            Op::Const(_) | Op::Param(_) => unreachable!("{op:?} is a word"),
            Op::Input(number) => return Some(Source::Input(number)),
            Op::Index(affine) => return Some(self.access(None, affine, dtype)),
            Op::Load { buffer, at } => return Some(self.access(Some(buffer), at, dtype)),
            Op::Bitcast(a) => return Some(self.operand(a).source),
            Op::Cast(a)
                if tape.dtype(a).size() == dtype.size() && !tape.dtype(a).is_float() && !dtype.is_float() =>
            {
                return Some(self.operand(a).source);
            }
            Op::Repeat(rounds) => return self.open_loop(value, rounds),
            Op::While(holds) => {
                self.leave_loop(holds);
                return None;
            }
            Op::End(ref updates) => {
                self.close_loop(updates);
                return None;
            }
            Op::Var(_) => copy(),
            Op::Gather { buffer, .. } => Action::Gather(buffer),
            Op::Call(ref routine, _) => Action::Call(routine.clone()),
            Op::Select(condition, yes, no) => match self.mask(condition) {
                Some(mask) => return Some(self.mend(value, mask, yes, no)),
                None => select(dtype),
            },
            Op::Unary(op, _) => named(Kernel::unary(op, dtype), dtype, format!("{op:?}")),
            Op::Binary(op, a, _) => {
                named(Kernel::binary(op, tape.dtype(a)), tape.dtype(a), format!("{op:?}"))
            }
            Op::Cast(a) => {
                named(Kernel::cast(tape.dtype(a), dtype), dtype, format!("from {}", tape.dtype(a)))
            }
            Op::Maths(function, ..) => named(Kernel::maths(function, dtype), dtype, function.name().into()),
            Op::Fma(..) => unreachable!("a chain runs fma"),
        };
        let operands = op.operands().into_iter().map(|operand| self.operand(operand)).collect();
        self.owners.extend((!matches!(op, Op::Var(_))).then_some(value));
        Some(Source::Slot(self.compute(action, operands, dtype.size())))
    }

    fn mask(&self, condition: Value) -> Option<usize> {
        let Op::Input(number) = self.tape.insts[condition.0].op else { return None };
        number.checked_sub(self.grid.first_mask?)
    }

    /// A select by a mask touches only the gaps, if nothing else needs `yes`.
    fn mend(&mut self, value: Value, mask: usize, yes: Value, no: Value) -> Source {
        // Batches that have run have finished with it.
        let spare = self.open.is_empty()
            && self.owners.contains(&yes)
            && self.uses(&self.fused).filter(|&used| used == yes).count() == 1;
        let (yes, from) = (self.operand(yes), self.operand(no));
        let slot = match yes.source {
            Source::Slot(slot) if spare => slot,
            _ => self.compute(copy(), vec![yes], yes.size),
        };
        self.code.steps.push(Step::Mend { slot, from, mask, output: None });
        self.code.masks = self.code.masks.max(mask + 1);
        self.owners.push(value);
        Source::Slot(slot)
    }

    fn open_loop(&mut self, repeat: Value, rounds: Value) -> Option<Source> {
        let body = &self.tape.insts[repeat.0 + 1..=self.tape.end_of_loop(repeat.0)];
        let mut depth = 0;
        let leaves = body.iter().any(|inst| {
            depth += i32::from(matches!(inst.op, Op::Repeat(_))) - i32::from(matches!(inst.op, Op::End(_)));
            depth == 0 && matches!(inst.op, Op::While(_))
        });
        // An element that has left an outer loop must not keep an inner one going.
        let active = leaves.then(|| {
            let outer = self.open.iter().rev().find_map(|open| open.active);
            let source = outer.map_or_else(|| self.splat(Words::TRUE, DType::Bool), Source::Slot);
            self.compute(copy(), vec![Operand { source, size: 1 }], 1)
        });
        let (number, start) = (self.code.loops.len(), self.code.steps.len());
        let rounds = self.word_numbers[rounds.0].expect("a constant or a parameter");
        self.code.loops.push(Loop { rounds, start, end: start });
        self.code.steps.push(Step::Repeat(number));
        self.open.push(Open { number, active });
        body.iter().any(|inst| inst.op.operands().contains(&repeat)).then(|| {
            let slot = self.slot(8);
            self.code.steps.push(Step::Round { number, slot });
            Source::Slot(slot)
        })
    }

    fn leave_loop(&mut self, holds: Value) {
        let Some(&Open { number, active: Some(active) }) = self.open.last() else {
            unreachable!("no loop to leave")
        };
        let and = Action::Kernel(Kernel::binary(Binary::And, DType::Bool), "bool and".into());
        let operands = vec![bools(active), self.operand(holds)];
        let still = self.compute(and, operands, 1);
        self.code.steps.extend([Step::Swap(active, still), Step::While { number, active }]);
    }

    fn close_loop(&mut self, updates: &[(Value, Value)]) {
        let Open { number, active } = self.open.pop().expect("an open loop");
        let mut swaps = Vec::new();
        for &(variable, next) in updates {
            let (dtype, old, new) = (self.tape.dtype(variable), self.operand(variable), self.operand(next));
            let Source::Slot(slot) = old.source else { unreachable!("a variable has a slot") };
            let updated = match active {
                Some(active) => self.compute(select(dtype), vec![bools(active), new, old], old.size),
                None => self.compute(copy(), vec![new], old.size),
            };
            swaps.push(Step::Swap(slot, updated));
        }
        self.code.steps.extend(swaps);
        self.code.loops[number].end = self.code.steps.len();
        self.code.steps.push(Step::End(number));
    }
}
