//! Skeletons, poses, clips and skinned meshes.

mod bake;
mod clip;
mod collider;
mod humanoid;
pub(crate) mod matching;
mod mesh;
pub(crate) mod playback;
mod retarget;
pub(crate) mod side;
mod skeleton;
mod take;
mod transform;
mod value;

pub use bake::{Bake, BakedFrame};
pub use clip::{Clip, Interpolation, Track, TrackTarget};
pub use collider::Collider;
pub use mesh::{Influence, Mesh, MorphTarget, Skin};
pub use retarget::{Character, Reference, RetargetOptions, Retargeted, retarget};
#[cfg(feature = "io")]
pub(crate) use skeleton::inverse_scale;
pub use skeleton::{Joint, Morph, Skeleton};
pub use take::Take;
pub(crate) use take::{LOUDNESS, REST, Sample, TRACKS};
#[cfg(feature = "tools")]
pub(crate) use take::{TAKE_VERSION, json_error};
pub use transform::Transform;
pub use value::{Type, Value};
