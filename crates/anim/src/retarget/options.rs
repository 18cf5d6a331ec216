//! The two sides of a retargeting, and its options.

use crate::body::Body;
use crate::clip::Clip;
use crate::limits::Limits;
use crate::mesh::Mesh;
use crate::skeleton::Skeleton;

/// One side of a [`retarget`](crate::retarget()).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RetargetModel<'a> {
    /// Its skeleton.
    pub skeleton: &'a Skeleton,
    /// Metres in one unit of its lengths.
    pub unit: f32,
    /// Its own clips. The first shows how a target stands if its rest pose does not. Default none.
    pub clips: &'a [Clip],
    /// Its meshes, which show where its soles are. Without them that is estimated from the joints. Default none.
    pub meshes: &'a [Mesh],
    /// Its body, such as a rig has overridden it. Default none, which finds it from the skeleton.
    pub body: Option<&'a Body>,
}

impl<'a> RetargetModel<'a> {
    /// A character with no clips or meshes.
    pub fn new(skeleton: &'a Skeleton, unit: f32) -> Self {
        Self { skeleton, unit, clips: &[], meshes: &[], body: None }
    }
}

/// The source's pose that counts as standing upright.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Reference {
    /// The rest pose if a body could stand in it, else the clip's most upright frames.
    #[default]
    Auto,
    /// The rest pose.
    Rest,
    /// The clip's pose at this time, in seconds.
    Time(f32),
    /// The most upright frames of this other clip for the source's skeleton.
    Clip(Clip),
}

/// How [`retarget`](crate::retarget()) pairs joints and reads the source.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RetargetOptions {
    /// Names of a source joint and of the target joint that it drives. These come before any guess.
    pub map: Vec<(String, String)>,
    /// The source's reference pose.
    pub reference: Reference,
    /// Bounds on the size of the result.
    pub limits: Limits,
}
