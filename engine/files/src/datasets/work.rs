//! Pieces to unpack go in, and are shared among threads; the failure of the earliest comes out.

use super::printable;
use crate::error::{Error, Result};
use std::cell::Cell;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// The heap that all the pieces in hand may take, unless a single one needs more.
const IN_HAND: usize = 64 << 20;
/// A piece may be held packed, unpacked, and reordered.
const COPIES: usize = 3;
/// Less than this is unpacked sooner than a thread starts.
const WORTH_A_THREAD: usize = 1 << 20;

/// Runs `job` on each of `pieces`, none of which unpacks to more than `largest` bytes.
pub(super) fn share<T: Sync>(
    pieces: &[T],
    largest: usize,
    threads: Option<NonZero<usize>>,
    job: impl Fn(&T) -> Result<()> + Sync,
) -> Result<()> {
    let useful = (IN_HAND / COPIES / largest.max(1))
        .min(pieces.len())
        .min(pieces.len().saturating_mul(largest) / WORTH_A_THREAD);
    let allowed = || threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let helpers = if useful > 1 { useful.min(allowed()) - 1 } else { 0 };
    let next = AtomicUsize::new(0);
    // Pieces are taken in order, so all those before a failure are finished, and the earliest is always found.
    let work = || loop {
        let number = next.fetch_add(1, Relaxed);
        let piece = pieces.get(number)?;
        if let Err(error) = guarded(|| job(piece)) {
            next.store(pieces.len(), Relaxed);
            return Some((number, error));
        }
    };
    let failure = thread::scope(|scope| {
        let started: Vec<_> =
            (0..helpers).map_while(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let own = work();
        let others = started.into_iter().filter_map(|helper| helper.join().expect("jobs are guarded"));
        others.chain(own).min_by_key(|(number, _)| *number)
    });
    failure.map_or(Ok(()), |(_, error)| Err(error))
}

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// The formats' crates meet some damage with a failed assertion. This makes that an error, and prints nothing.
/// Panics elsewhere reach the hook that the program had.
pub(super) fn guarded<T>(parse: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !GUARDED.get() {
                earlier(panic);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    GUARDED.set(outer);
    outcome.unwrap_or_else(|cause| {
        let cause = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref().copied());
        Err(Error::Input(format!("damaged: {}", printable(cause.unwrap_or("it cannot be parsed")))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earliest_failure_is_reported_by_any_number_of_threads() {
        let pieces: Vec<usize> = (0..500).collect();
        for threads in 1..6 {
            let done = AtomicUsize::new(0);
            let outcome = share(&pieces, 1 << 20, NonZero::new(threads), |&piece| {
                assert!(piece < 300, "piece {piece}");
                done.fetch_add(1, Relaxed);
                Ok(())
            });
            assert_eq!((outcome, done.into_inner()), (Err(Error::Input("damaged: piece 300".into())), 300));
        }
    }
}
