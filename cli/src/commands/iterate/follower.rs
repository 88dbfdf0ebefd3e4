//! What the command does between the legs of a loop: it checks the outputs, shows the progress, takes snapshots,
//! and stops on a signal.

use super::history::History;
use super::problem::Problem;
use super::snapshots::Snapshots;
use crate::failure::{Failure, Result, refuse};
use crate::interrupt;
use crate::monitor::Monitor;
use crate::outputs::Files;
use crate::ranks;
use crate::resident;
use crate::sources::Value;
use isofold::{Arg, DType, Device, Hooks, Iteration, Layout, Pace, Solution};
use std::ops::ControlFlow;
use std::time::Instant;

pub struct Follower<'a> {
    problem: &'a Problem,
    /// It is there for a run by itself, and not for a frame of a stream.
    monitor: Option<&'a Monitor>,
    pace: Pace,
    has_swept: bool,
    pub snapshots: Option<Snapshots<'a>>,
    pub history: History,
    pub explanation: Option<String>,
    pub limit: u64,
    /// When the compiling was over.
    pub started: Option<Instant>,
    /// What stopped the loop early. After the first sweep, the state is still worth saving.
    pub failure: Option<Failure>,
}

impl<'a> Follower<'a> {
    pub fn new(problem: &'a Problem, monitor: Option<&'a Monitor>) -> Follower<'a> {
        Follower {
            problem,
            monitor,
            pace: Pace::new(problem.args.check_every),
            has_swept: false,
            snapshots: None,
            history: History::default(),
            explanation: None,
            limit: 0,
            started: None,
            failure: None,
        }
    }

    /// Runs the loop from these arguments.
    pub fn solve(&mut self, device: &Device, values: &[Value]) -> Result<Solution> {
        let arguments: Vec<Arg> = values.iter().map(Value::arg).collect::<Result<_>>()?;
        let solution = self.problem.stencil.iterate_with(device, arguments, self);
        solution.map_err(|error| self.failure.take().unwrap_or_else(|| error.into()))
    }

    /// Fails if a file could not be written at the end.
    fn check_outputs(&self, iteration: &Iteration) -> Result<()> {
        let Problem { args, results, destinations, .. } = self.problem;
        let layouts: Vec<Layout> =
            results.iter().map(|name| iteration.layout(name)).collect::<isofold::Result<_>>()?;
        let mut files = Files::default();
        for (path, share) in destinations.deal(results, |at| layouts[at].shape.is_empty())? {
            files.create(&path, share.iter().map(|&at| (results[at].as_str(), &layouts[at])))?;
        }
        if args.checkpoint.is_some() {
            let count = Layout::dense(DType::U64, &[]);
            files.create(&super::checkpoint::path(self.problem)?, [("sweeps", &count)].into_iter())?;
        }
        if args.plot.is_some() && iteration.labels().is_empty() {
            refuse!(
                "--plot has nothing to draw; give --until a comparison, or end the step with a value, like sum(u)"
            );
        }
        Ok(())
    }

    fn begin(&mut self, iteration: &mut Iteration) -> Result<()> {
        self.limit = iteration.limit();
        if let Some(resumed) = &self.problem.resumed {
            if resumed.sweeps > self.limit {
                refuse!(
                    "the checkpoint is at sweep {}, past the limit of {}; raise --max-iter",
                    resumed.sweeps,
                    self.limit
                );
            }
            iteration.resume_at(resumed.sweeps);
        }
        if let Some(monitor) = self.monitor {
            if ranks::is_first() {
                self.check_outputs(iteration)?;
            }
            interrupt::catch();
            self.snapshots.as_mut().map_or(Ok(()), |snapshots| snapshots.start(iteration))?;
            monitor.begin(&iteration.device(), Some(self.limit - iteration.count()));
        }
        self.started = Some(Instant::now());
        Ok(())
    }

    fn show(&self, monitor: &Monitor, iteration: &Iteration) {
        let first = self.problem.resumed.as_ref().map_or(0, |resumed| resumed.sweeps);
        monitor.reach(iteration.count() - first, || {
            let residual =
                iteration.residual().map(|residual| format!(", residual {:.3e}", residual.to_f64()));
            format!("{}, sweep {}{}", iteration.device(), iteration.count(), residual.unwrap_or_default())
        });
    }
}

impl Hooks for Follower<'_> {
    fn interval(&mut self, count: u64) -> u64 {
        let due =
            self.snapshots.as_ref().map_or(u64::MAX, |snapshots| snapshots.every - count % snapshots.every);
        self.pace.next(count).min(due)
    }

    fn start(&mut self, iteration: &mut Iteration) -> isofold::Result<()> {
        self.begin(iteration).map_err(|failure| isofold::Error::stopped(self.failure.insert(failure)))
    }

    fn before(&mut self, iteration: &mut Iteration) -> isofold::Result<()> {
        self.pace.begin(iteration.count());
        Ok(())
    }

    fn after(&mut self, iteration: &mut Iteration) -> isofold::Result<ControlFlow<()>> {
        let count = iteration.count();
        self.pace.end(count);
        // No later leg reads the files that the state started from.
        if !std::mem::replace(&mut self.has_swept, true) && self.monitor.is_some() {
            resident::release();
        }
        if self.problem.args.explain && self.explanation.is_none() {
            self.explanation = Some(iteration.explain());
        }
        if self.problem.args.plot.is_some() {
            self.history.record(iteration);
        }
        if let Some(snapshots) =
            self.snapshots.as_mut().filter(|snapshots| count.is_multiple_of(snapshots.every))
        {
            self.failure = snapshots.take(iteration).err();
        }
        self.monitor.inspect(|monitor| self.show(monitor, iteration));
        let stops = count < self.limit && (self.failure.is_some() || interrupt::caught().is_some());
        Ok(if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}
