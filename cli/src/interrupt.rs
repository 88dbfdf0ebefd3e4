//! Ctrl-C and SIGTERM go in; a request to stop comes out, for work that has something to save first.

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::{register_conditional_default, register_usize};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Once};
use std::time::Duration;

/// A further signal ends the process at once, but only after this long: `timeout` sends each signal twice.
const GRACE: Duration = Duration::from_millis(500);

/// The signal that has come, or 0.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// Whether a signal ends the process.
static FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));

/// Installs the handlers, which end the process until [`catch`] is called.
///
/// It must come before any driver is loaded. An OpenCL compiler may install handlers of its own, which put back
/// the ones that they found and raise the signal again.
pub fn prepare() {
    for signal in [SIGINT, SIGTERM] {
        // If the system refuses, the signal goes on ending the process, and no file is harmed.
        let _ = register_conditional_default(signal, FATAL.clone())
            .and_then(|_| register_usize(signal, CAUGHT.clone(), signal as usize));
    }
}

/// Makes a file that outgrows `ulimit -f` a failure to write, like a full disk, and not the end of the process.
pub fn survive_file_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}

/// From now on, the first signal only makes [`caught`] answer.
pub fn catch() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        FATAL.store(false, SeqCst);
        let _ = std::thread::Builder::new().spawn(|| {
            while caught().is_none() {
                std::thread::sleep(GRACE / 4);
            }
            std::thread::sleep(GRACE);
            FATAL.store(true, SeqCst);
        });
    });
}

/// The signal that asks the work to stop, if one has come.
pub fn caught() -> Option<i32> {
    Some(CAUGHT.load(SeqCst) as i32).filter(|&signal| signal != 0)
}

/// Acts as if a signal that came to another process had come to this one.
pub fn adopt(signal: i32) {
    CAUGHT.store(signal as usize, SeqCst);
}

/// Ends the process as the signal would have, so that a shell's loop stops too.
pub fn obey(signal: i32) {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}
