//! A kernel or a stencil with its device and arguments, run as a user would run it.

use crate::stopwatch::Stopwatch;
use isofold::{Arg, Array, Device, Farm, Kernel, Layout, Stencil, View};
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

enum Argument {
    Borrowed(View<'static>),
    Owned(Array),
    Number(f64),
}

impl Argument {
    fn arg(&self) -> Arg<'_> {
        match self {
            Argument::Borrowed(view) => view.into(),
            Argument::Owned(array) => array.into(),
            Argument::Number(value) => (*value).into(),
        }
    }
}

pub enum Work {
    Kernel(Kernel),
    /// `None` only while its limit is being changed.
    Stencil(Option<Stencil>),
}

/// All that one timed call needs, and its latest results.
pub struct Call {
    device: Device,
    work: Work,
    arguments: Vec<Argument>,
    results: Vec<Array>,
}

impl Call {
    pub fn open(device: &str, threads: usize, work: Work) -> Result<Call> {
        Ok(Call {
            device: Device::open(device)?.with_threads(threads),
            work,
            arguments: Vec::new(),
            results: Vec::new(),
        })
    }

    pub fn bind(&mut self, view: View<'static>, upload: bool) -> Result<()> {
        let argument =
            if upload { Argument::Owned(self.device.upload(view)?) } else { Argument::Borrowed(view) };
        self.arguments.push(argument);
        Ok(())
    }

    pub fn stage(&mut self, shape: &[usize], bytes: &[u8]) -> Result<()> {
        let array = self.device.stage(shape, |room| room.copy_from_slice(bytes))?;
        self.arguments.push(Argument::Owned(array));
        Ok(())
    }

    pub fn bind_number(&mut self, value: f64) {
        self.arguments.push(Argument::Number(value));
    }

    pub fn run(&mut self) -> Result<()> {
        let Work::Kernel(kernel) = &self.work else { return Err("this is no kernel".into()) };
        self.results.clear();
        self.results =
            kernel.run(&self.device, self.arguments.iter().map(Argument::arg).collect::<Vec<_>>())?;
        Ok(())
    }

    pub fn iterate(&mut self, lead: u64, sweeps: u64) -> Result<Duration> {
        let Work::Stencil(place) = &mut self.work else { return Err("this is no stencil".into()) };
        let stencil = place.take().ok_or("the stencil is lost")?.with_max_iter(sweeps);
        let (stencil, mut stopwatch) = (place.insert(stencil), Stopwatch::after_sweep(lead));
        self.results.clear();
        let arguments: Vec<Arg> = self.arguments.iter().map(Argument::arg).collect();
        let solution = stencil.iterate_with(&self.device, arguments, &mut stopwatch)?;
        if solution.iterations != sweeps {
            return Err(
                format!("it stopped after {} sweeps: {:?}", solution.iterations, solution.stop).into()
            );
        }
        self.results =
            solution.names().map(|name| solution.get(name).cloned()).collect::<isofold::Result<_>>()?;
        self.results.extend(solution.residual().map(|residual| Array::from(vec![residual.to_f64()])));
        Ok(stopwatch.elapsed)
    }

    pub fn stream(&mut self, keep: bool) -> Result<()> {
        let Work::Stencil(Some(stencil)) = &self.work else { return Err("this is no stencil".into()) };
        let work = |device: &Device, job: &Argument| stencil.iterate(device, job.arg())?.take(0);
        self.results.clear();
        std::thread::scope(|scope| {
            for result in Farm::new(&self.device).map_scoped(scope, &self.arguments, work)? {
                self.results.extend(Some(result?).filter(|_| keep));
            }
            Ok(())
        })
    }

    pub fn fetch(&mut self, number: usize) -> Result<(Layout, &[u8])> {
        let result = self.results.get_mut(number).ok_or_else(|| format!("there is no result {number}"))?;
        *result = result.to_host()?;
        let bytes = result.as_bytes().ok_or("the result stayed on the device")?;
        Ok((Layout::dense(result.dtype(), result.shape()), bytes))
    }
}
