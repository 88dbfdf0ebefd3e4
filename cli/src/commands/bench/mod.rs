//! `isofold bench`: a device goes in; the speed of the main kernels, beside that of its memory, comes out.
//!
//! The data lies on the device and the kernels are compiled before any clock starts. Bytes are the least that a
//! kernel must read and write. The limits are the best rates of kernels that do next to no arithmetic and may
//! combine in any order: integer reductions, and a copy. Some read from several places at once, which is faster
//! on many processors.

mod amoeba;
mod curve;
mod spectrometer;
mod stencil;

use crate::common::{Choice, Common, every_device};
use crate::compare::best_time;
use crate::failure::{Failure, Result};
use crate::monitor::Monitor;
use crate::report::{Report, duration, table};
use isofold::{Arg, Array, Device, Kernel};
use serde_json::{Value, json};
use std::time::Duration;

const BUDGET: Duration = Duration::from_millis(150);
const MOST_RUNS: usize = 50;
/// Enough that no processor's cache holds an array.
const ELEMENTS: usize = 1 << 25;
/// A GPU with room for them gets this many, so that a launch costs little beside the work.
const GPU_ELEMENTS: usize = 1 << 28;
const GPU_MEMORY: u64 = 24 * GPU_ELEMENTS as u64;
/// A loop holds several grids, so they are smaller.
const MOST_CELLS: usize = 1 << 26;
/// A device that reads `ELEMENTS` in less time than this is taken for such a GPU.
const GPU_SECONDS: f64 = 0.5e-3;

/// The kernels take `a`, `b` and `c`, which are arrays of one type.
struct Group {
    dtype: &'static str,
    /// Makes the elements from the uniform float64 values `r`.
    elements: &'static str,
    kernels: &'static [&'static str],
}

const READS: Group = Group {
    dtype: "uint32",
    elements: "uint32(r * 4e9)",
    kernels: &[
        "sum(a, dtype=uint32)",
        "max(a)",
        "sum(reshape(a, 64, -1), axis=0, dtype=uint32)",
        "sum(a ^ b ^ c, dtype=uint32)",
    ],
};
const COPY: &str = "a";

const ENGINE: [Group; 2] = [
    Group {
        dtype: "float32",
        elements: "float32(r + 0.5)",
        kernels: &[
            "sum(a)",
            "fsum(a)",
            "argmax(a)",
            "var(a)",
            "sum((a - b)**2 / c)",
            "sum(reshape(a, 64, -1), axis=0)",
            "sum(reshape(a, -1, 64), axis=1)",
            "a * b + c",
        ],
    },
    Group {
        dtype: "float64",
        elements: "r + 0.5",
        kernels: &["sum(a)", "fsum(a)", "sum(exp(-a) * cos(3 * a))"],
    },
];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    /// Maps and reductions
    Engine,
    /// Loops of stencil and reduce
    Stencil,
    /// The gated spectrometer, with a diode that switches every 2^24 samples
    Spectrometer,
    /// Checks, sums and multi-scalar multiplication of elliptic-curve points
    Curve,
    /// AMOEBA's energy, forces and induced dipoles for water
    Amoeba,
}

#[derive(clap::Args)]
pub struct Args {
    /// The kernels to time
    #[arg(value_enum, default_value = "engine")]
    suite: Suite,
    /// Each array has 2^N elements; by default 2^25, or 2^28 on a large GPU (grids: 2^24 or 2^26; tables of
    /// points: 2^16 or 2^20; water: about 2^N atoms, by default 3,000 and 24,000)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(6..=32))]
    size: Option<u8>,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let monitor = Monitor::new(common.json);
    let on = |device: &Device| {
        let beside_limits = |suite: &dyn Fn(&Bench, &Limits) -> Result<Report>| {
            let bench = Bench::new(device, args.size, &monitor)?;
            suite(&bench, &bench.limits()?)
        };
        let cells =
            |elements: usize| if args.size.is_some() { elements } else { (elements / 2).min(MOST_CELLS) };
        match args.suite {
            Suite::Engine => beside_limits(&|bench, limits| bench.kernels(limits)),
            Suite::Stencil => beside_limits(&|bench, limits| bench.stencils(cells(bench.elements), limits)),
            Suite::Spectrometer => beside_limits(&|bench, limits| bench.spectrometers(limits)),
            Suite::Amoeba => amoeba::run(device, args.size, &monitor),
            Suite::Curve => curve::run(device, args.size, &monitor),
        }
    };
    if let Choice::One(device) = common.choice()? {
        return on(&device);
    }
    let (mut text, mut devices) = (String::new(), Vec::new());
    for id in every_device() {
        let mut report = match common.open(&id).and_then(|device| on(&device)) {
            Err(Failure::Unsupported(reason)) => {
                Report::new(format!("{id} refused: {reason}\n"), json!({"refused": reason}))
            }
            other => other?,
        };
        text += &format!("{}\n", report.text);
        report.json["id"] = id.into();
        devices.push(report.json);
    }
    Ok(Report::new(text, json!({"device": "all", "devices": devices})))
}

struct Timing {
    kernel: &'static str,
    dtype: &'static str,
    device: String,
    seconds: f64,
    read: u64,
    written: u64,
}

impl Timing {
    /// In GB/s.
    fn rate(&self) -> f64 {
        (self.read + self.written) as f64 / self.seconds / 1e9
    }
}

/// The speeds of a device's memory, in GB/s.
struct Limits {
    /// The one that the kernels ran on.
    device: String,
    read: f64,
    copy: f64,
}

impl Limits {
    /// The share of the limit that some work reaches. Each byte written is priced as a copy of one, and each further
    /// byte read as a read.
    fn share(&self, read: u64, written: u64, seconds: f64) -> f64 {
        let least = read.saturating_sub(written) as f64 / self.read + 2.0 * written as f64 / self.copy;
        least / 1e9 / seconds
    }
}

struct Bench<'a> {
    device: &'a Device,
    elements: usize,
    monitor: &'a Monitor,
}

impl<'a> Bench<'a> {
    fn new(device: &'a Device, size: Option<u8>, monitor: &'a Monitor) -> Result<Bench<'a>> {
        let mut bench = Bench { device, elements: size.map_or(ELEMENTS, |size| 1 << size), monitor };
        if size.is_none() && device.upload(&[0u8])?.as_bytes().is_none() {
            let probe = bench.time(&READS, &READS.kernels[..1])?.remove(0);
            let memory = isofold::devices().devices.into_iter().find(|info| info.id == probe.device);
            if probe.seconds < GPU_SECONDS && memory.and_then(|info| info.memory) >= Some(GPU_MEMORY) {
                bench.elements = GPU_ELEMENTS;
            }
        }
        Ok(bench)
    }

    fn limits(&self) -> Result<Limits> {
        let mut reads = self.time(&READS, &[READS.kernels, &[COPY]].concat())?;
        let copy = reads.pop().expect("the last kernel");
        Ok(Limits {
            read: reads.iter().map(Timing::rate).fold(0.0, f64::max),
            copy: copy.rate(),
            device: copy.device,
        })
    }

    fn kernels(&self, limits: &Limits) -> Result<Report> {
        let (mut rows, mut kernels) = (Vec::new(), Vec::<Value>::new());
        for group in &ENGINE {
            for timing in self.time(group, group.kernels)? {
                let Timing { kernel, dtype, seconds, read, written, .. } = timing;
                let (rate, share) = (timing.rate(), limits.share(read, written, seconds));
                let percent = format!("{:.0}%", 100.0 * share);
                rows.push([kernel.into(), dtype.into(), duration(seconds), format!("{rate:.1}"), percent]);
                kernels.push(json!({
                    "kernel": kernel, "dtype": dtype, "seconds": seconds, "bytes": read + written,
                    "gb_per_s": rate, "share_of_limit": share,
                }));
            }
        }
        let text = table(["kernel", "type", ">time", ">GB/s", ">of limit"], rows);
        Ok(self.report(self.elements, limits, &text, kernels))
    }

    fn report(&self, elements: usize, limits: &Limits, table: &str, kernels: Vec<Value>) -> Report {
        let (Limits { device, read, copy }, threads) = (limits, self.device.threads());
        let on_threads =
            if device.starts_with("cpu") { format!(", threads: {threads}") } else { String::new() };
        let text = format!(
            "{device}{on_threads}, 2^{} elements an array, resident; best of several runs\n\
             limits: read {read:.1} GB/s (the fastest integer reduction), \
             copy {copy:.1} GB/s (read plus written)\n\n{table}",
            elements.ilog2(),
        );
        let limits = json!({"read_gb_per_s": read, "copy_gb_per_s": copy});
        let json = json!({"device": device, "threads": threads, "elements": elements, "limits": limits, "kernels": kernels});
        Report::new(text, json)
    }

    /// Makes the arrays that these kernels use, and times each kernel.
    fn time(&self, group: &Group, texts: &[&'static str]) -> Result<Vec<Timing>> {
        let kernels = texts.iter().map(|text| Kernel::parse(text, &["a", "b", "c"]));
        let kernels: Vec<Kernel> = kernels.collect::<isofold::Result<_>>()?;
        self.monitor.begin(&format!("making {} arrays", group.dtype), None);
        let used = |number: usize| kernels.iter().any(|kernel| kernel.uses(number));
        let arrays =
            (0..3).map(|number| self.array(group, if used(number) { self.elements } else { 1 }, number));
        let arrays: Vec<Array> = arrays.collect::<Result<_>>()?;

        let time = |(&text, kernel): (&&'static str, &Kernel)| {
            self.monitor.begin(&format!("timing {text}"), None);
            let job = kernel.prepare(self.device, arrays.iter().map(Arg::from).collect::<Vec<_>>())?;
            // On the host a new result would be new pages. A GPU takes its results from a pool.
            let result = &job.results()[0];
            let bytes = result.size() * result.dtype.size();
            let mut room = arrays[0].as_bytes().map(|_| vec![0u64; bytes.div_ceil(8)]);
            let mut run = || match &mut room {
                Some(words) => Ok(job.run_into(&mut [&mut bytemuck::cast_slice_mut(words)[..bytes]])?),
                None => Ok(job.run::<Array>().map(drop)?),
            };
            run()?;
            let seconds = best_time(BUDGET, MOST_RUNS, run)?;
            let (read, written) =
                job.traffic().iter().fold((0, 0), |sums, pass| (sums.0 + pass.read, sums.1 + pass.written));
            Ok(Timing { kernel: text, dtype: group.dtype, device: job.device(), seconds, read, written })
        };
        texts.iter().zip(&kernels).map(time).collect()
    }

    /// A short run of random values is repeated, which is much quicker than drawing them all. Since the run lies
    /// on the device, so does the result.
    fn array(&self, group: &Group, elements: usize, seed: usize) -> Result<Array> {
        let run = elements.min(1 << 16);
        let draw = Kernel::parse(&format!("r = random({run}, seed={seed}); {}", group.elements), &[])?;
        let drawn: Array = draw.run(&Device::open("cpu")?, ())?;
        let repeat =
            Kernel::parse(&format!("ravel(broadcast_to(run, ({}, {run})))", elements / run), &["run"])?;
        Ok(repeat.run(self.device, &self.device.upload(&drawn)?)?)
    }
}
