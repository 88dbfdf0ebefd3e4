//! Sweepers beside the reference, on random steps and on steps that aim at one path each.

use crate::folds::seeds;
use isofold_cpu::{Cpu, Isa};
use isofold_drivers::Buffer;
use isofold_gpu::{Engine, Error, GridSweeper, Source};
use isofold_graph::Argument;
use isofold_graph::plan::{Role, TILE};
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::sample::{Binding, Sample};
use isofold_graph::stencil::{Edge, Failure, Leg, Part, Stencil, Sweeper, Verdict, advance_on_host};
use isofold_types::{DType, Layout, Scalar};
use std::sync::Arc;

const HEAT: &str = "r = (u[0,-1] + u[0,1] + u[-1,0] + u[1,0] - 4*u - f) / b; u = u + r";

fn floats(name: &'static str, shape: &[usize], mut value: impl FnMut(usize) -> f32) -> Binding {
    let layout = Layout::dense(DType::F32, shape);
    let bytes = (0..layout.size()).flat_map(|cell| value(cell).to_le_bytes()).collect();
    (name, Argument::Array(layout), bytes)
}

fn noise(name: &'static str, shape: &[usize]) -> Binding {
    let mut rng = fastrand::Rng::with_seed(name.as_bytes()[0].into());
    floats(name, shape, |_| rng.f32() - 0.5)
}

fn number(name: &'static str, value: f64) -> Binding {
    (name, Argument::Number(Scalar::new(value)), vec![])
}

fn heat(shape: &[usize], until: &str) -> Sample {
    Sample::new(HEAT, Some(until), "fixed", &[noise("u", shape), noise("f", shape), number("b", 5.0)])
}

fn start(engine: &Engine, sample: &Sample) -> GridSweeper {
    let inputs: Vec<Source<'_>> = sample.inputs().into_iter().map(Source::Host).collect();
    engine.prepare_stencil(sample.stencil.clone()).unwrap().start(&inputs).unwrap()
}

fn check(sample: &Sample, sweeper: &mut dyn Sweeper, label: &str) {
    if let Err(what) = sample.check(sweeper) {
        panic!("{label}: {what}\n{}", sweeper.explain());
    }
}

fn bytes_of(engine: &Engine, buffer: &Buffer) -> Vec<u8> {
    let mut bytes = vec![0; buffer.len()];
    engine.download(buffer, &mut bytes).unwrap();
    bytes
}

/// Tests on the host, and so goes through `repeat`, `measure` and `undo`.
struct OnHost<'a>(GridSweeper, &'a Sample);

impl Sweeper for OnHost<'_> {
    fn advance(&mut self, leg: &mut Leg) -> Result<(), Failure> {
        advance_on_host(&mut self.0, &self.1.stencil, &self.1.inputs(), leg)
    }
    fn repeat(&mut self, sweeps: u64, parameters: &[u64]) -> Result<(), Failure> {
        self.0.repeat(sweeps, parameters)
    }
    fn measure(&mut self, tested: bool, parameters: &[u64], scalars: &[u64]) -> Result<Vec<u64>, Failure> {
        self.0.measure(tested, parameters, scalars)
    }
    fn undo(&mut self) {
        self.0.undo();
    }
    fn read(&mut self, field: usize, at: usize, bytes: &mut [u8]) -> Result<(), Failure> {
        self.0.read(field, at, bytes)
    }
    fn write(&mut self, field: usize, at: usize, bytes: &[u8]) -> Result<(), Failure> {
        self.0.write(field, at, bytes)
    }
    fn explain(&self) -> String {
        self.0.explain()
    }
}

pub fn random_stencils_match_under_every_tuning(engine: Engine) {
    for seed in seeds(if engine.gpu().info().is_gpu { 40 } else { 4 }) {
        let (mut sample, label) = (Sample::random(seed), format!("seed {seed}"));
        let engine = engine.clone().with_tuning(if seed % 4 == 3 { 0 } else { seed + 1 });
        check(&sample, &mut start(&engine, &sample), &label);
        check(&sample, &mut OnHost(start(&engine, &sample), &sample), &label);

        // Enough like sweeps in a row to share a launch.
        sample.case.schedule = (13, 1);
        let resident: Vec<Buffer> =
            sample.inputs().iter().map(|bytes| engine.upload(bytes).unwrap()).collect();
        let inputs: Vec<Source<'_>> = resident.iter().map(Source::Resident).collect();
        check(
            &sample,
            &mut engine.prepare_stencil(sample.stencil.clone()).unwrap().start(&inputs).unwrap(),
            &label,
        );
        assert!(resident.iter().map(|buffer| bytes_of(&engine, buffer)).eq(sample.inputs()), "{label}");
        check_part(&engine, &sample, seed as usize);
    }
}

/// Sweeps some tiles of a sample's grid as a part, with the least halos.
fn check_part(engine: &Engine, sample: &Sample, choice: usize) {
    let mut stencil = Stencil::clone(&sample.stencil);
    let Some(outer) = stencil.shape.iter().position(|&len| len > 1) else { return };
    let (count, layer): (usize, usize) = (stencil.cells().len(), stencil.shape[outer + 1..].iter().product());
    let first = choice % count.div_ceil(TILE) * TILE;
    let cells = first..(first + (1 + choice % 2) * TILE).min(count);
    let halo = ((stencil.reach()[outer].into_iter().max().unwrap() + 1) * layer).next_multiple_of(128);
    if stencil.edges[outer][0] == Edge::Wrap {
        stencil.edges[outer] = [Edge::Halo; 2];
    }
    let mut inputs = Vec::new();
    for (number, buffer) in stencil.buffers.iter_mut().enumerate() {
        let Role::Input(input) = std::mem::replace(&mut buffer.role, Role::Input(number)) else {
            unreachable!()
        };
        let (whole, size) = (sample.inputs()[input], buffer.dtype.size());
        if sample.stencil.is_grid(number) {
            buffer.len = cells.len() + 2 * halo;
            let skipped = (first + halo * (count - 1)) % count * size;
            inputs.push(whole.iter().cycle().skip(skipped).take(buffer.bytes()).copied().collect());
        } else {
            inputs.push(whole.to_vec());
        }
    }
    stencil.part = Some(Part { cells: cells.clone(), halo });
    let (stencil, inputs) = (Arc::new(stencil), inputs.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let sources: Vec<Source<'_>> = inputs.iter().copied().map(Source::Host).collect();
    let mut ours = engine.prepare_stencil(stencil.clone()).unwrap().start(&sources).unwrap();
    let outcomes = [&mut ours as &mut dyn Sweeper, &mut Reference::new(&stencil, &inputs)].map(|sweeper| {
        let size = |field: usize| stencil.buffers[stencil.fields[field].buffer].dtype.size();
        sweeper.write(0, halo - 1, &[0; 16][..2 * size(0)]).unwrap();
        let mut rows = sweeper.measure(true, &sample.parameters, &sample.scalars).unwrap();
        let dtypes = stencil.sweep(true).cell.output_dtypes().split_off(stencil.computed().count());
        // Which NaN a fold gives is left to the device.
        for (word, &dtype) in rows.iter_mut().zip(dtypes.iter().cycle()) {
            *word = if Scalar::from_word(dtype, *word).to_f64().is_nan() { u64::MAX } else { *word };
        }
        let read = |field: usize| {
            let mut bytes = vec![0; cells.len() * size(field)];
            sweeper.read(field, halo, &mut bytes).unwrap();
            bytes
        };
        (rows, (0..stencil.fields.len()).map(read).collect::<Vec<_>>())
    });
    assert!(outcomes[0] == outcomes[1], "cells {cells:?} of {}", sample.case);
}

/// The first awkward tuning from `seed` on that sweeps a sample in blocks.
fn in_blocks(engine: &Engine, sample: &Sample, seed: u64) -> Option<GridSweeper> {
    let mut sweepers = (seed + 1..seed + 30).map(|seed| start(&engine.clone().with_tuning(seed), sample));
    sweepers.find(|sweeper| sweeper.explain().contains("in one trip"))
}

pub fn blocks_match_at_every_kind_of_edge(engine: Engine) {
    let cases: [(&str, &str, &[usize]); 6] = [
        ("u = (u[-1,1] + u[1,0] - f[0,-1]) / 3 + position(u, 0)", "reflect/fixed,wrap", &[141, 270]),
        ("u, p, f = u[-2] * 0.5 + u[1] * 0.25 - p[1] * 0.125, u, p", "mirror/nearest", &[9001]),
        ("u = u[-1,0,0] - u[0,1,0] * 0.5 + u[0,0,-1] * f", "wrap,constant:1,mirror", &[21, 30, 44]),
        ("u, p = (u[3,0] - u[0,-2] + p) / 7, f", "mirror,reflect", &[2, 300]),
        ("u, p, f = p, u, f[0,1] + u[-1,0]", "nearest,fill:2", &[150, 131]),
        ("u = u[0,-1] - u[1,1] * 0.5", "wrap", &[3, 2]),
    ];
    for seed in seeds(if engine.gpu().info().is_gpu { 12 } else { 2 }) {
        let (step, boundaries, shape) = cases[seed as usize % cases.len()];
        let mut sample = Sample::new(step, None, boundaries, &["u", "p", "f"].map(|name| noise(name, shape)));
        sample.case.schedule = (14, 1);
        check(&sample, &mut in_blocks(&engine, &sample, 7 * seed).expect(step), &format!("seed {seed}"));
    }
}

/// Blocks divide by a parameter with a reciprocal, and must notice every dividend for which that will not do.
pub fn blocks_divide_exactly(engine: Engine) {
    let mut rng = fastrand::Rng::with_seed(3);
    let awkward = [0.0, -0.0, 1e-45, 3e-39, 1e-30, 3e38, f32::INFINITY, f32::NAN];
    for divisor in [3.0, -6.7e7, 1.999_999_9, 1e-9, 1e13, 1e-41, 0.0, f64::INFINITY] {
        // Few blocks have an awkward cell, so the others keep their quick quotients.
        let u = floats("u", &[1 << 17], |cell| match cell % 16_000 {
            9000 => awkward[cell / 16_000 % 8],
            ..500 => f32::from_bits(0x3FFF_FFFF - cell as u32 % 500),
            500..510 => 0.0,
            _ => f32::from_bits(rng.u32(0x3000_0000..0x5000_0000) | rng.u32(..2) << 31),
        });
        let mut sample = Sample::new("u = u / b", None, "fixed", &[u, number("b", divisor)]);
        sample.case.schedule = (4, 1);
        check(&sample, &mut in_blocks(&engine, &sample, 0).unwrap(), &format!("divisor {divisor}"));
    }
}

pub fn a_verdict_stops_the_sweeps_queued_after_it(engine: Engine) {
    let mut sample = heat(&[21, 23], "sum(r*r) < 1e-5");
    for every in [1, 2, 5] {
        sample.case.schedule = (1000, every);
        let mut leg = sample.leg(1000, every);
        start(&engine, &sample).advance(&mut leg).unwrap();
        assert!(leg.verdict == Verdict::Converged && leg.count > 50, "{leg:?}");
        check(&sample, &mut start(&engine, &sample), "a verdict");
    }
}

pub fn warm_jobs_allocate_compile_and_upload_nothing_more(engine: Engine) {
    let run = |sample: &Sample, sweeps: u64| {
        let resident: Vec<Buffer> =
            sample.inputs().iter().map(|bytes| engine.upload(bytes).unwrap()).collect();
        let before = engine.gpu().counters();
        let inputs: Vec<Source<'_>> = resident.iter().map(Source::Resident).collect();
        let mut sweeper = engine.prepare_stencil(sample.stencil.clone()).unwrap().start(&inputs).unwrap();
        let mut leg = sample.leg(sweeps, 2);
        sweeper.advance(&mut leg).unwrap();
        assert_eq!((leg.count, leg.records.len() as u64 % (sweeps / 2)), (sweeps, 0));
        let after = engine.gpu().counters();
        let mut read = vec![0; sample.inputs()[0].len()];
        sweeper.read(0, 0, &mut read).unwrap();
        assert!(read == bytes_of(&engine, &sweeper.copy_field(0).unwrap()));
        let uploaded = after.uploaded_bytes - before.uploaded_bytes;
        (after.allocations - before.allocations, after.compilations - before.compilations, uploaded)
    };
    let [large, small] = [[300, 200], [77, 131]].map(|shape| heat(&shape, "sum(r*r) < 0"));
    run(&large, 4);
    assert_eq!([run(&large, 100), run(&small, 100)], [(0, 0, 0); 2]);
}

pub fn short_inputs_of_a_stencil_are_refused(engine: Engine) {
    let sample = heat(&[8, 8], "sum(r*r) < 0");
    let prepared = engine.prepare_stencil(sample.stencil.clone()).unwrap();
    let inputs = [Source::Host(sample.inputs()[0]), Source::Host(&[0; 255])];
    assert!(matches!(prepared.start(&inputs), Err(Error::TooShort { given: 255, needed: 256, .. })));
    let error = start(&engine, &sample).repeat(1, &[]).unwrap_err();
    assert!(error.to_string().contains("parameters"), "{error}");
}

/// Grids too large for the reference, with parts for many runs of each thread, and blocks far from every edge.
pub fn large_grids_match_however_they_are_swept(engine: Engine) {
    let side = if engine.gpu().info().is_gpu { 5003 } else { 1201 };
    let sample = heat(&[side, side + 1], "sum(r*r) < 0");
    let outcome = |sweeper: &mut dyn Sweeper, sweeps_in_leg: u64| {
        let (mut leg, mut bytes) = (sample.leg(0, 9), vec![0; sample.inputs()[0].len()]);
        while leg.count < 18 {
            leg.limit += sweeps_in_leg;
            sweeper.advance(&mut leg).unwrap();
        }
        sweeper.read(0, 0, &mut bytes).unwrap();
        (leg.records, bytes)
    };
    let on_cpu = Cpu::new(Isa::Scalar, 4).unwrap().prepare_stencil(sample.stencil.clone());
    let wanted = outcome(&mut *on_cpu.start(&sample.inputs()).unwrap(), 18);
    for sweeps_in_leg in [1, 18] {
        assert!(outcome(&mut start(&engine, &sample), sweeps_in_leg) == wanted, "legs of {sweeps_in_leg}");
    }
}
