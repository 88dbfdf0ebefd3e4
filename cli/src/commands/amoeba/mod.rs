//! `isofold amoeba`: an OpenMM system and positions go in; energies, forces and induced dipoles come out.

mod job;
mod outputs;
mod picking;
mod points;
mod scorer;
mod single;
mod trajectory;

use crate::common::Common;
use crate::failure::{Failure, Result};
use crate::monitor::Monitor;
use crate::report::Report;
use crate::{interrupt, numbers};
use isofold_amoeba::Method;
use isofold_amoeba_formats::read_system;
use job::Job;
use outputs::Outputs;
use picking::{Pick, Picked};
use scorer::Scorer;
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Precision {
    /// float64 throughout
    Double,
    /// float32 for pairs and Fourier transforms, float64 for each atom and for totals
    Mixed,
}

#[derive(clap::Args)]
pub struct Args {
    /// OpenMM's serialized System, with an AmoebaMultipoleForce; plain or gzipped
    #[arg(value_name = "SYSTEM.xml")]
    system: PathBuf,
    /// OpenMM's serialized State, a PDB file or a DCD trajectory; plain or gzipped
    positions: PathBuf,
    /// Solve the mutual dipoles to this root mean square error, in debye; by default the system's
    #[arg(long, value_name = "E", value_parser = numbers::positive, allow_hyphen_values = true)]
    epsilon: Option<f64>,
    /// The most steps of that solve; by default the system's
    #[arg(long, value_name = "N", value_parser = numbers::count::<usize>)]
    max_iter: Option<usize>,
    /// The width of the arithmetic. Each gives one set of bits on every device
    #[arg(long, value_enum, ignore_case = true, default_value = "double")]
    precision: Precision,
    /// The frames to take, counting from 0: N, last, or START:STOP[:STEP] as in Python; by default all
    #[arg(long, value_name = "WHICH", allow_hyphen_values = true)]
    frames: Option<Pick>,
    /// Also give the potential at these points: a table or an npy file of x, y and z in nm
    #[arg(long, value_name = "POINTS")]
    potential: Option<PathBuf>,
    /// Write the results to a .json, .npz, .csv or .tsv file; may be repeated
    #[arg(long, short, value_name = "FILE")]
    out: Vec<PathBuf>,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    interrupt::prepare();
    let inputs: Vec<_> = [&args.system, &args.positions].into_iter().chain(&args.potential).collect();
    let (outputs, choice) = (Outputs::new(&args.out, &inputs)?, common.choice()?);
    let monitor = Monitor::new(common.json);

    monitor.begin("reading", None);
    let mut file = read_system(&args.system)?;
    file.warning().inspect(|warning| monitor.warn(&format!("{}: {warning}", args.system.display())));
    file.system.epsilon = args.epsilon.unwrap_or(file.system.epsilon);
    file.system.max_iter = args.max_iter.unwrap_or(file.system.max_iter);
    let points = args.potential.as_deref().map(points::read).transpose()?;
    let mut frames = Picked::open(&args.positions, args.frames)?;

    monitor.begin("setting up", None);
    let precision = match args.precision {
        Precision::Double => isofold_amoeba::Precision::Double,
        Precision::Mixed => isofold_amoeba::Precision::Mixed,
    };
    let scorer = Scorer::new(choice, common, &file.system, precision, frames.expected());
    let scorer = scorer.map_err(|failure| match failure {
        Failure::Input(_) => failure.about(args.system.display()),
        _ => failure,
    })?;
    let first = frames.next()?.expect("opening finds the first");
    if first.frame.cell.is_none() && matches!(file.system.method, Method::Pme(_)) {
        monitor.warn(&format!("{} has no box, so the system's is used", args.positions.display()));
    }
    frames.file.order_warning(&file.system).inspect(|warning| monitor.warn(warning));
    let job = Job { args, file, points, frames, scorer, outputs, monitor };
    if job.frames.is_trajectory() { trajectory::run(job, first) } else { single::run(job, &first) }
}
