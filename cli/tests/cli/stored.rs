//! Files that an earlier release wrote still open, and those of a later one are refused.

use crate::Folder;
use isofold::DType;
use isofold_files::Output;
use serde_json::json;

/// Two sweeps of this, from `u = _k = arange(3)` in float32 and `t = 1`, with `--boundary wrap`, gave the frozen checkpoint.
const STEP: &str = "t += 1; g = u + _k; u = t * g";

#[test]
fn a_checkpoint_of_version_1_goes_on() {
    let folder = Folder::new();
    folder.write("old.npz", include_bytes!("../stored/checkpoint-1.npz"));
    let outcome = folder.iterate(&[STEP, "--resume", "old.npz", "--max-iter", "3", "-o", "u=u.npy"]);
    assert_eq!(outcome.json()["iterations"], 3);
    // It would be float64 if `t` had come back as an array.
    assert_eq!(folder.load("u.npy")[0], ("u".into(), DType::F32, vec![0.0, 64.0, 128.0]));
    let other = folder.iterate(&[STEP, "--resume", "old.npz", "--max-iter", "3", "--boundary", "mirror"]);
    assert!(other.stderr.contains("had the boundary wrap"), "{}", other.stderr);
}

#[test]
fn a_checkpoint_says_its_version_and_a_later_one_is_refused() {
    let folder = Folder::new();
    folder.iterate(&["u += 1", "--init", "u = arange(2)", "--checkpoint", "own.npz"]).json();
    assert!(folder.load("own.npz").contains(&("_version".into(), DType::U64, vec![1.0])));

    let mut later = Output::create(folder.path("later.npz"), &[("_version", DType::U64, [0; 0])]).unwrap();
    later.buffers()[0].copy_from_slice(&2u64.to_le_bytes());
    later.commit().unwrap();
    folder.iterate(&["u += 1", "--resume", "later.npz"]).fails(2, &["later.npz", "version 2", "upgrade"]);
}

#[test]
fn a_source_may_have_the_name_of_a_checkpoints_own_key() {
    let folder = Folder::new();
    for name in ["_version", "_sweeps", "_boundary", "_number_x", "_temporary_x", "_array_x"] {
        let (step, init) = (format!("{name} += 1"), format!("{name} = arange(2)"));
        folder.iterate(&[&step, "--init", &init, "--checkpoint", "k.npz"]).json();
        let outcome = folder.iterate(&[&step, "--resume", "k.npz", "--max-iter", "3"]);
        assert_eq!(outcome.values(), json!([[3, 4]]), "{name}");
    }
}
