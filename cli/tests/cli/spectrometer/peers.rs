//! Rings that a test makes for itself, and commands that run beside it.

use super::*;
use isofold_spectrometer_formats::ring::{self, Key, Reader, Stop, Writer};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// A test that has waited this long has failed.
const PATIENCE: Duration = Duration::from_secs(120);

fn in_the_end() -> Stop {
    let began = Instant::now();
    Arc::new(move || began.elapsed() > PATIENCE)
}

/// A ring at a key that was free, which is destroyed with this.
pub struct Ring(pub Key);

impl Ring {
    pub fn new(folder: &Folder, buffer_bytes: usize, buffers: usize) -> Ring {
        Ring::made_by(|key| {
            folder.spectrometer(&format!("ring create {key} -b {buffer_bytes} -n {buffers}")).status
                == Some(0)
        })
    }

    pub fn made_by(create: impl Fn(&Key) -> bool) -> Ring {
        let keys = (0..20).map(|_| format!("{:x}", fastrand::u32(0x1000_0000..0x7000_0000)));
        Ring(keys.map(|key| key.parse().unwrap()).find(create).expect("a free key"))
    }

    pub fn writer(&self) -> Writer {
        Writer::open(self.0, in_the_end()).unwrap()
    }

    /// Sends a DADA file as one observation.
    pub fn send(&self, file: &[u8]) {
        let mut writer = self.writer();
        writer.begin(&file[..HEADER]).unwrap();
        writer.write(&file[HEADER..]).unwrap();
        writer.end().unwrap();
    }

    /// Takes one observation, as a DADA file.
    pub fn receive(&self) -> Vec<u8> {
        let mut reader = Reader::open(self.0, in_the_end()).unwrap();
        let mut file = reader.next_observation().unwrap().expect("a header").header;
        while let Some(bytes) = reader.next_buffer().unwrap() {
            file.extend(bytes);
        }
        file
    }

    pub fn is_free(&self) -> bool {
        ring::status(self.0).is_ok_and(|status| status.connected_readers == 0 && !status.has_writer)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        let _ = ring::destroy(self.0);
    }
}

/// A command whose messages can be waited for. It is killed with this.
pub struct Running {
    pub child: Child,
    lines: mpsc::Receiver<String>,
    stderr: String,
}

impl Running {
    pub fn new(mut command: Command) -> Running {
        let (mut child, (sender, lines)) = (command.spawn().unwrap(), mpsc::channel());
        let stderr = BufReader::new(child.stderr.take().unwrap());
        std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Running { child, lines, stderr: String::new() }
    }

    /// The next line, or `None` once the command has ended.
    fn line(&mut self, began: Instant) -> Option<String> {
        let line = self.lines.recv_timeout(PATIENCE.saturating_sub(began.elapsed()));
        assert!(began.elapsed() < PATIENCE, "it hangs after:\n{}", self.stderr);
        line.ok().inspect(|line| self.stderr += &format!("{line}\n"))
    }

    /// Waits for a line with these words.
    pub fn until(&mut self, words: &str) -> String {
        let began = Instant::now();
        let found = std::iter::from_fn(|| self.line(began)).find(|line| line.contains(words));
        found.unwrap_or_else(|| panic!("no {words:?} in:\n{}", self.stderr))
    }

    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn end(mut self) -> Outcome {
        let (began, mut stdout) = (Instant::now(), String::new());
        while self.line(began).is_some() {}
        self.child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        Outcome {
            status: self.child.wait().unwrap().code(),
            stdout,
            stderr: std::mem::take(&mut self.stderr),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Folder {
    pub(super) fn start(&self, line: &str) -> Running {
        Running::new(self.command(&words(line)))
    }

    /// Starts the command through a link that is named `gated_spectrometer`.
    pub(super) fn start_upstream(&self, line: &str) -> Running {
        let link = self.path("gated_spectrometer");
        if !link.exists() {
            std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_isofold"), &link).unwrap();
        }
        Running::new(self.program(link, &words(line)[1..]))
    }
}
