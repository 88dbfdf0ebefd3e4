//! A run of a pass's elements goes in, by its place; it is loaded or stored as the pass's sides say.
//!
//! A run is cut into pieces that are contiguous in memory too: along a line, or across the lines of a strided axis.

use crate::Float;
use crate::passes::{Form, Pass, Side, Step};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch};
use isofold_fft_cpu::Source;
use isofold_fft_order::{Complex, tangle};

/// The most elements in a piece that needs room of its own.
const PIECE: usize = 64;

/// Is given a place among some floats, and the run that starts there.
pub(super) type Hook<'a, T> = &'a (dyn Fn(usize, &mut [T]) + Sync);

/// Both ends of a pass, in one run of a plan.
pub(super) struct Sides<'a, T> {
    pub pass: &'a Pass,
    pub tables: &'a [Vec<Complex<T>>],
    pub level: Level,
    pub first: Option<Hook<'a, T>>,
    pub scale: T,
    pub last: Option<Hook<'a, T>>,
}

/// Elements that start at `index` of a line in row `outer`, and `lane` lines into it.
#[derive(Clone, Copy)]
struct Piece {
    outer: usize,
    index: usize,
    lane: usize,
    len: usize,
}

impl<'a, T: Float> Sides<'a, T> {
    /// The way for a plan to read this memory by itself, if there is one.
    pub fn source(&self, from: &'a [T]) -> Option<Source<'a, T>> {
        let Side { form, count, steps, .. } = &self.pass.load;
        match *form {
            _ if *count != self.pass.shape.length || !steps.is_empty() || self.first.is_some() => None,
            Form::Complex | Form::Pairs => Some(Source::Slice(from)),
            Form::Tangled(table) => Some(Source::Channels(from, &self.tables[table])),
            Form::Real | Form::Mirrored => None,
        }
    }

    /// Fills a run with what is to be transformed, from element `first` on.
    pub fn load(&self, from: &[T], first: usize, run: &mut [T]) {
        dispatch!(self.level, _ => self.load_inline(from, first, cast_slice_mut(run)));
    }

    /// Finishes results that lie where they are to stay, from element `first` on. Without steps, they come scaled.
    pub fn amend(&self, first: usize, run: &mut [T]) {
        dispatch!(self.level, _ => self.amend_inline(first, run));
    }

    /// Fills a run of the store's place, from float `first` on, out of all the results.
    pub fn gather(&self, results: &[T], first: usize, run: &mut [T]) {
        dispatch!(self.level, _ => self.gather_inline(cast_slice(results), first, run));
    }

    #[inline(always)]
    fn load_inline(&self, from: &[T], first: usize, run: &mut [Complex<T>]) {
        let (side, mut done) = (&self.pass.load, 0);
        let read = |at: usize, floats: &mut [T]| {
            floats.copy_from_slice(&from[at..at + floats.len()]);
            self.first.inspect(|stage| stage(at, floats));
        };
        let most = if matches!(side.form, Form::Complex | Form::Pairs) { usize::MAX } else { PIECE };
        let mut other = [Complex::default(); PIECE];
        while done < run.len() {
            let cuts = [side.length, side.count];
            let piece = self.piece(first + done, self.pass.shape.length, cuts, most.min(run.len() - done));
            let (z, Piece { index, len, .. }) = (&mut run[done..done + piece.len], piece);
            let at = |index| self.address(Piece { index, ..piece }, side.length);
            done += len;
            match side.form {
                _ if index >= side.count => {
                    z.fill(Complex::default());
                    continue;
                }
                Form::Real => {
                    let samples = &mut cast_slice_mut(&mut other)[..len];
                    read(at(index), samples);
                    for (z, &re) in z.iter_mut().zip(&*samples) {
                        *z = Complex::new(re, T::default());
                    }
                }
                Form::Mirrored if index >= side.length => {
                    read(2 * at(side.count + 1 - index - len), cast_slice_mut(&mut other[..len]));
                    for (z, mirror) in z.iter_mut().zip(other[..len].iter().rev()) {
                        *z = mirror.conj();
                    }
                }
                Form::Complex | Form::Pairs | Form::Mirrored => read(2 * at(index), cast_slice_mut(z)),
                Form::Tangled(table) => {
                    let mirrors = &mut other[..len];
                    read(2 * at(index), cast_slice_mut(z));
                    read(2 * at(side.count + 1 - index - len), cast_slice_mut(mirrors));
                    mirrors.reverse();
                    if index == 0 {
                        (z[0].im, mirrors[0].im) = Default::default();
                    }
                    for ((z, &mirror), &w) in z.iter_mut().zip(&*mirrors).zip(&self.tables[table][index..]) {
                        *z = tangle(*z, mirror, w);
                    }
                }
            }
            self.steps(side, index, z);
        }
    }

    #[inline(always)]
    fn amend_inline(&self, first: usize, run: &mut [T]) {
        let (side, z, mut done) = (&self.pass.store, cast_slice_mut::<T, Complex<T>>(run), 0);
        if !side.steps.is_empty() {
            while done < z.len() {
                let Piece { index, len, .. } = self.piece(first + done, side.length, [0; 2], z.len() - done);
                self.steps(side, index, &mut z[done..done + len]);
                done += len;
            }
            self.scale(run);
        }
        self.last_stage(2 * first, run);
    }

    #[inline(always)]
    fn gather_inline(&self, results: &[Complex<T>], first: usize, run: &mut [T]) {
        let (side, mut done) = (&self.pass.store, 0);
        let (parts, mut own) = (if side.form == Form::Real { 1 } else { 2 }, [Complex::default(); PIECE]);
        while done < run.len() {
            let piece = self.piece(
                (first + done) / parts,
                side.length,
                [0; 2],
                PIECE.min((run.len() - done) / parts),
            );
            let (z, to) = (&mut own[..piece.len], &mut run[done..done + parts * piece.len]);
            z.copy_from_slice(&results[self.address(piece, self.pass.shape.length)..][..piece.len]);
            self.steps(side, piece.index, z);
            if side.form == Form::Real {
                to.iter_mut().zip(z).for_each(|(x, z)| *x = z.re);
            } else {
                to.copy_from_slice(cast_slice(z));
            }
            done += to.len();
        }
        self.scale(run);
        self.last_stage(first, run);
    }

    #[inline(always)]
    fn scale(&self, run: &mut [T]) {
        for x in run {
            *x = (*x * self.scale).canonical();
        }
    }

    #[inline(always)]
    fn last_stage(&self, first: usize, run: &mut [T]) {
        if let Some(stage) = self.last {
            stage(first, run);
            for x in run {
                *x = x.canonical();
            }
        }
    }

    #[inline(always)]
    fn steps(&self, side: &Side, index: usize, z: &mut [Complex<T>]) {
        for &step in &side.steps {
            match step {
                Step::Swap => z.iter_mut().for_each(|z| *z = z.swapped()),
                Step::Times(table) if self.pass.inner > 1 => {
                    let factor = self.tables[table][index];
                    for z in &mut *z {
                        *z = *z * factor;
                    }
                }
                Step::Times(table) => {
                    for (z, &factor) in z.iter_mut().zip(&self.tables[table][index..]) {
                        *z = *z * factor;
                    }
                }
                Step::RealEnds(n) => {
                    for end in [0, if n.is_multiple_of(2) { n / 2 } else { 0 }] {
                        if let Some(z) = end.checked_sub(index).and_then(|at| z.get_mut(at)) {
                            z.im = T::default();
                        }
                    }
                }
            }
        }
    }

    /// The piece of up to `most` that starts at this element, among lines of `length`. It crosses no index in `cuts`.
    #[inline(always)]
    fn piece(&self, element: usize, length: usize, cuts: [usize; 2], most: usize) -> Piece {
        let inner = self.pass.inner;
        let (outer, index, lane) = (element / inner / length, element / inner % length, element % inner);
        let end = cuts.into_iter().filter(|&cut| cut > index).fold(length, usize::min);
        Piece { outer, index, lane, len: most.min(if inner > 1 { inner - lane } else { end - index }) }
    }

    /// The element at which a piece starts, among lines of `length`.
    #[inline(always)]
    fn address(&self, piece: Piece, length: usize) -> usize {
        (piece.outer * length + piece.index) * self.pass.inner + piece.lane
    }
}
