//! Values at which the objective may not be finite go in; words that say where and why come out.

use super::Misfit;
use crate::Result;
use isofold::Device;
use isofold_fit::{Order, Statistic};
use isofold_musr_formats::msr::Operand;

/// The most RUN blocks that a message lists.
const MOST_LISTED: usize = 8;

impl Misfit {
    /// What is not finite in the first RUN block whose term or derivatives are not.
    pub(crate) fn fault(&mut self, device: &Device, values: &[f64]) -> Result<Option<String>> {
        let terms = self.terms_with(true, values, Order::Matrix)?;
        let is_finite = |numbers: &[f64]| numbers.iter().all(|number| number.is_finite());
        let faulty = terms.iter().position(|term| {
            !(term.value.is_finite() && is_finite(&term.gradient) && is_finite(&term.matrix))
        });
        let Some(block) = faulty else { return Ok(None) };
        let cause = match self.faulty_function(block, values) {
            Some(cause) => cause,
            None if terms[block].value.is_finite() => "a derivative of the model is not finite".into(),
            None => self.faulty_factor(device, block, values)?.unwrap_or_else(|| {
                "the model is too large or undefined; check its norm, lifetime, alpha and beta".into()
            }),
        };
        let line = self.problem.msr().runs[block].line();
        Ok(Some(format!("in RUN block {} (line {line}), {cause}", block + 1)))
    }

    /// Where the model rules out counts of a likelihood, if it does.
    pub(crate) fn ruled_out(&mut self, values: &[f64]) -> Result<Option<String>> {
        if self.problem.statistic() != Statistic::Poisson
            || self.terms_with(false, values, Order::Value)?.iter().all(|term| term.value.is_finite())
        {
            return Ok(None);
        }
        let mut blocks = Vec::new();
        for part in self.parts.iter_mut().filter(|part| part.form.kind.has_counts()) {
            let arguments = part.arguments(&self.problem, values, false);
            let totals = part.model.totals(&arguments, part.tables.values(), |m, y| {
                (m.less_equal(0.0) & y.greater(0.0)).select(1.0, 0.0)
            })?;
            blocks.extend(part.members.iter().copied().zip(totals).filter(|&(_, count)| count > 0.0));
        }
        blocks.sort_by_key(|&(block, _)| block);
        let place = |&(block, count): &(usize, f64)| {
            format!("{count} of the {} points of RUN block {}", self.windows[block].len, block + 1)
        };
        let mut places: Vec<String> = blocks.iter().take(MOST_LISTED).map(place).collect();
        places.extend(
            (blocks.len() > MOST_LISTED).then(|| format!("and in {} more", blocks.len() - MOST_LISTED)),
        );
        Ok((!blocks.is_empty())
            .then(|| format!("the model is not positive under the counts at {}", places.join(", "))))
    }

    fn faulty_function(&self, block: usize, values: &[f64]) -> Option<String> {
        let problem = &self.problem;
        problem.operands(block).zip(&problem.blocks[block].formulas).find_map(|(operand, formula)| {
            let Some(Operand::Function(index)) = operand else { return None };
            let mut slopes = vec![0.0; formula.parameters().len()];
            let value = formula.eval_with_slopes(values, &mut slopes);
            if !value.is_finite() {
                return Some(format!("fun{} is {value}", index + 1));
            }
            let mut slopes = formula.parameters().iter().zip(slopes);
            let (&number, slope) =
                slopes.find(|&(&number, slope)| problem.movable[number] && !slope.is_finite())?;
            Some(format!(
                "the slope of fun{} by {} is {slope}",
                index + 1,
                problem.msr().parameters[number].name
            ))
        })
    }

    fn faulty_factor(&self, device: &Device, block: usize, values: &[f64]) -> Result<Option<String>> {
        let problem = &self.problem;
        let points = problem.blocks[block].spectrum.window(self.ranges[block])?;
        for factor in problem.msr().theory.iter().flatten() {
            let curve = problem.factor_on(device, factor, block, values, points.x.clone(), points.y.len())?;
            // A larger one has no square.
            if !curve.iter().all(|value| (value * value).is_finite()) {
                let arguments = factor.arguments.iter().map(|operand| {
                    problem.blocks[block].formulas[problem.place(operand)].eval(values).to_string()
                });
                let (name, arguments) = (factor.function.name(), arguments.collect::<Vec<_>>().join(", "));
                return Ok(Some(format!(
                    "{name}({arguments}) of line {} is too large or undefined",
                    factor.line
                )));
            }
        }
        Ok(None)
    }
}
