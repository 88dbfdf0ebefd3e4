//! Folders and videos as sources: each frame is a job, in order, and one that fails loses no other.

use crate::Folder;
use serde_json::{Value, json};

const HEADER: &str = "YUV4MPEG2 W2 H1 F25:1 Cmono\n";

/// A video whose frames have two pixels each.
fn video(frames: &[&str]) -> String {
    frames.iter().fold(HEADER.into(), |video, frame| format!("{video}FRAME\n{frame}"))
}

fn each(report: &Value, key: &str) -> Value {
    report["frames"].as_array().unwrap().iter().map(|frame| frame[key].clone()).collect()
}

#[test]
fn frames_come_out_in_order_however_long_each_takes() {
    let frames: Vec<String> =
        (0..200u8).map(|frame| format!("{}a", (b'1' + frame % 7 * 9) as char)).collect();
    let frames: Vec<&str> = frames.iter().map(String::as_str).collect();
    let arguments =
        ["iterate", "u = u[0,1]; n += 1", "u=-", "n=0", "--boundary", "wrap", "--out", "-", "--json"];
    let more = ["--until", "n > 2 * int64(min(u))", "--workers", "5"];
    let outcome = Folder::new().pipe(video(&frames).as_bytes(), &[&arguments[..], &more].concat());
    let swapped: Vec<String> = frames.iter().map(|frame| frame.chars().rev().collect()).collect();
    assert_eq!(outcome.text(), video(&swapped.iter().map(String::as_str).collect::<Vec<_>>()));
    let report: Value = serde_json::from_str(&outcome.stderr).unwrap();
    let sweeps: Vec<u64> =
        frames.iter().map(|frame| 2 * u64::from(frame.bytes().min().unwrap()) + 1).collect();
    assert_eq!(each(&report, "iterations"), json!(sweeps));
    assert_eq!(
        [&report["iterations"], &report["converged"]],
        [&json!(sweeps.iter().sum::<u64>()), &json!(true)]
    );
}

#[test]
fn a_bad_image_loses_no_other() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("in")).unwrap();
    folder.save("in/a.png", &[1u8, 2, 3], &[1, 3]);
    folder.write("in/b.png", &std::fs::read(folder.path("in/a.png")).unwrap()[..40]);
    folder.save("in/c.npy", &[1u8, 2], &[2]);
    folder.save("in/d.pgm", &[1u8, 2, 3, 4], &[2, 2]);
    let outcome =
        folder.iterate(&["g = 2 * u; u = u[0,1]", "u=in", "--out", "out", "--out", "g=twice/*.npy"]);
    assert_eq!(each(&outcome.report(2), "iterations"), json!([1, null, null, 1]));
    assert_eq!(each(&outcome.report(2), "frame"), json!([0, 1, 2, 3]));
    for cause in ["in/b.png", "in/c.npy: the offset has too many axes", "2 of 4 frames failed"] {
        assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
    let written = ["out/a.png", "out/d.pgm", "twice/d.npy"].map(|file| folder.load(file).remove(0).2);
    assert_eq!(json!(written), json!([[2.0, 3.0, 3.0], [2.0, 2.0, 4.0, 4.0], [2.0, 4.0, 6.0, 8.0]]));
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 2);
}

#[test]
fn the_frames_before_a_truncated_one_are_kept_and_so_is_the_input() {
    let (folder, cut) = (Folder::new(), video(&["ab", "cd", "e"]));
    folder.write("cut.y4m", &cut);
    for out in ["new.y4m", "cut.y4m"] {
        let outcome = folder.iterate(&["u += 1", "u=cut.y4m", "--out", out]);
        assert_eq!(outcome.report(2)["done"], 2);
        assert!(
            outcome.stderr.contains("frame 3") && outcome.stderr.contains("truncated"),
            "{}",
            outcome.stderr
        );
    }
    assert_eq!([folder.text("new.y4m"), folder.text("cut.y4m")], [video(&["bc", "de"]), cut.clone()]);
    #[cfg(target_os = "linux")]
    {
        folder.shell("$0 iterate 'u += 1' u=- --out cut.y4m --json < cut.y4m").report(2);
        assert_eq!(folder.text("cut.y4m"), cut);
    }
}

#[test]
fn two_outputs_cannot_share_a_folders_files() {
    let folder = Folder::new();
    folder.write("a.y4m", video(&["ab"]));
    let outs = ["--out", "frames", "--out", "frames/*.png"];
    folder
        .iterate(&[&["u += 1; w = 255 - u", "u=a.y4m", "w=0"][..], &outs].concat())
        .fails(2, &["are the same"]);
}

#[test]
fn a_frame_that_does_not_converge_is_written() {
    let folder = Folder::new();
    folder.write("a.y4m", video(&["ab", "yz"]));
    let outcome =
        folder.iterate(&["u -= 1", "u=a.y4m", "--until", "min(u) < 97", "--max-iter", "3", "--out", "a.y4m"]);
    assert_eq!(each(&outcome.report(3), "stop"), json!(["converged", "limit"]));
    assert_eq!(folder.text("a.y4m"), video(&["`a", "vw"]));
}

#[test]
fn eval_takes_a_frame_of_each_stream() {
    let folder = Folder::new();
    folder.write("a.y4m", video(&["az", "bb"]));
    folder.write("b.y4m", video(&["cc", "aa"]));
    folder.write("short.y4m", video(&["cc"]));
    let report = folder.eval(&["min(a), maximum(a, b)", "a=a.y4m", "b=b.y4m", "--out", "c.y4m"]).json();
    assert_eq!(report["frames"][1]["results"][0]["value"], 98);
    assert_eq!(each(&report, "frame"), json!([0, 1]));
    assert_eq!(each(&report, "source"), json!(["a.y4m, frame 1", "a.y4m, frame 2"]));
    assert_eq!(folder.text("c.y4m"), video(&["cz", "bb"]));
    let table = folder.run(&["eval", "sum(a - b)", "a=a.y4m", "b=short.y4m"]);
    assert_eq!(table.status, Some(2));
    assert!(table.stdout.contains("a.y4m, frame 1      277\n"), "{}", table.stdout);
    assert!(table.stderr.contains("short.y4m ends after 1 frame, but a.y4m has more"), "{}", table.stderr);
}

#[test]
fn what_cannot_be_done_with_a_stream_is_refused() {
    let folder = Folder::new();
    folder.write("a.y4m", video(&["ab"]));
    let cases: [(&[&str], &str); 4] = [
        (&["a.y4m"], "as in u=a.y4m"),
        (&["u=a.y4m", "--plot", "r.svg"], "--plot is for one loop"),
        (&["u=a.y4m", "--out", "u.npy"], "a stream is written to"),
        (&["u=a.y4m", "--out", "b.y4m", "--out", "u=./b.y4m"], "are the same"),
    ];
    for (arguments, cause) in cases {
        folder.iterate(&[&["u = u[0,1]"], arguments].concat()).fails(2, &[cause]);
    }
    assert_eq!(folder.listing(), ["a.y4m", "table.csv"]);
}

#[test]
#[cfg(unix)]
fn a_signal_ends_the_wait_for_a_pipe_and_keeps_the_frames_so_far() {
    use std::io::{BufRead, BufReader, Write};
    let folder = Folder::new();
    let mut child = folder.command(&["iterate", "u += 1; sum(u)", "u=-", "--out", "a.y4m"]).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(video(&["ab", "cd"]).as_bytes()).unwrap();
    let mut rows = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(rows.nth(2).unwrap().unwrap().contains("frame 2"));
    folder.shell(&format!("kill -TERM {}", child.id())).text();
    assert!(!child.wait().unwrap().success());
    assert_eq!(folder.text("a.y4m"), video(&["bc", "de"]));
}
