//! Operators that fit a pose to the world: limbs, gaze, feet and balance.

pub(super) mod fabrik;
pub(super) mod feet;
pub(super) mod goal;
mod group;
pub(super) mod lean;
mod leg;
mod limb;
pub(super) mod look;
pub(super) mod spine;
mod terrain;
pub(super) mod two_bone;

use crate::anim::Type;
use crate::graph::Attribute;
use crate::graph::bind::{Context, Item};
use crate::graph::code::{Float, Vec3, kernel, record};
use crate::solve::spring::Follower;

pub(super) const STRENGTH: &[Attribute] = &[
    Attribute::port("weight", Type::Float, "Blends from what lower layers left, within 0…1.").or("1"),
    super::rig::neutral::LAYER,
];

record! {
    struct Spring for Follower { offset: Vec3, velocity: Vec3 }
}

kernel! {
    fn saturated(x: Float) -> Float { x.between(L::splat(0.0), L::splat(1.0)) }
    fn times(v: Vec3, factor: Float) -> Vec3 { v * factor }
}

/// A port that is a share.
pub(super) fn share(cx: &Context<'_>, item: Item<'_>, port: &str) -> Float {
    saturated(cx, cx.port(item, port))
}
