//! PNG and Netpbm files, and what every image format has in common.

use crate::{assert_refused, little_endian, open, random_values, shown, survives_mutation};
use isofold_files::{Options, Output, Result, Source, Stored};
use isofold_types::{DType, Scalar};
use png::{BitDepth, ColorType};

pub fn read(bytes: impl AsRef<[u8]>) -> Result<Stored> {
    open(bytes)?.read_only()
}

#[track_caller]
pub fn assert_array(array: Result<Stored>, dtype: DType, shape: &[usize], values: &str) -> Stored {
    let array = array.unwrap();
    assert_eq!((array.layout().dtype, &array.layout().shape[..], &*shown(&array)), (dtype, shape, values));
    array
}

/// The bytes of the file that an `Output` writes.
pub fn written(name: &str, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let done = Output::create(&path, &[("x", dtype, shape)]).and_then(|mut output| {
        output.buffers()[0].copy_from_slice(bytes);
        output.commit()
    });
    assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(done.is_ok()));
    done.map(|()| std::fs::read(path).unwrap())
}

/// A PNG file whose header says `info`, and whose pixels are `rows`, each led by its filter.
fn png_file(info: png::Info<'static>, rows: &[u8]) -> Vec<u8> {
    let (mut a, mut b) = (1, 0);
    for &byte in rows {
        a = (a + u32::from(byte)) % 65521;
        b = (b + a) % 65521;
    }
    let len = rows.len() as u16;
    let stored =
        [&[0x78, 1, 1][..], &len.to_le_bytes(), &(!len).to_le_bytes(), rows, &(b << 16 | a).to_be_bytes()];
    let mut file = Vec::new();
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &stored.concat()).unwrap();
    drop(writer);
    file
}

fn info(width: u32, height: u32, colour: ColorType, depth: BitDepth) -> png::Info<'static> {
    let mut info = png::Info::with_size(width, height);
    (info.color_type, info.bit_depth) = (colour, depth);
    info
}

#[test]
fn png_samples_keep_their_stored_values() {
    let grey = |width, depth, rows: &[u8]| read(png_file(info(width, 1, ColorType::Grayscale, depth), rows));
    assert_array(grey(3, BitDepth::One, &[0, 0b1010_0000]), DType::Bool, &[1, 3], "true false true");
    let two =
        assert_array(grey(5, BitDepth::Two, &[0, 0b0001_1011, 0b1000_0000]), DType::U8, &[1, 5], "0 1 2 3 2");
    assert_eq!(two.warning(), Some("data: its values run from 0 to 3, and are not rescaled"));
    assert_array(grey(3, BitDepth::Four, &[0, 0x1f, 0x70]), DType::U8, &[1, 3], "1 15 7");
    assert_array(grey(2, BitDepth::Sixteen, &[0, 1, 2, 255, 0]), DType::U16, &[1, 2], "258 65280");
    let colour = png_file(info(1, 2, ColorType::Rgb, BitDepth::Eight), &[0, 1, 2, 3, 2, 10, 10, 10]);
    assert_array(read(colour), DType::U8, &[2, 1, 3], "1 2 3 11 12 13");

    let mut interlaced = info(2, 2, ColorType::Grayscale, BitDepth::Sixteen);
    interlaced.interlaced = true;
    let passes = [0, 0, 1, 0, 0, 2, 0, 0, 3, 1, 0];
    assert_array(read(png_file(interlaced, &passes)), DType::U16, &[2, 2], "1 2 3 256");
}

#[test]
fn a_png_palette_gives_its_colours() {
    let indexed = |palette: &'static [u8], opacities: Option<&'static [u8]>, row: u8| {
        let mut info = info(2, 1, ColorType::Indexed, BitDepth::Four);
        (info.palette, info.trns) = (Some(palette.into()), opacities.map(Into::into));
        read(png_file(info, &[0, row]))
    };
    let colours =
        assert_array(indexed(&[1, 2, 3, 4, 5, 6], None, 0x10), DType::U8, &[1, 2, 3], "4 5 6 1 2 3");
    assert!(colours.warning().unwrap().contains("not their indices"));
    assert_array(indexed(&[1, 2, 3, 4, 5, 6], Some(&[9]), 0x10), DType::U8, &[1, 2, 4], "4 5 6 255 1 2 3 9");
    assert_array(indexed(&[7, 7, 7, 90, 90, 90], None, 0x10), DType::U8, &[1, 2], "90 7");
    assert_refused(indexed(&[1, 2, 3], None, 0x05), &["index 5", "1 colours"]);
}

#[test]
fn a_png_that_lies_or_is_cut_short_is_refused() {
    let claim =
        |width, height| png_file(info(width, height, ColorType::Grayscale, BitDepth::One), &[0; 60_000]);
    assert_refused(read(claim(1 << 20, 1 << 20)), &["1048576 x 1048576", "cannot hold"]);
    assert_refused(read(claim(1 << 25, 1)), &["each side", "16777216"]);
    let mut bomb = claim(40_000, 40_000);
    bomb.resize(300_000, 0);
    assert_refused(read(bomb), &["would unpack to 1600000000", "1 GiB"]);

    let file = written("a.png", DType::U8, &[4, 4], &[7; 16]).unwrap();
    for len in 4..file.len() {
        assert_refused(read(&file[..len]), &["data: the PNG file is cut short"]);
    }
    assert_refused(
        read(png_file(info(2, 2, ColorType::Grayscale, BitDepth::Eight), &[0, 1, 2])),
        &["damaged"],
    );
}

#[test]
fn an_animation_gives_its_still_image() {
    for (is_apart, warning) in [(false, "only the first is read"), (true, "only its still image")] {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 1, 1);
        encoder.set_animated(2 - u32::from(is_apart), 0).unwrap();
        encoder.set_sep_def_img(is_apart).unwrap();
        let mut writer = encoder.write_header().unwrap();
        [7, 8].into_iter().for_each(|grey| writer.write_image_data(&[grey]).unwrap());
        writer.finish().unwrap();
        assert!(assert_array(read(file), DType::U8, &[1, 1], "7").warning().unwrap().contains(warning));
    }
}

#[test]
fn binary_netpbm_may_end_in_any_sample() {
    for last in 0..=u8::MAX {
        for samples in [[7, last], [last, b' '], [last, last]] {
            let file = [&b"P5 2 1 255\n"[..], &samples].concat();
            assert_array(read(file), DType::U8, &[1, 2], &format!("{} {}", samples[0], samples[1]));
        }
    }
}

#[test]
fn netpbm_is_read_however_it_is_spaced() {
    let files: [&[u8]; 9] = [
        b"P2\n3 1\n255\n10 13 255\n",
        b"P2 3 1 255 010 13 255",
        b"\xef\xbb\xbfP2\r\n# by hand\r\n3 1\r\n255\r\n10\t13 # more\r\n255\r\n\r\n",
        b"P2\r3 1#c\r255\r10 13 255\r\x1a",
        b"P5\n3 1\n255\n\n\r\xff",
        b"P5 3 1 255\r\n\r\xff",
        b"P5\r\n3 1\r\n255\r\n\n\r\xff",
        b"P5#c\n3 1 255#c\n\n\r\xff",
        b"P5 3 1 255#c\n\n\n\r\xff",
    ];
    for file in files {
        assert_eq!(assert_array(read(file), DType::U8, &[1, 3], "10 13 255").warning(), None);
    }
    let deep = assert_array(read(b"P5 2 1 1023\n\x03\xff\x01\x00"), DType::U16, &[1, 2], "1023 256");
    assert!(deep.warning().unwrap().contains("0 to 1023"));
    assert_array(read(b"P5 2 1 65535\n\x03\xff\x01\x00"), DType::U16, &[1, 2], "1023 256");
    assert_array(read(b"P3 1 2 300 1 2 3 4 5 300"), DType::U16, &[2, 1, 3], "1 2 3 4 5 300");
    assert_array(read(b"P6 1 1 255\nabc"), DType::U8, &[1, 1, 3], "97 98 99");
    assert_array(read(b"P1 2 2\n01\n1 1"), DType::Bool, &[2, 2], "true false false false");
    assert_array(read(b"P4 2 2\n\x40\xc0"), DType::Bool, &[2, 2], "true false false false");
}

#[test]
fn a_wrong_netpbm_file_is_refused_with_its_cause() {
    let cases: [(&[u8], &str); 10] = [
        (b"P2 2 2 255 1 2 3", "2 x 2 pixels need 4 values, but the file has 3"),
        (b"P2 1 1 255\n1\n2", "line 3: 1 x 1 pixels need 1 values, but the file has more"),
        (b"P2 2 1 15\n1\n16", "line 3: a value must be a whole number up to 15, not \"16\""),
        (b"P2 2 1 15\n1 1.5", "not \"1.5\""),
        (b"P2 16000000 16000000 255 1", "only 2 bytes follow"),
        (b"P2 0 1 255", "each side"),
        (b"P5 2 2 255\nabc", "cut short: 2 x 2 pixels need 4 bytes, but 3 follow"),
        (b"P5 1 1 255\nabc", "need 1 bytes, but 3 follow"),
        (b"P5 1 1 255\naP5 1 1 255\nb", "several images"),
        (b"P5 1 1 15\na", "the value 97"),
    ];
    for (file, cause) in cases {
        assert_refused(read(file), &["data: ", cause]);
    }
}

#[test]
fn a_table_is_not_taken_for_an_image_nor_the_reverse() {
    assert_array(read("P2\n1\n1\n255\n7\n"), DType::I64, &[4], "1 1 255 7");
    assert_eq!(open("P1 P2\n1 2\n").unwrap().names(), ["P1", "P2"]);
    let folder = tempfile::tempdir().unwrap();
    let named = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        Source::open(folder.path().join(name), &Options::default())?.read_only()
    };
    assert_array(named("a.PGM", "P2\n1\n1\n255\n7\n"), DType::U8, &[1, 1], "7");
    assert_refused(named("a.pgm", "1 2\n3 4\n"), &["a.pgm: ", "P1 to P6"]);
    assert_refused(named("a.pgm", "P2\n3 x\n"), &["line 2: the height"]);
    assert_refused(named("a.png", "<html>Not found</html>"), &["a.png: this is not a png file"]);
}

#[test]
fn every_format_gives_back_what_it_was_given() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let (rows, columns, whole) = (rng.usize(1..40), rng.usize(1..40), [DType::U8, DType::U16]);
        let cases = [
            ("a.PNG", &whole[..], vec![rows, columns]),
            ("a.png", &whole, vec![rows, columns, rng.usize(2..=4)]),
            ("a.Pgm", &whole, vec![rows, columns]),
            ("a.ppm", &whole, vec![rows, columns, 3]),
            ("a.TIFF", &DType::ALL[1..], vec![rows, columns]),
            ("a.tif", &DType::ALL[1..], (0..rng.usize(3..6)).map(|_| rng.usize(1..7)).collect()),
        ];
        for (name, dtypes, shape) in cases {
            let dtype = dtypes[rng.usize(..dtypes.len())];
            let bytes = little_endian(&random_values(&mut rng, dtype, shape.iter().product()));
            let array = read(written(name, dtype, &shape, &bytes).unwrap()).unwrap();
            assert_eq!((array.layout().dtype, &array.layout().shape, array.warning()), (dtype, &shape, None));
            assert_eq!(little_endian(&array.values().collect::<Vec<Scalar>>()), bytes, "{name} {shape:?}");
        }
    }
}

#[test]
fn an_integer_is_written_only_if_it_fits() {
    for name in ["a.png", "a.pgm"] {
        let wide = |values: [i64; 4]| written(name, DType::I64, &[2, 2], bytemuck::cast_slice(&values));
        assert_array(read(wide([0, 1, 2, 255]).unwrap()), DType::U8, &[2, 2], "0 1 2 255");
        assert_array(read(wide([0, 1, 256, 65535]).unwrap()), DType::U16, &[2, 2], "0 1 256 65535");
        assert_refused(
            wide([0, 1, 65536, -1]),
            &[name, "(1, 0) is 65536", "uint16(clip(x, 0, 65535))", ".tif"],
        );
        assert_refused(written(name, DType::I8, &[1, 2], &[127, 128]), &["(0, 1) is -128"]);
        assert_array(read(written(name, DType::U16, &[1, 1], &[7, 0]).unwrap()), DType::U16, &[1, 1], "7");
    }
    for name in ["a.png", "a.pgm", "a.tif"] {
        assert_array(
            read(written(name, DType::Bool, &[1, 2], &[1, 0]).unwrap()),
            DType::U8,
            &[1, 2],
            "255 0",
        );
    }
}

#[test]
fn an_array_that_is_no_image_is_refused_before_any_work() {
    let folder = tempfile::tempdir().unwrap();
    let create =
        |name: &str, dtype, shape: &[usize]| Output::create(folder.path().join(name), &[("x", dtype, shape)]);
    assert_refused(create("a.png", DType::F32, &[2, 2]), &["a.png: ", "not float32", "uint8(clip(", ".tif"]);
    assert_refused(create("a.png", DType::U8, &[2, 2, 5]), &["not (2, 2, 5)", "write .tif or .npy"]);
    assert_refused(create("a.pgm", DType::U8, &[2, 2, 3]), &["write .png"]);
    assert_refused(create("a.ppm", DType::U8, &[2, 2]), &["(rows, columns, 3)"]);
    assert_refused(create("a.tif", DType::U8, &[4]), &["write .npy"]);
    assert_refused(create("a.tif", DType::U8, &[0, 4]), &["empty"]);
    assert_refused(create("a.png", DType::U8, &[1, 1 << 25]), &["limit"]);
    let two = [("x", DType::U8, [1, 1]), ("y", DType::U8, [1, 1])];
    assert_refused(Output::create(folder.path().join("a.png"), &two), &["one array, not 2"]);
}

/// With a damaged signature, an image may pass for a table.
pub fn is_picture_or_table(array: &Stored) {
    let layout = array.layout();
    let is_table = matches!(layout.dtype, DType::I64 | DType::F64);
    assert!(is_table || (layout.shape.len() >= 2 && layout.size() > 0), "{layout:?}");
}

#[test]
fn damaged_images_never_panic() {
    survives_mutation(b"P2\n# note\n3 2\n255\n1 20 255\n0 7 99\n", 2000, is_picture_or_table);
    survives_mutation(b"P6\n2 1\n1000\n\0\x01\0\x02\0\x03\x03\xe8\0\0\0\x09", 2000, is_picture_or_table);
    survives_mutation(b"P4\n9 2\n\0\x01\0\x02", 1000, is_picture_or_table);
    // Checksums cover every value.
    let file = written("a.png", DType::U8, &[2, 3], &[1, 2, 3, 4, 5, 6]).unwrap();
    survives_mutation(&file, 2000, |array| {
        assert!(array.layout().dtype != DType::U8 || shown(array) == "1 2 3 4 5 6")
    });
}

#[test]
fn plain_netpbm_may_be_utf16() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.pgm");
    let text = "\u{feff}P2\r\n2 1\r\n255\r\n7 200\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    std::fs::write(&path, text.collect::<Vec<u8>>()).unwrap();
    assert_array(Source::open(path, &Options::default()).unwrap().read_only(), DType::U8, &[1, 2], "7 200");
}
