//! Each encoding both ways, and each way for a point to be bad.

use crate::oracle::{BYTES, oracle, strangers};
use fastrand::Rng;
use isofold::Device;
use isofold_curves::{Check, Encoding, Error, Fault, Group, Table};

fn good_points(group: Group) -> Vec<Vec<u8>> {
    (-9..=9).map(|times| oracle(group).multiple(times * 1001)).collect()
}

fn refusal(result: Result<Table, Error>) -> Option<(usize, Fault)> {
    match result {
        Ok(_) => None,
        Err(Error::Point { index, fault, .. }) => Some((index, fault)),
        Err(other) => panic!("{other}"),
    }
}

pub fn every_encoding(devices: &[Device]) {
    for &group in Group::ALL {
        let points = good_points(group);
        let (whole, compressed) =
            (points.concat(), points.iter().flat_map(|point| oracle(group).compress(point)));
        let table = Table::decode(&Device::open("cpu:scalar").unwrap(), group, BYTES, &whole).unwrap();
        assert_eq!(table.encode(Encoding::Arkworks).unwrap(), compressed.collect::<Vec<_>>(), "{group}");
        for (seed, &encoding) in (0..).zip(Encoding::ALL) {
            let Some(size) = encoding.size(group) else {
                assert!(table.encode(encoding).unwrap_err().to_string().contains("has no encoding"));
                continue;
            };
            let encoded = table.encode(encoding).unwrap();
            assert_eq!(encoded.len(), points.len() * size);
            for device in devices {
                let (start, rest) = encoded.split_at(7 * size);
                let mut read =
                    Table::decode(&device.clone().with_tuning(seed), group, encoding, start).unwrap();
                read.append(encoding, rest, Check::Subgroup).unwrap();
                assert!(read.encode(BYTES).unwrap() == whole, "{encoding}, {read:?}");
            }
        }
    }
}

pub fn bad_points(devices: &[Device]) {
    for (&group, seed) in Group::ALL.iter().zip([1, 0, 2].into_iter().cycle()) {
        let (good, strangers, oracle) = (good_points(group), strangers(group), oracle(group));
        assert_eq!(strangers.is_empty(), matches!(group, Group::Bn254G1 | Group::Pallas | Group::Vesta));
        let mut off_curve = good[0].clone();
        off_curve[good[0].len() * 3 / 4 + 2] ^= 1;
        let unreadable = vec![0xff; good[0].len()];
        for device in devices.iter().map(|device| device.clone().with_tuning(seed)) {
            let among = |bad: &[(usize, &[u8])], check| {
                let point = |i: usize| {
                    bad.iter().find(|(at, _)| *at == i).map_or(&good[i % good.len()][..], |bad| bad.1)
                };
                refusal(Table::decode_with(
                    &device,
                    group,
                    BYTES,
                    &(0..36).flat_map(point).copied().collect::<Vec<_>>(),
                    check,
                ))
            };
            assert_eq!(among(&[], Check::Keys), Some((9, Fault::Infinity)));
            assert_eq!(
                among(&[(34, &off_curve), (35, &unreadable)], Check::Curve),
                Some((34, Fault::OffCurve))
            );
            assert_eq!(among(&[(5, &unreadable), (6, &off_curve)], Check::Curve), Some((5, Fault::Flags)));
            assert_eq!(among(&[(5, &off_curve)], Check::None), None);
            for (number, stranger) in strangers.iter().enumerate() {
                let at = number % 9;
                assert_eq!(
                    among(&[(at, stranger), (at + 1, &off_curve)], Check::Curve),
                    Some((at + 1, Fault::OffCurve))
                );
                let few = [&good[..at], &[stranger.clone(), off_curve.clone()]].concat().concat();
                assert_eq!(
                    refusal(Table::decode(&device, group, BYTES, &few)),
                    Some((at, Fault::OutsideSubgroup)),
                    "{group}"
                );

                let read = |check| {
                    Table::decode_with(&device, group, Encoding::Arkworks, &oracle.compress(stranger), check)
                };
                assert_eq!(&read(Check::Curve).unwrap().encode(BYTES).unwrap(), stranger);
                assert_eq!(refusal(read(Check::Subgroup)), Some((0, Fault::OutsideSubgroup)), "{group}");
            }
            let mut table = Table::decode_with(&device, group, BYTES, &good.concat(), Check::None).unwrap();
            assert!(table.append(BYTES, &[&good[1][..], &off_curve].concat(), Check::Curve).is_err());
            assert_eq!(table.encode(BYTES).unwrap(), good.concat());
        }
    }
}

/// A point is read just if arkworks reads it and would write the same bytes.
pub fn damaged_bytes(devices: &[Device]) {
    for (seed, &group) in crate::seeds().flat_map(|seed| Group::ALL.iter().map(move |group| (seed, group))) {
        let (oracle, rng) = (oracle(group), &mut Rng::with_seed(seed * 8 + group as u64));
        let mut points = vec![oracle.multiple(0), oracle.multiple(rng.i64(..))];
        points.extend([-1, 0].into_iter().filter_map(|x| oracle.with_x(&[x, 0][..group.degree()])));
        for case in 0..40 {
            let (point, compressed) = (&points[rng.usize(..points.len())], case % 3 > 0);
            let (mut bytes, encoding) = if compressed {
                (oracle.compress(point), Encoding::Arkworks)
            } else {
                (point.clone(), BYTES)
            };
            let at = [0, bytes.len() - 1, rng.usize(..bytes.len())][rng.usize(..3)];
            bytes[at] ^= [0x80, 0x40, 0x20, rng.u8(..)][rng.usize(..4)];
            let wanted = oracle.canonical(&bytes, compressed);
            for device in devices {
                let read = Table::decode_with(device, group, encoding, &bytes, Check::Curve);
                assert_eq!(
                    read.ok().map(|table| table.encode(BYTES).unwrap()),
                    wanted,
                    "{group} on {}: {bytes:02x?}",
                    device.id()
                );
            }
        }
    }
}
