//! `--frames` and a file of positions go in; the frames that were asked for come out, one at a time.

use crate::failure::{Result, refuse};
use crate::numbers::{count, interval};
use crate::report::counted;
use isofold_amoeba_formats::{Frame, Frames};
use std::collections::VecDeque;
use std::path::Path;
use std::str::FromStr;

/// The frames that `auto` expects of a trajectory whose length is not known.
const A_TRAJECTORY: u64 = 100;

#[derive(Clone, Copy)]
pub enum Pick {
    One(u64),
    Last,
    Range { start: u64, stop: u64, step: u64 },
}

impl FromStr for Pick {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Pick, &'static str> {
        const FORMS: &str =
            "it must be N, last, or START:STOP[:STEP], counting from 0 and with a step of 1 or more";
        let parts: Vec<&str> = text.split(':').map(str::trim).collect();
        let part = |at: usize| parts.get(at).filter(|part| !part.is_empty());
        let range = || {
            let (start, stop) =
                (part(0).map_or(Ok(0), |x| count(x))?, part(1).map_or(Ok(u64::MAX), |x| count(x))?);
            Ok(Pick::Range { start, stop, step: part(2).map_or(Ok(1), |x| interval(x))? })
        };
        let pick = match parts[..] {
            [word] if word.eq_ignore_ascii_case("last") => Ok(Pick::Last),
            [number] => count(number).map(Pick::One),
            [_, _] | [_, _, _] => range(),
            _ => Err(FORMS),
        };
        match pick.map_err(|_| FORMS)? {
            Pick::Range { start, stop, .. } if stop <= start => {
                Err("STOP is left out, so it must be above START")
            }
            pick => Ok(pick),
        }
    }
}

/// A frame with its number in the file.
pub struct Numbered {
    pub number: u64,
    pub frame: Frame,
}

pub struct Picked {
    pub file: Frames,
    start: u64,
    stop: u64,
    step: u64,
    /// How many the file has given.
    read: u64,
    /// What was read to see whether there is more than one.
    ahead: VecDeque<Result<Numbered>>,
    is_trajectory: bool,
}

impl Picked {
    /// Fails unless there is a first frame.
    pub fn open(path: &Path, pick: Option<Pick>) -> Result<Picked> {
        let (start, stop, step) = match pick {
            Some(Pick::One(number)) => (number, number.saturating_add(1), 1),
            Some(Pick::Range { start, stop, step }) => (start, stop, step),
            Some(Pick::Last) | None => (0, u64::MAX, 1),
        };
        let (file, is_trajectory) = (Frames::open(path)?, matches!(pick, Some(Pick::Range { .. })));
        let mut picked = Picked { file, start, stop, step, read: 0, ahead: VecDeque::new(), is_trajectory };
        let Some(mut first) = picked.read_on()? else {
            refuse!(
                "{} has {}, counting from 0, and so no frame {start}",
                path.display(),
                counted(picked.read, "frame")
            );
        };
        if let Some(Pick::Last) = pick {
            while let Some(later) = picked.read_on()? {
                first = later;
            }
        }
        let second = picked.read_on().transpose();
        picked.is_trajectory |= second.is_some();
        picked.ahead.extend([Ok(first)].into_iter().chain(second));
        Ok(picked)
    }

    fn read_on(&mut self) -> Result<Option<Numbered>> {
        let wanted = self.read.saturating_sub(self.start).checked_next_multiple_of(self.step);
        let Some(number) =
            wanted.and_then(|after| after.checked_add(self.start)).filter(|&at| at < self.stop)
        else {
            return Ok(None);
        };
        for frame in &mut self.file {
            let frame = frame?;
            self.read += 1;
            if self.read > number {
                return Ok(Some(Numbered { number, frame }));
            }
        }
        Ok(None)
    }

    pub fn next(&mut self) -> Result<Option<Numbered>> {
        match self.ahead.pop_front() {
            Some(frame) => frame.map(Some),
            None => self.read_on(),
        }
    }

    /// Whether there are several frames, or a range was asked for.
    pub fn is_trajectory(&self) -> bool {
        self.is_trajectory
    }

    /// About how many frames are picked, if that can be told.
    pub fn estimate(&self) -> Option<u64> {
        let end = self.file.estimated_count().or((self.stop < u64::MAX).then_some(self.stop))?;
        Some(end.min(self.stop).saturating_sub(self.start).div_ceil(self.step).max(1))
    }

    /// How many evaluations to choose a device for.
    pub fn expected(&self) -> usize {
        if self.is_trajectory { self.estimate().unwrap_or(A_TRAJECTORY) as usize } else { 1 }
    }
}
