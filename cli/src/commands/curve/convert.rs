//! `isofold curve convert`: points go in; the same points come out, checked, in another encoding or format.

use super::flags::Name;
use super::job::Job;
use super::slices::Slices;
use super::{answer, devices};
use crate::failure::{Failure, Result, refuse};
use crate::guard;
use crate::outputs::has_extension;
use crate::report::{Report, counted};
use isofold_curves_formats::{Format, Reader, write_points};
use isofold_files::{Finished, Spool};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

/// The endings of files that are not text, and whose formats are not written.
const FOREIGN_ENDINGS: [&str; 11] =
    ["npy", "npz", "h5", "hdf5", "mat", "parquet", "xlsx", "ssz", "gz", "zst", "zip"];

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Hex,
    Json,
    Bytes,
}

#[derive(clap::Args)]
pub struct Args {
    /// Hex lines, JSON or packed bytes
    points: String,
    /// The new encoding, in which zcash and arkworks are compressed; by default, the one that the points have
    #[arg(long, value_enum, ignore_case = true, value_name = "ENCODING")]
    to: Option<Name>,
    /// The file to write; by default, standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// By default json for a .json file, bytes for a .bin or .dat file, and otherwise hex
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<FormatName>,
}

impl Args {
    fn file(&self) -> Option<&Path> {
        self.out.as_deref().filter(|&out| out != Path::new("-"))
    }

    fn format(&self) -> Format {
        let is = |extension| self.file().is_some_and(|file| has_extension(file, extension));
        match self.format {
            Some(FormatName::Json) => Format::Json,
            Some(FormatName::Bytes) => Format::Bytes,
            None if is("json") => Format::Json,
            None if is("bin") || is("dat") => Format::Bytes,
            Some(FormatName::Hex) | None => Format::Hex,
        }
    }
}

pub fn run(args: &Args, job: &mut Job) -> Result<Report> {
    let (file, format, group) = (args.file(), args.format(), job.dialect.group);
    let to = args.to.map(|name| name.encodings(group)).transpose()?;
    if let Some(file) = file {
        let path = Reader::split(&args.points).0;
        guard::spare(file, [if path == "-" { "/dev/stdin" } else { path }])?;
        Finished::check(file)?;
        if args.format.is_none() && FOREIGN_ENDINGS.iter().any(|ending| has_extension(file, ending)) {
            job.monitor.warn(&format!(
                "{} gets lines of hex, despite its name; .json, .bin and --format choose the other formats",
                file.display()
            ));
        }
    } else if format == Format::Bytes && io::stdout().is_terminal() {
        refuse!("packed bytes are not for a terminal; name a file with --out");
    }
    let input = job.input(&args.points)?;
    if input.points.are_labelled() {
        job.monitor
            .warn("the validators' indices are not 0, 1, 2 and so on, and the output does not keep them");
    }
    let to = to.map_or(input.points.encoding, |forms| forms[0]);
    let size = to.size(group).expect("an encoding of the group");
    // Nothing is written until every point has passed, so that a pipe does not get half a list either.
    let done = devices::run(job, &input, size, |job, device| {
        let mut bytes = Spool::default();
        let slices = Slices::new(job, &input, device, false);
        slices.each(&job.monitor, "converting", |_, table| Ok(bytes.push(&table.encode(to)?)?))?;
        Ok(bytes.finish()?)
    })?;

    let (mut json, mut text) = (answer::facts(&input, &done), String::new());
    if done.agrees() {
        job.monitor.begin("writing", None);
        let write =
            |out: &mut dyn Write| write_points(&done.bytes, size, to, format, out).and_then(|()| out.flush());
        match file {
            Some(file) => Finished::write(file, write)?.commit()?,
            None => match job.monitor.suspend(|| write(&mut io::stdout().lock())) {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                    return Err(Failure::System(format!("standard output: {error}")));
                }
                _ => {}
            },
        }
        let (count, name) =
            (input.points.count() as u64, file.unwrap_or(Path::new("-")).display().to_string());
        let place = if file.is_some() { &name } else { "standard output" };
        text = format!("Wrote {} of {group} to {place}, as {to}.\n", counted(count, "point"));
        (json["to"], json["files"]) = (to.to_string().into(), file.iter().map(|_| name.as_str()).collect());
    }
    let mut report = Report { aside: file.is_none(), ..Report::new(text, json) };
    done.add_trials_to(&mut report);
    Ok(report)
}
