//! Folders of images and Y4M videos, in and out.

use crate::images::{assert_array, written};
use crate::{assert_refused, mutated, shown};
use isofold_files::{Frame, FrameWriter, Frames, Input, Options, Plane, Result, Source, Stored};
use isofold_types::DType;
use std::fs;
use std::io::{Cursor, Read};
use std::path::Path;

fn video(bytes: impl Into<Vec<u8>>) -> Result<Frames> {
    Frames::from_reader("clip", Cursor::new(bytes.into()))
}

fn plane(array: &Stored) -> Plane<'_> {
    Plane { dtype: array.layout().dtype, shape: &array.layout().shape, bytes: array.bytes() }
}

/// Passes on the first plane of each frame, encoding on other threads. Returns the failures.
fn copy(frames: Frames, path: impl AsRef<Path>) -> Result<Vec<String>> {
    let mut writer = FrameWriter::create(path, &frames)?;
    let work = |frame: Result<Frame>| {
        let encoder = writer.encoder();
        std::thread::spawn(move || {
            frame.and_then(|frame| encoder.encode(&frame, &[plane(&frame.planes()?[0])]))
        })
    };
    let workers: Vec<_> = frames.map(work).collect();
    let results = workers.into_iter().map(|worker| writer.write(worker.join().unwrap()?));
    let failures = results.filter_map(|result| Some(result.err()?.to_string())).collect();
    writer.commit().map(|()| failures)
}

fn load(path: impl AsRef<Path>) -> Result<Stored> {
    Source::open(path, &Options::default())?.read_only()
}

fn listing(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A folder `in` of files that are each one row of `width` sevens.
fn folder_of(files: &[(&str, usize)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("in")).unwrap();
    for &(name, width) in files {
        let bytes = written(name, DType::U8, &[1, width], &vec![7; width]).unwrap_or_default();
        fs::write(root.path().join("in").join(name), bytes).unwrap();
    }
    root
}

#[test]
fn a_folder_is_read_in_natural_order() {
    let order = [
        "9.png",
        "10.png",
        "f.pgm",
        "F1.TIF",
        "f2.npy",
        "f2b.png",
        "f010.png",
        "f10.png",
        "f99999999999999999999999.png",
    ];
    let others = [".hidden.png", "._f2.png", "notes.txt", "table.csv"];
    let root = folder_of(&order.iter().rev().chain(&others).map(|&name| (name, 1)).collect::<Vec<_>>());
    fs::create_dir(root.path().join("in/inner.png")).unwrap();
    let frames = Frames::open(root.path().join("in")).unwrap();
    assert_eq!((frames.total(), frames.size_hint(), frames.video()), (Some(9), (9, Some(9)), None));
    for (index, (frame, name)) in frames.map(Result::unwrap).zip(order).enumerate() {
        assert_eq!(
            (frame.index(), Path::new(frame.label())),
            (index as u64, &*root.path().join("in").join(name))
        );
    }
    assert_refused(Frames::open(root.path().join("in/inner.png")), &["inner.png: the folder has no PNG"]);
    assert_refused(Frames::open(folder_of(&[("a.jpg", 1)]).path().join("in")), &["such as \"a.jpg\""]);
}

#[test]
fn one_bad_image_loses_no_other() {
    let root = folder_of(&[("a.png", 1), ("b.png", 0), ("c.1.tif", 2), ("d.npy", 3)]);
    let at = |name: &str| root.path().join(name);
    let failures = copy(Frames::open(at("in")).unwrap(), at("deep/out")).unwrap();
    assert_eq!(failures, [format!("{}: the file is empty", at("in").join("b.png").display())]);
    assert_eq!(listing(&at("deep/out")), ["a.png", "c.1.tif", "d.npy"]);
    assert_array(load(at("deep/out/d.npy")), DType::U8, &[1, 3], "7 7 7");

    copy(Frames::open(at("in")).unwrap(), at("other/*.pgm")).unwrap();
    assert_eq!(listing(&at("other")), ["a.pgm", "c.1.pgm", "d.pgm"]);
    assert_eq!(fs::read(at("other/c.1.pgm")).unwrap(), b"P5\n2 1\n255\n\x07\x07");
}

#[test]
fn a_wrong_destination_is_refused_before_any_work() {
    let root = folder_of(&[("a.png", 1), ("a.tif", 1)]);
    let frames = Frames::open(root.path().join("in")).unwrap();
    let create = |name: &str| FrameWriter::create(root.path().join(name), &frames);
    assert_refused(create("out/*.npy"), &["a.png and ", "a.tif would both become", "a.npy"]);
    assert_refused(create("out/*.jpg"), &["can be *.png"]);
    assert_refused(create("out.mp4"), &["out.mp4: a stream is written to"]);
    assert_refused(create("absent/out.y4m"), &["cannot write in"]);
    assert_refused(create("out.y4m").unwrap().commit(), &["no frame"]);
    assert_eq!(listing(root.path()), ["in"]);
}

#[test]
fn images_and_videos_become_each_other() {
    let root = folder_of(&[("1.png", 2), ("2.png", 3), ("3.png", 2)]);
    let at = |name: &str| root.path().join(name);
    let failures = copy(Frames::open(at("in")).unwrap(), at("out.Y4M")).unwrap();
    assert!(failures.len() == 1 && failures[0].contains("2.png: this frame is 3 x 1"), "{failures:?}");
    let expected = b"YUV4MPEG2 W2 H1 F25:1 Ip A1:1 Cmono XCOLORRANGE=FULL\nFRAME\n\x07\x07FRAME\n\x07\x07";
    assert_eq!(fs::read(at("out.Y4M")).unwrap(), expected);

    let Ok(Input::Frames(frames)) = Input::open(at("out.Y4M"), &Options::default()) else {
        panic!("not a stream")
    };
    assert_eq!(frames.total(), Some(2));
    copy(frames, at("again")).unwrap();
    assert_eq!(listing(&at("again")), ["000001.png", "000002.png"]);
    let Ok(Input::Arrays(image)) = Input::open(at("again/000002.png"), &Options::default()) else {
        panic!("a stream")
    };
    assert_array(image.read_only(), DType::U8, &[1, 2], "7 7");
    assert_refused(load(at("out.Y4M")), &["stream of frames"]);
}

/// Gives at most three bytes at a time, as a pipe may.
struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.by_ref().take(3).read(buffer)
    }
}

#[test]
fn every_colour_space_is_split_and_carried_through() {
    let cases: [(&str, usize, &[[usize; 2]]); 12] = [
        ("Cmono", 8, &[]),
        ("Cmono12", 12, &[]),
        ("C411", 8, &[[3, 2]; 2]),
        ("", 8, &[[2, 3]; 2]),
        ("C420", 8, &[[2, 3]; 2]),
        ("C420mpeg2 XYSCSS=420MPEG2", 8, &[[2, 3]; 2]),
        ("C420paldv", 8, &[[2, 3]; 2]),
        ("C420p9", 9, &[[2, 3]; 2]),
        ("XYSCSS=422P10", 10, &[[3, 3]; 2]),
        ("C422", 8, &[[3, 3]; 2]),
        ("C444p16", 16, &[[3, 5]; 2]),
        ("C444alpha", 8, &[[3, 5]; 3]),
    ];
    let (root, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(2));
    for (colour, bits, chroma) in cases {
        let shapes = [&[[3, 5]], chroma].concat();
        let mut bytes = format!("YUV4MPEG2 W5 H3 F30000:1001 Im A0:0 {colour} Xnote=é\n").into_bytes();
        let mut values = Vec::new();
        for line in ["FRAME\n", "FRAME Itii Xa=b\n"] {
            bytes.extend(line.bytes());
            for _ in 0..shapes.iter().map(|[rows, columns]| rows * columns).sum() {
                let value = rng.u32(..1 << bits);
                bytes.extend(&value.to_le_bytes()[..bits.div_ceil(8)]);
                values.push(value.to_string());
            }
        }
        let frames = Frames::from_reader("clip", Trickle(Cursor::new(bytes.clone()))).unwrap();
        let header = frames.video().unwrap();
        assert_eq!(
            (header.width(), header.height(), header.bits(), header.planes()),
            (5, 3, bits, &shapes[..])
        );
        let planes = frames.flat_map(|frame| frame.unwrap().planes().unwrap());
        assert_eq!(
            planes.map(|plane| shown(&plane)).collect::<Vec<_>>().join(" "),
            values.join(" "),
            "{colour}"
        );

        let path = root.path().join("copy.y4m");
        assert!(copy(video(bytes.clone()).unwrap(), &path).unwrap().is_empty());
        assert_eq!(fs::read(path).unwrap(), bytes, "{colour}");
    }
}

#[test]
fn a_result_must_fit_its_plane() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("out.y4m");
    fs::write(&path, "old").unwrap();
    let mut frames = video("YUV4MPEG2 W2 H1 Cmono10\nFRAME\n\0\0\0\0").unwrap();
    let mut writer = FrameWriter::create(&path, &frames).unwrap();
    let (frame, encoder) = (frames.next().unwrap().unwrap(), writer.encoder());
    let encode =
        |dtype, shape: &[usize], bytes: &[u8]| encoder.encode(&frame, &[Plane { dtype, shape, bytes }]);
    assert_refused(
        encode(DType::U16, &[1, 2], &[0, 0, 0, 4]),
        &["clip, frame 1: ", "0 to 1023", "(0, 1) is 1024"],
    );
    assert_refused(encode(DType::F32, &[1, 2], &[0; 8]), &["not float32", "uint16(clip(x, 0, 1023))"]);
    assert_refused(encode(DType::U8, &[2, 1], &[0; 2]), &["(2, 1)", "(1, 2)"]);
    assert_refused(encode(DType::U8, &[1, 2], &[0; 3]), &["3 bytes"]);
    writer.write(encode(DType::Bool, &[1, 2], &[1, 0]).unwrap()).unwrap();
    writer.write(encode(DType::I32, &[1, 2], &[1, 2, 0, 0, 3, 0, 0, 0]).unwrap()).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    writer.commit().unwrap();
    assert_eq!(
        fs::read(&path).unwrap(),
        b"YUV4MPEG2 W2 H1 Cmono10\nFRAME\n\xff\x03\0\0FRAME\n\x01\x02\x03\0"
    );

    copy(video("YUV4MPEG2 W2 H2\n").unwrap(), &path).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"YUV4MPEG2 W2 H2\n");
}

#[test]
fn a_damaged_video_is_refused_with_its_cause() {
    let headers = [
        ("", "empty"),
        ("RIFF", "not a Y4M video"),
        ("YUV4MPEG2 W2 H2", "cut short"),
        ("YUV4MPEG2 W2\n", "no height"),
        ("YUV4MPEG2 W0 H2\n", "width"),
        ("YUV4MPEG2 W2 H2 W3\n", "W twice"),
        ("YUV4MPEG2 W2 H2 C420p17\n", "\"420p17\" is unknown"),
        ("YUV4MPEG2 W99999 H99999\n", "the limit is 1 GiB"),
    ];
    for (header, cause) in headers {
        assert_refused(video(header), &["clip: ", cause]);
    }
    let endings = [
        ("FRAME\nab", "truncated: 4 of its 6 bytes are missing"),
        ("FRA", "truncated: 6 of its 6 bytes are missing"),
        ("gFRAME\nabcdef", "does not start with FRAME"),
        ("YUV4MPEG2 W2 H2\n", "another video"),
    ];
    for (ending, cause) in endings {
        let mut frames = video(format!("YUV4MPEG2 W2 H2\nFRAME\nabcdef{ending}")).unwrap();
        assert!(frames.next().unwrap().is_ok());
        assert_refused(frames.next().unwrap(), &["clip, frame 2: ", cause]);
        assert!(frames.next().is_none());
    }
}

#[test]
fn a_mutated_video_is_refused_or_copied_exactly() {
    let original = b"YUV4MPEG2 W3 H1 F25:1 C420p16 XA=1\nFRAME\n0123456789abcdFRAME Ip\nefghijklmnopqr";
    let (root, mut outcomes) = (tempfile::tempdir().unwrap(), [0, 0]);
    for seed in 0..1500 {
        let (bytes, path) = (mutated(original, seed), root.path().join(format!("{seed}.y4m")));
        let whole = video(bytes.clone()).and_then(|frames| frames.collect::<Result<Vec<_>>>());
        outcomes[usize::from(whole.is_ok())] += 1;
        if whole.is_err() {
            assert_refused(whole, &["clip"]);
        } else if copy(video(bytes.clone()).unwrap(), &path).unwrap().is_empty() {
            assert_eq!(fs::read(path).unwrap(), bytes, "seed {seed}");
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
