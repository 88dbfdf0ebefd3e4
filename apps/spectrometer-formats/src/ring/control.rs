//! One ring's key goes in; its checked control block, buffers and semaphores come out.

use super::ipc::{self, Memory, Semaphores};
use super::{Key, Status};
use crate::{Error, Result};
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// The byte offsets of the control block's fields. The plural ones have an entry for each reader or transfer.
pub mod field {
    pub const CONNECT_KEY: usize = 0;
    pub const READER_KEYS: usize = 4;
    pub const BUFFERS: usize = 40;
    pub const BUFFER_BYTES: usize = 48;
    pub const WRITE_NEXT: usize = 56;
    pub const WRITE_DONE: usize = 64;
    pub const WRITE_STATE: usize = 72;
    pub const WRITE_TRANSFER: usize = 80;
    pub const READ_BUFFERS: usize = 88;
    pub const READ_STATES: usize = 152;
    pub const READ_TRANSFERS: usize = 184;
    pub const READERS: usize = 248;
    pub const START_BUFFERS: usize = 256;
    pub const START_BYTES: usize = 320;
    pub const ENDED: usize = 384;
    pub const END_BUFFERS: usize = 392;
    pub const END_BYTES: usize = 456;
    pub const DEVICE: usize = 520;
    /// A byte for each buffer, and then each buffer's key.
    pub const PENDING: usize = 528;
}

/// The semaphores that admit a writer and readers.
pub const WRITE: u16 = 0;
pub const READ: u16 = 1;
/// Each reader's semaphores: starts and ends that the writer may yet announce, buffers to read, buffers that have
/// been read, and whether the place is free.
pub const STARTS: u16 = 0;
pub const ENDS: u16 = 1;
pub const FULL: u16 = 2;
pub const CLEAR: u16 = 3;
pub const FREE: u16 = 4;

/// The control block has room for this many readers, and remembers this many transfers.
pub const PLACES: usize = 8;
/// A semaphore counts no further.
const MOST_BUFFERS: usize = 32767;
/// The distance between the keys of a ring's parts.
const KEY_STEP: u32 = 0x10000;
const HOST_MEMORY: u32 = u32::MAX;
/// How often a wait looks whether it should end.
const GLANCE: Duration = Duration::from_millis(100);

pub struct Ring {
    pub key: Key,
    pub control: Memory,
    pub buffer_bytes: usize,
    pub buffers: Vec<Arc<Memory>>,
    /// The set that admits, and then each reader's.
    sets: Vec<Semaphores>,
}

/// One set of a ring's semaphores.
#[derive(Clone, Copy)]
pub struct Set<'a>(&'a Ring, &'a Semaphores);

impl Ring {
    pub fn create(key: Key, buffer_bytes: usize, buffers: usize, readers: usize) -> Result<Ring> {
        if buffer_bytes == 0 || !(1..=MOST_BUFFERS).contains(&buffers) || !(1..=PLACES).contains(&readers) {
            return Err(Error::Input(format!(
                "ring {key}: a ring has 1 to {MOST_BUFFERS} buffers of at least a byte, and 1 to {PLACES} readers"
            )));
        }
        let part = |at: usize| key.0.wrapping_add(KEY_STEP * (1 + at as u32));
        if (0..=PLACES + buffers).any(|at| part(at) == 0) {
            return Err(Error::Input(format!(
                "ring {key}: one of its parts would get the key 0; choose another"
            )));
        }
        let failure = |error: io::Error| match error.kind() {
            ErrorKind::AlreadyExists => Error::Input(format!(
                "ring {key}: the key, or one that follows from it, is taken. A ring also uses the next key, for headers"
            )),
            ErrorKind::Unsupported => Error::Input(format!("ring {key}: {error}")),
            _ => Error::System(format!(
                "ring {key}: cannot make {buffers} buffers of {buffer_bytes} bytes: {error}; `ipcs -l` shows the limits"
            )),
        };
        let control = Memory::create(key.0, field::PENDING + 5 * buffers).map_err(failure)?;
        let mut ring = Ring { key, control, buffer_bytes, buffers: Vec::new(), sets: Vec::new() };
        match ring.furnish(buffers, readers, part) {
            Ok(()) => Ok(ring),
            Err(error) => ring.remove().and(Err(failure(error))),
        }
    }

    fn furnish(&mut self, buffers: usize, readers: usize, part: impl Fn(usize) -> u32) -> io::Result<()> {
        self.set(field::BUFFERS, 0, buffers as u64);
        self.set(field::BUFFER_BYTES, 0, self.buffer_bytes as u64);
        self.set_word(field::READERS, 0, readers as u32);
        self.set_word(field::DEVICE, 0, HOST_MEMORY);
        self.set_word(field::CONNECT_KEY, 0, part(0));
        for place in 0..PLACES {
            self.set_word(field::READER_KEYS, place, part(1 + place));
            self.control.u8(field::ENDED + place).store(1, SeqCst);
        }
        for at in 0..buffers {
            let key = part(1 + PLACES + at);
            self.control.write(field::PENDING + buffers + 4 * at, &key.to_ne_bytes());
            self.buffers.push(Arc::new(Memory::create(key, self.buffer_bytes)?));
        }
        for at in 0..=readers {
            self.sets.push(Semaphores::create(part(at), if at == 0 { 2 } else { 5 })?);
        }
        for set in &self.sets[1..] {
            set.change(&[(STARTS, PLACES as i16), (ENDS, PLACES as i16), (FREE, 1)], false, Duration::ZERO)?;
        }
        self.sets[0].change(&[(WRITE, 1), (READ, readers as i16)], false, Duration::ZERO).map(drop)
    }

    /// The data ring of a key, and its header ring.
    pub fn pair(key: Key) -> Result<(Ring, Ring)> {
        let data = Ring::open(key, true)?.ok_or_else(|| {
            Error::Input(format!(
                "there is no ring with the key {key}; make it with `isofold spectrometer ring create {key} \
                 --block_size BYTES`, or with PSRDADA's `dada_db -k {key} -b BYTES`"
            ))
        })?;
        let headers = Ring::open(key.of_headers(), true)?.ok_or_else(|| {
            Error::Input(format!(
                "ring {key} has no ring of headers, whose key would be {}",
                key.of_headers()
            ))
        })?;
        Ok((data, headers))
    }

    /// Those parts of a ring that still exist, which is enough to remove them.
    pub fn remains(key: Key) -> Result<Option<Ring>> {
        Ring::open(key, false)
    }

    fn open(key: Key, is_whole: bool) -> Result<Option<Ring>> {
        let Some(control) = found(key, Memory::open(key.0))? else { return Ok(None) };
        let mut ring = Ring { key, control, buffer_bytes: 0, buffers: Vec::new(), sets: Vec::new() };
        let (buffers, readers) = ring.check_control()?;
        ring.buffer_bytes = ring.get(field::BUFFER_BYTES, 0) as usize;
        let reader_keys = (0..readers).map(|place| (ring.word(field::READER_KEYS, place), 5));
        for (part, count) in
            Vec::from_iter([(ring.word(field::CONNECT_KEY, 0), 2)].into_iter().chain(reader_keys))
        {
            match ring.part(part, |part| Semaphores::open(part, count))? {
                Some(set) => ring.sets.push(set),
                None if is_whole => return Err(ring.damage(format!("its semaphores {part:x} are missing"))),
                None => {}
            }
        }
        for at in 0..buffers {
            let byte = |i| ring.control.u8(field::PENDING + buffers + 4 * at + i).load(SeqCst);
            match ring.part(u32::from_ne_bytes(std::array::from_fn(byte)), Memory::open)? {
                Some(buffer) if buffer.len() >= ring.buffer_bytes => ring.buffers.push(Arc::new(buffer)),
                Some(_) => {
                    return Err(ring.damage(format!("buffer {at} has under {} bytes", ring.buffer_bytes)));
                }
                None if is_whole => return Err(ring.damage(format!("buffer {at} is missing"))),
                None => {}
            }
        }
        Ok(Some(ring))
    }

    /// Opens a part that the control block names, unless its key is plainly another's.
    fn part<T>(&self, key: u32, open: impl Fn(u32) -> io::Result<T>) -> Result<Option<T>> {
        if key == 0 || key == self.key.0 || key % KEY_STEP != self.key.0 % KEY_STEP {
            return Err(self.damage(format!("it names a part with the unrelated key {key:x}")));
        }
        found(self.key, open(key))
    }

    /// The numbers of buffers and of readers.
    fn check_control(&self) -> Result<(usize, usize)> {
        let len = self.control.len();
        if len <= field::PENDING {
            return Err(self.damage(format!("its control block has only {len} bytes")));
        }
        let (buffers, readers) =
            (self.get(field::BUFFERS, 0) as usize, self.word(field::READERS, 0) as usize);
        if !(1..=MOST_BUFFERS).contains(&buffers) || len < field::PENDING + 5 * buffers {
            return Err(self.damage(format!("its control block of {len} bytes claims {buffers} buffers")));
        } else if !(1..=PLACES).contains(&readers) {
            return Err(self.damage(format!("it claims {readers} readers")));
        } else if self.get(field::BUFFER_BYTES, 0) == 0 {
            return Err(self.damage("its buffers have no bytes"));
        }
        match self.word(field::DEVICE, 0) {
            HOST_MEMORY => Ok((buffers, readers)),
            device => Err(Error::Input(format!(
                "ring {} lies in the memory of GPU {device}; make it in the host's memory, without `dada_db -g`",
                self.key
            ))),
        }
    }

    pub fn damage(&self, cause: impl Display) -> Error {
        Error::Input(format!(
            "ring {} is damaged, or is no PSRDADA ring of version 1.0 or later: {cause}",
            self.key
        ))
    }

    pub fn remove(&self) -> Result<()> {
        let sets = self.sets.iter().map(Semaphores::remove);
        let segments = self.buffers.iter().map(|buffer| &**buffer).chain([&self.control]).map(Memory::remove);
        let outcomes: Vec<io::Result<()>> = sets.chain(segments).collect();
        (outcomes.into_iter().collect::<io::Result<()>>())
            .map_err(|error| Error::System(format!("ring {}: cannot remove it: {error}", self.key)))
    }

    pub fn status(&self) -> Result<Status> {
        let admits = self.admission();
        Ok(Status {
            buffer_bytes: self.buffer_bytes,
            buffers: self.buffers.len(),
            waiting: self.readers().map(|set| set.value(FULL)).collect::<Result<_>>()?,
            connected_readers: self.readers().len().saturating_sub(admits.value(READ)?),
            has_writer: admits.value(WRITE)? == 0,
            observations: self.get(field::WRITE_TRANSFER, 0),
        })
    }

    pub fn get(&self, field: usize, entry: usize) -> u64 {
        self.control.u64(field + 8 * entry).load(SeqCst)
    }

    pub fn set(&self, field: usize, entry: usize, value: u64) {
        self.control.u64(field + 8 * entry).store(value, SeqCst);
    }

    pub fn increment(&self, field: usize, entry: usize) {
        self.control.u64(field + 8 * entry).fetch_add(1, SeqCst);
    }

    pub fn word(&self, field: usize, entry: usize) -> u32 {
        self.control.u32(field + 4 * entry).load(SeqCst)
    }

    pub fn set_word(&self, field: usize, entry: usize, value: u32) {
        self.control.u32(field + 4 * entry).store(value, SeqCst);
    }

    /// Where the buffer with this running number lies.
    pub fn slot(&self, number: u64) -> usize {
        (number % self.buffers.len() as u64) as usize
    }

    pub fn admission(&self) -> Set<'_> {
        Set(self, &self.sets[0])
    }

    pub fn reader(&self, place: usize) -> Set<'_> {
        Set(self, &self.sets[1 + place])
    }

    pub fn readers(&self) -> impl ExactSizeIterator<Item = Set<'_>> {
        self.sets[1..].iter().map(|set| Set(self, set))
    }
}

fn found<T>(key: Key, result: io::Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| match error.kind() {
        ErrorKind::NotFound => Ok(None),
        _ => Err(Error::Input(format!("ring {key}: {error}"))),
    })
}

impl Set<'_> {
    /// The same semaphores, to be looked at from another thread.
    pub fn detached(self) -> Semaphores {
        self.1.clone()
    }

    fn named<T>(self, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| match ipc::is_removal(&error) {
            true => Error::System(format!("ring {} was destroyed while in use", self.0.key)),
            false => Error::System(format!("ring {}: {error}", self.0.key)),
        })
    }

    pub fn value(self, index: u16) -> Result<usize> {
        self.named(self.1.value(index))
    }

    /// Makes changes that need no wait, because nobody else takes from these semaphores.
    pub fn change(self, changes: &[(u16, i16)]) -> Result<()> {
        match self.named(self.1.change(changes, false, Duration::ZERO))? {
            true => Ok(()),
            false => Err(self.0.damage("another program took a semaphore out of turn")),
        }
    }

    /// Waits until a semaphore is positive, and leaves it so: a process that is killed then owes the ring nothing.
    /// False if `give_up` said so first.
    pub fn wait(self, index: u16, mut give_up: impl FnMut() -> bool) -> Result<bool> {
        while !self.named(self.1.change(&[(index, -1), (index, 1)], false, GLANCE))? {
            if give_up() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes a lock, if it is free. The kernel gives it back if the process ends.
    pub fn lock(self, index: u16) -> Result<bool> {
        self.named(self.1.change(&[(index, -1)], true, Duration::ZERO))
    }

    /// A ring that is gone has no locks, so this cannot fail.
    pub fn unlock(self, index: u16) {
        let _ = self.1.change(&[(index, 1)], true, Duration::ZERO);
    }

    /// Takes a lock that a process which is about to end may still hold. False if it stays taken for a second.
    pub fn lock_soon(self, index: u16) -> Result<bool> {
        let mut glances = 0..10;
        Ok(self.wait(index, || glances.next().is_none())? && self.lock(index)?)
    }
}
