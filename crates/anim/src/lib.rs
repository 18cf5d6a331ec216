//! Skeletons, poses, clips and skinned meshes, with the diagnostics and limits that every crate above uses.

mod bake;
mod body;
mod clip;
mod collect;
mod collider;
mod diagnostic;
mod dual_quaternion;
pub mod limits;
mod mesh;
mod part;
pub mod portable;
mod retarget;
pub mod side;
mod skeleton;
mod statistics;
mod take;
mod transform;
mod value;

pub use bake::{Bake, BakedFrame};
pub use body::{Body, BodyKind, BodyOverrides, BodySource, Limb, anatomy};
pub use clip::{Clip, Interpolation, Track, TrackTarget};
pub use collect::{CollectVec, MapEach};
pub use collider::Collider;
pub use diagnostic::{Diagnostic, Error, Location, Report, Result, Severity, Source, Span};
pub use dual_quaternion::DualQuaternion;
pub use limits::Limits;
pub use mesh::{Influence, Mesh, MorphTarget, Skin};
pub use part::Part;
pub use retarget::options::{Reference, RetargetModel, RetargetOptions};
pub use retarget::{Retargeted, retarget};
pub use side::Side;
pub use skeleton::{COMPENSATOR_SUFFIX, Joint, Morph, Skeleton, inverse_scale};
pub use statistics::median;
pub use take::{LOUDNESS, REST, Sample, TAKE_VERSION, TRACKS, Take, json_error};
pub use transform::Transform;
pub use value::{Type, Value};
