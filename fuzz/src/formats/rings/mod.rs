//! A ring's control blocks and semaphores, altered under its writer and readers. The crate's own source of those is
//! compiled here over another `ipc`, and this module stands in for their parent.

#[path = "../../../../apps/spectrometer-formats/src/ring/control.rs"]
mod control;
mod ipc;
#[path = "../../../../apps/spectrometer-formats/src/ring/reader.rs"]
#[expect(dead_code, reason = "a script needs only part of what the crate uses")]
mod reader;
#[path = "../../../../apps/spectrometer-formats/src/ring/writer.rs"]
mod writer;

use super::{LABEL, check};
use crate::Result;
use control::Ring;
use reader::Reader;
use std::fmt;
use std::sync::Arc;
use writer::Writer;

const KEY: Key = Key(0xdada);
const BUFFER_BYTES: usize = 4;

type Stop = Arc<dyn Fn() -> bool + Send + Sync>;

fn patiently(stop: &Stop) -> impl FnMut() -> bool {
    || stop()
}

#[derive(Clone, Copy)]
struct Key(u32);

impl Key {
    fn of_headers(self) -> Key {
        Key(self.0 + 1)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(LABEL)
    }
}

#[expect(dead_code, reason = "the crate's source fills it, and no script reads it")]
struct Status {
    buffer_bytes: usize,
    buffers: usize,
    waiting: Vec<usize>,
    connected_readers: usize,
    has_writer: bool,
    observations: u64,
}

struct Script {
    rings: [Ring; 2],
    readers: [Option<Reader>; 2],
    /// With whether it has begun an observation.
    writer: Option<(Writer, bool)>,
}

impl Script {
    /// `which` chooses the reader or the ring.
    fn step(&mut self, [action, which, place, value]: [u8; 4]) -> Result<()> {
        let (which, never): (_, Stop) = (usize::from(which % 2), Arc::new(|| false));
        let (ring, reader) = (&self.rings[which], &mut self.readers[which]);
        match (action % 12, &mut self.writer, reader) {
            (0, writer @ None, _) => *writer = Some((Writer::open(KEY, never)?, false)),
            (0, writer, _) => *writer = None,
            (1, Some((writer, has_begun)), _) => {
                *has_begun = false;
                writer.begin(&[value])?;
                *has_begun = true;
            }
            (2, Some((writer, true)), _) => writer.write(&[value; 15][..usize::from(place % 16)])?,
            (3, Some((writer, has_begun)), _) => {
                *has_begun = false;
                writer.end()?;
            }
            (4, _, reader @ None) => *reader = Some(Reader::open(KEY, never)?),
            (4, _, reader) => *reader = None,
            (5, _, Some(reader)) => _ = reader.next_observation()?,
            (6, _, Some(reader)) => {
                assert!(reader.next_buffer()?.is_none_or(|bytes| (1..=BUFFER_BYTES).contains(&bytes.len())));
            }
            (7, ..) => _ = Ring::pair(KEY)?.0.status()?,
            (8, ..) => ring
                .control
                .write((usize::from(action / 12) << 8 | usize::from(place)) % ring.control.len(), &[value]),
            (9, ..) => {
                ring.set(0, usize::from(place) % (ring.control.len() / 8), i64::from(value as i8) as u64)
            }
            (10, ..) => ring.reader(0).change(&[(u16::from(place % 5), (value as i8).into())])?,
            (11, ..) => Ring::remains(ring.key)?.iter().try_for_each(Ring::remove)?,
            _ => {}
        }
        Ok(())
    }
}

pub fn scripts() -> Vec<Vec<u8>> {
    let actions = [0, 4, 1, 2, 5, 6, 7, 2, 3, 6, 4, 4, 5, 6, 6, 1, 2, 0, 5, 6, 6];
    let steps: Vec<u8> = actions.into_iter().flat_map(|action| [action, 0, 5, 7]).collect();
    (0..6).map(|shape| [&[shape], &steps[..]].concat()).collect()
}

/// The first byte gives the ring's shape, and each four after it a step.
pub fn script(bytes: &[u8]) {
    let Some((&shape, steps)) = bytes.split_first() else { return };
    ipc::reset();
    let (buffers, readers) = (1 + usize::from(shape % 3), 1 + usize::from(shape % 2));
    let rings = [KEY, KEY.of_headers()].map(|key| Ring::create(key, BUFFER_BYTES, buffers, readers).unwrap());
    let mut script = Script { rings, readers: [None, None], writer: None };
    for &step in steps.as_chunks().0 {
        _ = script.step(step).inspect_err(check);
    }
}
