//! Every mode gives the known multiple.

use super::*;

#[test]
fn bits_select_points() {
    let folder = ten_keys();
    folder.gives("sum keys.txt", &[55]);
    folder.gives("sum keys.txt --bits 0x0502 --bits 0x0000", &[1 + 3 + 10, 0]);
    folder.gives("sum keys.txt --bits 0x0502 --minus 0x0601", &[1 + 10 - 2 - 9]);
    folder.gives(&format!("sum keys.txt --bits 0x05060000 --onto {}", key(-100)), &[14 - 100]);
    folder.write("bits.ssz", [0x31, 0x06]);
    folder.gives("sum keys.txt --bits bits.ssz --bitlist", &[1 + 5 + 6 + 10]);
    assert_eq!(folder.curve("sum keys.txt --bits 0x0506").stderr, "", "a marker is no stray bit");
    for len in [2, 4, 9, 128] {
        let ones = "ff".repeat(len);
        let filled = folder.curve(&format!("sum keys.txt --bits 0x{ones} --minus 0x01fc{ones}"));
        assert!(filled.text().trim() == key(54) && filled.stderr.contains("bits from 10 up are ignored"));
    }
}

#[test]
fn indices_have_signs_and_repeats() {
    let folder = ten_keys();
    folder.write("signed.txt", "9\n9\n-0\n-4\n+2\n");
    folder.write("signed.json", "[9, 9, -0, -4, \"2\"]");
    folder.save("words.npy", &[9u32, 9, 1 << 31, 1 << 31 | 4, 2], &[5]);
    folder.save("wide.npy", &[9i64, 9, 1 << 31, 1 << 31 | 4, 2], &[5]);
    for file in ["signed.txt", "signed.json", "words.npy", "wide.npy"] {
        folder.gives(&format!("sum keys.txt --indices {file}"), &[20 - 1 - 5 + 3]);
    }
    folder.gives("sum keys.txt --indices signed.txt --bits 0x2d --bits 0x10", &[10 - 1 - 5, 3]);
    folder.gives("sum keys.txt --indices signed.txt --bits 0x01 --minus 0x04", &[10 + 1]);
    folder.save("none.npy", &[0f64; 0], &[0]);
    folder.gives("sum keys.txt --indices none.npy", &[0]);
    folder.write("lists.json", "[[0, 1], [], [9]]");
    folder.gives("sum keys.txt --indices lists.json", &[3, 0, 10]);
    folder.gives("sum keys.txt --indices lists.json:2", &[10]);
}

#[test]
fn partial_sums_combine_through_a_pipe() {
    let folder = ten_keys();
    let parts = folder.curve("sum keys.txt --bits 0xff00 --bits 0x0003");
    let report =
        folder.pipe(parts.text().as_bytes(), &["curve", "sum", "-", "--json", "--device", "cpu"]).json();
    let want = json!({
        "device": "cpu", "curve": "bls12-381", "group": "g1", "encoding": "zcash", "check": "subgroup",
        "source": "standard input", "count": 2, "point": key(55), "points": [key(55)],
    });
    assert_eq!(report, want);
}

#[test]
fn scalars_have_every_form() {
    let (folder, scalars) = (ten_keys(), (0..10u64).map(|i| 1000 * i + 7));
    let want = (1..).zip(scalars.clone()).map(|(secret, scalar)| secret * scalar as i64).sum();
    let big = scalars.clone().flat_map(|scalar| [0, 0, 0, scalar]).flat_map(u64::to_be_bytes);
    let little = scalars.clone().flat_map(|scalar| [scalar, 0, 0, 0]);
    folder.write("short", lines(scalars.clone().map(|scalar| format!("{scalar:#x}"))));
    folder.write("bare", lines(scalars.clone().map(|scalar| format!("{scalar:064X}"))));
    folder.write_json("numbers", scalars.collect());
    folder.write("packed", Vec::from_iter(big));
    folder.write("vector", Vec::from_iter([10].into_iter().chain(little).flat_map(u64::to_le_bytes)));
    for file in ["short", "bare", "numbers", "packed", "vector"] {
        folder.gives(&format!("msm keys.txt {file}"), &[want]);
    }
    folder.gives(&format!("msm keys.txt short --onto {}", key(5)), &[want + 5]);
}

/// More points than the longest slice has.
fn check_long_file(device: &str) {
    const COUNT: i64 = (1 << 18) + 237;
    let (folder, mut random, group) = (Folder::new(), fastrand::Rng::with_seed(1), Group::Bn254G1);
    let mut bytes = packed(group, Encoding::Evm, COUNT as usize);
    folder.write("points", &bytes);
    let run = |words: &str| folder.curve(&format!("{words} --curve bn254 --device {device}"));
    let gives = |words, factor| assert_eq!(run(words).text().trim(), multiple(group, Encoding::Evm, factor));

    let bits: Vec<u8> = (0..=COUNT / 8).map(|_| random.u8(..)).collect();
    folder.write("bits", &bits);
    gives(
        "sum points --bits bits",
        (0..COUNT).map(|i| (i + 1) * i64::from(bits[i as usize / 8] >> (i % 8) & 1)).sum(),
    );
    let indices = Vec::from_iter((0..5000).map(|_| random.i64(1 - COUNT..COUNT)).chain([COUNT - 1, 1 << 16]));
    folder.write("indices", lines(&indices));
    gives("sum points --indices indices", indices.iter().map(|&i| if i < 0 { i - 1 } else { i + 1 }).sum());
    folder.write("scalars", lines((0..COUNT).map(|i| format!("{:#x}", i % 7))));
    gives("msm points scalars", (0..COUNT).map(|i| (i + 1) * (i % 7)).sum());

    *bytes.last_mut().unwrap() ^= 1;
    folder.write("points", &bytes);
    let place = format!("byte {}: point {} is not on the curve", 64 * (COUNT - 1), COUNT - 1);
    run("convert points --to blst").fails(2, &[&place]);
}

#[test]
fn a_long_file_passes_in_slices() {
    check_long_file("cpu");
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_long_file_passes_through_cuda() {
    check_long_file("cuda");
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_and_every_other_device_agree() {
    let report = ten_keys().curve("sum keys.txt --bits 0x0502 --device all --json").json();
    let devices = report["devices"].as_array().unwrap();
    assert!(devices.iter().any(|device| device["id"] == "opencl:0"), "{report}");
    assert!(devices.iter().all(|device| device["same"] == true) && report["point"] == key(14), "{report}");
}
