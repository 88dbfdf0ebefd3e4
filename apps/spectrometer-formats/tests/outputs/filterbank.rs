use crate::*;
use isofold_spectrometer_formats::Products;
use std::collections::BTreeMap;

struct File {
    texts: Vec<String>,
    numbers: BTreeMap<String, f64>,
    data: Vec<f32>,
}

fn read(path: &Path) -> File {
    fn text(rest: &mut &[u8]) -> String {
        let length = values::<i32>(rest.split_off(..4).unwrap())[0] as usize;
        String::from_utf8(rest.split_off(..length).unwrap().into()).unwrap()
    }
    let bytes = std::fs::read(path).unwrap();
    let (rest, mut texts, mut numbers) = (&mut &bytes[..], Vec::new(), BTreeMap::new());
    assert_eq!(text(rest), "HEADER_START");
    loop {
        let key = text(rest);
        let number = match key.as_str() {
            "HEADER_END" => return File { texts, numbers, data: values(rest) },
            "rawdatafile" | "source_name" => {
                texts.push(text(rest));
                continue;
            }
            "telescope_id" | "machine_id" | "data_type" | "barycentric" | "nchans" | "nifs" | "nbits" => {
                values::<i32>(rest.split_off(..4).unwrap())[0].into()
            }
            _ => values::<f64>(rest.split_off(..8).unwrap())[0],
        };
        numbers.insert(key, number);
    }
}

#[test]
fn each_gate_has_a_file_with_the_highest_frequency_first() {
    let folder = tempfile::tempdir().unwrap();
    let mut observation = observation(2);
    observation.source = Some(format!("Sgr Å* HEADER_END{}", "x".repeat(99)));
    (observation.telescope, observation.dec) = (Some("Effelsberg".into()), Some("-00:30:01.5".into()));
    for (bandwidth, order) in [(400.0, [2.0, 1.0, 0.0]), (-400.0, [0.0, 1.0, 2.0])] {
        observation.bands[0].bandwidth = Some(bandwidth);
        write(
            &folder.path().join("x.fil"),
            &observation,
            &Description::new(4, 2, Products::Power),
            &[numbered(2, 3)],
            2,
        );
        let file = read(&folder.path().join("x.gate1.fil"));
        let keys = ["nchans", "nifs", "fch1", "foff", "tstart", "tsamp", "telescope_id", "src_dej"];
        assert_eq!(
            keys.map(|key| file.numbers[key]),
            [3.0, 2.0, 1600.0, -200.0, 60310.5, 1e-8, 8.0, -3001.5]
        );
        assert_eq!(
            file.data,
            [100.0, 1100.0].map(|first| order.map(|channel| first + channel)).concat().repeat(2)
        );
        assert!(file.texts[1].starts_with("Sgr ?* HEADER-END") && file.texts[1].len() == 79);
    }
}

#[test]
fn a_tone_keeps_its_frequency_in_bands_that_adjoin_or_not() {
    let cases = [(true, 8), (true, 7), (false, 8), (false, 7), (false, 40_000)];
    for ((complex, length), width, gap) in
        cases.into_iter().flat_map(|case| [(case, 2.0, 0.0), (case, -2.0, 0.0), (case, 2.0, 1.0)])
    {
        let (folder, mut observation) = (tempfile::tempdir().unwrap(), observation(1));
        (observation.stream.complex, observation.only_losses) = (complex, true);
        observation.bands = vec![band(4, 100.0, width), band(5, 102.0 + gap, width)];
        let channels = if complex { length } else { length / 2 + 1 };
        let tone = |height: f32| {
            record(1, channels, [1, 0], move |_, _, channel| if channel == 1 { height } else { 0.0 })
        };
        let description = Description::new(length, 1, Products::Power);
        write(&folder.path().join("x.fil"), &observation, &description, &[tone(1.0), tone(2.0)], 1);
        let joined = gap == 0.0 && (complex || length % 2 == 0);
        for (band, height) in observation.bands.iter().zip([1.0, 2.0]) {
            let file = read(&folder.path().join(if joined {
                "x.fil".into()
            } else {
                format!("x.band{}.fil", band.number)
            }));
            let found = file.data.iter().position(|&value| value == height).unwrap() as f64;
            let offset =
                if complex { (1.0 - (length / 2) as f64) / length as f64 } else { 2.0 / length as f64 - 0.5 };
            let miss =
                file.numbers["fch1"] + found * file.numbers["foff"] - band.centre.unwrap() - offset * width;
            assert!(
                miss.abs() < 1e-9 && file.data.len() as f64 == file.numbers["nchans"],
                "{complex} {length} {width}"
            );
        }
    }
}

#[test]
fn an_empty_gate_is_zero_and_what_is_unknown_is_said() {
    let (folder, mut observation) = (tempfile::tempdir().unwrap(), observation(1));
    (observation.bands, observation.sample_rate, observation.start) = (vec![Band::default()], None, None);
    observation.ra = Some("north".into());
    let mut record = numbered(1, 3);
    record.samples[1] = 0;
    let notices = write(
        &folder.path().join("x.fil"),
        &observation,
        &Description::new(4, 1, Products::Power),
        &[record],
        1,
    );
    assert_eq!(read(&folder.path().join("x.gate1.fil")).data, [0.0; 3]);
    for (notice, words) in notices.iter().zip(["--bandwidth", "--sample_rate", "start time", "\"north\""]) {
        assert!(notice.contains(words) && notices.len() == 4, "{notices:?}");
    }
}
