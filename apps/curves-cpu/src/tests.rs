//! Each arithmetic against big integers, and whole jobs on emulated vectors against the portable arithmetic.

use crate::radix52::{Emulated, Radix52, limbs};
use crate::table::{Points, Table};
use fastrand::Rng;
use isofold_cpu::Cpu;
use isofold_curves_core::arithmetic::{Form, Lanes, Montgomery};
use isofold_curves_core::{Check, Encoding, Group, Layout, MINUS, Selection, host, with_shape};
use isofold_simd::Isa;
use num_bigint::BigUint;

const FIELDS: [Group; 5] =
    [Group::Bls12_381G1, Group::Bn254G1, Group::Bls12_377G1, Group::Pallas, Group::Vesta];

fn big(words: &[u64]) -> BigUint {
    BigUint::from_bytes_le(bytemuck::cast_slice(words))
}

/// Numbers below p, of which most lie at an edge, as they are or in some Montgomery form.
fn awkward(rng: &mut Rng, p: &BigUint) -> BigUint {
    let near = BigUint::from(rng.u8(..3));
    let power = BigUint::from(1u8) << [52 * rng.u64(..8), 64 * rng.u64(..6), p.bits() - 1][rng.usize(..3)];
    let number = match rng.u8(..6) {
        0 => near,
        1 => p - 1u8 - near,
        2 => (p >> 1) + near,
        3 => power + p - near,
        _ => big(&[(); 7].map(|()| rng.u64(..))),
    };
    let radix = BigUint::from(1u8) << [0u32, 256, 260, 384, 416][rng.usize(..5)];
    number * radix.modinv(p).unwrap() % p
}

/// Feeds results back as operands, so that any bound that drifts will break.
fn agrees_with_big_integers<P: Lanes>(f: &P, group: Group) {
    let (p, mut rng) = (big(&group.constants().p), Rng::with_seed(6));
    let fresh = |rng: &mut Rng| {
        let numbers: Vec<_> = (0..P::LANES).map(|_| awkward(rng, &p)).collect();
        let padded = |number: &BigUint| number.to_u64_digits().into_iter().chain([0; 6]).take(P::WORDS);
        (f.read(Form::Plain, &numbers.iter().flat_map(padded).collect::<Vec<_>>(), P::WORDS), numbers)
    };
    let mut held: Vec<_> = (0..6).map(|_| fresh(&mut rng)).collect();
    for _ in 0..3000 {
        let [(a, x), (b, y), (c, z)] = [(); 3].map(|()| &held[rng.usize(..held.len())]);
        let (operation, mask) = (rng.u8(..9), rng.u8(..) & P::ALL);
        let zeros = x.iter().enumerate().map(|(lane, x)| u8::from(*x == BigUint::ZERO) << lane).sum::<u8>();
        assert_eq!(f.zeros(a), zeros);
        let value = match operation {
            0 => f.add(a, b),
            1 => f.sub(a, b),
            2 => f.sub_both(a, b, c),
            3 => f.add_or_sub(mask, a, b),
            4 => f.triple(a),
            5 => f.mul(a, b),
            6 => f.square(a),
            7 => f.dot(&[*a, *b], &[*c, *a]),
            _ => f.invert(a).unwrap_or(*a),
        };
        let wanted = |lane: usize| {
            let (x, y, z) = (&x[lane], &y[lane], &z[lane]);
            let unreduced = match (operation, mask >> lane & 1) {
                (0, _) | (3, 1) => x + y,
                (1 | 3, _) => x + &p - y,
                (2, _) => x + &p + &p - y - z,
                (4, _) => x * 3u8,
                (5, _) => x * y,
                (6, _) => x * x,
                (7, _) => x * z + y * x,
                _ if zeros != 0 => x.clone(),
                _ => x.modinv(&p).unwrap(),
            };
            unreduced % &p
        };
        let (wanted, mut words) =
            ((0..P::LANES).map(wanted).collect::<Vec<_>>(), vec![0; P::LANES * P::WORDS]);
        f.write(Form::Plain, &value, &mut words, P::WORDS);
        assert_eq!(
            words.chunks(P::WORDS).map(big).collect::<Vec<_>>(),
            wanted,
            "{group}, operation {operation}"
        );
        held[rng.usize(..3)] = (value, wanted);
        held[rng.usize(3..6)] = fresh(&mut rng);
    }
}

#[test]
fn portable_arithmetic() {
    for group in FIELDS {
        with_shape!(group, N, _D => agrees_with_big_integers(&Montgomery::<N>::portable(group.constants().modulus()), group));
    }
}

#[test]
fn emulated_vector_arithmetic() {
    for group in FIELDS {
        with_shape!(group, N, _D => {
            agrees_with_big_integers(&Radix52::<_, N, { limbs(N) }>::new(Emulated, group.constants().modulus()), group);
        });
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::*;

    #[test]
    #[ignore = "needs ADX"]
    fn adx_arithmetic() {
        let adx = crate::adx::Adx::detect().expect("ADX");
        for group in FIELDS {
            with_shape!(group, N, _D => agrees_with_big_integers(&Montgomery::<N, _>::new(group.constants().modulus(), adx), group));
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use super::*;

    #[test]
    #[ignore = "needs AVX-512 IFMA"]
    fn vector_arithmetic() {
        let vectors = crate::radix52::Avx512::detect().expect("AVX-512 IFMA");
        for group in FIELDS {
            with_shape!(group, N, _D => {
                agrees_with_big_integers(&Radix52::<_, N, { limbs(N) }>::new(vectors, group.constants().modulus()), group);
            });
        }
    }
}

#[test]
fn jobs_on_emulated_vectors_equal_the_portable_ones() {
    let mut rng = Rng::with_seed(7);
    for (&group, seed) in Group::ALL.iter().zip([0, 1, 2, 3].into_iter().cycle()) {
        let cpu = Cpu::new(Isa::Scalar, 2).unwrap().with_tuning(seed);
        let (generator, layout) =
            (&group.constants().generator[..], Layout::new(group, Encoding::Arkworks).unwrap());
        // Few and small multiples, with infinity among them, so that pairs double and cancel.
        let multiple = |_| host::weighted_sum(group, &vec![(0, generator); rng.usize(..6)]);
        let (words, mut bytes): (Vec<u64>, _) = ((0..43).flat_map(multiple).collect(), Vec::new());
        layout.write(&mut words.clone(), &mut bytes);

        let mut portable = crate::table(&cpu, group);
        let mut vectors: Box<dyn Table> = with_shape!(group, N, D => {
            let field = Radix52::<_, N, { limbs(N) }>::new(Emulated, group.constants().modulus());
            Box::new(Points::<_, D>::new(&cpu, group, field, "emulated"))
        });
        for table in [&mut portable, &mut vectors] {
            table.extend(&layout, Check::Subgroup, &bytes).unwrap();
            assert_eq!(table.words(0..43), words, "{group}");
        }
        let indices: Vec<u32> = (0..500).map(|_| rng.u32(..43) | (rng.u32(..) & MINUS)).collect();
        let selections = [Selection::All, Selection::Indices(&indices), Selection::Indices(&indices[..1])];
        assert_eq!(vectors.sums(&selections), portable.sums(&selections), "{group}");
        let scalars: Vec<_> = (0..43).map(|_| [rng.u64(..), 0, 0, 0]).collect();
        assert_eq!(vectors.msm(&scalars), portable.msm(&scalars), "{group}");
        for _ in 0..4 {
            let (mut damaged, at) = (bytes[..11 * layout.size()].to_vec(), rng.usize(..11 * layout.size()));
            damaged[at] ^= 1 << rng.u8(..8);
            let [one, other] =
                [&mut portable, &mut vectors].map(|table| table.extend(&layout, Check::Subgroup, &damaged));
            assert_eq!(one, other, "{group}");
        }
    }
}
