//! Keeps resident memory bounded. The sizes of the data go in; evictions of mapped pages come out.
//!
//! One touched element can map in anything from a page to 2 MB, so resident memory is measured and not predicted.
//! Workers check it whenever they report, and wait while it is trimmed. A watcher checks it between their reports,
//! which scattered reads and very many threads need.

use isofold_files::Evictor;
use std::fs::File;
use std::io::{Read, Seek};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

/// Pages are dropped when the process holds more bytes than this. Data that is smaller in all is never watched.
const CEILING: usize = 128 << 20;
/// The room left for mapped pages if other memory, such as a GPU driver's, nearly fills the ceiling.
const LEAST_ROOM: usize = 32 << 20;
/// Where resident memory cannot be measured, each check is taken to follow this many new bytes.
const GUESS: usize = 8 << 20;
const WATCH_EVERY: Duration = Duration::from_millis(1);

static DECLARED: AtomicUsize = AtomicUsize::new(0);
static TABLES: AtomicUsize = AtomicUsize::new(0);
static UNBOUNDED: AtomicBool = AtomicBool::new(false);
static GAUGE: OnceLock<Mutex<Gauge>> = OnceLock::new();

struct Gauge {
    status: Option<File>,
    guessed: usize,
    ceiling: usize,
}

impl Gauge {
    fn measure(&self) -> Option<usize> {
        let (mut status, mut text) = (self.status.as_ref()?, [0; 4096]);
        let len = status.rewind().and_then(|()| status.read(&mut text)).ok()?;
        let text = String::from_utf8_lossy(&text[..len]);
        let kib: usize = text.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
        Some(kib << 10)
    }
}

/// Counts bytes that may be mapped from a file. Once there are many, [`trim`] starts to act.
pub fn declare(bytes: usize) {
    if DECLARED.fetch_add(bytes, Relaxed).saturating_add(bytes) <= CEILING || UNBOUNDED.load(Relaxed) {
        return;
    }
    let gauge = Gauge { status: File::open("/proc/self/status").ok(), guessed: 0, ceiling: CEILING };
    if GAUGE.set(Mutex::new(gauge)).is_ok() {
        // If the system has no thread to spare, the workers' own checks remain.
        let _ = std::thread::Builder::new().spawn(|| {
            loop {
                std::thread::sleep(WATCH_EVERY);
                trim();
            }
        });
    }
}

/// Lets all that is declared from now on stay mapped, for work that reads its data over and over.
pub fn keep_all() {
    UNBOUNDED.store(true, Relaxed);
}

/// Undoes [`keep_all`], once that work is over.
pub fn bound() {
    UNBOUNDED.store(false, Relaxed);
}

/// Drops the mapped pages now. Those that are still in use come back.
pub fn release() {
    Evictor.evict();
}

/// Lets arrays of this many bytes stay mapped, on top of the ceiling. Gathers would otherwise map them over and over.
pub fn keep(bytes: u64) {
    TABLES.store(usize::try_from(bytes).unwrap_or(usize::MAX), Relaxed);
}

/// Drops the mapped pages if they have piled up. It is cheap otherwise.
pub fn trim() {
    let Some(gauge) = GAUGE.get() else { return };
    let mut gauge = gauge.lock().unwrap_or_else(PoisonError::into_inner);
    gauge.guessed = gauge.guessed.saturating_add(GUESS);
    if gauge.measure().unwrap_or(gauge.guessed) > gauge.ceiling.saturating_add(TABLES.load(Relaxed)) {
        Evictor.evict();
        gauge.guessed = 0;
        gauge.ceiling = CEILING.max(gauge.measure().unwrap_or(0) + LEAST_ROOM);
    }
}
