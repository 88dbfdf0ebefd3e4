//! Fit type 8.

use std::path::Path;

use isofold_musr_formats::Result;
use isofold_musr_formats::data::{Columns, Format};
use isofold_musr_formats::points::{Axis, Points, Quirk, Rules, Spectrum};

use crate::{assert_close, assert_says, parse, with_block};

const ROWS: &str = "T rate rateErr\n1 10 3\n2 20 4\n3 30 1\n4 40 1\n6 50 2\n8 60 0\n";

/// The block's own keywords start in line 8.
fn table(keywords: &str, corrected: bool) -> Result<Spectrum> {
    let msr = parse(with_block("scan X Y DAT", &format!("fittype 8\n{keywords}")))?;
    let columns = Columns::parse(ROWS.into(), Path::new("scan.dat"), Format::Dat)?;
    Spectrum::of_columns(&msr, 0, &columns, Rules::new(&msr.settings, corrected))
}

fn points(keywords: &str, corrected: bool) -> Result<Points> {
    table(keywords, corrected)?.window(None)
}

#[test]
fn the_range_is_one_point_early_unless_corrected() {
    let plain = points("fit 2 4", false).unwrap();
    assert_eq!((plain.x, plain.counted), (Axis::Listed(vec![1.0, 2.0, 3.0]), 3));
    assert_eq!((plain.weight, plain.quirks), (vec![1.0 / 9.0, 1.0 / 16.0, 1.0], vec![Quirk::TableRange]));
    let between = points("fit 2.5 5", false).unwrap();
    assert_eq!((between.y, between.counted, between.first), (vec![20.0, 30.0, 40.0], 2, 1));
    let corrected = points("fit 2 4", true).unwrap();
    assert_eq!((corrected.y, corrected.counted, corrected.quirks), (vec![20.0, 30.0, 40.0], 3, vec![]));
    assert_eq!(points("fit 0 7", false), points("xy-data T rate\nfit 0 7", true));
}

#[test]
fn rows_in_any_other_order_are_sorted_and_fitted_inside_the_range() {
    let msr = parse(with_block("scan X Y ASCII", "fittype 8\nfit 2.5 10")).unwrap();
    let columns =
        Columns::parse("4 40\n2 20\n3 30\n1 10\n".into(), Path::new("scan.dat"), Format::Ascii).unwrap();
    let spectrum = Spectrum::of_columns(&msr, 0, &columns, Rules::new(&msr.settings, false)).unwrap();
    let points = spectrum.window(None).unwrap();
    assert_eq!((points.x, points.y, points.counted), (Axis::Listed(vec![3.0, 4.0]), vec![30.0, 40.0], 2));
    assert_says(&spectrum.notes()[0], 6, "the rows are sorted");
}

#[test]
fn packing_adds_y_and_the_variances() {
    let (plain, corrected) = (points("packing 2", false).unwrap(), points("packing 2", true).unwrap());
    assert_eq!((plain.x, plain.y), (Axis::Listed(vec![2.0, 4.5]), vec![30.0, 70.0]));
    assert_eq!(plain.quirks, [Quirk::TableCentre]);
    assert_eq!((corrected.x, corrected.y), (Axis::Listed(vec![1.5, 3.5, 7.0]), vec![30.0, 70.0, 110.0]));
    assert_close(&corrected.weight, &[0.04, 0.5, 0.25]);
    let view = table("packing 1", true).unwrap().view(Some(2)).unwrap();
    assert_eq!(table("packing 1", true).unwrap().column_names().unwrap(), &["T", "rate"]);
    assert_eq!((view.y[0], view.error[0]), (15.0, 2.5));
}

#[test]
fn what_cannot_be_fitted_is_refused() {
    for (keywords, line, cause) in [
        ("fit 0 9", 6, "at x = 8 has an error of 0"),
        ("fit 4.5 5", 8, "no point of scan, whose x runs from 1 to 8"),
        ("fit fgb lgb", 8, "no good bins"),
        ("packing 6", 8, "too large for the table's 6 rows"),
        ("xy-data T width", 8, "no column `width`"),
    ] {
        assert_says(&points(keywords, false).unwrap_err(), line, cause);
    }
}
