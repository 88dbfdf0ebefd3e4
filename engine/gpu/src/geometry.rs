//! A pass, the size of its slices and a tuning go in; each thread's and each group's share comes out.
//!
//! Every count here is a power of two, so that every share is a subtree of the promised order.

use crate::emit::{Accumulator, Walk, inlined_size};
use crate::tuning::Tuning;
use isofold_graph::plan::{Fold, LANES, Pass, Plan, ROWS, Sink, Stage, TILE};
use isofold_graph::tape::Op;

/// Threads that read one run of memory together.
const WARP: usize = 32;
/// The least that memory delivers at once.
const SECTOR_BYTES: u64 = 32;
/// Exact sums of longer lines must spill through local memory, or a digit could overflow.
const MAX_DIRECT_SPILLS: usize = 1 << 30;

/// The greatest power of two that is at most `limit`, or 1.
pub(crate) fn power_below(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

/// Each load of a stage: its buffer, its affine function and the size of its type.
pub(crate) fn loads(stage: &Stage) -> impl Iterator<Item = (usize, usize, usize)> {
    stage.tape.insts.iter().filter_map(|inst| match inst.op {
        Op::Load { buffer, at } => Some((buffer, at, inst.dtype.size())),
        _ => None,
    })
}

/// Whether a fold's neighbouring threads should take neighbouring lines, because those lie closer in memory.
pub(crate) fn goes_across(pass: &Pass) -> bool {
    let traffic = |side: usize| -> u64 {
        let step = |at: usize| Walk::both(pass, &pass.body.affines[at])[side].inner().1.unsigned_abs();
        loads(&pass.body).map(|(_, at, size)| step(at).saturating_mul(size as u64).min(SECTOR_BYTES)).sum()
    };
    let needs_table = pass.line_len() > MAX_DIRECT_SPILLS && pass.folds.contains(&Fold::Exact);
    pass.lines() > 1 && pass.line_len() > 1 && traffic(0) < traffic(1) && !needs_table
}

/// How many elements a thread may have under way at once.
struct Budget {
    /// Adjacent ones, which it moves together.
    pack: usize,
    /// All of them.
    elements: usize,
}

impl Budget {
    fn new(stage: &Stage, code: usize, widest_store: usize, tuning: &Tuning) -> Budget {
        let sizes = || loads(stage).map(|(.., size)| size);
        let widest = sizes().chain([widest_store]).max().filter(|&size| size > 0).unwrap_or(4);
        let copies = power_below(tuning.batch_code / code.max(1)).min(64);
        let pack = power_below(tuning.pack_bytes / widest).min(copies).min(16);
        let bytes = sizes().sum::<usize>().max(widest);
        Budget { pack, elements: power_below(tuning.batch_bytes / bytes).clamp(pack, copies) }
    }
}

/// How `fold.c` divides its work.
#[derive(Clone, Debug)]
pub(crate) struct FoldGeometry {
    /// Threads in a group.
    pub group: usize,
    /// Whether neighbouring threads take neighbouring lines, and not neighbouring lanes.
    pub across: bool,
    /// A thread's adjacent lines.
    pub lines: usize,
    /// A thread's adjacent lanes.
    pub lanes: usize,
    /// The rows of a tile, or fewer in a line that is shorter than one.
    pub rows: usize,
    /// A thread's leaves in each line and lane.
    pub chunk: usize,
    /// The leaves in a batch.
    pub unroll: usize,
    /// The kernel can take up to 2^`depth` batches.
    pub depth: usize,
    /// A group's chunks in each line.
    pub chunks: usize,
    /// Whether whole batches have code of their own, with no tests.
    pub fast_path: bool,
    /// Copies of a line's digits in local memory; 0 to spill to global memory.
    pub table_copies: usize,
}

impl FoldGeometry {
    /// For the body of a pass, in slices of up to `lines` lines of `span` elements.
    pub fn body(pass: &Pass, across: bool, lines: usize, span: usize, tuning: &Tuning) -> FoldGeometry {
        let accumulator = Accumulator::new(pass);
        let fold_code = |fold: &Fold| match fold {
            Fold::Simple(_) => 1,
            Fold::ArgMin | Fold::ArgMax => 6,
            Fold::Exact => 24,
            Fold::Custom(tape) => 2 * inlined_size(tape).max(tape.cost()),
        };
        let cost = pass.body.tape.cost();
        let code =
            inlined_size(&pass.body.tape).max(cost).saturating_add(pass.folds.iter().map(fold_code).sum());
        let mut budget = Budget::new(&pass.body, code, 0, tuning);
        let rows = span.div_ceil(LANES).min(ROWS).next_power_of_two();
        // A costly tape on few elements needs threads more than it needs wide loads.
        let sparse = cost >= 64 && lines * span < tuning.threads * budget.pack * rows;
        if sparse {
            budget = Budget { pack: 1, elements: 1 };
        }
        let max_lanes = budget.pack.min(power_below(32 / accumulator.ordered_bytes().max(1)));
        let finish_copies = tuning.batch_code / inlined_size(&pass.finish.tape).max(1);
        let max_lines = power_below((64 / accumulator.bytes()).min(finish_copies));
        let mut geometry = FoldGeometry {
            group: group_size(&accumulator, tuning),
            across,
            lines: 1,
            lanes: 1,
            rows,
            chunk: rows,
            unroll: 1,
            depth: 0,
            chunks: 1,
            fast_path: false,
            table_copies: 0,
        };
        let mut longest_chunk = ROWS;
        let mut least_near = 1;
        if across {
            let width = pass.kept[pass.kept.len() - 1].min(lines);
            let pack = max_lanes.min(max_lines);
            geometry.lines = if width >= 4 * pack || width.is_multiple_of(pack) { pack } else { 1 };
            least_near = width.div_ceil(geometry.lines).next_power_of_two().min(WARP).min(geometry.group);
            // Under a narrow matrix a warp spans several chunks, and those are adjacent if each is one lane.
            if least_near >= WARP / 4 {
                geometry.chunk = tuning.chunk;
                longest_chunk = tuning.chunk.max(ROWS);
            }
        } else {
            geometry.lanes = max_lanes.min(span.next_power_of_two());
        }
        let leaves = geometry.leaves(span).next_power_of_two();
        geometry.unroll =
            (budget.elements / geometry.lines / geometry.lanes).min(if across { leaves } else { rows });
        geometry.unroll = geometry.unroll.min(longest_chunk);
        if !across && span < TILE && lines >= tuning.threads / 8 {
            // Short lines leave a thread too little to ask for, so it takes several.
            geometry.lines = (budget.elements / geometry.lanes / geometry.unroll).min(max_lines).min(4);
        }
        geometry.chunk = geometry.chunk.min(leaves).max(geometry.unroll);
        if across || sparse {
            let enough = power_below(lines.div_ceil(geometry.lines) * leaves / tuning.threads);
            geometry.chunk = geometry.chunk.min(enough).max(geometry.unroll);
        }
        if geometry.chunk > geometry.unroll {
            geometry.depth = (longest_chunk / geometry.unroll).ilog2() as usize;
        }
        geometry.chunks = (leaves / geometry.chunk).min(geometry.group / least_near);
        geometry.fast_path = budget.elements > 1 && span >= geometry.lanes;
        if accumulator.line_digits > 0 {
            let copies = (tuning.table_bytes / (8 * accumulator.line_digits)).min(WARP);
            let fits = copies >= geometry.group_lines();
            geometry.table_copies = if fits { power_below(copies) } else { 0 };
        }
        geometry
    }

    /// For merging parts. Only what [`FoldGeometry::merging`] sets may differ between launches.
    pub fn merge(pass: &Pass, tuning: &Tuning) -> FoldGeometry {
        let accumulator = Accumulator::new(pass);
        let is_light = |fold: &Fold| !matches!(fold, Fold::Custom(tape) if inlined_size(tape) > 32);
        let unroll = match pass.folds.iter().all(is_light) {
            true => power_below((tuning.batch_bytes / accumulator.bytes()).min(tuning.batch_code / 64)),
            false => 1,
        };
        let unroll = unroll.min(tuning.chunk);
        FoldGeometry {
            group: group_size(&accumulator, tuning),
            across: false,
            lines: 1,
            lanes: 1,
            rows: 1,
            chunk: unroll,
            unroll,
            depth: (tuning.chunk / unroll).min(4).ilog2() as usize,
            chunks: 1,
            fast_path: unroll > 1,
            table_copies: 0,
        }
    }

    /// This merge, for lines of `count` parts.
    pub fn merging(&self, count: usize) -> FoldGeometry {
        let leaves = count.next_power_of_two();
        let longest = self.unroll << self.depth;
        // Where one launch cannot do, the first spreads over as many groups as it can.
        let chunk = if leaves > longest * self.group {
            self.unroll.max(2)
        } else {
            (leaves / self.group).max(self.unroll)
        };
        FoldGeometry { chunk, chunks: (leaves / chunk).clamp(1, self.group), ..self.clone() }
    }

    /// The leaves of a line of `span` elements, up to its last real one.
    fn leaves(&self, span: usize) -> usize {
        let tile = self.rows * LANES;
        let before = (span - 1) / tile;
        (before * LANES + (span - before * tile).min(LANES)).div_ceil(self.lanes) * self.rows
    }

    /// The parts, one to a group, of a line of `span` elements.
    pub fn parts(&self, span: usize) -> usize {
        self.leaves(span).div_ceil(self.chunk * self.chunks)
    }

    pub fn group_lines(&self) -> usize {
        self.group / self.chunks * self.lines
    }

    /// Whether a thread meets the elements of a line in rising order.
    pub fn is_rising(&self) -> bool {
        self.rows == 1 || self.chunk <= self.rows
    }

    /// Whether no digit of an exact sum can overflow in a line of this length.
    pub fn holds_exact_sums(&self, len: usize) -> bool {
        len <= MAX_DIRECT_SPILLS || (self.table_copies > 0 && self.parts(len) <= MAX_DIRECT_SPILLS / 2)
    }
}

/// A group has a slot in local memory for each accumulator, and a thread's accumulators take 64 bytes or one's size.
fn group_size(accumulator: &Accumulator, tuning: &Tuning) -> usize {
    let room = tuning.local_bytes - if accumulator.line_digits > 0 { tuning.table_bytes + 8 } else { 0 };
    power_below(room / accumulator.bytes().max(64)).min(tuning.group)
}

/// A scatter's bins in local memory.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub sink: usize,
    /// Its first word.
    pub start: usize,
    pub bins: usize,
    pub copies: usize,
    /// Whether a bin has 64 bits. One that only counts has 32.
    pub wide: bool,
}

impl Table {
    fn words(&self) -> usize {
        self.bins * self.copies << usize::from(self.wide)
    }
}

/// How `map.c` divides its work.
#[derive(Clone, Debug)]
pub(crate) struct MapGeometry {
    /// Threads in a group.
    pub group: usize,
    /// The lines in a pack.
    pub lines: usize,
    /// A thread's packs.
    pub unroll: usize,
    pub tables: Vec<Table>,
    /// The words that the kernel declares for them.
    pub table_capacity: usize,
    /// Groups with tables take many runs each, so that flushing costs little.
    pub max_groups: usize,
}

impl MapGeometry {
    pub fn new(plan: &Plan, pass: &Pass, tuning: &Tuning) -> MapGeometry {
        let tape = &pass.finish.tape;
        let (mut tables, mut widest_store, mut operand) = (Vec::new(), 0, 0);
        let mut room = tuning.local_bytes.min(3 * tuning.table_bytes) / 4;
        let largest = room;
        for (number, &sink) in pass.sinks.iter().enumerate() {
            match sink {
                Sink::Store(buffer) => widest_store = widest_store.max(plan.buffers[buffer].dtype.size()),
                Sink::Scatter(buffer) => {
                    let wide = tape.insts[tape.outputs[operand + 1].0].op != Op::Const(1);
                    let table =
                        Table { sink: number, start: 0, bins: plan.buffers[buffer].len, copies: 1, wide };
                    if table.words() <= room {
                        room -= table.words();
                        tables.push(table);
                    }
                }
            }
            operand += sink.width();
        }
        let (used, usual) = (largest - room, tuning.table_bytes / 4);
        let mut start = 0;
        for table in &mut tables {
            (table.start, table.copies) = (start, power_below(usual / used).min(WARP));
            start += table.words();
        }
        let code = inlined_size(tape).max(tape.cost()).saturating_add(8 * tables.len());
        let budget = Budget::new(&pass.finish, code, widest_store, tuning);
        let unroll = budget.elements / budget.pack;
        let (table_capacity, max_groups, unroll) = match tables.is_empty() {
            true => (0, usize::MAX, unroll.min(tuning.map_unroll)),
            false => (
                if used <= usual { usual } else { largest },
                (4 * tuning.threads).div_ceil(tuning.group),
                unroll.min(4),
            ),
        };
        MapGeometry { group: tuning.group, lines: budget.pack, unroll, tables, table_capacity, max_groups }
    }

    pub fn table_words(&self) -> usize {
        self.tables.iter().map(Table::words).sum()
    }
}
