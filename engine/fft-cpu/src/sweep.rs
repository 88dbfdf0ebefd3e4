//! A [`Program`] and a tile go in; each lane comes out transformed. These are the only loops with butterflies.

#![allow(unsafe_code)]

use crate::Pack;
use crate::leg::{Program, Sweep, Twiddle};
use crate::prefetch::Ahead;
use fearless_simd::Simd;
use isofold_fft_order::{Complex, butterfly, column_of_four};
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::sync::atomic::{Ordering, compiler_fence};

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
    // A butterfly asks once for every four rows.
    ahead.spread_over(program.sweeps.len() * program.inputs.len() / 4);
    for sweep in &program.sweeps {
        let arrays = Arrays {
            from: starts[usize::from(sweep.from.outer)],
            to: starts[usize::from(sweep.to.outer)],
            factors: factors.as_ptr().cast(),
            uniform: program.uniform.as_ptr(),
        };
        macro_rules! choose {
            ($($radix:literal)*; $($large:literal)*) => {
                match (sweep.radix, sweep.twiddle, !sweep.from.outer && sweep.from.stride == 1) {
                    $(($large, Twiddle::Lanes, true) => butterflies::<V, $large, { Twiddle::Lanes as u8 }, true>,)*
                    $(
                        ($radix, Twiddle::None, true) => butterflies::<V, $radix, { Twiddle::None as u8 }, true>,
                        ($radix, Twiddle::Uniform, _) => butterflies::<V, $radix, { Twiddle::Uniform as u8 }, false>,
                        ($radix, Twiddle::Lanes, _) => butterflies::<V, $radix, { Twiddle::Lanes as u8 }, false>,
                        ($radix, Twiddle::Between, _) => butterflies::<V, $radix, { Twiddle::Between as u8 }, false>,
                    )*
                    other => unreachable!("no leg has the stage {other:?}"),
                }
            };
        }
        let butterflies = choose!(2 3 4 5 7 8 16 32; 16 32);
        // SAFETY: the loop is the sweep's own, and the arrays hold the rows that the program says it reaches. A
        // `Pack` is nothing but its lanes, and `simd` proves that it may exist.
        unsafe { butterflies(simd, sweep, &arrays, &mut ahead) };
    }
}

/// # Safety
/// `R` and `TWIDDLE` are the sweep's, and its inputs are neighbours if `NEAR`. Every row that its steps reach is
/// aligned and may be used.
unsafe fn butterflies<V: Pack, const R: usize, const TWIDDLE: u8, const NEAR: bool>(
    simd: V::Simd,
    sweep: &Sweep,
    arrays: &Arrays<V>,
    ahead: &mut Ahead,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let Arrays { from, to, factors, uniform } = *arrays;
            // Known strides save registers. These two kinds of stage are always in place.
            let from_stride = if NEAR { 1 } else { sweep.from.stride };
            let to_stride = match const { TWIDDLE == Twiddle::None as u8 || TWIDDLE == Twiddle::Lanes as u8 }
            {
                true => from_stride,
                false => sweep.to.stride,
            };
            let high_stride = sweep.high_stride;
            let mut halfway = MaybeUninit::<[Complex<V>; R]>::uninit();
            let halfway: *mut Complex<V> = black_box(halfway.as_mut_ptr().cast());
            for step in &sweep.steps {
                // SAFETY: the caller vouches for every row of this step.
                unsafe {
                    let (from, to) = (from.add(step.from as usize), to.add(step.to as usize));
                    let (factor, high) = (step.factor as usize, step.high as usize);
                    staged::<V, R>(
                        halfway,
                        ahead,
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

/// One butterfly, whose loads all come before its first store.
///
/// The large ones do not fit the registers, and the compiler would spill each value three times over. So they go in
/// two steps, through `halfway`, with fences that keep each small butterfly's instructions together.
///
/// # Safety
/// `halfway` has room for `R` rows.
#[inline(always)]
unsafe fn staged<V: Pack, const R: usize>(
    halfway: *mut Complex<V>,
    ahead: &mut Ahead,
    load: impl Fn(usize) -> Complex<V>,
    store: impl Fn(usize, Complex<V>),
) {
    if const { R < 16 } {
        for _ in 0..R.div_ceil(4) {
            ahead.ask();
        }
        return small::<V, R>(load, store);
    }
    // Where there are 32 registers, the first few of the four rows stay in them, since wide stores are slow.
    let roomy = size_of::<V>() == 64 || cfg!(target_arch = "aarch64");
    let (m, kept) = (
        R / 4,
        if !roomy {
            0
        } else if R == 16 {
            3
        } else {
            1
        },
    );
    let mut registers = [load(0); R];
    macro_rules! columns {
        ($($j:literal)*) => {$(
            if const { $j < R / 4 } {
                ahead.ask();
                let column = column_of_four([load($j), load($j + m), load($j + 2 * m), load($j + 3 * m)], $j, m);
                for (k, z) in column.into_iter().enumerate() {
                    if k < kept {
                        registers[k * m + $j] = z;
                    } else {
                        // SAFETY: the place is below `R`.
                        unsafe { halfway.add(k * m + $j).write(z) };
                    }
                }
                compiler_fence(Ordering::SeqCst);
            }
        )*};
    }
    columns!(0 1 2 3 4 5 6 7);
    macro_rules! rows {
        ($m:literal: $($k:literal)*) => {{$(
            small::<V, $m>(
                #[inline(always)]
                // SAFETY: every place of a row that is not kept has been written.
                |j| if $k < kept { registers[$k * m + j] } else { unsafe { *halfway.add($k * m + j) } },
                #[inline(always)]
                |j, z| store($k + 4 * j, z),
            );
            compiler_fence(Ordering::SeqCst);
        )*}};
    }
    if const { R == 32 } { rows!(8: 0 1 2 3) } else { rows!(4: 0 1 2 3) }
}

#[inline(always)]
fn small<V: Pack, const R: usize>(load: impl Fn(usize) -> Complex<V>, store: impl Fn(usize, Complex<V>)) {
    let mut x = [load(0); R];
    for (j, x) in x.iter_mut().enumerate().skip(1) {
        *x = load(j);
    }
    let x = butterfly(x);
    macro_rules! stores {
        ($($k:literal)*) => {$(
            if const { $k < R } {
                store($k, x[$k % R]);
            }
        )*};
    }
    stores!(0 4 2 6 1 5 3 7);
}
