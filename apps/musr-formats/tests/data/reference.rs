//! Real files from PSI, TRIUMF and ISIS, which come with musrfit.

use std::path::PathBuf;

use isofold_musr_formats::data::{Format, Run, SearchPath};

use crate::all_counts;
use crate::damage::{assert_refused_or_sound, damaged};

/// The name and format; histograms, bins and bin width; t0 and sum of histogram 1; temperature and field.
type Case = (&'static str, Format, (usize, usize, f64), (f64, f64), (f64, f64));

const CASES: [Case; 7] = [
    ("data/deltat_pta_gpd_0423", Format::PsiBin, (2, 8192, 1.25), (160.0, 3014024.0), (5.0754, 100.0)),
    ("data/lem12_his_2466", Format::MusrRoot, (16, 66601, 0.1953125), (2741.0, 521957.0), (11.999, 49.11)),
    (
        "data/lem10_his_0825",
        Format::RootNpp,
        (16, 66601, 0.1953125),
        (3289.0, 968801.0),
        (3.3004253, 47.490383),
    ),
    ("09042", Format::MusrRoot, (16, 66601, 0.1953125), (3519.0, 626818.0), (0.001, 0.0)),
    ("data/000100", Format::Mud, (4, 12800, 0.78125), (430.0, 12186451.0), (150.47, 0.132)),
    ("data/32482", Format::Nexus, (32, 1500, 16.0), (40.0, 301183.0), (300.0, 20.0)),
    ("data/EMU00005989_v2", Format::Nexus, (64, 2000, 16.0), (16.0, 549258.0), (80.0, 69.0)),
];

fn find(name: &str, format: Format) -> PathBuf {
    let folder =
        PathBuf::from(std::env::var_os("ISOFOLD_MUSR_REFERENCE").expect("ISOFOLD_MUSR_REFERENCE is not set"));
    SearchPath::new(&folder).find(name, "XXXX", "PSI", format).unwrap()
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_are_read() {
    for (name, format, (histograms, bins, bin_ns), (t0, sum), conditions) in CASES {
        let run = Run::open(&find(name, format), Some(format)).unwrap();
        let (header, counts) = (run.header(), all_counts(&run).unwrap());
        assert_eq!(counts.iter().map(Vec::len).collect::<Vec<_>>(), vec![bins; histograms], "{name}");
        assert!((run.bin_ns() - bin_ns).abs() < 1e-15, "{name}");
        assert_eq!((run.histogram(1).unwrap().t0, counts[0].iter().sum()), (Some(t0), sum), "{name}");
        assert_eq!(
            (header.format, (header.temperatures[0], header.field.unwrap())),
            (format, conditions),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn damaged_reference_data_are_refused_or_sound() {
    let mut random = fastrand::Rng::with_seed(6);
    for (name, format, ..) in CASES {
        let file = std::fs::read(find(name, format)).unwrap();
        for _ in 0..30 {
            assert_refused_or_sound(&damaged(&file, &mut random));
            assert!(crate::parse(&file[..random.usize(..file.len() - 100)], None).is_err(), "{name}");
        }
    }
}
