//! What the `curve` commands share while they run: the flags' meaning, the open files and the progress bar.

use super::flags::Flags;
use crate::common::{Choice, Common};
use crate::failure::{Failure, Result, refuse};
use crate::monitor::Monitor;
use crate::{ranks, report, resident};
use isofold_curves::{Check, Error, Point};
use isofold_curves_formats::{Dialect, Points, Reader, Remark};

/// Text can stand for many times its size in packed bytes, so memory is watched from this size on.
const LARGE_FILE: usize = 1 << 20;

pub struct Job<'a> {
    pub common: &'a Common,
    pub choice: Choice,
    pub dialect: Dialect,
    pub reader: Reader,
    pub monitor: Monitor,
    check: Option<Check>,
}

/// Points that have been read, and how far they are to be checked.
pub struct Input {
    pub points: Points,
    pub check: Check,
}

impl<'a> Job<'a> {
    pub fn new(flags: &Flags, common: &'a Common) -> Result<Job<'a>> {
        let reader = Reader::new(|bytes| resident::declare(if bytes > LARGE_FILE { 1 << 30 } else { 0 }));
        let (dialect, choice, monitor) = (flags.dialect()?, common.choice()?, Monitor::new(common.json));
        monitor.begin("reading", None);
        Ok(Job { common, choice, dialect, reader, monitor, check: flags.check() })
    }

    pub fn input(&mut self, argument: &str) -> Result<Input> {
        let points = self.reader.points(argument, &self.dialect)?;
        let check = self.check.unwrap_or(if points.are_keys { Check::Keys } else { Check::Subgroup });
        if check == Check::Keys && points.count() == 0 {
            refuse!("{}: there are no keys, and an aggregate needs at least one", points.source);
        }
        Ok(Input { points, check })
    }

    /// The point of `--onto`, or infinity; only one rank adds it. An earlier result may be infinity even among keys.
    pub fn onto(&mut self, argument: Option<&str>, input: &Input) -> Result<Point> {
        let Some(argument) = argument.filter(|_| ranks::is_first()) else {
            return Ok(Point::infinity(input.points.group));
        };
        let given = self.reader.point("--onto", argument, &self.dialect)?;
        let point =
            Point::decode_with(given.group, given.encoding, &given.bytes, input.check.min(Check::Subgroup));
        point.map_err(|error| explain(error, &given, 0))
    }

    pub fn tell_remarks(&mut self) {
        for remark in self.reader.remarks() {
            match remark {
                Remark::Warning(warning) => self.monitor.warn(&warning),
                Remark::Note(note) => self.monitor.suspend(|| report::tell("note", &note)),
            }
        }
    }
}

/// Gives a bad point its place in the file. The error is that of the points from `start` on.
pub fn explain(error: Error, points: &Points, start: usize) -> Failure {
    match error {
        Error::Point { index, fault, .. } => points.refusal(start + index, fault).into(),
        other => other.into(),
    }
}
