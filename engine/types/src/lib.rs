//! The vocabulary that every isofold crate shares: element types, single values and strided layouts.

mod dtype;
mod layout;
mod scalar;

pub use dtype::DType;
pub use layout::{Layout, MAX_AXES, MAX_ELEMENTS, Shape, checked_size, dense_strides};
pub use scalar::{Element, Scalar};
