use super::super::disk::small::Small;
use super::*;
use crate::{Options, Source};
use isofold_types::DType;

fn member(name: &'static str, length: usize) -> Member {
    Member { name, element: Element::Number(DType::U8), shape: vec![length] }
}

/// The rows that a reader finds, having checked them and their checksums.
fn rows_in(disk: &Small, data: &[Vec<u8>; 3]) -> usize {
    let Some(bytes) = disk.content() else { return 0 };
    let source = Source::from_reader("x.npz", &bytes[..], &Options::default()).unwrap();
    let arrays = source.read(&["a", "b", "c", "fixed"]).unwrap();
    let rows = arrays[0].layout().shape[0];
    for (array, data) in arrays.iter().zip(data) {
        assert_eq!(array.bytes(), &data[..rows * data.len() / ROWS]);
    }
    assert_eq!(arrays[3].bytes(), [7; 5]);
    rows
}

const ROWS: usize = 20;

#[test]
fn the_file_is_valid_after_every_step_wherever_the_disk_fills() {
    let (mut random, mut failures) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..400 {
        let sizes = [0; 3].map(|_| random.usize(1..120));
        let data = sizes.map(|size| (0..ROWS * size).map(|_| random.u8(..)).collect::<Vec<u8>>());
        let disk = Small::new(random.usize(1500..24_000), random.bool());
        let growing = ["a", "b", "c"].into_iter().zip(sizes).map(|(name, size)| member(name, size)).collect();
        let fixed = [(member("fixed", 5), &[7; 5][..])];
        let mut file = NpzFile::new("x".into(), Box::new(disk.clone()), &fixed, growing).unwrap();
        let mut flushed = 0;
        let outcome = (0..ROWS).try_for_each(|row| {
            file.push(|array| data[array][row * sizes[array]..][..sizes[array]].chunks(50))?;
            if random.bool() {
                file.flush()?;
                flushed = row + 1;
            }
            assert!(rows_in(&disk, &data) >= flushed);
            Ok(())
        });
        let outcome = outcome.and_then(|()| file.finish(&[(member("last", 900), &[1; 900])]));
        drop(file);
        let rows = rows_in(&disk, &data);
        match outcome {
            Ok(()) => {
                assert_eq!(rows, ROWS);
                assert!(disk.content().unwrap().len() < ROWS * sizes.iter().sum::<usize>() + 2700);
            }
            Err(error) => {
                assert!(
                    rows >= flushed
                        && (rows < 2 || error.to_string().contains(&format!("first {rows} records")))
                );
                failures += 1;
            }
        }
    }
    assert!((100..300).contains(&failures), "{failures}");
}

#[test]
fn the_padding_of_a_member_starts_with_its_alignment() {
    for start in 0..64 {
        let header = zip::Entry { name: "a.npy", start, size: 0, crc: 0 }.local();
        let field = &header[30 + "a.npy".len() + 20..];
        assert_eq!(field[..6], [0x1e, 0xa1, field.len() as u8 - 4, 0, 64, 0]);
        assert!((start + header.len() as u64).is_multiple_of(64));
    }
}
