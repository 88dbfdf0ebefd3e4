//! All the physics, written once and generic over the number: a float, a SIMD vector, or a value traced into C.
//!
//! An [`AtomTerm`] runs once for each atom, in `f64`. A [`PairTerm`] runs for each other atom that an atom meets, in the
//! pairs' precision, and gathers: it adds only to its own atom's sums. They talk through each atom's [`slots`].
//!
//! Everything here is `#[inline(always)]`, so that it is compiled for the instruction set of the loop that calls it.

pub mod expansion;
pub mod finish;
pub mod frames;
pub mod mesh;
pub mod multipoles;
pub mod pairs;
pub mod place;
pub mod radial;
pub mod slots;
pub mod solve;
pub mod vector;

use isofold_maths::Lanes;
use slots::{Constant, Narrow, Wide};
use std::fmt::Debug;
use vector::Triple;

/// What a slot holds.
pub type Quad<T> = [T; 4];

/// The atoms whose slots lie together, and whose contributions to a total are added first.
pub const TILE: usize = 64;
/// An atom's k-th pair goes to its partial sum k modulo this.
pub const STRANDS: usize = 16;
/// The points of a B-spline.
pub const ORDER: usize = 5;
/// The most sums of a pair term.
pub const SUMS: usize = 24;

/// Numbers that are the same for all atoms.
pub trait Constants<T> {
    /// One that is fixed.
    fn lit(&self, value: f64) -> T;
    /// One of this evaluation's.
    fn constant(&self, which: Constant) -> T;
    /// False allows a short cut for a rectangular box, which changes nothing but the signs of zeros.
    #[inline(always)]
    fn may_be_skewed(&self) -> bool {
        true
    }
}

/// What an atom has worked out so far.
pub trait Slots<T>: Constants<T> {
    /// One of its slots.
    fn get(&self, slot: Wide) -> Quad<T>;
}

/// One atom, and what it may see of the rest.
pub trait Site<T>: Slots<T> {
    /// Overwrites one of its slots.
    fn set(&mut self, slot: Wide, value: Quad<T>);
    /// Overwrites one of those that pairs read, in their precision.
    fn show(&mut self, slot: Narrow, value: Quad<T>);
    /// One of its quads of [parameters](slots::Given).
    fn given(&self, which: slots::Given) -> Quad<T>;
    /// Its position as it was given, for 0, or that of the first, second or third atom of its frame.
    fn position(&self, whose: usize) -> Triple<T>;
    /// The caller's guess at its induced dipole.
    fn guess(&self, set: usize) -> Triple<T>;
    /// [`mesh::contract`] of a grid of potentials, at each z that it touches.
    fn lines<const MOST: usize>(&self, grid: usize) -> [mesh::Derivatives<T>; ORDER];
    /// Sets its part of four totals.
    fn contribute(&mut self, value: Quad<T>);
    /// The totals of the last term that contributed.
    fn totals(&self) -> Quad<T>;
}

/// Work on each atom. Terms that print alike are the same kernel.
pub trait AtomTerm: Debug + Sync {
    /// Whether it contributes to totals, and whether it reads them.
    const CONTRIBUTES: bool = false;
    const READS_TOTALS: bool = false;

    fn run<T: Lanes>(&self, site: &mut impl Site<T>);
}

/// An atom, and one other.
pub trait Pair<T>: Constants<T> {
    fn own(&self, slot: Narrow) -> Quad<T>;
    fn other(&self, slot: Narrow) -> Quad<T>;
    /// For a far pair: [`radial::over_far`], if the loop has worked that out beforehand.
    #[inline(always)]
    fn known_over_distance(&self) -> Option<T> {
        None
    }
    /// For a near pair: a number of one of the [`radial::Stage`]s, if the loop has worked that out beforehand.
    #[inline(always)]
    fn known(&self, _place: usize) -> Option<T> {
        None
    }
    /// For a near pair: 1 less each of its scale factors m, d and p, and then 1. For padding: zeros.
    fn shortfalls(&self) -> Quad<T>;
    /// For a near pair: stores a number until the atoms move.
    fn keep(&mut self, place: usize, value: T);
    fn kept(&self, place: usize) -> T;
}

/// Work on pairs. Terms that print alike, with equal [`NEAR`](Self::NEAR) and quads, are the same kernel.
pub trait PairTerm: Debug + Sync {
    /// Whether it runs over an atom's list, and leaves its sums in [`slots::NEAR`]; or over all atoms, and in [`slots::FAR`].
    const NEAR: bool;
    /// Whether it has so many sums and steps that they outnumber the registers. Such a term keeps nothing.
    const LONG: bool = false;
    /// Whether it is the first far term after the atoms have moved.
    const FIRST: bool = false;

    /// How many quads of sums it has.
    fn quads(&self) -> usize;
    /// Padding must add nothing but zeros.
    fn add<T: Lanes>(&self, pair: &mut impl Pair<T>, sums: &mut [T; SUMS]);
}

/// The sum of a power of two of parts, in the order that every device uses: the upper half joins the lower, again and again.
#[inline(always)]
pub fn halving<V: Copy>(parts: &mut [V], add: impl Fn(V, V) -> V) -> V {
    let mut half = parts.len() / 2;
    while half > 0 {
        for i in 0..half {
            parts[i] = add(parts[i], parts[i + half]);
        }
        half /= 2;
    }
    parts[0]
}

/// The totals from the tiles' own: tile k joins the part k modulo [`TILE`], and the parts are then halved.
pub fn total_of_tiles(tiles: &[Quad<f64>]) -> Quad<f64> {
    let mut parts = [[0.0; 4]; TILE];
    for (number, &tile) in tiles.iter().enumerate() {
        parts[number % TILE] = add_quads(parts[number % TILE], tile);
    }
    halving(&mut parts, add_quads)
}

#[inline(always)]
pub fn add_quads(a: Quad<f64>, b: Quad<f64>) -> Quad<f64> {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}
