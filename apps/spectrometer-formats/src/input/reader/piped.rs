//! A pipe goes in; its bytes come out, and a wait for them ends at a stop request.
//!
//! A thread does the blocking calls, which also keeps the pipe's writer going while the caller works. It
//! ends with the pipe, or with the first read after the [`Piped`] is dropped.

use crate::{Error, Result};
use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

/// The most that one read takes.
const PIECE: usize = 128 << 10;
/// The pieces that the thread may get ahead by.
const QUEUE: usize = 256;
/// How long a stop request may go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Piped {
    pieces: Receiver<io::Result<Vec<u8>>>,
    stop: Arc<AtomicBool>,
    /// The bytes from `start` on have been received and not skipped.
    buffer: Vec<u8>,
    start: usize,
    /// What ended the pipe, to be told after the bytes before it.
    failure: Option<Error>,
}

impl Piped {
    pub fn new<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        stop: &Arc<AtomicBool>,
    ) -> Result<Piped> {
        let (sender, pieces) = sync_channel(QUEUE);
        let work = move || {
            if let Err(error) = open().and_then(|pipe| pump(pipe, &sender)) {
                drop(sender.send(Err(error)));
            }
        };
        thread::Builder::new().spawn(work).map_err(Error::system)?;
        Ok(Piped { pieces, stop: stop.clone(), buffer: Vec::new(), start: 0, failure: None })
    }

    fn held(&self) -> usize {
        self.buffer.len() - self.start
    }

    fn accept(&mut self, piece: io::Result<Vec<u8>>) {
        if self.start >= self.held() {
            self.buffer.drain(..self.start);
            self.start = 0;
        }
        match piece {
            Ok(piece) => self.buffer.extend(piece),
            Err(error) => self.failure = Some(Error::on_path(error)),
        }
    }

    /// Takes what has already come, until `count` bytes are held.
    fn gather(&mut self, count: usize) {
        while self.held() < count && !self.stop.load(Relaxed) {
            let Ok(piece) = self.pieces.try_recv() else { break };
            self.accept(piece);
        }
    }

    pub fn lacks(&mut self, count: usize) -> bool {
        self.gather(count);
        self.held() < count
    }

    pub fn bytes(&mut self, least: usize, most: usize) -> Result<&[u8]> {
        while self.held() < least && !self.stop.load(Relaxed) {
            match self.pieces.recv_timeout(PATIENCE) {
                Ok(piece) => self.accept(piece),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => match &self.failure {
                    Some(failure) => return Err(failure.clone()),
                    None => break,
                },
            }
        }
        self.gather(most);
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

fn pump(mut pipe: impl Read, sender: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
    let mut buffer = vec![0; PIECE];
    loop {
        match pipe.read(&mut buffer) {
            Ok(count) if count == 0 || sender.send(Ok(buffer[..count].to_vec())).is_err() => return Ok(()),
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // The parent process may have left its end of standard input non-blocking.
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(Duration::from_millis(1)),
            Err(error) => return Err(error),
        }
    }
}
