//! A JSON text and what is wanted from it go in; the one path that holds it comes out, and then its values.

use super::leaves;
use super::path::{self, Step, is_like, is_under, spelled};
use crate::listing::{Entry, Place, Value, Wanted};
use isofold_files::{Result, refuse};

/// The most paths that are kept as candidates, with and without a known name, and that a message lists.
const MOST_CANDIDATES: usize = 64;
const LISTED: usize = 8;

/// Values whose paths differ only in their places in lists.
pub(crate) struct Choice {
    key: Vec<Step<'static>>,
    /// The path of the first.
    first: Vec<Step<'static>>,
    /// The steps at which others differ from it.
    varies: Vec<bool>,
}

fn name<'a>(path: &'a [Step]) -> Option<&'a str> {
    path.iter().rev().find_map(Step::key)
}

impl Choice {
    /// Among the values under `key`, takes those with a known name, or else those that look right. There must be
    /// only one such path.
    pub fn new(text: &[u8], key: Option<&str>, wanted: &Wanted) -> Result<Choice> {
        let steps = key.map(path::parse).unwrap_or_default();
        let (mut named, mut others) = (Vec::<Choice>::new(), Vec::<Choice>::new());
        leaves::walk(text, |path, value| {
            let is_known = |own: &str| wanted.names.iter().any(|name| name.eq_ignore_ascii_case(own));
            let is_named = name(path).is_none_or(is_known);
            if !(is_named || (wanted.fits)(path, value)) || !is_under(&steps, path) {
                return Ok(());
            }
            let inside;
            let path = if let Value::EmptyList = value {
                inside = [path, &[Step::Item(0)]].concat();
                &inside
            } else {
                path
            };
            let found = if is_named { &mut named } else { &mut others };
            if let Some(choice) = found.iter_mut().find(|choice| is_like(&choice.first, path)) {
                for ((varies, first), step) in choice.varies.iter_mut().zip(&choice.first).zip(path) {
                    *varies |= first != step;
                }
            } else if found.len() < MOST_CANDIDATES {
                let first = path.iter().map(Step::owned).collect();
                found.push(Choice { key: steps.clone(), first, varies: vec![false; path.len()] });
            }
            Ok(())
        })?;
        let (mut found, plural) = (if named.is_empty() { others } else { named }, wanted.plural);
        // In a plain list, an item that is nested deeper is a fault and no second candidate.
        found.sort_by_key(|choice| choice.name().map_or(choice.first.len(), |_| usize::MAX));
        if found.len() > 1 && name(&found[0].first).is_some() {
            let paths: Vec<_> = found.iter().take(LISTED).map(Choice::to_string).collect();
            let more = if found.len() > LISTED { ", ..." } else { "" };
            refuse!("it has {plural} at {}{more}; choose with FILE:KEY", paths.join(", "));
        }
        if found.is_empty() {
            refuse!("it has no {plural}{}", key.map(|key| format!(" under {key:?}")).unwrap_or_default());
        }
        let choice = found.swap_remove(0);
        let outer = &choice.varies[..choice.depth(wanted).saturating_sub(1)];
        if let Some(at) = outer.iter().position(|&varies| varies) {
            let example = spelled(&choice.first[..=at], |_| false);
            refuse!("it has several lists of {plural}, at {choice}; choose one, as in FILE:{example}");
        }
        Ok(choice)
    }

    /// The last key of its path.
    pub fn name(&self) -> Option<&str> {
        name(&self.first)
    }

    /// The steps that lead to a record: an item of the innermost list, or of the one round it if lists are wanted.
    fn depth(&self, wanted: &Wanted) -> usize {
        let items = (0..self.first.len()).rev().filter(|&at| self.first[at].is_item());
        let is_list = wanted.lists && self.first.last().is_some_and(Step::is_item);
        items.map(|at| at + 1).nth(is_list.into()).unwrap_or(0)
    }

    /// Visits its values, and the named fields of their records. A record without its value is a fault, since it
    /// would shift all that follow.
    pub fn walk(
        &self,
        text: &[u8],
        wanted: &Wanted,
        mut visit: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let (depth, first, noun) = (self.depth(wanted), &self.first[..], wanted.noun);
        let outer = depth.saturating_sub(1);
        let is_list = wanted.lists && first.last().is_some_and(Step::is_item);
        // The path that this record's value should have, whether it is picked, and whether the value has come.
        let (mut own, mut is_picked, mut is_due, mut records) = (first.to_vec(), None, false, 0);
        let lacks = |own: &[Step]| refuse!("{}: the {noun} is missing", spelled(own, |at| at >= depth));
        leaves::walk(text, |path, value| {
            if path.len() < depth
                || path[..outer] != first[..outer]
                || !is_like(&path[..depth], &first[..depth])
            {
                return Ok(());
            }
            if is_picked.is_none() || path[outer..depth] != own[outer..depth] {
                if is_due {
                    return lacks(&own);
                }
                if depth > 0 {
                    own[outer] = path[outer].owned();
                }
                is_due = *is_picked.insert(is_under(&self.key, &own));
                records += usize::from(is_due);
            }
            if is_picked != Some(true) {
                return Ok(());
            }
            let entry = |field| Entry { record: records - 1, field, value, place: Place::Json(path) };
            let is_empty = matches!(value, Value::EmptyList) && path.len() + 1 == first.len();
            let done = if is_like(path, first) && !is_under(&self.key, path) {
                Ok(())
            } else if is_like(path, first) || is_list && is_empty && is_like(path, &first[..path.len()]) {
                if !std::mem::take(&mut is_due) && !is_list {
                    refuse!("{}: this key occurs twice", spelled(path, |_| false));
                }
                visit(entry(None))
            } else if path.len() > first.len() && is_like(&path[..first.len()], first) {
                refuse!("{}: a list or an object is not a {noun}", spelled(&path[..first.len()], |_| false));
            } else {
                path.last().and_then(Step::key).map_or(Ok(()), |field| visit(entry(Some(field))))
            };
            done.map_err(|error| error.at(spelled(path, |_| false)))
        })?;
        if is_due { lacks(&own) } else { Ok(()) }
    }
}

impl std::fmt::Display for Choice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&spelled(&self.first, |at| self.varies[at]))
    }
}
