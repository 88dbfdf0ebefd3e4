//! What a back end does with a stencil, and the loop of sweeps and tests for those that test on the host.

use super::{Stencil, Sweep};
use crate::plan::reference::pairwise;
use crate::plan::{Fold, Role};
use crate::tape::{Detached, Tape};
use isofold_types::Scalar;

/// Why a device could not go on. The fields then hold nothing of use.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// What a sweep's finish decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    /// Take another sweep.
    #[default]
    GoOn = 0,
    /// The test holds.
    Converged = 1,
    /// It does not, and one of its reductions is infinite or NaN.
    NonFinite = 2,
    /// A cell is at fault. This sweep does not count: the fields and scalars stay as they were before it.
    Fault = 3,
}

impl Verdict {
    /// The verdict that a finish has given as a number.
    pub fn from_word(word: u64) -> Verdict {
        [Verdict::GoOn, Verdict::Converged, Verdict::NonFinite, Verdict::Fault][word as usize]
    }
}

/// Sweeps to take without the caller, and what came of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Leg {
    /// The words that `Op::Param` reads.
    pub parameters: Vec<u64>,
    /// The word of each scalar. Updated.
    pub scalars: Vec<u64>,
    /// The sweeps of the job so far. Updated.
    pub count: u64,
    /// The count at which to stop, unless a verdict does so sooner.
    pub limit: u64,
    /// A sweep that brings the count to a multiple of this is a tested one, if the stencil has such. Not 0.
    pub every: u64,
    /// Each test appends the words of its values.
    pub records: Vec<u64>,
    /// Starts as `GoOn`. Updated.
    pub verdict: Verdict,
}

/// A stencil's fields on one device. After its first sweeps it allocates and uploads nothing.
pub trait Sweeper: Send {
    /// Takes a leg's sweeps, and returns when they are done. Not for a [`Part`](super::Part).
    fn advance(&mut self, leg: &mut Leg) -> Result<(), Failure>;

    /// Takes plain sweeps that have no finish; for a part, one. They may still be running when it returns.
    fn repeat(&mut self, sweeps: u64, parameters: &[u64]) -> Result<(), Failure>;

    /// Takes one sweep, but leaves its finish to the caller. It gives rows of words, one word for each result of
    /// the folds, which are yet to be combined pairwise. A part gives a row for each tile.
    fn measure(&mut self, tested: bool, parameters: &[u64], scalars: &[u64]) -> Result<Vec<u64>, Failure>;

    /// Takes back the last `measure` of a checked stencil.
    fn undo(&mut self);

    /// Fills `bytes` from a field's buffer, from the element `at` on, once the sweeps are done.
    fn read(&mut self, field: usize, at: usize, bytes: &mut [u8]) -> Result<(), Failure>;

    /// Replaces elements of a field's buffer, from `at` on.
    fn write(&mut self, field: usize, at: usize, bytes: &[u8]) -> Result<(), Failure>;

    /// How the sweeps run, for people.
    fn explain(&self) -> String;
}

/// [`Sweeper::advance`] by way of the other methods. `inputs` are needed only where a fold or a finish gathers.
pub fn advance_on_host(
    sweeper: &mut dyn Sweeper,
    stencil: &Stencil,
    inputs: &[&[u8]],
    leg: &mut Leg,
) -> Result<(), Failure> {
    while leg.count < leg.limit && leg.verdict == Verdict::GoOn {
        let untested =
            if stencil.tested.is_some() { leg.every - 1 - leg.count % leg.every } else { u64::MAX };
        let sweep = stencil.sweep(untested == 0);
        let Some(finish) = &sweep.finish else {
            let sweeps = untested.min(leg.limit - leg.count);
            sweeper.repeat(sweeps, &leg.parameters)?;
            leg.count += sweeps;
            continue;
        };
        let rows = sweeper.measure(untested == 0, &leg.parameters, &leg.scalars)?;
        let host = Host { stencil, inputs, parameters: &leg.parameters };
        let scalars =
            stencil.scalars.iter().zip(&leg.scalars).map(|(&dtype, &word)| Scalar::from_word(dtype, word));
        let outputs = host.eval(finish, &scalars.chain(host.results(sweep, &rows)).collect::<Vec<_>>());
        let words: Vec<u64> = outputs.into_iter().map(Scalar::word).collect();
        leg.verdict = Verdict::from_word(words[0]);
        if leg.verdict == Verdict::Fault {
            sweeper.undo();
        } else {
            let (scalars, values) = words[1..].split_at(leg.scalars.len());
            leg.scalars.copy_from_slice(scalars);
            leg.records.extend(values);
            leg.count += 1;
        }
    }
    Ok(())
}

/// Runs the tapes that see no cell.
pub(super) struct Host<'a> {
    pub stencil: &'a Stencil,
    pub inputs: &'a [&'a [u8]],
    pub parameters: &'a [u64],
}

impl Host<'_> {
    fn eval(&self, tape: &Tape, inputs: &[Scalar]) -> Vec<Scalar> {
        tape.eval(&Detached {
            inputs,
            parameters: self.parameters,
            read: &|buffer, at| self.element(buffer, at),
        })
    }

    /// An element of a buffer that is no field.
    pub fn element(&self, buffer: usize, at: i64) -> Scalar {
        let buffer = self.stencil.buffers[buffer];
        let Role::Input(input) = buffer.role else { unreachable!("a stencil has only inputs") };
        Scalar::read(buffer.dtype, &self.inputs[input][at as usize * buffer.dtype.size()..])
    }

    /// Two rows of the folds' results as one.
    pub fn join(&self, sweep: &Sweep, mut row: Vec<Scalar>, later: &[Scalar]) -> Vec<Scalar> {
        let mut at = 0;
        for fold in &sweep.folds {
            let members = at..at + fold.width();
            at = members.end;
            match fold {
                Fold::Simple(op) => row[members.start] = op.eval(row[members.start], later[members.start]),
                Fold::Custom(combine) => {
                    let both = [&row[members.clone()], &later[members.clone()]].concat();
                    row[members].copy_from_slice(&self.eval(combine, &both));
                }
                other => unreachable!("{other:?} in a stencil"),
            }
        }
        row
    }

    fn results(&self, sweep: &Sweep, rows: &[u64]) -> Vec<Scalar> {
        let dtypes = sweep.cell.output_dtypes().split_off(self.stencil.computed().count());
        if dtypes.is_empty() {
            return vec![];
        }
        let typed = |row: &[u64]| {
            dtypes.iter().zip(row).map(|(&dtype, &word)| Scalar::from_word(dtype, word)).collect()
        };
        pairwise(rows.chunks(dtypes.len()).map(typed).collect(), &|a, b| self.join(sweep, a, &b))
    }
}
