//! A device and a shape go in; a plan comes out, which turns batches of grids into their transforms.

use crate::gpu::{OnGpu, Prepared, Working};
use crate::host::{self, OnHost};
use crate::passes::Passes;
use crate::problem::{Kind, Problem};
use crate::stage::{Ends, Fused};
use crate::{Complex, Float, Norm, Stage, Value};
use bytemuck::{cast_slice, cast_slice_mut};
use isofold::{Array, Device, Element, Error, Result};
use isofold_cpu::Cpu;
use isofold_drivers::{Buffer, Queue};
use isofold_fft_order::scale;
use isofold_gpu::Engine;
use isofold_simd::FloatMode;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

/// A transform of one shape, from elements `I` to elements `O`. Make it once, and run it often.
///
/// The shape has 1 to 3 axes, in C order, and all are transformed. Clones share their tables, and any number of
/// threads may run a plan at once. A GPU compiles its kernels in the first run.
///
/// ```
/// use isofold::{Array, Device};
/// use isofold_fft::Plan;
///
/// let device = Device::open("auto")?;
/// let shape = [2, 4, 2];
/// let (forward, inverse) = (Plan::<f64, _>::rfft(&device, &shape)?, Plan::<_, f64>::irfft(&device, &shape)?);
/// let grid = device.upload(&Array::new((0..16).map(f64::from).collect(), &shape)?)?;
/// let spectrum = forward.run_array(&grid)?;
/// assert_eq!(spectrum.shape(), [2, 4, 2, 2]);
/// assert_eq!(inverse.run_array(&spectrum)?.to_vec::<f64>()?, grid.to_vec::<f64>()?);
/// # Ok::<(), isofold::Error>(())
/// ```
#[derive(Clone)]
pub struct Plan<I: Value, O> {
    shared: Arc<Shared<I::Real>>,
    ends: Ends<I::Real>,
    prepared: Arc<OnceLock<Prepared>>,
    output: PhantomData<O>,
}

/// What does not depend on the scale or the stages.
struct Shared<T: Float> {
    device: Device,
    cpu: Cpu,
    /// That of a GPU which was named.
    engine: Option<Engine>,
    problem: Problem,
    passes: Passes<T>,
    on_host: OnceLock<OnHost<T>>,
    on_gpu: OnceLock<OnGpu>,
}

impl<T: Float> Plan<Complex<T>, Complex<T>> {
    /// The forward transform, whose result k is the sum of `x[j] exp(-2 pi i j k / n)`.
    pub fn fft(device: &Device, shape: &[usize]) -> Result<Self> {
        Self::new(device, Kind::Fft, shape)
    }

    /// The inverse of [`fft`](Self::fft).
    pub fn ifft(device: &Device, shape: &[usize]) -> Result<Self> {
        Self::new(device, Kind::Ifft, shape)
    }
}

impl<T: Float> Plan<T, Complex<T>> {
    /// The forward transform of real samples. Of the n channels along the last axis, it gives the first `n / 2 + 1`.
    pub fn rfft(device: &Device, shape: &[usize]) -> Result<Self> {
        Self::new(device, Kind::Rfft, shape)
    }
}

impl<T: Float> Plan<Complex<T>, T> {
    /// The inverse of [`rfft`](Plan::rfft). `shape` is that of the real samples.
    pub fn irfft(device: &Device, shape: &[usize]) -> Result<Self> {
        Self::new(device, Kind::Irfft, shape)
    }
}

impl<I: Value, O: Value<Real = I::Real>> Plan<I, O> {
    fn new(device: &Device, kind: Kind, shape: &[usize]) -> Result<Self> {
        let problem = Problem::new(kind, shape)?;
        let (cpu, engine) = device.parts("a Fourier transform")?;
        engine.iter().try_for_each(OnGpu::check::<I::Real>)?;
        let _mode = FloatMode::standard();
        let passes = Passes::new(&problem, &|shape, x| host::forward(&cpu, shape, x));
        let ends = Ends { first: None, scale: factor(&problem, Norm::default()), last: None };
        let (device, on_host, on_gpu) = (device.clone(), OnceLock::new(), OnceLock::new());
        let shared = Arc::new(Shared { device, cpu, engine, problem, passes, on_host, on_gpu });
        Ok(Plan { shared, ends, prepared: Arc::default(), output: PhantomData })
    }

    /// The same transform, scaled in this way. The default divides an inverse by the number of elements.
    #[must_use]
    pub fn with_norm(&self, norm: Norm) -> Self {
        self.with(Ends { scale: factor(&self.shared.problem, norm), ..self.ends.clone() })
    }

    /// The same transform of what this stage makes of the input. It replaces any other first stage.
    ///
    /// A table is an array with the shape of one input grid, real or complex. New tables compile nothing.
    pub fn with_first<const N: usize>(&self, stage: impl Stage<N>, tables: [&Array; N]) -> Result<Self> {
        let first = Fused::new("first_stage", &self.shared.problem.input, stage, tables)?;
        Ok(self.with(Ends { first: Some(first.into()), ..self.ends.clone() }))
    }

    /// The same transform, giving what this stage makes of its scaled results. It replaces any other last stage.
    ///
    /// A table is an array with the shape of one output grid, real or complex. New tables compile nothing.
    pub fn with_last<const N: usize>(&self, stage: impl Stage<N>, tables: [&Array; N]) -> Result<Self> {
        let last = Fused::new("last_stage", &self.shared.problem.output, stage, tables)?;
        Ok(self.with(Ends { last: Some(last.into()), ..self.ends.clone() }))
    }

    fn with(&self, ends: Ends<I::Real>) -> Self {
        Plan { shared: self.shared.clone(), ends, prepared: Arc::default(), output: PhantomData }
    }

    /// The elements in one grid of the input.
    pub fn input_len(&self) -> usize {
        self.shared.problem.input.size()
    }

    /// The elements in one grid of the output.
    pub fn output_len(&self) -> usize {
        self.shared.problem.output.size()
    }

    /// Transforms any number of grids that follow each other in host memory. Under `auto`, the CPU does it.
    pub fn run(&self, input: &[I], output: &mut [O]) -> Result<()> {
        self.shared.problem.batch_of_slices(input.len(), output.len())?;
        self.run_floats(cast_slice(input), cast_slice_mut(output))
    }

    /// Transforms an array over its last axes; any before them are the batch. The result lies where the input does.
    ///
    /// The real and the imaginary part of a complex array are one more axis, the last, of length 2.
    pub fn run_array(&self, input: &Array) -> Result<Array> {
        let problem = &self.shared.problem;
        let (grids, shape) = problem.batch_of_array(input, I::Real::DTYPE)?;
        let Some((engine, buffer)) = input.resident() else {
            let mut output = host::zeros(grids * problem.output.floats())?;
            self.run_floats(input.as_slice().expect("checked floats on the host"), &mut output)?;
            return Array::new(output, &shape);
        };
        let Shared { device, engine: named, passes, .. } = &*self.shared;
        let elsewhere = |own: String| {
            Error::input(format!(
                "{input:?} is given to a plan that runs on {own}; move it with `Device::upload`"
            ))
        };
        if named.is_none() && device.id() != "auto" {
            return Err(elsewhere(device.id()));
        }
        let (gpu, prepared) = self.on_gpu(named.as_ref().unwrap_or(engine))?;
        if gpu.engine.gpu() != engine.gpu() {
            return Err(elsewhere(gpu.engine.gpu().info().id()));
        }
        Ok(input.beside(&shape, gpu.run(passes, prepared, grids, buffer)?))
    }

    /// For hand-written kernels: the same transform on the plan's GPU, with working memory for so many grids.
    #[doc(hidden)]
    pub fn queued(self, grids: usize) -> Result<Queued<I, O>> {
        let (gpu, prepared) = self.on_gpu(self.shared.engine.as_ref().expect("a plan for a named GPU"))?;
        Ok(Queued { working: gpu.working(&self.shared.passes, prepared, grids.max(1))?, plan: self })
    }

    fn run_floats(&self, input: &[I::Real], output: &mut [I::Real]) -> Result<()> {
        let Shared { cpu, engine, passes, on_host, .. } = &*self.shared;
        match engine {
            _ if input.is_empty() => Ok(()),
            Some(engine) => {
                let (gpu, prepared) = self.on_gpu(engine)?;
                gpu.run_slices(passes, prepared, input, output)
            }
            None => on_host.get_or_init(|| OnHost::new(cpu, passes)).run(passes, &self.ends, input, output),
        }
    }

    /// Under `auto`, a plan keeps to the first GPU that it meets.
    fn on_gpu(&self, engine: &Engine) -> Result<(&OnGpu, &Prepared)> {
        let Shared { passes, on_gpu, .. } = &*self.shared;
        let gpu = once(on_gpu, || OnGpu::new(engine, passes))?;
        Ok((gpu, once(&self.prepared, || gpu.prepare(passes, &self.ends))?))
    }
}

/// A transform that joins a queue of other kernels.
#[doc(hidden)]
pub struct Queued<I: Value, O> {
    plan: Plan<I, O>,
    working: Working,
}

impl<I: Value, O: Value<Real = I::Real>> Queued<I, O> {
    /// Queues the transforms of so many grids from one buffer into another, without waiting. Keep to one queue.
    pub fn enqueue(&mut self, queue: &Queue, grids: usize, input: &Buffer, output: &Buffer) -> Result<()> {
        let Shared { engine, passes, .. } = &*self.plan.shared;
        let (gpu, prepared) = self.plan.on_gpu(engine.as_ref().expect("a plan for a named GPU"))?;
        gpu.enqueue(passes, prepared, queue, &self.working, grids, [input, output])
    }
}

/// A failure is not kept, so a run that lacked memory may be tried again.
fn once<V>(cell: &OnceLock<V>, make: impl FnOnce() -> Result<V>) -> Result<&V> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

fn factor<T: Float>(problem: &Problem, norm: Norm) -> T {
    let _mode = FloatMode::standard();
    scale(norm, problem.is_inverse(), problem.shape.iter().product())
}

impl<I: Value, O> fmt::Debug for Plan<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan for {} in {} on {}", self.shared.problem, I::Real::DTYPE, self.shared.device.id())
    }
}
