//! All that a rig was bound from, so that it can be bound again anywhere.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::mem::take;

use kinerig_anim::{Clip, CollectVec, Diagnostic, Result, Skeleton};
use kinerig_compiler::cooked::Cooked;
use kinerig_compiler::document::Document;
use kinerig_compiler::{Assets, BindOptions, ClipFile, Conventions, EMBEDDED_PREFIX, EmbeddedLibrary, embedded_file};

#[derive(Default)]
pub(crate) struct RigSources {
    pub(crate) file: String,
    pub(crate) text: String,
    pub(crate) skeleton: Skeleton,
    pub(crate) conventions: Conventions,
    pub(crate) watch: Vec<String>,
    pub(crate) clips: Vec<Clip>,
    pub(crate) files: Files,
    pub(crate) cooked: Option<Cooked>,
}

/// Copies of the files that a rig read while binding, by the path that it asked for.
#[derive(Default)]
pub(crate) struct Files {
    pub bytes: BTreeMap<String, Vec<u8>>,
    /// Clip files, by path and by the bits of the unit that the rig stated.
    pub clips: BTreeMap<(String, Option<u32>), ClipFile>,
}

impl Files {
    fn strip_folder(&mut self, folder: &str) {
        for (path, bytes) in take(&mut self.bytes) {
            self.bytes.insert(relative_to(folder, &path), bytes);
        }
        for ((path, unit), file) in take(&mut self.clips) {
            self.clips.insert((relative_to(folder, &path), unit), file);
        }
    }
}

pub(crate) fn relative_to(folder: &str, path: &str) -> String {
    path.strip_prefix(folder).unwrap_or(path).to_owned()
}

fn missing() -> kinerig_anim::Error {
    Diagnostic::error("the recording holds no such file").into()
}

impl Assets for Files {
    fn text(&self, path: &str) -> Result<String> {
        String::from_utf8(self.bytes(path)?).map_err(|_| missing())
    }

    fn clips(&self, path: &str, unit: Option<f32>) -> Result<ClipFile> {
        self.clips.get(&(path.to_owned(), unit.map(f32::to_bits))).cloned().ok_or_else(missing)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.bytes.get(path).cloned().ok_or_else(missing)
    }
}

impl EmbeddedLibrary for Files {
    fn embedded(&self, path: &str) -> Option<&str> {
        str::from_utf8(self.bytes.get(path).filter(|_| path.starts_with(EMBEDDED_PREFIX))?).ok()
    }
}

/// Passes file requests on to the host and to the embedded library, and keeps a copy of each answer.
pub(crate) struct RecordingResolver<'a> {
    host_options: &'a BindOptions<'a>,
    files: RefCell<Files>,
}

impl<'a> RecordingResolver<'a> {
    pub fn new(host_options: &'a BindOptions<'a>) -> Self {
        Self { host_options, files: RefCell::default() }
    }

    /// The options to bind with. If the rig is to be recordable, they read files through this resolver.
    pub fn options(&self) -> BindOptions<'_> {
        let mut options = self.host_options.clone();
        if options.recordable {
            options.assets = options.assets.and(Some(self));
            options.library = Some(self);
        }
        options
    }

    fn host(&self) -> Result<&'a dyn Assets> {
        self.host_options.assets.ok_or_else(missing)
    }

    /// Collects the rig's sources. It keeps only the clips that the rig names, and the first of each set, which
    /// retargeting may look at. Also gives the folder that their paths have become relative to.
    pub fn sources(&self, document: &Document, expanded: &Document, host: &Skeleton) -> (RigSources, String) {
        let options = self.host_options;
        let mut pending = vec![expanded.root()];
        let mut named = HashSet::new();
        while let Some(element) = pending.pop() {
            named.extend(element.attribute("clip").into_iter().flat_map(|name| [name, name.trim()]));
            pending.extend(element.children());
        }
        let used = |clips: &[Clip]| -> Vec<Clip> {
            let kept = clips.iter().enumerate().filter(|(index, clip)| *index == 0 || named.contains(&*clip.name));
            kept.map(|(_, clip)| clip.clone()).collect_vec()
        };
        let mut files = self.files.take();
        files.clips.values_mut().for_each(|file| file.clips = used(&file.clips));
        let text = document.to_string();
        let mut file = document.root().span.file();
        // Paths become relative to the rig, so that a recording tells nothing of the machine that made it. If the rig
        // itself spells out its folder, a replay will ask for that spelling.
        let (mut folder, name) = file.split_at(file.rfind(['/', '\\']).map_or(0, |end| end + 1));
        let is_absolute = folder.starts_with('/') || folder.get(1..3) == Some(":/");
        let included = files.bytes.values().filter_map(|bytes| str::from_utf8(bytes).ok());
        let spells_folder = |text: &str| text.replace('\\', "/").contains(folder);
        let is_embedded = file.starts_with(EMBEDDED_PREFIX);
        let keeps_folder = is_embedded
            || document.cooked().is_some()
            || is_absolute && included.chain([&*text, &expanded.to_string()]).any(spells_folder);
        if keeps_folder {
            folder = "";
        } else {
            files.strip_folder(folder);
            file = name;
        }
        let sources = RigSources {
            file: file.to_owned(),
            text,
            skeleton: host.clone(),
            conventions: options.conventions,
            watch: options.watch.clone(),
            clips: used(options.clips),
            files,
            cooked: document.cooked().cloned(),
        };
        (sources, folder.to_owned())
    }
}

impl Assets for RecordingResolver<'_> {
    fn text(&self, path: &str) -> Result<String> {
        let text = self.host()?.text(path)?;
        self.files.borrow_mut().bytes.insert(path.to_owned(), text.clone().into());
        Ok(text)
    }

    fn clips(&self, path: &str, unit: Option<f32>) -> Result<ClipFile> {
        let file = self.host()?.clips(path, unit)?;
        self.files.borrow_mut().clips.insert((path.to_owned(), unit.map(f32::to_bits)), file.clone());
        Ok(file)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        let bytes = self.host()?.bytes(path)?;
        self.files.borrow_mut().bytes.insert(path.to_owned(), bytes.clone());
        Ok(bytes)
    }
}

impl EmbeddedLibrary for RecordingResolver<'_> {
    fn embedded(&self, path: &str) -> Option<&str> {
        let text = embedded_file(self.host_options.library, path)?;
        self.files.borrow_mut().bytes.insert(path.to_owned(), text.into());
        Some(text)
    }
}
