//! Tables that must be read, and the values that they must give.

use crate::*;
use isofold_files::{Decimal, Delimiter};

#[track_caller]
fn assert_columns(text: impl AsRef<[u8]>, options: &Options, want: &[(&str, &str)]) {
    let names: Vec<&str> = want.iter().map(|(name, _)| *name).collect();
    let label = format!("{:?}", String::from_utf8_lossy(text.as_ref()));
    let arrays = Source::from_reader(&label, text.as_ref(), options).and_then(|source| source.read(&names));
    for (array, (name, values)) in arrays.unwrap_or_else(|error| panic!("{error}")).iter().zip(want) {
        assert_eq!(shown(array), *values, "{name} of {label}");
    }
}

#[track_caller]
fn assert_reads(text: impl AsRef<[u8]>, want: &[(&str, &str)]) {
    assert_columns(text, &Options::default(), want);
}

const X_Y: &[(&str, &str)] = &[("x", "1 -2"), ("y", "0.5 12.25")];

#[test]
fn delimiters_quotes_and_line_ends() {
    let tables = [
        "x,y\n1,0.5\n-2,12.25",
        "x;y\r\n1;0,5\r\n-2;12,25\r\n",
        "x,y\r\n1,0.5\r\n-2,12.25\r\n\x1a",
        "x,y\n1,0.5\n-2,12.25\x1a\n",
        "note,x,y\n\"see the\nTotal\nbelow\",1,0.5\nnone,-2,12.25\n",
        "x;y\r1;0.5\r-2;12.25\r",
        "x\ty\n1\t0,5\n-2\t12,25\n",
        "x\t\ty\n1\t\t0.5\n-2\t12.25\n",
        "x|y\n1|.5\n-2|1.225e1\n",
        "  x     y\n  1   0.5 \n -2 \t12.25  # late\n",
        "x y\n1 0,5\n-2 12,25\n",
        "x , y \n 1, 0.5\n -2 , 12.25\n",
        "\u{feff}\"x\",\"y\"\n\"1\",\"0,5\"\n\"-2\", \"12,25\"\n",
        "sep=;\nx;y\n1;0,5\n-2;12,25\n",
        "x,y,\n1,0.5,\n\n,,\n   \n-2,12.25\n,,\n",
        "x,y\n1,0.5,,\n-2,12.25,,\n",
        "x,y,note\n+1,5D-1,\n\u{2212}2,12.25,\n",
        "note,x,y\n\"a,\n\"\"b\"\"\",1,0.5\n5\" disk,-2,12.25\n",
        "note,x,y\n\"open,1,0.5\n\"also,-2,12.25\n",
        "x,tags,y\n1,a;5;b,0.5\n-2,c;6;d,12.25\n",
        "place;x;y\nBern, CH;1;0,5\nBonn, DE;-2;12,25\n",
        "when,x,y\n1 May 2024 10:00,1,0.5\n2 May 2024 11:00,-2,12.25\n",
        "\"x\" \"y\"\n\"1\" 1 0.5\n\"2\" -2 12.25\n",
        "```csv\nx,y\n1,0.5\n-2,12.25\n```\n",
    ];
    tables.iter().for_each(|table| assert_reads(table, X_Y));
}

#[test]
fn lines_above_and_round_the_header() {
    let tables = [
        "Results\n\nx,y\n1,0.5\n-2,12.25\n",
        "Results,\n,\nx,y\n1,0.5\n-2,12.25\n",
        "Measured in Bern, Switzerland\nx,y\n1,0.5\n-2,12.25\n",
        "Results, 2024\nBern, 3\nx;y\n1;0,5\n-2;12,25\n",
        "Rate,100\nGain,2\nOperator,Kim\n\nx,y\n1,0.5\n-2,12.25\n",
        "Saved 1 May, 2024\n\nx y\n1 0,5\n-2 12,25\n",
        "Run 5 of June\nx y\n1 0.5\n-2 12.25\n",
        "My data\nx y\n1 0.5\n-2 12.25\n",
        "# it's a \"note\nx,y\n# more, here\n1,0.5\n#7,8\n-2,12.25\n",
        "# made by hand\n# x y\n# ----\n1 0.5\n-2 12.25\n",
        "#x,y\n1,0.5\n-2,12.25\n",
        "# x y\n1,0.5\n-2,12.25\n",
        "# x, y\n1 0.5\n-2 12.25\n",
        "x,y\n(s),[V]\n1,0.5\n-2,12.25\n",
        "group,group\nx,y\n1,0.5\n-2,12.25\n",
        ",x,y\n0,1,0.5\n1,-2,12.25\n",
        "#,x,y\n1,1,0.5\n2,-2,12.25\n",
    ];
    tables.iter().for_each(|table| assert_reads(table, X_Y));
    assert_reads("Results, 2024\nplace,x\nBern,1\nBonn,2\n", &[("x", "1 2")]);
}

#[test]
fn encodings() {
    let text = "größe\ty\n1\t0.5\n";
    let units = || text.encode_utf16();
    let files: [Vec<u8>; 4] = [
        text.chars().map(|c| c as u8).collect(),
        [0xfeff].into_iter().chain(units()).flat_map(u16::to_le_bytes).collect(),
        [0xfeff].into_iter().chain(units()).flat_map(u16::to_be_bytes).collect(),
        units().flat_map(u16::to_le_bytes).collect(),
    ];
    files.iter().for_each(|file| assert_reads(file, &[("Größe", "1"), ("y", "0.5")]));
}

#[test]
fn tables_without_a_header() {
    let tables = [
        "1,0.5\n-2,12.25\n",
        "1;0,5\n-2;12,25\n",
        "1 0,5\n-2 12,25\n",
        "1, 0.5\n-2, 12.25\n",
        "Some title\n1,0.5\n-2,12.25\n",
        "# two words\n1 0.5\n-2 12.25\n",
    ];
    for table in tables {
        assert_reads(table, &[("c0", "1 -2"), ("c1", "0.5 12.25")]);
        let matrix = open(table).unwrap().read_only().unwrap();
        assert_eq!(
            (&matrix.layout().shape[..], shown(&matrix).as_str()),
            (&[2, 2][..], "1.0 0.5 -2.0 12.25")
        );
    }
    assert_reads("a,1\nb,2\n", &[("c1", "1 2")]);
    assert_reads("1,5\n2,25\n", &[("c0", "1 2"), ("c1", "5 25")]);
}

#[test]
fn single_columns() {
    for table in
        ["1.5\n2\n", "mass in kg\n1.5\n\n2\n", "x\n1,5\n2\n", "x\n1,5\n2,0\n", "1,5\n2\n", "Run 1\nx\n1.5\n2"]
    {
        assert_eq!(shown(&open(table).unwrap().read_only().unwrap()), "1.5 2.0", "{table:?}");
    }
    let doubtful = open("x\noops\n1\n").unwrap().read_only().unwrap();
    assert_eq!(doubtful.warning(), Some("data: row 2 (\"oops\") was taken as the header"));
    assert_reads("x\n\"\"\nNA\n1\n", &[("x", "nan nan 1.0")]);
}

#[test]
fn numbers_in_the_header() {
    assert_reads("time,400,450\n0,1,2\n1,3,4\n", &[("time", "0 1"), ("450", "2 4"), ("_400", "1 3")]);
    assert_reads(",0,1\n0,1.5,2.5\n1,3.5,4.5\n", &[("1", "2.5 4.5")]);
}

#[test]
fn a_column_takes_the_narrowest_type_that_holds_it() {
    let cases = [
        ("1\n-9223372036854775808", DType::I64, "1 -9223372036854775808"),
        ("1\n18446744073709551615\n2", DType::U64, "1 18446744073709551615 2"),
        ("-1\n9223372036854775808", DType::F64, "-1.0 9.223372036854776e18"),
        ("-0\n9007199254740993\n0.5", DType::F64, "-0.0 9007199254740992.0 0.5"),
        ("NaN\n-inf\nInfinity\n1e999\n5e-324", DType::F64, "nan -inf inf inf 5e-324"),
        ("TRUE\nfalse", DType::Bool, "true false"),
        ("", DType::F64, ""),
    ];
    for (cells, dtype, values) in cases {
        let array = open(format!("x\n{cells}\n")).unwrap().read_only().unwrap();
        assert_eq!((array.layout().dtype, shown(&array).as_str()), (dtype, values));
    }
}

#[test]
fn empty_cells_are_nan_with_a_warning() {
    let arrays = open("x,y\n1,2\n,3\n#N/A,4\n").unwrap().read(&["x", "y"]).unwrap();
    assert_eq!(shown(&arrays[0]), "1.0 nan nan");
    assert_eq!(
        arrays[0].warning(),
        Some("data: column \"x\": 2 empty or NA cells are read as nan, the first in row 3")
    );
    assert_eq!((shown(&arrays[1]).as_str(), arrays[1].warning()), ("2 3 4", None));
}

#[test]
fn marks_between_thousands() {
    assert_reads("x;y\n1.234,5;1.000\n2;3\n", &[("x", "1234.5 2.0"), ("y", "1000 3")]);
    assert_reads("x,y\n\"1,234\",1\n\"1,000,000.5\",2\n", &[("x", "1234.0 1000000.5")]);
    assert_reads("x;y\n1\u{a0}234,5;1'000\n", &[("x", "1234.5"), ("y", "1000")]);
    assert_reads("x;y\n1,234;1\n", &[("x", "1.234")]);
    assert_reads("x;y\n1.234;0.5\n", &[("x", "1.234")]);
    assert_reads("x,host\n1.234,192.168.100.200\n", &[("x", "1.234")]);
}

#[test]
fn options_settle_what_detection_cannot() {
    let decimal = |mark| Options { decimal: Some(mark), ..Options::default() };
    assert_columns("x;y\n1.234;1\n", &decimal(Decimal::Point), &[("x", "1.234")]);
    assert_columns("x;y\n1.234;1\n", &decimal(Decimal::Comma), &[("x", "1234")]);
    assert_columns("1,5\n2,25\n", &decimal(Decimal::Comma), &[("c0", "1.5 2.25")]);
    let comma = Options { delimiter: Some(Delimiter::Comma), ..Options::default() };
    assert_columns("Title\n1,5\n", &comma, &[("c1", "5")]);
    let header = |row| Options { header: Some(row), ..Options::default() };
    assert_columns("Title\r\n\r\nname,2020\r\na,1\r\n", &header(3), &[("2020", "1")]);
    assert_columns("0,1,2\n.5,.5,.5\n", &header(0), &[("c2", "2.0 0.5")]);
    assert_eq!(("tab".parse(), ",".parse()), (Ok(Delimiter::Tab), Ok(Decimal::Comma)));
}

#[test]
fn names_become_distinct_identifiers() {
    let source = open("Mass (kg),a,a,,T,t,2 θ,a_1,x y,x_y\n0,1,2,3,4,5,6,7,8,9\n").unwrap();
    assert_eq!(source.names(), ["Mass_kg", "a_2", "a_3", "c3", "T", "t", "_2_θ", "a_1", "x_y_1", "x_y"]);
    let names = ["Mass (kg)", "MASSKG", "a_3", "c3", "T", "t", "2θ", "x y", "x_y", "T"];
    let values: Vec<String> = source.read(&names).unwrap().iter().map(shown).collect();
    assert_eq!(values, ["0", "0", "2", "3", "4", "5", "6", "8", "9", "4"]);
    assert_refused(source.find("a"), &["matches 2 columns", "a_2, a_3"]);
}

#[test]
fn titles_between_blanks_may_have_several_words() {
    for (header, x, y) in [
        ("T (K)  rho", "T_K", "rho"),
        ("A title\nT [deg C] rho (g/l)", "T [deg C]", "rho (g/l)"),
        ("  wave length   flux", "wave_length", "flux"),
        ("# T (K)  rho", "T_K", "rho"),
        ("A title of words", "c0", "c1"),
        ("# Made by a program.  Do not edit.", "c0", "c1"),
    ] {
        assert_reads(format!("{header}\n1 0.5\n-2 12.25\n"), &[(x, "1 -2"), (y, "0.5 12.25")]);
    }
    let first = Options { header: Some(1), ..Options::default() };
    assert_columns("T (K) rho\n1 2\n", &first, &[("T_K", "1"), ("rho", "2")]);
}

#[test]
fn a_mean_among_data_or_other_statistics_is_data() {
    for labels in [["poor", "average", "good"], ["add", "sum", "scan"], ["count", "mean", "std"]] {
        let rows: String = labels.iter().zip(1..).map(|(label, n)| format!("{label},{n}\n")).collect();
        assert_reads(format!("what,n\n{rows}"), &[("n", "1 2 3")]);
    }
}
