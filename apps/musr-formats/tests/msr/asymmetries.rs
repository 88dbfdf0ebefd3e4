//! Fit type 2, on counts small enough to work by hand. A raw bin is 1 µs.

use isofold_musr_formats::Result;
use isofold_musr_formats::msr::{FitRange, Given};
use isofold_musr_formats::points::{Quirk, Spectrum};

use crate::{assert_close, assert_says, spectrum};

/// The block's own keywords start in line 11.
fn asymmetry(keywords: &str, forward: &[u32], backward: &[u32], corrected: bool) -> Result<Spectrum> {
    let keywords = format!("fittype 2\nalpha 1\nforward 1\nbackward 2\n{keywords}");
    spectrum(&keywords, &[&[forward, backward]], 1e3, corrected)
}

/// Of an asymmetry between two sums, each with its variance.
fn weight((f, of_f): (f64, f64), (b, of_b): (f64, f64)) -> f64 {
    (f + b) * (f + b) * (f + b) * (f + b) / (4.0 * (b * b * of_f + f * f * of_b))
}

#[test]
fn the_background_is_subtracted_with_its_variance() {
    // The levels are 4 and 2, with variances of 2 and 1.
    let keywords = "t0 1.5 1.5\ndata 2 5 2 5\nbackground 0 1 0 1\npacking 1";
    let spectrum = asymmetry(keywords, &[3, 5, 34, 0, 4], &[1, 3, 12, 10, 2], false).unwrap();
    let points = spectrum.window(None).unwrap();
    assert_eq!((points.x.at(0), &points.y[..], &points.quirks[..]), (0.5, &[0.5, -3.0, 0.0][..], &[][..]));
    assert_close(
        &points.weight,
        &[weight((30.0, 36.0), (10.0, 13.0)), weight((-4.0, 1.0), (8.0, 11.0)), 1.0],
    );
    assert_eq!((&spectrum.found().estimated_background[..], spectrum.background()), (&[4.0, 2.0][..], 0.0));
}

#[test]
fn leftover_forward_bins_are_carried_over_unless_corrected() {
    let keywords = "t0 0 0\ndata 0 6 0 6\nbackgr.fix 1 0\npacking 2";
    let read =
        |corrected| asymmetry(keywords, &[21, 11, 6, 6, 4, 8], &[5, 5, 3, 2, 9, 9], corrected).unwrap();
    let (plain, corrected) = (read(false).window(None).unwrap(), read(true).window(None).unwrap());
    assert_close(&plain.y, &[0.2, 1.0 / 3.0]);
    assert_close(&plain.weight, &[weight((30.0, 32.0), (20.0, 22.0)), weight((10.0, 12.0), (5.0, 5.0))]);
    assert_close(&corrected.y, &[0.5, 1.0 / 3.0]);
    assert_close(&corrected.weight, &[weight((30.0, 32.0), (10.0, 10.0)), plain.weight[1]]);
    assert_eq!((plain.quirks, corrected.quirks), (vec![Quirk::CarryOver], vec![]));

    let late = read(false).window(Some(Given { value: FitRange::Time(1.0, 9.0), line: 1 })).unwrap();
    assert_eq!((&late.y[..], late.first, late.quirks), (&plain.y[1..], 1, vec![]));
    assert_eq!(read(false).view(None).unwrap().y, plain.y);
    let view = read(false).view(Some(2)).unwrap();
    assert_eq!(view.y, corrected.y);
    assert_close(&view.error[1..], &[plain.weight[1].recip().sqrt()]);
}

#[test]
fn empty_raw_bins_widen_the_errors_unless_corrected() {
    let keywords = "t0 0 0\ndata 0 10 0 10\nbackgr.fix 0 0\npacking 3\nfit 2 99";
    let (forward, backward) = ([1, 1, 1, 6, 0, 0, 0, 0, 0, 1], [1, 1, 1, 1, 1, 0, 2, 2, 1, 1]);
    let read = |corrected| asymmetry(keywords, &forward, &backward, corrected).unwrap().window(None).unwrap();
    assert_close(&read(false).weight, &[weight((6.0, 8.0), (2.0, 3.0)), weight((0.0, 9.0), (5.0, 5.0))]);
    assert_close(&read(true).weight, &[weight((6.0, 6.0), (2.0, 2.0)), weight((0.0, 1.0), (5.0, 5.0))]);
    assert_eq!(read(false).quirks, [Quirk::AsymmetryVariance]);
}

#[test]
fn the_side_that_starts_later_sets_the_good_bins() {
    let good = |keywords: &str| {
        let spectrum = asymmetry(&format!("{keywords}\nbackgr.fix 0 0"), &[1; 20], &[1; 20], false)?;
        Ok((spectrum.sides()[0].good, spectrum.sides()[1].good, spectrum.window(None)?.counted))
    };
    assert_eq!(good("t0 2 5\ndata 3 19 8 15"), Ok(([5, 12], [8, 15], 7)));
    assert_eq!(good("t0 2 5\ndata 6 19 8 15"), Ok(([6, 19], [9, 20], 11)));
    assert_eq!(good("t0 2 5\ndata 3 19 6 15"), Ok(([3, 19], [6, 15], 9)));
    assert_says(&good("t0 2 15\ndata 9 19 16 19").unwrap_err(), 12, "start at bin 22");
}

#[test]
fn the_t0_of_the_two_groups_are_interleaved() {
    let keywords = "fittype 2\nalpha 1\nforward 1 2\nbackward 3\nbackgr.fix 0 0\nt0 0 2";
    let spectrum = spectrum(keywords, &[&[&[1, 1, 1, 1], &[5, 9, 5, 5], &[1, 1, 1, 1]]], 1e3, false).unwrap();
    assert_eq!(
        (&spectrum.sides()[0].t0[0][..], &spectrum.sides()[1].t0[0][..]),
        (&[0.0, 1.0][..], &[2.0][..])
    );
    assert_eq!(spectrum.found().t0, [Some(vec![0.0, 2.0, 1.0])]);
    assert_eq!(spectrum.found().data, Some(vec![[0, 4], [2, 4]]));
}

#[test]
fn a_dead_detector_is_refused_and_likely_slips_are_noted() {
    let histograms: &[&[u32]] = &[&[9; 20], &[0; 20], &[5; 20]];
    let open = |keywords: &str| crate::spectrum(keywords, &[histograms], 1e3, false).unwrap();
    let pair = |keywords: &str| open(&format!("fittype 2\nalpha 1\nbackgr.fix 0 0\nforward 1\n{keywords}"));
    let single = open("fittype 4\nforward 2\nt0 1");
    crate::assert_says(&single.window(None).unwrap_err(), 8, "this group has no counts");
    crate::assert_says(
        &pair("backward 2\nt0 1 1").window(None).unwrap_err(),
        10,
        "one of the two groups has no counts",
    );
    for (keywords, line, cause) in [
        ("backward 3\nt0 1 1\ndata 2 19", 13, "`data` is given for the forward group alone"),
        ("backward 3\nt0 1", 12, "`t0` is given for the forward group alone"),
        ("backward 1\nt0 1 1", 11, "histogram 1 is in both groups"),
    ] {
        crate::assert_says(pair(keywords).notes().last().unwrap(), line, cause);
    }
}

#[test]
fn ranges_that_contradict_t0_are_noted() {
    let notes = |keywords: &str| asymmetry(keywords, &[9; 40], &[5; 40], false).unwrap().notes().to_vec();
    for sound in ["0 4 0 5", "30 39 30 39"] {
        assert_eq!(notes(&format!("t0 5.5 5.5\ndata 5 39 5 39\nbackground {sound}")), []);
    }
    for (keywords, line, cause) in [
        ("data 6 39 6 39\nbackground 0 4 0 18", 13, "histogram 2 ends at bin 18, after its t0 of 5"),
        ("data 6 39 6 39\nbackground 9 18 0 4", 13, "histogram 1 ends at bin 18"),
        ("data 6 39 2 39\nbackground 0 4 0 4", 12, "histogram 2 start at 2, before its t0 of 5"),
    ] {
        let [note] = &notes(&format!("t0 5 5\n{keywords}"))[..] else { panic!("{keywords}") };
        assert_says(note, line, cause);
    }
}
