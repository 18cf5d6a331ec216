//! The paths that a rig names.

use kinerig_runtime::AttributeKind;

use super::element::{Document, Text};
use crate::assets::EMBEDDED_PREFIX;
use crate::settings::Settings;

impl Text {
    /// This as a path, joined to the folder of the file in which it was written.
    pub fn path(&self) -> String {
        joined(self.span.file_of(&self.value), &self.value)
    }
}

impl Document {
    /// Respells the paths that came from included files, so that they are relative to this one.
    pub(crate) fn with_own_paths(mut self, settings: &Settings<'_>) -> Self {
        let span = self.root.span.clone();
        let folder = joined(self.root.span.file(), "");
        self.root.walk_mut(&mut |element| {
            let Some(descriptor) = settings.describe(&element.name) else { return };
            for attribute in &mut element.attributes {
                let is_path = descriptor.attribute(&attribute.name).is_some_and(|a| a.kind == AttributeKind::Path);
                if is_path && attribute.value.span.file() != span.file() {
                    let path = attribute.value.path();
                    attribute.value = Text::new(path.strip_prefix(&folder).unwrap_or(&path), span.clone());
                }
            }
        });
        self
    }
}

/// `src` as seen from the folder of `file`. Backslashes count as separators, as Windows users type them.
pub(super) fn joined(file: &str, src: &str) -> String {
    let src = src.trim().replace('\\', "/");
    let is_absolute = src.starts_with('/') || src.starts_with(EMBEDDED_PREFIX) || src.get(1..3) == Some(":/");
    match file.rfind(['/', '\\']) {
        Some(end) if !is_absolute => format!("{}{src}", &file[..=end]),
        _ => src,
    }
}

/// The path without `.` and `folder/..`, by which two spellings are known to be one file.
pub(super) fn normalized(path: &str) -> String {
    let (prefix, path) = path.split_at(if path.starts_with(EMBEDDED_PREFIX) { EMBEDDED_PREFIX.len() } else { 0 });
    let mut parts = Vec::new();
    for (index, part) in path.split(['/', '\\']).enumerate() {
        let is_idle = part == "." || (part.is_empty() && index > 0);
        if !is_idle && (part != ".." || parts.pop_if(|last| *last != "..").is_none()) {
            parts.push(part);
        }
    }
    prefix.to_owned() + &parts.join("/")
}
