//! `isofold eval`: an expression and its sources go in; its results are shown, and perhaps written to files.

use crate::common::{Choice, Common, every_device};
use crate::compare::{Trial, add_trials, best_time, difference};
use crate::destinations::Destinations;
use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::monitor::Monitor;
use crate::outputs::{Room, assign};
use crate::ranks::{self, RankArgs};
use crate::report::Report;
use crate::resident;
use crate::sources::{SourceArgs, Value};
use crate::stream::{Done, Run, StreamArgs};
use crate::values::{Dense, abridged, tabulate};
use crate::words;
use isofold::{Arg, Array, Device, Job, Kernel, Traffic};
use serde_json::json;
use std::time::{Duration, Instant};

const AFTER_HELP: &str = "\
Expressions have NumPy's spelling, broadcasting and types. `;` separates statements and `,` results. \
Reductions are sum, fsum (exact), prod, min, max, argmin, argmax, any, all, count_nonzero, mean, var, std, \
dot, norm, their nan forms, histogram and bincount.

Examples:
  isofold eval 'sum(((y - model) / sigma)**2)' measurements.csv
  isofold eval 'd = a - b; sum(d**2), max(abs(d)), argmax(d)' a=old.npy b=new.npy
  isofold eval 'gain * mean(x, axis=0)' x=run.npz:frames gain=1.5 --out flat.npy
  isofold eval 'counts, edges = histogram(x, 50)' 'x=table.csv:Mass (kg)' --out histogram.npz
  seq 100 | isofold eval 'mean(x), std(x)' x=- --json
  isofold eval 'mean(float32(random(1e8, seed=1)))' --device all";

/// Under `--device all`, a run of fewer seconds than this is repeated, so that its time is not that of touching new
/// pages, or of what a driver puts off until the first launch.
const REPEAT_BELOW: f64 = 3.0;
/// So is a slow run of fewer elements than this, whose time is likely to be the driver's compiler's.
const FEW_ELEMENTS: u64 = 1 << 24;
const REPEAT_FOR: Duration = Duration::from_millis(200);
const MOST_RUNS: usize = 5;

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The expression, or @FILE to read it from a file
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    expression: String,
    /// Write results to npy, npz, CSV, TSV, PNG, TIFF, PGM or PPM: a file for each result or each array, or one
    /// npz or CSV for all
    #[arg(long, short, value_name = "[NAME=]FILE")]
    out: Vec<String>,
    /// Also show the passes over memory, the bytes that they move and their code
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    pub ranks: RankArgs,
    #[command(flatten)]
    stream: StreamArgs,
    #[command(flatten)]
    sources: SourceArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let text = words::code(&args.expression)?;
    let mut sources = args.sources.open(common)?;
    if sources.has_stream(|_| true) {
        interrupt::prepare();
    }
    let choice = common.choice()?;
    let monitor = Monitor::new(common.json);
    sources.forgive_case(&text, &monitor);
    let kernel = Kernel::parse(&text, &sources.names())?;
    sources.warn_of_unused(|name| kernel.uses(name), &monitor);
    let values = sources.load(|name| kernel.uses(name), &monitor)?;
    let streams = sources.into_streams(|name| kernel.uses(name));
    if !streams.is_empty() {
        let (destinations, explain) = (Destinations::new(&args.out, &words::assigned(&text))?, args.explain);
        let run =
            Run { args: &args.stream, common, monitor: &monitor, choice, streams, values, destinations };
        return run.each_frame(move |device, values| frame(&kernel, device, &values, explain), |_| {});
    }
    let arguments = values.iter().map(Value::arg).collect::<Result<_>>()?;

    let work = Work { args, kernel: &kernel, arguments, monitor: &monitor };
    let (report, room) = match choice {
        Choice::One(device) => work.on(&device)?,
        Choice::All => work.on_all(common)?,
    };
    if report.failure.is_none() {
        monitor.begin("writing", None);
        room.commit()?;
    }
    Ok(report)
}

/// The results for one frame of a stream.
fn frame(kernel: &Kernel, device: &Device, values: &[Value], explain: bool) -> Result<Done> {
    let job = kernel.prepare(device, values.iter().map(Value::arg).collect::<Result<Vec<_>>>()?)?;
    let results: Vec<(String, Array)> = job.labels().iter().cloned().zip(job.run::<Vec<Array>>()?).collect();
    let (_, objects) = tabulate(results.iter().map(|(label, array)| (label.as_str(), array.into(), None)));
    let scalars = results.iter().filter(|(_, array)| array.shape().is_empty());
    Ok(Done {
        facts: json!({"device": job.device(), "results": objects}),
        cells: scalars.map(|(label, array)| (abridged(label), Dense::from(array).preview())).collect(),
        results,
        measures: Vec::new(),
        converged: true,
        explanation: explain.then(|| job.explain()),
    })
}

/// All that is the same on every device.
struct Work<'a> {
    args: &'a Args,
    kernel: &'a Kernel,
    arguments: Vec<Arg<'a>>,
    monitor: &'a Monitor,
}

impl<'a> Work<'a> {
    fn prepare(&self, device: &Device) -> Result<Job<'a>> {
        self.monitor.begin("preparing", None);
        let job = self.kernel.prepare_with(device, self.arguments.clone(), self.monitor)?;
        job.compile()?;
        resident::keep(job.traffic().iter().map(|pass| pass.tables).max().unwrap_or(0));
        Ok(job)
    }

    fn fill(&self, job: &Job, room: &mut Room) -> Result<()> {
        self.monitor.begin(&job.device(), Some(job.elements()));
        Ok(job.run_into(&mut room.buffers())?)
    }

    fn on(&self, device: &Device) -> Result<(Report, Room)> {
        let job = self.prepare(device)?;
        let mut room = room_for(&job, &self.args.out)?;
        self.fill(&job, &mut room)?;
        let mut report = describe(&job.device(), &job, &mut room);
        self.explain(&mut report, &[job]);
        Ok((report, room))
    }

    /// The first device's results are kept, and those of the others are compared with them.
    fn on_all(&self, common: &Common) -> Result<(Report, Room)> {
        let (mut trials, mut jobs, mut kept) = (Vec::new(), Vec::new(), None);
        for id in every_device() {
            let prepared = common.open(&id).and_then(|device| {
                let start = Instant::now();
                Ok((self.prepare(&device)?, start.elapsed().as_secs_f64()))
            });
            let (job, compile) = match prepared {
                Err(Failure::Unsupported(reason)) if kept.is_some() => {
                    trials.push((id, Trial::Refused(reason)));
                    continue;
                }
                other => other?,
            };
            let mut room = room_for(&job, if kept.is_none() { &self.args.out } else { &[] })?;
            let mut fill = || {
                self.fill(&job, &mut room).map_err(|failure| match failure {
                    Failure::System(_) | Failure::Unsupported(_) => failure.about(&id),
                    _ => failure,
                })
            };
            let mut run = best_time(Duration::ZERO, 1, &mut fill)?;
            if run < REPEAT_BELOW || job.elements() < FEW_ELEMENTS {
                run = run.min(best_time(REPEAT_FOR, MOST_RUNS, fill)?);
            }
            let difference = kept.as_mut().and_then(|kept| first_difference(&job, kept, &mut room));
            kept.get_or_insert(room);
            trials.push((id, Trial::Ran { compile, run, difference }));
            jobs.push(job);
        }
        let mut room = kept.expect("every machine has `cpu:scalar`");
        let mut report = describe("all", &jobs[0], &mut room);
        add_trials(&mut report, &trials);
        self.explain(&mut report, &jobs);
        Ok((report, room))
    }

    fn explain(&self, report: &mut Report, jobs: &[Job]) {
        if self.args.explain {
            let text = jobs.iter().map(Job::explain).collect::<Vec<_>>().join("\n");
            let pass = |pass: Traffic| json!({"bytes_read": pass.read, "bytes_written": pass.written});
            report.json["passes"] = jobs[0].traffic().into_iter().map(pass).collect();
            report.explain(&text);
        }
    }
}

fn room_for(job: &Job, out: &[String]) -> Result<Room> {
    let out = if ranks::is_first() { out } else { &[] };
    Room::new(assign(out, job.labels(), job.results())?, job.labels(), job.results())
}

fn first_difference(job: &Job, want: &mut Room, got: &mut Room) -> Option<String> {
    let mut results =
        job.labels().iter().zip(job.results()).zip(want.buffers().into_iter().zip(got.buffers()));
    results.find_map(|((label, layout), (want, got))| {
        let found =
            if want.len() == got.len() { difference(layout, want, got)? } else { "the size differs".into() };
        Some(format!("in `{label}`, {found}"))
    })
}

fn describe(device: &str, job: &Job, room: &mut Room) -> Report {
    let files: Vec<_> =
        (0..job.results().len()).map(|at| Some(room.path(at)?.display().to_string())).collect();
    let results = job.labels().iter().zip(job.results()).zip(room.buffers()).zip(files);
    let (text, results) =
        tabulate(results.map(|(((label, layout), bytes), file)| (&**label, Dense::new(layout, bytes), file)));
    Report::new(text, json!({"device": device, "results": results}))
}
