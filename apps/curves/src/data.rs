//! Bits, indices or scalars, wherever they lie.

use crate::{Error, Result, Scalar};
use isofold::{Array, DType};
use std::borrow::Cow;

/// Bits, indices or scalars: a slice, array or vector of `u8`, `u32`, `u64` or [`Scalar`], or an [`Array`] of those
/// integers. An `Array` on the table's GPU is used where it lies.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a>(Source<'a>);

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Slice(DType, &'a [u8]),
    Array(&'a Array),
}

macro_rules! from_slices {
    ($($element:ty => $dtype:ident),+) => {$(
        impl<'a> From<&'a [$element]> for Data<'a> {
            fn from(slice: &'a [$element]) -> Self {
                Data(Source::Slice(DType::$dtype, bytemuck::cast_slice(slice)))
            }
        }

        impl<'a, const LEN: usize> From<&'a [$element; LEN]> for Data<'a> {
            fn from(array: &'a [$element; LEN]) -> Self {
                array[..].into()
            }
        }

        impl<'a> From<&'a Vec<$element>> for Data<'a> {
            fn from(vector: &'a Vec<$element>) -> Self {
                vector[..].into()
            }
        }
    )+};
}

from_slices!(u8 => U8, u32 => U32, u64 => U64, Scalar => U64);

impl<'a> From<&'a Array> for Data<'a> {
    fn from(array: &'a Array) -> Self {
        Data(Source::Array(array))
    }
}

/// The types whose bytes are simply a string of bits.
pub(crate) const UNSIGNED: &[DType] = &[DType::U8, DType::U32, DType::U64];

impl<'a> Data<'a> {
    /// Its length in bytes, if it has one of these types. `what` names it in an error.
    pub(crate) fn size(&self, types: &[DType], what: impl Fn() -> String) -> Result<usize> {
        let (dtype, size) = match self.0 {
            Source::Slice(dtype, bytes) => (dtype, bytes.len()),
            Source::Array(array) => {
                (array.dtype(), array.shape().iter().product::<usize>() * array.dtype().size())
            }
        };
        if !types.contains(&dtype) {
            let types: Vec<_> = types.iter().map(DType::to_string).collect();
            return Err(Error::input(format!("{} must be {}, not {dtype}", what(), types.join(" or "))));
        }
        Ok(size)
    }

    pub(crate) fn array(&self) -> Option<&'a Array> {
        if let Source::Array(array) = self.0 { Some(array) } else { None }
    }

    /// Its whole elements of type `T` on the host. They are copied only if they lie on a GPU or are not aligned.
    pub(crate) fn on_host<T: bytemuck::Pod>(&self) -> Result<Cow<'a, [T]>> {
        let copy = |bytes: &[u8]| Cow::Owned(bytemuck::pod_collect_to_vec(bytes));
        let lend =
            |bytes: &'a [u8]| bytemuck::try_cast_slice(bytes).map_or_else(|_| copy(bytes), Cow::Borrowed);
        Ok(match self.0 {
            Source::Slice(_, bytes) => lend(bytes),
            Source::Array(array) => match array.as_bytes() {
                Some(bytes) => lend(bytes),
                None => copy(array.to_host()?.as_bytes().expect("it is on the host")),
            },
        })
    }
}
