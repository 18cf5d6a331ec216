//! The colliders of a `dynamics`.

use super::surroundings::{girth, ground};
use super::within;
use super::workspace::Workspace;
use crate::anim::{Collider as Outline, Type};
use crate::graph::Attribute;
use crate::graph::bind::{Context, Item, JointId, View};
use crate::graph::code::{Bool, Float, Matrix, Quat, Typed, Vec3, algebra, kernel};
use crate::graph::run::Character;
use crate::graph::{AttributeKind as Kind, Descriptor, Unit};
use crate::math::{Affine, Q, V3};
use crate::ops::posed::Posed;
use crate::solve::physics::shape::{self, Form};
use crate::solve::physics::strands::Collider;
use crate::solve::physics::strands::rows::collider::{FRAME, LAST, REST_AXIS, REST_ORIGIN};

const fn length(name: &'static str, ty: Type, help: &'static str) -> Attribute {
    Attribute::port(name, ty, help).unit(Unit::Length)
}

const COMMON: &[Attribute] = &[
    Attribute::new("group", Kind::Name, "The group by which chains choose it."),
    Attribute::constant("friction", Type::Float, "The coefficient of friction.").or("0.1"),
    Attribute::port("enabled", Type::Bool, "Whether it is there. It comes back without a kick.").or("true"),
];

const PLACE: &[Attribute] = &[
    Attribute::new("joint", Kind::Joint, "The joint whose axes and scale its values are in. Without one, the world's."),
    length("offset", Type::Vec3, "Where it is.").or("0 0 0"),
    Attribute::new("inside", Kind::Flag, "Whether it keeps chains in, not out.").or("false"),
];

const RADIUS: Attribute = length("radius", Type::Float, "Its radius.").required();

pub(super) const SPHERE: Descriptor = Descriptor::new("sphere", "A ball.", &[PLACE, &[RADIUS], COMMON]);

pub(super) const CAPSULE: Descriptor = Descriptor::new(
    "capsule",
    "The hull of two balls.",
    &[
        PLACE,
        &[
            RADIUS,
            Attribute::new("to", Kind::Joint, "The joint of its other end; else the same."),
            length("to-offset", Type::Vec3, "Where that end is.").or("0 0 0"),
            length("to-radius", Type::Float, "The radius at that end; else the same."),
        ],
        COMMON,
    ],
);

pub(super) const PLANE: Descriptor = Descriptor::new(
    "plane",
    "A wall without bounds.",
    &[PLACE, &[Attribute::port("normal", Type::Vec3, "Towards the free side.").or("0 1 0")], COMMON],
);

pub(super) const BOX: Descriptor = Descriptor::new(
    "box",
    "A box around its offset.",
    &[
        PLACE,
        &[
            length("size", Type::Vec3, "The lengths of its edges.").required(),
            Attribute::port("rotation", Type::Quat, "Its axes.").or("0 0 0 1"),
        ],
        COMMON,
    ],
);

pub(super) const GROUND: Descriptor =
    Descriptor::new("ground", "The plane of the host's ground under the character's root.", &[COMMON]);

kernel! {
    fn inverse_girth(root: Matrix) -> Float { root.y.length().reciprocal_or(0.0) }
    fn radii(first: (Float, Float), second: (Float, Float), is_on: Bool) -> Quat {
        let (none, most) = (L::splat(0.0), L::splat(1e6));
        let (first, second) = ((first.0 * first.1).between(none, most), (second.0 * second.1).between(none, most));
        Q::from_array([first, second, none, L::from_mask(is_on & (first + second).above(0.0))])
    }
    fn half_sizes(size: Vec3, scale: Float, is_on: Bool) -> Quat {
        let half = (size * (scale * 0.5)).between(V3::splat(V3::ZERO), V3::splat(V3::ONE * 1e6));
        Q::new(half, L::from_mask(is_on & half.dot(half).above(0.0)))
    }
    fn normal(v: Vec3, is_on: Bool) -> (Vec3, Quat) {
        let zero = V3::splat(V3::ZERO);
        (v.normalized_or(zero), Q::new(zero, L::from_mask(is_on & v.dot(v).above(1e-20))))
    }
}

/// A joint's space, or the world's.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub posed: &'a Posed<'a>,
    pub joint: Option<JointId>,
}

impl<'a> Place<'a> {
    /// That of the joint which an attribute names, if the element has it.
    pub fn named(posed: &'a Posed<'a>, item: Item<'_>, attribute: &str) -> Self {
        Self { posed, joint: item.has(attribute).then(|| posed.cx.joint(item, attribute)) }
    }

    pub fn point(self, point: Vec3) -> Vec3 {
        let cx = self.posed.cx;
        self.joint.map_or_else(|| cx.world_to_model(point), |joint| algebra::point(cx, self.posed.matrix(joint), point))
    }

    /// The same point if the body were in its rest pose around `base`.
    fn rested(self, base: JointId, point: Vec3) -> Vec3 {
        let (cx, Some(joint)) = (self.posed.cx, self.joint) else { return self.point(point) };
        let at_rest = algebra::point(cx, cx.model_matrix(joint, View::Rest), point);
        algebra::point(
            cx,
            self.posed.matrix(base),
            algebra::inverse_point(cx, cx.model_matrix(base, View::Rest), at_rest),
        )
    }

    fn vector(self, v: Vec3) -> Vec3 {
        match self.joint {
            Some(joint) => algebra::vector(self.posed.cx, self.posed.matrix(joint), v),
            None => algebra::inverse_vector(self.posed.cx, self.posed.cx.model_to_world(), v),
        }
    }

    fn rotation(self, rotation: Quat) -> Quat {
        match self.joint {
            Some(joint) => algebra::multiply(self.posed.cx, self.posed.rotation(joint), rotation),
            None => self.posed.cx.world_to_model_axes(rotation),
        }
    }

    fn scale(self) -> Float {
        let cx = self.posed.cx;
        self.joint
            .map_or_else(|| inverse_girth(cx, cx.model_to_world()), |joint| girth(cx, 1.0, self.posed.matrix(joint)))
    }
}

pub(super) struct Declared<'a> {
    item: Item<'a>,
    pub collider: Collider,
    pub group: Option<&'a str>,
}

/// In the file's order.
pub(super) fn read<'a>(cx: &Context<'_>, item: Item<'a>) -> Vec<Declared<'a>> {
    let declared = item.element.children().filter_map(|element| {
        let item = Item { element, descriptor: item.descriptor.child(element.name())? };
        let form = match element.name() {
            "sphere" => Form::Sphere,
            "capsule" if item.has("to-radius") => Form::Cone,
            "capsule" => Form::Capsule,
            "plane" | "ground" => Form::Plane,
            "box" => Form::Box,
            _ => return None,
        };
        let kind = shape::Kind { form, is_inside: element.name() != "ground" && cx.read.flag(item, "inside") };
        let friction = within(cx, item, "friction", [0.0, 10.0]).unwrap_or(0.0);
        Some(Declared { item, collider: Collider { kind, friction }, group: cx.read.name(item, "group") })
    });
    declared.collect()
}

impl Declared<'_> {
    /// A port that is a size.
    fn size<S: Typed>(&self, cx: &Context<'_>, name: &str) -> Option<S> {
        let slot: S = cx.optional_port(self.item, name)?;
        if cx.is_constant(slot.row()) && cx.wire_at_rest(slot.wire()).floats().iter().any(|&x| x < 0.0) {
            cx.read.report(self.item.error_at(name, format!("`{name}` cannot be negative")));
        }
        Some(slot)
    }

    /// Fills in its record, which starts at `row`. `base` is the joint that chains unfold around, if they do.
    pub fn give(&self, posed: &Posed<'_>, work: &Workspace<'_>, row: usize, base: Option<JointId>) {
        let (cx, item, form) = (posed.cx, self.item, self.collider.kind.form);
        let (place, is_on) = (Place::named(posed, item, "joint"), cx.port(item, "enabled"));
        let offset = cx.optional_port(item, "offset");
        let floor = || ground(cx, &[cx.zero()], cx.constant(1.0), cx.constant(50.0))[0];
        let (origin, up) = offset.map_or_else(floor, |offset| (place.point(offset), cx.zero()));
        let rested = base.zip(offset).filter(|_| !self.collider.kind.is_wall());
        let rest_origin = rested.map_or(origin, |(base, offset)| place.rested(base, offset));
        let mut rest_axis = None;
        let radius = || (self.size(cx, "radius").unwrap_or_else(|| cx.zero()), place.scale());
        let (axis, size) = match item.element.name() {
            "sphere" => (up, radii(cx, radius(), radius(), is_on)),
            "capsule" => {
                let far = if item.has("to") { Place::named(posed, item, "to") } else { place };
                let second = self.size(cx, "to-radius").map_or_else(radius, |radius| (radius, far.scale()));
                let end = cx.port(item, "to-offset");
                rest_axis = rested.map(|(base, _)| algebra::subtract(cx, far.rested(base, end), rest_origin));
                (algebra::subtract(cx, far.point(end), origin), radii(cx, radius(), second, is_on))
            }
            "box" => (up, half_sizes(cx, self.size(cx, "size").unwrap_or(up), place.scale(), is_on)),
            "plane" => normal(cx, place.vector(cx.port(item, "normal")), is_on),
            _ => normal(cx, up, is_on),
        };
        if base.is_some() {
            work.give(row, REST_ORIGIN, rest_origin);
            work.give(row, REST_AXIS, rest_axis.unwrap_or(axis));
        }
        work.give(row, FRAME.origin, origin);
        work.give(row, FRAME.axis, axis);
        work.give(row, FRAME.size, size);
        let own = if form == Form::Box { cx.port(item, "rotation") } else { cx.zero() };
        work.give(row, FRAME.rotation, if self.collider.kind.is_long() { own } else { place.rotation(own) });
        let name = item.label();
        let offsets = [
            work.keep(&format!("{name} origin"), row, LAST.origin),
            work.keep(&format!("{name} axis"), row, LAST.axis),
            work.keep(&format!("{name} size"), row, LAST.size),
            work.keep(&format!("{name} rotation"), row, LAST.rotation),
        ];
        cx.probe(Probe { form, offsets: offsets.map(|state| state.offset as usize), to_host: cx.model_to_host() });
    }
}

struct Probe {
    form: Form,
    /// Of the kept origin, axis, size and rotation.
    offsets: [usize; 4],
    to_host: Affine<f32>,
}

impl Character {
    /// The colliders that are on, in the host's model space, as the last substep of their `dynamics` had them.
    pub fn colliders(&self) -> impl Iterator<Item = Outline> {
        let (data, probes) = self.probes::<Probe>();
        probes.filter_map(|&Probe { form, offsets, to_host }| {
            let [origin, axis, size, rotation] = offsets.map(|offset| Q::from(glam::Quat::from_slice(&data[offset..])));
            let (host, unit) = (|v: V3<f32>| glam::Vec3::from(to_host.vector(v)), to_host.x.length());
            let (origin, axis) = (origin.vector(), axis.vector());
            (size.w > 0.0).then(|| match form {
                Form::Plane => Outline::Plane { point: host(origin), normal: host(axis) / unit },
                Form::Box => {
                    let half_axes = [0, 1, 2].map(|i| host(rotation.rotate(V3::axis(i) * size.to_array()[i])));
                    Outline::Box { centre: host(origin), half_axes }
                }
                _ => Outline::Capsule {
                    ends: [host(origin), host(origin + axis)],
                    radii: [size.x * unit, size.y * unit],
                },
            })
        })
    }
}
