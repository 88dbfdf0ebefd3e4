//! The accumulator interpreter: a run of float arithmetic over a block, with the running value in registers.
//!
//! The links run over one strip of eight vectors at a time. That spreads the cost of decoding a link, keeps two
//! pipelines of latency four full, and leaves registers for operands on every instruction set.

use crate::block::{Block, LINE};
use crate::isa::{Target, dispatch};
use crate::operator::{Float, load, maximum, minimum, store};
use crate::processor::{AHEAD, prefetch_ahead};
use crate::with_float;
use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;
use isofold_graph::plan::{LANES, ROWS};
use isofold_types::{DType, Element};

const VECTORS: usize = 8;
/// The bytes of the widest strip.
const STRIP: usize = VECTORS * LINE;
/// The rows of the stack on which a tile's rows are summed: one for each height of subtree.
const LEVELS: usize = ROWS.ilog2() as usize;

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

/// The word with a number, or its negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weight(pub u16, pub bool);

/// One change to the accumulator `acc`.
///
/// Those with a [`Weight`] `w` or the input blocks `a` and `b` do the work of several, and round as those would.
/// A weighted sum of neighbours then takes a link for each term, and saves nothing.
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
    /// `acc + a + b`
    AddTwo(u8, u8),
    /// `w * (a + b)`
    Pair(Weight, u8, u8),
    /// `acc + w * (a + b)`
    AddPair(Weight, u8, u8),
    /// `acc + w * a`
    AddScaled(Weight, u8),
    /// `w * acc + x`
    ScaleOnto(Weight, Operand),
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
    /// The links, starting with a `Load` or a `Pair`.
    pub links: Vec<Link>,
    /// How many numbers `Link::Save` uses.
    pub saves: usize,
    /// How many of the first inputs come from memory, and so are worth fetching early.
    pub streams: usize,
}

impl Chain {
    /// The most input blocks that a chain may have.
    pub const MAX_INPUTS: usize = 16;

    /// Computes `len` elements. They go to `out` if it has room for that many. Otherwise they must be whole rows of
    /// a tile, and `out`, which is one row, gets their pairwise sum.
    pub fn run(
        &self,
        target: Target,
        inputs: &[&[u8]],
        words: &[u64],
        len: usize,
        scratch: &mut Block,
        out: &mut [u8],
    ) {
        let scratch =
            scratch.room((self.saves + inputs.len() + 1) * STRIP + LEVELS * LANES * size_of::<f64>());
        let (saved, spare) = scratch.split_at_mut(self.saves * STRIP);
        with_float!(self.dtype, T => {
            let mut run = |inputs: &[&[u8]], len: usize, stack: &mut [u8], out: &mut [u8]| {
                let (saved, stack, out) = (cast_slice_mut(saved), cast_slice_mut(stack), cast_slice_mut(out));
                dispatch!(target, simd => self.strips::<_, T>(simd, inputs, words, len, [saved, stack, out]))
            };
            if out.len() >= STRIP {
                return run(inputs, len, spare, out);
            }
            // Ones pad a short block, since what was there before might be slow to compute with.
            let (result, copies) = spare.split_at_mut(STRIP);
            cast_slice_mut(&mut copies[..inputs.len() * STRIP]).fill(T::from(1u8));
            let mut padded: [&[u8]; Chain::MAX_INPUTS] = [&[]; Chain::MAX_INPUTS];
            for ((padded, copy), input) in padded.iter_mut().zip(copies.chunks_mut(STRIP)).zip(inputs) {
                copy[..out.len()].copy_from_slice(&input[..out.len()]);
                *padded = copy;
            }
            run(&padded[..inputs.len()], STRIP / size_of::<T>(), cast_slice_mut::<T, _>(&mut []), result);
            out.copy_from_slice(&result[..out.len()]);
        })
    }

    /// `len` is a strip or more. The last strip overlaps the one before it.
    #[inline(always)]
    fn strips<S: Simd, T: Float + Element>(
        &self,
        simd: S,
        inputs: &[&[u8]],
        words: &[u64],
        len: usize,
        [saved, stack, out]: [&mut [T]; 3],
    ) {
        let lanes = T::Floats::<S>::LEN;
        let (strip, ahead) = (VECTORS * lanes, (AHEAD / self.streams.max(1)).max(STRIP));
        let blocks = inputs::Inputs::new(inputs, len);
        let (first, links) = match self.links[..] {
            [Link::Load(first), ref links @ ..] => (Some(first), links),
            ref links => (None, links),
        };
        for number in 0..len.div_ceil(strip) {
            let at = (number * strip).min(len - strip);
            let window = blocks.window(at, strip);
            for number in 0..self.streams {
                prefetch_ahead(window.get(number as u8), ahead);
            }
            let mut acc = [T::Floats::<S>::splat(simd, T::default()); VECTORS];
            // Runs `$body` with `$get` bound to a `Strip` or a `Splat`, so that each has a loop of its own.
            macro_rules! with {
                ($operand:expr, $get:ident => $body:expr) => {
                    'done: {
                        let values = match $operand {
                            Operand::Input(number) => window.get(number),
                            Operand::Saved(number) => &saved[usize::from(number) * strip..][..strip],
                            Operand::Word(number) => {
                                let word = T::Floats::<S>::splat(simd, T::from_word(words[number as usize]));
                                let $get = Splat(word);
                                break 'done $body;
                            }
                        };
                        let $get = Strip(simd, values);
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
            // The same for a link with a weight, or with input blocks.
            macro_rules! fused {
                ($($w:ident)?, |$a:pat_param $(, $x:ident)*| $result:expr) => {{
                    $(let $w = weight::<S, T>(simd, words, $w);)?
                    $(let $x = Strip(simd, window.get($x));)*
                    for i in 0..VECTORS {
                        let $a = acc[i];
                        $(let $x: T::Floats<S> = $x.vector(i);)*
                        acc[i] = $result;
                    }
                }};
            }
            if let Some(first) = first {
                each!(|_, x = first| x);
            }
            for link in links {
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
                    Link::AddTwo(x, y) => fused!(, |a, x, y| a + x + y),
                    Link::Pair(w, x, y) => fused!(w, |_, x, y| w * (x + y)),
                    Link::AddPair(w, x, y) => fused!(w, |a, x, y| a + w * (x + y)),
                    Link::AddScaled(w, x) => fused!(w, |a, x| a + w * x),
                    Link::ScaleOnto(w, p) => {
                        let w = weight::<S, T>(simd, words, w);
                        each!(|a, x = p| w * a + x)
                    }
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
            if out.len() == len {
                put(acc, &mut out[at..][..strip]);
                continue;
            }
            // Rows are counted in binary. Row `k` of the stack waits with the sum of `2^k` of them.
            let (row, lane) = (at / LANES, at % LANES);
            let (last, level) = (row + 1 == len / LANES, row.trailing_ones() as usize);
            let mut carries = if last { row } else { (1 << level) - 1 };
            while carries != 0 {
                let earlier =
                    Strip(simd, &stack[carries.trailing_zeros() as usize * LANES + lane..][..strip]);
                for (i, sum) in acc.iter_mut().enumerate() {
                    *sum += earlier.vector::<T::Floats<S>>(i);
                }
                carries &= carries - 1;
            }
            put(acc, &mut (if last { &mut *out } else { &mut stack[level * LANES..] })[lane..][..strip]);
        }
    }
}

#[inline(always)]
fn weight<S: Simd, T: Float + Element>(
    simd: S,
    words: &[u64],
    Weight(number, negative): Weight,
) -> T::Floats<S> {
    let sign = u64::from(negative) << (8 * size_of::<T>() - 1);
    T::Floats::<S>::splat(simd, T::from_word(words[usize::from(number)] ^ sign))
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

/// A chain's inputs, with their bounds checked once for each strip and not for each link.
#[allow(unsafe_code)]
mod inputs {
    use super::Chain;

    /// Every block has `len` elements.
    pub struct Inputs<'a, T> {
        blocks: [&'a [T]; Chain::MAX_INPUTS],
        len: usize,
    }

    /// `start..start + len` lies within every block.
    pub struct Window<'a, T> {
        blocks: &'a [&'a [T]; Chain::MAX_INPUTS],
        start: usize,
        len: usize,
    }

    impl<'a, T: bytemuck::Pod> Inputs<'a, T> {
        #[inline(always)]
        pub fn new(inputs: &[&'a [u8]], len: usize) -> Self {
            let typed = |input: &'a [u8]| &bytemuck::cast_slice(input)[..len];
            let mut blocks = [typed(inputs[0]); Chain::MAX_INPUTS];
            blocks.iter_mut().zip(inputs).for_each(|(block, input)| *block = typed(input));
            Inputs { blocks, len }
        }

        #[inline(always)]
        pub fn window(&self, start: usize, len: usize) -> Window<'_, T> {
            assert!(len <= self.len && start <= self.len - len);
            Window { blocks: &self.blocks, start, len }
        }
    }

    impl<T> Window<'_, T> {
        #[inline(always)]
        pub fn get(&self, number: u8) -> &[T] {
            let block = self.blocks[usize::from(number) % Chain::MAX_INPUTS];
            // SAFETY: `window` checked the range against the length that `new` gave every block.
            unsafe { block.get_unchecked(self.start..self.start + self.len) }
        }
    }
}
