//! musrfit's theory functions. The lines of a THEORY block go in, and the traced polarisation P(t) comes out.
//!
//! The engine differentiates what is traced here, so each formula is arranged to keep its derivatives finite and free
//! of cancellation where a time, a rate or a frequency is zero.

mod closed;
mod coefficients;
mod longitudinal;
mod product;
mod special;
#[cfg(test)]
mod tests;

pub use longitudinal::Tables;

use isofold::{Expr, Operand};
use isofold_fit::Abscissa;
use isofold_musr_formats::msr::Function;
use longitudinal::Longitudinal;
use product::Product;

/// One line of a theory. Its operands are numbers of the model's arguments.
#[derive(Clone, Debug)]
pub struct Factor {
    /// The function that the line names.
    pub function: Function,
    /// One for each of [`Function::arguments`], or more for a polynomial.
    pub arguments: Vec<usize>,
    /// What is taken from the time.
    pub shift: Option<usize>,
}

/// A sum of products of theory functions.
#[derive(Clone, Debug)]
pub struct Theory {
    /// The factors that need a table own [`Longitudinal::EXTRAS`] extras each, in this order.
    terms: Vec<Vec<(Factor, Option<Longitudinal>)>>,
    corrected: bool,
}

/// The time of a point, before and after a factor's shift.
#[derive(Clone, Copy)]
struct Times {
    plain: Abscissa,
    shifted: Abscissa,
}

impl Theory {
    /// `varying` says of each argument whether derivatives by it are wanted. `corrected` mends the
    /// [`quirks`](Self::quirks).
    pub fn new(terms: Vec<Vec<Factor>>, varying: &[bool], corrected: bool) -> Theory {
        let classify = |factor: Factor| {
            let longitudinal = Longitudinal::of(&factor, varying, corrected);
            (factor, longitudinal)
        };
        let terms = terms.into_iter().map(|term| term.into_iter().map(classify).collect()).collect();
        Theory { terms, corrected }
    }

    /// musrfit's slips that this theory repeats, in words for a user. A corrected theory has none.
    pub fn quirks(&self) -> Vec<&'static str> {
        let has = |test: fn(&Factor) -> bool| self.terms.iter().flatten().any(|(factor, _)| test(factor));
        let quirks = [
            (
                has(|factor| factor.function == Function::InternFldLl),
                "internFldLL scales its sine by the longitudinal rate in place of the Lorentzian one",
            ),
            (
                has(|factor| factor.function == Function::DynGssKtLf && factor.shift.is_some()),
                "dynGssKTLF ignores its time shift when the hopping is fast",
            ),
        ];
        quirks.into_iter().filter(|quirk| quirk.0 && !self.corrected).map(|quirk| quirk.1).collect()
    }

    /// How many further arguments each block needs. They never vary.
    pub fn extras(&self) -> usize {
        self.tabulated().count() * Longitudinal::EXTRAS
    }

    /// Finds or builds one block's tables, and writes its extras. Derivatives are right only with `slopes`; values
    /// have the same bits either way.
    pub fn prepare(&self, tables: &mut Tables, arguments: &[f64], extras: &mut [f64], slopes: bool) {
        let rows = extras.as_chunks_mut().0;
        for ((factor, longitudinal), row) in self.tabulated().zip(rows) {
            let own: Vec<f64> = factor.arguments.iter().map(|&number| arguments[number]).collect();
            let shift = factor.shift.map_or(0.0, |number| arguments[number]);
            *row = longitudinal.prepare(tables, &own, shift, slopes);
        }
    }

    /// P(t), from a block's arguments and extras, and from [`Tables::values`].
    pub fn trace(&self, t: Abscissa, arguments: &[Expr], extras: &[Expr], table: Expr) -> Expr {
        let mut rows = extras.as_chunks().0.iter();
        let terms = self.terms.iter().map(|term| {
            let mut product = Product::default();
            for (factor, longitudinal) in term {
                let own: Vec<Expr> = factor.arguments.iter().map(|&number| arguments[number]).collect();
                let shifted = factor.shift.map_or(t, |number| t.minus(arguments[number]));
                let times = Times { plain: t, shifted };
                match longitudinal {
                    Some(longitudinal) => {
                        let row = rows.next().expect("extras for each tabulated factor");
                        product.curve(longitudinal.trace(times, &own, *row, table));
                    }
                    None => closed::multiply(&mut product, factor.function, times, &own, self.corrected),
                }
            }
            product.finish()
        });
        terms.reduce(|sum, term| sum + term).unwrap_or_else(|| 0.0.expr())
    }

    fn tabulated(&self) -> impl Iterator<Item = (&Factor, &Longitudinal)> {
        self.terms
            .iter()
            .flatten()
            .filter_map(|(factor, longitudinal)| Some((factor, longitudinal.as_ref()?)))
    }
}
