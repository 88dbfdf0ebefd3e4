//! Plans: their results, the bytes that each member is given, and how a run ends.

use crate::{Threads, members};
use fastrand::Rng;
use isofold_graph::plan::{Observer, Plan, reference};
use isofold_graph::tape::cast;
use isofold_graph::{Argument, Planned, Program};
use isofold_split::{NoRoom, Runnable, SplitPlan, Worker};
use isofold_types::{DType, Layout, Scalar};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier};

#[derive(Debug, PartialEq)]
enum Failure {
    Stopped,
    Broken,
    NoRoom,
}

impl From<NoRoom> for Failure {
    fn from(_: NoRoom) -> Failure {
        Failure::NoRoom
    }
}

/// What a back end does before it computes a piece, given its worker, its inputs and its observer.
type Hook<'a> = &'a (dyn Fn(Worker, &[&[u8]], &dyn Observer) -> Result<(), Failure> + Sync);

const NO_HOOK: Hook = &|_, _, _| Ok(());

struct Interpreter<'a>(Worker, Arc<Plan>, Hook<'a>);

impl Runnable for Interpreter<'_> {
    type Error = Failure;

    fn run(
        &self,
        parameters: &[u64],
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        observer: &dyn Observer,
    ) -> Result<(), Failure> {
        let Interpreter(worker, plan, hook) = self;
        assert!(
            plan.passes.iter().flat_map(|pass| pass.kept.iter().chain(&pass.reduced)).all(|&len| len > 1)
        );
        hook(*worker, inputs, observer)?;
        reference::run(plan, parameters, inputs, outputs);
        let third = plan.elements() / 3;
        if observer.advance(third) && observer.advance(plan.elements() - third) {
            Ok(())
        } else {
            Err(Failure::Stopped)
        }
    }

    fn explain(&self, _: usize) -> String {
        "interpreted".into()
    }
}

#[derive(Default)]
struct Progress(AtomicU64);

impl Observer for Progress {
    fn advance(&self, elements: u64) -> bool {
        self.0.fetch_add(elements, Relaxed);
        true
    }
}

/// An expression of one array, `x`.
struct Case {
    name: String,
    planned: Planned,
    parameters: Vec<u64>,
    x: Vec<u8>,
}

impl Case {
    fn new(text: &str, layout: Layout, mut value: impl FnMut(usize) -> f64) -> Case {
        let (dtype, name) = (layout.dtype, format!("{text} of {layout:?}"));
        let bytes =
            |at| cast(Scalar::new(value(at)), dtype).word().to_le_bytes().into_iter().take(dtype.size());
        let x = (0..layout.size()).flat_map(bytes).collect();
        let arguments = [Argument::Array(layout)];
        let planned = Program::parse_with(text, &["x"]).unwrap().plan(&arguments).unwrap();
        Case { name, parameters: planned.parameters(&arguments).unwrap(), planned, x }
    }

    /// With values of either sign and many sizes, whose sum depends on its order.
    fn ordinary(text: &str, layout: Layout) -> Case {
        let mut rng = Rng::with_seed(1);
        Case::new(text, layout, |_| (rng.f64() - 0.5) * f64::from(1 << rng.u32(..12)))
    }

    fn split<'a>(&self, weights: &[usize], tuning: u64, hook: Hook<'a>) -> SplitPlan<Interpreter<'a>> {
        let compile = |worker, plan| Ok(Interpreter(worker, plan, hook));
        SplitPlan::new(&self.planned.plan, &members(weights), tuning, Box::new(Threads), compile).unwrap()
    }

    /// The results, in room that was full of rubbish.
    fn run(
        &self,
        runnable: &impl Runnable<Error = Failure>,
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let sizes = self.planned.results.iter().map(|layout| layout.size() * layout.dtype.size());
        let mut outputs: Vec<Vec<u8>> = sizes.chain([1]).map(|size| vec![0xA5; size]).collect();
        let mut room: Vec<&mut [u8]> = outputs.iter_mut().map(Vec::as_mut_slice).collect();
        runnable.run(&self.parameters, &[&self.x], &mut room, observer)?;
        Ok(outputs)
    }

    /// Compares results and progress with the whole plan's, and gives what each split says of the first pass.
    fn check(&self, splits: &[(&[usize], u64)]) -> Vec<String> {
        let whole = self.run(&Interpreter(Worker::Host, self.planned.plan.clone(), NO_HOOK), &()).unwrap();
        let check = |&(weights, tuning): &(&[usize], u64)| {
            let (split, progress) = (self.split(weights, tuning, NO_HOOK), Progress::default());
            let story = format!("{}, weights {weights:?}, tuning {tuning}: {}", self.name, split.explain(0));
            assert!(self.run(&split, &progress).unwrap() == whole, "{story}");
            assert_eq!(progress.0.into_inner(), self.planned.plan.elements(), "{story}");
            split.explain(0)
        };
        splits.iter().map(check).collect()
    }
}

/// Neither commutative nor associative, so it shows any change of order. It also gathers.
const TELLTALE: &str =
    "reduce(lambda a, b: a * 3 + b * 5 + int32(take(x, a, mode='wrap')), int32(x * 9), 0, @)";

/// Set `ISOFOLD_TEST_CASES` for a longer search.
#[test]
fn every_fold_and_sink_keeps_its_bits_in_any_layout() {
    let texts = [
        "sum(x, @)",
        TELLTALE,
        "argmin(x, @), argmax(int8(x), @), any(x > 900, @)",
        "fsum(x, @), sum(x * position(x), @), argmax(x, @)",
        "fsum(loop(2, lambda n, s: s * x, x), @) + 1, max(flip(x), @)",
        "sum(int32(x), @), min(x, @)",
        "x - mean(x, @, keepdims=True), random(x.shape, 3)",
        "histogram(x, 37, (-99, 99))[0], flip(x).T",
    ];
    let lengths = [2, 3, 7, 64, 131, 1000, 4096, 5003, 8192, 9001, 20_481];
    for seed in 0..std::env::var("ISOFOLD_TEST_CASES").map_or(96, |cases| cases.parse().unwrap()) {
        let rng = &mut Rng::with_seed(seed);
        let shapes = std::iter::repeat_with(|| {
            (0..rng.usize(1..4)).map(|_| rng.choice(lengths).unwrap()).collect::<Vec<_>>()
        });
        let shape =
            { shapes }.find(|shape| (8000..42_000).contains(&shape.iter().product::<usize>())).unwrap();
        let layout = [Layout::dense, Layout::fortran][rng.usize(..2)](
            [DType::F32, DType::F64][rng.usize(..2)],
            &shape,
        );
        let text =
            texts[seed as usize % texts.len()].replace('@', rng.choice(["None", "None", "0", "-1"]).unwrap());
        let weights: Vec<usize> = (0..rng.usize(2..7)).map(|_| rng.usize(1..4)).collect();
        Case::ordinary(&text, layout).check(&[(&weights, rng.u64(1..61))]);
    }
}

#[test]
fn many_segments_are_joined_pairwise() {
    // Of more than 128 partial results, the promised order is not the pairwise one.
    let case = Case::ordinary("sum(x)", Layout::dense(DType::F32, &[131 * 4096 + 5]));
    assert!(case.check(&[(&[1; 4], 0)])[0].contains("in segments of 4096"));
}

#[test]
fn the_first_extreme_or_nan_wins_across_members() {
    let marks: [&[(usize, f64)]; 4] = [
        &[],
        &[(70, -0.0), (5, 0.0), (40, -0.0)],
        &[(3, -9.0), (50, f64::NAN), (99, -f64::NAN)],
        &[(0, f64::NAN)],
    ];
    for marks in marks {
        let value = |at| marks.iter().find(|mark| mark.0 == at).map_or(f64::INFINITY, |mark| mark.1);
        let case = Case::new("argmin(x), argmax(-x), argmax(x)", Layout::dense(DType::F64, &[100]), value);
        assert!(case.check(&[(&[1; 3], 1), (&[1; 9], 3)]).iter().all(|text| text.contains("along")));
    }
}

#[test]
fn exact_sums_lose_nothing_between_members() {
    let (infinity, nan) = (f64::INFINITY, f64::NAN);
    for (dtype, huge, tiny) in [(DType::F64, f64::MAX, 5e-324), (DType::F32, f32::MAX.into(), 1e-45)] {
        let terms = [
            [huge, huge, tiny, -huge, 0.0, -huge],
            [1.0, f64::EPSILON / 2.0, 0.0, 0.0, 0.0, tiny],
            [1.0, f64::from(f32::EPSILON) / 2.0, 0.0, 0.0, 0.0, -tiny],
            [-0.0; 6],
            [-huge, 0.0, 0.0, 0.0, 0.0, -huge],
            [infinity, 1.0, 1.0, 1.0, 1.0, -infinity],
            [1.0, 1.0, -infinity, -infinity, 1.0, huge],
            [nan, -nan, 1.0, 1.0, 1.0, infinity],
        ];
        for terms in terms {
            let case = Case::new("fsum(x)", Layout::dense(dtype, &[6]), |at| terms[at]);
            assert!(case.check(&[(&[1; 3], 1)])[0].contains("along"));
        }
    }
}

#[test]
fn a_member_is_given_little_more_than_its_share() {
    let texts = [
        "sum(x)",
        "x + 1",
        "x.T + 1",
        "sum(x.T)",
        "sum(x, 0)",
        "sum(x, 1)",
        "x[1:] - x[:-1]",
        "sum(x[:, 1:])",
        "fsum(x), sum(x)",
    ];
    for text in texts {
        let (case, given) =
            (Case::ordinary(text, Layout::dense(DType::F32, &[256, 257])), [0; 4].map(AtomicUsize::new));
        let count = |worker, inputs: &[&[u8]], _: &dyn Observer| {
            if let Worker::Member(member) = worker {
                given[member].fetch_add(inputs.iter().map(|input| input.len()).sum(), Relaxed);
            }
            Ok(())
        };
        case.run(&case.split(&[1; 4], 2, &count), &()).unwrap();
        let (given, share) = (given.map(AtomicUsize::into_inner), case.x.len() / 4);
        assert!(given.iter().all(|bytes| bytes.abs_diff(share) < share / 4), "{text}: {given:?} of {share}");
    }
}

#[test]
fn each_shape_gets_its_cut() {
    let table: [(&str, &[usize], &str); 7] = [
        ("sum(x)", &[1000], "too small to split, so it runs on m1 alone"),
        ("sum(loop(9, lambda n, s: exp(sin(s)), x))", &[4096], "too few lines and tiles to split"),
        ("x + 1", &[1 << 20], "split by results\n  m0: results 0..262144\n  m1: results 262144..1048576"),
        ("sum(x, 1)", &[1024, 1024], "split by lines"),
        ("sum(x, 1)", &[2, 1 << 19], "split along each line, in segments of 4096"),
        ("sum(x, 0)", &[1 << 17, 8], "split along each line"),
        ("sum(x, 0)", &[1024, 1024], "split by lines"),
    ];
    for (text, shape, words) in table {
        let case = Case::new(text, Layout::dense(DType::F32, shape), |_| 0.0);
        let explanation = case.split(&[1, 3], 0, NO_HOOK).explain(0);
        assert!(explanation.starts_with(words), "{text} of {shape:?}: {explanation}");
    }
}

#[test]
fn members_run_at_once_and_one_failure_stops_the_rest() {
    let (case, all_started) = (Case::ordinary("x + 1", Layout::dense(DType::F32, &[300])), Barrier::new(3));
    let hook = |worker, _: &[&[u8]], observer: &dyn Observer| {
        all_started.wait();
        while worker != Worker::Member(2) && observer.advance(0) {
            std::thread::yield_now();
        }
        Err(if worker == Worker::Member(2) { Failure::Broken } else { Failure::Stopped })
    };
    assert_eq!(case.run(&case.split(&[1; 3], 1, &hook), &()), Err(Failure::Broken));
}

#[test]
fn the_observer_may_stop_a_run_or_lack_room() {
    struct Unwilling;
    impl Observer for Unwilling {
        fn advance(&self, _: u64) -> bool {
            false
        }
        fn scratch(&self, _: usize) -> std::io::Result<Option<Box<dyn AsMut<[u8]> + Send>>> {
            Err(std::io::ErrorKind::StorageFull.into())
        }
    }
    for (text, failure) in
        [("x - mean(x)", Failure::Stopped), ("max(sum(random((3000000, 2), 1), 1))", Failure::NoRoom)]
    {
        let case = Case::ordinary(text, Layout::dense(DType::F32, &[300]));
        assert_eq!(case.run(&case.split(&[1, 1], 1, NO_HOOK), &Unwilling), Err(failure));
    }
}
