//! The processor's back end. Threads take tiles of atoms. Pair terms run in vectors, with an atom in each lane.

mod lists;
mod meeting;
mod mesh;
mod pairs;
mod site;
mod splats;
mod strands;
mod twice;

use crate::flow::{self, Backend, Evaluator, Outputs};
use crate::model::Model;
use crate::scene::Scene;
use crate::terms::mesh::Spread;
use crate::terms::slots::{FORCE, INDUCED, Narrow, PROGRESS, Wide};
use crate::terms::{AtomTerm, PairTerm, Quad, TILE, add_quads, halving, total_of_tiles};
use crate::topology::{INDEX_BITS, INDEX_MASK};
use crate::{Error, Precision, Result};
use fearless_simd::Simd;
use isofold::Device;
use isofold_cpu::Cpu;
use isofold_fft::Float;
use isofold_fft_cpu::{Buffer, Pack, Width, WithPack};
use lists::TileLists;
use mesh::Grids;
use site::{Atom, Shared};
use std::sync::{Arc, Mutex};

/// One slot of a tile's atoms.
type Column<F> = [Quad<F>; TILE];
/// An atom's narrow slots.
type Shown<F> = [Quad<F>; Narrow::COUNT];

/// Below so many atoms, waking a thread costs more than a term on all of them.
const LEAST_TO_SHARE: usize = 512;

/// The most that the inverse distances of far pairs may take: all those of 4,000 atoms, in `f64`.
const KEPT_BYTES: usize = 64 << 20;

struct Processor<F: Float, V: Pack<Float = F>> {
    simd: V::Simd,
    cpu: Cpu,
    model: Arc<Model>,
    /// Each tile's slots in turn.
    wide: Buffer<Column<f64>>,
    narrow: Buffer<Shown<F>>,
    /// Without a box: the inverse distances that [`pairs::Sweep::both_ways`] keeps.
    inverses: Buffer<F>,
    lists: Vec<TileLists>,
    /// For each step of the tiles' lists in turn, two vectors for each number that a pair keeps.
    kept: Buffer<F>,
    grids: Option<Grids<F>>,
    totals: Quad<f64>,
}

struct Make<'a>(&'a Device, Cpu, Arc<Model>);

impl<F: Float> WithPack<F> for Make<'_> {
    type Output = Result<Box<dyn Evaluator>>;

    fn with<V: Pack<Float = F>>(self, simd: V::Simd) -> Self::Output {
        let Make(device, cpu, model) = self;
        let tiles = model.atoms().div_ceil(TILE);
        // A seed gives a small system the mixture of kept and other distances that a large one has.
        let room = if cpu.seed() == 0 { KEPT_BYTES / size_of::<F>() } else { model.atoms().pow(2) / 4 };
        let is_used = !model.is_periodic() && cpu.threads() == 1;
        Ok(Box::new(Processor::<F, V> {
            inverses: zeros(if is_used { room.min((tiles * TILE + TILE).pow(2) / 2) } else { 0 })?,
            simd,
            cpu,
            wide: zeros(tiles * model.slots())?,
            narrow: zeros(tiles * TILE)?,
            lists: (0..tiles).map(|_| TileLists::default()).collect(),
            kept: zeros(0)?,
            grids: model.ewald.as_ref().map(|ewald| Grids::new(device, ewald, model.grids())).transpose()?,
            totals: [0.0; 4],
            model,
        }))
    }
}

pub(crate) fn new(
    device: &Device,
    cpu: Cpu,
    model: Arc<Model>,
    precision: Precision,
) -> Result<Box<dyn Evaluator>> {
    let width = Width::all(cpu.isa())[0];
    match precision {
        Precision::Double => width.with_doubles(Make(device, cpu, model)),
        Precision::Mixed => width.with_singles(Make(device, cpu, model)),
    }
}

fn no_room(bytes: usize) -> Error {
    Error::device(format!("the host has no room for another {bytes} bytes"))
}

fn zeros<T: bytemuck::Pod>(len: usize) -> Result<Buffer<T>> {
    Buffer::try_new(len).ok_or_else(|| no_room(len * size_of::<T>()))
}

/// Calls `work` with each item and its number, on the threads if that is `worthwhile`.
fn share<T: Send>(
    cpu: &Cpu,
    worthwhile: bool,
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(usize, T) + Sync,
) {
    if !worthwhile || cpu.threads() == 1 {
        return items.enumerate().for_each(|(number, item)| work(number, item));
    }
    let (count, items) = (items.len(), Mutex::new(items.enumerate()));
    cpu.for_each(count, &|_| {
        let next = items.lock().ok().and_then(|mut left| left.next());
        next.into_iter().for_each(|(number, item)| work(number, item));
    });
}

impl<F: Float, V: Pack<Float = F>> Processor<F, V> {
    fn slot(&self, place: u32, slot: Wide) -> Quad<f64> {
        self.wide[place as usize / TILE * self.model.slots() + slot.0][place as usize % TILE]
    }

    fn is_large(&self) -> bool {
        self.model.atoms() >= LEAST_TO_SHARE || self.cpu.seed() != 0
    }
}

impl<F: Float, V: Pack<Float = F>> Backend for Processor<F, V> {
    fn atoms<A: AtomTerm>(&mut self, scene: &Scene, term: &A) -> Result<()> {
        let (worthwhile, simd, mut totals) = (self.is_large(), self.simd, vec![[0.0; 4]; self.lists.len()]);
        let shared = Shared { model: &self.model, scene, grids: self.grids.as_ref(), totals: self.totals };
        let tiles =
            self.wide.chunks_mut(self.model.slots()).zip(self.narrow.chunks_mut(TILE)).zip(&mut totals);
        share(&self.cpu, worthwhile, tiles, |tile, ((wide, narrow), total)| {
            simd.vectorize(
                #[inline(always)]
                || {
                    let mut parts = [[0.0; 4]; TILE];
                    let atoms = parts.iter_mut().zip(narrow).zip(&scene.cells.order[tile * TILE..]);
                    for (lane, ((part, narrow), &index)) in atoms.enumerate() {
                        term.run(&mut Atom {
                            simd,
                            shared: &shared,
                            wide,
                            narrow,
                            lane,
                            index: index as usize,
                            part,
                        });
                    }
                    if A::CONTRIBUTES {
                        *total = halving(&mut parts, add_quads);
                    }
                },
            );
        });
        if A::CONTRIBUTES {
            self.totals = total_of_tiles(&totals);
        }
        Ok(())
    }

    fn search(&mut self, scene: &Scene) -> Result<()> {
        let (search, failure) =
            (lists::Search::<F, V>::new(self.simd, &self.model, scene, &self.narrow), Mutex::new(None));
        share(&self.cpu, true, self.lists.iter_mut(), |tile, lists| {
            if failure.lock().is_ok_and(|failure| failure.is_none())
                && let Err(error) = search.fill(tile, lists)
                && let Ok(mut failure) = failure.lock()
            {
                *failure = Some(error);
            }
        });
        failure.into_inner().ok().flatten().map_or(Ok(()), Err)?;
        let kept = self.lists.iter().map(|lists| lists.entries.len()).sum::<usize>() * self.model.keeps();
        if self.kept.len() < kept {
            // The old memory goes first.
            self.kept = zeros(0)?;
            self.kept = zeros(kept + kept / 8)?;
        }
        Ok(())
    }

    fn pairs<P: PairTerm>(&mut self, scene: &Scene, term: &P) -> Result<()> {
        let worthwhile = self.is_large() || !P::NEAR;
        let sweep = pairs::Sweep::<F, V>::new(self.simd, &self.model, scene, &self.narrow);
        if const { pairs::Sweep::<F, V>::shares_pairs::<P>() } && self.cpu.threads() == 1 {
            sweep.both_ways(term, &mut self.wide, self.model.slots(), &mut self.inverses);
            return Ok(());
        }
        let (mut kept, keeps) = (&mut self.kept[..], self.model.keeps());
        let tiles = self.wide.chunks_mut(self.model.slots()).zip(&self.lists).map(|(wide, lists)| {
            (wide, lists, kept.split_off_mut(..lists.entries.len() * keeps).expect("the search made room"))
        });
        share(&self.cpu, worthwhile, tiles, |tile, (wide, lists, kept)| {
            sweep.tile(term, tile, wide, lists, kept)
        });
        Ok(())
    }

    fn mesh(&mut self, scene: &Scene, spread: Spread) -> Result<()> {
        let slabs = if self.is_large() { self.cpu.threads() } else { 1 };
        let grids = self.grids.as_mut().expect("a model with PME");
        grids.spread(self.simd, &self.cpu, slabs, (&self.model, scene), &self.wide, spread);
        grids.convolve(&self.cpu, slabs, &self.model, scene, spread.grids)
    }

    fn progress(&mut self) -> Result<Quad<f64>> {
        Ok(self.slot(0, PROGRESS))
    }

    fn rounds_ahead(&self, _done: usize) -> usize {
        usize::from(crate::terms::solve::goes_on(self.slot(0, PROGRESS), self.model.epsilon))
    }
}

impl<F: Float, V: Pack<Float = F>> Evaluator for Processor<F, V> {
    fn evaluate(&mut self, scene: &Scene) -> Result<Outputs> {
        let model = self.model.clone();
        let (progress, rank) = (flow::run(self, &model, scene)?, &scene.cells.rank);
        let triple = |[x, y, z, _]: Quad<f64>| [x + 0.0, y + 0.0, z + 0.0];
        let force = |(atom, &place): (usize, &u32)| {
            let push = |&entry: &u32| {
                self.slot(rank[(entry & INDEX_MASK) as usize], FORCE.at((entry >> INDEX_BITS) as usize))
            };
            triple(model.topology.pushers.of(atom).iter().map(push).fold(self.slot(place, FORCE), add_quads))
        };
        let dipoles = |set: usize| {
            let places = if set < model.topology.sets { &rank[..] } else { &[] };
            places.iter().map(|&place| triple(self.slot(place, INDUCED.at(set)))).collect()
        };
        Ok(Outputs {
            totals: self.totals,
            progress,
            forces: rank.iter().enumerate().map(force).collect(),
            dipoles: [0, 1].map(dipoles),
        })
    }
}
