//! A caller's stage and its tables go in. They come out compiled for the CPU, and as text for a GPU.

use crate::Float;
use crate::passes::Passes;
use crate::problem::Grid;
use fearless_simd::{Level, dispatch};
use isofold::{Arith, Array, Error, Result};
use isofold_fft_gpu::{Traced, traced};
use isofold_fft_order::Complex;
use std::sync::{Arc, OnceLock};

/// Work on each element that a plan does as it loads its input, or as it stores its results.
///
/// It has the same bits on every device, and may read `N` tables that have the shape of one member of the batch.
///
/// ```
/// use isofold::{Arith, Array, Device};
/// use isofold_fft::{Complex, Plan, Stage};
///
/// struct Weigh;
///
/// impl Stage<1> for Weigh {
///     #[inline(always)]
///     fn eval<T: Arith>(&self, value: Complex<T>, [weight]: [Complex<T>; 1]) -> Complex<T> {
///         value.scaled(weight.re)
///     }
/// }
///
/// let window = Array::from(vec![0.0, 0.5, 1.0, 0.5]);
/// let plan = Plan::rfft(&Device::open("cpu")?, &[4])?.with_first(Weigh, [&window])?;
/// let mut channels = [Complex::default(); 3];
/// plan.run(&[2.0f64; 4], &mut channels)?;
/// assert_eq!(channels.map(|channel| channel.re), [4.0, -2.0, 0.0]);
/// # Ok::<(), isofold::Error>(())
/// ```
pub trait Stage<const N: usize>: Send + Sync + 'static {
    /// The new value of an element, from its own and from the tables' at its place.
    ///
    /// A real element or entry comes with an imaginary part of 0, and that of a real result is dropped. Mark this
    /// function, and all that it calls, `#[inline(always)]`, so that it is compiled for each instruction set.
    fn eval<T: Arith>(&self, value: Complex<T>, tables: [Complex<T>; N]) -> Complex<T>;
}

/// Is given the tables, the place of an element in its grid, and the floats of the elements from there on.
type Compiled<T> = dyn Fn(Level, &[Array], usize, &mut [T]) + Send + Sync;

/// A stage at one end of a plan.
pub(crate) struct Fused<T> {
    pub grid: Grid,
    /// Each with whether it is complex.
    pub tables: Vec<(Array, bool)>,
    /// The C function `name` of the element and the tables' entries.
    pub text: String,
    pub name: &'static str,
    compiled: Box<Compiled<T>>,
    on_host: OnceLock<Result<Vec<Array>>>,
}

impl<T: Float> Fused<T> {
    pub fn new<const N: usize>(
        name: &'static str,
        grid: &Grid,
        stage: impl Stage<N>,
        tables: [&Array; N],
    ) -> Result<Self> {
        let mut complex = [false; N];
        for (number, table) in tables.iter().enumerate() {
            complex[number] = match table.shape().strip_prefix(&grid.shape[..]) {
                Some(parts @ ([] | [2])) if table.dtype() == T::DTYPE => !parts.is_empty(),
                _ => {
                    return Err(Error::input(format!(
                        "table {number} of this stage must hold {} {:?}, with a last axis of 2 more if it is \
                         complex, not {} {:?}",
                        T::DTYPE,
                        grid.shape,
                        table.dtype(),
                        table.shape()
                    )));
                }
            };
        }
        let (text, is_complex) = (traced::<T>(name, N + 1, &Listed::<_, N>(&stage)), grid.complex);
        let compiled = move |level: Level, tables: &[Array], first: usize, floats: &mut [T]| {
            let tables = std::array::from_fn(|at| {
                (tables[at].as_slice().expect("a checked table on the host"), complex[at])
            });
            dispatch!(level, _ => apply(&stage, tables, first, floats, is_complex));
        };
        Ok(Fused {
            grid: grid.clone(),
            tables: tables.into_iter().cloned().zip(complex).collect(),
            text,
            name,
            compiled: Box::new(compiled),
            on_host: OnceLock::new(),
        })
    }

    /// The stage as a function of a run of floats, and of its place in the batch.
    pub fn on_host(&self, level: Level) -> Result<impl Fn(usize, &mut [T]) + Sync> {
        let fetch = || self.tables.iter().map(|(table, _)| table.to_host()).collect();
        let (tables, floats) =
            (self.on_host.get_or_init(fetch).as_ref().map_err(Error::clone)?, self.grid.floats());
        Ok(move |first: usize, run: &mut [T]| {
            let at = first % floats;
            let (head, rest) = run.split_at_mut(run.len().min(floats - at));
            (self.compiled)(level, tables, at >> usize::from(self.grid.complex), head);
            rest.chunks_mut(floats).for_each(|grid| (self.compiled)(level, tables, 0, grid));
        })
    }
}

/// A stage whose element and entries come in one list.
struct Listed<'a, S, const N: usize>(&'a S);

impl<S: Stage<N>, const N: usize> Traced for Listed<'_, S, N> {
    fn eval<T: Arith>(&self, arguments: &[Complex<T>]) -> Complex<T> {
        self.0.eval(arguments[0], std::array::from_fn(|at| arguments[at + 1]))
    }
}

#[inline(always)]
fn apply<T: Float, const N: usize>(
    stage: &impl Stage<N>,
    tables: [(&[T], bool); N],
    first: usize,
    floats: &mut [T],
    is_complex: bool,
) {
    // Tables of either kind are copied to complex entries, which leaves the loops nothing to decide.
    const BLOCK: usize = 64;
    let mut entries = [[Complex::<T>::default(); BLOCK]; N];
    for (block, at) in floats.chunks_mut(BLOCK << usize::from(is_complex)).zip((first..).step_by(BLOCK)) {
        let count = block.len() >> usize::from(is_complex);
        for (entries, &(table, complex)) in entries.iter_mut().zip(&tables) {
            match complex {
                true => entries[..count].copy_from_slice(bytemuck::cast_slice(&table[2 * at..][..2 * count])),
                false => (entries.iter_mut().zip(&table[at..][..count]))
                    .for_each(|(entry, &re)| *entry = Complex::new(re, T::default())),
            }
        }
        if is_complex {
            for (i, z) in (0..BLOCK).zip(bytemuck::cast_slice_mut::<T, Complex<T>>(block)) {
                *z = stage.eval(*z, std::array::from_fn(|table| entries[table][i]));
            }
        } else {
            for (i, x) in (0..BLOCK).zip(block) {
                *x = stage
                    .eval(Complex::new(*x, T::default()), std::array::from_fn(|table| entries[table][i]))
                    .re;
            }
        }
    }
}

/// What a plan does besides its passes.
#[derive(Clone)]
pub(crate) struct Ends<T> {
    pub first: Option<Arc<Fused<T>>>,
    pub scale: T,
    pub last: Option<Arc<Fused<T>>>,
}

impl<T> Ends<T> {
    /// The first and the last stage, if they belong to this pass.
    pub fn of_pass(&self, passes: &Passes<T>, number: usize) -> [Option<&Fused<T>>; 2] {
        let is_last = number + 1 == passes.list.len();
        [self.first.as_deref().filter(|_| number == 0), self.last.as_deref().filter(|_| is_last)]
    }
}
