//! A joint's location, rotation and scale in one of Blender's spaces.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::compose;
use kinerig_kernels::blender::matrices;
use kinerig_kernels::blender::matrices::origin;
use kinerig_kernels::rig::euler::from_angles;
use kinerig_math::EulerOrder;
use kinerig_runtime::executor::{Matrix, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};

use super::owner::{ORDER, OWNER, Owner, SOURCE as JOINT};
use super::space;
use super::space::{INHERITANCE, SPACE, Space};
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::rig::average::{READ, view};
use crate::operators::rig::euler;
use crate::operators::rig::neutral::{DRIVEN, LAYER};
use crate::registry::Builtin;

pub(crate) const SOURCE: Builtin = (
    &Descriptor::new(
        "blender-source",
        "Reads a joint as a driver's Transform Channel variable does.",
        &[
            JOINT,
            SPACE,
            &[ORDER, Attribute::port("near", Type::Vec3, "Angles that `angles` stay within half a turn of.")],
            INHERITANCE,
            READ,
        ],
    )
    .outputs(&[
        Output::new("location", Type::Vec3, "Its origin.").unit(Unit::Length),
        Output::new("angles", Type::Vec3, "Of its two sets of Euler angles, the smaller, in radians."),
        Output::new("quat", Type::Quat, "Its rotation, with w ≥ 0."),
        Output::new("scale", Type::Vec3, "The lengths of its axes."),
        Output::new("average_scale", Type::Float, "The cube root of its volume, negative for a reflection."),
    ])
    .example(r#"<blender-source id="elbow" joint="forearm" space="local" order="zxy"/>"#),
    |cx, item| {
        let matrix = space::read(cx, item, view(cx, item), JointId::MODEL);
        let (axes, size) = matrices::normalize_axes(cx, matrix);
        let angles = matrices::euler_angles_near(cx, euler::order(cx, item, "order"), axes, cx.zero());
        cx.output("location", origin(matrix));
        cx.output(
            "angles",
            cx.optional_port(item, "near").map_or(angles, |near| matrices::wrap_angles(cx, angles, near)),
        );
        cx.output("quat", algebra::with_positive_w(cx, matrices::rotation_of(cx, matrices::decompose(cx, matrix).0)));
        cx.output("scale", size);
        cx.output("average_scale", matrices::cube_root(cx, matrices::determinant(cx, matrix)));
    },
);

pub(crate) const TRANSFORM: Builtin = (
    &Descriptor::new(
        "blender-transform",
        "The second half of a Transformation constraint: sets a joint's location, rotation or scale from numbers.",
        &[
            OWNER,
            &[
                Attribute::port("location", Type::Vec3, "A location.").unit(Unit::Length),
                Attribute::port("angles", Type::Vec3, "Euler angles, in radians."),
                Attribute::port("scale", Type::Vec3, "A scale."),
                Attribute::new(
                    "mix",
                    Kind::Choice(&["replace", "add", "before", "after"]),
                    "How a rotation joins the joint's own. With any but `replace`, locations add and scales multiply.",
                )
                .or("replace"),
                ORDER,
            ],
            SPACE,
            INHERITANCE,
        ],
    )
    .example(r#"<blender-transform joint="helper" space="local" angles="vec3(time, 0, 0.5)" mix="after"/>"#),
    |cx, item| {
        let owner = Owner::new(cx, item);
        let mix = cx.read.word(item, "mix");
        owner.constrain(|old| {
            let (mut axes, mut size) = matrices::decompose(cx, old);
            let mut location = origin(old);
            if let Some(new) = cx.optional_port(item, "location") {
                location = if mix == "replace" { new } else { algebra::add(cx, location, new) };
            }
            if let Some(angles) = cx.optional_port(item, "angles") {
                let order = owner.order("order");
                axes =
                    mix_rotation(cx, mix, order, axes, matrices::euler_angles_near(cx, order, axes, cx.zero()), angles);
            }
            if let Some(new) = cx.optional_port(item, "scale") {
                size = if mix == "replace" { new } else { algebra::times(cx, size, new) };
            }
            matrices::assemble(cx, location, axes, size)
        });
    },
);

/// Mixes the Euler `angles` into a rotation, which is given both as unit `axes` and as the Euler angles `own`.
pub(super) fn mix_rotation(
    cx: &Context<'_>,
    mix: &str,
    order: EulerOrder,
    axes: Matrix,
    own: Vec3,
    angles: Vec3,
) -> Matrix {
    let angles = if mix == "add" { algebra::add(cx, own, angles) } else { angles };
    let new = matrices::rotation_matrix(cx, from_angles(cx, order, angles));
    match mix {
        "before" => compose(cx, new, axes),
        "after" => compose(cx, axes, new),
        _ => new,
    }
}

pub(crate) const INHERIT: Builtin = (
    &Descriptor::new(
        "blender-inherit",
        "Takes what lower layers left as a bone's own location, rotation and scale, and puts the joint where Blender \
         would with these ways to inherit.",
        &[&[DRIVEN, LAYER], INHERITANCE],
    )
    .example(r#"<blender-inherit joint="hand" inherit-rotation="false" inherit-scale="average"/>"#),
    inherit,
);

fn inherit(cx: &Context<'_>, item: TypedElement<'_>) {
    let owner = Owner::new(cx, item);
    let own = compose(cx, matrices::inverse(cx, space::local_matrix(cx, owner.joint, View::Rest)), owner.local);
    owner.set(Space::local(cx, item, owner.joint, View::Current).space_to_local(cx, own));
}
