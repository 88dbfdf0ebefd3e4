//! A group's entry in the catalogue goes in; the numbers that its arithmetic needs come out.

use crate::arithmetic::number::{self, from_hex};
use crate::arithmetic::{Lanes, Modulus, Montgomery, RootConstants};
use crate::{Group, with_shape};

/// A group's numbers, as words. Elements of a field are in Montgomery form.
#[derive(Debug)]
pub struct Constants {
    /// The field's modulus.
    pub p: Vec<u64>,
    /// R mod p, which is the field's 1.
    pub one: Vec<u64>,
    /// R² mod p, by which a plain number is multiplied to give its Montgomery form.
    pub r_squared: Vec<u64>,
    /// The group's order.
    pub order: Modulus<4>,
    /// Fp2 has u² = -k.
    pub k: u64,
    /// The curve is y² = x³ + b.
    pub b: Vec<u64>,
    /// The usual generator.
    pub generator: Vec<u64>,
    /// `None` where every point of the curve is in the group.
    pub membership: Option<Membership>,
    /// For square roots in Fp.
    pub roots: RootConstants,
}

/// A point is in the subgroup just if, times each of `factors`, it is (`x` conj(x), `y` conj(y)).
#[derive(Debug)]
pub struct Membership {
    /// Each is below the group's order, and so is their product.
    pub factors: &'static [u128],
    /// The factor of x.
    pub x: Vec<u64>,
    /// The factor of y.
    pub y: Vec<u64>,
}

impl Constants {
    pub(crate) fn new(group: Group) -> Constants {
        with_shape!(group, N, _D => Constants::with_words::<N>(group))
    }

    fn with_words<const N: usize>(group: Group) -> Constants {
        let entry = group.entry();
        let modulus = Modulus::<N>::new(from_hex(entry.family.p));
        let field = Montgomery::portable(modulus);
        let elements = |hex: &[&str]| -> Vec<u64> {
            hex.iter().flat_map(|hex| field.mul(&from_hex(hex), &modulus.r_squared)).collect()
        };
        let no_root =
            field.mul(&number::sub(&modulus.p, &number::small(entry.family.k)).0, &modulus.r_squared);
        Constants {
            p: modulus.p.to_vec(),
            one: modulus.one.to_vec(),
            r_squared: modulus.r_squared.to_vec(),
            order: Modulus::new(from_hex(entry.family.r)),
            k: entry.family.k,
            b: elements(entry.b),
            generator: elements(entry.generator),
            membership: entry.test.as_ref().map(|test| Membership {
                factors: test.factors,
                x: elements(test.x),
                y: elements(test.y),
            }),
            roots: RootConstants::new(&modulus, &no_root),
        }
    }

    /// The field's modulus, which has `N` words.
    pub fn modulus<const N: usize>(&self) -> Modulus<N> {
        let [p, one, r_squared] = [&self.p, &self.one, &self.r_squared].map(|words| number::first(words));
        Modulus { p, minus_inverse: number::minus_inverse(p[0]), one, r_squared }
    }
}
