//! The built-in operators. To add one, write its file, put any new kernels at the same path in `kinerig_kernels`, and
//! add a line to the list below.

mod blender;
mod default_bones;
mod face;
mod host;
mod ik;
pub mod matching;
mod motion;
pub mod physics;
mod posed;
mod rig;
mod warp;

use crate::registry::Registry;

pub(crate) use default_bones::add_default_bones;
pub use matching::explain::{Candidate, Explanation};

impl Default for Registry {
    fn default() -> Self {
        let values = [
            rig::rotate::SOURCE,
            rig::translate::SOURCE,
            rig::scale::SOURCE,
            rig::euler::SOURCE,
            rig::morph::SOURCE,
            rig::morph::SOURCE_CURVE,
            rig::bend_roll::TARGET,
            rig::rotate::TARGET,
            rig::rotate::TARGET_EXPMAP,
            rig::euler::TARGET,
            rig::translate::TARGET,
            rig::scale::TARGET,
            rig::morph::TARGET,
            rig::follow::POSITION,
            rig::follow::ORIENTATION,
            rig::follow::PARENT,
            rig::aim::AIM,
            rig::surface::SURFACE,
            rig::limit::LIMIT,
            ik::two_bone::TWO_BONE_IK,
            ik::fabrik::FABRIK,
            ik::full_body::FULL_BODY_IK,
            ik::look::LOOK_AT,
            ik::look::AIM,
            ik::feet::FOOT_IK,
            ik::lean::BALANCE,
            ik::lean::LEAN,
            physics::dynamics::DYNAMICS,
            physics::follow_path::FOLLOW_PATH,
            physics::hit_reaction::HIT_REACTION,
            physics::knock_down::KNOCK_DOWN,
            face::blink::BLINK,
            face::eyes::EYES,
            face::lip_sync::LIP_SYNC,
            face::speech_motion::SPEECH_MOTION,
            face::emotion::EMOTION,
            face::layers::FACE_LAYER,
            face::layers::MORPH_LIMIT,
            rig::value::EXPR,
            rig::curve::CURVE,
            rig::rbf::RBF,
            rig::filter::DELAY,
            rig::filter::SMOOTH,
            rig::value::RANDOM,
            rig::value::OUTPUT,
            rig::value::EVENT,
            motion::move_root::MOVE_ROOT,
            blender::channels::SOURCE,
            blender::channels::INHERIT,
            blender::channels::TRANSFORM,
            blender::copy::LOCATION,
            blender::copy::ROTATION,
            blender::copy::SCALE,
            blender::copy::TRANSFORMS,
            blender::track::DAMPED,
            blender::track::TRACK_TO,
            blender::track::LOCKED,
            blender::track::STRETCH,
            blender::limit::LOCATION,
            blender::limit::ROTATION,
            blender::limit::SCALE,
            blender::parent::CHILD_OF,
            blender::parent::ARMATURE,
        ];
        let poses = [
            motion::clip::CLIP,
            motion::mix::BLEND,
            motion::mix::BLEND_SPACE,
            motion::layer::LAYER,
            motion::machine::STATE_MACHINE,
            motion::slot::ACTION_SLOT,
            motion::pose_match::POSE_MATCH,
            motion::speed::SPEED_CONTROL,
            matching::MOTION_MATCHING,
            warp::motion::MOTION_WARP,
            warp::stride::STRIDE_WARP,
            warp::orientation::ORIENTATION_WARP,
            motion::pose_io::INPUT_POSE,
            motion::pose_io::CACHE_POSE,
            motion::pose_io::SET_POSE,
        ];
        Self::of(&values, &poses)
    }
}
