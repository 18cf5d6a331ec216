//! Undoes what Godot's importer does to a model, so that a rig made for the file fits the scene.
//!
//! The importer turns some punctuation into `_`, numbers names that repeat, names unnamed nodes in its own way, may
//! scale all lengths, and keeps rests as matrices.

use std::collections::{BTreeSet, HashMap, HashSet};

use kinerig::glam::Mat4;
use kinerig::{Cooked, Element, Skeleton, Transform};
use kinerig_playback::matching::{Database, Learned, Stored};

use crate::convert::with_lengths_times;
use crate::files::Files;
use crate::model::Model;

/// A name with all that Godot may replace in it replaced.
fn sanitized(name: &str) -> String {
    name.replace([':', '/', '.', '@', '%', '"'], "_")
}

/// A name without the number that makes it unique: `_2` on a bone, or `2` on a node.
fn unnumbered(name: &str) -> Option<&str> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.len() < name.len()).then(|| stem.strip_suffix('_').unwrap_or(stem))
}

/// Gives each name that is not `known` the known name that the importer would have made it from.
fn restore(names: Vec<&mut String>, known: &[&str]) {
    let present: HashSet<String> = names.iter().map(|name| (*name).clone()).collect();
    let missing = known.iter().filter(|&&name| !present.contains(name));
    let originals: HashMap<String, &str> = missing.map(|&name| (sanitized(name), name)).collect();
    let known: HashSet<&str> = known.iter().copied().collect();
    for name in names.into_iter().filter(|name| !known.contains(name.as_str())) {
        if let Some(&original) = originals.get(&sanitized(name)) {
            *name = original.to_owned();
        }
    }
}

fn restore_joints(model: &mut Model, known: &[&str]) {
    restore(model.joints.iter_mut().map(|joint| &mut joint.name).collect(), known);
}

/// Godot calls an unnamed morph `morph_N`, and Kinerig `NODE_N`.
fn restore_morphs(model: &mut Model, known: &[&str]) {
    for (morph, fallback) in model.morphs.iter_mut().zip(&model.fallback_morph_names) {
        if !fallback.is_empty() && !known.contains(&morph.name.as_str()) {
            morph.name.clone_from(fallback);
        }
    }
    restore(model.morphs.iter_mut().map(|morph| &mut morph.name).collect(), known);
}

/// Takes the names from a rig's text, and from the skeletons of its motion databases.
pub fn follow_text(model: &mut Model, expanded: &Element, files: &Files) {
    let mut words = Vec::new();
    collect_words(expanded, &mut words);
    for &joint in &model.numbered {
        let name = &mut model.joints[joint].name;
        if !words.contains(&name.as_str()) {
            name.truncate(name.len() - "_2".len());
        }
    }
    restore_joints(model, &words);
    restore_morphs(model, &words);
    for (_, bytes) in files.contents() {
        let body = if Learned::is_one(&bytes) {
            Learned::decode(&bytes).map(|learned| learned.body)
        } else {
            Database::decode(&bytes).map(|database| database.body)
        };
        if let Some(skeleton) = body.ok().and_then(|body| body.skeleton().ok()) {
            restore_joints(model, &joint_names(&skeleton));
            follow_skeleton(model, &skeleton, 1.0, &words);
        }
    }
    restore_namespaces(model);
}

fn collect_words<'a>(element: &'a Element, words: &mut Vec<&'a str>) {
    for (_, value) in element.attributes() {
        words.push(value.trim());
        words.extend(value.split([' ', '\t', '\n', ',', '\'', '"', '/']));
    }
    element.children().for_each(|child| collect_words(child, words));
}

/// Once one `space_bone` is known to have been `space:bone`, so were the others of that namespace.
fn restore_namespaces(model: &mut Model) {
    let spaces = model.joints.iter().filter_map(|joint| Some(format!("{}_", joint.name.split_once(':')?.0)));
    let spaces: BTreeSet<String> = spaces.collect();
    for joint in &mut model.joints {
        if let Some(space) = spaces.iter().rfind(|space| joint.name.starts_with(*space)) {
            joint.name.replace_range(space.len() - 1..space.len(), ":");
        }
    }
}

fn joint_names(skeleton: &Skeleton) -> Vec<&str> {
    skeleton.joints().iter().map(|joint| joint.name.as_str()).collect()
}

/// Takes the names, the scale and the rests from the skeleton that a rig was cooked for.
pub fn follow_cooked(model: &mut Model, cooked: &Cooked) {
    let skeleton = cooked.skeleton();
    restore_joints(model, &joint_names(skeleton));
    model.import_scale = model.import_scale.or_else(|| common_scale(model, cooked));
    follow_skeleton(model, skeleton, cooked.conventions().unit, &[]);

    let known: Vec<&str> = skeleton.morphs().iter().map(|morph| morph.name.as_str()).collect();
    restore_morphs(model, &known);
    restore_morphs_by_order(model, &known);
    for morph in &mut model.morphs {
        let theirs = known.iter().position(|&name| name == morph.name);
        morph.rest = theirs.map_or(0.0, |theirs| skeleton.morphs()[theirs].rest);
    }
}

/// Godot misses the names that a file keeps on a mesh's primitives, as VRM 0 does. If one mesh is left without, they
/// are the names that are left over.
fn restore_morphs_by_order(model: &mut Model, known: &[&str]) {
    let is_unnamed = |&morph: &usize| {
        !model.fallback_morph_names[morph].is_empty() && !known.contains(&model.morphs[morph].name.as_str())
    };
    let unnamed: Vec<usize> = (0..model.morphs.len()).filter(is_unnamed).collect();
    let meshes = unnamed.iter().filter(|&&morph| model.fallback_morph_names[morph].ends_with("_0")).count();
    let left: Vec<&&str> = known.iter().filter(|&&name| model.morphs.iter().all(|own| own.name != name)).collect();
    if meshes == 1 && left.len() == unnamed.len() {
        unnamed.into_iter().zip(left).for_each(|(morph, name)| model.morphs[morph].name = (*name).to_owned());
    }
}

/// Gives joints the names and the exact rests that they have in the model's file, as `skeleton` tells them. With those
/// rests a character has the bits that it has in any other host. Names that are `kept` do not change.
fn follow_skeleton(model: &mut Model, skeleton: &Skeleton, unit: f32, kept: &[&str]) {
    let to_scene = unit / model.length_factor();
    let rests: Vec<_> = skeleton.joints().iter().map(|joint| with_lengths_times(joint.rest, to_scene)).collect();
    for (own, theirs) in match_joints(model, skeleton, &rests, kept) {
        let joint = &mut model.joints[own];
        joint.name.clone_from(&skeleton.joints()[theirs].name);
        joint.part = skeleton.joints()[theirs].part;
        if is_same_rest(&joint.rest, &rests[theirs]) {
            joint.rest = rests[theirs];
        }
    }
}

/// The factor by which most of the scene's bones are longer than the cooked ones, if there is one that is not 1.
fn common_scale(model: &Model, cooked: &Cooked) -> Option<f32> {
    let skeleton = cooked.skeleton();
    let mut ratios = Vec::new();
    for joint in &model.joints {
        let Some(theirs) = skeleton.find(&joint.name) else { continue };
        let length = skeleton.joints()[theirs].rest.translation().length() * cooked.conventions().unit;
        ratios.extend((length > 1e-6).then(|| joint.rest.translation().length() / length));
    }
    ratios.sort_by(f32::total_cmp);
    let median = *ratios.get(ratios.len() / 2)?;
    let agreeing = ratios.iter().filter(|&&ratio| (ratio / median - 1.0).abs() < 1e-3).count();
    (4 * agreeing >= 3 * ratios.len() && (median - 1.0).abs() > 1e-3).then_some(median)
}

fn is_same_rest(a: &Transform, b: &Transform) -> bool {
    let [a, b] = [a, b].map(|rest| Mat4::from(rest.to_affine()));
    let size = a.x_axis.length().max(1e-6);
    (0..4).all(|column| a.col(column).distance(b.col(column)) <= 1e-4 * a.col(column).length().max(size))
}

/// Pairs of the model's joints with the original's. Below joints that are paired, a child goes by its name, then by its
/// name without a number, and then by its rest alone.
fn match_joints(model: &Model, original: &Skeleton, rests: &[Transform], kept: &[&str]) -> Vec<(usize, usize)> {
    let theirs = original.joints();
    let Ok(skeleton) = model.skeleton() else { return Vec::new() };
    let own_names: HashSet<&str> = model.joints.iter().map(|joint| joint.name.as_str()).collect();
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    for (index, joint) in theirs.iter().enumerate() {
        by_name.entry(&joint.name).or_default().push(index);
        children.entry(joint.parent).or_default().push(index);
    }
    let parents: HashSet<usize> = model.joints.iter().filter_map(|joint| joint.parent).collect();
    let mut paired = vec![None; model.joints.len()];
    let mut is_taken = vec![false; theirs.len()];
    for &own in skeleton.order() {
        let joint = &model.joints[own];
        let parent = skeleton.ancestry(own).skip(1).find_map(|above| paired[above]);
        let free = |joints: Option<&Vec<usize>>| -> Vec<usize> {
            joints.into_iter().flatten().copied().filter(|&other| !is_taken[other]).collect()
        };
        let siblings = free(children.get(&parent));
        let may_rename = !kept.contains(&joint.name.as_str());
        let is_numbered = |&other: &usize| {
            let stem = unnumbered(&joint.name).map(sanitized);
            may_rename && stem == Some(sanitized(&theirs[other].name)) && is_same_rest(&joint.rest, &rests[other])
        };
        let is_free = |other: usize| may_rename && !own_names.contains(theirs[other].name.as_str());
        let is_renamed = |&other: &usize| is_free(other) && is_same_rest(&joint.rest, &rests[other]);
        // An armature rests as the meshes beside it do, but only it has children.
        let are_parents = |&other: &usize| children.contains_key(&Some(other)) && parents.contains(&own);
        // A motion database has the top joint turned to face forward.
        let is_top = |other: &usize| joint.parent.is_none() && is_free(*other) && are_parents(other);
        let siblings = || siblings.iter().copied();
        paired[own] = (siblings().find(|&other| theirs[other].name == joint.name))
            .or_else(|| siblings().find(is_numbered))
            .or_else(|| free(by_name.get(joint.name.as_str())).first().copied())
            .or_else(|| siblings().filter(are_parents).find(is_renamed))
            .or_else(|| siblings().find(is_top))
            .or_else(|| siblings().find(is_renamed));
        if let Some(other) = paired[own] {
            is_taken[other] = true;
        }
    }
    paired.into_iter().enumerate().filter_map(|(own, other)| Some((own, other?))).collect()
}
