//! Square roots, by the method of Tonelli and Shanks, with the same steps in every lane.
//!
//! Write p - 1 as 2^s t with t odd, and let g = (-k)^t, which has order 2^s. For any a other than 0, a^t is g^e for
//! some e, and a^((t-1)/2) g^(-e/2) is 1 / sqrt(a). Where p is 3 modulo 4, s is 1 and only the power is left.

use super::number::{self, bit_length, bits_from};
use super::{Element, Field, Form, Lanes, Mask, Modulus, Montgomery};

/// How many of a, a³, a⁵, ... a power keeps at hand.
pub const ODD_POWERS: usize = 8;

/// What roots modulo one prime need. Elements are words in Montgomery form.
#[derive(Debug)]
pub struct RootConstants {
    /// The way to the power (t - 1) / 2: each step squares so often, and then multiplies by that odd power, if any.
    pub steps: Vec<(usize, Option<usize>)>,
    /// g^(-2^i), for each i below s.
    pub unwinding: Vec<Vec<u64>>,
    /// 1 / 2.
    pub half: Vec<u64>,
    /// (-k)^(-(t-1)/2), which turns a root of g / a into one of -k / a.
    pub correction: Vec<u64>,
    /// 1 / -k.
    pub over_u_squared: Vec<u64>,
}

/// A sliding window over the exponent, from the top.
fn steps(exponent: &[u64]) -> Vec<(usize, Option<usize>)> {
    let width = ODD_POWERS.ilog2() as usize + 1;
    let (mut steps, mut done, mut left) = (Vec::new(), bit_length(exponent), bit_length(exponent));
    while left > 0 {
        if bits_from(exponent, left - 1) & 1 == 0 {
            left -= 1;
            continue;
        }
        let start = left.saturating_sub(width);
        let window = bits_from(exponent, start) & ((1 << (left - start)) - 1);
        left = start + window.trailing_zeros() as usize;
        steps.push((done - left, Some((window >> window.trailing_zeros()) as usize / 2)));
        done = left;
    }
    steps.push((done, None));
    steps
}

#[inline(always)]
fn power<P: Lanes>(field: &P, a: &P::Value, steps: &[(usize, Option<usize>)]) -> P::Value {
    let (squared, mut odd) = (field.square(a), [*a; ODD_POWERS]);
    for i in 1..ODD_POWERS {
        odd[i] = field.mul(&odd[i - 1], &squared);
    }
    let mut result = odd[steps[0].1.expect("the exponent is not 0")];
    for &(squarings, factor) in &steps[1..] {
        for _ in 0..squarings {
            result = field.square(&result);
        }
        if let Some(factor) = factor {
            result = field.mul(&result, &odd[factor]);
        }
    }
    result
}

impl RootConstants {
    pub(crate) fn new<const N: usize>(modulus: &Modulus<N>, minus_k: &[u64; N]) -> RootConstants {
        let field = Montgomery::portable(*modulus);
        let invert = |value: &[u64; N]| field.invert(value).expect("it is not 0");
        let s = (modulus.p[0] - 1).trailing_zeros() as usize;
        let steps = steps(&number::shifted_down(&modulus.p, s + 1));
        let partial = power(&field, minus_k, &steps);
        let g = field.mul(&field.square(&partial), minus_k);
        let unwinding = std::iter::successors(Some(invert(&g)), |last| Some(field.square(last)));
        RootConstants {
            unwinding: unwinding.take(s).map(Vec::from).collect(),
            steps,
            half: invert(&field.add(&modulus.one, &modulus.one)).to_vec(),
            correction: invert(&partial).to_vec(),
            over_u_squared: invert(minus_k).to_vec(),
        }
    }
}

/// [`RootConstants`] in every lane.
pub struct Roots<P: Lanes> {
    steps: &'static [(usize, Option<usize>)],
    unwinding: Vec<P::Value>,
    half: P::Value,
    correction: P::Value,
    over_u_squared: P::Value,
}

impl<P: Lanes> Roots<P> {
    /// The constants, for this back end.
    pub fn new(field: &P, constants: &'static RootConstants) -> Self {
        let spread = |words: &Vec<u64>| field.read(Form::Montgomery, words, 0);
        Roots {
            steps: &constants.steps,
            unwinding: constants.unwinding.iter().map(spread).collect(),
            half: spread(&constants.half),
            correction: spread(&constants.correction),
            over_u_squared: spread(&constants.over_u_squared),
        }
    }

    /// A root of 1 / a where there is one, with those lanes, and of g / a in the others. It is 0 for 0.
    fn inverse_root(&self, field: &P, one: &P::Value, a: &P::Value) -> (P::Value, Mask) {
        field.within(
            #[inline(always)]
            || {
                let (mut root, mut squares) = (power(field, a, self.steps), 0);
                // Bit i of e shows in (g^e)^(2^(s-1-i)) once the lower bits are taken out. Keeping the powers halfway
                // there, with how often each was squared, finds all the bits in s log s products.
                let (mut kept, mut top) = ([(field.mul(&field.square(&root), a), 0); 8], 0);
                for (bit, wanted) in (0..self.unwinding.len()).rev().enumerate() {
                    while kept[top].1 < wanted {
                        let (mut value, squared) = kept[top];
                        let further = (wanted - squared).div_ceil(2);
                        for _ in 0..further {
                            value = field.square(&value);
                        }
                        top += 1;
                        kept[top] = (value, squared + further);
                    }
                    let clear = field.zeros(&field.sub(&kept[top].0, one));
                    if bit == 0 {
                        squares = clear;
                    }
                    if clear != P::ALL {
                        for (value, squared) in &mut kept[..top] {
                            *value = field.select(
                                clear,
                                value,
                                &field.mul(value, &self.unwinding[bit + *squared]),
                            );
                        }
                        if bit > 0 {
                            root = field.select(clear, &root, &field.mul(&root, &self.unwinding[bit - 1]));
                        }
                    }
                    top = top.saturating_sub(1);
                }
                (root, squares)
            },
        )
    }

    /// A root of a in the lanes that have one. Square it to learn which those are.
    pub fn root<const D: usize>(&self, field: &Field<P, D>, a: &Element<P, D>) -> Element<P, D> {
        let (base, one) = (&field.base, &field.one[0]);
        let root_in_base = |a: &P::Value| base.mul(&self.inverse_root(base, one, a).0, a);
        if D == 1 {
            return [root_in_base(&a[0]); D];
        }
        // If (c0 + c1 u)² = a, then (a0 ± sqrt(norm a)) / 2 are c0² and (c1 u)², and 2 c0 c1 = a1.
        let norm = field.rationalise(a, a).1;
        let either = base.mul(&base.add(&a[0], &root_in_base(&norm)), &self.half);
        let either = base.select(base.zeros(&either), &a[0], &either);
        let (over, is_c0) = self.inverse_root(base, one, &either);
        let over = base.select(is_c0, &over, &base.mul(&over, &self.correction));
        let (own, other) = (base.mul(&over, &either), base.mul(&base.mul(&over, &self.half), &a[D - 1]));
        let mut root = [base.select(is_c0, &own, &other); D];
        root[D - 1] = base.select(is_c0, &other, &base.mul(&own, &self.over_u_squared));
        root
    }
}
