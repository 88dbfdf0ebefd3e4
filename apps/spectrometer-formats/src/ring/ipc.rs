//! System V keys go in; shared memory and semaphores come out. This is the only `unsafe` code of the rings.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::time::Duration;

/// Everyone may read and write, as with PSRDADA's own rings. A key that is taken is an error.
const CREATE: i32 = libc::IPC_CREAT | libc::IPC_EXCL | 0o666;

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Whether the object was removed while it was in use.
pub fn is_removal(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EIDRM | libc::EINVAL))
}

/// A segment, mapped until this is dropped, even if it is removed before then.
pub struct Memory {
    id: i32,
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a mapping belongs to the process and not to a thread.
unsafe impl Send for Memory {}
// SAFETY: a shared reference gives atomics and plain bytes; `write` is called by the ring's one writer alone.
unsafe impl Sync for Memory {}

impl Memory {
    /// A new segment of zeros.
    pub fn create(key: u32, len: usize) -> io::Result<Memory> {
        // SAFETY: the call takes no pointer.
        let id = checked(unsafe { libc::shmget(key as i32, len, CREATE) })?;
        Memory::map(id).inspect_err(|_| drop(remove_segment(id)))
    }

    pub fn open(key: u32) -> io::Result<Memory> {
        // SAFETY: the call takes no pointer.
        Memory::map(checked(unsafe { libc::shmget(key as i32, 0, 0) })?)
    }

    fn map(id: i32) -> io::Result<Memory> {
        let mut facts = MaybeUninit::<libc::shmid_ds>::zeroed();
        // SAFETY: `facts` has room for the answer, and any bytes are a valid `shmid_ds`.
        let len = unsafe {
            checked(libc::shmctl(id, libc::IPC_STAT, facts.as_mut_ptr()))?;
            facts.assume_init().shm_segsz
        };
        // SAFETY: with a null address the kernel picks one that is free.
        let start = unsafe { libc::shmat(id, ptr::null(), 0) };
        match NonNull::new(start.cast()).filter(|_| start as isize != -1) {
            Some(start) => Ok(Memory { id, start, len }),
            None => Err(io::Error::last_os_error()),
        }
    }

    pub fn remove(&self) -> io::Result<()> {
        remove_segment(self.id)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn place<T>(&self, offset: usize) -> *mut T {
        assert!(offset.is_multiple_of(size_of::<T>()) && offset < self.len / size_of::<T>() * size_of::<T>());
        self.start.as_ptr().wrapping_add(offset).cast()
    }

    pub fn u8(&self, offset: usize) -> &AtomicU8 {
        // SAFETY: `place` checks the bounds and the alignment, and the mapping outlives the reference.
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

    /// The bytes of a buffer, for the reader whose turn it is.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping has `len` bytes and outlives the slice. The semaphores keep the writer away from a
        // buffer until its readers have cleared it.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    /// Fills part of a buffer, for the writer whose turn it is.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset <= self.len && bytes.len() <= self.len - offset);
        // SAFETY: the range was just checked. The semaphores keep readers away until the buffer is sent.
        unsafe { ptr::copy(bytes.as_ptr(), self.start.as_ptr().add(offset), bytes.len()) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is the address that `shmat` gave, and no reference into the mapping is left.
        unsafe { libc::shmdt(self.start.as_ptr().cast()) };
    }
}

fn remove_segment(id: i32) -> io::Result<()> {
    // SAFETY: this command takes no buffer.
    checked(unsafe { libc::shmctl(id, libc::IPC_RMID, ptr::null_mut()) }).map(drop)
}

/// A set of semaphores.
#[derive(Clone)]
pub struct Semaphores(i32);

impl Semaphores {
    /// A new set, all at zero.
    pub fn create(key: u32, count: usize) -> io::Result<Semaphores> {
        // SAFETY: the call takes no pointer.
        checked(unsafe { libc::semget(key as i32, count as i32, CREATE) }).map(Semaphores)
    }

    pub fn open(key: u32, count: usize) -> io::Result<Semaphores> {
        // SAFETY: the call takes no pointer.
        checked(unsafe { libc::semget(key as i32, count as i32, 0) }).map(Semaphores)
    }

    pub fn remove(&self) -> io::Result<()> {
        // SAFETY: this command takes no fourth argument.
        checked(unsafe { libc::semctl(self.0, 0, libc::IPC_RMID) }).map(drop)
    }

    pub fn value(&self, index: u16) -> io::Result<usize> {
        // SAFETY: this command takes no fourth argument.
        checked(unsafe { libc::semctl(self.0, index.into(), libc::GETVAL) }).map(|value| value as usize)
    }

    /// Makes all the changes at once, or none. False if that was impossible for `patience`, or a signal came.
    ///
    /// Each change is a semaphore and what to add to it. The kernel undoes those of a lock when the process ends.
    pub fn change(&self, changes: &[(u16, i16)], is_lock: bool, patience: Duration) -> io::Result<bool> {
        let undo = if is_lock { libc::SEM_UNDO } else { 0 };
        let sem_flg = (undo | if patience.is_zero() { libc::IPC_NOWAIT } else { 0 }) as i16;
        let operations: Vec<libc::sembuf> =
            changes.iter().map(|&(sem_num, sem_op)| libc::sembuf { sem_num, sem_op, sem_flg }).collect();
        let limit = libc::timespec { tv_sec: patience.as_secs() as _, tv_nsec: patience.subsec_nanos() as _ };
        // SAFETY: both pointers are to live values of the kernel's types, and the count is the vector's.
        let result = unsafe {
            libc::syscall(
                libc::SYS_semtimedop,
                self.0,
                operations.as_ptr(),
                operations.len(),
                &raw const limit,
            )
        };
        match checked(result as i32) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(false),
            result => result.map(|_| true),
        }
    }
}
