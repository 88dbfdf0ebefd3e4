//! System V's shared memory and semaphores, played on one thread's heap.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::time::Duration;

thread_local! {
    static SEGMENTS: RefCell<BTreeMap<u32, Memory>> = RefCell::default();
    static SETS: RefCell<BTreeMap<u32, Vec<i16>>> = RefCell::default();
}

/// Removes every segment and set.
pub fn reset() {
    SEGMENTS.take();
    SETS.take();
}

pub fn is_removal(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}

#[derive(Clone)]
pub struct Memory {
    key: u32,
    words: Arc<[AtomicU64]>,
    len: usize,
}

impl Memory {
    pub fn create(key: u32, len: usize) -> io::Result<Memory> {
        let memory = Memory { key, words: (0..len.div_ceil(8)).map(|_| AtomicU64::new(0)).collect(), len };
        assert!(SEGMENTS.with_borrow_mut(|all| all.insert(key, memory.clone())).is_none());
        Ok(memory)
    }

    pub fn open(key: u32) -> io::Result<Memory> {
        SEGMENTS.with_borrow(|all| all.get(&key).cloned()).ok_or(ErrorKind::NotFound.into())
    }

    pub fn remove(&self) -> io::Result<()> {
        SEGMENTS.with_borrow_mut(|all| all.remove(&self.key)).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn place<T>(&self, offset: usize) -> *mut T {
        assert!(offset.is_multiple_of(size_of::<T>()) && offset + size_of::<T>() <= self.len);
        self.words.as_ptr().cast_mut().wrapping_byte_add(offset).cast()
    }

    pub fn u8(&self, offset: usize) -> &AtomicU8 {
        // SAFETY: `place` checks the bounds and the alignment, and one thread makes every access.
        unsafe { AtomicU8::from_ptr(self.place(offset)) }
    }

    pub fn u32(&self, offset: usize) -> &AtomicU32 {
        // SAFETY: as for `u8`.
        unsafe { AtomicU32::from_ptr(self.place(offset)) }
    }

    pub fn u64(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: as for `u8`.
        unsafe { AtomicU64::from_ptr(self.place(offset)) }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the words hold `len` bytes, and no slice is kept from one step of a script to the next.
        unsafe { std::slice::from_raw_parts(self.place(0), self.len) }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.len);
        // SAFETY: the range was just checked, and atomics may change behind a shared reference.
        unsafe { std::ptr::copy(bytes.as_ptr(), self.place::<u8>(0).add(offset), bytes.len()) }
    }
}

#[derive(Clone)]
pub struct Semaphores(u32);

impl Semaphores {
    pub fn create(key: u32, count: usize) -> io::Result<Semaphores> {
        assert!(SETS.with_borrow_mut(|all| all.insert(key, vec![0; count])).is_none());
        Ok(Semaphores(key))
    }

    pub fn open(key: u32, count: usize) -> io::Result<Semaphores> {
        let has_enough = Semaphores(key).with(|values| values.len() >= count)?;
        if has_enough { Ok(Semaphores(key)) } else { Err(ErrorKind::InvalidInput.into()) }
    }

    fn with<T>(&self, visit: impl FnOnce(&mut Vec<i16>) -> T) -> io::Result<T> {
        SETS.with_borrow_mut(|all| all.get_mut(&self.0).map(visit)).ok_or(ErrorKind::NotFound.into())
    }

    pub fn remove(&self) -> io::Result<()> {
        SETS.with_borrow_mut(|all| all.remove(&self.0)).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    pub fn value(&self, index: u16) -> io::Result<usize> {
        self.with(|values| values[usize::from(index)] as usize)
    }

    /// A wait is an error, since no other thread could end it.
    pub fn change(&self, changes: &[(u16, i16)], _: bool, patience: Duration) -> io::Result<bool> {
        self.with(|values| {
            let mut changed = values.clone();
            for &(index, step) in changes {
                let value = &mut changed[usize::from(index)];
                *value = value.checked_add(step).ok_or(ErrorKind::InvalidInput)?;
                if *value < 0 {
                    return if patience.is_zero() { Ok(false) } else { Err(ErrorKind::Deadlock.into()) };
                }
            }
            *values = changed;
            Ok(true)
        })?
    }
}
