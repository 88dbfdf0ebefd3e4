//! What a model keeps on a GPU.

use super::mesh::Grids;
use crate::cells::RUNS;
use crate::flow::{MAX_NEIGHBOURS, too_many_neighbours};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::slots::{CONSTANTS, Narrow};
use crate::terms::{STRANDS, TILE};
use crate::topology::SHORTFALLS;
use crate::{Error, Result};
use bytemuck::cast_slice;
use isofold::Device;
use isofold_drivers::{Buffer, Pinned, Queue};
use isofold_fft::Float;
use isofold_gpu::Engine;

/// The bytes of a wide quad.
pub(super) const QUAD: usize = 32;
/// The numbers that `collect` puts before the forces.
pub(super) const HEADER: usize = 8;

/// A buffer, and pinned memory of its size for copies either way.
pub(super) struct Mirrored {
    pub buffer: Buffer,
    pub host: Pinned,
}

/// The layouts are those of `c/common.h`.
pub(super) struct Memory<F: Float> {
    pub wide: Buffer,
    pub narrow: Buffer,
    pub given: Buffer,
    pub frames: Buffer,
    /// The starts and the items of the topology's lists.
    pub scaled: [Buffer; 2],
    pub pushers: [Buffer; 2],
    pub shortfalls: Buffer,
    pub numbers: Mirrored,
    pub sorted: Mirrored,
    pub results: Mirrored,
    /// The tiles' latest totals, room for the next, and room for their sum.
    pub totals: [Buffer; 3],
    /// Each atom's list has `room` entries, of which `counts` are used.
    pub lists: Buffer,
    pub kept: Buffer,
    pub counts: Buffer,
    pub room: usize,
    pub longest: Buffer,
    pub grids: Option<Grids<F>>,
}

impl<F: Float> Memory<F> {
    pub fn new(device: &Device, engine: &Engine, queue: &Queue, model: &Model) -> Result<Self> {
        let (gpu, atoms, tiles, topology) =
            (engine.gpu(), model.atoms(), model.atoms().div_ceil(TILE), &model.topology);
        let upload = |bytes: &[u8]| engine.upload(bytes).map_err(Error::device);
        let mirrored =
            |bytes| Ok::<_, Error>(Mirrored { buffer: gpu.buffer(bytes)?, host: gpu.pinned(bytes)? });
        let zeroed =
            |bytes| gpu.buffer(bytes).and_then(|buffer| queue.fill(&buffer, 0..bytes, 0).map(|()| buffer));
        Ok(Memory {
            wide: zeroed(tiles * model.slots() * TILE * QUAD)?,
            narrow: zeroed(tiles * Narrow::COUNT * TILE * 4 * size_of::<F>())?,
            given: upload(cast_slice(&model.given))?,
            frames: upload(cast_slice(&topology.frames))?,
            scaled: [
                upload(cast_slice(&topology.scaled.starts))?,
                upload(cast_slice(&topology.scaled.items))?,
            ],
            pushers: [
                upload(cast_slice(&topology.pushers.starts))?,
                upload(cast_slice(&topology.pushers.items))?,
            ],
            shortfalls: upload(cast_slice(&SHORTFALLS.map(|quad| quad.map(F::nearest))))?,
            numbers: mirrored(8 * (CONSTANTS + 9 * atoms))?,
            sorted: mirrored(4 * (3 * atoms + 2 * RUNS * (atoms / 4 + 1)))?,
            results: mirrored(8 * (HEADER + 3 * atoms * (1 + topology.sets)))?,
            totals: [gpu.buffer(tiles * QUAD)?, gpu.buffer(tiles * QUAD)?, gpu.buffer(QUAD)?],
            lists: gpu.buffer(0)?,
            kept: gpu.buffer(0)?,
            counts: gpu.buffer(4 * atoms)?,
            room: 0,
            longest: gpu.buffer(4)?,
            grids: model
                .ewald
                .as_ref()
                .map(|ewald| Grids::new(device, gpu, queue, ewald, model.grids()))
                .transpose()?,
        })
    }

    /// Makes room for lists of this length, and `slack` more.
    pub fn make_room(&mut self, engine: &Engine, model: &Model, longest: usize, slack: usize) -> Result<()> {
        if longest > MAX_NEIGHBOURS {
            return Err(too_many_neighbours(model));
        }
        let (gpu, room) = (engine.gpu(), (longest + slack).next_multiple_of(STRANDS).min(MAX_NEIGHBOURS));
        (self.room, self.lists, self.kept) = (0, gpu.buffer(0)?, gpu.buffer(0)?);
        self.lists = gpu.buffer(4 * room * model.atoms())?;
        self.kept = gpu.buffer(size_of::<F>() * model.keeps() * room * model.atoms())?;
        self.room = room;
        Ok(())
    }

    /// Fills the pinned memory with an evaluation's inputs, and gives the bytes used of `numbers` and of `sorted`.
    pub fn stage(&mut self, scene: &Scene, sets: usize) -> [usize; 2] {
        fn fill<'a>(host: &mut [u8], parts: impl IntoIterator<Item = &'a [u8]>) -> usize {
            parts.into_iter().fold(0, |start, part| {
                host[start..][..part.len()].copy_from_slice(part);
                start + part.len()
            })
        }
        let (cells, guesses) = (
            scene.cells,
            scene.guess.iter().flat_map(|guess| &guess.0[..sets]).map(|guess| cast_slice(guess)),
        );
        [
            fill(
                &mut self.numbers.host,
                [cast_slice(&scene.numbers.0), cast_slice(scene.positions)].into_iter().chain(guesses),
            ),
            fill(
                &mut self.sorted.host,
                [
                    cast_slice(&cells.order),
                    cast_slice(&cells.rank),
                    cast_slice(&cells.cell_of),
                    cast_slice(&cells.runs),
                ],
            ),
        ]
    }
}
