//! A `.msr` file and a device go in; a problem that is ready to be evaluated, fitted and saved comes out.

use crate::commands::{self, Detail};
use crate::data::Header;
use crate::misfit::Misfit;
use crate::problem::Problem;
use crate::sources::{Data, Library};
use crate::{Error, Options, Progress, Report, Result, Setup};
use isofold::{Device, Real};
use isofold_fit::{Order, Term};
use isofold_musr_formats::msr::{Command, FitType, Operand};
use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A fit with its data read, and its points on a device.
///
/// It has present values of the parameters: at first the file's, and then those of each result.
pub struct Fit {
    pub(crate) problem: Arc<Problem>,
    pub(crate) device: Device,
    /// Over the ranges of the last result.
    pub(crate) misfit: Misfit,
    pub(crate) values: Vec<f64>,
    pub(crate) steps: Vec<f64>,
    /// What saving may replace at the file's path.
    pub(crate) replaceable: Vec<u8>,
    /// What saving keeps in the `.mlog`.
    pub(crate) input: Vec<u8>,
    files: Vec<PathBuf>,
}

impl Fit {
    /// Reads a `.msr` file and its data.
    pub fn open(path: impl AsRef<Path>, device: &Device, options: &Options) -> Result<Fit> {
        Fit::new(&Setup::read(path)?, device, options)
    }

    /// Reads the data that a `.msr` file names.
    pub fn new(setup: &Setup, device: &Device, options: &Options) -> Result<Fit> {
        Fit::reading(setup, None, device, options)
    }

    /// The same, or else with this file for every RUN line.
    pub(crate) fn reading(
        setup: &Setup,
        only: Option<&Path>,
        device: &Device,
        options: &Options,
    ) -> Result<Fit> {
        let mut library = Library::new(setup, only);
        let data = library.open_all(device)?;
        Ok(Fit { files: library.files(), ..Fit::of(setup, &data, device, options)? })
    }

    pub(crate) fn of(setup: &Setup, data: &[Data], device: &Device, options: &Options) -> Result<Fit> {
        let problem = Arc::new(Problem::new(setup, options, data)?);
        let parameters = &setup.msr.parameters;
        let steps = parameters.iter().zip(&problem.movable);
        let mut fit = Fit {
            device: device.clone(),
            misfit: Misfit::new(&problem, device, vec![None; data.len()])?,
            values: parameters.iter().map(|parameter| parameter.value).collect(),
            steps: steps.map(|(parameter, &moves)| if moves { parameter.step.abs() } else { 0.0 }).collect(),
            replaceable: setup.msr.bytes(),
            input: setup.msr.bytes(),
            files: Vec::new(),
            problem,
        };
        if options.estimate_n0 {
            (0..data.len()).try_for_each(|block| fit.estimate_norm(block))?;
        }
        Ok(fit)
    }

    /// The `.msr` file.
    pub fn setup(&self) -> &Setup {
        &self.problem.setup
    }

    /// The header of each RUN block's data.
    pub fn headers(&self) -> Vec<&Header> {
        self.problem.blocks.iter().map(|block| &block.header).collect()
    }

    /// The data files that were read.
    pub fn data_files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The present value of each parameter.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Gives every parameter a new value, from which the next fit starts.
    pub fn set_values(&mut self, values: &[f64]) -> Result<()> {
        self.check(values)?;
        self.values.copy_from_slice(values);
        Ok(())
    }

    fn check(&self, values: &[f64]) -> Result<()> {
        if values.len() != self.values.len() {
            return Err(Error::input(format!(
                "the fit has {} parameters, not {}",
                self.values.len(),
                values.len()
            )));
        }
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::input(format!("{} cannot be {}", self.setup().names()[at], values[at])));
        }
        Ok(())
    }

    /// The step with which each parameter starts, or 0 if no command can move it.
    pub fn steps(&self) -> &[f64] {
        &self.steps
    }

    /// The objective at the present values, over the fit range of the last result.
    pub fn value(&mut self) -> Result<f64> {
        Ok(self.misfit.values(&self.values)?.iter().sum())
    }

    /// The objective at any values, for another minimiser. It covers the fit range of the last result, and leaves the
    /// present values alone. Where the model is not finite, neither is the objective.
    pub fn objective(&mut self, values: &[f64]) -> Result<f64> {
        Ok(self.terms(values, Order::Value)?.iter().map(|term| term.value).sum())
    }

    /// The same, with its exact derivative by each parameter. That is 0 for one with no [step](Self::steps).
    pub fn gradient(&mut self, values: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (terms, mut gradient) = (self.terms(values, Order::Gradient)?, vec![0.0; values.len()]);
        for (term, window) in terms.iter().zip(&self.misfit.windows) {
            window
                .parameters
                .iter()
                .zip(&term.gradient)
                .for_each(|(&number, slope)| gradient[number] += slope);
        }
        Ok((terms.iter().map(|term| term.value).sum(), gradient))
    }

    fn terms(&mut self, values: &[f64], order: Order) -> Result<Vec<Term>> {
        self.check(values)?;
        self.misfit.terms_with(!self.problem.options.corrected, values, order)
    }

    /// The rise of the objective that marks one error, which Minuit calls `errordef`.
    pub fn error_rise(&self) -> f64 {
        self.problem.error_rise()
    }

    /// How many points are fitted, over the fit range of the last result.
    pub fn points(&self) -> usize {
        self.misfit.windows.iter().map(|window| window.counted).sum()
    }

    /// The report of the present values over the file's own fit ranges, with no command run (musrfit's `-c`).
    pub fn evaluate(&mut self) -> Result<Report> {
        commands::run(self, &[], Detail::Full, &mut |_| ControlFlow::Continue(()))
    }

    /// Runs the COMMANDS block, up to the first command that fails. That is no error: see [`Report::failure`].
    pub fn run(&mut self) -> Result<Report> {
        self.run_with(|_| ControlFlow::Continue(()))
    }

    /// The same, with a hook that is called before each evaluation and may stop the fit.
    pub fn run_with(&mut self, mut hook: impl FnMut(&Progress) -> ControlFlow<()>) -> Result<Report> {
        let commands = self.problem.msr().commands.iter();
        let commands: Vec<_> = commands.map(|command| (command.value.clone(), Some(command.line))).collect();
        commands::run(self, &commands, Detail::Full, &mut hook)
    }

    /// Runs MIGRAD alone, on every parameter that has a [step](Self::steps). The report leaves out what takes further
    /// passes over the data: the expected statistic and the sectors.
    pub fn migrad(&mut self) -> Result<Report> {
        commands::run(self, &[(Command::Migrad, None)], Detail::Brief, &mut |_| ControlFlow::Continue(()))
    }

    /// Sets a block's N0 by a weighted fit of the bare decay to its raw counts, if N0 is a free parameter.
    fn estimate_norm(&mut self, block: usize) -> Result<()> {
        let problem = self.problem.clone();
        let (run, spectrum) = (&problem.msr().runs[block], &problem.blocks[block].spectrum);
        let free = |operand| match operand {
            Some(Operand::Parameter(number)) if problem.movable[number] => Some(number),
            _ => None,
        };
        let (FitType::SingleHistogram, Some(norm), Some(bin)) =
            (run.fit_type, free(run.norm), spectrum.bin_us())
        else {
            return Ok(());
        };
        let (t0, rate) = (spectrum.sides()[0].t0[0][0].round(), bin / problem.options.constants.lifetime());
        let (mut plain, mut weighted) = (0.0, 0.0);
        for (after, count) in spectrum.counts(0)?.into_iter().skip(t0 as usize).enumerate() {
            let decay = Real::exp(-rate * after as f64);
            plain += decay;
            weighted += if count > 0.0 { decay * decay / count } else { 0.0 };
        }
        let estimate = plain / weighted * run.packing.value as f64 / spectrum.scale();
        if !estimate.is_normal() {
            return Ok(());
        }
        let ratio = estimate / self.values[norm];
        if let Some(background) = free(run.background_fit).filter(|_| ratio.is_normal()) {
            self.values[background] *= ratio;
            self.steps[background] *= ratio.abs();
        }
        (self.values[norm], self.steps[norm]) = (estimate, estimate.sqrt());
        Ok(())
    }
}

impl fmt::Debug for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fit")
            .field("path", &self.setup().path())
            .field("values", &self.values)
            .finish_non_exhaustive()
    }
}
