//! The frames that a run produced.

use crate::body::Body;
use crate::clip::Track;
use crate::collider::Collider;
use crate::skeleton::Skeleton;
use crate::transform::Transform;
use crate::value::Value;

/// A rig's results at a fixed frame rate. Lengths in poses are in the model's unit.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Bake {
    /// The name that it gets as a clip.
    pub name: String,
    /// Frames a second. Frame `k` is at time `k / fps`.
    pub fps: f64,
    /// The model's joints in their own order, then those that the rig added.
    pub skeleton: Skeleton,
    /// The body as the rig has it. Default none, for which pictures find it from the skeleton.
    pub body: Option<Body>,
    /// The joints that the rig declares or drives, in ascending order.
    pub helpers: Vec<usize>,
    /// The names of the outputs and watched ports.
    pub value_names: Vec<String>,
    /// The frames; at least one.
    pub frames: Vec<BakedFrame>,
    /// The length of the clip that was played, in seconds, if that ends between the last two frames.
    #[doc(hidden)]
    pub early_end: Option<f32>,
    /// What frames cannot show of that clip: its stepped tracks and its curves.
    #[doc(hidden)]
    pub source_tracks: Vec<Track>,
    /// Whether a written file has it in place of the model's clip of the same name.
    #[doc(hidden)]
    pub replaces_clip: bool,
}

/// One frame of a [`Bake`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BakedFrame {
    /// One transform for each joint. The character's root transform is folded into the top joints.
    pub local_pose: Vec<Transform>,
    /// One weight for each morph.
    pub morphs: Vec<f32>,
    /// One value for each of [`Bake::value_names`].
    pub values: Vec<Value>,
    /// The names of the events that fired.
    pub events: Vec<String>,
    /// The names of the active states.
    pub states: Vec<String>,
    /// The colliders that were on, with the root transform folded in.
    pub colliders: Vec<Collider>,
}
