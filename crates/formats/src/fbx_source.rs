//! What a model keeps of the FBX file that it came from, so that a written FBX fits the same pipeline.

use std::collections::HashMap;

use glam::Quat;

#[derive(Clone, Debug, Default)]
pub struct FbxSource {
    pub(crate) space: FbxSpace,
    /// Whether each joint was a bone.
    pub(crate) bones: Vec<bool>,
    /// For each curve of a node, that joint and the property's name.
    pub(crate) curve_owners: HashMap<String, (usize, String)>,
}

/// A file's axes, and what reading did to bring it to ours: top nodes were turned and scaled, then all was mirrored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FbxSpace {
    /// Right, up and front, each as an axis and a sign.
    pub axes: [(i32, i32); 3],
    pub rotation: Quat,
    pub scale: f32,
    /// In x.
    pub is_mirrored: bool,
}

impl Default for FbxSpace {
    fn default() -> Self {
        Self { axes: [(0, 1), (1, 1), (2, 1)], rotation: Quat::IDENTITY, scale: 1.0, is_mirrored: false }
    }
}
