//! Tables too long for a general oracle. Point i is (a + i d) G, so each answer is one multiple of G.

use crate::oracle::{bytes, oracle, random_scalar};
use crate::sums::{bit, random_indices, signed};
use fastrand::Rng;
use isofold::Device;
use isofold_curves::{Group, Point, Selection, progression};

fn check(device: &str, group: Group, len: usize) {
    let (device, oracle, rng) = (Device::open(device).unwrap(), oracle(group), &mut Rng::with_seed(22));
    // With these, the table has infinity, and many pairs and partial sums are equal or opposite.
    let (multiple, step) = (|i: usize| i as i64 - 1000, Point::generator(group));
    let table = progression(&device, &-step.times(&1000.into()), &step, len).unwrap();

    let [bits, reference] = [(); 2].map(|()| (0..len.div_ceil(8)).map(|_| rng.u8(..)).collect::<Vec<_>>());
    let under = |bits: &[u8]| (0..len).map(|i| bit(bits, i) * multiple(i)).sum::<i64>();
    let indices = random_indices(len / 2, len, rng);
    let committees: Vec<_> = indices.chunks(499).take(64).collect();
    let listed = |indices: &[u32]| indices.iter().map(|&index| signed(index, multiple)).sum();
    let mut cases = vec![
        (Selection::all(), (0..len).map(multiple).sum()),
        (Selection::bitmap(&bits), under(&bits)),
        (Selection::difference(&bits, &reference), under(&bits) - under(&reference)),
        (Selection::indices(&indices), listed(&indices)),
    ];
    cases.extend(committees.iter().map(|&committee| (Selection::indices(committee), listed(committee))));
    let sums = table.sums(&cases.iter().map(|case| case.0).collect::<Vec<_>>()).unwrap();
    for (number, (sum, (_, times))) in sums.into_iter().zip(cases).enumerate() {
        assert!(bytes(sum) == oracle.multiple(times), "selection {number} of {table:?}");
    }

    let common = random_scalar(rng);
    for skewed in [false, true] {
        let scalars: Vec<_> =
            (0..len).map(|_| if skewed && rng.u8(..10) > 0 { common } else { random_scalar(rng) }).collect();
        let wanted =
            oracle.combination(&(0..len).map(multiple).zip(scalars.iter().copied()).collect::<Vec<_>>());
        assert!(bytes(table.msm(&scalars).unwrap()) == wanted, "{table:?}, skewed: {skewed}");
    }
}

fn check_all(device: &str) {
    check(device, Group::Bls12_381G1, 1 << 22);
    Group::ALL[1..].iter().for_each(|&group| check(device, group, (1 << 17) + 3));
}

#[test]
fn forty_thousand_points() {
    check("cpu", Group::Bn254G1, 40_000);
}

#[test]
#[ignore = "takes minutes on a few cores"]
fn longest_on_the_processor() {
    check_all("cpu");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn longest_on_cuda() {
    check_all("cuda");
}

#[test]
#[ignore = "needs a GPU behind OpenCL"]
fn longest_on_a_portable_gpu() {
    check_all("opencl");
}
