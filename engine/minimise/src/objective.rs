//! What is minimised. Parameter values go in, and each block's value and derivatives come out.

/// How much of an objective is wanted. Each order includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Order {
    /// The value alone.
    Value,
    /// The exact first derivatives too.
    Gradient,
    /// The Gauss-Newton matrix too.
    Matrix,
}

/// One block's share of an objective, in terms of that block's parameters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Term {
    /// The value.
    pub value: f64,
    /// The first derivatives, or nothing below [`Order::Gradient`].
    pub gradient: Vec<f64>,
    /// The lower triangle, row by row, of a positive semidefinite estimate of the second derivatives; or nothing
    /// below [`Order::Matrix`].
    pub matrix: Vec<f64>,
}

impl Term {
    /// This term of some arguments, as a term of `parameters` values on which those depend.
    ///
    /// `slopes` has a row for each argument, of its derivatives by each parameter.
    pub fn chain(&self, slopes: &[f64], parameters: usize) -> Term {
        let arguments = self.gradient.len();
        if arguments == 0 || parameters == 0 {
            return Term { value: self.value, ..Term::default() };
        }
        assert_eq!(slopes.len(), arguments * parameters, "a slope for each argument and parameter");
        // Skipping zeros saves work, and keeps one argument's infinity from the parameters of the others.
        let links: Vec<Vec<(usize, f64)>> = (0..parameters)
            .map(|p| {
                (0..arguments).map(|a| (a, slopes[a * parameters + p])).filter(|link| link.1 != 0.0).collect()
            })
            .collect();
        let weighted =
            |p: usize, of: &dyn Fn(usize) -> f64| links[p].iter().fold(0.0, |sum, &(a, s)| sum + s * of(a));
        let entry = |a: usize, b: usize| self.matrix[a.max(b) * (a.max(b) + 1) / 2 + a.min(b)];
        let rows = if self.matrix.is_empty() { 0 } else { parameters };
        Term {
            value: self.value,
            gradient: (0..parameters).map(|p| weighted(p, &|a| self.gradient[a])).collect(),
            matrix: (0..rows)
                .flat_map(|p| (0..=p).map(move |q| (p, q)))
                .map(|(p, q)| weighted(p, &|a| weighted(q, &|b| entry(a, b))))
                .collect(),
        }
    }
}

/// A sum of blocks, each of which depends on a few of the parameters.
pub trait Objective {
    /// Why an evaluation could not be made. A value that is not finite is no error: the minimiser steps back.
    type Error;

    /// For each block, the numbers of the parameters that it depends on, in rising order. They never change.
    fn blocks(&self) -> Vec<Vec<usize>>;

    /// The term of each block at these values of all the parameters. Its value has the same bits at every order.
    /// Derivatives that are all zero may be left empty.
    fn evaluate(&mut self, values: &[f64], order: Order) -> Result<Vec<Term>, Self::Error>;
}
