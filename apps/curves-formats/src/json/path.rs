//! Where a value lies in a JSON text, and the `KEY` of `FILE:KEY` that picks it.

use std::borrow::Cow;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Step<'a> {
    Key(Cow<'a, str>),
    Item(usize),
}

impl Step<'_> {
    pub fn key(&self) -> Option<&str> {
        if let Step::Key(key) = self { Some(key) } else { None }
    }

    pub fn is_item(&self) -> bool {
        self.key().is_none()
    }

    pub fn owned(&self) -> Step<'static> {
        match self {
            Step::Key(key) => Step::Key(key.to_string().into()),
            Step::Item(item) => Step::Item(*item),
        }
    }
}

/// Whether two paths differ at most in their places in lists.
pub(super) fn is_like(one: &[Step], other: &[Step]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one.key() == other.key())
}

/// Writes `data[3].validator.pubkey`, with `[]` for each step that is `free`.
pub(crate) fn spelled(path: &[Step], free: impl Fn(usize) -> bool) -> String {
    let step = |(at, step): (usize, &Step)| match step {
        Step::Key(key) => {
            let key: String = key.chars().take(60).flat_map(char::escape_debug).collect();
            format!("{}{key}", if at == 0 { "" } else { "." })
        }
        Step::Item(_) if free(at) => "[]".into(),
        Step::Item(item) => format!("[{item}]"),
    };
    path.iter().enumerate().map(step).collect()
}

/// The names and places of a `KEY`, which may be spelled `data.3` or `data[3]`.
pub(super) fn parse(key: &str) -> Vec<Step<'static>> {
    let step = |part: &str| part.parse().map_or_else(|_| Step::Key(part.to_owned().into()), Step::Item);
    key.split(['.', '[', ']']).filter(|part| !part.is_empty()).map(step).collect()
}

/// Whether the key's steps are all in the path, in order. A place is that in the next list on the way.
pub(super) fn is_under(key: &[Step], path: &[Step]) -> bool {
    let mut rest = path.iter();
    key.iter().all(|wanted| match wanted {
        Step::Item(_) => rest.find(|step| step.is_item()) == Some(wanted),
        Step::Key(name) => rest.any(|step| step.key().is_some_and(|own| own.eq_ignore_ascii_case(name))),
    })
}
