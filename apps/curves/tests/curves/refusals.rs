//! Lengths, types and indices that do not fit.

use crate::oracle::Known;
use fastrand::Rng;
use isofold::{Device, ErrorKind};
use isofold_curves::{Group, Point, Result, Scalar, Selection, Table};

fn table(device: &Device) -> Table {
    Known::random(Group::Bls12_381G1, 17, &mut Rng::with_seed(1)).table(device)
}

#[track_caller]
pub fn refused<T: std::fmt::Debug>(result: Result<T>, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (ErrorKind::Input, message));
}

pub fn selections(devices: &[Device]) {
    for device in devices {
        let (table, indices) = (table(device), [3, 16, 17 | Selection::MINUS, 99]);
        let there = device.upload(&indices).unwrap();
        let past = "selection 1 has the index 17 at place 2, and the table has 17 points";
        for bad in
            [Selection::indices(&indices), Selection::indices(&there), Selection::members(&indices, &[0u8])]
        {
            refused(table.sums(&[Selection::all(), bad]), past);
        }
        let counted = |count: &[i64]| table.sum(Selection::counted(&there, &device.upload(count).unwrap()));
        assert_eq!(counted(&[2]), table.sum(Selection::indices(&indices[..2])));
        refused(counted(&[5]), "the count of selection 0 is 5, and its list has 4 indices");
        refused(counted(&[-1]), "the count of selection 0 is -1, and its list has 4 indices");
        refused(counted(&[1 << 32]), "the count of selection 0 is 4294967296, and its list has 4 indices");
        refused(counted(&[1, 1]), "the count of selection 0 must be one number, not 2");

        let short = device.upload(&[0u8; 2]).unwrap();
        refused(
            table.sum(Selection::bitmap(&short)),
            "the bitmap of selection 0 has 16 bits, too few for 17 points",
        );
        refused(
            table.sum(Selection::difference(&[0u32], &[0u8; 0])),
            "the reference bitmap of selection 0 has 0 bits, too few for 17 points",
        );
        refused(
            table.sum(Selection::members(&[0u32; 9], &[0u8])),
            "the bitmap of selection 0 has 8 bits, too few for 9 indices",
        );
        refused(
            table.sum(Selection::indices(&[0u64])),
            "the indices of selection 0 must be uint32, not uint64",
        );
        refused(
            table.sum(Selection::bitmap(&device.upload(&[true; 17]).unwrap())),
            "the bitmap of selection 0 must be uint8 or uint32 or uint64, not bool",
        );
        refused(
            table.sum(Selection::all().onto(&Point::generator(Group::Vesta))),
            "a point of Vesta was given where one of BLS12-381 G1 is needed",
        );
        assert_eq!(table.sums(&[]).unwrap(), []);
    }
}

pub fn scalars(devices: &[Device]) {
    for table in devices.iter().map(table) {
        refused(table.msm(&[Scalar::from(1); 16]), "there are 17 points and 16 scalars");
        refused(
            table.msm_montgomery(&[0u64; 17]),
            "136 bytes are not a whole number of scalars, which have 32 each",
        );
        // Bytes need not be aligned.
        let bytes = [&[0u8][..], &[[1; 32]; 17].concat()].concat();
        assert_eq!(table.msm(&bytes[1..]), table.msm(&[Scalar::from_le_bytes([1; 32]); 17]));
    }
}
