//! Seeded searches for a panic, a lost byte, or a file that cannot be read again.

use std::time::UNIX_EPOCH;

use fastrand::Rng;
use isofold_musr_formats::data::Header;
use isofold_musr_formats::msr::{Found, Msr, Statistic};

use crate::reading::savings;
use crate::{SAMPLE, parse, spectrum};

const PIECES: &[&str] = &[
    "",
    "0",
    "1",
    "7",
    "-1",
    "2.5",
    "1e308",
    "4294967296",
    "99999999999999999999",
    "nan",
    "none",
    "#",
    "(",
    ")",
    "+",
    "-",
    ",",
    "=",
    "1-",
    "map1",
    "map9",
    "fun1",
    "par1",
    "fgb+1",
    "lgb",
    "µ",
    "\u{a0}",
    "\u{1a}",
    "\r",
    "\n",
    "RUN",
    "PLOT",
    "STATISTIC",
    "FOURIER",
    "\nADDRUN a b c MUD\n",
    "\naddt0 1\n",
    "\nt0 ",
    "\nfit ",
    "\ndata ",
    "\nSCAN ",
    "\nFIT_RANGE ",
    "\nsub_ranges ",
    "\nuse_fit_ranges ",
    "\nbackgr.fix ",
    "\npolynom ",
];

/// The sample, with a few words or lines changed.
fn mutant(rng: &mut Rng) -> String {
    let mut lines: Vec<String> = SAMPLE.lines().map(String::from).collect();
    for _ in 0..rng.usize(1..4) {
        let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
        match rng.u8(..8) {
            0 => drop(lines.remove(at)),
            1 => lines.swap(at, other),
            2 => lines.insert(at, lines[other].clone()),
            kind => {
                let mut words: Vec<&str> = lines[at].split_whitespace().collect();
                let place = rng.usize(..=words.len());
                let end = (place + usize::from(kind > 4)).min(words.len());
                words.splice(place..end, [PIECES[rng.usize(..PIECES.len())]]);
                lines[at] = words.join(if kind == 3 { "" } else { " " });
            }
        }
    }
    lines.join("\n")
}

/// Every kind of edit at once.
fn rewritten(msr: &Msr) -> Vec<u8> {
    let mut edit = msr.edit();
    edit.title("RUN a b c d");
    for (index, parameter) in msr.parameters.iter().enumerate() {
        edit.result(index, parameter.value, 0.0, None);
    }
    for (index, run) in msr.runs.iter().enumerate() {
        let sides = run.groups.len();
        let (t0, data) = (vec![Some(vec![1.5]); run.sources.len()], Some(vec![[2, 3]; sides]));
        if sides > 0 {
            edit.found(
                index,
                &Found { t0, background: data.clone(), data, estimated_background: vec![1.0; sides] },
            );
        }
    }
    edit.statistic(&Statistic { time: UNIX_EPOCH, summary: None, sectors: Vec::new() });
    edit.bytes().unwrap()
}

#[test]
fn a_changed_file_is_refused_at_a_line_or_can_be_used_and_rewritten() {
    let (mut rng, mut accepted) = (Rng::with_seed(1), 0);
    for _ in 0..6000 {
        let text = mutant(&mut rng);
        let msr = match parse(&text) {
            Ok(msr) => msr,
            Err(error) => {
                assert!(error.line.is_some() || error.cause.starts_with("there is no"), "{error}");
                assert!(!error.cause.contains(char::is_control), "{error:?}");
                continue;
            }
        };
        accepted += 1;
        assert_eq!(msr.edit().bytes().unwrap(), text.as_bytes());
        let used = msr.used();
        for (index, run) in msr.runs.iter().enumerate() {
            let of_theory =
                msr.theory.iter().flatten().flat_map(|f| f.arguments.iter().chain(&f.shift).copied());
            for operand in of_theory.chain(run.operands()) {
                let formula = msr.formula(index, operand, &Header::default(), 1.0).unwrap();
                assert!(formula.parameters().iter().all(|&parameter| used[parameter]), "{text}");
            }
        }
        let once = rewritten(&msr);
        let again = parse(&once).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(rewritten(&again), once, "{text}");
        let kept = |msr: &Msr| {
            msr.parameters.iter().map(|p| (p.name.clone(), p.value, p.lower, p.upper)).collect::<Vec<_>>()
        };
        assert_eq!((kept(&again), again.runs.len()), (kept(&msr), msr.runs.len()));
    }
    assert!((1000..5000).contains(&accepted), "{accepted}");
}

#[test]
fn damaged_bytes_are_refused_or_kept_exactly() {
    let (mut rng, savings) = (Rng::with_seed(2), savings());
    for _ in 0..3000 {
        let mut bytes = savings[rng.usize(..savings.len())].clone();
        let at = rng.usize(..bytes.len());
        if rng.bool() {
            bytes[at] = rng.u8(..)
        } else {
            bytes.truncate(at)
        }
        if let Ok(msr) = parse(&bytes) {
            assert_eq!(msr.edit().bytes().unwrap(), bytes);
        }
    }
}

#[test]
fn a_result_reads_back_within_a_twentieth_of_its_error() {
    let (mut rng, msr) = (Rng::with_seed(3), parse(SAMPLE).unwrap());
    let mut number =
        |sign: f64| sign * format!("{}e{}", 1.0 + 9.0 * rng.f64(), rng.i32(-25..25)).parse::<f64>().unwrap();
    for _ in 0..2000 {
        let (value, low, high, fixed) = (number(-1.0), number(-1.0), number(1.0), number(1.0));
        let mut edit = msr.edit();
        edit.result(2, value, low, Some(high));
        edit.result(4, fixed, 0.0, None);
        let read = edit.parse(&msr.path).unwrap().parameters;
        let is_near = |got: f64, wanted: f64, error: f64| (got - wanted).abs() <= 0.0501 * error.abs();
        assert!(is_near(read[2].value, value, high.min(-low)), "{value} {low} {high}");
        assert!(is_near(read[2].step, low, low) && is_near(read[2].positive_error.unwrap(), high, high));
        assert_eq!((read[4].value, read[4].step), (fixed, 0.0));
    }
}

#[test]
fn any_bins_give_sound_points_or_an_error_at_a_line() {
    let (mut rng, mut accepted) = (Rng::with_seed(4), 0);
    for _ in 0..6000 {
        let histograms: Vec<Vec<u32>> =
            (0..6).map(|_| (0..rng.usize(15..25)).map(|_| rng.u32(..4)).collect()).collect();
        let histograms: Vec<&[u32]> = histograms.iter().map(Vec::as_slice).collect();
        let mut keywords =
            ["fittype 0\nnorm 1", "fittype 2\nalpha 1\nbackward 3", "fittype 4"][rng.usize(..3)].to_owned();
        keywords += &format!("\nADDRUN s X Y WKM\nforward 1 2\npacking {}", rng.usize(1..5));
        for (keyword, count, top) in
            [("t0", 2, 20), ("addt0", 2, 20), ("data", 4, 26), ("background", 4, 18), ("backgr.fix", 2, 2)]
        {
            if rng.bool() {
                let fraction = if keyword.ends_with("t0") && rng.bool() { ".5" } else { "" };
                keywords = (0..count).fold(format!("{keywords}\n{keyword}"), |line, _| {
                    format!("{line} {}{fraction}", rng.u8(..top))
                });
            }
        }
        keywords += ["", "\nfit 2 9", "\nfit fgb+2 lgb-3"][rng.usize(..3)];
        let both = [false, true].map(|corrected| {
            let spectrum = spectrum(&keywords, &[&histograms[..3], &histograms[3..]], 1e3, corrected)?;
            spectrum.window(None).and_then(|points| Ok((points, spectrum.view(None)?)))
        });
        for outcome in &both {
            match outcome {
                Ok((points, view)) => {
                    assert!(
                        points.weight.iter().all(|weight| weight.is_finite() && *weight > 0.0),
                        "{keywords}"
                    );
                    assert_eq!(points.y, view.y[points.first..][..points.counted], "{keywords}");
                    assert_eq!(points.x.at(0), view.x.at(points.first));
                }
                Err(error) => assert!(error.line.is_some(), "{error}"),
            }
        }
        if let [Ok((plain, _)), Ok((corrected, _))] = both {
            accepted += 1;
            assert!(
                corrected.quirks.is_empty() && (!plain.quirks.is_empty() || plain == corrected),
                "{keywords}"
            );
        }
    }
    assert!(accepted > 2000, "{accepted}");
}
