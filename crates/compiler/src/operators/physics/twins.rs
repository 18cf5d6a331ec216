//! The children of a `dynamics` that have `mirror="true"`, each of which stands for itself and its twin.

use kinerig_anim::MapEach;
use kinerig_kernels::algebra;
use kinerig_math::{Affine, V3};
use kinerig_runtime::executor::{Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind};

use crate::bind::{Context, JointId, TypedElement, View};

pub(super) const MIRROR: Attribute =
    Attribute::new("mirror", Kind::Flag, "Whether the other side gets its mirror image too.").or("false");

/// Whether an element is read as it is written, or as its twin on the other side.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Instance {
    Original,
    Twin,
}

impl Instance {
    pub fn all(cx: &Context<'_>, item: TypedElement<'_>) -> &'static [Self] {
        let has_twin = item.has("mirror") && cx.read.flag(item, "mirror") && cx.has_model();
        if has_twin { &[Self::Original, Self::Twin] } else { &[Self::Original] }
    }

    /// The joint that stands for the one which an attribute names.
    pub fn joint(self, cx: &Context<'_>, item: TypedElement<'_>, attribute: &str) -> JointId {
        self.counterpart(cx, item, cx.joint(item, attribute))
    }

    pub fn counterpart(self, cx: &Context<'_>, item: TypedElement<'_>, joint: JointId) -> JointId {
        if self == Self::Twin { cx.twin(item, joint) } else { joint }
    }

    /// A vector that is written in the axes of `joint`'s original, in the axes of `joint`.
    pub fn vector(self, cx: &Context<'_>, item: TypedElement<'_>, joint: JointId, vector: Vec3) -> Vec3 {
        match self {
            Self::Original => vector,
            Self::Twin => algebra::transform_by_constant(cx, reflection(cx, item, joint), vector),
        }
    }

    /// Likewise the axes of something that is the same in a mirror.
    pub fn rotation(self, cx: &Context<'_>, item: TypedElement<'_>, joint: JointId, rotation: Quat) -> Quat {
        if self == Self::Original {
            return rotation;
        }
        let [original, own] =
            [cx.twin(item, joint), joint].map_each(|it| cx.at_rest(cx.model_rotation(it, View::Rest)));
        let half_turn = cx.mirror_half_turn();
        algebra::sandwich(cx, own.conjugate() * half_turn * original, rotation, half_turn.conjugate())
    }
}

/// From the axes of a joint's twin to its own, at rest.
fn reflection(cx: &Context<'_>, item: TypedElement<'_>, joint: JointId) -> Affine<f32> {
    let [original, own] = [cx.twin(item, joint), joint].map_each(|it| cx.at_rest(cx.model_matrix(it, View::Rest)));
    let [x, y, z] = [original.x, original.y, original.z].map_each(|axis| {
        let reflected = -cx.mirror_half_turn().rotate(axis);
        own.inverse_vector(reflected).normalized_or(V3::ZERO)
    });
    Affine { x, y, z, origin: V3::ZERO }
}
