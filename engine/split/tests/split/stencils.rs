//! Stencils: their fields and legs against the whole reference's, and the bytes that move.

use crate::{Threads, members};
use isofold_graph::Argument;
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::sample::{Binding, Sample};
use isofold_graph::stencil::{Failure, Leg, Sweeper, Verdict};
use isofold_split::{Padding, Slices, SplitSweeper};
use isofold_types::{DType, Layout, Scalar};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a member is about to do.
enum Event {
    Sweep,
    Read(usize),
    Write(usize),
}

/// Is told of each member's events, and may make it fail.
type Hook<'a> = &'a (dyn Fn(usize, Event) -> Result<(), Failure> + Sync);

const NO_HOOK: Hook = &|_, _| Ok(());

struct Watched<'a>(usize, Reference<'a>, Hook<'a>);

impl Sweeper for Watched<'_> {
    fn advance(&mut self, leg: &mut Leg) -> Result<(), Failure> {
        self.1.advance(leg)
    }
    fn repeat(&mut self, sweeps: u64, parameters: &[u64]) -> Result<(), Failure> {
        self.2(self.0, Event::Sweep).and_then(|()| self.1.repeat(sweeps, parameters))
    }
    fn measure(&mut self, tested: bool, parameters: &[u64], scalars: &[u64]) -> Result<Vec<u64>, Failure> {
        self.2(self.0, Event::Sweep).and_then(|()| self.1.measure(tested, parameters, scalars))
    }
    fn undo(&mut self) {
        self.1.undo();
    }
    fn read(&mut self, field: usize, at: usize, bytes: &mut [u8]) -> Result<(), Failure> {
        self.2(self.0, Event::Read(bytes.len())).and_then(|()| self.1.read(field, at, bytes))
    }
    fn write(&mut self, field: usize, at: usize, bytes: &[u8]) -> Result<(), Failure> {
        self.2(self.0, Event::Write(bytes.len())).and_then(|()| self.1.write(field, at, bytes))
    }
    fn explain(&self) -> String {
        self.1.explain()
    }
}

fn with_split<T>(
    sample: &Sample,
    weights: &[usize],
    hook: Hook,
    work: impl FnOnce(&mut dyn Sweeper) -> T,
) -> T {
    let (slices, mut padding) = (Slices::new(sample.stencil.clone(), &members(weights)), Padding::default());
    let split =
        SplitSweeper::new(&slices, &sample.inputs(), &mut padding, Box::new(Threads), |slice, inputs| {
            let reference = Reference::new(&slices.slices()[slice].stencil, inputs);
            Ok::<Box<dyn Sweeper>, Failure>(Box::new(Watched(slice, reference, hook)))
        });
    work(&mut split.unwrap())
}

/// Compares the split sweeper with the whole reference, and gives the number of its slices.
fn check(sample: &Sample, weights: &[usize]) -> usize {
    with_split(sample, weights, NO_HOOK, |split| {
        sample.check(split).unwrap_or_else(|error| panic!("{error}\n{}", split.explain()));
        split.explain().matches("cells ").count()
    })
}

fn grid(name: &'static str, shape: &[usize]) -> Binding {
    let (layout, mut rng) = (Layout::dense(DType::F32, shape), fastrand::Rng::with_seed(name.len() as u64));
    let bytes = (0..layout.size()).flat_map(|_| (rng.f32() - 0.5).to_le_bytes()).collect();
    (name, Argument::Array(layout), bytes)
}

/// Set `ISOFOLD_TEST_CASES` for a longer search.
#[test]
fn random_stencils_keep_their_bits() {
    let cases = std::env::var("ISOFOLD_TEST_CASES").map_or(40, |cases| cases.parse().unwrap());
    let samples = (0..).map(Sample::random).filter(|sample| sample.stencil.cells().len() > 4096);
    for (number, mut sample) in samples.take(cases).enumerate() {
        sample.case.schedule = [(3, 1), (4, 2), (4, 3)][number % 3];
        assert!(check(&sample, [&[1, 1][..], &[1; 5], &[2, 1, 2], &[1; 16]][number % 4]) > 1);
    }
}

#[test]
fn every_edge_fills_halos_that_are_thicker_than_the_slices() {
    let steps: [(&str, &[usize]); 3] = [
        ("u = u[-5000] - u[1] / 2 + u[9000]", &[9000]),
        ("u = u[-4,1] - u[2,-3] / 2 + u[1,0]", &[3, 4000]),
        ("u = u[-1,1,0] - u[2,0,-1] / 2 + u[0,-1,1]", &[4, 47, 49]),
    ];
    for boundary in
        ["fixed", "fill:2", "constant:1", "nearest", "wrap", "reflect", "mirror", "mirror/constant:3"]
    {
        for (step, shape) in steps {
            let mut sample = Sample::new(step, Some("sum(u * u) < 0"), boundary, &[grid("u", shape)]);
            sample.case.schedule = (3, 2);
            assert_eq!(check(&sample, &[1; 8]), 3, "five members have nothing to do");
        }
    }
}

#[test]
fn slices_climb_the_tree_as_far_as_their_starts_allow() {
    // Eleven tiles, cut at 4 and 8, at 6, and at 3 and 8.
    let step = "u = u[1] * 3; sum(float64(u) / 3), max(u), sum(int8(u))";
    let mut sample = Sample::new(step, Some("sum(u) > 1e9"), "wrap", &[grid("u", &[10 * 4096 + 9])]);
    sample.case.schedule = (2, 1);
    for (weights, rows) in [(&[4, 4, 3][..], 3), (&[6, 5], 6), (&[3, 5, 3], 11)] {
        check(&sample, weights);
        let words = with_split(&sample, weights, NO_HOOK, |split| {
            split.measure(true, &sample.parameters, &[]).unwrap()
        });
        assert_eq!(words.len(), rows * sample.stencil.sweep(true).folds.len());
    }
}

#[test]
fn a_grid_that_cannot_be_cut_stays_whole() {
    for (step, shape) in [("u = u[-1,0] + u[1,0]", [64, 64]), ("u = u[64,0]", [2, 17_000])] {
        assert_eq!(check(&Sample::new(step, None, "nearest", &[grid("u", &shape)]), &[1, 1]), 1);
    }
}

#[test]
fn only_the_halos_that_are_read_move() {
    // Three buffers rotate. `f` never changes and `prior` is read in place, so only rows of `u` move.
    let step = "u, prior = u[-2,0] + u[1,0] + u[0,1] - prior + f[1,0], u";
    let grids = ["u", "prior", "f"].map(|name| grid(name, &[48, 256]));
    for (boundary, seams) in [("fixed", 2), ("wrap", 3)] {
        let (sample, moved) =
            (Sample::new(step, Some("max(u) > 1e9"), boundary, &grids), [0; 2].map(AtomicUsize::new));
        let count = |_, event| {
            match event {
                Event::Read(bytes) => moved[0].fetch_add(bytes, Relaxed),
                Event::Write(bytes) => moved[1].fetch_add(bytes, Relaxed),
                Event::Sweep => 0,
            };
            Ok(())
        };
        with_split(&sample, &[1; 3], &count, |split| split.advance(&mut sample.leg(4, 2)).unwrap());
        let each_sweep = seams * 3 * 256 * 4;
        assert_eq!(moved.map(AtomicUsize::into_inner), [5 * each_sweep, 4 * each_sweep], "{boundary}");
        assert_eq!(check(&sample, &[1; 3]), 3);
    }
}

#[test]
fn a_fault_in_one_slice_takes_back_the_sweep_of_all() {
    let step = "t = t + 1; u = u[-1] + u[1] + take(table, where(position(u) == 8500, t, 0))";
    let bindings =
        [grid("u", &[9000]), grid("table", &[3]), ("t", Argument::Scalar(Scalar::new(0i64)), vec![])];
    let sample = Sample::new(step, None, "wrap", &bindings);
    let story = |sweeper: &mut dyn Sweeper| {
        let (mut leg, mut bytes) = (sample.leg(9, 1), vec![0; 4 * 9000]);
        sweeper.advance(&mut leg).unwrap();
        assert_eq!((leg.count, leg.verdict), (2, Verdict::Fault));
        sweeper.advance(&mut sample.leg(1, 1)).unwrap();
        sweeper.read(0, 0, &mut bytes).unwrap();
        bytes
    };
    assert!(
        with_split(&sample, &[1; 3], NO_HOOK, story)
            == story(&mut Reference::new(&sample.stencil, &sample.inputs()))
    );
}

#[test]
fn cells_are_read_and_written_across_slices() {
    let sample = Sample::new("u = u[-1,0] - u[1,1]", None, "reflect", &[grid("u", &[130, 100])]);
    let story = |sweeper: &mut dyn Sweeper| {
        let mut bytes = vec![0; 4 * 9000];
        sweeper.repeat(1, &sample.parameters).unwrap();
        sweeper.write(0, 4090, &grid("new", &[4200]).2).unwrap();
        sweeper.repeat(2, &sample.parameters).unwrap();
        sweeper.read(0, 3333, &mut bytes).unwrap();
        bytes
    };
    assert!(
        with_split(&sample, &[1; 4], NO_HOOK, story)
            == story(&mut Reference::new(&sample.stencil, &sample.inputs()))
    );
}

#[test]
fn members_sweep_at_once_and_a_failure_is_passed_on() {
    let (sample, all_started) =
        (Sample::new("u = u[1]", None, "wrap", &[grid("u", &[9000])]), Barrier::new(3));
    let hook = |member, event| {
        let sweeps = matches!(event, Event::Sweep);
        if sweeps {
            all_started.wait();
        }
        if sweeps && member == 1 { Err("the device is lost".into()) } else { Ok(()) }
    };
    let error =
        with_split(&sample, &[1; 3], &hook, |split| split.advance(&mut sample.leg(5, 1))).unwrap_err();
    assert_eq!(error.to_string(), "the device is lost");
}
