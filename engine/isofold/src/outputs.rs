//! The Rust types that a kernel's results can be taken as.

use crate::Array;
use crate::error::{Error, Result};
use isofold_graph::tape::cast;
use isofold_types::{Element, Scalar};

/// One result of a kernel: an [`Array`], a `Vec` of its elements, a [`Scalar`], or a number or bool.
///
/// A number may be of any type that holds all the values of the result's type.
pub trait Output: Sized {
    /// Converts the result.
    fn from_array(array: Array) -> Result<Self>;
}

impl Output for Array {
    fn from_array(array: Array) -> Result<Self> {
        Ok(array)
    }
}

impl Output for Scalar {
    fn from_array(array: Array) -> Result<Self> {
        array.item()
    }
}

macro_rules! elements {
    ($($type:ty),*) => {$(
        impl Output for $type {
            fn from_array(array: Array) -> Result<Self> {
                number(array.item()?)
            }
        }
        impl Output for Vec<$type> {
            fn from_array(array: Array) -> Result<Self> {
                array.into_vec()
            }
        }
    )*};
}

elements!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

fn number<T: Element>(value: Scalar) -> Result<T> {
    if !T::DTYPE.holds(value.dtype()) {
        return Err(Error::input(format!("the result is {}, which {} cannot hold", value.dtype(), T::DTYPE)));
    }
    Ok(T::from_word(if value.dtype() == T::DTYPE { value } else { cast(value, T::DTYPE) }.word()))
}

/// All the results of a kernel: one [`Output`], a tuple or array of them, or a `Vec<Array>` of any number.
pub trait Outputs: Sized {
    /// Converts the results.
    fn from_arrays(arrays: Vec<Array>) -> Result<Self>;
}

fn exactly<const N: usize>(arrays: Vec<Array>) -> Result<[Array; N]> {
    let count = arrays.len();
    arrays
        .try_into()
        .map_err(|_| Error::input(format!("the kernel has {count} results, but is asked for {N}")))
}

impl<T: Output> Outputs for T {
    fn from_arrays(arrays: Vec<Array>) -> Result<Self> {
        exactly(arrays).and_then(|[only]| T::from_array(only))
    }
}

impl Outputs for Vec<Array> {
    fn from_arrays(arrays: Vec<Array>) -> Result<Self> {
        Ok(arrays)
    }
}

impl<T: Output, const N: usize> Outputs for [T; N] {
    fn from_arrays(arrays: Vec<Array>) -> Result<Self> {
        let mut values =
            exactly::<N>(arrays)?.into_iter().map(T::from_array).collect::<Result<Vec<T>>>()?.into_iter();
        Ok(std::array::from_fn(|_| values.next().expect("one for each")))
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_value:ident $($member:ident $value:ident)*) => {
        impl<$first: Output, $($member: Output),*> Outputs for ($first, $($member,)*) {
            fn from_arrays(arrays: Vec<Array>) -> Result<Self> {
                let [$first_value, $($value),*] = exactly(arrays)?;
                Ok(($first::from_array($first_value)?, $($member::from_array($value)?,)*))
            }
        }
        tuples!($($member $value)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
