//! What only Rust can check. `api.cpp` tests the functions themselves.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::Path;

use kinerig_c::{Status, kinerig_character_events, kinerig_character_snapshot};

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let header = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs")).generate().unwrap();
    let has_changed = header.write_to_file(folder.join("include/kinerig.h"));
    assert!(!has_changed, "include/kinerig.h was out of date and has been written again; commit it");
}

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counter;

#[global_allocator]
static COUNTER: Counter = Counter;

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_frame_does_not_allocate() {
    let mut host = common::Host::new(20);
    let mut snapshot = vec![0; host.instance.rig().snapshot_len()];
    let mut fired = false;
    let before = ALLOCATIONS.get();
    host.instance_frame();
    host.crowd_frame();
    // SAFETY: every pointer is valid for its count.
    let statuses = unsafe {
        let events = kinerig_character_events(Some(&host.instance), &mut fired, 1);
        [events, kinerig_character_snapshot(Some(&host.instance), snapshot.as_mut_ptr(), snapshot.len())]
    };
    assert_eq!((ALLOCATIONS.get(), statuses, fired), (before, [Status::Ok; 2], true));
    assert!(before > 0);
}
