//! `isofold musr simulate`: a `.msr` file goes in; counts drawn from its model, and a file that fits them, come out.

use super::devices::{self, Done};
use super::options::{Physics, finite};
use crate::common::Common;
use crate::failure::Result;
use crate::guard;
use crate::monitor::Monitor;
use crate::numbers::count;
use crate::outputs::make_folder_for;
use crate::report::{Report, counted};
use crate::values::real;
use crate::words::quoted;
use isofold_musr::{Recipe, Setup, Simulation};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The .msr file, whose values are the truth. Its data files need not exist
    file: PathBuf,
    /// The folder to write in, which is made if need be
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// The same seed gives the same counts on every machine
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The bins of each histogram; by default, as in the real data, or enough for the file's ranges
    #[arg(long, value_name = "N", value_parser = count::<usize>)]
    bins: Option<usize>,
    /// The width of a bin; by default, as in the real data, or 1
    #[arg(long, value_name = "NS", value_parser = finite)]
    bin_ns: Option<f64>,
    /// The bin of time zero; by default, as in the file or the real data
    #[arg(long, value_name = "BIN", value_parser = finite)]
    t0: Option<f64>,
    /// The counts on each side of an asymmetry fit, which has no N0; by default 1e7
    #[arg(long, value_name = "N", value_parser = finite)]
    events: Option<f64>,
    /// The error of each point of a non-muSR fit that has no data; by default 0.01
    #[arg(long, value_name = "SIGMA", value_parser = finite)]
    noise: Option<f64>,
    /// The temperature in the header
    #[arg(long, value_name = "KELVIN", value_parser = finite)]
    temperature: Option<f64>,
    /// The field in the header
    #[arg(long, value_name = "GAUSS", value_parser = finite)]
    field: Option<f64>,
    /// The implantation energy in the header
    #[arg(long, value_name = "KEV", value_parser = finite)]
    energy: Option<f64>,
    #[command(flatten)]
    physics: Physics,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let (setup, options, recipe) = (Setup::read(&args.file)?, args.physics.options(), args.recipe());
    let path = args.out.join(args.file.file_name().unwrap_or_default());
    guard::spare(&path, [&args.file])?;
    let monitor = Monitor::new(common.json);
    monitor.begin("simulating", None);
    let (done, trials) = devices::run(common, &setup, |device| {
        let began = Instant::now();
        let simulation = Simulation::new(&setup, device, &options, &recipe)?;
        let seconds = began.elapsed().as_secs_f64();
        // The objective at the true values depends on every count that a fit would use.
        let value = simulation.fit(device, &options)?.value()?;
        let facts = json!({
            "seed": args.seed, "histograms": simulation.histograms(), "counts": simulation.counts(),
            "value": real(value), "numerics": isofold_musr::NUMERICS,
        });
        Ok(Done { result: simulation, facts, is_late: false, compile: 0.0, seconds })
    })?;

    let (simulation, mut report) = (done.result, Report::new(String::new(), done.facts));
    trials.add_to(&mut report);
    if report.failure.is_some() {
        return Ok(report);
    }
    make_folder_for(&path)?;
    let paths = simulation.write(&path)?;
    if let Some(other) = paths[1..].iter().find_map(|data| shadow(data)) {
        monitor.warn(&format!(
            "a fit from here would read ./{}, since the working directory is searched first; fit from within {}",
            other.display(),
            args.out.display()
        ));
    }
    let files: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    let content = match simulation.histograms() as u64 {
        0 => "simulated points".into(),
        histograms => {
            format!("{} simulated counts in {}", simulation.counts(), counted(histograms, "histogram"))
        }
    };
    let command = format!("isofold musr fit {}", quoted(&files[0]));
    report.text = format!("Wrote {}: {content}. Try:\n\n  {command}\n{}", files.join(", "), report.text);
    report.json["files"] = json!(files);
    Ok(report)
}

/// Another file of the same name in the working directory.
fn shadow(data: &Path) -> Option<&Path> {
    let here = Path::new(data.file_name()?);
    (here.canonicalize().ok()? != data.canonicalize().ok()?).then_some(here)
}

impl Args {
    fn recipe(&self) -> Recipe {
        let mut recipe = Recipe::default();
        (recipe.seed, recipe.bins, recipe.bin_ns, recipe.t0) = (self.seed, self.bins, self.bin_ns, self.t0);
        (recipe.temperature, recipe.field, recipe.energy) = (self.temperature, self.field, self.energy);
        recipe.events = self.events.unwrap_or(recipe.events);
        recipe.noise = self.noise.unwrap_or(recipe.noise);
        recipe
    }
}
