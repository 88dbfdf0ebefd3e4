//! What only a long run shows: its resident memory, and what Ctrl-C leaves.

use crate::Folder;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::Duration;

/// Calls `done` with the text of one of the child's files in /proc, until it says so or the child ends.
pub fn watch(child: &mut Child, file: &str, mut done: impl FnMut(&str) -> bool) {
    let path = format!("/proc/{}/{file}", child.id());
    while child.try_wait().unwrap().is_none() && !done(&std::fs::read_to_string(&path).unwrap_or_default()) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The most resident memory that the child has before it ends.
pub fn peak_bytes(child: &mut Child) -> u64 {
    let mut peak = 0u64;
    watch(child, "status", |status| {
        let kib = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        peak = peak.max(kib.map_or(0, |kib| kib.parse().unwrap()));
        false
    });
    peak << 10
}

/// A folder with `a.npy`, of 4,096 rows of float32. The zeros are a hole, so they take no room on disk.
fn with_zeros(columns: u64) -> Folder {
    let folder = Folder::new();
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': (4096, {columns}), }}");
    folder.write("a.npy", [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<117}\n").as_bytes()].concat());
    let file = std::fs::File::options().write(true).open(folder.path("a.npy")).unwrap();
    file.set_len(128 + 4 * 4096 * columns).unwrap();
    folder
}

#[test]
fn a_loop_holds_its_two_buffers_and_one_copy() {
    const GRID: u64 = 128 << 20;
    let folder = with_zeros(8192);
    let mut command =
        folder.command(&["iterate", "a = a[0,1] + 1", "a.npy", "--max-iter", "2", "-o", "b.npy"]);
    let mut child = command.args(["--device", "cpu", "--threads", "2"]).spawn().unwrap();
    let peak = peak_bytes(&mut child);
    assert!(child.wait().unwrap().success());
    assert!((GRID..4 * GRID).contains(&peak), "it held {peak} bytes");
}

#[test]
fn memory_stays_bounded_for_a_large_file() {
    let folder = with_zeros(32768);
    for expression in ["sum((a - mean(a))**2)", "sum(a, axis=0)", "sum(a[1:].T)"] {
        let mut child = folder.command(&["eval", expression, "a.npy"]).spawn().unwrap();
        let peak = peak_bytes(&mut child);
        assert!(child.wait().unwrap().success());
        assert!((1..256_000_000).contains(&peak), "{expression} held {peak} bytes");
    }
}

#[test]
fn an_interrupt_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    folder.write("old.npy", "old");
    let endless = "sum(random((2e6, 1e7)), axis=1)";
    let mut child =
        folder.command(&["eval", endless, "--device", "cpu", "--out", "old.npy"]).spawn().unwrap();
    let own = folder.path("").canonicalize().unwrap();
    watch(&mut child, "maps", |maps| maps.contains(own.to_str().unwrap()));
    // A test that runs in the background has inherited a deafness to SIGINT; SIGTERM ends it in the same way.
    let signals = format!("kill -INT {0} && kill -TERM {0}", child.id());
    assert!(Command::new("sh").args(["-c", &signals]).status().unwrap().success());
    assert!(child.wait().unwrap().signal().is_some());
    assert_eq!(folder.text("old.npy"), "old");
    assert_eq!(folder.listing(), ["old.npy", "table.csv"]);
}
