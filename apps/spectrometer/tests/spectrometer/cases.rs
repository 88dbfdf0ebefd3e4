//! Seeded random settings, with streams to suit. The bytes are made here, and not by the simulator.

use fastrand::Rng;
use isofold_spectrometer::{Encoding, Heaps, Products, Settings, Stream, Window};
use std::ops::Range;

pub struct Case {
    pub settings: Settings,
    pub bytes: Vec<u8>,
    /// For messages.
    pub name: String,
}

/// The seeds of the cases to run.
pub fn seeds(usual: u64) -> Range<u64> {
    let Ok(text) = std::env::var("ISOFOLD_SPECTROMETER_CASES") else { return 0..usual };
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    first.parse().unwrap()..end.parse().unwrap()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.u32(..choices.len() as u32) as usize]
}

fn one_in(rng: &mut Rng, count: u32) -> bool {
    rng.u32(..count) == 0
}

pub fn random(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let n: usize = match rng.u32(..16) {
        0..6 => pick(rng, &[2, 4, 8, 8, 16, 32, 64]),
        6..9 => pick(rng, &[128, 256, 512, 1024, 2048]),
        9..12 => pick(rng, &[6, 10, 12, 14, 30, 48, 100, 210, 2000]),
        12..14 => pick(rng, &[3, 5, 9, 11, 22, 45, 97, 286]),
        _ => pick(rng, &[4096, 8192, 10000, 16384]),
    };
    let samples = (n * 5).max(pick(rng, &[2_000, 10_000, 40_000]));
    let lengths = [1, 2, 3, 8, 31, 32, 33, 64, 100, 1024, 1025, 2100, 5000];
    let m = pick(rng, &lengths[..lengths.partition_point(|m| 2 * m * n <= samples)]);

    let encodings = [Encoding::I8, Encoding::I8, Encoding::I10, Encoding::I12, Encoding::I16, Encoding::F32];
    let mut stream = Stream::new(pick(rng, &encodings), pick(rng, &[1, 2]));
    stream.complex = one_in(rng, 5);
    if !one_in(rng, 5) {
        let bits = stream.encoding.bits() << usize::from(stream.complex);
        let sizes = [1, 3, 4, 20, 64, 64, 100, 256, 512, 1024, 4096];
        let heap_samples: usize = pick(rng, &sizes[..sizes.partition_point(|size| 8 * size <= samples)]);
        let heap = heap_samples.next_multiple_of(8 >> bits.trailing_zeros().min(3)) * bits / 8;
        let steps = pick(rng, &[1, 2, 3, 8, 16, 50, 64, 1000]).min(samples / heap_samples / 3);
        let (words, gap) = (pick(rng, &[1, 1, 2, 3]), pick(rng, &[0, 0, 5, 8]));
        let mut heaps = Heaps::new(steps * stream.polarisations * (heap + 8 * words) + gap, heap);
        (heaps.side_words, heaps.selected_word) = (words, pick(rng, &[0, words - 1]));
        (heaps.gate_bit, heaps.lost_bit) = pick(rng, &[(0, 3), (0, 3), (5, 63), (63, 0)]);
        stream.heaps = Some(heaps);
    }

    let mut settings = Settings::new(stream, n, m as u64);
    if stream.polarisations == 2 && !one_in(rng, 3) {
        settings.products = Products::Stokes;
    }
    match rng.u32(..8) {
        0 => settings.window = pick(rng, &[Window::Hann, Window::Hamming]),
        1 | 2 => settings.taps = pick(rng, &[2, 3, 4, 8]),
        _ => {}
    }
    settings.whole_frames = one_in(rng, 5);
    settings.kurtosis = m > 1 && one_in(rng, 3);
    settings.histogram = one_in(rng, 3);
    if one_in(rng, 4) {
        settings.memory = pick(rng, &[0, 10_000, 300_000]);
    }
    let bytes = noise(rng, &stream, samples + settings.taps * n, n);
    Case { settings, bytes, name: format!("case {seed}, {settings:?}") }
}

/// At least so many samples of noise on a drifting offset, then a ragged end. The diode switches on about the scale of a
/// heap, of a frame or of the stream.
pub fn noise(rng: &mut Rng, stream: &Stream, samples: usize, frame: usize) -> Vec<u8> {
    let (bits, parts) = (stream.encoding.bits(), 1 + usize::from(stream.complex));
    let mut bytes = Vec::new();
    let Some(heaps) = stream.heaps else {
        numbers(
            rng,
            stream.encoding,
            (samples * parts * stream.polarisations).next_multiple_of(4) + 8,
            &mut bytes,
        );
        bytes.truncate(bytes.len() - rng.u32(..8) as usize);
        return bytes;
    };
    let count = heaps.block_bytes / (heaps.heap_bytes + 8 * heaps.side_words);
    let (heap_samples, steps) = (8 * heaps.heap_bytes / bits / parts, count / stream.polarisations);
    let spell = pick(
        rng,
        &[1, 3, 2 * frame / heap_samples + 1, 20 * frame / heap_samples + 1, samples / heap_samples / 3],
    );
    let (regular, losses, mut on) =
        (rng.bool(), pick(rng, &[u32::MAX, 50 * spell as u32 + 1, 4]), rng.bool());
    for block in 0..samples.div_ceil(steps * heap_samples) {
        let (start, mut words) = (bytes.len(), Vec::new());
        numbers(rng, stream.encoding, count * heap_samples * parts, &mut bytes);
        for heap in 0..count {
            if heap % stream.polarisations == 0 {
                let step = block * steps + heap / stream.polarisations;
                on ^= if regular { step.is_multiple_of(spell) } else { one_in(rng, spell as u32) };
            }
            // One polarisation's flag is enough.
            let flagged = on && (stream.polarisations == 1 || heap % 2 == block % 2);
            let saturated = if one_in(rng, 9) { u64::from(rng.u16(..)) << 32 } else { 0 };
            let flags =
                u64::from(flagged) << heaps.gate_bit | u64::from(one_in(rng, losses)) << heaps.lost_bit;
            let own = flags | saturated | rng.u64(..) & 0x7FFF_0000_FFFF_FFD6;
            words.extend((0..heaps.side_words).map(|at| if at == heaps.selected_word { own } else { !own }));
        }
        bytes.resize(start + heaps.block_bytes - 8 * words.len(), 0xA5);
        bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }
    bytes.resize(bytes.len() + pick(rng, &[0, 1, heaps.block_bytes - 1]), 0x5A);
    bytes
}

fn numbers(rng: &mut Rng, encoding: Encoding, count: usize, bytes: &mut Vec<u8>) {
    let bits = encoding.bits() as u32;
    let top = 1 << (if bits == 32 { 14 } else { bits - 1 });
    let (offset, mut waiting, mut held) = (rng.i32(-top / 4..top / 4), 0u32, 0);
    for _ in 0..count {
        let value = (offset + rng.i32(-top..top)).clamp(-top, top - 1);
        match encoding {
            Encoding::F32 => bytes.extend((value as f32 / 100.0).to_le_bytes()),
            Encoding::I16 => bytes.extend((value as i16).to_le_bytes()),
            _ => (waiting, held) = (waiting << bits | value as u32 & ((1 << bits) - 1), held + bits),
        }
        while held >= 8 {
            held -= 8;
            bytes.push((waiting >> held) as u8);
        }
    }
}

/// Lengths of pieces, on a scale of their own for each seed. Some are 0.
pub fn cuts(seed: u64, case: &Case) -> impl FnMut() -> usize + use<> {
    let (mut rng, total) = (Rng::with_seed(!seed), case.bytes.len());
    let block = case.settings.stream.heaps.map_or(1000, |heaps| heaps.block_bytes);
    let (unit, most) =
        pick(&mut rng, &[(1, total / 40 + 2), (1, total), (block, total / block / 8 + 3), (total, 3)]);
    move || unit * rng.u32(..most as u32) as usize
}
