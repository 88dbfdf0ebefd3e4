//! Positions go in; the atoms in the order of their cells come out, with where each must look for its neighbours.
//!
//! That order fixes the order of every sum over pairs. It depends on the positions, the box and the reach alone.

use crate::Cell;
use crate::ewald::reciprocal;
use crate::terms::vector::Triple;

/// The cells round one are nine columns along z, each of which may wrap round the box.
pub(crate) const RUNS: usize = 18;
/// From so many atoms in a cell, their pairs cost far more than a look for a pile.
const CROWDED: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct Cells {
    /// The atom at each place, and each atom's place. Within a cell, atoms keep their order.
    pub order: Vec<u32>,
    pub rank: Vec<u32>,
    /// The cell of each place.
    pub cell_of: Vec<u32>,
    /// For each cell, the starts and ends of runs of places, which hold every atom within reach once.
    pub runs: Vec<[[u32; 2]; RUNS]>,
    /// The places of a cell with the most atoms.
    fullest: std::ops::Range<usize>,
}

/// The space that is cut into cells.
#[derive(Clone, Copy)]
pub(crate) enum Space<'a> {
    Periodic(&'a Cell),
    /// The lowest and highest coordinates.
    Bounded([[f64; 3]; 2]),
}

/// The cells next to one on an axis, itself included, as up to two runs.
fn beside(cell: usize, count: usize, periodic: bool) -> [std::ops::Range<usize>; 2] {
    let inside = cell.saturating_sub(1)..count.min(cell + 2);
    match cell {
        _ if !periodic || count < 3 => [inside, 0..0],
        0 => [inside, count - 1..count],
        _ if cell == count - 1 => [0..1, inside],
        _ => [inside, 0..0],
    }
}

impl Cells {
    pub fn sort(&mut self, positions: &[[f64; 3]], space: Space, reach: f64) {
        let (middle, axes) = match space {
            Space::Periodic(cell) => (Triple([0.0; 3]), reciprocal(cell)),
            Space::Bounded([low, high]) => {
                let along = |axis| {
                    Triple([0, 1, 2].map(|i| if i == axis { 1.0 / (high[i] - low[i] + 1e-3) } else { 0.0 }))
                };
                ((Triple(low) + Triple(high)) * 0.5, [0, 1, 2].map(along))
            }
        };
        let widths = axes.map(|axis| 1.0 / axis.dot(axis).sqrt());
        // The margin covers the rounding of positions to `f32`. Sparse atoms get larger cells, to bound their number.
        let least = reach + 1e-6 * (widths[0] + widths[1] + widths[2]);
        let mut counts = widths.map(|width| ((width / least) as usize).max(1));
        while counts.iter().product::<usize>() > positions.len() / 4 + 1 {
            let most = counts.iter_mut().max().expect("three axes");
            *most -= most.div_ceil(4);
        }

        // Adding this rounds to a whole number, which is then in the low bits. Unlike a cast, it runs in any vectors.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let sizes = counts.map(|count| count as f64);
        let cell = |position: &[f64; 3]| {
            let ([x, y, z], mut cell) = ((Triple(*position) - middle).0, 0.0);
            for (Triple([a, b, c]), size) in axes.into_iter().zip(sizes) {
                let fraction = a * x + b * y + c * z;
                let place =
                    (fraction - (fraction + ROUNDER - ROUNDER) + 0.5) * size - 0.5 + ROUNDER - ROUNDER;
                cell = cell * size + if place < size { place } else { 0.0 };
            }
            (cell + ROUNDER).to_bits() as u32
        };
        self.rank.clear();
        self.rank.extend(positions.iter().map(cell));
        let mut starts = vec![0u32; counts.iter().product::<usize>() + 2];
        self.rank.iter().for_each(|&cell| starts[cell as usize + 2] += 1);
        (2..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        self.order.resize(positions.len(), 0);
        self.cell_of.resize(positions.len(), 0);
        for (atom, rank) in self.rank.iter_mut().enumerate() {
            let place = &mut starts[*rank as usize + 1];
            (self.order[*place as usize], self.cell_of[*place as usize]) = (atom as u32, *rank);
            (*rank, *place) = (*place, *place + 1);
        }
        let places = starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        self.fullest = places.max_by_key(ExactSizeIterator::len).unwrap_or_default();
        self.find_runs(counts, matches!(space, Space::Periodic(_)), &starts);
    }

    /// Whether a sample of a crowded cell finds atoms in one place, as where positions were never set.
    pub fn has_pile(&self, positions: &[[f64; 3]]) -> bool {
        let atoms = &self.order[self.fullest.clone()];
        let has_twin = |&atom: &u32| {
            atoms.iter().any(|&other| other != atom && positions[other as usize] == positions[atom as usize])
        };
        atoms.len() >= CROWDED && atoms.iter().step_by(atoms.len() / 8).any(has_twin)
    }

    fn find_runs(&mut self, [nx, ny, nz]: [usize; 3], periodic: bool, starts: &[u32]) {
        self.runs.clear();
        for cell in 0..nx * ny * nz {
            let (mut runs, mut count) = ([[0; 2]; RUNS], 0);
            for x in beside(cell / nz / ny, nx, periodic).into_iter().flatten() {
                for y in beside(cell / nz % ny, ny, periodic).into_iter().flatten() {
                    for z in beside(cell % nz, nz, periodic).into_iter().filter(|z| !z.is_empty()) {
                        runs[count] = [z.start, z.end].map(|z| starts[(x * ny + y) * nz + z]);
                        count += 1;
                    }
                }
            }
            self.runs.push(runs);
        }
    }

    /// The runs of places that may hold a neighbour of the atom at this place.
    #[inline(always)]
    pub fn around(&self, place: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.runs[self.cell_of[place] as usize].iter().map(|&[start, end]| start as usize..end as usize)
    }
}
