//! What a kernel can be given: slices, views, arrays and numbers.

use crate::array::{Array, dense_layout};
use crate::backend::Unit;
use crate::error::{Error, Result};
use isofold_gpu::Source;
use isofold_graph::Argument;
use isofold_types::{DType, Element, Layout, Scalar, Shape};
use std::fmt;

/// Borrowed host memory with a shape, and perhaps strides.
///
/// ```
/// use isofold::{Device, Kernel, View};
///
/// let pixels = [0u8, 10, 20, 30, 40, 50];
/// let brightest = Kernel::trace(|[image]| image.along(1).max());
/// let rows: Vec<u8> = brightest.run(&Device::open("cpu")?, View::new(&pixels, &[2, 3])?)?;
/// assert_eq!(rows, [20, 50]);
/// # Ok::<(), isofold::Error>(())
/// ```
#[derive(Clone)]
pub struct View<'a> {
    layout: Layout,
    bytes: &'a [u8],
}

impl<'a> View<'a> {
    /// Elements in C order.
    pub fn new<T: Element>(elements: &'a [T], shape: &[usize]) -> Result<View<'a>> {
        Ok(View {
            layout: dense_layout(T::DTYPE, shape, elements.len())?,
            bytes: bytemuck::cast_slice(elements),
        })
    }

    /// Elements anywhere in `bytes`, which must be aligned to their size.
    pub fn from_bytes(bytes: &'a [u8], layout: Layout) -> Result<View<'a>> {
        if !layout.fits(bytes.len()) {
            let Layout { dtype, shape, strides, offset, .. } = &layout;
            return Err(Error::input(format!(
                "{dtype} {} with the strides {strides:?} from element {offset} does not fit in {} bytes",
                Shape(shape),
                bytes.len()
            )));
        }
        check_aligned(bytes, layout.dtype)?;
        Ok(View { layout, bytes })
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View of {} {}", self.layout.dtype, Shape(&self.layout.shape))
    }
}

pub(crate) fn check_aligned(bytes: &[u8], dtype: DType) -> Result<()> {
    if !bytes.is_empty() && !bytes.as_ptr().addr().is_multiple_of(dtype.size()) {
        return Err(Error::input(format!(
            "the memory of a {dtype} array must be aligned to {} bytes",
            dtype.size()
        )));
    }
    Ok(())
}

/// One argument of a kernel. Slices, vectors, [`View`]s, [`Array`]s and numbers all convert to it.
///
/// An `f64`, an integer or a bool takes the type of the array that it meets, as Python's numbers do in NumPy.
/// An `f32` or a [`Scalar`] keeps its own. A new value compiles nothing.
#[derive(Clone)]
pub struct Arg<'a> {
    pub(crate) argument: Argument,
    data: Data<'a>,
    pub(crate) is_whole: bool,
}

#[derive(Clone, Copy)]
enum Data<'a> {
    Bytes(&'a [u8]),
    Array(&'a Array),
}

impl<'a> Arg<'a> {
    /// An array that each of several [`Ranks`](crate::Ranks) has all of, and not a part. Elsewhere this changes nothing.
    pub fn whole(array: impl Into<Arg<'a>>) -> Self {
        Arg { is_whole: true, ..array.into() }
    }

    pub(crate) fn scalar(argument: Argument) -> Self {
        Arg { argument, data: Data::Bytes(&[]), is_whole: false }
    }

    pub(crate) fn source(&self) -> Source<'a> {
        match self.data {
            Data::Bytes(bytes) => Source::Host(bytes),
            Data::Array(array) => array.source(),
        }
    }

    /// The GPU that it lies on.
    pub(crate) fn unit(&self) -> Option<Unit> {
        if let Data::Array(array) = self.data { array.unit() } else { None }
    }

    /// A resident argument's elements.
    pub(crate) fn to_host(&self) -> Result<Array> {
        let Data::Array(array) = self.data else { unreachable!("only an `Array` is resident") };
        array.to_host()
    }

    /// Its layout and bytes, if it is an array on the host that is laid out as an [`Array`] is.
    pub(crate) fn dense_bytes(&self) -> Option<(Layout, &'a [u8])> {
        let (Argument::Array(layout), Source::Host(bytes)) = (&self.argument, self.source()) else {
            return None;
        };
        let size = layout.dtype.size();
        let bytes = (layout.is_dense() && !layout.swapped)
            .then(|| bytes.get(layout.offset * size..)?.get(..layout.size() * size));
        Some((Layout::dense(layout.dtype, &layout.shape), bytes??))
    }
}

impl<'a> From<View<'a>> for Arg<'a> {
    fn from(view: View<'a>) -> Self {
        Arg { argument: Argument::Array(view.layout), data: Data::Bytes(view.bytes), is_whole: false }
    }
}

impl<'a> From<&View<'a>> for Arg<'a> {
    fn from(view: &View<'a>) -> Self {
        view.clone().into()
    }
}

impl<'a> From<&'a Array> for Arg<'a> {
    fn from(array: &'a Array) -> Self {
        Arg { argument: Argument::Array(array.layout.clone()), data: Data::Array(array), is_whole: false }
    }
}

impl<'a, T: Element> From<&'a [T]> for Arg<'a> {
    fn from(elements: &'a [T]) -> Self {
        View { layout: Layout::dense(T::DTYPE, &[elements.len()]), bytes: bytemuck::cast_slice(elements) }
            .into()
    }
}

impl<'a, T: Element> From<&&'a [T]> for Arg<'a> {
    fn from(elements: &&'a [T]) -> Self {
        (*elements).into()
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Arg<'a> {
    fn from(elements: &'a Vec<T>) -> Self {
        elements.as_slice().into()
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Arg<'a> {
    fn from(elements: &'a [T; N]) -> Self {
        elements.as_slice().into()
    }
}

macro_rules! numbers {
    ($($type:ty),* => $argument:expr) => {$(
        impl From<$type> for Arg<'_> {
            fn from(value: $type) -> Self {
                Arg::scalar($argument(value))
            }
        }
    )*};
}

numbers!(Scalar => Argument::Scalar);
numbers!(f32 => |value| Argument::Scalar(Scalar::new(value)));
numbers!(bool, f64, i64 => |value| Argument::Number(Scalar::new(value)));
numbers!(i8, i16, i32, isize, u8, u16, u32 => |value| Argument::Number(Scalar::new(value as i64)));
numbers!(u64 => |value: u64| Argument::Number(i64::try_from(value).map_or(Scalar::new(value), Scalar::new)));
numbers!(usize => |value| Arg::from(value as u64).argument);

/// All the arguments of a kernel: `()`, one [`Arg`], a tuple of up to twelve, or a `Vec` of any number.
pub trait Args<'a> {
    /// The arguments, in order.
    fn into_args(self) -> Vec<Arg<'a>>;
}

impl<'a, A: Into<Arg<'a>>> Args<'a> for A {
    fn into_args(self) -> Vec<Arg<'a>> {
        vec![self.into()]
    }
}

impl<'a> Args<'a> for Vec<Arg<'a>> {
    fn into_args(self) -> Vec<Arg<'a>> {
        self
    }
}

macro_rules! tuples {
    ($($member:ident $value:ident)*) => {
        impl<'a, $($member: Into<Arg<'a>>),*> Args<'a> for ($($member,)*) {
            fn into_args(self) -> Vec<Arg<'a>> {
                let ($($value,)*) = self;
                vec![$($value.into()),*]
            }
        }
        tuples!(@shorter $($member $value)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $first_value:ident $($rest:tt)*) => {
        tuples!($($rest)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
