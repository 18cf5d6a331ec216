//! Where the chains that one `<chain>` stands for start.

use std::collections::HashSet;

use kinerig_anim::CollectVec;

use super::twins::Instance;
use crate::bind::{Context, JointId, TypedElement};

/// The roots that a `<chain>` names or matches, and then their twins.
pub(super) fn roots(cx: &Context<'_>, item: TypedElement<'_>) -> Vec<(JointId, Instance)> {
    let originals = match cx.read.name(item, "root") {
        Some(pattern) if pattern.contains('*') => matching(cx, item, pattern),
        _ => vec![cx.joint(item, "root")],
    };
    let mut roots = originals.iter().map(|&root| (root, Instance::Original)).collect_vec();
    if Instance::all(cx, item).contains(&Instance::Twin) {
        let known: HashSet<JointId> = originals.iter().copied().collect();
        let twins = originals.iter().map(|&root| cx.twin(item, root)).filter(|twin| !known.contains(twin));
        roots.extend(twins.map(|twin| (twin, Instance::Twin)));
        if roots.len() == originals.len() && originals.iter().any(|&root| root != JointId::MODEL) {
            cx.read.report(item.error_at("mirror", "the chain has no twin: `root` names no joint of only one side"));
        }
    }
    roots
}

/// The joints that match a pattern and hang from no other that does.
fn matching(cx: &Context<'_>, item: TypedElement<'_>, pattern: &str) -> Vec<JointId> {
    let mut pending: Vec<JointId> = Vec::new();
    for joint in cx.joints() {
        if cx.joint_name(joint) == pattern {
            return vec![joint];
        }
        pending.extend((cx.parent(joint) == JointId::MODEL).then_some(joint));
    }
    let mut roots = Vec::new();
    while let Some(joint) = pending.pop() {
        match matches(pattern, cx.joint_name(joint)) {
            true => roots.push(joint),
            false => pending.extend(cx.children(joint)),
        }
    }
    roots.reverse();
    if roots.is_empty() {
        let error = item.error_at("root", format!("no joint's name matches `{pattern}`"));
        cx.read
            .report(error.with_help("`*` stands for any text, and case matters; `kinerig inspect` lists the joints"));
    }
    let children = ["bone", "skip"].into_iter().filter(|name| item.children(name).next().is_some());
    if let Some(name) = ["tip", "guide"].into_iter().filter(|name| item.has(name)).chain(children).next() {
        let error = item.error_at("root", format!("`{name}` names one joint, and so cannot go with a pattern"));
        cx.read.report(error.with_help("`end` and `<key>` hold for every chain"));
        return Vec::new();
    }
    roots
}

/// Whether a name is the pattern, with any text for each `*`.
fn matches(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let rest = name.strip_prefix(pieces.next().unwrap_or_default());
    let rest = rest.and_then(|rest| rest.strip_suffix(pieces.next_back().unwrap_or_default()));
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}
