//! Recordings of each format are built here, and read back through `open`.

mod dada;
mod guppi;
mod header;
mod mutations;
mod reference;
mod vdif;

use isofold_spectrometer_formats::{Encoding, Observation, Overrides, Result, Source, is_recording, open};
use std::path::PathBuf;
use std::sync::Arc;
use tempfile::TempDir;

/// All that a source gives.
#[derive(Debug)]
struct Whole {
    observation: Observation,
    bands: Vec<Vec<u8>>,
    notices: String,
}

fn drain(mut source: Box<dyn Source + Send>) -> Result<Whole> {
    let observation = source.observation().clone();
    let mut bands = vec![Vec::new(); observation.bands.len()];
    while let Some(chunk) = source.next()? {
        assert!(!chunk.bytes.is_empty());
        bands[chunk.band].extend(chunk.bytes);
        source.would_wait();
    }
    assert!(source.next()?.is_none(), "the end is final");
    assert!(bands.iter().all(|band| band.len() == bands[0].len()));
    assert!(observation.bytes.is_none_or(|bytes| bytes == bands[0].len() as u64));
    let notices = [observation.notices.clone(), source.notices()].concat().join("\n");
    Ok(Whole { observation, bands, notices })
}

/// The files are called `part0`, `part1` and so on.
fn save(files: &[impl AsRef<[u8]>]) -> (TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..files.len()).map(|index| folder.path().join(format!("part{index}"))).collect();
    paths.iter().zip(files).for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
    (folder, paths)
}

fn read(files: &[impl AsRef<[u8]>], flags: &Overrides) -> Result<Whole> {
    let (_folder, paths) = save(files);
    let source = open(&paths, flags, Arc::default())?;
    assert!(paths.iter().any(|path| is_recording(path)), "what can be read must be safe from outputs");
    drain(source)
}

/// A path that reads a new pipe for as long as its first end is held.
#[cfg(unix)]
fn pipe() -> (PathBuf, std::io::PipeReader, std::io::PipeWriter) {
    use std::os::fd::AsRawFd;
    let (reader, writer) = std::io::pipe().unwrap();
    (format!("/dev/fd/{}", reader.as_raw_fd()).into(), reader, writer)
}

/// Like `read`, through a pipe that is written in uneven pieces.
#[cfg(unix)]
fn read_piped(bytes: &[u8], flags: &Overrides) -> Result<Whole> {
    use std::io::Write;
    let ((path, _reader, mut writer), bytes) = (pipe(), bytes.to_vec());
    std::thread::spawn(move || bytes.chunks(1001).try_for_each(|piece| writer.write_all(piece)));
    drain(open(&[path], flags, Arc::default())?)
}

fn flags(set: impl FnOnce(&mut Overrides)) -> Overrides {
    let mut flags = Overrides::default();
    set(&mut flags);
    flags
}

fn none() -> Overrides {
    Overrides::default()
}

fn noise(seed: u64, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in {text:?}");
    }
}

#[track_caller]
fn assert_refused(result: Result<Whole>, phrases: &[&str]) {
    let error = result.map(|whole| whole.notices).expect_err("it should be refused");
    assert!(error.is_input(), "{error}");
    assert_says(&error.to_string(), phrases);
}

impl Whole {
    /// The real numbers of one polarisation of a band, with `None` where they are lost.
    fn values(&self, band: usize, polarisation: usize) -> Vec<Option<f32>> {
        let stream = self.observation.stream;
        let size = stream.encoding.bits() / 8;
        let value = |bytes: &[u8]| match stream.encoding {
            Encoding::I8 => f32::from(bytes[0] as i8),
            Encoding::I16 => f32::from(i16::from_le_bytes([bytes[0], bytes[1]])),
            _ => f32::from_le_bytes(bytes.try_into().unwrap()),
        };
        let Some(heaps) = stream.heaps else {
            let samples = self.bands[band].chunks(size << usize::from(stream.complex));
            let own = samples.skip(polarisation).step_by(stream.polarisations);
            return own.flat_map(|sample| sample.chunks(size).map(value).map(Some)).collect();
        };
        assert_eq!(heaps.block_bytes, stream.polarisations * (heaps.heap_bytes + 8));
        let blocks = self.bands[band].chunks(heaps.block_bytes);
        let heap = |block: &[u8]| -> Vec<_> {
            let word = block[stream.polarisations * heaps.heap_bytes + 8 * polarisation];
            assert!(word == 0 || word == 1 << heaps.lost_bit);
            let values = block[polarisation * heaps.heap_bytes..][..heaps.heap_bytes].chunks(size).map(value);
            values.map(|value| (word == 0).then_some(value)).collect()
        };
        blocks.flat_map(heap).collect()
    }

    fn numbers(&self) -> Vec<usize> {
        self.observation.bands.iter().map(|band| band.number).collect()
    }

    fn start(&self) -> String {
        self.observation.start.expect("a start time").to_string()
    }
}
