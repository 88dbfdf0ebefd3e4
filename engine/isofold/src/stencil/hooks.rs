//! What the host may do between sweeps.

use super::run::{Course, Live};
use super::{Name, Solution};
use crate::error::{Error, Result};
use crate::{Arg, Array, Layout, Scalar};
use std::ops::ControlFlow;

/// Code that runs round each *leg* of a loop: some sweeps that the device takes by itself. A hook sees finished
/// data, and its error ends the loop; [`Error::stopped`] makes one.
///
/// ```
/// use isofold::{Device, Hooks, Iteration, Result, Stencil, Stop};
/// use std::ops::ControlFlow;
///
/// /// Halves the rate after each sweep, and stops when the total has hardly changed.
/// struct Cooling(f64, f64);
///
/// impl Hooks for Cooling {
///     fn after(&mut self, iteration: &mut Iteration) -> Result<ControlFlow<()>> {
///         let total = iteration.values()[0].to_f64();
///         let change = total - std::mem::replace(&mut self.1, total);
///         self.0 /= 2.0;
///         iteration.set("rate", self.0)?;
///         Ok(if change < 0.5 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
///     }
/// }
///
/// let grow = Stencil::parse("u += rate; sum(u)", None, &["u", "rate"])?.with_max_iter(100);
/// let solution = grow.iterate_with(&Device::open("cpu")?, (&[0.0, 0.0], 1.0), &mut Cooling(1.0, 0.0))?;
/// assert_eq!((solution.stop, solution.iterations), (Stop::Hook, 4));
/// # Ok::<(), isofold::Error>(())
/// ```
#[allow(unused_variables, reason = "the names document the defaults")]
pub trait Hooks {
    /// The most sweeps of the next leg, given the count so far. Long legs are faster, and give the same bits.
    fn interval(&mut self, count: u64) -> u64 {
        1
    }

    /// Runs once, before all else.
    fn start(&mut self, iteration: &mut Iteration) -> Result<()> {
        Ok(())
    }

    /// Runs before each leg.
    fn before(&mut self, iteration: &mut Iteration) -> Result<()> {
        Ok(())
    }

    /// Runs after each leg, the last one too. `Break` ends the loop.
    fn after(&mut self, iteration: &mut Iteration) -> Result<ControlFlow<()>> {
        Ok(ControlFlow::Continue(()))
    }

    /// Runs once, when the results are in.
    fn end(&mut self, solution: &Solution) -> Result<()> {
        Ok(())
    }
}

/// The hooks of a loop that has none.
pub(super) struct Unwatched;

impl Hooks for Unwatched {
    fn interval(&mut self, _: u64) -> u64 {
        u64::MAX
    }
}

/// A loop between two legs, as its [`Hooks`] see it.
pub struct Iteration<'a> {
    pub(super) course: &'a mut Course,
    pub(super) live: &'a mut dyn Live,
}

impl Iteration<'_> {
    /// The sweeps so far.
    pub fn count(&self) -> u64 {
        self.course.leg.count
    }

    /// Goes on counting from an earlier loop whose results are this one's arguments, so that the tests fall on the
    /// same sweeps and the limit is on the total.
    pub fn resume_at(&mut self, count: u64) {
        self.course.leg.count = count;
    }

    /// The count at which the loop stops, if nothing stops it sooner.
    pub fn limit(&self) -> u64 {
        self.course.limit
    }

    /// The name of the device that it runs on, which is never `auto`.
    pub fn device(&self) -> String {
        self.live.device()
    }

    /// The grid.
    pub fn shape(&self) -> &[usize] {
        &self.live.settled().shape
    }

    /// See [`Solution::names`].
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.live.settled().states.iter().map(|state| state.name.as_str())
    }

    /// The type and shape that a result has at the end; among [`Ranks`](crate::Ranks), all its parts together.
    pub fn layout<'n>(&self, name: impl Into<Name<'n>>) -> Result<Layout> {
        let settled = self.live.settled();
        let layout = &settled.states[name.into().among(&settled.states)?].layout;
        let sweeps = self.course.swept.saturating_add(self.limit().saturating_sub(self.count()));
        let lengths: Vec<usize> =
            super::held::valid_part(settled, layout, sweeps).iter().map(|part| part.len()).collect();
        Ok(Layout::dense(layout.dtype, &lengths))
    }

    /// See [`Solution::labels`].
    pub fn labels(&self) -> &[String] {
        &self.course.labels
    }

    /// The values at the last test; none if no sweep has been tested.
    pub fn values(&self) -> &[Scalar] {
        &self.course.values
    }

    /// See [`Solution::residual`].
    pub fn residual(&self) -> Option<Scalar> {
        self.values().last().copied().filter(|_| self.live.settled().has_residual)
    }

    /// The number that the test compares the residual with, if there is one.
    pub fn threshold(&self) -> Option<f64> {
        self.live.threshold()
    }

    /// The count and the values at each test of the last leg.
    pub fn tests(&self) -> impl Iterator<Item = (u64, &[Scalar])> {
        let Course { first_test, leg, records, labels, .. } = &*self.course;
        (0..).map(move |test| first_test + test * leg.every).zip(records.chunks(labels.len().max(1)))
    }

    /// A copy of a result as it stands, in host memory. Among [`Ranks`](crate::Ranks), all must ask, and each gets its part.
    pub fn get<'n>(&mut self, name: impl Into<Name<'n>>) -> Result<Array> {
        let state = name.into().among(&self.live.settled().states)?;
        self.live.result(state, self.course, false)
    }

    /// The same, straight into bytes that are aligned to its elements.
    #[doc(hidden)]
    pub fn get_into<'n>(&mut self, name: impl Into<Name<'n>>, bytes: &mut [u8]) -> Result<()> {
        let state = name.into().among(&self.live.settled().states)?;
        self.live.result_into(state, self.course, bytes)
    }

    /// Gives an argument another value, once this hook returns. That is cheap for a scalar that the step does not
    /// update. Anything else passes the state through the host.
    pub fn set<'n, 'v>(&mut self, name: impl Into<Name<'n>>, value: impl Into<Arg<'v>>) -> Result<()> {
        let name = name.into();
        let found = self.live.arguments().iter().enumerate().position(|(number, own)| name.is(number, own));
        let argument = found.ok_or_else(|| Error::input(format!("{name} is no argument of the stencil")))?;
        self.course.changes.push((argument, super::held::Held::owning(value.into())?));
        Ok(())
    }

    /// How a sweep runs, and its code. The wording may change.
    pub fn explain(&self) -> String {
        self.live.explain()
    }
}
