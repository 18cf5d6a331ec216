//! Clips as the runtime plays them: trimmed, looped, separated from their root motion, and compressed for SIMD across
//! joints. Also the stored databases of motion matching.

mod codec;
mod compressed_clip;
mod contact_labels;
mod contacts;
mod extract;
mod gait;
mod joint_map;
pub mod matching;
mod mirror;
mod path;
pub mod pose;
mod root_motion;
mod skeleton_info;
pub mod storage;

pub use codec::{Effort, Keys, Sampler, compress_poses};
pub use compressed_clip::{ClipSettings, CompressedClip, LoopCorrection};
pub use contacts::{ContactLeg, ContactMap};
pub use extract::{RootOptions, joint_placements, root_path, shows_facing, unwrap_yaw};
pub use gait::{GaitSignature, count_strides};
pub use joint_map::JointMap;
pub use mirror::Mirror;
pub use path::{Path, RootPlacement};
pub use pose::PoseRows;
pub use root_motion::RootMotionDelta;
pub use skeleton_info::{Chain, CharacterAxes, ModelTransform, SkeletonInfo};
