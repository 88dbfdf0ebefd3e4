use isofold_spectrometer_formats::{Header, Time};

#[test]
fn the_first_line_with_exactly_the_key_counts() {
    let header =
        Header::parse(b"# NBIT 1\nNBITS 2\nnbit 3\n  NBIT\t8#four\nNBIT 5\nBW unset\nBW 6\nEMPTY\n\0FREQ 7");
    assert_eq!(
        ["NBIT", "BW", "EMPTY", "FREQ"].map(|key| header.get(key)),
        [Some("8".to_owned()), None, None, None]
    );
}

#[test]
fn text_reads_alike_however_it_was_saved() {
    let texts: [&[u8]; 4] = [
        "NBIT 8\nSOURCE Hé 2\n".as_bytes(),
        "\u{feff}NBIT 8\r\nSOURCE Hé 2\r\n".as_bytes(),
        b"NBIT\t8\rSOURCE\tH\xe9 2 \r",
        "NBIT 8.000\n\nSOURCE   Hé 2".as_bytes(),
    ];
    for header in texts.map(Header::parse) {
        assert_eq!((header.integer("NBIT"), header.get("SOURCE")), (Ok(Some(8)), Some("Hé 2".to_owned())));
    }
}

#[test]
fn integers_are_exact() {
    let integer = |text: &str| Header::parse(format!("N {text}").as_bytes()).integer("N").ok().flatten();
    assert_eq!(
        ["9007199254740993.0", "1.6e9", "+4"].map(integer),
        [(1 << 53) + 1, 1_600_000_000, 4].map(Some)
    );
    assert_eq!(["1.5", "-1", "1e30", "nan", "1 024"].map(integer), [None; 5]);
}

#[test]
fn keys_are_added_and_changed() {
    let mut header = Header::parse(b"HDR_SIZE  8192 # bytes\nNBIT 8\n");
    header.append(&[("fft_length", &512)]);
    header.set("SOURCE", "a\nNBIT #2");
    let expected = "HDR_SIZE  4096 # bytes\nNBIT 8\n\nfft_length               512\nSOURCE                   a_NBIT _2\n";
    let bytes = header.to_bytes();
    assert_eq!((bytes.len(), Header::parse(&bytes).text()), (4096, expected.as_bytes()));

    let long = Header::parse("# remark\n".repeat(500).as_bytes());
    assert_eq!(long.padded(4096), None);
    assert_eq!((long.to_bytes().len(), Header::parse(&long.to_bytes()[..4096]).size()), (8192, Ok(8192)));
}

#[test]
fn times_follow_the_calendar() {
    let mut time = Time::parse("1858-11-17-00:00:00").unwrap();
    let mut date = (1858, 11, 17);
    for mjd in 0..100_000 {
        let (year, month, day) = date;
        assert_eq!(
            (time.iso(0), time.mjd()),
            (format!("{year}-{month:02}-{day:02}T00:00:00"), f64::from(mjd))
        );
        assert_eq!(Time::parse(&time.dada()), Some(time));
        let february = if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) { 29 } else { 28 };
        let is_last = day == [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1];
        date = if is_last { (year + month / 12, month % 12 + 1, 1) } else { (year, month, day + 1) };
        time = time.after(86_400, 1.0);
    }
}

#[test]
fn times_are_exact() {
    let time = Time::parse("2022-01-17T06:17:50.998315Z").unwrap();
    let later = time.after(4_000_000_000 * 86_400 + 1, 4e9);
    assert_eq!(
        (later.dada().as_str(), later.iso(3).as_str()),
        ("2022-01-18-06:17:50.99831500025", "2022-01-18T06:17:50.998")
    );
    assert_eq!((time.after(1, 0.5).since(time), time.unix()), (2.0, 1_642_400_270.998_315));
    assert_eq!(time.after(u128::MAX, 1.0).iso(0), "9999-12-31T23:59:59");
    for text in [
        "2023-02-29-00:00:00",
        "2023-00-01-00:00:00",
        "2023-01-01-24:00:00",
        "2023-01-01",
        "0000-01-01-00:00:00",
    ] {
        assert_eq!(Time::parse(text), None, "{text}");
    }
}
