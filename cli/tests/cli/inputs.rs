//! Inputs that change during a run, and code as other systems save it.

use crate::Folder;
use serde_json::json;

/// The command maps `x.npy`, and then waits for a pipe while `change` runs.
#[cfg(unix)]
fn changing(change: &str) -> (Folder, crate::Outcome) {
    let folder = Folder::new();
    folder.save("x.npy", &[1.0f64; 50_000], &[50_000]);
    folder.save("new.npy", &[2.0f64; 50_001], &[50_001]);
    folder.write("out.npy", "old");
    let run = "\"$0\" eval 'sum(x) + y' x=x.npy y=pipe --out out.npy";
    let outcome = folder.shell(&format!("mkfifo pipe; {run} & {{ {change}; echo 1; }} >pipe; wait $!"));
    (folder, outcome)
}

#[test]
#[cfg(unix)]
fn an_input_that_is_shortened_is_named() {
    let (folder, outcome) = changing(": >x.npy");
    outcome.fails(1, &["error: x.npy: the file was shortened"]);
    assert_eq!(folder.text("out.npy"), "old");
}

#[test]
#[cfg(unix)]
fn an_input_that_is_rewritten_brings_a_warning_unlike_one_that_is_replaced() {
    let (_, outcome) = changing("cat new.npy >x.npy");
    assert!(outcome.stderr.contains("warning: x.npy changed during the run"), "{}", outcome.stderr);
    let (folder, outcome) = changing("mv new.npy x.npy");
    assert_eq!((outcome.stderr.as_str(), &folder.load("out.npy")[0].2[..]), ("", &[50_001.0][..]));
}

#[test]
fn code_in_a_file_may_have_any_encoding_and_line_end() {
    let (folder, code) = (Folder::new(), "a = sum(y) # in µs\na += 1\na\n");
    let wide = "\u{feff}".encode_utf16().chain(code.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let latin = code.chars().map(|c| c as u8).collect();
    for bytes in
        [wide, latin, code.replace('\n', "\r").into_bytes(), (code.replace('\n', "\r\n") + "\x1a").into()]
    {
        folder.write("code.txt", bytes);
        assert_eq!(folder.eval(&["@code.txt", "table.csv"]).values(), json!([6.5]));
    }
}

#[test]
fn a_source_that_is_not_used_brings_a_warning() {
    let folder = Folder::new();
    folder.save("u.npy", &[1.0f64, 2.0], &[2]);
    for (words, unused) in [
        ("eval sum(u) u.npy axis=0", &["axis=0"][..]),
        ("eval sum(Y) table.csv u.npy w=table.csv:y", &["u.npy", "w=table.csv:y"]),
        ("iterate u+=1 u.npy max_iter=500", &["max_iter=500"]),
        ("iterate u+=1 u=u.npy --init u=ones(2)", &["u=u.npy"]),
        ("iterate u+=f u.npy g=2 least=0 --init f=g --until min(u)>least", &[]),
    ] {
        let outcome = folder.run(&Vec::from_iter(words.split(' ')));
        let named = outcome.stderr.lines().map(|line| line.split_once(" has no effect").unwrap().0);
        let wanted = unused.iter().map(|argument| format!("warning: {argument}"));
        assert!(outcome.status == Some(0) && named.eq(wanted), "{words}: {}", outcome.stderr);
    }
}
