//! Kernels on ranks that are threads, each with its own parts, against one process.

use crate::case::{Case, Input};
use fastrand::Rng;
use isofold::{Arg, Array, DType, Delivery, Device, ErrorKind, Kernel, Ranks, Result, View};
use std::ops::Range;

/// One rank's result: the rows that it has, if it comes in parts, and their bytes.
type Share = (Option<Range<usize>>, Vec<u8>);

fn rows<'a>(input: &'a Input, rows: &Range<usize>) -> View<'a> {
    let mut layout = input.layout.clone();
    layout.shape[0] = rows.len();
    if !rows.is_empty() {
        layout.offset = layout.offset.wrapping_add_signed(rows.start as isize * layout.strides[0]);
    }
    View::from_bytes(input.bytes(), layout).unwrap()
}

/// `cuts` are the bounds of each input's parts, or none for a whole one.
fn run(case: &Case, cuts: &[Vec<usize>], rank: usize, device: &Device, resident: bool) -> Result<Vec<Share>> {
    let view =
        |(input, cuts): (_, &Vec<usize>)| cuts.get(rank + 1).map(|&end| rows(input, &(cuts[rank]..end)));
    let views: Vec<Option<View>> = case.inputs.iter().zip(cuts).map(view).collect();
    let upload = |(input, view): (&Input, &Option<View>)| {
        resident.then(|| device.upload(view.clone().unwrap_or(input.view())).unwrap())
    };
    let arrays: Vec<Option<Array>> = case.inputs.iter().zip(&views).map(upload).collect();
    let args = case.inputs.iter().zip(views).zip(&arrays).map(|((input, view), array)| {
        let arg = array.as_ref().map_or_else(|| view.clone().unwrap_or(input.view()).into(), Arg::from);
        if view.is_some() { arg } else { Arg::whole(arg) }
    });
    let kernel = Kernel::parse(&case.text, &case.inputs.iter().map(|input| input.name).collect::<Vec<_>>())?;
    let job = kernel.prepare(device, args.collect::<Vec<_>>())?;
    let bytes = |array: &Array| array.to_host().unwrap().as_bytes().unwrap().to_vec();
    Ok(job
        .run::<Vec<Array>>()?
        .iter()
        .enumerate()
        .map(|(result, array)| (job.rows(result), bytes(array)))
        .collect())
}

/// Checks the bits, and gives each rank's results with the bytes that the ranks have sent.
fn agree(
    case: &Case,
    cuts: &[Vec<usize>],
    size: usize,
    open: impl Fn(&Ranks) -> Device + Sync,
    resident: bool,
) -> (Vec<Vec<Share>>, u64) {
    let (outcomes, sent) =
        Ranks::on_threads(size, |ranks| run(case, cuts, ranks.rank(), &open(&ranks), resident));
    let layouts: Vec<_> = case.inputs.iter().map(|input| &input.layout).collect();
    let setting = format!("{}\n{size} ranks, cut at {cuts:?}\n{layouts:?}", case.text);
    let want = match case.run(&Device::open("cpu").unwrap(), false) {
        Ok(want) => want,
        Err(error) => {
            outcomes
                .into_iter()
                .for_each(|outcome| assert_eq!(outcome.err(), Some(error.clone()), "{setting}"));
            return (vec![], sent);
        }
    };
    let got: Vec<Vec<Share>> =
        outcomes.into_iter().map(|it| it.unwrap_or_else(|error| panic!("{error}\n{setting}"))).collect();
    for (result, want) in want.iter().map(|array| array.as_bytes().unwrap()).enumerate() {
        let shares = || got.iter().map(|results| &results[result].1);
        let same = match got[0][result].0 {
            Some(_) => shares().flatten().eq(want),
            None => shares().all(|bytes| bytes == want),
        };
        assert!(same, "result {result} differs: {setting}");
    }
    (got, sent)
}

fn random_cuts(rng: &mut Rng, len: usize, size: usize) -> Vec<usize> {
    let mut cuts: Vec<usize> = (1..size).map(|_| rng.usize(..=len)).chain([0, len]).collect();
    cuts.sort_unstable();
    cuts
}

fn random_kernels(name: &str, seeds: Range<u64>) {
    for seed in seeds {
        let (case, rng) = (crate::graphs::case(seed), &mut Rng::with_seed(seed));
        let size = [1, 2, 3, 5, 8][rng.usize(..5)];
        let usual = random_cuts(rng, case.inputs[0].layout.shape[0], size);
        let cut = |input: &Input| match (rng.usize(..6), input.layout.shape[0]) {
            (0, _) => vec![],
            (2.., len) if len == usual[size] => usual.clone(),
            (_, len) => random_cuts(rng, len, size),
        };
        let mut cuts: Vec<_> = case.inputs.iter().map(cut).collect();
        let delivery = [Delivery::Natural, Delivery::Natural, Delivery::First, Delivery::Rows(None)]
            [rng.usize(..4)]
        .clone();
        if delivery == Delivery::First {
            cuts.iter_mut().for_each(Vec::clear);
        }
        let tuning = if rng.bool() { 0 } else { rng.u64(1..13) };
        let open = |ranks: &Ranks| ranks.open(name).unwrap().with_tuning(tuning).delivering(delivery.clone());
        agree(&case, &cuts, size, open, name != "cpu" && seed % 2 == 0);
    }
}

#[test]
fn random_kernels_have_the_bits_of_one_process() {
    random_kernels(
        "cpu",
        0..std::env::var("ISOFOLD_TEST_GRAPHS").map_or(400, |count| count.parse().unwrap()),
    );
}

#[test]
fn long_lines_join_in_the_promised_order() {
    let text =
        "sum(x), var(x), fsum(x), argmin(x), sum(x[3:] * x[:-3]), reduce(lambda p, q: p - q * x[7], x, 0)";
    for (seed, len) in [1, 4096, 4097, 3 * 4096, 77_777, 64 * 4096, 2_500_001].into_iter().enumerate() {
        let case = Case::new(text, vec![Input::ordinary("x", DType::F32, &[len])]);
        for size in [2, 3, 5, 13] {
            let cuts = [random_cuts(&mut Rng::with_seed(seed as u64), len, size)];
            agree(&case, &cuts, size, |ranks| ranks.open("cpu").unwrap().with_tuning(seed as u64 % 2), false);
        }
    }
}

fn on_three(name: &str, text: &str, shape: &[usize], resident: bool) -> (Vec<Vec<Share>>, u64) {
    let inputs = vec![
        Input::ordinary("x", DType::F64, shape),
        Input::ordinary("w", DType::F64, &shape[shape.len() - 1..]),
    ];
    let cuts = [vec![0, shape[0] / 3, shape[0] / 3, shape[0]], vec![]];
    agree(&Case::new(text, inputs), &cuts, 3, |ranks| ranks.open(name).unwrap(), resident)
}

#[test]
fn a_result_is_in_parts_if_its_first_axis_is_theirs() {
    let rows = |text, shape: &[usize]| {
        on_three("cpu", text, shape, false).0.into_iter().map(|it| it[0].0.clone()).collect::<Vec<_>>()
    };
    for text in [
        "x - mean(x, axis=0)",
        "sum(x, axis=1)",
        "x @ w",
        "x[:, 2]",
        "x[::-1]",
        "x + x.T",
        "ones_like(x)",
        "x[:, 1:] / max(x)",
    ] {
        assert_eq!(rows(text, &[9, 9]), [Some(0..3), Some(3..3), Some(3..9)], "{text}");
    }
    for text in [
        "sum(x)",
        "sum(x, axis=0)",
        "std(x, axis=0)",
        "w @ x",
        "x.T",
        "x[4]",
        "w + 1",
        "histogram(x, 9)[0]",
        "max(x, 0, keepdims=True)",
    ] {
        assert_eq!(rows(text, &[9, 9]), [None, None, None], "{text}");
    }
    assert_eq!(rows("ravel(x)", &[9, 2]), [Some(0..6), Some(6..6), Some(6..18)]);
    assert_eq!(rows("x[::2]", &[9, 2]), [Some(0..2), Some(2..2), Some(2..5)]);
    assert_eq!(rows("sum(x, axis=1)", &[1, 4]), [Some(0..0), Some(0..0), Some(0..1)]);
}

/// How many rows of the last result each rank gets, unless it is whole. Rank 0 has a third of `x`, and rank 2 the rest.
fn counts(text: &str, shape: &[usize]) -> Option<Vec<usize>> {
    on_three("cpu", text, shape, false).0.iter().map(|it| Some(it.last()?.0.as_ref()?.len())).collect()
}

#[test]
fn lengths_do_not_decide_what_is_in_parts() {
    for len in [1, 2, 3, 4, 7, 8, 9] {
        for (shape, texts) in [
            (
                &[len][..],
                "x[1:] - x[:-1]; x[::4]; x[:1]; x[-1:]; x[:3]; x + w; full_like(x, mean(x)); x + w, ones_like(x)",
            ),
            (&[len, 1], "x[:1]; x[:, 0]; ravel(x); sum(x, axis=1); x @ w"),
            (
                &[len, 4],
                "x[:1]; x[:1, 2]; ravel(x); sum(x, axis=1); sum(x[:1], axis=1); x @ w; arange(len(x))",
            ),
        ] {
            texts.split("; ").for_each(|text| assert!(counts(text, shape).is_some(), "{text} of {shape:?}"));
        }
        for (shape, texts) in [
            (
                &[len][..],
                "sum(x, keepdims=True); std(x - x[0], keepdims=True); histogram(x, 7)[1]; histogram(x, 7)[0]",
            ),
            (
                &[len],
                "linspace(min(x), max(x), 8); arange(8); w + 1; x[None]; x[[0, 0, 0]]; bincount(uint8(x > x[0]))",
            ),
            (&[len, 1], "x[0]; x.T; mean(x, axis=0); max(x, 0, keepdims=True)"),
            (&[len, 4], "x[0]; x.T; mean(x, axis=0); max(x, 0, keepdims=True); ones_like(w)"),
            (&[len, 2, 3], "sum(x, axis=2)[0]"),
        ] {
            texts.split("; ").for_each(|text| assert_eq!(counts(text, shape), None, "{text} of {shape:?}"));
        }
    }
    assert_eq!(counts("x[1:] - x[:-1]", &[2]), Some(vec![0, 0, 1]));
    assert_eq!(counts("x[2:3]", &[9]), Some(vec![1, 0, 0]));
    assert_eq!(counts("x[3:4] - mean(x)", &[9, 2]), Some(vec![0, 0, 1]));
    assert_eq!(counts("ravel(x)", &[1, 4]), Some(vec![0, 0, 4]));
}

#[test]
fn an_error_of_shapes_suggests_whole() {
    let kernel = Kernel::parse("sum(x @ w)", &["x", "w"]).unwrap();
    let error = refusal(2, |_, device| kernel.run(device, (View::new(&[1.0, 2.0], &[1, 2])?, &[3.0, 4.0])));
    assert!(error.starts_with("the shapes (2, 2) and (4,) are not aligned"), "{error}");
    assert!(
        error.ends_with("`x`, `w` are joined; if each rank has all of an array, mark it `whole`"),
        "{error}"
    );
}

#[test]
fn only_edges_and_partial_results_move() {
    let sent = |text, shape: &[usize]| on_three("cpu", text, shape, false).1;
    let (tile, talk) = (4096 * 8, 40_000);
    assert!(sent("x * 2, max(x), argmax(x), fsum(x), histogram(x, 20, (0, 1))[0]", &[1_000_001]) < 3 * talk);
    assert!(sent("x[1:] - x[:-1]", &[1_000_001]) < talk);
    assert!(sent("sum(x)", &[1_000_001]) < tile + talk);
    assert!(sent("sum(x, axis=1), x @ w", &[1001, 1000]) < talk);
    assert!(sent("mean(x, axis=0)", &[100_001, 10]) < 10 * tile + talk);
    assert!(sent("sum(x, axis=0)", &[999, 999]) < 999 * 999 * 8 * 3 / 4, "each element moves once at most");
}

/// Every rank's error, which must be the same.
fn refusal(size: usize, work: impl Fn(&Ranks, &Device) -> Result<f64> + Sync) -> String {
    let sum = Kernel::parse("sum(x)", &["x"]).unwrap();
    let (errors, _) = Ranks::on_threads(size, |ranks| {
        let device = ranks.open("cpu").unwrap();
        let error = work(&ranks, &device).unwrap_err();
        assert_eq!(sum.run::<f64>(&device, &[1.0]), Ok(size as f64), "the ranks go on after a failure");
        error
    });
    assert!(errors.iter().all(|error| *error == errors[0] && error.kind() == ErrorKind::Input), "{errors:?}");
    errors[0].to_string()
}

#[test]
fn ranks_that_disagree_all_hear_why() {
    let kernel = Kernel::parse("sum(x) * k", &["x", "k"]).unwrap();
    let odd = |odd: Vec<Arg>, usual: Vec<Arg>| {
        refusal(3, |ranks, device| {
            kernel.run(device, if ranks.rank() == 2 { odd.clone() } else { usual.clone() })
        })
    };
    let (pair, other) = (View::new(&[1.0, 2.0], &[1, 2]).unwrap(), View::new(&[1.0, 3.0], &[1, 2]).unwrap());
    assert_eq!(
        odd(vec![(&[1f32]).into(), 2.into()], vec![(&pair).into(), 2.into()]),
        "the ranks disagree: rank 0 has `x` as a part of float64 (any, 2), but rank 2 has `x` as a part of float32 (any,)"
    );
    assert!(
        odd(vec![(&pair).into(), 3.into()], vec![(&pair).into(), 2.into()]).contains("rank 2 has `k` = 3")
    );
    assert!(
        odd(vec![Arg::whole(&other), 2.into()], vec![Arg::whole(&pair), 2.into()])
            .contains("rank 0 and rank 2 have different elements")
    );
    assert!(odd(vec![(&pair).into()], vec![(&pair).into(), 2.into()]).contains("rank 2 has nothing more"));

    let own = |texts: [&str; 2]| {
        refusal(2, |ranks, device| Kernel::parse(texts[ranks.rank()], &["x"])?.run(device, &[1.0, 2.0]))
    };
    assert!(own(["sum(x)", "max(x)"]).contains("not given the same kernel"));
    assert!(own(["sum(x * 2)", "sum(x * 3)"]).contains("not given the same kernel"));
    assert!(own(["sum(x)", "sum(x, axis=1)"]).starts_with("rank 1: "));
    let astray = refusal(2, |ranks, device| match ranks.rank() {
        0 => kernel.run(device, (&pair, 2)),
        _ => ranks.gather(&[0u8]).map(|_| 0.0),
    });
    assert!(astray.contains("rank 0 and rank 1 are in different calls"), "{astray}");
}

#[test]
fn one_failure_ends_every_rank() {
    let kernel = Kernel::parse("sum(x)", &["x"]).unwrap();
    let failed = refusal(5, |ranks, device| {
        ranks.together(|| {
            if ranks.rank() >= 3 {
                return Err(isofold::Error::input("no such file"));
            }
            assert!(kernel.run::<f64>(device, &[1.0]).is_err());
            kernel.run(device, &[1.0])
        })
    });
    assert_eq!(failed, "rank 3 and 1 more: no such file");

    let (outcomes, _) = Ranks::on_threads(3, |ranks| {
        let device = ranks.open("cpu").unwrap();
        (ranks.rank() != 1).then(|| kernel.run::<f64>(&device, &[1.0]).unwrap_err().to_string())
    });
    assert_eq!(outcomes[2].as_deref(), Some("rank 1 has ended, while rank 0 has more to do"));
}

fn a_gpu_keeps_its_parts(name: &str) {
    let text =
        "x * 2, x[1:] - x[:-1], sum(x), fsum(x), w + sum(x, axis=0), reduce(lambda p, q: p - q * w[1], x, 0)";
    on_three(name, text, &[30_001, 3], true);
    let (places, _) = Ranks::on_threads(2, |ranks| {
        let device = ranks.open(name).unwrap();
        let (x, kernel) =
            (device.upload(&[1.0, 2.0]).unwrap(), Kernel::parse("x * 2, x[::-1][1:]", &["x"]).unwrap());
        let results: [Array; 2] = kernel.run(&device, &x).unwrap();
        results.iter().all(|array| array.device() == device.id())
    });
    assert_eq!(places, [true, true]);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_ranks_keep_their_parts() {
    a_gpu_keeps_its_parts("opencl");
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_ranks_keep_their_parts() {
    a_gpu_keeps_its_parts("cuda");
    random_kernels("cuda", 0..48);
}
