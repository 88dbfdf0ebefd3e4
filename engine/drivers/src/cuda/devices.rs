//! Starts the CUDA driver once, and describes its devices.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use super::nvrtc::Nvrtc;
use super::sys::{self, Sys};
use super::unavailable;
use crate::library::{call, text};
use crate::{Api, Info, Unavailable};

pub(super) struct Device {
    pub info: Info,
    pub handle: i32,
    /// The compute capability, as in 90 for 9.0.
    pub arch: u32,
}

pub(super) struct System {
    pub sys: Sys,
    /// The newest CUDA that the driver runs, as in 12040 for 12.4.
    pub version: i32,
    pub devices: Vec<Device>,
}

/// The devices, provided that there is a compiler for at least one.
pub(crate) fn list() -> Result<Vec<Info>, Unavailable> {
    let system = System::get()?;
    system.compiler(system.devices.iter().map(|device| device.arch).max().unwrap_or_default())?;
    Ok(system.devices.iter().map(|device| device.info.clone()).collect())
}

impl System {
    pub fn get() -> Result<&'static Self, Unavailable> {
        static SYSTEM: OnceLock<Result<System, Unavailable>> = OnceLock::new();
        SYSTEM.get_or_init(Self::start).as_ref().map_err(Clone::clone)
    }

    pub fn compiler(&self, arch: u32) -> Result<&'static Nvrtc, Unavailable> {
        Nvrtc::find(arch, Some(self.version / 1000))
    }

    fn start() -> Result<Self, Unavailable> {
        let mut system = Self { sys: Sys::open()?, version: 0, devices: Vec::new() };
        let mut count = 0;
        // SAFETY: the pointers are to live integers.
        unsafe {
            call!(system, cuInit(0))?;
            call!(system, cuDriverGetVersion(&mut system.version))?;
            call!(system, cuDeviceGetCount(&mut count))?;
        }
        if count == 0 {
            return Err(no_device());
        }
        system.devices = (0..count).map(|ordinal| system.describe(ordinal)).collect::<Result<_, _>>()?;
        Ok(system)
    }

    fn describe(&self, ordinal: i32) -> Result<Device, Unavailable> {
        let (mut handle, mut memory, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: the pointers are to live locals, and the length of `name` goes with it.
        unsafe {
            call!(self, cuDeviceGet(&mut handle, ordinal))?;
            call!(self, cuDeviceTotalMem_v2(&mut memory, handle))?;
            call!(self, cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, handle))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the pointer is to a live integer.
            unsafe { call!(self, cuDeviceGetAttribute(&mut value, attribute, handle)) }
                .map(|()| value as usize)
        };
        let info = Info {
            api: Api::Cuda,
            index: ordinal as usize,
            name: text(&name),
            memory: memory as u64,
            max_buffer: memory as u64,
            compute_units: attribute(sys::DEVICE_MULTIPROCESSOR_COUNT)?,
            max_threads: attribute(sys::DEVICE_MAX_THREADS_PER_BLOCK)?,
            local_memory: attribute(sys::DEVICE_MAX_SHARED_MEMORY_PER_BLOCK)?,
            max_argument_bytes: sys::MAX_ARGUMENT_BYTES,
            is_gpu: true,
            f32_fault: None,
            f64_fault: None,
            atomics64: true,
        };
        let arch = attribute(sys::DEVICE_COMPUTE_CAPABILITY_MAJOR)? * 10
            + attribute(sys::DEVICE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Device { info, handle, arch: arch as u32 })
    }

    fn check(&self, call: &str, status: i32) -> Result<(), Unavailable> {
        match status {
            0 => Ok(()),
            sys::NO_DEVICE => Err(no_device()),
            _ => Err(unavailable(
                format!("{call} failed with {} ({status})", self.sys.status_name(status)),
                "check that `nvidia-smi` works; a driver that was just updated needs a restart",
            )),
        }
    }
}

fn no_device() -> Unavailable {
    unavailable("NVIDIA's driver sees no GPU", "check `nvidia-smi` and CUDA_VISIBLE_DEVICES")
}
