//! A plan goes in; its kernels come out compiled, with their tables on the device, ready to be launched.
#![allow(unsafe_code)]

use crate::tile::{Limits, Tile};
use crate::{Hooks, Plan};
use isofold_drivers::{Arg, Buffer, Function, Queue};
use isofold_fft_order::{Float, Shape};
use isofold_gpu::{Engine, Error};
use std::sync::OnceLock;

/// More scratch memory than this gains nothing.
const SCRATCH_BYTES: usize = 128 << 20;
/// The most units in one launch, so that 32 bits can number them.
const MAX_UNITS: usize = 1 << 30;

/// A transform of any number of lines. Any thread may launch it, on any queue of its device.
#[derive(Debug)]
pub struct Transform {
    legs: Vec<(Tile, Function)>,
    factors: Buffer,
}

impl Transform {
    /// Compiles the transform in the precision of `T`.
    pub fn new<T: Float>(engine: &Engine, shape: &Shape, hooks: &Hooks) -> Result<Transform, Error> {
        Transform::load(engine, Plan::new::<T>(shape, hooks, Limits::of(engine.gpu().info())))
    }

    /// Compiles a plan's kernels, side by side.
    pub fn load(engine: &Engine, plan: Plan) -> Result<Transform, Error> {
        let (gpu, info) = (engine.gpu(), engine.gpu().info());
        if let Some(fault) = if plan.tiles[0].element_bytes == 8 { &info.f32_fault } else { &info.f64_fault }
        {
            return Err(Error::Refused { device: info.id(), reason: fault.clone() });
        }
        let functions: Vec<OnceLock<_>> = plan.sources.iter().map(|_| OnceLock::new()).collect();
        engine.cpu().for_each(functions.len(), &|leg| {
            functions[leg].get_or_init(|| gpu.compile(&plan.sources[leg])?.function("run"));
        });
        let functions =
            functions.into_iter().filter_map(OnceLock::into_inner).collect::<Result<Vec<_>, _>>()?;
        Ok(Transform {
            legs: plan.tiles.into_iter().zip(functions).collect(),
            factors: engine.upload(&plan.factors)?,
        })
    }

    /// The scratch memory that suits this many lines: none if there is one leg, and otherwise one line's at least.
    pub fn scratch_bytes(&self, lines: usize) -> usize {
        let line = self.line_bytes();
        if self.legs.len() == 1 { 0 } else { line * lines.min(SCRATCH_BYTES / line).max(1) }
    }

    /// Where [`Sums`](crate::Sums) keep a channel, as `(rows, places)`. Channel k has the place
    /// `k % rows * places + k / rows`, but for the last one of a real transform, whose place is k.
    pub fn places(&self) -> (usize, usize) {
        (self.last().before, self.last().length)
    }

    /// Queues the transforms of lines 0 to `lines`, as many at a time as `scratch` holds.
    ///
    /// # Safety
    /// The hooks must have no sums, `args` must suit their parameters, and they must stay within their buffers.
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        lines: usize,
        scratch: Option<&Buffer>,
        args: &[Arg],
    ) -> Result<(), Error> {
        let step = self.room(scratch, 1)?.min(MAX_UNITS / (self.line_bytes() / self.last().element_bytes));
        for first in (0..lines).step_by(step) {
            for leg in 0..self.legs.len() {
                // SAFETY: this function's own contract, and `scratch` holds a step.
                unsafe { self.launch_leg(queue, leg, first, step.min(lines - first), scratch, args)? };
            }
        }
        Ok(())
    }

    /// Queues the sums of runs 0 to `runs`. With several legs, their bundles must lie among lines 0 to `lines`,
    /// which are all transformed, and which `scratch` must hold. With one leg, a bundle is any number that `load` knows.
    ///
    /// # Safety
    /// As for [`Transform::launch`], but the hooks must have sums, and their bundles must be as said.
    pub unsafe fn launch_sums(
        &self,
        queue: &Queue,
        lines: usize,
        runs: usize,
        scratch: Option<&Buffer>,
        args: &[Arg],
    ) -> Result<(), Error> {
        self.room(scratch, lines)?;
        (0..self.legs.len()).try_for_each(|leg| {
            let count = if leg + 1 == self.legs.len() { runs } else { lines };
            // SAFETY: this function's own contract, and `scratch` holds the lines.
            unsafe { self.launch_leg(queue, leg, 0, count, scratch, args) }
        })
    }

    unsafe fn launch_leg(
        &self,
        queue: &Queue,
        leg: usize,
        first: usize,
        count: usize,
        scratch: Option<&Buffer>,
        args: &[Arg],
    ) -> Result<(), Error> {
        let (tile, function) = &self.legs[leg];
        let units = count * tile.line_units();
        assert!(units <= MAX_UNITS, "{count} lines or runs are too many for one launch");
        let buffers = [&self.factors, scratch.unwrap_or(&self.factors)].map(Arg::Buffer);
        let args = [&buffers, &[first, count].map(|word| Arg::Word(word as u64)), args].concat();
        // SAFETY: these are the frame's own four parameters, and the caller vouches for the rest.
        Ok(unsafe { queue.launch(function, units.div_ceil(tile.units()), tile.threads(), &args) }?)
    }

    /// The lines that `scratch` has room for, which must be `least` or more.
    fn room(&self, scratch: Option<&Buffer>, least: usize) -> Result<usize, Error> {
        let (given, needed) = (scratch.map_or(0, Buffer::len), least * self.line_bytes());
        match self.legs.len() {
            1 => Ok(usize::MAX),
            _ if given >= needed => Ok(given / self.line_bytes()),
            _ => Err(Error::TooShort { what: "a transform's scratch memory".into(), given, needed }),
        }
    }

    fn last(&self) -> &Tile {
        &self.legs[self.legs.len() - 1].0
    }

    fn line_bytes(&self) -> usize {
        self.last().before * self.last().length * self.last().element_bytes
    }
}
