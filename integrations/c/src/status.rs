//! Status codes, their messages, and the guard that keeps panics in.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use kinerig::UsageError;

/// How a call went.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It worked.
    Ok = 0,
    /// A pointer that the call needs is null.
    NullPointer = 1,
    /// A count is not the one that the rig needs.
    WrongLength = 2,
    /// A value does not have the type of its input or output.
    WrongType = 3,
    /// There is nothing with this name, handle or index.
    NotFound = 4,
    /// Some other argument makes no sense.
    InvalidArgument = 5,
    /// A rig, skeleton, operator or snapshot is refused. The message lists every problem.
    BadData = 6,
    /// A bug in Kinerig. The objects that the call was given can still be freed.
    Internal = 7,
}

/// Boxed, so that a call that succeeds passes its outcome in a register.
pub(crate) struct Failure(pub Box<(Status, String)>);

impl Failure {
    #[cold]
    #[inline(never)]
    pub fn new(status: Status, message: String) -> Self {
        Self(Box::new((status, message)))
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl From<kinerig::Error> for Failure {
    fn from(error: kinerig::Error) -> Self {
        Self::new(Status::BadData, error.to_string())
    }
}

impl From<UsageError> for Failure {
    #[cold]
    fn from(misuse: UsageError) -> Self {
        let status = match misuse {
            UsageError::Length { .. } => Status::WrongLength,
            UsageError::Type { .. } => Status::WrongType,
            UsageError::Handle | UsageError::Index => Status::NotFound,
            _ => Status::InvalidArgument,
        };
        Self::new(status, misuse.to_string())
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

#[cold]
#[inline(never)]
fn report(failure: Failure) -> Status {
    let (status, message) = *failure.0;
    // This fails only while the thread ends, when the status has to do.
    let _ = MESSAGE.try_with(|held| held.replace(c_string(&message)));
    status
}

#[cold]
#[inline(never)]
fn report_panic(panic: Box<dyn Any + Send>) -> Status {
    let cause = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
    report(Failure::new(Status::Internal, format!("internal error: {}", cause.unwrap_or("a panic"))))
}

/// Runs the body of an exported function.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Outcome) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Status::Ok,
        Ok(Err(failure)) => report(failure),
        Err(panic) => report_panic(panic),
    }
}

pub(crate) fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// Why this thread's last failed call failed. It is never null, and lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("slot {}", 7)), Status::Internal);
        // SAFETY: the message lasts until the next failure.
        assert_eq!(unsafe { CStr::from_ptr(kinerig_last_error()) }, c"internal error: slot 7");
    }
}
