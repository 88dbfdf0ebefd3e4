//! The command's arguments go in; a stencil comes out, with the way from the sources to its arguments.

use super::Args;
use super::checkpoint::Checkpoint;
use super::init::{Draft, Init};
use super::snapshots::Subject;
use crate::destinations::Destinations;
use crate::failure::{Result, refuse};
use crate::monitor::Monitor;
use crate::sources::{Sources, Value};
use crate::words;
use isofold::{Boundary, Device, Stencil};

/// The library's name for a last statement that assigns nothing.
const RESULT: &str = "result";

/// All that is the same on every device and for every frame.
pub struct Problem {
    /// With the checkpoint's boundary, unless another is given.
    pub args: Args,
    pub stencil: Stencil,
    /// The stencil's arguments: the sources, and then what only `--init` or the checkpoint gives.
    pub names: Vec<String>,
    /// The stencil's results: the sources that it assigns, in the step's order, and then the kept temporaries.
    pub results: Vec<String>,
    pub destinations: Destinations,
    pub subject: Option<Subject>,
    pub resumed: Option<Checkpoint>,
    /// Whether a boundary is `valid`.
    pub shrinks: bool,
    init: Option<Init>,
    /// The arguments that the checkpoint gives.
    restored: Vec<usize>,
}

/// What the text of `--boundary` stands for.
pub fn boundaries(text: Option<&str>) -> Result<Vec<Boundary>> {
    let modes = text.into_iter().flat_map(|modes| modes.split(','));
    modes.map(|mode| Ok(mode.parse().map_err(isofold::Error::from)?)).collect()
}

/// One spelling for all those of the same boundaries, such as `wrap` and `Wrap/wrap,wrap`.
fn spelled(text: Option<&str>) -> String {
    let modes = Vec::from_iter(boundaries(text).iter().flatten().map(Boundary::to_string));
    match modes.first() {
        None => "fixed".into(),
        Some(first) if modes.iter().all(|mode| mode == first) => first.clone(),
        Some(_) => modes.join(","),
    }
}

impl Problem {
    pub fn new(args: &Args, sources: &[&str], resumed: Option<Checkpoint>) -> Result<Problem> {
        let (step, until) = (words::code(&args.step)?, args.until.as_deref().map(words::code).transpose()?);
        let draft = args.init.as_deref().map(|init| Draft::new(init, sources)).transpose()?;
        let mut names: Vec<String> = sources.iter().map(|&name| name.into()).collect();
        let mut add = |more: &[String]| {
            let new: Vec<String> = more.iter().filter(|name| !names.contains(name)).cloned().collect();
            names.extend(new);
            names.len()
        };
        let fresh = add(draft.as_ref().map_or(&[], |draft| &draft.assigned));
        add(resumed.as_ref().map_or(&[], |resumed| &resumed.names));
        let borrowed: Vec<&str> = names.iter().map(String::as_str).collect();

        let boundary = args.boundary.clone().or_else(|| resumed.as_ref()?.boundary.clone());
        let boundaries = boundaries(boundary.as_deref())?;
        let mut stencil = Stencil::parse(&step, until.as_deref(), &borrowed)?
            .with_boundaries(&boundaries)
            .with_check_every(args.check_every);
        if let Some(limit) = args.max_iter {
            stencil = stencil.with_max_iter(limit);
        }
        if !args.shape.is_empty() {
            stencil = stencil.with_shape(&args.shape);
        }

        let assigned = words::assigned(&step);
        let (mut results, mut temporaries): (Vec<String>, Vec<String>) =
            assigned.iter().cloned().partition(|name| names.contains(name));
        let destinations = Destinations::new(&args.out, &assigned)?;
        let subject = args.snapshot_of.as_deref().map(|code| Subject::new(code, &assigned)).transpose()?;
        if let Some(sweeps @ 2..) = args.max_iter.filter(|_| results.is_empty()) {
            let source = sources.first().unwrap_or(&"u");
            refuse!(
                "the step assigns to no source, so its {sweeps} sweeps would all be the same; write `{source} = ...`"
            );
        }
        // With no source to write, a bare file takes the last statement.
        let takes_last = results.is_empty() && destinations.has_bare();
        if takes_last
            && Stencil::parse(&step, None, &borrowed)?.keep(RESULT).is_ok()
            && !temporaries.contains(&RESULT.into())
        {
            temporaries.push(RESULT.into());
        }
        for name in &temporaries {
            let shown = subject.as_ref().is_some_and(|subject| subject.uses(name));
            if destinations.names(name) || shown || (takes_last && Some(name) == temporaries.last()) {
                stencil = stencil.keep(name)?;
                results.push(name.clone());
            }
        }

        // A checkpoint gives the state, and whatever else has no other source.
        let is_restored =
            |&number: &usize| stencil.assigns(number) || (number >= fresh && stencil.uses(number));
        let restored: Vec<usize> =
            (0..names.len()).filter(|_| resumed.is_some()).filter(is_restored).collect();
        let wanted = |number| stencil.uses(number) && !restored.contains(&number);
        let init = draft.map(|draft| draft.finish(sources, &borrowed, wanted)).transpose()?.flatten();
        let shrinks = boundaries.iter().any(|boundary| boundary.to_string().contains("valid"));
        if shrinks && (resumed.is_some() || args.checkpoint.is_some()) {
            refuse!("the boundary `valid` shrinks the grid, so such a run has no checkpoint");
        }
        Ok(Problem {
            args: Args { boundary, ..args.clone() },
            stencil,
            names,
            results,
            destinations,
            subject,
            resumed,
            shrinks,
            init,
            restored,
        })
    }

    /// Whether the source with this number is read.
    pub fn uses(&self, source: usize) -> bool {
        let replaced =
            self.init.iter().flat_map(|init| &init.targets).chain(&self.restored).any(|&at| at == source);
        (self.stencil.uses(source) && !replaced) || self.init.as_ref().is_some_and(|init| init.uses(source))
    }

    /// Whether the checkpoint gives the argument with this number.
    pub fn restores(&self, number: usize) -> bool {
        self.restored.contains(&number)
    }

    /// Warns of what was given and is at odds with the checkpoint.
    pub fn warn_of_resuming(&self, sources: &Sources, monitor: &Monitor) {
        let Some(resumed) = &self.resumed else { return };
        let [before, now] = [&resumed.boundary, &self.args.boundary].map(|text| spelled(text.as_deref()));
        if before != now {
            monitor.warn(&format!("the checkpoint's sweeps had the boundary {before}, and these have {now}"));
        }
        for number in (0..sources.names().len()).filter(|&number| self.restores(number)) {
            let (name, argument) = (&self.names[number], sources.argument(number));
            monitor.warn(&format!("`{name}` goes on from the checkpoint, and not from {argument}"));
        }
    }

    /// A value for each of the stencil's arguments, given one for each source.
    pub fn values(&self, device: &Device, mut values: Vec<Value>) -> Result<Vec<Value>> {
        let computed = self.init.as_ref().map(|init| init.run(device, &values)).transpose()?;
        values.resize(self.names.len(), Value::unused());
        for (&target, value) in
            self.init.iter().flat_map(|init| &init.targets).zip(computed.into_iter().flatten())
        {
            values[target] = value;
        }
        if let Some(resumed) = &self.resumed {
            for &number in &self.restored {
                values[number] = resumed.value(&self.names[number])?;
            }
        }
        Ok(values)
    }
}
