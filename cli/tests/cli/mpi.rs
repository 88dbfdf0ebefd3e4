//! `--mpi` with real ranks, against one process.
//!
//! `ISOFOLD_TEST_MPIRUN` is the launcher with its flags; by default, `mpirun`. `ISOFOLD_TEST_DEVICE` is the ranks'
//! device; by default, `cpu`.

use crate::curve::{key, packed};
use crate::{Folder, Outcome};
use isofold_curves::{Encoding, Group};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

const RANKS: [usize; 4] = [1, 2, 3, 5];
const ISOFOLD: &str = env!("CARGO_BIN_EXE_isofold");

impl Folder {
    /// A hang ends as a failure.
    fn launcher(&self, words: &[&str]) -> Command {
        let launcher = std::env::var("ISOFOLD_TEST_MPIRUN").unwrap_or("mpirun".into());
        let mut command = self.program("timeout", &["-k", "5", "300"]);
        command.args(launcher.split_whitespace()).args(words).stdin(Stdio::null());
        command
    }

    fn launch(&self, words: &[&str]) -> Outcome {
        self.launcher(words).output().unwrap().into()
    }

    fn on_ranks(&self, count: usize, arguments: &[&str]) -> Outcome {
        let device = std::env::var("ISOFOLD_TEST_DEVICE").unwrap_or("cpu".into());
        self.launch(
            &[&["-n", &count.to_string(), ISOFOLD], arguments, &["--mpi", "--json", "--device", &device]]
                .concat(),
        )
    }

    /// Checks that any number of ranks gives the status, report and files of one process.
    fn agree(&self, counts: &[usize], arguments: &[&str], status: i32, files: &[&str]) -> Value {
        let take = |outcome: Outcome| {
            let mut report = outcome.report(status);
            let ranks = report.as_object_mut().unwrap().remove("ranks");
            ["device", "seconds", "resume"]
                .iter()
                .for_each(|key| _ = report.as_object_mut().unwrap().remove(*key));
            let bytes = files.iter().map(|file| {
                let bytes = std::fs::read(self.path(file)).unwrap();
                std::fs::remove_file(self.path(file)).map(|()| bytes).unwrap()
            });
            (report, ranks, bytes.collect::<Vec<_>>())
        };
        let (want, _, wanted_files) = take(self.run(&[arguments, &["--json"]].concat()));
        let listing = self.listing();
        for &count in counts {
            let (got, ranks, files) = take(self.on_ranks(count, arguments));
            assert_eq!(
                (&got, ranks, self.listing()),
                (&want, Some(json!(count)), listing.clone()),
                "{arguments:?}"
            );
            assert!(files == wanted_files, "a file differs on {count} ranks: {arguments:?}");
        }
        want
    }

    /// Writes values whose sum depends on its order.
    fn noise(&self, name: &str, shape: &[usize]) {
        let rng = &mut fastrand::Rng::with_seed(shape[0] as u64);
        self.save(
            name,
            &Vec::from_iter((0..shape.iter().product()).map(|_| (rng.f32() - 0.4) * 100.0)),
            shape,
        );
    }
}

#[test]
#[ignore = "needs MPI"]
fn reductions_and_files_have_the_bits_of_one_process() {
    let folder = Folder::new();
    folder.noise("x.npy", &[1500, 701]);
    let text = "z = (x - mean(x, axis=0)) / std(x); rows = sum(x, axis=1); counts = bincount(uint8(abs(x))); \
                sum(x), fsum(x), var(x.T), argmax(x), reduce(lambda a, b: a - b, x, 0), z, rows, counts";
    let outs = ["--out", "z=z.npy", "--out", "rows=rows.csv", "--out", "counts=counts.npz"];
    folder.agree(
        &RANKS,
        &[&["eval", text, "x=x.npy"], &outs[..]].concat(),
        0,
        &["z.npy", "rows.csv", "counts.npz"],
    );
}

#[test]
#[ignore = "needs MPI"]
fn there_may_be_more_ranks_than_tiles() {
    let folder = Folder::new();
    folder.noise("x.npy", &[4099]);
    // The loop makes the two tiles worth sharing.
    let text = "sum(loop(50, lambda n, s: sin(s) + x, x)), sum(((y - model) / sigma)**2)";
    let report = folder.agree(&RANKS, &["eval", text, "x=x.npy", "table.csv"], 0, &[]);
    assert_eq!(report["results"][1]["value"], 18.0);
    let step = [
        "iterate",
        "x = (x[-1] + x[2]) / 2; sum(x)",
        "x=x.npy",
        "--boundary",
        "wrap",
        "--max-iter",
        "7",
        "--out",
        "y.npy",
    ];
    folder.agree(&[5], &step, 0, &["y.npy"]);
}

#[test]
#[ignore = "needs MPI"]
fn a_loop_stops_at_the_same_sweep_and_can_be_resumed() {
    let folder = Folder::new();
    folder.noise("u.npy", &[201, 150]);
    let step = "u = (u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) / 4.5 + f";
    let common = ["--until", "norm(u - old(u)) < 0.5", "--boundary", "wrap,reflect", "--out", "v.npy"];
    let fresh =
        [&["iterate", step, "u=u.npy", "--init", "f = float32(random(u.shape, 3))"], &common[..]].concat();
    let report = folder.agree(&RANKS, &fresh, 0, &["v.npy"]);
    assert!(report["iterations"].as_u64().unwrap() > 20 && report["converged"] == true);

    let short = [
        &fresh[..],
        &["--max-iter", "10", "--snapshot", "s.npy", "--snapshot-every", "10", "--plot", "r.svg"],
    ]
    .concat();
    folder.agree(&[3], &short, 3, &["v.npy", "v.resume.npz", "s-000000.npy", "s-000010.npy", "r.svg"]);
    assert!(folder.on_ranks(2, &short).report(3)["resume"].as_str().unwrap().ends_with("--mpi"));
    let resumed =
        folder.on_ranks(5, &[&["iterate", step, "--resume", "v.resume.npz"], &common[..]].concat()).json();
    assert_eq!((&resumed["iterations"], &resumed["residual"]), (&report["iterations"], &report["residual"]));
}

#[test]
#[ignore = "needs MPI"]
fn packed_arrays_are_read_in_shares() {
    let folder = Folder::new();
    for sample in ["types.parquet", "new.h5"] {
        let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/../engine/files/tests/datasets/samples");
        std::fs::copy(format!("{samples}/{sample}"), folder.path(sample)).unwrap();
    }
    let text = "z = g.T / take(n, g % 7).T; nansum(n / 3), argmax(k), sum(g / 7, axis=0)[2], z";
    let sources = ["n=types.parquet:holed_int", "k=types.parquet:uint8", "g=new.h5:gzip"];
    folder.agree(&RANKS, &[&["eval", text, "--out", "z=z.npy"], &sources[..]].concat(), 0, &["z.npy"]);
    let step = ["iterate", "u = u[-1,0] + g + take(k, u % 5)", "u=new.h5:roomy", "--max-iter", "3"];
    let rest = ["--out", "u.npy", "--checkpoint", "c.npz"];
    folder.agree(&[3], &[&step, &sources[1..], &rest].concat(), 0, &["u.npy", "c.npz"]);
}

#[test]
#[ignore = "needs MPI"]
fn tables_of_text_are_read_in_shares() {
    let (folder, rng) = (Folder::new(), &mut fastrand::Rng::with_seed(1));
    let row = |row: usize| {
        let (x, late) = (rng.f64().to_string().replace('.', ","), if row == 7000 { "" } else { "3" });
        format!("{x};{late};{};\"a\r\n1;2;3;4\r\n\"\r\n", row % 7)
    };
    let text = format!("\u{feff}Run 7\r\n\r\nx;late;k;note\r\n{}", (0..9000).map(row).collect::<String>());
    folder.write("long.csv", &text);
    folder.write("grid.csv", "1,2,3\n4,5,6\n7,8,9.5\n");
    folder.write("edges.csv", "e\n0\n0.5\n1\n");
    let code = "z = x * take(x, k) + g[1, 2]; counts, _ = histogram(x, e); \
                sum(x), nansum(late), argmax(x), sum(k), sum(g, axis=0), counts, z";
    let words = ["eval", code, "long.csv", "g=grid.csv", "edges.csv", "--out", "z=z.npy"];
    folder.agree(&RANKS, &words, 0, &["z.npy"]);
    let step =
        ["iterate", "g = g[-1,0] + take(x, int64(g) % 5)", "g=grid.csv", "long.csv", "--max-iter", "3"];
    folder.agree(
        &[5],
        &[&step[..], &["--out", "g.npy", "--checkpoint", "c.npz"]].concat(),
        0,
        &["g.npy", "c.npz"],
    );

    folder.write("long.csv", text + "oops;1;1;\r\n");
    let warned = folder.on_ranks(3, &["eval", "nansum(late)", "long.csv"]).stderr;
    assert_eq!(
        warned.matches("1 empty or NA cell is read as nan, the first in row 21004").count(),
        1,
        "{warned}"
    );
    folder
        .on_ranks(3, &["eval", "sum(x)", "long.csv"])
        .ends(2, &["error: long.csv: row 27004, column \"x\""]);
}

#[test]
#[ignore = "needs MPI"]
fn a_narrow_table_is_shared_by_rows() {
    let folder = Folder::new();
    for (columns, cut) in [(200, "shared along each line"), (9000, "shared by lines")] {
        folder.noise("x.npy", &[1_800_000 / columns, columns]);
        let words = ["eval", "sum(x, axis=0)", "x=x.npy", "--out", "s.npy"];
        folder.agree(&[3], &words, 0, &["s.npy"]);
        let report = folder.on_ranks(3, &[&words[..], &["--explain"]].concat()).json().to_string();
        assert!(report.contains(cut), "{report}");
    }
}

#[test]
#[ignore = "needs MPI"]
fn curve_points_add_up() {
    let folder = Folder::new();
    folder.write("keys.bin", packed(Group::Bls12_381G1, Encoding::Zcash, 32));
    folder.write("scalars.txt", (1..=32).map(|scalar| format!("0x{scalar:064x}\n")).collect::<String>());
    folder.write("signed.txt", "31\n9\n9\n-0\n-20\n");
    let blobs = [1, 2, 3].map(|scalar| format!("0x{}", format!("{scalar:064x}").repeat(4)));
    folder.write("setup.txt", [2, 3, 4, -8].map(key).join("\n"));
    folder.write("blobs.json", json!({"data": blobs}).to_string());
    let onto = key(-100);
    let points = |counts, words: &[&str]| {
        folder.agree(counts, &[&["curve"], words].concat(), 0, &[])["points"].clone()
    };
    let sums =
        points(&RANKS, &["sum", "keys.bin", "--bits", "0xffffffff", "--bits", "0x01000180", "--onto", &onto]);
    assert_eq!(sums, json!([key(528 - 100), key(1 + 17 + 32 - 100)]));
    assert_eq!(points(&[3], &["sum", "keys.bin", "--indices", "signed.txt"]), json!([key(32 + 20 - 1 - 21)]));
    assert_eq!(points(&[3], &["msm", "keys.bin", "scalars.txt"]), json!([key(32 * 33 * 65 / 6)]));
    assert_eq!(points(&[2], &["commit", "setup.txt", "blobs.json"]), json!([1, 2, 3].map(key)));

    let mut spoilt = packed(Group::Bls12_381G1, Encoding::Zcash, 32);
    spoilt[48 * 30..48 * 31].fill(0xff);
    folder.write("spoilt.bin", spoilt);
    folder.on_ranks(3, &["curve", "sum", "spoilt.bin"]).ends(2, &["error: rank 2: spoilt.bin", "30"]);
}

#[test]
#[ignore = "needs MPI"]
fn a_stale_file_beside_the_points_is_found() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("stale")).unwrap();
    for (place, odd) in [("", 1), ("stale/", 2)] {
        let write = |name: &str, text: String| folder.write(&format!("{place}{name}"), text);
        let words = |count: usize| (0..count).map(move |at| if at == count / 2 { odd } else { 3 });
        write("keys.txt", (1..=32).map(key).collect::<Vec<_>>().join("\n"));
        write("setup.txt", [2, 3, 4, -8].map(key).join("\n"));
        write("scalars.txt", words(32).map(|word| format!("0x{word:064x}\n")).collect());
        write("blob.txt", words(4).map(|word| format!("0x{word:064x}\n")).collect());
        write("indices.txt", words(9).map(|word| format!("{word}\n")).collect());
        write("bits.txt", format!("0xff0{odd}ffff"));
    }
    for (arguments, cause) in [
        ("msm keys.txt scalars.txt", "scalars in scalars.txt"),
        ("commit setup.txt blob.txt", "blobs in blob.txt"),
        ("sum keys.txt --indices indices.txt", "indices in indices.txt"),
        ("sum keys.txt --bits bits.txt", "bits of --bits"),
        ("sum keys.txt --bits 0xffffffff --minus bits.txt", "--minus"),
    ] {
        let usual: Vec<&str> =
            [ISOFOLD, "curve"].into_iter().chain(arguments.split(' ')).chain(["--mpi"]).collect();
        let second = [":", "-n", "1", "sh", "-c", "cd stale; exec \"$0\" \"$@\""];
        folder
            .launch(&[&["-n", "1"], &usual[..], &second, &usual].concat())
            .ends(2, &["the ranks disagree", cause]);
    }
}

impl Outcome {
    /// Checks that the job has failed, and that one rank has said why.
    #[track_caller]
    fn ends(&self, status: i32, causes: &[&str]) {
        assert!(
            self.status == Some(status) && self.stderr.matches("error: ").count() == 1,
            "{:?}: {}",
            self.status,
            self.stderr
        );
        causes
            .iter()
            .for_each(|cause| assert!(self.stderr.contains(cause), "no {cause:?} in:\n{}", self.stderr));
    }
}

#[test]
#[ignore = "needs MPI"]
fn one_failure_ends_every_rank_with_its_message() {
    let folder = Folder::new();
    folder.noise("x.npy", &[300, 100]);
    folder.write("y.npy", "an earlier result");
    std::fs::create_dir(folder.path("elsewhere")).unwrap();
    // Ranks 0 and 1 start as they should, and rank 2 after a line of shell, with more arguments.
    let odd = |arguments: &[&str], shell: &str, more: &[&str]| {
        let (usual, line) =
            ([&[ISOFOLD], arguments, &["--mpi"]].concat(), format!("{shell}; exec \"$0\" \"$@\""));
        folder
            .launch(&[&["-n", "2"], &usual[..], &[":", "-n", "1", "sh", "-c", &line], &usual, more].concat())
    };
    let eval = ["eval", "x * 2", "x=x.npy", "--out", "y.npy"];
    odd(&eval, "cd elsewhere", &[]).ends(2, &["error: rank 2: x.npy: no such file"]);
    odd(&eval, "true", &["--device", "cuda:99"]).ends(1, &["error: rank 2: "]);
    odd(&eval, "true", &["k=1"]).ends(2, &["rank 0 has nothing more, but rank 2 has the argument `k=1`"]);
    folder.noise("elsewhere/x.npy", &[299, 100]);
    odd(&["iterate", "x = x[1,0]", "x=x.npy"], "cd elsewhere", &[])
        .ends(2, &["the ranks disagree", "(299, 100)"]);
    assert_eq!(folder.text("y.npy"), "an earlier result");

    folder
        .on_ranks(3, &["iterate", "x = x[1,0]", "x=x.npy", "--out", "missing/y.npy"])
        .ends(2, &["error: rank 0: missing/y.npy"]);
    folder.on_ranks(2, &["eval", "sum(x)", "x=-"]).ends(2, &["error: -: under --mpi", "not pipes"]);
    folder
        .on_ranks(2, &["iterate", "x = x / norm(x)", "x=x.npy"])
        .ends(2, &["error: ranks share only a step"]);
}

#[test]
#[ignore = "needs MPI"]
fn the_library_must_be_the_launchers() {
    let folder = Folder::new();
    let alone = |variable: &str, value: &str| -> Outcome {
        folder.command(&["eval", "1", "--mpi"]).env(variable, value).output().unwrap().into()
    };
    alone("ISOFOLD_MPI_LIBRARY", "/no/libmpi.so").fails(1, &["ISOFOLD_MPI_LIBRARY: /no/libmpi.so"]);
    alone("SLURM_STEP_NUM_TASKS", "4").fails(1, &["srun started 4 ranks", "sees 1"]);
}
