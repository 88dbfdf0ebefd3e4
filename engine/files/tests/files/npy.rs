//! Reading npy.

use crate::*;

/// An npy file whose header is not padded, so that its data is often misaligned.
pub fn npy(version: u8, descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = (text.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &length[..if version == 1 { 2 } else { 4 }], text.as_bytes(), data]
        .concat()
}

fn read(bytes: Vec<u8>) -> Result<Stored> {
    open(bytes)?.read_only()
}

#[test]
fn every_type_version_and_order_gives_the_same_values() {
    let mut rng = fastrand::Rng::with_seed(1);
    let codes = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"];
    for (dtype, code) in DType::ALL.into_iter().zip(codes).cycle().take(300) {
        let (rows, columns, big, fortran) = (rng.usize(..12), rng.usize(..12), rng.bool(), rng.bool());
        let values = random_values(&mut rng, dtype, rows * columns);
        let place = |index| if fortran { index % rows * columns + index / rows } else { index };
        let mut data =
            little_endian(&(0..values.len()).map(|index| values[place(index)]).collect::<Vec<_>>());
        if big {
            data.chunks_mut(dtype.size()).for_each(<[u8]>::reverse);
        }
        let descr = format!("'{}{code}'", if big { '>' } else { '<' });
        let array =
            read(npy(rng.u8(1..=3), &descr, fortran, &format!("({rows}, {columns})"), &data)).unwrap();
        assert_eq!(array.layout().shape, [rows, columns]);
        assert_eq!(array.values().collect::<Vec<_>>(), values);
        assert_eq!(array.bytes(), data, "the layout expresses the order, not a copy");
        assert_eq!(array.bytes().as_ptr().addr() % dtype.size(), 0);
    }
}

#[test]
fn a_scalar_has_no_axes() {
    let array = read(npy(1, "'<f8'", false, "()", &2.5f64.to_le_bytes())).unwrap();
    assert_eq!((array.layout().shape.len(), shown(&array).as_str()), (0, "2.5"));
    assert_eq!(shown(&read(npy(1, "'|u1'", false, "(2L,)", &[7, 8])).unwrap()), "7 8");
}

#[test]
fn every_float16_widens_exactly() {
    let data: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_be_bytes).collect();
    let array = read(npy(1, "'>f2'", false, "(65536,)", &data)).unwrap();
    for (half, got) in (0..=u16::MAX).zip(array.values()) {
        let (exponent, fraction) = (half >> 10 & 31, f64::from(half & 1023));
        let size = match exponent {
            0 => fraction / f64::from(1 << 24),
            31 if fraction == 0.0 => f64::INFINITY,
            31 => f64::NAN,
            _ => (1024.0 + fraction) * f64::from(1 << exponent) / f64::from(1 << 25),
        };
        let (got, want) = (got.get::<f32>().unwrap(), if half >> 15 == 1 { -size } else { size } as f32);
        assert!(got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()), "{half:#x}");
    }
}

#[test]
fn unsupported_types_are_named() {
    let cases = [
        ("'<c16'", "complex"),
        ("'|O'", "objects"),
        ("[('x', '<f4')]", "structured"),
        ("'<U3'", "strings"),
        ("'<M8[ns]'", "dates"),
        ("'<f16'", "unusual width"),
    ];
    for (descr, word) in cases {
        assert_refused(read(npy(1, descr, false, "(0,)", &[])), &[word]);
    }
}

#[test]
fn wrong_sizes_are_refused_with_both_numbers() {
    let file = npy(1, "'<f4'", false, "(3,)", &[0; 12]);
    let size = file.len();
    assert_refused(
        read(file[..size - 1].into()),
        &["truncated", &format!("{size} bytes"), &format!("has {}", size - 1)],
    );
    for length in 1..size {
        assert_refused(read(file[..length].into()), &["truncated"]);
    }
    assert_refused(read([&file[..], &file].concat()), &["goes on after"]);
    assert_refused(read(npy(1, "'<f8'", false, "(4294967296, 4294967296)", &[])), &["too large"]);
    assert_refused(read(npy(1, "'<f8'", false, "(-1,)", &[])), &["damaged"]);
    assert_refused(read(npy(4, "'<f8'", false, "(0,)", &[])), &["version 4.0"]);
    assert_refused(read(b"\x93NUMPY\x02\0\xff\xff\xff\xff".into()), &["limit"]);
}

#[test]
fn the_content_decides_the_format_and_the_file_names_the_array() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run 1.csv");
    std::fs::write(&path, npy(1, "'|i1'", false, "(1,)", &[255])).unwrap();
    let source = Source::open(&path, &Options::default()).unwrap();
    assert_eq!(source.names(), ["run_1"]);
    assert_eq!(shown(&source.read(&["run_1"]).unwrap()[0]), "-1");
}

#[test]
fn damaged_files_never_panic() {
    let file = npy(1, "'<i2'", true, "(4, 3)", &[1; 24]);
    survives_mutation(&file, 4000, |array| assert_eq!(array.values().count(), array.layout().size()));
}

#[test]
fn a_type_may_go_by_its_letter_or_its_name() {
    use DType::*;
    let letters =
        [("?", Bool), ("b", I8), ("B", U8), ("<h", I16), ("<I", U32), (">q", I64), ("<f", F32), ("<d", F64)];
    let names =
        [("ubyte", U8), ("short", I16), ("uintc", U32), ("single", F32), ("double", F64), ("float", F64)];
    for (descr, dtype) in
        letters.into_iter().chain(names).chain(DType::ALL.map(|dtype| (dtype.name(), dtype)))
    {
        let array = read(npy(1, &format!("'{descr}'"), false, "()", &vec![0; dtype.size()])).unwrap();
        assert_eq!((array.layout().dtype, array.layout().swapped), (dtype, descr.starts_with('>')));
    }
    assert_refused(read(npy(1, "'<l'", false, "(0,)", &[])), &["unknown type"]);
}
