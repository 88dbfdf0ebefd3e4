//! Whole solvers, against plain Rust and the reference.

use crate::parse;
use isofold::{Arg, Array, Device, Mode, Stencil, Stop, View};
use isofold_graph::Argument;
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::sample::Sample;
use isofold_graph::stencil::{Sweeper, Verdict};

pub fn helmholtz_stops_after_2441_sweeps(device: &Device) {
    const N: usize = 33;
    let bump = |at: usize| 1.0 - (at as f64 / 16.0 - 1.0) * (at as f64 / 16.0 - 1.0);
    let source =
        |cell: usize| -0.8 * bump(cell / N) * bump(cell % N) - 2.0 * bump(cell / N) - 2.0 * bump(cell % N);
    let (f, a, b): (Vec<f64>, _, _) = ((0..N * N).map(source).collect(), 256.0, -1024.8);
    let jacobi = Stencil::trace(|sweep, [u, f]| {
        let r = (a * (u.at([0, -1]) + u.at([0, 1])) + a * (u.at([-1, 0]) + u.at([1, 0])) + b * u - f) / b;
        sweep.update(u, u - r);
        sweep.until(((r * r).sum().sqrt() / u.size()).less(1e-10));
    });
    let solution = jacobi
        .iterate(device, (&Array::new(vec![0.0; N * N], &[N, N]).unwrap(), View::new(&f, &[N, N]).unwrap()));
    let solution = solution.unwrap();
    assert_eq!((solution.stop, solution.iterations), (Stop::Converged, 2441));

    let mut u = vec![0.0; N * N];
    for _ in 0..2441 {
        let r = |i: usize| (a * (u[i - 1] + u[i + 1]) + a * (u[i - N] + u[i + N]) + b * u[i] - f[i]) / b;
        let is_inside = |i: usize| [i / N, i % N].iter().all(|at| (1..N - 1).contains(at));
        u = (0..N * N).map(|i| if is_inside(i) { u[i] - r(i) } else { u[i] }).collect();
    }
    assert!(solution.get(0).unwrap().to_vec::<f64>().unwrap() == u);
    let error = (0..N * N).map(|i| (u[i] - bump(i / N) * bump(i % N)).abs()).fold(0.0, f64::max);
    assert_eq!(format!("{error:.3e}"), "1.209e-6");
}

pub fn a_step_of_several_passes_finds_an_eigenvector(device: &Device) {
    let stencil =
        parse("v = u[-1] + 2*u + u[1]; u = v / norm(v); norm(v)", Some("max(abs(u - old(u))) < 1e-13"), "u");
    let solution = stencil.with_boundary(Mode::Constant(0.0)).iterate(device, &[1.0; 5]).unwrap();
    assert_eq!(solution.stop, Stop::Converged);
    assert!((solution.values()[0].to_f64() - 2.0 - 3f64.sqrt()).abs() < 1e-12, "{:?}", solution.values());
}

pub fn random_steps_have_the_bits_of_the_reference(device: &Device) {
    for seed in 1000..1000 + std::env::var("ISOFOLD_TEST_CASES").map_or(24, |count| count.parse().unwrap()) {
        let sample = Sample::random(seed);
        let (case, (limit, every), inputs) = (&sample.case, sample.case.schedule, sample.inputs());
        let (mut reference, mut leg) = (Reference::new(&sample.stencil, &inputs), sample.leg(limit, every));
        reference.advance(&mut leg).unwrap();

        let names: Vec<&str> = case.bindings.iter().map(|binding| binding.0).collect();
        let boundaries: Vec<_> = case.boundaries.split(',').map(|text| text.parse().unwrap()).collect();
        let stencil = Stencil::parse(&case.step, case.until.as_deref(), &names).unwrap();
        let stencil = stencil.with_boundaries(&boundaries).with_max_iter(limit).with_check_every(every);
        let words: Vec<Vec<u64>> =
            case.bindings.iter().map(|binding| bytemuck::pod_collect_to_vec(&binding.2)).collect();
        let arguments = case.bindings.iter().zip(&words).map(|(binding, words)| match binding.1.clone() {
            Argument::Array(layout) => View::from_bytes(bytemuck::cast_slice(words), layout).unwrap().into(),
            Argument::Scalar(value) => value.into(),
            Argument::Number(value) => value.get::<i64>().map_or(value.to_f64().into(), Arg::from),
        });
        let solution =
            stencil.iterate(&device.clone().with_tuning(seed % 3), arguments.collect::<Vec<Arg>>());
        if leg.verdict == Verdict::Fault {
            assert!(
                solution.unwrap_err().to_string().starts_with(&format!("in sweep {}:", leg.count + 1)),
                "{case}"
            );
            continue;
        }
        let (solution, fused) = (solution.unwrap(), case.settle().unwrap().fused().unwrap());
        let values: Vec<u64> = solution.values().iter().map(|value| value.word()).collect();
        assert!(solution.iterations == leg.count && leg.records.ends_with(&values), "{case}");
        for (field, &state) in fused.fields.iter().enumerate() {
            let got = solution.get(solution.names().nth(state).unwrap()).unwrap().as_bytes().unwrap();
            let mut wanted = vec![0; got.len()];
            reference.read(field, 0, &mut wanted).unwrap();
            assert!(got == wanted, "field {field} differs\n{case}");
        }
    }
}
