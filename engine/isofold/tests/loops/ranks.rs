//! Loops on ranks that are threads, each with its own rows, against one process.

use crate::{alone, bits, noise, parse};
use fastrand::Rng;
use isofold::{
    Arg, Array, Delivery, Device, Error, Hooks, Iteration, Layout, Mode, Ranks, Result, Solution, Stencil,
    Stop, View,
};
use isofold_graph::Argument;
use isofold_graph::stencil::sample::Sample;
use std::ops::{ControlFlow, Range};

fn rows<'a>(bytes: &'a [u8], whole: &Layout, rows: Range<usize>) -> Arg<'a> {
    let row = whole.size() / whole.shape[0] * whole.dtype.size();
    let layout = Layout::dense(whole.dtype, &[&[rows.len()], &whole.shape[1..]].concat());
    View::from_bytes(&bytes[rows.start * row..], layout).unwrap().into()
}

fn share<'a>(array: &'a Array, ranks: &Ranks) -> Arg<'a> {
    let bound = |rank: usize| array.shape()[0] * rank * rank / (ranks.size() * ranks.size());
    rows(
        array.as_bytes().unwrap(),
        &Layout::dense(array.dtype(), array.shape()),
        bound(ranks.rank())..bound(ranks.rank() + 1),
    )
}

/// Checks that the ranks' grids make up those of one process, and that all else is the same on each.
fn agree(want: &Result<Solution>, got: Vec<Result<Solution>>, setting: &str) {
    let Ok(want) = want else {
        return got.iter().for_each(|got| assert_eq!(got.as_ref().err(), want.as_ref().err(), "{setting}"));
    };
    let got: Vec<_> =
        got.into_iter().map(|got| bits(&got.unwrap_or_else(|error| panic!("{error}\n{setting}")))).collect();
    let (stop, count, values, arrays) = bits(want);
    assert!(got.iter().all(|got| (got.0, got.1, &got.2) == (stop, count, &values)), "{setting}");
    for (at, name) in want.names().enumerate() {
        let same = match want.get(name).unwrap().shape() {
            [] => got.iter().all(|got| got.3[at] == arrays[at]),
            _ => got.iter().flat_map(|got| &got.3[at]).eq(&arrays[at]),
        };
        assert!(same, "`{name}` differs\n{setting}");
    }
}

fn random_steps(name: &str, seeds: Range<u64>) {
    for seed in seeds {
        let (case, rng) = (Sample::random(seed).case, &mut Rng::with_seed(seed));
        let names: Vec<&str> = case.bindings.iter().map(|binding| binding.0).collect();
        let boundaries: Vec<_> = case.boundaries.split(',').map(|text| text.parse().unwrap()).collect();
        let stencil =
            Stencil::parse(&case.step, case.until.as_deref(), &names).unwrap().with_boundaries(&boundaries);
        let stencil = stencil.with_max_iter(case.schedule.0).with_check_every(case.schedule.1);
        let words: Vec<Vec<u64>> =
            case.bindings.iter().map(|binding| bytemuck::pod_collect_to_vec(&binding.2)).collect();
        let (size, to_first) = ([1, 2, 3, 5][rng.usize(..4)], rng.usize(..4) == 0);
        // For each argument in parts, where they end, in hundredths.
        let given: Vec<Argument> = case.bindings.iter().map(|binding| binding.1.clone()).collect();
        let step = isofold_graph::Step::parse(&case.step, case.until.as_deref(), &names).unwrap();
        let grid = std::sync::Arc::new(step).settle(&given, &boundaries, None).unwrap().shape;
        let cut = |argument: &Argument| {
            let has_rows =
                matches!(argument, Argument::Array(layout) if layout.shape.first() == grid.first());
            let mut cuts: Vec<usize> = (1..size).map(|_| rng.usize(..=100)).chain([0, 100]).collect();
            cuts.sort_unstable();
            (!to_first && rng.usize(..4) > 0 && has_rows).then_some(cuts)
        };
        let cuts: Vec<Option<Vec<usize>>> = given.iter().map(cut).collect();
        let arguments = |rank: Option<usize>| -> Vec<Arg> {
            let argument = |at: usize| match (case.bindings[at].1.clone(), rank.zip(cuts[at].as_ref())) {
                (Argument::Array(layout), Some((rank, cuts))) => {
                    let bound = |rank: usize| layout.shape[0] * cuts[rank] / 100;
                    rows(bytemuck::cast_slice(&words[at]), &layout, bound(rank)..bound(rank + 1))
                }
                (Argument::Array(layout), None) => {
                    Arg::whole(View::from_bytes(bytemuck::cast_slice(&words[at]), layout).unwrap())
                }
                (Argument::Scalar(value), _) => value.into(),
                (Argument::Number(value), _) => value.get::<i64>().map_or(value.to_f64().into(), Arg::from),
            };
            (0..names.len()).map(argument).collect()
        };
        let (got, _) = Ranks::on_threads(size, |ranks| {
            let delivery = if to_first { Delivery::First } else { Delivery::Natural };
            stencil.iterate(
                &ranks.open(name)?.with_tuning(seed % 3).delivering(delivery),
                arguments(Some(ranks.rank())),
            )
        });
        agree(
            &stencil.iterate(&Device::open("cpu").unwrap(), arguments(None)),
            got,
            &format!("{case}\n{cuts:?}"),
        );
    }
}

#[test]
fn random_steps_have_the_bits_of_one_process() {
    random_steps(
        "cpu",
        2000..2000 + std::env::var("ISOFOLD_TEST_CASES").map_or(100, |count| count.parse().unwrap()),
    );
}

fn every_boundary(name: &str, modes: &[Mode]) {
    let (u, cpu) = (noise(&[150, 131]), Device::open("cpu").unwrap());
    for &mode in modes {
        let step = "d = (u[-2,0] + u[1,1] + u[0,-1]) / 4 + f[1,0]; u, p = u - p + d, u";
        let until = (mode != Mode::Valid).then_some("sum(u * u) < 0");
        let stencil = parse(step, until, "u p f")
            .keep("d")
            .unwrap()
            .with_boundary(mode)
            .with_max_iter(9)
            .with_check_every(4);
        let (got, _) = Ranks::on_threads(3, |ranks| {
            let device = ranks.open(name)?;
            stencil.iterate(&device, (&device.upload(share(&u, &ranks))?, 0, Arg::whole(&u)))
        });
        agree(&stencil.iterate(&cpu, (&u, 0, &u)), got, &format!("{mode:?}"));
    }
}

#[test]
fn every_boundary_keeps_its_bits() {
    every_boundary(
        "cpu",
        &[
            Mode::Fixed,
            Mode::Wrap,
            Mode::Mirror,
            Mode::Reflect,
            Mode::Nearest,
            Mode::Constant(2.0),
            Mode::Valid,
        ],
    );
}

#[test]
fn a_sweep_sends_only_halos() {
    let u = noise(&[1024, 512]);
    let [few, more] = [2, 5].map(|sweeps| {
        let stencil = parse("u = u[-1,0] - u[1,0]", None, "u").with_max_iter(sweeps);
        Ranks::on_threads(4, |ranks| stencil.iterate(&ranks.open("cpu")?, share(&u, &ranks))).1
    });
    assert_eq!(more - few, 3 * 3 * 2 * 512 * 4, "a row each way at each seam");
}

/// Acts after the leg that ends at sweep 3. Ranks ask for legs of different lengths.
struct At3<F>(usize, F);

impl<F: FnMut(&mut Iteration) -> Result<ControlFlow<()>>> Hooks for At3<F> {
    fn interval(&mut self, count: u64) -> u64 {
        if self.0 == 0 { 3 - count % 3 } else { 100 }
    }

    fn after(&mut self, iteration: &mut Iteration) -> Result<ControlFlow<()>> {
        if iteration.count() == 3 { self.1(iteration) } else { Ok(ControlFlow::Continue(())) }
    }
}

#[test]
fn hooks_keep_in_step() {
    let (u, stencil) = (noise(&[200, 100]), parse("u = u[-1,0] * k - u[1,1]", None, "u k").with_max_iter(8));
    let run = |hook: &(dyn Fn(usize, &mut Iteration) -> Result<ControlFlow<()>> + Sync)| {
        let rank = |ranks: Ranks| {
            let mut hooks = At3(ranks.rank(), |iteration: &mut Iteration| hook(ranks.rank(), iteration));
            stencil.iterate_with(&ranks.open("cpu")?, (share(&u, &ranks), 0.5), &mut hooks)
        };
        Ranks::on_threads(3, rank).0
    };
    let negate = |_: usize, iteration: &mut Iteration| {
        let own = iteration.get("u")?;
        let negated = Array::new(own.to_vec::<f32>()?.iter().map(|value| -value).collect(), own.shape())?;
        iteration.set("u", &negated).and_then(|()| iteration.set("k", 0.25)).map(ControlFlow::Continue)
    };
    let mut hooks = At3(0, |iteration: &mut Iteration| negate(0, iteration));
    agree(
        &stencil.iterate_with(&Device::open("cpu").unwrap(), (&u, 0.5), &mut hooks),
        run(&negate),
        "negated",
    );

    for solution in
        run(&|rank, _| Ok(if rank == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }))
    {
        assert!(solution.is_ok_and(|solution| (solution.stop, solution.iterations) == (Stop::Hook, 3)));
    }
    let fail = |rank, iteration: &mut Iteration| match rank {
        1 => Err(Error::stopped("the disk is full")),
        _ => iteration.get("u").map(|_| ControlFlow::Continue(())),
    };
    agree(&Err(Error::stopped("rank 1: the disk is full")), run(&fail), "failed");
    let differ = run(&|rank, iteration| iteration.set("k", rank as f64).map(ControlFlow::Continue));
    agree(
        &Err(Error::input("the ranks disagree: a scalar or the count of sweeps differs")),
        differ,
        "differed",
    );
}

#[test]
fn what_ranks_cannot_share_is_refused() {
    let u = noise(&[100, 100]);
    let refusal = |device: &str, stencil: &(dyn Fn(usize) -> Stencil + Sync)| {
        let (errors, _) = Ranks::on_threads(2, |ranks| {
            stencil(ranks.rank()).iterate(&ranks.open(device)?, share(&u, &ranks))
        });
        assert_eq!(errors[0].as_ref().err(), errors[1].as_ref().err());
        errors[0].as_ref().unwrap_err().to_string()
    };
    assert!(
        refusal("cpu", &|_| parse("u = u / norm(u)", None, "u"))
            .starts_with("ranks share only a step that is one pass")
    );
    assert!(refusal("cpu,cpu", &|_| parse("u = u[1,0]", None, "u")).contains("not on a list"));
    let modes = [Mode::Wrap, Mode::Mirror];
    assert!(
        refusal("cpu", &|rank| parse("u = u[1,0]", None, "u").with_boundary(modes[rank]))
            .contains("same step and boundaries")
    );
}

#[test]
fn weights_must_be_whole() {
    let (u, w) = ([0.0, 1.0, 4.0, 9.0, 16.0, 25.0, 36.0, 49.0], [1.0, -2.0, 1.0]);
    let stencil = parse("u = correlate(u, w)", None, "u w").with_max_iter(1);
    let run = |weights: Arg| {
        let rank = |ranks: Ranks| {
            let own = &u[4 * ranks.rank()..][..4];
            stencil.iterate(&ranks.open("cpu")?, (own, weights.clone()))?.get("u").unwrap().to_vec::<f64>()
        };
        Ranks::on_threads(2, rank).0
    };
    assert_eq!(run(Arg::whole(&w)), [Ok(vec![0.0, 2.0, 2.0, 2.0]), Ok(vec![2.0, 2.0, 2.0, 49.0])]);
    let refusal = "the ranks' parts of `w` make up (6,), whose first axis is not that of the grid (8,); \
                   give each rank all of it, and mark it `whole`";
    assert_eq!(run((&w).into()), vec![Err(Error::input(refusal)); 2]);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_ranks_pass_halos() {
    let _alone = alone("opencl");
    every_boundary("opencl", &[Mode::Wrap]);
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_ranks_pass_halos() {
    let _alone = alone("cuda");
    every_boundary("cuda", &[Mode::Wrap, Mode::Valid]);
    random_steps("cuda", 2000..2024);
}
