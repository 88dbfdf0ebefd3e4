//! Resident memory, in a process of its own so that no other test disturbs the count.
#![cfg(target_os = "linux")]

use isofold::Device;
use isofold_spectrometer::{Encoding, Heaps, Settings, Signal, Simulator, Spectrometer, Stream};

fn peak_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// Tiny heaps and blocks, most of them saturated, make the most books for each byte.
#[test]
fn memory_does_not_grow_with_the_stream() {
    let (device, mut stream, mut signal) =
        (Device::open("cpu").unwrap(), Stream::new(Encoding::I8, 1), Signal::default());
    stream.heaps = Some(Heaps::new(32, 8));
    (signal.noise, signal.half_period, signal.loss) = (100.0, 40, 0.01);
    let mut piece = vec![0; 1 << 16];
    Simulator::new(&device, &stream, &signal).unwrap().fill(&mut piece);
    for (n, m) in [(8, 1_000_000_000), (22, 1_000_000_000), (8, 1), (4096, 3)] {
        let mut settings = Settings::new(stream, n, m);
        settings.memory = 1 << 18;
        let mut spectrometer = Spectrometer::new(&device, &settings).unwrap();
        let mut peak_after = |pieces: usize| {
            (0..pieces).for_each(|_| spectrometer.push(&piece, &mut drop).unwrap());
            peak_kib()
        };
        let (early, late) = (peak_after(32), peak_after(256));
        assert!(late < early + 1024 && late < 64 << 10, "N = {n}, M = {m}: from {early} KiB to {late}");
    }
}
