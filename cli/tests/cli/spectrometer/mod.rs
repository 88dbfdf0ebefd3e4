//! `isofold spectrometer`. The library's own tests judge the numbers; these check that the command reaches them.

mod failures;
mod features;
mod inputs;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod live;
mod outputs;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod peers;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod reference;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod upstream;

use crate::{Folder, Outcome};
use isofold_spectrometer_formats::Header;
use serde_json::{Value, json};

const HEADER: usize = 4096;
/// The stream of `in.dada`: 8 blocks of 8 heaps in each of two polarisations, with a tone in channel N / 4.
const STREAM: &str = "-p Dual --block_size 65664 --blocks 8 --half_period 8192 --diode 0.25 --tone 20 --frequency 0.25 --lag 60";
const BLOCK: usize = 65664;
/// Settings that make a record of each of its blocks.
const SIZES: &str = "-n 256 -a 128 -f Stokes";
const RECORD: usize = 32 * 129 + 128;

fn words(line: &str) -> Vec<&str> {
    let device = if line.contains("--device") { "" } else { "--device=cpu" };
    ["spectrometer", line, device].into_iter().flat_map(str::split_whitespace).collect()
}

/// A folder with `in.dada`, and its records in `whole.bp`.
fn observed() -> Folder {
    let folder = Folder::new();
    folder.simulate("in.dada", STREAM);
    folder.spectrometer(&format!("in.dada {SIZES} -o whole.bp")).text();
    folder
}

impl Folder {
    fn spectrometer(&self, line: &str) -> Outcome {
        self.run(&words(line))
    }

    fn simulate(&self, name: &str, options: &str) -> Vec<u8> {
        self.spectrometer(&format!("simulate -o {name} {options}")).text();
        self.bytes(name)
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).expect(name)
    }

    /// What follows the header of a DADA file.
    fn payload(&self, name: &str) -> Vec<u8> {
        self.bytes(name).split_off(HEADER)
    }

    /// One array of an npz file.
    pub(crate) fn numbers(&self, name: &str, key: &str) -> Vec<f64> {
        let source = isofold_files::Source::open(self.path(name), &Default::default()).unwrap();
        source.read(&[key.to_owned()]).unwrap()[0].values().map(|x| x.to_f64()).collect()
    }
}

/// A DADA file with some keys set, and another payload.
fn reheaded(file: &[u8], keys: &[(&str, &str)], payload: &[u8]) -> Vec<u8> {
    let mut header = Header::parse(&file[..HEADER]);
    keys.iter().for_each(|(key, value)| header.set(key, value));
    [&header.to_bytes(), payload].concat()
}

/// The part of a file's payload from one byte to another, as a file of a series.
fn part(file: &[u8], from: usize, to: usize) -> Vec<u8> {
    reheaded(file, &[("OBS_OFFSET", &from.to_string())], &file[HEADER..][from..to])
}

fn pick(report: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|&key| report[key].clone()).collect()
}

fn floats(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x).into()).collect()
}

fn strongest(spectrum: &[f64]) -> usize {
    (0..spectrum.len()).max_by(|&a, &b| spectrum[a].total_cmp(&spectrum[b])).unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text:.3000}");
    }
}

#[track_caller]
fn assert_near(got: f64, want: f64, bound: f64) {
    assert!((got - want).abs() <= bound, "{got} is not within {bound} of {want}");
}
