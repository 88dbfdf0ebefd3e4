//! What Rust has no portable words for: the floating-point mode, and hints to the cache.

#![allow(unsafe_code)]

use crate::block::LINE;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Holds this thread to IEEE 754's defaults: round to nearest, subnormals kept, no traps.
///
/// A host program, or any library that it loads, may have left another mode. Dropping this restores that one.
#[must_use = "the mode lasts only until this is dropped"]
pub struct FloatMode {
    before: Option<arch::Control>,
    thread: PhantomData<*const ()>,
}

impl FloatMode {
    /// Sets the default mode.
    pub fn standard() -> FloatMode {
        FloatMode::set(arch::STANDARD)
    }

    /// Flushes subnormals and rounds towards zero, as a careless host might. For tests.
    #[doc(hidden)]
    pub fn careless() -> FloatMode {
        FloatMode::set(arch::CARELESS)
    }

    fn set(wanted: arch::Control) -> FloatMode {
        let before = Some(arch::read()).filter(|before| before & !arch::FLAGS != wanted);
        if before.is_some() {
            arch::write(wanted);
        }
        FloatMode { before, thread: PhantomData }
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        if let Some(before) = self.before {
            arch::write(before);
        }
    }
}

/// How many bytes a loop that computes between its reads should have on their way, over all its streams.
pub(crate) const AHEAD: usize = 3072;

/// The same for a loop that does little but read several streams. Intel's cores read them up to 1.5 times as fast
/// with far hints. On AMD's, those only get in the way of the hardware's own prefetching.
pub(crate) fn streams_ahead() -> usize {
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    if BYTES.load(Ordering::Relaxed) == 0 {
        BYTES.store(if arch::is_intel() { 1024 } else { 256 }, Ordering::Relaxed);
    }
    BYTES.load(Ordering::Relaxed)
}

/// Starts to fetch the bytes that follow a block, as many as it has. This suits a block that is read out of order.
pub fn prefetch_next(block: &[u8]) {
    prefetch_ahead(block, block.len());
}

/// Starts to fetch as many bytes as `values` has, from `ahead` bytes further on.
#[inline(always)]
pub(crate) fn prefetch_ahead<T>(values: &[T], ahead: usize) {
    for line in 0..size_of_val(values).div_ceil(LINE) {
        prefetch(values.as_ptr().cast::<u8>().wrapping_add(ahead + line * LINE));
    }
}

/// Starts to fetch the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    arch::prefetch(address);
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::asm;
    use std::arch::x86_64::{__cpuid, _MM_HINT_T0, _mm_prefetch};

    /// The MXCSR register.
    pub type Control = u32;
    pub const FLAGS: Control = 0x3F;
    pub const STANDARD: Control = 0x1F80;
    pub const CARELESS: Control = 0xFFC0;

    pub fn read() -> Control {
        let mut control = 0;
        // SAFETY: the instruction writes four bytes, to a local of that size.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut control, options(nostack, preserves_flags)) };
        control
    }

    pub fn write(control: Control) {
        // SAFETY: the value is one that was read, or a constant above, so no reserved bit is set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &control, options(nostack)) };
    }

    #[allow(unused_unsafe, reason = "older compilers need it")]
    pub fn is_intel() -> bool {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { __cpuid(0) }.ebx == u32::from_le_bytes(*b"Genu")
    }

    #[inline(always)]
    pub fn prefetch(address: *const u8) {
        // SAFETY: every x86-64 processor has SSE, and a prefetch cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use std::arch::asm;

    /// The FPCR register.
    pub type Control = u64;
    pub const FLAGS: Control = 0;
    pub const STANDARD: Control = 0;
    pub const CARELESS: Control = 0x1C0_0000;

    pub fn read() -> Control {
        let control;
        // SAFETY: any program may read this register.
        unsafe { asm!("mrs {}, fpcr", out(reg) control, options(nostack, preserves_flags)) };
        control
    }

    pub fn write(control: Control) {
        // SAFETY: the value is one that was read, or a constant above, so no reserved bit is set.
        unsafe { asm!("msr fpcr, {}", in(reg) control, options(nostack, preserves_flags)) };
    }

    pub fn is_intel() -> bool {
        false
    }

    #[inline(always)]
    pub fn prefetch(address: *const u8) {
        // SAFETY: a prefetch cannot fault, and changes nothing that a program can see.
        unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) };
    }
}

/// Elsewhere the mode is left as it is.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod arch {
    pub type Control = u32;
    pub const FLAGS: Control = 0;
    pub const STANDARD: Control = 0;
    pub const CARELESS: Control = 0;

    pub fn read() -> Control {
        STANDARD
    }

    pub fn write(_: Control) {}

    pub fn is_intel() -> bool {
        false
    }

    pub fn prefetch(_: *const u8) {}
}
