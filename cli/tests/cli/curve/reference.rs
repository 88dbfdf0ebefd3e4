//! The command on mainnet data and on other libraries' vectors.

use super::*;

fn check_reference(device: &str) {
    let root = std::env::var_os("ISOFOLD_CURVES_REFERENCE").expect("ISOFOLD_CURVES_REFERENCE");
    let (root, folder) = (std::path::PathBuf::from(root), Folder::new());
    let copy = |from: &str, name| folder.write(name, std::fs::read(root.join(from)).unwrap());
    let run = |words: &str| folder.curve(&format!("{words} --json --device {device}"));

    copy("sync_committee/mainnet_period_865.json", "period");
    copy("sync_committee/light_client_update_864.json", "update");
    let period: Value = serde_json::from_str(&folder.text("period")).unwrap();
    for file in ["period", "update"] {
        assert_eq!(run(&format!("sum {file}")).json()["point"], period["aggregate_pubkey"]);
        assert_eq!(run(&format!("sum {file} --bits period")).json()["point"], period["participant_pubkey"]);
    }

    copy("kzg/trusted_setup.txt", "setup");
    for case in ["valid_blob_3", "valid_blob_5"] {
        copy(&format!("kzg/{case}.yaml"), "blob");
        assert_eq!(
            run("commit setup blob").json()["point"],
            folder.text("blob").rsplit('\'').nth(1).unwrap()
        );
    }
    copy("kzg/invalid_blob_1.yaml", "blob");
    run("commit setup blob").fails(2, &["element 2111"]);

    // Record k is k times the generator.
    for (group, name) in [(G1, "g1"), (Group::Bls12_381G2, "g2")] {
        copy(&format!("zcash/{name}_compressed.dat"), "short");
        copy(&format!("zcash/{name}_uncompressed.dat"), "long");
        let sum = run(&format!("sum long --group {name}")).json();
        assert_eq!(sum["point"], multiple(group, Encoding::ZcashUncompressed, (0..256).sum()));
        run(&format!("convert short --group {name} --to zcash-uncompressed --out ours.dat")).json();
        assert!(
            std::fs::read(folder.path("ours.dat")).unwrap() == std::fs::read(folder.path("long")).unwrap()
        );
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_CURVES_REFERENCE"]
fn reference_data_on_the_processor() {
    check_reference("cpu");
}

#[test]
#[ignore = "needs an OpenCL device, and the reference data in ISOFOLD_CURVES_REFERENCE"]
fn reference_data_on_opencl() {
    check_reference("opencl");
}

#[test]
#[ignore = "needs a CUDA device, and the reference data in ISOFOLD_CURVES_REFERENCE"]
fn reference_data_on_cuda() {
    check_reference("cuda");
}
