//! The CPU's sweeper against the reference, on stencils that are written out or random.

use isofold_cpu::{Cpu, FloatMode, Isa};
use isofold_graph::Argument;
use isofold_graph::plan::{Role, TILE};
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::sample::{Binding, Sample};
use isofold_graph::stencil::{Edge, Leg, Part, Stencil, Sweeper, Verdict};
use isofold_graph::tape::cast;
use isofold_types::{DType, Layout, Scalar};
use std::sync::Arc;

/// Set `ISOFOLD_TEST_CASES` for a longer search.
fn cases(usual: u64) -> u64 {
    std::env::var("ISOFOLD_TEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

fn best(threads: usize) -> Cpu {
    Cpu::new(*Isa::available().last().unwrap(), threads).unwrap()
}

fn every_isa() -> impl Iterator<Item = Cpu> {
    Isa::available().into_iter().map(|isa| Cpu::new(isa, 1).unwrap())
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

/// Compares each processor with `oracle`. Returns the last leg, and the first line of how each would sweep.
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

/// Too many cells for the reference, so the oracle is the measuring of one sweep at a time.
struct OneByOne<'a>(Box<dyn Sweeper + 'a>);

impl OneByOne<'_> {
    fn history(&mut self, sample: &Sample, limit: u64, every: u64) -> (Leg, Vec<Vec<u8>>) {
        let mut leg = sample.leg(0, every);
        while leg.count < limit && leg.verdict == Verdict::GoOn {
            leg.limit += 1;
            isofold_graph::stencil::advance_on_host(
                &mut *self.0,
                &sample.stencil,
                &sample.inputs(),
                &mut leg,
            )
            .unwrap();
        }
        (Leg { limit, ..leg }, fields(&sample.stencil, &mut *self.0))
    }
}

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
            let expected = OneByOne(start(best(1))).history(&sample, 13, every);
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

/// A sum of products of many neighbours, whose terms are each needed again at the end.
fn crowded(terms: i32) -> String {
    let each = |text: fn(i32) -> String| (0..terms).map(text).collect::<Vec<_>>();
    let named = each(|k| format!("t{k} = u[{k}] * {k}.5 - f[-{k}]"));
    format!(
        "{}; u = ({}) / ({})",
        named.join("; "),
        each(|k| format!("t{k}")).join(" + "),
        each(|k| format!("t{k}")).join(" - ")
    )
}

#[test]
fn machine_code_gives_floats_their_bits() {
    let specials = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        -1.5,
        2.5,
        1e-42,
        -1e-310,
        3e38,
        8388609.0,
        f64::INFINITY,
        -f64::INFINITY,
        f64::NAN,
    ];
    let mut steps: Vec<String> = ["-", "abs", "sqrt", "floor", "ceil", "trunc", "rint"]
        .into_iter()
        .map(|op| format!("u, f = {op}(u), {op}(u * f) + u"))
        .chain(["minimum", "maximum", "add", "subtract", "multiply", "divide"].map(|op| {
            format!("a = -u; b = -f; u, f, g = {op}(u, f), {op}(a, b), {op}({op}(0.5, a), {op}(g, -0.0))")
        }))
        .collect();
    steps.push("u, f = fma(u, f, g), fma(-u, 3, fma(0.1, f[1], -g))".into());
    steps.push("a = float32(u * f) * 3; u = where(a < g, float64(a) / 7, g - a)".into());
    steps.extend([5, 13, 14, 70].map(crowded));
    for dtype in [DType::F32, DType::F64] {
        // Every pair of values, and blocks that end within a cache line.
        for len in [3, specials.len() * specials.len() + 1] {
            let special = |name, step: usize| {
                let value = |at: usize| cast(Scalar::new(specials[at / step % specials.len()]), dtype).word();
                let bytes = (0..len).flat_map(|at| value(at).to_le_bytes().into_iter().take(dtype.size()));
                (name, Argument::Array(Layout::dense(dtype, &[len])), bytes.collect())
            };
            let special = [special("u", 1), special("f", specials.len()), special("g", 3)];
            for step in &steps {
                for bindings in [&special, &["u", "f", "g"].map(|name| array(name, dtype, &[len]))] {
                    let sample = Sample::new(step, None, "wrap", bindings);
                    let (_, text) = compare(&sample, &mut reference(&sample), (&[1], 1), every_isa());
                    assert_eq!(
                        text.contains("machine code"),
                        Isa::available().contains(&Isa::Avx2),
                        "{text}"
                    );
                }
            }
        }
    }
}

#[test]
fn machine_code_gives_integers_their_bits() {
    use DType::*;
    let steps = [
        "u, f, g = u + f, u - f * 3, u * f",
        "u, f, g = minimum(u, f), maximum(u, f), minimum(maximum(-u, 5), abs(f))",
        "u, f, g = u & f, u | f[1], ~(u ^ f)",
        "u, f, g = (u < f) | (g == 3), (u <= f) ^ (u != f), ~(u == f) & (g >= 100)",
        "u, f = where(u > f, u, f - g), where(g == 3, 7, -u)",
        "u = (int16(u) * 5 + int16(f)) >> 8; f = (uint16(f) - uint16(g)) >> 8",
        "u = (int32(u) * 5 + int32(uint32(f) + 1)) >> 16; f = (int8(f) + int8(g)) >> 2",
        "u = float32(u) / 3 + float32(int32(f) - 1) / 2 + float32(g > 3)",
    ];
    let rng = &mut fastrand::Rng::with_seed(1);
    for (dtype, len) in [I8, U8, I16, U16, I32, U32].into_iter().flat_map(|dtype| [(dtype, 5), (dtype, 1001)])
    {
        let mut byte = |_| [0, 0, 3, 127, 128, 255, rng.u8(..)][rng.usize(..7)];
        let mut array = |name| {
            (
                name,
                Argument::Array(Layout::dense(dtype, &[len])),
                (0..len * dtype.size()).map(&mut byte).collect(),
            )
        };
        let bindings = [array("u"), array("f"), array("g")];
        for step in steps {
            let sample = Sample::new(step, None, "fixed", &bindings);
            compare(&sample, &mut reference(&sample), (&[1], 1), every_isa());
        }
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

/// Some tiles of a sample's grid as a part, with its inputs. Halos come from round the grid's end.
fn part(sample: &Sample, rng: &mut fastrand::Rng) -> (Stencil, Vec<Vec<u64>>) {
    let (mut stencil, given) = (Stencil::clone(&sample.stencil), sample.inputs());
    let ([_, rows, columns], total) = (stencil.shape, stencil.cells().len());
    let start = rng.usize(..total.div_ceil(TILE)) * TILE;
    let cells = start..total.min(start + rng.usize(1..3) * TILE);
    let (lead, strides) =
        (stencil.shape.iter().position(|&len| len > 1).unwrap_or(2), [rows * columns, columns, 1]);
    let halo = ((stencil.reach()[lead].into_iter().max().unwrap() + 1) * strides[lead]).next_multiple_of(128);
    if stencil.edges[lead][0] == Edge::Wrap {
        stencil.edges[lead] = [Edge::Halo; 2];
    }
    let mut inputs = Vec::new();
    for number in 0..stencil.buffers.len() {
        let (is_grid, buffer) = (stencil.is_grid(number), &mut stencil.buffers[number]);
        let Role::Input(input) = std::mem::replace(&mut buffer.role, Role::Input(number)) else {
            unreachable!()
        };
        let (mut bytes, size) = (given[input].to_vec(), buffer.dtype.size());
        if is_grid {
            buffer.len = cells.len() + 2 * halo;
            let first = (cells.start + total - halo % total) * size;
            bytes = bytes.iter().copied().cycle().skip(first).take(buffer.bytes()).collect();
        }
        inputs.push(bytemuck::pod_collect_to_vec(&bytes));
    }
    (Stencil { part: Some(Part { cells, halo }), ..stencil }, inputs)
}

#[test]
fn parts_equal_the_reference() {
    for seed in 0..cases(60) {
        let sample = Sample::random(1000 + seed);
        let (stencil, inputs) = part(&sample, &mut fastrand::Rng::with_seed(seed));
        let (stencil, inputs): (_, Vec<&[u8]>) =
            (Arc::new(stencil), inputs.iter().map(|words| bytemuck::cast_slice(words)).collect());
        let drive = |sweeper: &mut dyn Sweeper| {
            let sweep = |number: usize| {
                let size = stencil.buffers[stencil.fields[0].buffer].dtype.size();
                sweeper.write(0, stencil.halo() - 100, &vec![number as u8 % 2; 100 * size]).unwrap();
                let rows = sweeper.measure(number == 1, &sample.parameters, &sample.scalars).unwrap();
                if stencil.checked && number == 1 {
                    sweeper.undo();
                }
                // A NaN in a row is of any kind.
                let dtypes =
                    stencil.sweep(number == 1).cell.output_dtypes().split_off(stencil.computed().count());
                let word = |(word, &dtype)| {
                    Some(word).filter(|&word| !Scalar::from_word(dtype, word).to_f64().is_nan())
                };
                (
                    rows.into_iter().zip(dtypes.iter().cycle()).map(word).collect::<Vec<_>>(),
                    fields(&stencil, sweeper),
                )
            };
            (0..3).map(sweep).collect::<Vec<_>>()
        };
        let expected = drive(&mut Reference::new(&stencil, &inputs));
        for cpu in cpus(seed, 2) {
            let mut sweeper = cpu.prepare_stencil(stencil.clone()).start(&inputs).unwrap();
            assert!(drive(&mut *sweeper) == expected, "{:?} of {}\n{cpu:?}", stencil.part, sample.case);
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
