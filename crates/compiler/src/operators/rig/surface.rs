//! The constraint that sticks a joint to a point of a skinned mesh, with no mesh at run time.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::rig::surface::align_to_surface;
use kinerig_math::Q;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::average::{FROM_ATTRIBUTES, Mean, READ, view};
use super::follow::{CONSTRAINT, Constrained, rest_offset, skin_point};
use crate::bind::{Context, TypedElement, View};
use crate::registry::Builtin;

pub(crate) const SURFACE: Builtin = (
    &Descriptor::new(
        "constraint-surface",
        "Puts a joint where linear blend skinning takes a point, and turns it with the skin's normal there. \
         `kinerig convert --model` fills in the point, the normal and the weights from the skin nearest to the joint.",
        &[
            CONSTRAINT,
            &[
                Attribute::constant(
                    "point",
                    Type::Vec3,
                    "The point in model space at rest; else the joint's own position.",
                )
                .unit(Unit::Length),
                Attribute::constant(
                    "normal",
                    Type::Vec3,
                    "The skin's normal there. Without it the joint turns with the mean of its sources.",
                ),
                Attribute::new(
                    "keep-offset",
                    Kind::Flag,
                    "Keeps its rest offset from the point, turning with the skin.",
                )
                .or("false"),
            ],
            READ,
        ],
    )
    .children(&[Descriptor::new(
        "from",
        "A joint that holds the point, with its skin weight.",
        &[
            FROM_ATTRIBUTES,
            &[Attribute::constant(
                "point",
                Type::Vec3,
                "The point as this joint alone would place it at rest, where that differs: between vertices, or if the \
                 mesh was bound in another pose.",
            )
            .unit(Unit::Length)],
        ],
    )])
    .example(
        r#"<constraint-surface joint="helper" point="20cm 1.1 5cm" normal="0 0 1">
  <from joint="arm" weight="0.7"/>
  <from joint="forearm" weight="0.3"/>
</constraint-surface>"#,
    ),
    surface,
);

fn surface(cx: &Context<'_>, item: TypedElement<'_>) {
    if item.children("from").next().is_none() {
        let error = item.element.error("`<constraint-surface>` has no `<from>` weights");
        return cx.read.report(error.with_help("`kinerig convert RIG --model FILE -o OUT.xml` fills them in"));
    }
    let mean = Mean::of_children(cx, item);
    let driven = Constrained::new(cx, item, mean.presence);
    let read = view(cx, item);
    let own_position = cx.at_rest(cx.model_position(driven.joint, View::Rest));
    let into_own = cx.at_rest(cx.model_rotation(driven.joint, View::Rest)).conjugate();
    let point = cx.read.vector(item, "point").unwrap_or(own_position);

    let mut position = mean.vector(cx, |member| {
        skin_point(cx, member.joint, cx.constant(cx.read.vector(member.item, "point").unwrap_or(point)), read)
    });
    let mut rotation = mean.rotation(cx, |member| {
        algebra::sandwich(
            cx,
            Q::IDENTITY,
            cx.model_rotation(member.joint, read),
            rest_offset(cx, member.joint, driven.joint),
        )
    });
    if let Some(normal) = cx.read.axis(item, "normal") {
        let tangent = normal.perpendicular();
        let [first, second] = [tangent, normal.cross(tangent)].map_each(|tangent| {
            mean.vector(cx, |member| {
                let local =
                    algebra::inverse_vector(cx, cx.model_matrix(member.joint, View::Rest), cx.constant(tangent));
                algebra::vector(cx, cx.model_matrix(member.joint, read), local)
            })
        });
        rotation = align_to_surface(cx, into_own.rotate(normal), into_own.rotate(tangent), rotation, first, second);
    }
    if cx.read.flag(item, "keep-offset") {
        position = algebra::add(
            cx,
            position,
            algebra::rotate(cx, rotation, cx.constant(into_own.rotate(own_position - point))),
        );
    }
    driven.move_to(driven.local_point(position, View::Current), "");
    driven.rotate_to(driven.local_rotation(rotation), "");
}
