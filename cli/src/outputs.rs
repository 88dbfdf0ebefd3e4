//! `--out` arguments and a job's results go in; room for every result comes out, and then the files.

use crate::failure::{Failure, Result, refuse};
use crate::report::counted;
use crate::resident;
use crate::sources::is_identifier;
use crate::values::Dense;
use isofold::{Array, Layout};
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
    let shares: Vec<Vec<usize>> = match unnamed[..] {
        [] => Vec::new(),
        _ if unnamed.len() == left.len() => one_each(&left),
        [only] if has_extension(only, "npz") && !left.is_empty() => vec![left],
        _ if unnamed.len() == arrays.len() => one_each(&arrays),
        [only] if (has_extension(only, "csv") || has_extension(only, "tsv")) && !left.is_empty() => {
            vec![left]
        }
        _ => return Err(mismatch(arguments.len(), labels, layouts)),
    };
    assigned.extend(unnamed.into_iter().map(PathBuf::from).zip(shares));
    Ok(assigned)
}

/// Whether the path ends in this extension, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Makes the folder that a file is to lie in, if need be.
pub fn make_folder_for(file: &Path) -> Result<()> {
    let folder = file.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder)
        .map_err(|error| Failure::Input(format!("cannot make the folder {}: {error}", folder.display())))
}

/// The result that `NAME=FILE` picks, and its path. Labels and paths may both hold `=`.
pub fn picked<'a>(argument: &'a str, labels: &[String]) -> Result<Option<(usize, &'a str)>> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    for (at, _) in argument.match_indices('=') {
        if let Some(result) = labels.iter().position(|label| squeezed(label) == squeezed(&argument[..at])) {
            return Ok(Some((result, &argument[at + 1..])));
        }
    }
    let in_folder = Path::new(argument).parent().is_some_and(Path::is_dir);
    match argument.split_once('=') {
        Some((name, _)) if is_identifier(name) && !in_folder => refuse!(
            "--out {argument}: no result is named `{name}`; the results are {}. Assign it, as in \
             `{name} = ...`, or write ./{argument} if that is the path",
            listed(labels.iter().map(|label| format!("`{label}`")))
        ),
        _ => Ok(None),
    }
}

fn mismatch(files: usize, labels: &[String], layouts: &[Layout]) -> Failure {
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
        counted(files as u64, "file"),
        counted(labels.len() as u64, "result"),
        listed(results)
    ))
}

/// The first few items, with commas between.
pub fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 8;
    let rest = if items.len() > SHOWN { ", ..." } else { "" };
    items.take(SHOWN).collect::<Vec<_>>().join(", ") + rest
}

/// What a file calls each result: its label if that is an identifier, and otherwise `arr_0`, as NumPy does.
pub fn keys(labels: &[String]) -> Vec<String> {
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

/// Files in the making. Until they are committed, no path changes.
#[derive(Default)]
pub struct Files(Vec<(PathBuf, Output)>);

impl Files {
    /// Fails now if the file cannot hold such arrays, cannot be written, or is among the others.
    pub fn create<'a>(
        &mut self,
        path: &Path,
        arrays: impl Iterator<Item = (&'a str, &'a Layout)>,
    ) -> Result<&mut Output> {
        let arrays: Vec<_> = arrays.map(|(key, layout)| (key, layout.dtype, &layout.shape)).collect();
        let output = Output::create(path, &arrays)?;
        if let Some((other, _)) = self.0.iter().find(|(_, other)| other.target() == output.target()) {
            refuse!("two outputs, {} and {}, are the same file", other.display(), path.display());
        }
        self.0.push((path.into(), output));
        Ok(&mut self.0.last_mut().expect("just pushed").1)
    }

    /// Adds a file of arrays that are at hand.
    pub fn add(&mut self, path: &Path, arrays: &[(String, Array)]) -> Result<()> {
        self.add_dense(path, &Vec::from_iter(arrays.iter().map(|(key, array)| (key.as_str(), array.into()))))
    }

    /// The same, wherever their elements lie.
    pub fn add_dense(&mut self, path: &Path, arrays: &[(&str, Dense)]) -> Result<()> {
        const PIECE: usize = 4 << 20;
        let layouts: Vec<_> =
            arrays.iter().map(|(_, array)| Layout::dense(array.dtype, array.shape)).collect();
        let output = self.create(path, arrays.iter().map(|&(key, _)| key).zip(&layouts))?;
        for (buffer, (_, array)) in output.buffers().into_iter().zip(arrays) {
            resident::declare(buffer.len());
            for (to, from) in buffer.chunks_mut(PIECE).zip(array.bytes.chunks(PIECE)) {
                to.copy_from_slice(from);
                resident::trim();
            }
        }
        Ok(())
    }

    /// Writes every file in full, and only then puts them in place.
    pub fn commit(self) -> Result<()> {
        let finished = self.0.into_iter().map(|(_, output)| output.finish());
        Ok(finished.collect::<isofold_files::Result<Vec<_>>>()?.into_iter().try_for_each(Finished::commit)?)
    }
}

/// Memory for each result, which is a file if it is large. Until it is committed, no path changes.
pub struct Room {
    assignments: Vec<Assignment>,
    files: Files,
    /// The results that no file takes.
    loose: Vec<(usize, Scratch)>,
}

impl Room {
    /// Fails now if a file cannot be written, or a disk lacks the space.
    pub fn new(assignments: Vec<Assignment>, labels: &[String], layouts: &[Layout]) -> Result<Room> {
        let keys = keys(labels);
        let mut files = Files::default();
        for (path, results) in &assignments {
            files.create(path, results.iter().map(|&at| (keys[at].as_str(), &layouts[at])))?;
        }
        let mut room = Room { assignments, files, loose: Vec::new() };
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
        self.assignments.iter().find(|(_, results)| results.contains(&result)).map(|(path, _)| path.as_path())
    }

    /// Each result's bytes, in order.
    pub fn buffers(&mut self) -> Vec<&mut [u8]> {
        let filed = (self.assignments.iter().zip(&mut self.files.0))
            .flat_map(|((_, results), (_, output))| results.iter().copied().zip(output.buffers()));
        let loose = self.loose.iter_mut().map(|(result, scratch)| (*result, &mut **scratch));
        let mut buffers: Vec<_> = filed.chain(loose).collect();
        buffers.sort_by_key(|(result, _)| *result);
        buffers.into_iter().map(|(_, bytes)| bytes).collect()
    }

    /// Writes every file in full, and only then puts them in place.
    pub fn commit(self) -> Result<()> {
        drop(self.loose);
        self.files.commit()
    }
}
