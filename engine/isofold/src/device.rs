//! Naming, opening and choosing devices.

use crate::backend::{Backend, Unit};
use crate::error::{Error, Result};
use crate::ranks::Team;
use crate::{Arg, Array, Counters, Element, Kernel, list};
use bytemuck::Pod;
use isofold_drivers::Api;
use isofold_types::{Layout, Shape, checked_size};
use std::num::NonZero;
use std::sync::{LazyLock, Mutex};

/// Where kernels run. It is cheap to clone, and to open again.
///
/// The choice changes the speed and never the results.
#[derive(Clone, Debug)]
pub struct Device {
    /// `None` for `auto`.
    unit: Option<Unit>,
    /// Whether it was opened as plain `cpu`.
    plain: bool,
    threads: usize,
    tuning: u64,
    /// Whether it is a farm's worker, whose results come and go often enough to be worth pinning.
    pub(crate) in_farm: bool,
    /// The ranks that share its kernels and stencils.
    pub(crate) team: Option<Team>,
    /// Which of the machine's GPUs `auto` takes, counting round.
    pub(crate) seat: usize,
}

impl Device {
    /// Opens `auto`, `cpu`, `cpu:scalar`, `cpu:avx2`, `cpu:avx512`, `cpu:neon`, `cuda[:N]` or `opencl[:N]`.
    ///
    /// `auto` runs a kernel where its arrays lie, and takes host data to a GPU only for heavy arithmetic. A device
    /// that is named and missing is an error, which says how to get it.
    ///
    /// A list such as `cuda:0,cuda:1` shares each job among up to 64 devices, and may name one several times. Shares
    /// are equal unless a name has a weight, from 1 to 10,000: `cuda:0*20,cpu`.
    ///
    /// ```
    /// # use isofold::{Device, Kernel};
    /// let total = Kernel::parse("sum(random(1000000, seed=1))", &[])?;
    /// let [one, several] = ["cpu", "cpu*3,cpu:scalar"].map(Device::open);
    /// assert_eq!(total.run::<f64>(&one?, ())?, total.run::<f64>(&several?, ())?);
    /// # Ok::<(), isofold::Error>(())
    /// ```
    pub fn open(name: &str) -> Result<Device> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        let (unit, plain) = if name.contains([',', '*']) {
            match list::parse(name)? {
                [only] => (Some(only.unit), only.plain),
                entries => (Some(Unit::List(entries)), false),
            }
        } else {
            let is = |word: &str| name.trim().eq_ignore_ascii_case(word);
            ((!is("auto")).then(|| Unit::parse(name)).transpose()?, is("cpu"))
        };
        let device = Device { unit, plain, threads: *CORES, tuning: 0, in_farm: false, team: None, seat: 0 };
        for backend in unit.into_iter().flat_map(|unit| device.on(unit).members()) {
            backend.cpu()?;
            backend.engine()?;
        }
        Ok(device)
    }

    /// The same device, using at most this many CPU threads. The default is one for each core.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Device {
        Device { threads: threads.max(1), ..self }
    }

    /// The same device with awkward block sizes, slices and thresholds, for testing that they change no result.
    /// Seed 0 is the default tuning.
    #[doc(hidden)]
    #[must_use]
    pub fn with_tuning(self, seed: u64) -> Device {
        Device { tuning: seed, ..self }
    }

    /// The same device, for work that this process does without the other [`Ranks`](crate::Ranks).
    #[must_use]
    pub fn alone(&self) -> Device {
        Device { team: None, ..*self }
    }

    /// Fails on a device of several ranks, for a `job` that they cannot share.
    #[doc(hidden)]
    pub fn refuse_ranks(&self, job: &str) -> Result<()> {
        let refusal = || {
            Error::input(format!("{job} is not shared among ranks; give each its own, on `Device::alone`"))
        };
        if self.team.is_some() { Err(refusal()) } else { Ok(()) }
    }

    /// A name that [`open`](Self::open) accepts, such as `cuda:0`.
    pub fn id(&self) -> String {
        self.unit.map_or("auto".into(), |unit| self.id_of(unit))
    }

    /// The most CPU threads that one run uses.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// A copy of an array that stays on this device. `auto` puts it on a GPU if there is one, and a
    /// list keeps it on the host.
    ///
    /// A kernel with such an argument leaves its array results on the device too.
    pub fn upload<'a>(&self, array: impl Into<Arg<'a>>) -> Result<Array> {
        let (array, backend) =
            (array.into(), self.on(self.unit.or_else(|| own_gpu(self.seat)).unwrap_or(Unit::cpu())));
        match (array.dense_bytes(), backend.unit) {
            (Some((layout, bytes)), _) => Array::copy_to(backend, layout, bytes),
            (None, _) if array.unit().is_some() => self.upload(&array.to_host()?),
            (None, Unit::Cpu(_)) => {
                Kernel::trace(|[x]| x).run(&Device { unit: Some(backend.unit), ..self.alone() }, array)
            }
            (None, Unit::Gpu(..) | Unit::List(_)) => {
                self.upload(&Device { unit: Some(Unit::cpu()), ..self.alone() }.upload(array)?)
            }
        }
    }

    /// Like [`upload`](Self::upload), but an array that lies in the right place already is not copied.
    #[doc(hidden)]
    pub fn keep(&self, array: Array) -> Result<Array> {
        let on_host = matches!(self.unit, Some(Unit::Cpu(_) | Unit::List(_)));
        if on_host && array.as_bytes().is_some() { Ok(array) } else { self.upload(&array) }
    }

    /// This device; or, for `auto`, the one that would be first to finish so many operations on so many bytes of host
    /// data, counting the time to start it.
    #[must_use]
    pub fn suited_to(&self, operations: f64, bytes: f64) -> Device {
        let Device { unit: None, .. } = self else { return self.clone() };
        let gpu = self.worthwhile_gpu(operations, bytes).filter(|&gpu| self.on(gpu).engine().is_ok());
        Device { unit: gpu.or(Some(Unit::cpu())), plain: gpu.is_none(), ..self.clone() }
    }

    /// `work` of each item, in order, on the host's threads and in the standard floating-point mode.
    ///
    /// ```
    /// let lengths = isofold::Device::open("cpu")?.each(&["one", "three"], |word| word.len());
    /// assert_eq!(lengths, [3, 5]);
    /// # Ok::<(), isofold::Error>(())
    /// ```
    #[doc(hidden)]
    pub fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::new(None)).collect();
        let cpu = self.on(Unit::cpu()).cpu().expect("the processor's own instruction set");
        cpu.for_each(items.len(), &|at| {
            *results[at].lock().expect("one task for each") = Some(work(&items[at]))
        });
        results.into_iter().filter_map(|result| result.into_inner().ok().flatten()).collect()
    }

    /// An array in host memory whose elements `fill` writes, all of them, since they start with unspecified values.
    ///
    /// For a GPU it is pinned memory from a bounded pool, from which a stencil's grids go to the device without a
    /// copy on the host. Past the bound, and for other devices, it is on the heap.
    ///
    /// ```
    /// # use isofold::{Device, Kernel};
    /// let device = Device::open("cpu")?;
    /// let frame = device.stage(&[480, 640], |pixels: &mut [u8]| pixels.fill(2))?;
    /// assert_eq!(Kernel::trace(|[x]| x.sum()).run::<u64>(&device, &frame)?, 614_400);
    /// # Ok::<(), isofold::Error>(())
    /// ```
    pub fn stage<T: Element + Pod>(&self, shape: &[usize], fill: impl FnOnce(&mut [T])) -> Result<Array> {
        if checked_size(shape).is_none() {
            return Err(Error::input(format!("an array of shape {} is too large", Shape(shape))));
        }
        Array::filled_by(&Layout::dense(T::DTYPE, shape), self.unit.map(|unit| self.on(unit)), |bytes| {
            fill(bytemuck::cast_slice_mut(bytes));
            Ok(())
        })
    }

    /// What this process has asked of the GPU so far, or of all the different GPUs in a list; `None` for the CPU
    /// and for `auto`.
    pub fn counters(&self) -> Option<Counters> {
        let members = self.members();
        let is_new =
            |&number: &usize| members[..number].iter().all(|other| other.unit != members[number].unit);
        let engine = |number: usize| members[number].on(members[number].unit?).engine().ok()?;
        (0..members.len()).filter(is_new).filter_map(engine).map(|engine| engine.gpu().counters()).reduce(add)
    }

    /// Whether it is several devices that share each job.
    #[doc(hidden)]
    pub fn is_list(&self) -> bool {
        matches!(self.unit, Some(Unit::List(_)))
    }

    /// What hand-written kernels run on: the processor, and the GPU if this is one. Settle `auto` with
    /// [`suited_to`](Self::suited_to) first, or it is the processor. `job` names the work where a list is refused.
    #[doc(hidden)]
    pub fn parts(&self, job: &str) -> Result<(isofold_cpu::Cpu, Option<isofold_gpu::Engine>)> {
        if self.is_list() {
            return Err(Error::input(format!("{job} runs on one device, and {} is a list", self.id())));
        }
        self.refuse_ranks(job)?;
        Ok((self.backend().cpu()?, self.backend().engine()?))
    }

    /// For `auto`, the processor's.
    pub(crate) fn backend(&self) -> Backend {
        self.on(self.unit.unwrap_or(Unit::cpu()))
    }

    /// Each device of a list, with its share of the threads; or else itself.
    pub(crate) fn members(&self) -> Vec<Device> {
        let Some(unit @ Unit::List(entries)) = self.unit else { return vec![self.clone()] };
        let member = |(Backend { unit, threads, tuning }, entry): (Backend, &list::Entry)| Device {
            unit: Some(unit),
            plain: entry.plain,
            threads,
            tuning,
            ..self.clone()
        };
        self.on(unit).members().into_iter().zip(entries).map(member).collect()
    }

    pub(crate) fn id_of(&self, unit: Unit) -> String {
        if unit == Unit::cpu() && (self.plain || self.unit.is_none()) { "cpu".into() } else { unit.id() }
    }

    pub(crate) fn on(&self, unit: Unit) -> Backend {
        Backend { unit, threads: self.threads, tuning: self.tuning }
    }

    /// The unit that the user or the arguments' whereabouts have settled on, if they have.
    pub(crate) fn required(&self, arguments: &[Arg], names: &[String]) -> Result<Option<Unit>> {
        let unit = self.unit.or_else(|| arguments.iter().find_map(Arg::unit));
        for (name, own) in names.iter().zip(arguments.iter().map(Arg::unit)) {
            if let (Some(own), Some(unit)) = (own, unit)
                && own != unit
            {
                let (own, unit) = (own.id(), self.id_of(unit));
                return Err(Error::input(format!(
                    "{name} lies on {own}, but the kernel runs on {unit}; move it with `Device::upload`"
                )));
            }
        }
        Ok(unit)
    }

    /// A GPU, if one would finish so many operations on so many bytes of host data well before the CPU does.
    pub(crate) fn worthwhile_gpu(&self, operations: f64, bytes: f64) -> Option<Unit> {
        /// The operations on one element that a core does in a second, and that a GPU does. These figures are of a
        /// Xeon with an H200; `python3 -m benchmarks auto` checks them.
        const OPERATIONS: [f64; 2] = [15e9, 1e12];
        /// The bytes of a mapped file that take a GPU one second longer to read than the CPU.
        const LINK: f64 = 10e9;
        /// The seconds that it takes to compile, and to open a GPU as well.
        const START: [f64; 2] = [0.11, 0.55];

        let ranks = self.team.as_ref().map_or(1, |team| team.ranks.size());
        let saved = 1.0 / (OPERATIONS[0] * self.threads as f64) - 1.0 / OPERATIONS[1];
        // Very many cores do not add up, so a GPU always gains a little.
        let gain = (operations * saved.max(0.1 / OPERATIONS[1]) - bytes / LINK) / ranks as f64;
        (gain > START[0] && (gain > START[1] || Backend::any_gpu_is_open())).then(|| own_gpu(self.seat))?
    }
}

fn add(mut total: Counters, more: Counters) -> Counters {
    total.compilations += more.compilations;
    total.disk_hits += more.disk_hits;
    total.allocations += more.allocations;
    total.launches += more.launches;
    total.uploaded_bytes += more.uploaded_bytes;
    total.downloaded_bytes += more.downloaded_bytes;
    total
}

/// One of the true GPUs that keep the promise in both widths, under the first interface that has any.
fn own_gpu(seat: usize) -> Option<Unit> {
    static GPUS: LazyLock<Vec<(Api, usize)>> = LazyLock::new(|| {
        let sound = |api| {
            let all = isofold_drivers::list(api).unwrap_or_default().into_iter();
            let sound =
                all.filter(|info| info.is_gpu && info.f32_fault.is_none() && info.f64_fault.is_none());
            sound.map(|info| (api, info.index)).collect::<Vec<_>>()
        };
        Api::ALL.into_iter().map(sound).find(|gpus| !gpus.is_empty()).unwrap_or_default()
    });
    let (api, index) = GPUS[seat.checked_rem(GPUS.len())?];
    isofold_drivers::check_process(api).is_ok().then_some(Unit::Gpu(api, index))
}
