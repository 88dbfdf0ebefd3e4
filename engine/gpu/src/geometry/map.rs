//! A pass with no folds goes in; the shares of `map.c`, and its scatters' tables, come out.

use super::{Budget, COSTLY, WARP, loads, power_below, tile_width};
use crate::emit::inlined_size;
use crate::tuning::Tuning;
use isofold_graph::plan::{Pass, Plan, Sink};
use isofold_graph::tape::Op;

/// The width of the rows in which a map should see its lines, if it should walk them in tiles.
pub(crate) fn map_width(pass: &Pass, tuning: &Tuning) -> Option<usize> {
    let only_stores = pass.folds.is_empty() && pass.sinks.iter().all(|sink| matches!(sink, Sink::Store(_)));
    let width = |(_, at, size): (usize, usize, usize)| {
        tile_width(&pass.kept, &pass.finish.affines[at].strides, size, tuning)
    };
    loads(&pass.finish).find_map(width).filter(|_| only_stores)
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
        self.bins * self.copies * if self.wide { 2 } else { 1 }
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
    /// If its lines are walked in tiles, the lines in a row.
    pub width: Option<usize>,
    pub tables: Vec<Table>,
    /// The words that the kernel declares for them.
    pub table_capacity: usize,
    /// Groups with tables take many runs each, so that flushing costs little.
    pub max_groups: usize,
}

impl MapGeometry {
    pub fn new(plan: &Plan, pass: &Pass, width: Option<usize>, tuning: &Tuning) -> MapGeometry {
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
        let mut budget = Budget::new(&pass.finish, code, widest_store, tuning);
        if width.is_some_and(|width| !width.is_multiple_of(budget.pack)) {
            budget.pack = 1;
        }
        // A costly tape on few elements needs threads more than it needs wide loads.
        if tape.cost() >= COSTLY && pass.lines() < tuning.threads {
            budget = Budget { pack: 1, elements: 1 };
        }
        let unroll = budget.elements / budget.pack;
        let (table_capacity, max_groups, unroll) = match tables.is_empty() {
            true if width.is_some() && budget.pack == 1 => (0, usize::MAX, unroll.min(tuning.tile_unroll)),
            true => (0, usize::MAX, unroll.min(tuning.map_unroll)),
            false => (
                if used <= usual { usual } else { largest },
                (4 * tuning.threads).div_ceil(tuning.group),
                unroll.min(4),
            ),
        };
        MapGeometry {
            group: tuning.group,
            lines: budget.pack,
            unroll,
            width,
            tables,
            table_capacity,
            max_groups,
        }
    }

    /// The threads in a row of a tile.
    pub fn row_threads(&self) -> usize {
        self.group.min(8)
    }

    pub fn table_words(&self) -> usize {
        self.tables.iter().map(Table::words).sum()
    }
}
