//! `isofold musr fit`: a `.msr` file goes in; it comes out with the result, beside a report and perhaps a plot.

use super::devices::{self, Done};
use super::numbers::plain;
use super::options::Fitting;
use super::{follow, profiles, summary};
use crate::common::Common;
use crate::failure::{Failure, Result};
use crate::guard;
use crate::interrupt;
use crate::monitor::Monitor;
use crate::report::{Report, duration};
use isofold::Device;
use isofold_files::PlotFile;
use isofold_musr::{self as musr, Fit, Saving, Setup};
use serde_json::json;
use std::path::PathBuf;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Args {
    /// The .msr file
    file: PathBuf,
    /// Only compute chisq or maxLH at the file's values, and leave the file as it is
    #[arg(short = 'c', long)]
    chisq_only: bool,
    /// Draw the data, the model and the residuals, as the PLOT blocks say
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Write the data and the model of each RUN block to NAME_0.dat, NAME_1.dat, ...
    #[arg(long, value_name = "ascii", value_parser = dump_format)]
    dump: Option<()>,
    #[command(flatten)]
    fitting: Fitting,
}

fn dump_format(text: &str) -> std::result::Result<(), &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "ascii" => Ok(()),
        "root" => Err("ROOT files are not written; use --dump ascii, or --plot FILE.svg for a picture"),
        _ => Err("the only format is ascii"),
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let (common, monitor) = (common.or_threads(args.fitting.use_no_of_threads), Monitor::new(common.json));
    interrupt::prepare();
    let setup = Setup::read(&args.file)?;
    let plot = args.plot.as_ref().map(PlotFile::create).transpose()?;
    let (done, trials) = devices::run(&common, &setup, |device| args.work(&setup, device, &monitor))?;
    let Done { result: (mut fit, outcome), facts, compile, seconds, .. } = done;
    outcome.notes.iter().for_each(|note| monitor.warn(note));

    let mut report = Report::new(args.describe(&outcome, compile + seconds), facts);
    (report.json["device"], report.json["seconds"]) = (json!(outcome.device), json!(compile + seconds));
    report.json["data"] = fit.data_files().iter().map(|path| path.display().to_string()).collect();
    report.json["files"] = json!([]);
    trials.add_to(&mut report);
    if report.failure.is_some() {
        return Ok(report);
    }

    // Ctrl-C before a minimum is found must not replace an earlier result with none.
    let signal = interrupt::caught();
    let mut files = Vec::new();
    if signal.is_none() || outcome.converged {
        monitor.begin("writing", None);
        report.failure = args.write(&mut fit, &outcome, plot, &mut files, &monitor).err();
    }
    let files: Vec<String> = files.iter().map(|path| path.display().to_string()).collect();
    if !files.is_empty() {
        report.text += &format!("\nWrote {}", files.join(", "));
    }
    let written =
        if files.is_empty() { "no file is changed" } else { "the minimum that was found is written" };
    report.json["files"] = json!(files);
    report.failure = (report.failure.take())
        .or(signal.map(|signal| Failure::Interrupted(signal, written.into())))
        .or(outcome.failure.map(|failure| Failure::Unconverged(failure.to_string())));
    Ok(report)
}

impl Args {
    fn work(&self, setup: &Setup, device: &Device, monitor: &Monitor) -> Result<Done<(Fit, musr::Report)>> {
        monitor.begin("reading", None);
        let began = Instant::now();
        let mut fit = Fit::new(setup, device, &self.fitting.options())?;
        if let Some(plot) = &self.plot {
            guard::spare(plot, fit.data_files())?;
            guard::spare(plot, [&self.file])?;
        }
        let compile = began.elapsed().as_secs_f64();
        let outcome = if self.chisq_only {
            fit.evaluate()?
        } else {
            fit.check_writable()?;
            fit.run_with(follow::commands(monitor))?
        };
        let seconds = began.elapsed().as_secs_f64() - compile;
        let (facts, is_late) = (summary::facts(&outcome), devices::is_late(&outcome));
        Ok(Done { facts, is_late, result: (fit, outcome), compile, seconds })
    }

    fn describe(&self, outcome: &musr::Report, seconds: f64) -> String {
        let table = if self.chisq_only { String::new() } else { summary::parameters(outcome) + "\n" };
        let verdict = match (outcome.converged, &outcome.failure) {
            (true, _) => "Converged",
            (false, Some(_)) => "Stopped",
            (false, None) => "Evaluated",
        };
        format!(
            "{}\n{verdict} on {}, in {}\n\n{table}{}\n{}{}{}",
            plain(&outcome.title),
            outcome.device,
            duration(seconds),
            summary::score(outcome.objective.name(), outcome.value, outcome.ndf),
            summary::details(outcome, self.fitting.per_run_block_chisq),
            summary::defects(&outcome.defects),
            profiles::text(outcome),
        )
    }

    /// Writes the result first, so that no later failure can lose it. Each file that is in place joins `files`.
    fn write(
        &self,
        fit: &mut Fit,
        outcome: &musr::Report,
        plot: Option<PlotFile>,
        files: &mut Vec<PathBuf>,
        monitor: &Monitor,
    ) -> Result<()> {
        if !self.chisq_only {
            let mut saving = Saving::default();
            saving.keep_output = self.fitting.keep_mn2_output;
            let saved = fit.save(outcome, &saving)?;
            saved.notes.iter().for_each(|note| monitor.warn(note));
            files.extend([saved.result, saved.input, saved.output].into_iter().flatten());
        }
        if self.dump.is_some() {
            files.extend(fit.dump()?);
        }
        if let Some(plot) = plot {
            plot.commit(&fit.plot(outcome)?)?;
            files.extend(self.plot.clone());
        }
        Ok(())
    }
}
