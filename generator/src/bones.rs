//! The list of bones, and look-ups in it. `skeleton` fills it.

use kinerig::Transform;
use kinerig::glam::Vec3;

use crate::math::Frame;

pub const FINGERS: [&str; 4] = ["index", "middle", "ring", "little"];

pub struct Bone {
    pub name: String,
    pub parent: Option<usize>,
    /// At rest, in model space.
    pub frame: Frame,
    pub length: f64,
    /// The same bone on the other side; itself on the centre line.
    pub opposite: usize,
}

/// Parents come before their children. A name without a side means the left one.
pub struct Bones(pub Vec<Bone>);

impl Bones {
    pub fn index(&self, name: &str) -> usize {
        let matches = |bone: &Bone| bone.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest == ".L");
        self.0.iter().position(matches).unwrap_or_else(|| panic!("no bone named `{name}`"))
    }

    pub fn get(&self, name: &str) -> &Bone {
        &self.0[self.index(name)]
    }

    pub fn frame(&self, name: &str) -> Frame {
        self.get(name).frame
    }

    /// A bone's rest frame relative to its parent's.
    pub fn local(&self, index: usize) -> Frame {
        let bone = &self.0[index];
        bone.parent.map_or(bone.frame, |parent| self.0[parent].frame.inverse().then(bone.frame))
    }
}

/// Rounded, so that what is zero in theory is zero in the file.
pub fn transform(frame: Frame) -> Transform {
    let exact = Transform::new(frame.origin.as_vec3(), frame.rotation.as_quat(), Vec3::ONE);
    Transform(exact.0.map(|x| if x.abs() < 1e-9 { 0.0 } else { x }))
}
