//! Seeded round trips and mutations.

use super::*;
use isofold_curves_formats::{Format, write_points};

fn written(bytes: &[u8], format: Format) -> Vec<u8> {
    let mut out = Vec::new();
    write_points(bytes, 32, Encoding::Arkworks, format, &mut out).unwrap();
    out
}

fn random_points(random: &mut fastrand::Rng, count: usize) -> Vec<u8> {
    (0..32 * count).map(|_| random.u8(..)).collect()
}

#[test]
fn what_is_written_is_read_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in (0..100).map(|round| round % 5).chain([1023, 1024, 1025, 3000]) {
        let bytes = random_points(&mut random, count);
        for format in [Format::Hex, Format::Json, Format::Bytes] {
            assert_eq!(points(written(&bytes, format)).unwrap().bytes[..], bytes, "{count} {format:?}");
        }
        let scalars = with_file(&bytes, |reader, path| reader.scalars(path)).unwrap();
        let big_endian = |words: [u64; 4]| words.into_iter().rev().flat_map(u64::to_be_bytes);
        assert!(scalars.words(0..count).into_iter().flat_map(big_endian).eq(bytes), "{count}");
    }
}

#[test]
fn one_changed_byte_is_refused_or_moves_no_point() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..2000 {
        let bytes = random_points(&mut random, 4);
        let mut text = written(&bytes, [Format::Hex, Format::Json][round % 2]);
        // A `#` would turn a line into a comment.
        let (at, byte) = (random.usize(..text.len()), Some(random.u8(..)).filter(|&byte| byte != b'#'));
        text.splice(at..at + random.usize(..2), byte.filter(|_| random.u8(..4) > 0));
        match points(&text) {
            Ok(read) => {
                let changed = read.bytes.iter().zip(&bytes).filter(|(got, want)| got != want).count();
                assert!(read.count() == 4 && changed <= 1, "{}", text.escape_ascii());
            }
            Err(error) => assert!(error.is_input(), "{error}"),
        }
    }
}

#[test]
fn a_jumble_is_at_worst_bad_input() {
    let point = format!("\"0x{}\"", "a1".repeat(32));
    let words = [&point, "\"0x05\"", "3", "-0", "\"7\"", "null", "[]", "{}", "1e400"];
    let keys =
        ["data", "pubkey", "index", "slot", "validators", "aggregation_bits", "committee_bits", "blob"];
    fn jumble(random: &mut fastrand::Rng, depth: usize, words: &[&str], keys: &[&str]) -> String {
        let (kind, len) = (if depth == 0 { 0 } else { random.u8(..3) }, random.usize(1..4));
        if kind == 0 {
            return words[random.usize(..words.len())].into();
        }
        let item = |_| {
            let key =
                if kind == 1 { String::new() } else { format!("{:?}:", keys[random.usize(..keys.len())]) };
            key + &jumble(random, depth - 1, words, keys)
        };
        let items = (0..len).map(item).collect::<Vec<_>>().join(",");
        if kind == 1 { format!("[{items}]") } else { format!("{{{items}}}") }
    }
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..3000 {
        let (text, key) = (jumble(&mut random, 4, &words, &keys), ["", "", ":data", ":1"][random.usize(..4)]);
        let outcomes = with_file(&text, |reader, path| {
            let path = &format!("{path}{key}");
            let sums = |reader: &mut Reader| {
                let (points, indices) = (points([0; 256])?, reader.indices(path).ok());
                let bitmaps = reader.bitmaps("--bits", path, false).unwrap_or_default();
                reader.sums(&points, bitmaps, None, indices)?.terms(|_, word| assert!(word << 1 < 16))
            };
            [
                reader.points(path, &dialect()).err(),
                reader.scalars(path).err(),
                reader.blobs(path, 32).err(),
                sums(reader).err(),
            ]
        });
        accepted += usize::from(outcomes[0].is_none());
        assert!(outcomes.iter().flatten().all(|error| error.is_input()), "{text}");
    }
    assert!(accepted > 30, "{accepted}");
}
