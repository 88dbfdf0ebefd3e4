//! A bad file is refused with its line and cause.

use std::path::Path;

use isofold_musr_formats::msr::Msr;

use crate::{SAMPLE, assert_says, parse, sample_with, with_block};

/// Each case replaces a piece of the sample, and gives the line and a part of the message.
#[track_caller]
fn check(cases: &[(&str, &str, usize, &str)]) {
    for &(old, new, line, cause) in cases {
        let Err(error) = parse(sample_with(old, new)) else { panic!("`{new}` is accepted") };
        assert_says(&error, line, cause);
    }
}

#[test]
fn a_message_has_none_of_the_files_control_characters() {
    check(&[("PSI-BIN ", "PSI\u{1b}[2J\u{99} ", 24, "`PSI?[2J?` is not a data format")]);
}

#[test]
fn bad_parameters() {
    check(&[
        ("0.25", "0,25", 4, "`0,25` has a decimal comma"),
        ("0.25", "NaN", 4, "not a finite number"),
        ("0.25", "1e999", 4, "not a finite number"),
        ("0.25", "none", 4, "`none` is not a number"),
        ("0  0.33", "0.33 0", 4, "lower limit 0.33 is above"),
        ("0  0.33", "0.25 0.25", 4, "a step of 0"),
        ("none  0  0.33", "0 0.33", 4, "not 6; before limits, write `none`"),
        ("100   1", "100", 6, "not 3"),
        ("3 field", "4 field", 6, "parameter 4 stands where 3 should"),
        ("3 field", "3 rate", 6, "parameter 2 is called `rate` too"),
    ]);
}

#[test]
fn bad_theory() {
    check(&[
        ("simplExpo", "simpleExpo", 14, "did you mean `simplExpo`?"),
        (
            "simplExpo  2",
            "simplExpo",
            14,
            "0 arguments, but the function is written `simplExpo <rate> [time_shift]`",
        ),
        (
            "asymmetry  1",
            "asymmetry 2 3",
            13,
            "2 arguments, but the function is written `asymmetry <asymmetry>`",
        ),
        ("simplExpo  2", "simplExpo 2 3 4", 14, "this line has 3"),
        ("simplExpo  2", "simplExpo 8", 14, "no parameter 8: FITPARAMETER has 1 to 7"),
        ("simplExpo  2", "simplExpo 0", 14, "no parameter 0"),
        ("simplExpo  2", "simplExpo 0.5", 14, "a parameter with step 0"),
        ("simplExpo  2", "simplExpo par2", 14, "write 2"),
        ("(rate)", "(rate) 3", 14, "`3` follows a note"),
        ("map1 fun1", "map1 fun2", 15, "does not define fun2"),
        ("map1 fun1", "map0 fun1", 15, "no map0"),
        ("map1 fun1", "map2 fun1", 27, "that entry of this map is 0"),
        ("map1 fun1", "map4 fun1", 27, "ends at entry 3"),
        ("map         4\n", "", 33, "has no map"),
        ("asymmetry  1", "+", 13, "no function stands before"),
        ("simplExpo  2", "+ simplExpo 2", 14, "a line of its own"),
        ("frequency)\n", "frequency)\n+", 16, "no function follows"),
    ]);
}

#[test]
fn bad_functions() {
    let deep = format!("{}1{}", "(".repeat(51), ")".repeat(51));
    let (signs, long) = ("-".repeat(900) + "1", "1+".repeat(500) + "1");
    check(&[
        ("par3 *", "par9 *", 18, "no parameter 9"),
        ("par3 *", "par3 ^", 18, "pow(x, y)"),
        ("par3 *", "par3 **", 18, "pow(x, y)"),
        ("par3 *", "0,5 *", 18, "not a comma"),
        ("par3 *", "par3", 18, "`gamma_mu` stands where an operator should"),
        ("par3 *", "2par3 *", 18, "`2par3` is not a number"),
        ("par3 *", "(par3 *", 18, "ends where `)` should"),
        ("par3 *", "pow(par3) *", 18, "where `,` should"),
        ("par3 *", "sqr(par3) *", 18, "did you mean `sqrt`?"),
        ("par3 *", "fun1 *", 18, "cannot call another"),
        ("par3 *", "t *", 18, "cannot depend on the time"),
        ("par3 *", "map2 *", 36, "ends at entry 1"),
        ("gamma_mu", "", 18, "ends where a value should"),
        ("gamma_mu", "1\nFUN1 = 2", 19, "defined already, in line 18"),
        ("fun1 =", "fun1", 18, "`funN = expression`"),
        ("gamma_mu", &deep, 18, "at most 50 deep"),
        ("gamma_mu", &signs, 18, "at most 50 deep"),
        ("gamma_mu", &long, 18, "at most 1000"),
    ]);
}

#[test]
fn bad_runs() {
    check(&[
        ("packing 5", "pakcing 5", 22, "did you mean `packing`?"),
        ("packing 5", "packing 0", 22, "from 1 to"),
        ("packing 5", "packing 2.5", 22, "whole number"),
        ("packing 5", "packing", 22, "needs a value"),
        ("packing 5", "packing 5\nPacking 6", 23, "given already, in line 22"),
        ("packing 5", "norm 5", 22, "cannot stand in a GLOBAL block"),
        ("fittype 0", "fittype 7", 21, "not a fit type"),
        ("fittype 0", "", 24, "has a `fittype`"),
        ("PSI PSI-BIN   (", "PSI-BIN (", 24, "an institute and a format"),
        ("PSI-BIN", "PSI-BIM", 24, "not a data format"),
        ("PSI-BIN", "ASCII", 24, "needs histograms"),
        ("norm        5", "", 24, "no `norm`, which fit type 0 needs"),
        ("backward    2", "", 33, "no `backward`"),
        ("4 0 0", "4 8", 27, "from 0 to 7, not `8`"),
        ("4 0 0", "-4", 27, "from 0 to 7"),
        ("1 3-5", "1 5-3", 28, "runs backwards"),
        ("1 3-5", "4 3-5", 28, "histogram 4 is named twice"),
        ("1 3-5", "0", 28, "from 1 to"),
        ("1 3-5", "1-2000000000", 28, "at most 1024"),
        ("110 8000", "110 8000 9", 29, "a first and a last bin"),
        ("100.5", "-1", 30, "cannot be -1"),
        ("100.5", "100,5", 30, "decimal comma"),
        ("100.5", "1 2 3 4 5", 30, "more values than the 4"),
        ("100.5", "100 (first) 102", 30, "follows a note"),
        ("100.5", "100\naddt0 100", 31, "each ADDRUN takes one"),
        ("0.1 8", "8 0.1", 31, "starts at 8, after its end"),
        ("0.1 8", "0.1", 31, "a start and an end"),
        ("0.1 8", "fgb 8", 31, "like `fgb lgb`"),
        ("0.1 8", "fgb-2 lgb", 31, "like `fgb lgb`"),
        ("10 80 12 82", "10 80", 39, "for both groups"),
    ]);
    let table = parse(with_block("r X Y MUD", "fittype 8")).unwrap_err();
    assert_says(&table, 6, "ASCII or DAT");
}

#[test]
fn bad_commands() {
    check(&[
        ("MINIMIZE", "MINIMISE", 42, "did you mean `MINIMIZE`?"),
        ("MINOS", "FIX", 43, "needs parameters"),
        ("MINOS", "FIX feild", 43, "did you mean `field`?"),
        ("MINOS", "RELEASE 8", 43, "no parameter 8"),
        ("MINOS", "FIT_RANGE 0,5 8,5", 43, "`0,5` is ambiguous"),
        ("MINOS", "FIT_RANGE 1 2 3 4 5 6", 43, "each of the 2 RUN blocks"),
        ("MINOS", "SCAN 1 0", 43, "the number of points"),
        ("MINOS", "SCAN 1 9 3", 43, "[low high]"),
        ("MINOS", "SCAN 1 9 3 2", 43, "from 3 up to 2"),
        ("MINOS", "CONTOURS 1 asy", 43, "two different"),
        ("MINOS", "STRATEGY 3", 43, "0, 1 or 2"),
        ("MINOS", "SCALE_N0_BKG no", 43, "TRUE or FALSE"),
        ("MINOS", "SCALE_N0_BKG TRUE\nSCALE_N0_BKG FALSE", 44, "contradicts line 43"),
        ("MINOS", "SECTOR", 43, "times"),
    ]);
}

#[test]
fn bad_blocks() {
    check(&[
        ("Silver at 5 K\n", "", 1, "the first line is the title"),
        ("FITPARAMETER", "FITPARAMTER", 2, "did you mean `FITPARAMETER`?"),
        ("THEORY", "THEROY", 12, "did you mean `THEORY`?"),
        ("FUNCTIONS", "FUNCTOINS", 17, "did you mean `FUNCTIONS`?"),
        ("GLOBAL", "GLOBL", 20, "did you mean `GLOBAL`?"),
        ("COMMANDS", "COMANDS", 41, "did you mean `COMMANDS`?"),
        ("FUNCTIONS", "THEORY", 17, "begun already, in line 12"),
    ]);
}

#[test]
fn what_is_not_supported_says_what_to_use() {
    check(&[
        ("fittype 0", "fittype 1", 21, "use fit type 0"),
        ("fittype     2", "fittype 3", 34, "use fit type 2"),
        ("fittype 0", "fittype 5", 21, "use fit type 8"),
        ("packing 5", "rrf_freq 7 T", 22, "fit the true frequencies"),
        ("simplExpo  2", "userFcn libGap.so TGap 2", 14, "use built-in functions"),
        ("simplExpo  2", "dynGLKT_F_ZF 2 3", 14, "newer than musrfit 1.9.0"),
        ("norm        5", "deadtime-cor file", 25, "write `deadtime-cor no`"),
    ]);
}

#[test]
fn what_is_no_fit_is_named() {
    let runs = SAMPLE.to_owned() + &"RUN\n".repeat(20_000);
    for (bytes, cause) in [
        (&b""[..], "is empty"),
        (b"a title\n", "no FITPARAMETER block"),
        (b"t\nFITPARAMETER\n1 a 1 1\nTHEORY\nc 1", "no RUN block"),
        (b"\x44\0\0\0\x03\0\x01\x01\0\0\x01\x02", "a MUD data file"),
        (b"root\0\0\xf2\x30", "not text"),
        (b"\xff\xfet\0\n", "not text"),
        (&vec![b'#'; (16 << 20) + 1], "at most 16 MiB"),
        (runs.as_bytes(), "at most 20000 RUN blocks"),
    ] {
        let error = parse(bytes).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
    let missing = Msr::read(Path::new("no/such.msr")).unwrap_err();
    assert!(missing.to_string().starts_with("no/such.msr: cannot be read"));
}
