//! Naming, opening and choosing devices.

use crate::backend::{Backend, Unit};
use crate::error::{Error, Result};
use crate::{Arg, Array, Counters, Kernel};
use isofold_cpu::Isa;
use isofold_drivers::Api;
use std::num::NonZero;
use std::sync::LazyLock;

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
}

impl Device {
    /// Opens `auto`, `cpu`, `cpu:scalar`, `cpu:avx2`, `cpu:avx512`, `cpu:neon`, `cuda[:N]` or `opencl[:N]`.
    ///
    /// `auto` runs a kernel where its arrays lie, and takes host data to a GPU only for heavy arithmetic. A device
    /// that is named and missing is an error, which says how to get it.
    pub fn open(name: &str) -> Result<Device> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        let unknown = || {
            let names = "auto, cpu, cpu:scalar, cpu:avx2, cpu:avx512, cpu:neon, cuda[:N] and opencl[:N]";
            Error::input(format!("unknown device {name:?}; the names are {names}"))
        };
        let lower = name.trim().to_ascii_lowercase();
        let index = |index: Option<&str>| index.map_or(Ok(0), str::parse).map_err(|_| unknown());

        let unit =
            match lower.split_once(':').map_or((&*lower, None), |(family, member)| (family, Some(member))) {
                ("auto", None) => None,
                ("cpu", None) => Some(Unit::cpu()),
                ("cpu", Some(name)) => {
                    Some(Unit::Cpu(Isa::ALL.into_iter().find(|isa| isa.name() == name).ok_or_else(unknown)?))
                }
                ("cuda", member) => Some(Unit::Gpu(Api::Cuda, index(member)?)),
                ("opencl", member) => Some(Unit::Gpu(Api::OpenCl, index(member)?)),
                _ => return Err(unknown()),
            };
        let device = Device { unit, plain: lower == "cpu", threads: *CORES, tuning: 0 };
        if let Some(backend) = unit.map(|unit| device.on(unit)) {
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

    /// A name that [`open`](Self::open) accepts, such as `cuda:0`.
    pub fn id(&self) -> String {
        self.unit.map_or("auto".into(), |unit| self.id_of(unit))
    }

    /// The most CPU threads that one run uses.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// A copy of an array that stays on this device. `auto` puts it on a GPU if there is one.
    ///
    /// A kernel with such an argument leaves its array results on the device too.
    pub fn upload<'a>(&self, array: impl Into<Arg<'a>>) -> Result<Array> {
        let (array, backend) = (array.into(), self.on(self.unit.or_else(first_gpu).unwrap_or(Unit::cpu())));
        match (array.dense_bytes(), backend.unit) {
            (Some((layout, bytes)), _) => Array::copy_to(backend, layout, bytes),
            (None, _) if array.unit().is_some() => self.upload(&array.to_host()?),
            (None, Unit::Cpu(_)) => {
                Kernel::trace(|[x]| x).run(&Device { unit: Some(backend.unit), ..*self }, array)
            }
            (None, Unit::Gpu(..)) => self.upload(&Device { unit: Some(Unit::cpu()), ..*self }.upload(array)?),
        }
    }

    /// What this process has asked of the GPU so far; `None` for the CPU and for `auto`.
    pub fn counters(&self) -> Option<Counters> {
        Some(self.on(self.unit?).engine().ok()??.gpu().counters())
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
        /// The SIMD operations on one element that a core does in a second.
        const OPERATIONS: f64 = 10e9;
        /// The bytes that go between host memory and a GPU in a second.
        const LINK: f64 = 10e9;
        /// The seconds that it takes to compile, and to open a GPU as well.
        const START: [f64; 2] = [0.1, 1.0];

        let gain = operations / OPERATIONS / self.threads as f64 - bytes / LINK;
        (gain > START[0] && (gain > START[1] || Backend::any_gpu_is_open())).then(first_gpu)?
    }
}

/// The first true GPU that keeps the promise in both widths.
fn first_gpu() -> Option<Unit> {
    static FIRST: LazyLock<Option<Unit>> = LazyLock::new(|| {
        let mut all = Api::ALL.into_iter().flat_map(|api| isofold_drivers::list(api).unwrap_or_default());
        all.find(|info| info.is_gpu && info.f32_fault.is_none() && info.f64_fault.is_none())
            .map(|info| Unit::Gpu(info.api, info.index))
    });
    *FIRST
}
