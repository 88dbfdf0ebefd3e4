//! Real recordings, against the values that the Python package baseband reads from them.

use crate::*;
use isofold_spectrometer_formats::{Heaps, Stream};

fn reference(name: &str, flags: &Overrides) -> Result<Whole> {
    let folder =
        PathBuf::from(std::env::var_os("ISOFOLD_SPECTROMETER_REFERENCE").expect("the variable is set"));
    drain(open(&[folder.join(name)], flags, Arc::default())?)
}

fn kept(whole: &Whole, band: usize, polarisation: usize) -> Vec<f64> {
    whole.values(band, polarisation).into_iter().map(|value| value.unwrap().into()).collect()
}

fn power(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_from_effelsberg() {
    let whole = reference("recordings/effelsberg_edd_8bit.dada", &none()).unwrap();
    let [x, y] = [0, 1].map(|polarisation| kept(&whole, 0, polarisation));
    assert_eq!((x.len(), [x[0], y[0], x[1], y[1]]), (14336, [-15.0, 5.0, -20.0, 40.0]));
    assert_eq!(
        [x.iter().sum(), y.iter().sum(), power(&x), power(&y)],
        [-12655.0, -7138.0, 2901021.0, 3836100.0]
    );
    assert_eq!((&whole.start()[..23], whole.observation.sample_rate), ("2022-01-17T07:02:23.638", Some(8e8)));
    assert_eq!(whole.notices, "");

    let whole = reference("recordings/effelsberg_asterix_complex.dada", &none()).unwrap();
    let [x, y] = [0, 1].map(|polarisation| kept(&whole, 0, polarisation));
    assert_eq!((x.len(), power(&x), power(&y)), (2 * 16000, 328042.0, 295054.0));
    assert_eq!((whole.start().as_str(), whole.observation.sample_rate), ("2013-07-02T01:39:20", Some(16e6)));
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_from_the_evn() {
    let whole = reference("recordings/evn_2bit.vdif", &none()).unwrap();
    let values = whole.values(0, 0);
    let counts = [-3.316505, -1.0, 1.0, 3.316505]
        .map(|level| values.iter().filter(|&&value| value == Some(level)).count());
    assert_eq!(
        (whole.numbers(), values.len(), counts),
        ((0..8).collect(), 40000, [6924, 13044, 13028, 7004])
    );
    assert_eq!((whole.start().as_str(), whole.observation.sample_rate), ("2014-06-16T05:56:07", Some(32e6)));
    assert_eq!(whole.notices, "");
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_from_arecibo() {
    let whole = reference("recordings/arecibo_puppi.raw", &none()).unwrap();
    let [x, y] = [0, 1].map(|polarisation| kept(&whole, 0, polarisation));
    assert_eq!((whole.bands.len(), x.len()), (4, 2 * 3904));
    assert_eq!([&x[..4], &y[..4]], [[-7.0, 12.0, 5.0, -3.0], [14.0, 21.0, 21.0, -1.0]]);
    assert_eq!((whole.start().as_str(), whole.notices.as_str()), ("2018-01-14T14:11:33", ""));
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_SPECTROMETER_REFERENCE"]
fn reference_data_vectors_have_their_layouts() {
    let cases = [
        ("power8", Encoding::I8, 1, 65704, 4096, (1, 0, 0)),
        ("power10", Encoding::I10, 1, 41088, 5120, (2, 1, 5)),
        ("stokes8", Encoding::I8, 2, 65664, 4096, (1, 0, 0)),
        ("stokes12", Encoding::I12, 2, 98440, 6144, (1, 0, 0)),
    ];
    for (name, encoding, polarisations, block, heap, words) in cases {
        let (mut stream, mut heaps) = (Stream::new(encoding, polarisations), Heaps::new(block, heap));
        (heaps.side_words, heaps.selected_word, heaps.gate_bit) = words;
        stream.heaps = Some(heaps);
        let mut given = flags(|f| {
            (f.bits, f.polarisations, f.block_bytes, f.heap_bytes) =
                (Some(encoding.bits()), Some(polarisations), Some(block), Some(heap));
            (f.side_words, f.selected_word, f.gate_bit) = (Some(words.0), Some(words.1), Some(words.2));
        });
        let path = format!("vectors/{name}.dada");
        let whole = reference(&path, &given).unwrap();
        assert_eq!((whole.observation.stream, whole.notices.as_str()), (stream, ""));
        given.block_bytes = Some(block + 8);
        assert_says(&reference(&path, &given).unwrap().notices, &["look like samples"]);
        match name {
            "stokes8" => assert_eq!(reference(&path, &none()).unwrap().observation.stream, stream),
            _ => assert_refused(reference(&path, &none()), &["--block_size"]),
        }
        assert_refused(reference(&format!("vectors/{name}.expected"), &none()), &["spectrometer's output"]);
    }
    let given = flags(|f| (f.bits, f.polarisations) = (Some(8), Some(2)));
    let whole = reference("recordings/effelsberg_edd_8bit.dada", &given).unwrap();
    assert_eq!(whole.observation.stream, Stream::new(Encoding::I8, 2));
}
