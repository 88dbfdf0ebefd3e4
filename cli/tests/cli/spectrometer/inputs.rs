//! Files, series and pipes, in each format.

use super::*;

#[test]
fn a_gated_file_needs_only_the_sizes() {
    let folder = observed();
    let outcome = folder.spectrometer("in.dada -n 256 -a 128 -o out.bp --json");
    let keys = ["records", "samples", "heaps", "channels", "products", "files", "device"];
    assert_eq!(pick(&outcome.json(), &keys), json!([8, 524288, 128, 129, ["XX", "YY"], ["out.bp"], "cpu"]));
    assert_eq!((outcome.stderr.as_str(), folder.payload("out.bp").len()), ("", 8 * (16 * 129 + 64)));
    assert_has(
        folder.spectrometer("in.dada -n 2^8 -a 128 -f stokes -o out.bp").text(),
        &[
            "8-bit real samples",
            "8 records of 129 channels (I, Q, U, V)",
            "real time",
            "0 heaps lost",
            "out.bp",
        ],
    );
}

#[test]
fn a_series_in_any_order_and_a_pipe_give_the_bytes_of_the_file() {
    let folder = observed();
    let file = folder.bytes("in.dada");
    for (name, from, to) in [("a", 0, 1001), ("b", 1001, 3 * BLOCK - 5), ("c", 3 * BLOCK - 5, 8 * BLOCK)] {
        folder.write(name, part(&file, from, to));
    }
    folder.spectrometer(&format!("c a b {SIZES} -o series.bp")).text();
    folder.pipe(&file, &words(&format!("- {SIZES} -o dash.bp"))).text();
    folder.pipe(&file, &words(&format!("{SIZES} -o bare.bp"))).text();
    for name in ["series.bp", "dash.bp", "bare.bp"] {
        assert!(folder.bytes(name) == folder.bytes("whole.bp"), "{name}");
    }
}

#[test]
#[cfg(unix)]
fn the_simulator_and_the_spectrometer_make_a_pipeline() {
    let folder = observed();
    let line = format!(
        "\"$0\" spectrometer simulate -o - {STREAM} | \"$0\" spectrometer {SIZES} -o - | cat >out.bp"
    );
    assert_has(&folder.shell(&line).stderr, &["Wrote 8 blocks", "8 records"]);
    assert!(folder.bytes("out.bp") == folder.bytes("whole.bp"));
}

#[test]
fn threads_and_instruction_sets_change_no_bit() {
    let folder = observed();
    for options in ["--threads 1", "--threads 3", "--device cpu:scalar"] {
        folder.spectrometer(&format!("in.dada {SIZES} -o out.bp {options}")).text();
        assert!(folder.bytes("out.bp") == folder.bytes("whole.bp"), "{options}");
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_and_every_other_device_agree() {
    let folder = observed();
    let report = folder.spectrometer(&format!("in.dada {SIZES} -o out.bp --device all --json")).json();
    let devices = report["devices"].as_array().unwrap();
    assert!(devices.iter().all(|device| device["same"] == true), "{report}");
    assert!(devices.iter().any(|device| device["id"] == "opencl:0"), "{report}");
    assert!(folder.bytes("out.bp") == folder.bytes("whole.bp"));
}

#[test]
fn plain_recordings_put_a_tone_at_its_frequency() {
    let folder = Folder::new();
    for (kind, megahertz) in [("-b 8", 1300.0), ("-b 12 --bandwidth -400", 1500.0), ("--complex", 1500.0)] {
        folder.simulate("in.dada", &format!("--plain --blocks 1 --tone 30 --frequency 0.125 {kind}"));
        let report = folder.spectrometer("in.dada -n 64 -a 4096 -o out.npz --json").json();
        let frequencies = folder.numbers("out.npz", "frequency");
        let peak = strongest(&folder.numbers("out.npz", "spectra")[..frequencies.len()]);
        assert_eq!((frequencies[peak], &report["heaps"]), (megahertz, &json!(0)), "{kind}");
        assert_eq!(folder.numbers("out.npz", "samples")[..2], [64.0 * 4096.0, 0.0]);
    }
}

#[test]
fn vdif_needs_only_the_sizes() {
    // Each thread has 2-bit samples in a square wave: of 4 samples in thread 0, and of 2 in thread 1.
    let frame = |number: u32, thread: u32| {
        let words = [100, 40 << 24 | number, (32 + 1024) / 8, 1 << 26 | thread << 16, 0, 0, 0, 0];
        [words.map(u32::to_le_bytes).concat(), vec![[0b0000_1111, 0b0011_0011][thread as usize]; 1024]]
            .concat()
    };
    let folder = Folder::new();
    folder.write("in.vdif", Vec::from_iter((0..4).flat_map(|at| [frame(at, 1), frame(at, 0)].concat())));
    let report = folder.spectrometer("in.vdif -n 16 -a 512 -o out.npz --json").json();
    assert_eq!(pick(&report, &["records", "samples", "bands"]), json!([2, 32768, [0, 1]]));
    let spectra = folder.numbers("out.npz", "spectra");
    assert_eq!([strongest(&spectra[..9]), strongest(&spectra[18..27])], [4, 8]);
    assert_near(spectra[26] / (512.0 * 256.0), 3.316505 * 3.316505, 1e-4);
    let outcome = folder.spectrometer("in.vdif -n 16 -a 512 -o out.npz");
    assert!(
        outcome.text().starts_with("Input: 2-bit real") && !outcome.text().contains("heap"),
        "{}",
        outcome.text()
    );

    let report = folder.spectrometer("in.vdif -n 16 -a 512 -p Dual -f Stokes -o out.npz --json").json();
    assert_eq!(pick(&report, &["bands", "products"]), json!([[0], ["I", "Q", "U", "V"]]));
}

#[test]
fn guppi_needs_only_the_sizes() {
    let cards = |packet: u32| {
        let cards = format!(
            "BLOCSIZE= 2048;OBSNCHAN= 2;NPOL    = 4;NBITS   = 8;TBIN    = 1e-6;OBSFREQ = 800;OBSBW   = 2;\
             PKTSIZE = 1024;PKTIDX  = {packet};STT_IMJD= 60000;STT_SMJD= 0;END"
        );
        String::from_iter(cards.split(';').map(|card| format!("{card:80}"))).into_bytes()
    };
    // Channel 0 is constant. In channel 1, X turns by a quarter with each sample and Y is silent.
    let turn = [[9, 0, 0, 0], [0, 9, 0, 0], [-9i8 as u8, 0, 0, 0], [0, -9i8 as u8, 0, 0]].concat();
    let block = |packet| [cards(packet), vec![3; 1024], turn.repeat(64)].concat();
    let folder = Folder::new();
    folder.write("in.raw", [block(0), block(2)].concat());
    let report = folder.spectrometer("in.raw -n 8 -a 16 -o out.npz --json").json();
    assert_eq!(pick(&report, &["records", "samples", "bands"]), json!([4, 2048, [0, 1]]));

    folder.spectrometer("in.raw -n 8 -a 16 --bands 1 -o out.npz").text();
    let spectra = folder.numbers("out.npz", "spectra");
    let peak = strongest(&spectra[..32]);
    assert_eq!((folder.numbers("out.npz", "frequency")[peak], spectra[peak]), (800.75, 16.0 * 72.0 * 72.0));
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_the_recording() {
    let folder = Folder::new();
    folder.write("in.dada", Header::parse(b"NBIT 32\nNDIM 2\nNPOL 2\n").to_bytes());
    // The zeros are a hole, so they take no room on disk.
    std::fs::File::options().write(true).open(folder.path("in.dada")).unwrap().set_len(768 << 20).unwrap();
    let mut child = folder.command(&words("in.dada -n 1024 -a 256 -o out.fits --threads 2")).spawn().unwrap();
    let peak = crate::long_runs::peak_bytes(&mut child);
    assert!(child.wait().unwrap().success() && (1..256 << 20).contains(&peak), "it held {peak} bytes");
}
