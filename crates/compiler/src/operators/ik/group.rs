//! Named sets of joints and limits, of which conditions such as a clip's events choose one.

use kinerig_anim::{CollectVec, Type};
use kinerig_kernels::ik::group::{ease_fade, select_group, update_fade};
use kinerig_runtime::executor::{Bool, Float, Typed};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Unit};

use crate::bind::{Context, TypedElement};

pub(super) const SWITCH: &[Attribute] = &[
    Attribute::port("active", Type::Bool, "While it is false, the operator fades out.").or("true"),
    Attribute::port("fade", Type::Float, "The time to fade in, out, or from one group to another.")
        .or("250ms")
        .unit(Unit::Time),
];

pub(super) const CHOICE: &[Attribute] = &[
    Attribute::new("name", Kind::Name, "The name of the output that gives its share.").required(),
    Attribute::port(
        "when",
        Type::Bool,
        "The first group for which this holds is chosen; with none, the operator fades out.",
    )
    .or("true"),
];

pub(super) struct Group<'a> {
    /// The `<group>` element, or the operator itself if it has no groups.
    pub item: TypedElement<'a>,
    /// The group's weight. The weights of an operator's groups sum to at most 1.
    pub share: Float,
}

/// The operator's groups with their faded weights. An operator with no `<group>` counts as one group.
pub(super) fn groups<'a>(cx: &Context<'_>, item: TypedElement<'a>, has_started: Bool) -> Vec<Group<'a>> {
    let mut is_undecided = cx.port::<Bool>(item, "active");
    let fade = cx.port(item, "fade");
    let share = |name: &str, is_chosen: Bool| match cx.known(is_chosen) {
        Some(is_chosen) => cx.constant(f32::from(is_chosen)),
        None => ease_fade(
            cx,
            cx.stateful(item, &format!("group {name}"), |level| {
                update_fade(cx, level, is_chosen, has_started, fade, cx.dt())
            }),
        ),
    };
    if item.children("group").next().is_none() {
        return vec![Group { item, share: share("", is_undecided) }];
    }
    let mut names = std::collections::HashSet::new();
    let group = |group: TypedElement<'a>| {
        let name = cx.read.name(group, "name");
        let is_chosen;
        (is_chosen, is_undecided) = select_group(cx, is_undecided, cx.port(group, "when"));
        if name.is_some_and(|name| !names.insert(name) || item.descriptor.outputs.iter().any(|port| port.name == name))
        {
            cx.read.report(
                group.error_at("name", format!("another group or output is named `{}`", name.unwrap_or_default())),
            );
        }
        Group { item: group, share: share(name.unwrap_or_default(), is_chosen) }
    };
    item.children("group").map(group).collect_vec()
}

/// Names the groups' outputs, after the operator's own.
pub(super) fn publish(cx: &Context<'_>, groups: &[Group<'_>]) {
    for Group { item, share } in groups {
        item.element.attribute("name").into_iter().for_each(|name| cx.output_signal(name, share.wire().into()));
    }
}
