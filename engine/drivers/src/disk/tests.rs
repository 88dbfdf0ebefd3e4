//! The disk cache against damage, crowding, races and folders that cannot be written.

use std::time::Duration;

use super::*;

fn key(source: impl ToString) -> Key {
    Key::new("device", &source.to_string())
}

#[test]
fn an_entry_serves_its_own_key_alone() {
    let folder = tempfile::tempdir().unwrap();
    let disk = Disk::new(folder.path().join("new/folder"));
    disk.write(&key("a"), b"binary");
    assert_eq!(disk.read(&key("a")).unwrap(), b"binary");
    for other in [key("b"), Key::new("other", "a"), Key::new("devic", "ea")] {
        assert_eq!(disk.read(&other), None);
        fs::copy(disk.path(&key("a")), disk.path(&other)).unwrap();
        assert_eq!(disk.read(&other), None);
    }
}

#[test]
fn any_cut_or_changed_byte_is_a_miss() {
    let folder = tempfile::tempdir().unwrap();
    let (disk, key) = (Disk::new(folder.path().into()), key("a"));
    disk.write(&key, b"binary");
    let whole = fs::read(disk.path(&key)).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        for damaged in [&whole[..at], &changed] {
            fs::write(disk.path(&key), damaged).unwrap();
            assert_eq!(disk.read(&key), None, "byte {at}");
        }
    }
    disk.write(&key, b"rebuilt");
    assert_eq!(disk.read(&key).unwrap(), b"rebuilt");
}

#[test]
fn trimming_keeps_what_was_used_last_and_what_is_not_ours() {
    let folder = tempfile::tempdir().unwrap();
    let disk = Disk { folder: folder.path().into(), max_bytes: 3500 };
    let age = |path: &PathBuf, seconds| {
        let file = File::options().append(true).open(path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    };
    let [notes, abandoned] =
        ["notes.kernel".into(), key(9).0 + "x" + PARTIAL_SUFFIX].map(|name| folder.path().join(name));
    for path in [&notes, &abandoned] {
        fs::write(path, [0; 1000]).unwrap();
        age(path, 1_000_000_000);
    }
    for n in 0..3 {
        disk.write(&key(n), &[0; 1000]);
        age(&disk.path(&key(n)), 1_100_000_000 + n * 10);
    }
    assert!(disk.read(&key(0)).is_some());
    disk.write(&key(3), &[0; 1000]);
    assert_eq!([0, 1, 2, 3].map(|n| disk.read(&key(n)).is_some()), [true, false, true, true]);
    assert!(notes.exists() && !abandoned.exists());
}

#[test]
fn a_folder_that_cannot_be_made_caches_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let disk = Disk::new(file.path().join("cache"));
    disk.write(&key("a"), b"binary");
    assert_eq!(disk.read(&key("a")), None);
}

#[test]
fn racing_writers_never_show_a_part_of_an_entry() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let disk = Disk::new(folder.path().into());
            scope.spawn(move || {
                for _ in 0..20 {
                    disk.write(&key("a"), &[writer; 20_000]);
                    assert_eq!(disk.read(&key("a")).unwrap().len(), 20_000);
                }
            });
        }
    });
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn the_folder_follows_the_environment() {
    let folder = |variables: &[(&str, &str)]| {
        default_folder(|name| Some(variables.iter().find(|(key, _)| *key == name)?.1.into()))
    };
    let home = ("HOME", "/u/a");
    assert_eq!(folder(&[home]), Some("/u/a/.cache/isofold".into()));
    assert_eq!(folder(&[home, ("XDG_CACHE_HOME", "")]), folder(&[home]));
    assert_eq!(folder(&[home, ("XDG_CACHE_HOME", "/x")]), Some("/x/isofold".into()));
    assert_eq!(folder(&[home, ("ISOFOLD_CACHE_DIR", "mine")]), Some("mine".into()));
    assert_eq!(folder(&[home, ("ISOFOLD_CACHE_DIR", "")]), None);
    assert_eq!(folder(&[]), None);
}
