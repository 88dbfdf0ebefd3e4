//! What is written, and what is never lost.

use crate::support::*;
use isofold_musr::{Fit, Options, Report, Saved, Saving};
use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

fn open(path: &Path) -> Fit {
    Fit::open(path, &cpu(), &Options::default()).unwrap()
}

fn save(fit: &mut Fit, report: &Report) -> isofold_musr::Result<Saved> {
    let mut saving = Saving::default();
    saving.output_folder = fit.setup().path().parent().unwrap().into();
    fit.save(report, &saving)
}

fn fit_and_save(path: &Path) -> isofold_musr::Result<Saved> {
    let mut fit = open(path);
    let report = fit.run().unwrap();
    save(&mut fit, &report)
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn the_result_replaces_the_input_which_becomes_the_log() {
    let (folder, path) = written(HISTOGRAMS, "MINIMIZE\nMINOS\nSAVE");
    let input = read(&path).replace('\n', "\r\n");
    fs::write(&path, &input).unwrap();
    let mut fit = Fit::open(&path, &cpu(), &options(|options| options.block_statistics = true)).unwrap();
    fit.check_writable().unwrap();
    assert_eq!(names(folder.path()), ["fit.msr", "fit.nemu"]);
    let report = fit.run().unwrap();
    for _ in 0..2 {
        save(&mut fit, &report).unwrap();
        assert_eq!(names(folder.path()), ["MINUIT2.OUTPUT", "fit.mlog", "fit.msr", "fit.nemu"]);
        assert_eq!(read(folder.path().join("fit.mlog")), input);
    }

    let (result, again) = (read(&path), open(&path));
    assert!(
        result.contains(&format!("  chisq = {:.1}, NDF = 681,", report.value))
            && result.contains("run block 2: ")
    );
    assert!(result.contains("# no name   value  step\r\n") && !result.replace("\r\n", "").contains('\n'));
    for ((found, value), step) in report.parameters.iter().zip(again.values()).zip(again.steps()) {
        assert!(
            (value - found.value).abs() < 0.06 * step && (step / found.minos.unwrap()[0] + 1.0).abs() < 0.06,
            "{found:?}"
        );
    }
}

#[test]
fn the_listing_has_a_part_for_each_save() {
    let (folder, path) = written(LINE, "FIX slope\nMIGRAD\nSAVE\nRESTORE\nMIGRAD\nMINOS\nSECTOR 5\nSAVE");
    let (mut fit, mut saving) = (open(&path), Saving::default());
    saving.keep_output = true;
    let report = fit.run().unwrap();
    assert_eq!(fit.save(&report, &saving).unwrap().output, Some(folder.path().join("fit-mn2.output")));
    let text = read(folder.path().join("fit-mn2.output"));
    let (first, second) = text.split_once(" DONE ").unwrap();
    assert!(
        first.contains("from 1 free parameters")
            && first.contains("  3   slope      -0.2       ---        ---"),
        "{first}"
    );

    let numbers = |after: &str, line: usize| -> Vec<f64> {
        let line = second.split_once(after).unwrap().1.lines().nth(line).unwrap();
        line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
    };
    let (slope, matrix) = (&report.parameters[2], report.covariance.as_ref().unwrap());
    let [low, high] = slope.minos.unwrap();
    for (got, want) in [
        (numbers("Limits", 3), vec![3.0, slope.value, slope.error.unwrap(), low, high]),
        (numbers("free parameters", 2), vec![matrix.get(1, 2)]),
        (numbers("Global", 2), vec![3.0, matrix.global(2), matrix.correlation(1, 2), 1.0]),
    ] {
        assert_eq!(got.len(), want.len(), "{second}");
        got.into_iter().zip(want).for_each(|(got, want)| assert_close(got, want, 1e-4));
    }
    assert!(
        second.contains(&format!(" chisq   = {:.4}, NDF = 198", report.value))
            && second.contains(" Sector 1: ")
    );
}

#[test]
fn a_failed_fit_keeps_the_last_good_values_and_every_step() {
    let (_folder, path) = written(HISTOGRAMS, "FIX rate\nMINIMIZE\nRESTORE\nFIX field\nMIGRAD\nSAVE");
    let (input, start) = (read(&path), open(&path).values().to_vec());
    for stopped in ["MINIMIZE", "MIGRAD", "none"] {
        fs::write(&path, &input).unwrap();
        let mut fit = open(&path);
        let hook = |progress: &isofold_musr::Progress| match progress.command == stopped
            && progress.evaluations > 1
        {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let report = fit.run_with(hook).unwrap();
        assert_eq!(save(&mut fit, &report).unwrap().output.is_some(), stopped == "none");
        assert_eq!(read(&path).contains("DID NOT CONVERGE"), stopped != "none");
        let again = open(&path);
        assert!(again.steps().iter().all(|&step| step > 0.0));
        let moved = [1, 2].map(|number| again.values()[number] != start[number]);
        assert_eq!(moved, [stopped == "none", stopped != "MINIMIZE"], "{stopped}");
    }
}

#[test]
fn a_scan_alone_writes_nothing_and_another_fits_report_is_refused() {
    let (folder, path) = written(LINE, "SCAN 2\nSAVE");
    assert_eq!(fit_and_save(&path).unwrap(), Saved::default());
    assert_refused(save(&mut open(&path), &fitted(MU_MINUS, "MIGRAD")), "the report is not of");
    assert_eq!(names(folder.path()), ["fit.dat", "fit.msr"]);
}

#[test]
fn a_file_edited_during_the_fit_is_left_alone() {
    let (folder, path) = written(LINE, "MIGRAD");
    let (mut fit, edited) = (open(&path), read(&path).replace("1.5", "1.6"));
    let report = fit.run().unwrap();
    fs::write(&path, &edited).unwrap();
    for name in ["fit-fitted.msr", "fit-fitted-2.msr"] {
        let saved = save(&mut fit, &report).unwrap();
        assert!(
            saved.input.is_none()
                && saved.notes[0].contains(name)
                && read(folder.path().join(name)).contains("chisq")
        );
    }
    assert_eq!(read(&path), edited);
}

#[test]
fn nothing_changes_if_the_log_cannot_be_written() {
    let (folder, path) = written(LINE, "MIGRAD\nSAVE");
    let input = read(&path);
    fs::create_dir(folder.path().join("fit.mlog")).unwrap();
    assert_refused(open(&path).check_writable(), "fit.mlog");
    assert_refused(fit_and_save(&path), "fit.mlog");
    assert_eq!(read(&path), input);

    fs::rename(folder.path().join("fit.mlog"), folder.path().join("MINUIT2.OUTPUT")).unwrap();
    assert_refused(fit_and_save(&path), "the results themselves are saved");
    assert!(read(&path).contains("chisq"));
}

#[cfg(unix)]
mod unix {
    use super::*;
    use std::io::{BufRead, BufReader};
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::process::{Child, Command, Stdio};

    /// Names the file to a copy of the test that runs as a process of its own.
    const FILE: &str = "ISOFOLD_TEST_MSR";

    fn spawn(test: &str, limits: &str, path: &Path) -> Child {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{limits} exec \"$0\" --nocapture saving::unix::{test}")]);
        command
            .arg(std::env::current_exe().unwrap())
            .env(FILE, path)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    #[test]
    fn a_link_is_followed_and_permissions_are_kept() {
        let (folder, path) = written(LINE, "MIGRAD");
        let link = folder.path().join("link.msr");
        symlink("fit.msr", &link).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        fit_and_save(&link).unwrap();
        assert!(link.is_symlink() && read(&path).contains("chisq"));
        for path in [path, folder.path().join("link.mlog")] {
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o640);
        }
    }

    #[test]
    fn a_full_disk_changes_nothing() {
        if let Some(path) = std::env::var_os(FILE) {
            let error = fit_and_save(path.as_ref()).unwrap_err();
            return println!("refused: {:?}", error.kind());
        }
        let (folder, path) = written(HISTOGRAMS, "MIGRAD\nSAVE");
        let input = read(&path);
        let output = spawn("a_full_disk", "trap '' XFSZ; ulimit -f 1;", &path).wait_with_output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("refused: Device"), "{output:?}");
        assert_eq!((read(&path), names(folder.path())), (input, vec!["fit.msr".into(), "fit.nemu".into()]));
    }

    #[test]
    fn a_process_killed_while_saving_leaves_whole_files() {
        if let Some(path) = std::env::var_os(FILE) {
            let mut fit = open(path.as_ref());
            let report = fit.run().unwrap();
            println!("\nsaving");
            return (0..1000).for_each(|_| drop(save(&mut fit, &report).unwrap()));
        }
        for round in 0..12 {
            let (folder, path) = written(LINE, &format!("MIGRAD\n{}", "# a long comment\n".repeat(5000)));
            let (input, mut child) = (read(&path), spawn("a_process_killed", "", &path));
            let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap() == "saving"));
            std::thread::sleep(std::time::Duration::from_micros(100 * round * round));
            child.kill().and_then(|()| child.wait()).unwrap();

            let (now, log) = (read(&path), fs::read_to_string(folder.path().join("fit.mlog")).ok());
            assert!(log.as_ref().is_none_or(|log| *log == input), "round {round}");
            let is_result =
                now.lines().last().unwrap().contains("chisq/NDF") && now.ends_with('\n') && log.is_some();
            assert!(now == input || is_result, "round {round}");
        }
    }
}
