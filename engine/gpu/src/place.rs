//! A plan, and which of its buffers are on the device already, go in; a place for each buffer comes out.

use crate::emit::{Walk, tapes};
use crate::geometry::loads;
use crate::tuning::Tuning;
use isofold_graph::plan::{Plan, Role, Sink};
use isofold_graph::tape::Op;

/// Runs of host memory shorter than this are slow to pack.
const LONG_RUN_BYTES: usize = 256;
/// Small results start at multiples of this many bytes, so that packs are aligned.
const RESULT_GRAIN: usize = 16;

/// Where a buffer lies during a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// In the caller's device buffer.
    Resident,
    /// Whole, in a device buffer of the run's own.
    Device,
    /// Whole, from this byte of one buffer that holds all the small results.
    Result(usize),
    /// On the host, from where it passes through the device in slices.
    Streamed,
}

/// How the passes use a buffer.
#[derive(Clone, Default)]
struct Usage {
    /// It is gathered from or scattered to.
    at_random: bool,
    /// The elements that streaming it would pack.
    packed: usize,
    /// Some load walks it in short runs.
    scattered: bool,
}

fn usages(plan: &Plan) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); plan.buffers.len()];
    for pass in &plan.passes {
        for inst in tapes(pass).flat_map(|tape| &tape.insts) {
            if let Op::Gather { buffer, .. } = inst.op {
                usages[buffer].at_random = true;
            }
        }
        for sink in &pass.sinks {
            if let Sink::Scatter(buffer) = *sink {
                usages[buffer].at_random = true;
            }
        }
        for (stage, count) in [(&pass.body, pass.lines() * pass.line_len()), (&pass.finish, pass.lines())] {
            for (buffer, at, size) in loads(stage) {
                let [lines, elements] = Walk::both(pass, &stage.affines[at]).map(|walk| walk.axes);
                let is_long = |outer: &[(usize, i64)], inner: &[(usize, i64)]| {
                    let (len, stride) = Walk::new(outer.iter().chain(inner).copied()).inner();
                    stride == 1 && len * size >= LONG_RUN_BYTES
                };
                usages[buffer].packed = usages[buffer].packed.saturating_add(count);
                usages[buffer].scattered |= !is_long(&lines, &elements) && !is_long(&elements, &lines);
            }
        }
    }
    usages
}

/// Large host data is streamed if it is read or written once and in order, and otherwise only if it does not fit.
pub(crate) fn places(plan: &Plan, resident: &[bool], tuning: &Tuning) -> Vec<Place> {
    let usages = usages(plan);
    let mut places = vec![Place::Streamed; plan.buffers.len()];
    let mut order: Vec<usize> = (0..places.len()).collect();
    order.sort_by_key(|&number| (!usages[number].at_random, plan.buffers[number].len));
    let (mut room, mut results) = (tuning.memory, 0);
    for number in order {
        let (buffer, usage) = (&plan.buffers[number], &usages[number]);
        let is_large = buffer.bytes() > tuning.slice_bytes / 4;
        let streams_well = match buffer.role {
            Role::Input(_) => {
                usage.packed <= buffer.len && (!usage.scattered || usage.packed <= buffer.len / 8)
            }
            Role::Output(_) => true,
            Role::Temporary => false,
        };
        let fits = buffer.bytes() <= room.min(tuning.max_buffer);
        places[number] = match buffer.role {
            _ if resident.get(number) == Some(&true) => Place::Resident,
            Role::Output(_) if !usage.at_random && buffer.bytes() <= tuning.result_bytes => {
                let start = results;
                results += buffer.bytes().next_multiple_of(RESULT_GRAIN);
                Place::Result(start)
            }
            _ if usage.at_random || !is_large || (fits && !streams_well) => Place::Device,
            _ => Place::Streamed,
        };
        if places[number] == Place::Device {
            room = room.saturating_sub(buffer.bytes());
        }
    }
    places
}
