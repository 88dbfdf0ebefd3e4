//! A problem and its sources go in; one loop runs, on one device or on all; its files and its report come out.

use super::follower::Follower;
use super::problem::Problem;
use super::snapshots::Snapshots;
use super::{checkpoint, results};
use crate::common::{Choice, Common, every_device};
use crate::compare::{Trial, add_trials, first_difference};
use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::monitor::Monitor;
use crate::outputs::{Assignment, Files};
use crate::ranks;
use crate::report::{Report, counted, duration};
use crate::resident;
use crate::sources::{Sources, Value};
use crate::values::tabulate;
use isofold::{Array, Device, Solution, Stop};
use isofold_files::PlotFile;
use serde_json::json;
use std::path::Path;
use std::time::Instant;

/// A loop that has ended.
struct Run<'a> {
    follower: Follower<'a>,
    /// The arguments that it started from.
    values: Vec<Value>,
    solution: Solution,
    /// The seconds before the first sweep, and from then on.
    compile: f64,
    seconds: f64,
}

struct Work<'a> {
    problem: &'a Problem,
    sources: &'a Sources<'a>,
    given: Vec<Value>,
    common: &'a Common,
    monitor: &'a Monitor,
}

pub fn run(
    problem: &Problem,
    sources: &Sources,
    given: Vec<Value>,
    choice: Choice,
    common: &Common,
    monitor: &Monitor,
) -> Result<Report> {
    let (args, work) = (&problem.args, Work { problem, sources, given, common, monitor });
    let plot = args.plot.as_ref().filter(|_| ranks::is_first()).map(PlotFile::create).transpose()?;
    let snapshots = args
        .snapshot
        .as_deref()
        .map(|pattern| Snapshots::new(problem, sources, pattern, common.open("cpu")?));
    let device = match &choice {
        Choice::One(device) => device.clone(),
        Choice::All => common.open(&every_device()[0])?,
    };
    let mut run = work.on(&device, snapshots.transpose()?)??;
    ranks::share_signal(common)?;
    if !ranks::is_first() {
        return Ok(Report::new(String::new(), json!({})));
    }
    let arrays = results::arrays(&run.solution, &problem.results)?;
    let files = problem.destinations.deal(&problem.results, |at| arrays[at].1.shape().is_empty())?;
    let mut report = work.describe(&run, &arrays, &files)?;
    let mut cut_short = run.solution.stop == Stop::Hook;
    if matches!(choice, Choice::All) && !cut_short {
        cut_short = work.compare(&run, &mut report)?;
        if report.failure.is_some() {
            return Ok(report);
        }
    }
    run.follower.explanation.as_ref().inspect(|explanation| report.explain(explanation));

    monitor.begin("writing", None);
    resident::bound();
    // The checkpoint comes first and by itself: whatever fails next, the sweeps are not lost.
    let sequel = work.save(&run);
    if let Err(failure) = write(&arrays, &files) {
        return Err(work.rescue(&run, failure));
    }
    run.follower.snapshots.take().map_or(Ok(()), Snapshots::commit)?;
    plot.map_or(Ok(()), |plot| plot.commit(&run.follower.history.plot(&headline(&run.solution)).svg()))?;
    work.conclude(&mut report, run, cut_short, sequel);
    Ok(report)
}

fn write(arrays: &[(String, Array)], files: &[Assignment]) -> Result<()> {
    let mut outputs = Files::default();
    for (path, share) in files {
        outputs.add(path, &share.iter().map(|&at| arrays[at].clone()).collect::<Vec<_>>())?;
    }
    outputs.commit()
}

impl<'a> Work<'a> {
    /// The inner error is one from before the first sweep, which is when a device refuses a step.
    fn on(&self, device: &Device, snapshots: Option<Snapshots<'a>>) -> Result<Result<Run<'a>>> {
        self.monitor.begin("preparing", None);
        let (began, mut follower) = (Instant::now(), Follower::new(self.problem, Some(self.monitor)));
        follower.snapshots = snapshots;
        let values = self.problem.values(device, self.given.clone());
        let solved = values.and_then(|values| Ok((follower.solve(device, &values)?, values)));
        let started = follower.started.unwrap_or(began);
        let (compile, seconds) = ((started - began).as_secs_f64(), started.elapsed().as_secs_f64());
        match solved {
            Err(failure) if follower.started.is_some() => Err(failure),
            _ => Ok(solved.map(|(solution, values)| Run { follower, values, solution, compile, seconds })),
        }
    }

    /// Runs the loop on every other device, and says whether a signal cut that short.
    fn compare(&self, first: &Run, report: &mut Report) -> Result<bool> {
        let ran = |run: &Run, difference| Trial::Ran { compile: run.compile, run: run.seconds, difference };
        let bits = |Run { solution, .. }: &Run| -> Result<_> {
            Ok([results::measures(solution)?, results::arrays(solution, &self.problem.results)?].concat())
        };
        let (ids, want) = (every_device(), bits(first)?);
        let mut trials = vec![(ids[0].clone(), ran(first, None))];
        for id in ids[1..].iter().take_while(|_| interrupt::caught().is_none()) {
            let trial = match self
                .common
                .open(id)
                .map_or_else(|failure| Ok(Err(failure)), |device| self.on(&device, None))?
            {
                Err(Failure::Unsupported(reason)) => Trial::Refused(reason),
                Err(failure) => return Err(failure),
                Ok(run) if run.solution.stop == Stop::Hook => break,
                Ok(run) => ran(&run, first_difference(&want, &bits(&run)?)),
            };
            trials.push((id.clone(), trial));
        }
        report.json["device"] = json!("all");
        add_trials(report, &trials);
        Ok(trials.len() < ids.len())
    }

    fn describe(&self, run: &Run, arrays: &[(String, Array)], files: &[Assignment]) -> Result<Report> {
        let file = |at| {
            files.iter().find(|(_, share)| share.contains(&at)).map(|(path, _)| path.display().to_string())
        };
        let values = results::values(&run.solution)?;
        let rows = arrays.iter().chain(&values).enumerate();
        let (table, objects) =
            tabulate(rows.map(|(at, (label, array))| (label.as_str(), array.into(), file(at))));
        let (headline, device) = (headline(&run.solution), run.solution.device());
        let among =
            self.common.ranks.as_ref().map(|ranks| format!("{} with ", counted(ranks.size() as u64, "rank")));
        let device = among.unwrap_or_default() + &device;
        let text = format!("{headline} on {device}, in {}\n\n{table}", duration(run.seconds));
        let mut report = Report::new(text, results::facts(&run.solution));
        report.json["seconds"] = json!(run.seconds);
        report.json["results"] = json!(objects[..arrays.len()]);
        report.aside = self.problem.args.snapshot.as_deref() == Some("-");
        Ok(report)
    }

    /// Writes the checkpoint if there is a use for one, and gives the command that continues from it.
    fn save(&self, run: &Run) -> Result<Option<String>> {
        let (Problem { args, shrinks, .. }, Solution { stop, iterations, .. }) =
            (self.problem, &run.solution);
        let unfinished = *stop == Stop::Limit && args.until.is_some() && !args.out.is_empty();
        if *shrinks || !(*stop == Stop::Hook || unfinished || args.checkpoint.is_some()) {
            return Ok(None);
        }
        let path = checkpoint::path(self.problem)?;
        self.checkpoint(&path, run)?;
        let limit = match stop {
            Stop::Hook => run.follower.limit,
            Stop::Limit => iterations.saturating_mul(2).max(args.check_every),
            _ => return Ok(None),
        };
        Ok(Some(checkpoint::command(&path, self.problem, self.common, *iterations, limit)))
    }

    fn checkpoint(&self, path: &Path, run: &Run) -> Result<()> {
        // A rank has only its part of some sources and of what `--init` gave, and the others have left by now.
        let whole = |_| {
            let given = self.sources.load_whole(|source| self.problem.uses(source))?;
            self.problem.values(&self.common.open("cpu")?, given)
        };
        let values = self.common.ranks.as_ref().map(whole).transpose()?;
        checkpoint::write(path, self.problem, values.as_ref().unwrap_or(&run.values), &run.solution)
    }

    /// Saves the state that an output could not take, and adds to the failure where it is.
    fn rescue(&self, run: &Run, failure: Failure) -> Failure {
        let saved =
            checkpoint::path(self.problem).and_then(|path| self.checkpoint(&path, run).map(|()| path));
        let state = format!("the state after {}", counted(run.solution.iterations, "sweep"));
        match saved {
            Ok(path) => failure.reworded(|cause| format!("{cause}\n  {state} is in {}", path.display())),
            Err(other) => failure.reworded(|cause| format!("{cause}\n  {state} could not be saved: {other}")),
        }
    }

    /// Gives the report its failure, and the command that continues.
    fn conclude(&self, report: &mut Report, run: Run, cut_short: bool, sequel: Result<Option<String>>) {
        let args = &self.problem.args;
        let (sequel, unsaved) = sequel.map_or_else(|failure| (None, Some(failure)), |sequel| (sequel, None));
        let advice = sequel.as_ref().map_or(String::new(), |command| format!("\nTo continue:\n  {command}"));
        if let Some(command) = &sequel {
            report.json["resume"] = json!(command);
        }
        // Ctrl-C may have ended the reader of standard output too, so this advice goes to standard error.
        let signal = interrupt::caught().filter(|_| cut_short);
        if signal.is_none() {
            report.text += &advice;
        }
        let state =
            format!("the state after {} is written{advice}", counted(run.solution.iterations, "sweep"));
        let shortfall = results::shortfall(&run.solution, args.check_every).filter(|_| args.until.is_some());
        report.failure = unsaved
            .or(signal.map(|signal| Failure::Interrupted(signal, state)))
            .or(run.follower.failure)
            .or(shortfall.map(Failure::Unconverged));
    }
}

fn headline(solution: &Solution) -> String {
    let sweeps = counted(solution.iterations, "sweep");
    match solution.stop {
        Stop::Converged => format!("Converged after {sweeps}"),
        Stop::NonFinite => format!("Not finite after {sweeps}"),
        Stop::Limit => format!("Took {sweeps}"),
        _ => format!("Stopped after {sweeps}"),
    }
}
