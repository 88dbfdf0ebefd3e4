//! VDIF files go in; time steps come out in order, each with the frames that its threads have.
//!
//! The files are merged by time, so they may follow each other or hold a thread each. A step waits until
//! it is whole, or until a frame comes that is a window later.

use super::frame::Frame;
use super::survey::Plan;
use super::track::Track;
use crate::input::banded::GAP_ALLOWANCE;
use crate::{Result, refuse};
use std::collections::{BTreeMap, VecDeque};

/// A frame that leaps further ahead than this is believed only if the next one follows it.
const LEAP: i64 = 64;

/// Each thread's frame and payload. A step that has none may be empty.
pub(super) type Step = Vec<Option<(Frame, Vec<u8>)>>;

/// The frames that were not as they should be.
#[derive(Default)]
struct Tally {
    lost: u64,
    repeated: u64,
    misplaced: u64,
    of_new_threads: u64,
}

pub(super) struct Order {
    pub plan: Plan,
    /// The files being read, each with the frame that it is at, and those still to start.
    open: Vec<(Track, Option<(i64, Frame)>)>,
    later: VecDeque<Track>,
    waiting: BTreeMap<i64, Step>,
    /// The step to give next, and the one after the latest seen.
    next: i64,
    end: i64,
    bytes_of_ended: u64,
    is_stopped: bool,
    tally: Tally,
    pub notices: Vec<String>,
}

impl Order {
    pub fn new(plan: Plan, tracks: Vec<Track>) -> Order {
        Order {
            open: Vec::new(),
            later: tracks.into(),
            waiting: BTreeMap::new(),
            next: plan.start,
            end: plan.start,
            plan,
            bytes_of_ended: 0,
            is_stopped: false,
            tally: Tally::default(),
            notices: Vec::new(),
        }
    }

    /// Whether a pipe has yet to give `steps` more.
    pub fn lacks(&mut self, steps: usize) -> bool {
        let bytes = steps * self.plan.known_threads.len() * self.plan.layout.frame_bytes;
        self.open.iter_mut().any(|(track, _)| track.reader.lacks(bytes))
    }

    /// The next step, or `None` at the end. Unless it `may_wait` for a pipe, `None` also says that it would.
    pub fn next(&mut self, may_wait: bool) -> Result<Option<Step>> {
        loop {
            self.is_stopped |= self.open.iter().any(|(track, _)| track.reader.is_stopped());
            if self.is_stopped {
                self.report();
                return Ok(None);
            }
            let is_whole = self.waiting.get(&self.next).is_some_and(|step| step.iter().all(Option::is_some));
            let has_ended = self.open.is_empty() && self.later.is_empty();
            if is_whole || self.end - self.next > if has_ended { 0 } else { self.plan.window } {
                let step = self.waiting.remove(&self.next).unwrap_or_default();
                self.tally.lost += (self.plan.threads.len() - step.iter().flatten().count()) as u64;
                self.next += 1;
                return Ok(Some(step));
            }
            if has_ended {
                self.report();
                return Ok(None);
            }
            if !may_wait && self.lacks(1) {
                return Ok(None);
            }
            self.take_frame()?;
        }
    }

    /// Takes the earliest frame of any file, or else starts or ends a file.
    fn take_frame(&mut self) -> Result<()> {
        for place in 0..self.open.len() {
            if self.open[place].1.is_none() {
                self.open[place].1 =
                    self.head(place).map_err(|error| error.at(&self.open[place].0.reader.name))?;
            }
            if self.open[place].1.is_none() {
                self.end_file(place);
                return Ok(());
            }
        }
        let heads = self.open.iter().enumerate().filter_map(|(place, (_, head))| Some((place, (*head)?)));
        let earliest = heads.min_by_key(|&(_, (step, _))| step);
        let time = |frame: Frame| (frame.second(), frame.number());
        let is_due = |track: &Track| earliest.is_none_or(|(_, (_, frame))| time(track.first) <= time(frame));
        if self.later.front().is_some_and(is_due) {
            self.open.extend(self.later.pop_front().map(|track| (track, None)));
        } else if let Some((place, (step, frame))) = earliest {
            self.store(place, step, frame).map_err(|error| error.at(&self.open[place].0.reader.name))?;
        }
        Ok(())
    }

    fn end_file(&mut self, place: usize) {
        let (track, _) = self.open.remove(place);
        self.is_stopped = track.reader.is_stopped();
        self.bytes_of_ended += track.reader.position();
        if self.open.is_empty() && self.later.is_empty() {
            // The invalid frames at the end have no times to trust, but they fill steps.
            self.end += track.invalid_run / self.plan.known_threads.len() as i64;
        }
    }

    /// Moves a file to its next frame that is wanted and believed.
    fn head(&mut self, place: usize) -> Result<Option<(i64, Frame)>> {
        let (plan, track) = (&self.plan, &mut self.open[place].0);
        let is_wanted = |frame: &Frame| plan.threads.binary_search(&frame.thread()).is_ok();
        while let Some(frame) = track.head(&mut self.notices)? {
            if is_wanted(&frame) {
                let position = track.reader.position();
                let step =
                    plan.clock.step(frame).map_err(|error| error.at(format_args!("at byte {position}")))?;
                let is_near = |other| plan.clock.step(other).is_ok_and(|other| (other - step).abs() <= LEAP);
                let reach = 2 * plan.known_threads.len() + LEAP as usize;
                if step - self.end <= LEAP || track.preview(1, reach).filter(is_wanted).take(2).any(is_near) {
                    return Ok(Some((step, frame)));
                }
                self.tally.misplaced += 1;
            } else if plan.known_threads.binary_search(&frame.thread()).is_err() {
                self.tally.of_new_threads += 1;
            }
            track.pass()?;
        }
        Ok(None)
    }

    fn store(&mut self, place: usize, step: i64, frame: Frame) -> Result<()> {
        let Plan { layout, threads, start, .. } = &self.plan;
        let read =
            self.bytes_of_ended + self.open.iter().map(|(track, _)| track.reader.position()).sum::<u64>();
        let (track, head) = &mut self.open[place];
        if step - start
            > ((2 * read + GAP_ALLOWANCE / threads.len() as u64) / layout.frame_bytes as u64) as i64
        {
            refuse!(
                "the frame at byte {} follows a gap of {} frames in each thread, which is too long to fill: check the \
                 sample rate, or process each side of the gap by itself",
                track.reader.position(),
                step - self.end
            );
        }
        if step < self.next {
            self.tally.repeated += 1;
        } else {
            let frames = self.waiting.entry(step).or_insert_with(|| vec![None; threads.len()]);
            match &mut frames[threads.partition_point(|&thread| thread < frame.thread())] {
                Some(_) => self.tally.repeated += 1,
                free => *free = Some((frame, track.payload()?.to_vec())),
            }
            self.end = self.end.max(step + 1);
        }
        *head = None;
        track.pass()
    }

    fn report(&mut self) {
        let Tally { lost, repeated, misplaced, of_new_threads } = std::mem::take(&mut self.tally);
        let all = (self.next - self.plan.start) * self.plan.threads.len() as i64;
        let lines = [
            (lost, format!("VDIF frames that are invalid or missing, and so count as lost: {lost} of {all}")),
            (repeated, format!("VDIF frames dropped because they are repeats, or came too late: {repeated}")),
            (
                misplaced,
                format!(
                    "VDIF frames dropped because their times are far from their neighbours': {misplaced}"
                ),
            ),
            (
                of_new_threads,
                format!(
                    "VDIF frames dropped because the recording does not start with their threads: {of_new_threads}"
                ),
            ),
        ];
        self.notices.extend(lines.into_iter().filter(|line| line.0 > 0).map(|line| line.1));
    }
}
