//! Blender's Child Of and Armature constraints.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::compose;
use kinerig_kernels::blender::matrices;
use kinerig_kernels::blender::matrices::origin;
use kinerig_kernels::blender::parent::{add_dual_quat, dual_quat_translation, one_minus};
use kinerig_kernels::rig::euler::from_angles;
use kinerig_kernels::rig::follow::select_axes;
use kinerig_math::{Affine, Q, V3};
use kinerig_runtime::executor::Matrix;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::owner::{ORDER, OWNER, Owner, TARGET, axes};
use super::space;
use super::space::{INHERITANCE, SPACE};
use crate::bind::{Context, TypedElement, View};
use crate::operators::rig::average::{FROM_ATTRIBUTES, Mean};
use crate::registry::Builtin;

pub(crate) const CHILD_OF: Builtin = (
    &Descriptor::new(
        "blender-child-of",
        "Blender's Child Of: the joint's world matrix becomes the target's, times the inverse matrix, times its own \
         matrix in `space`.",
        &[
            OWNER,
            &[
                Attribute::constant("inverse-x", Type::Vec3, "The inverse matrix's first column.").or("1 0 0"),
                Attribute::constant("inverse-y", Type::Vec3, "Its second.").or("0 1 0"),
                Attribute::constant("inverse-z", Type::Vec3, "Its third.").or("0 0 1"),
                Attribute::constant("inverse-origin", Type::Vec3, "Its translation.").or("0 0 0").unit(Unit::Length),
                axes("location-mask", "The axes of the target's location that count."),
                axes("rotation-mask", "The Euler angles of the target that count."),
                axes("scale-mask", "The axes of the target's scale that count."),
                ORDER,
            ],
            SPACE,
            INHERITANCE,
        ],
    )
    .children(TARGET)
    .example(
        r#"<blender-child-of joint="helper" space="local" scale-mask="none"><from joint="hand"/></blender-child-of>"#,
    ),
    child_of,
);

fn child_of(cx: &Context<'_>, item: TypedElement<'_>) {
    let owner = Owner::new(cx, item);
    let [x, y, z, offset] = ["inverse-x", "inverse-y", "inverse-z", "inverse-origin"]
        .map_each(|name| cx.read.vector(item, name).unwrap_or(V3::ZERO));
    let [moves, turns, scales] = ["location-mask", "rotation-mask", "scale-mask"].map_each(|name| owner.mask(name));
    let mut target = owner.target();
    let own = owner.space().local_to_space(cx, owner.local);
    if [moves, turns, scales] != [[true; 3]; 3] {
        let (axes, size) = matrices::normalize_axes(cx, target);
        let order = owner.order("order");
        let angles = select_axes(cx, turns, cx.zero(), matrices::euler_angles_near(cx, order, axes, cx.zero()));
        let location = select_axes(cx, moves, cx.zero(), origin(target));
        let size = select_axes(cx, scales, cx.constant(V3::ONE), size);
        target = algebra::matrix(cx, location, from_angles(cx, order, angles), size);
    }
    let parented = compose(cx, compose(cx, target, cx.constant(Affine { x, y, z, origin: offset })), own);
    let in_world = matrices::with_origin(cx, parented, select_axes(cx, moves, origin(own), origin(parented)));
    owner.blend_to(compose(
        cx,
        compose(cx, matrices::inverse(cx, owner.parent_matrix()), space::world(cx, owner.joint)),
        in_world,
    ));
}

const ARMATURE_JOINT: &[Attribute] = INHERITANCE.split_at(1).0;

pub(crate) const ARMATURE: Builtin = (
    &Descriptor::new(
        "blender-armature",
        "Blender's Armature constraint: moves a joint as skinning would, without envelopes or bendy bones.",
        &[
            OWNER,
            &[
                Attribute::new("preserve-volume", Kind::Flag, "Blends dual quaternions, not matrices.").or("false"),
                Attribute::new("current-location", Kind::Flag, "Scales about where the joint is, not its rest.")
                    .or("false"),
            ],
            ARMATURE_JOINT,
        ],
    )
    .children(&[Descriptor::new("from", "A bone that holds it.", &[FROM_ATTRIBUTES, ARMATURE_JOINT])])
    .example(
        r#"<blender-armature joint="helper" preserve-volume="true">
  <from joint="forearm" weight="2"/>
  <from joint="hand"/>
</blender-armature>"#,
    ),
    armature,
);

fn armature(cx: &Context<'_>, item: TypedElement<'_>) {
    let owner = Owner::new(cx, item);
    let mean = Mean::of_children(cx, item);
    let parent = owner.parent_matrix();
    let is_dual = cx.read.flag(item, "preserve-volume");
    let own = compose(cx, parent, owner.local);
    let at_rest = space::unposed(cx, item, owner.joint, View::Current);
    let pivot = origin(if cx.read.flag(item, "current-location") { own } else { at_rest });

    let zero: Matrix = cx.constant(Affine::identity().scaled(V3::ZERO));
    let mut sum = matrices::add_scaled(cx, zero, cx.constant(Affine::identity()), one_minus(cx, mean.presence));
    let [mut real, mut dual] = [cx.constant(Q::from_array([0.0; 4])); 2];
    // The bones are summed in the file's order, since each rotation takes the hemisphere of the sum before it.
    let member_of =
        |from: TypedElement<'_>| mean.members.iter().find(|member| std::ptr::eq(member.item.element, from.element));
    for member in item.children("from").filter_map(member_of) {
        let posed = cx.model_matrix(member.joint, View::Current);
        let unposed = space::unposed(cx, member.item, member.joint, View::Current);
        let mut deform = compose(cx, posed, matrices::inverse(cx, unposed));
        if is_dual {
            let [to, from] = [posed, unposed]
                .map_each(|matrix| matrices::rotation_of(cx, matrices::decompose(cx, orthonormal_frame(cx, matrix)).0));
            let turn = algebra::multiply(cx, to, algebra::conjugate(cx, from));
            let shift = algebra::subtract(cx, algebra::point(cx, deform, pivot), pivot);
            (real, dual) = add_dual_quat(cx, real, dual, turn, shift, member.share);
            deform = compose(cx, matrices::rotation_matrix(cx, algebra::conjugate(cx, turn)), deform);
        }
        sum = matrices::add_scaled(cx, sum, deform, member.share);
    }
    if is_dual {
        let linear = compose(cx, matrices::rotation_matrix(cx, algebra::normalize(cx, real)), sum);
        let moved = algebra::add(cx, pivot, dual_quat_translation(cx, real, dual));
        sum = matrices::with_origin(cx, linear, algebra::subtract(cx, moved, algebra::vector(cx, linear, pivot)));
    }
    owner.blend_to(compose(cx, matrices::inverse(cx, parent), compose(cx, sum, own)));
}

/// The frame that keeps a matrix's y axis and the plane of its x and y.
fn orthonormal_frame(cx: &Context<'_>, matrix: Matrix) -> Matrix {
    matrices::frame_from_axes(cx, 1, 0, matrices::column(matrix, 1), matrices::column(matrix, 0))
}
