//! Text as people save it reads like clean text, and damaged text is refused at its place.

use super::*;

/// Spells `$A` and `$B` as the hex of two points.
fn spelled(template: &str) -> String {
    template.replace("$A", &"a1".repeat(32)).replace("$B", &"2B".repeat(32))
}

#[test]
fn every_spelling_gives_the_same_points() {
    for template in [
        "0x$A\n0x$B\n",
        "\u{feff}$A\r\n\r\n0X$B",
        "$A\r$B\r\u{1a}",
        "# keys\n  \"0x$A\",  // first\n\t'0x$B';\u{a0}# second\n",
        "Clés publiques, 3 mai\n\npubkey,\n0x$A,\n0x$B,\n,\n",
        "sep=;\npubkey\n$A\n$B",
        "0x$A, 0x$B",
        r#" ["0x$A", "$B"] "#,
        r#"{"root": "0x$B", "points": ["0x$A", "0x$B"]}"#,
        r#"{"n": 2, "mine": [{"at": "\u0030x$A"}, {"at": "0x$B", "note": null}]}"#,
    ] {
        let text = spelled(template);
        let wide = |unit: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(unit));
        for bytes in [text.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
            assert_eq!(points(bytes).unwrap().bytes[..], [[0xa1; 32], [0x2b; 32]].concat(), "{template}");
        }
    }
}

#[test]
fn no_point_is_dropped_in_silence() {
    for (template, cause) in [
        ("x$A\n$B", "line 1: point 0"),
        ("null\n$A", "line 1: point 0"),
        ("pubkey\nlost\n$A", "line 2: point 0"),
        ("$A\n$Bff", "line 2: point 1 has 33 bytes"),
        ("$A\n0x0x$B", "line 2: point 1"),
        ("$A,$B\n$A,$B", "line 1"),
        ("just words", "no points follow"),
        (r#"["$A", null]"#, "[1]: null is not a point"),
        (r#"["$A", ["$B"]]"#, "[1]: a list or an object"),
        (r#"[["$A"], "$B"]"#, "[0]: a list or an object"),
        (r#"[{"pubkey": "$A"}, {"name": "lost"}]"#, "[1].pubkey: the point is missing"),
        (r#"[{"pubkey": "$A", "pubkey": "$B"}]"#, "twice"),
        (r#"[{"pubkey": "$A", "index": 4}, {"pubkey": "$B"}]"#, "exactly one index"),
        (r#"{"a": ["$A"], "b": ["$B"]}"#, "at a[0], b[0]"),
        (r#"["$A", "$B""#, "not valid JSON"),
        (r#"["$A"] ["$B"]"#, "not valid JSON"),
        (&"[".repeat(100_000), "not valid JSON"),
    ] {
        let error = points(spelled(template)).err().expect(template).to_string();
        assert!(error.contains(cause), "{template}: {error}");
    }
}

#[test]
fn indices_are_whole_numbers_in_one_column() {
    for text in [
        "index\r\n3\r\n-0\r\n17\r\n",
        "3 -0 +17",
        "3.0\n−0\n17.0",
        "[3, -0, 17.0]",
        r#"{"i": [3, "-0", 17]}"#,
    ] {
        assert_eq!(terms(text).unwrap(), [(0, 3), (0, 1 << 31), (0, 17)], "{text}");
    }
    for text in [
        "0,3\n1,4",
        "1.5",
        "1.000",
        "1O\n2",
        "--1",
        "0x10",
        "2147483648",
        "[1, [2]]",
        "[[1], 2]",
        "[[1], {}]",
    ] {
        assert!(terms(text).is_err(), "{text}");
    }
}

#[test]
fn alternate_bits_are_not_taken_for_letters() {
    let points = points([0; 3200]).unwrap();
    let bytes = [0x55; 13];
    with_file(bytes, |reader, path| {
        let bitmaps = reader.bitmaps("--bits", path, false).unwrap();
        assert_eq!(reader.sums(&points, bitmaps, None, None).unwrap().bits(0), [Some(&bytes[..]), None]);
    });
}

#[test]
fn a_short_bitmap_may_be_printable() {
    let read = |bytes: &[u8]| {
        let points = points(vec![0; 8 * 32 * bytes.len()])?;
        with_file(bytes, |reader, path| {
            let bitmaps = reader.bitmaps("--bits", path, false)?;
            let sums = reader.sums(&points, bitmaps, None, None)?;
            assert!(
                !bytes.starts_with(b"k")
                    || format!("{:?}", reader.remarks()).contains("read as packed bytes")
            );
            Ok(sums.bits(0)[0].unwrap().to_vec())
        })
    };
    for byte in 0..=u8::MAX {
        let outcome: Result<_> = read(&[byte]);
        assert_eq!(outcome.ok(), (!byte.is_ascii_hexdigit()).then(|| vec![byte]), "{byte}");
    }
    for bytes in [&b"k~"[..], b"[Z", b"#?!", b"Zo\xe9k", b"k\0z\0"] {
        assert_eq!(read(bytes).unwrap(), bytes);
    }
    for text in ["ffff", "fff\n", "0xfg", "[1]"] {
        assert!(read(text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn json_integers_keep_every_digit() {
    const MOST: &str = "11579208923731619542357098500868790785326998466564056403945758400791312963993";
    let scalars = |text: String| with_file(text, |reader, path| reader.scalars(path));
    let text =
        format!(r#"{{"a\"1": [-2, 0.5, true, "3\\"], "scalars": [7, 18446744073709551617, 2.0, {MOST}5]}}"#);
    assert_eq!(scalars(text).unwrap().words(0..4), [[7, 0, 0, 0], [1, 1, 0, 0], [2, 0, 0, 0], [u64::MAX; 4]]);
    for (number, cause) in
        [(format!("{MOST}6"), "2^256"), (format!("-{MOST}"), "negative"), ("1e30".into(), "exponent")]
    {
        let error = scalars(format!("[{number}]")).err().expect(&number).to_string();
        assert!(error.contains(cause), "{error}");
    }
}
