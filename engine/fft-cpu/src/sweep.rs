//! A [`Program`] and a tile go in; each lane comes out transformed. These are the only loops with butterflies.

#![allow(unsafe_code)]

use crate::Pack;
use crate::leg::{Program, Sweep, Twiddle};
use crate::memory::Ahead;
use fearless_simd::Simd;
use isofold_fft_order::{Complex, butterfly_through};

/// The starts of the arrays that a sweep's rows are counted in.
struct Arrays<V: Pack> {
    from: *const Complex<V>,
    to: *mut Complex<V>,
    factors: *const Complex<V>,
    uniform: *const Complex<V::Float>,
}

pub(crate) fn run<V: Pack>(
    simd: V::Simd,
    program: &Program<V::Float>,
    [tile, outer]: [&mut [V::Float]; 2],
    factors: &[V::Float],
    mut ahead: Ahead,
) {
    let holds = |array: &[V::Float], rows: usize| {
        rows == 0 || (array.len() >= rows * 2 * V::LANES && array.as_ptr().cast::<V>().is_aligned())
    };
    assert!(
        holds(tile, program.rows) && holds(outer, program.outer_rows) && holds(factors, program.factor_rows)
    );
    let starts = [tile.as_mut_ptr().cast::<Complex<V>>(), outer.as_mut_ptr().cast()];
    for (done, sweep) in program.sweeps.iter().enumerate() {
        let arrays = Arrays {
            from: starts[usize::from(sweep.from.outer)],
            to: starts[usize::from(sweep.to.outer)],
            factors: factors.as_ptr().cast(),
            uniform: program.uniform.as_ptr(),
        };
        let pace = ahead.pace(sweep.steps.len() * (program.sweeps.len() - done));
        macro_rules! choose {
            ($($radix:literal)*) => {
                match (sweep.radix, sweep.twiddle) {
                    $(
                        ($radix, Twiddle::None) => butterflies::<V, $radix, { Twiddle::None as u8 }>,
                        ($radix, Twiddle::Uniform) => butterflies::<V, $radix, { Twiddle::Uniform as u8 }>,
                        ($radix, Twiddle::Lanes) => butterflies::<V, $radix, { Twiddle::Lanes as u8 }>,
                        ($radix, Twiddle::Between) => butterflies::<V, $radix, { Twiddle::Between as u8 }>,
                    )*
                    (other, _) => unreachable!("no leg has the radix {other}"),
                }
            };
        }
        let butterflies = choose!(2 3 4 5 7 8 16 32);
        // SAFETY: the loop is the sweep's own, and the arrays hold the rows that the program says it reaches. A
        // `Pack` is nothing but its lanes, and `simd` proves that it may exist.
        unsafe { butterflies(simd, sweep, &arrays, &mut ahead, pace) };
    }
}

/// # Safety
/// `R` and `TWIDDLE` are the sweep's, and every row that its steps reach is aligned and may be used.
unsafe fn butterflies<V: Pack, const R: usize, const TWIDDLE: u8>(
    simd: V::Simd,
    sweep: &Sweep,
    arrays: &Arrays<V>,
    ahead: &mut Ahead,
    pace: usize,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let Arrays { from, to, factors, uniform } = *arrays;
            // Known strides save registers. These two kinds of stage are always in place, the first on neighbours.
            let from_stride = if const { TWIDDLE == Twiddle::None as u8 } { 1 } else { sweep.from.stride };
            let to_stride = match const { TWIDDLE == Twiddle::None as u8 || TWIDDLE == Twiddle::Lanes as u8 }
            {
                true => from_stride,
                false => sweep.to.stride,
            };
            let high_stride = sweep.high_stride;
            for step in &sweep.steps {
                if pace > 0 {
                    ahead.ask(pace);
                }
                // SAFETY: the caller vouches for every row of this step.
                unsafe {
                    let (from, to) = (from.add(step.from as usize), to.add(step.to as usize));
                    let (factor, high) = (step.factor as usize, step.high as usize);
                    butterfly_through::<V, R>(
                        #[inline(always)]
                        |j| *from.add(j * from_stride),
                        #[inline(always)]
                        |k, z| {
                            *to.add(k * to_stride) = if const { TWIDDLE == Twiddle::None as u8 } {
                                z
                            } else if const { TWIDDLE == Twiddle::Between as u8 } {
                                z * (*factors.add(factor) * *factors.add(high + k * high_stride))
                            } else if k == 0 {
                                z
                            } else if const { TWIDDLE == Twiddle::Lanes as u8 } {
                                z * *factors.add(factor + k - 1)
                            } else {
                                z * V::splat_row(simd, *uniform.add(factor + k - 1))
                            };
                        },
                    );
                }
            }
        },
    );
}
