//! The streams among the sources go in; a frame of each at a time comes out, until they end or a signal comes.

use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::report::counted;
use isofold_files::{Frame, Frames};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

/// How often a wait for a pipe looks for a signal.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// An error is the last item.
pub struct Feed {
    frames: Receiver<Result<Vec<Frame>>>,
    most: Option<usize>,
}

impl Feed {
    /// Reads the streams, each with its path, on a thread of their own, since a pipe may block for ever.
    pub fn new(mut streams: Vec<(String, Frames)>) -> Result<Feed> {
        let most = streams.iter().filter_map(|(_, frames)| frames.size_hint().1).min();
        let (sender, frames) = sync_channel(0);
        let reader = std::thread::Builder::new().spawn(move || {
            for item in (0..).map_while(|count| together(&mut streams, count).transpose()) {
                let failed = item.is_err();
                if sender.send(item).is_err() || failed {
                    break;
                }
            }
        });
        reader.map_err(|error| Failure::System(format!("cannot start a thread: {error}")))?;
        Ok(Feed { frames, most })
    }
}

/// The next frame of each stream, after `count` of them.
fn together(streams: &mut [(String, Frames)], count: u64) -> Result<Option<Vec<Frame>>> {
    let frames = streams.iter_mut().map(|(_, frames)| frames.next().transpose());
    let frames = frames.collect::<isofold_files::Result<Vec<_>>>()?;
    match [frames.iter().position(Option::is_none), frames.iter().position(Option::is_some)] {
        [Some(short), Some(long)] => Err(Failure::Input(format!(
            "{} ends after {}, but {} has more",
            streams[short].0,
            counted(count, "frame"),
            streams[long].0
        ))),
        _ => Ok(frames.into_iter().collect()),
    }
}

impl Iterator for Feed {
    type Item = Result<Vec<Frame>>;

    fn next(&mut self) -> Option<Self::Item> {
        while interrupt::caught().is_none() {
            match self.frames.recv_timeout(LOOK_EVERY) {
                Err(RecvTimeoutError::Timeout) => {}
                other => return other.ok(),
            }
        }
        None
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, self.most)
    }
}
