//! A loop's arguments go in as the caller has them, and come out in the form that its plans expect.

use crate::array::Blank;
use crate::error::Result;
use crate::{Arg, Array, Device, Kernel, Layout, View};
use isofold_graph::{Argument, Settled};
use isofold_types::Shape;
use std::ops::Range;

/// An argument: the caller's, or a copy.
pub(super) enum Held<'a> {
    Borrowed(Arg<'a>),
    Owned(Array),
    /// A copy that every rank has all of.
    Whole(Array),
}

impl Held<'_> {
    /// An argument that borrows nothing.
    pub fn owning(arg: Arg) -> Result<Held<'static>> {
        let keep = if arg.is_whole { Held::Whole } else { Held::Owned };
        Ok(match arg.argument {
            Argument::Array(_) if arg.unit().is_some() => keep(arg.to_host()?),
            Argument::Array(_) => keep(Device::open("cpu")?.upload(arg)?),
            scalar => Held::Borrowed(Arg::scalar(scalar)),
        })
    }

    pub fn arg(&self) -> Arg<'_> {
        match self {
            Held::Borrowed(arg) => arg.clone(),
            Held::Owned(array) => array.into(),
            Held::Whole(array) => Arg::whole(array),
        }
    }

    /// Drops what comes before the elements of a dense view.
    pub fn trim(&mut self) -> Result<()> {
        if let Held::Borrowed(arg) = self
            && let Some((own, bytes)) = arg.dense_bytes()
        {
            let is_whole = arg.is_whole;
            *arg = View::from_bytes(bytes, own)?.into();
            arg.is_whole = is_whole;
        }
        Ok(())
    }

    /// Casts and broadcasts it to a dense layout, unless it has that. With `fresh` it is copied even so, which
    /// makes its NaNs and bools canonical. `joint` is what the ranks' parts of it make up, if there are ranks.
    pub fn conform(
        &mut self,
        layout: &Layout,
        fresh: bool,
        device: &Device,
        joint: Option<&Argument>,
    ) -> Result<()> {
        if joint.is_none() {
            self.trim()?;
        }
        if fresh || *joint.unwrap_or(&self.arg().argument) != Argument::Array(layout.clone()) {
            let text = format!("full({}, x, {})", Shape(&layout.shape), layout.dtype);
            *self = Held::Owned(apply(&text, self.arg(), device)?);
        }
        Ok(())
    }

    pub fn zeros(layout: &Layout) -> Result<Held<'static>> {
        let mut blank = Blank::new(layout, None)?;
        if let isofold_gpu::Target::Host(bytes) = blank.target() {
            bytes.fill(0);
        }
        Ok(Held::Owned(blank.filled(layout.clone())))
    }
}

/// An expression of `x`, computed where `x` lies.
pub(super) fn apply(text: &str, x: Arg, device: &Device) -> Result<Array> {
    let mut host = Device::open("cpu")?.with_threads(device.threads());
    host.team.clone_from(&device.team);
    Kernel::parse(text, &["x"])?.run(if x.unit().is_some() { device } else { &host }, x)
}

/// What the boundary `valid` leaves of each axis of a result, after some sweeps.
pub(super) fn valid_part(settled: &Settled, layout: &Layout, sweeps: u64) -> Vec<Range<usize>> {
    let is_grid = layout.shape == settled.shape;
    let part = |(axis, &len): (usize, &usize)| {
        let cut = if is_grid { settled.cut[axis] } else { [0; 2] };
        let [low, high] = cut.map(|cells| (cells as u64).saturating_mul(sweeps).min(len as u64) as usize);
        low.min(len - high)..len - high
    };
    layout.shape.iter().enumerate().map(part).collect()
}
