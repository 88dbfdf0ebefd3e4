use crate::*;
use isofold_spectrometer_formats::Products;
use isofold_spectrometer_formats::output::Sink;
use std::fs;

const NAMES: [&str; 4] = ["x.bp", "x.fil", "x.fits", "x.npz"];

fn sink(path: &Path) -> isofold_spectrometer_formats::Result<Box<dyn Sink>> {
    let mut observation = observation(1);
    observation.stream.heaps = None;
    create(path, Format::of(path), &observation, &Description::new(2000, 1, Products::Power))
}

/// The records of a file, which must have nothing else.
fn records_in(path: &Path) -> usize {
    let whole = |header: usize, record: usize| {
        let bytes = fs::read(path).unwrap().len() - header;
        assert_eq!(bytes % record, 0);
        bytes / record
    };
    match Format::of(path) {
        Format::Native => whole(4096, 8 * 1001 + 32),
        Format::Filterbank => {
            whole(fs::read(path).unwrap().windows(10).position(|at| at == b"HEADER_END").unwrap() + 10, 4004)
        }
        Format::Fits => fits::read(path)[1].rows.len(),
        _ => npz::array::<i64>(path, "samples").0[0],
    }
}

#[test]
fn an_old_file_stays_until_the_first_record_and_each_flush_leaves_a_whole_file() {
    let folder = tempfile::tempdir().unwrap();
    for path in NAMES.map(|name| folder.path().join(name)) {
        fs::write(&path, "old").unwrap();
        sink(&path).unwrap().flush().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        let mut open = sink(&path).unwrap();
        for count in 1..12 {
            open.write(&[numbered(1, 1001)]).unwrap();
            open.flush().unwrap();
            assert_eq!(records_in(&path), count);
        }
        open.write(&[numbered(1, 1001)]).unwrap();
        drop(open);
        assert_eq!(records_in(&path), 12);
        sink(&path).unwrap().finish(&[]).unwrap();
        assert_eq!(records_in(&path), 0);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), NAMES.len());
}

#[test]
fn a_path_that_cannot_be_written_is_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    for name in NAMES.into_iter().chain(["x.svg"]) {
        let error = sink(&folder.path().join("missing").join(name)).err().unwrap();
        assert!(error.is_input() && error.to_string().contains(name));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_device_is_an_error() {
    let error = sink(Path::new("/dev/full")).unwrap().write(&[numbered(1, 1001)]).unwrap_err();
    assert!(!error.is_input() && error.to_string().starts_with("/dev/full: No space"));
}

/// Runs itself again under a limit on the size of files.
#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_size_leaves_the_records_before_it() {
    const INSIDE: &str = "ISOFOLD_TEST_LIMITED";
    if std::env::var_os(INSIDE).is_none() {
        let script = "trap '' XFSZ; ulimit -f 1000; exec \"$0\" a_limit_on_size";
        let mut shell = std::process::Command::new("sh");
        let output = shell
            .args(["-c", script])
            .arg(std::env::current_exe().unwrap())
            .env(INSIDE, "1")
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("ok. 1 passed"), "{report}");
    }
    let folder = tempfile::tempdir().unwrap();
    for path in NAMES.map(|name| folder.path().join(name)) {
        let mut open = sink(&path).unwrap();
        let error = (0..1000).find_map(|_| open.write(&[numbered(1, 1001)]).err()).unwrap();
        assert_eq!(open.finish(&[]), Err(error.clone()));
        let records = records_in(&path);
        assert!(
            records >= 32 && error.to_string().ends_with(&format!("the first {records} records are intact")),
            "{error}"
        );
    }
}
