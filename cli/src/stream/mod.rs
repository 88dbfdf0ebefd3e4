//! Streams among the sources, and the work for one frame, go in; a farm does it for every frame; the output streams
//! and a report come out, in order.
//!
//! A frame that fails is reported and left out. Memory is bounded by the frames that the farm holds.

mod feed;
mod listing;
mod tally;

use crate::common::{Choice, Common, every_device};
use crate::compare::first_difference;
use crate::destinations::Destinations;
use crate::failure::{Failure, Result, refuse};
use crate::interrupt;
use crate::monitor::Monitor;
use crate::numbers;
use crate::report::{Report, counted};
use crate::sources::{Stream, Value};
use crate::values::Dense;
use feed::Feed;
use isofold::{Array, Device, Farm};
use isofold_files::{Encoded, Frame, FrameEncoder, FrameWriter, Plane};
use listing::Listing;
use std::num::NonZero;
use std::path::Path;
use std::time::Instant;
use tally::Tally;

#[derive(Clone, clap::Args)]
pub struct StreamArgs {
    /// How many frames of a stream are worked on at once; by default, one for each thread
    #[arg(long, value_name = "N", value_parser = numbers::some)]
    workers: Option<NonZero<usize>>,
}

/// What a command makes of one frame.
pub struct Done {
    /// The results that `--out` may take, with their labels.
    pub results: Vec<(String, Array)>,
    /// What else must be the same on every device.
    pub measures: Vec<(String, Array)>,
    /// The frame's JSON.
    pub facts: serde_json::Value,
    /// The frame's row, with each cell's heading.
    pub cells: Vec<(String, String)>,
    /// False if it has a test that has not held.
    pub converged: bool,
    /// The text for `--explain`, of which the first frame's is shown.
    pub explanation: Option<String>,
}

/// A command with a stream among its sources.
pub struct Run<'a> {
    pub args: &'a StreamArgs,
    pub common: &'a Common,
    pub monitor: &'a Monitor,
    pub choice: Choice,
    pub streams: Vec<Stream>,
    /// A value for each source; those of the streams are replaced.
    pub values: Vec<Value>,
    pub destinations: Destinations,
}

/// What the farm's workers share.
struct Worker<F> {
    work: F,
    values: Vec<Value>,
    /// The numbers of the sources that each stream gives.
    sources: Vec<Vec<usize>>,
    destinations: Destinations,
    encoders: Vec<FrameEncoder>,
    /// The devices that must agree with the farm's own.
    witnesses: Vec<Device>,
}

impl Run<'_> {
    /// Does `work` for each frame. `seen` gets the facts of each, in order.
    pub fn each_frame(
        self,
        work: impl Fn(&Device, Vec<Value>) -> Result<Done> + Send + Sync + 'static,
        mut seen: impl FnMut(&serde_json::Value),
    ) -> Result<Report> {
        let Run { args, common, monitor, choice, streams, values, destinations } = self;
        if common.ranks.is_some() {
            refuse!(
                "{}: --mpi does not share the frames of a stream; give each process its own",
                streams[0].path
            );
        }
        let (mut writers, in_place) = writers(&destinations, &streams)?;
        let (id, mut devices) = match choice {
            Choice::One(device) => (device.id(), vec![device]),
            Choice::All => {
                ("all".into(), every_device().iter().map(|id| common.open(id)).collect::<Result<_>>()?)
            }
        };
        let mut farm = Farm::new(&devices.remove(0));
        if let Some(workers) = args.workers {
            farm = farm.with_workers(workers.get());
        }
        let total = streams[0].frames.total();
        let (sources, streams) =
            streams.into_iter().map(|stream| (stream.sources, (stream.path, stream.frames))).unzip();
        let encoders = writers.iter().map(FrameWriter::encoder).collect();
        let worker = Worker { work, values, sources, destinations, encoders, witnesses: devices };

        let (began, aside) = (Instant::now(), writers.iter().any(FrameWriter::is_stdout));
        let (mut tally, mut listing) = (Tally::default(), Listing::new(monitor, common.json, aside));
        interrupt::catch();
        monitor.begin("starting", total);
        let jobs = farm.map(Feed::new(streams)?, move |device: &Device, frames: Result<Vec<Frame>>| {
            frames.map(|frames| (frames[0].label().to_owned(), worker.frame(device, &frames)))
        })?;
        for job in jobs {
            let delivered = job.and_then(|(label, outcome)| {
                let (facts, cells) = tally.deliver(&label, outcome, &mut writers, monitor)?;
                seen(&facts);
                listing.add(&label, &facts, &cells)
            });
            if let Err(failure) = delivered {
                tally.fatal = Some(failure);
                break;
            } else if writers.is_empty() && crate::report::reader_has_left() {
                break;
            }
            monitor.reach(tally.done + tally.failed, || counted(tally.done, "frame"));
        }
        if let Some(signal) =
            interrupt::caught().filter(|_| !tally.fatal.as_ref().is_some_and(Failure::is_the_machines))
        {
            tally.fatal =
                Some(Failure::Interrupted(signal, format!("stopped after {}", counted(tally.done, "frame"))));
        }
        if let Err(failure) = tally.commit(writers, &in_place, monitor) {
            tally.fatal = Some(failure);
        }
        let mut report = tally.report(&id, began.elapsed().as_secs_f64());
        (report.aside, report.begun) = (aside, listing.has_begun());
        Ok(report)
    }
}

/// A writer for each `--out`, and its path if it replaces an input video.
fn writers(
    destinations: &Destinations,
    streams: &[Stream],
) -> Result<(Vec<FrameWriter>, Vec<Option<String>>)> {
    let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let paths: Vec<&Path> = destinations.paths().collect();
    // The files of `out` have their inputs' formats, and so may be those of `out/*.png`.
    let holds = |folder: &Path, pattern: &Path| {
        pattern.file_stem().is_some_and(|stem| stem == "*")
            && pattern.parent().and_then(place) == place(folder)
    };
    for (at, path) in paths.iter().enumerate() {
        let clashes =
            |other: &&&Path| place(other) == place(path) || holds(other, path) || holds(path, other);
        if let Some(other) = paths[..at].iter().find(clashes) {
            refuse!("two outputs, {} and {}, are the same", other.display(), path.display());
        }
    }
    let replaced = |path: &&Path| {
        let mut inputs =
            streams.iter().map(|stream| if stream.path == "-" { "/dev/stdin" } else { &stream.path });
        (path.is_file() && inputs.any(|input| place(input.as_ref()) == place(path)))
            .then(|| path.display().to_string())
    };
    let writers = paths.iter().map(|path| FrameWriter::create(path, &streams[0].frames));
    Ok((writers.collect::<isofold_files::Result<_>>()?, paths.iter().map(replaced).collect()))
}

impl<F: Fn(&Device, Vec<Value>) -> Result<Done>> Worker<F> {
    /// Decodes a frame of each stream, does the work, and encodes its results.
    fn frame(&self, device: &Device, frames: &[Frame]) -> Result<(Done, Vec<Encoded>)> {
        let mut values = self.values.clone();
        for (frame, sources) in frames.iter().zip(&self.sources) {
            let plane = Value::Array(frame.planes()?.swap_remove(0));
            sources.iter().for_each(|&source| values[source] = plane.clone());
        }
        let mut done = self.agreed(device, values).map_err(|failure| failure.about(frames[0].label()))?;
        let (labels, arrays): (Vec<_>, Vec<_>) = std::mem::take(&mut done.results).into_iter().unzip();
        let shares = self.destinations.deal(&labels, |at| arrays[at].shape().is_empty())?;
        let encoded = shares.iter().zip(&self.encoders).map(|((_, share), encoder)| {
            let planes: Vec<Plane> = share.iter().map(|&at| Dense::from(&arrays[at]).plane()).collect();
            encoder.encode(&frames[0], &planes)
        });
        Ok((done, encoded.collect::<isofold_files::Result<_>>()?))
    }

    fn agreed(&self, device: &Device, values: Vec<Value>) -> Result<Done> {
        let want = (self.work)(device, values.clone())?;
        for witness in &self.witnesses {
            let got = (self.work)(witness, values.clone()).map_err(|failure| failure.about(witness.id()))?;
            let difference = first_difference(&want.measures, &got.measures);
            if let Some(difference) = difference.or_else(|| first_difference(&want.results, &got.results)) {
                let (id, first) = (witness.id(), device.id());
                return Err(Failure::System(format!("{id} and {first} give other bits: {difference}")));
            }
        }
        Ok(want)
    }
}
