//! Text at the edge of the command: the code that an argument stands for, and words as a shell must be given them.

use crate::failure::{Result, refuse};
use crate::sources::is_identifier;
use std::borrow::Cow;
use std::io::Read;

/// The argument itself, or the text of the file that `@FILE` names.
pub fn code(argument: &str) -> Result<String> {
    /// More than the parser takes, so that it is the one to state the limit.
    const MOST_BYTES: u64 = 16 << 20;
    // Code may start with a sign, so an unknown option in its place arrives here.
    let option = argument.split('=').next().and_then(|head| head.strip_prefix("--"));
    if option.is_some_and(|word| word.len() > 2 && word.chars().all(|c| c.is_ascii_alphabetic() || c == '-'))
    {
        refuse!("unknown option {argument}; --help lists the options");
    }
    let Some(path) = argument.strip_prefix('@') else { return Ok(argument.to_owned()) };
    let mut bytes = Vec::new();
    if let Err(error) =
        std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes))
    {
        refuse!("{path}: {error}");
    }
    Ok(isofold_files::text_of(&bytes).map_err(|error| error.at(path))?)
}

/// The names that well-formed code assigns, in the order of their first assignment.
pub fn assigned(code: &str) -> Vec<String> {
    let lines: Vec<&str> =
        code.split(['\r', '\n']).map(|line| line.split('#').next().unwrap_or(line)).collect();
    let code = lines.join("\n").replace('\u{feff}', " ");
    let (mut names, mut seen, mut depth, mut start) = (Vec::new(), std::collections::HashSet::new(), 0, 0);
    for (at, character) in code.char_indices() {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            ';' => start = at + 1,
            '\n' if depth == 0 && !code[start..at].trim_end().ends_with(',') => start = at + 1,
            '=' if depth == 0 && !code[at + 1..].starts_with('=') => {
                let head = code[start..at].trim_end();
                let head = (head.strip_suffix("<<").or(head.strip_suffix(">>")))
                    .unwrap_or(head.trim_end_matches(['+', '-', '*', '/', '%', '@', '&', '|', '^']));
                let targets = head.split(',').map(str::trim);
                if targets.clone().all(is_identifier) {
                    names.extend(targets.filter(|name| seen.insert(*name)).map(String::from));
                }
            }
            _ => {}
        }
    }
    names
}

/// One word as a POSIX shell must be given it.
pub fn quoted(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./=:,@".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_assignments_count() {
        let code = "# a = 1\nu,\n p = p, sum(u, axis=0) # b = 2\nk //= 2; c <= d; e == f; g != h; m <<= 1\n\
                    r = (u +\n w) >= 1; u += r; x, y";
        for end in ["\n", "\r\n", "\r"] {
            assert_eq!(assigned(&code.replace('\n', end)), ["u", "p", "k", "m", "r"]);
        }
    }
}
