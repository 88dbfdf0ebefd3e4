//! A problem and its fit ranges go in; the objective comes out, with the points on a device.
//!
//! Blocks of one fit type share a model, whose kernel gives derivatives by its arguments. The chain rule takes those to
//! each block's own parameters on the host, so an evaluation costs the same for each block however many there are.

mod faults;

use crate::Result;
use crate::form::{self, Form};
use crate::problem::Problem;
use crate::theory::Tables;
use isofold::Device;
use isofold_fit::{Model, Order, Statistic, Term};
use isofold_musr_formats::msr::{FitRange, FitType, Formula, Given};
use isofold_musr_formats::points::Points;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The operations in each pass that a further model must save, to be worth compiling and launching.
const WORTH_A_MODEL: usize = 5_000_000;

/// A small fit would take longer to start threads than to pack its bins.
const BLOCKS_FOR_A_THREAD: usize = 4;

/// For each RUN block, the range that replaces its own.
pub(crate) type Ranges = Vec<Option<Given<FitRange>>>;

/// The fitted points of one RUN block.
pub(crate) struct Window {
    /// The number of the first among the packed bins.
    pub first: usize,
    pub len: usize,
    /// How many count for the NDF.
    pub counted: usize,
    /// The parameters that can move it, in rising order.
    pub parameters: Vec<usize>,
}

/// The blocks that one kernel covers.
struct Part {
    form: Form,
    members: Vec<usize>,
    model: Model,
    tables: Tables,
}

/// Chi-square or the likelihood, over certain fit ranges.
pub(crate) struct Misfit {
    pub problem: Arc<Problem>,
    pub ranges: Ranges,
    pub windows: Vec<Window>,
    /// musrfit's defects that touch it.
    pub defects: Vec<String>,
    /// Whether a count at which the model is not positive is left out of a likelihood, as musrfit does.
    pub lenient: bool,
    parts: Vec<Part>,
}

impl Misfit {
    pub(crate) fn new(problem: &Arc<Problem>, device: &Device, ranges: Ranges) -> Result<Misfit> {
        Misfit::of(problem.statistic(), problem, device, ranges)
    }

    /// With the problem's own statistic, or with chi-square in place of its likelihood.
    pub(crate) fn of(
        statistic: Statistic,
        problem: &Arc<Problem>,
        device: &Device,
        ranges: Ranges,
    ) -> Result<Misfit> {
        let (mut windows, mut defects, mut blocks, mut latest) = (Vec::new(), Vec::new(), Vec::new(), 0.0f64);
        let wanted: Vec<_> = problem.blocks.iter().zip(&ranges).collect();
        let packers = device.clone().with_threads(device.threads().min(wanted.len() / BLOCKS_FOR_A_THREAD));
        let packed = packers.each(&wanted, |(block, range)| block.spectrum.window(**range));
        for (block, points) in problem.blocks.iter().zip(packed) {
            let Points { x, y, mut weight, counted, first, quirks } = points?;
            if statistic != problem.statistic() {
                // A likelihood's weight is twice the counts in a unit of y. An empty bin has the variance of one count.
                weight.iter_mut().zip(&y).for_each(|(w, y)| *w = 0.5 * *w / y.max(2.0 / *w));
            }
            let used = block.formulas.iter().flat_map(Formula::parameters).copied();
            let mut parameters: Vec<usize> = used.filter(|&number| problem.movable[number]).collect();
            parameters.sort_unstable();
            parameters.dedup();
            let ends = if block.kind == FitType::NonMusr { 0 } else { y.len().saturating_sub(1) };
            latest = (ends..y.len()).map(|point| x.at(point)).fold(latest, f64::max);
            windows.push(Window { first, len: y.len(), counted, parameters });
            defects.extend(quirks.iter().map(ToString::to_string));
            blocks.push(Some(form::block(x, y, weight)));
        }

        let shapes =
            (0..blocks.len()).map(|at| (problem.blocks[at].kind, problem.varying(at), windows[at].len));
        let mut parts = Vec::new();
        for ((kind, varying), members) in partition(shapes.collect()) {
            let form = problem.form(kind, varying);
            let own: Vec<_> = members.iter().filter_map(|&member| blocks[member].take()).collect();
            let line = problem.msr().runs[members[0]].line();
            let model = form.model(device, statistic, &own).map_err(|error| match error.kind() {
                isofold::ErrorKind::Input => problem.setup.fault(line, error),
                _ => error.into(),
            })?;
            defects.extend(form.theory.quirks().into_iter().map(String::from));
            parts.push(Part { form, members, model, tables: Tables::until(latest) });
        }
        defects.sort();
        defects.dedup();
        Ok(Misfit { problem: problem.clone(), ranges, windows, defects, lenient: true, parts })
    }

    /// The devices that the models lie on.
    pub(crate) fn device(&self) -> String {
        let mut names: Vec<String> = self.parts.iter().map(|part| part.model.device()).collect();
        names.sort();
        names.dedup();
        names.join(",")
    }

    /// Each block's term, by the parameters of its window.
    pub(crate) fn terms(&mut self, values: &[f64], order: Order) -> Result<Vec<Term>> {
        self.terms_with(self.lenient, values, order)
    }

    pub(crate) fn terms_with(&mut self, lenient: bool, values: &[f64], order: Order) -> Result<Vec<Term>> {
        let mut terms = vec![Term::default(); self.windows.len()];
        for part in &mut self.parts {
            let arguments = part.arguments(&self.problem, values, order > Order::Value);
            part.model.set_lenient(lenient);
            let sums = part.model.sums(&arguments, part.tables.values(), order)?;
            for (&member, term) in part.members.iter().zip(sums) {
                let (formulas, own) =
                    (&self.problem.blocks[member].formulas, &self.windows[member].parameters);
                terms[member] = match order {
                    Order::Value => term,
                    _ => term.chain(&slopes(formulas, &part.form.varying, own, values), own.len()),
                };
            }
        }
        Ok(terms)
    }

    /// Each block's value, by musrfit's rule.
    pub(crate) fn values(&mut self, values: &[f64]) -> Result<Vec<f64>> {
        let terms = self.terms_with(true, values, Order::Value);
        // The minimiser steps back from such values, but a caller who asks for them is told why they are NaN.
        if self.parts.iter().any(|part| part.tables.overflowed()) {
            let cause =
                "the longitudinal-field functions need more than 256 MiB of tables; fit fewer runs at once";
            return Err(self.problem.setup.fault(self.problem.msr().theory[0][0].line, cause));
        }
        Ok(terms?.iter().map(|term| term.value).collect())
    }

    /// Each block's "expected" statistic, given its [value](Self::values), if it has counts.
    pub(crate) fn expected(&mut self, values: &[f64], found: &[f64]) -> Result<Vec<Option<f64>>> {
        let mut expected = vec![None; self.windows.len()];
        for part in self.parts.iter_mut().filter(|part| part.form.kind.has_counts()) {
            let arguments = part.arguments(&self.problem, values, false);
            let likelihood = self.problem.statistic() == Statistic::Poisson;
            let totals = part.model.totals(&arguments, part.tables.values(), |m, y| match likelihood {
                true => m.greater(0.0).select(m - y, 0.0),
                false => (y - m) * (y - m) / m,
            })?;
            for (&member, total) in part.members.iter().zip(totals) {
                let scaled = self.problem.blocks[member].spectrum.scale() * total;
                let value = if likelihood { found[member] - 2.0 * scaled } else { scaled };
                expected[member] = Some(value).filter(|value| value.is_finite());
            }
        }
        Ok(expected)
    }
}

impl Part {
    fn arguments(&mut self, problem: &Problem, values: &[f64], slopes: bool) -> Vec<f64> {
        let formulas = self.members.iter().map(|&member| problem.blocks[member].formulas.as_slice());
        self.form.arguments(formulas, values, &mut self.tables, slopes)
    }
}

/// A row for each varying argument, of its derivatives by these parameters.
fn slopes(formulas: &[Formula], varying: &[bool], parameters: &[usize], values: &[f64]) -> Vec<f64> {
    let (mut rows, mut own) = (Vec::with_capacity(formulas.len() * parameters.len()), Vec::new());
    for (formula, _) in formulas.iter().zip(varying).filter(|(_, varies)| **varies) {
        own.resize(formula.parameters().len(), 0.0);
        formula.eval_with_slopes(values, &mut own);
        let slope = |number| formula.parameters().binary_search(number).map_or(0.0, |at| own[at]);
        rows.extend(parameters.iter().map(slope));
    }
    rows
}

/// From each block's fit type, varying arguments and points, the blocks of each model and what varies in it.
///
/// A model pays at every point for each pair of arguments that vary in any of its blocks. So blocks that vary far
/// fewer, as where one THEORY serves runs with and without a field, get a model of their own if they are long enough.
fn partition(blocks: Vec<(FitType, Vec<bool>, usize)>) -> BTreeMap<(FitType, Vec<bool>), Vec<usize>> {
    let mut points = BTreeMap::new();
    for (kind, varying, len) in &blocks {
        *points.entry((*kind, varying.as_slice())).or_insert(0) += len;
    }
    let unions = |shapes: &mut dyn Iterator<Item = &(FitType, &[bool])>| {
        let mut unions = BTreeMap::<FitType, Vec<bool>>::new();
        for &(kind, varying) in shapes {
            let union = unions.entry(kind).or_insert_with(|| varying.to_vec());
            union.iter_mut().zip(varying).for_each(|(any, varies)| *any |= varies);
        }
        unions
    };
    let cost = |varying: &[bool]| {
        let slopes = varying.iter().filter(|&&varies| varies).count();
        slopes * (slopes + 9) / 2
    };
    let all = unions(&mut points.keys());
    let stays =
        |shape: &(FitType, &[bool])| points[shape] * (cost(&all[&shape.0]) - cost(shape.1)) < WORTH_A_MODEL;
    let shared = unions(&mut points.keys().filter(|shape| stays(shape)));

    let mut parts = BTreeMap::<_, Vec<usize>>::new();
    for (number, (kind, varying, _)) in blocks.iter().enumerate() {
        let varying = if stays(&(*kind, varying)) { &shared[kind] } else { varying };
        parts.entry((*kind, varying.clone())).or_default().push(number);
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_blocks_that_vary_less_get_a_model_of_their_own() {
        let varying =
            |range: std::ops::Range<usize>| (0..12).map(|at| range.contains(&at)).collect::<Vec<_>>();
        let members = |points: usize| {
            let histograms =
                [0..6, 6..12, 0..6].map(|range| (FitType::SingleHistogram, varying(range), points));
            let parts = partition([&histograms[..], &[(FitType::Asymmetry, varying(0..3), 10)]].concat());
            parts.into_iter().map(|((_, varying), members)| (varying, members)).collect::<Vec<_>>()
        };
        assert_eq!(members(1000), [(varying(0..12), vec![0, 1, 2]), (varying(0..3), vec![3])]);
        assert_eq!(
            members(100_000),
            [(varying(6..12), vec![1]), (varying(0..6), vec![0, 2]), (varying(0..3), vec![3])]
        );
    }
}
