//! Single points, and what needs no particular device.

use crate::oracle::{bytes, oracle, random_scalar};
use crate::refusals::refused;
use isofold::Device;
use isofold_curves::{Check, Encoding, Error, Fault, Group, Point, Table, kzg};

pub fn unhex(text: &str) -> Vec<u8> {
    let digits = text.trim_start_matches("0x").as_bytes();
    digits.chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()).collect()
}

#[test]
fn the_group_law() {
    for &group in Group::ALL {
        let (oracle, g, scalar) =
            (oracle(group), Point::generator(group), random_scalar(&mut fastrand::Rng::with_seed(1)));
        assert_eq!(bytes(g), oracle.multiple(1), "{group}");
        assert_eq!(bytes((-g).times(&scalar)), oracle.combination(&[(-1, scalar)]), "{group}");
        assert!(g.times(&oracle.order()).is_infinity() && !g.is_infinity());
        let zero = Point::infinity(group);
        assert_eq!((-zero, Point::combine(group, &[]).unwrap()), (zero, zero));
        assert_eq!(
            bytes(Point::combine(group, &[g, g, zero, g, -g]).unwrap()),
            oracle.multiple(2),
            "{group}"
        );
    }
}

/// The generator of Pallas is (-1, 2). In Montgomery form, BN254's is R and 2R modulo p.
#[test]
fn encodings_that_arkworks_lacks() {
    let encoded = |point: Point, encoding| point.encode(encoding).unwrap();
    let (pallas, bn254) = (Point::generator(Group::Pallas), Point::generator(Group::Bn254G1));
    let x = "00000000ed302d991bf94c09fc984622000000000000000000000000000000";
    assert_eq!(encoded(pallas, Encoding::Zcash), unhex(&format!("{x}40")));
    assert_eq!(encoded(-pallas, Encoding::Zcash), unhex(&format!("{x}c0")));
    assert_eq!(encoded(Point::infinity(Group::Pallas), Encoding::Zcash), [0; 32]);
    assert_eq!(encoded(bn254, Encoding::Evm), unhex(&format!("{:064x}{:064x}", 1, 2)));
    assert_eq!(
        encoded(bn254, Encoding::Blst)[..32],
        unhex("9d0d8fc58d435dd33d0bc7f528eb780a2c4679786fa36e662fdf079ac1770a0e")
    );
}

#[test]
fn each_fault_of_the_bytes_is_named() {
    let group = Group::Bls12_381G1;
    let fault = |encoding, change: &dyn Fn(&mut [u8])| {
        let mut bytes = Point::generator(group).encode(encoding).unwrap();
        change(&mut bytes);
        let Err(Error::Point { index: 0, fault, .. }) =
            Point::decode_with(group, encoding, &bytes, Check::None)
        else {
            panic!()
        };
        fault
    };
    assert_eq!(fault(Encoding::Zcash, &|bytes| bytes[0] &= 0x7f), Fault::Flags);
    assert_eq!(fault(Encoding::Zcash, &|bytes| bytes[0] |= 0x40), Fault::Flags);
    assert_eq!(fault(Encoding::Zcash, &|bytes| bytes[0] |= 0x1f), Fault::NotReduced);
    assert_eq!(fault(Encoding::ZcashUncompressed, &|bytes| bytes[0] |= 0x20), Fault::Flags);
    assert_eq!(fault(Encoding::ZcashUncompressed, &|bytes| bytes.fill(0)), Fault::OffCurve);
    assert_eq!(fault(Encoding::Evm, &|bytes| bytes[64 + 15] = 1), Fault::Padding);
    assert_eq!(fault(Encoding::Blst, &|bytes| bytes[95] = 0x1b), Fault::NotReduced);
}

#[test]
fn wrong_lengths_and_groups_are_refused() {
    let (cpu, group) = (Device::open("cpu").unwrap(), Group::Bls12_381G1);
    refused(
        Point::decode(group, Encoding::Zcash, &[0; 96]),
        "a point of BLS12-381 G1 has 48 bytes as zcash, not 96",
    );
    refused(
        Table::decode(&cpu, group, Encoding::Evm, &[0; 129]),
        "129 bytes are not a whole number of points of BLS12-381 G1, which have 128 each as evm",
    );
    refused(
        Table::decode(&cpu, Group::Bls12_377G2, Encoding::Evm, &[]),
        "BLS12-377 G2 has no encoding evm; it has arkworks, arkworks-uncompressed, blst",
    );
    refused(
        Table::decode_with(&cpu, group, Encoding::Zcash, &[], Check::Keys),
        "there are no keys, and an aggregate needs at least one",
    );
    refused(
        Table::from_points(&cpu, group, &[]).unwrap().points(0..1),
        "there are no points 0..1 in a table of 0",
    );
}

#[test]
fn a_commitment_reverses_the_bits_of_each_index() {
    let (cpu, oracle) = (Device::open("cpu").unwrap(), oracle(Group::Bls12_381G1));
    let setup = |multiples: &[i64]| {
        kzg::Setup::new(
            &cpu,
            &multiples.iter().flat_map(|&times| oracle.compress(&oracle.multiple(times))).collect::<Vec<_>>(),
        )
    };
    let blob =
        |scalars: &[u64]| unhex(&scalars.iter().map(|scalar| format!("{scalar:064x}")).collect::<String>());
    let four = setup(&[1000, 100, 10, -1109]).unwrap();
    assert_eq!(bytes(four.commit(&blob(&[1, 2, 3, 0])).unwrap()), oracle.multiple(1320));
    assert_eq!(bytes(setup(&[1]).unwrap().commit(&blob(&[7])).unwrap()), oracle.multiple(7));
    refused(four.commit(&blob(&[1])), "the blob has 32 bytes, and a setup of 4 points needs 128");
    refused(
        four.commit(&[blob(&[1, 2, 3]), vec![0x74; 32]].concat()),
        "element 3 of the blob is not below the group's order",
    );
    refused(setup(&[1, 1, -1]), "a setup needs a power of two of points, not 3");
    refused(
        setup(&[1, 2]),
        "the setup's points do not add up to the generator, so they are not in Lagrange form",
    );
}

#[cfg(feature = "arkworks")]
#[test]
fn arkworks_types_come_and_go() {
    use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
    use isofold_curves::arkworks::{affine, group, point};

    fn check<C: SWCurveConfig>(own: Group) {
        assert_eq!(group::<C>().unwrap(), own);
        let origin = Affine::<C>::new_unchecked(Default::default(), Default::default());
        refused(point(&origin, Check::None), "point 0 is not on the curve");
        for (theirs, ours) in
            [(-C::GENERATOR, -Point::generator(own)), (Affine::identity(), Point::infinity(own))]
        {
            assert_eq!((point(&theirs, Check::Subgroup).unwrap(), affine(&ours).unwrap()), (ours, theirs));
        }
    }
    check::<ark_bls12_381::g2::Config>(Group::Bls12_381G2);
    check::<ark_bn254::g1::Config>(Group::Bn254G1);
    check::<ark_bls12_377::g2::Config>(Group::Bls12_377G2);
    check::<ark_vesta::VestaConfig>(Group::Vesta);
    assert!(affine::<ark_pallas::PallasConfig>(&Point::generator(Group::Vesta)).is_err());
}

#[cfg(feature = "blst")]
#[test]
fn blst_types_come_and_go() {
    use isofold_curves::blst::{affine, point};

    let signature = blst::min_pk::SecretKey::key_gen(&[1; 32], &[]).unwrap().sign(b"message", b"domain", &[]);
    let ours = point(&blst::blst_p2_affine::from(signature), Check::Subgroup).unwrap();
    assert_eq!(ours.encode(Encoding::Zcash).unwrap(), signature.compress());
    assert_eq!(affine::<blst::blst_p2_affine>(&ours).unwrap(), signature.into());
    assert!(affine::<blst::blst_p1_affine>(&ours).is_err());
}
