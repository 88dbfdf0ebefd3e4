//! Gives a pass's float sums to machine code. A pass goes in; the compiled sums come out, and the pass keeps its other
//! folds and whatever of its body the code cannot do.

use crate::Cpu;
use crate::fold::{Compiled, Feed};
use crate::machine::Words;
use crate::native::sums::{Layout, Origin, STEP_ROWS, Summer, Terms, supports};
use crate::tapes::{looped, needed, part};
use crate::walk::Walk;
use isofold_graph::plan::{Fold, LANES, Pass, ROWS, TILE};
use isofold_graph::tape::{Binary, Inst, Op, Tape, Unary, Value};
use isofold_types::DType;

/// The rows of a tile start within this many elements, so that it brings in little more than a huge page of a file.
const FARTHEST: i64 = 1 << 17;

/// The sums' results come after those of the other folds, and the blocks that they read after those folds' operands.
pub(super) fn compile(cpu: &Cpu, pass: &mut Pass) -> Option<Compiled> {
    let (tape, tuning, len) = (&pass.body.tape, &cpu.tuning, pass.line_len());
    if !tuning.native || len.saturating_mul(tape.cost()) < tuning.native_operations {
        return None;
    }
    // The fold of each operand, and the type of those that are summed here.
    let folds: Vec<&Fold> =
        pass.folds.iter().flat_map(|fold| std::iter::repeat_n(fold, fold.width())).collect();
    let adds = |member: usize| {
        (*folds[member] == Fold::Simple(Binary::Add)).then(|| tape.dtype(tape.outputs[member]))
    };
    let dtype = (0..folds.len()).filter_map(adds).find(|dtype| dtype.is_float())?;
    let (sums, others): (Vec<usize>, Vec<usize>) =
        (0..folds.len()).partition(|&member| adds(member) == Some(dtype));
    let [terms, mut outputs] = [&sums, &others]
        .map(|members| members.iter().map(|&member| tape.outputs[member]).collect::<Vec<_>>());

    let (words, numbers) = Words::new(tape, &pass.body.affines);
    let origins = &mut origins(tape, &numbers, dtype, &terms, &outputs);
    let (mut feeds, mut inputs) = (Vec::new(), Vec::new());
    for (at, origin) in origins.iter_mut().enumerate() {
        let Origin::Input(input) = origin else { continue };
        *input = inputs.len();
        let (feed, layout) = in_place(pass, &tape.insts[at]).unwrap_or_else(|| {
            outputs.push(Value(at));
            (Feed::Block(outputs.len() - others.len() - 1), Layout::dense())
        });
        feeds.push(feed);
        inputs.push(layout);
    }
    let body = with_masks(part(tape, &outputs), others.len(), dtype);
    // The interpreter is slower on whole tiles than on its own blocks, so the code must take enough off it.
    let computed = origins.iter().filter(|&&origin| origin == Origin::Computed).count();
    let splats = inputs.iter().filter(|input| input.broadcast).count();
    let spared = tape.cost().saturating_sub(body.cost()) + 2 * (sums.len() + splats);
    if computed == 0 || (tuning.native_operations > 0 && spared < body.cost()) {
        return None;
    }
    let terms = Terms { tape, origins, sums: &terms, dtype, inputs, len };
    let summer = Summer::new(cpu.target, terms, tuning.strip_bytes)?;

    let mut members = 0..;
    pass.folds.retain(|fold| members.nth(fold.width() - 1).is_some_and(|member| others.contains(&member)));
    for inst in &mut pass.finish.tape.insts {
        if let Op::Input(number) = &mut inst.op {
            *number =
                others.iter().chain(&sums).position(|member| member == number).expect("a fold's result");
        }
    }
    pass.body.tape = body;
    Some(Compiled { summer, words, feeds, dtype, sums: sums.len(), len })
}

/// How the code gets each value for `terms`. The inputs have no numbers yet. The body is to compute `others` anyway.
fn origins(
    tape: &Tape,
    words: &[Option<usize>],
    dtype: DType,
    terms: &[Value],
    others: &[Value],
) -> Vec<Origin> {
    let looped = looped(tape);
    let is_native = |at: usize| !looped[at] && supports(tape, &tape.insts[at], dtype.size());
    let foreign =
        needed(tape, terms).into_iter().enumerate().filter(|&(at, needed)| needed && !is_native(at));
    let foreign = foreign.filter(|&(at, _)| words[at].is_none()).map(|(at, _)| Value(at));
    let interpreted = needed(tape, &foreign.chain(others.iter().copied()).collect::<Vec<_>>());
    let mut origins = vec![Origin::Unused; tape.insts.len()];
    terms.iter().for_each(|term| origins[term.0] = Origin::Computed);
    for (at, inst) in tape.insts.iter().enumerate().rev() {
        origins[at] = match words[at] {
            _ if origins[at] == Origin::Unused => continue,
            Some(word) => Origin::Word(word),
            // Only cheap operations are done twice.
            None if !is_native(at) || (interpreted[at] && matches!(inst.op, Op::Maths(..))) => {
                Origin::Input(0)
            }
            None => {
                inst.op.operands().into_iter().for_each(|operand| origins[operand.0] = Origin::Computed);
                Origin::Computed
            }
        };
    }
    origins
}

/// How the code can read a load where it lies: if each row is adjacent elements or just one, and the rows lie alike in
/// every step and the steps in every tile.
fn in_place(pass: &Pass, inst: &Inst) -> Option<(Feed, Layout)> {
    let Op::Load { buffer, at } = inst.op else { return None };
    let affine = &pass.body.affines[at];
    let (kept, reduced) = affine.strides.split_at(pass.kept.len());
    let (lines, elements) = (Walk::new(&pass.kept, kept), Walk::new(&pass.reduced, reduced));
    let (len, stride) = (pass.line_len(), elements.axes.last().map_or(0, |axis| axis.stride));
    let repeats = |span: usize| len <= TILE || span.is_multiple_of(TILE) || TILE.is_multiple_of(span);
    let mut spans = elements.axes.iter().rev().skip(1).map(|axis| axis.span);
    if inst.dtype == DType::Bool
        || !matches!(stride, 0 | 1)
        || !spans.all(|span| span % LANES == 0 && repeats(span))
    {
        return None;
    }
    let mut layout = Layout { broadcast: stride == 0, ..Layout::dense() };
    for row in 0..len.div_ceil(LANES).min(ROWS) {
        let start = Some(elements.position(row * LANES)).filter(|start| start.abs() < FARTHEST)? as i32;
        match (row / STEP_ROWS, row % STEP_ROWS) {
            (0, row) => layout.rows[row] = start,
            (step, 0) => layout.steps[step] = start,
            (step, row) if layout.steps[step] + layout.rows[row] == start => {}
            _ => return None,
        }
    }
    Some((Feed::Load { buffer, offset: affine.offset, lines, elements }, layout))
}

/// Turns the bools among a tape's outputs, from the one numbered `first` on, into masks as wide as `dtype`.
fn with_masks(mut tape: Tape, first: usize, dtype: DType) -> Tape {
    for number in first..tape.outputs.len() {
        if tape.dtype(tape.outputs[number]) == DType::Bool {
            let ops = [Op::Cast(tape.outputs[number]), Op::Unary(Unary::Neg, Value(tape.insts.len()))];
            tape.insts.extend(ops.map(|op| Inst { op, dtype: dtype.unsigned() }));
            tape.outputs[number] = Value(tape.insts.len() - 1);
        }
    }
    tape
}
