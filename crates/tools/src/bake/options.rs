//! Options for a bake.

use kinerig_anim::Limits;
use kinerig_formats::Terrain;

use crate::controls::Controls;

/// How [`bake`](super::bake) runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BakeOptions {
    /// Frames a second. Default 60.
    pub fps: f64,
    /// How long it runs. Default the clip's length, else the last time in the controls' table, else 5.
    pub seconds: Option<f64>,
    /// Inputs and the root over time. Default none.
    pub controls: Option<Controls>,
    /// The ground. The root keeps to it, unless the controls give its height. Default none, which is level at 0.
    pub ground: Option<Terrain>,
    /// The character's seed. Default 0.
    pub seed: u64,
    /// The character's level of detail. Default 0.
    pub lod: u32,
    /// The bytes in which to [record](kinerig_host::Character::record) the run. Default 0, for no recording.
    pub record: usize,
    /// Whether a clip that ends as it starts gives a bake that does too, if the rig has physics. The clip then plays for
    /// some seconds before frame 0. It takes the clip's own length, inputs that do not change, and no ground or
    /// recording. Default true.
    pub loops: bool,
    /// The joint above the hips that gets the travel and turn over the ground. It is added if there is none of this name.
    /// Default none: a clip's travel stays where it is, and the character's root is folded into the top joints.
    pub root_joint: Option<String>,
    /// Bounds on the size of the result.
    pub limits: Limits,
}

impl Default for BakeOptions {
    fn default() -> Self {
        Self {
            fps: 60.0,
            seconds: None,
            controls: None,
            ground: None,
            seed: 0,
            lod: 0,
            record: 0,
            loops: true,
            root_joint: None,
            limits: Limits::default(),
        }
    }
}
