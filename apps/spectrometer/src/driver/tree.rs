//! A batch's frames go in, in pieces that end where a group does. The runs and folds that add them come out.

use super::masks::Masks;
use super::records::Finished;
use crate::backend::{Fold, GROUP, Job, Plan, Run, Target};

/// Enough for a record of 2^40 frames.
const LEVELS: usize = 8;

/// Frames of one batch and one group.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// Its first frame, in the batch.
    pub first: u32,
    /// The frames of its record, up to its end.
    pub end: u64,
    pub masks: Masks,
}

/// The sums that are under way. A group with no live frame never gets one.
pub(super) struct Tree {
    frames: u64,
    levels: usize,
    /// For each gate and level, the slot of the group that the last batch left unfinished.
    open: [[Option<u32>; LEVELS]; 2],
}

impl Tree {
    pub fn new(job: &Job) -> Tree {
        Tree { frames: job.frames, levels: job.levels(), open: [[None; LEVELS]; 2] }
    }

    /// Fills in the plan's runs, folds and outputs, and tells each record that ends here where its sums will be.
    pub fn grow(&mut self, pieces: &[Piece], plan: &mut Plan, finished: &mut [Finished]) {
        plan.runs.clear();
        plan.folds.resize_with(self.levels - 1, Vec::new);
        plan.folds.iter_mut().for_each(Vec::clear);
        plan.outputs = 0;
        let held: Vec<u32> = self.open.as_flattened().iter().flatten().copied().collect();
        let highest = held.iter().copied().max().unwrap_or(0);
        let mut free = (0..u32::MAX).filter(|slot| *slot > highest || !held.contains(slot));
        let length = |plan: &Plan, level: usize| match level {
            0 => plan.runs.len() as u32,
            _ => plan.folds[level - 1].len() as u32,
        };
        for (gate, open) in self.open.iter_mut().enumerate() {
            // For each level, the finished sums that the level above has yet to add.
            let mut waiting: [_; LEVELS] = std::array::from_fn(|level| {
                let next = length(plan, level.min(self.levels - 1));
                next..next
            });
            let mut record = 0;
            for (at, piece) in pieces.iter().enumerate() {
                let (live, whole) = (piece.masks.live[gate], piece.masks.whole[gate]);
                let closed = match piece.end == self.frames {
                    true => self.levels,
                    false => (piece.end.trailing_zeros() / GROUP.ilog2()) as usize,
                };
                // The batch's last piece also adds what is waiting to the groups that go on.
                for level in 0..if at + 1 == pieces.len() { self.levels } else { closed } {
                    let (closes, from) = (level < closed, open[level]);
                    let has_terms = if level == 0 { live != 0 } else { !waiting[level - 1].is_empty() };
                    if !(has_terms || closes && from.is_some()) {
                        continue;
                    }
                    let to = if closes && level + 1 == self.levels {
                        let output = plan.outputs as u32;
                        (finished[record].outputs[gate], open[level]) = (Some(output), None);
                        plan.outputs += 1;
                        Target::Output(output)
                    } else {
                        let slot = from.or_else(|| free.next()).expect("fewer than 2^32 slots");
                        open[level] = (!closes).then_some(slot);
                        waiting[level].end += u32::from(closes);
                        Target::Slot(slot)
                    };
                    if level == 0 {
                        plan.runs.push(Run { gate: gate as u8, first: piece.first, live, whole, from, to });
                    } else {
                        let terms = waiting[level - 1].clone();
                        waiting[level - 1].start = terms.end;
                        plan.folds[level - 1].push(Fold { terms, from, to });
                    }
                }
                record += usize::from(piece.end == self.frames);
            }
        }
    }
}
