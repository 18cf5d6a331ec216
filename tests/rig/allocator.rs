//! Counts allocations and the bytes that they hold.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

static ALL_THREADS: AtomicUsize = AtomicUsize::new(0);
thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static IS_HARNESS: Cell<bool> = const { Cell::new(false) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
    static PEAK_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: a binding to the system's allocator, which gets every call unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // The first thread is the harness's, which is still taking notes while a test runs.
        IS_HARNESS.set(IS_HARNESS.get() || ALL_THREADS.load(Ordering::Relaxed) == 0);
        if !IS_HARNESS.get() || ALLOCATIONS.get() == 0 {
            ALL_THREADS.fetch_add(1, Ordering::Relaxed);
        }
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        PEAK_BYTES.set(PEAK_BYTES.get().max(LIVE_BYTES.get()));
        // SAFETY: the caller's own guarantees.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's own guarantees.
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub fn allocations_on_all_threads() -> usize {
    ALL_THREADS.load(Ordering::Relaxed)
}

pub fn without_allocating(work: impl FnOnce()) {
    let before = ALLOCATIONS.get();
    work();
    assert_eq!(ALLOCATIONS.get(), before, "a frame allocated");
}

/// The bytes that a value holds, and the most that making it took.
pub fn bytes_of<T>(make: impl FnOnce() -> T) -> [usize; 2] {
    let before = LIVE_BYTES.get();
    PEAK_BYTES.set(before);
    let _value = make();
    [LIVE_BYTES.get(), PEAK_BYTES.get()].map(|bytes| (bytes - before) as usize + size_of::<T>())
}
