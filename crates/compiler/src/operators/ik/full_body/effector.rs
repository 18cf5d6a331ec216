//! The effectors of `full-body-ik`: those that a rig lists, and the feet that it holds.

use kinerig_anim::Limb;
use kinerig_kernels::algebra;
use kinerig_runtime::executor::{Float, Quat, Vec3};

use crate::bind::{Context, JointId, TypedElement};
use crate::operators::ik::goal::{self, Goal};
use crate::operators::ik::saturated_port;
use crate::operators::posed::Posed;

/// The solver's time grows with the cube of their number.
const MAX_EFFECTORS: usize = 64;
/// The strength of an effector in a leg, which keeps a foot on the ground however a hand pulls.
const LEG_STRENGTH: f32 = 10.0;

pub(super) struct Effector<'a> {
    /// `None` for a foot that is held.
    item: Option<TypedElement<'a>>,
    pub joint: JointId,
    pub strength: f32,
    pub is_in_leg: bool,
}

/// In model space.
pub(super) struct EffectorGoal {
    pub position: Option<Vec3>,
    pub weight: Float,
    /// With a weight of its own.
    pub rotation: Option<(Quat, Float)>,
}

impl<'a> Effector<'a> {
    /// Those that are sound. The others are reported.
    pub fn all(cx: &Context<'_>, item: TypedElement<'a>, pelvis: JointId) -> Vec<Self> {
        let is_below = |joint: JointId, top: JointId| cx.ancestry(joint).any(|above| above == top);
        let is_in = |joint: JointId, leg: &Limb| is_below(joint, cx.body_joint(leg.lower));
        let legs = &cx.body().legs;
        if !(1..=MAX_EFFECTORS).contains(&item.children("effector").count()) {
            cx.read
                .report(item.element.error(format!("`<full-body-ik>` needs from 1 to {MAX_EFFECTORS} `<effector>`s")));
        }
        let mut effectors = Vec::<Self>::new();
        for child in item.children("effector").take(MAX_EFFECTORS) {
            let joint = cx.joint(child, "joint");
            let name = cx.joint_name(joint);
            let is_in_leg = legs.iter().any(|leg| is_in(joint, leg));
            let strength = cx.read.float(child, "strength").unwrap_or(if is_in_leg { LEG_STRENGTH } else { 1.0 });
            if !(0.01..=100.0).contains(&strength) {
                cx.read.report(child.error_at("strength", "`strength` must lie within 0.01…100"));
            }
            let effector = Self { item: Some(child), joint, strength: strength.clamp(0.01, 100.0), is_in_leg };
            let is_known = joint != JointId::MODEL && cx.has_model();
            if is_known && effectors.iter().any(|other| other.joint == joint) {
                cx.read.report(child.error_at("joint", format!("`{name}` has an effector already")));
            } else if is_known && is_below(joint, pelvis) {
                effectors.push(effector);
                continue;
            } else if is_known && pelvis != JointId::MODEL {
                let error = child.error_at("joint", format!("`{name}` is not below `{}`", cx.joint_name(pelvis)));
                cx.read.report(error.with_help("give a joint above all effectors as `pelvis`"));
            }
            // Its ports are checked all the same.
            effector.goal(&Posed::new(cx, []));
        }
        if cx.read.flag(item, "hold-feet") {
            for leg in legs {
                let joint = cx.body_joint(leg.end);
                if is_below(cx.body_joint(leg.upper), pelvis) && !effectors.iter().any(|own| is_in(own.joint, leg)) {
                    effectors.push(Self { item: None, joint, strength: LEG_STRENGTH, is_in_leg: true });
                }
            }
        }
        effectors
    }

    pub fn goal(&self, posed: &Posed<'_>) -> EffectorGoal {
        let cx = posed.cx;
        let Some(item) = self.item else {
            let weight = cx.zero();
            let rotation = Some((posed.rotation(self.joint), weight));
            return EffectorGoal { position: Some(posed.position(self.joint)), weight, rotation };
        };
        let (position, rotation) = Goal::parts(posed, item, self.joint);
        if position.is_none() && rotation.is_none() {
            goal::missing(cx, item);
        }
        let weight = saturated_port(cx, item, "weight");
        let rotation = rotation.map(|(rotation, share)| (rotation, algebra::multiply_floats(cx, weight, share)));
        EffectorGoal { position, weight, rotation }
    }
}
