//! Sources in, and results out.

use crate::{Folder, TABLE};
use serde_json::json;

const CHI2: &str = "sum(((y - model) / sigma)**2)";

#[test]
fn a_table_gives_a_table_or_json() {
    let folder = Folder::new();
    let want =
        "result  type          value\nchi2    float64       18.0\nd       float64 (3,)  [-0.5  0.5 -1.0]\n";
    assert_eq!(folder.run(&["eval", &format!("chi2, d = {CHI2}, y - model"), "table.csv"]).text(), want);
    let result = json!({"dtype": "float64", "shape": [], "value": 18.0, "label": CHI2});
    assert_eq!(folder.eval(&[CHI2, "table.csv"]).json(), json!({"device": "cpu", "results": [result]}));
}

#[test]
fn a_header_in_another_letter_case_is_found_where_it_is_the_only_fit() {
    let folder = Folder::new();
    folder.write("upper.csv", "Y,MODEL,Sigma,E,dT,Dt\n1,1.5,0.5,7,2,3\n");
    assert_eq!(
        folder.eval(&[&format!("{CHI2}, e < 3, E, dT, Dt"), "upper.csv"]).values(),
        json!([1.0, true, [7], [2], [3]])
    );
    assert!(
        folder.eval(&["e", "upper.csv"]).stderr.contains("`e` is the constant, and not `E` of upper.csv")
    );
    folder.eval(&["dt", "upper.csv"]).fails(2, &["unknown name `dt`"]);
    folder.eval(&["k", "K=1"]).fails(2, &["did you mean `K`?"]);
}

#[test]
fn flags_stand_anywhere_and_an_expression_may_start_with_a_sign() {
    let folder = Folder::new();
    let lines: [&[&str]; 4] = [
        &["--json", "--device", "cpu:scalar", "--threads", "1", "eval", "-x", "x=3"],
        &["eval", "--json", "-x", "--device=cpu:scalar", "x=3"],
        &["eval", "-h * x", "h=1", "--threads", "3", "x=3", "--json", "--device", "cpu:scalar"],
        &["eval", "--device", "cpu:scalar", "--json", "--x", "x=-3"],
    ];
    for line in lines {
        let outcome = folder.run(line);
        assert_eq!(
            (outcome.values(), &outcome.json()["device"]),
            (json!([-3]), &json!("cpu:scalar")),
            "{line:?}"
        );
    }
}

#[test]
fn every_form_of_source_binds() {
    let folder = Folder::new();
    folder.save("a.npy", &[1u8, 2, 3, 4], &[2, 2]);
    folder.save("t=1.npz", &[5i16, 6], &[2]);
    folder.write("mass.csv", "Mass (kg);note\n1,5;a\n2,25;b\n");
    let cases: [(&str, &[&str], _); 9] = [
        ("a", &["a.npy"], json!([[[1, 2], [3, 4]]])),
        ("x * 100", &["x=a.npy"], json!([[[100, 200], [44, 144]]])),
        ("key", &["t=1.npz"], json!([[5, 6]])),
        ("x, y", &["x=t=1.npz:key", "y=t=1.npz"], json!([[5, 6], [5, 6]])),
        ("sum(x), sum(Mass_kg)", &["x=mass.csv:Mass (kg)", "mass.csv"], json!([3.75, 3.75])),
        ("x, y, z, w", &["x=1.5", "y=-3", "z=1e9", "w=true"], json!([1.5, -3, 1e9, true])),
        ("sum(y * sigma)", &["sigma=2", "table.csv"], json!([11.0])),
        ("sum(y * sigma)", &["table.csv", "sigma=2", "./table.csv"], json!([11.0])),
        ("z", &["x=1", "x=2", "z=3"], json!([3])),
    ];
    for (expression, sources, want) in cases {
        assert_eq!(folder.eval(&[&[expression], sources].concat()).values(), want, "{sources:?}");
    }
    assert_eq!(folder.eval(&["x * k", "x=a.npy", "k=2"]).json()["results"][0]["dtype"], "uint8");
}

#[test]
fn json_numbers_keep_their_bits() {
    let folder = Folder::new();
    let expression = "float32(0.1), -0.0, 5e-324, u, i, nan, inf, -inf, 1 < 2, ones((2000, 0)), ones(1001)";
    let outcome = folder.eval(&[expression, "u=18446744073709551615", "i=-9223372036854775807"]);
    let want =
        json!([f64::from(0.1f32), -0.0, 5e-324, u64::MAX, -i64::MAX, "nan", "inf", "-inf", true, null, null]);
    assert_eq!(outcome.values().to_string(), want.to_string());
    assert_eq!(outcome.json()["results"][9]["shape"], json!([2000, 0]));
}

#[test]
fn standard_input_is_read_once_for_all_its_names() {
    let folder = Folder::new();
    let outcome =
        folder.pipe(TABLE.as_bytes(), &["eval", "--json", "sum(a * b * sigma)", "a=-:y", "b=-:model", "-"]);
    assert_eq!(outcome.values(), json!([4.75]));
}

#[test]
fn a_long_pipe_serves_two_passes() {
    let folder = Folder::new();
    let elements: Vec<f64> = (0..1 << 21).map(|i| 1e9 + f64::from(i % 2)).collect();
    folder.save("a.npy", &elements, &[elements.len()]);
    let bytes = std::fs::read(folder.path("a.npy")).unwrap();
    let outcome = folder.pipe(&bytes, &["eval", "--json", "--explain", "sum((x - mean(x))**2)", "x=-"]);
    assert_eq!(outcome.values(), json!([524288.0]));
    assert_eq!(outcome.json()["passes"].as_array().unwrap().len(), 2);
}

#[test]
fn table_options_settle_a_doubt_and_gaps_are_warned_of() {
    let folder = Folder::new();
    folder.write("doubt.csv", "1,5\n2,5\n");
    folder.eval(&["sum(x)", "x=doubt.csv"]).fails(2, &["--decimal comma"]);
    assert_eq!(folder.eval(&["sum(x)", "x=doubt.csv", "--decimal", "comma"]).values(), json!([4.0]));
    assert_eq!(folder.eval(&["sum(x)", "x=doubt.csv", "--delimiter", ","]).values(), json!([13]));
    assert_eq!(folder.eval(&["_5", "doubt.csv", "--delimiter", ",", "--header", "1"]).values(), json!([[5]]));

    folder.write("gap.csv", "a,b\n1,2\n,4\n");
    let outcome = folder.eval(&["nansum(a)", "gap.csv"]);
    assert_eq!(outcome.values(), json!([1.0]));
    assert!(outcome.stderr.starts_with("warning: gap.csv"), "{}", outcome.stderr);
    assert_eq!(folder.eval(&["sum(b)", "gap.csv"]).stderr, "");
}

#[test]
fn an_expression_can_come_from_a_file_and_be_explained() {
    let folder = Folder::new();
    folder.write("kernel.txt", "# The misfit\r\npull = (y - model) / sigma\r\nsum(pull**2)\r\n");
    let outcome = folder.run(&["eval", "@kernel.txt", "table.csv", "--explain"]);
    assert!(outcome.text().contains("pass 1 of 1: reads 72 bytes") && outcome.text().ends_with(" 18.0\n"));
}

#[test]
fn a_reader_that_has_left_is_no_failure() {
    let folder = Folder::new();
    let mut child = folder.command(&["eval", "sum(y)", "-"]).spawn().unwrap();
    drop(child.stdout.take());
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), TABLE.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn all_devices_agree() {
    let folder = Folder::new();
    let outcome = folder.eval(&["y - model", "table.csv", "--device", "all", "--out", "d.npy"]);
    let (report, want) = (outcome.json(), [-0.5, 0.5, -1.0]);
    assert_eq!((&report["device"], outcome.values()), (&json!("all"), json!([want])));
    assert_eq!(report["devices"][0]["id"], "cpu:scalar");
    for row in report["devices"].as_array().unwrap() {
        assert!(row["refused"].is_string() || (row["same"] == true && row["run_seconds"].is_f64()), "{row}");
    }
    assert_eq!(folder.load("d.npy")[0].2, want);
}

#[test]
#[ignore = "needs PoCL"]
fn opencl_that_fails_among_all_is_a_failure() {
    let folder = Folder::new();
    let mut command = folder.command(&["eval", "sum(y * 1.625)", "table.csv", "--device", "all"]);
    command.env("POCL_EXTRA_BUILD_FLAGS", "-Ddouble=unheard_of");
    crate::Outcome::from(command.output().unwrap()).fails(1, &["opencl:", "does not compile"]);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_runs_when_it_is_named() {
    let outcome = Folder::new().eval(&[CHI2, "table.csv", "--device", "opencl", "--explain"]);
    assert_eq!((&outcome.json()["device"], outcome.values()), (&json!("opencl:0"), json!([18.0])));
}
