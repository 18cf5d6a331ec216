//! The rig's XML text, with its undo history and its file.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use kinerig::io::{folder_of, read_bytes, read_text, relative, resolved, write_whole};
use kinerig::{AttributeKind, Diagnostic, Document, Limits, Registry, Result};

use super::resources::{FileStamp, file_stamp};

const MAX_UNDOS: usize = 500;

pub struct TextDocument {
    /// `None` until it is first saved.
    pub path: Option<PathBuf>,
    /// The name used in messages. Includes are resolved relative to it.
    pub name: String,
    /// With LF line endings.
    text: String,
    saved: String,
    undo_stack: VecDeque<String>,
    redo_stack: Vec<String>,
    /// Whether the last change was part of a drag that goes on.
    pub is_dragging: bool,
    /// The file's text on disk, if it changed while there were unsaved edits.
    pub conflict: Option<String>,
    stamp: FileStamp,
    has_bom: bool,
    has_crlf: bool,
}

impl TextDocument {
    pub fn unsaved(name: &str, text: &str) -> Self {
        let plain = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self {
            path: None,
            name: name.to_owned(),
            saved: plain.clone(),
            text: plain,
            undo_stack: VecDeque::new(),
            redo_stack: Vec::new(),
            is_dragging: false,
            conflict: None,
            stamp: None,
            has_bom: false,
            has_crlf: text.contains("\r\n"),
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("krig")) {
            let error = kinerig::Diagnostic::error("a cooked rig cannot be edited").in_file(path.display());
            return Err(error.with_help("open its XML, or a recording of it from `kinerig run --record`").into());
        }
        let stamp = file_stamp(path);
        let limits = Limits::default();
        let name = std::path::absolute(path).unwrap_or(path.to_owned());
        let text_document = Self::unsaved(&name.to_string_lossy(), &read_text(path, None, &limits)?);
        let has_bom = read_bytes(path, &limits)?.starts_with("\u{feff}".as_bytes());
        Ok(Self { path: Some(name), stamp, has_bom, ..text_document })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn document(&self) -> Result<Document> {
        Document::parse(&self.name, &self.text)
    }

    pub fn file_name(&self) -> String {
        Path::new(&self.name).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_edited(&self) -> bool {
        self.text != self.saved
    }

    pub fn can_undo(&self) -> bool {
        !self.undo_stack.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.redo_stack.is_empty()
    }

    /// Replaces the text, and returns whether it changed. All changes of one drag are undone together.
    pub fn change(&mut self, text: String, is_drag: bool) -> bool {
        if text == self.text {
            return false;
        }
        let old = std::mem::replace(&mut self.text, text);
        if !(std::mem::replace(&mut self.is_dragging, is_drag) && is_drag) {
            self.undo_stack.drain(..(self.undo_stack.len() + 1).saturating_sub(MAX_UNDOS));
            self.undo_stack.push_back(old);
        }
        self.redo_stack.clear();
        true
    }

    pub fn undo(&mut self) -> bool {
        self.undo_stack.pop_back().map(|text| self.redo_stack.push(std::mem::replace(&mut self.text, text))).is_some()
    }

    pub fn redo(&mut self) -> bool {
        self.redo_stack.pop().map(|text| self.undo_stack.push_back(std::mem::replace(&mut self.text, text))).is_some()
    }

    /// Reloads the file if it has changed, unless that would drop edits. Returns whether the text changed.
    pub fn poll(&mut self) -> bool {
        let Some(path) = self.path.as_deref().filter(|path| file_stamp(path) != self.stamp) else { return false };
        // While another program replaces it, it may be missing for a moment.
        let Ok(fresh) = Self::open(path) else { return false };
        self.stamp = fresh.stamp;
        self.has_bom = fresh.has_bom;
        self.has_crlf = fresh.has_crlf;
        let is_safe = !self.is_edited() || fresh.text == self.text;
        self.conflict = Some(fresh.text).filter(|text| *text != self.saved);
        is_safe && self.resolve_conflict(true)
    }

    /// Ends a conflict. Taking the file's text can be undone.
    pub fn resolve_conflict(&mut self, takes_disk_text: bool) -> bool {
        let Some(disk_text) = self.conflict.take() else { return false };
        self.saved.clone_from(&disk_text);
        takes_disk_text && self.change(disk_text, false)
    }

    /// Rewrites the relative paths in `text` so that they name the same files from `folder`.
    fn rebase_paths(&self, text: &str, folder: &Path) -> String {
        let old_folder = folder_of(Path::new(&self.name));
        let registry = Registry::default();
        let is_moved = !old_folder.as_os_str().is_empty() && resolved(old_folder) != resolved(folder);
        let Some(mut document) = Document::parse(&self.name, text).ok().filter(|_| is_moved) else {
            return text.into();
        };
        document.root_mut().walk_mut(&mut |element| {
            // The children of operators that name files do so as `src`.
            let is_path = |name: &str| match registry.describe(element.name()) {
                Some(descriptor) => descriptor.attribute(name).is_some_and(|a| a.kind == AttributeKind::Path),
                None => name == "src",
            };
            let is_relative =
                |path: &str| !path.starts_with("kinerig:") && !path.contains('{') && Path::new(path).is_relative();
            let is_file = |path: &str| element.name() == "use" && old_folder.join(path).is_file();
            let paths =
                element.attributes().filter(|(name, path)| (is_path(name) || is_file(path)) && is_relative(path));
            for (name, path) in Vec::from_iter(paths.map(|(name, path)| (name.to_owned(), old_folder.join(path)))) {
                element.set_attribute(&name, relative(folder, &path).to_string_lossy().replace('\\', "/"));
            }
        });
        document.to_string()
    }

    /// On failure, neither the file nor this document is changed.
    pub fn save_as(&mut self, path: &Path) -> Result<()> {
        let (path, real) = (std::path::absolute(path).unwrap_or(path.to_owned()), resolved(path));
        let refuse = |cause: &str| Diagnostic::error(format!("cannot save: {cause}")).in_file(path.display());
        if self.path.as_ref() == Some(&path) && (self.poll() || self.conflict.is_some()) {
            return Err(refuse("the file has changed on disk").with_help("first choose which text to keep").into());
        }
        let permissions = real.metadata().ok().filter(|file| file.is_file()).map(|file| file.permissions());
        if permissions.as_ref().is_some_and(|permissions| permissions.readonly()) {
            return Err(refuse("the file is read-only").into());
        }
        let mut text = self.rebase_paths(&self.text, folder_of(&path));
        // Whatever it was read from, it is written as UTF-8, which its declaration must then say.
        if let Some((declaration, rest)) = text.split_once("?>").filter(|(start, _)| start.starts_with("<?xml "))
            && declaration.contains("encoding")
            && !declaration.to_lowercase().contains("utf-8")
        {
            text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>{rest}");
        }
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        let end = if self.has_crlf { "\r\n" } else { "\n" };
        write_whole(&real, |out| write!(out, "{bom}{}", text.replace('\n', end)))?;
        // The text is already saved, so failing to restore the permissions is not an error.
        permissions.into_iter().for_each(|permissions| drop(std::fs::set_permissions(&real, permissions)));

        self.undo_stack = self.undo_stack.iter().map(|text| self.rebase_paths(text, folder_of(&path))).collect();
        self.redo_stack = self.redo_stack.iter().map(|text| self.rebase_paths(text, folder_of(&path))).collect();
        self.saved = text.clone();
        self.text = text;
        self.conflict = None;
        self.stamp = file_stamp(&path);
        self.name = path.to_string_lossy().into_owned();
        self.path = Some(path);
        Ok(())
    }
}
