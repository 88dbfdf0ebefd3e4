//! A kernel with its device and arguments, run as a user would run it.

use isofold::{Arg, Array, Device, Kernel, Layout, View};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

enum Argument {
    Borrowed(View<'static>),
    Uploaded(Array),
}

/// All that one timed call needs, and its latest results.
pub struct Call {
    device: Device,
    kernel: Kernel,
    arguments: Vec<Argument>,
    results: Vec<Array>,
}

impl Call {
    pub fn open(device: &str, threads: usize, kernel: &str, names: &[&str]) -> Result<Call> {
        Ok(Call {
            device: Device::open(device)?.with_threads(threads),
            kernel: Kernel::parse(kernel, names)?,
            arguments: Vec::new(),
            results: Vec::new(),
        })
    }

    pub fn bind(&mut self, view: View<'static>, upload: bool) -> Result<()> {
        let argument =
            if upload { Argument::Uploaded(self.device.upload(view)?) } else { Argument::Borrowed(view) };
        self.arguments.push(argument);
        Ok(())
    }

    pub fn run(&mut self) -> Result<()> {
        self.results.clear();
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Borrowed(view) => Arg::from(view),
            Argument::Uploaded(array) => Arg::from(array),
        });
        self.results = self.kernel.run(&self.device, arguments.collect::<Vec<_>>())?;
        Ok(())
    }

    pub fn fetch(&mut self, number: usize) -> Result<(Layout, &[u8])> {
        let result = self.results.get_mut(number).ok_or_else(|| format!("there is no result {number}"))?;
        *result = result.to_host()?;
        let bytes = result.as_bytes().ok_or("the result stayed on the device")?;
        Ok((Layout::dense(result.dtype(), result.shape()), bytes))
    }
}
