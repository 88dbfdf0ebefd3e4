//! musrfit's `.msr` file.

mod function;
mod types;

pub use function::Function;
pub use types::{
    BackEnd, Command, Factor, FitRange, FitType, Fourier, Given, Operand, Parameter, Phase, Plot, RunBlock,
    Settings, Source, Unit,
};
