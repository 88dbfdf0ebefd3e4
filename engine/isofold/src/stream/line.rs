//! The line of jobs in flight. A feeder adds to its back, workers fill in the results in any order, and the consumer
//! takes from its front. Nobody runs the user's code while holding its lock.

use crate::Device;
use crate::error::{Error, Result};
use std::collections::VecDeque;
use std::iter::FusedIterator;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Builder};
use std::{fmt, io, mem};

/// As much as a main thread has, so that a job which runs there runs on a worker too.
const STACK_BYTES: usize = 8 << 20;

type Task<'s, R> = Box<dyn FnOnce(&Device) -> R + Send + 's>;

struct State<'s, R> {
    /// A place for each job in flight, oldest first, with its result or panic once it is over.
    places: VecDeque<Option<thread::Result<R>>>,
    /// The jobs that no worker has taken, with the numbers of their places.
    waiting: VecDeque<(u64, Task<'s, R>)>,
    /// The number of the first place.
    delivered: u64,
    /// Workers that are inside a job.
    busy: usize,
    /// No more jobs will be added.
    closed: bool,
}

struct Line<'s, R> {
    state: Mutex<State<'s, R>>,
    capacity: usize,
    wake_feeder: Condvar,
    wake_worker: Condvar,
    wake_consumer: Condvar,
}

impl<'s, R> Line<'s, R> {
    fn lock(&self) -> MutexGuard<'_, State<'s, R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn when(&self, wake: &Condvar, ready: impl Fn(&State<'s, R>) -> bool) -> MutexGuard<'_, State<'s, R>> {
        wake.wait_while(self.lock(), |state| !ready(state)).unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self, state: &mut State<'s, R>) {
        state.closed = true;
        [&self.wake_feeder, &self.wake_worker, &self.wake_consumer].into_iter().for_each(Condvar::notify_all);
    }

    /// Reads the source while there is room. A panic of the source becomes the last result.
    fn feed(&self, mut tasks: impl Iterator<Item = Task<'s, R>>) {
        let has_room = |state: &State<'s, R>| state.closed || state.places.len() < self.capacity;
        let outcome = panic::catch_unwind(AssertUnwindSafe(move || {
            while !self.when(&self.wake_feeder, has_room).closed {
                let Some(task) = tasks.next() else { return };
                let mut state = self.lock();
                if !state.closed {
                    let number = state.delivered + state.places.len() as u64;
                    state.places.push_back(None);
                    state.waiting.push_back((number, task));
                    self.wake_worker.notify_one();
                }
            }
        }));
        let mut state = self.lock();
        state.places.extend(outcome.err().map(|payload| Some(Err(payload))));
        self.close(&mut state);
    }

    fn serve(&self, device: &Device) {
        loop {
            let mut state = self.when(&self.wake_worker, |state| state.closed || !state.waiting.is_empty());
            let Some((number, task)) = state.waiting.pop_front() else { return };
            state.busy += 1;
            drop(state);

            let result = panic::catch_unwind(AssertUnwindSafe(|| task(device)));

            let mut state = self.lock();
            let place = (number - state.delivered) as usize;
            state.places[place] = Some(result);
            state.busy -= 1;
            if place == 0 || state.busy == 0 {
                self.wake_consumer.notify_one();
            }
        }
    }
}

/// The results of a [`Farm`](crate::Farm)'s jobs, in the order of the jobs, each as soon as it is ready.
///
/// If a job panics, so does the call of `next` that reaches it; later results can still be taken. Dropping the
/// stream stops it: that waits for the jobs that are running, and discards the rest.
#[must_use = "dropping a stream stops it"]
pub struct Stream<'s, R>(Arc<Line<'s, R>>);

impl<'s, R: Send + 's> Stream<'s, R> {
    /// Starts a worker for each device, and then the feeder.
    pub(super) fn start<J: Send + 's>(
        devices: Vec<Device>,
        capacity: usize,
        jobs: impl Iterator<Item = J> + Send + 's,
        work: impl Fn(&Device, J) -> R + Send + Sync + 's,
        spawn: impl Fn(Builder, Box<dyn FnOnce() + Send + 's>) -> io::Result<()>,
    ) -> Result<Self> {
        let state =
            State { places: VecDeque::new(), waiting: VecDeque::new(), delivered: 0, busy: 0, closed: false };
        let stream = Stream(Arc::new(Line {
            state: Mutex::new(state),
            capacity,
            wake_feeder: Condvar::new(),
            wake_worker: Condvar::new(),
            wake_consumer: Condvar::new(),
        }));
        let start = |name: String, body| {
            spawn(Builder::new().name(name.clone()).stack_size(STACK_BYTES), body)
                .map_err(|error| Error::device(format!("cannot start the thread of {name}: {error}")))
        };
        for (number, device) in devices.into_iter().enumerate() {
            let line = stream.0.clone();
            start(format!("worker {number}"), Box::new(move || line.serve(&device)))?;
        }
        let (line, work) = (stream.0.clone(), Arc::new(work));
        let tasks = jobs.map(move |job| -> Task<'s, R> {
            let work = work.clone();
            Box::new(move |device| work(device, job))
        });
        start("the source".into(), Box::new(move || line.feed(tasks)))?;
        Ok(stream)
    }
}

impl<R> Iterator for Stream<'_, R> {
    type Item = R;

    fn next(&mut self) -> Option<R> {
        let line = &*self.0;
        let mut state = line
            .when(&line.wake_consumer, |state| state.places.front().map_or(state.closed, Option::is_some));
        let result = state.places.pop_front()??;
        state.delivered += 1;
        drop(state);
        line.wake_feeder.notify_one();
        Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}

impl<R> FusedIterator for Stream<'_, R> {}

impl<R> Drop for Stream<'_, R> {
    fn drop(&mut self) {
        let line = &*self.0;
        let mut state = line.lock();
        line.close(&mut state);
        let waiting = mem::take(&mut state.waiting);
        drop(state);
        // A running job may be waiting for something that one of these holds.
        drop(waiting);
        // A source that blocks keeps the line alive, but need not keep the results.
        let results = mem::take(&mut line.when(&line.wake_consumer, |state| state.busy == 0).places);
        drop(results);
    }
}

impl<R> fmt::Debug for Stream<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.0.lock();
        write!(f, "Stream with {} delivered and {} in flight", state.delivered, state.places.len())
    }
}
