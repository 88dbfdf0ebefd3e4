//! A pipe goes in; its bytes come out, and a wait for them ends at a stop request.
//!
//! A thread does the blocking calls, which also keeps the pipe's writer going while the caller works. It fills
//! one buffer while the caller reads another, and the two are exchanged when the caller's is used up. It ends
//! with the pipe, or with the first read after the [`Piped`] is dropped.

use crate::{Error, Result};
use std::io::{self, ErrorKind, Read};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

/// The most that one read takes.
const PIECE: usize = 128 << 10;
/// The bytes that the thread may get ahead by.
const AHEAD: usize = 16 << 20;
/// How long a stop request may go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);
const UNPOISONED: &str = "moving bytes cannot panic";

/// What the thread has read, and the caller has not yet taken.
#[derive(Default)]
struct Inbox {
    bytes: Vec<u8>,
    /// What ended the pipe, to be told after the bytes before it.
    end: Option<Result<()>>,
    is_abandoned: bool,
}

#[derive(Default)]
struct Shared {
    inbox: Mutex<Inbox>,
    changed: Condvar,
}

impl Shared {
    fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().expect(UNPOISONED)
    }

    fn pump(&self, mut pipe: impl Read) -> io::Result<()> {
        let mut piece = vec![0; PIECE];
        loop {
            match pipe.read(&mut piece) {
                Ok(count) if count == 0 || !self.deliver(&piece[..count]) => return Ok(()),
                Ok(_) => self.changed.notify_all(),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // The parent process may have left its end of standard input non-blocking.
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    thread::sleep(Duration::from_millis(1))
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits for room, and says whether more is wanted.
    fn deliver(&self, piece: &[u8]) -> bool {
        let is_full = |inbox: &mut Inbox| inbox.bytes.len() >= AHEAD && !inbox.is_abandoned;
        let mut inbox = self.changed.wait_while(self.inbox(), is_full).expect(UNPOISONED);
        inbox.bytes.extend_from_slice(piece);
        !inbox.is_abandoned
    }
}

pub(super) struct Piped {
    shared: Arc<Shared>,
    stop: Arc<AtomicBool>,
    /// The bytes from `start` on have been taken and not skipped.
    buffer: Vec<u8>,
    start: usize,
}

impl Piped {
    pub fn new<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        stop: &Arc<AtomicBool>,
    ) -> Result<Piped> {
        let piped = Piped { shared: Arc::default(), stop: stop.clone(), buffer: Vec::new(), start: 0 };
        let shared = piped.shared.clone();
        let work = move || {
            let end = open().and_then(|pipe| shared.pump(pipe));
            shared.inbox().end = Some(end.map_err(Error::on_path));
            shared.changed.notify_all();
        };
        thread::Builder::new().spawn(work).map_err(Error::system)?;
        Ok(piped)
    }

    fn held(&self) -> usize {
        self.buffer.len() - self.start
    }

    /// Takes all that has come, after a short wait if nothing has. `false` at the end.
    fn take(&mut self) -> Result<bool> {
        let is_idle = |inbox: &mut Inbox| inbox.bytes.is_empty() && inbox.end.is_none();
        let (mut inbox, _) =
            self.shared.changed.wait_timeout_while(self.shared.inbox(), PATIENCE, is_idle).expect(UNPOISONED);
        if inbox.bytes.is_empty() {
            return inbox.end.clone().transpose().map(|end| end.is_none());
        }
        if self.start >= self.held() {
            self.buffer.drain(..self.start);
            self.start = 0;
        }
        if self.buffer.is_empty() {
            std::mem::swap(&mut self.buffer, &mut inbox.bytes);
        } else {
            self.buffer.append(&mut inbox.bytes);
        }
        drop(inbox);
        self.shared.changed.notify_all();
        Ok(true)
    }

    pub fn lacks(&self, count: usize) -> bool {
        self.held() < count && self.held() + self.shared.inbox().bytes.len() < count
    }

    pub fn bytes(&mut self, least: usize, most: usize) -> Result<&[u8]> {
        while self.held() < least && !self.stop.load(Relaxed) && self.take()? {}
        Ok(&self.buffer[self.start..][..most.min(self.held())])
    }

    pub fn skip(&mut self, count: u64) -> Result<u64> {
        let mut skipped = 0;
        while skipped < count && !self.bytes(1, 1)?.is_empty() {
            let step = (count - skipped).min(self.held() as u64);
            self.start += step as usize;
            skipped += step;
        }
        Ok(skipped)
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        self.shared.inbox().is_abandoned = true;
        self.shared.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_in_order_however_they_are_asked_for() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut pattern = vec![0; 1_000_003];
        random.fill(&mut pattern);
        let sent: Arc<[u8]> = pattern.repeat(3 * AHEAD / pattern.len()).into();
        let source = io::Cursor::new(sent.clone());
        let (mut pipe, mut rest) = (Piped::new(|| Ok(source), &Arc::default()).unwrap(), &sent[..]);
        assert!(pipe.bytes(AHEAD + PIECE + 1, AHEAD + PIECE + 1).unwrap() == &sent[..=AHEAD + PIECE]);
        while !rest.is_empty() {
            let least = 1 << random.usize(..22);
            let bytes = pipe.bytes(least, 4 * least).unwrap();
            assert!((least.min(rest.len())..=4 * least).contains(&bytes.len()) && rest.starts_with(bytes));
            let count = random.usize(..=2 * bytes.len());
            assert_eq!(pipe.skip(count as u64).unwrap(), count.min(rest.len()) as u64);
            rest = &rest[count.min(rest.len())..];
        }
        assert!(pipe.bytes(1, 1).unwrap().is_empty() && pipe.lacks(1));
    }
}
