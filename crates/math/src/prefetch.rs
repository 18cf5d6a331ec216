//! Brings the next group's memory into the cache while this group computes.

use crate::rows::LANES;

const CACHE_LINE: usize = 64;

/// A queue of memory ranges to fetch a few cache lines at a time. A crowd outgrows the cache, and without this it
/// spends as long waiting for poses as working on them; fetching in bursts would stall just the same.
#[derive(Clone, Default)]
pub struct Prefetch {
    /// Enough for every character's data and host pose.
    queue: [PrefetchRange; 2 * LANES],
    count: usize,
    current: PrefetchRange,
}

impl Prefetch {
    pub fn add<T>(&mut self, memory: &[T]) {
        if let Some(free) = self.queue.get_mut(self.count).filter(|_| !memory.is_empty()) {
            *free = PrefetchRange { next: memory.as_ptr().addr(), end: memory.as_ptr().addr() + size_of_val(memory) };
            self.count += 1;
        }
    }

    /// Fetches all of `memory` at once. For a small range that is needed within a microsecond.
    #[inline(always)]
    pub fn now<T>(memory: &[T]) {
        (0..size_of_val(memory)).step_by(CACHE_LINE).for_each(|offset| fetch(memory.as_ptr().addr() + offset));
    }

    /// Fetches the cache line of one item, which may lie past the end.
    #[inline(always)]
    pub fn line<T>(memory: &[T], index: usize) {
        fetch(memory.as_ptr().wrapping_add(index).addr());
    }

    /// Takes the range that is being fetched, or the next. A loop works on this copy, which stays in registers, and
    /// then gives it back to [`Prefetch::pause`].
    #[inline(always)]
    pub fn resume(&mut self) -> PrefetchRange {
        if self.current.next >= self.current.end && self.count > 0 {
            self.count -= 1;
            self.current = self.queue[self.count % self.queue.len()];
        }
        self.current
    }

    #[inline(always)]
    pub fn pause(&mut self, range: PrefetchRange) {
        self.current = range;
    }

    /// Fetches the next few cache lines of the queue.
    #[inline(always)]
    pub fn advance(&mut self) {
        let mut range = self.resume();
        range.advance();
        self.pause(range);
    }
}

/// The addresses that are still to be fetched.
#[derive(Clone, Copy, Default)]
pub struct PrefetchRange {
    next: usize,
    end: usize,
}

impl PrefetchRange {
    /// Fetches its next few cache lines.
    #[inline(always)]
    pub fn advance(&mut self) {
        const LINES: usize = 2;
        if self.next < self.end {
            for line in 0..LINES {
                fetch(self.next + line * CACHE_LINE);
            }
            self.next += LINES * CACHE_LINE;
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
fn fetch(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: SIMD. SSE is part of x86-64, and a prefetch is a hint that never faults, whatever the address.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address)) };
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
#[allow(unsafe_code)]
fn fetch(address: usize) {
    // SAFETY: SIMD. A prefetch is a hint that never faults, whatever the address.
    unsafe { std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) };
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[inline(always)]
fn fetch(_: usize) {}
