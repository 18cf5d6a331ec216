//! The constraint that keeps a joint within bounds.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra::Blend;
use kinerig_kernels::rig::bend_roll::{bend_of, from_bend, from_roll, horizontal_of, roll_of, vertical_of};
use kinerig_kernels::rig::euler::{angles_of, from_angles};
use kinerig_kernels::rig::limit::{clamp_float, clamp_to_cone, clamp_vector};
use kinerig_math::{EulerOrder, V3};
use kinerig_runtime::executor::{Float, Quat, Typed, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::bend_roll::{AIM_AND_UP, Axes, ORDER};
use super::euler::ORDER_HELP;
use super::neutral::{DRIVEN, LAYER, Measured, NEUTRAL, WEIGHT};
use super::scale::NEUTRAL_SCALE;
use super::{bend_roll, euler};
use crate::bind::{Context, Goal, TypedElement, View};
use crate::registry::Builtin;

const fn angle(name: &'static str, help: &'static str) -> Attribute {
    Attribute::port(name, Type::Float, help).unit(Unit::Angle)
}

pub(crate) const LIMIT: Builtin = (
    &Descriptor::new(
        "constraint-limit",
        "Keeps a joint's offset, rotation and scale, measured as sources measure them, within the bounds that are \
         given. Euler bounds act first, then those of bend and roll, then the cone. Where bounds cross, the upper wins.",
        &[
            &[
                DRIVEN,
                WEIGHT,
                LAYER.or("100"),
                angle("max-bend", "The half-angle of a cone about `aim`."),
                angle("min-bend-h", "The least `bend_h`."),
                angle("max-bend-h", "The most `bend_h`."),
                angle("min-bend-v", "The least `bend_v`."),
                angle("max-bend-v", "The most `bend_v`."),
                angle("min-roll", "The least `roll`."),
                angle("max-roll", "The most `roll`."),
                Attribute::port("min-angles", Type::Vec3, "The least Euler angles.").unit(Unit::Angle),
                Attribute::port("max-angles", Type::Vec3, "The most Euler angles.").unit(Unit::Angle),
                Attribute::new("euler-order", Kind::Choice(&EulerOrder::NAMES), ORDER_HELP).or("xyz"),
                Attribute::port("min-offset", Type::Vec3, "The least offset.").unit(Unit::Length),
                Attribute::port("max-offset", Type::Vec3, "The most offset.").unit(Unit::Length),
                Attribute::port("min-scale", Type::Vec3, "The least scale, as a ratio to the neutral."),
                Attribute::port("max-scale", Type::Vec3, "The most scale."),
            ],
            AIM_AND_UP,
            ORDER,
            NEUTRAL,
            NEUTRAL_SCALE,
        ],
    )
    .example(r#"<constraint-limit joint="hand" max-bend="60deg" min-roll="-80deg" max-roll="80deg" max-offset="1cm 1cm 1cm"/>"#),
    limit,
);

fn limit(cx: &Context<'_>, item: TypedElement<'_>) {
    let limited = Measured::target(cx, item);
    let joint = limited.joint;
    let weight = cx.port::<Float>(item, "weight");
    let offset = vector_bounds(cx, item, "offset");
    let scale = vector_bounds(cx, item, "scale");
    let rotation = rotation(cx, item, &limited);
    if let Some((low, high)) = offset {
        let goal = limited.local_translation(clamp_vector(cx, limited.offset(View::Current), low, high));
        cx.set_translation(
            joint,
            Goal { value: cx.translation(joint, View::Current).blend(cx, goal, weight), idle: None },
        );
    }
    if let Some((low, high)) = scale {
        let goal = limited.local_scale(clamp_vector(cx, limited.stretch(View::Current), low, high));
        cx.set_scale(joint, Goal { value: cx.scale(joint, View::Current).blend(cx, goal, weight), idle: None });
    }
    if let Some(goal) = rotation {
        cx.set_rotation(joint, Goal { value: cx.rotation(joint, View::Current).blend(cx, goal, weight), idle: None });
    }
    if offset.is_none() && scale.is_none() && rotation.is_none() {
        cx.read.report(
            item.element.error("`<constraint-limit>` has no bound").with_help("give one, such as `max-bend=\"60deg\"`"),
        );
    }
}

/// The ports `min-NAME` and `max-NAME`, if either is given. `unbounded` stands in for the other.
fn bounds<S: Typed>(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    name: &str,
    unbounded: impl Fn(f32) -> S,
) -> Option<(S, S)> {
    let low = cx.optional_port(item, &format!("min-{name}"));
    let high = cx.optional_port(item, &format!("max-{name}"));
    low.or(high).map(|_| (low.unwrap_or_else(|| unbounded(f32::MIN)), high.unwrap_or_else(|| unbounded(f32::MAX))))
}

fn vector_bounds(cx: &Context<'_>, item: TypedElement<'_>, name: &str) -> Option<(Vec3, Vec3)> {
    bounds(cx, item, name, |far| cx.constant(V3::ONE * far))
}

/// The limited local rotation, if there is any bound on it.
fn rotation(cx: &Context<'_>, item: TypedElement<'_>, limited: &Measured<'_>) -> Option<Quat> {
    let [horizontal, vertical, roll] =
        ["bend-h", "bend-v", "roll"].map_each(|name| bounds(cx, item, name, |far| cx.constant(far)));
    let angles = vector_bounds(cx, item, "angles");
    let cone = cx.optional_port::<Float>(item, "max-bend");
    let splits = horizontal.or(vertical).or(roll).is_some() || cone.is_some();
    let mut turn = (splits || angles.is_some()).then(|| limited.turn(View::Current))?;
    if let Some((low, high)) = angles {
        let order = euler::order(cx, item, "euler-order");
        turn = from_angles(cx, order, clamp_vector(cx, angles_of(cx, order, turn), low, high));
    }
    if splits {
        let axes = Axes::new(cx, item, limited.joint);
        let aligned = axes.enter(cx, turn);
        let within = |angle, bounds: Option<(Float, Float)>| {
            bounds.map_or(angle, |(low, high)| clamp_float(cx, angle, low, high))
        };
        let mut bend = bend_of(cx, axes.order, aligned);
        if horizontal.or(vertical).is_some() {
            let horizontal = within(horizontal_of(cx, axes.order, aligned), horizontal);
            bend = from_bend(cx, horizontal, within(vertical_of(cx, axes.order, aligned), vertical));
        }
        let bend = cone.map_or(bend, |max_angle| clamp_to_cone(cx, bend, max_angle));
        let twist = from_roll(cx, within(roll_of(cx, aligned), roll));
        turn = axes.leave(cx, bend_roll::compose(cx, axes.order, bend, twist));
    }
    Some(limited.local_rotation(turn))
}
