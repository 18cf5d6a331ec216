//! Blender's four Copy constraints.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::compose;
use kinerig_kernels::blender::copy::{component_power, component_product};
use kinerig_kernels::blender::matrices;
use kinerig_kernels::blender::matrices::origin;
use kinerig_kernels::rig::euler::from_angles;
use kinerig_kernels::rig::follow::select_axes;
use kinerig_math::V3;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor};

use super::channels::mix_rotation;
use super::owner::{INVERT, ORDER, OWNER, Owner, TARGET, axes};
use super::space::{INHERITANCE, SPACE};
use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

const COPIED: Attribute = axes("axes", "The axes that it copies.");

const fn mix(modes: &'static [&'static str], help: &'static str) -> Attribute {
    Attribute::new("mix", Kind::Choice(modes), help).or("replace")
}

pub(crate) const LOCATION: Builtin = (
    &Descriptor::new(
        "blender-copy-location",
        "Blender's Copy Location.",
        &[OWNER, &[COPIED, INVERT, mix(&["replace", "add"], "`add` is Blender's Offset.")], SPACE, INHERITANCE],
    )
    .children(TARGET)
    .example(
        r#"<blender-copy-location joint="helper" axes="xz" weight="0.5"><from joint="hand"/></blender-copy-location>"#,
    ),
    |cx, item| {
        let owner = Owner::new(cx, item);
        let new = owner.inverted(origin(owner.target()), [true; 3]);
        let adds = cx.read.word(item, "mix") == "add";
        owner.relocate(|old| {
            select_axes(cx, owner.mask("axes"), old, if adds { algebra::add(cx, old, new) } else { new })
        });
    },
);

pub(crate) const ROTATION: Builtin = (
    &Descriptor::new(
        "blender-copy-rotation",
        "Blender's Copy Rotation.",
        &[
            OWNER,
            &[COPIED, INVERT, ORDER, mix(&["replace", "add", "before", "after", "offset"], "Its Mix mode.")],
            SPACE,
            INHERITANCE,
        ],
    )
    .children(TARGET)
    .example(
        r#"<blender-copy-rotation joint="helper" space="local" axes="y" order="yxz" weight="0.5">
  <from joint="hand" space="local"/>
</blender-copy-rotation>"#,
    ),
    rotation,
);

fn rotation(cx: &Context<'_>, item: TypedElement<'_>) {
    let owner = Owner::new(cx, item);
    let order = owner.order("order");
    let mix = cx.read.word(item, "mix");
    let copied = owner.mask("axes");
    owner.constrain(|old| {
        let own = matrices::euler_angles_near(cx, order, matrices::normalize_axes(cx, old).0, cx.zero());
        let mut angles = matrices::euler_angles_near(
            cx,
            order,
            matrices::normalize_axes(cx, matrices::remove_shear(cx, owner.target())).0,
            own,
        );
        let uncopied = if matches!(mix, "replace" | "offset") { own } else { cx.zero() };
        if mix == "offset" {
            // The legacy mode turns by each of the owner's angles in turn.
            for (axis, only) in [0, 1, 2].map_each(|axis| (axis, [0, 1, 2].map_each(|other| other == axis))) {
                if copied[axis] {
                    let [all, one] =
                        [angles, select_axes(cx, only, cx.zero(), own)].map_each(|a| from_angles(cx, order, a));
                    let both = matrices::rotation_matrix(cx, algebra::multiply(cx, all, one));
                    angles = owner.inverted(matrices::euler_angles_near(cx, order, both, cx.zero()), only);
                } else {
                    angles = select_axes(cx, only, angles, uncopied);
                }
            }
        } else {
            angles = select_axes(cx, copied, uncopied, owner.inverted(angles, copied));
        }
        let (axes, size) = matrices::decompose(cx, old);
        matrices::assemble(cx, origin(old), mix_rotation(cx, mix, order, axes, own, angles), size)
    });
}

pub(crate) const SCALE: Builtin = (
    &Descriptor::new(
        "blender-copy-scale",
        "Blender's Copy Scale.",
        &[
            OWNER,
            &[
                COPIED,
                Attribute::port("power", Type::Float, "The power that the scale is raised to.").or("1"),
                Attribute::new("uniform", Kind::Flag, "Spreads the copied change of volume over all axes.").or("false"),
                mix(&["replace", "multiply", "add"], "`multiply` is Blender's Offset, and `add` its Additive."),
            ],
            SPACE,
            INHERITANCE,
        ],
    )
    .children(TARGET)
    .example(
        r#"<blender-copy-scale joint="helper" power="0.5" uniform="true"><from joint="hand"/></blender-copy-scale>"#,
    ),
    scale,
);

fn scale(cx: &Context<'_>, item: TypedElement<'_>) {
    let owner = Owner::new(cx, item);
    let target = owner.target();
    let one = cx.constant(V3::ONE);
    let mut copied = owner.mask("axes");
    let mut new = matrices::normalize_axes(cx, target).1;
    let exponent = cx.port(item, "power");
    if cx.read.flag(item, "uniform") {
        let is_whole = copied == [true; 3];
        let volume = if is_whole {
            matrices::determinant(cx, target)
        } else {
            component_product(cx, select_axes(cx, copied, one, new))
        };
        new = matrices::uniform_scale(cx, matrices::cube_root(cx, volume));
        copied = [true; 3];
    }
    if cx.known(exponent) != Some(1.0) {
        new = component_power(cx, new, exponent);
    }
    owner.constrain(|old| {
        let (axes, size) = matrices::normalize_axes(cx, old);
        let new = match cx.read.word(item, "mix") {
            "multiply" => algebra::times(cx, new, size),
            "add" => algebra::add(cx, new, algebra::subtract(cx, size, one)),
            _ => new,
        };
        algebra::scaled(cx, axes, select_axes(cx, copied, size, new))
    });
}

pub(crate) const TRANSFORMS: Builtin = (
    &Descriptor::new(
        "blender-copy-transforms",
        "Blender's Copy Transforms.",
        &[
            OWNER,
            &[
                mix(
                    &["replace", "before-full", "before", "before-split", "after-full", "after", "after-split"],
                    "Its Mix mode. Plain `before` and `after` are Blender's Aligned.",
                ),
                Attribute::new("remove-shear", Kind::Flag, "Takes the shear out of the target first.").or("false"),
            ],
            SPACE,
            INHERITANCE,
        ],
    )
    .children(TARGET)
    .example(
        r#"<blender-copy-transforms joint="helper" space="local" mix="after">
  <from joint="hand" space="local"/>
</blender-copy-transforms>"#,
    ),
    transforms,
);

fn transforms(cx: &Context<'_>, item: TypedElement<'_>) {
    let owner = Owner::new(cx, item);
    let mix = cx.read.word(item, "mix");
    let target = owner.target();
    let target = if cx.read.flag(item, "remove-shear") { matrices::remove_shear(cx, target) } else { target };
    owner.constrain(|old| {
        let (a, b) = if mix.starts_with("before") { (target, old) } else { (old, target) };
        let location = match mix {
            "replace" => return target,
            "before-full" | "after-full" => return compose(cx, a, b),
            "before" | "after" => algebra::point(cx, a, origin(b)),
            _ => algebra::add(cx, origin(a), origin(b)),
        };
        let a = matrices::decompose(cx, a);
        let b = matrices::decompose(cx, b);
        matrices::assemble(cx, location, compose(cx, a.0, b.0), algebra::times(cx, a.1, b.1))
    });
}
