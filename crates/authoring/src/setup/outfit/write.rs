//! Chains, links and colliders as few elements: by a pattern or mirrored, where that gives the same.

use glam::Vec3;
use kinerig_anim::CollectVec;

use super::chains::Chain;
use super::colliders::Capsule;
use crate::setup::survey::Survey;
use crate::setup::text::{Attributes, Section, centimetres, offset};

/// Two last bones count as the same if they differ by less than this share of the body's size.
const SAME_END: f32 = 0.002;
/// Likewise two colliders. It is within the gap that chains are left.
const SAME_COLLIDER: f32 = 0.001;

fn mirrored() -> (&'static str, String) {
    ("mirror", "true".to_owned())
}

/// Writes the chains, each with `shared` after its own attributes.
pub(super) fn chains(section: &mut Section, survey: &Survey<'_>, chains: &[Chain], shared: &Attributes) {
    let mut pending: Vec<&Chain> = chains.iter().rev().collect_vec();
    while let Some(chain) = pending.pop() {
        let mut attributes = vec![("root", survey.reference(chain.root()))];
        attributes.extend(chain.tip.map(|tip| ("tip", survey.reference(tip))));
        attributes.extend(chain.end.map(|end| ("end", offset(end))));
        attributes.extend_from_slice(shared);
        if let Some((pattern, roots)) = widest_pattern(survey, chain, &pending) {
            attributes[0].1 = pattern;
            pending.retain(|other| !roots.contains(&other.root()));
        } else if let Some(index) = pending.iter().position(|other| is_mirror_image(survey, chain, other)) {
            attributes.push(mirrored());
            pending.remove(index);
        }
        section.element("chain", &attributes);
    }
}

fn is_mirror_image(survey: &Survey<'_>, chain: &Chain, other: &Chain) -> bool {
    let ends_agree = match (chain.end_in_model(survey), other.end_in_model(survey)) {
        (Some(own), Some(other)) => survey.reflected(own).distance(other) < SAME_END * survey.size,
        (own, other) => own == other,
    };
    ends_agree
        && survey.twin(chain.root()) == Some(other.root())
        && chain.tip.map(|tip| survey.twin(tip)) == other.tip.map(Some)
}

/// A pattern for a chain's root and at least two others that need the same attributes, with all the roots that it names.
fn widest_pattern(survey: &Survey<'_>, chain: &Chain, others: &[&Chain]) -> Option<(String, Vec<usize>)> {
    let is_alike = |other: &Chain| {
        let ends = [chain, other].map(|own| own.end.unwrap_or(Vec3::ZERO));
        chain.tip.is_none() && other.tip.is_none() && ends[0].distance(ends[1]) < SAME_END * survey.size
    };
    let alike = others.iter().filter(|other| is_alike(other)).map(|other| other.root()).collect_vec();
    let name = survey.name(chain.root());
    let starts = name.char_indices().map(|(at, _)| &name[..at]).filter(|start| start.len() > 2 && !start.contains('*'));
    let mut widest = None;
    // The longest start that names the most is the most telling.
    for start in starts.filter(|_| alike.len() > 1) {
        let is_match = |joint: usize| survey.name(joint).starts_with(start);
        let is_root = |&joint: &usize| is_match(joint) && !survey.ancestry(joint).skip(1).any(is_match);
        let roots = (0..survey.positions.len()).filter(is_root).collect_vec();
        let is_exact =
            roots.contains(&chain.root()) && roots.iter().all(|own| *own == chain.root() || alike.contains(own));
        if is_exact && roots.len() >= widest.as_ref().map_or(3, |(_, most): &(String, Vec<usize>)| most.len()) {
            widest = Some((format!("{start}*"), roots));
        }
    }
    widest
}

pub(super) fn links(section: &mut Section, survey: &Survey<'_>, links: &[[usize; 2]]) {
    let mut pending: Vec<[usize; 2]> = links.iter().rev().copied().collect_vec();
    while let Some([from, to]) = pending.pop() {
        let mut attributes = vec![("from", survey.reference(from)), ("to", survey.reference(to))];
        attributes.extend([("stretch", "0.3".to_owned()), ("stiffness", "12".to_owned())]);
        let [a, b] = [from, to].map(|joint| survey.twin(joint).unwrap_or(joint));
        if let Some(index) = pending.iter().position(|other| [[a, b], [b, a]].contains(other)) {
            attributes.push(mirrored());
            pending.remove(index);
        }
        section.element("link", &attributes);
    }
}

pub(super) fn colliders(section: &mut Section, survey: &Survey<'_>, colliders: &[Capsule]) {
    let mut pending: Vec<&Capsule> = colliders.iter().rev().collect_vec();
    while let Some(capsule) = pending.pop() {
        let is_image = |other: &&Capsule| capsule.mirrored(survey).difference(other) < SAME_COLLIDER * survey.size;
        let places = [0, 1].map(|end| {
            let joint = capsule.joints[end];
            offset(survey.in_axes(joint, capsule.centres[end] - survey.positions[joint]))
        });
        let joints = capsule.joints.map(|joint| survey.reference(joint));
        let radii = capsule.radii.map(centimetres);
        let [joint, place, radius] = [&joints, &places, &radii].map(|pair| pair[0].clone());
        let mut attributes = vec![("joint", joint), ("offset", place), ("radius", radius)];
        let is_sphere = capsule.centres[0] == capsule.centres[1];
        if !is_sphere {
            attributes.extend((joints[0] != joints[1]).then(|| ("to", joints[1].clone())));
            attributes.push(("to-offset", places[1].clone()));
            attributes.extend((radii[0] != radii[1]).then(|| ("to-radius", radii[1].clone())));
        }
        attributes.retain(|(_, value)| value != "0 0 0");
        if let Some(index) = pending.iter().position(is_image) {
            attributes.push(mirrored());
            pending.remove(index);
        }
        section.element(if is_sphere { "sphere" } else { "capsule" }, &attributes);
    }
}
