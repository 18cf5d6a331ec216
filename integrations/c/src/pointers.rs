//! The caller's pointers, checked as far as they can be. A pointer to one thing arrives as an `Option` of a reference.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use kinerig::UsageError;

use crate::status::{Failure, Outcome, Status};

#[cold]
fn null(name: &str) -> Failure {
    Failure::new(Status::NullPointer, format!("`{name}` is null"))
}

pub(crate) fn invalid(message: impl Into<String>) -> Failure {
    Failure::new(Status::InvalidArgument, message.into())
}

pub(crate) fn non_null<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| null(name))
}

/// Writes the result of `make` to `out`. If `out` is null, `make` is not called.
pub(crate) fn write_out<T>(out: Option<&mut MaybeUninit<T>>, make: impl FnOnce() -> Outcome<T>) -> Outcome {
    non_null(out, "out")?.write(make()?);
    Ok(())
}

#[inline]
pub(crate) fn check_count(expected: usize, found: usize) -> Outcome {
    if expected == found { Ok(()) } else { Err(UsageError::Length { expected, found }.into()) }
}

#[cold]
#[inline(never)]
fn pointer_error<T>(pointer: *const T, count: usize, name: &str) -> Failure {
    if pointer.is_null() {
        null(name)
    } else if pointer.is_aligned() {
        Failure::new(Status::WrongLength, format!("`{name}` cannot have {count} elements"))
    } else {
        invalid(format!("`{name}` is not aligned"))
    }
}

#[inline]
fn checked<T>(pointer: *const T, count: usize, name: &str) -> Outcome<*mut T> {
    if !pointer.is_null() && pointer.is_aligned() && count <= isize::MAX as usize / size_of::<T>() {
        Ok(pointer.cast_mut())
    } else if count == 0 {
        Ok(std::ptr::dangling_mut())
    } else {
        Err(pointer_error(pointer, count, name))
    }
}

/// # Safety
/// Unless it is null, `pointer` leads to `count` elements that stay unchanged for `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    // SAFETY: `checked` and the caller see to it.
    checked(pointer, count, name).map(|pointer| unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// An array that is only written, so whatever it holds is never read.
///
/// # Safety
/// Unless it is null, `pointer` leads to room for `count` elements that nothing else uses for `'a`.
#[inline]
pub(crate) unsafe fn out_array<'a, T: bytemuck::Pod>(pointer: *mut T, count: usize) -> Outcome<&'a mut [T]> {
    // SAFETY: `checked` and the caller see to it, and any bits are a `Pod`.
    checked(pointer, count, "out").map(|pointer| unsafe { std::slice::from_raw_parts_mut(pointer, count) })
}

#[inline]
pub(crate) fn copy<T: Copy>(from: &[T], to: &mut [T]) -> Outcome {
    check_count(from.len(), to.len()).map(|()| to.copy_from_slice(from))
}

pub(crate) fn utf8<'a>(bytes: &'a [u8], name: &str) -> Outcome<&'a str> {
    str::from_utf8(bytes).map_err(|error| invalid(format!("`{name}` is not UTF-8: {error}")))
}

/// # Safety
/// Unless it is null, `pointer` leads to a string that ends in NUL and stays unchanged for `'a`.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    // SAFETY: it is not null, and the caller sees to the rest.
    utf8(unsafe { CStr::from_ptr(checked(pointer, 1, name)?) }.to_bytes(), name)
}

/// Writes as many items as fit in `room`, and to `count` how many there are.
pub(crate) fn write_list<T>(
    items: impl Iterator<Item = T>,
    room: &mut [T],
    count: Option<&mut MaybeUninit<usize>>,
) -> Outcome {
    let count = non_null(count, "count")?.write(0);
    for item in items {
        if let Some(place) = room.get_mut(*count) {
            *place = item;
        }
        *count += 1;
    }
    Ok(())
}
