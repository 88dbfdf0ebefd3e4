//! Which element of a node a pass needs, as a function of the pass's own coordinates.

use crate::plan::Affine;
use crate::tape::Value;
use isofold_types::dense_strides;

/// One integer: an affine function of the pass's coordinates, plus a value on the tape if that is not enough.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub affine: Affine,
    pub extra: Option<Value>,
}

/// One element of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Location {
    /// A coordinate for each axis.
    Axes(Vec<Place>),
    /// Its number in C order.
    Flat(Place),
}

impl Place {
    /// A constant, in a pass with this many axes.
    pub fn fixed(offset: i64, axes: usize) -> Place {
        Place { affine: Affine { offset, strides: vec![0; axes] }, extra: None }
    }

    /// The pass's own coordinate along an axis.
    pub fn coordinate(axis: usize, axes: usize) -> Place {
        let mut place = Place::fixed(0, axes);
        place.affine.strides[axis] = 1;
        place
    }

    /// The number, in C order, of the pass's own element.
    pub fn numbering(lengths: &[usize]) -> Place {
        Place {
            affine: Affine { offset: 0, strides: dense_strides(lengths).iter().map(|&s| s as i64).collect() },
            extra: None,
        }
    }

    /// The coordinates in `shape` of the element with this number, if they too are affine.
    ///
    /// They are if the offset and each stride can be written as digits whose sums never carry.
    pub fn split(&self, shape: &[usize], lengths: &[usize]) -> Option<Vec<Place>> {
        if self.extra.is_some() {
            return None;
        }
        let Affine { offset, strides } = &self.affine;
        let coordinate = |(&len, unit): (&usize, isize)| {
            let digit = |number: i64| number / unit as i64 % len as i64;
            let affine = Affine {
                offset: digit(*offset),
                strides: strides.iter().map(|&stride| digit(stride)).collect(),
            };
            let reaches = affine
                .strides
                .iter()
                .zip(lengths)
                .map(|(&stride, &len)| i128::from(stride) * (len as i128 - 1));
            let start = i128::from(affine.offset);
            let (low, high) =
                reaches.fold((start, start), |(low, high), reach| (low + reach.min(0), high + reach.max(0)));
            (low >= 0 && high < len as i128).then_some(Place { affine, extra: None })
        };
        shape.iter().zip(dense_strides(shape)).map(coordinate).collect()
    }
}

/// Joins each pair of neighbouring axes that every affine function steps through as one.
/// `lengths` are the functions' axes from `first` on.
pub(super) fn merge_axes(lengths: &mut Vec<usize>, first: usize, affines: &mut [&mut Affine]) {
    for axis in (1..lengths.len()).rev() {
        let (outer, inner) = (first + axis - 1, first + axis);
        if affines.iter().all(|affine| {
            Some(affine.strides[outer]) == affine.strides[inner].checked_mul(lengths[axis] as i64)
        }) {
            lengths[axis - 1] *= lengths.remove(axis);
            for affine in &mut *affines {
                affine.strides.remove(outer);
            }
        }
    }
}
