//! Every size and threshold that the schedule depends on. None of them changes a result.

/// Sizes count elements unless their names say otherwise.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    /// What the slots of one block may take: most of a first-level cache.
    pub cache_bytes: usize,
    /// The least block, however many slots there are.
    pub least_block: usize,
    /// The greatest block, at most a tile.
    pub most_block: usize,
    /// The block of a body that computes nothing.
    pub window_bytes: usize,
    /// The least width of a group of neighbouring lines. Narrower reads waste the hardware's prefetching.
    pub least_width: usize,
    /// Lines are reduced side by side only if those along the last kept axis have this many elements in all.
    pub least_across: usize,
    /// Blocks of a map stop at the end of a row that is at least this long, so that they need no copy.
    pub long_row: usize,
    /// What the panels of all threads may take.
    pub panel_bytes: usize,
    /// How much a panel reads from one place.
    pub panel_run_bytes: usize,
    /// A transposed array larger than this gets the largest panel allowed.
    pub vast_bytes: usize,
    /// The least work that is worth waking any thread for.
    pub parallel_nanos: u64,
    /// The least work that is worth another thread.
    pub thread_nanos: u64,
    /// The same if that thread is awake.
    pub awake_nanos: u64,
    /// The least work that is worth a task.
    pub task_nanos: u64,
    /// What the threads' own copies of a scatter's bins may take in all.
    pub private_bytes: usize,
    /// How many additions a thread saves up for one shard of shared bins.
    pub queue_len: usize,
    /// How much memory a thread reads between reports to the observer.
    pub report_bytes: usize,
    /// What the slots of a sweep's block may take.
    pub sweep_bytes: usize,
    /// Gathering an element at the end of a row takes as long as copying this many bytes.
    pub gathered_bytes: usize,
    /// What a trip of several sweeps may keep in cache: about a core's share of the second and third levels.
    pub trip_bytes: usize,
    /// The most sweeps in a trip.
    pub most_sweeps: usize,
    /// Whether trips take several sweeps even where that cannot pay.
    pub always_block: bool,
    /// How far a sweep gets before the next one of its trip has a turn.
    pub step: usize,
    /// Sweeps pause, and threads meet, at multiples of this power of two, so that vectors stay aligned.
    pub grain: usize,
    /// The narrowest strip of a slice that is worth sweeping apart.
    pub least_strip: usize,
    /// Whether arithmetic becomes machine code, where it can.
    pub native: bool,
    /// The least operations in a line whose sums are worth machine code. With 0, all are.
    pub native_operations: usize,
    /// What the partial sums of one strip of a tile may take.
    pub strip_bytes: usize,
    /// The least operations that a pass of hoisted values must save.
    pub hoisted_operations: usize,
    /// The least uses of a hoisted value.
    pub least_reuse: usize,
    /// The most that one pass of hoisted values may store.
    pub hoisted_elements: usize,
    /// Whether threads may outnumber cores.
    pub oversubscribe: bool,
}

impl Tuning {
    pub const DEFAULT: Tuning = Tuning {
        cache_bytes: 24 << 10,
        least_block: 512,
        most_block: 4096,
        window_bytes: 2 << 20,
        least_width: 1024,
        least_across: 512,
        long_row: 256,
        panel_bytes: 64 << 20,
        panel_run_bytes: 256,
        vast_bytes: 160 << 20,
        parallel_nanos: 150_000,
        thread_nanos: 25_000,
        awake_nanos: 4000,
        task_nanos: 4000,
        private_bytes: 32 << 20,
        queue_len: 512,
        report_bytes: 4 << 20,
        sweep_bytes: 96 << 10,
        gathered_bytes: 128,
        trip_bytes: 3 << 19,
        most_sweeps: 16,
        always_block: false,
        step: 16384,
        grain: 128,
        least_strip: 4096,
        native: true,
        native_operations: 4096,
        strip_bytes: 28 << 10,
        hoisted_operations: 40_000,
        least_reuse: 8,
        hoisted_elements: 1 << 21,
        oversubscribe: false,
    };

    /// The default for seed 0, and otherwise one under which small inputs take the paths of large ones.
    pub fn from_seed(seed: u64) -> Tuning {
        if seed == 0 {
            return Tuning::DEFAULT;
        }
        let mut state = seed;
        let mut pick = |choices: &[usize]| {
            state = isofold_graph::tape::philox(state, seed);
            choices[state as usize % choices.len()]
        };
        let most_block = pick(&[5, 37, 128, 300, 1024, 4096]);
        Tuning {
            cache_bytes: pick(&[1 << 10, 1 << 20]),
            least_block: pick(&[3, 128]).min(most_block),
            most_block,
            window_bytes: pick(&[1 << 10, 70_000, 1 << 20]),
            least_width: pick(&[1, 7, 100]).min(most_block),
            least_across: pick(&[0, 0, 200, usize::MAX]),
            long_row: pick(&[2, 20, usize::MAX]),
            panel_bytes: pick(&[0, 8 << 10, 1 << 20, 1 << 20]),
            panel_run_bytes: pick(&[24, 72, 256]),
            vast_bytes: if seed.is_multiple_of(3) { 0 } else { usize::MAX },
            parallel_nanos: if seed % 8 == 6 { u64::MAX } else { 0 },
            thread_nanos: 1,
            awake_nanos: 1,
            task_nanos: pick(&[1, 1, 500]) as u64,
            private_bytes: pick(&[0, 1 << 20]),
            queue_len: pick(&[1, 5, 512]),
            report_bytes: pick(&[1, 10_000]),
            sweep_bytes: pick(&[1 << 10, 1 << 20, 1 << 20]),
            gathered_bytes: pick(&[0, 0, 128]),
            trip_bytes: pick(&[200, 1 << 10, 6 << 10, 1 << 20]),
            most_sweeps: pick(&[1, 2, 5, 8, 19]),
            always_block: true,
            step: pick(&[1, 30, 1000]),
            grain: pick(&[1, 1, 4, 128]),
            least_strip: pick(&[1, 1, 10]),
            native: pick(&[0, 1, 1]) == 1,
            native_operations: 0,
            strip_bytes: pick(&[0, 2 << 10, 8 << 10, 1 << 20]),
            hoisted_operations: pick(&[0, 0, usize::MAX]),
            least_reuse: 2,
            hoisted_elements: pick(&[100, 1 << 20, 1 << 20]),
            oversubscribe: true,
        }
    }
}
