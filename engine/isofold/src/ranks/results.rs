//! A program and its plan go in; which of its results come in parts comes out.
//!
//! A plan has lost its axes of length 1, and cannot tell two equal lengths apart. So the program is planned for
//! longer parts too, and those plans are read instead.

use super::Sharing;
use crate::error::{Error, Result};
use isofold_graph::{Argument, Planned, Program};
use isofold_split::{Delivery, Origin};
use isofold_types::{Layout, Scalar, checked_size};
use std::cell::RefCell;

/// The rows that are added. Every number up to 16 divides it, so most reshapes still fit.
const MORE_ROWS: usize = 720_720;

impl Sharing {
    /// The same, for this plan of a program. `measured` has what each run gave while it was made.
    pub fn for_results(
        &self,
        program: &Program,
        arguments: &[Argument],
        planned: &Planned,
        measured: &[Vec<Scalar>],
    ) -> Sharing {
        let parts = &self.placement.parts;
        if self.placement.delivery != Delivery::Natural
            || parts.iter().all(Option::is_none)
            || planned.results.iter().all(|result| result.shape.is_empty())
        {
            return self.clone();
        }
        let probe = |more: usize, alike: bool| {
            let (longer, values) = (self.lengthen(arguments, more, alike)?, RefCell::new(measured.iter()));
            let replay = |_: &Planned| -> Result<Vec<Scalar>> {
                values.borrow_mut().next().cloned().ok_or_else(|| Error::input("nothing more was measured"))
            };
            let plan = program.plan_with(&longer, &replay).ok()?;
            (plan.results.len() == planned.results.len()).then_some((plan, longer))
        };
        let by_probes = |alike: bool| {
            let ((long, longer), (longest, _)) = (probe(MORE_ROWS, alike)?, probe(2 * MORE_ROWS, alike)?);
            let decide = |(result, origin): (usize, Origin)| {
                let grows = long.results[result].shape.first() != longest.results[result].shape.first();
                origin == Origin::Rows || (grows && !(alike && origin == Origin::Arrays))
            };
            Some(self.origins(&long, &longer).into_iter().enumerate().map(decide).collect())
        };
        let by_own_plan = || {
            let decide = |(origin, result): (Origin, &Layout)| {
                let is_like = parts.iter().flatten().any(|parts| parts.shape == result.shape);
                origin == Origin::Rows || (origin == Origin::Nothing && is_like)
            };
            self.origins(planned, arguments).into_iter().zip(&planned.results).map(decide).collect()
        };
        let in_parts = by_probes(false).or_else(|| by_probes(true)).unwrap_or_else(by_own_plan);
        Sharing { in_parts, ..self.clone() }
    }

    /// The arguments with more rows in parts. With `alike`, every axis that is as long as those grows with them.
    fn lengthen(&self, arguments: &[Argument], more: usize, alike: bool) -> Option<Vec<Argument>> {
        let parts = &self.placement.parts;
        let is_alike = |len: usize| alike && parts.iter().flatten().any(|parts| parts.shape[0] == len);
        let lengthen = |(number, argument): (usize, &Argument)| {
            let Argument::Array(layout) = argument else { return Some(argument.clone()) };
            let mut shape = layout.shape.clone();
            for (axis, len) in shape.iter_mut().enumerate() {
                if (axis == 0 && parts[number].is_some()) || is_alike(*len) {
                    *len = len.checked_add(more)?;
                }
            }
            checked_size(&shape).map(|_| Argument::Array(Layout::dense(layout.dtype, &shape)))
        };
        arguments.iter().enumerate().map(lengthen).collect()
    }

    fn origins(&self, planned: &Planned, arguments: &[Argument]) -> Vec<Origin> {
        let shapes = arguments.iter().zip(&self.placement.parts).map(|pair| match pair {
            (Argument::Array(layout), Some(_)) => Some(&layout.shape[..]),
            _ => None,
        });
        Origin::of_results(&planned.plan, &planned.results, &shapes.collect::<Vec<_>>())
    }
}
