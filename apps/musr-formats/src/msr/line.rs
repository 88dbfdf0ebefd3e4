//! A line's text goes in; its words and their values come out, or an error that names the line.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use super::{FitRange, Functions, Given, Operand, blocks};
use crate::{Error, Result};

/// The largest bin, packing or other count.
pub(super) const MAX_WHOLE: usize = i32::MAX as usize;

/// A line that is not blank.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub path: &'a Path,
    pub number: usize,
    pub text: &'a str,
}

/// What an operand may name.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub parameters: usize,
    pub functions: &'a Functions,
}

/// White space, or the mark with which DOS ends a file.
pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{1a}'
}

/// The words of a line, and the `(note)` or `# comment` after them. The `names` words that follow the first
/// may hold a bracket or a `#`.
pub(super) fn split(text: &str, names: usize) -> (Vec<&str>, &str) {
    let (mut words, mut rest) = (Vec::new(), text.trim_start_matches(is_blank));
    while !rest.is_empty() && !rest.starts_with(['#', '(']) {
        let is_name = (1..=names).contains(&words.len());
        let end = rest.find(|c| is_blank(c) || (!is_name && matches!(c, '#' | '('))).unwrap_or(rest.len());
        words.push(&rest[..end]);
        rest = rest[end..].trim_start_matches(is_blank);
    }
    (words, rest)
}

/// A word of the file, fit for a message: in quotes, short and without control characters.
pub(super) fn quoted(word: &str) -> String {
    let shown: String = word.chars().take(40).map(|c| if c.is_control() { '?' } else { c }).collect();
    format!("`{shown}{}`", if word.chars().nth(40).is_some() { "..." } else { "" })
}

/// "; did you mean `x`?" if a candidate is close to `word`, and otherwise nothing.
pub(super) fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let word = word.to_lowercase();
    let alike = candidates.into_iter().filter(|other| word.len() < 64 && other.len() < 64);
    let nearest = alike.map(|other| (strsim::osa_distance(&word, &other.to_lowercase()), other)).min();
    let close = nearest.filter(|&(distance, _)| distance <= word.len().div_ceil(3) && distance < word.len());
    close.map_or_else(String::new, |(_, other)| format!("; did you mean `{other}`?"))
}

/// The number that `word` spells with digits alone.
pub(super) fn digits(word: &str) -> Option<usize> {
    word.bytes().all(|byte| byte.is_ascii_digit()).then(|| word.parse().ok())?
}

/// The N of a word like `mapN`, in any letter case.
pub(super) fn numbered(word: &str, prefix: &str) -> Option<usize> {
    let (start, number) = word.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then(|| digits(number))?
}

/// Whether `word` is a number with a decimal comma.
pub(super) fn has_decimal_comma(word: &str) -> bool {
    word.split_once(',').is_some_and(|(whole, fraction)| {
        whole.ends_with(|c: char| c.is_ascii_digit())
            && fraction.starts_with(|c: char| c.is_ascii_digit())
            && format!("{whole}.{fraction}").parse::<f64>().is_ok()
    })
}

impl<'a> Line<'a> {
    pub fn error(self, cause: impl Into<String>) -> Error {
        Error::at(self.path, self.number, cause)
    }

    pub fn given<T>(self, value: T) -> Given<T> {
        Given { value, line: self.number }
    }

    /// The first word, which is empty if the line is a note.
    pub fn keyword(self) -> &'a str {
        let text = self.text.trim_start_matches(is_blank);
        text.split(|c| is_blank(c) || matches!(c, '#' | '(')).next().unwrap_or_default()
    }

    /// The words after the keyword, of which the first `names` are taken as they stand.
    pub fn values(self, names: usize) -> Result<Vec<&'a str>> {
        let (words, remark) = split(self.text, names);
        let note = remark.split('#').next().unwrap_or_default();
        let after = note.split_once(')').and_then(|(_, after)| after.split_whitespace().next());
        let is_value = |word: &&str| {
            word.parse::<f64>().is_ok() || numbered(word, "map").or(numbered(word, "fun")).is_some()
        };
        if let Some(word) = after.filter(is_value) {
            return Err(
                self.error(format!("{} follows a note in brackets, which must end the line", quoted(word)))
            );
        }
        Ok(words.into_iter().skip(1).collect())
    }

    /// The first N of `words`, as `usage` names them. Further ones are noted, since musrfit passes over them.
    pub fn take<const N: usize>(
        self,
        words: &[&'a str],
        usage: &str,
        notes: &mut Notes,
    ) -> Result<[&'a str; N]> {
        let Some((&wanted, rest)) = words.split_first_chunk() else {
            return Err(self.error(format!("{} needs {usage}", quoted(self.keyword()))));
        };
        if !rest.is_empty() {
            notes.add(self.error(format!("{} is ignored", quoted(&rest.join(" ")))));
        }
        Ok(wanted)
    }

    /// The error for a keyword that is not `what`.
    pub fn unknown<'k>(self, what: &str, known: impl IntoIterator<Item = &'k str>) -> Error {
        let hint = suggestion(self.keyword(), known.into_iter().chain(blocks::NAMES));
        let shown = if self.keyword().is_empty() { self.text.trim() } else { self.keyword() };
        self.error(format!("{} is not {what}{hint}", quoted(shown)))
    }

    /// A finite number.
    pub fn real(self, word: &str) -> Result<f64> {
        let cause = match word.parse::<f64>() {
            Ok(value) if value.is_finite() => return Ok(value),
            Ok(_) => "is not a finite number",
            Err(_) if has_decimal_comma(word) => "has a decimal comma; write a point",
            Err(_) => "is not a number",
        };
        Err(self.error(format!("{} {cause}", quoted(word))))
    }

    pub fn reals(self, words: &[&str]) -> Result<Vec<f64>> {
        words.iter().map(|word| self.real(word)).collect()
    }

    /// A whole number within `range`, which is `what`.
    pub fn whole(self, word: &str, what: &str, range: RangeInclusive<usize>) -> Result<usize> {
        digits(word).filter(|number| range.contains(number)).ok_or_else(|| {
            let (low, high) = range.into_inner();
            self.error(format!("{what} must be a whole number from {low} to {high}, not {}", quoted(word)))
        })
    }

    /// The index of the parameter with this number, among `count`.
    pub fn parameter(self, number: usize, count: usize) -> Result<usize> {
        if (1..=count).contains(&number) {
            return Ok(number - 1);
        }
        Err(self.error(format!("there is no parameter {number}: FITPARAMETER has 1 to {count}")))
    }

    /// The index of `mapN` or `funN`.
    pub fn index(self, prefix: &str, number: usize) -> Result<usize> {
        number.checked_sub(1).ok_or_else(|| self.error(format!("there is no {prefix}0: they count from 1")))
    }

    /// A parameter's number, `mapN` or `funN`.
    pub fn operand(self, word: &str, scope: Scope) -> Result<Operand> {
        if let Some(number) = digits(word) {
            return self.parameter(number, scope.parameters).map(Operand::Parameter);
        }
        if let Some(number) = numbered(word, "map") {
            return self.index("map", number).map(Operand::Map);
        }
        if let Some(number) = numbered(word, "fun") {
            let index = self.index("fun", number)?;
            if !scope.functions.contains_key(&index) {
                return Err(self.error(format!("FUNCTIONS does not define fun{number}")));
            }
            return Ok(Operand::Function(index));
        }
        let hint = match numbered(word, "par") {
            Some(number) => format!("; write {number}"),
            None if word.parse::<f64>().is_ok() => "; a constant goes in a parameter with step 0".into(),
            None => String::new(),
        };
        Err(self.error(format!("{} is not a parameter's number, mapN or funN{hint}", quoted(word))))
    }

    /// Two times, or `fgb+n lgb-m`.
    pub fn fit_range(self, [start, end]: [&str; 2]) -> Result<FitRange> {
        let offset =
            |word: &str, name: &str, sign: &str| match word.to_ascii_lowercase().strip_prefix(name)? {
                "" => Some(0),
                rest => u32::try_from(numbered(rest, sign)?).ok(),
            };
        if let (Some(first), Some(last)) = (offset(start, "fgb", "+"), offset(end, "lgb", "-")) {
            return Ok(FitRange::Bins(first, last));
        }
        if [start, end].iter().any(|word| word.to_ascii_lowercase().contains("gb")) {
            return Err(self.error("a range in bins is written like `fgb lgb` or `fgb+10 lgb-200`"));
        }
        match (self.real(start)?, self.real(end)?) {
            (start, end) if start <= end => Ok(FitRange::Time(start, end)),
            (start, end) => Err(self.error(format!("the range starts at {start}, after its end at {end}"))),
        }
    }
}

/// Warnings. One that many lines earn is given once.
#[derive(Default)]
pub(super) struct Notes(BTreeMap<String, (Error, usize)>);

impl Notes {
    const MAX: usize = 100;

    pub fn add(&mut self, note: Error) {
        if let Some((_, repeats)) = self.0.get_mut(&note.cause) {
            *repeats += 1;
        } else if self.0.len() < Notes::MAX {
            self.0.insert(note.cause.clone(), (note, 0));
        }
    }

    pub fn finish(self) -> Vec<Error> {
        let counted = |(mut note, repeats): (Error, usize)| {
            if repeats > 0 {
                note.cause += &format!(" (and {repeats} more like it)");
            }
            note
        };
        let mut notes: Vec<Error> = self.0.into_values().map(counted).collect();
        notes.sort_by_key(|note| note.line);
        notes
    }
}
