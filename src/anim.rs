//! Skeletons, poses, clips and skinned meshes.

pub use kinerig_anim::{
    Bake, BakedFrame, Body, BodyKind, BodySource, Clip, Collider, Influence, Interpolation, Joint, Limb, Mesh, Morph,
    MorphTarget, Part, Reference, RetargetModel, RetargetOptions, Retargeted, Side, Skeleton, Skin, Take, Track,
    TrackTarget, Transform, Type, Value, retarget,
};
