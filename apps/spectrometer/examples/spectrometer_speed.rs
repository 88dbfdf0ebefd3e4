//! Times the spectrometer on blocks in memory: `spectrometer_speed DEVICE THREADS BLOCK CASE...`.
//!
//! A block has 2^`BLOCK` samples. A case is `N,M,BITS` and then any of `,stokes`, `,fast` (the diode switches at every
//! heap), `,plain`, `,complex`, `,taps`, `,kurtosis` and `,histogram`. N and M are exponents of two.

use isofold::Device;
use isofold_spectrometer::{Encoding, Heaps, Products, Settings, Spectrometer, Stream};
use std::time::{Duration, Instant};

const HEAP: usize = 4096;

/// The most samples a second.
fn speed(device: &Device, samples: usize, case: &str) -> isofold::Result<f64> {
    let numbers: Vec<usize> = case.split(',').map_while(|word| word.parse().ok()).collect();
    let [n, m, bits] = numbers[..] else { panic!("{case} does not start with N,M,BITS") };
    let encodings = [Encoding::I8, Encoding::I10, Encoding::I12, Encoding::I16];
    let encoding =
        encodings.into_iter().find(|encoding| encoding.bits() == bits).expect("8, 10, 12 or 16 bits");
    let mut stream = Stream::new(encoding, 1 + usize::from(case.contains("stokes")));
    stream.complex = case.contains("complex");
    let (heaps, heap_bytes) = (samples / HEAP, (HEAP * bits / 8) << usize::from(stream.complex));
    stream.heaps = (!case.contains("plain")).then(|| Heaps::new(heaps * (heap_bytes + 8), heap_bytes));
    let mut settings = Settings::new(stream, 1 << n, 1 << m);
    settings.products = if stream.polarisations == 2 { Products::Stokes } else { Products::Power };
    settings.taps = if case.contains("taps") { 4 } else { 1 };
    (settings.kurtosis, settings.histogram) = (case.contains("kurtosis"), case.contains("histogram"));

    let mut block = vec![0; heaps * heap_bytes];
    fastrand::Rng::with_seed(1).fill(&mut block);
    let spell = stream.polarisations * if case.contains("fast") { 1 } else { (1 << 24) / HEAP };
    block.extend(
        (0..heaps)
            .filter(|_| stream.heaps.is_some())
            .flat_map(|heap| ((heap / spell % 2) as u64).to_le_bytes()),
    );

    let mut spectrometer = Spectrometer::new(device, &settings)?;
    // Each timing covers a whole record.
    let blocks = (stream.polarisations << (n + m)).div_ceil(samples);
    let (start, mut least) = (Instant::now(), f64::MAX);
    for _ in (0..).take_while(|&round| round < 2 || start.elapsed() < Duration::from_millis(400)) {
        let start = Instant::now();
        (0..blocks).try_for_each(|_| spectrometer.push(&block, &mut drop))?;
        spectrometer.flush(&mut drop)?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok((blocks * samples) as f64 / least)
}

fn main() -> isofold::Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [threads, block] = [1, 2].map(|at| words[at].parse::<usize>().expect("a number"));
    let device = Device::open(&words[0])?.with_threads(threads);
    for case in &words[3..] {
        println!("{case:28} {:7.3} Gsample/s", speed(&device, 1 << block, case)? / 1e9);
    }
    Ok(())
}
