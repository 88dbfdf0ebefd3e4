//! Every device, tuning and cut gives the bits of the definition.

use crate::cases::{self, Case};
use crate::running::{assert_same, cpu, defined, feed, gated, run_on, usual};
use isofold::Device;
use isofold_cpu::{FloatMode, Isa};
use isofold_spectrometer::{Encoding, Settings, Spectrometer, Stream};

pub fn processors() -> Vec<Device> {
    Isa::available().iter().map(|isa| Device::open(&format!("cpu:{}", isa.name())).unwrap()).collect()
}

/// Runs each case twice on each device, with a reset between: cut at random, and then whole.
fn agree(devices: &[Device], cases: impl Iterator<Item = (u64, Case)>) {
    for (seed, case) in cases {
        let want = defined(&case.settings, &case.bytes);
        for (turn, device) in (seed..).zip(devices) {
            let (threads, tuning) = (1 + turn as usize % 4, if turn.is_multiple_of(3) { 0 } else { turn });
            let what = format!("{}, {threads} threads, tuning {tuning}, {}", device.id(), case.name);
            let device = device.clone().with_threads(threads).with_tuning(tuning);
            let mut spectrometer = Spectrometer::new(&device, &case.settings).expect(&what);
            assert_same(&feed(&mut spectrometer, &case.bytes, cases::cuts(turn, &case)), &want, &what);
            spectrometer.reset().unwrap();
            assert_same(&feed(&mut spectrometer, &case.bytes, || usize::MAX), &want, &what);
        }
    }
}

fn random(count: u64) -> impl Iterator<Item = (u64, Case)> {
    cases::seeds(count).map(|seed| (seed, cases::random(seed)))
}

/// Noise for two records and a little more.
fn case_for(seed: u64, settings: Settings) -> (u64, Case) {
    let samples = (2 * settings.frames_per_record as usize + settings.taps) * settings.fft_length;
    let bytes =
        cases::noise(&mut fastrand::Rng::with_seed(seed), &settings.stream, samples, settings.fft_length);
    (seed, Case { settings, bytes, name: format!("{settings:?}") })
}

/// A telescope's heaps, under frames whose transforms have one, two and three legs.
fn telescope(legs: usize) -> impl Iterator<Item = (u64, Case)> {
    let all = [
        usual(gated(Encoding::I8, 1, 4096, 16), 1 << 11, 70),
        usual(gated(Encoding::I12, 2, 4096, 32), 1 << 16, 3),
        usual(gated(Encoding::I10, 1, 4096, 256), 1 << 22, 1),
    ];
    (0..).step_by(3).zip(all).take(legs).map(|(seed, settings)| case_for(seed, settings))
}

/// Infinities, NaNs, subnormals and zeros of both signs, also in lost heaps.
fn special_floats() -> impl Iterator<Item = (u64, Case)> {
    let mut settings = usual(gated(Encoding::F32, 2, 16, 4), 16, 2);
    (settings.kurtosis, settings.histogram) = (true, true);
    let (mut rng, mut bytes) = (fastrand::Rng::with_seed(1), Vec::new());
    for block in 0..60 {
        let usual = [1.5, 1e-22, 1e-40, 1e19, 0.0][block % 5];
        for _ in 0..128 {
            let special = [f32::NAN, f32::INFINITY, f32::MAX, 0.5, 2.5].get(rng.u32(..700) as usize).copied();
            bytes.extend(special.unwrap_or(usual * f32::from(rng.i8(-3..4))).to_le_bytes());
        }
        bytes.extend((0..8).flat_map(|_| [0u64, 0, 0, 0, 1, 8][rng.u32(..6) as usize].to_le_bytes()));
    }
    [(0, Case { settings, bytes, name: "special floats".into() })].into_iter()
}

#[test]
fn the_definition_ignores_cuts_and_batches() {
    for (seed, case) in random(150) {
        let batch_bytes = [1, 50, 1000, 20_000][seed as usize % 4];
        let mut spectrometer = Spectrometer::scalar(&case.settings, batch_bytes).unwrap();
        let got = feed(&mut spectrometer, &case.bytes, cases::cuts(seed, &case));
        assert_same(&got, &defined(&case.settings, &case.bytes), &case.name);
    }
}

#[test]
fn processors_agree_on_random_cases() {
    agree(&processors(), random(150).chain(special_floats()));
}

#[test]
fn processors_agree_on_long_frames() {
    agree(&processors(), telescope(2));
}

/// Every way of unpacking, under frames that threads share, with rows that end inside a vector or inside a byte.
#[test]
fn processors_agree_on_every_layout() {
    let encodings = [Encoding::I8, Encoding::I10, Encoding::I12, Encoding::I16, Encoding::F32];
    let cases = (0..40).map(|seed| {
        let (encoding, layout) = (encodings[seed / 8], seed % 8);
        let mut stream = gated(encoding, 1 + layout % 2, [1000, 4096, 36][seed % 3], 7);
        (stream.complex, stream.heaps) = (layout & 2 != 0, stream.heaps.filter(|_| layout < 4));
        let mut settings = usual(stream, [8750, 8192, 9450][seed / 3 % 3], [3, 1, 34][seed % 7 % 3]);
        (settings.taps, settings.histogram) = ([1, 1, 2][seed % 5 % 3], seed % 3 == 0);
        settings.kurtosis = settings.frames_per_record == 3;
        case_for(seed as u64, settings)
    });
    agree(&processors(), cases);
}

#[test]
fn a_careless_float_mode_changes_nothing() {
    let mut windowed = Settings::new(Stream::new(Encoding::I8, 1), 64, 40);
    windowed.taps = 4;
    for (_, case) in special_floats().chain(telescope(1)).chain([case_for(0, windowed)]) {
        let want = defined(&case.settings, &case.bytes);
        let _mode = FloatMode::careless();
        assert_same(&run_on(&cpu(), &case.settings, &case.bytes), &want, &case.name);
    }
}

/// A block that is kept on the device gives what the same bytes give when they are pushed.
fn kept_blocks_agree(device: &Device) {
    for taps in [1, 3] {
        let (_, mut case) = telescope(1).next().unwrap();
        case.settings.taps = taps;
        case.bytes.truncate(case.settings.stream.heaps.unwrap().block_bytes);
        let (mut spectrometer, mut records) =
            (Spectrometer::new(device, &case.settings).unwrap(), Vec::new());
        spectrometer.keep(case.bytes.clone()).unwrap();
        (0..5).for_each(|_| spectrometer.push_kept(&mut |record| records.push(record)).unwrap());
        let mut got = feed(&mut spectrometer, &[], || 0);
        got.records.splice(..0, records);
        assert_same(&got, &defined(&case.settings, &case.bytes.repeat(5)), &case.name);
    }
}

#[test]
fn a_kept_block_is_like_any_other() {
    kept_blocks_agree(&cpu());
}

/// A prime length has no fused kernel, but is still transformed on the GPU.
fn a_prime_length_runs_there(device: &Device) {
    let (_, case) = case_for(0, usual(gated(Encoding::I12, 2, 64, 5), 97, 40));
    let mut spectrometer = Spectrometer::new(device, &case.settings).unwrap();
    let launches = device.counters().unwrap().launches;
    let got = feed(&mut spectrometer, &case.bytes, || 5000);
    assert!(device.counters().unwrap().launches > launches);
    assert_same(&got, &defined(&case.settings, &case.bytes), &case.name);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_agrees() {
    a_prime_length_runs_there(&Device::open("opencl").unwrap());
    agree(&[Device::open("opencl").unwrap()], random(4).chain(special_floats()).chain(telescope(1)));
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_agrees_on_random_cases() {
    a_prime_length_runs_there(&Device::open("cuda").unwrap());
    agree(&[Device::open("cuda").unwrap()], random(24).chain(special_floats()));
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_and_processors_agree_on_long_frames() {
    let cuda = Device::open("cuda").unwrap();
    kept_blocks_agree(&cuda);
    agree(&[[cuda].as_slice(), &processors()].concat(), telescope(3));
}
