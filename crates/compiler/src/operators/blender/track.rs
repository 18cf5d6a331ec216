//! Blender's constraints that point a joint at a target.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::compose;
use kinerig_kernels::blender::matrices;
use kinerig_kernels::blender::matrices::{column, origin};
use kinerig_kernels::blender::track::{bulge_factor, shortest_arc, stretch_factor, stretch_scale};
use kinerig_math::V3;
use kinerig_runtime::executor::{Matrix, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::owner::{OWNER, Owner, TARGET};
use super::space::{INHERITANCE, SPACE};
use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

const AIM: Attribute =
    Attribute::new("aim", Kind::Choice(&["+x", "+y", "+z", "-x", "-y", "-z"]), "Its Track Axis.").or("+y");
const AXIS: Kind = Kind::Choice(&["x", "y", "z"]);

fn axis(cx: &Context<'_>, item: TypedElement<'_>, name: &str) -> usize {
    let word = cx.read.word(item, name);
    ['x', 'y', 'z'].iter().position(|&axis| word.ends_with(axis)).unwrap_or(1)
}

/// Where the positive side of the `aim` axis should point.
fn direction(cx: &Context<'_>, item: TypedElement<'_>, from: Matrix, to: Matrix) -> Vec3 {
    let (from, to) = if cx.read.word(item, "aim").starts_with('-') { (to, from) } else { (from, to) };
    algebra::subtract(cx, origin(to), origin(from))
}

/// The indices of the `aim` axis and of the axis that the attribute `name` gives, which must differ.
fn two_axes(cx: &Context<'_>, item: TypedElement<'_>, name: &str) -> (usize, usize) {
    let aim = axis(cx, item, "aim");
    let other = axis(cx, item, name);
    if aim == other {
        cx.read.report(item.error_at(name, format!("`{name}` lies along `aim`")));
    }
    (aim, if aim == other { (aim + 1) % 3 } else { other })
}

fn swing_axis_to(cx: &Context<'_>, matrix: Matrix, axis: usize, direction: Vec3) -> Matrix {
    let turn = matrices::rotation_matrix(cx, shortest_arc(cx, column(matrix, axis), direction));
    matrices::with_origin(cx, compose(cx, turn, matrix), origin(matrix))
}

pub(crate) const DAMPED: Builtin = (
    &Descriptor::new("blender-damped-track", "Blender's Damped Track.", &[OWNER, &[AIM], SPACE, INHERITANCE])
        .children(TARGET)
        .example(r#"<blender-damped-track joint="helper"><from joint="hand" point="0 5cm 0"/></blender-damped-track>"#),
    |cx, item| {
        let owner = Owner::new(cx, item);
        owner.constrain(|old| swing_axis_to(cx, old, axis(cx, item, "aim"), direction(cx, item, old, owner.target())));
    },
);

pub(crate) const TRACK_TO: Builtin = (
    &Descriptor::new(
        "blender-track-to",
        "Blender's Track To.",
        &[
            OWNER,
            &[
                AIM,
                Attribute::new("up", AXIS, "The axis that points up.").or("z"),
                Attribute::new("target-z", Kind::Flag, "Up is the target's z axis, not the space's.").or("false"),
            ],
            SPACE,
            INHERITANCE,
        ],
    )
    .children(TARGET)
    .example(r#"<blender-track-to joint="helper" aim="-x" target-z="true"><from joint="hand"/></blender-track-to>"#),
    |cx, item| {
        let owner = Owner::new(cx, item);
        let (aim, up) = two_axes(cx, item, "up");
        let target = owner.target();
        let hint = if cx.read.flag(item, "target-z") { column(target, 2) } else { cx.constant(V3::axis(2)) };
        owner.constrain(|old| {
            let axes = matrices::frame_from_axes(cx, aim, up, direction(cx, item, old, target), hint);
            matrices::assemble(cx, origin(old), axes, matrices::normalize_axes(cx, old).1)
        });
    },
);

pub(crate) const LOCKED: Builtin = (
    &Descriptor::new(
        "blender-locked-track",
        "Blender's Locked Track.",
        &[OWNER, &[AIM, Attribute::new("lock", AXIS, "The axis that it turns about.").or("z")], SPACE, INHERITANCE],
    )
    .children(TARGET)
    .example(r#"<blender-locked-track joint="helper" lock="x"><from joint="hand"/></blender-locked-track>"#),
    |cx, item| {
        let owner = Owner::new(cx, item);
        let (aim, lock) = two_axes(cx, item, "lock");
        owner.constrain(|old| {
            let axes =
                matrices::frame_from_axes(cx, lock, aim, column(old, lock), direction(cx, item, old, owner.target()));
            matrices::assemble(cx, origin(old), axes, matrices::normalize_axes(cx, old).1)
        });
    },
);

pub(crate) const STRETCH: Builtin = (
    &Descriptor::new(
        "blender-stretch-to",
        "Blender's Stretch To.",
        &[
            OWNER,
            &[
                Attribute::port("length", Type::Float, "Its Original Length.").required().unit(Unit::Length),
                Attribute::port("bulge", Type::Float, "Its Volume Variation.").or("1"),
                Attribute::constant("min-bulge", Type::Float, "Its Volume Min."),
                Attribute::constant("max-bulge", Type::Float, "Its Volume Max."),
                Attribute::constant("smooth", Type::Float, "How softly it meets those bounds, in 0…1.").or("0"),
                Attribute::new("volume", Kind::Choice(&["xz", "x", "z", "none"]), "The axes that bulge.").or("xz"),
                Attribute::new("keep", Kind::Choice(&["swing", "x", "z"]), "The axis that it turns first.").or("swing"),
            ],
            SPACE,
            INHERITANCE,
        ],
    )
    .children(TARGET)
    .example(
        r#"<blender-stretch-to joint="helper" length="30cm" max-bulge="1.5" smooth="0.5">
  <from joint="hand"/>
</blender-stretch-to>"#,
    ),
    stretch,
);

fn stretch(cx: &Context<'_>, item: TypedElement<'_>) {
    let owner = Owner::new(cx, item);
    let keep = cx.read.word(item, "keep");
    let [min_bulge, max_bulge, smooth] =
        ["min-bulge", "max-bulge", "smooth"].map_each(|name| cx.read.float(item, name));
    let widens = ['x', 'z'].map_each(|axis| cx.read.word(item, "volume").contains(axis));
    owner.constrain(|old| {
        let (axes, size) =
            matrices::normalize_axes(cx, if keep == "swing" { matrices::remove_shear(cx, old) } else { old });
        let direction = algebra::subtract(cx, origin(owner.target()), origin(old));
        let stretch = stretch_factor(cx, direction, size, cx.port(item, "length"));
        let bulge = bulge_factor(cx, min_bulge, max_bulge, smooth.unwrap_or(0.0), stretch, cx.port(item, "bulge"));
        let axes = match keep {
            "x" => matrices::frame_from_axes(cx, 1, 0, direction, column(axes, 0)),
            "z" => matrices::frame_from_axes(cx, 1, 2, direction, column(axes, 2)),
            _ => swing_axis_to(cx, axes, 1, direction),
        };
        matrices::assemble(cx, origin(old), axes, algebra::times(cx, size, stretch_scale(cx, widens, stretch, bulge)))
    });
}
