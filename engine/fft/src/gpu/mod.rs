//! Passes and a batch go in; a GPU transforms it, with one wait at the end.
#![allow(unsafe_code)]

mod hooks;

use crate::Float;
use crate::passes::{Passes, Place};
use crate::stage::Ends;
use bytemuck::{cast_slice, cast_slice_mut};
use isofold::{Array, Error, Result};
use isofold_drivers::{Arg, Buffer, Queue};
use isofold_fft_gpu::{Hooks, Transform};
use isofold_gpu::Engine;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// About how much of a batch goes through all the passes at a time. It bounds the working memory, and keeps the
/// lines of a launch, with [`MAX_GRID`](crate::MAX_GRID), within 32 bits.
const CHUNK_BYTES: usize = 64 << 20;

/// The passes of one problem on one GPU.
pub(crate) struct OnGpu {
    pub engine: Engine,
    queue: Mutex<Queue>,
    tables: Vec<Buffer>,
    /// The latest of each pass, which plans that differ elsewhere share.
    kernels: Mutex<Vec<Option<Kernel>>>,
}

/// The text of its hooks, and what was compiled from them.
type Kernel = (String, Arc<Transform>);

/// Each pass with a plan's ends fused in, and the tables of its stages.
pub(crate) struct Prepared(Vec<(Arc<Transform>, Vec<Table>)>);

/// Room for so many grids at a time.
pub(crate) struct Working {
    most: usize,
    spectrum: Option<Buffer>,
    padded: Option<Buffer>,
    scratch: Option<Buffer>,
}

enum Table {
    Resident(Array),
    Copied(Buffer),
}

impl OnGpu {
    /// Refuses a device that cannot keep the promise in this width.
    pub fn check<T>(engine: &Engine) -> Result<()> {
        let info = engine.gpu().info();
        let fault = if size_of::<T>() == 8 { &info.f64_fault } else { &info.f32_fault };
        let refuse =
            |fault| Err(Error::unsupported(format!("{} cannot run this transform: {fault}", info.id())));
        fault.as_ref().map_or(Ok(()), refuse)
    }

    pub fn new<T: Float>(engine: &Engine, passes: &Passes<T>) -> Result<OnGpu> {
        let upload = |table: &Vec<_>| engine.upload(cast_slice(table)).map_err(Error::device);
        Ok(OnGpu {
            engine: engine.clone(),
            queue: Mutex::new(engine.gpu().queue().map_err(Error::device)?),
            tables: passes.tables.iter().map(upload).collect::<Result<_>>()?,
            kernels: Mutex::new(vec![None; passes.list.len()]),
        })
    }

    pub fn prepare<T: Float>(&self, passes: &Passes<T>, ends: &Ends<T>) -> Result<Prepared> {
        let mut kernels = lock(&self.kernels);
        let prepare = |number: usize| {
            let (hooks, shape) = (hooks::of(passes, number, ends), &passes.list[number].shape);
            let Hooks { parameters, text, .. } = &hooks;
            let text = parameters.concat() + text;
            let transform = match &kernels[number] {
                Some((known, transform)) if *known == text => transform.clone(),
                _ => Transform::new::<T>(&self.engine, shape, &hooks).map_err(Error::from_gpu)?.into(),
            };
            kernels[number] = Some((text, transform.clone()));
            let tables = ends.of_pass(passes, number).into_iter().flatten().flat_map(|stage| &stage.tables);
            Ok((transform, tables.map(|(table, _)| self.table(table)).collect::<Result<_>>()?))
        };
        (0..passes.list.len()).map(prepare).collect::<Result<_>>().map(Prepared)
    }

    fn table(&self, array: &Array) -> Result<Table> {
        if array.resident().is_some_and(|(engine, _)| engine.gpu() == self.engine.gpu()) {
            return Ok(Table::Resident(array.clone()));
        }
        let on_host = array.to_host()?;
        let bytes = on_host.as_bytes().expect("an array on the host");
        self.engine.upload(bytes).map(Table::Copied).map_err(Error::device)
    }

    pub fn run_slices<T: Float>(
        &self,
        passes: &Passes<T>,
        prepared: &Prepared,
        input: &[T],
        output: &mut [T],
    ) -> Result<()> {
        let ([from, to], most) = (passes.ends(), chunk(passes));
        for (input, output) in input.chunks(most * from).zip(output.chunks_mut(most * to)) {
            let uploaded = self.engine.upload(cast_slice(input)).map_err(Error::device)?;
            let results = self.run(passes, prepared, input.len() / from, &uploaded)?;
            self.engine.download(&results, cast_slice_mut(output)).map_err(Error::device)?;
        }
        Ok(())
    }

    /// The finished transforms of at least one grid. `prepared` must have been made from these passes.
    pub fn run<T: Float>(
        &self,
        passes: &Passes<T>,
        prepared: &Prepared,
        grids: usize,
        input: &Buffer,
    ) -> Result<Buffer> {
        let output =
            self.engine.gpu().buffer(grids * passes.ends()[1] * size_of::<T>()).map_err(Error::device)?;
        let (working, queue) = (self.working(passes, prepared, grids)?, lock(&self.queue));
        self.enqueue(passes, prepared, &queue, &working, grids, [input, &output])?;
        queue.finish().map_err(Error::device)?;
        Ok(output)
    }

    /// The memory that up to so many grids need between their input and their output.
    pub fn working<T: Float>(
        &self,
        passes: &Passes<T>,
        prepared: &Prepared,
        grids: usize,
    ) -> Result<Working> {
        let (gpu, most) = (self.engine.gpu(), chunk(passes).min(grids));
        let working =
            |bytes: usize| (bytes > 0).then(|| gpu.working_buffer(bytes)).transpose().map_err(Error::device);
        let room = |place| working(most * passes.room(place) * size_of::<T>());
        let kernels = passes.list.iter().zip(&prepared.0);
        let scratch =
            kernels.map(|(pass, (transform, _))| transform.scratch_bytes(most * pass.outer * pass.inner));
        let scratch = working(scratch.max().unwrap_or(0))?;
        Ok(Working { most, spectrum: room(Place::Spectrum)?, padded: room(Place::Padded)?, scratch })
    }

    /// Queues the transforms, without waiting. `working` must have been made for these passes.
    pub fn enqueue<T: Float>(
        &self,
        passes: &Passes<T>,
        prepared: &Prepared,
        queue: &Queue,
        working: &Working,
        grids: usize,
        [input, output]: [&Buffer; 2],
    ) -> Result<()> {
        let ([from, to], Working { most, spectrum, padded, scratch }) = (passes.ends(), working);
        assert!(input.len() >= grids * from * size_of::<T>() && output.len() >= grids * to * size_of::<T>());
        let most = *most;
        for first in (0..grids).step_by(most) {
            let find = |place| match place {
                Place::Input => (input, first * from),
                Place::Output => (output, first * to),
                Place::Spectrum => (spectrum.as_ref().expect("room for a place in use"), 0),
                Place::Padded => (padded.as_ref().expect("room for a place in use"), 0),
            };
            for (pass, (transform, tables)) in passes.list.iter().zip(&prepared.0) {
                let (from, to) = (find(pass.load.place), find(pass.store.place));
                let mut args = vec![Arg::Buffer(from.0), Arg::Buffer(to.0)];
                args.extend([from.1, to.1].map(|start| Arg::Word(start as u64)));
                args.extend(self.tables.iter().chain(tables.iter().map(Table::buffer)).map(Arg::Buffer));
                let lines = most.min(grids - first) * pass.outer * pass.inner;
                // SAFETY: the arguments are in the order of `hooks::of`. Each place holds these grids from its start
                // on, a pass's table has an entry for each index that counts, and a stage's has a whole grid.
                unsafe { transform.launch(queue, lines, scratch.as_ref(), &args) }.map_err(Error::device)?;
            }
        }
        Ok(())
    }
}

impl Table {
    fn buffer(&self) -> &Buffer {
        match self {
            Table::Resident(array) => array.resident().expect("a resident array").1,
            Table::Copied(buffer) => buffer,
        }
    }
}

/// The grids that are transformed at a time.
fn chunk<T: Float>(passes: &Passes<T>) -> usize {
    let floats = passes.ends().into_iter().fold(passes.room(Place::Padded), usize::max);
    (CHUNK_BYTES / size_of::<T>() / floats).max(1)
}

fn lock<V>(mutex: &Mutex<V>) -> MutexGuard<'_, V> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
