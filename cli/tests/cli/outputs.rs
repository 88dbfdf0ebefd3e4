//! Which result goes to which file, and what a failure leaves.

use crate::Folder;
use isofold::DType::{F64, I64};

#[test]
fn files_take_each_result_or_each_array() {
    let folder = Folder::new();
    let report = folder.eval(&["sum(y), 2 * y", "table.csv", "--out", "a.npy", "--out", "b.npy"]).json();
    assert_eq!(report["results"][1]["file"], "b.npy");
    assert_eq!((&folder.load("a.npy")[0].2, &folder.load("b.npy")[0].2), (&vec![5.5], &vec![2.0, 5.0, 4.0]));

    folder.eval(&["sum(y), 3 * y, max(y)", "table.csv", "--out", "a.npy"]).json();
    assert_eq!(folder.load("a.npy")[0].2, [3.0, 7.5, 6.0]);
}

#[test]
fn one_npz_or_csv_takes_them_all() {
    let folder = Folder::new();
    folder.eval(&["n = size(y); n, 2 * y, n", "table.csv", "--out", "all.npz"]).json();
    let want = [("n", I64, vec![3.0]), ("arr_1", F64, vec![2.0, 5.0, 4.0]), ("arr_2", I64, vec![3.0])];
    assert_eq!(folder.load("all.npz"), want.map(|(name, dtype, values)| (name.to_owned(), dtype, values)));

    folder.eval(&["d = y - model; y, d", "table.csv", "--out", "all.csv"]).json();
    assert_eq!(folder.text("all.csv"), "y,d\n1.0,-0.5\n2.5,0.5\n2.0,-1.0\n");
    folder.eval(&["low, high = min(y), max(y)", "table.csv", "--out", "all.csv"]).json();
    assert_eq!(folder.text("all.csv"), "low,high\n1.0,2.5\n");
}

#[test]
fn a_label_picks_a_result() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("n=1")).unwrap();
    let outs = ["--out", "sum(y,axis=0)=s.npy", "--out", "n=1/rest.npy", "--out", "model=a=b.npy"];
    folder.eval(&[&["y, model, sum(y, axis=0)", "table.csv"], &outs[..]].concat()).json();
    assert_eq!(folder.load("s.npy")[0].2, [5.5]);
    assert_eq!(folder.load("n=1/rest.npy")[0].2, [1.0, 2.5, 2.0]);
    assert_eq!(folder.load("a=b.npy")[0].2, [1.5, 2.0, 3.0]);
}

#[test]
fn a_mapped_input_may_be_the_output() {
    let folder = Folder::new();
    let mut elements: Vec<f64> = (0..1_200_000).map(f64::from).collect();
    folder.save("a.npy", &elements, &[elements.len()]);
    folder.eval(&["a[::-1]", "a.npy", "--out", "a.npy"]).json();
    elements.reverse();
    assert!(folder.load("a.npy")[0].2 == elements);
}

#[test]
fn a_failure_changes_no_file() {
    let folder = Folder::new();
    folder.write("old.npy", "old");
    let cases: [(&[&str], &str); 11] = [
        (&["y +"], "expected a value"),
        (&["take(y, arange(4))"], "out of"),
        (&["take(y, arange(4))", "--device", "all"], "out of"),
        (&["y, model"], "names 1 file, but the expression has 2 results"),
        (&["histogram(y, 3)"], "the counts and the edges"),
        (&["y", "--out", "new.npy"], "names 2 files, but the expression has 1 result"),
        (&["y, model", "--out", "./old.npy"], "are the same file"),
        (&["y, model", "--out", "new.txt"], "must end in"),
        (&["y, model", "--out", "missing/new.npy"], "cannot write in missing"),
        (&["y, model", "--out", "z=new.npy"], "no result is named `z`"),
        (&["y, ones((2, 2, 2))", "--out", "new.csv"], "(2, 2, 2)"),
    ];
    for (arguments, cause) in cases {
        folder.eval(&[&["--out", "old.npy"], arguments, &["table.csv"]].concat()).fails(2, &[cause]);
        assert_eq!(folder.text("old.npy"), "old");
        assert_eq!(folder.listing(), ["old.npy", "table.csv"]);
    }
}

#[test]
#[cfg(unix)]
fn a_result_that_no_disk_holds_is_refused_before_any_work() {
    let folder = Folder::new();
    folder.eval(&["arange(2**48)"]).fails(1, &["(281474976710656,)", "no space left"]);
    folder.eval(&["arange(2**48)", "--out", "a.npy"]).fails(1, &["a.npy", "no space left"]);
}
