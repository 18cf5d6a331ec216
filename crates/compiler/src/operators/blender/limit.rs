//! Blender's three Limit constraints.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_kernels::blender::limit::clamp_vec3;
use kinerig_kernels::blender::matrices;
use kinerig_kernels::blender::matrices::origin;
use kinerig_kernels::rig::euler::from_angles;
use kinerig_kernels::rig::follow::select_axes;
use kinerig_runtime::executor::Vec3;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor};

use super::owner::{ORDER, OWNER, Owner, axes};
use super::space::{INHERITANCE, SPACE};
use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

const BOUNDS: &[Attribute] = &[
    Attribute::port("min", Type::Vec3, "The lower bounds.").or("-1e30 -1e30 -1e30"),
    Attribute::port("max", Type::Vec3, "The upper bounds, which win if the two cross.").or("1e30 1e30 1e30"),
];

fn clamp_to_bounds(cx: &Context<'_>, item: TypedElement<'_>, v: Vec3) -> Vec3 {
    clamp_vec3(cx, v, cx.port(item, "min"), cx.port(item, "max"))
}

pub(crate) const LOCATION: Builtin = (
    &Descriptor::new("blender-limit-location", "Blender's Limit Location.", &[OWNER, BOUNDS, SPACE, INHERITANCE])
        .example(r#"<blender-limit-location joint="hand" space="local" min="-1cm -1cm 0"/>"#),
    |cx, item| Owner::new(cx, item).relocate(|old| clamp_to_bounds(cx, item, old)),
);

pub(crate) const ROTATION: Builtin = (
    &Descriptor::new(
        "blender-limit-rotation",
        "Blender's Limit Rotation, with bounds in radians. It also removes shear.",
        &[
            OWNER,
            BOUNDS,
            &[
                axes("axes", "The Euler angles that it limits."),
                ORDER,
                Attribute::new("wrap", Kind::Flag, "Goes to the nearer bound on the circle; false is Legacy Behavior.")
                    .or("true"),
            ],
            SPACE,
            INHERITANCE,
        ],
    )
    .example(r#"<blender-limit-rotation joint="hand" space="local" axes="xz" min="-1 0 -0.2" max="0.5 0 0.2"/>"#),
    rotation,
);

fn rotation(cx: &Context<'_>, item: TypedElement<'_>) {
    let owner = Owner::new(cx, item);
    owner.constrain(|old| {
        let (axes, size) = matrices::normalize_axes(cx, matrices::remove_shear(cx, old));
        let order = owner.order("order");
        let angles = matrices::euler_angles_near(cx, order, axes, cx.zero());
        let middle = cx.port::<Vec3>(item, "min").blend(cx, cx.port(item, "max"), cx.constant(0.5));
        let nearest = if cx.read.flag(item, "wrap") { matrices::wrap_angles(cx, angles, middle) } else { angles };
        let limited = select_axes(cx, owner.mask("axes"), angles, clamp_to_bounds(cx, item, nearest));
        matrices::assemble(cx, origin(old), matrices::rotation_matrix(cx, from_angles(cx, order, limited)), size)
    });
}

pub(crate) const SCALE: Builtin = (
    &Descriptor::new("blender-limit-scale", "Blender's Limit Scale.", &[OWNER, BOUNDS, SPACE, INHERITANCE])
        .example(r#"<blender-limit-scale joint="hand" space="local" max="1.1 1.1 1.1"/>"#),
    |cx, item| {
        Owner::new(cx, item).constrain(|old| {
            let (axes, size) = matrices::normalize_axes(cx, old);
            algebra::scaled(cx, axes, clamp_to_bounds(cx, item, size))
        });
    },
);
