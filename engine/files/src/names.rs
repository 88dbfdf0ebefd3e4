//! A file's column headers or keys go in; unique identifiers, and a forgiving look-up, come out.

use crate::error::{Result, quoted, refuse};
use std::collections::{HashMap, HashSet};

/// How many names a message lists.
const LISTED: usize = 30;

/// The arrays of one file, by position.
pub(crate) struct Names {
    /// As the file spells them.
    titles: Vec<String>,
    /// As an expression spells them.
    identifiers: Vec<String>,
    /// What the format calls an array: "column", "array" or "dataset".
    noun: &'static str,
    /// Whether the titles are paths, which messages then list.
    are_paths: bool,
}

impl Names {
    /// A title with no letter or digit is named by position, and repeated ones are numbered from 1.
    pub(crate) fn new(titles: Vec<String>, noun: &'static str) -> Names {
        Names::build(titles, noun, false)
    }

    /// The same for titles such as `/group/data`.
    #[cfg(feature = "datasets")]
    pub(crate) fn of_paths(paths: Vec<String>, noun: &'static str) -> Names {
        Names::build(paths, noun, true)
    }

    fn build(titles: Vec<String>, noun: &'static str, are_paths: bool) -> Names {
        let stems: Vec<String> = (titles.iter().enumerate())
            .map(|(index, title)| identifier(title).unwrap_or_else(|| format!("c{index}")))
            .collect();
        let (stem_counts, title_counts) = (counts(&stems), counts(&titles));
        let mut taken: HashSet<String> = stems.iter().cloned().collect();
        let mut numbers: HashMap<&str, usize> = HashMap::new();
        let mut identifiers = Vec::with_capacity(stems.len());
        for (stem, title) in stems.iter().zip(&titles) {
            let mut name = stem.clone();
            let is_spelled_so = stem == title.strip_prefix('/').filter(|_| are_paths).unwrap_or(title);
            let owns_stem =
                stem_counts[stem.as_str()] == 1 || (is_spelled_so && title_counts[title.as_str()] == 1);
            while !owns_stem && !taken.insert(name.clone()) {
                let number = numbers.entry(stem).or_default();
                *number += 1;
                name = format!("{stem}_{number}");
            }
            identifiers.push(name);
        }
        Names { titles, identifiers, noun, are_paths }
    }

    #[cfg(feature = "datasets")]
    pub(crate) fn title(&self, index: usize) -> &str {
        &self.titles[index]
    }

    /// What a user would type for each array.
    fn typed(&self) -> &[String] {
        if self.are_paths { &self.titles } else { &self.identifiers }
    }

    /// A sentence that lists the arrays. Of paths, it lists those in the deepest group that `near` leads to.
    pub(crate) fn listing(&self, near: &str) -> String {
        let near = format!("/{}/", near.trim_matches('/'));
        let groups = near.rmatch_indices('/').map(|(at, _)| &near[..=at]).filter(|_| self.are_paths);
        for group in groups.take_while(|group| group.len() > 1) {
            let inside: Vec<&String> = self.titles.iter().filter(|path| path.starts_with(group)).collect();
            if !inside.is_empty() {
                return format!("The {}s in {group} are {}", self.noun, list(inside.into_iter()));
            }
        }
        format!("The {}s are {}", self.noun, list(self.typed().iter()))
    }

    pub(crate) fn identifiers(&self) -> &[String] {
        &self.identifiers
    }

    /// The name to show in a message, in quotes.
    pub(crate) fn shown(&self, index: usize) -> String {
        let title = &self.titles[index];
        quoted(if title.is_empty() { &self.identifiers[index] } else { title })
    }

    /// The position of each name. `fallback` answers for a name that matches nothing.
    pub(crate) fn find_all(
        &self,
        names: &[&str],
        fallback: impl Fn(&str) -> Option<usize>,
    ) -> Result<Vec<usize>> {
        let exact: HashMap<&str, usize> = self.identifiers.iter().map(String::as_str).zip(0..).collect();
        let find = |name: &str| match self.loose_matches(name)[..] {
            [index] => Ok(index),
            [] => fallback(name).map_or_else(|| self.unknown(name), Ok),
            ref several => refuse!(
                "{} matches {} {}s; name one of {}",
                quoted(name),
                several.len(),
                self.noun,
                list(several.iter().map(|&index| &self.identifiers[index]))
            ),
        };
        names.iter().map(|name| exact.get(name).map_or_else(|| find(name), |&index| Ok(index))).collect()
    }

    /// The arrays with this title, or else with this title but for letter case, spaces and punctuation.
    fn loose_matches(&self, name: &str) -> Vec<usize> {
        let all = || 0..self.titles.len();
        let titled: Vec<usize> = all().filter(|&index| self.titles[index] == name).collect();
        let key = folded(name);
        if !titled.is_empty() || key.is_empty() {
            return titled;
        }
        all()
            .filter(|&index| folded(&self.titles[index]) == key || folded(&self.identifiers[index]) == key)
            .collect()
    }

    pub(crate) fn unknown(&self, name: &str) -> Result<usize> {
        let key = folded(name);
        let likeness = |other: &String| strsim::jaro_winkler(&key, &folded(other));
        let nearest = (self.typed().iter().rev().map(|other| (likeness(other), other)))
            .filter(|(score, _)| *score > 0.6)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let hint = nearest.map_or(".".into(), |(_, other)| format!("; did you mean {}?", quoted(other)));
        refuse!("no {} is named {}{hint} {}", self.noun, quoted(name), self.listing(name))
    }

    /// The position of the only array.
    pub(crate) fn only(&self) -> Result<usize> {
        match self.identifiers.len() {
            1 => Ok(0),
            count => refuse!(
                "the file has {count} {}s; name one of them, as in FILE:{}. They are {}",
                self.noun,
                list(self.typed()[..1].iter()),
                list(self.typed().iter())
            ),
        }
    }
}

fn counts(names: &[String]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for name in names {
        *counts.entry(name.as_str()).or_default() += 1;
    }
    counts
}

fn list<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = names.len().saturating_sub(LISTED);
    let shown =
        names.take(LISTED).map(|name| name.replace(char::is_control, "?")).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}

/// The words of `title` joined by `_`, with another before a leading digit. At most 128 characters count.
fn identifier(title: &str) -> Option<String> {
    let is_combining_accent = |c: &char| ('\u{300}'..'\u{370}').contains(c);
    let title: String = title.chars().filter(|c| !is_combining_accent(c)).take(128).collect();
    let words = title.split(|c: char| !(c.is_alphabetic() || c.is_ascii_digit() || c == '_'));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    Some(if name.chars().next()?.is_ascii_digit() { format!("_{name}") } else { name })
}

/// Letters and digits alone, in lower case.
fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).take(256).flat_map(char::to_lowercase).collect()
}
