//! What a host tells the runtime when it binds a rig.

use std::fmt;

use crate::Limits;
use crate::anim::Clip;
use crate::graph::Registry;
use crate::graph::source::{Assets, Shelf, embedded_files};

/// A direction along a coordinate axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axis {
    /// +X.
    X,
    /// +Y.
    Y,
    /// +Z.
    Z,
    /// −X.
    NegativeX,
    /// −Y.
    NegativeY,
    /// −Z.
    NegativeZ,
}

/// The unit and axes of the host's skeleton, poses, root and world-space inputs.
///
/// Each local transform is converted by the same exchange of axes, as an engine's glTF importer does it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conventions {
    /// Metres in one unit of length. Default 1.
    pub unit: f32,
    /// Default +Y.
    pub up: Axis,
    /// The way that characters face. Default +Z.
    pub forward: Axis,
    /// Default false.
    pub left_handed: bool,
}

impl Default for Conventions {
    fn default() -> Self {
        Self { unit: 1.0, up: Axis::Y, forward: Axis::Z, left_handed: false }
    }
}

/// Options for [`Rig::bind`](crate::Rig::bind).
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct BindOptions<'a> {
    /// The source of the files that a rig names. Without it a rig can name only `kinerig:` paths.
    pub assets: Option<&'a dyn Assets>,
    /// The model's own clips, for its skeleton and in its conventions. A `<clip>` finds them by name.
    pub clips: &'a [Clip],
    /// The host's unit and axes.
    pub conventions: Conventions,
    /// The operators that the rig may use.
    pub registry: Registry,
    /// Bounds on the rig's size.
    pub limits: Limits,
    /// Expressions, such as `wrist.roll`, that become further outputs named by their own text.
    pub watch: Vec<String>,
    /// Keeps a copy of the rig's text, files and clips, so that its characters can [record](crate::Character::record).
    pub recordable: bool,
    /// Keeps every value for [`Character::readings`](crate::Character::readings), and each operator's work apart for
    /// [`Instance::costs`](crate::Instance::costs). The results have the same bits, but a frame is slower.
    pub inspectable: bool,
    pub(crate) shelf: Option<&'a dyn Shelf>,
}

impl<'a> BindOptions<'a> {
    /// The text of a `kinerig:` file.
    pub(crate) fn embedded(&self, path: &str) -> Option<&'a str> {
        let built_in = || embedded_files().iter().find(|file| file.0 == path).map(|file| file.1);
        self.shelf.and_then(|shelf| shelf.embedded(path)).or_else(built_in)
    }
}

impl fmt::Debug for BindOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = f.debug_struct("BindOptions");
        options.field("conventions", &self.conventions).field("watch", &self.watch).finish_non_exhaustive()
    }
}
