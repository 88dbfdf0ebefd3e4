//! Writing, and what is left on disk when it does not finish.

use crate::*;
use isofold_files::Output;
use std::fs;
use std::path::Path;

fn filled(path: &Path, arrays: &[(&str, &[usize], &[Scalar])]) -> Output {
    let described: Vec<_> =
        arrays.iter().map(|(name, shape, values)| (name, values[0].dtype(), shape)).collect();
    let mut output = Output::create(path, &described).unwrap();
    for (buffer, (_, _, values)) in output.buffers().into_iter().zip(arrays) {
        assert!(buffer.as_ptr().addr() % 64 == 0 && buffer.iter().all(|&byte| byte == 0));
        buffer.copy_from_slice(&little_endian(values));
    }
    output
}

fn seven(path: &Path) -> Output {
    filled(path, &[("x", &[], &[Scalar::new(7i32)])])
}

fn source(path: &Path) -> Source {
    Source::open(path, &Options::default()).unwrap()
}

#[test]
fn every_type_reads_back_from_every_format() {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut fastrand::Rng::with_seed(4));
    for dtype in DType::ALL {
        let mut values = random_values(rng, dtype, 3000);
        if dtype == DType::F32 {
            // The shortest text of the first rounds to its neighbour by way of float64.
            values[..4].copy_from_slice(&[7.038531e-26, -0.0, f32::NEG_INFINITY, 1e-45].map(Scalar::new));
        }
        for (extension, shape) in
            ["npy", "NPZ", "csv", "tsv"].into_iter().flat_map(|e| [(e, &[3000][..]), (e, &[1000, 3])])
        {
            let path = folder.path().join(format!("{dtype}-{}.{extension}", shape.len()));
            filled(&path, &[("x", shape, &values)]).commit().unwrap();
            let array = source(&path).read_only().unwrap();
            let narrowed = array.values().map(|value| match value.dtype() {
                DType::F64 if dtype == DType::F32 => Scalar::new(value.to_f64() as f32),
                _ => Scalar::from_word(dtype, value.word()),
            });
            assert_eq!(array.layout().shape, shape);
            assert!(narrowed.eq(values.iter().copied()), "{}", path.display());
        }
    }
}

#[test]
fn names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["=1+1", "a,\"b\"", "#n", "-x", "12", "two\nlines", "sum(x)"];
    let one = [Scalar::new(1.0)];
    let arrays = names.map(|name| (name, &[][..], &one[..]));
    for file in ["out.csv", "out.npz"] {
        filled(&folder.path().join(file), &arrays).commit().unwrap();
        let source = source(&folder.path().join(file));
        assert_eq!(names.map(|name| source.find(name).unwrap()), [0, 1, 2, 3, 4, 5, 6]);
    }
    let text = fs::read_to_string(folder.path().join("out.csv")).unwrap();
    assert_eq!(text.lines().next(), Some(r##""'=1+1","a,""b""","#n",'-x,'12,"two lines",sum(x)"##));
}

#[test]
fn what_cannot_be_written_is_refused_up_front() {
    let folder = tempfile::tempdir().unwrap();
    let create = |file: &str, arrays: &[(&str, &[usize])]| {
        let described: Vec<_> = arrays.iter().map(|(name, shape)| (name, DType::F64, shape)).collect();
        Output::create(folder.path().join(file), &described)
    };
    assert_refused(create("a.txt", &[("x", &[1])]), &["a.txt", ".npy"]);
    assert_refused(create("a.npy", &[("x", &[1]), ("y", &[1])]), &["one array"]);
    assert_refused(create("a.npz", &[("x", &[1]), ("x", &[1])]), &["two arrays"]);
    assert_refused(create("a.npz", &[("../x", &[1])]), &["cannot be the name"]);
    assert_refused(create("a.csv", &[("x", &[2]), ("y", &[3])]), &["(2,)", "(3,)"]);
    assert_refused(create("a.csv", &[("x", &[2, 2, 2])]), &["(2, 2, 2)"]);
    assert_refused(create("a.npy", &[("x", &[1 << 40, 1 << 40])]), &["too large"]);
    assert_refused(create("missing/a.npy", &[("x", &[1])]), &["cannot write in", "missing"]);
    assert!(matches!(create("a.npy", &[("x", &[1 << 48])]), Err(Error::System(_))));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn the_old_file_stays_until_the_commit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    fs::write(&path, "old").unwrap();
    drop(seven(&path));
    drop(seven(&path).finish().unwrap());
    let finished = seven(&path).finish().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    finished.commit().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "x\n7\n");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_failed_rename_leaves_no_temporary() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.npy");
    let output = seven(&path);
    fs::create_dir(&path).unwrap();
    assert_refused(output.commit(), &["out.npy"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn an_output_may_replace_a_mapped_input() {
    const SIZE: usize = 9 << 20;
    let folder = tempfile::tempdir().unwrap();
    for file in ["a.npy", "a.npz"] {
        let path = folder.path().join(file);
        let write = |byte| {
            let mut output = Output::create(&path, &[("x", DType::U8, [SIZE])]).unwrap();
            output.buffers()[0].fill(byte);
            output.commit().unwrap();
            source(&path).read_only().unwrap()
        };
        let (old, new) = (write(1), write(2));
        isofold_files::Evictor.evict();
        assert!(old.bytes() == vec![1; SIZE] && new.bytes() == vec![2; SIZE]);
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_permissions_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [real, link, plain, circle] =
        ["real", "link.csv", "plain", "circle.csv"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("real", &link).unwrap();
    seven(&link).commit().unwrap();
    fs::write(&plain, "").unwrap();
    assert_eq!(mode(&real), mode(&plain), "a new file follows the umask");

    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let output = seven(&link);
    assert_eq!(output.target(), real.canonicalize().unwrap());
    output.commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!((mode(&real), fs::read_to_string(&real).unwrap().as_str()), (0o640, "x\n7\n"));

    symlink("circle.csv", &circle).unwrap();
    assert_refused(Output::create(&circle, &[("x", DType::U8, [1])]), &["loop"]);
}

#[test]
fn text_in_a_table_stays_text() {
    use isofold_files::Cell::{Empty, Number, Text, Whole};
    let row = vec![Text("=1+2, \"x\"\ny".into()), Text("0042".into()), Whole(3), Number(0.1), Empty];
    let header = ["@a", "b", "c", "d", "e"].map(String::from);
    assert_eq!(
        isofold_files::table(&header, &[row], isofold_files::Delimiter::Comma),
        "'@a,b,c,d,e\n\"'=1+2, \"\"x\"\" y\",'0042,3,0.1,\n"
    );
}
