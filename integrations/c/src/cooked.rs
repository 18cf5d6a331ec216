//! Cooked files, used where they lie in the host's memory.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use kinerig::{Document, InputId};

use crate::clips::Asset;
use crate::options::Options;
use crate::pointers::{array, non_null, text, write_out};
use crate::rig::{Rig, read_skeleton};
use crate::status::{Status, free, guard};
use crate::types::Skeleton;

/// The content of a `.krig` file: a rig, or a set of clips. It never changes.
pub struct Cooked(kinerig::Cooked);

/// Tells the host that Kinerig has done with its bytes. It is called once, on the thread that frees their last user.
pub type Release = Option<unsafe extern "C" fn(user: *mut c_void)>;

struct HostBytes {
    bytes: &'static [u8],
    release: Release,
    user: *mut c_void,
}

// SAFETY: the bytes never change, and the contract of `Release` allows any thread.
unsafe impl Send for HostBytes {}

impl AsRef<[u8]> for HostBytes {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

impl Drop for HostBytes {
    fn drop(&mut self) {
        self.bytes = &[];
        // SAFETY: the header's contract.
        self.release.into_iter().for_each(|release| unsafe { release(self.user) });
    }
}

/// Checks the `length` bytes of a cooked file, and makes no copy if their address is a multiple of 4. They play fastest
/// at a multiple of 64. `file` names them in messages.
///
/// The bytes must stay as they are until `release` is called. That happens once the handle and every rig, character and
/// asset made from it are freed, or at once if this fails. `release` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_cooked_open(
    file: *const c_char,
    bytes: *const c_void,
    length: usize,
    release: Release,
    user: *mut c_void,
    out: Option<&mut MaybeUninit<Box<Cooked>>>,
) -> Status {
    let mut host = HostBytes { bytes: &[], release, user };
    let open = move || {
        // SAFETY: the header's contract, and the one above.
        let file = unsafe {
            host.bytes = array(bytes.cast(), length, "bytes")?;
            text(file, "file")?
        };
        Ok(Box::new(Cooked(kinerig::Cooked::parse(file, host)?)))
    };
    guard(|| write_out(out, open))
}

/// Frees a cooked file's handle. Rigs and assets keep what they need of it.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_cooked_free(cooked: Option<Box<Cooked>>) {
    free(cooked);
}

/// Compiles a cooked rig for the host's skeleton. Every rig of one cooked file shares its clips and databases. With a
/// null `skeleton` it takes the one that it was cooked for, in that one's conventions. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_rig_bind_cooked(
    cooked: Option<&Cooked>,
    skeleton: Option<&Skeleton>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<Box<Rig>>>,
) -> Status {
    let bind = || {
        let Cooked(cooked) = non_null(cooked, "cooked")?;
        let mut bind = Options::for_binding(options);
        // SAFETY: the header's contract.
        let host = skeleton.map(|skeleton| unsafe { read_skeleton(skeleton, &bind.limits) }).transpose()?;
        if host.is_none() {
            bind.conventions = cooked.conventions();
        }
        let document = Document::from_cooked(cooked, &bind.limits)?;
        Ok(Box::new(Rig::new(kinerig::Rig::bind(&document, host.as_ref().unwrap_or(cooked.skeleton()), &bind)?)))
    };
    guard(|| write_out(out, bind))
}

/// Readies a cooked set of clips for an input of type `asset`. This is quick, and may be done on any thread.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_rig_prepare_cooked(
    rig: Option<&Rig>,
    input: u64,
    set: Option<&Cooked>,
    out: Option<&mut MaybeUninit<Box<Asset>>>,
) -> Status {
    let prepare = || Ok(non_null(rig, "rig")?.rig.prepare_cooked(InputId(input), &non_null(set, "set")?.0)?);
    guard(|| write_out(out, || prepare().map(|asset| Box::new(Asset(asset)))))
}
