//! A leg goes in; its sweeps and their finishes are queued in batches, and each batch's outcome comes back at once.
//!
//! The host does not know a verdict until its batch is done. The launches after it do nothing, so the host then goes
//! back to the batch's start and replays the turns of the buffers as far as the device got.

use super::prepared::Kind;
use super::scratch::{CONCLUDE, STATE_HEAD, SWEEP, record_len};
use super::shares::SweepGeometry;
use super::sweeper::{Batch, GridSweeper, Order, next_state};
use crate::Error;
use isofold_graph::stencil::{Leg, Verdict};

/// The fewest sweeps that are worth a launch whose groups wait for each other.
const TOGETHER_SWEEPS: u64 = 4;

/// Sweeps that were queued as one.
#[derive(Clone, Copy)]
enum Queued {
    /// One trip, without finishes.
    Trip(u64),
    /// Sweeps that each have a finish.
    Finished(u64),
}

impl GridSweeper {
    pub(super) fn take_leg(&mut self, leg: &mut Leg) -> Result<(), Error> {
        let [least, most] = self.shared.engine.tuning.stencil.batch;
        while leg.count < leg.limit && leg.verdict == Verdict::GoOn {
            // Waits grow rare, while the launches wasted on a verdict stay few beside those before it.
            let launches = usize::try_from(leg.count / 4).unwrap_or(most).max(least).min(most);
            self.take_batch(leg, launches)?;
        }
        Ok(())
    }

    fn take_batch(&mut self, leg: &mut Leg, launches: usize) -> Result<(), Error> {
        let (shared, start) = (self.shared.clone(), self.fields.places.clone());
        let (design, mut batch) = (&shared.design, self.batch(&leg.parameters, &leg.scalars)?);
        let (queued, tests) = self.queue_batch(&mut batch, leg, launches)?;
        let Some(state) = batch.state else {
            leg.count +=
                queued.iter().map(|&(Queued::Trip(sweeps) | Queued::Finished(sweeps))| sweeps).sum::<u64>();
            return self.settle();
        };
        let (scratch, scalars) = (&design.scratch, design.stencil.scalars.len());
        let words = self.read_scratch(0, scratch.records + tests * record_len(&design.stencil))?;
        let (head, rest) = words[scratch.states[state]..].split_at(STATE_HEAD);
        let (verdict, mut finished, recorded) = (Verdict::from_word(head[0]), head[1], head[2] as usize);
        leg.verdict = verdict;
        leg.scalars[..scalars].copy_from_slice(&rest[..scalars]);
        leg.records.extend(&words[scratch.records..][..recorded]);

        let places = &mut self.fields.places;
        *places = start;
        for entry in queued {
            match entry {
                // The sweep at fault does not count, but the trips before it do.
                _ if finished == 0 && matches!(verdict, Verdict::Converged | Verdict::NonFinite) => break,
                Queued::Trip(sweeps) => {
                    if sweeps == 1 {
                        places.turn(design)
                    } else {
                        places.swap()
                    }
                    leg.count += sweeps;
                }
                Queued::Finished(sweeps) => {
                    let counted = sweeps.min(finished);
                    (0..counted).for_each(|_| places.turn(design));
                    (leg.count, finished) = (leg.count + counted, finished - counted);
                    if counted < sweeps {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// Queues about so many launches, and returns them with the number of their tests.
    fn queue_batch(
        &mut self,
        batch: &mut Batch<'_>,
        leg: &Leg,
        launches: usize,
    ) -> Result<(Vec<Queued>, usize), Error> {
        let shared = self.shared.clone();
        let (design, stencil) = (&shared.design, &*shared.design.stencil);
        let (mut queued, mut count, mut tests) = (Vec::new(), leg.count, 0);
        // The last sweep, if its finish is still to be queued: whether it was tested.
        let mut pending = None;
        while count < leg.limit && queued.len() < launches && tests < design.scratch.tests {
            let untested =
                if stencil.tested.is_some() { leg.every - 1 - count % leg.every } else { u64::MAX };
            let (tested, room) = (untested == 0, (design.scratch.tests - tests) as u64);
            let alike = if !tested {
                untested
            } else if leg.every == 1 {
                room
            } else {
                1
            }
            .min(leg.limit - count);
            let together = self.groups_together(tested, alike)?;
            let eager = together.is_none() && pending == Some(tested) && self.is_eager(tested);
            if let Some(last) = pending.take().filter(|_| !eager) {
                self.conclude(batch, last)?;
            }
            let entry = if let Some(groups) = together {
                let sweeps = alike.min(design.scratch.tests as u64);
                self.sweep_together(batch, tested, groups, sweeps)?;
                Queued::Finished(sweeps)
            } else if stencil.sweep(tested).finish.is_some() {
                self.sweep(batch, tested, if eager { CONCLUDE } else { 0 })?;
                if eager {
                    batch.state = Some(next_state(batch));
                }
                pending = Some(tested);
                Queued::Finished(1)
            } else {
                Queued::Trip(self.trip(batch, alike)?)
            };
            let (Queued::Trip(sweeps) | Queued::Finished(sweeps)) = entry;
            count += sweeps;
            tests += if tested { sweeps as usize } else { 0 };
            queued.push(entry);
        }
        pending.map_or(Ok(()), |last| self.conclude(batch, last))?;
        Ok((queued, tests))
    }

    /// Whether a sweep's launch should conclude the one before, which saves a launch.
    fn is_eager(&self, tested: bool) -> bool {
        let most = self.shared.engine.tuning.stencil.eager_shares;
        let is_small = |geometry: &SweepGeometry| geometry.count <= most && geometry.folds_quickly();
        self.design().grid.lags || self.design().sweep(Kind::Single(tested)).is_some_and(is_small)
    }

    /// Queues the finish of the last sweep, alone.
    fn conclude(&mut self, batch: &mut Batch<'_>, tested: bool) -> Result<(), Error> {
        let kind = Kind::Single(tested);
        let parts = self.design().sweep(kind).expect("it was just taken").count;
        self.launch(batch, &Order { kind, task: CONCLUDE, sweeps: 0, groups: 1, parts })?;
        batch.state = Some(next_state(batch));
        Ok(())
    }

    /// The groups of one launch for so many like sweeps, if there can be one. It would write to a lent input.
    fn groups_together(&self, tested: bool, sweeps: u64) -> Result<Option<usize>, Error> {
        let kind = Kind::Together(tested);
        match self.design().sweep(kind) {
            Some(geometry) if sweeps >= TOGETHER_SWEEPS && !self.fields.places.borrows() => {
                let scribes = usize::from(self.design().grid.lags);
                let most = self.shared.compiled(kind)?.groups_at_once.saturating_sub(scribes);
                Ok((most > 0).then(|| scribes + geometry.count.div_ceil(geometry.count.div_ceil(most))))
            }
            _ => Ok(None),
        }
    }

    fn sweep_together(
        &mut self,
        batch: &mut Batch<'_>,
        tested: bool,
        groups: usize,
        sweeps: u64,
    ) -> Result<(), Error> {
        let kind = Kind::Together(tested);
        let parts = self.design().sweep(kind).expect("it has groups").count;
        self.queue().fill(&self.fields.scratch, 0..8, 0)?;
        self.launch(batch, &Order { kind, task: SWEEP | CONCLUDE, sweeps, groups, parts })?;
        batch.state = Some(next_state(batch));
        (0..sweeps).for_each(|_| self.fields.places.turn(&self.shared.design));
        Ok(())
    }
}
