//! The limit of a chain's bone, where it is no cone around the pose.

use std::f32::consts::FRAC_PI_2;

use kinerig_anim::Type;
use kinerig_math::{Real, V3};
use kinerig_runtime::{Attribute, Unit};
use kinerig_solve::physics::strands::LimitShape;

use super::float_in_range;
use crate::bind::{Context, TypedElement};

pub(super) const LIMIT: &[Attribute] = &[
    Attribute::constant(
        "limit-axis",
        Type::Vec3,
        "What `max-angle` is measured from, in the joint's axes; else the bone.",
    ),
    Attribute::constant("hinge-axis", Type::Vec3, "The only axis about which the bone turns, in the joint's axes."),
    Attribute::constant("max-side-angle", Type::Float, "How far the bone may leave the plane of its hinge; else 0.")
        .unit(Unit::Angle),
];

#[derive(Clone, Copy, Default)]
pub(super) struct Limit {
    pub axis: Option<V3<f32>>,
    pub hinge: Option<V3<f32>>,
    pub side_sine: f32,
}

impl Limit {
    pub fn read(cx: &Context<'_>, bone: TypedElement<'_>) -> Self {
        let direction = |name: &str| {
            let vector = cx.read.vector(bone, name)?;
            if vector.length() < 1e-9 {
                cx.read.report(bone.error_at(name, format!("`{name}` cannot be zero")));
            }
            Some(vector)
        };
        let side_angle = float_in_range(cx, bone, "max-side-angle", [0.0, FRAC_PI_2 + 1e-5]);
        if side_angle.is_some() && !bone.has("hinge-axis") {
            cx.read.report(bone.error_at("max-side-angle", "`max-side-angle` needs a `hinge-axis`"));
        }
        let side_sine = Real::sin_cos(side_angle.unwrap_or(0.0)).0;
        Self { axis: direction("limit-axis"), hinge: direction("hinge-axis"), side_sine }
    }

    pub fn shape(&self) -> LimitShape {
        match (self.axis, self.hinge) {
            (_, Some(_)) => LimitShape::Hinge,
            (Some(_), None) => LimitShape::Cone,
            (None, None) => LimitShape::AroundPose,
        }
    }
}
