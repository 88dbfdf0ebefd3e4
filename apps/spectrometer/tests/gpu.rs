//! The layouts that a GPU's kernels tell apart, compared with the scalar back end bit for bit.
//!
//! `ISOFOLD_TEST_SEEDS=0..100` adds random layouts, and long frames.

use isofold::Device;
use isofold_spectrometer::Encoding::{F32, I8, I10, I12, I16};
use isofold_spectrometer::{Encoding, Heaps, Pin, Products, Settings, Signal, Simulator, Spectrometer};
use isofold_spectrometer::{Record, Stream, Window};
use std::sync::Arc;

/// Settings, with the seed of the device's tuning.
type Case = (Settings, u64);

/// Blocks of `steps` steps, with heaps of `numbers` real numbers.
fn gated(encoding: Encoding, polarisations: usize, numbers: usize, steps: usize) -> Stream {
    let (mut stream, heap) = (Stream::new(encoding, polarisations), numbers * encoding.bits() / 8);
    stream.heaps = Some(Heaps::new((heap + 8) * polarisations * steps, heap));
    stream
}

fn case(stream: Stream, length: usize, frames: u64, seed: u64, change: impl FnOnce(&mut Settings)) -> Case {
    let mut settings = Settings::new(stream, length, frames);
    change(&mut settings);
    (settings, seed)
}

fn random_case(seed: u64) -> Case {
    let mut random = fastrand::Rng::with_seed(seed);
    let (encoding, polarisations) = ([I8, I10, I12, I16, F32][random.usize(..5)], random.usize(1..3));
    let (complex, mut length, least) = (random.u8(..4) == 0, 2, 1 << random.usize(..16));
    while length < least {
        length *= if seed.is_multiple_of(2) { 2 } else { [2, 2, 3, 5, 7][random.usize(..5)] };
    }
    let least = (8 >> encoding.bits().trailing_zeros().min(3)).max(1 + usize::from(complex));
    let numbers = least * if random.bool() { 1 << random.usize(..12) } else { random.usize(1..200) };
    let mut stream = gated(encoding, polarisations, numbers, 1 + random.usize(..20 * length) / numbers);
    (stream.complex, stream.heaps) = (complex, stream.heaps.filter(|_| random.u8(..5) > 0));
    let frames = [1, 5, 32, 70, 1100][random.usize(..5)].min(1 + (1 << 20) / length as u64);
    case(stream, length, frames, if random.bool() { seed } else { 0 }, |settings| {
        settings.products =
            if polarisations == 2 && random.bool() { Products::Stokes } else { Products::Power };
        (settings.kurtosis, settings.histogram) = (frames > 1 && random.u8(..4) == 0, random.bool());
        settings.whole_frames = random.u8(..8) == 0;
        match random.u8(..6) {
            0 => settings.window = Window::Hamming,
            1 => settings.taps = 4,
            _ => {}
        }
    })
}

fn cases() -> Vec<Case> {
    let stokes = |settings: &mut Settings| (settings.products, settings.histogram) = (Products::Stokes, true);
    let mut cases = vec![
        case(gated(I8, 1, 4096, 5), 2048, 40, 0, |_| {}),
        case(gated(I12, 2, 1024, 24), 16384, 37, 3, stokes),
        case(gated(I10, 2, 36, 2), 120, 33, 5, |settings| (settings.taps, settings.kurtosis) = (4, true)),
    ];
    if let Ok(seeds) = std::env::var("ISOFOLD_TEST_SEEDS") {
        let (start, end) = seeds.split_once("..").expect("a range such as 0..100");
        cases.extend((start.parse().unwrap()..end.parse().unwrap()).map(random_case));
        cases.push(case(gated(I12, 2, 4096, 512), 1 << 20, 2, 0, stokes));
        cases.push(case(gated(I8, 1, 4096, 1024), 1 << 22, 1, 0, |_| {}));
    }
    cases
}

/// The records' counts and bits, and the histogram, of so many pushes.
fn results(
    spectrometer: &mut Spectrometer,
    pushes: usize,
    mut push: impl FnMut(&mut Spectrometer, &mut dyn FnMut(Record)) -> isofold::Result<()>,
) -> Vec<u64> {
    let mut words = Vec::new();
    let mut emit = |record: Record| {
        words.extend(record.samples);
        words.extend(record.spectra.iter().chain(&record.kurtosis).map(|x| u64::from(x.to_bits())));
    };
    spectrometer.reset().unwrap();
    (0..pushes).for_each(|_| push(spectrometer, &mut emit).unwrap());
    spectrometer.finish(&mut emit).unwrap();
    assert!(!words.is_empty());
    [words, spectrometer.histogram().unwrap().concat()].concat()
}

fn check(device: &Device, (settings, seed): &Case) {
    let (stream, device) = (settings.stream, device.clone().with_tuning(*seed));
    let samples = settings.fft_length * (2 * settings.frames_per_record as usize + settings.taps);
    let bytes =
        samples * stream.polarisations * (1 + usize::from(stream.complex)) * stream.encoding.bits() / 8;
    let (block, payload) = stream.heaps.map_or((bytes / 40 * 20 + 20, bytes / 2 + 1), |heaps| {
        (heaps.block_bytes, heaps.block_bytes / (heaps.heap_bytes + 8) * heaps.heap_bytes)
    });
    let (mut signal, blocks) = (Signal::default(), bytes.div_ceil(payload) + 1);
    (signal.offset, signal.loss, signal.half_period) = (3.3, 0.02, 1 + 5 * settings.fft_length as u64 / 2);
    let mut data = vec![0; blocks * block];
    Simulator::new(&Device::open("cpu").unwrap(), &stream, &signal).unwrap().fill(&mut data);
    let data = Arc::new(data);
    let mut scalar = Spectrometer::scalar(settings, 1 << 22).unwrap();
    let mut gpu = Spectrometer::new(&device, settings).unwrap();
    let same = |got: Vec<u64>, wanted: &[u64], how: &str| {
        let wrong = got.iter().zip(wanted).position(|(got, wanted)| got != wanted);
        assert_eq!((wrong, got.len()), (None, wanted.len()), "{how}, with seed {seed}: {settings:?}");
    };
    let wanted = results(&mut scalar, 1, |to, emit| to.push(&data, emit));
    same(results(&mut gpu, 1, |to, emit| to.push(&data, emit)), &wanted, "staged");
    let _pin = Pin::new(&device, data.clone());
    same(results(&mut gpu, 1, |to, emit| to.push(&data, emit)), &wanted, "pinned");
    gpu.reset().and_then(|()| gpu.keep(data[..block].to_vec())).unwrap();
    let wanted = results(&mut scalar, blocks, |to, emit| to.push(&data[..block], emit));
    same(results(&mut gpu, blocks, Spectrometer::push_kept), &wanted, "resident");
}

fn layouts_match(name: &str) {
    let (device, cases) = (Device::open(name).unwrap(), cases());
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for share in cases.chunks(cases.len().div_ceil(threads)) {
            scope.spawn(|| share.iter().for_each(|case| check(&device, case)));
        }
    });
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_layouts_match() {
    layouts_match("opencl:0");
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_layouts_match() {
    layouts_match("cuda:0");
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_pins_memory_once_until_it_is_dropped() {
    let (device, memory) = (Device::open("cuda:0").unwrap(), Arc::new(vec![0u8; 1 << 26]));
    let pin = Pin::new(&device, memory.clone()).unwrap();
    assert!(Pin::new(&device, memory.clone()).is_none());
    drop(pin);
    assert_eq!(Arc::strong_count(&memory), 1);
    assert!(Pin::new(&device, memory).is_some());
}
