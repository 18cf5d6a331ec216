//! What ufbx needs of a C library, beyond the functions that Rust's own runtime has for this target.

use std::alloc::{self, Layout};

/// The layout of one of ufbx's blocks, which is aligned for any of its types.
fn layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(size.max(1), 8).ok()
}

#[unsafe(no_mangle)]
extern "C" fn ufbx_malloc(size: usize) -> *mut u8 {
    // SAFETY: the size is not 0.
    layout(size).map_or(std::ptr::null_mut(), |layout| unsafe { alloc::alloc(layout) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ufbx_realloc(block: *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
    match (layout(old_size), layout(new_size)) {
        _ if block.is_null() => ufbx_malloc(new_size),
        // SAFETY: ufbx gives a block of ours with the size that it asked for.
        (Some(old), Some(new)) => unsafe { alloc::realloc(block, old, new.size()) },
        _ => std::ptr::null_mut(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ufbx_free(block: *mut u8, size: usize) {
    if let Some(layout) = layout(size).filter(|_| !block.is_null()) {
        // SAFETY: as for `ufbx_realloc`.
        unsafe { alloc::dealloc(block, layout) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memchr(bytes: *const u8, byte: i32, count: usize) -> *const u8 {
    for index in 0..count {
        let at = bytes.wrapping_add(index);
        // SAFETY: C's contract: the bytes can be read up to the first match.
        if unsafe { *at } == byte as u8 {
            return at;
        }
    }
    std::ptr::null()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strncmp(a: *const u8, b: *const u8, count: usize) -> i32 {
    for index in 0..count {
        // SAFETY: C's contract: each string can be read up to its end.
        let (a, b) = unsafe { (*a.add(index), *b.add(index)) };
        if a != b || a == 0 {
            return i32::from(a) - i32::from(b);
        }
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strcmp(a: *const u8, b: *const u8) -> i32 {
    // SAFETY: C's contract: both strings end.
    unsafe { strncmp(a, b, usize::MAX) }
}

#[unsafe(no_mangle)]
extern "C" fn nextafter(from: f64, towards: f64) -> f64 {
    libm::nextafter(from, towards)
}
