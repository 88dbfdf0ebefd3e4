//! Seeded arguments, an independent library to compare with, and ways to run a function.

use std::fmt::Debug;

use fearless_simd::{Level, dispatch, prelude::*};
use isofold_maths::{Function, Lanes, Vector};

/// `f32` or `f64`.
pub trait Sample: Lanes<Mask = bool> + Debug + PartialEq + Into<f64> {
    const MAX: f64;
    const MIN_POSITIVE: f64;
    const EPSILON: f64;

    fn narrow(value: f64) -> Self;
    fn from_random(bits: u64) -> Self;
    /// The function's values from scalar code.
    fn apply(function: Function, a: Self, b: Self) -> Self;
    /// The function's values from vector code. The length must be a multiple of 16.
    fn apply_all(level: Level, function: Function, a: &[Self], b: &[Self]) -> Vec<Self>;

    /// Bits that tell the zeros apart, but not the NaNs.
    fn key(self) -> u64 {
        let wide: f64 = self.into();
        if wide.is_nan() { 0x7FF8 << 48 } else { wide.to_bits() }
    }
}

/// One copy of a kernel for each function, which compiles far sooner than one kernel for all.
macro_rules! each_function {
    ($kernel:ident) => {
        each_function!($kernel: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24)
    };
    ($kernel:ident: $($index:literal)*) => {
        [$($kernel::<$index>),*]
    };
}

macro_rules! sample {
    ($float:ident, $vector:ident) => {
        impl Sample for $float {
            const MAX: f64 = $float::MAX as f64;
            const MIN_POSITIVE: f64 = $float::MIN_POSITIVE as f64;
            const EPSILON: f64 = $float::EPSILON as f64;

            fn narrow(value: f64) -> Self {
                value as Self
            }
            fn from_random(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
            #[inline(never)]
            fn apply(function: Function, a: Self, b: Self) -> Self {
                function.apply(a, b)
            }
            fn apply_all(level: Level, function: Function, a: &[Self], b: &[Self]) -> Vec<Self> {
                #[inline(always)]
                fn run<S: Simd, const INDEX: usize>(simd: S, values: &mut [$float], b: &[$float]) {
                    for (a, b) in values.chunks_mut(S::$vector::LEN).zip(b.chunks(S::$vector::LEN)) {
                        let (x, y) = (S::$vector::from_slice(simd, a), S::$vector::from_slice(simd, b));
                        const { Function::ALL[INDEX] }.apply(Vector(x), Vector(y)).0.store_slice(a);
                    }
                }
                fn kernel<const INDEX: usize>(level: Level, values: &mut [$float], b: &[$float]) {
                    dispatch!(level, simd => run::<_, INDEX>(simd, values, b));
                }
                let mut values = a.to_vec();
                each_function!(kernel)[function as usize](level, &mut values, b);
                values
            }
        }
    };
}

sample!(f32, f32s);
sample!(f64, f64s);

/// Every instruction set that this CPU has.
pub fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let older = [
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx2().map(Level::Avx2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let older: [Option<Level>; 0] = [];
    older.into_iter().flatten().chain([Level::fallback(), best]).collect()
}

/// Zeros, infinities, a NaN, the ends of the ranges and some small numbers, with both signs.
pub fn specials<T: Sample>() -> Vec<T> {
    let (tiniest, first_even) = (T::MIN_POSITIVE * T::EPSILON, 2.0 / T::EPSILON);
    let ends = [0.0, tiniest, T::MIN_POSITIVE, T::MAX, f64::INFINITY, f64::NAN, first_even - 1.0, first_even];
    let small = [0.5, 1.0 - T::EPSILON / 2.0, 1.0, 1.0 + T::EPSILON, 1.5, 2.0, 3.0, 2000.0];
    ends.into_iter().chain(small).flat_map(|x| [T::narrow(x), T::narrow(-x)]).collect()
}

/// Every pair of special values, then `count` seeded pairs. The pinned hashes depend on these.
pub fn arguments<T: Sample>(count: usize) -> (Vec<T>, Vec<T>) {
    let specials = specials::<T>();
    let pairs = specials.iter().flat_map(|&a| specials.iter().map(move |&b| (a, b)));
    let mut random = Random(1);
    pairs.chain((0..count).map(|_| (random.argument(), random.argument()))).unzip()
}

/// SplitMix64, whose stream no update of a dependency can change.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    /// A number from -1 to 1.
    pub fn unit(&mut self) -> f64 {
        self.bits() as i64 as f64 / (1_u64 << 63) as f64
    }

    fn argument<T: Sample>(&mut self) -> T {
        let (unit, power) = (self.unit(), (1_u64 << (self.bits() % 60)) as f64);
        T::narrow(match self.bits() % 8 {
            0 => return T::from_random(self.bits()),
            1 => unit,
            2 => unit * 4.0,
            3 => unit * 30.0,
            4 => unit * if T::DOUBLE { 1100.0 } else { 160.0 },
            5 => unit * power,
            6 => unit / power,
            _ => 1.0 + unit / power,
        })
    }
}

/// The function's value from the `libm` crate, which shares no code with ours.
pub fn peer(function: Function, a: f64, b: f64) -> f64 {
    match function {
        Function::Cbrt => libm::cbrt(a),
        Function::Exp => libm::exp(a),
        Function::Exp2 => libm::exp2(a),
        Function::Expm1 => libm::expm1(a),
        Function::Log => libm::log(a),
        Function::Log2 => libm::log2(a),
        Function::Log10 => libm::log10(a),
        Function::Log1p => libm::log1p(a),
        Function::Sin => libm::sin(a),
        Function::Cos => libm::cos(a),
        Function::Tan => libm::tan(a),
        Function::Asin => libm::asin(a),
        Function::Acos => libm::acos(a),
        Function::Atan => libm::atan(a),
        Function::Sinh => libm::sinh(a),
        Function::Cosh => libm::cosh(a),
        Function::Tanh => libm::tanh(a),
        Function::Asinh => libm::asinh(a),
        // `libm` gives numbers for some negative arguments.
        Function::Acosh if a < 1.0 => f64::NAN,
        Function::Acosh => libm::acosh(a),
        Function::Atanh => libm::atanh(a),
        Function::Erf => libm::erf(a),
        Function::Erfc => libm::erfc(a),
        Function::Pow => libm::pow(a, b),
        Function::Atan2 => libm::atan2(a, b),
        Function::Hypot => libm::hypot(a, b),
    }
}
