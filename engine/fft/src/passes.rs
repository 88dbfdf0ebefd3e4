//! A problem goes in; passes over memory come out, the same for every device.
//!
//! A pass is one forward transform of a length that has a [`Shape`], along one axis. Everything else that
//! `isofold_fft_order::reference` does is fused into how the pass loads and stores its elements.

use crate::Float;
use crate::problem::{Kind, Problem};
use isofold_fft_order::{Chirp, Complex, Shape, Untangling, halved};

/// The passes of a problem, in order, and the tables that they index.
pub(crate) struct Passes<T> {
    pub list: Vec<Pass>,
    pub tables: Vec<Vec<Complex<T>>>,
}

/// The transforms of `outer` by `inner` lines in each grid. A line's elements lie `inner` apart.
#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub shape: Shape,
    /// Whether it goes on to the channels of twice as many real samples, of which there is one more than its length.
    pub untangles: bool,
    pub outer: usize,
    pub inner: usize,
    pub load: Side,
    pub store: Side,
}

/// How one end of a pass meets memory.
#[derive(Clone, Debug)]
pub(crate) struct Side {
    pub place: Place,
    pub form: Form,
    /// The elements of a line in memory.
    pub length: usize,
    /// The elements of the transform that count. Those past it are loaded as zeros, and are not stored.
    pub count: usize,
    /// What is done to each, after it is loaded or before it is stored.
    pub steps: Vec<Step>,
}

/// Where a batch lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Input,
    Output,
    /// The complex axes of a real inverse, which may not spoil its input and do not fit its output.
    Spectrum,
    /// The middle of a chirp's convolution.
    Padded,
}

/// What an element in memory is to the transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Complex,
    /// Two real samples.
    Pairs,
    /// The real part alone.
    Real,
    /// One of the lower channels of `count` real samples. The upper ones are their conjugates.
    Mirrored,
    /// A channel of twice `count` real samples, to be tangled with its mirror image by this table.
    Tangled(usize),
}

/// An operation on element k of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Swap,
    /// Times element k of this table.
    Times(usize),
    /// Drops the imaginary part where k is 0 or half of this.
    RealEnds(usize),
}

/// The forward transform in `f64` that makes a chirp's filter.
pub(crate) type Forward<'a> = &'a dyn Fn(&Shape, &[Complex<f64>]) -> Vec<Complex<f64>>;

impl<T: Float> Passes<T> {
    pub fn new(problem: &Problem, forward: Forward) -> Self {
        let Problem { kind, shape, .. } = problem;
        let (last, inverse) = (shape.len() - 1, problem.is_inverse());
        let complex = if inverse { &problem.input.shape } else { &problem.output.shape };
        let mut axes: Vec<usize> = (0..=last).filter(|&axis| axis == last || shape[axis] > 1).collect();
        if !inverse {
            axes.reverse();
        }
        let (mut passes, mut from) = (Passes { list: Vec::new(), tables: Vec::new() }, Place::Input);
        for axis in axes {
            let (n, own) = (shape[axis], if axis == last { *kind } else { Kind::Fft });
            let to = if *kind == Kind::Irfft && axis != last { Place::Spectrum } else { Place::Output };
            let lines = [&complex[..axis], &complex[axis + 1..]].map(|axes| axes.iter().product());
            let (mut load, mut store) = (Side::plain(from, n), Side::plain(to, n));
            if inverse {
                load.steps.push(Step::Swap);
                store.steps.push(Step::Swap);
            }
            let (channels, half) = (n / 2 + 1, halved(n).filter(|_| matches!(own, Kind::Rfft | Kind::Irfft)));
            match (own, &half) {
                (Kind::Fft | Kind::Ifft, _) => {}
                (Kind::Rfft, Some(_)) => {
                    load = Side { form: Form::Pairs, ..Side::plain(from, n / 2) };
                    store = Side::plain(to, channels);
                }
                (Kind::Rfft, None) => {
                    load.form = Form::Real;
                    store = Side { steps: vec![Step::RealEnds(n)], ..Side::plain(to, channels) };
                }
                (Kind::Irfft, Some(half)) => {
                    let factors = Untangling::new(half);
                    let form = Form::Tangled(passes.keep((0..n / 2).map(|k| factors.at(k)).collect()));
                    load = Side { form, length: channels, count: n / 2, ..load };
                    store = Side { form: Form::Pairs, length: n / 2, count: n / 2, ..store };
                }
                (Kind::Irfft, None) => {
                    load = Side { form: Form::Mirrored, length: channels, ..load };
                    load.steps.insert(0, Step::RealEnds(n));
                    store.form = Form::Real;
                }
            }
            let ([outer, inner], untangles) = (lines, own == Kind::Rfft && half.is_some());
            match half.or_else(|| Shape::of(n)) {
                Some(shape) => passes.list.push(Pass { shape, untangles, outer, inner, load, store }),
                None => passes.convolve(Chirp::new(n, forward), lines, load, store),
            }
            from = to;
        }
        passes
    }

    /// The two passes of Bluestein's method.
    fn convolve(&mut self, chirp: Chirp<T>, [outer, inner]: [usize; 2], mut load: Side, mut store: Side) {
        let Chirp { shape, factors, filter } = chirp;
        let (factors, filter) = (Step::Times(self.keep(factors)), Step::Times(self.keep(filter)));
        load.steps.push(factors);
        store.steps.splice(..0, [Step::Swap, factors]);
        let padded = Side::plain(Place::Padded, shape.length);
        let filtered = Side { steps: vec![filter, Step::Swap], ..padded.clone() };
        for (load, store) in [(load, filtered), (padded, store)] {
            self.list.push(Pass { shape: shape.clone(), untangles: false, outer, inner, load, store });
        }
    }

    fn keep(&mut self, table: Vec<Complex<T>>) -> usize {
        self.tables.push(table);
        self.tables.len() - 1
    }

    /// The floats of one grid of the input, and of the output.
    pub fn ends(&self) -> [usize; 2] {
        [self.list[0].floats(&self.list[0].load), self.room(Place::Output)]
    }

    /// The floats that one grid needs in a place that is written.
    pub fn room(&self, place: Place) -> usize {
        let users = self.list.iter().filter(|pass| pass.store.place == place);
        users.map(|pass| pass.floats(&pass.store)).max().unwrap_or(0)
    }
}

impl Pass {
    /// The floats of one grid, on one of its sides.
    pub fn floats(&self, side: &Side) -> usize {
        self.outer * side.length * self.inner * if side.form == Form::Real { 1 } else { 2 }
    }
}

impl Side {
    fn plain(place: Place, length: usize) -> Side {
        Side { place, form: Form::Complex, length, count: length, steps: Vec::new() }
    }
}
