//! The traced array's methods that make, rearrange, gather, scatter or loop.

use super::trace::{call, lambda, literal, node, push, tuple, unpack};
use super::{Expr, Literal, Operand, Syntax};
use isofold_types::DType;

impl Expr {
    /// The `i64`s from 0 up to `len`. Like all that follow from positions alone, they are never stored.
    pub fn arange(len: impl Operand) -> Expr {
        call("arange", &[len.expr()], &[])
    }

    /// `len` uniform values, in [0, 1) for a float, from Philox4x32-10 on each element's position.
    pub fn random(len: impl Operand, seed: impl Operand, dtype: DType) -> Expr {
        call("random", &[len.expr(), seed.expr(), literal(Literal::DType(dtype))], &[])
    }

    /// Each element's number in C order, as an `i64`.
    pub fn position(self) -> Expr {
        call("position", &[self], &[])
    }

    /// Each element's coordinate along an axis, as an `i64`.
    pub fn coordinate(self, axis: isize) -> Expr {
        call("position", &[self, axis.expr()], &[])
    }

    /// In a stencil, each cell's neighbour at this offset, which has an entry for each axis of the grid.
    pub fn at<const N: usize>(self, offset: [isize; N]) -> Expr {
        call("#at", &[self, tuple(offset.map(Operand::expr))], &[])
    }

    /// In a stencil, the sum of each cell's neighbours times these weights, whose middle one is the cell's own.
    pub fn correlate(self, weights: Expr) -> Expr {
        call("correlate", &[self, weights], &[])
    }

    /// Whether each element's number in C order is among these.
    pub fn listed(self, indices: Expr) -> Expr {
        call("listed", &[self, indices], &[])
    }

    /// The number of elements.
    pub fn size(self) -> Expr {
        call("size", &[self], &[])
    }

    /// The length of an axis.
    pub fn len_of(self, axis: isize) -> Expr {
        call("#index", &[call("shape", &[self], &[]), tuple([axis.expr()])], &[])
    }

    /// A view with another shape, in which one length may be -1.
    pub fn reshape(self, shape: impl IntoIterator<Item = impl Operand>) -> Expr {
        call("reshape", &[self, tuple(shape.into_iter().map(Operand::expr))], &[])
    }

    /// A view with one axis.
    pub fn ravel(self) -> Expr {
        call("ravel", &[self], &[])
    }

    /// A view with the axes in reverse order.
    pub fn t(self) -> Expr {
        call("transpose", &[self], &[])
    }

    /// A view whose axis `i` is this array's axis `order[i]`.
    pub fn permute(self, order: &[isize]) -> Expr {
        call("transpose", &[self, tuple(order.iter().map(|axis| axis.expr()))], &[])
    }

    /// A view with a new axis of length 1.
    pub fn expand_dims(self, axis: isize) -> Expr {
        call("expand_dims", &[self, axis.expr()], &[])
    }

    /// A view from `start` up to `stop` along an axis. As in Python, a negative number counts from the end, and
    /// `None` leaves an end open.
    pub fn slice(self, axis: isize, start: impl Into<Option<isize>>, stop: impl Into<Option<isize>>) -> Expr {
        self.subscript(axis, [start.into(), stop.into(), None])
    }

    /// A view of every `step`-th element along an axis; from the last backwards if it is negative.
    pub fn step_by(self, axis: isize, step: isize) -> Expr {
        self.subscript(axis, [None, None, Some(step)])
    }

    fn subscript(self, axis: isize, parts: [Option<isize>; 3]) -> Expr {
        let slice = push(Syntax::Slice(parts.map(|part| part.map(|part| node(part.expr())))));
        let swap = |x: Expr| call("swapaxes", &[x, 0.expr(), axis.expr()], &[]);
        swap(call("#index", &[swap(self), tuple([slice])], &[]))
    }

    /// The elements with these numbers in C order. A negative one counts from the end, and one out of range is an
    /// error unless [`select`](Self::select) discards it.
    pub fn take(self, indices: impl Operand) -> Expr {
        call("take", &[self, indices.expr()], &[])
    }

    /// Like [`take`](Self::take), but an index out of range gives the element at the nearer end, so nothing is checked.
    pub fn take_clipped(self, indices: impl Operand) -> Expr {
        call("take", &[self, indices.expr()], &[("mode", literal(Literal::Text("clip".into())))])
    }

    /// Like [`take`](Self::take), along one axis.
    pub fn take_along(self, axis: isize, indices: impl Operand) -> Expr {
        call("take", &[self, indices.expr(), axis.expr()], &[])
    }

    /// `len` sums, to which each integer weight is added at the index that this array gives it.
    pub fn scatter_add(self, weights: impl Operand, len: impl Operand) -> Expr {
        call("scatter_add", &[self, weights.expr(), len.expr()], &[])
    }

    /// How often each integer from 0 to the greatest occurs.
    pub fn bincount(self) -> Expr {
        call("bincount", &[self], &[])
    }

    /// The counts in `bins` equal bins from `low` to `high`, and the bins' edges.
    pub fn histogram(self, bins: impl Operand, low: impl Operand, high: impl Operand) -> (Expr, Expr) {
        unpack(call("histogram", &[self, bins.expr(), tuple([low.expr(), high.expr()])], &[])).into()
    }

    /// NumPy's `dot`, summed in the promised order.
    pub fn dot(self, other: Expr) -> Expr {
        call("dot", &[self, other], &[])
    }

    /// Applies `step` to each element `rounds` times. It gets the round's number and the variables.
    pub fn repeat<const N: usize>(
        rounds: impl Operand,
        start: [Expr; N],
        step: impl FnOnce(Expr, [Expr; N]) -> [Expr; N],
    ) -> [Expr; N] {
        let step = of_round(|round, vars| tuple(step(round, vars)));
        unpack(call("loop", &[rounds.expr(), step, tuple(start), literal(Literal::None)], &[]))
    }

    /// Like [`repeat`](Self::repeat), but an element stops before the first round in which `condition` fails.
    pub fn repeat_while<const N: usize>(
        rounds: impl Operand,
        start: [Expr; N],
        condition: impl FnOnce(Expr, [Expr; N]) -> Expr,
        step: impl FnOnce(Expr, [Expr; N]) -> [Expr; N],
    ) -> [Expr; N] {
        let step = of_round(|round, vars| tuple(step(round, vars)));
        unpack(call("loop", &[rounds.expr(), step, tuple(start), of_round(condition)], &[]))
    }
}

fn of_round<const N: usize>(body: impl FnOnce(Expr, [Expr; N]) -> Expr) -> Expr {
    lambda(N + 1, |all| body(all[0], std::array::from_fn(|i| all[i + 1])))
}
