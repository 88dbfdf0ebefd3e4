//! Fit types 0 and 4, on counts small enough to work by hand. A raw bin is 1 µs unless a test says otherwise.

use isofold_musr_formats::Result;
use isofold_musr_formats::msr::{FitRange, Found, Given};
use isofold_musr_formats::points::{Axis, Points, Quirk, Rules, Spectrum};

use crate::{assert_close, assert_says, parse, run, spectrum, with_block};

const COUNTS: &[u32] = &[2, 4, 6, 90, 50, 30, 20, 12, 0, 0, 5, 3, 1];

/// The block's own keywords start in line 10.
fn single(keywords: &str, corrected: bool) -> Result<Spectrum> {
    spectrum(&format!("fittype 0\nnorm 1\nforward 1\n{keywords}"), &[&[COUNTS]], 1e3, corrected)
}

fn points(keywords: &str, corrected: bool) -> Points {
    single(keywords, corrected).unwrap().window(None).unwrap()
}

const PAIRS: &str = "t0 3\ndata 4 12\npacking 2\nbackgr.fit 1";
const UNSCALED: &str = "\nCOMMANDS\nSCALE_N0_BKG FALSE";

#[test]
fn counts_are_packed_scaled_and_weighted() {
    // The pair that ends at the last good bin is dropped. A pair has 2000 ns.
    let scaled = points(PAIRS, false);
    assert_eq!((&scaled.x, scaled.counted, scaled.first), (&Axis::Uniform { start: 1.5, step: 2.0 }, 3, 0));
    assert_close(&scaled.y, &[0.04, 0.016, 0.0]);
    assert_close(&scaled.weight, &[5e4, 1.25e5, 8e9]);
    assert_eq!(scaled.quirks, [Quirk::EmptyBinWeight]);
    assert_close(&points(PAIRS, true).weight, &[5e4, 1.25e5, 4e6]);

    let unscaled = points(&format!("{PAIRS}{UNSCALED}"), false);
    assert_eq!(
        (&unscaled.y[..], &unscaled.weight[..]),
        (&[80.0, 32.0, 0.0][..], &[1.0 / 80.0, 1.0 / 32.0, 1.0][..])
    );
    assert_eq!(unscaled.quirks, []);
    let negative = spectrum("fittype 4\nforward 1\nt0 3\ndata 4 12\npacking 2", &[&[COUNTS]], 1e3, false);
    assert_eq!(negative.unwrap().window(None).unwrap(), unscaled);

    let likelihood = points(&format!("{PAIRS}\nCOMMANDS\nMAX_LIKELIHOOD"), false);
    assert_eq!((likelihood.y, likelihood.weight, likelihood.quirks), (scaled.y, vec![4000.0; 3], vec![]));
}

#[test]
fn every_packing_adds_its_own_bins() {
    let counts: Vec<u32> = (0..40).map(|bin| 1 + bin * bin).collect();
    for packing in 1..12 {
        let keywords = format!("fittype 4\nforward 1\nt0 0\ndata 2 40\npacking {packing}");
        let y = spectrum(&keywords, &[&[&counts]], 1.0, false).unwrap().window(None).unwrap().y;
        let good = &counts[2..if packing == 1 { 40 } else { 39 }];
        assert_eq!(
            y,
            good.chunks_exact(packing).map(|c| f64::from(c.iter().sum::<u32>())).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_range_includes_both_ends() {
    let spectrum =
        single(&format!("t0 3\ndata 4 12\npacking 1\nbackgr.fit 1\nfit 2 4{UNSCALED}"), false).unwrap();
    let window = |range| spectrum.window(Some(Given { value: range, line: 99 }));
    let own = spectrum.window(None).unwrap();
    assert_eq!((own.y, own.first, own.x.at(1)), (vec![30.0, 20.0, 12.0], 1, 3.0));
    assert_eq!(window(FitRange::Time(2.01, 3.99)).unwrap().y, [20.0]);
    assert_eq!(window(FitRange::Time(-1e300, 1e300)).unwrap().counted, 8);
    assert_eq!(window(FitRange::Bins(2, 5)).unwrap().y, [20.0, 12.0]);
    assert_eq!(spectrum.span(Some(Given { value: FitRange::Bins(2, 5), line: 99 })), (3.0, 4.0));
    for empty in [
        FitRange::Time(2.1, 2.9),
        FitRange::Time(9.0, 1e300),
        FitRange::Time(-9.0, 0.9),
        FitRange::Bins(9, 99),
    ] {
        assert_says(&window(empty).unwrap_err(), 99, "holds no point of the RUN block in line 6");
    }
}

#[test]
fn the_fraction_of_t0_counts_only_when_corrected() {
    let keywords = "t0 2.75\ndata 4 8\npacking 1\nbackgr.fit 1\nfit 0 9";
    let (plain, corrected) = (points(keywords, false), points(keywords, true));
    assert_eq!((plain.x.at(0), plain.quirks), (2.0, vec![Quirk::WholeT0]));
    assert_eq!((corrected.x.at(0), corrected.quirks), (1.25, vec![]));
}

#[test]
fn a_fixed_background_is_counted_twice_unless_corrected() {
    let keywords = format!("t0 3\ndata 4 9\npacking 2\nbackgr.fix 3{UNSCALED}");
    for (corrected, y, quirks) in
        [(false, [74.0, 26.0], vec![Quirk::BackgroundTwice]), (true, [80.0, 32.0], vec![])]
    {
        assert_eq!(single(&keywords, corrected).unwrap().background(), 3.0);
        let points = points(&keywords, corrected);
        assert_eq!((points.y, points.quirks), (y.to_vec(), quirks));
    }
    let below_zero = single(&keywords.replace("4 9", "4 12"), false).unwrap().window(None);
    assert_says(&below_zero.unwrap_err(), 13, "counts below 0");
}

#[test]
fn an_estimated_background_lacks_its_last_bin_unless_corrected() {
    let keywords = "t0 3\ndata 4 9\npacking 2\nbackground 0 2";
    assert_close(&[single(keywords, false).unwrap().background()], &[2e-3]);
    assert_close(&single(keywords, true).unwrap().found().estimated_background, &[4e-3]);
    assert_eq!(single(&format!("{keywords}{UNSCALED}"), true).unwrap().background(), 8.0);
    assert_eq!(points(keywords, false).quirks, [Quirk::BackgroundDivisor]);
}

#[test]
fn a_background_range_is_cut_to_beam_periods() {
    // 50 ns hold two of PSI's periods, which are 39.5 ns, and one of TRIUMF's.
    let ramp: Vec<u32> = (0..100).collect();
    for (institute, range, last) in [("psi", 50, 39), ("TRIUMF", 50, 43), ("ISIS", 50, 50), ("PSI", 19, 19)] {
        let keywords = format!("fittype 0\nnorm 1\nforward 1\nt0 60\npacking 1\nbackground 0 {range}");
        let msr = parse(with_block(&format!("r X {institute} WKM"), &keywords)).unwrap();
        let spectrum = Spectrum::new(&msr, 0, &[run(&[&ramp], 1.0)], Rules::new(&msr.settings, true));
        assert_close(&[spectrum.unwrap().background()], &[f64::from(last) / 2.0]);
    }
}

#[test]
fn what_is_left_open_is_found_and_gives_the_same_points_once_stored() {
    let msr = parse(with_block("r X Y WKM", "fittype 0\nnorm 1\nforward 1\npacking 1")).unwrap();
    let (runs, rules) = ([run(&[COUNTS], 4.0)], Rules::new(&msr.settings, false));
    let spectrum = Spectrum::new(&msr, 0, &runs, rules).unwrap();
    let (t0, data, background) = (vec![Some(vec![3.0])], Some(vec![[5, 13]]), Some(vec![[0, 1]]));
    assert_eq!(spectrum.found(), &Found { t0, data, background, estimated_background: vec![0.25] });
    assert_says(&spectrum.notes()[0], 6, "the fullest bin");
    assert_says(&spectrum.notes()[1], 6, "no background is given");

    let mut edit = msr.edit();
    edit.found(0, spectrum.found());
    let again = Spectrum::new(&edit.parse(&msr.path).unwrap(), 0, &runs, rules).unwrap();
    assert_eq!((again.window(None), again.notes()), (spectrum.window(None), &[][..]));
    assert_eq!(
        again.found(),
        &Found { t0: vec![None], estimated_background: vec![0.25], ..Found::default() }
    );
}

#[test]
fn histograms_and_runs_are_aligned_on_their_t0() {
    let first: &[&[u32]] = &[&[1, 2, 3, 4], &[10, 20, 30, 40, 50]];
    let second: &[&[u32]] = &[&[100, 200, 300], &[1000, 2000, 3000, 4000, 5000]];
    let keywords = "ADDRUN s X Y WKM\nfittype 4\nforward 1 2\nt0 1.9 3\naddt0 0 4\ndata 0 4\npacking 1";
    let spectrum = spectrum(keywords, &[first, second], 1e3, false).unwrap();
    assert_eq!(spectrum.sides()[0].t0, [[1.9, 3.0], [0.0, 4.0]]);
    assert_eq!(spectrum.counts(0).unwrap(), [4031.0, 5142.0, 253.0, 304.0]);
}

#[test]
fn a_view_keeps_the_units_of_the_fit() {
    let spectrum = single(&format!("{PAIRS}{UNSCALED}"), false).unwrap();
    assert_eq!(spectrum.view(None).unwrap().y, spectrum.window(None).unwrap().y);
    let coarse = spectrum.view(Some(3)).unwrap();
    assert_eq!(coarse.x, Axis::Uniform { start: 2.0, step: 3.0 });
    assert_close(&coarse.y, &[100.0 / 1.5, 8.0]);
    assert_close(&coarse.error, &[10.0 / 1.5, 12f64.sqrt() / 1.5]);
}

#[test]
fn bins_that_the_data_lack_are_refused() {
    for (keywords, line, cause) in [
        ("t0 14", 10, "t0 is 14, but histogram 1 of r has 13 bins"),
        ("t0 3\ndata 13 20", 11, "the first good bin is 13"),
        ("t0 3\ndata 5 5", 11, "no good bins"),
        ("t0 3\ndata 4 12\npacking 8", 12, "a packing of 8 is too large"),
        ("t0 3\nbackground 5 13", 11, "the histogram's last bin is 12"),
    ] {
        assert_says(&single(keywords, false).unwrap_err(), line, cause);
    }
    assert_says(
        &spectrum("fittype 4\nforward 1-2", &[&[COUNTS]], 1e3, false).unwrap_err(),
        8,
        "no histogram 2",
    );
    let cut = single("t0 3\ndata 4 99\nbackgr.fit 1", false).unwrap();
    assert_eq!(cut.sides()[0].good, [4, 12]);
    assert_says(&cut.notes()[0], 11, "so it is 12");

    let msr = parse(with_block("r X Y WKM", "ADDRUN s X Y WKM\nfittype 4\nforward 1")).unwrap();
    let unequal = Spectrum::new(
        &msr,
        0,
        &[run(&[COUNTS], 16.0), run(&[COUNTS], 8.0)],
        Rules::new(&msr.settings, false),
    );
    assert_says(&unequal.unwrap_err(), 7, "s has bins of 8 ns");
}
