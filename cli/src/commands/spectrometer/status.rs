//! An observation's progress goes in; a status line on a terminal, or lines for a log, come out.

use crate::interrupt;
use crate::monitor::Monitor;
use crate::report::{counted, tell};
use isofold_spectrometer::observe::{Progress, Watcher};
use isofold_spectrometer_formats::Observation;
use isofold_spectrometer_formats::ring::{GRACE, Gauge};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
/// The time over which a terminal's line takes its rate.
const TERMINAL_PERIOD: f64 = 1.0;

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Debug,
    Info,
    #[value(alias = "warn")]
    Warning,
    Error,
}

pub struct Status {
    level: Level,
    period: f64,
    monitor: Monitor,
    gauge: OnceLock<Gauge>,
    latest: Mutex<Progress>,
    is_waiting: AtomicBool,
    /// Set once a signal has come and no data has followed it, to end a wait for a pipe.
    pub abandon: Arc<AtomicBool>,
}

impl Status {
    pub fn new(level: Level, period: f64, json: bool) -> Status {
        let monitor = Monitor::new(json || level > Level::Info);
        let period = if monitor.is_shown() { TERMINAL_PERIOD } else { period };
        Status {
            level,
            period,
            monitor,
            gauge: OnceLock::new(),
            latest: Mutex::default(),
            is_waiting: false.into(),
            abandon: Arc::default(),
        }
    }

    pub fn log(&self, level: Level, message: &str) {
        if level >= self.level {
            let kind = ["debug", "info", "warning", "error"][level as usize];
            self.monitor.suspend(|| tell(kind, &message));
        }
    }

    pub fn warn(&self, message: &str) {
        self.log(Level::Warning, message);
    }

    /// Names work that has no progress to show.
    pub fn doing(&self, work: &str) {
        self.monitor.begin(work, None);
    }

    pub fn show_ring(&self, gauge: Gauge) {
        self.gauge.get_or_init(|| gauge);
    }

    /// Shows the progress of `work` while it lasts.
    pub fn follow<R>(&self, observation: &Observation, work: impl FnOnce(&dyn Watcher) -> R) -> R {
        self.progress(Progress::default());
        self.monitor.begin("", observation.bytes.map(|bytes| bytes * observation.bands.len() as u64));
        interrupt::catch();
        let (alive, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            // Without this thread the work is the same, but silent.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                self.watch(observation, || ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout))
            });
            let _alive = alive;
            work(self)
        })
    }

    fn watch(&self, observation: &Observation, goes_on: impl Fn() -> bool) {
        let (mut shown, mut line) = ((Instant::now(), Progress::default()), String::new());
        // Since a signal, when the bytes last changed.
        let mut moved: Option<(Instant, u64)> = None;
        while goes_on() {
            let now = *self.latest.lock().expect("a plain copy cannot panic");
            if shown.0.elapsed().as_secs_f64() >= self.period {
                line = self.line(observation, shown.1, now);
                shown = (Instant::now(), now);
                if !self.monitor.is_shown() {
                    self.log(Level::Info, &line);
                }
            }
            self.monitor.reach(now.bytes, || line.clone());
            match moved {
                _ if interrupt::caught().is_none() => {}
                Some((since, bytes)) if bytes == now.bytes => {
                    self.abandon.store(since.elapsed() > GRACE, SeqCst)
                }
                Some(_) => moved = Some((Instant::now(), now.bytes)),
                None => {
                    self.log(Level::Info, "stopping after this record; another signal ends it at once");
                    moved = Some((Instant::now(), now.bytes));
                }
            }
        }
    }

    fn line(&self, observation: &Observation, before: Progress, now: Progress) -> String {
        let seconds = now.busy.saturating_sub(before.busy).as_secs_f64();
        let mut parts = vec![counted(now.totals.records, "record")];
        parts.push(match now.totals.samples - before.totals.samples {
            0 if self.is_waiting.load(SeqCst) => "waiting".into(),
            // One block takes longer than the period, or an output holds the work up.
            0 => "busy".into(),
            samples => speed(samples, seconds, duration_of(observation, samples)),
        });
        let ring = self.gauge.get().map(|gauge| format!("ring {}/{} full", gauge.full(), gauge.buffers()));
        arranged(parts.join(", "), losses(observation, now), ring, self.monitor.is_shown())
    }
}

/// One line for a log. A terminal gets the losses, and then its bar, on rows of their own, to fit 80 columns.
fn arranged(pace: String, losses: Option<String>, ring: Option<String>, is_terminal: bool) -> String {
    let row = |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", ");
    if !is_terminal {
        return row(&[Some(pace), losses, ring]);
    }
    [Some(row(&[Some(pace), ring])), losses].into_iter().flatten().map(|row| row + "\n").collect()
}

/// The seconds that so many samples, of all the bands and polarisations, took to observe.
pub fn duration_of(observation: &Observation, samples: u64) -> Option<f64> {
    let streams = observation.bands.len() * observation.stream.polarisations;
    observation.sample_rate.map(|rate| samples as f64 / streams as f64 / rate)
}

/// The rate of the work, and how that compares with the time that the samples lasted.
pub fn speed(samples: u64, seconds: f64, lasted: Option<f64>) -> String {
    let rate = match samples as f64 / seconds.max(1e-9) {
        rate @ 1e9.. => format!("{:.2} Gsample/s", rate / 1e9),
        rate => format!("{:.1} Msample/s", rate / 1e6),
    };
    match lasted.map(|lasted| lasted / seconds.max(1e-9)) {
        Some(ratio @ ..0.1) => format!("{rate} ({ratio:.4}x real time)"),
        Some(ratio) => format!("{rate} ({ratio:.2}x real time)"),
        None => rate,
    }
}

/// What the side words report, where there are any.
pub fn losses(observation: &Observation, Progress { totals, .. }: Progress) -> Option<String> {
    let share = |part: u64, whole: u64| match part {
        0 => String::new(),
        _ => format!(" ({:.3}%)", 100.0 * part as f64 / whole as f64),
    };
    let (lost, saturated) = (totals.lost_heaps, totals.saturated);
    let [of_heaps, of_samples] = [share(lost, totals.heaps), share(saturated, totals.samples)];
    if observation.only_losses {
        return (lost > 0).then(|| format!("some data lost{of_heaps}"));
    }
    let (lost, saturated) = (counted(lost, "heap"), counted(saturated, "sample"));
    observation.stream.heaps.map(|_| format!("{lost} lost{of_heaps}, {saturated} saturated{of_samples}"))
}

impl Watcher for Status {
    fn progress(&self, progress: Progress) {
        *self.latest.lock().expect("a plain copy cannot panic") = progress;
    }

    fn waiting(&self, is_waiting: bool) {
        self.is_waiting.store(is_waiting, SeqCst);
    }

    fn notice(&self, notice: &str) {
        self.warn(notice);
    }

    fn should_stop(&self) -> bool {
        interrupt::caught().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_short_rows_and_a_log_one_line() {
        let on =
            |is_terminal| arranged("pace".into(), Some("losses".into()), Some("ring".into()), is_terminal);
        assert_eq!([on(true), on(false)], ["pace, ring\nlosses\n", "pace, losses, ring"]);
        assert_eq!(arranged("pace".into(), None, None, true), "pace\n");
    }
}
