//! A flinch: an impulse turns the joints above it, and springs take them back to the animation.

use kinerig_anim::{CollectVec, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::physics::environment::world_vector_to_model;
use kinerig_kernels::physics::hit_reaction::{
    add_lever, add_torque, apply_flinch, solve_force, spring_decay, subtract_lag, update_joint_spring,
};
use kinerig_runtime::executor::Vec3;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};

use super::environment;
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::ik::{WEIGHT_AND_LAYER, saturated_port};
use crate::operators::posed::{Posed, joint_path, write_rotation};
use crate::registry::Builtin;

pub(crate) const HIT_REACTION: Builtin = (
    &Descriptor::new(
        "hit-reaction",
        "Gives a point of the body a velocity, by turning the joints from `root` to there as little as will do. Each \
         joint then swings back into the animation. The bones of other hits that hang below lag behind.",
        &[
            &[
                Attribute::new("root", Kind::Joint, "The first joint that turns.").required(),
                Attribute::port("frequency", Type::Float, "How fast the joints swing back, in hertz.").or("2"),
                Attribute::port("damping-ratio", Type::Float, "At 1 they do not overshoot, and at 0 never rest.")
                    .or("0.6"),
                Attribute::port("max-angle", Type::Float, "A joint turns less than this.")
                    .or("40deg")
                    .unit(Unit::Angle),
                Attribute::port(
                    "lag",
                    Type::Float,
                    "The share of their parent's turn that bones below a hit stay behind by.",
                )
                .or("0.6"),
            ],
            WEIGHT_AND_LAYER,
        ],
    )
    .children(&[Descriptor::new(
        "hit",
        "A place that can be hit.",
        &[&[
            Attribute::new("joint", Kind::Joint, "`root`, or a joint below it.").required(),
            Attribute::port("offset", Type::Vec3, "The place, in that joint's axes.").or("0 0 0").unit(Unit::Length),
            Attribute::port("when", Type::Bool, "It is hit in each frame that has this true, so use a trigger.")
                .required(),
            Attribute::port("impulse", Type::Vec3, "The velocity that it gets, in world space.").required(),
        ]],
    )])
    .outputs(&[Output::new("angle", Type::Float, "The most that any joint is turned.").unit(Unit::Angle)])
    .example(
        r#"<source-rotate id="wrist" joint="hand" read="input"/>
<hit-reaction id="flinch" root="arm">
  <hit joint="hand" offset="0 8cm 0" when="wrist.angle gt 2.5rad" impulse="0 0 -3"/>
  <hit joint="forearm" when="wrist.angle lt 1.5rad" impulse="2 0 0"/>
</hit-reaction>"#,
    ),
    hit_reaction,
);

fn hit_reaction(cx: &Context<'_>, item: TypedElement<'_>) {
    let root = cx.joint(item, "root");
    let path = |hit: TypedElement<'_>| match cx.joint(hit, "joint") {
        joint if joint == root => vec![root],
        joint => joint_path(cx, hit, "joint", root, joint).unwrap_or_else(|| vec![root]),
    };
    let paths: Vec<Vec<JointId>> = item.children("hit").map(path).collect_vec();
    if paths.is_empty() {
        cx.read.report(item.element.error("`<hit-reaction>` needs a `<hit>`"));
    }
    let mut seen = std::collections::HashSet::new();
    let joints: Vec<JointId> = paths.iter().flatten().copied().filter(|&joint| seen.insert(joint)).collect_vec();
    let posed = Posed::new(cx, joints.clone());
    let lag = cx.port(item, "lag");
    let size = environment::size(cx, cx.parent(root), posed.matrix(cx.parent(root)));

    let mut kicks: Vec<Vec3> = vec![cx.zero(); joints.len()];
    for (hit, path) in item.children("hit").zip(&paths) {
        let hit_joint = path[path.len() - 1];
        let point = algebra::point(cx, posed.matrix(hit_joint), cx.along_axes(hit_joint, cx.port(hit, "offset")));
        let levers =
            path.iter().fold((cx.zero(), cx.zero()), |sum, &joint| add_lever(cx, sum, point, posed.position(joint)));
        let velocity = world_vector_to_model(cx, cx.model_to_world(), cx.port(hit, "impulse"), size);
        let force = solve_force(cx, levers, velocity, cx.port(hit, "when"));
        let mut spin = cx.zero();
        for &joint in path {
            spin = add_torque(cx, spin, point, posed.position(joint), force);
            for (kick, &other) in kicks.iter_mut().zip(&joints) {
                if other == joint {
                    *kick = add_torque(cx, *kick, point, posed.position(joint), force);
                } else if cx.parent(other) == joint && !path.contains(&other) {
                    *kick = subtract_lag(cx, *kick, spin, lag);
                }
            }
        }
    }
    let decay = spring_decay(cx, cx.port(item, "frequency"), cx.port(item, "damping-ratio"), cx.dt());
    let weight = saturated_port(cx, item, "weight");
    let max_angle = cx.port(item, "max-angle");
    let mut largest_angle = cx.zero();
    for (&joint, kick) in joints.iter().zip(kicks) {
        let parent = posed.rotation(cx.parent(joint));
        let spring = cx.stateful(item, cx.joint_name(joint), |last| update_joint_spring(cx, last, decay, parent, kick));
        let local;
        (local, largest_angle) =
            apply_flinch(cx, cx.rotation(joint, View::Current), spring.offset, max_angle, largest_angle);
        write_rotation(cx, joint, local, weight);
    }
    cx.output("angle", largest_angle);
}
