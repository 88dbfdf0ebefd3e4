//! Sizes that change the speed and never a result.

use isofold_curves_core::Group;
use isofold_drivers::Info;

/// The counts that one thread adds up as keys are given their starts.
pub(crate) const SCAN_RUN: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    /// The threads of a group, a power of two from 4.
    pub group_threads: usize,
    /// The groups that share a multiprocessor as points are added, which sets their registers.
    pub resident_groups: usize,
    /// The multiprocessors.
    pub units: usize,
    /// False where a compiler for a CPU would take long over unrolled arithmetic.
    pub unrolled: bool,
    /// The most that a table keeps on the device.
    pub resident_bytes: usize,
    /// The points that are worked on at a time, a multiple of 8: of a table on the device, and of one on the host.
    pub part_points: [usize; 2],
    /// The points that are decoded at a time.
    pub decode_points: usize,
    /// Up to this size of table, the host turns bitmaps into lists, so that many go in one launch.
    pub small_table: usize,
    /// Lists are laid end to end up to this length.
    pub list_entries: usize,
    /// The bits of the widest window.
    pub widest_window: usize,
}

impl Tuning {
    /// For a GPU with one multiprocessor and ample memory.
    pub fn for_gpu(group: Group) -> Tuning {
        Tuning {
            group_threads: 128,
            // With 12 words to a point, a third group makes it spill, and is 4% to 17% slower on an H100.
            resident_groups: if group.point_words() <= 8 { 4 } else { 2 },
            units: 1,
            unrolled: true,
            resident_bytes: usize::MAX,
            part_points: [1 << 24, 1 << 22],
            decode_points: 1 << 18,
            small_table: 1 << 15,
            list_entries: 1 << 24,
            widest_window: 19,
        }
    }

    /// Seed 0 is the default. The others are awkward, so that small tests take every path, and compile nothing new.
    pub fn new(group: Group, info: &Info, seed: u64) -> Tuning {
        let (gpu, memory) = (Tuning::for_gpu(group), info.memory.min(2 * info.max_buffer) as usize);
        // A point of a part needs about 100 bytes for its scalar and its digits, and its own bytes twice if it travels.
        let most = (memory / 4 / (100 + 16 * group.point_words())).max(8) / 8 * 8;
        let fitted = Tuning {
            group_threads: 1
                << gpu.group_threads.min(if info.is_gpu { info.max_threads } else { 16 }).max(4).ilog2(),
            units: info.compute_units,
            unrolled: info.is_gpu,
            resident_bytes: memory / 2,
            part_points: gpu.part_points.map(|points| points.min(most)),
            ..gpu
        };
        let pick = |choices: &[usize]| choices[seed as usize % choices.len()];
        match seed {
            0 => fitted,
            _ => Tuning {
                units: pick(&[1, 9, 2]),
                resident_bytes: pick(&[usize::MAX, 10_000]),
                part_points: [pick(&[128, 400, 104]); 2],
                decode_points: pick(&[1000, 100, 33]),
                small_table: pick(&[300, 0, 0]),
                list_entries: pick(&[1, 500]),
                widest_window: pick(&[16, 2, 7, 1, 3]),
                ..fitted
            },
        }
    }
}
