//! The files of one observation go in; all its records come out.

use super::gathered::{Gathered, Taken};
use super::locked;
use crate::signals::Signals;
use isofold::Device;
use isofold_spectrometer::observe::{Bank, Progress, Request, Watcher, doubts, foreseen_shortfall};
use isofold_spectrometer_formats::output::Filled;
use isofold_spectrometer_formats::{self as formats, Error, Overrides, Result};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub struct Read {
    pub fixed: Vec<Filled>,
    pub taken: Taken,
    pub device: String,
    pub notices: Vec<String>,
}

struct Notices(Mutex<Vec<String>>);

impl Watcher for Notices {
    fn progress(&self, _: Progress) {}

    fn waiting(&self, _: bool) {}

    fn notice(&self, notice: &str) {
        locked(&self.0).push(notice.into());
    }

    fn should_stop(&self) -> bool {
        false
    }
}

/// The work has a thread of its own, since it may wait for a pipe while this one listens for Ctrl-C.
pub fn read(
    signals: &Signals,
    paths: &[PathBuf],
    flags: &Overrides,
    request: &Request,
    device: &Device,
) -> Result<Read> {
    let (stop, (alive, ended)) = (Arc::new(AtomicBool::new(false)), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        let work = || {
            let _alive = alive;
            observe(paths, flags, request, device, stop.clone())
        };
        let worker = std::thread::Builder::new().spawn_scoped(scope, work).map_err(Error::system)?;
        while ended.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
            stop.fetch_or(!signals.allow(), Relaxed);
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn observe(
    paths: &[PathBuf],
    flags: &Overrides,
    request: &Request,
    device: &Device,
    stop: Arc<AtomicBool>,
) -> Result<Read> {
    let mut source = formats::open(paths, flags, stop)?;
    let observation = source.observation().clone();
    let origin = paths.first().map_or("standard input".into(), |path| path.display().to_string());
    let settings = request.settings_for(observation.stream).map_err(|error| error.at(&origin))?;
    let refuse = |cause: Option<String>| cause.map_or(Ok(()), |cause| Err(Error::Input(cause).at(&origin)));
    refuse(foreseen_shortfall(&observation, &settings))?;

    let (device, notices) = (request.device_for(device, &observation), Notices(doubts(&observation).into()));
    let (fixed, mut sink) = Gathered::new(&observation, &request.description(&origin));
    let mut bank = Bank::new(&device, &settings, observation.bands.len())?;
    let mut outcome = bank.observe(&mut *source, &mut [&mut sink], &notices);
    outcome.failure.take().map_or(Ok(()), Err)?;
    refuse(outcome.shortfall(&observation, &settings))?;
    // An unfinished last record is the rule, and no news. A file that is cut off is.
    outcome.left.dropped_samples = 0;
    let notices = [locked(&notices.0).clone(), outcome.leftovers(&settings)].concat();
    Ok(Read { fixed, taken: sink.take(), device: device.id(), notices })
}
