//! The inverse modulo p, by the division steps of Bernstein and Yang, in variable time.
//!
//! A step halves g, after adding or subtracting f if g is odd. The choices depend on the low bits alone, so 62 steps are
//! taken on single words, and their matrix is then applied to the whole numbers.

use super::Modulus;
use super::number::{bits_from, is_zero};

const BITS: usize = 62;
const LOW: i64 = (1 << BITS) - 1;

/// Limbs of 62 bits, of which the last one in use has the sign. A number of N words uses N + 1.
type Signed = [i64; 7];

/// 2^62 times the matrix that takes (f, g) through 62 steps.
type Matrix = [[i64; 2]; 2];

fn signed<const N: usize>(words: &[u64; N]) -> Signed {
    std::array::from_fn(|i| bits_from(words, BITS * i) as i64 & LOW)
}

/// `lead` counts the steps for which g must still shrink before it changes places with f.
fn steps(lead: &mut i64, mut f: i64, mut g: i64) -> Matrix {
    let (mut of_f, mut of_g, mut left) = ([1i64, 0], [0i64, 1], BITS as u32);
    loop {
        let zeros = (g | -1 << left).trailing_zeros();
        (g, of_f) = (g >> zeros, of_f.map(|entry| entry << zeros));
        (*lead, left) = (*lead - i64::from(zeros), left - zeros);
        if left == 0 {
            return [of_f, of_g];
        }
        if *lead < 0 {
            (*lead, f, g, of_f, of_g) = (-*lead, g, f.wrapping_neg(), of_g, of_f.map(|entry| -entry));
        }
        // Clears several bits of g at once. Modulo 64, f (f² - 2) is -1 / f.
        let cleared = (*lead + 1).min(left.into()).min(6);
        let times = g.wrapping_mul(f).wrapping_mul(f.wrapping_mul(f).wrapping_sub(2)) & ((1 << cleared) - 1);
        g = g.wrapping_add(f.wrapping_mul(times));
        of_g = [of_g[0] + of_f[0] * times, of_g[1] + of_f[1] * times];
    }
}

/// The sum of the multiples, divided by 2^62, which must divide it.
#[inline(always)]
fn combined<const N: usize, const TERMS: usize>(terms: [(i64, &Signed); TERMS]) -> Signed {
    let column =
        |i: usize| terms.iter().map(|&(times, of)| i128::from(times) * i128::from(of[i])).sum::<i128>();
    let (mut result, mut carry) = ([0; 7], column(0) >> BITS);
    for (i, limb) in result[..N].iter_mut().enumerate() {
        carry += column(i + 1);
        (*limb, carry) = (carry as i64 & LOW, carry >> BITS);
    }
    result[N] = carry as i64;
    result
}

/// The inverse of an element in Montgomery form, unless it is 0.
pub(super) fn invert<const N: usize>(value: &[u64; N], modulus: &Modulus<N>) -> Option<[u64; N]> {
    if is_zero(value) {
        return None;
    }
    // Throughout, d and e are f and g times R² / value, modulo p. Each round lets them grow by p / 2.
    let p = signed(&modulus.p);
    let (mut f, mut g, mut d, mut e) = (p, signed(value), [0; 7], signed(&modulus.r_squared));
    let mut lead = -1;
    while g != [0; 7] {
        let matrix = steps(&mut lead, f[0], g[0]);
        [f, g] = matrix.map(|[u, v]| combined::<N, 2>([(u, &f), (v, &g)]));
        [d, e] = matrix.map(|[u, v]| {
            let low = u.wrapping_mul(d[0]).wrapping_add(v.wrapping_mul(e[0]));
            let clearing = low.wrapping_mul(modulus.minus_inverse as i64) << 2 >> 2;
            combined::<N, 3>([(u, &d), (v, &e), (clearing, &p)])
        });
    }
    // Now f is 1 or -1. Times 2^62 and combined, a number is merely added.
    let unit = 1 << BITS;
    let mut result = combined::<N, 1>([(if f[N] < 0 { -unit } else { unit }, &d)]);
    while result[N] >= 0 {
        result = combined::<N, 2>([(unit, &result), (-unit, &p)]);
    }
    while result[N] < 0 {
        result = combined::<N, 2>([(unit, &result), (unit, &p)]);
    }
    Some(std::array::from_fn(|i| (result[i] as u64) >> (2 * i) | (result[i + 1] as u64) << (BITS - 2 * i)))
}
