//! A pass's loads go in; the cut that follows their arrays' parts comes out, and the rows of each result.

use super::Delivery;
use super::cut::Cutter;
use crate::plan::rewrite::{all_axes, prune};
use crate::ranks::Bounds;
use isofold_graph::plan::{Affine, Pass, Stage};
use isofold_graph::tape::Op;
use isofold_types::Layout;
use std::ops::Range;

/// Each load's buffer and function.
pub(super) fn loads(stage: &Stage) -> impl Iterator<Item = (usize, &Affine)> {
    stage.tape.insts.iter().filter_map(|inst| match inst.op {
        Op::Load { buffer, at } => Some((buffer, &stage.affines[at])),
        _ => None,
    })
}

/// The buffers that a stage reads in any way.
pub(super) fn reads(stage: &Stage) -> impl Iterator<Item = usize> {
    stage.tape.insts.iter().filter_map(|inst| match inst.op {
        Op::Load { buffer, .. } | Op::Gather { buffer, .. } => Some(buffer),
        _ => None,
    })
}

/// The part of a finish that gives one operand, and the body if that needs it.
pub(super) fn finish_of(pass: &Pass, operand: usize) -> (Stage, Option<&Stage>) {
    let mut finish = pass.finish.clone();
    finish.tape.outputs = vec![finish.tape.outputs[operand]];
    let finish = prune(&finish);
    let is_reduced = finish.tape.insts.iter().any(|inst| matches!(inst.op, Op::Input(_)));
    (finish, is_reduced.then_some(&pass.body))
}

/// The lowest and highest element that a load reads.
pub(super) fn span(axes: &[usize], affine: &Affine) -> [usize; 2] {
    let reaches = || axes.iter().zip(&affine.strides).map(|(&len, &stride)| (len as i64 - 1).max(0) * stride);
    [i64::min, i64::max].map(|side| (affine.offset + reaches().map(|it| side(it, 0)).sum::<i64>()) as usize)
}

/// A load, seen along one axis of its pass: step `i` reads between `low + i * stride` and `high + i * stride`.
pub(super) struct Walk {
    steps: usize,
    pub stride: i64,
    low: i64,
    high: i64,
    /// Whether no other axis has a longer stride.
    is_outermost: bool,
}

impl Walk {
    pub fn new(axes: &[usize], axis: usize, affine: &Affine) -> Option<Walk> {
        let stride = *affine.strides.get(axis).filter(|stride| **stride != 0)?;
        let mut walk =
            Walk { steps: axes[axis], stride, low: affine.offset, high: affine.offset, is_outermost: true };
        for (_, (&len, &other)) in axes.iter().zip(&affine.strides).enumerate().filter(|(at, _)| *at != axis)
        {
            let reach = (len as i64 - 1) * other;
            (walk.low, walk.high) = (walk.low + reach.min(0), walk.high + reach.max(0));
            walk.is_outermost &= other.abs() <= stride.abs();
        }
        Some(walk)
    }

    /// Whether it goes from row to row of an array with rows of this length.
    pub fn crosses(&self, row: usize) -> bool {
        self.is_outermost && (self.steps - 1) * (self.stride.unsigned_abs() as usize) >= row
    }

    /// The steps of a rising walk that come before `from + i * stride` reaches a place.
    fn before(&self, from: i64, place: usize) -> usize {
        ((place as i64 - from).max(0) as usize).div_ceil(self.stride as usize).min(self.steps)
    }
}

/// The elements of one step along an axis, among the kept axes or the reduced ones.
pub(super) fn unit(pass: &Pass, axis: usize) -> usize {
    pass.kept.get(axis + 1..).unwrap_or_else(|| &pass.reduced[1..]).iter().product()
}

impl Cutter<'_> {
    /// The lines, or the elements of each line, cut where the first of these loads that walks along its array's rows
    /// on `axis` goes from one rank's part to the next. `axis` is the first kept or the first reduced one.
    pub fn follow<'a>(
        &self,
        pass: &Pass,
        axis: usize,
        mut loads: impl Iterator<Item = (usize, &'a Affine)>,
    ) -> Option<Bounds> {
        let axes = all_axes(pass);
        loads.find_map(|(buffer, affine)| {
            let (bounds, row) = self.bounds[buffer].as_ref().zip(self.row_lengths[buffer])?;
            let walk = Walk::new(&axes, axis, affine).filter(|walk| walk.crosses(row))?;
            // Results stay in the ranks' order, so a falling walk cannot stay with its data.
            let step = |bound: usize| match walk.stride > 0 {
                true => walk.before(walk.low, bound),
                false => (bound as u128 * walk.steps as u128 / bounds.total() as u128) as usize,
            };
            Some(bounds.moved(walk.steps, step).times(unit(pass, axis)))
        })
    }

    /// The middle of a share along `axis`, in which the loads that can keep to this rank's parts do.
    pub fn interior(&self, pass: &Pass, axis: usize, share: &Range<usize>) -> Range<usize> {
        let (axes, unit) = (all_axes(pass), unit(pass, axis));
        let own = |(buffer, affine): (usize, &Affine)| {
            let held = self.bounds[buffer].as_ref()?.of(self.placement.rank);
            let walk = Walk::new(&axes, axis, affine).filter(|walk| walk.stride > 0)?;
            Some(walk.before(walk.low, held.start) * unit..walk.before(walk.high, held.end) * unit)
        };
        let narrow = |inner: Range<usize>, own: Range<usize>| {
            Some(inner.start.max(own.start)..inner.end.min(own.end))
                .filter(|both| !both.is_empty())
                .unwrap_or(inner)
        };
        loads(&pass.body).chain(loads(&pass.finish)).filter_map(own).fold(share.clone(), narrow)
    }

    /// Where the rows of a result go. `source` is its pass and the number of its operand there, unless it is empty.
    pub fn rows_of(&self, output: usize, source: Option<(&Pass, usize)>) -> Option<Bounds> {
        let result = &self.results[output];
        let (rows, ranks) = (*result.shape.first()?, self.placement.ranks);
        match &self.placement.delivery {
            Delivery::Whole => None,
            Delivery::First => Some(Bounds::first(rows, ranks)),
            Delivery::Rows(Some(bounds)) if bounds.total() == rows => Some(bounds.clone()),
            Delivery::Rows(_) => Some(Bounds::even(rows, ranks)),
            Delivery::Natural if self.in_parts.get(output) != Some(&true) => None,
            Delivery::Natural => source
                .and_then(|(pass, operand)| self.rows_as_read(rows, pass, operand))
                .or_else(|| self.rows_alike(result))
                .or_else(|| Some(Bounds::even(rows, ranks))),
        }
    }

    /// Each row goes to the rank in whose part it starts.
    fn rows_as_read(&self, rows: usize, pass: &Pass, operand: usize) -> Option<Bounds> {
        let ((finish, body), axes) = (finish_of(pass, operand), all_axes(pass));
        let all = || body.into_iter().chain([&finish]).flat_map(loads);
        if let Some(lines) = self.follow(pass, 0, all().filter(|_| rows > 1)) {
            return Some(lines.moved(rows, |line| line.div_ceil(pass.lines() / rows)));
        }
        // All that is left of the parts' axis is one row.
        all().find_map(|(buffer, affine)| {
            let (bounds, row) = self.bounds[buffer].as_ref().zip(self.row_lengths[buffer])?;
            let [low, high] = span(&axes, affine);
            (low / row == high / row && (rows == 1 || low < high))
                .then(|| bounds.moved(rows, |bound| if bound > low { rows } else { 0 }))
        })
    }

    /// The rows of an argument with the result's shape, or else with its length.
    fn rows_alike(&self, result: &Layout) -> Option<Bounds> {
        let alike = self.placement.parts.iter().flatten().filter(|parts| parts.shape[0] == result.shape[0]);
        alike.min_by_key(|parts| parts.shape != result.shape).map(|parts| parts.rows.clone())
    }
}
