//! What decides between the things that move a face.

use std::collections::HashSet;

use kinerig_anim::{CollectVec, Type};
use kinerig_kernels::face::layers::{add_demand, grant_budget, scale_weight};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor};

use super::shapes::{MORPH, Shapes};
use crate::bind::{Context, TypedElement, View};
use crate::operators::ik::saturated_port;
use crate::operators::rig::neutral::LAYER;
use crate::registry::Builtin;

pub(crate) const FACE_LAYER: Builtin = (
    &Descriptor::new(
        "face-layer",
        "Lays a face over some morphs, and leaves the rest alone. A morph with no `value` gets the one that the pose \
         came with, such as a cutscene's.",
        &[&[
            Attribute::new("matching", Kind::Name, "Further morphs, by a name in which one `*` stands for anything."),
            Attribute::port("weight", Type::Float, "Blends from what lower layers left, within 0…1.").or("1"),
            Attribute::new("mode", Kind::Choice(&["replace", "add"]), "Whether it covers those, or adds to them.")
                .or("replace"),
            LAYER.or("3"),
        ]],
    )
    .children(&[Descriptor::new(
        "shape",
        "One morph.",
        &[&[MORPH, Attribute::port("value", Type::Float, "Its weight.")]],
    )])
    .example(r#"<face-layer weight="0.8"><shape morph="bulge" value="0.5"/></face-layer>"#),
    face_layer,
);

fn face_layer(cx: &Context<'_>, item: TypedElement<'_>) {
    let mut shapes = Shapes::default();
    for shape in item.children("shape") {
        let played = || cx.morph_weight(cx.morph(shape, "morph"), View::Played);
        shapes.add(cx, shape, cx.optional_port(shape, "value").unwrap_or_else(played));
    }
    if let Some(pattern) = cx.read.name(item, "matching") {
        let morphs = cx.morphs_where(|name| match pattern.split_once('*') {
            Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => name == pattern,
        });
        if morphs.is_empty() && cx.has_model() {
            cx.read.report(item.error_at("matching", format!("no morph matches `{pattern}`")));
        }
        let further = morphs.into_iter().filter(|own| shapes.0.iter().all(|listed| listed.0 != own.0)).collect_vec();
        shapes.0.extend(further.into_iter().map(|(name, morph)| (name, morph, cx.morph_weight(morph, View::Played))));
    }
    shapes.write(cx, saturated_port(cx, item, "weight"), cx.read.word(item, "mode") == "add");
}

pub(crate) const MORPH_LIMIT: Builtin = (
    &Descriptor::new(
        "morph-limit",
        "Keeps morphs that move the same skin from adding up past a limit. Higher priorities take their share first, \
         and equals shrink together. None goes below 0.",
        &[&[Attribute::port("limit", Type::Float, "The most that they add up to.").or("1"), LAYER.or("9")]],
    )
    .children(&[Descriptor::new(
        "shape",
        "One morph.",
        &[&[
            MORPH,
            Attribute::new("priority", Kind::Integer, "Its priority.").or("0"),
            Attribute::constant("cost", Type::Float, "What it counts for at weight 1.").or("1"),
        ]],
    )])
    .example(r#"<morph-limit limit="0.6"><shape morph="bulge"/></morph-limit>"#),
    morph_limit,
);

fn morph_limit(cx: &Context<'_>, item: TypedElement<'_>) {
    // Sums go by name, so that the order of the elements changes no bit.
    let mut listed = Vec::new();
    let mut names = HashSet::new();
    for shape in item.children("shape") {
        let name = cx.read.name(shape, "morph");
        let priority = cx.read.integer(shape, "priority").unwrap_or(0);
        match name {
            Some(name) if !names.insert(name) => {
                cx.read.report(shape.error_at("morph", format!("`{name}` is listed twice")));
            }
            Some(name) => listed.push((priority, name, shape)),
            None => {}
        }
    }
    tiny_sort::stable::sort_by_key(&mut listed, |&(priority, name, _)| (priority, name));
    let mut remaining = cx.port(item, "limit");
    let mut shapes = Shapes::default();
    for rank in listed.chunk_by(|a, b| a.0 == b.0).rev() {
        let weight = |shape: TypedElement<'_>| cx.morph_weight(cx.morph(shape, "morph"), View::Current);
        let demand = rank.iter().fold(cx.zero(), |sum, &(.., shape)| {
            let cost = cx.read.float(shape, "cost").unwrap_or(1.0);
            if cost <= 0.0 {
                cx.read.report(shape.error_at("cost", "`cost` must be above 0"));
            }
            add_demand(cx, cost, sum, weight(shape))
        });
        let share;
        (share, remaining) = grant_budget(cx, remaining, demand);
        rank.iter().for_each(|&(.., shape)| shapes.add(cx, shape, scale_weight(cx, weight(shape), share)));
    }
    shapes.write(cx, cx.constant(1.0), false);
}
