//! The checks of maps and reductions. Those of `float32` keep clear of `float64` where they can, for devices without it.

use super::super::inputs::{array, noise, ordinaries, ordinary, pairs, sign_bit, specials};
use super::{Check, Results, Set, labelled};
use isofold::DType::{self, Bool, F32, F64, I8, I32, I64, U32, U64};
use isofold::{Arg, Array, Device, Kernel, Result};

const ANY_TYPE: &str = "x + y, x * y, x // y, x % y, fmod(x, y), minimum(x, y), maximum(x, y), fmax(x, y), abs(x), \
    x == y, x != y, x < y, x <= y, where(x, y, x)";
const NUMBERS: &str = "x - y, -x, sign(x), x // 4, x % 7, x**3";
const LOGIC: &str = "x & y, x | y, x ^ y, ~x";
const INTEGERS: &str = "x << y, x >> y, x << 3, x >> 5, bitwise_count(x), x**(y & 63)";
const FLOATS: &str = "x / y, sqrt(x), fma(x, y, -x), x * y - x, x**-2, floor(x), ceil(x), trunc(x), rint(x), \
    copysign(x, y), signbit(x), isfinite(x), int8(x), uint8(x), int16(x), uint16(x), int32(x), uint32(x), int64(x), uint64(x)";
const CASTS: &str = "float64(f), float32(d), bool(f), bool(d), float32(i), float64(i), float32(u), float64(u), \
    float32(w), float64(w), float32(uint32(w)), float64(uint32(w)), int8(i), uint16(i), int64(w), uint64(w), i / w, i < u, f == i";
const MATHS: &str = "cbrt(x), exp(x), exp2(x), expm1(x), log(x), log2(x), log10(x), log1p(x), sin(x), cos(x), tan(x), \
    arcsin(x), arccos(x), arctan(x), sinh(x), cosh(x), tanh(x), arcsinh(x), arccosh(x), arctanh(x), erf(x), erfc(x), \
    x**y, arctan2(x, y), hypot(x, y)";
const EXTREMES: &str = "z = where(arange(70) % 2 == 1, x[:, None], y[:, None]); \
    sum(z, 1), prod(z, 1), min(z, 1), max(z, 1), argmin(z, 1), argmax(z, 1), any(z, 1), all(z, 1)";
const COUNTS: &str =
    "histogram(x, 50, (-4, 4)), bincount(k & 255, k >> 40, length=256), bincount(k & 65535, length=65536)";
const RANDOM: &str = "random(4099, 7, float32), random(4099, 2**40 + 1, uint64), random(4099, 0, int8)";
const GATHERS: &str = "take(x, k, mode='wrap'), take(x, k >> 52, mode='clip'), x[k % 5000 - 2500], \
    loop(20, lambda i, s: s * x + y, x, lambda i, s: abs(s) < 100)";
/// The reducer is not commutative, so the order of each pair of operands shows.
const REDUCER: &str =
    "reduce(lambda a, b: a * 0.75 + b, x, 0), reduce(lambda a, b: a * 0.75 + b, x, 0, axis=0)";
const STATISTICS: &str =
    "sum((x - y)**2 / (1 + y * y)), fsum(x * exp(y)), mean(x), var(x), std(x, 0, ddof=1), norm(x, axis=1)";
const LIBRARY: &str =
    "x @ y.T, argmax(x, 0), nanmean(sqrt(x), 1), histogram(x, 50), x // y, x % y, x**5, x**-3, round(x, 2)";
const RANGES: &str = "random(x.shape, 7, x.dtype), linspace(x[0, 0], 3, 999), arange(0.1, 9, 0.01, x.dtype)";

/// Round the edges of a row and of a tile, and up to many tiles.
const LENGTHS: [usize; 15] =
    [1, 2, 3, 127, 128, 129, 1000, 1025, 4095, 4096, 4097, 12_289, 100_003, 1_000_003, 5_000_011];
const MATRICES: [[usize; 2]; 3] = [[64, 5003], [100_003, 3], [300, 301]];
const WIDTHS: [DType; 2] = [F32, F64];

fn evaluate(device: &Device, text: &str, inputs: &[(&str, &Array)]) -> Result<Results> {
    let (names, arguments): (Vec<&str>, Vec<Arg>) =
        inputs.iter().map(|&(name, array)| (name, array.into())).unzip();
    let kernel = Kernel::parse(text, &names)?;
    let job = kernel.prepare(device, arguments)?;
    job.labels()
        .iter()
        .zip(job.run::<Vec<Array>>()?)
        .map(|(label, array)| labelled(label, Ok(array)))
        .collect()
}

fn on_pairs(device: &Device, text: &str, dtype: DType, more: usize) -> Result<Results> {
    let [x, y] = pairs(dtype, more)?;
    evaluate(device, text, &[("x", &x), ("y", &y)])
}

fn on_shapes(device: &Device, text: &str, dtype: DType, shapes: &[impl AsRef<[usize]>]) -> Result<Results> {
    let mut all = Results::new();
    for shape in shapes.iter().map(AsRef::as_ref) {
        let results = evaluate(device, text, &[("x", &ordinaries('x', dtype, shape)?)])?;
        all.extend(results.into_iter().map(|(label, array)| (format!("{label} of {shape:?}"), array)));
    }
    Ok(all)
}

/// `x` and `y` are ordinary floats, and `k` is any `int64`.
fn on_ordinary(device: &Device, text: &str, dtype: DType, shape: &[usize]) -> Result<Results> {
    let (x, y) = (ordinaries('x', dtype, shape)?, ordinaries('y', dtype, shape)?);
    evaluate(device, text, &[("x", &x), ("y", &y), ("k", &array(I64, shape, noise)?)])
}

fn operations(device: &Device, dtype: DType) -> Result<Results> {
    let parts: &[&str] = match dtype {
        Bool => &[ANY_TYPE, LOGIC],
        F32 | F64 => &[ANY_TYPE, NUMBERS, FLOATS],
        _ => &[ANY_TYPE, NUMBERS, LOGIC, INTEGERS],
    };
    on_pairs(device, &parts.join(", "), dtype, 2000)
}

fn casts(device: &Device) -> Result<Results> {
    let [f, d, i, u, w] = [F32, F64, I64, U64, I32].map(|dtype| {
        let values = specials(dtype);
        array(dtype, &[4001], |at| {
            values.get(at as usize).copied().unwrap_or(noise(at + (dtype as u64) * 4001))
        })
    });
    evaluate(device, CASTS, &[("f", &f?), ("d", &d?), ("i", &i?), ("u", &u?), ("w", &w?)])
}

/// Floats of every size, an ordinary few, and the first again with the other sign. Only the few are left in the sum.
fn exact_sums(device: &Device, dtype: DType) -> Result<Results> {
    const WILD: u64 = 49_000;
    const FEW: u64 = 2_100;
    // With the exponent's lowest bit clear, a float is finite.
    let wild = |seed| noise(seed) & !(1 << if dtype == F32 { 23 } else { 52 });
    let x = array(dtype, &[100, 1001], |at| match at.checked_sub(WILD + FEW) {
        Some(past) => wild(WILD - 1 - past) ^ sign_bit(dtype),
        None if at < WILD => wild(at),
        None => ordinary(dtype, at),
    })?;
    evaluate(device, "fsum(x), fsum(x, 1)", &[("x", &x)])
}

/// A check for each type, of which the `usual` ones are in the usual set.
fn family(
    name: &str,
    types: &[DType],
    usual: &[DType],
    about: &'static str,
    work: fn(&Device, DType) -> Result<Results>,
) -> Vec<Check> {
    let member = |&dtype: &DType| {
        let set = if usual.contains(&dtype) { Set::Usual } else { Set::Long };
        Check::new(format!("{name}/{dtype}"), set, about, move |device| work(device, dtype))
    };
    types.iter().map(member).collect()
}

pub fn foundations() -> Vec<Check> {
    let families = [
        family(
            "operations",
            &DType::ALL,
            &[I8, U32, I64, F32, F64],
            "each operation, on pairs of special values",
            operations,
        ),
        family("maths", &WIDTHS, &WIDTHS, "each maths function, over its whole range", |device, dtype| {
            on_pairs(device, MATHS, dtype, 4000)
        }),
        family("order", &WIDTHS, &[F32], "sums and products of 1 to 5 million elements", |device, dtype| {
            on_shapes(device, "sum(x), prod(1 + x / 1024)", dtype, &LENGTHS.map(|len| [len]))
        }),
    ];
    families.into_iter().flatten().collect()
}

pub fn others() -> Vec<Check> {
    const MATRIX: &[usize] = &[61, 211];
    let families = [
        vec![Check::new("axes/matrix", Set::Usual, "sums along each axis of one matrix", |device| {
            on_shapes(device, "sum(x, 0), sum(x, 1)", F64, &MATRICES[2..])
        })],
        family("axes", &WIDTHS, &[], "the same for three shapes, and their transposes", |device, dtype| {
            on_shapes(device, "sum(x, 0), sum(x, 1), sum(x.T)", dtype, &MATRICES)
        }),
        family("fsum", &WIDTHS, &[F64], "exact sums that cancel over the whole range", exact_sums),
        family(
            "extremes",
            &[I64, F32, F64],
            &[F32],
            "each reduction, on lines of special values",
            |device, dtype| on_pairs(device, EXTREMES, dtype, 0),
        ),
        family(
            "histograms",
            &WIDTHS,
            &[F32],
            "counts and weighted counts, in few and many bins",
            |device, dtype| on_ordinary(device, COUNTS, dtype, &[100_003]),
        ),
        vec![
            Check::new("random", Set::Usual, "random floats and integers", |device| {
                evaluate(device, RANDOM, &[])
            }),
            Check::new("casts", Set::Usual, "conversions and comparisons between types", casts),
            Check::new("gathers", Set::Usual, "gathers, and a loop on each element", |device| {
                on_ordinary(device, GATHERS, F32, &[5003])
            }),
        ],
        family("reducer", &WIDTHS, &[], "a user's reducer, whole and along an axis", |device, dtype| {
            on_shapes(device, REDUCER, dtype, &MATRICES[2..])
        }),
        family("statistics", &WIDTHS, &[], "means, variances and norms", |device, dtype| {
            on_ordinary(device, STATISTICS, dtype, MATRIX)
        }),
        family(
            "library",
            &WIDTHS,
            &[],
            "matrix products, powers, rounding and a nan form",
            |device, dtype| on_ordinary(device, LIBRARY, dtype, MATRIX),
        ),
        family("ranges", &WIDTHS, &[], "linspace, arange, and random in a shape", |device, dtype| {
            on_ordinary(device, RANGES, dtype, MATRIX)
        }),
    ];
    families.into_iter().flatten().collect()
}
