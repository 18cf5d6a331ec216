//! Finds a cooked skeleton's joints and morphs in the host's, by name.

use glam::Quat;
use kinerig_anim::{CollectVec, Skeleton, Transform};
use kinerig_math::{Q, V3};

use crate::conventions::Conventions;

pub(super) struct Correspondence {
    /// For each cooked joint and morph, the host's.
    pub joints: Vec<Option<usize>>,
    pub morphs: Vec<Option<usize>>,
    /// For each float of a host's transform: the float of a cooked one that gives it, and the factor on that.
    pub components: [(usize, f32); 10],
    /// The host's joints that rest with another rotation, each with the cooked one. A clip stores no channel that is at
    /// rest, so it must play over these.
    pub rotations: Vec<(usize, Quat)>,
    /// The cooked joints whose motion would come out wrong, each with the cause.
    pub faults: Vec<(usize, String)>,
    /// How much the host's bones differ from the cooked ones, as a share of their length.
    pub difference: f32,
}

/// For each name of `wanted`, the indices of that name in `known`.
fn candidates<'a>(wanted: &[&str], known: &'a [(&str, usize)]) -> Vec<&'a [(&'a str, usize)]> {
    let of_name =
        |&name: &&str| &known[known.partition_point(|own| own.0 < name)..known.partition_point(|own| own.0 <= name)];
    wanted.iter().map(of_name).collect_vec()
}

fn sorted<'a>(names: &[&'a str]) -> Vec<(&'a str, usize)> {
    names.iter().copied().zip(0..).collect_sorted_set()
}

/// Of several joints with one name, the one under the same parent is taken.
fn match_joints(cooked: &Skeleton, host: &Skeleton) -> Vec<Option<usize>> {
    let [cooked_names, host_names] =
        [cooked, host].map(|all| all.joints().iter().map(|j| j.name.as_str()).collect_vec());
    let host_names = sorted(&host_names);
    let candidates = candidates(&cooked_names, &host_names);
    let mut joints = vec![None; candidates.len()];
    let mut is_taken = vec![false; host_names.len()];
    for &joint in cooked.order() {
        let parent = cooked.joints()[joint].parent.and_then(|parent| joints[parent]);
        let mut free = candidates[joint].iter().map(|candidate| candidate.1).filter(|&other| !is_taken[other]);
        joints[joint] = free.clone().find(|&other| host.joints()[other].parent == parent).or_else(|| free.next());
        joints[joint].into_iter().for_each(|other| is_taken[other] = true);
    }
    joints
}

fn components(from: &Conventions, to: &Conventions) -> [(usize, f32); 10] {
    let handedness = if from.left_handed == to.left_handed { 1.0 } else { -1.0 };
    let mut components = [(6, 1.0); 10];
    for (old, new) in from.axes().into_iter().zip(to.axes()) {
        let source = old.longest_axis();
        let target = new.longest_axis();
        let sign = old.to_array()[source] * new.to_array()[target];
        components[target] = (source, sign * from.unit / to.unit);
        components[3 + target] = (3 + source, sign * handedness);
        components[7 + target] = (7 + source, 1.0);
    }
    components
}

/// For each joint, its nearest ancestor that `is_shared`.
fn shared_ancestors(skeleton: &Skeleton, is_shared: &[bool]) -> Vec<Option<usize>> {
    let mut ancestors = vec![None; is_shared.len()];
    for &joint in skeleton.order() {
        let parent = skeleton.joints()[joint].parent;
        ancestors[joint] = parent.and_then(|parent| if is_shared[parent] { Some(parent) } else { ancestors[parent] });
    }
    ancestors
}

impl Correspondence {
    pub fn new(cooked: &Skeleton, from: &Conventions, host: &Skeleton, to: &Conventions) -> Self {
        let joints = match_joints(cooked, host);
        let [cooked_morphs, host_morphs] =
            [cooked, host].map(|all| all.morphs().iter().map(|m| m.name.as_str()).collect_vec());
        let host_morphs = sorted(&host_morphs);
        let mut taken = vec![0; host_morphs.len()];
        let next_of_name = |same: &[(&str, usize)]| {
            let count = &mut taken[same.first()?.1];
            *count += 1;
            Some(same.get(*count - 1)?.1)
        };
        let morphs = candidates(&cooked_morphs, &host_morphs).into_iter().map(next_of_name).collect_vec();
        let mut matched = Self {
            joints,
            morphs,
            components: components(from, to),
            rotations: Vec::new(),
            faults: Vec::new(),
            difference: 0.0,
        };
        matched.compare(cooked, host, 1e-3 / to.unit);
        matched
    }

    /// Either skeleton may have joints that the other lacks, even above those that they share, as long as each shared one
    /// rests in the same local place. `slack` is a length too small to matter.
    fn compare(&mut self, cooked: &Skeleton, host: &Skeleton, slack: f32) {
        let mut is_shared = vec![false; host.joints().len()];
        self.joints.iter().flatten().for_each(|&joint| is_shared[joint] = true);
        let host_ancestors = shared_ancestors(host, &is_shared);
        let ancestors = shared_ancestors(cooked, &self.joints.iter().map(Option::is_some).collect_vec());
        let mut carries_shared = vec![false; self.joints.len()];
        let mut total_length = slack;
        for &index in cooked.order().iter().rev() {
            let joint = &cooked.joints()[index];
            let name = &joint.name;
            if let Some(parent) = joint.parent {
                carries_shared[parent] |= carries_shared[index] || self.joints[index].is_some();
            }
            let Some(own) = self.joints[index] else {
                self.faults.extend(carries_shared[index].then(|| (index, format!("the skeleton lacks `{name}`"))));
                continue;
            };
            let rest = Transform(self.components.map(|(source, factor)| joint.rest.0[source] * factor));
            let own_joint = &host.joints()[own];
            let length = V3::from(rest.translation()).length();
            let distance = V3::from(rest.translation() - own_joint.rest.translation()).length();
            let rotation = Q::from(rest.rotation()).normalized();
            let turn = (rotation * Q::from(own_joint.rest.rotation()).normalized().conjugate()).vector().length();
            let is_scaled =
                V3::from(rest.scale() - own_joint.rest.scale()).length() > 0.01 * V3::from(rest.scale()).length();
            let has_same_parent = joint.parent == ancestors[index] && own_joint.parent == host_ancestors[own];
            if ancestors[index].and_then(|above| self.joints[above]) != host_ancestors[own] {
                self.faults.push((index, format!("the skeleton has `{name}` under another parent")));
            } else if !has_same_parent && (turn > 0.04 || is_scaled || distance > 0.1 * length + slack) {
                self.faults
                    .push((index, format!("the skeleton has `{name}` under other joints, and with another rest pose")));
            }
            self.rotations.extend((has_same_parent && turn > 1e-5).then(|| (own, rotation.into())));
            self.difference += distance;
            total_length += length;
        }
        self.difference /= total_length;
    }
}
