//! Montgomery products with `mulx`, `adcx` and `adox`, which keep two chains of carries going at once.
//!
//! No compiler emits those chains, so this is assembly. The running total lies in N + 1 registers. Each round adds a
//! row of products, and a multiple of p that clears the lowest register, which then serves as the highest.
//! A `Modulus` starts with p, so one pointer serves for p and its inverse.
#![allow(unsafe_code)]

use isofold_curves_core::arithmetic::{Modulus, Products};
use std::arch::asm;

/// Proof that the processor has BMI2 and ADX.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Adx(());

impl Adx {
    pub fn detect() -> Option<Adx> {
        (is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("adx")).then_some(Adx(()))
    }
}

/// Adds rdx times the words at `$at` to the registers. The top one cannot overflow, since p has spare bits.
#[rustfmt::skip]
macro_rules! row {
    ($at:expr; $($t:literal)+) => { concat!("xor {lo:e}, {lo:e}\n", row!(@ $at; $($t)+)) };
    (@ $at:expr; $top:literal) => { concat!("mov {lo:e}, 0\n adox ", $top, ", {lo}\n") };
    (@ $at:expr; $low:literal $high:literal $($rest:literal)*) => { concat!(
        "mulx {hi}, {lo}, [", $at, "]\n adox ", $low, ", {lo}\n adcx ", $high, ", {hi}\n",
        row!(@ concat!($at, "+8"); $high $($rest)*)
    ) };
}

/// Sets the registers to rdx times the words at `$at`.
#[rustfmt::skip]
macro_rules! first_row {
    ($at:expr; $low:literal $high:literal $($rest:literal)*) => { concat!(
        "xor {lo:e}, {lo:e}\n mulx ", $high, ", ", $low, ", [", $at, "]\n",
        first_row!(@ concat!($at, "+8"); $high $($rest)*)
    ) };
    (@ $at:expr; $top:literal) => { concat!("adc ", $top, ", 0\n") };
    (@ $at:expr; $low:literal $high:literal $($rest:literal)*) => { concat!(
        "mulx ", $high, ", {lo}, [", $at, "]\n adc ", $low, ", {lo}\n",
        first_row!(@ concat!($at, "+8"); $high $($rest)*)
    ) };
}

/// A round for each byte offset into b. `$second` is the offset of a second product's factors, if there is one.
#[rustfmt::skip]
macro_rules! rounds {
    ($row:ident [] $($rest:tt)*) => { "" };
    ($row:ident [$word:literal $($words:literal)*] [$($second:literal)?] $t:tt) => { concat!(
        "mov rdx, [{b}+", $word, "]\n", rounds!(@ $row "{a}"; $t),
        $("mov rdx, [{b}+", $word, "+", $second, "]\n", rounds!(@ row concat!("{a}+", $second); $t),)?
        rounds!(@ clear $t [$($words)*] [$($second)?])
    ) };
    (@ clear [$low:literal $($t:literal)+] $words:tt $second:tt) => { concat!(
        "mov rdx, ", $low, "\n imul rdx, [{p}+{inverse}]\n", row!("{p}"; $low $($t)+),
        rounds!(row $words $second [$($t)+ $low])
    ) };
    (@ $row:ident $at:expr; [$($t:literal)+]) => { $row!($at; $($t)+) };
}

/// `$words` are the offsets of a number's words, and `$size` that of the next number. The rounds start with the
/// `$registers` in that order, and so end with the result in those of `$result`.
macro_rules! products {
    ($n:literal, $size:literal, $words:tt, $registers:tt, [$($result:ident)+]) => {
        impl Products<$n> for Adx {
            #[inline(always)]
            fn product(self, a: &[u64; $n], b: &[u64; $n], modulus: &Modulus<$n>) -> [u64; $n] {
                products!(@ self, a, b, modulus, $n, rounds!(first_row $words [] $registers), $($result)+)
            }

            #[inline(never)]
            fn dot(self, a: &[[u64; $n]; 2], b: &[[u64; $n]; 2], modulus: &Modulus<$n>) -> [u64; $n] {
                products!(@ self, a, b, modulus, $n, rounds!(first_row $words [$size] $registers), $($result)+)
            }
        }
    };
    (@ $adx:ident, $a:ident, $b:ident, $modulus:ident, $n:literal, $code:expr, $($result:ident)+) => {{
        let ($($result),+);
        // SAFETY: an `Adx` exists, so the processor has the instructions. They read only the words of `a` and `b`, and
        // the modulus and its inverse, and write only the registers that are named.
        unsafe {
            asm!(
                $code,
                a = in(reg) $a, b = in(reg) $b, p = in(reg) $modulus,
                inverse = const std::mem::offset_of!(Modulus<$n>, minus_inverse),
                $($result = out(reg) $result,)+
                spare = out(reg) _, lo = out(reg) _, hi = out(reg) _, out("rdx") _,
                options(pure, readonly, nostack),
            );
        }
        $adx.reduced(&[$($result),+], &$modulus.p)
    }};
}

products!(4, 32, [0 8 16 24], ["{t1}" "{t2}" "{t3}" "{spare}" "{t0}"], [t0 t1 t2 t3]);
products!(6, 48, [0 8 16 24 32 40], ["{t1}" "{t2}" "{t3}" "{t4}" "{t5}" "{spare}" "{t0}"], [t0 t1 t2 t3 t4 t5]);
