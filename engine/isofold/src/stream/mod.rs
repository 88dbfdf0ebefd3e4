//! Jobs go in; a farm spreads them over workers and devices; their results come out in the same order.

mod line;

pub use line::Stream;

use crate::Device;
use crate::error::Result;
use std::io;
use std::thread::{Builder, Scope};

const MOST_WORKERS: usize = 1024;
/// The workers that keep a GPU busy: one uploads, one computes and one downloads.
const GPU_WORKERS: usize = 3;

/// Workers that run a stream of jobs side by side, with bounded memory.
///
/// Each worker has a thread, a device and a share of the device's threads. On a GPU it has queues of its own, so one
/// job's copies overlap another's work. Build [`Kernel`](crate::Kernel)s and [`Stencil`](crate::Stencil)s once,
/// outside the closure.
///
/// ```
/// use isofold::{Device, Farm, Kernel};
///
/// let total = Kernel::trace(|[x]| x.sum());
/// let jobs = [1000, 600, 3].map(|len| vec![1u8; len]);
///
/// let sums = Farm::new(&Device::open("auto")?).map(jobs, move |device, job| total.run(device, &job))?;
/// assert_eq!(sums.collect::<Result<Vec<u64>, _>>()?, [1000, 600, 3]);
/// # Ok::<(), isofold::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Farm {
    device: Device,
    workers: Option<usize>,
    capacity: Option<usize>,
}

impl Farm {
    /// A farm on a device. If that is a list of `n`, worker `w` takes member `w % n`.
    pub fn new(device: &Device) -> Farm {
        Farm { device: device.clone(), workers: None, capacity: None }
    }

    /// The same farm with this many workers, from 1 to 1024.
    ///
    /// The default is one for each of the device's threads, and at least three for each GPU. Where the jobs'
    /// `size_hint` shows that there are fewer, so are the workers, and each has more threads.
    #[must_use]
    pub fn with_workers(self, workers: usize) -> Farm {
        Farm { workers: Some(workers), ..self }
    }

    /// The same farm with at most this many jobs, and at least 1, between the source and the consumer. The default
    /// is two for each worker.
    #[must_use]
    pub fn with_capacity(self, jobs: usize) -> Farm {
        Farm { capacity: Some(jobs.max(1)), ..self }
    }

    /// Starts to call `work` on each job. The source is read on a thread of its own, so it may block or never end.
    ///
    /// A job that can fail returns a `Result`, which takes its place among the others. This function itself fails
    /// only if no more threads can be started.
    pub fn map<J: Send + 'static, R: Send + 'static>(
        &self,
        jobs: impl IntoIterator<Item = J, IntoIter: Send + 'static>,
        work: impl Fn(&Device, J) -> R + Send + Sync + 'static,
    ) -> Result<Stream<'static, R>> {
        self.start(jobs.into_iter(), work, |thread, body| thread.spawn(body).map(drop))
    }

    /// Like [`map`](Self::map), for jobs and closures that borrow. The scope cannot end while the source blocks.
    ///
    /// ```
    /// # use isofold::{Device, Farm, Kernel};
    /// let (farm, peak) = (Farm::new(&Device::open("cpu")?), Kernel::trace(|[x]| x.max()));
    /// let samples = [3.0, -1.0, 4.0, 1.5, -9.0];
    /// let peaks: Vec<f64> = std::thread::scope(|scope| {
    ///     farm.map_scoped(scope, samples.chunks(2), |device, pair| peak.run::<f64>(device, pair))?
    ///         .collect::<Result<_, _>>()
    /// })?;
    /// assert_eq!(peaks, [3.0, 4.0, -9.0]);
    /// # Ok::<(), isofold::Error>(())
    /// ```
    pub fn map_scoped<'s, J: Send + 's, R: Send + 's>(
        &self,
        scope: &'s Scope<'s, '_>,
        jobs: impl IntoIterator<Item = J, IntoIter: Send + 's>,
        work: impl Fn(&Device, J) -> R + Send + Sync + 's,
    ) -> Result<Stream<'s, R>> {
        self.start(jobs.into_iter(), work, |thread, body| thread.spawn_scoped(scope, body).map(drop))
    }

    fn start<'s, J: Send + 's, R: Send + 's>(
        &self,
        jobs: impl Iterator<Item = J> + Send + 's,
        work: impl Fn(&Device, J) -> R + Send + Sync + 's,
        spawn: impl Fn(Builder, Box<dyn FnOnce() + Send + 's>) -> io::Result<()>,
    ) -> Result<Stream<'s, R>> {
        let devices = self.devices(jobs.size_hint().1.unwrap_or(usize::MAX));
        let capacity = self.capacity.unwrap_or(2 * devices.len());
        Stream::start(devices, capacity, jobs, work, spawn)
    }

    /// The device of each worker.
    fn devices(&self, most_jobs: usize) -> Vec<Device> {
        let (members, threads) = (self.device.members(), self.device.threads());
        let each = if self.device.counters().is_some() { GPU_WORKERS } else { 1 };
        let wanted = self.workers.unwrap_or(threads.max(each * members.len()));
        let workers = wanted.min(most_jobs).min(self.capacity.unwrap_or(usize::MAX)).clamp(1, MOST_WORKERS);
        let worker = |member: &Device| {
            let mut device = member.clone().with_threads(threads / workers);
            device.in_farm = true;
            device
        };
        members.iter().cycle().take(workers).map(worker).collect()
    }
}
