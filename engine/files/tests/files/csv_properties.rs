//! Seeded tables in random dialects, long tables, and damaged ones.

use crate::*;
use fastrand::Rng;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// A column's values, or `None` for text.
fn random_column(rng: &mut Rng, rows: usize) -> Option<Vec<Scalar>> {
    Some(match rng.u8(..6) {
        0 => return None,
        1 => random_values(rng, DType::F64, rows),
        2 => random_values(rng, DType::Bool, rows),
        3 => random_values(rng, DType::I64, rows),
        4 => (0..rows).map(|_| Scalar::new(rng.i64(0..100))).collect(),
        _ => (0..rows).map(|_| Scalar::new(f64::from(rng.i32(-9999..9999)) / 100.0)).collect(),
    })
}

#[test]
fn random_dialects_give_the_values_that_were_written() {
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let delimiter = pick(rng, &[",", ", ", ";", "\t", " ", "   ", "|"]);
        let (end, quote) = (pick(rng, &["\n", "\r\n", "\r"]), pick(rng, &["", "", "\""]));
        let mark = if delimiter.contains(',') && quote.is_empty() { "." } else { pick(rng, &[".", ","]) };
        let trailing = pick(rng, &["", "", delimiter]);
        let rows = rng.usize(1..12);
        let mut columns: Vec<_> = (0..rng.usize(1..5)).map(|_| random_column(rng, rows)).collect();
        columns.push(Some((0..rows).map(|_| Scalar::new(rng.i64(-5..5))).collect()));
        rng.shuffle(&mut columns);

        let names: Vec<String> = (0..columns.len()).map(|index| format!("k{index}")).collect();
        let mut text = pick(rng, &["", "", "Title of run 7\n", "# a note\n\n", "Saved 1 May, 2024\n\n"])
            .replace('\n', end);
        text += &(names.join(delimiter) + trailing + end);
        for row in 0..rows {
            let cell = |column: &Option<Vec<Scalar>>| match column {
                Some(values) => format!("{quote}{}{quote}", values[row].to_string().replace('.', mark)),
                None => {
                    pick(rng, &["word", "\"a, b; c\"", "\"two\nlines\"", "\"say \"\"hi\"\"\"", "é"]).into()
                }
            };
            text += &(columns.iter().map(cell).collect::<Vec<_>>().join(delimiter) + trailing + end);
            text += pick(rng, &["", "", "", end]);
        }

        let source = open(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(source.names(), names, "{text:?}");
        for (name, column) in names.iter().zip(&columns) {
            let got = source.read(&[name]).map(|arrays| arrays[0].values().collect::<Vec<_>>());
            assert_eq!(got.as_ref().ok(), column.as_ref(), "{name} gave {got:?} in {text:?}");
        }
    }
}

#[test]
fn long_numbers_are_correctly_rounded() {
    let rng = &mut Rng::with_seed(3);
    let digits = |rng: &mut Rng| (0..rng.usize(4..40)).map(|_| rng.digit(10)).collect::<String>();
    let cells: Vec<String> =
        (0..5000).map(|_| format!("{}.{}e{}", digits(rng), digits(rng), rng.i32(-370..300))).collect();
    for mark in [".", ","] {
        let array = open(format!("x\n{}", cells.join("\n").replace('.', mark))).unwrap().read_only().unwrap();
        assert!(array.values().eq(cells.iter().map(|cell| Scalar::new(cell.parse::<f64>().unwrap()))));
    }
}

#[test]
fn a_long_table_spools_and_widens_late() {
    const ROWS: i64 = 400_000;
    let mut text = String::from("n;late;odd\n");
    (0..ROWS).for_each(|n| text += &format!("{n};{n};{}\n", n % 2 == 1));
    text += "400000;0,5;false\n";
    let arrays = open(&text).unwrap().read(&["odd", "n", "late"]).unwrap();
    assert!(arrays[0].values().eq((0..=ROWS).map(|n| Scalar::new(n % 2 == 1))));
    assert!(arrays[1].values().eq((0..=ROWS).map(Scalar::new)));
    assert!(arrays[2].values().eq((0..ROWS).map(|n| n as f64).chain([0.5]).map(Scalar::new)));
    assert_refused(open(text + "x;1;true").unwrap().read(&["n"]), &["row 400003"]);
}

#[test]
fn a_wide_table_is_one_matrix() {
    let row = |row: i64| (0..20_000).map(|column| (row + column).to_string()).collect::<Vec<_>>().join(",");
    let matrix = open((1..=70).map(row).collect::<Vec<_>>().join("\n")).unwrap().read_only().unwrap();
    assert_eq!(matrix.layout().shape, [70, 20_000]);
    assert!(matrix.values().eq((1..=70i64).flat_map(|row| row..row + 20_000).map(Scalar::new)));
}

#[test]
fn damaged_tables_never_panic() {
    let tables = [
        "sep=;\r\nTitle\r\nx;\"y z\";on\r\n(s);(m);\r\n1;1.234,5;true\r\n;-2,5e3;false\r\n",
        "# a b\n 1  2.5\n 3 nan # c\n",
        "\"n\",t\n\"a,\"\"b\",1\nc,2\n",
        "1,2\n3,4\n",
    ];
    let wide: Vec<u8> = "\u{feff}x\ty\n1\t2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for table in tables.iter().map(|table| table.as_bytes()).chain([&wide[..]]) {
        survives_mutation(table, 4000, |array| assert!(array.values().count() <= table.len()));
    }
}
