//! Buffers, pinned memory, copies and pools.

use isofold_drivers::{Api, Arg, Error, Gpu};

use crate::{SCRAMBLE, SLOW, function, open, words};

pub fn random_commands_match_a_model(gpu: &Gpu) {
    const LEN: usize = 200;
    let mut random = fastrand::Rng::with_seed(2);
    let (queue, mut pinned) = (gpu.queue().unwrap(), gpu.pinned(LEN).unwrap());
    assert_eq!(pinned.as_ptr() as usize % 64, 0);
    let buffers = [gpu.buffer(LEN).unwrap(), gpu.result_buffer(LEN).unwrap()];
    buffers.iter().for_each(|buffer| queue.fill(buffer, 0..LEN, 0).unwrap());
    let mut models = [[0u8; LEN]; 2];
    let (mut uploaded, mut downloaded) = (0, 0);
    for step in 0..600 {
        let (which, grain) = (random.usize(..2), 1 << random.usize(..6));
        let len = random.usize(..=LEN) / grain * grain;
        let [at, other] = [(); 2].map(|()| random.usize(..=LEN - len) / grain * grain);
        let (buffer, span, other_span) = (&buffers[which], at..at + len, other..other + len);
        let mut data: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
        match random.usize(..4) {
            0 => {
                queue.write(buffer, at, &data).unwrap();
                uploaded += len as u64;
            }
            1 => {
                pinned[other_span.clone()].copy_from_slice(&data);
                // SAFETY: the read below finishes the queue before `pinned` is used again.
                unsafe { queue.upload(&pinned, other_span.clone(), buffer, at).unwrap() };
                uploaded += len as u64;
            }
            2 => {
                data.fill(step as u8);
                queue.fill(buffer, span.clone(), step as u8).unwrap();
            }
            _ => {
                data.copy_from_slice(&models[1 - which][other_span.clone()]);
                queue.copy(&buffers[1 - which], other_span.clone(), buffer, at).unwrap();
            }
        }
        models[which][span.clone()].copy_from_slice(&data);
        // SAFETY: as above.
        unsafe { queue.download(buffer, span, &pinned, other).unwrap() };
        let mut tail = vec![0; LEN - other];
        queue.read(buffer, other, &mut tail).unwrap();
        downloaded += (len + tail.len()) as u64;
        assert_eq!((&tail[..], &pinned[other_span]), (&models[which][other..], &data[..]), "step {step}");
    }
    assert_eq!((gpu.counters().uploaded_bytes, gpu.counters().downloaded_bytes), (uploaded, downloaded));
}

pub fn a_bad_range_or_owner_is_refused(gpu: &Gpu) {
    let (queue, buffer, pinned) = (gpu.queue().unwrap(), gpu.buffer(16).unwrap(), gpu.pinned(8).unwrap());
    let stranger = open(gpu.info().api);
    let foreign = stranger.buffer(16).unwrap();
    let refusals = [
        queue.write(&buffer, 9, &[0; 8]),
        queue.read(&buffer, usize::MAX, &mut [0; 8]),
        queue.fill(&buffer, 17..17, 0),
        queue.fill(&buffer, buffer.len()..1, 0),
        queue.copy(&buffer, 0..8, &buffer, 7),
        queue.copy(&foreign, 0..8, &buffer, 0),
        queue.wait(&stranger.queue().unwrap().record().unwrap()),
        // SAFETY: the host never uses `pinned`.
        unsafe { queue.upload(&pinned, 0..9, &buffer, 0) },
        // SAFETY: as above.
        unsafe { queue.download(&buffer, 0..8, &pinned, 1) },
    ];
    for (case, refusal) in refusals.iter().enumerate() {
        assert!(matches!(refusal, Err(Error::Invalid { .. })), "case {case}: {refusal:?}");
    }
    assert!(gpu.buffer(usize::MAX).unwrap_err().is_out_of_memory());

    queue.write(&buffer, 0, &7u64.to_ne_bytes()).unwrap();
    queue.copy(&buffer, 0..8, &buffer, 8).unwrap();
    assert_eq!(words(&queue, &buffer), [7, 7]);
    assert!(words(&queue, &gpu.buffer(0).unwrap()).is_empty() && gpu.pinned(0).unwrap().is_empty());
}

pub fn dropped_memory_is_reused(gpu: &Gpu) {
    let allocations_after = |bytes| {
        let (buffer, pinned) = (gpu.buffer(bytes).unwrap(), gpu.pinned(bytes).unwrap());
        assert_eq!((buffer.len(), pinned.len()), (bytes, bytes));
        gpu.counters().allocations
    };
    assert_eq!([100_000, 100_000, 90_000, 10].map(allocations_after), [2, 2, 2, 4]);
    gpu.release_spare_memory();
    assert_eq!(allocations_after(10), 6);
    if gpu.info().api == Api::Cuda {
        // The context takes some of the memory, so this fails, having first emptied the pools.
        let error = gpu.buffer(gpu.info().memory as usize).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
        assert_eq!(allocations_after(10), 8);
    }
}

pub fn loans_are_known_by_address_bounded_and_reused(gpu: &Gpu) {
    let (loan, staging) = (gpu.lend(1000).unwrap(), gpu.pinned(1000).unwrap());
    assert!(loan.len() == 1000 && gpu.has_lent(&loan) && gpu.has_lent(&loan[999..]));
    assert!(!gpu.has_lent(&staging) && !gpu.has_lent(&[0; 8]) && !open(gpu.info().api).has_lent(&loan));
    assert!(gpu.lend(0).is_none() && gpu.lend(usize::MAX).is_none());
    drop(loan);
    assert!(!gpu.has_lent(&gpu.pinned(1024).unwrap()));

    let all = |bytes| std::iter::from_fn(|| gpu.lend(bytes)).take(100).collect::<Vec<_>>().len();
    let (count, allocations) = (all(57 << 20), gpu.counters().allocations);
    assert!((4..=32).contains(&count), "{count}");
    assert_eq!((all(64 << 20), gpu.counters().allocations), (count, allocations));
}

pub fn memory_dropped_in_use_is_not_reused_early(gpu: &Gpu) {
    let (slow, fast) = (gpu.queue().unwrap(), gpu.queue().unwrap());
    let run = function(gpu, SCRAMBLE);
    let start = || {
        let buffer = gpu.buffer(8).unwrap();
        // SAFETY: the buffer has a word for the one thread.
        unsafe { slow.launch(&run, 1, 1, &[Arg::Buffer(&buffer), Arg::Word(SLOW)]).unwrap() };
        slow.fill(&buffer, 0..8, 1).unwrap();
        slow.flush().unwrap();
        buffer
    };
    drop(start());
    let reused = gpu.buffer(8).unwrap();
    fast.write(&reused, 0, &[0; 8]).unwrap();
    slow.finish().unwrap();
    assert_eq!(gpu.counters().allocations, 1);
    assert_eq!(words(&fast, &reused), [0]);

    let pinned = gpu.pinned(8).unwrap();
    // SAFETY: the host never uses `pinned`.
    unsafe { slow.download(&start(), 0..8, &pinned, 0).unwrap() };
    drop(pinned);
    let allocations = gpu.counters().allocations;
    let mut reused = gpu.pinned(8).unwrap();
    reused.fill(0);
    slow.finish().unwrap();
    assert_eq!((&reused[..], gpu.counters().allocations), (&[0; 8][..], allocations));
}
