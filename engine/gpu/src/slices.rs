//! A pass and the places of its buffers go in; the size of its slices, and where each load and store finds
//! its data, come out.
//!
//! A slice is a box of lines and elements. It holds whole lines, or else 2^k tiles of each, which the promised
//! order lets us fold apart. Streamed data is staged as one dense matrix for each load or store.

use crate::emit::{Accumulator, Memory, Route, Routes, Walk};
use crate::geometry::{goes_across, loads, map_width, power_below};
use crate::place::Place;
use crate::tuning::Tuning;
use isofold_graph::plan::{Pass, Plan, Sink, Stage, TILE};
use std::ops::Range;

/// Slices start at multiples of this many lines, so that no pack straddles two.
const LINE_GRAIN: usize = 16;
/// Staged matrices start at multiples of this many bytes.
const STAGE_GRAIN: usize = 256;
/// Bounds the groups of a launch, and what a group can count.
const MAX_SLICE_ELEMENTS: usize = 1 << 31;

/// A box of lines and of elements in each.
#[derive(Clone, Debug)]
pub(crate) struct Slice {
    pub lines: Range<usize>,
    pub elements: Range<usize>,
}

/// A load from streamed data.
#[derive(Debug)]
pub(crate) struct StagedLoad {
    pub buffer: usize,
    /// Whether it is read once for each line, by the finish.
    pub per_line: bool,
    /// Where its matrix starts, in bytes.
    pub start: usize,
    /// The side, 0 for lines and 1 for elements, that numbers the matrix's rows.
    pub outer: usize,
    /// The elements from one row to the next.
    pub pitch: usize,
    /// Its route in the host's memory.
    pub offset: i64,
    pub walks: [Walk; 2],
}

/// A store to streamed data.
#[derive(Debug)]
pub(crate) struct StagedStore {
    pub buffer: usize,
    /// Where its elements start, in bytes.
    pub start: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Slicing {
    /// The lines of the pass, and of a full slice.
    all_lines: usize,
    pub lines: usize,
    /// The elements of a line, and of each line in a full slice.
    line_len: usize,
    pub span: usize,
    /// The lines in a row of a map that is walked in tiles. Its slices hold whole rows.
    pub width: Option<usize>,
    pub loads: Vec<StagedLoad>,
    pub stores: Vec<StagedStore>,
    /// The sizes of the staging buffers.
    pub in_bytes: usize,
    pub out_bytes: usize,
    pub routes: Routes,
}

impl Slicing {
    pub fn new(plan: &Plan, pass: &Pass, places: &[Place], tuning: &Tuning) -> Slicing {
        let (lines, span) = slice_size(plan, pass, places, goes_across(pass), tuning);
        let width = map_width(pass, tuning).filter(|&width| 4 * width <= lines);
        let lines = width.map_or(lines, |width| lines / width * width);
        let mut slicing = Slicing {
            all_lines: pass.lines(),
            lines,
            line_len: pass.line_len(),
            span,
            width,
            ..Slicing::default()
        };
        slicing.routes.body = slicing.route_stage(pass, &pass.body, false, places);
        slicing.routes.finish = slicing.route_stage(pass, &pass.finish, true, places);
        for &(Sink::Store(buffer) | Sink::Scatter(buffer)) in &pass.sinks {
            let walks = [Walk { axes: vec![(lines, 1)] }, Walk::new([])];
            let mut route = Route { memory: Some(Memory::Buffer(buffer)), offset: 0, walks };
            let size = plan.buffers[buffer].dtype.size();
            if let Place::Result(start) = places[buffer] {
                (route.memory, route.offset) = (Some(Memory::Results), (start / size) as i64);
            } else if places[buffer] == Place::Streamed {
                let start = slicing.out_bytes;
                (route.memory, route.offset) = (Some(Memory::StagedOut), (start / size) as i64);
                slicing.stores.push(StagedStore { buffer, start });
                slicing.out_bytes += (lines * size).next_multiple_of(STAGE_GRAIN);
            }
            slicing.routes.sinks.push(route);
        }
        slicing
    }

    fn route_stage(&mut self, pass: &Pass, stage: &Stage, per_line: bool, places: &[Place]) -> Vec<Route> {
        let direct = |affine| Route { memory: None, offset: 0, walks: Walk::both(pass, affine) };
        let mut routes: Vec<Route> =
            stage.affines.iter().map(|affine| Route { offset: affine.offset, ..direct(affine) }).collect();
        for (buffer, at, size) in loads(stage) {
            let route = &mut routes[at];
            if places[buffer] != Place::Streamed {
                route.memory = Some(Memory::Buffer(buffer));
                continue;
            }
            // The matrix keeps the host's order, so that packing copies long runs.
            let shape = [self.lines, if per_line { 1 } else { self.span }];
            let [line_step, element_step] =
                route.walks.each_ref().map(|walk| walk.inner().1.unsigned_abs().wrapping_sub(1));
            let outer = usize::from(shape[1] == 1 || (shape[0] > 1 && line_step < element_step));
            let (start, pitch) = (self.in_bytes, shape[1 - outer]);
            let walk = |side: usize| Walk::new([(shape[side], if side == outer { pitch as i64 } else { 1 })]);
            let staged = Route {
                memory: Some(Memory::StagedIn),
                offset: (start / size) as i64,
                walks: [walk(0), walk(1)],
            };
            let Route { offset, walks, .. } = std::mem::replace(route, staged);
            self.loads.push(StagedLoad { buffer, per_line, start, outer, pitch, offset, walks });
            self.in_bytes += (shape[0] * shape[1] * size).next_multiple_of(STAGE_GRAIN);
        }
        routes
    }

    /// The slices that each line is cut into.
    pub fn spans(&self) -> usize {
        self.line_len.div_ceil(self.span)
    }

    pub fn count(&self) -> usize {
        self.all_lines.div_ceil(self.lines) * self.spans()
    }

    /// The slices of one run of lines are neighbours.
    pub fn slice(&self, number: usize) -> Slice {
        let range = |index: usize, len: usize, end: usize| index * len..((index + 1) * len).min(end);
        Slice {
            lines: range(number / self.spans(), self.lines, self.all_lines),
            elements: range(number % self.spans(), self.span, self.line_len),
        }
    }

    /// Whether this slice completes its lines.
    pub fn finishes(&self, slice: &Slice) -> bool {
        slice.elements.end == self.line_len
    }
}

/// The lines of a full slice, and the elements of each.
fn slice_size(plan: &Plan, pass: &Pass, places: &[Place], across: bool, tuning: &Tuning) -> (usize, usize) {
    let staged =
        |buffer: usize| if places[buffer] == Place::Streamed { plan.buffers[buffer].dtype.size() } else { 0 };
    let staged_loads = |stage| loads(stage).map(|(buffer, ..)| staged(buffer)).sum::<usize>();
    let stores: usize =
        pass.sinks.iter().map(|&(Sink::Store(buffer) | Sink::Scatter(buffer))| staged(buffer)).sum();
    let within = |budget: usize, each: usize| budget.checked_div(each).unwrap_or(usize::MAX);
    let launch_limit = |stage: &Stage| within(tuning.launch_work, stage.tape.cost()).max(tuning.threads);
    let accumulator = Accumulator::new(pass);

    // A part stands for at least this many elements.
    let part = if across { 256 } else { TILE };
    let max_elements = within(tuning.slice_bytes, staged_loads(&pass.body))
        .min(launch_limit(&pass.body))
        .min((tuning.scratch_bytes / accumulator.bytes()).saturating_mul(part))
        .min(MAX_SLICE_ELEMENTS);
    let max_lines = within(tuning.slice_bytes, staged_loads(&pass.finish).max(stores))
        .min(launch_limit(&pass.finish))
        .min(within(tuning.scratch_bytes, 8 * accumulator.line_digits));

    let (all_lines, len) = (pass.lines(), pass.line_len());
    let grained =
        |lines: usize| if lines >= all_lines { all_lines } else { (lines / LINE_GRAIN).max(1) * LINE_GRAIN };
    let least_lines = if across { grained(max_lines.min(max_elements / TILE)).min(all_lines) } else { 1 };
    let span = if len * least_lines <= max_elements {
        len
    } else {
        power_below(max_elements / least_lines).max(TILE).min(len)
    };
    let lines = (max_elements / span).min(max_lines);
    // A thread has one line only where lines are as long as a tile.
    let lines = if across || span < TILE { grained(lines) } else { lines.max(1) };
    (lines.min(all_lines), span)
}
