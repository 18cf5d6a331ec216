//! Brings the next group's memory into the cache while this group computes.

use crate::rows::WIDTH;

const LINE: usize = 64;

/// Stretches of memory to fetch a few lines at a time. A crowd outgrows the cache, and without this it spends as long
/// waiting for poses as working on them; fetching in bursts would stall just the same.
#[derive(Default)]
pub struct Prefetch {
    /// The addresses at which each stretch starts and ends: room for every character's data and for the host's poses.
    waiting: [(usize, usize); WIDTH + 1],
    count: usize,
    current: (usize, usize),
}

impl Prefetch {
    pub fn add<T>(&mut self, memory: &[T]) {
        if let Some(free) = self.waiting.get_mut(self.count) {
            *free = (memory.as_ptr().addr(), memory.as_ptr().addr() + size_of_val(memory));
            self.count += 1;
        }
    }

    /// For a little memory that is needed within a microsecond.
    #[inline(always)]
    pub fn now<T>(memory: &[T]) {
        (0..size_of_val(memory)).step_by(LINE).for_each(|offset| fetch(memory.as_ptr().addr() + offset));
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        const LINES: usize = 4;
        if self.current.0 < self.current.1 {
            for line in 0..LINES {
                fetch(self.current.0 + line * LINE);
            }
            self.current.0 += LINES * LINE;
        } else if self.count > 0 {
            self.count -= 1;
            self.current = self.waiting[self.count];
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
