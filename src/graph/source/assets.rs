//! Where a rig's other files come from.

use crate::anim::{Clip, Skeleton};
use crate::{Diagnostic, Result};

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

pub(crate) const EMBEDDED_PREFIX: &str = "kinerig:";

/// Stands in for [`embedded_files`], which may differ between releases, while a recording is made or replayed.
pub(crate) trait Shelf {
    fn embedded(&self, path: &str) -> Option<&str>;
}

macro_rules! embedded {
    ($($path:literal),* $(,)?) => {
        &[$((concat!("kinerig:", $path), include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)))),*]
    };
}

/// The path and text of each file that every rig can name, with or without [`Assets`].
pub fn embedded_files() -> &'static [(&'static str, &'static str)] {
    embedded![
        "graphs/lib/hello.json",
        "graphs/lib/all.xml",
        "graphs/lib/corrective.xml",
        "graphs/lib/face.xml",
        "graphs/lib/half-angle.xml",
        "graphs/lib/humanoid.xml",
        "graphs/lib/muscle.xml",
        "graphs/lib/outfit.xml",
        "graphs/lib/ragdoll.xml",
        "graphs/lib/skirt.xml",
        "graphs/lib/skirt-lift.xml",
        "graphs/lib/twist.xml",
        "graphs/lib/volume-keeper.xml",
        "exprs/muscle.expr",
        "exprs/rotation.expr",
        "exprs/shape.expr"
    ]
}
