//! Finds the channels in which no clip can ever show, so that clips need not store them.
//!
//! A stage that writes over an earlier stage's pose does not count, since the host or a level of detail can turn it off.

use foldhash::HashSet;
use kinerig_anim::{CollectVec, TrackTarget};

use super::binder::Binder;
use super::schedule::{Channel, Plan, Quantity};
use crate::document::model_names;

impl Binder<'_> {
    pub(super) fn overwritten_channels(&self, plans: &[Plan]) -> Vec<TrackTarget> {
        let stages = &self.outline.stages;
        let trees = (0..stages.len()).filter(|&stage| stages[stage].has_tree).collect_vec();
        let Some(&last_tree) = trees.last() else { return Vec::new() };
        let replaced = if trees.len() == 1 { self.replaced_in(last_tree, plans) } else { HashSet::default() };
        let is_measured = self.measured_joints();
        let mut overwritten = Vec::new();
        for (&channel, &[first_writer, _]) in &self.driven {
            let (target, joint) = match channel {
                Channel::Translation(joint) => (TrackTarget::Translation(joint), Some(joint)),
                Channel::Rotation(joint) => (TrackTarget::Rotation(joint), Some(joint)),
                Channel::Scale(joint) => (TrackTarget::Scale(joint), Some(joint)),
                Channel::Morph(morph) => (TrackTarget::Morph(morph), None),
            };
            // A declared helper's driven channels go back to rest after each tree, whether their stage runs or not.
            let is_helper = joint.is_some_and(|joint| self.bound_skeleton.bones[joint].is_declared);
            let is_hidden = (is_helper && last_tree <= first_writer) || replaced.contains(&channel);
            if is_hidden && joint.is_none_or(|joint| is_measured.get(joint) == Some(&false)) {
                overwritten.push(target);
            }
        }
        overwritten
    }

    /// The channels that a stage writes and never reads. There are none if the stage blends.
    fn replaced_in(&self, stage: usize, plans: &[Plan]) -> HashSet<Channel> {
        let outline = &self.outline.stages[stage];
        if outline.part_with("weight").or(outline.part_with("lod")).is_some() {
            return HashSet::default();
        }
        let mut replaced = HashSet::default();
        let mut pending = Vec::new();
        for &operator in &outline.operators {
            let Plan { reads, writes, .. } = &plans[operator];
            let item = self.outline.operators[operator].item;
            let mut reads = reads.clone();
            // A target reads its channel once to blend from it, which at full weight leaves nothing of it.
            if item.descriptor.name.starts_with("target-") && !item.has("weight") && !item.has("mode") {
                for &channel in writes {
                    if let Some(own) = reads.iter().position(|&read| read == Quantity::Local(channel)) {
                        reads.swap_remove(own);
                    }
                }
            }
            replaced.extend(writes);
            pending.append(&mut reads);
        }
        let mut read = HashSet::default();
        while let Some(quantity) = pending.pop().filter(|_| !replaced.is_empty()) {
            if let Quantity::Local(channel) = quantity {
                replaced.remove(&channel);
            } else if read.insert(quantity) {
                pending.extend(quantity.parts(&self.bound_skeleton));
            }
        }
        replaced
    }

    /// For each of the host's joints, whether pose operators may look at it in a clip: at the feet, to keep loops in
    /// step, or at a joint that they name.
    fn measured_joints(&self) -> Vec<bool> {
        let host = self.bound_skeleton.host;
        let mut joints = self.bound_skeleton.body.legs.iter().map(|leg| leg.end).collect_vec();
        for operator in self.outline.operators.iter().filter(|operator| operator.is_pose()) {
            for (_, name) in model_names(operator.item.element, operator.item.descriptor) {
                joints.extend(host.find(name));
            }
        }
        let mut is_measured = vec![false; host.joints().len()];
        for joint in joints.into_iter().filter(|&joint| joint < host.joints().len()) {
            host.ancestry(joint).for_each(|above| is_measured[above] = true);
        }
        is_measured
    }
}
