//! Scale compensation, which glTF lacks, as an extra node above each compensated joint.
//!
//! The joint's matrix `T · S_parent⁻¹ · R · S` is split in two: the extra node, the compensator, holds
//! `T · S_parent⁻¹`, and the joint keeps `R · S`. Reading undoes this in the JSON itself, so that the rest of the
//! reader and the writer never see a compensator.

use std::collections::{HashMap, HashSet};

use glam::{Quat, Vec3};
use kinerig_anim::{CollectVec, inverse_scale};
use serde_json::{Value, json};

use super::clips::{node_property, retarget_translation};
use super::json::{EXTRAS_KEY, JsonCursor, integer, push, remove, slice, slice_mut};
use super::transform;

/// Marks a compensator in its `extras`.
const EXTRAS_FLAG: &str = "compensator";
/// Marks a joint whose compensator is folded away. It is never written to a file.
const FOLDED: &str = "kinerig:compensated";

pub(super) fn is_folded(node: &Value) -> bool {
    node[FOLDED] == true
}

/// Clears what [`fold`] marks a joint with.
pub(super) fn unmark(node: &mut Value) {
    remove(node, FOLDED);
}

/// Puts a compensator above `joint`, a node without a matrix, and returns its index.
pub(super) fn insert(json: &mut Value, joint: usize, name: &str, parent: usize, parent_scale: Vec3) -> usize {
    let mut node = json!({"name": name, "children": [joint], "extras": {EXTRAS_KEY: {EXTRAS_FLAG: true}}});
    if let Some(translation) = remove(&mut json["nodes"][joint], "translation") {
        node["translation"] = translation;
    }
    node["scale"] = json!(inverse_scale(parent_scale).to_array());
    let compensator = push(json, "nodes", node);
    replace_child(&mut json["nodes"][parent], joint, compensator);
    compensator
}

fn replace_child(parent: &mut Value, old: usize, new: usize) {
    if let Some(child) = slice_mut(parent, "children").iter_mut().find(|child| integer(child) == Some(old)) {
        *child = new.into();
    }
}

/// Retargets the translation channels of each node in `moves` to the node that it maps to.
pub(super) fn move_translations(animation: &mut Value, moves: &HashMap<usize, usize>) {
    for channel in slice_mut(animation, "channels") {
        if let Some((node, "translation")) = node_property(channel)
            && let Some(&to) = moves.get(&node)
        {
            retarget_translation(channel, to);
        }
    }
}

struct Compensator {
    node: usize,
    parent: usize,
    joint: usize,
}

/// Folds each compensator into its joint. We write compensators last, so they then go without renumbering any node;
/// one that another program has moved up the list stays behind as an empty leaf.
pub(super) fn fold(json: &mut Value) {
    let found = find(json);
    let joint_of: HashMap<usize, usize> = found.iter().map(|found| (found.node, found.joint)).collect();
    let in_skins =
        slice(&json["skins"]).iter().flat_map(|skin| slice(&skin["joints"]).iter().chain([&skin["skeleton"]]));
    let in_skins: HashSet<usize> = in_skins.filter_map(integer).collect();
    let mut kept = slice(&json["nodes"]).len();
    while kept > 0 && joint_of.contains_key(&(kept - 1)) && !in_skins.contains(&(kept - 1)) {
        kept -= 1;
    }
    for &Compensator { node, parent, joint } in &found {
        let nodes = &mut json["nodes"];
        if let Some(translation) = remove(&mut nodes[node], "translation") {
            nodes[joint]["translation"] = translation;
        }
        nodes[joint][FOLDED] = true.into();
        replace_child(&mut nodes[parent], node, joint);
        if node < kept {
            nodes[node] = json!({"name": nodes[node]["name"].as_str().unwrap_or_default()});
            push(&mut nodes[parent], "children", node);
        }
    }
    if let Some(Value::Array(nodes)) = json.get_mut("nodes") {
        nodes.truncate(kept);
    }
    for animation in slice_mut(json, "animations") {
        move_translations(animation, &joint_of);
        remove_channels(animation, &joint_of);
    }
}

/// Removes the channels of the compensators, and the samplers at the end of the list that only they used.
fn remove_channels(animation: &mut Value, joint_of: &HashMap<usize, usize>) {
    let Some(Value::Array(channels)) = animation.get_mut("channels") else { return };
    let before = channels.len();
    channels.retain(|channel| node_property(channel).is_none_or(|(node, _)| !joint_of.contains_key(&node)));
    let last_used = channels.iter().filter_map(|channel| integer(&channel["sampler"])).max();
    if channels.len() < before
        && let (Some(last_used), Some(Value::Array(samplers))) = (last_used, animation.get_mut("samplers"))
    {
        samplers.truncate(last_used.saturating_add(1));
    }
}

/// The marked nodes that still do nothing but compensate. One that was edited since is an ordinary node.
fn find(json: &Value) -> Vec<Compensator> {
    let all = slice(&json["nodes"]);
    let is_marked = |node: usize| all.get(node).is_some_and(|node| node["extras"][EXTRAS_KEY][EXTRAS_FLAG] == true);
    if !(0..all.len()).any(is_marked) {
        return Vec::new();
    }
    let mut animated = HashMap::<(usize, &str), HashSet<usize>>::new();
    for (index, animation) in slice(&json["animations"]).iter().enumerate() {
        for property in slice(&animation["channels"]).iter().filter_map(node_property) {
            animated.entry(property).or_default().insert(index);
        }
    }
    let local = |node: usize| transform::local(&JsonCursor::root(all.get(node)?)).ok();
    let check = |parent: usize, node: usize| {
        let [joint] = slice(&all[node]["children"]) else { return None };
        let joint = integer(joint).filter(|&joint| !is_marked(joint) && !is_marked(parent))?;
        let own = local(node)?;
        let inverse_parent_scale = inverse_scale(local(parent)?.scale());
        let is_bare = ["matrix", "mesh", "camera", "extensions"].iter().all(|key| all[node][key].is_null());
        let rest_agrees = own.rotation() == Quat::IDENTITY
            && (own.scale() / inverse_parent_scale).abs_diff_eq(Vec3::ONE, 1e-5)
            && local(joint)?.translation() == Vec3::ZERO
            && all[joint]["matrix"].is_null();
        let scaled_in = |node| animated.get(&(node, "scale"));
        let clips_agree = !animated.contains_key(&(node, "rotation"))
            && !animated.contains_key(&(joint, "translation"))
            && scaled_in(node).is_none_or(|clips| scaled_in(parent).is_some_and(|parents| clips.is_subset(parents)));
        (is_bare && rest_agrees && clips_agree).then_some(Compensator { node, parent, joint })
    };
    let children = |parent: usize| slice(&all[parent]["children"]).iter().filter_map(integer).map(move |n| (parent, n));
    let marked = (0..all.len()).flat_map(children).filter(|&(_, node)| is_marked(node));
    marked.filter_map(|(parent, node)| check(parent, node)).collect_vec()
}
