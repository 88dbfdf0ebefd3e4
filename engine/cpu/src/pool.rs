//! The process's threads. A closure goes in, and runs on its caller and on whichever threads are free.
//!
//! A caller never waits for a thread to wake, only for those that have joined in. So sharing work costs little
//! even when the threads are asleep or busy, and callers may be concurrent or nested.

#![allow(unsafe_code)]

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{mem, process, ptr};

/// How long a thread looks out for something before it sleeps: a few times the cost of waking it.
const SPIN: Duration = Duration::from_micros(100);

/// The threads that are looking out for work. It is only a hint, and may stay too high in a child of `fork`.
static WATCHING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static NUMBER: Cell<usize> = const { Cell::new(0) };
}

type Work<'a> = dyn Fn() + Sync + 'a;

struct Job {
    /// Valid while the job is listed or `inside` is above 0.
    work: &'static Work<'static>,
    /// The pool's threads that are running `work`. It rises only under the pool's lock.
    inside: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    caller: Thread,
}

#[derive(Default)]
struct State {
    /// Each job that wants threads, and how many more.
    jobs: Vec<(Arc<Job>, usize)>,
    threads: usize,
    /// The most threads that have been wanted at once. Only a single job can ask for more than the cores allow.
    limit: usize,
    /// Threads that are running a job.
    busy: usize,
    /// Threads that wait on `Pool::wake`.
    asleep: usize,
}

#[derive(Default)]
struct Pool {
    process: u32,
    state: Mutex<State>,
    wake: Condvar,
    /// How many jobs have ever been listed. Threads watch it without taking the lock.
    listed: AtomicUsize,
}

/// Locks a mutex whose data stays usable after a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The cores that this process may use.
pub(crate) fn cores() -> usize {
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Ordering::Relaxed) == 0 {
        CORES.store(thread::available_parallelism().map_or(1, usize::from), Ordering::Relaxed);
    }
    CORES.load(Ordering::Relaxed)
}

/// How many threads would share work at once, without being woken. The caller is one.
pub(crate) fn awake() -> usize {
    WATCHING.load(Ordering::Relaxed) + 1
}

/// This thread's number: from 1 in the pool, and 0 outside it. Work that goes by it finds its data in cache again.
pub(crate) fn number() -> usize {
    NUMBER.get()
}

/// Runs `work` on this thread and on up to `threads - 1` others. When any call of it returns, nothing may be left
/// for later calls to do. A panic in any of them is passed on.
pub(crate) fn share(threads: usize, work: &Work<'_>) {
    if threads <= 1 {
        return work();
    }
    // SAFETY: only the lifetime changes. Other threads call `work` only while they are counted in `inside`, and
    // `Listing`, which is dropped before this function returns or unwinds, waits until none is or can be.
    let erased = unsafe { mem::transmute::<&Work<'_>, &'static Work<'static>>(work) };
    let job =
        Job { work: erased, inside: AtomicUsize::new(0), panic: Mutex::new(None), caller: thread::current() };
    let job = Arc::new(job);
    let listing = Listing { pool: Pool::current(), job: &job };
    listing.pool.list(job.clone(), threads - 1);
    work();
    drop(listing);
    if let Some(payload) = lock(&job.panic).take() {
        panic::resume_unwind(payload);
    }
}

/// Withdraws a job, and waits for the threads that have joined it.
struct Listing<'a> {
    pool: &'static Pool,
    job: &'a Arc<Job>,
}

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        self.pool.state().jobs.retain(|(job, _)| !Arc::ptr_eq(job, self.job));
        let over = || self.job.inside.load(Ordering::Acquire) == 0;
        spin_until(over);
        while !over() {
            thread::park();
        }
    }
}

fn spin_until(done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < SPIN {
        for _ in 0..64 {
            if done() {
                return;
            }
            std::hint::spin_loop();
        }
        // The thread that is waited for may need this very core.
        thread::yield_now();
    }
}

impl Pool {
    /// The pool of this process. A child of `fork` has none of its parent's threads, and may find the parent's
    /// lock held, so it starts a pool of its own.
    fn current() -> &'static Pool {
        static CURRENT: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());
        let process = process::id();
        loop {
            let seen = CURRENT.load(Ordering::Acquire);
            // SAFETY: the pointer is null, or came from the leaked box below.
            if let Some(pool) = unsafe { seen.as_ref() }.filter(|pool| pool.process == process) {
                return pool;
            }
            let fresh = Box::into_raw(Box::new(Pool { process, ..Pool::default() }));
            // If another thread won, its pool serves as well.
            let _ = CURRENT.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire);
        }
    }

    /// All the threads want this lock at once, and for much less time than it would take to put one to sleep.
    fn state(&self) -> MutexGuard<'_, State> {
        for _ in 0..200 {
            if let Ok(state) = self.state.try_lock() {
                return state;
            }
            (0..4).for_each(|_| std::hint::spin_loop());
        }
        lock(&self.state)
    }

    fn list(&'static self, job: Arc<Job>, seats: usize) {
        let mut state = self.state();
        state.jobs.push((job, seats));
        let wanted = state.busy + state.jobs.iter().map(|(_, seats)| seats).sum::<usize>();
        state.limit = state.limit.max(seats).max(wanted.min(cores() - 1));
        self.listed.fetch_add(1, Ordering::Release);
        self.recruit(state, 1);
    }

    /// Wakes or starts up to `most` threads, if those that are looking for work are too few. Each recruits others
    /// in turn, which spares the caller all but one system call.
    fn recruit(&'static self, mut state: MutexGuard<'_, State>, most: usize) {
        let seats: usize = state.jobs.iter().map(|(_, seats)| seats).sum();
        let wanted = seats.saturating_sub(state.threads - state.busy - state.asleep).min(most);
        let woken = wanted.min(state.asleep);
        let started = (wanted - woken).min(state.limit - state.threads);
        state.threads += started;
        let numbers = state.threads + 1 - started..=state.threads;
        drop(state);
        (0..woken).for_each(|_| self.wake.notify_one());
        for number in numbers {
            // Without another thread the work is only slower.
            if thread::Builder::new().name("isofold".into()).spawn(move || self.serve(number)).is_err() {
                lock(&self.state).threads -= 1;
            }
        }
    }

    fn serve(&'static self, number: usize) {
        NUMBER.set(number);
        let mut state = self.state();
        loop {
            if let Some(job) = state.take_seat() {
                self.recruit(state, 2);
                if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(job.work)) {
                    *lock(&job.panic) = Some(payload);
                }
                state = self.state();
                state.busy -= 1;
                // Nothing is left of this job for anyone.
                state.jobs.retain(|(listed, _)| !Arc::ptr_eq(listed, &job));
                if job.inside.fetch_sub(1, Ordering::Release) == 1 {
                    job.caller.unpark();
                }
                continue;
            }
            let seen = self.listed.load(Ordering::Relaxed);
            drop(state);
            WATCHING.fetch_add(1, Ordering::Relaxed);
            spin_until(|| self.listed.load(Ordering::Relaxed) != seen);
            WATCHING.fetch_sub(1, Ordering::Relaxed);
            state = self.state();
            if self.listed.load(Ordering::Relaxed) == seen {
                state.asleep += 1;
                state = self.wake.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.asleep -= 1;
            }
        }
    }
}

impl State {
    fn take_seat(&mut self) -> Option<Arc<Job>> {
        let (job, seats) = self.jobs.iter_mut().find(|(_, seats)| *seats > 0)?;
        *seats -= 1;
        job.inside.fetch_add(1, Ordering::Relaxed);
        self.busy += 1;
        Some(job.clone())
    }
}
