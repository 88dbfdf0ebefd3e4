//! Opening a device, and using it from several queues and threads.

use isofold_drivers::{Api, Arg, Error, Gpu, list};

use crate::{SCRAMBLE, SLOW, function, scramble, words};

pub fn the_device_is_described(gpu: &Gpu) {
    let (info, api) = (gpu.info(), gpu.info().api);
    let all = list(api).unwrap();
    assert_eq!((info, info.id()), (&all[0], format!("{api}:0")));
    assert!(!info.name.is_empty() && info.compute_units > 0 && info.max_threads >= 64, "{info:?}");
    assert!((1 << 20..=info.memory).contains(&info.max_buffer), "{info:?}");
    assert!(info.local_memory >= 1024 && info.max_argument_bytes >= 256, "{info:?}");
    let missing = Error::NoSuchDevice { api, index: all.len(), last: all.len() - 1 };
    assert_eq!(Gpu::open(api, all.len()).unwrap_err(), missing);
}

pub fn events_order_two_queues(gpu: &Gpu) {
    let (compute, transfer) = (gpu.queue().unwrap(), gpu.queue().unwrap());
    let (buffer, pinned, run) = (gpu.buffer(8).unwrap(), gpu.pinned(8).unwrap(), function(gpu, SCRAMBLE));
    transfer.fill(&buffer, 0..8, 0).unwrap();
    compute.wait(&transfer.record().unwrap()).unwrap();
    // SAFETY: the buffer has a word for the one thread.
    unsafe { compute.launch(&run, 1, 1, &[Arg::Buffer(&buffer), Arg::Word(SLOW)]).unwrap() };
    transfer.wait(&compute.record().unwrap()).unwrap();
    // SAFETY: the host waits for the copy before it reads.
    unsafe { transfer.download(&buffer, 0..8, &pinned, 0).unwrap() };
    let copied = transfer.record().unwrap();
    while !copied.has_happened().unwrap() {
        std::thread::yield_now();
    }
    assert_eq!(*pinned, scramble(0, SLOW).to_ne_bytes());
    copied.wait().unwrap();
    assert!(copied.has_happened().unwrap());
}

pub fn threads_share_a_function(gpu: &Gpu) {
    let run = &function(gpu, SCRAMBLE);
    let work = |rounds| {
        let queue = gpu.queue().unwrap();
        let buffer = if rounds % 2 == 0 { gpu.buffer(512) } else { gpu.result_buffer(512) }.unwrap();
        queue.fill(&buffer, 0..512, 0).unwrap();
        for _ in 0..200 {
            // SAFETY: the buffer has a word for each thread.
            unsafe { queue.launch(run, 2, 32, &[Arg::Buffer(&buffer), Arg::Word(rounds)]).unwrap() };
        }
        (queue, buffer)
    };
    std::thread::scope(|scope| {
        for (rounds, worker) in [1, 2, 3, 4].map(|rounds| (rounds, scope.spawn(move || work(rounds)))) {
            let (queue, buffer) = worker.join().unwrap();
            assert_eq!(words(&queue, &buffer), [scramble(0, 200 * rounds); 64]);
        }
    });
}

/// PoCL aborts now and then if two kernels overlap, which no test could provoke at will.
#[test]
#[ignore = "needs PoCL"]
fn the_queues_of_pocl_run_one_opencl_command_at_a_time() {
    let processor = list(Api::OpenCl).unwrap().into_iter().find(|info| !info.is_gpu).unwrap();
    let gpu = &Gpu::open(Api::OpenCl, processor.index).unwrap();
    let (first, second, run) = (gpu.queue().unwrap(), gpu.queue().unwrap(), function(gpu, SCRAMBLE));
    let buffer = gpu.buffer(8).unwrap();
    first.write(&buffer, 0, &[0; 8]).unwrap();
    // SAFETY: the buffer has a word for the one thread.
    unsafe { first.launch(&run, 1, 1, &[Arg::Buffer(&buffer), Arg::Word(SLOW)]).unwrap() };
    assert_eq!(words(&second, &buffer), [scramble(0, SLOW)]);
}
