//! Brings the next group's memory into the cache while this group computes.

use crate::rows::WIDTH;

const CACHE_LINE: usize = 64;

/// A queue of memory ranges to fetch a few cache lines at a time. A crowd outgrows the cache, and without this it
/// spends as long waiting for poses as working on them; fetching in bursts would stall just the same.
#[derive(Default)]
pub struct Prefetch {
    /// The start and end address of each range: enough for every character's data and for the host's poses.
    queue: [(usize, usize); WIDTH + 1],
    count: usize,
    current: (usize, usize),
}

impl Prefetch {
    pub fn add<T>(&mut self, memory: &[T]) {
        if let Some(free) = self.queue.get_mut(self.count) {
            *free = (memory.as_ptr().addr(), memory.as_ptr().addr() + size_of_val(memory));
            self.count += 1;
        }
    }

    /// Fetches all of `memory` at once. For a small range that is needed within a microsecond.
    #[inline(always)]
    pub fn now<T>(memory: &[T]) {
        (0..size_of_val(memory)).step_by(CACHE_LINE).for_each(|offset| fetch(memory.as_ptr().addr() + offset));
    }

    /// Fetches the next few cache lines of the queue.
    #[inline(always)]
    pub fn advance(&mut self) {
        const LINES: usize = 4;
        if self.current.0 < self.current.1 {
            for line in 0..LINES {
                fetch(self.current.0 + line * CACHE_LINE);
            }
            self.current.0 += LINES * CACHE_LINE;
        } else if self.count > 0 {
            self.count -= 1;
            self.current = self.queue[self.count];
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

#[cfg(not(target_arch = "x86_64"))]
fn fetch(_: usize) {}
