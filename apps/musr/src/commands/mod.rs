//! A fit and its commands go in; they run in order up to the first that fails, and a report comes out.

mod search;
mod survey;
mod watch;

use crate::misfit::{Misfit, Ranges};
use crate::problem::Problem;
use crate::{Contour, Failure, Fit, Progress, Report, Result, Scan};
use isofold::{Device, ErrorKind};
use isofold_fit::{Minimiser, Parameter, Status};
use isofold_musr_formats::msr::{Command, Given};
use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;
use watch::{Halt, Hook, Shared, Watch};

/// How often MINOS starts again from a lower minimum.
const MINOS_ROUNDS: usize = 4;

/// Whether a report has what takes further passes over the data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Brief,
    Full,
}

/// Each command comes with its line, if it has one. The fit is left at the report's values and ranges.
pub(crate) fn run(
    fit: &mut Fit,
    commands: &[(Command, Option<usize>)],
    detail: Detail,
    hook: Hook,
) -> Result<Report> {
    let Fit { problem, device, misfit, values, steps, .. } = fit;
    let own_ranges = vec![None; problem.blocks.len()];
    set_ranges(misfit, device, &own_ranges)?;
    misfit.lenient = false;

    let msr = problem.msr();
    let parameters = msr.parameters.iter().zip(values.iter().zip(steps.iter()));
    let parameters = parameters
        .map(|(own, (&value, &step))| Parameter::new(value, step).with_limits(own.lower, own.upper));
    let progress = Progress { command: "", done: 0, of: 1, evaluations: 0, value: f64::INFINITY };
    let shared = RefCell::new(Shared {
        misfit,
        progress,
        hook,
        began: Instant::now(),
        timeout: problem.options.timeout,
    });
    let mut minimiser = Minimiser::new(Watch(&shared), parameters.collect(), problem.error_rise());
    minimiser.set_strategy(msr.settings.strategy);
    let mut runner = Runner {
        problem,
        device,
        shared: &shared,
        minimiser,
        detail,
        report: survey::blank(problem),
        ranges: own_ranges,
        pending: false,
        remarks: Vec::new(),
        last_was_scan: None,
    };

    let mut failure = None;
    for (command, line) in commands {
        runner.begin(name(command), 0, 1);
        match runner.obey(command, *line) {
            Ok(()) => continue,
            Err(Halt::Error(error)) => return Err(error),
            Err(Halt::Command(cause, reason)) => {
                failure = Some(Failure { command: name(command), line: *line, cause, reason });
                break;
            }
        }
    }
    let report = Report { failure, ..runner.snapshot()? };
    set_ranges(shared.borrow_mut().misfit, device, &runner.ranges)?;
    *values = report.parameters.iter().map(|parameter| parameter.value).collect();
    Ok(report)
}

fn set_ranges(misfit: &mut Misfit, device: &Device, ranges: &Ranges) -> Result<()> {
    if misfit.ranges != *ranges {
        *misfit = Misfit::new(&misfit.problem, device, ranges.clone())?;
    }
    Ok(())
}

fn name(command: &Command) -> &'static str {
    match command {
        Command::Minimize => "MINIMIZE",
        Command::Migrad => "MIGRAD",
        Command::Simplex => "SIMPLEX",
        Command::Hesse => "HESSE",
        Command::Minos => "MINOS",
        Command::Save => "SAVE",
        Command::Fix(_) => "FIX",
        Command::Release(_) => "RELEASE",
        Command::Restore => "RESTORE",
        Command::FitRange(_) | Command::ResetFitRange => "FIT_RANGE",
        Command::Scan { .. } => "SCAN",
        Command::Contours { .. } => "CONTOURS",
        Command::Plot => "MNPLOT",
    }
}

/// The commands of one run.
struct Runner<'a, 'b> {
    problem: &'a Arc<Problem>,
    device: &'a Device,
    shared: &'a RefCell<Shared<'b>>,
    minimiser: Minimiser<Watch<'a, 'b>>,
    detail: Detail,
    report: Report,
    /// The fit ranges that the report is about.
    ranges: Ranges,
    /// Whether the minimiser has results that the report lacks.
    pending: bool,
    /// What the minimiser says of the reported minimum.
    remarks: Vec<String>,
    /// What MNPLOT would draw.
    last_was_scan: Option<bool>,
}

impl Runner<'_, '_> {
    fn begin(&self, command: &'static str, done: usize, of: usize) {
        let progress = &mut self.shared.borrow_mut().progress;
        (progress.command, progress.done, progress.of) = (command, done, of);
    }

    fn obey(&mut self, command: &Command, line: Option<usize>) -> Result<(), Halt> {
        let given = |&value| Some(Given { value, line: line.unwrap_or_default() });
        match command {
            Command::Minimize | Command::Migrad | Command::Simplex => {
                self.report.converged = false;
                self.work(|runner| runner.minimise(command))
            }
            Command::Hesse => self.work(Self::hesse),
            Command::Minos => self.after_minimum(Self::minos),
            &Command::Contours { parameters, points } => {
                self.after_minimum(|runner| runner.contour(parameters, points))
            }
            &Command::Scan { parameter, points, range } => self.scan(parameter, points, range),
            Command::Plot => self.mark_plot(),
            Command::Save => self.save(),
            Command::Fix(numbers) => {
                self.settle()?;
                numbers.iter().for_each(|&number| self.minimiser.fix(number));
                Ok(())
            }
            Command::Release(numbers) => {
                for &number in
                    numbers.iter().filter(|&&number| self.problem.msr().parameters[number].step == 0.0)
                {
                    self.note(format!("RELEASE leaves {} fixed, since its step is 0", self.name(number)));
                }
                self.release(numbers.iter().copied())
            }
            Command::Restore => self.release(0..self.problem.movable.len()),
            Command::FitRange(ranges) => self.change_ranges(ranges.iter().map(given).collect()),
            Command::ResetFitRange => self.change_ranges(vec![None; self.problem.blocks.len()]),
        }
    }

    /// Runs a command that may change the values or the errors.
    fn work(&mut self, command: impl FnOnce(&mut Self) -> Result<(), Halt>) -> Result<(), Halt> {
        (self.pending, self.report.record.attempted) = (true, true);
        let result = command(self);
        // A command that is cut short keeps the minimum that it started from, unless it had left it.
        let is_sound =
            result.is_ok() || self.report.converged && self.minimiser.status().is_some_and(Status::converged);
        if is_sound {
            self.record_lines();
        }
        self.report.converged &= is_sound;
        self.report.record.diverged = !is_sound;
        result
    }

    fn after_minimum(&mut self, command: impl FnOnce(&mut Self) -> Result<(), Halt>) -> Result<(), Halt> {
        if !self.report.converged {
            return Err(Halt::failed("it needs a minimum; put MINIMIZE or MIGRAD before it"));
        }
        self.work(|runner| {
            if runner.minimiser.edm().is_none() || !runner.minimiser.status().is_some_and(Status::converged) {
                runner.minimise(&Command::Migrad)?;
            }
            command(runner)?;
            runner.check_minimum()
        })
    }

    fn minos(&mut self) -> Result<(), Halt> {
        let free = self.minimiser.free();
        for _ in 0..MINOS_ROUNDS {
            let mut moved = false;
            for (done, &parameter) in free.iter().enumerate() {
                self.begin("MINOS", done, free.len());
                moved |= self.minimiser.minos(parameter)?.new_minimum;
                self.check_minimum()?;
            }
            if !moved {
                return Ok(());
            }
            self.note("MINOS found a lower minimum, and the fit has moved there".into());
        }
        Err(Halt::failed("it keeps finding lower minima"))
    }

    fn contour(&mut self, parameters: [usize; 2], points: usize) -> Result<(), Halt> {
        let free = self.minimiser.free();
        if let Some(&fixed) = parameters.iter().find(|parameter| !free.contains(parameter)) {
            return Err(Halt::failed(format!("{} is fixed", self.name(fixed))));
        }
        let found = self.minimiser.contour(parameters[0], parameters[1], points)?;
        let [across, up] = parameters.map(|parameter| self.turns(parameter));
        if found.is_empty() {
            return Err(Halt::failed("the objective does not rise by an error in any direction"));
        }
        let points = found.into_iter().map(|(x, y)| (x - across, y - up)).collect();
        self.report.contours.push(Contour { parameters, points, plot: false });
        self.last_was_scan = Some(false);
        Ok(())
    }

    fn scan(
        &mut self,
        parameter: Option<usize>,
        points: usize,
        range: Option<(f64, f64)>,
    ) -> Result<(), Halt> {
        let parameters = parameter.map_or_else(|| self.minimiser.free(), |one| vec![one]);
        for (done, &parameter) in parameters.iter().enumerate() {
            if range.is_none() && !self.problem.movable[parameter] {
                return Err(Halt::failed(format!(
                    "{} is fixed, so give the range to scan",
                    self.name(parameter)
                )));
            }
            self.begin("SCAN", done, parameters.len());
            let turns = if range.is_none() { self.turns(parameter) } else { 0.0 };
            let found = self.minimiser.scan(parameter, points, range)?;
            let points = found.into_iter().map(|(x, value)| (x - turns, value)).collect();
            self.report.scans.push(Scan { parameter, points, plot: false });
            self.last_was_scan = Some(true);
        }
        Ok(())
    }

    fn mark_plot(&mut self) -> Result<(), Halt> {
        match (self.last_was_scan, self.report.scans.last_mut(), self.report.contours.last_mut()) {
            (Some(true), Some(Scan { plot, .. }), _) | (Some(false), _, Some(Contour { plot, .. })) => {
                *plot = true
            }
            _ => self.note("MNPLOT has no SCAN or CONTOURS before it".into()),
        }
        Ok(())
    }

    fn save(&mut self) -> Result<(), Halt> {
        if !self.report.record.attempted {
            self.note("SAVE has nothing to save, since no fit comes before it".into());
            return Ok(());
        }
        let mut saved = self.snapshot()?;
        saved.record.saves.clear();
        self.report.record.saves.push(saved);
        Ok(())
    }

    /// A parameter keeps the step or the error that it had when it was fixed.
    fn release(&mut self, parameters: impl Iterator<Item = usize>) -> Result<(), Halt> {
        self.settle()?;
        parameters
            .filter(|&number| self.problem.movable[number])
            .for_each(|number| self.minimiser.release(number));
        Ok(())
    }

    fn change_ranges(&mut self, ranges: Ranges) -> Result<(), Halt> {
        self.settle()?;
        let shared = &mut *self.minimiser.objective_mut().0.borrow_mut();
        set_ranges(shared.misfit, self.device, &ranges).map_err(|error| {
            if error.kind() == ErrorKind::Input { Halt::failed(error) } else { error.into() }
        })?;
        (shared.misfit.lenient, shared.progress.value) = (false, f64::INFINITY);
        Ok(())
    }

    fn name(&self, parameter: usize) -> &str {
        &self.problem.msr().parameters[parameter].name
    }

    fn note(&mut self, note: String) {
        if !self.report.notes.contains(&note) {
            self.report.notes.push(note);
        }
    }
}
