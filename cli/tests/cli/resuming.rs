//! A run that is interrupted, or meets its limit, goes on to the bits of an unbroken one.

use crate::{Folder, Outcome};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;

/// Two time levels, a plain number and a typed scalar change; `u.npy` is both read and replaced.
const DAMPED_WAVE: [&str; 15] = [
    "t += 0.1; u, p = 0.97 * (2*u - p) + c * (u[0,1] + u[0,-1] + u[1,0] + u[-1,0] - 4*u) + f / (t*t), u
     peak = maximum(0.99 * peak, max(abs(u)))",
    "u.npy",
    "t=1",
    "peak=0",
    "--init",
    "p = u; f = u / 64; c = 1 / 5",
    "--until",
    "peak < 0.1",
    "--check-every",
    "16",
    "--boundary",
    "wrap,reflect",
    "--out",
    "u.npy",
    "--json",
];

fn folder() -> Folder {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    folder.save("u.npy", &[(); 32 * 64].map(|()| random.f32() - 0.5), &[32, 64]);
    folder
}

fn arguments<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["iterate"], &DAMPED_WAVE[..], more].concat()
}

/// Checks that a run which has been continued ends as one that never stopped.
fn assert_unbroken(broken: &Folder, outcome: &Outcome) {
    let whole = folder();
    let (want, got) = (whole.run(&arguments(&[])).json(), outcome.json());
    for key in ["iterations", "converged", "values", "results"] {
        assert_eq!(got[key], want[key], "{key}");
    }
    assert!(std::fs::read(broken.path("u.npy")).unwrap() == std::fs::read(whole.path("u.npy")).unwrap());
}

fn interrupt_and_continue(name: &str, number: i32, device: &str) {
    let folder = folder();
    // The snapshots fill the pipe long before the run could end, so it waits there for the signal.
    let snapshots =
        ["--snapshot", "-", "--snapshot-of", "zeros((1024, 2048), uint8)", "--snapshot-every", "37"];
    let mut child =
        folder.command(&arguments(&[&snapshots[..], &["--device", device]].concat())).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut vec![0; (2 << 20) + 1000]).unwrap();
    folder.shell(&format!("kill -{name} {}", child.id())).text();
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.signal(), Some(number), "{stderr}");
    assert!(stderr.contains("the state after 37 sweeps is written"), "{stderr}");
    assert_eq!(
        folder.load("u.npy")[0].2,
        folder.load("u.resume.npz").iter().find(|array| array.0 == "u").unwrap().2
    );

    let command = stderr.split_once("To continue:\n").unwrap().1.trim();
    assert_unbroken(&folder, &folder.shell(&format!("{command} 2>&1 >/dev/null")));
}

#[test]
fn a_signal_saves_all_that_the_printed_command_needs() {
    interrupt_and_continue("INT", 2, "cpu");
    interrupt_and_continue("TERM", 15, "auto");
}

#[test]
#[ignore = "needs an OpenCL device"]
fn the_signal_handlers_of_an_opencl_compiler_lose_no_state() {
    interrupt_and_continue("INT", 2, "opencl");
}

#[test]
fn a_run_at_its_limit_goes_on_from_there() {
    let folder = folder();
    let (mut outcome, mut limits) = (folder.run(&arguments(&["--max-iter", "21"])), Vec::new());
    while outcome.status == Some(3) && limits.len() < 6 {
        let report = outcome.report(3);
        limits.push(report["iterations"].as_u64().unwrap());
        outcome = folder.shell(report["resume"].as_str().unwrap());
    }
    assert_eq!(limits[..3], [21, 42, 84]);
    assert_unbroken(&folder, &outcome);
}

#[test]
fn the_first_command_takes_a_checkpoint_too() {
    let (first, second) = (folder(), folder());
    first.run(&arguments(&["--max-iter", "50", "--checkpoint", "state.npz"])).report(3);
    let state = first.path("state.npz");
    let resume = ["--resume", state.to_str().unwrap()];
    second.run(&arguments(&[&resume[..], &["--max-iter", "49"]].concat())).fails(2, &["at sweep 50"]);
    second.iterate(&[&["w = w[0,1]", "w=u.npy"], &resume[..]].concat()).fails(2, &["no such array"]);
    let outcome = second.run(&arguments(&resume));
    assert_unbroken(&second, &outcome);
    let passed_over = [("u", "u.npy"), ("t", "t=1"), ("peak", "peak=0")].map(|(name, source)| {
        format!("warning: `{name}` goes on from the checkpoint, and not from {source}\n")
    });
    assert_eq!(outcome.stderr, passed_over.concat());
}

#[test]
fn a_result_that_its_file_cannot_hold_is_not_lost() {
    let folder = folder();
    let outcome = folder.iterate(&["u = -abs(u); g = int32(u - 9)", "u.npy", "--out", "g=g.png"]);
    outcome.fails(2, &["g.png", "the state after 1 sweep is in g.resume.npz"]);
    let saved = folder.load("g.resume.npz");
    assert_eq!((saved[1].0.as_str(), saved[2].0.as_str(), saved[2].2[0]), ("u", "_temporary_g", -9.0));
}

#[test]
fn a_resumed_run_may_have_no_snapshot_due() {
    let folder = Folder::new();
    folder.save("u.npy", &[1u8, 2, 3, 4], &[2, 2]);
    folder.iterate(&["u += 1", "u.npy", "--checkpoint", "k.npz"]).json();
    let snapshots = ["--snapshot", "s.y4m", "--snapshot-every", "9"];
    folder.iterate(&[&["u += 1", "--resume", "k.npz", "--max-iter", "2"][..], &snapshots].concat()).json();
    assert!(!folder.path("s.y4m").exists());
}

#[test]
fn a_checkpoint_keeps_its_boundary() {
    let folder = Folder::new();
    let shift = |more: &str| folder.iterate(&Vec::from_iter(["u = u[1]"].into_iter().chain(more.split(' '))));
    shift("--init u=arange(4) --boundary wrap --checkpoint a.npz").json();
    shift("--resume a.npz --max-iter 2 --checkpoint b.npz").json();
    for same in ["", " --boundary Wrap/wrap"] {
        let outcome = shift(&format!("--resume b.npz --max-iter 3{same}"));
        assert_eq!((outcome.values(), outcome.stderr.as_str()), (serde_json::json!([[3, 0, 1, 2]]), ""));
    }
    let outcome = shift("--resume b.npz --max-iter 3 --boundary fixed");
    assert_eq!(outcome.values(), serde_json::json!([[3, 0, 1, 1]]));
    assert!(outcome.stderr.contains("had the boundary wrap, and these have fixed"), "{}", outcome.stderr);
}

#[test]
fn no_snapshot_replaces_an_input() {
    let folder = Folder::new();
    let run = |more: &str| folder.iterate(&Vec::from_iter(["u += 1"].into_iter().chain(more.split(' '))));
    folder.save("u7000004.npy", &[5.0f64], &[1]);
    run("u=u7000004.npy --max-iter 2 --checkpoint k-000004.npz").json();
    let before = folder.listing();
    for words in [
        "u=./u7000004.npy --max-iter 4 --snapshot u7{}.npy --snapshot-every 2",
        "--resume k-000004.npz --max-iter 9 --snapshot k.npz",
    ] {
        run(words).fails(2, &["would replace the input"]);
    }
    assert_eq!(folder.listing(), before);
    run("u=u7000004.npy --max-iter 3 --snapshot u7{}.npy").json();
    run("u=u7000004.npy --max-iter 9 --snapshot u7{}.npy --snapshot-every 3").json();
    run("--resume k-000004.npz --max-iter 4 --checkpoint k-000004.npz").json();
    run("--resume k-000004.npz --max-iter 5 --snapshot k.npz").json();

    std::os::unix::fs::symlink("u7000004.npy", folder.path("link-000001.npy")).unwrap();
    let outcome = run("u=u7000004.npy --max-iter 2 --snapshot link.npy");
    assert!(outcome.status == Some(2) && outcome.stderr.contains("would replace the input"));
    assert_eq!(folder.load("u7000004.npy")[0].2, [5.0]);
}
