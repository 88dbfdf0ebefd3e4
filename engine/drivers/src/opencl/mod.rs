//! OpenCL 1.2, through the system's loader.

mod devices;
mod driver;
mod sys;

pub(crate) use devices::list;
pub(crate) use driver::open;

fn unavailable(reason: impl Into<String>, remedy: &str) -> crate::Unavailable {
    crate::Unavailable { api: crate::Api::OpenCl, reason: reason.into(), remedy: remedy.into() }
}
