//! Stencils with their data, for the tests and timings of back ends.

mod random;

use super::reference::Reference;
use super::{Leg, Stencil, Sweeper, Verdict};
use crate::plan::reference;
use crate::tape::cast;
use crate::{Argument, Boundary, Error, Fused, Settled, Step};
use isofold_types::{DType, Scalar};
use std::fmt;
use std::sync::Arc;

/// A named argument, with its bytes if it is an array.
pub type Binding = (&'static str, Argument, Vec<u8>);

/// A step with its arguments, whose arrays are dense.
#[derive(Clone, Debug)]
pub struct Case {
    /// The step.
    pub step: String,
    /// Its test.
    pub until: Option<String>,
    /// Separated by commas.
    pub boundaries: String,
    /// The arguments.
    pub bindings: Vec<Binding>,
    /// The most sweeps, and the interval between tests.
    pub schedule: (u64, u64),
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Case { step, until, boundaries, bindings, schedule: (limit, every) } = self;
        write!(
            f,
            "{step}\n  until {until:?}, {limit} sweeps tested every {every}, {boundaries}, {:?}",
            bindings[0].1
        )
    }
}

impl Case {
    /// The step, checked against its arguments.
    pub fn settle(&self) -> Result<Settled, Error> {
        let names: Vec<&str> = self.bindings.iter().map(|binding| binding.0).collect();
        let arguments: Vec<Argument> = self.bindings.iter().map(|binding| binding.1.clone()).collect();
        let boundaries: Vec<Boundary> =
            self.boundaries.split(',').map(str::parse).collect::<Result<_, _>>()?;
        Arc::new(Step::parse(&self.step, self.until.as_deref(), &names)?).settle(
            &arguments,
            &boundaries,
            None,
        )
    }

    /// The bytes of each argument, in the type and shape that it has settled on.
    pub fn inputs(&self, settled: &Settled) -> Vec<Vec<u8>> {
        let convert = |((_, given, bytes), wanted): (&Binding, &Argument)| {
            let Argument::Array(wanted) = wanted else { return vec![] };
            let element = |at: usize| match given {
                Argument::Array(own) => Scalar::read(own.dtype, &bytes[at * own.dtype.size()..]),
                Argument::Scalar(value) | Argument::Number(value) => *value,
            };
            let bytes = |at| {
                cast(element(at), wanted.dtype).word().to_le_bytes().into_iter().take(wanted.dtype.size())
            };
            (0..wanted.size()).flat_map(bytes).collect()
        };
        let bytes = |(binding, wanted): (&Binding, &Argument)| {
            if binding.1 == *wanted { binding.2.clone() } else { convert((binding, wanted)) }
        };
        self.bindings.iter().zip(&settled.arguments).map(bytes).collect()
    }
}

/// A stencil, and all that a sweeper needs to run it.
pub struct Sample {
    /// Where it comes from.
    pub case: Case,
    /// The stencil.
    pub stencil: Arc<Stencil>,
    /// Its parameters.
    pub parameters: Vec<u64>,
    /// The first value of each scalar.
    pub scalars: Vec<u64>,
    /// Each input in whole words, so that it is aligned, with its length in bytes.
    inputs: Vec<(Vec<u64>, usize)>,
}

impl Sample {
    /// Panics unless the step is a stencil.
    pub fn new(step: &str, until: Option<&str>, boundaries: &str, bindings: &[Binding]) -> Sample {
        let (step, until, boundaries) = (step.into(), until.map(Into::into), boundaries.into());
        let case = Case { step, until, boundaries, bindings: bindings.to_vec(), schedule: (7, 3) };
        Sample::of(case).unwrap_or_else(|error| panic!("{error}"))
    }

    /// A stencil of random shape, types, offsets, boundaries and folds, on up to 20,000 cells.
    pub fn random(seed: u64) -> Sample {
        let cases = (0..).map(|attempt| Case::random(seed + (attempt << 32)));
        cases.take(100).find_map(|case| Sample::of(case).ok()).expect("most random steps are stencils")
    }

    /// The case as a stencil, if it is one.
    pub fn of(case: Case) -> Result<Sample, Error> {
        let settled = case.settle()?;
        let fused = settled.fused()?;
        let (Fused { setup, .. }, mut inputs) = (&fused, case.inputs(&settled));
        let layouts = setup.results.iter().map(|layout| layout.size() * layout.dtype.size());
        let mut hoisted: Vec<Vec<u8>> =
            layouts.chain(setup.checked.then_some(1)).map(|len| vec![0; len]).collect();
        reference::run(
            &setup.plan,
            &setup.parameters(&settled.arguments).expect("its own arguments"),
            &inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &mut hoisted.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(),
        );
        let first = |&state: &usize| {
            let state = &settled.states[state];
            Scalar::read(state.layout.dtype, &inputs[state.argument]).word()
        };
        let scalars = fused.scalars.iter().map(first).collect();
        inputs.extend(hoisted);
        let aligned = |bytes: Vec<u8>| (bytemuck::pod_collect_to_vec(&bytes), bytes.len());
        let (parameters, inputs) =
            (fused.parameters(&settled.arguments), inputs.into_iter().map(aligned).collect());
        Ok(Sample { case, stencil: fused.stencil, parameters: parameters.expect("its own"), scalars, inputs })
    }

    /// The stencil's inputs.
    pub fn inputs(&self) -> Vec<&[u8]> {
        self.inputs.iter().map(|(words, len)| &bytemuck::cast_slice(words)[..*len]).collect()
    }

    /// The first leg of a job.
    pub fn leg(&self, limit: u64, every: u64) -> Leg {
        Leg {
            parameters: self.parameters.clone(),
            scalars: self.scalars.clone(),
            limit,
            every,
            ..Leg::default()
        }
    }

    /// Takes the case's sweeps, in two legs, with a fresh sweeper and with the reference; and says how they differ.
    pub fn check(&self, sweeper: &mut dyn Sweeper) -> Result<(), String> {
        let ((limit, every), stencil) = (self.case.schedule, &*self.stencil);
        let mut reference = Reference::new(stencil, &self.inputs());
        let mut legs = [self.leg(0, every), self.leg(0, every)];
        let fail = |what: String| format!("{what}\n{}", self.case);
        for limit in [limit / 3 + 1, limit] {
            let mut fields = Vec::new();
            for (sweeper, leg) in
                [&mut *sweeper as &mut dyn Sweeper, &mut reference].into_iter().zip(&mut legs)
            {
                leg.limit = limit.max(leg.count);
                sweeper.advance(leg).map_err(|error| fail(error.to_string()))?;
                for field in (0..stencil.fields.len()).filter(|&field| leg.count > 0 || stencil.reads(field))
                {
                    let buffer = stencil.buffers[stencil.fields[field].buffer];
                    let mut bytes = vec![0; buffer.bytes()];
                    sweeper.read(field, 0, &mut bytes).map_err(|error| fail(error.to_string()))?;
                    fields.push((buffer.dtype, bytes));
                }
            }
            if legs[0] != legs[1] {
                return Err(fail(format!("got {:?}\nbut wanted {:?}", legs[0], legs[1])));
            }
            let (got, wanted) = fields.split_at(fields.len() / 2);
            for (field, ((dtype, got), (_, wanted))) in got.iter().zip(wanted).enumerate() {
                if let Some(what) = difference(*dtype, got, wanted) {
                    return Err(fail(format!("after {} sweeps, field {field} has {what}", legs[0].count)));
                }
            }
            if legs[0].verdict != Verdict::GoOn {
                break;
            }
        }
        Ok(())
    }
}

fn difference(dtype: DType, got: &[u8], wanted: &[u8]) -> Option<String> {
    let cell = got.iter().zip(wanted).position(|(a, b)| a != b)? / dtype.size();
    let [got, wanted] = [got, wanted].map(|bytes| Scalar::read(dtype, &bytes[cell * dtype.size()..]));
    Some(format!("{got} ({:#x}) at cell {cell}, not {wanted} ({:#x})", got.word(), wanted.word()))
}
