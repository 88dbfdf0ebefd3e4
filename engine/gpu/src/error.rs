//! Why a plan was refused, or a run did not complete.

/// A failure of the GPU back end.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The device or its driver failed.
    #[error(transparent)]
    Device(#[from] isofold_drivers::Error),
    /// The device cannot run this plan with the promised bits.
    #[error("{device} cannot run this kernel: {reason}")]
    Refused {
        /// The device's id, such as `opencl:0`.
        device: String,
        /// What it lacks.
        reason: String,
    },
    /// An argument or a result is missing, or too short for the plan.
    #[error("{what} has {given} bytes, and needs {needed}")]
    TooShort {
        /// Which one.
        what: String,
        /// Its size.
        given: usize,
        /// The size that the plan needs.
        needed: usize,
    },
    /// The host has no room for a temporary that does not fit the device.
    #[error("no room on the host for a temporary of {bytes} bytes: {source}")]
    Scratch {
        /// Its size.
        bytes: usize,
        /// What went wrong.
        source: std::io::Error,
    },
    /// `Observer::advance` asked the run to stop.
    #[error("the run was stopped")]
    Stopped,
}
