//! Resident memory, in a process of its own so that no other test disturbs the count.
#![cfg(target_os = "linux")]

use isofold_files::{Evictor, Options, Output, Scratch, Source};
use isofold_types::DType;

const MIB: usize = 1 << 20;

fn peak_resident() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

fn fill(bytes: &mut [u8]) {
    for (index, piece) in bytes.chunks_mut(MIB).enumerate() {
        piece.fill(index as u8);
        Evictor.evict();
    }
}

fn check(bytes: &[u8]) {
    for (index, piece) in bytes.chunks(MIB).enumerate() {
        assert!(piece == vec![index as u8; MIB], "piece {index}");
        Evictor.evict();
    }
}

#[test]
fn eviction_bounds_memory_and_keeps_every_byte() {
    const SIZE: usize = 64 * MIB;
    let before = peak_resident();
    let mut scratch = Scratch::new(SIZE).unwrap();
    fill(&mut scratch);
    check(&scratch);

    let folder = tempfile::tempdir().unwrap();
    for file in ["large.npy", "large.npz"] {
        let path = folder.path().join(file);
        let mut output = Output::create(&path, &[("x", DType::U64, [SIZE / 8])]).unwrap();
        fill(output.buffers()[0]);
        output.commit().unwrap();
        let piped = Source::from_reader("pipe", std::fs::File::open(&path).unwrap(), &Options::default());
        for source in [piped, Source::open(&path, &Options::default())] {
            let array = source.unwrap().read_only().unwrap();
            assert_eq!(array.bytes().len(), SIZE);
            check(array.bytes());
        }
    }
    let growth = peak_resident() - before;
    assert!(growth < SIZE / 2, "the peak grew by {growth} bytes");
}
