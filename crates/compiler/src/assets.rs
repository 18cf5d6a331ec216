//! Where a rig's other files come from.

use std::sync::LazyLock;

use kinerig_anim::{Clip, Diagnostic, Result, Skeleton};

/// Gives the runtime the files that a rig names. It is called only while binding, never in a frame.
pub trait Assets {
    /// The text of an included file or of a take. `path` is the attribute, joined to the folder of the file that holds
    /// it.
    fn text(&self, path: &str) -> Result<String>;

    /// The clips of the file that a `<clip>` names as its `src`, joined in the same way. `unit` is the metres in one
    /// unit of its lengths, if the rig states that. By default there are no such files.
    fn clips(&self, _path: &str, _unit: Option<f32>) -> Result<ClipFile> {
        Err(Diagnostic::error("the host gives the rig no clips from files").into())
    }

    /// The bytes of a file in one of Kinerig's own formats, such as a motion database. By default there is none.
    fn bytes(&self, _path: &str) -> Result<Vec<u8>> {
        Err(Diagnostic::error("the host gives the rig no binary files").into())
    }
}

/// Clips with the skeleton that they were made for, right-handed and Y up. Binding retargets them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClipFile {
    /// The skeleton.
    pub skeleton: Skeleton,
    /// Metres in one unit of length.
    pub unit: f32,
    /// The clips.
    pub clips: Vec<Clip>,
}

impl ClipFile {
    /// A file of these clips.
    pub fn new(skeleton: Skeleton, unit: f32, clips: Vec<Clip>) -> Self {
        Self { skeleton, unit, clips }
    }
}

pub const EMBEDDED_PREFIX: &str = "kinerig:";

/// Overrides [`embedded_files`] while a recording is made or replayed, since those files may differ between releases.
pub trait EmbeddedLibrary {
    fn embedded(&self, path: &str) -> Option<&str>;
}

/// The path and text of each file that every rig can name, with or without [`Assets`].
pub fn embedded_files() -> &'static [(&'static str, &'static str)] {
    static FILES: LazyLock<Vec<(&str, &str)>> =
        LazyLock::new(|| [kinerig_graphs::LIBRARY, kinerig_exprs::LIBRARY].concat());
    &FILES
}

/// The text of a `kinerig:` file, from `library` if that has it.
pub fn embedded_file<'a>(library: Option<&'a dyn EmbeddedLibrary>, path: &str) -> Option<&'a str> {
    let built_in = || embedded_files().iter().find(|file| file.0 == path).map(|file| file.1);
    library.and_then(|library| library.embedded(path)).or_else(built_in)
}
