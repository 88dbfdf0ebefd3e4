use crate::Folder;

#[test]
fn each_script_knows_the_commands_and_their_options() {
    let folder = Folder::new();
    let starts = [
        ("bash", "complete -F _isofold"),
        ("zsh", "#compdef isofold"),
        ("fish", "complete -c isofold"),
        ("PowerShell", "Register-ArgumentCompleter"),
    ];
    for (shell, mark) in starts {
        let script = folder.run(&["completions", shell]).text().to_owned();
        for word in [mark, "iterate", "spectrometer", "msm", "check-every", "threads"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
    folder.run(&["completions", "csh"]).fails(2, &["bash, zsh, fish, powershell"]);
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_commands_options_and_values() {
    let folder = Folder::new();
    folder.write("isofold.bash", folder.run(&["completions", "bash"]).text());
    let script = r#"source isofold.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _isofold isofold "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}""#;
    let cases = [
        ("it", "iterate"),
        ("musr se", "series"),
        ("iterate --check-", "--check-every"),
        ("curve sum --thr", "--threads"),
        ("completions f", "fish"),
    ];
    for (typed, offered) in cases {
        let words: Vec<&str> =
            ["-c", script, "bash", "isofold"].into_iter().chain(typed.split(' ')).collect();
        let output = folder.program("bash", &words).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), offered, "{typed}");
    }
}
