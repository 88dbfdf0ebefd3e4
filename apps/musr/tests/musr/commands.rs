//! Each line of COMMANDS.

use crate::support::*;
use isofold_musr::{Backend, Cause, Fit, Options, Progress, Report, Setup, View};
use std::ops::ControlFlow;
use std::time::Duration;

/// The line's offset and slope, their covariance matrix, and chi-square, by the normal equations.
fn least_squares() -> ([f64; 2], [[f64; 2]; 2], f64) {
    let curve = simulated(LINE, "", &corrected()).curve(0, &View::default()).unwrap();
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        curve.x.iter().zip(&curve.y).map(|(&x, &y)| term(x, y) * 1e4).sum::<f64>()
    };
    let [n, x, xx, y, xy] =
        [sum(&|_, _| 1.0), sum(&|x, _| x), sum(&|x, _| x * x), sum(&|_, y| y), sum(&|x, y| x * y)];
    let inverse = [[xx, -x], [-x, n]].map(|row| row.map(|entry| entry / (n * xx - x * x)));
    let [offset, slope] = inverse.map(|row| row[0] * y + row[1] * xy);
    ([offset, slope], inverse, sum(&|x, y| (y - offset - slope * x) * (y - offset - slope * x)))
}

fn line(commands: &str) -> Report {
    simulated(LINE, commands, &corrected()).run().unwrap()
}

fn failure(commands: &str) -> String {
    fitted(HISTOGRAMS, commands).failure.expect("a failure").to_string()
}

#[test]
fn each_minimiser_finds_the_least_squares_line() {
    let (values, covariance, minimum) = least_squares();
    for commands in ["MINIMIZE", "MIGRAD", "SIMPLEX\nHESSE", "STRATEGY 0\nMIGRAD\nHESSE", "SIMPLEX\nMINOS"] {
        let report = line(commands);
        assert!(
            report.converged && report.failure.is_none() && (report.value - minimum).abs() < 0.02,
            "{commands}"
        );
        let matrix = report.covariance.unwrap();
        assert_eq!((matrix.free(), matrix.get(0, 1), report.ndf), (&[1, 2][..], 0.0, 198));
        for (row, found) in report.parameters[1..].iter().enumerate() {
            assert!((found.value - values[row]).abs() < 0.2 * found.error.unwrap(), "{commands}");
            assert_close(found.error.unwrap(), covariance[row][row].sqrt(), 1e-6);
            assert_close(matrix.get(row + 1, 2), covariance[row][1], 1e-6);
        }
        assert_close(matrix.global(1), -matrix.correlation(1, 2), 1e-6);
    }
    assert!(line("SIMPLEX").parameters.iter().all(|parameter| parameter.error.is_none()));
}

#[test]
fn hesse_alone_gives_errors_and_moves_nothing() {
    let report = line("HESSE");
    assert!(!report.converged && report.failure.is_none() && report.parameters[1].value == 1.5);
    assert_close(report.parameters[2].error.unwrap(), least_squares().1[1][1].sqrt(), 1e-6);
}

#[test]
fn minos_contours_and_scans_follow_the_exact_ellipse() {
    let (best, [[a, b], [_, c]], minimum) = least_squares();
    let report = line("MIGRAD\nMINOS\nCONTOURS 2 3 12\nMNPLOT\nSCAN 3 5 -1 1\nSCAN");
    let rise = |x: f64, y: f64| {
        let (x, y) = (x - best[0], y - best[1]);
        (c * x * x - 2.0 * b * x * y + a * y * y) / (a * c - b * b)
    };
    let [low, high] = report.parameters[2].minos.unwrap();
    [-low, high].into_iter().for_each(|error| assert_close(error, c.sqrt(), 0.01));
    let contour = &report.contours[0];
    assert!(contour.plot && contour.parameters == [1, 2] && contour.points.len() == 12);
    contour.points.iter().for_each(|&(x, y)| assert_close(rise(x, y), 1.0, 0.02));

    let scans: Vec<_> = report.scans.iter().map(|scan| (scan.parameter, scan.plot)).collect();
    assert_eq!(scans, [(2, false), (1, false), (2, false)]);
    assert_eq!(
        report.scans[0].points.iter().map(|point| point.0).collect::<Vec<_>>(),
        [-1.0, -0.5, 0.0, 0.5, 1.0]
    );
    let offset = report.parameters[1].value;
    report.scans[0]
        .points
        .iter()
        .for_each(|&(slope, value)| assert_close(value, minimum + rise(offset, slope), 1e-9));
}

#[test]
fn parameters_are_fixed_and_released_in_turn() {
    let free = fitted(HISTOGRAMS, "MINIMIZE");
    let held = fitted(HISTOGRAMS, "FIX rate 3\nMINIMIZE\nMINOS");
    assert_eq!((held.parameters[1].value, held.parameters[2].value, held.ndf), (0.3, 100.0, free.ndf + 2));
    assert!(held.parameters[1].fixed && held.parameters[1].error.is_none() && held.value > free.value);
    for commands in ["RELEASE rate field\nMINIMIZE", "RESTORE\nMIGRAD", "RESTORE\nMINOS"] {
        let released = fitted(HISTOGRAMS, &format!("FIX rate 3\nMINIMIZE\n{commands}"));
        assert!((released.value - free.value).abs() < 1e-3 && released.ndf == free.ndf, "{commands}");
    }
    // What follows the last minimisation does not change its report.
    assert_eq!(fitted(HISTOGRAMS, "MINIMIZE\nFIX 1\nFIT_RANGE 1 2").parameters, free.parameters);
    assert!(line("RELEASE origin\nMIGRAD").notes.iter().any(|note| note.contains("origin fixed")));
}

#[test]
fn an_unused_parameter_is_fixed_and_a_limit_is_told() {
    let text = HISTOGRAMS.replace("THEORY", "10 spare 3 1\nTHEORY");
    let report = fitted(&text, "RESTORE\nMINIMIZE");
    assert!(report.parameters[9].fixed && report.ndf == 681 && report.notes[0].contains("spare"));

    let (_folder, path) = written(HISTOGRAMS, "MINIMIZE\nMINOS");
    let text =
        std::fs::read_to_string(&path).unwrap().replace("0.3    0.02  none 0 none", "0.5 0.02 none 0.4 none");
    let setup = Setup::parse(text, &path).unwrap();
    let mut fit = Fit::new(&setup, &cpu(), &Options::default()).unwrap();
    let report = fit.run().unwrap();
    assert!(report.converged && report.parameters[1].at_limit && report.parameters[1].value == 0.4);
    let saved = Setup::parse(fit.result_text(&report).unwrap(), &path).unwrap();
    assert_eq!(Fit::new(&saved, &cpu(), &Options::default()).unwrap().evaluate().unwrap().ndf, 681);
}

#[test]
fn fit_ranges_and_sectors_cover_what_the_same_fit_lines_would() {
    let (_folder, path) = written(HISTOGRAMS, "");
    let text = std::fs::read_to_string(&path).unwrap();
    let open = |range: &str, commands: &str| {
        let setup = Setup::parse(text.replace("0.1 7", range) + commands, &path).unwrap();
        Fit::new(&setup, &cpu(), &Options::default()).unwrap()
    };
    let run = |range, commands| open(range, commands).run().unwrap();
    assert_eq!(run("0.1 7", "FIT_RANGE 0.5 3\nMIGRAD").parameters, run("0.5 3", "MIGRAD").parameters);
    assert_eq!(run("0.1 7", "FIT_RANGE fgb+9 lgb-700\nMIGRAD").value, run("fgb+9 lgb-700", "MIGRAD").value);
    let each = run("0.1 7", "FIT_RANGE 0 1 0 2\nMIGRAD");
    assert_eq!([each.blocks[0].points, each.blocks[1].points], [48, 98]);
    let whole = run("0.1 7", "FIT_RANGE 0 2\nMIGRAD\nFIT_RANGE RESET\nMIGRAD\nSECTOR 3 7");
    assert!((whole.value - run("0.1 7", "MIGRAD").value).abs() < 1e-3);

    let mut early = open("0.1 3", "");
    early.set_values(&whole.parameters.iter().map(|parameter| parameter.value).collect::<Vec<_>>()).unwrap();
    let (early, sector) = (early.evaluate().unwrap(), &whole.sectors[0]);
    assert_eq!(
        (sector.end, sector.value, sector.ndf, &sector.blocks),
        (3.0, early.value, early.ndf, &early.blocks)
    );
    assert_eq!((whole.sectors[1].value, whole.sectors[1].expected), (whole.value, whole.expected));

    let mut narrowed = open("0.1 7", "FIT_RANGE 0 1\nMIGRAD\nFIT_RANGE RESET");
    assert_eq!(narrowed.run().unwrap().value, narrowed.value().unwrap());
    assert_eq!(narrowed.curve(0, &View::default()).unwrap().x.len(), 48);
    assert_eq!(narrowed.evaluate().unwrap().points, 690);
}

#[test]
fn the_first_failure_stops_the_list_and_says_why() {
    assert_eq!(
        failure("MINOS\nMINIMIZE"),
        "MINOS (line 38) failed: it needs a minimum; put MINIMIZE or MIGRAD before it"
    );
    assert!(failure("FIX 2\nMINIMIZE\nCONTOURS 1 2").contains("rate is fixed"));
    let report = fitted(HISTOGRAMS, "MINIMIZE\nFIT_RANGE 50 60\nSCAN 1");
    assert!(
        report.converged
            && report.scans.is_empty()
            && report.failure.unwrap().reason.contains("holds no point")
    );

    let mut fit = simulated(MU_MINUS, "FIX lifetime\nMIGRAD\nMINOS", &Options::default());
    fit.set_values(&[5000.0, -1e-3, 0.05, 0.2, 30.0, 2.7, 40.0]).unwrap();
    let report = fit.run().unwrap();
    let reason = format!("{:?}", report.failure.map(|failure| failure.to_string()));
    assert!(!report.converged && reason.contains("MIGRAD (line 22) failed: the objective"), "{reason}");
}

#[test]
fn the_hook_follows_the_fit_and_stops_it_and_so_does_the_clock() {
    let (mut fit, mut seen) = (simulated(HISTOGRAMS, "MINIMIZE\nMINOS", &Options::default()), Vec::new());
    let report = fit.run_with(|progress| {
        seen.push((progress.command, progress.evaluations, progress.value));
        if progress.done == 2 && progress.of == 9 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let report = report.unwrap();
    assert!(
        seen[0].0 == "MINIMIZE"
            && seen.windows(2).all(|pair| pair[1].1 == pair[0].1 + 1 && pair[1].2 <= pair[0].2)
    );
    assert_eq!(seen.len() as u64, report.evaluations + 1);
    let failure = report.failure.unwrap();
    assert!(report.converged && (failure.command, failure.cause) == ("MINOS", Cause::Stopped));
    assert_eq!(report.parameters.iter().filter(|parameter| parameter.minos.is_some()).count(), 2);

    let hurried = options(|options| options.timeout = Some(Duration::ZERO));
    let report = simulated(HISTOGRAMS, "MINIMIZE", &hurried).run().unwrap();
    assert!(
        !report.converged && report.value.is_finite() && report.failure.unwrap().cause == Cause::TimedOut
    );
}

#[test]
fn phases_lose_whole_turns_unless_a_limit_forbids_it() {
    let text = HISTOGRAMS
        .replace("phase_l   20     1", "phase_l -700 1")
        .replace("phase_r   200    1", "phase_r 560 1 none 400 700");
    let mut fit = simulated(&text, "MINIMIZE\nSCAN 4 3", &Options::default());
    let report = fit.run().unwrap();
    assert_close(report.parameters[3].value, -340.0, 0.01);
    assert_close(report.parameters[6].value, 560.0, 0.01);
    assert_close(report.scans[0].points[1].0, report.parameters[3].value, 1e-12);
    assert_close(fit.value().unwrap(), report.value, 1e-12);
}

#[test]
fn migrad_alone_repeats_from_the_same_start() {
    let mut fit = simulated(HISTOGRAMS, "SIMPLEX\nMINOS", &Options::default());
    displace(&mut fit, 2.0);
    let (start, first) = (fit.values().to_vec(), fit.migrad().unwrap());
    assert!(first.converged && first.parameters[0].minos.is_none() && fit.values() != start);
    fit.set_values(&start).unwrap();
    assert_eq!(fit.migrad().unwrap(), first);
}

#[test]
fn the_back_end_is_told_and_not_obeyed() {
    assert_eq!(setup(LINE, "MIGRAD").backend(), None);
    assert_eq!(setup(LINE, "OpenCL-GPU\nMIGRAD").backend(), Some(Backend::OpenClGpu));
    assert_eq!(line("CUDA\nMIGRAD").device, "cpu");
}

#[test]
fn any_list_of_commands_gives_a_sound_report_and_a_file_with_the_same_free_parameters() {
    let lines = "MINIMIZE,MIGRAD,SIMPLEX,HESSE,MINOS,SAVE,FIX 2,FIX 3 4,FIX 1 2 3 4,RELEASE 2 4,RESTORE,FIT_RANGE 0.1 0.2,\
                 FIT_RANGE 1 1.03,FIT_RANGE RESET,SCAN,SCAN 4,SCAN 2 3 -1 1,CONTOURS 2 3 5,MNPLOT,SECTOR 0.01 2,STRATEGY 2";
    let (lines, mut random): (Vec<&str>, _) = (lines.split(',').collect(), fastrand::Rng::with_seed(1));
    let (_folder, path) = written(&ASYMMETRY.replace("0.4   0.01", "0.4 0.01 none 0.399 0.5"), "");
    let text = std::fs::read_to_string(&path).unwrap();
    let open =
        |text: Vec<u8>| Fit::new(&Setup::parse(text, &path).unwrap(), &cpu(), &Options::default()).unwrap();
    for _ in 0..150 {
        let commands: Vec<&str> =
            (0..random.usize(1..8)).map(|_| lines[random.usize(..lines.len())]).collect();
        let (mut fit, patience) = (open((text.clone() + &commands.join("\n")).into()), random.u64(..100));
        let stop = |progress: &Progress| {
            if progress.evaluations < patience { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let report = fit.run_with(stop).unwrap();
        assert_eq!(report.value, fit.value().unwrap(), "{commands:?}");
        let mut numbers = report.parameters.iter().flat_map(|own| own.error.into_iter().chain([own.value]));
        assert!(numbers.all(f64::is_finite), "{commands:?}");
        let (free, again) = (|step: &f64| *step != 0.0, open(fit.result_text(&report).unwrap()));
        assert!(again.steps().iter().map(free).eq(fit.steps().iter().map(free)), "{commands:?}");
    }
}
