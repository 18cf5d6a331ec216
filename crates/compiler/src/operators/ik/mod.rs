//! Operators that fit a pose to the world: limbs, gaze, feet and balance.

pub(crate) mod fabrik;
pub(crate) mod feet;
pub(crate) mod full_body;
pub(crate) mod goal;
mod ground_motion;
mod group;
mod joint_chain;
pub(crate) mod lean;
mod leg;
mod limits;
pub(crate) mod look;
pub(crate) mod spine;
mod terrain;
pub(crate) mod two_bone;

use kinerig_anim::Type;
use kinerig_kernels::ik::common::saturate;
use kinerig_runtime::Attribute;
use kinerig_runtime::executor::Float;

use crate::bind::{Context, TypedElement};

pub(super) const WEIGHT_AND_LAYER: &[Attribute] = &[
    Attribute::port("weight", Type::Float, "Blends from what lower layers left, within 0…1.").or("1"),
    super::rig::neutral::LAYER,
];

/// Reads a port and clamps it to 0…1.
pub(super) fn saturated_port(cx: &Context<'_>, item: TypedElement<'_>, port: &str) -> Float {
    saturate(cx, cx.port(item, port))
}
