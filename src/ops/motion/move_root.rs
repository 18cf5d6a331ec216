//! Root motion from a velocity.

use crate::anim::Type;
use crate::graph::bind::{Context, Item};
use crate::graph::code::{Float, Quat, Vec3, kernel};
use crate::graph::{Attribute, Builtin, Descriptor, Unit};
use crate::math::{Q, V3};

pub(in crate::ops) const MOVE_ROOT: Builtin = (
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

kernel! {
    fn arc(velocity: Vec3, turn: Float, dt: Float) -> (Vec3, Quat) {
        // The chord of an arc points half way through the turn, and is shorter than the arc by sinc of that angle.
        let half = turn * dt * 0.5;
        let up = V3::splat(V3::new(0.0, 1.0, 0.0));
        let (sine, cosine) = half.sine_cosine();
        let shortening = L::select(half.absolute().above(1e-6), sine / half, L::splat(1.0));
        let chord = Q::about(up, half).rotate(velocity.times(V3::new(shortening, L::splat(1.0), shortening)));
        (chord * dt, Q::new(up * sine, cosine))
    }
}

fn move_root(cx: &Context<'_>, item: Item<'_>) {
    let (translation, rotation) = arc(cx, cx.port(item, "velocity"), cx.port(item, "turn"), cx.dt());
    cx.move_root(item, translation, rotation);
}
