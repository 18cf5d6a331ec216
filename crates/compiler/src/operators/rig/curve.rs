//! Driven keys.

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_kernels::rig::curve::{evaluate, evaluate_short};
use kinerig_runtime::executor::{Float, Slot};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output};
use kinerig_solve::curve::{Curve, EVEN_WEIGHT, End, Handle, Interpolation, Key};

use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

const INTERPOLATION: Kind = Kind::Choice(&["linear", "step", "bezier"]);
const END: Kind = Kind::Choice(&["constant", "linear", "cycle", "cycle-offset", "oscillate"]);

pub(crate) const KEY: Descriptor = Descriptor::new(
    "key",
    "One key, in any order. A Bézier key with no slope is smooth and never overshoots: flat at peaks and at the ends.",
    &[&[
        Attribute::constant("x", Type::Float, "The driver's value.").required(),
        Attribute::constant("y", Type::Float, "The curve's value.").required(),
        Attribute::new("interpolation", INTERPOLATION, "How it goes on to the next key; else as the curve says."),
        Attribute::constant("slope", Type::Float, "dy/dx on both sides, in the wires' units."),
        Attribute::constant("in-slope", Type::Float, "dy/dx as it arrives."),
        Attribute::constant("out-slope", Type::Float, "dy/dx as it leaves."),
        Attribute::constant(
            "in-weight",
            Type::Float,
            "The arriving handle's reach along x, as a share of the segment; else 1/3.",
        ),
        Attribute::constant("out-weight", Type::Float, "The leaving handle's."),
    ]],
);

pub(crate) const CURVE: Builtin = (
    &Descriptor::new(
        "curve",
        "Maps a number through keys.",
        &[&[
            Attribute::port("x", Type::Float, "The driver.").required(),
            Attribute::new("interpolation", INTERPOLATION, "How it goes from key to key.").or("linear"),
            Attribute::new("before", END, "What it does below its first key.").or("constant"),
            Attribute::new("after", END, "What it does above its last key.").or("constant"),
        ]],
    )
    .children(&[KEY])
    .outputs(&[Output::new("value", Type::Float, "The curve's value.")])
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<curve id="flex" x="elbow.bend_angle" interpolation="bezier" after="oscillate">
  <key x="20deg" y="0" out-weight="0.6"/>
  <key x="90deg" y="0.8"/>
  <key x="130deg" y="1"/>
</curve>"#,
    ),
    curve,
);

fn curve(cx: &Context<'_>, item: TypedElement<'_>) {
    let x = cx.signal(item, "x", Some(Type::Float));
    let default_interpolation = cx.read.word(item, "interpolation");
    let is_angle = x.is_some_and(|x| x.is_angle);
    let keys = keys(cx, item, default_interpolation, is_angle);
    if item.children("key").next().is_none() {
        cx.read.report(item.element.error("`<curve>` needs a `<key x=\"…\" y=\"…\"/>`"));
    }
    let [before, after] = ["before", "after"].map_each(|name| match cx.read.word(item, name) {
        "linear" => End::Linear,
        "cycle" => End::Cycle,
        "cycle-offset" => End::CycleOffset,
        "oscillate" => End::Oscillate,
        _ => End::Constant,
    });
    let value = x.filter(|_| !keys.is_empty()).map(|x| {
        let curve = Curve::new(&keys, before, after);
        let x = Float::at(x.wire.row);
        curve.to_short().map_or_else(|| evaluate(cx, curve, x), |short| evaluate_short(cx, &short, x))
    });
    cx.output("value", value.unwrap_or_else(|| cx.zero()));
}

/// An element's `<key>`s, in order.
pub(crate) fn keys(cx: &Context<'_>, item: TypedElement<'_>, default_interpolation: &str, is_angle: bool) -> Vec<Key> {
    let mut keys = item
        .children("key")
        .filter_map(|item| Some((key(cx, item, default_interpolation, is_angle)?, item)))
        .collect_vec();
    tiny_sort::stable::sort_by(&mut keys, |a, b| a.0.x.total_cmp(&b.0.x));
    for ((earlier, first), (later, second)) in keys.iter().zip(keys.iter().skip(1)) {
        if !(later.x - earlier.x).is_normal() {
            let error = second.error_at("x", "two keys have the same `x`");
            cx.read.report(error.with_note(format!("the other is at {}", first.element.span)));
        }
    }
    keys.into_iter().map(|(key, _)| key).collect_vec()
}

fn key(cx: &Context<'_>, item: TypedElement<'_>, default_interpolation: &str, is_angle: bool) -> Option<Key> {
    let interpolation =
        match if item.has("interpolation") { cx.read.word(item, "interpolation") } else { default_interpolation } {
            "step" => Interpolation::Step,
            "bezier" => Interpolation::Bezier,
            _ => Interpolation::Linear,
        };
    let [arriving, leaving] = [["in-slope", "in-weight"], ["out-slope", "out-weight"]].map_each(|[slope, reach]| {
        let weight = cx.read.float(item, reach).unwrap_or(EVEN_WEIGHT);
        if !(0.0..=1.0).contains(&weight) {
            cx.read.report(item.error_at(reach, format!("`{reach}` must lie within 0…1")));
        }
        Handle { slope: cx.read.float(item, slope).or_else(|| cx.read.float(item, "slope")), weight }
    });
    let x = cx.read.value(item, "x", Type::Float, is_angle);
    let y = cx.read.float(item, "y");
    Some(Key { x: x?.floats()[0], y: y?, interpolation, arriving, leaving })
}
