//! A handle on a typed node, with the operations that make new ones.

use super::{Axis, Graph, Id, Kind, Node, Reducer, common_shape, ids};
use crate::plan::Fold;
use crate::tape::{Binary, Op, Unary, cast};
use isofold_types::{DType, Scalar};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(crate) struct Tensor<'g> {
    pub graph: &'g Graph,
    pub id: Id,
}

impl<'g> Tensor<'g> {
    fn read<T>(self, get: impl FnOnce(&Node) -> T) -> T {
        get(&self.graph.nodes.borrow()[self.id.0])
    }

    pub fn kind(self) -> Kind {
        self.read(|node| node.kind.clone())
    }

    pub fn dtype(self) -> DType {
        self.read(|node| node.dtype)
    }

    pub fn shape(self) -> Arc<[usize]> {
        self.read(|node| node.shape.clone())
    }

    pub fn ndim(self) -> usize {
        self.read(|node| node.shape.len())
    }

    pub fn size(self) -> usize {
        self.read(Node::size)
    }

    /// The value, if it is the same whatever the arguments.
    pub fn literal(self) -> Option<Scalar> {
        self.read(|node| node.known.filter(|_| matches!(node.kind, Kind::Map(Op::Const(_)))))
    }

    /// Whether the host can work it out without reading an array.
    pub fn is_known(self) -> bool {
        self.read(|node| node.known.is_some())
    }

    /// The value, if the host knows it. The plan then holds only while it stays the same.
    pub fn pin(self) -> Option<Scalar> {
        let known = self.read(|node| node.known)?;
        if self.literal().is_none() {
            self.graph.guards.borrow_mut().push(self.id);
        }
        Some(known)
    }

    /// Whether it depends on a variable of a loop or a custom fold.
    pub fn varies(self) -> bool {
        self.read(|node| !node.free.is_empty())
    }

    /// A pure instruction whose operands are nodes of this graph.
    pub fn map(self, op: Op, dtype: DType) -> Tensor<'g> {
        let operands: Vec<Tensor> = op.operands().into_iter().map(|id| self.graph.tensor(id)).collect();
        if operands.iter().all(|operand| operand.literal().is_some()) {
            return self
                .graph
                .constant(op.eval(dtype, &|id| self.graph.tensor(id).literal().expect("a literal")));
        }
        self.graph.add(Kind::Map(op), dtype, &common_shape(&operands))
    }

    /// A constant of this type.
    pub fn lit(self, value: f64) -> Tensor<'g> {
        self.graph.constant(cast(Scalar::new(value), self.dtype()))
    }

    pub fn unary(self, op: Unary) -> Tensor<'g> {
        self.map(Op::Unary(op, self.id), self.dtype())
    }

    pub fn binary(self, op: Binary, other: Tensor<'g>) -> Tensor<'g> {
        debug_assert_eq!(self.dtype(), other.dtype(), "{op:?}");
        let (a, b) =
            if op.commutes() && other.id < self.id { (other.id, self.id) } else { (self.id, other.id) };
        self.map(Op::Binary(op, a, b), if op.compares() { DType::Bool } else { self.dtype() })
    }

    pub fn less(self, other: Tensor<'g>) -> Tensor<'g> {
        self.binary(Binary::Lt, other)
    }

    pub fn at_most(self, other: Tensor<'g>) -> Tensor<'g> {
        self.binary(Binary::Le, other)
    }

    pub fn equal(self, other: Tensor<'g>) -> Tensor<'g> {
        self.binary(Binary::Eq, other)
    }

    pub fn differs(self, other: Tensor<'g>) -> Tensor<'g> {
        self.binary(Binary::Ne, other)
    }

    pub fn is_negative(self) -> Tensor<'g> {
        self.less(self.lit(0.0))
    }

    /// `yes` where this bool holds, and `no` elsewhere.
    pub fn select(self, yes: Tensor<'g>, no: Tensor<'g>) -> Tensor<'g> {
        debug_assert_eq!((self.dtype(), yes.dtype()), (DType::Bool, no.dtype()));
        self.map(Op::Select(self.id, yes.id, no.id), yes.dtype())
    }

    pub fn cast(self, dtype: DType) -> Tensor<'g> {
        match dtype {
            _ if dtype == self.dtype() => self,
            DType::Bool => self.differs(self.lit(0.0)),
            _ => self.map(Op::Cast(self.id), dtype),
        }
    }

    /// The same bits as another type, a NaN's being the canonical ones.
    pub fn bitcast(self, dtype: DType) -> Tensor<'g> {
        match self.dtype() {
            from if from == dtype => self,
            from if from.is_float() => self.map(Op::Bitcast(self.unary(Unary::Canonical).id), dtype),
            _ => self.map(Op::Bitcast(self.id), dtype),
        }
    }

    /// A view of this shape, with an entry in `axes` for each axis of `self`.
    pub fn view(self, axes: Vec<Axis>, shape: &[usize]) -> Tensor<'g> {
        let straight =
            axes.iter().enumerate().all(|(i, axis)| *axis == Axis { start: 0, step: 1, along: Some(i) });
        if straight && *self.shape() == *shape {
            self
        } else {
            self.graph.add(Kind::View(self.id, axes), self.dtype(), shape)
        }
    }

    pub fn broadcast(self, shape: &[usize]) -> Tensor<'g> {
        let own = self.shape();
        let axis = |(&len, i)| Axis { start: 0, step: 1, along: (len == shape[i]).then_some(i) };
        self.view(own.iter().zip(shape.len() - own.len()..).map(axis).collect(), shape)
    }

    /// The view whose axis `i` is this one's axis `order[i]`.
    pub fn permute(self, order: &[usize]) -> Tensor<'g> {
        let axis = |own| Axis { start: 0, step: 1, along: order.iter().position(|&axis| axis == own) };
        let shape = self.shape();
        self.view(
            (0..order.len()).map(axis).collect(),
            &order.iter().map(|&axis| shape[axis]).collect::<Vec<_>>(),
        )
    }

    pub fn reshape(self, shape: &[usize]) -> Tensor<'g> {
        let source = self.unshaped();
        if *source.shape() == *shape {
            source
        } else {
            self.graph.add(Kind::Reshape(source.id), self.dtype(), shape)
        }
    }

    pub fn ravel(self) -> Tensor<'g> {
        self.reshape(&[self.size()])
    }

    /// The same elements in the shape that they were computed in, where they are cheapest to walk.
    pub fn unshaped(self) -> Tensor<'g> {
        if let Kind::Reshape(source) = self.kind() { self.graph.tensor(source) } else { self }
    }

    /// See [`Kind::Take`].
    pub fn take(self, axis: usize, indices: &[Tensor<'g>]) -> Tensor<'g> {
        let own = self.shape();
        let shape = [&own[..axis], &common_shape(indices), &own[axis + indices.len()..]].concat();
        self.graph.add(Kind::Take { source: self.id, axis, indices: ids(indices) }, self.dtype(), &shape)
    }

    /// Folds along the marked axes, which hold one element or more.
    pub fn fold(self, fold: Fold, reduced: &[bool]) -> Tensor<'g> {
        Tensor::fold_tuple(&[self], Reducer::Known(fold), reduced)[0]
    }

    /// Folds tensors of one shape along the marked axes, which hold one element or more.
    pub fn fold_tuple(operands: &[Tensor<'g>], fold: Reducer, reduced: &[bool]) -> Vec<Tensor<'g>> {
        let (graph, shape) = (operands[0].graph, operands[0].shape());
        let kept: Vec<usize> =
            shape.iter().zip(reduced).filter(|(_, reduced)| !**reduced).map(|(&len, _)| len).collect();
        let places = matches!(fold, Reducer::Known(Fold::ArgMin | Fold::ArgMax));
        if kept.iter().product::<usize>() == operands[0].size() {
            let alone = |&operand: &Tensor<'g>| match fold {
                // The select keeps the operand's faults.
                _ if places => operand.equal(operand).select(graph.size(0), graph.size(0)),
                Reducer::Known(Fold::Exact) => operand + operand.lit(0.0),
                _ => operand,
            };
            return operands.iter().map(|operand| alone(operand).reshape(&kept)).collect();
        }
        let (operands, reduced) = match operands {
            [only] if kept.is_empty() => (vec![only.unshaped()], vec![true; only.unshaped().ndim()]),
            _ => (operands.to_vec(), reduced.to_vec()),
        };
        let tuple = graph.add(Kind::Reduce { fold, operands: ids(&operands), reduced }, DType::Bool, &kept);
        let dtype = |operand: &Tensor| if places { DType::I64 } else { operand.dtype() };
        operands
            .iter()
            .enumerate()
            .map(|(i, operand)| graph.add(Kind::Member(tuple.id, i), dtype(operand), &kept))
            .collect()
    }

    /// The sums of `weight` in `bins` bins. See [`Kind::Scatter`].
    pub fn scatter(self, weight: Tensor<'g>, bins: usize) -> Tensor<'g> {
        if self.size() == 0 || bins == 0 {
            return self.lit(0.0).broadcast(&[bins]);
        }
        let weight = weight.broadcast(&self.shape());
        self.graph.add(Kind::Scatter { index: self.id, weight: weight.id }, DType::I64, &[bins])
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<'g> $operator for Tensor<'g> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl Neg for Tensor<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl Not for Tensor<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
