//! `--out` arguments and a job's results go in; room for every result comes out, and then the files.

use crate::failure::{Failure, Result, refuse};
use crate::resident;
use crate::sources::is_identifier;
use isofold::Layout;
use isofold_files::{Finished, Output, Scratch};
use isofold_types::Shape;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// A file, and the numbers of the results that it takes.
pub type Assignment = (PathBuf, Vec<usize>);

/// Decides which results each `[NAME=]FILE` takes.
pub fn assign(arguments: &[String], labels: &[String], layouts: &[Layout]) -> Result<Vec<Assignment>> {
    let (mut assigned, mut unnamed) = (Vec::new(), Vec::new());
    let mut left: Vec<usize> = (0..labels.len()).collect();
    for argument in arguments {
        match picked(argument, labels)? {
            Some((result, _)) if !left.contains(&result) => {
                refuse!("--out {argument}: `{}` already has a file", labels[result])
            }
            Some((result, path)) => {
                left.retain(|&other| other != result);
                assigned.push((PathBuf::from(path), vec![result]));
            }
            None => unnamed.push(Path::new(argument)),
        }
    }
    let arrays: Vec<usize> =
        left.iter().copied().filter(|&result| !layouts[result].shape.is_empty()).collect();
    let one_each = |results: &[usize]| results.iter().map(|&result| vec![result]).collect();
    let is = |path: &Path, format: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(format));
    let shares: Vec<Vec<usize>> = match unnamed[..] {
        [] => Vec::new(),
        _ if unnamed.len() == left.len() => one_each(&left),
        [only] if is(only, "npz") && !left.is_empty() => vec![left],
        _ if unnamed.len() == arrays.len() => one_each(&arrays),
        [only] if (is(only, "csv") || is(only, "tsv")) && !left.is_empty() => vec![left],
        _ => return Err(mismatch(arguments.len(), labels, layouts)),
    };
    assigned.extend(unnamed.into_iter().map(PathBuf::from).zip(shares));
    Ok(assigned)
}

/// The result that `NAME=FILE` picks, and its path. Labels and paths may both hold `=`.
fn picked<'a>(argument: &'a str, labels: &[String]) -> Result<Option<(usize, &'a str)>> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    for (at, _) in argument.match_indices('=') {
        if let Some(result) = labels.iter().position(|label| squeezed(label) == squeezed(&argument[..at])) {
            return Ok(Some((result, &argument[at + 1..])));
        }
    }
    let in_folder = Path::new(argument).parent().is_some_and(Path::is_dir);
    match argument.split_once('=') {
        Some((name, _)) if is_identifier(name) && !in_folder => refuse!(
            "--out {argument}: no result is named `{name}`; the results are {}. Name one in the expression, as in \
             `{name} = ...`, or write ./{argument} if that is the path",
            listed(labels.iter().map(|label| format!("`{label}`")))
        ),
        _ => Ok(None),
    }
}

fn mismatch(files: usize, labels: &[String], layouts: &[Layout]) -> Failure {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let results =
        labels.iter().zip(layouts).map(|(label, layout)| format!("`{label}` {}", Shape(&layout.shape)));
    let histogram = match labels.iter().any(|label| label.contains("histogram(") && label.ends_with(")[1]")) {
        true => {
            ". `histogram` gives two results, the counts and the edges; `histogram(...)[0]` is the counts alone"
        }
        false => "",
    };
    Failure::Input(format!(
        "--out names {}, but the expression has {}: {}. Give a file for each result or for each array, one npz or \
         CSV file for all, or pick one with NAME=FILE{histogram}",
        counted(files, "file"),
        counted(labels.len(), "result"),
        listed(results)
    ))
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 8;
    let rest = if items.len() > SHOWN { ", ..." } else { "" };
    items.take(SHOWN).collect::<Vec<_>>().join(", ") + rest
}

/// What a file calls each result: its label if that is an identifier, and otherwise `arr_0`, as NumPy does.
fn keys(labels: &[String]) -> Vec<String> {
    let (mut used, reserved) = (HashSet::new(), labels.iter().collect::<HashSet<_>>());
    let key = |(number, label): (usize, &String)| {
        if is_identifier(label) && used.insert(label.clone()) {
            return label.clone();
        }
        let mut key = format!("arr_{number}");
        while reserved.contains(&key) {
            key.push('_');
        }
        key
    };
    labels.iter().enumerate().map(key).collect()
}

/// Memory for each result, which is a file if it is large. Until it is committed, no path changes.
pub struct Room {
    files: Vec<(Assignment, Output)>,
    /// The results that no file takes.
    loose: Vec<(usize, Scratch)>,
}

impl Room {
    /// Fails now if a file cannot be written, or a disk lacks the space.
    pub fn new(assignments: Vec<Assignment>, labels: &[String], layouts: &[Layout]) -> Result<Room> {
        let keys = keys(labels);
        let mut room = Room { files: Vec::new(), loose: Vec::new() };
        for (path, results) in assignments {
            let arrays = results.iter().map(|&at| (&keys[at], layouts[at].dtype, &layouts[at].shape));
            let output = Output::create(&path, &arrays.collect::<Vec<_>>())?;
            if let Some(((other, _), _)) =
                room.files.iter().find(|(_, other)| other.target() == output.target())
            {
                refuse!("two outputs, {} and {}, are the same file", other.display(), path.display());
            }
            room.files.push(((path, results), output));
        }
        for (result, layout) in layouts.iter().enumerate() {
            let bytes = layout.size() * layout.dtype.size();
            if room.path(result).is_none() {
                let subject = || format!("`{}` is {} {}", labels[result], layout.dtype, Shape(&layout.shape));
                let scratch = Scratch::new(bytes).map_err(|error| Failure::from(error).about(subject()))?;
                room.loose.push((result, scratch));
            }
            resident::declare(bytes);
        }
        Ok(room)
    }

    /// The file that takes a result.
    pub fn path(&self, result: usize) -> Option<&Path> {
        self.files
            .iter()
            .find(|((_, results), _)| results.contains(&result))
            .map(|((path, _), _)| path.as_path())
    }

    /// Each result's bytes, in order.
    pub fn buffers(&mut self) -> Vec<&mut [u8]> {
        let filed = (self.files.iter_mut())
            .flat_map(|((_, results), output)| results.iter().copied().zip(output.buffers()));
        let loose = self.loose.iter_mut().map(|(result, scratch)| (*result, &mut **scratch));
        let mut buffers: Vec<_> = filed.chain(loose).collect();
        buffers.sort_by_key(|(result, _)| *result);
        buffers.into_iter().map(|(_, bytes)| bytes).collect()
    }

    /// Writes every file in full, and only then puts them in place.
    pub fn commit(self) -> Result<()> {
        drop(self.loose);
        let finished = self.files.into_iter().map(|(_, output)| output.finish());
        Ok(finished.collect::<isofold_files::Result<Vec<_>>>()?.into_iter().try_for_each(Finished::commit)?)
    }
}
