//! A kernel with its arguments and device, ready to run.

use crate::args::check_aligned;
use crate::array::{Array, Blank};
use crate::backend::{Backend, Compiled};
use crate::error::{Error, Result};
use crate::ranks::{Copies, Sharing};
use crate::{Device, Observer, Outputs};
use isofold_cpu::FloatMode;
use isofold_gpu::{Source, Target};
use isofold_graph::{Argument, Planned, Program};
use isofold_types::{Layout, Scalar, Shape};
use std::fmt::Write;
use std::ops::Range;

/// A plan, compiled for one back end.
pub(crate) struct Ready {
    /// Its results are this rank's.
    pub planned: Planned,
    pub backend: Backend,
    pub compiled: Compiled,
}

impl Ready {
    pub fn new(planned: &Planned, backend: Backend, sharing: Option<&Sharing>) -> Result<Ready> {
        match sharing {
            Some(sharing) => sharing.compile(planned, backend),
            None => Ok(Ready {
                planned: planned.clone(),
                backend,
                compiled: backend.compile(planned.plan.clone())?,
            }),
        }
    }

    pub fn sharing(&self) -> Option<&Sharing> {
        if let Compiled::Ranked(ranked) = &self.compiled { Some(&ranked.sharing) } else { None }
    }

    /// Runs a plan whose results are scalars, and which checks nothing.
    pub fn scalars(
        &self,
        arguments: &[Argument],
        sources: &[Source],
        observer: &dyn Observer,
    ) -> Result<Vec<Scalar>> {
        let results = &self.planned.results;
        let mut words = vec![0u64; results.len()];
        let room = words
            .iter_mut()
            .zip(results)
            .map(|(word, layout)| Target::Host(&mut bytemuck::bytes_of_mut(word)[..layout.dtype.size()]));
        let parameters = self.planned.parameters(arguments).expect("a plan holds for its own arguments");
        self.compiled.run(&parameters, sources, &mut room.collect::<Vec<_>>(), observer)?;
        Ok(words.iter().zip(results).map(|(&word, layout)| Scalar::from_word(layout.dtype, word)).collect())
    }
}

/// The least bytes that one pass moves: an element counts once, however often it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Bytes read.
    pub read: u64,
    /// Bytes written.
    pub written: u64,
    /// The size of the arrays that it gathers from, any part of which it may need at any time.
    pub tables: u64,
}

/// A kernel that [`Kernel::prepare`](crate::Kernel::prepare) has bound to its arguments and planned.
///
/// ```
/// # use isofold::{Device, Kernel};
/// let kernel = Kernel::trace(|[x]| x - x.mean());
/// let job = kernel.prepare(&Device::open("cpu")?, &[1.0, 2.0, 6.0])?;
/// assert!(job.explain().contains("pass 2 of 2"));
///
/// let mut centred = [0.0; 3];
/// job.run_into_slice(&mut centred)?;
/// assert_eq!(centred, [-2.0, -1.0, 3.0]);
/// # Ok::<(), isofold::Error>(())
/// ```
pub struct Job<'a> {
    pub(crate) program: &'a Program,
    pub(crate) device: Device,
    pub(crate) ready: std::sync::Arc<Ready>,
    pub(crate) parameters: Vec<u64>,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) sources: Vec<Source<'a>>,
    pub(crate) copies: Copies,
    pub(crate) observer: &'a dyn Observer,
}

impl Job<'_> {
    /// The name of the device that it runs on, which is never `auto`.
    pub fn device(&self) -> String {
        self.device.id_of(self.ready.backend.unit)
    }

    /// The type and shape of each result.
    pub fn results(&self) -> &[Layout] {
        &self.ready.planned.results
    }

    /// The rows of a result that this rank gets, if it comes in parts. See [`Ranks`](crate::Ranks).
    pub fn rows(&self, result: usize) -> Option<Range<usize>> {
        let Compiled::Ranked(ranked) = &self.ready.compiled else { return None };
        ranked.rows(result)
    }

    /// Each result's text in a parsed kernel.
    pub fn labels(&self) -> &[String] {
        &self.ready.planned.labels
    }

    /// The elements that one run visits: the total that [`Observer::advance`] reports.
    pub fn elements(&self) -> u64 {
        match &self.ready.compiled {
            Compiled::Ranked(ranked) => ranked.plan.elements(),
            _ => self.ready.planned.plan.elements(),
        }
    }

    /// What each pass over memory moves.
    pub fn traffic(&self) -> Vec<Traffic> {
        let plan = &self.ready.planned.plan;
        let traffic = |pass| {
            let (read, written) = plan.traffic(pass);
            Traffic { read, written, tables: plan.tables(pass) }
        };
        (0..plan.passes.len()).map(traffic).collect()
    }

    /// The passes, the bytes that each moves, and the code that runs it. The wording may change.
    pub fn explain(&self) -> String {
        let (plan, traffic) = (&self.ready.planned.plan, self.traffic());
        let mut text = format!("device {}\n{}", self.device(), plan.describe_buffers(self.program.names()));
        for (pass, Traffic { read, written, .. }) in traffic.iter().enumerate() {
            let _ = writeln!(
                text,
                "\npass {} of {}: reads {read} bytes, writes {written} bytes",
                pass + 1,
                traffic.len()
            );
            let _ = writeln!(
                text,
                "{}\n{}",
                plan.describe_pass(pass),
                self.ready.compiled.explain(pass).trim_end()
            );
        }
        text
    }

    /// Builds a GPU's kernels now. Otherwise the first [`run_into`](Self::run_into) does, and takes longer.
    pub fn compile(&self) -> Result<()> {
        self.device.within(|| self.ready.compiled.build(&self.sources))
    }

    /// Computes the results. Arrays stay on the GPU if an argument lies there.
    pub fn run<R: Outputs>(&self) -> Result<R> {
        self.device.within(|| R::from_arrays(self.arrays()?))
    }

    fn arrays(&self) -> Result<Vec<Array>> {
        let resident = self
            .sources
            .iter()
            .any(|source| matches!(source, Source::Resident(_)))
            .then_some(self.ready.backend);
        let passes_host = |result| matches!(&self.ready.compiled, Compiled::Ranked(ranked) if !ranked.plan.can_stay(result));
        let blank = |(result, layout)| match resident {
            None => Blank::on_host(layout, self.device.in_farm.then_some(self.ready.backend)),
            Some(_) => Blank::new(layout, resident.filter(|_| !passes_host(result))),
        };
        let mut blanks: Vec<Blank> = self.results().iter().enumerate().map(blank).collect::<Result<_>>()?;
        self.fill(blanks.iter_mut().map(Blank::target).collect())?;
        let array = |(result, (blank, layout)): (usize, (Blank, &Layout))| {
            let array = blank.filled(layout.clone());
            match resident.filter(|_| passes_host(result)) {
                Some(backend) => array.moved_to(backend),
                None => Ok(array),
            }
        };
        blanks.into_iter().zip(self.results()).enumerate().map(array).collect()
    }

    /// Computes the results into the caller's memory: for each, its bytes in C order, aligned to its type.
    /// After an error, that memory holds nothing of use.
    pub fn run_into(&self, outputs: &mut [&mut [u8]]) -> Result<()> {
        self.device.within(|| self.fill_bytes(outputs))
    }

    fn fill_bytes(&self, outputs: &mut [&mut [u8]]) -> Result<()> {
        if outputs.len() != self.results().len() {
            return Err(Error::input(format!(
                "the kernel has {} results, but room for {}",
                self.results().len(),
                outputs.len()
            )));
        }
        for (bytes, Layout { dtype, shape, .. }) in outputs.iter().zip(self.results()) {
            if bytes.len() != shape.iter().product::<usize>() * dtype.size() {
                let room = bytes.len() / dtype.size();
                return Err(Error::input(format!(
                    "a result has the shape {}, but its room has the shape ({room},)",
                    Shape(shape)
                )));
            }
            check_aligned(bytes, *dtype)?;
        }
        self.fill(outputs.iter_mut().map(|bytes| Target::Host(bytes)).collect())
    }

    /// Like [`run_into`](Self::run_into), for a kernel whose one result holds numbers of type `T`.
    pub fn run_into_slice<T: crate::Element + bytemuck::Pod>(&self, output: &mut [T]) -> Result<()> {
        if let Some(other) = self.results().iter().find(|layout| layout.dtype != T::DTYPE) {
            return self
                .device
                .within(|| Err(Error::input(format!("the result is {}, not {}", other.dtype, T::DTYPE))));
        }
        self.run_into(&mut [bytemuck::cast_slice_mut(output)])
    }

    fn fill(&self, targets: Vec<Target>) -> Result<()> {
        let mut faulty = [0u8];
        let mut targets: Vec<Target> = targets;
        targets.extend(self.ready.planned.checked.then_some(Target::Host(&mut faulty)));
        let sources = self.copies.over(&self.sources);
        self.ready.compiled.run(&self.parameters, &sources, &mut targets, self.observer)?;
        if faulty == [0] {
            return Ok(());
        }
        let (_mode, backend) = (FloatMode::standard(), self.ready.backend);
        Err(self.program.diagnose(&self.arguments, &|planned| {
            Ready::new(planned, backend, self.ready.sharing())?.scalars(
                &self.arguments,
                &sources,
                self.observer,
            )
        }))
    }
}
