//! The five reference vectors, whose expected records come from an oracle in NumPy.

use crate::devices::processors;
use crate::oracle::error;
use crate::running::{assert_same, defined, run_on, usual};
use isofold::Device;
use isofold_spectrometer::{Encoding, Heaps, Settings, Stream};
use std::path::PathBuf;

fn payload(name: &str) -> Vec<u8> {
    let folder = std::env::var_os("ISOFOLD_SPECTROMETER_REFERENCE").expect("ISOFOLD_SPECTROMETER_REFERENCE");
    std::fs::read(PathBuf::from(folder).join(name)).expect(name).split_off(4096)
}

fn vectors() -> [(&'static str, &'static str, Settings); 5] {
    let gated = |encoding: Encoding, polarisations, block_bytes| {
        let mut stream = Stream::new(encoding, polarisations);
        stream.heaps = Some(Heaps::new(block_bytes, 512 * encoding.bits()));
        stream
    };
    let mut ten = gated(Encoding::I10, 1, 41088);
    let heaps = ten.heaps.as_mut().unwrap();
    (heaps.side_words, heaps.selected_word, heaps.gate_bit) = (2, 1, 5);
    [
        ("effelsberg", "recordings/effelsberg_edd_8bit", usual(Stream::new(Encoding::I8, 2), 512, 14)),
        ("power8", "vectors/power8", usual(gated(Encoding::I8, 1, 65704), 1024, 16)),
        ("power10", "vectors/power10", usual(ten, 2000, 32)),
        ("stokes8", "vectors/stokes8", usual(gated(Encoding::I8, 2, 65664), 512, 32)),
        ("stokes12", "vectors/stokes12", usual(gated(Encoding::I12, 2, 98440), 8192, 8)),
    ]
}

fn check(device: &Device) {
    for (name, input, settings) in vectors() {
        let (bytes, expected) =
            (payload(&format!("{input}.dada")), payload(&format!("vectors/{name}.expected")));
        let got = run_on(device, &settings, &bytes);
        assert_same(&got, &defined(&settings, &bytes), name);
        let (channels, products) =
            (settings.channels(), settings.products.names(settings.stream.polarisations).len());
        let (size, mut worst) = (products * (8 * channels + 32), 0f64);
        assert_eq!(got.records.len() * size, expected.len(), "{name}");
        for (record, expected) in got.records.iter().zip(expected.chunks(size)) {
            let (spectra, counts) = expected.split_at(products * 8 * channels);
            let counts: Vec<u64> =
                counts.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
            assert_eq!(
                counts[..4],
                [record.samples[0], record.saturated[0], record.samples[1], record.saturated[1]]
            );
            let spectra: Vec<f64> =
                spectra.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x).into()).collect();
            for (at, want) in spectra.chunks(channels).enumerate() {
                let total = &spectra[at % 2 * channels..][..channels];
                worst = worst.max(error(record.spectrum(at / 2, at % 2), want, total, 0.0));
            }
        }
        println!("{name} on {} uses {worst:.3} of the bound", device.id());
        assert!(worst <= 1.0, "{name} is {worst} bounds off");
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_on_processors() {
    processors().iter().for_each(check);
}

#[test]
#[ignore = "needs an OpenCL device, and the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_on_opencl() {
    check(&Device::open("opencl").unwrap());
}

#[test]
#[ignore = "needs a CUDA device, and the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_on_cuda() {
    check(&Device::open("cuda").unwrap());
}
