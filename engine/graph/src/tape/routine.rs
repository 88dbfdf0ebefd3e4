//! A user's formula, written once and kept twice: compiled for the CPU, and recorded for the GPUs.

use super::Tape;
use super::record::record;
use fearless_simd::{Level, dispatch, prelude::*};
use isofold_maths::{Real, Vector};
use std::hash::{Hash, Hasher};
use std::{array, fmt, sync::Arc};

/// A function of `N` floats that is generic over [`Real`].
///
/// In a kernel, the CPU runs it as compiled SIMD code and the GPUs as source recorded from it.
pub trait Formula<const N: usize>: Send + Sync + 'static {
    /// The function's value. Mark this, and all that it calls, `#[inline(always)]`, so that it is compiled
    /// for each instruction set.
    fn eval<T: Real>(&self, arguments: [T; N]) -> T;
}

type Compiled = dyn Fn(Level, &[&[u8]], &mut [u8]) + Send + Sync;

/// A [`Formula`] for one type of float. Two are equal when their tapes are.
#[derive(Clone)]
pub struct Routine {
    tape: Arc<Tape>,
    compiled: Arc<Compiled>,
}

macro_rules! routine {
    ($formula:expr, $double:literal, $float:ty, $vector:ident) => {{
        #[inline(always)]
        fn run<S: Simd, const N: usize>(simd: S, formula: &impl Formula<N>, from: [&[$float]; N], to: &mut [$float]) {
            let width = S::$vector::LEN;
            let whole = to.len() / width * width;
            for at in (0..whole).step_by(width) {
                let mut arguments = [Vector(S::$vector::splat(simd, 0.0)); N];
                for (argument, from) in arguments.iter_mut().zip(from) {
                    argument.0 = S::$vector::from_slice(simd, &from[at..at + width]);
                }
                formula.eval(arguments).0.store_slice(&mut to[at..at + width]);
            }
            for at in whole..to.len() {
                to[at] = formula.eval(from.map(|from| from[at]));
            }
        }
        let formula = $formula;
        Routine {
            tape: Arc::new(record::<$double, N>(|arguments| formula.eval(arguments))),
            compiled: Arc::new(move |level, inputs, output| {
                let from = array::from_fn(|i| bytemuck::cast_slice(inputs[i]));
                dispatch!(level, simd => run(simd, &*formula, from, bytemuck::cast_slice_mut(output)));
            }),
        }
    }};
}

impl Routine {
    /// The formula for `f32`, and for `f64`.
    pub(crate) fn both<const N: usize>(formula: impl Formula<N>) -> [Routine; 2] {
        let formula = Arc::new(formula);
        [routine!(formula.clone(), false, f32, f32s), routine!(formula, true, f64, f64s)]
    }

    /// A tape with an input for each argument, and one output.
    pub fn tape(&self) -> &Tape {
        &self.tape
    }

    /// Runs the compiled code on a block. The inputs are aligned floats, each as long as the output or longer.
    pub fn run(&self, level: Level, inputs: &[&[u8]], output: &mut [u8]) {
        (self.compiled)(level, inputs, output);
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Self) -> bool {
        self.tape == other.tape
    }
}

impl Eq for Routine {}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.tape.insts.len().hash(state);
    }
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "formula of {} instructions", self.tape.insts.len())
    }
}
