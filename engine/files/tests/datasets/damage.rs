//! Damaged and cut-off files give values or an error, in little memory.
#![allow(unsafe_code)]

use crate::{assert_refused, bytes, numbers, open, pattern, read};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SAMPLES: [&str; 6] =
    ["old.h5", "new.h5", "matlab.mat", "types.parquet", "pages1.parquet", "pages2.parquet"];

static LARGEST: AtomicUsize = AtomicUsize::new(0);

/// Notes the largest request.
struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: `System` gave this block, with this layout.
        unsafe { System.dealloc(start, layout) }
    }
}

fn mutate(bytes: &mut [u8], random: &mut fastrand::Rng) {
    // Most of an HDF5 sample is padding.
    let at = std::iter::repeat_with(|| random.usize(..bytes.len())).take(8).find(|&at| bytes[at] != 0);
    let at = (at.unwrap_or(0) + random.usize(..2) * random.usize(..8)).min(bytes.len() - 1);
    let run = random.usize(1..9).min(bytes.len() - at);
    match random.u8(..5) {
        0 => bytes[at] ^= 1 << random.u8(..8),
        1 => bytes[at] = random.u8(..),
        2 => bytes[at..at + run].fill(0xff),
        3 => bytes[at..at + run].fill(0),
        _ => {
            let from = random.usize(..=bytes.len() - run);
            bytes.copy_within(from..from + run, at);
        }
    }
}

/// `ISOFOLD_MUTATIONS` asks for a longer run.
#[test]
fn no_mutation_brings_a_panic_or_a_large_allocation() {
    let rounds = std::env::var("ISOFOLD_MUTATIONS").map_or(1000, |rounds| rounds.parse().unwrap());
    for sample in SAMPLES {
        let (whole, mut refused) = (bytes(sample), 0);
        let failures = |bytes: &[u8]| match open(bytes) {
            Ok(file) => file.names().iter().filter_map(|name| read(&file, name).err()).collect(),
            Err(error) => vec![error],
        };
        let usual = failures(&whole);
        for seed in 0..rounds {
            let (mut random, mut damaged) = (fastrand::Rng::with_seed(seed), whole.clone());
            (0..=seed % 3).for_each(|_| mutate(&mut damaged, &mut random));
            let errors = failures(&damaged);
            for error in &errors {
                let message = error.to_string();
                let is_clean = message.starts_with("sample: ") && !message.contains(char::is_control);
                assert!(error.is_input() && is_clean, "{sample}, seed {seed}: {message}");
            }
            refused += u64::from(errors != usual);
            assert!(LARGEST.load(Relaxed) <= 128 << 20, "{sample}, seed {seed}: {LARGEST:?} bytes");
        }
        assert!(refused > rounds / 10, "{sample}: only {refused} were noticed");
    }
}

#[test]
fn a_file_that_is_cut_off_is_refused() {
    for sample in SAMPLES {
        let whole = bytes(sample);
        assert_refused(open(&whole[..whole.len() - 1]), &["truncated"]);
        for len in (10..whole.len()).step_by(13) {
            assert!(open(&whole[..len]).is_err(), "{sample} at {len} bytes");
        }
    }
}

#[test]
fn checksums_let_no_changed_byte_change_a_value() {
    let whole = bytes("new.h5");
    for at in (0..whole.len()).filter(|&at| whole[at] != 0) {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        if let Ok(array) = open(&damaged).and_then(|file| read(&file, "/gzip")) {
            assert_eq!(numbers(&array), pattern(63), "byte {at}");
        }
    }
    let mut damaged = bytes("pages2.parquet");
    let plain: Vec<u8> = [0i32, 1, 4, 9, 16, 25].iter().flat_map(|value| value.to_le_bytes()).collect();
    let at = damaged.windows(plain.len()).position(|window| window == plain).unwrap();
    damaged[at] = 1;
    assert_refused(read(&open(&damaged).unwrap(), "none"), &["row group 0", "checksum"]);
}
