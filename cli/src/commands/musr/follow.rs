//! A fit's progress goes in; a progress bar, and the answer to Ctrl-C, come out.

use crate::interrupt;
use crate::monitor::Monitor;
use isofold_musr::Progress;
use std::ops::ControlFlow;

/// The hook of a single fit, which shows each command in turn.
pub fn commands(monitor: &Monitor) -> impl FnMut(&Progress) -> ControlFlow<()> {
    interrupt::catch();
    let mut shown = "";
    move |progress| {
        if std::mem::replace(&mut shown, progress.command) != progress.command {
            monitor.begin(progress.command, (progress.of > 1).then_some(progress.of as u64));
        }
        monitor.reach(progress.done as u64, || match progress.value.is_finite() {
            true => format!(
                "{}: {:.2} after {} evaluations",
                progress.command, progress.value, progress.evaluations
            ),
            false => progress.command.into(),
        });
        goes_on()
    }
}

/// Breaks once a signal has come.
pub fn goes_on() -> ControlFlow<()> {
    interrupt::caught().map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
}
