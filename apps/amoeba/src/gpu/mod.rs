//! The GPU's back end. Each term is a kernel in one queue, and the host waits only for the solve and for the results.
#![allow(unsafe_code)]

mod memory;
mod mesh;
mod source;

use crate::flow::{self, Backend, Evaluator, Outputs};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::mesh::Spread;
use crate::terms::slots::PROGRESS;
use crate::terms::{AtomTerm, ORDER, PairTerm, Quad, STRANDS, TILE};
use crate::{Error, Precision, Result};
use isofold::Device;
use isofold_drivers::Arg::{Buffer as Of, Word};
use isofold_drivers::{Arg, Function, Queue};
use isofold_fft::Float;
use isofold_gpu::Engine;
use memory::{HEADER, Memory, QUAD};
use source::{PAIR_THREADS, Writer};
use std::collections::HashMap;
use std::fmt::{Debug, Write};
use std::sync::Arc;

/// Up to so many tiles, each group adds up their totals for itself.
const FEW_TILES: usize = 1024;

struct Kernels {
    engine: Engine,
    queue: Queue,
    writer: Writer,
    /// By how their terms print.
    compiled: HashMap<String, Function>,
    key: String,
}

struct Accelerator<F: Float> {
    kernels: Kernels,
    model: Arc<Model>,
    memory: Memory<F>,
    /// The steps of the last solve, which the next one is likely to need.
    expected_steps: usize,
}

pub(crate) fn new(
    device: &Device,
    engine: Engine,
    model: Arc<Model>,
    precision: Precision,
) -> Result<Box<dyn Evaluator>> {
    fn with<F: Float>(device: &Device, engine: Engine, model: Arc<Model>) -> Result<Box<dyn Evaluator>> {
        let (queue, writer) = (engine.gpu().queue()?, Writer::new(&model, size_of::<F>() == 8));
        let memory = Memory::<F>::new(device, &engine, &queue, &model)?;
        let kernels = Kernels { engine, queue, writer, compiled: HashMap::new(), key: String::new() };
        Ok(Box::new(Accelerator { kernels, model, memory, expected_steps: 0 }))
    }
    let info = engine.gpu().info();
    if let Some(fault) =
        info.f64_fault.as_ref().or(info.f32_fault.as_ref().filter(|_| precision == Precision::Mixed))
    {
        return Err(Error::unsupported(format!(
            "{} cannot run AMOEBA with the promised bits: {fault}",
            info.id()
        )));
    }
    match precision {
        Precision::Double => with::<f64>(device, engine, model),
        Precision::Mixed => with::<f32>(device, engine, model),
    }
}

impl Kernels {
    /// Queues at least `threads` threads, in groups of `each`, of the kernel `name` in the source that `key` stands for.
    ///
    /// # Safety
    /// The arguments must be that kernel's, with buffers of the sizes that `Memory` gives them.
    unsafe fn launch(
        &mut self,
        (key, name): (impl Debug, &str),
        source: impl FnOnce(&Writer) -> String,
        [threads, each]: [usize; 2],
        args: &[Arg],
    ) -> Result<()> {
        self.key.clear();
        let _ = write!(self.key, "{key:?}");
        if !self.compiled.contains_key(&self.key) {
            self.compiled
                .insert(self.key.clone(), self.engine.gpu().compile(&source(&self.writer))?.function(name)?);
        }
        // SAFETY: this function's own contract.
        Ok(unsafe { self.queue.launch(&self.compiled[&self.key], threads.div_ceil(each), each, args) }?)
    }
}

fn word(value: usize) -> Arg<'static> {
    Word(value as u64)
}

impl<F: Float> Accelerator<F> {
    fn list(&mut self) -> Result<()> {
        let (m, atoms) = (&self.memory, self.model.atoms());
        self.kernels.queue.fill(&m.longest, 0..4, 0)?;
        let args = [
            Of(&m.narrow),
            Of(&m.numbers.buffer),
            Of(&m.sorted.buffer),
            word(atoms),
            Of(&m.scaled[0]),
            Of(&m.scaled[1]),
            Of(&m.lists),
            Of(&m.counts),
            word(m.room),
            Of(&m.longest),
        ];
        // SAFETY: these are its arguments, and it writes no more than `room` entries of a list.
        unsafe {
            self.kernels.launch(("search", "run"), Writer::search, [atoms * STRANDS, PAIR_THREADS], &args)
        }
    }

    /// With the default tuning, lists get room to grow by a fifth.
    fn make_room(&mut self, longest: usize) -> Result<()> {
        let slack = if self.kernels.engine.seed() == 0 { longest / 5 + 1 } else { 0 };
        self.memory.make_room(&self.kernels.engine, &self.model, longest, slack)
    }

    /// Runs every term, waits, and gives the solve's progress. The results are then in their pinned memory.
    fn attempt(&mut self, scene: &Scene) -> Result<Quad<f64>> {
        let (model, sets) = (self.model.clone(), self.model.topology.sets);
        // An evaluation that failed may have left work behind.
        self.kernels.queue.finish()?;
        if let Some(((grids, ewald), cell)) =
            self.memory.grids.as_mut().zip(model.ewald.as_ref()).zip(scene.cell)
        {
            grids.prepare(ewald, &cell)?;
        }
        let sizes = self.memory.stage(scene, sets);
        for (staged, size) in [&self.memory.numbers, &self.memory.sorted].into_iter().zip(sizes) {
            // SAFETY: the pinned memory is next written after the wait above.
            unsafe { self.kernels.queue.upload(&staged.host, 0..size, &staged.buffer, 0)? };
        }
        let (progress, m) = (flow::run(self, &model, scene)?, &self.memory);
        let args = [
            Of(&m.wide),
            Of(&m.sorted.buffer),
            word(model.atoms()),
            word(sets),
            Of(&m.pushers[0]),
            Of(&m.pushers[1]),
            Of(&m.totals[0]),
            Of(&m.longest),
            Of(&m.results.buffer),
        ];
        // SAFETY: these are its arguments, and the pinned results are read only after the queue has finished.
        unsafe {
            self.kernels.launch(("collect", "collect"), Writer::moves, [model.atoms(), TILE], &args)?;
            self.kernels.queue.download(&m.results.buffer, 0..m.results.buffer.len(), &m.results.host, 0)?;
        }
        self.kernels.queue.finish()?;
        Ok(progress)
    }
}

impl<F: Float> Backend for Accelerator<F> {
    fn atoms<A: AtomTerm>(&mut self, _: &Scene, term: &A) -> Result<()> {
        let (m, atoms, tiles) = (&self.memory, self.model.atoms(), self.model.atoms().div_ceil(TILE));
        let mut earlier = (&m.totals[0], tiles);
        if A::READS_TOTALS && (tiles > FEW_TILES || self.kernels.engine.seed() % 2 == 1) {
            // SAFETY: there is a total for each tile, and room for one sum.
            unsafe {
                self.kernels.launch(
                    ("total", "total"),
                    Writer::moves,
                    [TILE, TILE],
                    &[Of(earlier.0), word(tiles), Of(&m.totals[2])],
                )?
            };
            earlier = (&m.totals[2], 1);
        }
        let grids = m.grids.as_ref().map_or(&m.given, |grids| &grids.values);
        let args = [
            Of(&m.wide),
            Of(&m.narrow),
            Of(&m.numbers.buffer),
            Of(&m.sorted.buffer),
            Of(&m.given),
            Of(&m.frames),
            Of(grids),
            word(atoms),
            Of(earlier.0),
            word(earlier.1),
            Of(&m.totals[1]),
        ];
        // SAFETY: these are its arguments. Only a term of a model with PME reads the grids, at points that it wraps.
        unsafe { self.kernels.launch((term, "run"), |writer| writer.atoms(term), [atoms, TILE], &args)? };
        if A::CONTRIBUTES {
            self.memory.totals.swap(0, 1);
        }
        Ok(())
    }

    fn search(&mut self, _: &Scene) -> Result<()> {
        self.list()?;
        if self.memory.room == 0 {
            let mut longest = [0; 4];
            self.kernels.queue.read(&self.memory.longest, 0, &mut longest)?;
            self.make_room(u32::from_le_bytes(longest).max(1) as usize)?;
            self.list()?;
        }
        Ok(())
    }

    fn pairs<P: PairTerm>(&mut self, _: &Scene, term: &P) -> Result<()> {
        let (m, atoms) = (&self.memory, self.model.atoms());
        let args = [
            Of(&m.wide),
            Of(&m.narrow),
            Of(&m.numbers.buffer),
            word(atoms),
            Of(&m.lists),
            Of(&m.counts),
            word(m.room),
            Of(&m.shortfalls),
            Of(&m.kept),
        ];
        // SAFETY: these are its arguments. No count exceeds `room`, and the model's terms keep no more than it says.
        unsafe {
            self.kernels.launch(
                ((P::NEAR, term.quads(), term), "run"),
                |writer| writer.pairs(term),
                [atoms * STRANDS, PAIR_THREADS],
                &args,
            )
        }
    }

    fn mesh(&mut self, _: &Scene, spread: Spread) -> Result<()> {
        let (m, atoms) = (&mut self.memory, self.model.atoms());
        let (grids, ewald) = m.grids.as_mut().zip(self.model.ewald.as_ref()).expect("a model with PME");
        let (numbers, points) = (Of(&m.numbers.buffer), spread.grids * ewald.points());
        assert!(spread.grids <= self.model.grids());
        // SAFETY: these are their arguments, there are so many grids, and every point is wrapped.
        unsafe {
            let args = [Of(&m.wide), numbers, word(atoms), Of(&grids.counts)];
            self.kernels.launch(
                (spread, "run"),
                |writer| writer.spread(spread),
                [atoms * ORDER, PAIR_THREADS],
                &args,
            )?;
            let args = [Of(&grids.counts), numbers, word(points), Of(&grids.values)];
            self.kernels.launch(("settle", "settle"), Writer::moves, [points, PAIR_THREADS], &args)?;
        }
        grids.convolve(&self.kernels.queue, spread.grids)
    }

    fn progress(&mut self) -> Result<Quad<f64>> {
        let mut progress = [0.0; 4];
        self.kernels.queue.read(
            &self.memory.wide,
            PROGRESS.0 * TILE * QUAD,
            bytemuck::cast_slice_mut(&mut progress),
        )?;
        Ok(progress)
    }

    fn rounds_ahead(&self, done: usize) -> usize {
        if done == 0 { self.expected_steps.max(1) } else { 1 + done / 16 }
    }
}

impl<F: Float> Evaluator for Accelerator<F> {
    fn evaluate(&mut self, scene: &Scene) -> Result<Outputs> {
        loop {
            let progress = self.attempt(scene)?;
            let (header, triples) =
                bytemuck::cast_slice::<_, f64>(&self.memory.results.host).split_at(HEADER);
            // A list that outgrew its room was cut short, so the evaluation is done again.
            if header[4] as usize > self.memory.room {
                self.make_room(header[4] as usize)?;
                continue;
            }
            self.expected_steps = progress[0] as usize;
            let mut arrays = triples.as_chunks().0.chunks(self.model.atoms()).map(Vec::from);
            let [forces, induced, polar] = [(); 3].map(|()| arrays.next().unwrap_or_default());
            return Ok(Outputs {
                totals: std::array::from_fn(|i| header[i]),
                progress,
                forces,
                dipoles: [induced, polar],
            });
        }
    }
}
