//! A running loop goes in; numbered files, or the frames of a video, come out.

use super::problem::Problem;
use crate::failure::{Failure, Result, refuse};
use crate::guard;
use crate::outputs::{Files, has_extension, keys, make_folder_for};
use crate::ranks;
use crate::sources::{Sources, Value};
use crate::values::Dense;
use crate::words;
use isofold::{Arg, Array, Device, Iteration, Kernel, Layout};
use isofold_files::VideoWriter;
use std::path::{Path, PathBuf};

/// The fewest digits of a snapshot's number.
const DIGITS: usize = 6;

/// `--snapshot-of`: an expression in the names that the step assigns.
pub struct Subject {
    kernel: Kernel,
    names: Vec<String>,
}

fn blame(error: isofold::Error) -> Failure {
    Failure::from(error).about("--snapshot-of")
}

impl Subject {
    pub fn new(argument: &str, assigned: &[String]) -> Result<Subject> {
        let names: Vec<&str> = assigned.iter().map(String::as_str).collect();
        let kernel = Kernel::parse(&words::code(argument)?, &names).map_err(blame)?;
        Ok(Subject { kernel, names: assigned.to_vec() })
    }

    pub fn uses(&self, name: &str) -> bool {
        self.names.iter().position(|own| own == name).is_some_and(|number| self.kernel.uses(number))
    }

    fn compute(&self, host: &Device, iteration: &mut Iteration) -> Result<Vec<(String, Array)>> {
        let value = |(number, name): (usize, &String)| match self.kernel.uses(number) {
            true => Ok(Value::Computed(iteration.get(name)?)),
            false => Ok(Value::unused()),
        };
        let values: Vec<Value> = self.names.iter().enumerate().map(value).collect::<Result<_>>()?;
        if !ranks::is_first() {
            return Ok(vec![]);
        }
        let arguments: Vec<Arg> = values.iter().map(Value::arg).collect::<Result<_>>()?;
        let job = self.kernel.prepare(host, arguments).map_err(blame)?;
        Ok(keys(job.labels()).into_iter().zip(job.run::<Vec<Array>>().map_err(blame)?).collect())
    }
}

pub struct Snapshots<'a> {
    problem: &'a Problem,
    pattern: &'a str,
    /// The files that no snapshot may replace.
    inputs: Vec<PathBuf>,
    pub every: u64,
    host: Device,
    video: Option<VideoWriter>,
    taken: bool,
}

impl<'a> Snapshots<'a> {
    pub fn new(
        problem: &'a Problem,
        sources: &Sources,
        pattern: &'a str,
        host: Device,
    ) -> Result<Snapshots<'a>> {
        let inputs = sources.paths().map(PathBuf::from).chain(problem.args.resume.clone()).collect();
        let video =
            (is_video(pattern) && ranks::is_first()).then(|| VideoWriter::create(pattern)).transpose()?;
        Ok(Snapshots {
            problem,
            pattern,
            inputs,
            every: problem.args.snapshot_every.unwrap_or(1),
            host,
            video,
            taken: false,
        })
    }

    /// Every result for an npz, and the first array for any other file.
    fn names(&self, iteration: &Iteration) -> Vec<&'a String> {
        let mut names: Vec<&String> = self.problem.results.iter().collect();
        if !has_extension(self.pattern.as_ref(), "npz") {
            names.sort_by_key(|&name| iteration.layout(name).is_ok_and(|layout| layout.shape.is_empty()));
            names.truncate(1);
        }
        names
    }

    /// The subject, or else those results.
    fn arrays(&self, iteration: &mut Iteration) -> Result<Vec<(String, Array)>> {
        if let Some(subject) = &self.problem.subject {
            return subject.compute(&self.host, iteration);
        }
        self.names(iteration).into_iter().map(|name| Ok((name.clone(), iteration.get(name)?))).collect()
    }

    /// Takes the snapshot of the first state. A resumed run has that already, and only checks that it could.
    pub fn start(&mut self, iteration: &mut Iteration) -> Result<()> {
        self.spare_inputs(iteration)?;
        if iteration.count() == 0 {
            return self.take(iteration);
        }
        let arrays = self.arrays(iteration)?;
        if self.video.is_none() && ranks::is_first() {
            let layouts: Vec<_> =
                arrays.iter().map(|(_, array)| Layout::dense(array.dtype(), array.shape())).collect();
            let keys = arrays.iter().map(|(key, _)| key.as_str());
            let path = self.name(iteration.count());
            make_folder_for(&path)?;
            Files::default().create(&path, keys.zip(&layouts))?;
        }
        Ok(())
    }

    pub fn take(&mut self, iteration: &mut Iteration) -> Result<()> {
        let Problem { args, subject, shrinks, .. } = self.problem;
        if self.video.is_none() && subject.is_none() && !shrinks && !args.ranks.mpi {
            return self.take_in_place(iteration);
        }
        let arrays = self.arrays(iteration)?;
        self.taken = true;
        match (&mut self.video, &arrays[..]) {
            _ if !ranks::is_first() => Ok(()),
            (Some(video), [(_, array)]) => Ok(video.write(Dense::from(array).plane())?),
            (Some(_), _) => refuse!("{}: a frame is one array, not {}", self.pattern, arrays.len()),
            (None, _) => {
                let mut files = Files::default();
                files.add(&self.path(iteration.count())?, &arrays)?;
                files.commit()
            }
        }
    }

    /// Results that have their last shapes, and that no other rank has part of, go straight into the file.
    fn take_in_place(&self, iteration: &mut Iteration) -> Result<()> {
        let (names, mut files) = (self.names(iteration), Files::default());
        let layouts: Vec<Layout> =
            names.iter().map(|&name| iteration.layout(name)).collect::<isofold::Result<_>>()?;
        let keys = names.iter().map(|name| name.as_str());
        let output = files.create(&self.path(iteration.count())?, keys.zip(&layouts))?;
        for (buffer, name) in output.buffers().into_iter().zip(names) {
            iteration.get_into(name, buffer)?;
        }
        files.commit()
    }

    /// Fails now if a snapshot that is due would replace an input. Only a number in the input's path can be its.
    fn spare_inputs(&self, iteration: &Iteration) -> Result<()> {
        let sweeps = iteration.count() + u64::from(iteration.count() > 0)..=iteration.limit();
        let is_due = |number: &u64| sweeps.contains(number) && number.is_multiple_of(self.every);
        for input in self.inputs.iter().filter(|_| !is_video(self.pattern)) {
            let text = format!("{} {}", input.display(), guard::identity(input).display());
            let pieces = (0..text.len()).flat_map(|at| (DIGITS..=20).map(move |len| at..at + len));
            let numbers = pieces.filter_map(|piece| text.get(piece)?.parse().ok());
            numbers.filter(is_due).try_for_each(|number| guard::spare(&self.name(number), [input]))?;
        }
        Ok(())
    }

    /// The file of the snapshot after so many sweeps.
    fn name(&self, sweeps: u64) -> PathBuf {
        let number = format!("{sweeps:0DIGITS$}");
        match self.pattern.contains("{}") {
            true => self.pattern.replace("{}", &number).into(),
            false => with_suffix(self.pattern, &format!("-{number}")),
        }
    }

    /// The same, ready to be written. It may still be a link to an input.
    fn path(&self, sweeps: u64) -> Result<PathBuf> {
        let path = self.name(sweeps);
        guard::spare(&path, &self.inputs)?;
        make_folder_for(&path)?;
        Ok(path)
    }

    /// Puts a video in place, unless no snapshot was due.
    pub fn commit(self) -> Result<()> {
        Ok(self.video.filter(|_| self.taken).map_or(Ok(()), VideoWriter::commit)?)
    }
}

fn is_video(pattern: &str) -> bool {
    pattern == "-" || has_extension(pattern.as_ref(), "y4m")
}

fn with_suffix(path: &str, suffix: &str) -> PathBuf {
    let extension = Path::new(path).extension().map_or(0, |extension| extension.len() + 1);
    let (stem, extension) = path.split_at(path.trim_end_matches('/').len() - extension);
    format!("{stem}{suffix}{extension}").into()
}

/// The `--snapshot` of a run that goes on after so many sweeps. It must not replace the earlier run's video.
pub fn sequel(pattern: &str, sweeps: u64) -> String {
    match has_extension(pattern.as_ref(), "y4m") {
        true => with_suffix(pattern, &format!("-after-{sweeps}")).display().to_string(),
        false => pattern.into(),
    }
}
