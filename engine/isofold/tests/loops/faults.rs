//! The ways in which a hand-written loop of stencil and reduce goes wrong.

use crate::{bits, noise, parse};
use isofold::{Arg, Device, ErrorKind, Hooks, Iteration, Kernel, Mode, Result, Scalar, Solution, Stop};
use std::ops::ControlFlow;

fn numbers(solution: &Solution) -> Vec<f64> {
    solution.values().iter().map(|value| value.to_f64()).collect()
}

pub fn no_padding_is_reduced(device: &Device) {
    for (len, sweeps) in [(1, 1), (3, 2), (1000, 1), (1025, 2), (1025, 3)] {
        let stencil = parse("u += 1; sum(u), min(u)", None, "u").with_max_iter(sweeps);
        let solution = stencil.iterate(device, &vec![1f32; len]).unwrap();
        assert_eq!(numbers(&solution), [(len as u64 * (sweeps + 1)) as f64, (sweeps + 1) as f64]);
    }
}

pub fn a_short_job_after_a_long_one_sums_only_its_own(device: &Device) {
    let total = parse("sum(u)", None, "u");
    for len in [1000, 600] {
        assert_eq!(numbers(&total.iterate(device, &vec![1f32; len]).unwrap()), [len as f64]);
    }
}

pub fn lengths_of_zero_and_past_a_floats_integers(device: &Device) {
    let stencil = parse("u = u[1] + 1; sum(u)", None, "u").with_boundary(Mode::Wrap);
    for len in [0, (1 << 24) + 1] {
        let solution = stencil.iterate(device, &vec![0u8; len]).unwrap();
        assert_eq!((numbers(&solution), solution.get("u").unwrap().shape()), (vec![len as f64], &[len][..]));
    }
}

pub fn more_than_2_to_the_32_cells(device: &Device) {
    let shape = [65_537, 65_539];
    let step = "g = position(u, 0) > 65535; sum(g), max(position(u))";
    let stencil = parse(step, None, "u").keep("g").unwrap().with_shape(&shape);
    let zero = isofold::Layout { strides: vec![0, 0], ..isofold::Layout::dense(isofold::DType::U8, &shape) };
    let solution = stencil.iterate(device, isofold::View::from_bytes(&[0], zero).unwrap()).unwrap();
    assert_eq!(numbers(&solution), [65_539.0, 65_537.0 * 65_539.0 - 1.0]);
    let cells = solution.get("g").unwrap().as_bytes().unwrap();
    assert_eq!(cells[65_536 * 65_539 - 1..][..2], [0, 1]);
}

pub fn a_reduction_does_not_start_from_zero(device: &Device) {
    let stencil = parse("r = u[1]; max(r), prod(u), sum(u, initial=5)", None, "u");
    let mut u = vec![-1.0; 9001];
    (u[0], u[5000]) = (-0.5, -6.0);
    assert_eq!(numbers(&stencil.iterate(device, &u).unwrap()), [-1.0, -3.0, -9000.5]);
}

pub fn no_tuning_changes_a_bit(device: &Device) {
    let u = noise(&[150, 131]);
    let step = "u = (u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) / 4; sum(u)";
    let stencil = |every| parse(step, None, "u").with_max_iter(16).with_check_every(every);
    let plain = stencil(1).iterate(&Device::open("cpu:scalar").unwrap().with_threads(1), &u).unwrap();
    let total: f32 = Kernel::trace(|[u]| u.sum()).run(device, plain.get("u").unwrap()).unwrap();
    assert_eq!(plain.values(), [Scalar::new(total)], "a residual has the order of any sum");
    for (tuning, threads, every) in [(0, 2, 1), (0, 1, 16), (1, 3, 8), (2, 2, 16)] {
        let device = device.clone().with_tuning(tuning).with_threads(threads);
        assert!(bits(&stencil(every).iterate(&device, &u).unwrap()) == bits(&plain), "tuning {tuning}");
    }
}

pub fn ties_go_to_the_lowest_index(device: &Device) {
    let mut u = vec![5; 10_000];
    (u[4200], u[4097], u[9999]) = (1, 1, 1);
    assert_eq!(numbers(&parse("u = u[1]; argmin(u)", None, "u").iterate(device, &u).unwrap()), [4096.0]);
}

pub fn a_value_has_its_own_type(device: &Device) {
    let stencil = parse("sum(u), sum(x, dtype=float64)", None, "u x");
    let mut x = vec![1f32; 300];
    x[0] = 1e9;
    let solution = stencil.iterate(device, (&vec![255u8; 300], &x)).unwrap();
    assert_eq!(solution.values(), [Scalar::new(76_500u64), Scalar::new(1_000_000_299.0)]);
}

pub fn a_loop_says_why_it_stopped(device: &Device) {
    for (factor, limit, stop, sweeps, last) in [
        (0.5, 0, Stop::Limit, 0, 1.0),
        (0.5, 3, Stop::Limit, 3, 0.125),
        (0.5, 4, Stop::Converged, 4, 0.0625),
        (0.5, 500, Stop::Converged, 4, 0.0625),
        (1e10, 500, Stop::NonFinite, 4, f32::INFINITY),
    ] {
        let stencil = parse("u *= k", Some("max(u) < 0.1"), "u k").with_max_iter(limit);
        let solution = stencil.iterate(device, (&[1f32; 5], factor)).unwrap();
        assert_eq!((solution.stop, solution.iterations), (stop, sweeps));
        assert_eq!(solution.get("u").unwrap().to_vec::<f32>().unwrap(), [last; 5]);
        assert_eq!(solution.residual(), (sweeps > 0).then(|| Scalar::new(last)));
    }
}

pub fn hooks_see_finished_data_and_no_unset_value(device: &Device) {
    struct Diary(Vec<String>);
    impl Diary {
        fn note(&mut self, hook: &str, iteration: &mut Iteration) -> Result<()> {
            assert!(iteration.values().is_empty() && iteration.residual().is_none());
            let last = iteration.get("u")?.to_vec::<i32>()?[99_999];
            self.0.push(format!("{hook} {} {last}", iteration.count()));
            Ok(())
        }
    }
    impl Hooks for Diary {
        fn start(&mut self, iteration: &mut Iteration) -> Result<()> {
            self.note("start", iteration)
        }
        fn before(&mut self, iteration: &mut Iteration) -> Result<()> {
            self.note("before", iteration)
        }
        fn after(&mut self, iteration: &mut Iteration) -> Result<ControlFlow<()>> {
            self.note("after", iteration).map(ControlFlow::Continue)
        }
        fn end(&mut self, solution: &Solution) -> Result<()> {
            self.0.push(format!("end {}", solution.iterations));
            Ok(())
        }
    }
    let mut diary = Diary(vec![]);
    parse("u += 10", None, "u").with_max_iter(2).iterate_with(device, &vec![0; 100_000], &mut diary).unwrap();
    assert_eq!(diary.0, ["start 0 0", "before 0 0", "after 1 10", "before 1 10", "after 2 20", "end 2"]);
}

pub fn sweeps_chain_and_three_buffers_rotate(device: &Device) {
    let (mut u, mut p) = ([0, 0, 1, 0, 0, 0, 0], [0; 7]);
    let first = u;
    for sweeps in 1..=7 {
        (u, p) = (std::array::from_fn(|i| u[(i + 6) % 7] + u[(i + 1) % 7] - p[i]), u);
        let wave = parse("u, p = u[-1] + u[1] - p, u", None, "u p").with_boundary(Mode::Wrap);
        let solution = wave.with_max_iter(sweeps).iterate(device, (&first, &[0; 7])).unwrap();
        assert_eq!(["u", "p"].map(|name| solution.get(name).unwrap().to_vec::<i32>().unwrap()), [u, p]);
    }
}

pub fn a_sweep_never_races_and_shapes_are_checked(device: &Device) {
    let (u, shift) = ((0..50_000).collect::<Vec<i32>>(), parse("u = u[-1]", None, "u"));
    let shifted = shift.iterate(device, &u).unwrap().take("u").unwrap().into_vec::<i32>().unwrap();
    assert_eq!(shifted[1..], u[..49_999]);
    let error = parse("u = v", None, "u v").iterate(device, (&[0; 3], &[0; 4])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!(error.to_string().contains("`u` has the shape (3,), but is assigned the shape (4,)"), "{error}");
}

pub fn a_failure_is_an_error(device: &Device) {
    let stencil = parse("u = take(table, u)", None, "u table").with_max_iter(9);
    let error = stencil.iterate(device, (&[0, 0, 1], &[1, 2, 7])).unwrap_err().to_string();
    let wanted = "in sweep 3: index 7 is out of bounds for an axis of length 3 (at element 2)";
    assert!(error.starts_with(wanted), "{error}");
    let stencil = parse("u += listed(u, cells)", None, "u cells");
    let error = stencil.iterate(device, (&[0, 0, 1], &[1, 3])).unwrap_err().to_string();
    assert!(error.starts_with("index 3 is out of bounds"), "{error}");
    assert_eq!(Device::open("cuda:99").unwrap_err().kind(), ErrorKind::Device);
}

pub fn a_step_past_the_devices_limit_is_unsupported(device: &Device) {
    let engine = device.parts("this test").unwrap().1.unwrap();
    let names: Vec<String> =
        (0..engine.gpu().info().max_argument_bytes / 16).map(|number| format!("u{number}")).collect();
    let step: String = names.iter().map(|name| format!("{name} = {name}[1];")).collect();
    let (stencil, cells) = (parse(&step, None, &names.join(" ")), [1f32, 2.0, 3.0]);
    let error = stencil.iterate(device, vec![Arg::from(&cells); names.len()]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    assert!(error.to_string().contains("too many arrays"), "{error}");
}

pub fn a_sweep_moves_and_allocates_nothing(device: &Device) {
    let (u, f) = (noise(&[150, 131]), noise(&[150, 131]));
    let cost = |sweeps: u64| {
        let stencil =
            parse("r = u[0,1] - u + f; u += r / 2", Some("sum(r * r) < 0"), "u f").with_max_iter(sweeps);
        let before = device.counters().unwrap();
        assert_eq!(stencil.iterate(device, (&u, &f)).unwrap().iterations, sweeps);
        let after = device.counters().unwrap();
        [
            after.allocations - before.allocations,
            after.compilations - before.compilations,
            after.uploaded_bytes - before.uploaded_bytes,
            after.launches - before.launches,
        ]
    };
    cost(210);
    let ([.., short_upload, short_launches], [allocations, compilations, upload, launches]) =
        (cost(10), cost(210));
    assert_eq!((allocations, compilations, upload), (0, 0, short_upload));
    // One for each sweep, and one to end each batch of them.
    assert!(launches - short_launches <= 200 + 200 / 32 + 1, "{launches} launches");
}
