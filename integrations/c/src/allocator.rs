//! All of the library's memory, from the host's allocator if it has given one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::sync::OnceLock;

use crate::pointers::{invalid, non_null};
use crate::status::{Status, guard};

/// The host's allocator. Its functions are called from any thread, and must not call Kinerig.
#[repr(C)]
pub struct Allocator {
    /// Gives `size` bytes at a multiple of `alignment`, which is a power of two. `size` is never 0. If it gives null, the
    /// process usually ends.
    pub allocate: Option<unsafe extern "C" fn(user: *mut c_void, size: usize, alignment: usize) -> *mut c_void>,
    /// Takes memory back, with the size and the alignment that it was asked for with.
    pub deallocate: Option<unsafe extern "C" fn(user: *mut c_void, memory: *mut c_void, size: usize, alignment: usize)>,
    /// Passed to both. It must last until the process ends.
    pub user: *mut c_void,
}

struct HostAllocator {
    allocate: unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut c_void,
    deallocate: unsafe extern "C" fn(*mut c_void, *mut c_void, usize, usize),
    user: *mut c_void,
}

// SAFETY: `Allocator` tells the host that any thread may call it with `user`.
unsafe impl Send for HostAllocator {}
// SAFETY: as above.
unsafe impl Sync for HostAllocator {}

/// The first allocation settles it, so that memory always goes back to where it came from.
static HOST: OnceLock<Option<HostAllocator>> = OnceLock::new();

#[inline]
fn host() -> Option<&'static HostAllocator> {
    HOST.get_or_init(|| None).as_ref()
}

struct Chosen;

#[global_allocator]
static GLOBAL: Chosen = Chosen;

// SAFETY: every call goes to one allocator, which is the system's or keeps the contract of `Allocator`.
unsafe impl GlobalAlloc for Chosen {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's own guarantees.
        unsafe {
            match host() {
                Some(host) => (host.allocate)(host.user, layout.size(), layout.align()).cast(),
                None => System.alloc(layout),
            }
        }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's own guarantees.
        unsafe {
            match host() {
                Some(host) => (host.deallocate)(host.user, memory.cast(), layout.size(), layout.align()),
                None => System.dealloc(memory, layout),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's own guarantees, and only memory that was given is written.
        unsafe {
            if host().is_none() {
                return System.alloc_zeroed(layout);
            }
            let memory = self.alloc(layout);
            if !memory.is_null() {
                memory.write_bytes(0, layout.size());
            }
            memory
        }
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's own guarantees, by which the new size makes a valid layout.
        unsafe {
            if host().is_none() {
                return System.realloc(memory, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(memory, layout.size().min(size));
                self.dealloc(memory, layout);
            }
            moved
        }
    }
}

/// Has the library take all its memory from the host. It must be the first call, and is refused once anything has been
/// allocated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_set_allocator(allocator: Option<&Allocator>) -> Status {
    guard(|| {
        let &Allocator { allocate, deallocate, user } = non_null(allocator, "allocator")?;
        let host = HostAllocator {
            allocate: non_null(allocate, "allocate")?,
            deallocate: non_null(deallocate, "deallocate")?,
            user,
        };
        HOST.set(Some(host)).map_err(|_| invalid("the allocator must be set once, before any other call"))
    })
}
