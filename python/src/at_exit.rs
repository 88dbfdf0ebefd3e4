//! Ranks go in when Python ends; they leave the job when the process does.
#![allow(unsafe_code)]

use isofold::Ranks;

/// Keeps the ranks until the process exits, since only glibc's `on_exit` learns its status. A rank that has failed
/// then waits a while for the others, and ends the job if they do not come.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn leave_at_exit(ranks: Ranks) {
    use isofold::Communicator;
    use std::ffi::{c_int, c_void};
    use std::time::Duration;

    /// Time for the others to finish, where all are about to exit with the same status.
    const PATIENCE: Duration = Duration::from_secs(5);

    unsafe extern "C" {
        fn on_exit(handler: unsafe extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    unsafe extern "C" fn leave(status: c_int, ranks: *mut c_void) {
        // SAFETY: it is called once, with the box made below.
        let ranks = unsafe { Box::from_raw(ranks.cast::<Ranks>()) };
        if status != 0 {
            let why = format!("rank {} has exited with status {status}, so the job ends", ranks.rank());
            let _ = std::thread::Builder::new().spawn(move || {
                std::thread::sleep(PATIENCE);
                Communicator::abort_world(status, &why);
            });
        }
    }

    let ranks = Box::into_raw(Box::new(ranks)).cast();
    // SAFETY: Python never unloads a module, so the handler stays. If it is refused, the box is still ours.
    unsafe {
        if on_exit(leave, ranks) != 0 {
            leave(0, ranks);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn leave_at_exit(_: Ranks) {}
