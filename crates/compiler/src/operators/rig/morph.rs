//! Morph weights, and the curves that clips carry.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_runtime::executor::Float;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output};

use super::average::{READ, view};
use super::neutral::{LAYER, MODE, WEIGHT};
use crate::bind::{Context, Goal, TypedElement, View};
use crate::registry::Builtin;

const NAME: Attribute =
    Attribute::new("name", Kind::Morph, "The morph. Meshes that share its name move together.").required();

pub(crate) const SOURCE: Builtin = (
    &Descriptor::new("source-morph", "Reads a morph weight.", &[&[NAME], READ])
        .outputs(&[Output::new("value", Type::Float, "The weight.")])
        .example(r#"<source-morph id="swelling" name="bulge"/>"#),
    |cx, item| cx.output("value", cx.morph_weight(cx.morph(item, "name"), view(cx, item))),
);

pub(crate) const SOURCE_CURVE: Builtin = (
    &Descriptor::new(
        "source-curve",
        "Reads a number that the host's clip carries beside its pose, such as an animated custom property.",
        &[&[Attribute::new("name", Kind::Name, "The curve.").required()]],
    )
    .outputs(&[Output::new("value", Type::Float, "Its value; 0 until the host sets it.")])
    .example(r#"<source-curve id="grip" name="grip strength"/>"#),
    |cx, item| cx.output("value", cx.curve(cx.read.name(item, "name").unwrap_or_default())),
);

pub(crate) const TARGET: Builtin = (
    &Descriptor::new(
        "target-morph",
        "Sets a morph weight.",
        &[&[
            NAME,
            Attribute::port("value", Type::Float, "The weight, which is not clamped.").required(),
            WEIGHT,
            MODE,
            LAYER,
        ]],
    )
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<target-morph name="bulge" value="elbow.bend_angle / 120deg"/>"#,
    ),
    target,
);

fn target(cx: &Context<'_>, item: TypedElement<'_>) {
    let morph = cx.morph(item, "name");
    let adds = cx.read.word(item, "mode") == "add";
    let current = cx.morph_weight(morph, View::Current);
    let weight = cx.port(item, "weight");
    let blended =
        |input: Float| current.blend(cx, if adds { algebra::add_floats(cx, current, input) } else { input }, weight);
    cx.set_morph_weight(morph, Goal { value: blended(cx.port(item, "value")), idle: Some(blended(cx.zero())) });
}
