//! What a model keeps of the glTF file that it came from, so that writing can patch that file.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use glam::Vec3;
use kinerig_anim::{Clip, CollectVec, Limits, Skin, Transform};
use serde_json::Value;

/// The file that a model came from.
pub struct GltfSource {
    /// Its JSON, with our scale-compensation nodes folded away, so that a node's index is its joint's.
    pub(crate) json: Value,
    pub(crate) resources: Resources,
    /// Each node's transform as the file has it, where a rotation may be off unit length.
    pub(crate) locals: Vec<Transform>,
    /// The skeleton's morphs that belong to each node.
    pub(crate) node_morphs: Vec<Range<usize>>,
    /// The bones of each skin, without influences.
    pub(crate) skins: Vec<Skin>,
    /// One for each mesh.
    pub(crate) primitives: Vec<Primitive>,
    /// Each animation's name and scale tracks.
    pub(crate) scale_clips: Vec<Clip>,
    /// Those that it was read under.
    pub(crate) limits: Limits,
}

impl fmt::Debug for GltfSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Origin").finish_non_exhaustive()
    }
}

/// The data of a file's buffers and images.
pub(crate) struct Resources {
    /// `None` for a buffer that only stands in for compressed data.
    pub buffers: Vec<Option<Vec<u8>>>,
    /// `None` for an image that is in a buffer view, or is missing.
    pub images: Vec<Option<Vec<u8>>>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
}

/// The vertices of a primitive's accessors that go into its [`Mesh`](kinerig_anim::Mesh).
pub(crate) struct Vertices {
    /// Elements in each accessor.
    pub count: usize,
    pub kept: Vec<u32>,
}

/// Where a mesh came from, and the skin that it had there.
pub(crate) struct Primitive {
    pub node: usize,
    pub index: usize,
    pub vertices: Vertices,
    pub skin: Option<Skin>,
}

impl Vertices {
    /// The kept elements of an accessor of `width` numbers an element.
    pub fn of<'a>(&'a self, floats: &'a [f32], width: usize) -> impl Iterator<Item = &'a [f32]> {
        self.kept.iter().map(move |&vertex| &floats[vertex as usize * width..][..width])
    }

    pub fn vectors(&self, floats: &[f32]) -> Vec<Vec3> {
        self.of(floats, 3).map(Vec3::from_slice).collect_vec()
    }
}
