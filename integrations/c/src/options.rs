//! What a host says before it binds.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use kinerig::{Assets, BindOptions, Diagnostic};

use crate::pointers::{array, invalid, non_null, text, utf8, write_out};
use crate::status::{Outcome, Status, c_string, free, guard};
use crate::types::axis;

/// Conventions, includes, operators and limits for `kinerig_rig_bind`.
#[derive(Default)]
pub struct Options {
    pub(crate) bind: BindOptions<'static>,
    pub(crate) clips: Vec<kinerig::anim::Clip>,
    pub(crate) includes: Option<Includes>,
}

impl Options {
    pub(crate) fn for_binding(options: Option<&Self>) -> BindOptions<'_> {
        let Some(options) = options else { return BindOptions::default() };
        let mut bind = options.bind.clone();
        bind.clips = &options.clips;
        bind.assets = options.includes.as_ref().map(|includes| includes as &dyn Assets);
        bind
    }
}

/// Points `*text` at the `*length` bytes of an included file or a motion database, or returns false if there is none.
/// `path` is joined to the folder of the file that names it. The bytes must last until the next call, or until binding
/// ends.
pub type ReadInclude = Option<
    unsafe extern "C" fn(user: *mut c_void, path: *const c_char, text: *mut *const c_char, length: *mut usize) -> bool,
>;

pub(crate) struct Includes {
    read: ReadInclude,
    user: *mut c_void,
}

impl Includes {
    fn read<T>(&self, path: &str, decode: impl FnOnce(&[u8]) -> Outcome<T>) -> kinerig::Result<T> {
        let refuse = |cause: &str| Diagnostic::error(format!("cannot read `{path}`: {cause}")).into();
        let name = c_string(path);
        let mut start = std::ptr::null();
        let mut length = 0;
        // SAFETY: the callback keeps the contract of `ReadInclude`.
        if !self.read.is_some_and(|read| unsafe { read(self.user, name.as_ptr(), &mut start, &mut length) }) {
            return Err(refuse("the host has no such file"));
        }
        // SAFETY: as above.
        let bytes = unsafe { array(start.cast(), length, "text") };
        bytes.and_then(decode).map_err(|failure| refuse(&failure.0.1))
    }
}

impl Assets for Includes {
    fn text(&self, path: &str) -> kinerig::Result<String> {
        self.read(path, |bytes| utf8(bytes, "text").map(str::to_owned))
    }

    fn bytes(&self, path: &str) -> kinerig::Result<Vec<u8>> {
        self.read(path, |bytes| Ok(bytes.to_vec()))
    }
}

/// Makes the default options: metres, +Y up, facing +Z, right-handed, built-in operators, only `kinerig:` includes.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_options_new(out: Option<&mut MaybeUninit<Box<Options>>>) -> Status {
    guard(|| write_out(out, || Ok(Box::default())))
}

/// Frees options. Rigs that were bound with them live on.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_options_free(options: Option<Box<Options>>) {
    free(options);
}

/// States the metres in the host's unit, its up axis and the way that characters face, each a `KinerigAxis`.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_options_set_conventions(
    options: Option<&mut Options>,
    unit: f32,
    up: u32,
    forward: u32,
    left_handed: bool,
) -> Status {
    guard(|| {
        let host = &mut non_null(options, "options")?.bind.conventions;
        host.unit = unit;
        host.up = axis(up)?;
        host.forward = axis(forward)?;
        host.left_handed = left_handed;
        Ok(())
    })
}

/// Sets where includes and motion databases come from. It is called only while binding, on the caller's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_options_set_includes(
    options: Option<&mut Options>,
    read: ReadInclude,
    user: *mut c_void,
) -> Status {
    guard(|| {
        non_null(options, "options")?.includes = Some(Includes { read: Some(non_null(read, "read")?), user });
        Ok(())
    })
}

/// Adds an output for an expression such as "wrist.roll", named by that text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_options_watch(options: Option<&mut Options>, expression: *const c_char) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        non_null(options, "options")?.bind.watch.push(unsafe { text(expression, "expression") }?.to_owned());
        Ok(())
    })
}

/// Has rigs keep a copy of their text, files and clips, so that their characters can record.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_options_set_recordable(options: Option<&mut Options>, recordable: bool) -> Status {
    guard(|| non_null(options, "options").map(|options| options.bind.recordable = recordable))
}

/// Changes a bound on a rig's size, by the name that the error for exceeding it gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_options_set_limit(
    options: Option<&mut Options>,
    name: *const c_char,
    value: usize,
) -> Status {
    guard(|| {
        let limits = &mut non_null(options, "options")?.bind.limits;
        // SAFETY: the header's contract.
        let limit = match unsafe { text(name, "name") }? {
            "rig_bytes" => &mut limits.rig_bytes,
            "joints" => &mut limits.joints,
            "operators" => &mut limits.operators,
            "nesting" => &mut limits.nesting,
            "include_depth" => &mut limits.include_depth,
            "expression_depth" => &mut limits.expression_depth,
            "expression_size" => &mut limits.expression_size,
            "rbf_keys" => &mut limits.rbf_keys,
            name => return Err(invalid(format!("binding has no limit named `{name}`"))),
        };
        *limit = value;
        Ok(())
    })
}
