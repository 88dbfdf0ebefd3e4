//! The `--out` arguments of a loop or a stream go in; which file takes which result comes out.

use crate::failure::{Result, refuse};
use crate::outputs::{Assignment, has_extension, listed, picked};
use crate::report::counted;
use std::path::{Path, PathBuf};

/// Each `--out`, with the name that it gives.
#[derive(Clone)]
pub struct Destinations(Vec<(Option<String>, PathBuf)>);

impl Destinations {
    /// `assigned` are the names that an argument may pick.
    pub fn new(arguments: &[String], assigned: &[String]) -> Result<Destinations> {
        let destination = |argument: &String| {
            let picked = picked(argument, assigned)?;
            Ok(picked.map_or((None, argument.into()), |(at, path)| (Some(assigned[at].clone()), path.into())))
        };
        arguments.iter().map(destination).collect::<Result<_>>().map(Destinations)
    }

    pub fn has_bare(&self) -> bool {
        self.0.iter().any(|(name, _)| name.is_none())
    }

    /// Whether one of them picks this name.
    pub fn names(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own.as_deref() == Some(name))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(_, path)| path.as_path())
    }

    /// What each file takes, in the order of the arguments. A bare npz takes every result, and the other bare files
    /// take those that no name picks, arrays before scalars.
    pub fn deal(&self, results: &[String], is_scalar: impl Fn(usize) -> bool) -> Result<Vec<Assignment>> {
        let mut left: Vec<usize> = (0..results.len()).filter(|&at| !self.names(&results[at])).collect();
        left.sort_by_key(|&at| is_scalar(at));
        let (mut left, mut dealt) = (left.into_iter(), Vec::new());
        for (name, path) in &self.0 {
            let share: Vec<usize> = match name {
                Some(name) => results.iter().position(|own| own == name).into_iter().collect(),
                None if has_extension(path, "npz") => (0..results.len()).collect(),
                None => left.next().into_iter().collect(),
            };
            if share.is_empty() && results.is_empty() {
                refuse!(
                    "--out {}: the step assigns nothing; assign its result, as in `u = ...`",
                    path.display()
                );
            } else if share.is_empty() {
                refuse!(
                    "--out {}: no result is left for this file, as there {} only {}: {}. In a step, pick a \
                     temporary with NAME=FILE",
                    path.display(),
                    if results.len() == 1 { "is" } else { "are" },
                    counted(results.len() as u64, "result"),
                    listed(results.iter().map(|name| format!("`{name}`")))
                );
            }
            dealt.push((path.clone(), share));
        }
        Ok(dealt)
    }
}
