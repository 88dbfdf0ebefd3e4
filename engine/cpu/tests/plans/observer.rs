//! What a run asks of its host, and what it does whatever state the host is in.

use crate::generate::{Case, push};
use crate::{best, cpus, generate};
use isofold_cpu::{Error, FloatMode};
use isofold_graph::plan::{Affine, Fold, Observer, Pass, Role, Sink};
use isofold_graph::tape::{Binary, Op};
use isofold_types::DType;
use std::hint::black_box;
use std::io;
use std::sync::Mutex;

/// Records each report, and stops the run at this many.
struct Recorder(Mutex<Vec<u64>>, usize);

impl Observer for Recorder {
    fn advance(&self, elements: u64) -> bool {
        let mut reports = self.0.lock().unwrap();
        reports.push(elements);
        reports.len() < self.1
    }
}

fn sum(values: &[f64]) -> Case {
    Case::fold(Fold::Simple(Binary::Add), DType::F64, values, [&[], &[values.len()]], &[1])
}

#[test]
fn reports_add_up_to_the_plans_elements() {
    for seed in 0..40 {
        let case = generate::case(seed);
        for cpu in cpus(seed) {
            let host = Recorder(Mutex::default(), usize::MAX);
            case.run(&case.prepare(&cpu), &host).unwrap();
            assert_eq!(host.0.into_inner().unwrap().iter().sum::<u64>(), case.plan.elements(), "case {seed}");
        }
    }
}

#[test]
fn a_long_run_reports_often_and_can_be_stopped() {
    let case = sum(&vec![1.0; 3 << 20]);
    for threads in [1, 2] {
        let prepared = case.prepare(&best(threads));
        let stopper = Recorder(Mutex::default(), 1);
        assert!(matches!(case.run(&prepared, &stopper), Err(Error::Stopped)));
        assert!(stopper.0.into_inner().unwrap().len() <= threads);
        let host = Recorder(Mutex::default(), usize::MAX);
        assert_eq!(case.run(&prepared, &host).unwrap(), [[f64::from(3 << 20).to_bits()]]);
        assert!(host.0.into_inner().unwrap().iter().all(|elements| elements * 8 <= 8 << 20));
    }
}

#[test]
fn the_hosts_float_mode_is_neither_used_nor_changed() {
    let flushes = || (black_box(5e-324) + black_box(5e-324f64)).to_bits() == 0;
    let subnormal = sum(&vec![5e-324; 20_000]);
    let inexact = sum(&(1..20_000).map(|i| 1.0 / f64::from(i)).collect::<Vec<_>>());
    for case in [subnormal, inexact] {
        let expected = case.expected();
        for cpu in cpus(0) {
            let _mode = FloatMode::careless();
            assert_eq!(case.run(&case.prepare(&cpu), &()).unwrap(), expected);
            cpu.for_each(20, &|_| assert!(!flushes()));
            assert!(flushes());
        }
    }
}

/// Stores the numbers below `len` in a temporary, and then sums that.
fn through_a_temporary(len: usize) -> Case {
    let mut case = Case::fold(Fold::Simple(Binary::Add), DType::I64, &[0.0], [&[], &[len]], &[1]);
    (case.plan.buffers[0].role, case.plan.buffers[0].len) = (Role::Temporary, len);
    let mut pass = Pass { kept: vec![len], sinks: vec![Sink::Store(0)], ..Pass::default() };
    pass.finish.affines.push(Affine { offset: 0, strides: vec![1] });
    let index = push(&mut pass.finish.tape, Op::Index(0), DType::I64);
    pass.finish.tape.outputs.push(index);
    case.plan.passes.insert(0, pass);
    case
}

#[test]
fn large_temporaries_come_from_the_host() {
    struct Words(Vec<u64>);
    impl AsMut<[u8]> for Words {
        fn as_mut(&mut self) -> &mut [u8] {
            bytemuck::cast_slice_mut(&mut self.0)
        }
    }
    struct Disk(usize);
    impl Observer for Disk {
        fn scratch(&self, bytes: usize) -> io::Result<Option<Box<dyn AsMut<[u8]> + Send>>> {
            if bytes > self.0 {
                Err(io::ErrorKind::StorageFull.into())
            } else {
                Ok(Some(Box::new(Words(vec![0; bytes / 8]))))
            }
        }
    }
    let run = |len: usize, host: &dyn Observer| {
        let case = through_a_temporary(len);
        case.run(&case.prepare(&best(2)), host)
    };
    assert_eq!(run(1000, &Disk(0)).unwrap(), [[499_500]]);
    assert_eq!(run(3_000_000, &Disk(1 << 30)).unwrap(), [[4_499_998_500_000]]);
    assert!(matches!(run(3_000_000, &Disk(0)), Err(Error::Scratch(_))));
    assert!(matches!(run(1 << 56, &()), Err(Error::Memory { bytes }) if bytes == 1 << 59));
}

#[test]
fn a_line_may_have_more_than_four_billion_elements() {
    let (rows, mut values) = ((1 << 16) + 1, vec![0.0; 2 << 16]);
    // Element `(i, j)` is `values[i + j]`, so only the very last one is 1.
    values[(2 << 16) - 1] = 1.0;
    let case = Case::fold(Fold::ArgMax, DType::U8, &values, [&[], &[rows, 1 << 16]], &[1, 1]);
    assert_eq!(case.run(&case.prepare(&best(2)), &()).unwrap(), [[(1 << 32) + (1 << 16) - 1]]);
}

#[test]
fn reads_that_leap_over_a_large_buffer_report_on_the_way() {
    // 128 columns, each on a megabyte of its own.
    let mut case = Case::fold(Fold::ArgMax, DType::U64, &[0.0], [&[], &[40, 128]], &[1, 1 << 17]);
    (case.plan.buffers[0].len, case.inputs[0]) = (1 << 24, vec![0; 1 << 24]);
    case.inputs[0][(100 << 17) + 39] = 1;
    let host = Recorder(Mutex::default(), usize::MAX);
    assert_eq!(case.run(&case.prepare(&best(1)), &host).unwrap(), [[39 * 128 + 100]]);
    let reports = host.0.into_inner().unwrap();
    assert!(reports.iter().filter(|&&elements| elements == 0).count() >= 4, "{reports:?}");
    assert_eq!(reports.iter().sum::<u64>(), 40 * 128);
}
