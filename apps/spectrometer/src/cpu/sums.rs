//! A batch's runs or folds go in; each comes out with the memory that it alone may write. Folds are added here.

use super::Kernels;
use crate::backend::{Fold, Plan, Target};
use isofold_cpu::Cpu;
use std::sync::{Mutex, PoisonError};

/// The fewest floats that are worth a task of adding.
const TASK: usize = 1 << 14;

/// Gives each item to one task.
pub(super) fn share<I: Send>(cpu: &Cpu, items: impl IntoIterator<Item = I>, work: impl Fn(I) + Sync) {
    let items: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
    cpu.for_each(items.len(), &|at| {
        let item = items[at].lock().unwrap_or_else(PoisonError::into_inner).take();
        work(item.expect("each task runs once"));
    });
}

/// Equal stretches of memory, each of which can be taken once.
pub(super) struct Shelf<'a> {
    places: Vec<Option<&'a mut [f32]>>,
    rest: std::slice::ChunksExactMut<'a, f32>,
}

impl<'a> Shelf<'a> {
    pub fn new(memory: &'a mut [f32], len: usize) -> Self {
        Shelf { places: Vec::new(), rest: memory.chunks_exact_mut(len) }
    }

    fn take(&mut self, place: u32) -> &'a mut [f32] {
        let more = (place as usize + 1).saturating_sub(self.places.len());
        self.places.extend(self.rest.by_ref().take(more).map(Some));
        self.places[place as usize].take().expect("the sums of a level have different places")
    }
}

/// Where a run or a fold adds its terms, and where the result goes.
pub(super) struct Sum<'a> {
    /// `None` for one that starts from +0 and ends in the answer.
    pub slot: Option<&'a mut [f32]>,
    /// Whether it has yet to be set to +0.
    pub fresh: bool,
    pub output: Option<&'a mut [f32]>,
}

impl<'a> Sum<'a> {
    pub fn new(from: Option<u32>, to: Target, slots: &mut Shelf<'a>, outputs: &mut Shelf<'a>) -> Self {
        let (slot, output) = match to {
            Target::Slot(slot) => (Some(slot), None),
            Target::Output(place) => (from, Some(outputs.take(place))),
        };
        Sum { slot: slot.map(|slot| slots.take(slot)), fresh: from.is_none(), output }
    }
}

/// A fold, with its memory.
struct Folding<'a> {
    sum: &'a mut [f32],
    fresh: bool,
    terms: Vec<&'a [f32]>,
    output: Option<&'a mut [f32]>,
}

impl Kernels {
    /// Adds one level of folds.
    pub(super) fn fold(&self, plan: &Plan, level: usize, slots: &mut [f32], outputs: &mut [f32]) {
        let len = self.slot_len();
        let (mut slots, mut outputs) = (Shelf::new(slots, len), Shelf::new(outputs, self.job.sum_len()));
        let prepare = |fold: &Fold| {
            let Sum { slot, fresh, output } = Sum::new(fold.from, fold.to, &mut slots, &mut outputs);
            let mut terms = plan.terms(level, fold).map(|slot| slots.take(slot));
            // Adding a term to +0 can change only the sign of a zero.
            let fresh = fresh && slot.is_some();
            let sum = slot.or_else(|| terms.next()).expect("a fold has a slot or a term");
            Folding { sum, fresh, terms: terms.map(|term| &*term).collect(), output }
        };
        let mut folds: Vec<_> = plan.folds[level].iter().map(prepare).collect();
        let add = |sum: &mut [f32], start: usize, fresh: bool, terms: &[&[f32]]| {
            if fresh {
                sum.fill(0.0);
            }
            terms.iter().for_each(|term| self.loops.add(sum, &term[start..]));
        };
        if len < 4 * TASK && (len <= TASK || folds.len() >= self.cpu.threads()) {
            return share(&self.cpu, folds.chunks_mut(TASK.div_ceil(4 * len)), |folds| {
                for Folding { sum, fresh, terms, output } in folds {
                    add(sum, 0, *fresh, terms);
                    self.hand_over(None, sum, output.as_deref_mut());
                }
            });
        }
        for Folding { sum, fresh, terms, output } in folds {
            let pieces = sum.chunks_mut(TASK / 4).enumerate();
            share(&self.cpu, pieces, |(at, piece)| add(piece, at * TASK / 4, fresh, &terms));
            self.hand_over(Some(&self.cpu), sum, output);
        }
    }
}
