//! The crate as its callers see it. Every file is generated here.

mod csv_dialects;
mod csv_properties;
mod csv_refusals;
mod images;
mod npy;
mod npz;
mod output;
mod plots;
mod streams;
mod tiff;

use isofold_files::{Error, Options, Result, Source, Stored};
use isofold_types::{DType, Scalar};

fn open(bytes: impl AsRef<[u8]>) -> Result<Source> {
    Source::from_reader("data", bytes.as_ref(), &Options::default())
}

/// The values as text, which also shows their type: `1`, `1.0` or `true`.
fn shown(array: &Stored) -> String {
    array.values().map(|value| value.to_string()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    match result {
        Err(Error::Input(message)) => {
            assert!(parts.iter().all(|part| message.contains(part)), "wanted {parts:?} in: {message}")
        }
        other => panic!("wanted a refusal with {parts:?}, got {other:?}"),
    }
}

/// Random bit patterns. A NaN is the one that text reads back to.
fn random_values(rng: &mut fastrand::Rng, dtype: DType, count: usize) -> Vec<Scalar> {
    let canonical = |value: Scalar| match dtype {
        DType::F32 if value.to_f64().is_nan() => Scalar::new(f32::NAN),
        DType::F64 if value.to_f64().is_nan() => Scalar::new(f64::NAN),
        _ => value,
    };
    let most = if dtype == DType::Bool { 1 } else { u64::MAX };
    (0..count).map(|_| canonical(Scalar::from_word(dtype, rng.u64(..=most)))).collect()
}

fn little_endian(values: &[Scalar]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.word().to_le_bytes().into_iter().take(value.dtype().size()))
        .collect()
}

/// `original` with up to three seeded changes.
fn mutated(original: &[u8], seed: u64) -> Vec<u8> {
    const TELLING: &[u8] = b"\0\xff\n\r\t \"#,;.()[]{}'-+e0199";
    let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), original.to_vec());
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        let byte = if rng.bool() { rng.u8(..) } else { TELLING[rng.usize(..TELLING.len())] };
        match rng.u8(..8) {
            0 => bytes.truncate(at + 1),
            1 => bytes.insert(at, byte),
            2 if bytes.len() > 1 => drop(bytes.remove(at)),
            _ => bytes[at] = byte,
        }
    }
    bytes
}

/// Damages `original` in many seeded ways. Each must be refused as bad input, or give arrays that
/// `check` accepts, and both outcomes must occur.
fn survives_mutation(original: &[u8], rounds: u64, check: impl Fn(&Stored)) {
    let mut outcomes = [0, 0];
    for seed in 0..rounds {
        let bytes = mutated(original, seed);
        let results = match open(&bytes) {
            Ok(source) => {
                let each = source.names().iter().map(|name| Ok(source.read(&[name])?.remove(0)));
                each.chain([source.read_only()]).collect()
            }
            Err(error) => vec![Err(error)],
        };
        for result in results {
            outcomes[usize::from(result.is_ok())] += 1;
            match result {
                Ok(array) => {
                    assert!(array.layout().fits(array.bytes().len()), "seed {seed}");
                    check(&array);
                }
                Err(error) => {
                    assert!(error.is_input() && error.to_string().starts_with("data: "), "{seed}: {error}")
                }
            }
        }
    }
    assert!(outcomes[0] > 0 && outcomes[1] > 0, "{outcomes:?}");
}

#[test]
fn arrays_and_the_evictor_can_move_between_threads() {
    fn shareable<T: Send + Sync + 'static>(_: T) {}
    let source = open("x\n1\n").unwrap();
    let array = source.read_only().unwrap();
    shareable((source, isofold_files::Evictor, isofold_files::Scratch::new(1)));
    assert_eq!(std::thread::spawn(move || shown(&array)).join().unwrap(), "1");
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert_refused(open(""), &["data: the file is empty"]);
    assert_refused(open(b"\x89HDF\r\n\x1a\n"), &["HDF5"]);
    assert_refused(open(b"CDF\x01\0\0\0\0"), &["classic netCDF", "nccopy"]);
    assert_refused(open(b"MATLAB 5.0 MAT-file, Platform: posix"), &["-v7.3"]);
    assert_refused(open(b"\x1f\x8b\x08\0"), &["gzip"]);
    assert_refused(open([0; 100]), &["binary"]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.npy");
    assert_refused(Source::open(&path, &Options::default()), &["page.npy"]);
    assert_refused(Source::open(folder.path(), &Options::default()), &["folder"]);
    std::fs::write(&path, "<html>Not found</html>").unwrap();
    assert_refused(Source::open(&path, &Options::default()), &["page.npy: this is not an npy file"]);
}
