//! The states under up to 32 frames go in; which of the frames each gate has a share in comes out.

use crate::backend::{Job, LOST};

/// For each gate, a bit for each frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Masks {
    /// It keeps some of the frame's samples; or, once the planner has finished, the frame needs a transform.
    pub live: [u32; 2],
    /// It keeps them all.
    pub whole: [u32; 2],
}

/// The bits below `count`, which is at most 32.
pub(super) fn below(count: usize) -> u32 {
    ((1u64 << count) - 1) as u32
}

/// Remembers its last answer, since a diode is either steady for long or repeats itself.
#[derive(Default)]
pub(super) struct Masker {
    states: Vec<u8>,
    offset_and_frames: (usize, usize),
    masks: Masks,
}

impl Masker {
    /// For frames that start `offset` samples into the first of these steps, and end in the last.
    #[inline]
    pub fn masks(&mut self, job: &Job, states: &[u8], offset: usize, frames: usize) -> Masks {
        if self.offset_and_frames != (offset, frames) || self.states != states {
            self.states.clear();
            self.states.extend_from_slice(states);
            self.offset_and_frames = (offset, frames);
            self.masks = work_out(job, states, offset, frames);
        }
        self.masks
    }
}

fn work_out(job: &Job, states: &[u8], offset: usize, frames: usize) -> Masks {
    // For each state, the frames that read any of it.
    let (mut touched, mut start) = ([0; 3], 0);
    let (mut begun, mut ended) = (0, 0);
    for stretch in states.chunk_by(u8::eq) {
        let end = start + stretch.len() * job.step_samples;
        while begun < frames && offset + begun * job.length < end {
            begun += 1;
        }
        while ended < frames && offset + ended * job.length + job.span() <= start {
            ended += 1;
        }
        touched[usize::from(stretch[0])] |= below(begun) & !below(ended);
        start = end;
    }
    let whole = [0, 1].map(|gate| touched[gate] & !touched[1 - gate] & !touched[usize::from(LOST)]);
    Masks { live: [touched[0], touched[1]], whole }
}
