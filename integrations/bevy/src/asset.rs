//! Rig files as assets, with their includes, motion databases and takes.
//!
//! Each include is a dependency of its own type, and an edit to it reloads the rig. Bevy's loader dependencies would
//! miss a file that is created after the rig names it, and recurse without end on two rigs that include each other.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, AssetPath, LoadContext};
use bevy::prelude::*;
use kinerig::anim::Clip;
use kinerig::{Cooked, Diagnostic, Document, Element, Error, Rig, Skeleton};

use crate::options::Options;

/// A rig file with all that it includes, or a cooked file, not yet bound to a skeleton.
///
/// A file with mistakes in it still loads, so that its includes stay watched: see [`RigAsset::error`].
#[derive(Asset, TypePath)]
pub struct RigAsset {
    document: Result<Document, Error>,
    cooked: Option<Cooked>,
    /// The names of the model's clips that it plays.
    pub(crate) clip_names: Vec<String>,
    /// By the path under which the runtime asks for them.
    includes: HashMap<String, Include>,
    /// Unique to this version of this rig.
    pub(crate) revision: u64,
}

struct Include {
    /// Its bytes, or why there are none.
    contents: Result<Vec<u8>, String>,
    file: Option<Handle<IncludedFile>>,
}

impl RigAsset {
    fn new(document: Result<Document, Error>, includes: HashMap<String, Include>) -> Self {
        static REVISIONS: AtomicU64 = AtomicU64::new(0);
        let cooked = document.as_ref().ok().and_then(Document::cooked).cloned();
        Self { document, cooked, clip_names: Vec::new(), includes, revision: REVISIONS.fetch_add(1, Ordering::Relaxed) }
    }

    /// What is wrong with its XML, includes or templates. What needs a skeleton to find is in
    /// [`RigStatus::error`](crate::RigStatus::error).
    pub fn error(&self) -> Option<&Error> {
        self.document.as_ref().err()
    }

    /// The content of a `.krig` file. That of a set of clips is for [`Rig::prepare_cooked`].
    pub fn cooked(&self) -> Option<&Cooked> {
        self.cooked.as_ref()
    }

    pub(crate) fn bind(&self, skeleton: &Skeleton, clips: &[Clip], options: &Options) -> Result<Rig, Error> {
        let document = self.document.as_ref().map_err(Error::clone)?;
        let files = Files::new(&self.includes);
        let mut options = options.bind_options(&files);
        options.clips = clips;
        Rig::bind(document, skeleton, &options)
    }
}

/// A rig made in code, which can include only `kinerig:` paths unless it is cooked.
impl From<Document> for RigAsset {
    fn from(document: Document) -> Self {
        let clip_names = document.expanded(&default()).map(|expanded| clip_names(expanded.root()));
        Self { clip_names: clip_names.unwrap_or_default(), ..Self::new(Ok(document), HashMap::new()) }
    }
}

/// Serves the includes that have been read, and records those that are missing.
struct Files<'a> {
    read: &'a HashMap<String, Include>,
    missing: RefCell<BTreeSet<String>>,
}

impl<'a> Files<'a> {
    fn new(read: &'a HashMap<String, Include>) -> Self {
        Self { read, missing: RefCell::default() }
    }
}

impl kinerig::Assets for Files<'_> {
    fn clips(&self, _: &str, _: Option<f32>) -> Result<kinerig::ClipFile, Error> {
        let error = Diagnostic::error("the plugin reads no files of clips");
        Err(error.with_help("load the rig as `kinerig cook` writes it").into())
    }

    fn text(&self, path: &str) -> Result<String, Error> {
        decode(&self.bytes(path)?, path).map(str::to_owned)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, Error> {
        let Some(include) = self.read.get(path) else {
            self.missing.borrow_mut().insert(path.to_owned());
            return Err(Diagnostic::error("only a rig that the asset server loads can include files").into());
        };
        Ok(include.contents.clone().map_err(Diagnostic::error)?)
    }
}

/// The motion databases and takes that an expanded rig names. The runtime asks for them only when it has a skeleton.
fn data_files(element: &Element) -> Vec<&str> {
    let own = match element.name() {
        "motion-matching" => element.attribute("database"),
        "database" => element.attribute("src"),
        "lip-sync" => element.attribute("take").filter(|file| !file.starts_with("kinerig:")),
        _ => None,
    };
    own.into_iter().chain(element.children().flat_map(data_files)).collect()
}

fn clip_names(element: &Element) -> Vec<String> {
    let own = element.attribute("clip").filter(|_| element.name() == "clip").map(|name| name.trim().to_owned());
    own.into_iter().chain(element.children().flat_map(clip_names)).collect()
}

fn decode<'a>(bytes: &'a [u8], file: &str) -> Result<&'a str, Error> {
    str::from_utf8(bytes).map_err(|error| {
        let error = Diagnostic::error(format!("the file is not UTF-8, from byte {}", error.valid_up_to()));
        error.in_file(file).with_help("save it as UTF-8").into()
    })
}

#[derive(TypePath)]
pub(crate) struct RigLoader(pub Options);

impl AssetLoader for RigLoader {
    type Asset = RigAsset;
    type Settings = ();
    type Error = io::Error;

    async fn load(&self, reader: &mut dyn Reader, (): &(), context: &mut LoadContext<'_>) -> io::Result<RigAsset> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        let name = context.path().path().to_string_lossy().into_owned();
        if Cooked::is_one(&bytes) || name.ends_with(".krig") {
            let cooked = Cooked::parse(&name, bytes);
            let document = cooked.clone().and_then(|cooked| Document::from_cooked(&cooked, &self.0.limits));
            return Ok(RigAsset { cooked: cooked.ok(), ..RigAsset::new(document, HashMap::new()) });
        }
        let parsed = decode(&bytes, &name).and_then(|text| Document::parse_with(&name, text, &self.0.limits));
        let mut includes = HashMap::new();
        let Ok(document) = &parsed else { return Ok(RigAsset::new(parsed, includes)) };
        // The runtime asks for files synchronously, so each round reads one more level of them.
        loop {
            let (checked, missing) = {
                let files = Files::new(&includes);
                let checked = document.expanded(&self.0.bind_options(&files));
                (checked, files.missing.take())
            };
            if missing.is_empty() {
                let folder = &name[..name.rfind(['/', '\\']).map_or(0, |slash| slash + 1)];
                let named = checked.iter().flat_map(|expanded| data_files(expanded.root()));
                for path in
                    named.map(|file| format!("{folder}{}", file.trim().replace('\\', "/"))).collect::<BTreeSet<_>>()
                {
                    let database = read_include(&path, context).await;
                    includes.insert(path, database);
                }
                let clip_names = checked.iter().flat_map(|expanded| clip_names(expanded.root())).collect();
                return Ok(RigAsset { clip_names, ..RigAsset::new(checked.and(parsed), includes) });
            }
            for path in missing {
                let include = read_include(&path, context).await;
                includes.insert(path, include);
            }
        }
    }

    fn extensions(&self) -> &[&str] {
        &["rig.xml", "krig"]
    }
}

async fn read_include(path: &str, context: &mut LoadContext<'_>) -> Include {
    let Some(path) = within_source(path) else {
        return Include { contents: Err("it is outside the asset folder".to_owned()), file: None };
    };
    let path = AssetPath::from_path_buf(path).with_source(context.path().source().clone_owned());
    // Reading through a context that is then dropped records no loader dependency.
    let contents = context.begin_labeled_asset().read_asset_bytes(path.clone()).await;
    Include { contents: contents.map_err(|error| error.to_string()), file: Some(context.load(path)) }
}

/// The path as a file watcher spells it, unless it leaves the asset source.
fn within_source(path: &str) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir => plain.pop().then_some(())?,
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    plain.file_name().is_some().then_some(plain)
}

#[derive(Asset, TypePath)]
pub(crate) struct IncludedFile(Vec<u8>);

#[derive(TypePath)]
pub(crate) struct IncludedFileLoader;

impl AssetLoader for IncludedFileLoader {
    type Asset = IncludedFile;
    type Settings = ();
    type Error = io::Error;

    async fn load(&self, reader: &mut dyn Reader, (): &(), _: &mut LoadContext<'_>) -> io::Result<IncludedFile> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(IncludedFile(bytes))
    }
}

/// Reloads each rig that holds an out-of-date copy of a file.
pub(crate) fn reload_includers(
    mut events: MessageReader<AssetEvent<IncludedFile>>,
    files: Res<Assets<IncludedFile>>,
    rigs: Res<Assets<RigAsset>>,
    server: Res<AssetServer>,
) {
    for event in events.read() {
        let (&AssetEvent::Added { id } | &AssetEvent::Modified { id }) = event else { continue };
        let Some(IncludedFile(bytes)) = files.get(id) else { continue };
        let is_stale = |include: &Include| {
            include.file.as_ref().is_some_and(|file| file.id() == id) && include.contents.as_ref() != Ok(bytes)
        };
        let stale = rigs.iter().filter(|(_, rig)| rig.includes.values().any(is_stale));
        stale.filter_map(|(rig, _)| server.get_path(rig)).for_each(|path| server.reload(path.into_owned()));
    }
}
