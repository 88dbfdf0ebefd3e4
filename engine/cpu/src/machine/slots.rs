//! Code with a slot for every value goes in. The same code comes out, with each slot reused once its value is dead.

use super::code::{Code, Compute, Operand, Source, Step};

impl Step {
    /// Visits each slot that the step names.
    fn slots(&mut self, visit: &mut dyn FnMut(&mut usize)) {
        let mut read = |operands: &mut [Operand]| {
            for operand in operands {
                if let Source::Slot(slot) = &mut operand.source {
                    visit(slot);
                }
            }
        };
        match self {
            Step::Compute(compute) => {
                read(&mut compute.operands);
                visit(&mut compute.slot);
            }
            Step::Fused(fused) => {
                read(&mut fused.operands);
                fused.results.iter_mut().for_each(|(slot, _)| visit(slot));
            }
            Step::Mend { slot, from, .. } => {
                read(std::slice::from_mut(from));
                visit(slot);
            }
            Step::Swap(a, b) => [a, b].into_iter().for_each(visit),
            Step::Round { slot, .. } | Step::While { active: slot, .. } => visit(slot),
            Step::Repeat(_) | Step::End(_) => {}
        }
    }

    /// If the step writes a slot and could write a room instead, its note of which.
    fn output_of(&mut self, wanted: usize) -> Option<&mut Option<usize>> {
        match self {
            Step::Compute(Compute { slot, output, .. }) | Step::Mend { slot, output, .. } => {
                (*slot == wanted).then_some(output)
            }
            Step::Fused(fused) => {
                fused.results.iter_mut().find(|(slot, _)| *slot == wanted).map(|(_, output)| output)
            }
            _ => None,
        }
    }
}

/// The first and last steps that name a slot, and how many times it is named.
#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
    mentions: usize,
}

pub(super) fn assign(code: &mut Code) {
    let lives = lives(code);
    write_outputs_in_place(code, &lives);
    let sizes = std::mem::take(&mut code.slot_sizes);
    let mut order: Vec<usize> = (0..lives.len()).collect();
    order.sort_by_key(|&old| lives[old].first);
    // For each new slot, the last step that needs what it holds.
    let mut busy_until: Vec<usize> = Vec::new();
    let mut renamed = vec![0; lives.len()];
    for old in order {
        // Slots keep one size, so that any two of a type may be swapped.
        let free = (0..busy_until.len())
            .find(|&new| busy_until[new] < lives[old].first && code.slot_sizes[new] == sizes[old]);
        renamed[old] = free.unwrap_or_else(|| {
            code.slot_sizes.push(sizes[old]);
            busy_until.push(0);
            busy_until.len() - 1
        });
        busy_until[renamed[old]] = lives[old].last;
    }
    let rename = &mut |slot: &mut usize| *slot = renamed[*slot];
    code.steps.iter_mut().for_each(|step| step.slots(rename));
    code.splats.iter_mut().for_each(|splat| rename(&mut splat.slot));
    for output in &mut code.outputs {
        if let Source::Slot(slot) = &mut output.operand.source {
            rename(slot);
        }
    }
}

fn lives(code: &mut Code) -> Vec<Life> {
    let mut lives = vec![Life { first: usize::MAX, last: 0, mentions: 0 }; code.slot_sizes.len()];
    let mut mention = |slot: usize, at: usize| {
        let life = &mut lives[slot];
        *life = Life { first: life.first.min(at), last: life.last.max(at), mentions: life.mentions + 1 };
    };
    for (at, step) in code.steps.iter_mut().enumerate() {
        step.slots(&mut |slot| mention(*slot, at));
    }
    for splat in &code.splats {
        mention(splat.slot, 0);
        mention(splat.slot, usize::MAX);
    }
    for output in &code.outputs {
        if let Source::Slot(slot) = output.operand.source {
            mention(slot, usize::MAX);
        }
    }
    // What comes into a loop is needed again in every round.
    for life in &mut lives {
        let entered =
            code.loops.iter().filter(|entered| life.first < entered.start && entered.start < life.last);
        life.last = entered.map(|entered| entered.end).fold(life.last, usize::max);
    }
    lives
}

/// Marks the outputs that only their own step names, and those that mend it.
fn write_outputs_in_place(code: &mut Code, lives: &[Life]) {
    for (number, output) in code.outputs.iter_mut().enumerate() {
        let Source::Slot(slot) = output.operand.source else { continue };
        let mut writers: Vec<_> = code.steps.iter_mut().filter_map(|step| step.output_of(slot)).collect();
        if !writers.is_empty() && lives[slot].mentions == writers.len() + 1 {
            writers.iter_mut().for_each(|output| **output = Some(number));
            output.in_place = true;
        }
    }
}
