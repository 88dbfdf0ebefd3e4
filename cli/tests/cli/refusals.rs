//! Bad input exits with status 2, a missing device with 1, and both name the cause.

use crate::Folder;

#[test]
fn a_mistyped_first_value_is_not_taken_for_a_title() {
    let folder = Folder::new();
    folder.write("one.csv", "1.5x\n2.5\n3.5\n");
    folder.eval(&["sum(x)", "x=one.csv"]).fails(2, &["one.csv", "row 1", "\"1.5x\"", "--header 1"]);
    assert_eq!(folder.eval(&["sum(x)", "x=one.csv", "--header", "1"]).values()[0], 6.0);
}

#[test]
fn a_bad_expression_is_shown() {
    let folder = Folder::new();
    let deep = format!("{}y{}", "(".repeat(5000), ")".repeat(5000));
    let cases: [(&str, &[&str]); 8] = [
        ("sum(y * / 2)", &["\n  sum(y * / 2)\n          ^\n"]),
        ("sum(sigam)", &["unknown name `sigam`", "did you mean `sigma`?"]),
        ("summ(y)", &["did you mean `sum`?"]),
        ("y + ones((2, 4))", &["(3,)", "(2, 4)"]),
        (&deep, &["nests more than 100 deep"]),
        ("", &["expected a value"]),
        ("@missing.txt", &["missing.txt"]),
        ("--explian", &["unknown option --explian"]),
    ];
    for (expression, causes) in cases {
        folder.eval(&[expression, "table.csv"]).fails(2, causes);
    }
}

#[test]
fn a_bad_source_is_named() {
    let folder = Folder::new();
    folder.write("bad.csv", "x,y\n1,2\n3,4\n5..0,6\n");
    for name in ["cut.npy", "cut.npz"] {
        folder.save(name, &[1.0; 100], &[100]);
        folder.write(name, &std::fs::read(folder.path(name)).unwrap()[..500]);
    }
    let cases: [(&[&str], &[&str]); 12] = [
        (&["bad.csv"], &["bad.csv", "row 4", "\"5..0\""]),
        (&["x=cut.npy"], &["cut.npy", "truncated"]),
        (&["x=cut.npz"], &["cut.npz", "truncated"]),
        (&["x=table.csv:site"], &["row 2", "\"north\""]),
        (&["x=table.csv:modle"], &["did you mean \"model\"?"]),
        (&["x=table.csv"], &["has 4 columns"]),
        (&["x=missing.npy"], &["missing.npy: no such file"]),
        (&["x=1,5"], &["not a number"]),
        (&["1.5"], &["x=1.5"]),
        (&["."], &["folder", "u=."]),
        (&["x=-"], &["standard input", "empty"]),
        (&["x=1", "x=2"], &["`x` is bound twice, by x=1 and by x=2"]),
    ];
    for (sources, causes) in cases {
        folder.eval(&[&["sum(x)"], sources].concat()).fails(2, causes);
    }
    folder.eval(&["sum(y)", "table.csv", "bad.csv"]).fails(2, &["by table.csv and by bad.csv"]);
}

#[test]
fn a_bad_flag_is_named() {
    let folder = Folder::new();
    for [flag, value] in [["--device", "tpu"], ["--threads", "0"], ["--decimal", "x"], ["--delimiter", "!"]] {
        folder.eval(&["1", flag, value]).fails(2, &[value]);
    }
    folder.run(&[]).fails(2, &["Usage"]);
    folder.run(&["bench", "nothing"]).fails(2, &["engine"]);
}

#[test]
fn nothing_stands_in_for_a_missing_device() {
    let folder = Folder::new();
    let foreign = if cfg!(target_arch = "aarch64") { "cpu:avx2" } else { "cpu:neon" };
    for (device, cause) in [("cuda:99", "cuda"), ("opencl:99", "opencl"), (foreign, foreign)] {
        for command in [&["eval", "1"][..], &["devices"], &["bench"], &["example", "eval"]] {
            folder.run(&[command, &["--device", device]].concat()).fails(1, &[cause]);
        }
    }
}

#[test]
fn counts_have_one_spelling_and_one_complaint() {
    let folder = Folder::new();
    let grid = folder.iterate(&["u = position(u)", "u=0", "--shape", "1e3,2^1", "--threads", "1e0"]).json();
    assert_eq!(grid["results"][0]["shape"], serde_json::json!([1000, 2]));
    for (words, cause) in [
        ("eval 1 --threads 0", "at least 1"),
        ("eval 1 --workers 0", "at least 1"),
        ("musr fit a.msr -u 0", "at least 1"),
        ("musr export a.bin -o a.csv --packing 0", "at least 1"),
        ("musr simulate a.msr --bins 1.5", "such as 500 or 1e6"),
        ("spectrometer -n 8 -a 8 --tcal 2,3,4", "one temperature, or two"),
    ] {
        folder.run(&Vec::from_iter(words.split(' '))).fails(2, &[cause]);
    }
}
