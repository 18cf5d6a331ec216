//! Root motion from a velocity.

use kinerig_anim::Type;
use kinerig_kernels::motion::move_root::integrate_arc;
use kinerig_runtime::{Attribute, Descriptor, Unit};

use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

pub(crate) const MOVE_ROOT: Builtin = (
    &Descriptor::new(
        "move-root",
        "Moves the character's root when its stage ends, along the arc that a steady velocity and turn describe. \
         The host reads the step as root motion.",
        &[&[
            Attribute::port("velocity", Type::Vec3, "Metres a second, in the root's own axes.").or("0 0 0"),
            Attribute::port("turn", Type::Float, "Radians a second about +y.").or("0").unit(Unit::Angle),
        ]],
    )
    .example(r#"<move-root velocity="vec3(0, 0, 1.2)" turn="30deg"/>"#),
    move_root,
);

fn move_root(cx: &Context<'_>, item: TypedElement<'_>) {
    let (translation, rotation) = integrate_arc(cx, cx.port(item, "velocity"), cx.port(item, "turn"), cx.dt());
    cx.move_root(item, translation, rotation);
}
