//! The rig's text: its history, and its file.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use kinerig::io::{folder_of, read_bytes, read_text, relative, resolved, write_whole};
use kinerig::{AttributeKind, Diagnostic, Document, Limits, Registry, Result};

use super::subject::{Stamp, stamp};

const MOST_UNDOS: usize = 500;

pub struct Sheet {
    /// `None` until it is first saved.
    pub path: Option<PathBuf>,
    /// What messages call it. Its includes are relative to this.
    pub name: String,
    /// With plain line ends.
    text: String,
    saved: String,
    earlier: VecDeque<String>,
    later: Vec<String>,
    /// Whether the last change was part of a drag that goes on.
    pub is_dragging: bool,
    /// What the file had become when it changed under unsaved edits.
    pub conflict: Option<String>,
    stamp: Stamp,
    has_mark: bool,
    has_returns: bool,
}

impl Sheet {
    pub fn unsaved(name: &str, text: &str) -> Self {
        let plain = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self {
            path: None,
            name: name.to_owned(),
            saved: plain.clone(),
            text: plain,
            earlier: VecDeque::new(),
            later: Vec::new(),
            is_dragging: false,
            conflict: None,
            stamp: None,
            has_mark: false,
            has_returns: text.contains("\r\n"),
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let (stamp, limits, name) =
            (stamp(path), Limits::default(), std::path::absolute(path).unwrap_or(path.to_owned()));
        let sheet = Self::unsaved(&name.to_string_lossy(), &read_text(path, None, &limits)?);
        let has_mark = read_bytes(path, &limits)?.starts_with("\u{feff}".as_bytes());
        Ok(Self { path: Some(name), stamp, has_mark, ..sheet })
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
        !self.earlier.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.later.is_empty()
    }

    /// All changes of one drag are undone together. Gives whether the text is another now.
    pub fn change(&mut self, text: String, is_drag: bool) -> bool {
        if text == self.text {
            return false;
        }
        let old = std::mem::replace(&mut self.text, text);
        if !(std::mem::replace(&mut self.is_dragging, is_drag) && is_drag) {
            self.earlier.drain(..(self.earlier.len() + 1).saturating_sub(MOST_UNDOS));
            self.earlier.push_back(old);
        }
        self.later.clear();
        true
    }

    pub fn undo(&mut self) -> bool {
        self.earlier.pop_back().map(|text| self.later.push(std::mem::replace(&mut self.text, text))).is_some()
    }

    pub fn redo(&mut self) -> bool {
        self.later.pop().map(|text| self.earlier.push_back(std::mem::replace(&mut self.text, text))).is_some()
    }

    /// Takes in a file that has changed, unless that would drop edits. Gives whether the text is another now.
    pub fn poll(&mut self) -> bool {
        let Some(path) = self.path.as_deref().filter(|path| stamp(path) != self.stamp) else { return false };
        // While another program replaces it, it may be missing for a moment.
        let Ok(fresh) = Self::open(path) else { return false };
        (self.stamp, self.has_mark, self.has_returns) = (fresh.stamp, fresh.has_mark, fresh.has_returns);
        let is_safe = !self.is_edited() || fresh.text == self.text;
        self.conflict = Some(fresh.text).filter(|text| *text != self.saved);
        is_safe && self.settle(true)
    }

    /// Ends a conflict. Taking the file's text can be undone.
    pub fn settle(&mut self, takes_theirs: bool) -> bool {
        let Some(theirs) = self.conflict.take() else { return false };
        self.saved.clone_from(&theirs);
        takes_theirs && self.change(theirs, false)
    }

    /// A text as it must be in `folder`, if its paths are to name the same files.
    fn moved(&self, text: &str, folder: &Path) -> String {
        let (home, registry) = (folder_of(Path::new(&self.name)), Registry::default());
        let is_moved = !home.as_os_str().is_empty() && resolved(home) != resolved(folder);
        let Some(mut document) = Document::parse(&self.name, text).ok().filter(|_| is_moved) else {
            return text.into();
        };
        document.root_mut().walk_mut(&mut |element| {
            // The children of operators that name files do so as `src`.
            let is_path = |name: &str| match registry.describe(element.name()) {
                Some(descriptor) => descriptor.attribute(name).is_some_and(|a| a.kind == AttributeKind::Path),
                None => name == "src",
            };
            let is_free =
                |path: &str| !path.starts_with("kinerig:") && !path.contains('{') && Path::new(path).is_relative();
            let is_file = |path: &str| element.name() == "use" && home.join(path).is_file();
            let paths = element.attributes().filter(|(name, path)| (is_path(name) || is_file(path)) && is_free(path));
            for (name, path) in Vec::from_iter(paths.map(|(name, path)| (name.to_owned(), home.join(path)))) {
                element.set_attribute(&name, relative(folder, &path).to_string_lossy().replace('\\', "/"));
            }
        });
        document.to_string()
    }

    /// If it fails, the file and the sheet are as they were.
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
        let mut text = self.moved(&self.text, folder_of(&path));
        // Whatever it was read from, it is written as UTF-8, which its declaration must then say.
        if let Some((declaration, rest)) = text.split_once("?>").filter(|(start, _)| start.starts_with("<?xml "))
            && declaration.contains("encoding")
            && !declaration.to_lowercase().contains("utf-8")
        {
            text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>{rest}");
        }
        let (mark, end) = (if self.has_mark { "\u{feff}" } else { "" }, if self.has_returns { "\r\n" } else { "\n" });
        write_whole(&real, |out| write!(out, "{mark}{}", text.replace('\n', end)))?;
        // The text is safe by now, so this is not worth failing for.
        permissions.into_iter().for_each(|permissions| drop(std::fs::set_permissions(&real, permissions)));

        self.earlier = self.earlier.iter().map(|text| self.moved(text, folder_of(&path))).collect();
        self.later = self.later.iter().map(|text| self.moved(text, folder_of(&path))).collect();
        (self.saved, self.text, self.conflict) = (text.clone(), text, None);
        (self.stamp, self.name, self.path) = (stamp(&path), path.to_string_lossy().into_owned(), Some(path));
        Ok(())
    }
}
