//! The model of one fit type: THEORY's P(t), inside the frame that turns it into counts or an asymmetry.
//!
//! A block's arguments are the distinct operands of THEORY, then those of the frame, then the theory's extras.

use crate::theory::{Tables, Theory};
use isofold::{Device, Expr};
use isofold_fit::{Block, Model, Point, Statistic};
use isofold_musr_formats::msr::{FitType, Formula, Operand, RunBlock};
use isofold_musr_formats::points::Axis;

/// What a fit type puts round P(t).
#[derive(Clone, Copy, Debug)]
pub(crate) enum Frame<T> {
    /// N0 e^(−t/τ) (1 + P) + background.
    Counts { norm: T, lifetime: T, background: T },
    /// What two detectors of unlike efficiency and asymmetry see of P.
    Asymmetry { alpha: T, beta: T },
    /// P itself.
    Bare,
}

impl Frame<f64> {
    /// Each argument of a block's frame, with the value that it has if the block names none.
    pub(crate) fn operands(run: &RunBlock, lifetime: f64, background: f64) -> Vec<(Option<Operand>, f64)> {
        match run.fit_type {
            FitType::SingleHistogram => {
                vec![(run.norm, 1.0), (run.lifetime, lifetime), (run.background_fit, background)]
            }
            FitType::Asymmetry => vec![(run.alpha, 1.0), (run.beta, 1.0)],
            FitType::MuMinus | FitType::NonMusr => Vec::new(),
        }
    }
}

impl<T: Copy> Frame<T> {
    /// From arguments in the order of [`Frame::operands`].
    pub(crate) fn new(kind: FitType, own: &[T]) -> Frame<T> {
        match kind {
            FitType::SingleHistogram => Frame::Counts { norm: own[0], lifetime: own[1], background: own[2] },
            FitType::Asymmetry => Frame::Asymmetry { alpha: own[0], beta: own[1] },
            FitType::MuMinus | FitType::NonMusr => Frame::Bare,
        }
    }
}

/// A model that any number of blocks can share.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    pub kind: FitType,
    pub theory: Theory,
    /// How many of the arguments are THEORY's.
    pub operands: usize,
    /// For each argument of THEORY and of the frame, whether its derivatives are wanted.
    pub varying: Vec<bool>,
}

impl Form {
    pub(crate) fn model(
        &self,
        device: &Device,
        statistic: Statistic,
        blocks: &[Block],
    ) -> isofold::Result<Model> {
        let (form, varying) =
            (self.clone(), [self.varying.clone(), vec![false; self.theory.extras()]].concat());
        Model::new(device, statistic, blocks, &varying, move |point| form.trace(point))
    }

    /// A row of arguments for each block, given its formulas. `tables` then holds what they refer to.
    pub(crate) fn arguments<'a>(
        &self,
        blocks: impl IntoIterator<Item = &'a [Formula]>,
        values: &[f64],
        tables: &mut Tables,
        slopes: bool,
    ) -> Vec<f64> {
        let (mut rows, mut extras) = (Vec::new(), vec![0.0; self.theory.extras()]);
        tables.begin();
        for formulas in blocks {
            let start = rows.len();
            rows.extend(formulas.iter().map(|formula| formula.eval(values)));
            self.theory.prepare(tables, &rows[start..start + self.operands], &mut extras, slopes);
            rows.extend(&extras);
        }
        rows
    }

    fn trace(&self, point: &Point) -> Expr {
        let (named, extras) = point.arguments.split_at(self.varying.len());
        let (operands, frame) = named.split_at(self.operands);
        let p = self.theory.trace(point.x, operands, extras, point.table);
        match Frame::new(self.kind, frame) {
            Frame::Counts { norm, lifetime, background } => {
                (norm * point.x.exp(-1.0 / lifetime)).fma(1.0 + p, background)
            }
            Frame::Asymmetry { alpha, beta } => {
                ((alpha * beta + 1.0) * p - (alpha - 1.0)) / ((alpha + 1.0) - (alpha * beta - 1.0) * p)
            }
            Frame::Bare => p,
        }
    }
}

/// Points as a model takes them.
pub(crate) fn block(x: Axis, y: Vec<f64>, weight: Vec<f64>) -> Block {
    match x {
        Axis::Uniform { start, step } => Block::uniform(start, step, y, weight),
        Axis::Listed(x) => Block::listed(x, y, weight),
    }
}
