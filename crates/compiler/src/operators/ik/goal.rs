//! Where a limb's tip should go: a place in the world, another joint, or where it was before an earlier stage.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_runtime::executor::{Float, Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Unit};

use super::joint_chain::JointChain;
use super::saturated_port;
use crate::bind::{Context, JointId, TypedElement};
use crate::operators::posed::{Posed, write_rotation};

pub(super) const ENDS: &[Attribute] = &[
    Attribute::new("root", Kind::Joint, "The first joint that turns.").required(),
    Attribute::new("tip", Kind::Joint, "The joint that goes to the target.").required(),
];

pub(crate) const TARGET: &[Attribute] = &[
    Attribute::port("target", Type::Vec3, "A point in world space; if it follows a joint, in that joint's own axes.")
        .unit(Unit::Length),
    Attribute::new("target-joint", Kind::Joint, "A joint to follow."),
];

pub(super) const HOLD: &[Attribute] = &[
    Attribute::port("target-rotation", Type::Quat, "The tip's rotation in world space, or from the followed joint's."),
    Attribute::new(
        "before",
        Kind::Name,
        "A stage. It follows `target-joint`, or else the tip itself, as that was when the stage began.",
    ),
    Attribute::new("relative-to", Kind::Joint, "With `before`: a joint that has carried the target along since then."),
    Attribute::port(
        "orient",
        Type::Float,
        "How far the tip takes the target's rotation, or with none keeps its own in model space. Else 1 with \
         `target-rotation` or when the tip follows itself, and otherwise 0.",
    ),
];

/// The model-space point that a port and a joint attribute give together. With a joint, the port is an offset in that
/// joint's axes; without one, it is a point in the world.
pub(crate) fn point(posed: &Posed<'_>, item: TypedElement<'_>, port: &str, joint: &str) -> Option<Vec3> {
    let cx = posed.cx;
    let port_value = cx.optional_port::<Vec3>(item, port);
    let point = match (item.has(joint).then(|| cx.joint(item, joint)), port_value) {
        (Some(joint), Some(offset)) => Some(algebra::point(cx, posed.matrix(joint), cx.along_axes(joint, offset))),
        (Some(joint), None) => Some(posed.position(joint)),
        (None, port_value) => port_value.map(|point| cx.world_to_model(point)),
    };
    point.inspect(|&point| cx.debug_target(port, || point))
}

/// Reports that the operator has no target, and gives a placeholder.
pub(super) fn missing(cx: &Context<'_>, item: TypedElement<'_>) -> Vec3 {
    let error = item.element.error(format!("`<{}>` has no target", item.descriptor.name));
    cx.read.report(error.with_help("give a point as `target`, or a joint as `target-joint`"));
    cx.zero()
}

/// The goal of a limb's tip, in model space.
pub(super) struct Goal {
    pub position: Vec3,
    /// The goal rotation, and the weight with which the tip takes it.
    rotation: Option<(Quat, Float)>,
}

impl Goal {
    pub fn new(posed: &Posed<'_>, item: TypedElement<'_>, tip: JointId) -> Self {
        let (position, rotation) = Self::parts(posed, item, tip);
        Self { position: position.unwrap_or_else(|| missing(posed.cx, item)), rotation }
    }

    /// Its position, and its rotation with that one's weight, as far as they are given.
    pub fn parts(posed: &Posed<'_>, item: TypedElement<'_>, tip: JointId) -> (Option<Vec3>, Option<(Quat, Float)>) {
        let cx = posed.cx;
        let before = cx.view_before(item, "before");
        let target_rotation = cx.optional_port::<Quat>(item, "target-rotation");
        let target_joint = item.has("target-joint").then(|| cx.joint(item, "target-joint"));
        let relative_to = item.has("relative-to").then(|| cx.joint(item, "relative-to"));
        if relative_to.is_some() && !item.has("before") {
            let error = item.error_at("relative-to", "`relative-to` needs `before`");
            cx.read.report(error.with_help("to follow a joint as it is now, give it as `target-joint`"));
        }
        let position = match before {
            None => point(posed, item, "target", "target-joint"),
            Some(view) => {
                let followed = target_joint.unwrap_or(tip);
                let offset = cx.along_axes(followed, cx.port(item, "target"));
                let point = algebra::point(cx, cx.model_matrix(followed, view), offset);
                let point = relative_to.map_or(point, |joint| {
                    let local = algebra::inverse_point(cx, cx.model_matrix(joint, view), point);
                    algebra::point(cx, posed.matrix(joint), local)
                });
                cx.debug_target("target", || point);
                Some(point)
            }
        };
        let rotation = || {
            let followed = match before {
                None => target_joint.map(|joint| posed.rotation(joint)),
                Some(view) => {
                    let rotation = cx.model_rotation(target_joint.unwrap_or(tip), view);
                    Some(relative_to.map_or(rotation, |joint| {
                        let local = algebra::relative(cx, cx.model_rotation(joint, view), rotation);
                        algebra::multiply(cx, posed.rotation(joint), local)
                    }))
                }
            };
            match (followed, target_rotation) {
                (Some(followed), target_rotation) => {
                    target_rotation.map_or(followed, |target_rotation| algebra::multiply(cx, followed, target_rotation))
                }
                (None, Some(target_rotation)) => cx.world_to_model_rotation(tip, target_rotation),
                (None, None) => posed.rotation(tip),
            }
        };
        let is_implied = target_rotation.is_some() || (before.is_some() && target_joint.is_none());
        let orient =
            item.has("orient").then(|| saturated_port(cx, item, "orient")).or(is_implied.then(|| cx.constant(1.0)));
        (position, orient.map(|orient| (rotation(), orient)))
    }

    /// Turns the tip to the goal rotation, given the solved local `rotations` of the joints above it.
    pub fn orient(&self, posed: &Posed<'_>, chain: &JointChain<'_>, rotations: &[Quat], weight: Float) {
        if let Some((rotation, share)) = self.rotation {
            let weight = algebra::multiply_floats(posed.cx, weight, share);
            write_rotation(posed.cx, chain.tip(), chain.tip_rotation(posed, rotations, rotation), weight);
        }
    }
}
