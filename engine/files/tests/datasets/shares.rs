use crate::{assert_refused, bytes, numbers, open, read};
use fastrand::Rng;
use isofold_files::{Result, Share, Source, Stored};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};

/// What each of so many readers makes of its number and its share, on a thread of its own; and how often they met.
fn together<T: Send>(readers: usize, work: impl Fn(usize, Share) -> T + Sync) -> (Vec<T>, usize) {
    let (table, barrier) = (Mutex::new(vec![vec![]; readers]), Barrier::new(readers));
    let meetings = AtomicUsize::new(0);
    let reader = |number: usize| {
        let gather = |words: &[u64]| {
            table.lock().unwrap()[number] = words.to_vec();
            meetings.fetch_add(barrier.wait().is_leader().into(), Relaxed);
            let all = table.lock().unwrap().clone();
            barrier.wait();
            Some(all)
        };
        work(number, Share::new(number, readers, &gather))
    };
    let outcomes = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..readers).map(|number| scope.spawn(move || reader(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    (outcomes, meetings.into_inner())
}

fn shares(source: &Source, name: &str, readers: usize) -> Vec<Result<Stored>> {
    together(readers, |_, share| Ok(source.read_share(&[name], share)?.remove(0))).0
}

#[test]
fn shares_make_up_the_whole() {
    let bits = |array: &Stored| numbers(array).into_iter().map(f64::to_bits).collect::<Vec<_>>();
    let samples = [
        "new.h5",
        "old.h5",
        "options_new.h5",
        "matlab.mat",
        "types.parquet",
        "pages1.parquet",
        "pages2.parquet",
    ];
    let mut shared = Vec::new();
    for sample in samples {
        let file = open(&bytes(sample)).unwrap();
        for (name, whole) in file.names().iter().filter_map(|name| Some((name, read(&file, name).ok()?))) {
            for readers in [2, 3, 11] {
                let parts: Vec<Stored> =
                    shares(&file, name, readers).into_iter().map(Result::unwrap).collect();
                let facts = |array: &Stored| (array.layout().dtype, array.warning().map(str::to_owned));
                assert!(parts.iter().all(|part| facts(part) == facts(&whole)), "{name}");
                if parts[0].is_share() {
                    let most = whole.layout().shape[0].div_ceil(readers);
                    assert!(parts.iter().all(|part| part.is_share() && part.layout().shape[0] <= most));
                    assert_eq!(parts.iter().flat_map(bits).collect::<Vec<_>>(), bits(&whole), "{name}");
                    shared.push(name.clone());
                } else {
                    assert!(
                        parts.iter().all(|part| !part.is_share() && bits(part) == bits(&whole)),
                        "{name}"
                    );
                }
            }
        }
    }
    for name in ["gzip", "lzf", "endless", "holed", "types_float16", "holed_int", "price", "zstd", "delta"] {
        assert!(shared.contains(&name.into()), "{name} is not shared");
    }
}

#[test]
fn a_chunk_is_unpacked_only_by_those_who_need_it() {
    let sound = bytes("old.h5");
    // Each chunk of this dataset has a checksum, and a row of chunks is three of its seven rows.
    let failures = |at: usize| {
        let mut damaged = sound.clone();
        damaged[at + 5] ^= 1;
        let file = open(&damaged).ok()?;
        Some(shares(&file, "gzip", 7).iter().map(Result::is_err).collect::<Vec<_>>())
    };
    let streams = (0..sound.len() - 6).filter(|&at| sound[at..].starts_with(b"\x78\x5e"));
    let mut found: Vec<Vec<bool>> = streams.filter_map(failures).filter(|all| all.contains(&true)).collect();
    found.dedup();
    let only = |rows: std::ops::Range<usize>| (0..7).map(|row| rows.contains(&row)).collect::<Vec<_>>();
    assert_eq!(found, [only(0..3), only(3..6), only(6..7)]);
}

/// Checks that each number of readers gets the types, bits, warnings or error of one alone, which it returns.
/// With no `names`, the table is read as its only array.
#[track_caller]
fn assert_shared(text: &[u8], names: &[&str], counts: &[usize]) -> Result<Vec<Stored>> {
    let table = open(text)?;
    let whole = if names.is_empty() { table.read_only().map(|it| vec![it]) } else { table.read(names) };
    let facts = |arrays: &Vec<Stored>| -> Vec<_> {
        let of = |it: &Stored| {
            (it.layout().dtype, it.layout().shape[1..].to_vec(), it.warning().map(str::to_owned))
        };
        arrays.iter().map(of).collect()
    };
    let shown = String::from_utf8_lossy(&text[..text.len().min(4000)]);
    for &readers in counts {
        let (parts, _) = together(readers, |_, share| match names {
            [] => table.read_only_share(share).map(|it| vec![it]),
            _ => table.read_share(names, share),
        });
        for part in &parts {
            assert_eq!(part.as_ref().map(facts), whole.as_ref().map(facts), "{readers} readers of {shown:?}");
        }
        for (index, want) in whole.iter().flatten().enumerate() {
            let own = || parts.iter().flatten().map(|arrays| &arrays[index]);
            assert!(own().all(|part| part.is_share() == (readers > 1)));
            let got = own().flat_map(Stored::values).map(|value| value.word());
            assert!(got.eq(want.values().map(|value| value.word())), "{readers} readers of {shown:?}");
        }
    }
    whole
}

/// The cells that a column mostly has, and those that it has now and then.
const COLUMNS: [(&[&str], &[&str]); 9] = [
    (&["1", "25", "300"], &["-4", "-0", "18446744073709551615", "1'234"]),
    (&["7", "9007199254740993"], &["", "NA", "0.5", "1e3", "nan"]),
    (&["0.25", "-1.5e-7", "3"], &["", "#N/A", "\"1,234.5\"", "\"1,234\""]),
    (&["5", "60"], &["\"1,234\"", "1.234", "\"2,5\"", "2.5", "\"1.234,5\"", "1.234.567"]),
    (&["\"1,234\"", "8"], &["\"0,5\"", "\"1.234,5\""]),
    (&["true", "FALSE"], &["True", "false", "true", "1", ""]),
    (&["", "NA"], &["4", "true"]),
    (&["2"], &["oops", "Total", "\"3\n\"", "\"", "#a"]),
    (&["0.5", "12"], &["\u{2212}2", "1D-3"]),
];

/// A table whose numeric columns are `k0` and so on, with their count.
fn awkward_table(rng: &mut Rng) -> (Vec<u8>, usize) {
    let pick = |rng: &mut Rng, choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let (delimiter, end) = (pick(rng, &[",", ",", ";", "\t", " "]), pick(rng, &["\n", "\r\n", "\r"]));
    let columns: Vec<_> = (0..rng.usize(1..4)).map(|_| COLUMNS[rng.usize(..COLUMNS.len())]).collect();
    let (has_header, rarity) = (rng.u8(..4) > 0, rng.usize(3..40));
    let has_notes = has_header && rng.bool();
    // Lines within quotes that pass for rows, and quotes that pair up the wrong way if a reader starts among them.
    let decoy = format!("\"a\n{}9\n# b\n\"\"c\"\"\"", format!("0.5{delimiter}").repeat(columns.len()));
    let notes = ["é", "\"\n\"", "\"\r\n\r\n\"", "5\"", &decoy];
    let notes = &notes[rng.usize(..2)..rng.usize(2..=5)];

    let mut lines = vec![pick(rng, &["", "", "\u{feff}", "Run of 3 May\n\n", "# a \"note\n"]).to_owned()];
    let mut titles: Vec<String> = (0..columns.len()).map(|index| format!("k{index}")).collect();
    titles.extend(has_notes.then(|| "note".into()));
    lines.extend(has_header.then(|| titles.join(delimiter) + end));
    let most = rng.usize(1..60);
    for _ in 0..rng.usize(..=most) {
        let cell = |&(usual, rare)| {
            let choices = if rng.usize(..rarity) == 0 { rare } else { usual };
            pick(rng, choices)
        };
        let mut cells: Vec<&str> = columns.iter().map(cell).collect();
        cells.extend(has_notes.then(|| notes[rng.usize(..notes.len())]));
        cells.extend((rng.u16(..300) == 0).then_some("6"));
        lines.push(cells.join(delimiter) + end);
        lines.extend((rng.u8(..12) == 0).then(|| pick(rng, &["", "# \"so", delimiter]).to_owned() + end));
    }
    let text = lines.concat();
    let text = if rng.bool() { text.trim_end() } else { &text };
    let bytes = match rng.u8(..8) {
        0 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        1 if text.chars().all(|c| c <= 'ÿ') => text.chars().map(|c| c as u8).collect(),
        _ => text.into(),
    };
    (bytes, if has_header { columns.len() } else { 0 })
}

#[test]
fn readers_of_awkward_tables_agree_with_one_alone() {
    let (mut sound, mut messages) = (0, String::new());
    for seed in 0..500 {
        let (text, named) = awkward_table(&mut Rng::with_seed(seed));
        let counts: &[usize] = if seed % 10 == 0 { &[1, 2, 3, 5, 17] } else { &[2, 3, 5] };
        match assert_shared(&text, &["k0", "k1", "k2"][..named], counts) {
            Ok(arrays) => {
                messages.extend(arrays.iter().filter_map(Stored::warning));
                sound += 1;
            }
            Err(error) => messages += &error.to_string(),
        }
    }
    assert!(sound > 200, "{sound}");
    let kinds = [
        "read as nan",
        "not a number",
        "not true or",
        "does not use",
        "may have a",
        "cells, but",
        "no values",
    ];
    kinds.iter().for_each(|kind| assert!(messages.contains(kind), "no table gives {kind:?}"));
}

#[test]
fn readers_name_the_first_bad_row_of_a_long_table() {
    let rows = "1,\"two\r\nlines\"\r\n".repeat(10_000);
    let long = format!("{}\r\n", "7".repeat(5 << 20));
    for (bad, last, words) in [
        ("x,y\r\n", "z,\r\n", ["row 40002,", "\"x\" is not a number"]),
        ("#ff,3\r\n", "", ["row 40002 ", "may be a comment"]),
        (&long, "z,\r\n", ["row 40002 ", "too long"]),
        ("", "2,x,y", ["row 60002 ", "has 3 cells"]),
    ] {
        let text = format!("n,note\r\n{rows}{rows}{bad}{rows}{last}");
        assert_refused(assert_shared(text.as_bytes(), &["n"], &[2, 3, 5]), &words);
    }
    let totals = format!("name,n\n{}Total,30\n{}", "a,1\n".repeat(30), "# the end\n".repeat(40));
    assert_refused(assert_shared(totals.as_bytes(), &["n"], &[2, 5]), &["row 32 ", "totals"]);
}

#[test]
fn many_readers_need_few_rounds_and_take_even_shares() {
    const ROWS: usize = 16_000;
    let row = |row: usize| {
        let late = if row % 5000 == 4999 { "0.5" } else { "1" };
        format!("{row:05},{late},\"some\n1,2,3\nlines\"\n")
    };
    let text = format!("n,late,note\n{}", (0..ROWS).map(row).collect::<String>());
    assert_shared(text.as_bytes(), &["n", "late"], &[16]).unwrap();
    let table = open(text.as_bytes()).unwrap();
    // One meeting compares the files, and one ends each round. A late fraction takes two rounds, and a second pass.
    for (name, expected) in [("n", 2), ("late", 4)] {
        let (parts, meetings) = together(16, |_, share| table.read_share(&[name], share).unwrap().remove(0));
        assert!(parts.iter().all(|part| part.layout().shape[0].abs_diff(ROWS / 16) <= 1));
        assert_eq!(meetings, expected);
    }
}

#[test]
fn readers_of_different_tables_are_refused() {
    let copies = [b"x\n1\n2\n", b"x\n1\n2\n", b"x\n1\n3\n"].map(|text| open(text).unwrap());
    for outcome in together(3, |number, share| copies[number].read_only_share(share)).0 {
        assert_refused(outcome, &["rank 2 has another file"]);
    }
}
