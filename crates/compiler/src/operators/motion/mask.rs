//! How much of each joint a layer takes.

use kinerig_anim::{CollectVec, Type};
use kinerig_math::{WIDTH, WideRow};
use kinerig_playback::{PoseRows, RootMotionDelta, pose};
use kinerig_runtime::pose_tree::{Child, EvalContext};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor};

use crate::bind::{PoseNodeContext, TypedElement};

pub(super) const MASK: Descriptor = Descriptor::new(
    "mask",
    "Takes a joint and all below it, down to the next mask. With no mask the whole body is taken, root motion included; \
     with any, root motion goes as the hips do.",
    &[&[
        Attribute::new("joint", Kind::Joint, "The joint.").required(),
        Attribute::constant("weight", Type::Float, "How much of them is taken, within 0…1.").or("1"),
    ]],
);

pub(super) struct Mask {
    rows: Box<[WideRow]>,
    /// The weight of root motion.
    pub root: f32,
    /// The weight of each foot contact, which is that of its ankle.
    contacts: Vec<f32>,
    /// Whether there is no `<mask>`, so that the layer covers the whole body.
    pub is_whole_body: bool,
}

/// A number for each joint: what `read` gives for the child element `name` on the nearest joint at or above it, else
/// `default`.
pub(crate) fn per_joint_values(
    cx: &PoseNodeContext<'_>,
    item: TypedElement<'_>,
    name: &'static str,
    default: f32,
    read: impl Fn(TypedElement<'_>) -> f32,
) -> Box<[WideRow]> {
    let skeleton = &cx.skeleton_info().skeleton;
    let mut values = vec![None; skeleton.joints().len()];
    for (child, value) in item.children(name).map(|child| (child, read(child))) {
        if cx.host_joint(child, "joint").is_some_and(|joint| values[joint].replace(value).is_some()) {
            cx.read.report(child.error_at("joint", format!("this joint has a `<{name}>` already")));
        }
    }
    let mut rows: Box<[WideRow]> = vec![bytemuck::cast([default; WIDTH]); values.len().div_ceil(WIDTH)].into();
    let floats: &mut [f32] = bytemuck::cast_slice_mut(&mut rows);
    for &joint in skeleton.order() {
        floats[joint] =
            values[joint].unwrap_or(skeleton.joints()[joint].parent.map_or(default, |parent| floats[parent]));
    }
    rows
}

impl Mask {
    pub fn new(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Self {
        let is_whole_body = item.children("mask").next().is_none();
        let rows = per_joint_values(cx, item, "mask", is_whole_body.into(), |mask| {
            let weight = cx.read.float(mask, "weight").unwrap_or(1.0);
            if !(0.0..=1.0).contains(&weight) {
                cx.read.report(mask.error_at("weight", "`weight` must lie within 0…1"));
            }
            weight
        });
        let weights: &[f32] = bytemuck::cast_slice(&rows);
        let of_hips = || cx.skeleton_info().hips().map_or(0.0, |hips| weights[hips]);
        let contacts = cx.contact_legs().iter().map(|leg| weights[leg.ankle]).collect_vec();
        Self { root: if is_whole_body { 1.0 } else { of_hips() }, contacts, rows, is_whole_body }
    }

    /// Blends `over` on to the pose in `out`, whose root has the velocity `below`. With a `reference`, it adds the
    /// difference from that pose, and the contacts stay as they are.
    pub fn blend_over(
        &self,
        eval: &mut EvalContext<'_>,
        (over, reference): (&Child, Option<&Child>),
        weight: f32,
        ahead: f32,
        (out, below): (&mut PoseRows, RootMotionDelta),
    ) -> RootMotionDelta {
        eval.with_pose(|eval, top| {
            top.copy_scalars(out);
            let Some(reference) = reference else {
                eval.read_contacts(top);
                let velocity = over.sample(eval, ahead, top);
                for ((top, below), share) in top.contacts_mut().iter_mut().zip(out.contacts()).zip(&self.contacts) {
                    *top = below + (*top - below) * share;
                }
                pose::mix_masked(eval.set, out, top, weight, &self.rows);
                return below.mix(velocity, weight * self.root);
            };
            eval.with_pose(|eval, base| {
                // A scalar that only one of the two has counts from 0.
                top.scalars_mut().fill(0.0);
                base.scalars_mut().fill(0.0);
                let velocity = over.sample(eval, ahead, top) - reference.sample(eval, ahead, base);
                top.contacts_mut().copy_from_slice(base.contacts());
                pose::add_masked(eval.set, out, top, base, weight, &self.rows);
                below + velocity * (weight * self.root)
            })
        })
    }
}
