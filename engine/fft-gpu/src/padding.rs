//! A tile goes in; the layout of its exchanges in local memory comes out, with the fewest conflicts between banks.

use crate::tile::{Limits, Tile};

/// Local memory serves this many bytes at once, if they lie in different banks.
const BANK_BYTES: usize = 128;

/// The distances between cells in one exchange.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pitches {
    pub column: usize,
    pub lane: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// 2 if the real and imaginary parts take turns, or else 1.
    pub parts: usize,
    /// The size of the local array.
    pub cells: usize,
    /// How often it is filled in one part of an exchange.
    pub rounds: usize,
    pub exchanges: Vec<Pitches>,
}

impl Layout {
    /// The fastest that fits: whole numbers, then halves, then halves with no padding, in as many rounds as it takes.
    pub fn new(tile: &Tile, limits: Limits) -> Layout {
        let with = |parts: usize, padded: bool| {
            let cell_bytes = tile.element_bytes / parts;
            let banks = if padded { BANK_BYTES / cell_bytes } else { 1 };
            let exchanges: Vec<_> = (0..tile.exchanges()).map(|stage| pitches(tile, stage, banks)).collect();
            let needed = exchanges.iter().map(|pitches| pitches.lane * tile.width).max().unwrap_or(1);
            let rounds = needed.div_ceil(limits.local_bytes / cell_bytes);
            Layout { parts, cells: needed.div_ceil(rounds), rounds, exchanges }
        };
        let fitting = [1, 2].into_iter().map(|parts| with(parts, true)).find(|layout| layout.rounds == 1);
        fitting.unwrap_or_else(|| with(2, false))
    }
}

/// Tries each padding on the group's first threads, as they write and as they read.
fn pitches(tile: &Tile, stage: usize, banks: usize) -> Pitches {
    let (rows, next_rows) = (tile.rows(stage), tile.rows(stage + 1));
    let columns = tile.length / next_rows;
    let conflicts = |pitches: Pitches, teams: usize, across: bool, rows: usize| {
        let (mut users, size) = ([0; BANK_BYTES], tile.threads() / teams);
        for thread in 0..banks.min(tile.threads()) {
            let (team, rank) =
                if across { (thread % teams, thread / teams) } else { (thread / size, thread % size) };
            let lane = team * (tile.width / teams);
            users[(lane * pitches.lane + rank / rows * pitches.column + rank % rows) % banks] += 1;
        }
        users.into_iter().max().unwrap_or(0)
    };
    let readers = if columns == 1 { tile.units() } else { tile.width };
    let cost = |&pitches: &Pitches| {
        let writing = conflicts(pitches, tile.width, tile.is_across(stage), rows);
        (writing + conflicts(pitches, readers, tile.is_across(stage + 1), next_rows), pitches.lane)
    };
    // A column is never padded by more than an eighth.
    let column_pitches = next_rows..next_rows + banks.min(1 + next_rows.div_ceil(8));
    let candidates = column_pitches
        .flat_map(|column| (0..banks).map(move |pad| Pitches { column, lane: columns * column + pad }));
    candidates.min_by_key(cost).expect("there is at least one bank")
}
