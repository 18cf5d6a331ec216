//! The joint that a constraint drives, and its target.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::{Blend, compose};
use kinerig_kernels::blender::matrices;
use kinerig_kernels::blender::matrices::origin;
use kinerig_kernels::blender::owner::saturate;
use kinerig_math::EulerOrder;
use kinerig_runtime::executor::{Float, Matrix, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::space;
use super::space::{INHERITANCE, SPACE, Space};
use crate::bind::{Context, Goal, JointId, TypedElement, View};
use crate::operators::rig::euler;
use crate::operators::rig::euler::ORDER_HELP;
use crate::operators::rig::neutral::{DRIVEN, LAYER};

pub(super) const OWNER: &[Attribute] =
    &[DRIVEN, Attribute::port("weight", Type::Float, "Its Influence, within 0…1.").or("1"), LAYER];

pub(super) const SOURCE: &[Attribute] = &[
    Attribute::new("joint", Kind::Joint, "The joint to read.").required(),
    Attribute::constant(
        "point",
        Type::Vec3,
        "A point in its own space that stands for its origin, as Head/Tail gives.",
    )
    .unit(Unit::Length),
];

pub(super) const TARGET: &[Descriptor] = &[Descriptor::new("from", "The one target.", &[SOURCE, SPACE, INHERITANCE])];

pub(super) const ORDER: Attribute = Attribute::new("order", Kind::Choice(&EulerOrder::NAMES), ORDER_HELP).or("xyz");

const AXES: Kind = Kind::Choice(&["xyz", "x", "y", "z", "xy", "xz", "yz", "none"]);

pub(super) const fn axes(name: &'static str, help: &'static str) -> Attribute {
    Attribute::new(name, AXES, help).or("xyz")
}

pub(super) const INVERT: Attribute = Attribute::new("invert", AXES, "The axes on which it is negated.").or("none");

/// The joint that a constraint drives, which Blender calls its owner. Every constraint writes all three channels, so
/// that a joint's layers act as Blender's constraint stack.
pub(super) struct Owner<'a> {
    cx: &'a Context<'a>,
    item: TypedElement<'a>,
    pub joint: JointId,
    /// The joint's local matrix as the lower layers left it, with any shear.
    pub local: Matrix,
}

impl<'a> Owner<'a> {
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'a>) -> Self {
        let joint = cx.joint(item, "joint");
        if cx.is_compensated(joint) {
            let error = item.error_at("joint", "this operator cannot drive a joint with scale compensation");
            cx.read.report(error.with_help("use `inherit-scale`, or a `constraint-` operator"));
        }
        let plain = space::local_matrix(cx, joint, View::Current);
        let local = cx.shear_of(joint).map_or(plain, |sheared| matrices::with_origin(cx, sheared, origin(plain)));
        Self { cx, item, joint, local }
    }

    pub fn space(&self) -> Space {
        Space::named(self.cx, self.item, self.joint, View::Current)
    }

    /// The constraint's `<from>` element. It reports an error unless there is exactly one.
    pub fn target_item(&self) -> Option<TypedElement<'a>> {
        if self.item.children("from").count() != 1 {
            let name = self.item.descriptor.name;
            self.cx.read.report(self.item.element.error(format!("`<{name}>` needs one `<from joint=\"…\"/>`")));
        }
        self.item.children("from").next()
    }

    /// The target's matrix, in its own space.
    pub fn target(&self) -> Matrix {
        self.target_item().map_or(self.local, |from| space::read(self.cx, from, View::Current, self.joint))
    }

    pub fn order(&self, attribute: &str) -> EulerOrder {
        euler::order(self.cx, self.item, attribute)
    }

    pub fn mask(&self, attribute: &str) -> [bool; 3] {
        let axes = self.cx.read.word(self.item, attribute);
        ['x', 'y', 'z'].map_each(|axis| axes.contains(axis))
    }

    pub fn parent_matrix(&self) -> Matrix {
        self.cx.model_matrix(self.cx.parent(self.joint), View::Current)
    }

    fn weight(&self) -> Float {
        saturate(self.cx, self.cx.port(self.item, "weight"))
    }

    /// Moves the joint, in its space, to what `change` makes of its position.
    pub fn relocate(&self, change: impl FnOnce(Vec3) -> Vec3) {
        let cx = self.cx;
        let space = self.space();
        let old = space.local_to_space(cx, self.local);
        let goal = origin(space.space_to_local(cx, matrices::with_origin(cx, old, change(origin(old)))));
        let value = origin(self.local).blend(cx, goal, self.weight());
        cx.set_translation(self.joint, Goal { value, idle: None });
        cx.set_rotation(self.joint, Goal { value: cx.rotation(self.joint, View::Current), idle: None });
        cx.set_scale(self.joint, Goal { value: cx.scale(self.joint, View::Current), idle: None });
        cx.keep_shear(self.joint, self.local);
    }

    /// Sets the joint, in its space, to what `change` makes of its matrix.
    pub fn constrain(&self, change: impl FnOnce(Matrix) -> Matrix) {
        let space = self.space();
        self.blend_to(space.space_to_local(self.cx, change(space.local_to_space(self.cx, self.local))));
    }

    /// Blends in model space to a local matrix.
    pub fn blend_to(&self, goal: Matrix) {
        let cx = self.cx;
        let weight = self.weight();
        if cx.known(weight) == Some(1.0) {
            return self.set(goal);
        }
        let parent = self.parent_matrix();
        let blended = matrices::interpolate(cx, compose(cx, parent, self.local), compose(cx, parent, goal), weight);
        self.set(compose(cx, matrices::inverse(cx, parent), blended));
    }

    /// Sets the joint's local matrix. A joint cannot hold shear, but the next constraint on it still sees the shear.
    pub fn set(&self, local: Matrix) {
        let cx = self.cx;
        let (axes, size) = matrices::decompose(cx, local);
        cx.set_translation(self.joint, Goal { value: origin(local), idle: None });
        cx.set_rotation(self.joint, Goal { value: matrices::rotation_of(cx, axes), idle: None });
        cx.set_scale(self.joint, Goal { value: size, idle: None });
        cx.keep_shear(self.joint, local);
    }

    /// Negates `v` on the axes that are both in the `invert` attribute and in `only`.
    pub fn inverted(&self, v: Vec3, only: [bool; 3]) -> Vec3 {
        let invert = self.mask("invert");
        let signs = [0, 1, 2].map_each(|axis| if invert[axis] && only[axis] { -1.0 } else { 1.0 });
        algebra::times(self.cx, self.cx.constant(kinerig_math::V3::from_array(signs)), v)
    }
}
