//! `.msr` files, and the data that they name. The crate's own tests write the seeds of the binary formats.

use super::{LABEL, check, texts};
use isofold_musr_formats::data::{Column, Columns, Format, Header, Run};
use isofold_musr_formats::msr::Msr;
use isofold_musr_formats::points::{Rules, Spectrum};
use std::path::Path;
use std::sync::Arc;

pub fn fits() -> Vec<Vec<u8>> {
    texts(&[
        "t\nFITPARAMETER\n1 a 0.2 0.01 none 0 1\n2 b 9 -1 2\nTHEORY\nasymmetry 1\nTFieldCos map1 fun1\n+\npolynom 1 2\n\
         FUNCTIONS\nfun1 = -par2 * gamma_mu / pow(B, 2) + cos(map1 - T0)\nGLOBAL\nfittype 0\npacking 2\n\
         RUN r X PSI WKM\nADDRUN s X PSI MUD\nnorm 2\nmap 1 0\nforward 1-2\nbackground 1 8\ndata 12 60\nt0 10.5 9\n\
         addt0 10 11\nfit fgb+1 lgb-2\nCOMMANDS\nFIX a\nMINIMIZE\nFIT_RANGE 0 2\nSCAN 1 5 0 1\nCONTOURS 1 2 8\nSECTOR 1\n",
        "t\r\nFITPARAMETER\r\n1 a 1 1\r\nTHEORY\r\nconst 1 (note)\r\nRUN r X TRIUMF MUD\r\nfittype 2\r\nalpha 1\r\n\
         forward 1\r\nbackward 2\r\nfit 0 3\r\nFOURIER\r\nunits MHz\r\nphase par1\r\nplot POWER\r\nPLOT 2\r\nruns 1\r\n\
         range 0 8 0 1\r\nview_packing 3\r\nrrf_freq 1 MHz\r\nSTATISTIC --- 2020-01-02 03:04:05\r\n  chisq = 12.0\r\n",
        "t\nFITPARAMETER\n1 a 1 1\nTHEORY\nconst 1\nRUN r X Y DAT\nfittype 8\nxy-data x 2\npacking 2\nfit 1 4\n",
    ])
}

pub fn fit_words() -> Vec<&'static str> {
    let lines = "\nbackgr.fix 1,\nbackgr.fit 1,\nlifetime 1,\nbeta 1,\nsub_ranges 0 1,\nuse_fit_ranges,\nrrf_phase 1,\
                 \nrrf_packing 2,\nlifetimecorrection,\nMAX_LIKELIHOOD,\nSCALE_N0_BKG FALSE,\nSTRATEGY 2,\nRELEASE 1,\
                 \nfourier_power 9,\napodization WEAK,\nrange_for_phase_correction 0 1,parR1,RESET,fittype 4,\
                 2147483647,4294967295,1e308,1e-308,µ,\u{feff}";
    lines.split(',').collect()
}

/// A file that is accepted keeps its bytes, gives its points, and can be read again after an edit.
pub fn fit(bytes: &[u8]) {
    let path = Path::new(LABEL);
    let Ok(msr) = Msr::parse(bytes, path).inspect_err(check) else { return };
    msr.notes.iter().for_each(check);
    assert!(msr.edit().bytes().unwrap() == bytes);
    let mut header = Header::default();
    (header.field, header.temperatures) = (Some(100.0), vec![5.0]);
    let counts = (1..4).map(|own| (0..64).map(|bin| (bin * bin + own) % 23).collect()).collect();
    let data = Arc::new(Run::from_counts(path, header.clone(), 50.0, counts));
    let columns =
        Columns::parse(b"x y yErr\n1 2 1\n2 3 1\n3 5 2\n4 4 1\n5 0 1\n".into(), path, Format::Dat).unwrap();
    let (rules, mut edit) = (Rules::new(&msr.settings, bytes.len().is_multiple_of(2)), msr.edit());
    let values: Vec<f64> = msr.parameters.iter().map(|parameter| parameter.value).collect();
    for (index, parameter) in msr.parameters.iter().enumerate() {
        edit.result(index, parameter.value, parameter.step, parameter.positive_error);
    }
    for (index, run) in msr.runs.iter().enumerate() {
        let arguments = msr.theory.iter().flatten().flat_map(|factor| factor.arguments.iter().copied());
        for operand in arguments.chain(run.operands()) {
            _ = msr
                .formula(index, operand, &header, 1.0)
                .inspect_err(check)
                .map(|formula| formula.eval(&values));
        }
        let spectrum = match run.groups.is_empty() {
            true => Spectrum::of_columns(&msr, index, &columns, rules),
            false => Spectrum::new(&msr, index, &vec![data.clone(); run.sources.len()], rules),
        };
        let Ok(spectrum) = spectrum.inspect_err(check) else { continue };
        _ = (spectrum.window(None).inspect_err(check), spectrum.view(Some(3)).inspect_err(check));
        edit.found(index, spectrum.found());
    }
    if let Ok(edited) = edit.bytes().inspect_err(check) {
        assert_eq!(Msr::parse(&edited, path).unwrap().runs.len(), msr.runs.len());
    }
}

pub fn counts() -> Vec<Vec<u8>> {
    texts(&[
        "Title: t\nField: 1(2) mT\nStart: 8-Dec-98 05:52:07\nGroups: 2\nChannels: 3\nResolution: 1 ns\n\n3 98\n5\n\n1 2 3\n",
    ])
}

macro_rules! samples {
    ($($name:literal),*) => {
        vec![$(include_bytes!(concat!("../../../apps/musr-formats/tests/data/nexus/", $name)).to_vec()),*]
    };
}

pub fn hdf4() -> Vec<Vec<u8>> {
    samples!("v1_hdf4_plain.nxs", "v1_hdf4_deflate.nxs", "v1_hdf4_linked.nxs")
}

pub fn hdf5() -> Vec<Vec<u8>> {
    samples!("v1_hdf5.nxs", "v1_hdf5_times.nxs", "v2_earliest.nxs", "v2_latest.nxs")
}

pub fn run(bytes: &[u8]) {
    let Ok(run) = Run::parse(bytes.into(), Path::new(LABEL), None).inspect_err(check) else { return };
    assert!(run.bin_ns() > 0.0 && run.bin_ns().is_finite());
    assert!(run.header().entries().iter().all(|(_, value)| !value.contains(char::is_control)));
    for histogram in run.histograms().iter().take(16).filter(|histogram| histogram.bins < 1 << 16) {
        let Ok(counts) = run.counts(histogram.number).inspect_err(check) else { continue };
        assert!(
            counts.len() == histogram.bins && counts.iter().all(|count| count.is_finite() && *count >= 0.0)
        );
    }
}

pub fn tables() -> Vec<Vec<u8>> {
    texts(&[
        "HEADER\ntitle: t\nfield: 0.07 T\nDATA\n1, 10, 0.5\n% note\n2\t20\n",
        "sep=;\r\n\"T (K)\";rate;rateErr\r\n5;120;3 # note\r\n",
    ])
}

pub fn table_words() -> Vec<&'static str> {
    vec!["\u{feff}", "\u{a0}", "\u{202f}", "±", "#N/A", "Err", "x-axis-title:", "temp:", "energy:", "e308"]
}

pub fn table(bytes: &[u8]) {
    for format in [Format::Ascii, Format::Dat] {
        let table = Columns::parse(bytes.into(), Path::new(LABEL), format);
        let chosen = table.and_then(|table| table.xy(Some((&Column::Number(1), &Column::Number(2)))));
        let Ok((x, y, errors)) = chosen.inspect_err(check) else { continue };
        assert!(!x.is_empty() && x.len() == y.len() && x.len() == errors.len());
        assert!([x, y, errors].concat().iter().all(|number| number.is_finite()));
    }
}
