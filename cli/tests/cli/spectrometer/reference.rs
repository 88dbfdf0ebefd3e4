//! The command against an oracle's vectors, real recordings, and an independent peer for rings.

use super::peers::Ring;
use super::*;
use std::path::PathBuf;

fn reference(name: &str) -> PathBuf {
    let folder = std::env::var_os("ISOFOLD_SPECTROMETER_REFERENCE").expect("ISOFOLD_SPECTROMETER_REFERENCE");
    PathBuf::from(folder).canonicalize().unwrap().join(name)
}

/// Checks that the headers say the same, the counts are equal, and the spectra are within the manual's bound.
fn assert_matches(got: &[u8], want: &[u8], name: &str) {
    let (own, header) = (Header::parse(&got[..HEADER]), Header::parse(&want[..HEADER]));
    let entries = |header: &Header| {
        Vec::from_iter(String::from_utf8_lossy(header.text()).split_whitespace().map(String::from))
    };
    assert_eq!((got.len(), entries(&own)), (want.len(), entries(&header)), "{name}");
    let channels: usize = header.get("nchannels").unwrap().parse().unwrap();
    let products = if header.get("full_stokes_output").unwrap() == "yes" { 4 } else { 1 };
    let (size, spectra) = (products * (8 * channels + 32), products * 8 * channels);
    for (got, want) in got[HEADER..].chunks(size).zip(want[HEADER..].chunks(size)) {
        assert_eq!(got[spectra..], want[spectra..], "{name}");
        let [got, want] = [got, want].map(|record| floats(&record[..spectra]));
        let means =
            [0, 1].map(|gate| want[gate * channels..][..channels].iter().sum::<f64>() / channels as f64);
        for at in 0..want.len() {
            let (total, mean) = (want[at % (2 * channels)], means[at / channels % 2]);
            assert_near(got[at], want[at], 4e-6 * (total + (total * mean).sqrt() + 1e-6 * mean));
        }
    }
}

/// Each vector's input and flags, and its expected output.
fn vector(name: &str) -> (Vec<u8>, String, Vec<u8>) {
    let read = |name: &str| std::fs::read(reference(name)).unwrap();
    let case = &serde_json::from_slice::<Value>(&read("vectors/cases.json")).unwrap()[name];
    let flags = case["flags"].as_object().unwrap().iter().map(|(flag, value)| format!("--{flag}={value} "));
    let flags = String::from_iter(flags).replace('"', "");
    (read(case["input"].as_str().unwrap()), flags, read(&format!("vectors/{name}.expected")))
}

fn check_vectors(device: &str) {
    let folder = Folder::new();
    for name in ["effelsberg", "power8", "power10", "stokes8", "stokes12"] {
        let (input, flags, expected) = vector(name);
        folder.write("in.dada", &input);
        folder.spectrometer(&format!("in.dada {flags} -o file.bp --device cpu:scalar")).text();
        folder.pipe(&input, &words(&format!("- {flags} -o pipe.bp --device {device}"))).text();
        folder.start_upstream(&format!("in.dada {flags} -o named.bp --device {device}")).end().text();
        let got = folder.bytes("file.bp");
        assert_matches(&got, &expected, name);
        assert!(got == folder.bytes("pipe.bp") && got == folder.bytes("named.bp"), "{name}");
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_vectors() {
    check_vectors("cpu");
}

#[test]
#[ignore = "needs an OpenCL device, and the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_vectors_on_opencl() {
    check_vectors("opencl");
}

#[test]
#[ignore = "needs a CUDA device, and the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_vectors_on_cuda() {
    check_vectors("cuda");
}

/// The check values were read with the Python package baseband.
#[test]
#[ignore = "needs the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_recordings_need_only_the_sizes() {
    let folder = Folder::new();
    let observe = |name: &str, n: usize, m: usize, samples: u64, start: &str| {
        std::fs::copy(reference(&format!("recordings/{name}")), folder.path(name)).unwrap();
        let report = folder.spectrometer(&format!("{name} -n {n} -a {m} -o out.npz --json")).json();
        assert_eq!(pick(&report, &["records", "samples", "dropped_samples"]), json!([1, samples, 0]));
        assert!(report["start"].as_str().unwrap().starts_with(start), "{report}");
        folder.numbers("out.npz", "spectra")
    };
    // The sum of the squares of the samples, by Parseval's theorem.
    let real = |power: &[f64]| {
        (2.0 * power.iter().sum::<f64>() - power[0] - power[power.len() - 1]) / (2 * power.len() - 2) as f64
    };
    let complex = |power: &[f64]| power.iter().sum::<f64>() / power.len() as f64;

    let edd = observe("effelsberg_edd_8bit.dada", 14336, 1, 2 * 14336, "2022-01-17T07:02:23.638");
    for (power, [sum, squares]) in
        edd.chunks(7169).step_by(2).zip([[12655.0, 2901021.0], [7138.0, 3836100.0]])
    {
        assert_near(power[0].sqrt(), sum, 0.01);
        assert_near(real(power), squares, 1.0);
    }
    let asterix = observe("effelsberg_asterix_complex.dada", 1000, 16, 2 * 16000, "2013-07-02T01:39:20.000");
    assert_near(complex(&asterix[..1000]), 328042.0, 0.2);
    assert_near(complex(&asterix[2000..3000]), 295054.0, 0.2);
    let evn = observe("evn_2bit.vdif", 1000, 40, 8 * 40000, "2014-06-16T05:56:07.000");
    assert_near(real(&evn[..501]), (6924.0 + 7004.0) * 3.316505 * 3.316505 + 13044.0 + 13028.0, 0.2);
    observe("arecibo_puppi.raw", 64, 61, 8 * 3904, "2018-01-14T14:11:33.000");
    // Channel 0 starts with -7 + 12i and 5 - 3i in X, and with 14 + 21i and 21 - i in Y.
    folder.spectrometer("arecibo_puppi.raw -n 2 -a 1 --bands 0 -o out.npz").text();
    assert_eq!(folder.numbers("out.npz", "spectra")[..6], [369.0, 85.0, 0.0, 0.0, 533.0, 1625.0]);
}

#[test]
#[ignore = "needs Python, and the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_twenty_observations_pass_through_the_peer() {
    let (folder, peer) = (Folder::new(), reference("ring.py"));
    let start_peer = |line: String| {
        let arguments = Vec::from_iter([peer.to_str().unwrap()].into_iter().chain(line.split(' ')));
        peers::Running::new(folder.program("python3", &arguments))
    };
    let made = |bytes: usize| {
        Ring::made_by(|key| start_peer(format!("create {key} {bytes} 3")).end().status == Some(0))
    };
    let (file, flags, expected) = vector("stokes12");
    let (block, record) = (98440, 32 * 4097 + 128);
    // Each side makes the rings once.
    for [input, output] in
        [[block, record].map(made), [block, record].map(|bytes| Ring::new(&folder, bytes, 3))]
    {
        let (i, o) = (input.0, output.0);
        let running = folder.start_upstream(&format!("{flags} -i {i} --output_type dada -o {o} --json"));
        for number in 0..20 {
            // From no block to all five, ending on a block's edge or inside one.
            let blocks = 5 - number % 6;
            let bytes = (blocks * block + number % 4 * 1000).min(5 * block);
            let source = format!("scan{number}");
            folder.write("in.dada", reheaded(&file, &[("SOURCE", &source)], &file[HEADER..][..bytes]));
            let writer = start_peer(format!("write {i} in.dada"));
            start_peer(format!("read {o} out.bp")).end().text();
            writer.end().text();
            let want =
                reheaded(&expected, &[("SOURCE", &source)], &expected[HEADER..][..blocks / 2 * record]);
            assert_matches(&folder.bytes("out.bp"), &want, &source);
        }
        running.terminate();
        assert_eq!(pick(&running.end().json(), &["observations", "records"]), json!([20, 22]));
    }
}
