//! The model's body, with what a rig's `<anatomy>` says of it.

use foldhash::HashMap;
use kinerig_anim::{Body, BodyOverrides, CollectVec, Joint, MapEach, Part, Report, Result, Skeleton};
use kinerig_math::V3;

use super::reader::{Reader, TypedElement};
use super::space::Space;
use crate::document::{Element, Text};
use crate::settings::Settings;
use crate::structure::ANATOMY;

/// Describes the host's skeleton, in the wires' axes and in metres. With no skeleton it only checks `<anatomy>`.
pub(crate) fn describe(
    root: &Element,
    skeleton: Option<&Skeleton>,
    settings: &Settings<'_>,
    report: &mut Report,
) -> Body {
    let read = Reader::new(Default::default(), settings.limits, std::mem::take(report));
    let elements = root.children().filter(|child| child.name() == ANATOMY.name);
    let items: Vec<TypedElement<'_>> =
        elements.map(|element| TypedElement { element, descriptor: &ANATOMY }).collect_vec();
    let [forward, up] = ["forward", "up"].map_each(|name| stated_axis(&items, name, &read));
    if let (Some((forward, item)), Some((up, _))) = (forward, up)
        && forward.cross(up).length() < 1e-3
    {
        read.report(item.error_at("forward", "`up` lies along `forward`"));
    }
    let parts = stated_parts(&items, skeleton, &read);
    let overrides = BodyOverrides {
        parts: parts.iter().map(|stated| (stated.part, stated.joint)).collect_vec(),
        up: up.map(|(axis, _)| axis.into()),
        forward: forward.map(|(axis, _)| axis.into()),
    };
    // Binding reports conventions that are faulty.
    let from_host = Space::from_host(&settings.conventions, 1.0).ok();
    let converted = skeleton.zip(from_host).and_then(|(skeleton, from_host)| in_wire_axes(skeleton, from_host).ok());
    let body = converted.as_ref().map_or_else(Body::default, |skeleton| Body::with_overrides(skeleton, &overrides));
    for stated in parts.iter().filter(|stated| converted.is_some() && body.joint(stated.part) != stated.joint) {
        let error = match stated.item.element.attribute("joint") {
            Some(name) => (stated.item.error_at("joint", format!("`{name}` cannot be the body's `{}`", stated.part)))
                .with_help(
                    "each part lies below the one before it, and limbs come in pairs; `kinerig inspect` lists them",
                ),
            None => stated.item.error_at("name", format!("this body cannot be without its `{}`", stated.part)),
        };
        read.report(error);
    }
    *report = read.report.take();
    body
}

/// The host's skeleton in the wires' conventions.
pub(super) fn in_wire_axes(host: &Skeleton, from_host: Space) -> Result<Skeleton> {
    let converted = |joint: &Joint| {
        let mut converted = joint.clone();
        converted.rest = from_host.transform(&joint.rest);
        converted
    };
    Skeleton::new(host.joints().iter().map(converted).collect_vec(), host.morphs().to_vec())
}

/// A body of the wires' space in the host's.
pub(super) fn in_host_axes(body: &Body, from_host: Space) -> Body {
    let axes = from_host.axes();
    let direction = |v: glam::Vec3| (axes.left * v.x + axes.up * v.y + axes.forward * v.z + V3::ZERO).into();
    body.converted(direction, 1.0 / axes.unit)
}

fn stated_axis<'a>(items: &[TypedElement<'a>], name: &str, read: &Reader<'_>) -> Option<(V3<f32>, TypedElement<'a>)> {
    let mut stated = items.iter().filter_map(|&item| Some((read.axis(item, name)?, item)));
    let (axis, first) = stated.next()?;
    for (_, item) in stated.filter(|(other, _)| *other != axis) {
        let error = item.error_at(name, format!("two `<anatomy>`s differ in `{name}`"));
        read.report(error.with_note(format!("the other is at {}", first.element.span)));
    }
    Some((axis, first))
}

struct StatedPart<'a> {
    item: TypedElement<'a>,
    part: Part,
    joint: Option<usize>,
}

fn stated_parts<'a>(items: &[TypedElement<'a>], skeleton: Option<&Skeleton>, read: &Reader<'_>) -> Vec<StatedPart<'a>> {
    let mut places = HashMap::default();
    let stated = |item: TypedElement<'a>| {
        let name = item.element.value("name")?;
        let part = name.value.trim().trim_start_matches('@').parse::<Part>();
        let part = part.map_err(|error| read.report(error.at(&name.span))).ok()?;
        if let Some(first) = places.insert(part, &item.element.span) {
            read.report(name.error(format!("`{part}` is stated twice")).with_note(format!("the other is at {first}")));
            return None;
        }
        let joint = match item.element.value("joint") {
            Some(text) => Some(find_joint(skeleton?, text, read)?),
            None => None,
        };
        Some(StatedPart { item, part, joint })
    };
    items.iter().flat_map(|item| item.children("part")).filter_map(stated).collect_vec()
}

/// The model's one joint of this name or path.
fn find_joint(skeleton: &Skeleton, text: &Text, read: &Reader<'_>) -> Option<usize> {
    let joints = skeleton.joints();
    let name = text.value.as_str();
    let is_meant = |&joint: &usize| {
        name == joints[joint].name
            || (name.contains('/') && name.ends_with(&joints[joint].name) && skeleton.path(joint) == name)
    };
    let error = match (0..joints.len()).filter(is_meant).collect_vec()[..] {
        [joint] => return Some(joint),
        [] => (text.error(format!("the model has no joint named `{name}`"))).suggesting(
            name,
            "the model",
            joints.iter().map(|joint| joint.name.as_str()),
        ),
        [first, ..] => (text.error(format!("several joints are named `{name}`")))
            .with_help(format!("give the whole path, such as `{}`", skeleton.path(first))),
    };
    read.report(error);
    None
}
