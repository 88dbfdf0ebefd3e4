//! The CPU's sweeper against the reference, on stencils that are written out or random.

mod native;
mod parts;

use isofold_cpu::{Cpu, FloatMode, Isa};
use isofold_graph::Argument;
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::sample::{Binding, Sample};
use isofold_graph::stencil::{Leg, Stencil, Sweeper, Verdict, advance_on_host};
use isofold_graph::tape::cast;
use isofold_types::{DType, Layout, Scalar};

/// Set `ISOFOLD_TEST_CASES` for a longer search.
fn cases(usual: u64) -> u64 {
    std::env::var("ISOFOLD_TEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

fn best(threads: usize) -> Cpu {
    Cpu::new(*Isa::available().last().unwrap(), threads).unwrap()
}

/// The default tuning, and then awkward ones on each instruction set and number of threads in turn.
fn cpus(seed: u64, count: u64) -> impl Iterator<Item = Cpu> {
    let tuned = move |number: u64| {
        let (isas, seed) = (Isa::available(), seed * count + number);
        let threads = [1, 2, 3, 1, 5][seed as usize % 5];
        Cpu::new(isas[seed as usize % isas.len()], threads).unwrap().with_tuning(seed)
    };
    [best(2)].into_iter().chain((1..=count).map(tuned))
}

fn array(name: &'static str, dtype: DType, shape: &[usize]) -> Binding {
    let (layout, rng) =
        (Layout::dense(dtype, shape), &mut fastrand::Rng::with_seed(name.as_bytes()[0].into()));
    let element =
        |_| cast(Scalar::new(rng.f64() * 100.0), dtype).word().to_le_bytes().into_iter().take(dtype.size());
    let bytes = (0..layout.size()).flat_map(element).collect();
    (name, Argument::Array(layout), bytes)
}

fn fields(stencil: &Stencil, sweeper: &mut dyn Sweeper) -> Vec<Vec<u8>> {
    let read = |field: usize| {
        let mut bytes = vec![1; stencil.buffers[stencil.fields[field].buffer].bytes()];
        sweeper.read(field, 0, &mut bytes).unwrap();
        bytes
    };
    (0..stencil.fields.len()).map(read).collect()
}

/// The leg and the fields at each of some limits.
fn history(
    sample: &Sample,
    sweeper: &mut dyn Sweeper,
    limits: &[u64],
    every: u64,
) -> Vec<(Leg, Vec<Vec<u8>>)> {
    let mut leg = sample.leg(0, every);
    let advance = |&limit: &u64| {
        leg.limit = limit;
        sweeper.advance(&mut leg).unwrap();
        (leg.clone(), fields(&sample.stencil, sweeper))
    };
    limits.iter().map(advance).collect()
}

/// Compares each processor with `oracle`. Returns the last leg, and how each says that it sweeps.
fn compare(
    sample: &Sample,
    oracle: &mut dyn Sweeper,
    (limits, every): (&[u64], u64),
    cpus: impl Iterator<Item = Cpu>,
) -> (Leg, String) {
    let (mut expected, mut explained) = (history(sample, oracle, limits, every), String::new());
    for cpu in cpus {
        let mut sweeper = cpu.prepare_stencil(sample.stencil.clone()).start(&sample.inputs()).unwrap();
        let text = sweeper.explain();
        for (got, wanted) in history(sample, &mut *sweeper, limits, every).iter().zip(&expected) {
            assert_eq!(got.0, wanted.0, "{}\n{cpu:?}\n{text}", sample.case);
            assert!(
                got.1 == wanted.1,
                "the wrong fields after {} sweeps of {}\n{cpu:?}\n{text}",
                got.0.count,
                sample.case
            );
        }
        explained += &text;
    }
    (expected.pop().unwrap().0, explained)
}

fn reference(sample: &Sample) -> Reference<'_> {
    Reference::new(&sample.stencil, &sample.inputs())
}

#[test]
fn random_stencils_equal_the_reference() {
    for seed in 0..cases(150) {
        let sample = Sample::random(seed);
        let (limit, every) = sample.case.schedule;
        compare(&sample, &mut reference(&sample), (&[limit / 4, limit], every), cpus(seed, 6));
    }
}

/// Takes one sweep at a time, and tests on the host.
fn one_by_one(sample: &Sample, sweeper: &mut dyn Sweeper, limit: u64, every: u64) -> (Leg, Vec<Vec<u8>>) {
    let mut leg = sample.leg(0, every);
    for limit in 1..=limit {
        leg.limit = limit;
        advance_on_host(sweeper, &sample.stencil, &sample.inputs(), &mut leg).unwrap();
    }
    (leg, fields(&sample.stencil, sweeper))
}

/// These grids have room for seams between whole tiles, and so too many cells for the reference.
#[test]
fn deep_trips_equal_single_sweeps() {
    let grids: [(&[usize], &str); 6] = [
        (&[80_001], "u[-2] + u[1]"),
        (&[601, 131], "u[-1,1] + u[1,0] + u[0,-2]"),
        (&[30, 2501], "u[1,-1] + u[-1,0] + u[0,3]"),
        (&[25_000, 3], "u[1,1] + u[-1,0] + u[0,-1]"),
        (&[61, 53, 23], "u[-1,0,1] + u[1,1,0] + u[0,-1,-1]"),
        (&[50, 1, 1500], "u[-1,0,1] + u[2,0,-1]"),
    ];
    let (mut seed, mut explained) = (0, String::new());
    for (shape, sum) in grids {
        for boundary in ["fixed", "wrap", "reflect/constant:2"] {
            seed += 1;
            let step = format!("r = 0.3 * ({sum}) - 0.1 * p; u, p = r, u");
            let bindings = ["u", "p"].map(|name| array(name, DType::F32, shape));
            let sample = Sample::new(&step, Some("sum(r * r) < 0"), boundary, &bindings);
            let start =
                |cpu: Cpu| cpu.prepare_stencil(sample.stencil.clone()).start(&sample.inputs()).unwrap();
            let every = [1, 2, 9, 30][seed as usize % 4];
            let expected = one_by_one(&sample, &mut *start(best(1)), 13, every);
            for cpu in cpus(seed, cases(2).min(100)) {
                let mut sweeper = start(cpu.clone());
                explained += &sweeper.explain();
                assert!(
                    history(&sample, &mut *sweeper, &[13], every)[0] == expected,
                    "{}\n{cpu:?}",
                    sample.case
                );
            }
        }
    }
    for path in [
        "plain: up to 19 sweeps",
        "tested: up to 5 sweeps",
        "sweeps in a trip, in strips",
        "inner blocks",
        "the ends of rows apart",
    ] {
        assert!(explained.contains(path), "no tuning gave {path}");
    }
}

#[test]
fn a_trip_that_runs_past_its_end_is_taken_back() {
    let bindings = [array("u", DType::I32, &[40, 9]), array("table", DType::I32, &[9])];
    let count = "t, u = t + 1, u[0,1] + u[-1,0]";
    for sweeps in 1..=9 {
        let start = Scalar::new(9 - sweeps as i32);
        let bindings = [
            &bindings[..],
            &[(
                "t",
                Argument::Array(Layout::dense(DType::I32, &[40, 9])),
                start.word().to_le_bytes()[..4].repeat(360),
            )],
        ]
        .concat();
        let ends = [
            (count.to_string(), Some("max(t) == 9"), Verdict::Converged),
            (format!("{count} + take(table, t)"), None, Verdict::Fault),
        ];
        for (step, until, verdict) in ends {
            let sample = Sample::new(&step, until, "nearest", &bindings);
            let (leg, _) = compare(&sample, &mut reference(&sample), (&[30], 1), cpus(sweeps, 10));
            assert_eq!((leg.count, leg.verdict), (sweeps, verdict));
        }
    }
}

#[test]
fn jobs_share_a_stencil_and_inherit_buffers() {
    let cpu = best(2).with_tuning(4);
    for len in [5000, 600, 1025, 9000] {
        let sample =
            Sample::new("u = u[-1] - u[1]", Some("sum(u) == 1"), "fill:1", &[array("u", DType::F64, &[len])]);
        let prepared = cpu.prepare_stencil(sample.stencil.clone());
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| sample.check(&mut *prepared.start(&sample.inputs()).unwrap()).unwrap());
            }
        });
    }
}

#[test]
fn the_hosts_float_mode_changes_nothing() {
    let sample = Sample::new(
        "u = (u[-1] + u[1]) * 1e-14",
        Some("sum(u) / 3 < 0"),
        "wrap",
        &[array("u", DType::F32, &[700])],
    );
    let expected = history(&sample, &mut reference(&sample), &[3], 1);
    let mut sweeper = best(1).prepare_stencil(sample.stencil.clone()).start(&sample.inputs()).unwrap();
    let _careless = FloatMode::careless();
    assert!(history(&sample, &mut *sweeper, &[3], 1) == expected);
}
