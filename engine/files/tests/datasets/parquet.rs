use crate::{TYPES, assert_pattern, assert_refused, bytes, numbers, open, pattern, read};
use isofold_files::{Input, Options, Source};
use isofold_types::DType;

#[test]
fn every_type_keeps_its_values() {
    let file = open(&bytes("types.parquet")).unwrap();
    for (name, dtype) in TYPES.into_iter().chain([("bool", DType::Bool)]) {
        assert_pattern(&file, name, dtype, &[40]);
    }
    assert_eq!(read(&file, "largest").unwrap().values().last().unwrap().get::<u64>(), Some(u64::MAX));
    let prices: Vec<f64> = pattern(40).iter().map(|n| format!("{}e-2", n - 50.0).parse().unwrap()).collect();
    assert_eq!(numbers(&read(&file, "price").unwrap()), prices);
}

#[test]
fn every_codec_and_encoding_is_read_in_both_kinds_of_page() {
    for sample in ["pages1.parquet", "pages2.parquet"] {
        let file = open(&bytes(sample)).unwrap();
        for name in ["none", "snappy", "gzip", "zstd", "lz4", "delta", "split", "plain"] {
            assert_pattern(&file, name, DType::I32, &[300]);
        }
        assert_refused(read(&file, "brotli"), &["column \"brotli\"", "Brotli"]);
    }
}

#[test]
fn nulls_are_nan() {
    let file = open(&bytes("types.parquet")).unwrap();
    for (name, dtype) in [("holed_int", DType::F64), ("holed_float", DType::F32)] {
        let array = read(&file, name).unwrap();
        assert_eq!(array.layout().dtype, dtype);
        for (i, (found, expected)) in numbers(&array).into_iter().zip(pattern(40)).enumerate() {
            assert!(if i % 30 == 7 { found.is_nan() } else { found == expected }, "{name}[{i}] is {found}");
        }
        assert!(array.warning().unwrap().ends_with("2 nulls are read as NaN, the first at index 7"));
    }
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let file = open(&bytes("types.parquet")).unwrap();
    for (name, cause) in [("vacant", "no value"), ("text", "strings"), ("when", "dates"), ("lists", "nested")]
    {
        assert_refused(read(&file, name), &[&format!("sample: column \"{name}\""), cause]);
    }
    assert_refused(read(&file, "prize"), &["did you mean \"price\"", "int8, int16"]);
}

#[test]
fn a_folder_is_one_table() {
    let folder = tempfile::tempdir().unwrap();
    let put = |name: &str, bytes: &[u8]| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    };
    let table = || Source::open(folder.path(), &Options::default());
    put("run=2/part-0.snappy.parquet", &bytes("pages1.parquet"));
    put("run=10/part-0.parquet", &bytes("pages2.parquet"));
    for ignored in ["_SUCCESS", ".part-0.parquet", "_temporary/a.parquet"] {
        put(ignored, b"");
    }
    let Input::Arrays(source) = Input::open(folder.path(), &Options::default()).unwrap() else { panic!() };
    assert_eq!(numbers(&read(&source, "zstd").unwrap()), pattern(300).repeat(2));

    assert_refused(read(&source, "run"), &["\"run\" is a partition key"]);

    put("run=9/a.parquet", &bytes("types.parquet"));
    assert_refused(read(&table().unwrap(), "zstd"), &["part \"run=9", "column \"zstd\"", "lacks"]);
    put("run=9/a.parquet", &bytes("pages1.parquet")[..100]);
    assert_refused(read(&table().unwrap(), "zstd"), &["part \"run=9", "truncated"]);
    put("_delta_log/0.json", b"");
    assert_refused(table(), &["Delta Lake"]);
}

/// Each file is a copy of a sample.
fn folder_of(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, sample) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes(sample)).unwrap();
    }
    folder
}

#[test]
fn parts_are_found_under_any_name_and_other_files_are_named() {
    let names = ["a.parquet", "more/b.parquet", "2020/01/c.parquet", "b.parquet.gzip", "000000_0"];
    let folder = folder_of(&names.map(|name| (name, "full.parquet")));
    let count = || read(&Source::open(folder.path(), &Options::default())?, "count");
    assert_eq!((numbers(&count().unwrap()), count().unwrap().warning()), (pattern(3).repeat(5), None));

    std::fs::write(folder.path().join("rest.csv"), "count\n1\n").unwrap();
    let array = count().unwrap();
    assert_eq!(numbers(&array), pattern(3).repeat(5));
    assert!(array.warning().unwrap().ends_with("1 file is not Parquet, and is passed over: \"rest.csv\""));

    std::fs::write(folder.path().join("frame.pgm"), b"P5 1 1 255 x").unwrap();
    let input = Input::open(folder.path(), &Options::default()).unwrap();
    assert!(matches!(input, Input::Frames(frames) if frames.total() == Some(1)));
}

#[test]
fn an_iceberg_table_is_refused() {
    let folder =
        folder_of(&[("data/a.parquet", "full.parquet"), ("metadata/v1.metadata.json", "matlab.mat")]);
    assert_refused(Source::open(folder.path(), &Options::default()), &["v1.metadata.json", "Iceberg"]);
}

#[test]
fn durations_are_refused() {
    for sample in ["full.parquet", "null.parquet"] {
        let file = open(&bytes(sample)).unwrap();
        assert_refused(read(&file, "wait"), &["sample: column \"wait\"", "durations"]);
        assert_pattern(&file, "count", DType::I64, &[3]);
    }
    let mut damaged = bytes("full.parquet");
    let schema = damaged.windows(5).position(|text| text == b"/////").unwrap();
    damaged[schema + 12..][..4].copy_from_slice(b"zzzz");
    assert_refused(read(&open(&damaged).unwrap(), "wait"), &["column \"wait\"", "Arrow schema"]);
}

#[test]
fn a_part_of_the_null_type_is_nan() {
    let folder = folder_of(&[("a", "null.parquet"), ("b", "full.parquet"), ("c", "null.parquet")]);
    let table = Source::open(folder.path(), &Options::default()).unwrap();
    for (name, dtype) in [("int16", DType::F64), ("float32", DType::F32)] {
        let array = read(&table, name).unwrap();
        assert_eq!(array.layout().dtype, dtype);
        assert_eq!(format!("{:?}", numbers(&array)), "[NaN, NaN, NaN, 0.0, 1.0, 4.0, NaN, NaN, NaN]");
        assert!(array.warning().unwrap().ends_with("6 nulls are read as NaN, the first at index 0"));
    }
    assert_refused(read(&open(&bytes("null.parquet")).unwrap(), "int16"), &["every row is null"]);
}
