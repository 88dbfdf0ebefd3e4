//! A `.msr` file and its data go in; for each RUN block, its spectrum and the formulas of its model's arguments
//! come out. Nothing here lies on a device.

use crate::form::{Form, Frame};
use crate::sources::Data;
use crate::theory::{Factor, Tables, Theory};
use crate::{Options, Result, Setup};
use isofold::Device;
use isofold_fit::Statistic;
use isofold_musr_formats::data::Header;
use isofold_musr_formats::msr::{self, Command, FitType, Formula, Msr, Operand};
use isofold_musr_formats::points::{Axis, Spectrum};

/// One RUN block.
pub(crate) struct Block {
    pub kind: FitType,
    pub spectrum: Spectrum,
    pub header: Header,
    /// The model's arguments: the distinct operands of THEORY, and then those of the [`Frame`].
    pub formulas: Vec<Formula>,
}

/// All that defines a fit's objective, but for the fit ranges.
pub(crate) struct Problem {
    pub setup: Setup,
    pub options: Options,
    pub blocks: Vec<Block>,
    /// For each parameter, whether any command can move it.
    pub movable: Vec<bool>,
    /// The distinct operands of THEORY, in rising order.
    operands: Vec<Operand>,
}

impl Problem {
    /// `data` has an entry for each RUN block.
    pub(crate) fn new(setup: &Setup, options: &Options, data: &[Data]) -> Result<Problem> {
        let msr = &*setup.msr;
        let factors = msr.theory.iter().flatten();
        let mut operands: Vec<Operand> =
            factors.flat_map(|factor| factor.arguments.iter().chain(&factor.shift)).copied().collect();
        operands.sort_unstable();
        operands.dedup();

        let block = |(number, data): (usize, &Data)| {
            let (run, header) = (&msr.runs[number], data.header());
            let spectrum = data.spectrum(msr, number, options.corrected)?;
            let formula = |operand| msr.formula(number, operand, header, options.constants.gamma());
            let frame = Frame::operands(run, options.constants.lifetime(), spectrum.background());
            let frame = frame.into_iter().map(|(given, or)| given.map_or(Ok(Formula::constant(or)), formula));
            let formulas = operands.iter().copied().map(formula).chain(frame).collect::<Result<_, _>>()?;
            Ok(Block { kind: run.fit_type, spectrum, header: header.clone(), formulas })
        };
        let blocks = data.iter().enumerate().map(block).collect::<Result<_>>()?;
        Ok(Problem {
            setup: setup.clone(),
            options: options.clone(),
            blocks,
            movable: movable(msr),
            operands,
        })
    }

    pub(crate) fn msr(&self) -> &Msr {
        &self.setup.msr
    }

    pub(crate) fn statistic(&self) -> Statistic {
        if self.msr().settings.likelihood { Statistic::Poisson } else { Statistic::ChiSquare }
    }

    /// musrfit takes half the rise that its maxLH, which is −2 ln L, calls for.
    pub(crate) fn error_rise(&self) -> f64 {
        if self.msr().settings.likelihood && !self.options.corrected { 0.5 } else { 1.0 }
    }

    /// For each of a block's arguments, whether a fit can change it.
    pub(crate) fn varying(&self, block: usize) -> Vec<bool> {
        let varies = |formula: &Formula| formula.parameters().iter().any(|&number| self.movable[number]);
        self.blocks[block].formulas.iter().map(varies).collect()
    }

    /// What each of a block's formulas stands for, unless it is a default.
    pub(crate) fn operands(&self, block: usize) -> impl Iterator<Item = Option<Operand>> {
        let frame = Frame::operands(&self.msr().runs[block], 0.0, 0.0);
        self.operands.iter().copied().map(Some).chain(frame.into_iter().map(|(given, _)| given))
    }

    /// Where an operand of THEORY stands among each block's formulas.
    pub(crate) fn place(&self, operand: &Operand) -> usize {
        self.operands.partition_point(|other| other < operand)
    }

    /// The parameters of every block's frame, with repeats.
    pub(crate) fn frame_parameters(&self) -> impl Iterator<Item = usize> {
        let formulas = self.blocks.iter().flat_map(|block| &block.formulas[self.operands.len()..]);
        formulas.flat_map(Formula::parameters).copied()
    }

    /// The model of one fit type, with derivatives by these arguments.
    pub(crate) fn form(&self, kind: FitType, varying: Vec<bool>) -> Form {
        self.form_of(&self.msr().theory, kind, varying)
    }

    fn form_of(&self, theory: &[Vec<msr::Factor>], kind: FitType, varying: Vec<bool>) -> Form {
        let number = |operand: &Operand| self.place(operand);
        let factor = |factor: &msr::Factor| Factor {
            function: factor.function,
            arguments: factor.arguments.iter().map(number).collect(),
            shift: factor.shift.as_ref().map(number),
        };
        let terms = theory.iter().map(|term| term.iter().map(factor).collect()).collect();
        let operands = self.operands.len();
        Form {
            kind,
            theory: Theory::new(terms, &varying[..operands], self.options.corrected),
            operands,
            varying,
        }
    }

    /// What lies round a block's P(t) at these values.
    pub(crate) fn frame(&self, block: usize, values: &[f64]) -> Frame<f64> {
        let Block { kind, formulas, .. } = &self.blocks[block];
        let own: Vec<f64> =
            formulas[self.operands.len()..].iter().map(|formula| formula.eval(values)).collect();
        Frame::new(*kind, &own)
    }

    /// A block's model at the first `count` places of an axis, in the units of the fit.
    pub(crate) fn model_on(
        &self,
        device: &Device,
        block: usize,
        values: &[f64],
        axis: Axis,
        count: usize,
    ) -> Result<Vec<f64>> {
        let Block { kind, formulas, .. } = &self.blocks[block];
        curve(&self.form(*kind, vec![false; formulas.len()]), formulas, device, values, axis, count)
    }

    /// The same of one line of THEORY alone.
    pub(crate) fn factor_on(
        &self,
        device: &Device,
        factor: &msr::Factor,
        block: usize,
        values: &[f64],
        axis: Axis,
        count: usize,
    ) -> Result<Vec<f64>> {
        let formulas = &self.blocks[block].formulas;
        let form = self.form_of(&[vec![factor.clone()]], FitType::NonMusr, vec![false; formulas.len()]);
        curve(&form, formulas, device, values, axis, count)
    }
}

fn curve(
    form: &Form,
    formulas: &[Formula],
    device: &Device,
    values: &[f64],
    axis: Axis,
    count: usize,
) -> Result<Vec<f64>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let places = crate::form::block(axis, vec![0.0; count], vec![0.0; count]);
    let (model, mut tables) = (form.model(device, Statistic::ChiSquare, &[places])?, Tables::default());
    let arguments = form.arguments([formulas], values, &mut tables, false);
    Ok(model.curves(&arguments, tables.values())?.swap_remove(0))
}

/// The parameters that have a step and a use, but for those that are fixed before any work and never released.
fn movable(msr: &Msr) -> Vec<bool> {
    let commands = || msr.commands.iter().map(|command| &command.value);
    let mut held = vec![false; msr.parameters.len()];
    let is_preamble = |command: &&Command| {
        matches!(command, Command::Fix(_) | Command::FitRange(_) | Command::ResetFitRange)
    };
    for command in commands().take_while(is_preamble) {
        if let Command::Fix(numbers) = command {
            numbers.iter().for_each(|&number| held[number] = true);
        }
    }
    for command in commands() {
        match command {
            Command::Release(numbers) => numbers.iter().for_each(|&number| held[number] = false),
            Command::Restore => held.fill(false),
            _ => {}
        }
    }
    let parameters = msr.parameters.iter().zip(msr.used()).zip(held);
    parameters.map(|((parameter, used), held)| parameter.step != 0.0 && used && !held).collect()
}
