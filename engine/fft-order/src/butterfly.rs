//! A few complex numbers go in; their transform comes out. All is inlined and unrolled, for vectors and for tracing.

use crate::Complex;
use isofold_maths::Arith;
use std::f64::consts::FRAC_1_SQRT_2;

/// cos(2 pi k / 32), for k up to 8.
const COSINES: [f64; 9] = [
    1.0,
    0.9807852804032304,
    0.9238795325112867,
    0.8314696123025452,
    FRAC_1_SQRT_2,
    0.5555702330196022,
    0.3826834323650898,
    0.19509032201612828,
    0.0,
];

/// The cosine and sine of 2 pi k / r, for k from 1 to r / 2.
const THIRDS: [(f64, f64); 1] = [(-0.5, 0.8660254037844386)];
const FIFTHS: [(f64, f64); 2] =
    [(0.30901699437494745, 0.9510565162951535), (-0.8090169943749475, 0.5877852522924731)];
const SEVENTHS: [(f64, f64); 3] = [
    (0.6234898018587335, 0.7818314824680298),
    (-0.2225209339563144, 0.9749279121818236),
    (-0.9009688679024191, 0.4338837391175581),
];

/// `for i in 0..count`, for a constant count of at most 8, written out.
macro_rules! unrolled {
    ($i:ident < $count:expr => $body:block) => {
        unrolled!(@ $i, $count, $body, 0 1 2 3 4 5 6 7)
    };
    (@ $i:ident, $count:expr, $body:block, $($value:literal)*) => {$(
        if const { $value < $count } {
            // The remainder keeps a copy that is never run within bounds.
            let $i = usize::rem_euclid($value, $count);
            $body
        }
    )*};
}

/// The forward transform of `R` values, in their natural order. `R` is 1, 2, 3, 4, 5, 7, 8, 16 or 32.
#[inline(always)]
pub fn butterfly<T: Arith, const R: usize>(mut x: [Complex<T>; R]) -> [Complex<T>; R] {
    const { assert!(matches!(R, 1..=5 | 7 | 8 | 16 | 32)) };
    if const { R == 32 } {
        by_fours::<T, 8>(&mut x);
    } else if const { R == 16 } {
        by_fours::<T, 4>(&mut x);
    } else {
        small::<T, R>(&mut x);
    }
    x
}

/// `z` times exp(-2 pi i k / 32), for a constant `k`.
#[inline(always)]
pub fn turn<T: Arith>(z: Complex<T>, k: usize) -> Complex<T> {
    let z = match k % 8 {
        0 => z,
        4 => Complex::new(z.re + z.im, z.im - z.re).scaled(z.re.lit(FRAC_1_SQRT_2)),
        rest => z * Complex::new(z.re.lit(COSINES[rest]), z.re.lit(-COSINES[8 - rest])),
    };
    match k / 8 % 4 {
        0 => z,
        1 => Complex::new(z.im, -z.re),
        2 => Complex::new(-z.re, -z.im),
        _ => Complex::new(-z.im, z.re),
    }
}

/// Channels k and h - k of 2 h real samples, from elements k and h - k (modulo h) of the transform of their pairs.
///
/// `w` is [`Untangling::at`](crate::Untangling::at) k. Taking the two the other way round gives the same values.
#[inline(always)]
pub fn untangle<T: Arith>(own: Complex<T>, mirror: Complex<T>, w: Complex<T>) -> [Complex<T>; 2] {
    let even = Complex::new(own.re + mirror.re, own.im - mirror.im);
    let odd = Complex::new(own.re - mirror.re, own.im + mirror.im) * w;
    let half = own.re.lit(0.5);
    [even.scaled_onto(half, odd), Complex::new(even.re.fma(half, -odd.re), (-even.im).fma(half, odd.im))]
}

#[inline(always)]
fn small<T: Arith, const R: usize>(x: &mut [Complex<T>]) {
    if const { R == 2 } {
        (x[0], x[1]) = (x[0] + x[1], x[0] - x[1]);
    } else if const { R == 3 } {
        prime(x, THIRDS);
    } else if const { R == 4 } {
        [x[0], x[1], x[2], x[3]] = four([x[0], x[1], x[2], x[3]]);
    } else if const { R == 5 } {
        prime(x, FIFTHS);
    } else if const { R == 7 } {
        prime(x, SEVENTHS);
    } else if const { R == 8 } {
        let (even, odd) = (four([x[0], x[2], x[4], x[6]]), four([x[1], x[3], x[5], x[7]]));
        unrolled!(k < 4 => {
            let turned = turn(odd[k], 4 * k);
            (x[k], x[k + 4]) = (even[k] + turned, even[k] - turned);
        });
    }
}

#[inline(always)]
fn four<T: Arith>([a, b, c, d]: [Complex<T>; 4]) -> [Complex<T>; 4] {
    let (even, odd) = ([a + c, a - c], [b + d, turn(b - d, 8)]);
    [even[0] + odd[0], even[1] + odd[1], even[0] - odd[0], even[1] - odd[1]]
}

/// The first step of a [`butterfly`] of 4 `m` values, for a constant `m` of 4 or 8, on the values j, j + m, and so on.
///
/// Output k of each column j is then input j of a butterfly of `m`, whose outputs are the results k, k + 4, and so on.
#[inline(always)]
pub fn column_of_four<T: Arith>(x: [Complex<T>; 4], j: usize, m: usize) -> [Complex<T>; 4] {
    let ([a, b, c, d], angle) = (four(x), j * (8 / m));
    [a, turn(b, angle), turn(c, 2 * angle), turn(d, 3 * angle)]
}

/// 4 `M` values: `M` transforms of 4, and then 4 of `M`.
#[inline(always)]
fn by_fours<T: Arith, const M: usize>(x: &mut [Complex<T>]) {
    let mut rows = [[x[0]; M]; 4];
    unrolled!(j < M => {
        let column = column_of_four([x[j], x[j + M], x[j + 2 * M], x[j + 3 * M]], j, M);
        unrolled!(k < 4 => { rows[k][j] = column[k]; });
    });
    unrolled!(k < 4 => {
        small::<T, M>(&mut rows[k]);
        unrolled!(j < M => { x[k + 4 * j] = rows[k][j]; });
    });
}

/// 2 `H` + 1 values, through the sums and differences of opposite ones.
#[inline(always)]
fn prime<T: Arith, const H: usize>(x: &mut [Complex<T>], angles: [(f64, f64); H]) {
    let (first, radix) = (x[0], 2 * H + 1);
    let (mut sums, mut differences) = ([first; H], [first; H]);
    unrolled!(j < H => {
        (sums[j], differences[j]) = (x[j + 1] + x[2 * H - j], x[j + 1] - x[2 * H - j]);
        x[0] = x[0] + sums[j];
    });
    unrolled!(k < H => {
        let (mut even, mut odd) = (first, first);
        unrolled!(j < H => {
            let at = (j + 1) * (k + 1) % radix;
            let (cos, sin) = angles[at.min(radix - at) - 1];
            let (cos, sin) = (first.re.lit(cos), first.re.lit(if at > H { -sin } else { sin }));
            even = sums[j].scaled_onto(cos, even);
            odd = if j == 0 { differences[j].scaled(sin) } else { differences[j].scaled_onto(sin, odd) };
        });
        (x[k + 1], x[2 * H - k]) = (even + turn(odd, 8), even - turn(odd, 8));
    });
}
