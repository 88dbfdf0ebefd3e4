//! A stopped loop goes in; a file and a command that continue it come out. And the way back, for `--resume`.
//!
//! The file is an npz of every source that the step uses, as it stands after the last sweep, so continuing needs
//! neither the first inputs, which an output may have replaced, nor `--init`.

use super::problem::{Problem, boundaries};
use super::snapshots;
use crate::common::Common;
use crate::failure::{Result, refuse};
use crate::outputs::{Files, has_extension};
use crate::sources::Value;
use crate::values::Dense;
use crate::words::quoted;
use isofold::{Array, Device, Layout, Solution};
use isofold_files::{Options, Source};
use std::path::{Path, PathBuf};

/// The version of the format. Raise it for any change that an older release would misread.
const VERSION: u64 = 1;
/// The keys of that version, of the count, and of the bytes of `--boundary`.
const VERSION_KEY: &str = "_version";
const SWEEPS: &str = "_sweeps";
const BOUNDARY: &str = "_boundary";
/// What the key of an array starts with if its name starts with `_`, so that it is not taken for another of these.
const ARRAY: &str = "_array_";
/// What the key of a plain number starts with. As a scalar array, it would widen the arrays that it meets.
const NUMBER: &str = "_number_";
/// The same for a temporary that is an output. It is there for the user, and is no source of the resumed run.
const TEMPORARY: &str = "_temporary_";

/// A file to continue from.
pub struct Checkpoint {
    path: PathBuf,
    file: Source,
    pub names: Vec<String>,
    pub sweeps: u64,
    /// The run's `--boundary`, if it had one.
    pub boundary: Option<String>,
}

impl Checkpoint {
    pub fn open(path: &Path) -> Result<Checkpoint> {
        let file = Source::open(path, &Options::default())?;
        let find =
            |key: &str| file.names().iter().any(|own| own == key).then(|| file.read(&[key])).transpose();
        let count = |key: &str| -> Result<Option<u64>> {
            Ok(find(key)?.and_then(|arrays| arrays[0].values().next()?.get()))
        };
        if let Some(version) = count(VERSION_KEY)?.filter(|&version| version > VERSION) {
            refuse!(
                "{}: this checkpoint has version {version}, and this release reads up to {VERSION}; upgrade isofold",
                path.display()
            );
        }
        let Some(sweeps) = count(SWEEPS)? else {
            refuse!("{}: this is no checkpoint, as it has no uint64 named `{SWEEPS}`", path.display());
        };
        let names = file.names().iter().filter_map(|key| source_of(key)).map(String::from).collect();
        let boundary = find(BOUNDARY)?.map(|arrays| String::from_utf8_lossy(arrays[0].bytes()).into_owned());
        if let Err(failure) = boundaries(boundary.as_deref()) {
            return Err(failure.about(format!("{}: `{BOUNDARY}`", path.display())));
        }
        Ok(Checkpoint { path: path.into(), file, names, sweeps, boundary })
    }

    pub fn value(&self, name: &str) -> Result<Value> {
        let Some(key) = self.file.names().iter().find(|key| source_of(key) == Some(name)) else {
            refuse!(
                "{}: the step assigns `{name}`, but this checkpoint has no such array",
                self.path.display()
            );
        };
        let array = self.file.read(&[key])?.remove(0);
        let number = array.values().next().filter(|_| key.starts_with(NUMBER));
        Ok(number.map_or(Value::Array(array), Value::Number))
    }
}

/// The name of the source that a key holds, if it holds one.
fn source_of(key: &str) -> Option<&str> {
    if key.starts_with('_') { key.strip_prefix(NUMBER).or(key.strip_prefix(ARRAY)) } else { Some(key) }
}

/// Where the checkpoint goes: to `--checkpoint`, or else beside the first output.
pub fn path(problem: &Problem) -> Result<PathBuf> {
    match &problem.args.checkpoint {
        Some(path) if has_extension(path.as_ref(), "npz") => Ok(path.into()),
        Some(path) => refuse!("--checkpoint {path}: the name must end in .npz"),
        None => {
            let first = problem.destinations.paths().next().unwrap_or(Path::new("isofold"));
            Ok(first.with_extension("resume.npz"))
        }
    }
}

/// `values` are the arguments that the loop started from.
pub fn write(path: &Path, problem: &Problem, values: &[Value], solution: &Solution) -> Result<()> {
    let host = Device::open("cpu")?;
    let count = |count: u64| Array::new(vec![count], &[]).map(Value::Computed);
    let mut members = vec![(SWEEPS.to_owned(), count(solution.iterations)?)];
    for (number, (name, first)) in problem.names.iter().zip(values).enumerate() {
        let value = match problem.stencil.assigns(number) {
            true => Value::computed(solution.get(number)?.clone(), matches!(first, Value::Number(_)))?,
            false if problem.stencil.uses(number) => first.clone(),
            false => continue,
        };
        let key = if name.starts_with('_') { format!("{ARRAY}{name}") } else { name.clone() };
        members.push(match value {
            Value::Number(number) => (format!("{NUMBER}{name}"), Value::Computed(host.upload(number)?)),
            _ if in_place(&value).is_some() => (key, value),
            _ => (key, Value::Computed(host.upload(value.arg()?)?)),
        });
    }
    for name in problem.results.iter().filter(|name| !problem.names.contains(name)) {
        members.push((format!("{TEMPORARY}{name}"), Value::Computed(solution.get(name)?.clone())));
    }
    if let Some(boundary) = &problem.args.boundary {
        members.push((BOUNDARY.into(), Value::Computed(boundary.as_bytes().to_vec().into())));
    }
    members.push((VERSION_KEY.into(), count(VERSION)?));
    let arrays =
        members.iter().map(|(key, value)| (key.as_str(), in_place(value).expect("the others are copied")));
    let mut files = Files::default();
    files.add_dense(path, &Vec::from_iter(arrays))?;
    files.commit()
}

/// An array's elements, if they lie as a file takes them.
fn in_place(value: &Value) -> Option<Dense<'_>> {
    match value {
        Value::Number(_) => None,
        Value::Computed(array) => Some(array.into()),
        Value::Array(stored) => {
            let layout = stored.layout();
            let is_plain = *layout == Layout::dense(layout.dtype, &layout.shape);
            is_plain.then(|| Dense::new(layout, &stored.bytes()[..layout.size() * layout.dtype.size()]))
        }
    }
}

/// The command that goes on from the checkpoint at `path`, which holds so many `sweeps`, up to `limit`.
pub fn command(path: &Path, problem: &Problem, common: &Common, sweeps: u64, limit: u64) -> String {
    let args = &problem.args;
    let lengths: Vec<String> = args.shape.iter().map(usize::to_string).collect();
    let options = [
        ("--resume", Some(path.display().to_string())),
        ("--until", args.until.clone()),
        ("--check-every", (args.check_every > 1).then(|| args.check_every.to_string())),
        ("--max-iter", Some(limit.to_string())),
        ("--boundary", args.boundary.clone()),
        ("--shape", (!lengths.is_empty()).then(|| lengths.join(","))),
        ("--plot", args.plot.as_ref().map(|path| path.display().to_string())),
        ("--snapshot", args.snapshot.as_deref().map(|pattern| snapshots::sequel(pattern, sweeps))),
        ("--snapshot-every", args.snapshot_every.map(|every| every.to_string())),
        ("--snapshot-of", args.snapshot_of.clone()),
        ("--checkpoint", args.checkpoint.clone()),
    ];
    let outputs = args.out.iter().map(|out| ("--out", Some(out.clone())));
    let program = crate::PROGRAM.get().map_or("isofold".into(), |name| name.to_string_lossy().into_owned());
    let mut words = vec![program, "iterate".into(), args.step.clone()];
    for (option, value) in options.into_iter().chain(outputs) {
        match value {
            Some(value) if value.starts_with('-') => words.push(format!("{option}={value}")),
            Some(value) => words.extend([option.into(), value]),
            None => {}
        }
    }
    words.extend(common.words());
    words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
}
