//! Generated replies in the shapes of the Beacon API, and KZG setups.

use super::*;

/// Validator i has the secret i + 1.
fn validators(indices: impl IntoIterator<Item = i64>) -> Value {
    let entry = |index: i64| {
        let validator = json!({"pubkey": key(index + 1), "withdrawal_credentials": to_hex(&[1; 32])});
        json!({"index": index.to_string(), "balance": "32000000000", "validator": validator})
    };
    json!({"finalized": true, "data": Vec::from_iter(indices.into_iter().map(entry))})
}

fn attestation(bits: &str, slot: &str, index: &str) -> Value {
    json!({"aggregation_bits": bits, "data": {"slot": slot, "index": index, "source": {"epoch": "1"}}})
}

fn with_committees() -> Folder {
    let folder = Folder::new();
    folder.write_json("all.json", validators(0..10));
    folder.write_json("some.json", validators([9, 2, 3, 4, 7]));
    let committees = json!([
        {"index": "1", "slot": "5", "validators": ["3", "7", "2"]},
        {"index": "2", "slot": "5", "validators": ["4", "9"]},
        {"index": "1", "slot": "6", "validators": ["0", "1", "5"]},
    ]);
    folder.write_json("committees.json", json!({"data": committees}));
    folder
}

#[test]
fn attestations_find_their_committees_and_validators() {
    let (folder, mut electra) = (with_committees(), attestation("0x36", "5", "0"));
    electra["committee_bits"] = "0x0600000000000000".into();
    let attestations = [attestation("0x06", "5", "2"), attestation("0x0d", "5", "1"), electra];
    let body = json!({"attestations": attestations, "sync_aggregate": {"sync_committee_bits": "0x0102"}});
    folder.write_json("block.json", json!({"data": {"message": {"slot": "7", "body": body}}}));
    for keys in ["all.json", "some.json"] {
        let words = format!("sum {keys} --indices committees.json --bits block.json:attestations");
        folder.gives(&words, &[10, 4 + 3, 8 + 3 + 10]);
        folder.gives(&format!("{words}.1"), &[4 + 3]);
    }
    folder.gives("sum all.json --bits block.json:sync_aggregate", &[1 + 10]);
    folder.curve("sum all.json --bits block.json").fails(2, &["attestations[].aggregation_bits", "FILE:KEY"]);
    folder.curve("sum all.json --bits block.json:attestations").fails(2, &["another committee"]);
    folder
        .curve("sum all.json --bits block.json:attestations.0")
        .fails(2, &["bitlist has 2 bits", "10 points"]);
    folder.write_json("late.json", json!({"data": attestation("0x0d", "8", "1")}));
    folder
        .curve("sum all.json --indices committees.json --bits late.json")
        .fails(2, &["committee 1 of slot 8"]);
}

#[test]
fn a_part_of_the_registry_keeps_its_indices() {
    let folder = with_committees();
    folder.gives("sum some.json --indices committees.json:data.1", &[5 + 10]);
    let missing = ["committees.json: data[2].validators[0]: validator 0 is not in some.json"];
    folder.curve("sum some.json --indices committees.json").fails(2, &missing);
    folder.curve("sum some.json --bits 0x01").fails(2, &["not numbered 0, 1, 2", "--indices"]);
}

#[test]
fn updates_are_never_run_together() {
    let folder = Folder::new();
    let update = |secrets: [i64; 2]| json!({"data": {"next_sync_committee": {"pubkeys": secrets.map(key), "aggregate_pubkey": key(99)}}});
    folder.write_json("updates.json", json!([update([1, 2]), update([3, 0])]));
    folder.curve("sum updates.json").fails(2, &["several lists", "FILE:[0]"]);
    folder.gives("sum updates.json:[0]", &[3]);
    folder.gives("sum updates.json:0.aggregate_pubkey", &[99]);
    folder.curve("sum updates.json:1").fails(2, &["pubkeys[1]: point 1 is the point at infinity"]);
    folder.gives("sum updates.json:1 --check subgroup", &[3]);
}

#[test]
fn setups_and_blobs_have_every_form() {
    // With the secret 7, the Lagrange points of the roots 1 and -1 are 4G and -3G.
    let (folder, lagrange, powers) = (Folder::new(), [4, -3].map(key), [1, 7].map(key));
    let g2 = [1, 7].map(|factor| multiple(Group::Bls12_381G2, Encoding::Zcash, factor));
    let old = format!("2\n2\n{}{}", lines(&lagrange), lines(&g2)).replace("0x", "");
    folder.write("old.txt", &old);
    folder.write("new.txt", old.clone() + &lines(&powers).replace("0x", ""));
    folder
        .write_json("setup.json", json!({"g1_monomial": powers, "g1_lagrange": lagrange, "g2_monomial": g2}));
    let bytes = |first: u64| [0, 0, 0, first, 0, 0, 0, 1].map(u64::to_be_bytes).concat();
    folder.write("blob", bytes(5));
    folder.write("blob.txt", lines(bytes(5).chunks(32).map(to_hex)));
    folder.write("blob.yaml", format!("input:\n  blob: '{}'\noutput: null\n", to_hex(&bytes(5))));
    for (setup, blob) in [("old.txt", "blob"), ("new.txt", "blob.txt"), ("setup.json", "blob.yaml")] {
        folder.gives(&format!("commit {setup} {blob}"), &[5 * 4 - 3]);
    }
    let sidecar = |first| json!({"index": "0", "blob": to_hex(&bytes(first)), "kzg_proof": key(1)});
    folder.write_json("sidecars.json", json!({"data": [sidecar(2), sidecar(3)]}));
    folder.gives("commit new.txt sidecars.json", &[5, 9]);
    folder.gives("sum new.txt:g1_monomial", &[8]);

    folder.curve("commit new.txt:g1_monomial blob").fails(2, &["not in Lagrange form"]);
    folder.write("cut.txt", lines(old.lines().take(5)));
    folder.curve("commit cut.txt blob").fails(2, &["cut.txt", "announces 2 points of G1 and 2 of G2"]);
    folder.write("blob", [0xff; 64]);
    folder.curve("commit new.txt blob").fails(2, &["blob: element 0", "not below"]);
    folder.write("blob", [0; 96]);
    folder.curve("commit new.txt blob").fails(2, &["96 bytes", "needs 64"]);
}
