//! The minimiser's state goes in; the parts of a report come out.

use super::{Detail, Runner};
use crate::misfit::Misfit;
use crate::problem::Problem;
use crate::report::{Line, Record};
use crate::{Covariance, Estimate, NUMERICS, Report, Result, Sector, Share, Statistic};
use isofold::ErrorKind;
use isofold_musr_formats::msr::{FitRange, Given};
use std::collections::BTreeSet;

/// The most free parameters whose covariance is reported: 128 MB of it.
const MOST_COVARIED: usize = 4000;
/// The most parameters that a note names.
const MOST_NAMED: usize = 8;
/// An error means nothing if it is so many times both the value and the step.
const ABSURD: f64 = 1000.0;
/// How far rounding may move a value, in its errors with the others held. That costs 2% of an error's rise at most.
const SLACK: f64 = 0.15;

/// The report before any command.
pub(super) fn blank(problem: &Problem) -> Report {
    let msr = problem.msr();
    let title = problem.blocks[0].header.title.as_ref().filter(|_| problem.options.title_from_data);
    let unused =
        msr.parameters.iter().zip(msr.used()).filter(|(parameter, used)| parameter.step != 0.0 && !used);
    let unused =
        listed("fixed, since nothing uses them", unused.map(|(parameter, _)| parameter.name.as_str()));
    let mut notes: Vec<String> = msr.notes.iter().map(ToString::to_string).chain(unused).collect();
    // Hundreds of blocks may have the same thing to say, so only the first says it.
    let mut causes = BTreeSet::new();
    let of_data = problem.blocks.iter().flat_map(|block| block.spectrum.notes());
    notes.extend(of_data.filter(|note| causes.insert(&note.cause)).map(ToString::to_string));
    Report {
        title: title.unwrap_or(&msr.title).clone(),
        objective: if msr.settings.likelihood { Statistic::Likelihood } else { Statistic::ChiSquare },
        value: f64::NAN,
        ndf: 0,
        points: 0,
        expected: None,
        converged: false,
        failure: None,
        parameters: Vec::new(),
        covariance: None,
        blocks: Vec::new(),
        scans: Vec::new(),
        contours: Vec::new(),
        sectors: Vec::new(),
        defects: Vec::new(),
        notes,
        evaluations: 0,
        device: String::new(),
        numerics: NUMERICS,
        record: Record { lines: vec![None; msr.parameters.len()], ..Record::default() },
    }
}

fn listed<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let names: Vec<&str> = names.collect();
    match names.len() {
        0 => None,
        1..=MOST_NAMED => Some(format!("{what}: {}", names.join(", "))),
        all => Some(format!("{what}: {} and {} more", names[..MOST_NAMED].join(", "), all - MOST_NAMED)),
    }
}

impl Runner<'_, '_> {
    /// The report so far: of the last results, or if there are none of the present values.
    pub(super) fn snapshot(&mut self) -> Result<Report> {
        self.pending |= !self.report.record.attempted;
        self.settle()?;
        let mut report =
            Report { evaluations: self.shared.borrow().progress.evaluations, ..self.report.clone() };
        report.notes.extend(self.remarks.iter().cloned());
        Ok(report)
    }

    /// Takes in the minimiser's results, before a command makes it forget them.
    pub(super) fn settle(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.pending) {
            return Ok(());
        }
        let free = self.minimiser.free();
        let parameters = self.estimates(&free);
        self.remarks = self.remarks(&free);
        let dense = (free.len() <= MOST_COVARIED).then(|| self.minimiser.covariance()).flatten();
        let covariance = (dense.zip(self.minimiser.global_correlations())).map(|(rows, global)| Covariance {
            free: free.clone(),
            rows: rows.into(),
            global,
        });
        let sectors = if self.detail == Detail::Full { self.sectors(&free)? } else { Vec::new() };

        let (shared, report) = (&mut *self.shared.borrow_mut(), &mut self.report);
        let misfit = &mut *shared.misfit;
        let whole = score(misfit, self.minimiser.values(), &free, self.detail)?;
        (report.value, report.expected, report.ndf) = (whole.value, whole.expected, whole.ndf);
        report.points = whole.blocks.iter().map(|block| block.points).sum();
        (report.blocks, report.sectors) = (whole.blocks, sectors);
        (report.parameters, report.covariance) = (parameters, covariance);
        // A failure gives these causes itself, and a strict minimum has none.
        let is_told = report.record.diverged || (report.converged && !misfit.lenient);
        let ruled_out = if is_told { None } else { misfit.ruled_out(self.minimiser.values())? };
        self.remarks.extend(ruled_out.iter().map(|counts| format!("{counts}, which maxLH leaves out")));
        if !is_told && !report.value.is_finite() {
            self.remarks.extend(misfit.fault(self.device, self.minimiser.values())?);
        }
        report.device = misfit.device();
        report.record.edm = self.minimiser.edm();
        report.record.span = self.problem.blocks[0].spectrum.span(misfit.ranges[0]);
        self.ranges.clone_from(&misfit.ranges);

        let halved = report.objective == Statistic::Likelihood
            && report.record.attempted
            && !self.problem.options.corrected;
        let halved = halved.then(|| "likelihood errors are too small by a factor of √2".to_owned());
        let dropped = ruled_out.filter(|_| !self.problem.options.corrected);
        let dropped =
            dropped.map(|_| "a likelihood leaves out counts where the model is not positive".to_owned());
        for defect in misfit.defects.iter().cloned().chain(halved).chain(dropped) {
            if !report.defects.contains(&defect) {
                report.defects.push(defect);
            }
        }
        Ok(())
    }

    /// Keeps the free parameters' results for the file.
    pub(super) fn record_lines(&mut self) {
        let errors = self.minimiser.errors();
        for number in self.minimiser.free() {
            let value = self.minimiser.values()[number];
            let line = self.error(number, &errors).map_or(Line::Bare(value), |error| {
                let (error, positive_error) = match self.minos_errors(number) {
                    // On the lower limit, the negative error is 0, which would fix the parameter.
                    Some([low, high]) => (if low.is_normal() { low } else { -error }, Some(high)),
                    None => (error, None),
                };
                let slack = SLACK * self.minimiser.conditional_error(number).unwrap_or(0.0);
                Line::Measured { value, error, positive_error, slack }
            });
            self.report.record.lines[number] = Some(line);
        }
    }

    /// A free parameter's error, if it has one that means something.
    fn error(&self, number: usize, errors: &[f64]) -> Option<f64> {
        let status = self.minimiser.status().filter(|_| self.minimiser.edm().is_some())?;
        let is_in = |list: &[usize]| list.binary_search(&number).is_ok();
        let error = match self.minos_errors(number) {
            Some([low, high]) if is_in(&status.at_limit) || is_in(&status.at_kink) => high.max(-low),
            _ if is_in(&status.undetermined) || is_in(&status.at_kink) => return None,
            _ => errors[number],
        };
        (error.is_normal() && !self.is_absurd(number, error)).then_some(error)
    }

    fn is_absurd(&self, number: usize, error: f64) -> bool {
        let step = self.problem.msr().parameters[number].step;
        error > ABSURD * self.minimiser.values()[number].abs().max(step.abs())
    }

    /// What reports take off a parameter: whole turns, if it is a phase that has been fitted.
    pub(super) fn turns(&self, parameter: usize) -> f64 {
        self.minimiser.values()[parameter] - self.reduced(parameter)
    }

    fn reduced(&self, parameter: usize) -> f64 {
        let value = self.minimiser.values()[parameter];
        let is_fitted = self.report.record.lines[parameter].is_some();
        if is_fitted && value.abs() >= 360.0 { self.problem.msr().reduced(parameter, value) } else { value }
    }

    fn minos_errors(&self, parameter: usize) -> Option<[f64; 2]> {
        self.minimiser
            .minos_errors(parameter)
            .filter(|minos| minos.valid && !self.is_absurd(parameter, minos.high.max(-minos.low)))
            .map(|minos| [minos.low, minos.high])
    }

    fn estimates(&self, free: &[usize]) -> Vec<Estimate> {
        let (errors, status) = (self.minimiser.errors(), self.minimiser.status());
        let estimate = |number: usize| {
            let fixed = free.binary_search(&number).is_err();
            Estimate {
                name: self.name(number).into(),
                value: self.reduced(number),
                error: self.error(number, &errors).filter(|_| !fixed && !self.report.record.diverged),
                minos: self.minos_errors(number),
                fixed,
                at_limit: status.is_some_and(|status| status.at_limit.binary_search(&number).is_ok()),
            }
        };
        (0..errors.len()).map(estimate).collect()
    }

    fn remarks(&self, free: &[usize]) -> Vec<String> {
        let Some(status) = self.minimiser.status() else { return Vec::new() };
        let mut remarks = status.remarks(|number| self.name(number));
        if self.report.record.diverged {
            remarks.retain(|remark| status.failure.is_none_or(|failure| *remark != failure.to_string()));
        }
        let named = |what: &str, test: fn(isofold_fit::Minos) -> bool| {
            let numbers =
                free.iter().filter(|&&number| self.minimiser.minos_errors(number).is_some_and(test));
            listed(what, numbers.map(|&number| self.name(number)))
        };
        let errors = self.minimiser.errors();
        let vague = free.iter().filter(|&&number| {
            self.minimiser.edm().is_some()
                && self.is_absurd(number, errors[number])
                && status.undetermined.binary_search(&number).is_err()
        });
        let barely = format!(
            "barely determined by the data (the error is over {ABSURD} times the value and the step)"
        );
        remarks.extend(listed(&barely, vague.map(|&number| self.name(number))));
        remarks.extend(named("MINOS found no errors for", |minos| !minos.valid));
        remarks.extend(named("a MINOS error ends at a limit", |minos| {
            minos.valid && (minos.low_at_limit || minos.high_at_limit)
        }));
        remarks
    }

    fn sectors(&mut self, free: &[usize]) -> Result<Vec<Sector>> {
        let (problem, mut sectors) = (self.problem, Vec::new());
        for &Given { value: end, line } in &problem.msr().settings.sectors {
            let range = |start: f64| Some(Given { value: FitRange::Time(start.min(end), end), line });
            let ranges = problem.blocks.iter().map(|block| range(block.spectrum.span(None).0)).collect();
            match Misfit::new(problem, self.device, ranges) {
                Ok(mut misfit) => {
                    sectors.push(Sector {
                        end,
                        ..score(&mut misfit, self.minimiser.values(), free, Detail::Full)?
                    });
                }
                Err(error) if error.kind() == ErrorKind::Input => {
                    self.note(format!("{error}; that sector is left out"))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(sectors)
    }
}

/// An objective, as the sector that has no end.
fn score(misfit: &mut Misfit, values: &[f64], free: &[usize], detail: Detail) -> Result<Sector> {
    let found = misfit.values(values)?;
    let expected =
        if detail == Detail::Full { misfit.expected(values, &found)? } else { vec![None; found.len()] };
    let shares = misfit.windows.iter().zip(found.iter().zip(&expected));
    let blocks: Vec<Share> = (shares.map(|(window, (&value, &expected))| {
        let own = window.parameters.iter().filter(|parameter| free.binary_search(parameter).is_ok()).count();
        Share { value, expected, ndf: window.counted as i64 - own as i64, points: window.counted }
    }))
    .collect();
    let ndf = blocks.iter().map(|block| block.points as i64).sum::<i64>() - free.len() as i64;
    Ok(Sector {
        end: f64::INFINITY,
        value: found.iter().sum(),
        expected: expected.into_iter().sum(),
        ndf,
        blocks,
    })
}
