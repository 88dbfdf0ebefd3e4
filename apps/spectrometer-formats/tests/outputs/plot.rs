use crate::*;
use isofold_spectrometer_formats::Products;

#[test]
fn a_line_one_channel_wide_keeps_its_height_and_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut observation) = (folder.path().join("x.svg"), observation(1));
    observation.source = Some("<b>&\u{1}".into());
    let line = record(1, (1 << 19) + 1, [1, 1], |_, _, channel| if channel == 123_457 { 1e7 } else { 1.0 });
    write(&path, &observation, &Description::new(1 << 20, 1, Products::Power), &[line], 2);
    let svg = std::fs::read_to_string(path).unwrap();
    assert!(svg.contains(">70</text>") && svg.contains("&lt;b&gt;&amp; ") && svg.len() < 200_000);
}

#[test]
fn any_shape_and_length_of_stream_is_drawn() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut random) = (folder.path().join("x.svg"), fastrand::Rng::with_seed(3));
    for times in [0, 1, 2, 3, 5, 8, 13, 21, 34, 321, 641, 5000] {
        let (length, polarisations, bands) = (random.usize(1..9), random.usize(1..3), random.usize(1..4));
        let mut observation = observation(polarisations);
        observation.stream.complex = random.bool();
        observation.stream.heaps.take_if(|_| random.bool());
        observation.sample_rate.take_if(|_| random.bool());
        let some_band =
            |number| if random.u8(..5) == 0 { Band::default() } else { band(number, random.f64(), -0.3) };
        observation.bands = (0..bands).map(some_band).collect();
        let products = if polarisations == 2 && random.bool() { Products::Stokes } else { Products::Power };
        let mut description = Description::new(length, 1, products);
        (description.kurtosis, description.tcal) = (true, Some([1.0; 2]));
        let channels = if observation.stream.complex { length } else { length / 2 + 1 };
        let level = random.choice([0.0, 1.0, f32::NAN, f32::INFINITY]).unwrap();
        let mut record =
            record(products.names(polarisations).len(), channels, [1, random.u64(..2)], |_, _, _| level);
        record.kurtosis = vec![level; 2 * polarisations * channels];
        write(&path, &observation, &description, &vec![record; bands], times);
        let svg = std::fs::read_to_string(&path).unwrap();
        let panels = ["Mean spectrum", "Waterfall", "kurtosis", "System temperature", "ADC histogram"];
        assert_eq!(panels.map(|title| svg.contains(title)), [times > 0; 5]);
        assert!(!svg.contains("\"NaN") && !svg.contains("MNaN") && svg.len() < 100_000);
    }
}
