//! Results and other edits, written into the user's text.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use isofold_musr_formats::data::Format;
use isofold_musr_formats::msr::{Edit, Found, Score, Source, Statistic, Summary};

use crate::reading::savings;
use crate::{SAMPLE, assert_says, parse, sample_with};

/// The text after a change, which changes nothing when it is made again.
#[track_caller]
fn edited(text: &str, change: impl Fn(&mut Edit)) -> String {
    let once = |text: &str| {
        let msr = parse(text).unwrap();
        let mut edit = msr.edit();
        change(&mut edit);
        String::from_utf8(edit.bytes().unwrap()).unwrap()
    };
    let written = once(text);
    assert_eq!(once(&written), written);
    written
}

fn statistic(summary: Option<Summary>) -> Statistic {
    Statistic { time: UNIX_EPOCH + Duration::from_secs(1_709_251_199), summary, sectors: Vec::new() }
}

fn summary(expected: Option<f64>, blocks: &[Score]) -> Summary {
    Summary { total: Score { value: 30.26, expected, ndf: 20 }, blocks: blocks.to_vec() }
}

#[test]
fn a_result_has_the_decimals_of_its_errors() {
    for (index, value, error, positive, wanted) in [
        (
            0,
            0.26224,
            -0.00141,
            Some(0.00139),
            "        1 asy         0.2622    -0.0014     0.0014      0       0.33    ",
        ),
        (
            1,
            1.0,
            0.5,
            None,
            "        2 rate        1.00      0.50        none        0       none    # from the last run",
        ),
        (2, 34309.54, 31.34, None, "        3 field       34309.5   31.3        none        "),
        (2, 20.471, -1.262, Some(0.72), "        3 field       20.47     -1.26       0.72        "),
        (2, 0.1, 1.26e-6, None, "        3 field       0.1000000  0.0000013   none        "),
        (2, 1.25e-20, 3e-23, None, "        3 field       1.25e-20  3.0e-23     none        "),
        (2, -1.5e-5, 0.002, None, "        3 field       0.0000    0.0020      none        "),
        (2, -0.0, 0.0, None, "        3 field       0         0           none        "),
        (3, 725.0, 1.0, None, "        4 phase       5.0       1.0         none        "),
        (3, 725.123456789, 0.0, None, "        4 phase       725.123456789 0           none        "),
    ] {
        let written = edited(SAMPLE, |edit| edit.result(index, value, error, positive));
        assert_eq!(written, SAMPLE.replace(SAMPLE.lines().nth(3 + index).unwrap(), wanted));
    }
}

#[test]
fn limits_keep_their_digits_and_the_value_stays_inside() {
    let text = sample_with("0  0.33", "1.23456789e-9 0.3377777");
    let asy = &parse(edited(&text, |edit| edit.result(0, 0.3377, 0.2, None))).unwrap().parameters[0];
    assert_eq!((asy.value, asy.lower, asy.upper), (0.3377, Some(1.23456789e-9), Some(0.3377777)));
}

#[test]
fn found_bins_go_above_fit_or_at_the_end() {
    let found = Found {
        t0: vec![Some(vec![100.0, 101.25])],
        data: Some(vec![[108, 8192], [109, 8192]]),
        background: None,
        estimated_background: vec![21.08333, 17.2],
    };
    let wanted = "background      10      80      12      82         # estimated bkg: 21.0833 / 17.2000\n\
                  t0              100.0   101.25  \n\
                  data            108     8192    109     8192    \n";
    assert_eq!(
        edited(SAMPLE, |edit| edit.found(1, &found)),
        sample_with("background  10 80 12 82\n", wanted)
    );

    let found = Found {
        t0: vec![Some(vec![100.5, 7.0]), Some(vec![8.0])],
        background: Some(vec![[10, 60]]),
        estimated_background: vec![1234.567],
        ..Found::default()
    };
    let text = sample_with("backgr.fit  6", "ADDRUN b X Y MUD").replace("100.5", "100.5 # by eye");
    let wanted = "t0              100.5   7.0        # by eye\n\
                  addt0           8.0     \n\
                  background      10      60         # estimated bkg: 1234.57\nfit ";
    assert_eq!(
        edited(&text, |edit| edit.found(0, &found)),
        text.replace("t0          100.5 # by eye\nfit ", wanted)
    );
}

#[test]
fn the_users_comment_survives_beside_the_estimate() {
    let found = Found { estimated_background: vec![1.0, 2.0], ..Found::default() };
    for (old, new) in [
        ("# prompt peak", "# prompt peak # estimated bkg: 1.0000 / 2.0000"),
        ("# estimated bkg: 9.5 / 8.5 too high?", "# estimated bkg: 1.0000 / 2.0000 too high?"),
        ("# estimated bkg: 9.5 / 8.5 - 3 runs", "# estimated bkg: 1.0000 / 2.0000 - 3 runs"),
    ] {
        let written = edited(&sample_with("12 82", &format!("12 82 {old}")), |edit| edit.found(1, &found));
        assert!(written.contains(&format!("82         {new}\n")), "{written}");
    }
}

#[test]
fn statistic_replaces_only_the_old_results() {
    let old = &SAMPLE[SAMPLE.find("STATISTIC").unwrap()..];
    let heading = "STATISTIC --- 2024-02-29 23:59:59 UTC\n";
    let blocks =
        [Score { value: 3.0, expected: Some(4.0), ndf: 8 }, Score { value: 5.0, expected: None, ndf: 4 }];
    let full = Statistic {
        sectors: vec![(2.5, summary(None, &[]))],
        ..statistic(Some(summary(Some(25.0), &blocks)))
    };
    let results = "  chisq = 30.3, NDF = 20, chisq/NDF = 1.513000
  expected chisq = 25.0, NDF = 20, expected chisq/NDF = 1.250000
  run block 1: (NDF/red.chisq/red.chisq_e) = (8/0.375000/0.500000)
  run block 2: (NDF/red.chisq) = (4/1.250000)
# sector 1, up to 2.5: chisq = 30.3, NDF = 20, chisq/NDF = 1.513000
";
    let mine = "\n# sector 3 looks odd\n";
    let written = edited(&format!("{SAMPLE}{mine}"), |edit| edit.statistic(&full));
    assert_eq!(written, sample_with(old, &format!("{heading}{results}{mine}")));

    let failed = format!("{heading}*** FIT DID NOT CONVERGE ***\n");
    assert_eq!(edited(&written, |edit| edit.statistic(&statistic(None))), sample_with(old, &failed) + mine);
    let added = edited(sample_with(old, "").trim_end(), |edit| edit.statistic(&statistic(None)));
    assert!(added.ends_with(&format!("range  0 8\n{}\n{failed}", "#".repeat(63))), "{added}");

    let counts = sample_with("fittype     2\nalpha       7", "fittype 4").replace("SAVE", "MAX_LIKELIHOOD");
    let written = edited(&counts, |edit| edit.statistic(&statistic(Some(summary(None, &[])))));
    assert!(written.ends_with("UTC\n  maxLH = 30.3, NDF = 20, maxLH/NDF = 1.513000\n"));
}

#[test]
fn a_title_stays_one_line() {
    let written = edited(SAMPLE, |edit| edit.title("Cu\r\nTHEORY\0\u{2028}x "));
    assert_eq!(written, sample_with("Silver at 5 K", "Cu  THEORY  x"));
}

#[test]
fn a_series_changes_the_run_and_the_start() {
    let msr = parse(SAMPLE).unwrap();
    let source = Source { name: "ag(43)".into(), format: Format::Wkm, ..msr.runs[0].sources[0].clone() };
    let mut edit = msr.edit();
    edit.source(0, 0, &source);
    edit.start(2, 0.1 + 0.2, 1e-9);
    edit.found(0, &Found { data: Some(vec![[1, 2]]), ..Found::default() });
    let next = edit.parse(Path::new("next.msr")).unwrap();
    assert_eq!(
        (&next.runs[0].sources[0], next.parameters[2].value, next.parameters[2].step),
        (&source, 0.1 + 0.2, 1e-9)
    );
    assert_eq!(next.runs[0].data.as_ref().unwrap().value, [[1, 2]]);
    assert!(str::from_utf8(&next.bytes()).unwrap().contains("RUN ag(43) PIM3 PSI WKM   (name beamline"));
}

#[test]
fn what_a_file_cannot_hold_is_refused() {
    let msr = parse([b"\xb5", SAMPLE.as_bytes()].concat()).unwrap();
    for (name, cause) in
        [("my run", "no blanks"), ("a\nb", "no blanks"), ("#1", "start"), ("", "name"), ("λ", "Latin-1")]
    {
        let mut edit = msr.edit();
        edit.source(1, 0, &Source { name: name.into(), ..msr.runs[1].sources[0].clone() });
        assert_says(&edit.bytes().unwrap_err(), 33, cause);
    }
    let mut edit = msr.edit();
    edit.result(0, 0.2, f64::NAN, None);
    assert_says(&edit.bytes().unwrap_err(), 4, "NaN cannot be written for `asy`");
}

#[test]
fn the_encoding_and_the_line_ends_survive() {
    let change = |bytes: &[u8]| {
        let msr = parse(bytes).unwrap();
        let mut edit = msr.edit();
        edit.result(1, 0.4, 0.01, None);
        edit.found(1, &Found { t0: vec![Some(vec![1.0])], ..Found::default() });
        edit.statistic(&statistic(None));
        edit.bytes().unwrap()
    };
    let savings = savings();
    let plain = String::from_utf8(change(&savings[0])).unwrap();
    let windows = format!("\u{feff}{plain}").replace('\n', "\r\n");
    assert_eq!(change(&savings[1]), plain.replace('\n', "\r\n").into_bytes());
    assert_eq!(change(&savings[2]), plain.replace('\n', "\r").into_bytes());
    assert_eq!(change(&savings[5]), format!("\u{feff}{plain}").into_bytes());
    assert_eq!(change(&savings[7]), plain.chars().map(|c| c as u8).collect::<Vec<u8>>());
    assert_eq!(change(&savings[8]), windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    for bytes in savings {
        assert_eq!(change(&change(&bytes)), change(&bytes));
    }
}
