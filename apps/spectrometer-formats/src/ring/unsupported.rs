//! What takes the place of `ipc` on systems whose rings have another layout: keys go in, and a refusal comes out.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::time::Duration;

fn refusal<T>() -> io::Result<T> {
    Err(io::Error::new(ErrorKind::Unsupported, "PSRDADA rings need 64-bit Linux; files and pipes work here"))
}

pub fn is_removal(_: &io::Error) -> bool {
    false
}

pub enum Memory {}

impl Memory {
    pub fn create(_key: u32, _len: usize) -> io::Result<Memory> {
        refusal()
    }

    pub fn open(_key: u32) -> io::Result<Memory> {
        refusal()
    }

    pub fn remove(&self) -> io::Result<()> {
        match *self {}
    }

    pub fn len(&self) -> usize {
        match *self {}
    }

    pub fn u8(&self, _offset: usize) -> &AtomicU8 {
        match *self {}
    }

    pub fn u32(&self, _offset: usize) -> &AtomicU32 {
        match *self {}
    }

    pub fn u64(&self, _offset: usize) -> &AtomicU64 {
        match *self {}
    }

    pub fn bytes(&self) -> &[u8] {
        match *self {}
    }

    pub fn write(&self, _offset: usize, _bytes: &[u8]) {
        match *self {}
    }
}

#[derive(Clone)]
pub enum Semaphores {}

impl Semaphores {
    pub fn create(_key: u32, _count: usize) -> io::Result<Semaphores> {
        refusal()
    }

    pub fn open(_key: u32, _count: usize) -> io::Result<Semaphores> {
        refusal()
    }

    pub fn remove(&self) -> io::Result<()> {
        match *self {}
    }

    pub fn value(&self, _index: u16) -> io::Result<usize> {
        match *self {}
    }

    pub fn change(&self, _changes: &[(u16, i16)], _is_lock: bool, _patience: Duration) -> io::Result<bool> {
        match *self {}
    }
}
