//! Accuracy, special values, and equal bits on every instruction set and in every release.

mod accuracy;
mod bits;
mod exact;
mod support;
