//! Each block's integer totals go in; the next block's baselines come out.

/// What stands in for samples that a gate does not keep: by polarisation, then gate.
pub(crate) type Baseline = [[f32; 2]; 2];

/// The exact sums of kept samples: by polarisation, then gate.
pub(crate) type Totals = [[i64; 2]; 2];

/// The baselines of the latest blocks, and the totals of the one that is being tallied.
#[derive(Clone, Debug)]
pub(crate) struct Baselines {
    ring: Vec<Baseline>,
    totals: Totals,
}

impl Baselines {
    /// Zeros, with room for [`Capacity::blocks`](super::Capacity::blocks).
    pub fn new(blocks: usize) -> Baselines {
        Baselines { ring: vec![Baseline::default(); blocks], totals: Totals::default() }
    }

    /// Those of a block of the current batch.
    pub fn of(&self, block: u64) -> Baseline {
        self.ring[(block % self.ring.len() as u64) as usize]
    }

    /// Notes those of a block.
    pub fn set(&mut self, block: u64, baseline: Baseline) {
        let place = (block % self.ring.len() as u64) as usize;
        self.ring[place] = baseline;
    }

    /// Takes the totals of each tally in turn. One that closes its block gives the baselines of the next.
    pub fn add(&mut self, tally: &super::Tally, totals: Totals) -> Option<Baseline> {
        for (total, more) in self.totals.as_flattened_mut().iter_mut().zip(totals.as_flattened()) {
            *total += more;
        }
        let (kept, mut next) = (tally.closes?, self.of(tally.block));
        for (next, totals) in next.iter_mut().zip(std::mem::take(&mut self.totals)) {
            for gate in (0..2).filter(|&gate| kept[gate] > 0) {
                next[gate] = (totals[gate] as f64 / kept[gate] as f64) as f32;
            }
        }
        self.set(tally.block + 1, next);
        Some(next)
    }
}
