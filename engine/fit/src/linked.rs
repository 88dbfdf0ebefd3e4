//! A model whose arguments are parameters, as an objective.

use crate::{Model, Objective, Order, Term};
use isofold::{Error, Result};

/// A model in which each argument of each block is one of the fit's parameters. Blocks may share them.
///
/// For arguments that are functions of the parameters, implement [`Objective`] with [`Model::sums`] and [`Term::chain`].
#[derive(Debug)]
pub struct Linked {
    model: Model,
    links: Vec<Vec<usize>>,
    /// For each block, its parameters, and the varying arguments' slopes by them.
    chains: Vec<(Vec<usize>, Vec<f64>)>,
}

impl Linked {
    /// `links` has a list for each block, with the number of the parameter that each argument is. The parameter of
    /// an argument that does not vary must be fixed.
    pub fn new(model: Model, links: Vec<Vec<usize>>) -> Result<Linked> {
        let (blocks, varying) = (model.blocks(), model.varying());
        if links.len() != blocks || links.iter().any(|link| link.len() != varying.len()) {
            return Err(Error::input(format!("the model needs {blocks} lists of {} links", varying.len())));
        }
        let chain = |link: &Vec<usize>| {
            let mut own = link.clone();
            own.sort_unstable();
            own.dedup();
            let rows = link.iter().zip(varying).filter(|(_, varies)| **varies);
            let slopes =
                rows.flat_map(|(linked, _)| own.iter().map(move |own| f64::from(own == linked))).collect();
            (own, slopes)
        };
        Ok(Linked { chains: links.iter().map(chain).collect(), model, links })
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The model's arguments at these values of the parameters.
    pub fn arguments(&self, values: &[f64]) -> Result<Vec<f64>> {
        let missing =
            |number| Error::input(format!("a link names parameter {number}, but there are {}", values.len()));
        self.links
            .iter()
            .flatten()
            .map(|&number| values.get(number).copied().ok_or_else(|| missing(number)))
            .collect()
    }
}

impl Objective for Linked {
    type Error = Error;

    fn blocks(&self) -> Vec<Vec<usize>> {
        self.chains.iter().map(|chain| chain.0.clone()).collect()
    }

    fn evaluate(&mut self, values: &[f64], order: Order) -> Result<Vec<Term>> {
        let terms = self.model.sums(&self.arguments(values)?, &[], order)?;
        Ok(terms
            .iter()
            .zip(&self.chains)
            .map(|(term, (own, slopes))| term.chain(slopes, own.len()))
            .collect())
    }
}
