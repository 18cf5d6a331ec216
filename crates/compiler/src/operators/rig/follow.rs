//! Constraints that make a joint follow others in position, in orientation, or in both.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_kernels::rig::euler::{angles_of, from_angles};
use kinerig_kernels::rig::follow::select_axes;
use kinerig_math::{EulerOrder, Q};
use kinerig_runtime::executor::{Float, Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::average::{FROM, Mean, READ, view};
use super::euler;
use super::euler::ORDER_HELP;
use super::neutral::{DRIVEN, LAYER, WEIGHT, own_rotation, with_half_turn};
use crate::bind::{Context, Goal, JointId, TypedElement, View};
use crate::registry::Builtin;

pub(super) const CONSTRAINT: &[Attribute] = &[DRIVEN, WEIGHT, LAYER];

const KEEP_OFFSET: Attribute =
    Attribute::new("keep-offset", Kind::Flag, "Keeps its rest offset from each source, so that it stays put at rest.")
        .or("true");

const SPACE: Attribute = Attribute::new(
    "space",
    Kind::Choice(&["model", "local"]),
    "Whether it matches its sources in model space, or copies what they do in their own parents' spaces.",
)
.or("model");

const AXES: Kind = Kind::Choice(&["xyz", "x", "y", "z", "xy", "xz", "yz", "none"]);

const fn position_axes(name: &'static str) -> Attribute {
    Attribute::new(name, AXES, "The axes of the parent's space along which it moves.").or("xyz")
}

pub(super) const fn rotation_axes(name: &'static str) -> Attribute {
    Attribute::new(name, AXES, "The Euler angles, from its rest rotation, that it changes.").or("xyz")
}

pub(super) const fn rotation_offset(name: &'static str) -> Attribute {
    Attribute::port(name, Type::Quat, "A further rotation, about the joint's own axes.").or("0 0 0 1")
}

pub(super) const EULER_ORDER: Attribute =
    Attribute::new("order", Kind::Choice(&EulerOrder::NAMES), ORDER_HELP).or("xyz");

/// The joint that a constraint drives, and how strongly.
pub(super) struct Constrained<'a> {
    cx: &'a Context<'a>,
    item: TypedElement<'a>,
    pub joint: JointId,
    pub parent: JointId,
    weight: Float,
}

impl<'a> Constrained<'a> {
    /// Where `presence` is 0 it has nothing to follow, and does nothing.
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'a>, presence: Float) -> Self {
        let joint = cx.joint(item, "joint");
        let weight = cx.port(item, "weight");
        let weight =
            if cx.known(presence) == Some(1.0) { weight } else { algebra::multiply_floats(cx, weight, presence) };
        Self { cx, item, joint, parent: cx.parent(joint), weight }
    }

    /// The axes that an attribute selects, or `None` for all three.
    fn mask(&self, attribute: &str) -> Option<[bool; 3]> {
        let axes =
            Some(attribute).filter(|attribute| self.item.has(attribute)).map(|a| self.cx.read.word(self.item, a));
        axes.filter(|axes| *axes != "xyz").map(|axes| ['x', 'y', 'z'].map_each(|axis| axes.contains(axis)))
    }

    /// A model-space point in the parent's space.
    pub fn local_point(&self, point: Vec3, view: View) -> Vec3 {
        algebra::inverse_point(self.cx, self.cx.model_matrix(self.parent, view), point)
    }

    /// A model-space rotation in the parent's space.
    pub fn local_rotation(&self, rotation: Quat) -> Quat {
        algebra::relative(self.cx, self.cx.model_rotation(self.parent, View::Current), rotation)
    }

    /// Blends the joint's translation towards `goal`. `axes` names the attribute that masks it.
    pub fn move_to(&self, goal: Vec3, axes: &str) {
        let cx = self.cx;
        let current = cx.translation(self.joint, View::Current);
        let value = current.blend(cx, goal, self.weight);
        let value = self.mask(axes).map_or(value, |mask| select_axes(cx, mask, current, value));
        cx.set_translation(self.joint, Goal { value, idle: None });
    }

    pub fn rotate_to(&self, goal: Quat, axes: &str) {
        let cx = self.cx;
        let current = cx.rotation(self.joint, View::Current);
        let value = current.blend(cx, goal, self.weight);
        let value = self.mask(axes).map_or(value, |mask| {
            let order = euler::order(cx, self.item, "order");
            let rest = cx.rotation(self.joint, View::Rest);
            let [old, new] = [current, value].map_each(|q| angles_of(cx, order, algebra::relative(cx, rest, q)));
            algebra::multiply(cx, rest, from_angles(cx, order, select_axes(cx, mask, old, new)))
        });
        cx.set_rotation(self.joint, Goal { value, idle: None });
    }
}

/// The rotation that takes a source's model rotation to the joint's, at rest.
pub(super) fn rest_offset(cx: &Context<'_>, source: JointId, joint: JointId) -> Q<f32> {
    cx.at_rest(algebra::relative(cx, cx.model_rotation(source, View::Rest), cx.model_rotation(joint, View::Rest)))
}

pub(crate) const POSITION: Builtin = (
    &Descriptor::new(
        "constraint-position",
        "Moves a joint to the weighted mean of others' positions. Its offset is held in its parent's space.",
        &[
            CONSTRAINT,
            &[
                KEEP_OFFSET,
                Attribute::port("offset", Type::Vec3, "A further offset, in the parent's space.")
                    .or("0 0 0")
                    .unit(Unit::Length),
                position_axes("axes"),
                SPACE,
            ],
            READ,
        ],
    )
    .children(FROM)
    .example(
        r#"<constraint-position joint="helper">
  <from joint="arm" weight="3"/>
  <from joint="hand"/>
</constraint-position>"#,
    ),
    position,
);

fn position(cx: &Context<'_>, item: TypedElement<'_>) {
    let mean = Mean::of_children(cx, item);
    let driven = Constrained::new(cx, item, mean.presence);
    let read = view(cx, item);
    let is_local = cx.read.word(item, "space") == "local";
    let followed = |sources: View, parent: View| match is_local {
        true => mean.vector(cx, |member| cx.translation(member.joint, sources)),
        false => driven.local_point(mean.vector(cx, |member| cx.model_position(member.joint, sources)), parent),
    };
    let mut goal = followed(read, View::Current);
    if cx.read.flag(item, "keep-offset") {
        let kept = algebra::subtract(cx, cx.translation(driven.joint, View::Rest), followed(View::Rest, View::Rest));
        goal = algebra::add(cx, goal, kept);
    }
    driven.move_to(algebra::add(cx, goal, cx.along_axes(driven.parent, cx.port(item, "offset"))), "axes");
}

pub(crate) const ORIENTATION: Builtin = (
    &Descriptor::new(
        "constraint-orientation",
        "Turns a joint to the weighted mean of others' rotations.",
        &[CONSTRAINT, &[KEEP_OFFSET, rotation_offset("offset"), rotation_axes("axes"), EULER_ORDER, SPACE], READ],
    )
    .children(FROM)
    .example(
        r#"<constraint-orientation joint="helper" axes="xz">
  <from joint="arm"/>
  <from joint="forearm"/>
  <from joint="hand" weight="2"/>
</constraint-orientation>"#,
    ),
    |cx, item| {
        let mean = Mean::of_children(cx, item);
        let driven = Constrained::new(cx, item, mean.presence);
        let goal = match cx.read.word(item, "space") {
            "local" => local_orientation(cx, item, &mean, driven.joint),
            _ => driven.local_rotation(model_orientation(cx, item, &mean, driven.joint)),
        };
        driven.rotate_to(algebra::multiply(cx, goal, cx.port(item, "offset")), "axes");
    },
);

fn local_orientation(cx: &Context<'_>, item: TypedElement<'_>, mean: &Mean<'_>, joint: JointId) -> Quat {
    let keeps_offset = cx.read.flag(item, "keep-offset");
    let read = view(cx, item);
    let own = mean.rotation(cx, |member| {
        let rests = [joint, member.joint].map_each(|joint| cx.at_rest(own_rotation(cx, joint, View::Rest)));
        let offset = if keeps_offset { rests[0] * rests[1].conjugate() } else { Q::IDENTITY };
        algebra::sandwich(cx, offset, own_rotation(cx, member.joint, read), Q::IDENTITY)
    });
    with_half_turn(cx, joint, own)
}

fn model_orientation(cx: &Context<'_>, item: TypedElement<'_>, mean: &Mean<'_>, joint: JointId) -> Quat {
    let keeps_offset = cx.read.flag(item, "keep-offset");
    let read = view(cx, item);
    mean.rotation(cx, |member| {
        let offset = if keeps_offset { rest_offset(cx, member.joint, joint) } else { Q::IDENTITY };
        algebra::sandwich(cx, Q::IDENTITY, cx.model_rotation(member.joint, read), offset)
    })
}

pub(crate) const PARENT: Builtin = (
    &Descriptor::new(
        "constraint-parent",
        "Moves and turns a joint as if it were a child of others, and takes the weighted mean.",
        &[
            CONSTRAINT,
            &[
                KEEP_OFFSET,
                Attribute::port("offset-translate", Type::Vec3, "A further offset, along the joint's own axes.")
                    .or("0 0 0")
                    .unit(Unit::Length),
                rotation_offset("offset-rotate"),
                position_axes("translate-axes"),
                rotation_axes("rotate-axes"),
                EULER_ORDER,
            ],
            READ,
        ],
    )
    .children(FROM)
    .example(
        r#"<constraint-parent joint="helper">
  <from joint="forearm"/>
  <from joint="hand"/>
</constraint-parent>"#,
    ),
    parent,
);

fn parent(cx: &Context<'_>, item: TypedElement<'_>) {
    let mean = Mean::of_children(cx, item);
    let driven = Constrained::new(cx, item, mean.presence);
    let read = view(cx, item);
    let keeps_offset = cx.read.flag(item, "keep-offset");
    let position = mean.vector(cx, |member| match keeps_offset {
        true => skin_point(cx, member.joint, cx.model_position(driven.joint, View::Rest), read),
        false => cx.model_position(member.joint, read),
    });
    let rotation = driven.local_rotation(model_orientation(cx, item, &mean, driven.joint));
    let mut translation = driven.local_point(position, View::Current);
    if let Some(offset) = item.has("offset-translate").then(|| cx.port(item, "offset-translate")) {
        let own = algebra::sandwich(cx, Q::IDENTITY, rotation, cx.half_turn(driven.joint).conjugate());
        translation = algebra::add(cx, translation, cx.along_axes(driven.parent, algebra::rotate(cx, own, offset)));
    }
    driven.move_to(translation, "translate-axes");
    driven.rotate_to(algebra::multiply(cx, rotation, cx.port(item, "offset-rotate")), "rotate-axes");
}

/// Skins a point to one joint: where the joint takes a point that is given in model space at rest.
pub(super) fn skin_point(cx: &Context<'_>, joint: JointId, at_rest: Vec3, view: View) -> Vec3 {
    let local = algebra::inverse_point(cx, cx.model_matrix(joint, View::Rest), at_rest);
    algebra::point(cx, cx.model_matrix(joint, view), local)
}
