//! SOURCE arguments go in; the names that they bind come out, and then the values of those that are used.

mod changes;
mod spec;

pub use changes::Watch;
pub use spec::is_identifier;

use crate::common::Common;
use crate::failure::{Failure, Result, refuse};
use crate::monitor::Monitor;
use crate::resident;
use isofold::{Arg, Array, DType, Kernel, Ranks, Scalar, View};
use isofold_files::{Decimal, Delimiter, Frames, Input, Options, Share, Source, Stored};
use spec::Spec;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

/// The arguments of any command that binds names to data.
#[derive(Clone, clap::Args)]
pub struct SourceArgs {
    /// x=a.npy, x=a.npz:key, x=a.csv:column, x=a.parquet:column, x=a.h5:/group/data, x=1.5, or a bare file, which
    /// binds every name in it; - is standard input. x=FOLDER of images and x=a.y4m are streams, whose frames are
    /// taken one by one
    #[arg(value_name = "SOURCE", value_hint = clap::ValueHint::AnyPath)]
    sources: Vec<String>,
    /// What separates cells: comma, semicolon, tab, pipe or blanks
    #[arg(long, help_heading = TABLES)]
    delimiter: Option<Delimiter>,
    /// The decimal mark: point or comma
    #[arg(long, value_name = "MARK", help_heading = TABLES)]
    decimal: Option<Decimal>,
    /// The line of the column names, counted from 1, or 0 for none
    #[arg(long, value_name = "ROW", help_heading = TABLES)]
    header: Option<usize>,
}

const TABLES: &str = "Reading CSV (each is detected unless it is given)";

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Number(Scalar),
    /// The array at a position in a file, or else the one that the whole file stands for.
    File {
        file: usize,
        position: Option<usize>,
    },
}

struct Binding<'a> {
    name: String,
    origin: Origin,
    /// The argument that it comes from.
    text: &'a str,
    /// Whether the user chose the name, which then hides one that a bare file brings.
    explicit: bool,
    /// Another argument with as good a claim to the name.
    rival: Option<&'a str>,
}

struct File<'a> {
    path: &'a str,
    absolute: PathBuf,
    input: Input,
}

/// A folder or a video among the sources.
pub struct Stream {
    pub path: String,
    pub frames: Frames,
    /// The numbers of the names that each of its frames is bound to.
    pub sources: Vec<usize>,
}

/// Open files, and the names that the arguments bind. No table has been parsed yet.
#[derive(Default)]
pub struct Sources<'a> {
    files: Vec<File<'a>>,
    bindings: Vec<Binding<'a>>,
    by_name: HashMap<String, usize>,
    ranks: Option<Ranks>,
}

/// What a name stands for.
#[derive(Clone)]
pub enum Value {
    Number(Scalar),
    Array(Stored),
    Computed(Array),
}

impl SourceArgs {
    /// Opens each file once, however many arguments name it.
    pub fn open(&self, common: &Common) -> Result<Sources<'_>> {
        let SourceArgs { delimiter, decimal, header, .. } = *self;
        let options = Options { delimiter, decimal, header, threads: common.threads };
        // A slip in the last argument is reported before a long pipe is read for the first.
        let specs: Vec<Spec> = self.sources.iter().map(|text| spec::parse(text)).collect::<Result<_>>()?;
        let mut sources = Sources { ranks: common.ranks.clone(), ..Sources::default() };
        for (text, spec) in self.sources.iter().zip(specs) {
            match spec {
                Spec::Number { name, value } => sources.bind(name, Origin::Number(value), text, true),
                Spec::File { name, path, key } => {
                    let file = sources.file(path, &options)?;
                    let Input::Arrays(source) = &sources.files[file].input else {
                        let (Some(name), None) = (name, key) else {
                            refuse!("{text}: a folder or a video is a stream, and is bound as in u={path}");
                        };
                        sources.bind(name, Origin::File { file, position: None }, text, true);
                        continue;
                    };
                    let position = key.map(|key| source.find(key)).transpose()?;
                    let own = |at: usize| (source.names()[at].clone(), Some(at));
                    let arrays = match (name, position) {
                        (Some(name), _) => vec![(name.to_owned(), position)],
                        (None, Some(position)) => vec![own(position)],
                        (None, None) => (0..source.names().len()).map(own).collect(),
                    };
                    for (bound, position) in arrays {
                        sources.bind(&bound, Origin::File { file, position }, text, name.or(key).is_some());
                    }
                }
            }
        }
        Ok(sources)
    }
}

impl<'a> Sources<'a> {
    fn file(&mut self, path: &'a str, options: &Options) -> Result<usize> {
        let absolute = std::path::absolute(path).ok().filter(|_| path != "-").unwrap_or_else(|| path.into());
        if let Some(file) = self.files.iter().position(|other| other.absolute == absolute) {
            return Ok(file);
        }
        crate::ranks::check_input(path)?;
        changes::note(path);
        self.files.push(File { path, absolute, input: Input::open(path, options)? });
        Ok(self.files.len() - 1)
    }

    fn bind(&mut self, name: &str, origin: Origin, text: &'a str, explicit: bool) {
        let binding = Binding { name: name.to_owned(), origin, text, explicit, rival: None };
        match self.by_name.get(name).map(|&number| &mut self.bindings[number]) {
            Some(earlier) if explicit && !earlier.explicit => *earlier = binding,
            Some(earlier) if explicit == earlier.explicit && origin != earlier.origin => {
                earlier.rival = Some(text)
            }
            Some(_) => {}
            None => {
                self.by_name.insert(name.to_owned(), self.bindings.len());
                self.bindings.push(binding);
            }
        }
    }

    /// Lets `text` spell a name that a file brings in another letter case, where only one name fits. A constant
    /// keeps its meaning, so `e` beside a column `E` only brings a warning.
    pub fn forgive_case(&mut self, text: &str, monitor: &Monitor) {
        let mut folded: HashMap<String, Option<usize>> = HashMap::new();
        for (number, binding) in self.bindings.iter().enumerate() {
            let only = (!binding.explicit).then_some(number);
            folded.entry(binding.name.to_lowercase()).and_modify(|other| *other = None).or_insert(only);
        }
        for word in text.split(|c: char| !c.is_alphanumeric() && c != '_').collect::<BTreeSet<_>>() {
            match folded.get(&word.to_lowercase()).filter(|_| !self.by_name.contains_key(word)) {
                Some(&Some(number)) if Kernel::parse(word, &[]).is_ok() => {
                    let Binding { name, text, .. } = &self.bindings[number];
                    monitor.warn(&format!("`{word}` is the constant, and not `{name}` of {text}"));
                }
                Some(&Some(number)) => {
                    self.by_name.insert(word.to_owned(), self.bindings.len());
                    self.bindings.push(Binding { name: word.to_owned(), ..self.bindings[number] });
                }
                _ => {}
            }
        }
    }

    /// Every name, once.
    pub fn names(&self) -> Vec<&str> {
        self.bindings.iter().map(|binding| binding.name.as_str()).collect()
    }

    /// The argument that binds the name with this number.
    pub fn argument(&self, number: usize) -> &str {
        self.bindings[number].text
    }

    /// The path of each file.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| if file.path == "-" { "/dev/stdin" } else { file.path })
    }

    /// Warns of each argument none of whose names is `used`. It may have been meant as an option, like `axis=0`.
    pub fn warn_of_unused(&self, used: impl Fn(usize) -> bool, monitor: &Monitor) {
        let numbers = (0..self.bindings.len()).filter(|&number| used(number));
        let mut settled: BTreeSet<&str> = numbers.map(|number| self.bindings[number].text).collect();
        for Binding { name, text, explicit, .. } in &self.bindings {
            if settled.insert(text) {
                let names = if *explicit { format!("`{name}`") } else { "any name in it".into() };
                monitor.warn(&format!("{text} has no effect, as the code does not read {names}"));
            }
        }
    }

    /// A value for each of [`names`](Self::names). Only the arrays that are `used` are read, all those of a file
    /// together; a number stands in for each of the others, and for each stream. Under `--mpi`, each rank unpacks
    /// only its share of an array, where the format allows.
    pub fn load(&self, used: impl Fn(usize) -> bool, monitor: &Monitor) -> Result<Vec<Value>> {
        monitor.begin("reading", None);
        self.load_among(self.ranks.as_ref(), used, |array| {
            resident::declare(array.bytes().len());
            array.warning().into_iter().for_each(|warning| monitor.warn(warning));
        })
    }

    /// Loads the values once more, each of them whole, on this rank alone.
    pub fn load_whole(&self, used: impl Fn(usize) -> bool) -> Result<Vec<Value>> {
        self.load_among(None, used, |_| {})
    }

    fn load_among(
        &self,
        ranks: Option<&Ranks>,
        used: impl Fn(usize) -> bool,
        note: impl Fn(&Stored),
    ) -> Result<Vec<Value>> {
        let used: Vec<bool> = (0..self.bindings.len()).map(used).collect();
        let mut wanted = vec![BTreeSet::new(); self.files.len()];
        for (Binding { name, origin, text, rival, .. }, _) in
            self.bindings.iter().zip(&used).filter(|(_, used)| **used)
        {
            if let Some(rival) = rival {
                refuse!(
                    "`{name}` is bound twice, by {text} and by {rival}; give it one source, as in {name}=FILE:{name}"
                );
            }
            if let Origin::File { file, position } = *origin {
                wanted[file].insert(position);
            }
        }
        let arrays = self.files.iter().zip(wanted).map(|(file, wanted)| match &file.input {
            Input::Arrays(source) => {
                read(source, &wanted, ranks).inspect(|arrays| arrays.values().for_each(&note))
            }
            Input::Frames(_) => Ok(BTreeMap::new()),
        });
        let arrays: Vec<_> = arrays.collect::<Result<_>>()?;
        let value = |(binding, used): (&Binding, bool)| match binding.origin {
            Origin::Number(number) => Value::Number(number),
            Origin::File { file, position } if used => {
                arrays[file].get(&position).cloned().map_or_else(Value::unused, Value::Array)
            }
            Origin::File { .. } => Value::unused(),
        };
        Ok(self.bindings.iter().zip(used).map(value).collect())
    }

    /// Whether any of the `used` names is bound to a stream.
    pub fn has_stream(&self, used: impl Fn(usize) -> bool) -> bool {
        self.bindings.iter().enumerate().any(|(number, binding)| match binding.origin {
            Origin::File { file, .. } => matches!(self.files[file].input, Input::Frames(_)) && used(number),
            Origin::Number(_) => false,
        })
    }

    /// The streams that the `used` names are bound to.
    pub fn into_streams(self, used: impl Fn(usize) -> bool) -> Vec<Stream> {
        let stream = |(file, File { path, input, .. }): (usize, File)| {
            let Input::Frames(frames) = input else { return None };
            let is_bound =
                |&number: &usize| self.bindings[number].origin == Origin::File { file, position: None };
            let sources: Vec<usize> =
                (0..self.bindings.len()).filter(is_bound).filter(|&at| used(at)).collect();
            (!sources.is_empty()).then(|| Stream { path: path.into(), frames, sources })
        };
        self.files.into_iter().enumerate().filter_map(stream).collect()
    }
}

fn read(
    source: &Source,
    wanted: &BTreeSet<Option<usize>>,
    ranks: Option<&Ranks>,
) -> Result<BTreeMap<Option<usize>, Stored>> {
    let heard = Cell::new(None);
    let gather = |words: &[u64]| match ranks {
        Some(ranks) => ranks.gather(words).map_err(|error| heard.set(Some(error))).ok(),
        None => Some(vec![words.to_vec()]),
    };
    let share = Share::new(ranks.map_or(0, Ranks::rank), ranks.map_or(1, Ranks::size), &gather);
    let blame = |own: isofold_files::Error| heard.take().map_or_else(|| own.into(), Failure::from);
    let only = wanted.contains(&None).then(|| source.read_only_share(share)).transpose().map_err(blame)?;
    let names: Vec<&String> = wanted.iter().flatten().map(|&position| &source.names()[position]).collect();
    let arrays = only.into_iter().chain(source.read_share(&names, share).map_err(blame)?);
    Ok(wanted.iter().copied().zip(arrays).collect())
}

impl Value {
    /// What stands in for a value that is not used.
    pub fn unused() -> Value {
        Value::Number(Scalar::new(false))
    }

    /// A result as a source. If it is `plain`, a scalar of a type that numbers have becomes a number again.
    pub fn computed(array: Array, plain: bool) -> Result<Value> {
        let is_number = matches!(array.dtype(), DType::Bool | DType::I64 | DType::U64 | DType::F64);
        Ok(match plain && is_number && array.shape().is_empty() {
            true => Value::Number(array.item()?),
            false => Value::Computed(array),
        })
    }

    /// A number takes the type of the array that it meets, as a literal does.
    pub fn arg(&self) -> Result<Arg<'_>> {
        Ok(match self {
            Value::Array(array) => {
                let view = View::from_bytes(array.bytes(), array.layout().clone())?;
                if array.is_share() { view.into() } else { Arg::whole(view) }
            }
            Value::Computed(array) => array.into(),
            Value::Number(number) => (number.get::<bool>().map(Arg::from))
                .or(number.get::<i64>().map(Arg::from))
                .or(number.get::<u64>().map(Arg::from))
                .unwrap_or(number.to_f64().into()),
        })
    }
}
