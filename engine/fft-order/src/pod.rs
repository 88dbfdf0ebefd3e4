//! Lets a slice of complex numbers be seen as floats or bytes, and the reverse.

#![allow(unsafe_code)]

use crate::Complex;
use bytemuck::{Pod, Zeroable};

// SAFETY: both fields may be zero.
unsafe impl<T: Zeroable> Zeroable for Complex<T> {}

// SAFETY: it is `repr(C)` with two fields of one type, so it has no padding, and any bits suit both.
unsafe impl<T: Pod> Pod for Complex<T> {}
