//! Brings the next group's memory into the cache while this group computes.

const CACHE_LINE: usize = 64;
/// How many are fetched at a time.
const LINES: usize = 2;

/// A queue of memory ranges to fetch a few cache lines at a time. A crowd outgrows the cache, and without this it
/// spends as long waiting for poses as working on them; fetching in bursts would stall just the same.
#[derive(Clone, Default)]
pub struct Prefetch {
    queue: Box<[PrefetchRange]>,
    /// The part of the queue that is waiting.
    first: usize,
    end: usize,
    current: PrefetchRange,
}

impl Prefetch {
    /// With room for so many ranges.
    pub fn new(ranges: usize) -> Self {
        Self { queue: vec![PrefetchRange::default(); ranges].into(), ..Self::default() }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.first = 0;
        self.end = 0;
        self.current = PrefetchRange::default();
    }

    #[inline]
    pub fn add<T>(&mut self, memory: &[T]) {
        if let Some(free) = self.queue.get_mut(self.end).filter(|_| !memory.is_empty()) {
            let start = memory.as_ptr().addr();
            *free = PrefetchRange { next: start - start % CACHE_LINE, end: start + size_of_val(memory) };
            self.end += 1;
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
        if self.current.next >= self.current.end && self.first < self.end {
            self.current = self.queue.get(self.first).copied().unwrap_or_default();
            self.first += 1;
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

    /// Fetches about so many cache lines of the queue, before a long stretch of work that fetches none.
    #[inline(always)]
    pub fn advance_by(&mut self, lines: usize) {
        let mut turns = lines / LINES;
        while turns > 0 {
            let mut range = self.resume();
            if range.next >= range.end {
                return;
            }
            while turns > 0 && range.next < range.end {
                range.advance();
                turns -= 1;
            }
            self.pause(range);
        }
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
