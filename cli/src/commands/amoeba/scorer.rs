//! `--device` and a system go in; frames are evaluated there, or on every device with their bits compared.

use crate::common::{Choice, Common, every_device};
use crate::compare::{Trial, add_trials};
use crate::failure::{Failure, Result};
use crate::report::Report;
use isofold::ErrorKind;
use isofold_amoeba::{Context, Error, Evaluation, Precision, System};
use isofold_amoeba_formats::Frame;
use std::time::Instant;

type Outcome = isofold_amoeba::Result<Evaluation>;

pub struct Scorer {
    /// The one that gives the results.
    pub context: Context,
    /// Under `--device all`, how each device has fared so far, and the contexts of all but the first.
    trials: Vec<(String, Trial)>,
    others: Vec<Option<Context>>,
    is_warm: bool,
}

impl Scorer {
    pub fn new(
        choice: Choice,
        common: &Common,
        system: &System,
        precision: Precision,
        frames: usize,
    ) -> Result<Scorer> {
        let (mut trials, mut others) = (Vec::new(), Vec::new());
        if let Choice::One(device) = choice {
            let context = Context::new(&Context::device_for(&device, system, frames), system, precision)?;
            return Ok(Scorer { context, trials, others, is_warm: false });
        }
        for id in every_device() {
            let began = Instant::now();
            let context = common.open(&id).and_then(|device| Ok(Context::new(&device, system, precision)?));
            let trial = match context {
                Ok(_) => Trial::Ran { compile: began.elapsed().as_secs_f64(), run: 0.0, difference: None },
                Err(Failure::Unsupported(ref reason)) if !trials.is_empty() => Trial::Refused(reason.clone()),
                Err(failure) => return Err(failure),
            };
            trials.push((id, trial));
            others.push(context.ok());
        }
        let context = others.remove(0).expect("a failure of the first has ended this");
        Ok(Scorer { context, trials, others, is_warm: false })
    }

    /// Each frame is solved afresh, so that its bits do not depend on the other frames.
    pub fn evaluate(&mut self, number: u64, frame: &Frame) -> Outcome {
        let is_warm = std::mem::replace(&mut self.is_warm, true);
        let evaluate = |context: &mut Context| context.evaluate(&frame.positions, frame.cell.as_ref());
        let timed = |context: &mut Context, trial: &mut Trial| {
            let began = Instant::now();
            // A GPU builds each kernel when it is first needed.
            if !is_warm {
                drop(evaluate(context));
            }
            let (warming, outcome) = (began.elapsed().as_secs_f64(), evaluate(context));
            if let Trial::Ran { compile, run, .. } = trial {
                let seconds = began.elapsed().as_secs_f64() - warming;
                (*compile, *run) = (*compile + (warming - seconds).max(0.0), *run + seconds);
            }
            outcome
        };
        let Some(((_, first), trials)) = self.trials.split_first_mut() else {
            return evaluate(&mut self.context);
        };
        let want = timed(&mut self.context, first);
        for (other, (_, trial)) in self.others.iter_mut().zip(trials) {
            let Some(context) = other else { continue };
            match (timed(context, trial), trial) {
                (Err(error), trial @ Trial::Ran { difference: None, .. })
                    if error.kind() == ErrorKind::Unsupported =>
                {
                    (*other, *trial) = (None, Trial::Refused(error.to_string()));
                }
                (got, Trial::Ran { difference: found @ None, .. }) => {
                    *found = difference(&want, &got).map(|found| format!("in frame {number}, {found}"));
                }
                _ => {}
            }
        }
        want
    }

    /// What the report calls the device.
    pub fn device(&self) -> String {
        if self.trials.is_empty() { self.context.device().id() } else { "all".into() }
    }

    /// Whether every device has given the same.
    pub fn agrees(&self) -> bool {
        !self.trials.iter().any(|(_, trial)| matches!(trial, Trial::Ran { difference: Some(_), .. }))
    }

    /// Adds how each device fared, under `--device all`. The report fails if any differ.
    pub fn add_trials_to(&self, report: &mut Report) {
        if !self.trials.is_empty() {
            add_trials(report, &self.trials);
        }
    }
}

fn difference(want: &Outcome, got: &Outcome) -> Option<String> {
    fn results(outcome: &Outcome) -> Option<&Evaluation> {
        if let Err(Error::NotConverged { evaluation, .. }) = outcome {
            Some(evaluation)
        } else {
            outcome.as_ref().ok()
        }
    }
    let [wanted, gotten] =
        [want, got].map(|outcome| outcome.as_ref().err().map_or("a result".into(), Error::to_string));
    let (Some(want), Some(got)) = (results(want), results(got)) else {
        return (wanted != gotten).then(|| format!("there is \"{gotten}\", not \"{wanted}\""));
    };
    let scalars =
        |e: &Evaluation| [e.permanent_energy, e.polarization_energy, e.dipole_error, e.iterations as f64];
    let first =
        |want: &[f64], got: &[f64]| want.iter().zip(got).position(|(a, b)| a.to_bits() != b.to_bits());
    if let Some(at) = first(&scalars(want), &scalars(got)) {
        let name =
            ["the permanent energy", "the polarization energy", "the dipoles' error", "the number of steps"]
                [at];
        return Some(format!("{name} is {}, not {}", scalars(got)[at], scalars(want)[at]));
    }
    let vectors = [
        ("force", &want.forces, &got.forces),
        ("induced dipole", &want.induced_dipoles, &got.induced_dipoles),
    ];
    vectors.into_iter().find_map(|(name, want, got)| {
        let atom = first(want.as_flattened(), got.as_flattened())? / 3;
        Some(format!("the {name} of atom {atom} is {:?}, not {:?}", got[atom], want[atom]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use isofold_amoeba::Atom;

    #[test]
    fn one_bit_of_a_force_is_a_difference() {
        let (mut ion, mut system) = (Atom::default(), System::default());
        ion.charge = 1.0;
        system.atoms = vec![ion; 2];
        let mut context =
            Context::new(&isofold::Device::open("cpu").unwrap(), &system, Precision::Double).unwrap();
        let [want, clash] = [0.5, 0.0].map(|x| context.evaluate(&[[0.0; 3], [x, 0.0, 0.0]], None));
        let mut got = want.clone();
        assert_eq!((difference(&want, &got), difference(&clash, &clash)), (None, None));
        got.as_mut().unwrap().forces[1][2] = -0.0;
        assert!(difference(&want, &got).unwrap().starts_with("the force of atom 1 is"));
        assert!(difference(&want, &clash).unwrap().contains("clash"));
    }
}
