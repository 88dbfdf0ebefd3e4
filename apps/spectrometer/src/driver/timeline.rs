//! Each block's side words go in; the state of each step, and the counts over any stretch, come out.

use crate::backend::{Job, LOST};
use crate::{Heaps, Totals};
use fearless_simd::{Level, dispatch};
use std::collections::VecDeque;
use std::ops::Range;

/// Bits 32 to 47 of a side word count the saturated samples.
const SATURATION: u64 = 0xFFFF << 32;

/// A kept step with saturated samples.
#[derive(Clone, Copy)]
pub(super) struct Saturation {
    /// The step's first sample.
    pub sample: u64,
    pub gate: u8,
    pub count: u32,
}

/// What is known of the steps that frames have yet to read. A plain recording leaves it empty.
pub(super) struct Timeline {
    step_samples: u64,
    polarisations: usize,
    level: Level,
    first_step: u64,
    states: Vec<u8>,
    first_block: u64,
    /// The samples that each gate keeps in each block.
    kept: VecDeque<[u64; 2]>,
    saturations: VecDeque<Saturation>,
    /// The first sample that each gate has kept, or `u64::MAX`.
    pub first_kept: [u64; 2],
    /// Of which the heaps and the saturated samples are counted here.
    pub totals: Totals,
}

impl Timeline {
    pub fn new(job: &Job) -> Timeline {
        Timeline {
            step_samples: job.step_samples as u64,
            polarisations: job.polarisations,
            level: Level::new(),
            first_step: 0,
            states: Vec::new(),
            first_block: 0,
            kept: VecDeque::new(),
            saturations: VecDeque::new(),
            first_kept: [u64::MAX; 2],
            totals: Totals::default(),
        }
    }

    /// Adds the steps of a block.
    pub fn push(&mut self, heaps: &Heaps, words: &[u8]) {
        let old = self.states.len();
        // Constant strides let the usual layouts be read with vectors.
        match (self.polarisations, heaps.side_words) {
            (1, 1) => dispatch!(self.level, _ => self.read(heaps, words, 1, 1)),
            (2, 1) => dispatch!(self.level, _ => self.read(heaps, words, 2, 1)),
            (polarisations, side_words) => self.read(heaps, words, polarisations, side_words),
        }
        let new = &self.states[old..];
        let kept = count(new).map(|steps| steps * self.step_samples);
        for (gate, first) in self.first_kept.iter_mut().enumerate() {
            if kept[gate] > 0 && *first == u64::MAX {
                let before = new.iter().take_while(|&&state| usize::from(state) != gate).count();
                *first = (self.first_step + (old + before) as u64) * self.step_samples;
            }
        }
        self.kept.push_back(kept);
        self.totals.heaps += (new.len() * self.polarisations) as u64;
    }

    #[inline(always)]
    fn read(&mut self, heaps: &Heaps, words: &[u8], polarisations: usize, side_words: usize) {
        /// So many steps are searched at once for the rare flags.
        const STEPS: usize = 128;
        let Heaps { gate_bit, lost_bit, .. } = *heaps;
        let (selected, stride) = (heaps.selected_word % side_words, polarisations * side_words);
        let of_step = |step: &[[u8; 8]]| {
            let word = |polarisation: usize| u64::from_le_bytes(step[polarisation * side_words + selected]);
            [word(0), if polarisations == 2 { word(1) } else { 0 }]
        };
        for chunk in words.as_chunks::<8>().0.chunks(STEPS * stride) {
            let (old, mut any) = (self.states.len(), 0);
            self.states.resize(old + chunk.len() / stride, 0);
            for (state, [x, y]) in self.states[old..].iter_mut().zip(chunk.chunks_exact(stride).map(of_step))
            {
                *state = ((x | y) >> gate_bit) as u8 & 1;
                any |= x | y;
            }
            if any & (SATURATION | 1 << lost_bit) == 0 {
                continue;
            }
            for (at, [x, y]) in (old..).zip(chunk.chunks_exact(stride).map(of_step)) {
                let lost = (x >> lost_bit & 1) + (y >> lost_bit & 1);
                let count = (((x & SATURATION) + (y & SATURATION)) >> 32) as u32;
                if lost > 0 {
                    self.states[at] = LOST;
                    self.totals.lost_heaps += lost;
                } else if count > 0 {
                    let sample = (self.first_step + at as u64) * self.step_samples;
                    self.saturations.push_back(Saturation { sample, gate: self.states[at], count });
                    self.totals.saturated += u64::from(count);
                }
            }
        }
    }

    /// Lets go of what lies before this step, which is in this block.
    pub fn forget(&mut self, step: u64, block: u64) {
        let dead = (step - self.first_step) as usize;
        if 2 * dead >= self.states.len() {
            self.states.drain(..dead);
            self.first_step = step;
        }
        self.kept.drain(..(block - self.first_block) as usize);
        self.first_block = block;
    }

    pub fn states(&self, steps: Range<u64>) -> &[u8] {
        &self.states[(steps.start - self.first_step) as usize..(steps.end - self.first_step) as usize]
    }

    /// The samples that each gate keeps in a block.
    pub fn kept_in_block(&self, block: u64) -> [u64; 2] {
        self.kept[(block - self.first_block) as usize]
    }

    /// How many of these samples each gate keeps. There is at least one.
    pub fn kept_in(&self, samples: Range<u64>) -> [u64; 2] {
        let size = self.step_samples;
        let steps = samples.start / size..samples.end.div_ceil(size);
        let states = self.states(steps.clone());
        let [off, on] = count(states);
        let mut kept = [off * size, on * size, u64::MAX];
        kept[usize::from(states[0])] -= samples.start - steps.start * size;
        kept[usize::from(states[states.len() - 1])] -= steps.end * size - samples.end;
        [kept[0], kept[1]]
    }

    /// Removes the next saturated step, if it starts before this sample.
    pub fn saturation_before(&mut self, sample: u64) -> Option<Saturation> {
        self.saturations.front().filter(|next| next.sample < sample)?;
        self.saturations.pop_front()
    }
}

/// The steps of each gate.
fn count(states: &[u8]) -> [u64; 2] {
    // Counts that fit a byte are made many at a time.
    let of = |gate: u8, chunk: &[u8]| chunk.iter().fold(0u8, |sum, &state| sum + u8::from(state == gate));
    [0, 1].map(|gate| states.chunks(128).map(|chunk| u64::from(of(gate, chunk))).sum())
}
