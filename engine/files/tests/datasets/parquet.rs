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
    for ignored in ["_SUCCESS", ".part-0.parquet", "_temporary/a.parquet", "old/a.parquet"] {
        put(ignored, b"");
    }
    let Input::Arrays(source) = Input::open(folder.path(), &Options::default()).unwrap() else { panic!() };
    assert_eq!(numbers(&read(&source, "zstd").unwrap()), pattern(300).repeat(2));

    put("run=9/a.parquet", &bytes("types.parquet"));
    assert_refused(read(&table().unwrap(), "zstd"), &["part \"run=9", "column \"zstd\"", "lacks"]);
    put("run=9/a.parquet", &bytes("pages1.parquet")[..100]);
    assert_refused(read(&table().unwrap(), "zstd"), &["part \"run=9", "truncated"]);
    put("_delta_log/0.json", b"");
    assert_refused(table(), &["Delta Lake"]);
}
