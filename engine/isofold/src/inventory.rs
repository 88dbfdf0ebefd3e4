//! The devices of this machine, and the back ends that it lacks.

use crate::backend::Unit;
use isofold_cpu::Isa;
use isofold_drivers::Api;

/// What [`devices`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inventory {
    /// `cpu`, then each of its instruction sets, then the CUDA and OpenCL devices.
    pub devices: Vec<DeviceInfo>,
    /// The back ends that have no device here.
    pub unavailable: Vec<Unavailable>,
}

/// A device that can be opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name that [`Device::open`](crate::Device::open) takes.
    pub id: String,
    /// The maker's name for it.
    pub name: String,
    /// Whether it is a GPU. An OpenCL device need not be.
    pub is_gpu: bool,
    /// The bytes of its own memory; `None` for the CPU.
    pub memory: Option<u64>,
    /// Why it refuses some kernels, if it does.
    pub limits: Vec<String>,
}

/// A back end that cannot be used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unavailable {
    /// `cuda` or `opencl`.
    pub backend: String,
    /// What is missing.
    pub reason: String,
    /// How to get it.
    pub remedy: String,
}

/// Looks for every device. This loads the GPU drivers, which can take a second.
pub fn devices() -> Inventory {
    let model = processor_name();
    let cpu = |id: String, isa: Isa| DeviceInfo {
        id,
        name: format!("{model} ({})", isa.name()),
        is_gpu: false,
        memory: None,
        limits: vec![],
    };
    let isas = Isa::available();
    let mut inventory = Inventory::default();
    inventory.devices.extend(isas.last().map(|&best| cpu("cpu".into(), best)));
    inventory.devices.extend(isas.iter().map(|&isa| cpu(Unit::Cpu(isa).id(), isa)));
    for api in Api::ALL {
        match isofold_drivers::list(api) {
            Ok(found) => inventory.devices.extend(found.into_iter().map(|info| DeviceInfo {
                id: info.id(),
                name: info.name,
                is_gpu: info.is_gpu,
                memory: Some(info.memory),
                limits: info.f32_fault.into_iter().chain(info.f64_fault).collect(),
            })),
            Err(missing) => inventory.unavailable.push(Unavailable {
                backend: api.to_string(),
                reason: missing.reason,
                remedy: missing.remedy,
            }),
        }
    }
    inventory
}

fn processor_name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or(format!("{} processor", std::env::consts::ARCH), |(_, name)| name.trim().into())
}
