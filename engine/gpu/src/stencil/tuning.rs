//! The sizes that decide a stencil's speed. None of them changes a result.

/// It leaves room for the threads past the last cell.
const NARROW_CELLS: usize = (1 << 31) - (1 << 20);

#[derive(Clone, Debug)]
pub(crate) struct StencilTuning {
    /// The most cells in a pack; a power of two.
    pub pack: usize,
    /// The most registers that a pack's neighbours should fill.
    pub window: usize,
    /// Rows of a tile that a thread folds; a power of two.
    pub depth: usize,
    /// Steps that a brick takes, by the grid's rank.
    pub steps: [usize; 3],
    /// Bytes that a brick's threads read side by side, by the grid's rank; powers of two.
    pub brick_bytes: [usize; 3],
    /// Bytes of parts that a thread folds at once.
    pub run_bytes: usize,
    /// The most shares for which each group of a sweep concludes the sweep before.
    pub eager_shares: usize,
    /// The most cells that one launch sweeps again and again, where groups can wait for each other.
    pub together_cells: usize,
    /// Bytes of registers that a thread's patch of a block may fill; 0 for no blocks.
    pub patch_bytes: usize,
    /// The most sweeps in one trip.
    pub trip_sweeps: usize,
    /// Whether a trip takes as many sweeps as it can, even if fewer would be faster.
    pub greedy: bool,
    /// The most cells, with those within reach of the grid, that are numbered in 32 bits.
    pub narrow_cells: usize,
    /// The launches that are queued before a job's first wait, and before any.
    pub batch: [usize; 2],
    /// Words of records that come back at once.
    pub record_words: usize,
}

/// As measured on an H100.
impl Default for StencilTuning {
    fn default() -> StencilTuning {
        StencilTuning {
            pack: 8,
            window: 64,
            depth: 4,
            steps: [4, 4, 16],
            brick_bytes: [usize::MAX, 512, 256],
            run_bytes: 64,
            eager_shares: 1024,
            together_cells: 1 << 21,
            patch_bytes: 256,
            trip_sweeps: 64,
            greedy: false,
            narrow_cells: NARROW_CELLS,
            batch: [32, 512],
            record_words: 4096,
        }
    }
}

impl StencilTuning {
    /// Sizes so awkward that small grids take every path. `pick` chooses one of a list.
    pub fn awkward(pick: &mut dyn FnMut(&[usize]) -> usize) -> StencilTuning {
        StencilTuning {
            pack: pick(&[1, 2, 4, 16]),
            window: 64,
            depth: pick(&[1, 4, 32]),
            steps: [pick(&[1, 3]); 3],
            brick_bytes: [usize::MAX, pick(&[16, 512]), pick(&[16, 128])],
            run_bytes: pick(&[1, 16, 64]),
            eager_shares: pick(&[0, 1 << 20]),
            together_cells: pick(&[0, 1 << 20]),
            patch_bytes: pick(&[0, 32, 64, 128, 256]),
            trip_sweeps: pick(&[2, 3, 7]),
            greedy: true,
            narrow_cells: pick(&[0, NARROW_CELLS]),
            batch: [pick(&[1, 16]), pick(&[3, 512])],
            record_words: pick(&[1, 7, 4096]),
        }
    }
}
