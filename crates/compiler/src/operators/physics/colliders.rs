//! The colliders of `dynamics`, `knock-down` and `follow-path`.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::physics::colliders::{inverse_root_scale, pack_half_extents, pack_plane, pack_radii};
use kinerig_math::Affine;
use kinerig_runtime::executor::{Float, Quat, Typed, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};
use kinerig_solve::physics::collider::Collider;
use kinerig_solve::physics::collider::rows::{FRAME, LAST};
use kinerig_solve::physics::shape;
use kinerig_solve::physics::shape::ShapeType;
use kinerig_solve::physics::strands::rows::collider::{REST_AXIS, REST_ORIGIN};

use super::environment::{ground, radius_scale};
use super::float_in_range;
use super::twins::{Instance, MIRROR};
use super::workspace::Workspace;
use crate::bind::{Context, JointId, PointSpace, State, TypedElement, View};
use crate::operators::posed::Posed;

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
    Attribute::new("inside", Kind::Flag, "Whether it keeps things in, not out.").or("false"),
    MIRROR,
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

/// A joint's space, or the world's.
#[derive(Clone, Copy)]
pub(super) struct JointSpace<'a> {
    pub posed: &'a Posed<'a>,
    pub joint: Option<JointId>,
    item: TypedElement<'a>,
    instance: Instance,
}

impl<'a> JointSpace<'a> {
    /// The space of the joint that an attribute names, or the world's if the element lacks the attribute.
    pub fn named(posed: &'a Posed<'a>, item: TypedElement<'a>, instance: Instance, attribute: &str) -> Self {
        let joint = item.has(attribute).then(|| instance.joint(posed.cx, item, attribute));
        Self { posed, joint, item, instance }
    }

    /// A point as the element gives it, in the joint's space.
    fn local_point(self, joint: JointId, point: Vec3) -> Vec3 {
        let cx = self.posed.cx;
        cx.along_axes(joint, self.instance.vector(cx, self.item, joint, point))
    }

    pub fn point(self, point: Vec3) -> Vec3 {
        let cx = self.posed.cx;
        let Some(joint) = self.joint else { return cx.world_to_model(point) };
        algebra::point(cx, self.posed.matrix(joint), self.local_point(joint, point))
    }

    /// The same point if the body were in its rest pose around `base`.
    fn rest_point(self, base: JointId, point: Vec3) -> Vec3 {
        let cx = self.posed.cx;
        let Some(joint) = self.joint else { return self.point(point) };
        let at_rest = algebra::point(cx, cx.model_matrix(joint, View::Rest), self.local_point(joint, point));
        algebra::point(
            cx,
            self.posed.matrix(base),
            algebra::inverse_point(cx, cx.model_matrix(base, View::Rest), at_rest),
        )
    }

    fn vector(self, v: Vec3) -> Vec3 {
        let cx = self.posed.cx;
        match self.joint {
            Some(joint) => algebra::vector(cx, self.posed.matrix(joint), self.instance.vector(cx, self.item, joint, v)),
            None => algebra::inverse_vector(cx, cx.model_to_world(), v),
        }
    }

    fn rotation(self, rotation: Quat) -> Quat {
        let cx = self.posed.cx;
        let Some(joint) = self.joint else { return cx.world_to_model_axes(rotation) };
        algebra::multiply(cx, self.posed.rotation(joint), self.instance.rotation(cx, self.item, joint, rotation))
    }

    fn scale(self) -> Float {
        let cx = self.posed.cx;
        self.joint.map_or_else(
            || inverse_root_scale(cx, cx.model_to_world()),
            |joint| radius_scale(cx, joint, self.posed.matrix(joint)),
        )
    }
}

pub(super) struct DeclaredCollider<'a> {
    item: TypedElement<'a>,
    instance: Instance,
    pub collider: Collider,
    pub group: Option<&'a str>,
}

/// Reads the colliders, in the file's order.
pub(super) fn read<'a>(cx: &Context<'_>, item: TypedElement<'a>) -> Vec<DeclaredCollider<'a>> {
    let mut declared = Vec::new();
    for element in item.element.children() {
        let Some(descriptor) = item.descriptor.child(element.name()) else { continue };
        let item = TypedElement { element, descriptor };
        let form = match element.name() {
            "sphere" => ShapeType::Sphere,
            "capsule" if item.has("to-radius") => ShapeType::Cone,
            "capsule" => ShapeType::Capsule,
            "plane" | "ground" => ShapeType::Plane,
            "box" => ShapeType::Box,
            _ => continue,
        };
        let kind =
            shape::Kind { shape_type: form, is_inside: element.name() != "ground" && cx.read.flag(item, "inside") };
        let friction = float_in_range(cx, item, "friction", [0.0, 10.0]).unwrap_or(0.0);
        let group = cx.read.name(item, "group");
        for &instance in Instance::all(cx, item) {
            if instance == Instance::Twin && !item.has("joint") {
                cx.read.report(item.error_at("mirror", "a collider in the world has no other side: give it a `joint`"));
            }
            declared.push(DeclaredCollider { item, instance, collider: Collider { kind, friction }, group });
        }
    }
    declared
}

impl DeclaredCollider<'_> {
    /// Reports a collider on a joint that its operator moves, since it would stay where the animation has it.
    pub fn refuse_joints_below(&self, cx: &Context<'_>, top: JointId) {
        for attribute in ["joint", "to"].into_iter().filter(|attribute| self.item.has(attribute)) {
            let joint = self.instance.joint(cx, self.item, attribute);
            if cx.ancestry(joint).any(|above| above == top) {
                let error = self.item.error_at(attribute, format!("this operator moves `{}`", cx.joint_name(joint)));
                cx.read
                    .report(error.with_help("its colliders stand in the world, or on a joint that it does not move"));
            }
        }
    }

    /// Reads a port that is a size, and reports a negative constant.
    fn size<S: Typed>(&self, cx: &Context<'_>, name: &str) -> Option<S> {
        let slot: S = cx.optional_port(self.item, name)?;
        if cx.is_constant(slot.row()) && cx.wire_at_rest(slot.wire()).floats().iter().any(|&x| x < 0.0) {
            cx.read.report(self.item.error_at(name, format!("`{name}` cannot be negative")));
        }
        Some(slot)
    }

    /// Fills in the collider's record, which starts at `row`. `base` is the joint that chains unfold around, if they
    /// do. The stored collider is relative to `simulation_origin`, if there is one.
    pub fn set_inputs(
        &self,
        posed: &Posed<'_>,
        work: &Workspace<'_>,
        row: usize,
        base: Option<JointId>,
        simulation_origin: Option<State>,
    ) {
        let cx = posed.cx;
        let item = self.item;
        let form = self.collider.kind.shape_type;
        let space = JointSpace::named(posed, item, self.instance, "joint");
        let is_enabled = cx.port(item, "enabled");
        let offset = cx.optional_port(item, "offset");
        let floor = || ground(cx, PointSpace::Upright, &[cx.zero()], cx.constant(1.0), cx.constant(50.0))[0];
        let (origin, up) = offset.map_or_else(floor, |offset| (space.point(offset), cx.zero()));
        let rest_source = base.zip(offset).filter(|_| !self.collider.kind.is_boundary());
        let rest_origin = rest_source.map_or(origin, |(base, offset)| space.rest_point(base, offset));
        let mut rest_axis = None;
        let radius = || (self.size(cx, "radius").unwrap_or_else(|| cx.zero()), space.scale());
        let (axis, size) = match item.element.name() {
            "sphere" => (up, pack_radii(cx, radius(), radius(), is_enabled)),
            "capsule" => {
                let far = if item.has("to") { JointSpace::named(posed, item, self.instance, "to") } else { space };
                let second = self.size(cx, "to-radius").map_or_else(radius, |radius| (radius, far.scale()));
                let end = cx.port(item, "to-offset");
                rest_axis = rest_source.map(|(base, _)| algebra::subtract(cx, far.rest_point(base, end), rest_origin));
                (algebra::subtract(cx, far.point(end), origin), pack_radii(cx, radius(), second, is_enabled))
            }
            "box" => (up, pack_half_extents(cx, self.size(cx, "size").unwrap_or(up), space.scale(), is_enabled)),
            "plane" => pack_plane(cx, space.vector(cx.port(item, "normal")), is_enabled),
            _ => pack_plane(cx, up, is_enabled),
        };
        if base.is_some() {
            work.set_input(row, REST_ORIGIN, rest_origin);
            work.set_input(row, REST_AXIS, rest_axis.unwrap_or(axis));
        }
        work.set_input(row, FRAME.origin, origin);
        work.set_input(row, FRAME.axis, axis);
        work.set_input(row, FRAME.size, size);
        let own = if form == ShapeType::Box { cx.port(item, "rotation") } else { cx.zero() };
        work.set_input(row, FRAME.rotation, if self.collider.kind.has_axis() { own } else { space.rotation(own) });
        let name = item.label() + if self.instance == Instance::Twin { " twin" } else { "" };
        let offsets = [
            work.keep(&format!("{name} origin"), row, LAST.origin),
            work.keep(&format!("{name} axis"), row, LAST.axis),
            work.keep(&format!("{name} size"), row, LAST.size),
            work.keep(&format!("{name} rotation"), row, LAST.rotation),
        ];
        cx.probe(ColliderProbe {
            form,
            offsets: offsets.map_each(|state| state.offset as usize),
            simulation_origin: simulation_origin.map(|state| state.offset as usize),
            to_host: cx.model_to_host(),
        });
    }
}

/// The probe through which a host finds where a collider was in the last frame.
pub struct ColliderProbe {
    pub form: ShapeType,
    /// The data offsets of the collider's stored origin, axis, size and rotation.
    pub offsets: [usize; 4],
    /// The data offset of the point that the stored origin is relative to.
    pub simulation_origin: Option<usize>,
    pub to_host: Affine<f32>,
}
