//! The files that a run leaves. `astronomy_agreement.py` reads them with the field's own programs.

use super::*;

#[test]
fn the_native_header_is_the_inputs_with_seven_more_keys() {
    let folder = observed();
    let [input, output] = ["in.dada", "whole.bp"].map(|name| Header::parse(&folder.bytes(name)[..HEADER]));
    let added = String::from_utf8_lossy(output.text().strip_prefix(input.text()).unwrap());
    assert_eq!(
        Vec::from_iter(added.split_whitespace()).join(" "),
        "fft_length 256 nchannels 129 naccumulate 128 selected_side_channel 0 selected_bit 0 \
         output_bit_depth 32 full_stokes_output yes"
    );
}

#[test]
fn the_layout_of_2020_lacks_only_the_saturated_counts() {
    let folder = observed();
    folder.spectrometer(&format!("in.dada {SIZES} --layout 2020 -o old.bp")).text();
    let shortened = |record: &[u8]| {
        let (spectra, counts) = record.split_at(32 * 129);
        [spectra, &Vec::from_iter(counts.chunks(8).step_by(2)).concat()].concat()
    };
    assert!(
        folder.payload("old.bp")
            == Vec::from_iter(folder.payload("whole.bp").chunks(RECORD).flat_map(shortened))
    );
}

#[test]
fn one_run_writes_every_format() {
    let folder = observed();
    let outputs = "-o out.bp --out out.fil --out out.FITS --out out.npz --plot out.svg";
    let report = folder.spectrometer(&format!("in.dada {SIZES} {outputs} --json")).json();
    assert_eq!(
        report["files"],
        json!(["out.bp", "out.gate0.fil", "out.gate1.fil", "out.FITS", "out.npz", "out.svg"])
    );
    let native = folder.payload("out.bp");
    let sums: Vec<f64> = native.chunks(RECORD).flat_map(|record| floats(&record[..32 * 129])).collect();
    assert!(native == folder.payload("whole.bp") && sums == folder.numbers("out.npz", "spectra"));

    // The last record's V with the diode on, which a filterbank has from the highest frequency down.
    let (mut power, filterbank) = (sums[sums.len() - 129..].to_vec(), folder.bytes("out.gate1.fil"));
    power.iter_mut().for_each(|sum| *sum /= 32768.0);
    assert!(floats(&filterbank[filterbank.len() - 4 * 129..]).iter().rev().eq(&power));
    let (fits, row) =
        (folder.bytes("out.FITS"), Vec::from_iter(power.iter().flat_map(|&x| (x as f32).to_be_bytes())));
    assert!(fits.starts_with(b"SIMPLE  =") && fits.windows(row.len()).any(|bytes| bytes == row));
}

#[test]
fn the_plot_has_a_panel_for_each_thing_asked_for() {
    let folder = observed();
    let plot = |options: &str| {
        let report = folder.spectrometer(&format!("in.dada {SIZES} --plot out.svg {options} --json")).json();
        assert_eq!(report["files"], json!(["out.svg"]));
        folder.text("out.svg").to_lowercase()
    };
    let (plain, full) = (plot(""), plot("--kurtosis --histogram --tcal 5"));
    assert_has(&plain, &["diode off", "diode on", "<image", "mhz"]);
    for panel in ["kurtosis", "tsys"] {
        assert!(full.contains(panel) && !plain.contains(panel), "{panel}");
    }
}

#[test]
fn without_an_output_the_file_is_named_by_the_time_and_replaces_none() {
    let folder = observed();
    let name = |options: &str| {
        let report = folder.spectrometer(&format!("in.dada {SIZES} {options} --json")).json();
        report["files"][0].as_str().unwrap().to_owned()
    };
    let (first, second) = (name(""), name(""));
    let shape = first.replace(|letter: char| letter.is_ascii_digit(), "0").replace(':', "-");
    assert!(shape == "0000-00-00-00-00-00.bp" && first != second, "{first} and {second}");
    assert!(folder.bytes(&second) == folder.bytes("whole.bp"));
    assert!(folder.bytes(&name("--file_format fits")).starts_with(b"SIMPLE  ="));
}

#[test]
fn kurtosis_with_nowhere_to_go_draws_a_warning() {
    let outcome = observed().spectrometer(&format!("in.dada {SIZES} --kurtosis -o out.bp"));
    assert_has(&outcome.stderr, &["no output holds the kurtosis", "--out FILE.npz"]);
}
