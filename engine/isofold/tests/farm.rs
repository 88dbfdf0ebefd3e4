//! Streams of jobs, as a user runs them. Channels and barriers force each order of events; no test reads a clock.

use isofold::{Array, Device, Farm, Kernel, Mode, Stencil};
use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;

fn farm(name: &str, workers: usize) -> Farm {
    Farm::new(&Device::open(name).unwrap()).with_workers(workers)
}

#[test]
fn results_keep_their_order_when_jobs_end_in_the_opposite_one() {
    // Each job waits until the next has dropped its end of a channel.
    let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..5).map(|_| mpsc::channel::<()>()).unzip();
    senders.pop();
    let jobs = std::iter::once(None).chain(senders.into_iter().map(Some)).zip(receivers).enumerate();
    let ended = AtomicUsize::new(0);
    let results = farm("cpu", 5).map(jobs, move |_, (number, (_earlier, later))| {
        later.recv().unwrap_err();
        (number, ended.fetch_add(1, SeqCst))
    });
    assert_eq!(results.unwrap().collect::<Vec<_>>(), [(0, 4), (1, 3), (2, 2), (3, 1), (4, 0)]);
}

#[test]
fn any_farm_gives_what_a_loop_gives() {
    let mut random = fastrand::Rng::with_seed(4);
    let (device, total) = (Device::open("cpu").unwrap(), Kernel::trace(|[x]| (x * x).sum()));
    for _ in 0..30 {
        let mut job =
            || (0..random.usize(..3) * random.usize(..5000)).map(|i| 1.0 / (1 + i) as f32).collect();
        let mut jobs: Vec<Vec<f32>> = (0..12).map(|_| job()).collect();
        jobs.truncate(random.usize(..=12));
        let work = |device: &Device, job: &Vec<f32>| total.run::<f32>(device, job).unwrap().to_bits();
        let farm = Farm::new(&device).with_workers(random.usize(..6)).with_capacity(random.usize(..9));
        let results: Vec<u32> = thread::scope(|scope| farm.map_scoped(scope, &jobs, work).unwrap().collect());
        assert_eq!(results, jobs.iter().map(|job| work(&device, job)).collect::<Vec<_>>(), "{farm:?}");
    }
}

#[test]
fn a_slow_job_holds_an_endless_source_back() {
    const CAPACITY: usize = 6;
    let (read, full) = (AtomicUsize::new(0), Barrier::new(2));
    let work = |_: &Device, job: usize| {
        if job == 0 || job == CAPACITY - 1 {
            full.wait();
        }
        job
    };
    thread::scope(|scope| {
        let jobs = std::iter::repeat_with(|| read.fetch_add(1, SeqCst));
        let results = farm("cpu", 3).with_capacity(CAPACITY).map_scoped(scope, jobs, work).unwrap();
        for (number, result) in results.take(200).enumerate() {
            assert_eq!(result, number);
            thread::yield_now();
            assert!(read.load(SeqCst) <= number + 1 + CAPACITY);
        }
    });
    assert!(read.into_inner() <= 200 + CAPACITY);
}

#[test]
fn a_failed_job_gives_its_error_in_its_place() {
    let dot = Kernel::parse("dot(a, b)", &["a", "b"]).unwrap();
    let work = move |device: &Device, len| dot.run::<f64>(device, (&vec![1.0; len], &[1.0, 2.0, 3.0]));
    let results: Vec<_> = farm("cpu", 2).map([3, 2, 3, 5, 3], work).unwrap().collect();
    let sums: Vec<_> = results.iter().map(|result| result.clone().ok()).collect();
    assert_eq!(sums, [Some(6.0), None, Some(6.0), None, Some(6.0)]);
    assert!(results[3].clone().unwrap_err().to_string().contains("(5,)"), "{results:?}");
}

#[test]
fn a_panic_of_a_job_or_the_source_is_resumed_in_its_place() {
    let jobs = (0..).inspect(|&job| assert!(job != 3, "the source"));
    let work = |_: &Device, job: u32| {
        assert!(job != 1, "a job");
        job
    };
    let mut stream = farm("cpu", 1).with_capacity(8).map(jobs, work).unwrap();
    let results = [(); 5].map(|()| {
        panic::catch_unwind(AssertUnwindSafe(|| stream.next()))
            .map_err(|why| *why.downcast::<&str>().unwrap())
    });
    assert_eq!(results, [Ok(Some(0)), Err("a job"), Ok(Some(2)), Err("the source"), Ok(None)]);
}

#[test]
fn a_source_that_blocks_delays_neither_results_nor_stopping() {
    let (pipe, jobs) = mpsc::channel();
    let mut stream = farm("cpu", 4).map(jobs, |_, job: u32| job * 2).unwrap();
    for job in 0..20 {
        pipe.send(job).unwrap();
        assert_eq!(stream.next(), Some(job * 2));
    }
    drop(stream);
    // The source is dropped once it yields again.
    while pipe.send(0).is_ok() {
        thread::yield_now();
    }
}

#[test]
fn stopping_waits_for_the_running_job_and_starts_no_other() {
    let (sender, receiver) = mpsc::channel::<()>();
    let (ready, ran) = (Arc::new(Barrier::new(3)), Arc::new(AtomicUsize::new(0)));
    let [source_ready, job_ready] = [(); 2].map(|()| ready.clone());
    // The first job ends only when the second is discarded.
    let jobs =
        [(Some(receiver), None), (None, Some(sender))].into_iter().chain(std::iter::from_fn(move || {
            source_ready.wait();
            None
        }));
    let count = ran.clone();
    let stream = farm("cpu", 1).with_capacity(3).map(jobs, move |_, (receiver, _)| {
        job_ready.wait();
        receiver.unwrap().recv().unwrap_err();
        count.fetch_add(1, SeqCst);
    });
    ready.wait();
    drop(stream);
    assert_eq!(ran.load(SeqCst), 1);
}

#[test]
fn workers_share_the_threads() {
    let farm = Farm::new(&Device::open("cpu").unwrap().with_threads(12));
    let threads = |farm: &Farm, jobs: usize| -> HashSet<usize> {
        farm.map(0..jobs, |device, _| device.threads()).unwrap().collect()
    };
    assert_eq!([1, 2, 5, 40].map(|jobs| threads(&farm, jobs)), [12, 6, 2, 1].map(|n| HashSet::from([n])));
    assert_eq!(threads(&farm.clone().with_workers(4), 40), HashSet::from([3]));
    assert_eq!(threads(&farm.with_capacity(2), 40), HashSet::from([6]));
}

#[test]
fn auto_keeps_small_jobs_on_the_cpu() {
    let double = Kernel::trace(|[x]| x * 2);
    let work = move |device: &Device, len| double.prepare(device, &vec![1u8; len]).unwrap().device();
    assert!(farm("auto", 2).map([1, 250_000], work).unwrap().all(|device| device == "cpu"));
}

fn a_shorter_job_sees_nothing_of_a_longer(name: &str) {
    let total = Kernel::trace(|[x]| x.sum());
    let work = move |device: &Device, len| total.run::<f32>(device, &Array::from(vec![1f32; len])).unwrap();
    let sums: Vec<f32> = farm(name, 1).map([1000, 600, 0, 1025], work).unwrap().collect();
    assert_eq!(sums, [1000.0, 600.0, 0.0, 1025.0]);
}

#[test]
fn one_worker_sums_1000_ones_then_600() {
    a_shorter_job_sees_nothing_of_a_longer("cpu");
}

/// Makes every worker take one job, and gives the workers' devices.
fn devices_of(name: &str, workers: usize) -> Vec<String> {
    let all = Barrier::new(workers);
    let work = move |device: &Device, len| {
        all.wait();
        let (total, ones) = (Kernel::trace(|[x]| x.sum()), vec![1f32; len]);
        let job = total.prepare(device, &ones).unwrap();
        assert_eq!(job.run::<f32>().unwrap(), len as f32);
        job.device()
    };
    let mut devices: Vec<String> = farm(name, workers).map(vec![1000; workers], work).unwrap().collect();
    devices.sort();
    devices
}

#[test]
fn workers_take_the_devices_in_turn() {
    assert_eq!(devices_of("cpu:scalar,cpu", 3), ["cpu", "cpu:scalar", "cpu:scalar"]);
}

#[test]
fn a_staged_array_is_like_any_other() {
    let device = Device::open("cpu").unwrap();
    assert!(device.stage(&[0, 3], |room: &mut [f64]| assert!(room.is_empty())).is_ok());
    let error = device.stage(&[usize::MAX, 2], |_: &mut [u8]| unreachable!()).unwrap_err();
    assert!(error.to_string().contains("too large"), "{error}");
    images_of_mixed_sizes("cpu");
}

/// Rolls each image by a row and adds 1. Half are staged, and all results are kept.
fn images_of_mixed_sizes(name: &str) {
    let device = Device::open(name).unwrap();
    let down = Stencil::parse("u = u[-1,0]", None, &["u"]).unwrap().with_boundary(Mode::Wrap);
    let next = Kernel::trace(|[x]| x + 1);
    let pixel = |job: usize, cell: usize| (cell * 7 + job) as u16 % 60_000;
    let work = |device: &Device, (job, shape): (usize, [usize; 2])| -> isofold::Result<Array> {
        let pixels: Vec<u16> = (0..shape[0] * shape[1]).map(|cell| pixel(job, cell)).collect();
        let image = match job % 2 {
            0 => device.stage(&shape, |room| room.copy_from_slice(&pixels))?,
            _ => Array::new(pixels, &shape)?,
        };
        next.run(device, down.iterate(device, &image)?.get("u")?)
    };
    let shapes = [[2100, 1024], [2100, 1024], [300, 512], [400, 512], [16, 512], [16, 512]];
    let run = |farm: Farm| {
        let results: Vec<_> = thread::scope(|scope| {
            farm.map_scoped(scope, shapes.into_iter().enumerate(), work).unwrap().collect()
        });
        for (job, (result, [rows, columns])) in results.into_iter().zip(shapes).enumerate() {
            let (result, cells) = (result.unwrap(), rows * columns);
            let wanted: Vec<u16> =
                (0..cells).map(|cell| pixel(job, (cell + cells - columns) % cells) + 1).collect();
            assert!(
                result.as_slice::<i16>().is_none() && result.as_slice() == Some(&wanted[..]),
                "job {job}"
            );
            assert!(result.into_vec::<u16>().unwrap() == wanted, "job {job}");
        }
        device.counters().map(|counters| (counters.allocations, counters.compilations, counters.disk_hits))
    };
    // One worker makes the same requests each time.
    let one = Farm::new(&device).with_workers(1);
    let [_, warm, again] = [(); 3].map(|()| run(one.clone()));
    assert_eq!(warm, again, "a warm stream allocates and compiles nothing");
    run(Farm::new(&device));
}

/// One test for each GPU, since all in a process share its counters.
fn on_a_gpu(name: &str) {
    images_of_mixed_sizes(name);
    a_shorter_job_sees_nothing_of_a_longer(name);
    assert_eq!(devices_of(&format!("cpu,{name}"), 2), ["cpu", name]);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_streams() {
    on_a_gpu("opencl:0");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_streams() {
    on_a_gpu("cuda:0");
}
