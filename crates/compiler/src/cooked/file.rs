//! The `.krig` file.
//!
//! It starts with the eight bytes `KINECOOK`, the version as a `u32`, the CRC-32 of all that follows it as a `u32`, and
//! the file's length as a `u64`, each little-endian. The rest is as `kinerig_playback::storage` writes it: the
//! skeleton, its table of parts, its conventions, and the number of sections; then for each section in the order of
//! their keys its kind, path, name and settings, and its bytes.

use std::fmt;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use kinerig_anim::{Diagnostic, Result, Skeleton};
use kinerig_playback::storage::{Reader, Writer};

use super::section::{Section, SectionKey, SectionKind};
use super::skeleton::{StoredConventions, StoredSkeleton, stored_parts};
use crate::assets::{Assets, ClipFile, EMBEDDED_PREFIX, EmbeddedLibrary};
use crate::conventions::Conventions;

const MAGIC: &[u8; 8] = b"KINECOOK";
const VERSION: u32 = 1;
/// Where the bytes that the checksum covers start, and where the header ends.
const CHECKED_FROM: usize = 16;
const HEADER_BYTES: usize = 24;

/// The content of a `.krig` file: a rig with all that it needs, or a set of clips for an `asset` input.
///
/// Its clips and databases are played from the bytes that it was given, so every rig that is bound from it shares them.
/// A clone is another handle to the same one.
#[derive(Clone)]
pub struct Cooked(Arc<Content>);

struct Content {
    name: String,
    bytes: Bytes,
    skeleton: Skeleton,
    conventions: Conventions,
    /// In the order of their keys.
    sections: Vec<Section>,
    /// The caches that this release has had to make again.
    rebuilt: Mutex<Vec<Section>>,
}

impl Cooked {
    /// Whether bytes start as those of a cooked file do.
    pub fn is_one(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Checks a file's bytes, which may be a `Vec`, a static slice or a memory map. `name` is its file, for messages.
    ///
    /// The bytes are kept until the last rig or asset that uses them is dropped. They are copied only if their address is
    /// no multiple of four, and play fastest at a multiple of 64.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self> {
        Self::from_bytes(name, Bytes::from_owner(bytes))
    }

    fn from_bytes(name: &str, bytes: Bytes) -> Result<Self> {
        check_header(&bytes).map_err(|error| error.in_file(name))?;
        Ok(Self::read(name, bytes).ok_or_else(|| damaged("its content is faulty").in_file(name))?)
    }

    fn read(name: &str, bytes: Bytes) -> Option<Self> {
        let mut input = Reader::new(bytes);
        let bytes = input.all();
        input.skip(HEADER_BYTES);
        let skeleton = input.value::<StoredSkeleton>()?.checked(input.value()?)?;
        let conventions = input.value::<StoredConventions>()?.checked()?;
        let mut sections = Vec::<Section>::new();
        for _ in 0..input.value::<u64>()? {
            let kind = *SectionKind::ALL.get(usize::try_from(input.value::<u64>()?).ok()?)?;
            let key = SectionKey { kind, path: input.value()?, name: input.value()?, settings: input.value()? };
            sections.last().is_none_or(|last| last.key < key).then_some(())?;
            sections.push(Section { key, bytes: input.bytes()? });
        }
        let content =
            Content { name: name.to_owned(), bytes, skeleton, conventions, sections, rebuilt: Mutex::default() };
        input.is_at_end().then(|| Self(Arc::new(content)))
    }

    /// The skeleton of the model that it was cooked for. It binds to any other that has those joints by name.
    pub fn skeleton(&self) -> &Skeleton {
        &self.0.skeleton
    }

    /// The unit and axes of [`Cooked::skeleton`].
    pub fn conventions(&self) -> Conventions {
        self.0.conventions
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    #[doc(hidden)]
    pub fn shared_bytes(&self) -> Bytes {
        self.0.bytes.clone()
    }

    #[doc(hidden)]
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What tells it from other files: its version, checksum and length.
    #[doc(hidden)]
    pub fn header(&self) -> &[u8] {
        &self.0.bytes[..HEADER_BYTES]
    }

    #[doc(hidden)]
    pub fn sections(&self) -> &[Section] {
        &self.0.sections
    }

    /// The first section whose key is this one or a later one.
    pub(super) fn section_from(&self, key: &SectionKey) -> Option<&Section> {
        self.0.sections.get(self.0.sections.partition_point(|section| section.key < *key))
    }

    pub(crate) fn section(&self, key: &SectionKey) -> Option<&Bytes> {
        self.section_from(key).filter(|section| section.key == *key).map(|section| &section.bytes)
    }

    pub(crate) fn rebuilt(&self) -> &Mutex<Vec<Section>> {
        &self.0.rebuilt
    }

    /// The rig's file name and text. A set of clips has none.
    pub(crate) fn rig(&self) -> Result<(&str, &str), Diagnostic> {
        let Some(section) = self.0.sections.first().filter(|section| section.key.kind == SectionKind::Rig) else {
            let error = Diagnostic::error("a rig is expected here, and this is a set of clips").in_file(self.name());
            return Err(error.with_help("a set is for an `asset` input"));
        };
        let text = str::from_utf8(&section.bytes).map_err(|_| damaged("its rig is no text").in_file(self.name()))?;
        Ok((&section.key.path, text))
    }

    /// The bytes of a file that its rig names.
    #[doc(hidden)]
    pub fn file(&self, path: &str) -> Result<&Bytes> {
        Ok(self.section(&SectionKey::new(SectionKind::File, path)).ok_or_else(|| self.lacks("file"))?)
    }

    fn lacks(&self, what: &str) -> Diagnostic {
        Diagnostic::error(format!("`{}` holds no such {what}", self.name())).with_help("cook it again from its source")
    }
}

impl Assets for Cooked {
    fn text(&self, path: &str) -> Result<String> {
        Ok(str::from_utf8(self.file(path)?).map_err(|_| self.lacks("text"))?.to_owned())
    }

    fn clips(&self, _: &str, _: Option<f32>) -> Result<ClipFile> {
        Err(self.lacks("clip with these settings").into())
    }
}

impl EmbeddedLibrary for Cooked {
    fn embedded(&self, path: &str) -> Option<&str> {
        let bytes = self.section(&SectionKey::new(SectionKind::File, path));
        str::from_utf8(bytes.filter(|_| path.starts_with(EMBEDDED_PREFIX))?).ok()
    }
}

impl fmt::Debug for Cooked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cooked({:?}, {} bytes)", self.name(), self.bytes().len())
    }
}

pub(super) fn damaged(how: &str) -> Diagnostic {
    Diagnostic::error(format!("the cooked file is damaged: {how}")).with_help("copy or cook it again")
}

fn check_header(file: &[u8]) -> Result<(), Diagnostic> {
    if !(Cooked::is_one(file) || MAGIC.starts_with(file)) {
        return Err(Diagnostic::error("it is no cooked file").with_help("`kinerig cook` makes one"));
    }
    let word = |index: usize| file.as_chunks().0.get(index).map(|word| u32::from_le_bytes(*word));
    if let Some(version) = word(2).filter(|&version| version > VERSION) {
        let cause = format!("the cooked file has version {version}, and this release reads up to {VERSION}");
        return Err(Diagnostic::error(cause).with_help("the file is newer: update Kinerig"));
    }
    let (Some(version), Some(checksum), Some(low), Some(high)) = (word(2), word(3), word(4), word(5)) else {
        return Err(damaged("it is cut off"));
    };
    let length = u64::from(high) << 32 | u64::from(low);
    if length > file.len() as u64 {
        return Err(damaged(&format!("it is cut off after {} of {length} bytes", file.len())));
    }
    if version == 0 || checksum != crc32fast::hash(&file[CHECKED_FROM..]) {
        return Err(damaged("its checksum is wrong"));
    }
    Ok(())
}

/// The bytes of a cooked file. Of sections with one key, the first is kept.
pub fn write_cooked(skeleton: &Skeleton, conventions: &Conventions, mut sections: Vec<Section>) -> Vec<u8> {
    tiny_sort::stable::sort_by(&mut sections, |a, b| a.key.cmp(&b.key));
    sections.dedup_by(|a, b| a.key == b.key);
    let mut out = Writer([MAGIC.as_slice(), &VERSION.to_le_bytes(), &[0; 12]].concat());
    out.value(&StoredSkeleton::of(skeleton));
    out.value(&stored_parts(skeleton));
    out.value(&StoredConventions::of(conventions));
    out.value(&(sections.len() as u64));
    for Section { key, bytes } in sections {
        out.value(&(key.kind as u64));
        [key.path, key.name, key.settings].iter().for_each(|text| out.value(text));
        out.bytes(&bytes);
    }
    let Writer(mut file) = out;
    let length = file.len() as u64;
    file[CHECKED_FROM..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    let checksum = crc32fast::hash(&file[CHECKED_FROM..]);
    file[CHECKED_FROM - 4..CHECKED_FROM].copy_from_slice(&checksum.to_le_bytes());
    file
}
