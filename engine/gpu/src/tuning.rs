//! A device's limits and a seed go in; the sizes that decide speed come out. None of them changes a result.

use crate::emit::MAX_INLINED;
use crate::stencil::StencilTuning;
use isofold_drivers::{Api, Info};

#[derive(Clone, Debug)]
pub(crate) struct Tuning {
    /// Threads in a group; a power of two.
    pub group: usize,

    /// Bytes that a thread moves with one instruction.
    pub pack_bytes: usize,
    /// Bytes that a thread asks for before it uses the first.
    pub batch_bytes: usize,
    /// Instructions that an unrolled batch may have.
    pub batch_code: usize,
    /// Packs that a thread of a map takes.
    pub map_unroll: usize,
    /// Lines in the largest map that may share a launch.
    pub bundle_lines: usize,
    /// Elements that a thread of a tiled map takes, where it cannot take packs.
    pub tile_unroll: usize,
    /// Elements in the shortest row of a transposed array that is worth tiling.
    pub tile_width: usize,
    /// Leaves that a thread folds in a wide matrix's column; a power of two.
    pub chunk: usize,
    /// Instructions that a pass may have with its maths functions inlined.
    pub inlined_code: usize,
    /// Bytes of ordered folds from which a pass takes the wide frame.
    pub wide_bytes: usize,
    /// Loads of broadcast arrays from which a pass takes it too.
    pub wide_broadcasts: usize,
    /// Elements in the shortest line that takes it for its folds.
    pub wide_span: usize,
    /// Bytes of loads and subtrees that a thread of it may hold.
    pub share_bytes: usize,
    /// Groups of it that keep the device busy to the end.
    pub wide_groups: usize,
    /// Threads that keep the device busy.
    pub threads: usize,
    /// Bytes of local memory that a group may have.
    pub local_bytes: usize,
    /// Bytes of local memory that leave room for as many groups as can run.
    pub table_bytes: usize,
    /// Arguments that a kernel may take.
    pub arguments: usize,
    /// Bytes of host data in a slice.
    pub slice_bytes: usize,
    /// Elements times their cost in a launch, which bounds the time between two reports of progress.
    pub launch_work: usize,
    /// Bytes for the parts of a launch, and again for its long accumulators.
    pub scratch_bytes: usize,
    /// Bytes for whole copies of host data, and temporaries.
    pub memory: usize,
    /// Bytes in the largest buffer.
    pub max_buffer: usize,
    /// Bytes in the largest result that shares a buffer, and so a copy, with the others.
    pub result_bytes: usize,
    /// Bytes of such results that kernels write straight to the host.
    pub mapped_bytes: usize,
    pub stencil: StencilTuning,
}

/// As measured on an H100.
impl Default for Tuning {
    fn default() -> Tuning {
        Tuning {
            group: 256,

            pack_bytes: 16,
            batch_bytes: 256,
            batch_code: 1024,
            map_unroll: 2,
            bundle_lines: 1 << 18,
            tile_unroll: 16,
            tile_width: 256,
            chunk: 128,
            inlined_code: MAX_INLINED,
            wide_bytes: 40,
            wide_broadcasts: 3,
            wide_span: 64,
            share_bytes: 960,
            wide_groups: 132 * 16,
            threads: 132 * 1024,
            local_bytes: 48 << 10,
            table_bytes: 16 << 10,
            arguments: 512,
            slice_bytes: 16 << 20,
            launch_work: 1 << 36,
            scratch_bytes: 256 << 20,
            memory: 1 << 35,
            max_buffer: usize::MAX,
            result_bytes: 64 << 10,
            mapped_bytes: 16 << 10,
            stencil: StencilTuning::default(),
        }
    }
}

impl Tuning {
    pub fn new(info: &Info, seed: u64) -> Tuning {
        let mut tuning = Tuning {
            threads: info.compute_units * 1024,
            wide_groups: info.compute_units * 16,
            memory: usize::try_from(info.memory / 2).unwrap_or(usize::MAX),
            max_buffer: usize::try_from(info.max_buffer).unwrap_or(usize::MAX),
            ..Tuning::default()
        };

        if info.api == Api::OpenCl {
            // NVIDIA's compiler gains nothing from narrower packs, where CUDA's runs more threads.
            tuning.stencil.window = 96;
        }
        if !info.is_gpu {
            // Its memory is the host's, and its compiler takes seconds over long kernels.
            (tuning.memory, tuning.slice_bytes, tuning.scratch_bytes) = (32 << 20, 4 << 20, 16 << 20);
            (tuning.group, tuning.batch_code, tuning.launch_work) = (64, 32, 1 << 30);
            tuning.stencil.patch_bytes = 0;
        }
        tuning = tuning.seeded(seed);
        tuning.group = tuning.group.min(1 << info.max_threads.ilog2());

        tuning.scratch_bytes =
            tuning.scratch_bytes.min(usize::try_from(info.memory / 256).unwrap_or(usize::MAX));
        tuning.local_bytes = tuning.local_bytes.min(info.local_memory.saturating_sub(64));
        tuning.table_bytes = tuning.table_bytes.min(tuning.local_bytes / 2);
        tuning.arguments = tuning.arguments.min(info.max_argument_bytes / 8);
        tuning
    }

    /// Seed 0 changes nothing. The others are awkward, so that small inputs take every path.
    pub fn seeded(self, seed: u64) -> Tuning {
        if seed == 0 {
            return self;
        }
        let mut draws = 0;
        let mut pick = |choices: &[usize]| {
            draws += 1;
            choices[isofold_graph::tape::philox(draws, seed) as usize % choices.len()]
        };
        Tuning {
            group: pick(&[2, 8, 32, 64, 128, 256]),

            pack_bytes: pick(&[4, 8, 16, 16, 32]),
            batch_bytes: pick(&[16, 64, 256]),
            batch_code: pick(&[1, 32, 128, 256]),
            map_unroll: pick(&[1, 2, 4]),
            tile_unroll: pick(&[1, 8]),
            tile_width: pick(&[2, 2, 256]),
            chunk: pick(&[2, 8, 32, 128]),
            threads: pick(&[1, 1, 64, 1 << 20]),
            table_bytes: pick(&[0, 2 << 10, 16 << 10]),
            arguments: pick(&[16, 512, 512]),
            slice_bytes: pick(&[1 << 10, 20_000, 100_000, 1 << 20]),
            launch_work: pick(&[1 << 14, 1 << 18, 1 << 30]),
            scratch_bytes: pick(&[16 << 10, 1 << 20]),
            memory: pick(&[0, 0, 50_000, self.memory]),
            result_bytes: pick(&[0, 4 << 10]),
            stencil: StencilTuning::awkward(&mut pick),
            mapped_bytes: pick(&[0, 16 << 10]),
            inlined_code: pick(&[0, MAX_INLINED]),
            wide_bytes: pick(&[0, 40, 40]),
            bundle_lines: pick(&[0, 1 << 18, 1 << 18]),
            wide_groups: pick(&[1, 16, 1 << 20]),
            wide_span: pick(&[1, 64]),
            share_bytes: pick(&[960, 1 << 20]),
            ..self
        }
    }
}
