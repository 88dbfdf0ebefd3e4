//! musrfit's `.msr` file.

mod function;

pub use function::Function;
