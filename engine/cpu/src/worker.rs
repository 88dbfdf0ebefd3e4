//! One thread's part in a pass. Ranges of groups or of leaves go in, and results go to the sinks.

use crate::fold::{Folder, Operands, Partial};
use crate::load::Region;
use crate::machine::{Few, Machine, Memory};
use crate::progress::{Progress, Stopped};
use crate::scatter::Tally;
use crate::schedule::{Schedule, Strategy};
use bytemuck::cast_slice;
use isofold_simd::{Block, Target};
use std::ops::Range;

/// The room that a `Sink::Store` has left for a range of lines.
pub(crate) struct Store<'a> {
    /// The number of its operand among the finish's outputs.
    pub output: usize,
    pub size: usize,
    pub bytes: &'a mut [u8],
}

impl<'a> Store<'a> {
    /// Splits off the room of the first lines.
    pub fn take(&mut self, lines: usize) -> Store<'a> {
        let bytes = self.bytes.split_off_mut(..lines * self.size).expect("room for every line");
        Store { bytes, ..*self }
    }
}

/// A thread's machines and folders. They are kept from run to run.
pub(crate) struct Frame {
    body: Machine,
    finish: Machine,
    /// Each folder, with the numbers of its operands and results.
    folders: Vec<(Box<dyn Folder>, Range<usize>)>,
    /// The results of the lines that wait for the finish, with the size of each.
    results: Vec<(Block, usize)>,
}

impl Frame {
    pub fn new(target: Target, schedule: &Schedule) -> Frame {
        let (mut folders, mut results) = (Vec::new(), Vec::new());
        for fold in &schedule.folds {
            let first = results.len();
            results.extend(
                fold.result_sizes().into_iter().map(|size| (Block::new(schedule.batch * size), size)),
            );
            folders.push((fold.folder(target, schedule), first..results.len()));
        }
        let body = Machine::new(target, &schedule.body, schedule.groups.size * schedule.depth);
        Frame { body, finish: Machine::new(target, &schedule.finish, schedule.batch), folders, results }
    }
}

/// A frame at work in one run.
pub(crate) struct Worker<'a, 'b> {
    frame: &'a mut Frame,
    schedule: &'a Schedule,
    memory: Memory<'a>,
    progress: Progress<'a>,
    /// Each `Sink::Scatter`, with the number of its first operand.
    tallies: Vec<(usize, Tally<'a, 'b>)>,
    /// The lines whose results are in the frame.
    waiting: Range<usize>,
}

impl<'a, 'b> Worker<'a, 'b> {
    pub fn start(
        frame: &'a mut Frame,
        schedule: &'a Schedule,
        memory: Memory<'a>,
        progress: Progress<'a>,
        tallies: Vec<(usize, Tally<'a, 'b>)>,
    ) -> Self {
        frame.body.start(memory);
        frame.finish.start(memory);
        frame.folders.iter_mut().for_each(|(folder, _)| folder.start(memory));
        Worker { frame, schedule, memory, progress, tallies, waiting: 0..0 }
    }

    /// Hands in what is left, and makes the frame ready for another run.
    pub fn stop(mut self) -> Result<(), Stopped> {
        self.tallies.into_iter().for_each(|(_, tally)| tally.flush());
        self.frame.body.stop();
        self.frame.finish.stop();
        self.progress.report()
    }

    /// Does all the work of some groups. `stores` has the room of their lines.
    pub fn groups(&mut self, groups: Range<usize>, stores: &mut [Store<'_>]) -> Result<(), Stopped> {
        let (schedule, all) = (self.schedule, self.schedule.groups.lines(groups.clone()));
        self.frame.body.expect(all.end * schedule.len);
        self.frame.finish.expect(all.end);
        self.waiting = all.start..all.start;
        for group in groups {
            let lines = self.waiting.end..schedule.groups.start(group + 1);
            self.make_room(lines.len(), stores);
            match schedule.strategy {
                Strategy::Map => self.progress.advance(lines.len() * schedule.len)?,
                Strategy::Lines => self.whole_lines(&lines)?,
                Strategy::Along | Strategy::Across => {
                    self.leaves(&lines, 0..schedule.leaves())?;
                    self.finish_folds(lines.len());
                }
            }
            self.waiting.end = lines.end;
        }
        self.finish_lines(stores);
        Ok(())
    }

    /// Folds a run of a group's leaves, and returns a partial result for each fold.
    pub fn part(&mut self, group: usize, leaves: Range<usize>) -> Result<Vec<Partial>, Stopped> {
        let (schedule, lines) = (self.schedule, self.schedule.groups.lines(group..group + 1));
        self.frame
            .body
            .expect(lines.start * schedule.len + schedule.leaf_start(leaves.end).min(schedule.len));
        self.leaves(&lines, leaves)?;
        Ok(self.frame.folders.iter_mut().map(|(folder, _)| folder.suspend(self.memory)).collect())
    }

    /// Finishes every group from the partial results of its runs of leaves, `parts` to a group.
    pub fn join(
        &mut self,
        partials: impl Iterator<Item = Vec<Partial>>,
        parts: usize,
        stores: &mut [Store<'_>],
    ) {
        let (groups, mut partials) = (self.schedule.groups, partials);
        self.frame.finish.expect(groups.start(groups.count));
        self.waiting = 0..0;
        for group in 0..groups.count {
            let width = groups.lines(group..group + 1).len();
            self.make_room(width, stores);
            self.frame.folders.iter_mut().for_each(|(folder, _)| folder.begin(width));
            for part in partials.by_ref().take(parts) {
                for ((folder, _), partial) in self.frame.folders.iter_mut().zip(part) {
                    folder.resume(self.memory, partial);
                }
            }
            self.finish_folds(width);
            self.waiting.end += width;
        }
        self.finish_lines(stores);
    }

    fn whole_lines(&mut self, lines: &Range<usize>) -> Result<(), Stopped> {
        let (Frame { body, folders, results, .. }, memory, len) =
            (&mut *self.frame, self.memory, self.schedule.len);
        body.run(memory, &self.schedule.region(lines, &(0..len)), &[], &mut []);
        for (folder, members) in folders {
            let mut rooms = rooms(&mut results[members.clone()], self.waiting.len(), lines.len());
            folder.lines(Operands { memory, body, inputs: &[], first: members.start }, len, &mut rooms);
        }
        self.progress.advance(lines.len() * len)
    }

    fn leaves(&mut self, lines: &Range<usize>, leaves: Range<usize>) -> Result<(), Stopped> {
        let (Frame { body, folders, .. }, memory) = (&mut *self.frame, self.memory);
        folders.iter_mut().for_each(|(folder, _)| folder.begin(lines.len()));
        for leaf in leaves {
            for elements in self.schedule.chunks(leaf) {
                body.run(memory, &self.schedule.region(lines, &elements), &[], &mut []);
                for (folder, members) in folders.iter_mut() {
                    folder.push(Operands { memory, body, inputs: &[], first: members.start }, elements.start);
                }
                self.progress.advance(lines.len() * elements.len())?;
            }
            folders.iter_mut().for_each(|(folder, _)| folder.end_leaf(memory));
        }
        Ok(())
    }

    /// Ends a group, and puts its results after those of the waiting lines.
    fn finish_folds(&mut self, width: usize) {
        for (folder, members) in &mut self.frame.folders {
            folder.finish(
                self.memory,
                &mut rooms(&mut self.frame.results[members.clone()], self.waiting.len(), width),
            );
        }
    }

    /// Finishes the waiting lines, unless this many more can join them.
    fn make_room(&mut self, lines: usize, stores: &mut [Store<'_>]) {
        if self.waiting.len() + lines > self.schedule.batch || self.schedule.strategy == Strategy::Map {
            self.finish_lines(stores);
        }
    }

    /// Runs the finish on the waiting lines, and feeds the sinks.
    fn finish_lines(&mut self, stores: &mut [Store<'_>]) {
        if self.waiting.is_empty() {
            return;
        }
        let (Frame { finish, results, .. }, lines) = (&mut *self.frame, self.waiting.len());
        let inputs: Few<&[u8]> = results.iter().map(|(block, _)| &**block).collect();
        let mut rooms = Few::new();
        for store in stores {
            rooms.resize_with(store.output, || None);
            rooms.push(Some(store.take(lines).bytes));
        }
        finish.run(self.memory, &Region::linear(self.waiting.clone()), &inputs, &mut rooms);
        for (first, tally) in &mut self.tallies {
            let [places, weights] =
                [*first, *first + 1].map(|number| finish.output(self.memory, &inputs, number));
            tally.add(cast_slice(places), cast_slice(weights));
        }
        self.waiting.start = self.waiting.end;
    }
}

/// The room for the results of `lines` lines, after those of `before` others.
fn rooms(results: &mut [(Block, usize)], before: usize, lines: usize) -> Few<&mut [u8]> {
    results.iter_mut().map(|(block, size)| &mut block[before * *size..][..lines * *size]).collect()
}
