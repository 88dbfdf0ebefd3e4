//! Tables that must be refused, and what the message must say.

use crate::*;

#[track_caller]
fn refuses(text: &str, name: &str, parts: &[&str]) {
    assert_refused(open(text).and_then(|source| source.read(&[name])), parts);
}

#[test]
fn a_bad_cell_is_named_with_its_row_column_and_text() {
    let text = "Title\r\n\r\nx,Mass (kg)\r\n1,2\r\n3,ca. 4\r\n";
    refuses(text, "mass_kg", &["data: row 5, column \"Mass (kg)\": \"ca. 4\" is not a number"]);
    assert_eq!(shown(&open(text).unwrap().read(&["x"]).unwrap()[0]), "1 3");
    refuses("name,x\nalpha,oops\nbeta,2\n", "x", &["row 2", "\"oops\""]);
    refuses("name,x\nalpha,1\n", "name", &["row 2", "\"alpha\""]);
    refuses("x,y\n1,2\noops,bad\n3,4\n", "x", &["row 3", "\"oops\""]);
    refuses("x,y\n1,2\n#DIV/0!,4\n", "x", &["row 3", "#DIV/0!"]);
    refuses("x,y\ns,kg\n1,2\n", "y", &["row 2", "units"]);
    refuses("x\nabout 5\n1\n", "x", &["row 2, column \"x\": \"about 5\""]);
    refuses("1,oops\n3,4\n", "c1", &["row 1", "\"oops\""]);
    refuses("x,y\n1,2\n3,\"4.5", "y", &["row 3"]);
    refuses("x\ntrue\n1\n", "x", &["row 3", "true or false"]);
    refuses("x\n1\n\x1b[31m\n", "x", &["\"\\u{1b}[31m\""]);
    for cell in ["5%", "(5)", "5-", "0x10", "1_000", "1e", "-", "1 2", "1.2.3", "５"] {
        refuses(&format!("x;y\n1;2\n{cell};3\n"), "x", &["row 3", cell]);
    }
}

#[test]
fn a_ragged_row_is_never_passed_over() {
    refuses("x,y\n1,2\n3\n", "x", &["row 3 (\"3\") has 1 cell, but the header has 2"]);
    refuses("x,y,z\n1,2\n3,4,5\n6,7,8\n", "x", &["row 2"]);
    refuses("x,y,z\n1,2\n3,4\n", "x", &["row 2", "header has 3"]);
    refuses("x,y\n1,5,2,5\n3,5,4,5\n", "x", &["row 2", "4 cells"]);
    refuses("1,2\n3,4,5\n6,7,8\n", "c0", &["row 1", "the table has 3"]);
    refuses("1 2\n3 4 5\n6 7 8\n", "c0", &["row 1"]);
}

#[test]
fn ambiguity_says_how_to_settle_it() {
    refuses("x;y\n1.234;1\n2.000;2\n", "x", &["row 2", "\"1.234\"", "--decimal"]);
    refuses("x\ty\n1,234\t1\n", "x", &["row 2", "--decimal"]);
    refuses("x,y\n\"1,234\",0.5\n", "x", &["row 2", "--decimal"]);
    refuses("x;y\n1,5;1\n2.5;2\n", "x", &["row 3", "--decimal"]);
    refuses("x;y\n1.5;1\n2,345;2\n", "x", &["row 3", "--decimal"]);
    refuses("x\n1,234\n12,345\n", "x", &["row 2", "--decimal"]);
    refuses("0,1,2\n0.5,1.5,2.5\n", "c0", &["--header"]);
    refuses("x,y\n1,2\n\nx,y,z\n1,2,3\n", "x", &["row 1 starts one table", "--header"]);
    refuses("colour,n\nred,1\n#ff8800,2\n", "n", &["row 3", "comment or data"]);
    refuses("item,n\na,1\nb,2\nTotal,3\n", "n", &["row 4", "totals"]);
    for foot in [
        "Total,6\nMean,3",
        "Total:,6\r\n\r\n# checked\r\nSource: lab,\r\n",
        "Average,3\rMax,4\rMin,2",
        "Sum,6\nSource: lab,",
        "Total,6\nTax,1",
    ] {
        refuses(&format!("n,b\nx,2\ny,4\n{foot}"), "b", &["row 4", "totals"]);
    }
    assert_refused(open("1,5\n2,25\n").unwrap().read_only(), &["row 1", "--delimiter", "--decimal"]);
}

#[test]
fn an_unknown_name_gets_the_nearest_and_the_list() {
    refuses("time,voltage\n1,2\n", "votlage", &["did you mean \"voltage\"?", "time, voltage"]);
    refuses("x\noops\n1\n", "x", &["row 2 (\"oops\")", "--header"]);
    refuses("1,2.5\n", "x", &["c0, c1", "No header"]);
    assert_refused(open("x,y\n1,2\n").unwrap().read_only(), &["2 columns", "x, y"]);
}

#[test]
fn nothing_to_read() {
    refuses("# only this\n\n", "x", &["only blank lines and comments"]);
    refuses("x,y,z\n1,,3\n", "y", &["column \"y\" has no values"]);
}

#[test]
fn limits_are_stated() {
    refuses(&format!("x\n1\n{}\n", "1".repeat(5 << 20)), "x", &["row 3 is too long", "4194304 bytes"]);
    refuses(&"1,".repeat(70_000), "c0", &["row 1 is too long", "65536 cells"]);
}
