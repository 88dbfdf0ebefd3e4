//! Every mode of summing, against one multiple of the generator.

use crate::oracle::{BYTES, Known, bytes, oracle, random_scalar, strangers};
use fastrand::Rng;
use isofold::{Array, Device};
use isofold_curves::{Check, Group, Point, Scalar, Selection, Table};

pub fn random_bits(len: usize, rng: &mut Rng) -> Vec<u8> {
    let density = rng.u8(..5);
    let byte =
        |_| [0, !0, rng.u8(..) & rng.u8(..) & rng.u8(..), rng.u8(..), rng.u8(..)][usize::from(density)];
    (0..len.div_ceil(8)).map(byte).collect()
}

pub fn bit(bits: &[u8], index: usize) -> i64 {
    i64::from(bits[index / 8] >> (index % 8) & 1)
}

pub fn random_indices(count: usize, points: usize, rng: &mut Rng) -> Vec<u32> {
    (0..if points == 0 { 0 } else { count })
        .map(|_| rng.u32(..points as u32) | (rng.u32(..) & Selection::MINUS))
        .collect()
}

/// The point's multiple, with the index's sign.
pub fn signed(index: u32, multiple: impl Fn(usize) -> i64) -> i64 {
    multiple((index & !Selection::MINUS) as usize) * if index & Selection::MINUS == 0 { 1 } else { -1 }
}

fn check_modes(devices: &[Device], group: Group, len: usize, seed: u64) {
    let rng = &mut Rng::with_seed((seed << 32) + len as u64 * 8 + group as u64);
    let known = Known::random(group, len, rng);
    let (bits, reference) = (random_bits(len, rng), random_bits(len + 40, rng));
    let indices = random_indices(rng.usize(..2 * len + 2), len, rng);
    let (present, count) = (random_bits(indices.len(), rng), rng.usize(..=indices.len()));
    let earlier = Point::decode(group, BYTES, &oracle(group).multiple(-2)).unwrap();

    let under = |bits: &[u8]| (0..len).map(|i| bit(bits, i) * known.multiples[i]).sum::<i64>();
    let listed =
        |indices: &[u32]| indices.iter().map(|&index| signed(index, |i| known.multiples[i])).sum::<i64>();
    let members = (0..indices.len()).map(|i| bit(&present, i) * listed(&indices[i..=i])).sum();
    let difference = under(&bits) - under(&reference);
    let mut wanted = vec![
        known.multiples.iter().sum(),
        under(&bits),
        difference,
        difference - 2,
        listed(&indices),
        members,
    ];
    wanted.extend([
        under(&bits),
        difference,
        listed(&indices),
        listed(&indices[..count]),
        listed(&indices[..count]),
        0,
    ]);
    let small: Vec<_> = indices.chunks(rng.usize(1..40)).take(8).collect();
    wanted.extend(small.iter().map(|part| listed(part)));
    let wanted: Vec<_> = wanted.into_iter().map(|times| oracle(group).multiple(times)).collect();

    for device in devices {
        let table = known.table(&device.clone().with_tuning(seed));
        let (there_bits, there_indices) = (device.upload(&bits).unwrap(), device.upload(&indices).unwrap());
        let (here_count, there_count) =
            (Array::new(vec![count as u32], &[]).unwrap(), device.upload(&[count as i64]).unwrap());
        let mut selections = vec![
            Selection::all(),
            Selection::bitmap(&bits),
            Selection::difference(&bits, &reference),
            Selection::difference(&bits, &reference).onto(&earlier),
            Selection::indices(&indices),
            Selection::members(&indices, &present),
            Selection::bitmap(&there_bits),
            Selection::difference(&there_bits, &reference),
            Selection::indices(&there_indices),
            Selection::counted(&there_indices, &there_count),
            Selection::counted(&there_indices, &here_count),
            Selection::indices(&[0u32; 0]),
        ];
        selections.extend(small.iter().map(|&part| Selection::indices(part)));
        let together = table.sums(&selections).unwrap();
        assert_eq!(together.len(), wanted.len());
        for (number, (&sum, wanted)) in together.iter().zip(&wanted).enumerate() {
            assert!(bytes(sum) == *wanted, "selection {number} of {table:?}, seed {seed}");
        }
        for alone in [4, rng.usize(..selections.len())] {
            assert_eq!(
                table.sum(selections[alone]).unwrap(),
                together[alone],
                "selection {alone} of {table:?}, seed {seed}"
            );
        }
    }
}

pub fn every_mode(devices: &[Device]) {
    for seed in crate::seeds() {
        for &group in Group::ALL {
            for len in [0, 1, 2, 237, Rng::with_seed(seed).usize(300..700)] {
                check_modes(devices, group, len, seed);
            }
        }
    }
}

/// Round the sizes of vectors, words, groups of threads, batches, tasks and small tables.
pub fn every_length(devices: &[Device]) {
    for size in [8, 32, 64, 256, 512, 848, 1024, 1137, 1696, 2048, 4096, 1 << 15] {
        for len in size - 1..=size + 1 {
            check_modes(devices, Group::Bls12_381G1, len, 0);
        }
    }
}

fn random_scalars(len: usize, kind: u64, order: Scalar, rng: &mut Rng) -> Vec<Scalar> {
    let (same, [low, second, third, top]) = (random_scalar(rng), order.to_words());
    let edges = [
        [!0; 4],
        [low - 1, second, third, top],
        order.to_words(),
        [0, 0, 0, 1 << 63],
        [0x8000_8000_8000_8000; 4],
    ];
    let scalar = |_| match (kind % 6, rng.u8(..20)) {
        (0, _) | (3, 0) => random_scalar(rng),
        (1, _) => same,
        (2, _) => Scalar::from_words(edges[rng.usize(..edges.len())]),
        (3, _) => rng.u64(..2).into(),
        (4, _) => (rng.u64(..) >> (same.to_words()[0] % 64)).into(),
        _ => 0.into(),
    };
    (0..len).map(scalar).collect()
}

/// Scalars are random, identical, at the edges, mostly 0 and 1, short, or all 0.
pub fn multi_scalar_multiplication(devices: &[Device]) {
    for (seed, &group) in crate::seeds().flat_map(|seed| Group::ALL.iter().map(move |group| (seed, group))) {
        let (oracle, rng) = (oracle(group), &mut Rng::with_seed(seed * 8 + group as u64));
        let largest = if seed == 0 && group.degree() == 1 { 3000 } else { rng.usize(3..130) };
        for (kind, len) in (seed * 2 + group as u64..).zip([0, 1, 237, largest]) {
            let (known, scalars) =
                (Known::random(group, len, rng), random_scalars(len, kind, oracle.order(), rng));
            let wanted = oracle.combination(
                &known.multiples.iter().copied().zip(scalars.iter().copied()).collect::<Vec<_>>(),
            );
            let shifted: Vec<u64> =
                scalars.iter().flat_map(|&scalar| oracle.montgomery(scalar).to_words()).collect();
            for device in devices {
                let table = known.table(&device.clone().with_tuning(seed));
                assert!(bytes(table.msm(&scalars).unwrap()) == wanted, "{table:?}, seed {seed}, kind {kind}");
                if len <= 237 {
                    let sum = table.msm_montgomery(&device.upload(&shifted).unwrap()).unwrap();
                    assert!(bytes(sum) == wanted, "Montgomery, {table:?}, seed {seed}, kind {kind}");
                }
            }
        }
    }
}

/// Among these are points of order 2 and 3. Their multiples must be the integer ones.
pub fn outside_the_subgroup(devices: &[Device]) {
    let rng = &mut Rng::with_seed(3);
    for group in [Group::Bls12_381G1, Group::Bls12_377G1, Group::Bn254G2] {
        let (points, oracle) = (strangers(group), oracle(group));
        let terms: Vec<_> = points.iter().map(|point| (&point[..], random_scalar(rng))).collect();
        let scalars: Vec<_> = terms.iter().map(|term| term.1).collect();
        for device in devices {
            let table = Table::decode_with(device, group, BYTES, &points.concat(), Check::Curve).unwrap();
            assert!(bytes(table.msm(&scalars).unwrap()) == oracle.msm(&terms), "{table:?}");
            for (index, times) in (0..3).flat_map(|index| (1..8).map(move |times| (index, times))) {
                let sum = table.sum(Selection::indices(&vec![index as u32; times])).unwrap();
                assert!(
                    bytes(sum) == oracle.msm(&[(&points[index], (times as u64).into())]),
                    "{times} of point {index}, {table:?}"
                );
            }
        }
    }
}
