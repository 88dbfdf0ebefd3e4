//! The public vectors and mainnet data in the folder that `ISOFOLD_CURVES_REFERENCE` names.

use crate::points::unhex;
use isofold::{Device, ErrorKind};
use isofold_curves::evm::Precompile;
use isofold_curves::{Check, Encoding, Group, Point, Scalar, Selection, Table, kzg};
use serde_json::Value;
use std::path::PathBuf;

fn read(name: &str) -> Vec<u8> {
    let folder =
        PathBuf::from(std::env::var_os("ISOFOLD_CURVES_REFERENCE").expect("ISOFOLD_CURVES_REFERENCE"));
    std::fs::read(folder.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn text(name: &str) -> String {
    String::from_utf8(read(name)).unwrap()
}

fn json(name: &str) -> Value {
    serde_json::from_slice(&read(name)).unwrap()
}

fn hex(value: &Value) -> Vec<u8> {
    unhex(value.as_str().unwrap())
}

fn precompiles(device: &Device) {
    let mut files = vec![
        ("eip196/bn256Add".into(), Precompile::Bn254Add),
        ("eip196/bn256ScalarMul".into(), Precompile::Bn254Mul),
    ];
    for (group, add, msm) in
        [("G1", Precompile::G1Add, Precompile::G1Msm), ("G2", Precompile::G2Add, Precompile::G2Msm)]
    {
        let kinds = [("add", add), ("fail-add", add), ("mul", msm), ("msm", msm), ("fail-msm", msm)];
        files.extend(kinds.map(|(kind, contract)| (format!("eip2537/{kind}_{group}_bls"), contract)));
    }
    files.push(("eip2537/msm_G2_geth".into(), Precompile::G2Msm));
    for (file, contract) in files {
        let cases = json(&format!("{file}.json"));
        assert!(cases.as_array().unwrap().len() >= 5);
        for case in cases.as_array().unwrap() {
            let wanted = case.get("Expected").map(hex).ok_or(ErrorKind::Input);
            assert_eq!(
                contract.call(device, &hex(&case["Input"])).map_err(|error| error.kind()),
                wanted,
                "{file}: {}",
                case["Name"]
            );
        }
    }
}

fn commitments(device: &Device) {
    let lagrange: Vec<_> = text("kzg/trusted_setup.txt").lines().skip(2).take(4096).flat_map(unhex).collect();
    let setup = kzg::Setup::new(device, &lagrange).unwrap();
    for name in ["valid_blob_3", "valid_blob_5", "invalid_blob_1"] {
        let case = text(&format!("kzg/{name}.yaml"));
        let quoted: Vec<_> = case.split('\'').skip(1).step_by(2).map(unhex).collect();
        let commitment = setup.commit(&quoted[0]).and_then(|point| point.encode(Encoding::Zcash));
        let wanted =
            quoted.get(1).cloned().ok_or("element 2111 of the blob is not below the group's order".into());
        assert_eq!(commitment.map_err(|error| error.to_string()), wanted, "{name}");
    }
}

fn sync_committee(device: &Device) {
    let (period, update) =
        (json("sync_committee/mainnet_period_865.json"), json("sync_committee/light_client_update_864.json"));
    for committee in [&period, &update[0]["data"]["next_sync_committee"]] {
        let keys: Vec<_> = committee["pubkeys"].as_array().unwrap().iter().flat_map(hex).collect();
        let table =
            Table::decode_with(device, Group::Bls12_381G1, Encoding::Zcash, &keys, Check::Keys).unwrap();
        let (total, bits) = (table.sum(Selection::all()).unwrap(), hex(&period["sync_committee_bits"]));
        assert_eq!(total.encode(Encoding::Zcash).unwrap(), hex(&committee["aggregate_pubkey"]));
        for sum in table
            .sums(&[Selection::bitmap(&bits), Selection::difference(&bits, &[!0u64; 8]).onto(&total)])
            .unwrap()
        {
            assert_eq!(sum.encode(Encoding::Zcash).unwrap(), hex(&period["participant_pubkey"]));
        }
    }
}

fn encodings(device: &Device) {
    for (group, name) in [(Group::Bls12_381G1, "g1"), (Group::Bls12_381G2, "g2")] {
        let multiples: Vec<_> = (0..256).map(|k| Point::generator(group).times(&k.into())).collect();
        for (encoding, form) in
            [(Encoding::Zcash, "compressed"), (Encoding::ZcashUncompressed, "uncompressed")]
        {
            let bytes = read(&format!("zcash/{name}_{form}.dat"));
            let table = Table::decode(device, group, encoding, &bytes).unwrap();
            assert_eq!(
                (table.points(0..256).unwrap(), table.encode(encoding).unwrap()),
                (multiples.clone(), bytes)
            );
        }
    }
    let rows = text("arkworks/encodings.txt");
    assert_eq!(rows.lines().count(), 19);
    for row in rows.lines().skip(1).map(|row| row.split(' ').collect::<Vec<_>>()) {
        let named = |group: &Group| group.to_string().to_lowercase().replace([' ', '-'], "_") == row[0];
        let group = Group::ALL.iter().copied().find(named).unwrap();
        let g = Point::generator(group);
        let point = [g, -g, Point::infinity(group)]
            [["G", "-G", "O"].iter().position(|&name| name == row[1]).unwrap()];
        for (encoding, bytes) in
            [(Encoding::Arkworks, unhex(row[2])), (Encoding::ArkworksUncompressed, unhex(row[3]))]
        {
            assert_eq!(
                Table::decode(device, group, encoding, &bytes).unwrap().points(0..1).unwrap(),
                [point]
            );
            assert_eq!(point.encode(encoding).unwrap(), bytes);
        }
    }
}

fn scalar_multiples(device: &Device) {
    for (group, file) in [
        (Group::Bls12_377G1, "BLS12_377_scalar_mul_G1_253bit"),
        (Group::Bls12_377G2, "BLS12_377_scalar_mul_G2_253bit"),
        (Group::Bn254G1, "BN254_Snarks_scalar_mul_G1_254bit"),
        (Group::Bn254G2, "BN254_Snarks_scalar_mul_G2_254bit"),
        (Group::Pallas, "Pallas_scalar_mul_G1_255bit"),
        (Group::Vesta, "Vesta_scalar_mul_G1_255bit"),
    ] {
        let number = |value: &Value, bytes: usize| -> Vec<u8> {
            unhex(&format!("{:0>1$}", &value.as_str().unwrap()[2..], 2 * bytes)).into_iter().rev().collect()
        };
        // The files have plain coordinates. As arkworks' bytes they lack only the flag for the sign, so this tries both.
        let point = |point: &Value| {
            let parts = ["x", "y"].into_iter().flat_map(|name| match group.degree() {
                1 => vec![&point[name]],
                _ => vec![&point[name]["c0"], &point[name]["c1"]],
            });
            let mut bytes: Vec<_> = parts.flat_map(|part| number(part, 8 * group.words())).collect();
            bytes.resize(Encoding::ArkworksUncompressed.size(group).unwrap(), 0);
            let flagged = [&bytes[..bytes.len() - 1], &[bytes[bytes.len() - 1] | 0x80]].concat();
            let read = |bytes| Table::decode(device, group, Encoding::ArkworksUncompressed, bytes);
            read(&bytes).or_else(|_| read(&flagged)).unwrap().points(0..1).unwrap()[0]
        };
        let file = json(&format!("scalar_mul/{file}.json"));
        let cases = file["vectors"].as_array().unwrap();
        let [given, wanted] =
            ["P", "Q"].map(|name| cases.iter().map(|case| point(&case[name])).collect::<Vec<_>>());
        let scalars: Vec<_> = cases
            .iter()
            .map(|case| Scalar::from_le_bytes(number(&case["scalar"], 32).try_into().unwrap()))
            .collect();
        let table = |points| Table::from_points(device, group, points).unwrap();
        for i in 0..40 {
            assert_eq!(table(&given[i..=i]).msm(&scalars[i..=i]).unwrap(), wanted[i]);
        }
        assert_eq!(table(&given).msm(&scalars).unwrap(), table(&wanted).sum(Selection::all()).unwrap());
    }
}

pub fn reference_data(devices: &[Device]) {
    for check in [precompiles, commitments, sync_committee, encodings, scalar_multiples] {
        devices.iter().for_each(check);
    }
}
