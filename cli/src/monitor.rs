//! The command's side of a long run: progress goes in; a bar, bounded memory and temporary room come out.

use crate::resident;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use isofold::Observer;
use isofold_files::Scratch;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

/// Work that is over sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);
const REDRAW_EVERY: Duration = Duration::from_millis(100);

/// Follows a command's work. Dropping it clears the bar.
pub struct Monitor {
    bar: ProgressBar,
    /// The thread that draws, which ends when the sender is dropped.
    painter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Monitor {
    /// There is a bar only for a person: on a terminal, and without `--json`.
    pub fn new(json: bool) -> Monitor {
        let bar = ProgressBar::hidden();
        let is_watched = !json && io::stderr().is_terminal() && crate::ranks::is_first();
        let painter = is_watched.then(|| paint(bar.clone())).flatten();
        Monitor { bar, painter }
    }

    /// Whether there is a bar.
    pub fn is_shown(&self) -> bool {
        self.painter.is_some()
    }

    /// Names the work that starts now, and the elements that it will report, if they are known.
    pub fn begin(&self, work: &str, elements: Option<u64>) {
        if self.painter.is_some() {
            let template =
                elements.map_or("{msg} {spinner} {elapsed}", |_| "{msg} {bar:40} {percent}%, {eta} left");
            self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
            self.bar.set_message(work.to_owned());
            self.bar.set_length(elements.unwrap_or(0));
            self.bar.reset();
        }
    }

    /// Moves the bar to `done` of the total, and renames the work.
    pub fn reach(&self, done: u64, work: impl FnOnce() -> String) {
        if self.painter.is_some() {
            self.bar.set_message(work());
            self.bar.set_position(done);
        }
    }

    /// Lets `print` write without tearing the bar.
    pub fn suspend<R>(&self, print: impl FnOnce() -> R) -> R {
        self.bar.suspend(print)
    }

    pub fn warn(&self, warning: &str) {
        self.suspend(|| crate::report::tell("warning", &warning));
    }
}

fn paint(bar: ProgressBar) -> Option<(Sender<()>, JoinHandle<()>)> {
    let (alive, ended) = mpsc::channel();
    let painter = std::thread::Builder::new().spawn(move || {
        let goes_on_for = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if goes_on_for(PATIENCE) {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            while goes_on_for(REDRAW_EVERY) {
                bar.tick();
            }
            bar.finish_and_clear();
        }
    });
    Some((alive, painter.ok()?))
}

impl Drop for Monitor {
    fn drop(&mut self) {
        if let Some((alive, painter)) = self.painter.take() {
            drop(alive);
            let _ = painter.join();
        }
    }
}

impl Observer for Monitor {
    fn advance(&self, elements: u64) -> bool {
        resident::trim();
        if self.painter.is_some() {
            self.bar.inc(elements);
        }
        true
    }

    fn scratch(&self, bytes: usize) -> io::Result<Option<Box<dyn AsMut<[u8]> + Send>>> {
        let room = Scratch::new(bytes).map_err(io::Error::other)?;
        resident::declare(bytes);
        Ok(Some(Box::new(room)))
    }
}
