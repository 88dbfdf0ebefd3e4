//! The checks of the four tools, on simulated inputs.

use super::super::inputs::{host, noise};
use super::{Check, Results, Set, labelled};
use crate::commands::example::water;
use isofold::{Array, Device, Element, Result};
use isofold_amoeba::{Context, Method, Polarization, Precision};
use isofold_curves::{Group, Point, Scalar, Selection, Table, progression};
use isofold_musr::{Options, Recipe, Setup, Simulation};
use isofold_spectrometer::{
    Encoding, Heaps, Products, Settings, Signal, Simulator, Spectrometer, Stream, Window,
};

/// The points form a grid. The run's name is one that no file has, since a file would lend it a header.
const LIKELIHOOD: &str = "Precession in two detectors
FITPARAMETER
1 asymmetry 0.21 0.01 none 0 0.33
2 rate      0.4  0.02
3 field     120  0.1
4 phase_1   15   1
5 phase_2   195  1
6 N0        700  1
7 bkg       10   0.5
THEORY
asymmetry 1
simplExpo 2
TFieldCos map1 fun1
FUNCTIONS
fun1 = gamma_mu * par3
GLOBAL
fittype 0
t0 100
data 110 2100
fit 0.1 7
packing 1
RUN no-such-run-to-verify PIM3 PSI PSI-BIN
map 4
norm 6
backgr.fit 7
forward 1
RUN no-such-run-to-verify PIM3 PSI PSI-BIN
map 5
norm 6
backgr.fit 7
forward 2
COMMANDS
MAX_LIKELIHOOD
MINIMIZE
MINOS
";

/// The theory needs a table.
const ASYMMETRY: &str = "Decoupling in a longitudinal field
FITPARAMETER
1 alpha     1.1  0.01
2 asymmetry 0.23 0.01
3 larmor    0.1  0
4 width     0.5  0.01
THEORY
asymmetry 2
statGssKTLF 3 4
RUN no-such-run-to-verify M20 TRIUMF MUD
fittype 2
alpha 1
forward 1
backward 2
t0 100 103
background 10 90 10 90
data 110 2100 113 2103
fit 0.1 7
packing 10
COMMANDS
MINIMIZE
MINOS
";

fn list<T: Element>(
    label: impl Into<String>,
    elements: impl IntoIterator<Item = T>,
) -> Result<(String, Array)> {
    let elements: Vec<T> = elements.into_iter().collect();
    let len = elements.len();
    labelled(label, Array::new(elements, &[len]))
}

fn fit(device: &Device, msr: &str) -> Result<Results> {
    let (options, mut recipe) = (Options::default(), Recipe::default());
    (recipe.seed, recipe.bin_ns) = (7, Some(4.0));
    let simulation = Simulation::new(&Setup::parse(msr, "verify.msr")?, &host()?, &options, &recipe)?;
    let mut fit = simulation.fit(device, &options)?;
    let start: Vec<f64> =
        fit.values().iter().zip(fit.steps()).map(|(truth, step)| truth + 2.0 * step).collect();
    fit.set_values(&start)?;
    let report = fit.run()?;
    let (found, count) = (&report.parameters, report.parameters.len());
    let covariance =
        report.covariance.iter().flat_map(|it| (0..count * count).map(|at| it.get(at / count, at % count)));
    Ok(vec![
        list(report.objective.name(), [report.value])?,
        list("values", found.iter().map(|it| it.value))?,
        list("errors", found.iter().filter_map(|it| it.error))?,
        list("minos", found.iter().filter_map(|it| it.minos).flatten())?,
        list("covariance", covariance)?,
        list("evaluations", [report.evaluations])?,
    ])
}

/// A stream with a noise diode, whose blocks have so many heaps of so many samples for each polarisation.
fn gated(encoding: Encoding, polarisations: usize, [heaps, samples]: [usize; 2]) -> Stream {
    let (mut stream, bytes) = (Stream::new(encoding, polarisations), samples * encoding.bits() / 8);
    stream.heaps = Some(Heaps::new((bytes + 8) * heaps * polarisations, bytes));
    stream
}

/// `count` is in blocks, or in bytes if the stream has none.
fn spectra(device: &Device, settings: &Settings, count: usize) -> Result<Results> {
    let mut signal = Signal::default();
    (signal.tone, signal.frequency, signal.lag) = (70.0, 0.1234, 1.0);
    (signal.offset, signal.half_period, signal.loss) = (5.0, 700, 0.05);
    let mut bytes = vec![0; count * settings.stream.heaps.map_or(1, |heaps| heaps.block_bytes)];
    Simulator::new(&host()?, &settings.stream, &signal)?.fill(&mut bytes);

    let (mut spectrometer, mut records) = (Spectrometer::new(device, settings)?, Vec::new());
    spectrometer.push(&bytes, &mut |record| records.push(record))?;
    spectrometer.finish(&mut |record| records.push(record))?;
    let mut results = vec![list("stream", bytes)?, list("histogram", spectrometer.histogram()?.concat())?];
    for record in records {
        let of = |part: &str| format!("{part} of record {}", record.index);
        results.push(list(of("samples"), record.samples)?);
        results.push(list(of("saturated"), record.saturated)?);
        results.push(list(of("spectra"), record.spectra.iter().copied())?);
        results.push(list(of("kurtosis"), record.kurtosis.iter().copied())?);
    }
    Ok(results)
}

fn spectrometers() -> [Check; 6] {
    let settings = |stream: Stream, length: usize, frames: u64, change: fn(&mut Settings)| {
        let mut settings = Settings::new(stream, length, frames);
        settings.products = if stream.polarisations == 2 { Products::Stokes } else { Products::Power };
        change(&mut settings);
        settings
    };
    let check = |name: &str, set, about, count, settings: Settings| {
        Check::new(format!("spectrometer/{name}"), set, about, move |device| {
            spectra(device, &settings, count)
        })
    };
    let power = settings(gated(Encoding::I8, 1, [16, 256]), 64, 1100, |it| it.histogram = true);
    let stokes = settings(gated(Encoding::I12, 2, [4, 4096]), 1 << 14, 3, |_| {});
    let taps = settings(gated(Encoding::I10, 1, [7, 100]), 120, 40, |it| it.taps = 4);
    let kurtosis = settings(gated(Encoding::I16, 2, [9, 64]), 143, 35, |it| {
        (it.window, it.products, it.kurtosis) = (Window::Hann, Products::Power, true)
    });
    let frames = settings(gated(Encoding::I8, 2, [9, 64]), 32, 50, |it| {
        (it.window, it.whole_frames) = (Window::Hamming, true)
    });
    let complex = settings(Stream::new(Encoding::F32, 2), 256, 10, |it| it.stream.complex = true);
    [
        check("power", Set::Usual, "gated power of 8-bit samples, with lost heaps", 40, power),
        check("stokes", Set::Long, "Stokes parameters of 12-bit samples", 6, stokes),
        check("taps", Set::Long, "a polyphase filter on 10-bit samples", 20, taps),
        check("kurtosis", Set::Long, "a window and kurtosis on 16-bit samples", 20, kurtosis),
        check("frames", Set::Long, "gating by whole frames", 9, frames),
        check("complex", Set::Long, "complex floats with no gate", 90_000, complex),
    ]
}

fn points(device: &Device, group: Group) -> Result<Results> {
    const COUNT: usize = 256;
    let encoding = isofold_curves::Encoding::Arkworks;
    let [first, step] = [1, 2].map(|seed| Point::generator(group).times(&noise(seed).into()));
    let mut bytes = progression(&host()?, &first, &step, COUNT - 3)?.encode(encoding)?;
    // Sums then meet infinity, a point twice, and a point with its opposite.
    for point in [Point::infinity(group), first, -first] {
        bytes.extend(point.encode(encoding)?);
    }
    let table = Table::decode(device, group, encoding, &bytes)?;

    let bits: Vec<u32> = (0..COUNT as u64 / 32).map(|at| noise(at) as u32).collect();
    let indices: Vec<u32> =
        (0..2000).map(|at| noise(at) as u32 & (Selection::MINUS | (COUNT as u32 - 1))).collect();
    let scalar = |at: u64| Scalar::from_words([0, 1, 2, 3].map(|word| noise(4 * at + word)));
    let scalars: Vec<Scalar> = (0..COUNT as u64).map(scalar).collect();
    let mut found =
        table.sums(&[Selection::all(), Selection::bitmap(&bits), Selection::indices(&indices)])?;
    found.push(table.msm(&scalars)?);
    let labels = ["sum of all", "sum under bits", "sum under indices", "msm"];
    labels.into_iter().zip(found).map(|(label, point)| list(label, point.encode(encoding)?)).collect()
}

fn curve(&group: &Group) -> Check {
    let name = format!("curve/{group}").to_lowercase().replace(' ', "-");
    let set = if group == Group::Bls12_381G1 { Set::Usual } else { Set::Long };
    Check::new(name, set, "decompression, subgroup checks, sums and an MSM", move |device| {
        points(device, group)
    })
}

fn forces(device: &Device, precision: Precision) -> Result<Results> {
    let (name, side) =
        if precision == Precision::Mixed { ("mixed, PME", 3) } else { ("double, no cutoff", 2) };
    let mut system = water::system(side);
    if precision == Precision::Double {
        (system.method, system.polarization) = (Method::NoCutoff, Polarization::extrapolated());
    }
    let found = Context::new(device, &system, precision)?.evaluate(&water::positions(side, 0), None)?;
    Ok(vec![
        list(format!("permanent energy ({name})"), [found.permanent_energy])?,
        list(format!("iterations ({name})"), [found.iterations as u64])?,
        list(format!("induced dipoles ({name})"), found.induced_dipoles.concat())?,
        list(format!("polarization energy ({name})"), [found.polarization_energy])?,
        list(format!("forces ({name})"), found.forces.concat())?,
    ])
}

fn amoeba(device: &Device) -> Result<Results> {
    let both = device.each(&[Precision::Mixed, Precision::Double], |&precision| forces(device, precision));
    Ok(both.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

pub fn checks() -> Vec<Check> {
    let mut checks = vec![
        Check::new("amoeba", Set::Usual, "water in each precision, with and without PME", amoeba)
            .on_one_device(),
    ];
    checks.extend(Group::ALL.iter().map(curve).map(Check::on_one_device));
    checks.extend([
        Check::new("musr/likelihood", Set::Usual, "a whole fit of counts, with MINOS", |on| {
            fit(on, LIKELIHOOD)
        }),
        Check::new("musr/asymmetry", Set::Long, "the same by chi-square, with a table", |on| {
            fit(on, ASYMMETRY)
        }),
    ]);
    checks.extend(spectrometers().map(Check::on_one_device));
    checks
}
