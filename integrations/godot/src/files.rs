//! A rig's files, read through Godot so that those in an exported pack are found, and watched for changes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use godot::classes::FileAccess;
use godot::classes::file_access::ModeFlags;
use godot::prelude::*;
use kinerig::{ClipFile, Diagnostic, Error, Limits};

type Content = Result<Arc<[u8]>, String>;

struct File {
    content: Content,
    /// When it was last written, unless that was so shortly before the read that another write could have the same
    /// time.
    modified: Option<u64>,
}

impl File {
    fn read(path: &str) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        let modified = Some(modified_time(path)).filter(|modified| modified.abs_diff(now) > 2);
        Self { content: read(path), modified }
    }
}

fn modified_time(path: &str) -> u64 {
    if FileAccess::file_exists(path) { FileAccess::get_modified_time(path) } else { 0 }
}

pub fn read(path: &str) -> Content {
    if !FileAccess::file_exists(path) {
        return Err(format!("there is no file {path}"));
    }
    let mut file = FileAccess::open(path, ModeFlags::READ).ok_or_else(|| format!("cannot open {path}"))?;
    let length = file.get_length();
    if length > Limits::default().file_bytes as u64 {
        return Err(format!("{path} exceeds the limit `file_bytes`"));
    }
    Ok(file.get_buffer(length as i64).as_slice().into())
}

pub fn decode<'a>(bytes: &'a [u8], path: &str) -> Result<&'a str, Error> {
    str::from_utf8(bytes).map_err(|error| {
        let error = Diagnostic::error(format!("the file is not UTF-8, from byte {}", error.valid_up_to()));
        error.in_file(path).with_help("save it as UTF-8").into()
    })
}

/// Each file that a rig has asked for, by its path in Godot. Those that are missing are watched too.
#[derive(Default)]
pub struct Files {
    /// Such as `res://`. The runtime sees paths without it, since it would take the two slashes for one.
    scheme: String,
    files: RefCell<BTreeMap<String, File>>,
}

impl Files {
    /// Also gives the rig's path as the runtime is to see it.
    pub fn for_rig(path: &str) -> (Self, &str) {
        let (scheme, name) = path.split_at(path.find("://").map_or(0, |start| start + 3));
        (Self { scheme: scheme.to_owned(), files: RefCell::default() }, name)
    }

    pub fn content(&self, path: &str) -> Result<Arc<[u8]>, Error> {
        let path = path.replace('\\', "/");
        let scheme = ["res:/", "user:/"].into_iter().find_map(|scheme| Some((scheme, path.find(scheme)?)));
        let path = match scheme {
            Some((scheme, start)) => format!("{scheme}/{}", path[start + scheme.len()..].trim_start_matches('/')),
            None if GString::from(&path).is_absolute_path() => path,
            None => format!("{}{path}", self.scheme),
        };
        let path = GString::from(&path).simplify_path().to_string();
        let mut files = self.files.borrow_mut();
        let file = files.entry(path).or_insert_with_key(|path| File::read(path));
        Ok(file.content.clone().map_err(Diagnostic::error)?)
    }

    /// The path and the bytes of each that could be read.
    pub fn contents(&self) -> Vec<(String, Arc<[u8]>)> {
        let files = self.files.borrow();
        files.iter().filter_map(|(path, file)| Some((path.clone(), file.content.clone().ok()?))).collect()
    }

    pub fn have_changed(&self) -> bool {
        self.files.borrow_mut().iter_mut().any(|(path, file)| {
            if file.modified == Some(modified_time(path)) {
                return false;
            }
            let now = File::read(path);
            file.modified = now.modified;
            now.content != file.content
        })
    }
}

impl kinerig::Assets for Files {
    fn text(&self, path: &str) -> Result<String, Error> {
        decode(&self.content(path)?, path).map(str::to_owned)
    }

    fn clips(&self, _: &str, _: Option<f32>) -> Result<ClipFile, Error> {
        let error = Diagnostic::error("the add-on reads no files of clips");
        Err(error.with_help("use the rig as `kinerig cook` writes it").into())
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, Error> {
        Ok(self.content(path)?.to_vec())
    }
}
