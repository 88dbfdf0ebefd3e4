use crate::*;
use isofold_spectrometer_formats::output::{Layout, Native};
use isofold_spectrometer_formats::{Header, Products};

#[test]
fn both_layouts_repeat_the_counts_for_each_product() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut observation) = (folder.path().join("x.bp"), observation(2));
    observation.header = Header::parse(b"NBIT 8\n");
    for (layout, counts) in [(Layout::Current, &[2u64, 5, 4, 6][..]), (Layout::Of2020, &[2, 4])] {
        let mut description = Description::new(8, 3, Products::Stokes);
        description.layout = layout;
        assert!(write(&path, &observation, &description, &[numbered(4, 5)], 2).is_empty());
        let bytes = std::fs::read(&path).unwrap();
        let record = [
            values::<u8>(bytemuck::cast_slice(&numbered(4, 5).spectra)),
            values(bytemuck::cast_slice(&counts.repeat(4))),
        ]
        .concat();
        assert_eq!(bytes[4096..], record.repeat(2));
        assert_eq!(Native::new(&observation, &description).record_bytes(), record.len());
        let keys = "NBIT 8\n\nfft_length               8\nnchannels                5\nnaccumulate              3\n\
            selected_side_channel    0\nselected_bit             0\noutput_bit_depth         32\nfull_stokes_output       yes\n";
        assert_eq!(Header::parse(&bytes).text(), keys.as_bytes());
    }
}

#[test]
fn further_layouts_are_declared_and_stale_keys_replaced() {
    let mut observation = observation(2);
    observation.stream.complex = true;
    observation.header = Header::parse(b"fft_length 99\n");
    observation.bands = [1, 2, 3, 7].map(|number| band(number, 100.0, 1.0)).into();
    let native = Native::new(&observation, &Description::new(8, 3, Products::Power));
    let header = Header::parse(&native.header(None).unwrap().0);
    let found = ["fft_length", "nchannels", "dc_channel", "output_products", "nbands", "band_numbers"];
    assert_eq!(found.map(|key| header.get(key).unwrap()), ["8", "8", "4", "XX,YY", "4", "1-3,7"]);
    let mut bytes = Vec::new();
    native.write(&vec![numbered(2, 8); 4], &mut bytes).unwrap();
    assert_eq!([bytes.len(), native.record_bytes()], [4 * (16 * 8 + 64); 2]);
}

#[test]
fn keys_that_do_not_fit_are_never_lost_silently() {
    let header = |line: &str, size| {
        let mut observation = observation(1);
        observation.header =
            Header::parse(format!("HDR_SIZE 4096\nSOURCE a b\n{}", line.repeat(400)).as_bytes());
        let (bytes, notices) =
            Native::new(&observation, &Description::new(8, 3, Products::Power)).header(size)?;
        let header = Header::parse(&bytes);
        assert_eq!((header.size(), header.get("SOURCE").unwrap()), (Ok(bytes.len()), "a b".into()));
        Ok::<_, isofold_spectrometer_formats::Error>((
            bytes.len(),
            header.get("fft_length").is_some(),
            notices.concat(),
        ))
    };
    assert!(matches!(header("K 1 # why\n", None), Ok((4096, true, notice)) if notice.contains("comments")));
    assert!(
        matches!(header("KEY 12345\n", None), Ok((8192, true, notice)) if notice.contains("HDR_SIZE is 8192"))
    );
    assert!(
        matches!(header("KEY 12345\n", Some(4096)), Ok((4096, false, notice)) if notice.contains("fft_length 8"))
    );
    assert!(header("KEY 12345\n", Some(1024)).is_err());
}
