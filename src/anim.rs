//! Skeletons, poses, clips and skinned meshes.

pub use kinerig_anim::{
    Bake, BakedFrame, Clip, Collider, Influence, Interpolation, Joint, Mesh, Morph, MorphTarget, Reference,
    RetargetModel, RetargetOptions, Retargeted, Skeleton, Skin, Take, Track, TrackTarget, Transform, Type, Value,
    retarget,
};
