//! Ctrl-C and SIGTERM go in; a request to stop comes out, for work that has something to save first.

use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// A further signal ends the process at once, but only after this long: `timeout` sends each signal twice.
const GRACE: Duration = Duration::from_millis(500);

/// The signal that has come, or 0.
static CAUGHT: OnceLock<Arc<AtomicUsize>> = OnceLock::new();

/// From now on, the first signal only makes [`caught`] answer.
pub fn catch() {
    CAUGHT.get_or_init(|| {
        let (caught, impatient) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        for signal in [SIGINT, SIGTERM] {
            // If the system refuses, the signal goes on ending the process, and no file is harmed.
            let _ = signal_hook::flag::register_conditional_default(signal, impatient.clone())
                .and_then(|_| signal_hook::flag::register_usize(signal, caught.clone(), signal as usize));
        }
        let watched = caught.clone();
        let _ = std::thread::Builder::new().spawn(move || {
            while watched.load(SeqCst) == 0 {
                std::thread::sleep(GRACE / 4);
            }
            std::thread::sleep(GRACE);
            impatient.store(true, SeqCst);
        });
        caught
    });
}

/// The signal that asks the work to stop, if one has come.
pub fn caught() -> Option<i32> {
    Some(CAUGHT.get()?.load(SeqCst) as i32).filter(|&signal| signal != 0)
}

/// Ends the process as the signal would have, so that a shell's loop stops too.
pub fn obey(signal: i32) {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}
