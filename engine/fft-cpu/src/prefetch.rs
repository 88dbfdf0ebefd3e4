//! Addresses that will be needed go in; the processor is asked to fetch them. None has to be valid.

#![allow(unsafe_code)]

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;

/// Asks for the cache line at any address to be brought to the second-level cache.
#[inline(always)]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault, and changes nothing that a program can see.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for the cache lines of so many elements, at any address.
#[inline(always)]
pub fn prefetch_run<T>(start: *const T, len: usize) {
    let (mut line, end) = (start.addr() / LINE * LINE, start.wrapping_add(len).addr());
    while line < end {
        prefetch(std::ptr::without_provenance(line));
        line += LINE;
    }
}

/// Evenly spaced runs of memory that are needed next.
///
/// Butterflies ask for a little at a time, since a burst would take all the buffers that their own loads need.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ahead {
    /// What is left of this run.
    address: usize,
    end: usize,
    /// These three are in bytes.
    len: usize,
    stride: usize,
    pace: usize,
    runs: usize,
}

impl Ahead {
    /// `runs` of `len` elements, `stride` apart, from `start`.
    #[inline]
    pub fn new<T>(start: *const T, len: usize, stride: usize, runs: usize) -> Ahead {
        let (address, len) = (start.addr(), len * size_of::<T>());
        Ahead { address, end: address + len, len, stride: stride * size_of::<T>(), pace: LINE, runs }
    }

    /// One of so many even shares of some bytes.
    #[inline]
    pub fn share(bytes: &[u8], number: usize, shares: usize) -> Ahead {
        if bytes.is_empty() {
            return Ahead::default();
        }
        let len = bytes.len().div_ceil(shares);
        Ahead::new(bytes.as_ptr().wrapping_add(number * len), len, 0, 1)
    }

    /// Sets a pace that covers it all in so many calls of [`ask`](Self::ask).
    #[inline]
    pub fn spread_over(&mut self, calls: usize) {
        while self.pace * calls < self.len * self.runs && self.pace < self.len {
            self.pace *= 2;
        }
    }

    #[inline(always)]
    pub fn ask(&mut self) {
        if self.runs == 0 {
            return;
        }
        let (mut line, stop) = (self.address, self.address + self.pace);
        while line < stop {
            prefetch(std::ptr::without_provenance(line));
            line += LINE;
        }
        self.address = stop;
        if stop >= self.end {
            (self.end, self.runs) = (self.end + self.stride, self.runs - 1);
            self.address = self.end - self.len;
        }
    }
}
