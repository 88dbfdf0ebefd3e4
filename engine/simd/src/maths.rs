//! The maths functions over a block: one compiled loop for each function, type and instruction set.

use crate::Kernel;
use crate::isa::{Target, dispatch};
use crate::operator::{load, store};
use crate::processor::{AHEAD, prefetch};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::{f32x16, f64x8, prelude::*};
use isofold_maths::{Function, Real, Vector};
use isofold_types::DType;

/// The most lanes that a vector here has.
const WIDEST: usize = 16;

/// Vectors are 512 bits on every instruction set. Where that is several registers, their chains of dependent
/// operations overlap.
#[inline(always)]
fn vectors<S: Simd, V: SimdBase<S, Element: Pod>, const F: usize>(simd: S, from: &[&[u8]], out: &mut [u8])
where
    Vector<V>: Real,
{
    let (a, b, out): (&[V::Element], &[V::Element], _) =
        (cast_slice(from[0]), cast_slice(from[1]), cast_slice_mut(out));
    let whole = out.len() / V::LEN * V::LEN;
    let (out, rest) = out.split_at_mut(whole);
    let mut tails = [[V::Element::from(true); WIDEST]; 3];
    let [tail_a, tail_b, tail_out] = &mut tails;
    if !rest.is_empty() {
        tail_a[..rest.len()].copy_from_slice(&a[whole..][..rest.len()]);
        tail_b[..rest.len()].copy_from_slice(&b[whole..][..rest.len()]);
    }
    // The tail takes a second trip through the same loop, so that the function is inlined only once.
    let mut parts =
        [(a, b, out), (&tail_a[..], &tail_b[..], &mut tail_out[..rest.len().next_multiple_of(V::LEN)])];
    for (a, b, out) in std::hint::black_box(&mut parts[..]) {
        for at in (0..out.len()).step_by(V::LEN) {
            prefetch(a.as_ptr().wrapping_add(at).cast::<u8>().wrapping_add(AHEAD));
            let result = const { Function::ALL[F] }
                .apply(Vector(load::<S, V>(simd, a, at)), Vector(load(simd, b, at)));
            store(result.0, out, at);
        }
    }
    rest.copy_from_slice(&tail_out[..rest.len()]);
}

fn scalars<T: Real + Pod, const F: usize>(from: &[&[u8]], out: &mut [u8]) {
    for ((out, &a), &b) in cast_slice_mut(out).iter_mut().zip(cast_slice(from[0])).zip(cast_slice(from[1])) {
        *out = const { Function::ALL[F] }.apply::<T>(a, b);
    }
}

fn singles<const F: usize>(target: Target, from: &[&[u8]], out: &mut [u8]) {
    dispatch!(target, simd => vectors::<_, f32x16<_>, F>(simd, from, out), scalar => scalars::<f32, F>(from, out));
}

fn doubles<const F: usize>(target: Target, from: &[&[u8]], out: &mut [u8]) {
    dispatch!(target, simd => vectors::<_, f64x8<_>, F>(simd, from, out), scalar => scalars::<f64, F>(from, out));
}

macro_rules! table {
    ($($number:literal)*) => {
        [$([Kernel(singles::<$number>), Kernel(doubles::<$number>)]),*]
    };
}

static KERNELS: [[Kernel; 2]; Function::ALL.len()] =
    table!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);

impl Kernel {
    /// A maths function of floats. It takes two operands even if it uses one.
    pub fn maths(function: Function, dtype: DType) -> Kernel {
        KERNELS[function as usize][usize::from(dtype == DType::F64)]
    }
}
