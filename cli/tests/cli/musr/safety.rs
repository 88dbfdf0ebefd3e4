//! `musr fit` on bad input, on files from Windows, and when it is stopped or killed.

use super::*;
use std::time::Instant;

#[test]
fn a_missing_data_file_lists_where_it_was_sought() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("fits")).unwrap();
    folder.write("fits/run.msr", MSR);
    let run = || {
        Outcome::from(
            folder
                .command(&["musr", "fit", "fits/run.msr"])
                .env("MUSRFULLDATAPATH", "store")
                .output()
                .unwrap(),
        )
    };
    run().fails(2, &["line 25", "run_0007", "fits", "store"]);
    std::fs::create_dir(folder.path("store")).unwrap();
    folder.write("store/run_0007.nemu", wkm("Copper", 10.0, 0.4));
    run().text();
    folder.musr("fit absent.msr").fails(2, &["absent.msr"]);
}

#[test]
fn a_bad_line_is_refused_with_its_number() {
    let cases = [
        ("0.5    0.1", "0.5x   0.1", ["run.msr, line 6:", "0.5x"]),
        ("simplExpo   2", "simplExpo   9", ["run.msr, line 15:", "9"]),
        ("simplExpo   2", "userFcn libX TX 2", ["run.msr, line 15:", "userFcn"]),
        ("fittype   0", "fittype   1", ["run.msr, line 19:", "rotating"]),
        ("forward     2", "forward     3", ["run.msr, line 35:", "histogram 3"]),
        ("MINOS", "MINUS", ["run.msr, line 39:", "MINUS"]),
    ];
    for (good, bad, causes) in cases {
        let folder = edited(|msr| msr.replace(good, bad));
        folder.musr("fit run.msr").fails(2, &causes);
        assert_eq!(folder.listing(), ["run.msr", "run_0007.nemu"]);
    }
    let folder = experiment();
    folder.write("run_0007.nemu", &folder.text("run_0007.nemu")[..9000]);
    folder.musr("fit run.msr").fails(2, &["run_0007.nemu"]);
    folder.musr("fit run.msr --plot run.png").fails(2, &[".svg"]);
}

#[test]
fn files_from_windows_read_alike_and_keep_their_form() {
    let want = experiment().musr("fit run.msr --json").json();
    let marked = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for is_wide in [false, true] {
        let form = |text: &str| match is_wide {
            true => marked(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
            false => marked(text).into_bytes(),
        };
        let folder = experiment();
        ["run.msr", "run_0007.nemu"]
            .into_iter()
            .for_each(|name| folder.write(name, form(&folder.text(name))));
        assert_eq!(folder.musr("fit run.msr --json").json()["parameters"], want["parameters"]);
        let [result, input] = ["run.msr", "run.mlog"].map(|name| std::fs::read(folder.path(name)).unwrap());
        assert!(result.starts_with(&form("A precession\n")) && input == form(MSR));
    }
}

#[test]
fn a_fit_that_is_killed_leaves_the_file_whole() {
    let folder = experiment();
    let began = Instant::now();
    folder.musr("fit run.msr").text();
    let (life, without_date) = (began.elapsed(), |text: String| {
        text.lines().filter(|line| !line.starts_with("STATISTIC")).collect::<Vec<_>>().join("\n")
    });
    let result = without_date(folder.text("run.msr"));
    for moment in 0..60 {
        folder.write("run.msr", MSR);
        drop(std::fs::remove_file(folder.path("run.mlog")));
        let mut fit = folder.command(&["musr", "fit", "run.msr"]).spawn().unwrap();
        std::thread::sleep(life * moment / 50);
        fit.kill().and_then(|()| fit.wait()).unwrap();
        let left = folder.text("run.msr");
        assert!(
            left == MSR || (without_date(left) == result && folder.text("run.mlog") == MSR),
            "at moment {moment}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_changes_no_file_until_there_is_a_minimum() {
    let endless = "SCAN 3 10000 1 2\n".repeat(900);
    for (commands, told, is_kept) in [("", "no file is changed", true), ("MINIMIZE\n", "is written", false)] {
        let folder = with_commands(&format!("{commands}{endless}"));
        let before = folder.text("run.msr");
        let mut fit = folder.command(&["musr", "fit", "run.msr"]).spawn().unwrap();
        // By 30 ticks of its own time, which is the 14th field, it is scanning.
        crate::long_runs::watch(&mut fit, "stat", |stat| {
            stat.split(' ').nth(13).and_then(|ticks| ticks.parse().ok()).is_some_and(|ticks: u32| ticks >= 30)
        });
        folder.shell(&format!("kill -INT {}", fit.id())).text();
        let outcome = Outcome::from(fit.wait_with_output().unwrap());
        assert_has(&outcome.stderr, &["interrupted", told]);
        assert_eq!((outcome.status, folder.text("run.msr") == before), (None, is_kept));
    }
}

#[test]
#[cfg(unix)]
fn no_output_replaces_an_input() {
    let folder = experiment();
    for (link, input) in
        [("data.svg", "run_0007.nemu"), ("data.csv", "run_0007.nemu"), ("msr.csv", "run.msr")]
    {
        std::os::unix::fs::symlink(input, folder.path(link)).unwrap();
    }
    let commands = [
        "fit run.msr --plot data.svg",
        "export run_0007.nemu --out data.csv",
        "series run.msr 7 --out data.csv",
        "series run.msr 7 --out msr.csv",
        "simulate run.msr --out .",
    ];
    commands.into_iter().for_each(|command| folder.musr(command).fails(2, &["would replace the input"]));
    assert!(folder.text("run.msr") == MSR && folder.text("run_0007.nemu") == wkm("Copper", 10.0, 0.4));
}
