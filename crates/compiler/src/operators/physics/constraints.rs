//! What holds particles besides their own bones: links across chains, and pins.

use std::f32::consts::TAU;

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_runtime::executor::{Float, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::chains::Chains;
use super::colliders::JointSpace;
use super::float_in_range;
use super::twins::{Instance, MIRROR};
use crate::bind::{Context, JointId, TypedElement};
use crate::operators::ik::saturated_port;
use crate::operators::posed::Posed;

pub(super) const LINK: Descriptor = Descriptor::new(
    "link",
    "Joins two joints of different chains, and those below them in pairs. The links meet the colliders of both.",
    &[&[
        Attribute::new("from", Kind::Joint, "One joint.").required(),
        Attribute::new("to", Kind::Joint, "The other.").required(),
        Attribute::constant("stretch", Type::Float, "The share by which they get longer before they pull.").or("0.1"),
        Attribute::constant("squeeze", Type::Float, "The share by which they get shorter before they push.").or("0.6"),
        Attribute::constant("stiffness", Type::Float, "The frequency of that spring, in hertz; else it is rigid."),
        Attribute::new("below", Kind::Flag, "Whether the joints below are joined too.").or("true"),
        MIRROR,
    ]],
);

pub(super) const PIN: Descriptor = Descriptor::new(
    "pin",
    "Holds a particle where the pose has it, or at a target. The particles above stay within its reach.",
    &[&[
        Attribute::new("joint", Kind::Joint, "The particle.").required(),
        Attribute::new("target-joint", Kind::Joint, "A joint to hold it at."),
        Attribute::port("target", Type::Vec3, "A point in world space; with `target-joint`, in that joint's axes.")
            .unit(Unit::Length),
        Attribute::port("weight", Type::Float, "How firmly it holds, within 0…1.").or("1"),
        MIRROR,
    ]],
);

pub(super) struct Link {
    /// The indices of the two nodes.
    pub ends: [usize; 2],
    pub range: [f32; 2],
    pub stiffness: Option<f32>,
}

pub(super) struct Pin {
    pub node: usize,
    pub goal: Vec3,
    pub weight: Float,
}

/// The node of the joint that an attribute names.
fn node(
    cx: &Context<'_>,
    chains: &Chains<'_>,
    item: TypedElement<'_>,
    instance: Instance,
    attribute: &str,
) -> Option<usize> {
    let joint = instance.joint(cx, item, attribute);
    let node = chains.by_joint.get(&joint).copied();
    if node.is_none() && cx.has_model() && joint != JointId::MODEL {
        cx.read.report(
            item.error_at(attribute, format!("`{}` is in no chain of this `<dynamics>`", cx.joint_name(joint))),
        );
    }
    node
}

pub(super) fn links(cx: &Context<'_>, item: TypedElement<'_>, chains: &Chains<'_>) -> Vec<Link> {
    let mut links = Vec::new();
    for link in item.children("link") {
        let [stretch, squeeze] =
            [("stretch", 100.0), ("squeeze", 1.0)].map_each(|(name, max)| float_in_range(cx, link, name, [0.0, max]));
        let range = [1.0 - squeeze.unwrap_or(0.0), 1.0 + stretch.unwrap_or(0.0)];
        let stiffness = float_in_range(cx, link, "stiffness", [0.0, 1e3]).map(|hertz| (TAU * hertz) * (TAU * hertz));
        let joins_below = cx.read.flag(link, "below");
        let ends = ["from", "to"].map_each(|end| node(cx, chains, link, Instance::Original, end));
        if ends[0].is_some() && ends[0] == ends[1] {
            cx.read.report(link.error_at("to", "a link needs two different joints"));
            continue;
        }
        let mut pending = ends[0].zip(ends[1]).into_iter().collect_vec();
        if Instance::all(cx, link).contains(&Instance::Twin) {
            let twins = ["from", "to"].map_each(|end| node(cx, chains, link, Instance::Twin, end));
            // A link from a joint to its twin is its own mirror image.
            pending.extend(twins[0].zip(twins[1]).filter(|_| twins != ends && twins != [ends[1], ends[0]]));
        }
        while let Some((a, b)) = pending.pop() {
            let first = &chains.nodes[a];
            let second = &chains.nodes[b];
            links.extend((first.depth + second.depth > 0).then_some(Link { ends: [a, b], range, stiffness }));
            pending.extend(first.children.iter().copied().zip(second.children.iter().copied()).filter(|_| joins_below));
        }
    }
    tiny_sort::stable::sort_by_key(&mut links, |link| chains.nodes[link.ends[0]].depth);
    in_independent_groups(links, chains.nodes.len())
}

/// Sorts links by a greedy colouring, in which those of one colour share no node. One character can then solve eight
/// at a time.
fn in_independent_groups(links: Vec<Link>, nodes: usize) -> Vec<Link> {
    let mut colours_at = vec![0u64; nodes];
    let coloured = |link: Link| {
        let colour = (colours_at[link.ends[0]] | colours_at[link.ends[1]]).trailing_ones();
        link.ends.into_iter().for_each(|end| colours_at[end] |= 1u64.checked_shl(colour).unwrap_or(0));
        (colour, link)
    };
    let mut links = links.into_iter().map(coloured).collect_vec();
    tiny_sort::stable::sort_by_key(&mut links, |&(colour, _)| colour);
    links.into_iter().map(|(_, link)| link).collect_vec()
}

pub(super) fn pins(posed: &Posed<'_>, item: TypedElement<'_>, chains: &Chains<'_>, goals: &[Vec3]) -> Vec<Pin> {
    let cx = posed.cx;
    let mut pins = Vec::<Pin>::new();
    let instances = |pin| Instance::all(cx, pin).iter().map(move |&instance| (pin, instance));
    for (pin, instance) in item.children("pin").flat_map(instances) {
        let space = JointSpace::named(posed, pin, instance, "target-joint");
        if instance == Instance::Twin && pin.has("target") && space.joint.is_none() {
            cx.read.report(pin.error_at("mirror", "a `target` in the world has no other side: give a `target-joint`"));
        }
        let weight = saturated_port(cx, pin, "weight");
        let target = cx.optional_port(pin, "target").or(space.joint.map(|_| cx.zero())).map(|point| space.point(point));
        let Some(node) = node(cx, chains, pin, instance, "joint") else { continue };
        let name = cx.joint_name(chains.joint(node));
        if chains.nodes[node].depth == 0 {
            let error = pin.error_at("joint", format!("`{name}` is a chain's root, which the pose holds already"));
            cx.read.report(error.with_help("move it with a constraint"));
        } else if pins.iter().any(|other| other.node == node) {
            cx.read.report(pin.error_at("joint", format!("`{name}` is pinned twice")));
        } else {
            pins.push(Pin { node, goal: target.unwrap_or(goals[node]), weight });
        }
    }
    pins
}
