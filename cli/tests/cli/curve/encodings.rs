//! Each group and encoding, in and out.

use super::*;

#[test]
fn every_encoding_is_written_and_recognised() {
    let folder = Folder::new();
    for &group in Group::ALL {
        let flags = format!("--curve {} --group g{}", group.curve(), group.degree());
        folder.write("start", packed(group, Encoding::Blst, 4));
        let known = Encoding::ALL.iter().filter(|encoding| encoding.size(group).is_some());
        for (&encoding, file) in
            known.flat_map(|encoding| ["a.txt", "a.json", "a.bin"].map(|file| (encoding, file)))
        {
            folder.curve(&format!("convert start --encoding blst --to {encoding} -o {file} {flags}")).text();
            let family = encoding.to_string().replace("-uncompressed", "");
            let sum = folder.curve(&format!("sum {file} --encoding {family} {flags}"));
            assert_eq!(sum.text().trim(), multiple(group, encoding, 10), "{group} {encoding} {file}");
        }
    }
}

#[test]
fn arkworks_bytes_with_no_count_must_show_their_form() {
    let (folder, group) = (Folder::new(), Group::Bn254G1);
    let sum = |name: &str| folder.curve(&format!("sum points --curve alt_bn128 --encoding {name}"));
    let compressed = [3, 4, 6, 8].map(|count| (Encoding::Arkworks, count));
    for (encoding, count) in compressed.into_iter().chain([(Encoding::ArkworksUncompressed, 1)]) {
        folder.write("points", packed(group, encoding, count));
        assert_eq!(sum("arkworks").text().trim(), multiple(group, encoding, (1..=count as i64).sum()));
    }
    folder.write("points", packed(group, Encoding::Arkworks, 2));
    sum("arkworks").fails(2, &["arkworks-compressed or arkworks-uncompressed"]);
    assert_eq!(sum("arkworks-compressed").text().trim(), multiple(group, Encoding::Arkworks, 3));

    let (group, sum) = (Group::Bls12_377G1, || folder.curve("sum points --curve bls12-377"));
    folder.write("points", packed(group, Encoding::Arkworks, 2));
    assert_eq!(sum().text().trim(), multiple(group, Encoding::Arkworks, 3));
    for change in 1..=8 {
        let mut bytes = packed(group, Encoding::ArkworksUncompressed, 1);
        bytes[48] ^= change;
        folder.write("points", bytes);
        sum().fails(2, &["bad uncompressed"]);
    }
}

#[test]
fn convert_spares_its_input_and_an_older_output() {
    let folder = ten_keys();
    let keys = folder.text("keys.txt");
    assert_eq!(folder.curve("convert keys.txt").text(), keys);
    folder.curve("convert keys.txt --to evm --out ./keys.txt").fails(2, &["would replace the input"]);
    folder.write("bad.txt", format!("{keys}0x8{}1\n", "0".repeat(94)));
    folder.curve("convert bad.txt --out keys.txt").fails(2, &["line 11: point 10 is not on the curve"]);
    assert_eq!(folder.text("keys.txt"), keys);
    assert_eq!(folder.listing(), ["bad.txt", "keys.txt", "table.csv"]);
}

#[test]
fn a_name_that_belies_its_hex_brings_a_warning() {
    let folder = ten_keys();
    let stderr = |words: &str| folder.curve(&format!("convert keys.txt --out {words}")).stderr;
    assert!(stderr("k.npy").contains("warning: k.npy gets lines of hex"));
    assert_eq!([stderr("k.hex"), stderr("k.ssz --format bytes")], ["", ""]);
}
