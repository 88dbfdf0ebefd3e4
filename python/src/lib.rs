//! `isofold._native`: text and Python's arrays go in; NumPy's arrays come out.
//!
//! It converts, releases the GIL and calls. The tracer, and all that users call, are Python in `../isofold`.

mod array;
mod at_exit;
mod device;
mod dlpack;
mod errors;
mod ndarrays;
mod operand;
mod program;
mod ranks;
mod signals;
mod stencil;
mod tools;

use pyo3::prelude::*;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

/// Runs the `isofold` command, and gives its exit status.
#[pyfunction]
fn command(py: Python, words: Vec<OsString>) -> u8 {
    let status = py.detach(|| isofold_cli::main(words));
    // The command has reported any failure to print.
    let _ = std::io::stdout().flush();
    status
}

/// Every name by which text can call a function.
#[pyfunction]
fn function_names() -> Vec<&'static str> {
    isofold_graph::function_names().collect()
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    let folders = module.py().import("sys")?.getattr("path")?.try_iter()?.flatten();
    // A relative entry is wherever the user happens to be, which is no place to load a compiler from.
    let folders = folders.filter_map(|folder| folder.extract::<PathBuf>().ok());
    isofold_drivers::search_python_folders(folders.filter(|folder| folder.is_absolute()).collect());

    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("DeviceError", module.py().get_type::<errors::DeviceError>())?;
    module.add("UnsupportedError", module.py().get_type::<errors::UnsupportedError>())?;
    tools::register(module)?;
    module.add_class::<array::Array>()?;
    module.add_class::<device::Device>()?;
    module.add_class::<program::Program>()?;
    module.add_class::<ranks::Group>()?;
    module.add_class::<ranks::Shared>()?;
    module.add_class::<ranks::Whole>()?;
    module.add_class::<stencil::Stencil>()?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(device::inventory, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::import::stream_of, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::import::wait_for_stream, module)?)?;
    module.add_function(wrap_pyfunction!(function_names, module)?)
}
