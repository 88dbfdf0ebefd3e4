//! How an affine function moves over some axes. A range of elements goes in, and strided boxes come out.

use isofold_simd::Dim;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub len: usize,
    pub stride: i64,
    /// The elements of one step: the product of the later lengths.
    pub span: usize,
}

/// Elements numbered in C order, over as few axes as the function allows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Walk {
    pub axes: Vec<Axis>,
}

/// Where a box starts: in the source, and in the block.
pub(crate) type Corner = (i64, usize);

impl Walk {
    pub fn new(lens: &[usize], strides: &[i64]) -> Walk {
        let (mut axes, mut span) = (Vec::<Axis>::new(), 1);
        for (&len, &stride) in lens.iter().zip(strides).rev() {
            match axes.last_mut() {
                Some(inner) if inner.stride.checked_mul(inner.len as i64) == Some(stride) => inner.len *= len,
                _ => axes.push(Axis { len, stride, span }),
            }
            span *= len;
        }
        axes.reverse();
        Walk { axes }
    }

    /// The first element from which the positions are those from `element` on.
    pub fn phase(&self, element: usize) -> usize {
        match self.axes.first() {
            Some(outer) if outer.stride == 0 => element % outer.span,
            _ => element,
        }
    }

    pub fn position(&self, mut element: usize) -> i64 {
        let Some((inner, outer)) = self.axes.split_last() else { return 0 };
        let mut position = 0;
        for axis in outer {
            position += (element / axis.span) as i64 * axis.stride;
            element %= axis.span;
        }
        position + element as i64 * inner.stride
    }

    /// The position of the range's first element, if each of the others is `step` beyond the one before.
    pub fn run(&self, range: &Range<usize>, step: usize) -> Option<i64> {
        let Some((inner, outer)) = self.axes.split_last() else { return Some(0) };
        let (mut element, mut position) = (range.start, 0);
        for axis in outer {
            position += (element / axis.span) as i64 * axis.stride;
            element %= axis.span;
        }
        let even = range.len() == 1 || (inner.stride == step as i64 && element + range.len() <= inner.len);
        even.then(|| position + element as i64 * inner.stride)
    }

    /// Cuts a range into boxes, for a block in which each element takes `unit` places. `visit` sees each box's
    /// axes added to `dims`.
    pub fn boxes(
        &self,
        range: Range<usize>,
        unit: usize,
        corner: Corner,
        dims: &mut Vec<Dim>,
        visit: &mut dyn FnMut(Corner, &mut Vec<Dim>),
    ) {
        split(&self.axes, range, unit, corner, dims, visit);
    }
}

/// A range is the end of one step of the first axis, some whole steps, and the start of another.
fn split(
    axes: &[Axis],
    range: Range<usize>,
    unit: usize,
    corner: Corner,
    dims: &mut Vec<Dim>,
    visit: &mut dyn FnMut(Corner, &mut Vec<Dim>),
) {
    let Some((axis, rest)) = axes.split_first() else { return visit(corner, dims) };
    let corner_at = |step: usize, element: usize| {
        (
            corner.0.wrapping_add(axis.stride.wrapping_mul(step as i64)),
            corner.1 + (element - range.start) * unit,
        )
    };
    let whole = range.start.div_ceil(axis.span)..range.end / axis.span;
    let head = range.start..range.end.min(whole.start * axis.span);
    let tail = head.end.max(whole.end * axis.span)..range.end;
    if !whole.is_empty() {
        let before = dims.len();
        let dim = |axis: &Axis, len| Dim { len, from: axis.stride, to: axis.span * unit };
        dims.push(dim(axis, whole.len()));
        dims.extend(rest.iter().map(|axis| dim(axis, axis.len)));
        visit(corner_at(whole.start, head.end), dims);
        dims.truncate(before);
    }
    for part in [head, tail].into_iter().filter(|part| !part.is_empty()) {
        let (step, first) = (part.start / axis.span, part.start % axis.span);
        split(rest, first..first + part.len(), unit, corner_at(step, part.start), dims, visit);
    }
}
