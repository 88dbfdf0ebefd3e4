//! The accumulator interpreter: a run of float arithmetic over a block, with the running value in registers.
//!
//! The links run over one strip of eight vectors at a time. That spreads the cost of decoding a link, keeps two
//! pipelines of latency four full, and leaves registers for operands on every instruction set.

use crate::block::{Block, LINE};
use crate::isa::{Target, dispatch};
use crate::operator::{Float, load, maximum, minimum, store};
use crate::processor::prefetch;
use crate::with_float;
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use isofold_types::{DType, Element};

const VECTORS: usize = 8;
/// The bytes of the widest strip.
const STRIP: usize = VECTORS * LINE;
/// How many bytes ahead of itself a chain fetches an input from memory.
const AHEAD: usize = 2048;

/// What a link reads besides the accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The input block with this number.
    Input(u8),
    /// What `Link::Save` put under this number.
    Saved(u8),
    /// The word with this number: one value for all elements.
    Word(u32),
}

/// One change to the accumulator `acc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// `x`
    Load(Operand),
    /// `acc + x`
    Add(Operand),
    /// `acc - x`
    Sub(Operand),
    /// `x - acc`
    SubFrom(Operand),
    /// `acc * x`
    Mul(Operand),
    /// `acc / x`
    Div(Operand),
    /// `x / acc`
    DivInto(Operand),
    /// The lesser, as `Binary::Min`.
    Min(Operand),
    /// The greater, as `Binary::Max`.
    Max(Operand),
    /// `acc * x + y`, rounded once.
    MulAdd(Operand, Operand),
    /// `x * y + acc`, rounded once.
    AddProduct(Operand, Operand),
    /// `acc * acc`
    Square,
    /// `-acc`
    Neg,
    /// The magnitude.
    Abs,
    /// The square root.
    Sqrt,
    /// Rounded down.
    Floor,
    /// Rounded up.
    Ceil,
    /// Rounded towards zero.
    Trunc,
    /// Rounded to nearest, ties to even.
    Rint,
    /// As `Unary::Canonical`.
    Canonical,
    /// No change, but a copy is kept under this number.
    Save(u8),
}

/// Links whose last accumulator is the result.
#[derive(Clone, Debug)]
pub struct Chain {
    /// The type of every value: `F32` or `F64`.
    pub dtype: DType,
    /// The links, starting with a `Load`.
    pub links: Vec<Link>,
    /// How many numbers `Link::Save` uses.
    pub saves: usize,
    /// How many of the first inputs come from memory, and so are worth fetching early.
    pub streams: usize,
}

impl Chain {
    /// The most input blocks that a chain may have.
    pub const MAX_INPUTS: usize = 16;

    /// Fills `out`. The inputs have at least as many elements.
    pub fn run(&self, target: Target, inputs: &[&[u8]], words: &[u64], scratch: &mut Block, out: &mut [u8]) {
        let scratch = scratch.room((self.saves + inputs.len() + 1) * STRIP);
        let (saved, spare) = scratch.split_at_mut(self.saves * STRIP);
        with_float!(self.dtype, T => {
            let mut run = |inputs: &[&[u8]], out: &mut [u8]| {
                dispatch!(target, simd => self.strips::<_, T>(simd, inputs, words, cast_slice_mut(saved), cast_slice_mut(out)))
            };
            if out.len() >= STRIP {
                return run(inputs, out);
            }
            // Ones pad a short block, since what was there before might be slow to compute with.
            let (result, copies) = spare.split_at_mut(STRIP);
            cast_slice_mut(copies).fill(T::from(1u8));
            let mut padded: [&[u8]; Chain::MAX_INPUTS] = [&[]; Chain::MAX_INPUTS];
            for ((padded, copy), input) in padded.iter_mut().zip(copies.chunks_mut(STRIP)).zip(inputs) {
                copy[..out.len()].copy_from_slice(&input[..out.len()]);
                *padded = copy;
            }
            run(&padded[..inputs.len()], result);
            out.copy_from_slice(&result[..out.len()]);
        })
    }

    /// `out` is a strip long or more. The last strip overlaps the one before it.
    #[inline(always)]
    fn strips<S: Simd, T: Float + Element>(
        &self,
        simd: S,
        inputs: &[&[u8]],
        words: &[u64],
        saved: &mut [T],
        out: &mut [T],
    ) {
        let lanes = T::Floats::<S>::LEN;
        let strip = VECTORS * lanes;
        let mut typed: [&[T]; Chain::MAX_INPUTS] = [&[]; Chain::MAX_INPUTS];
        typed.iter_mut().zip(inputs).for_each(|(typed, input)| *typed = cast_slice(input));
        let mut acc = [T::Floats::<S>::splat(simd, T::default()); VECTORS];
        for start in (0..out.len()).step_by(strip) {
            let at = start.min(out.len() - strip);
            for input in &inputs[..self.streams] {
                for line in (0..strip * size_of::<T>()).step_by(LINE) {
                    prefetch(input.as_ptr().wrapping_add(at * size_of::<T>() + AHEAD + line));
                }
            }
            // Runs `$body` with `$get` bound to a `Strip` or a `Splat`, so that each has a loop of its own.
            macro_rules! with {
                ($operand:expr, $get:ident => $body:expr) => {
                    'done: {
                        let values = match $operand {
                            Operand::Input(number) => &typed[usize::from(number) % Chain::MAX_INPUTS][at..],
                            Operand::Saved(number) => &saved[usize::from(number) * strip..],
                            Operand::Word(number) => {
                                let word = T::Floats::<S>::splat(simd, T::from_word(words[number as usize]));
                                let $get = Splat(word);
                                break 'done $body;
                            }
                        };
                        let $get = Strip(simd, &values[..strip]);
                        $body
                    }
                };
            }
            macro_rules! each {
                (|$a:pat_param $(, $x:ident = $operand:ident)*| $result:expr) => {
                    each!(@ [$($operand)*] for i in 0..VECTORS {
                        let $a = acc[i];
                        $(let $x: T::Floats<S> = $operand.vector(i);)*
                        acc[i] = $result;
                    })
                };
                (@ [] $body:expr) => { $body };
                (@ [$first:ident $($rest:ident)*] $body:expr) => { with!($first, $first => each!(@ [$($rest)*] $body)) };
            }
            for link in &self.links {
                match *link {
                    Link::Load(p) => each!(|_, x = p| x),
                    Link::Add(p) => each!(|a, x = p| a + x),
                    Link::Sub(p) => each!(|a, x = p| a - x),
                    Link::SubFrom(p) => each!(|a, x = p| x - a),
                    Link::Mul(p) => each!(|a, x = p| a * x),
                    Link::Div(p) => each!(|a, x = p| a / x),
                    Link::DivInto(p) => each!(|a, x = p| x / a),
                    Link::Min(p) => each!(|a, x = p| minimum(a, x)),
                    Link::Max(p) => each!(|a, x = p| maximum(a, x)),
                    Link::MulAdd(p, q) => each!(|a, x = p, y = q| a.mul_add_precise(x, y)),
                    Link::AddProduct(p, q) => each!(|a, x = p, y = q| x.mul_add_precise(y, a)),
                    Link::Square => each!(|a| a * a),
                    Link::Neg => each!(|a| -a),
                    Link::Abs => each!(|a| a.abs()),
                    Link::Sqrt => each!(|a| a.sqrt()),
                    Link::Floor => each!(|a| a.floor()),
                    Link::Ceil => each!(|a| a.ceil()),
                    Link::Trunc => each!(|a| a.trunc()),
                    Link::Rint => each!(|a| a.round_ties_even()),
                    Link::Canonical => {
                        each!(|a| a.simd_eq(a).select(a, T::Floats::<S>::splat(simd, T::CANONICAL)))
                    }
                    Link::Save(number) => put(acc, &mut saved[usize::from(number) * strip..][..strip]),
                }
            }
            put(acc, &mut out[at..][..strip]);
        }
    }
}

#[inline(always)]
fn put<S: Simd, V: SimdBase<S>>(acc: [V; VECTORS], strip: &mut [V::Element]) {
    for (i, vector) in acc.iter().enumerate() {
        store(*vector, strip, i * V::LEN);
    }
}

/// An operand in memory.
struct Strip<'a, S, T>(S, &'a [T]);

impl<S: Simd, T> Strip<'_, S, T> {
    #[inline(always)]
    fn vector<V: SimdBase<S, Element = T>>(&self, number: usize) -> V {
        load(self.0, self.1, number * V::LEN)
    }
}

/// An operand in a register.
struct Splat<V>(V);

impl<V: Copy> Splat<V> {
    #[inline(always)]
    fn vector(&self, _: usize) -> V {
        self.0
    }
}
