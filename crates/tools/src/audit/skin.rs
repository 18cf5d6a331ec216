//! Skin that the rig throws out from the body, or shrinks into it.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec4;
use kinerig_host::Character;
use kinerig_runtime::Driven;

use super::extent::ancestry;
use super::fault::{Comparison, Fault, Faults, Scene};
use super::pose::{Channel, Pose};
use super::report::{FindingKind, Size};
use super::skin_sample::{Measure, SkinSample};
use super::subject::{POSING, SIMULATING, Subject};

/// Skin that moves out is a spike only if an edge grows by this factor. Otherwise it is carried whole, as a skirt is.
const MIN_STRETCH: f32 = 1.3;
/// It must also get this many times as far from the bones, or stretch this much. A broad swelling of the trunk is none.
const SPIKE_CLEARANCE: f32 = 1.6;
const SPIKE_STRETCH: f32 = 2.5;
/// An edge that grows by this factor is a spike wherever it goes.
const TORN_STRETCH: f32 = 4.0;
/// Skin has collapsed if it keeps less than these shares of both its distance from the bone and its volume…
const COLLAPSED_RADIUS: f32 = 0.65;
const COLLAPSED_VOLUME: f32 = 0.5;
/// …or less than this share of its volume alone.
const FLATTENED_VOLUME: f32 = 0.1;

struct Worst<'a> {
    metres: f32,
    probe: usize,
    character: Character,
    scene: Scene<'a>,
}

pub(super) struct SkinCheck<'a> {
    subject: &'a Subject<'a>,
    channels: BTreeSet<Channel>,
    sample: SkinSample<'a>,
    at_rest: Vec<Measure>,
    /// The channels' values in the last pose that was measured.
    last: Vec<Vec4>,
    worst: BTreeMap<(FindingKind, Channel), Worst<'a>>,
}

/// Whether a write shapes the skin. One that poses the body stretches it only as an animation would.
fn deforms(subject: &Subject<'_>, write: &Driven) -> bool {
    let kind = subject.operator(write.operator).kind;
    let is_stretch = kind == "dynamics" && !Channel::of(write).is_rotation();
    subject.is_added(write) && (is_stretch || !(POSING.contains(&kind) || SIMULATING.contains(&kind) || kind == "eyes"))
}

impl<'a> SkinCheck<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let channels = subject.rig.driven().iter().filter(|write| deforms(subject, write)).map(Channel::of).collect();
        let sample = SkinSample::new(subject, &channels);
        let skeleton = subject.skeleton();
        let at_rest = sample.measure(&Pose { locals: skeleton.rest_pose(), morphs: skeleton.rest_morphs() });
        let owners: BTreeSet<Option<usize>> = sample.probes.iter().map(|probe| probe.owner.joint()).collect();
        let channels = channels.into_iter().filter(|channel| owners.contains(&channel.joint())).collect();
        Self { subject, channels, sample, at_rest, last: Vec::new(), worst: BTreeMap::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.sample.probes.is_empty()
    }

    /// How far the rig has moved a probe, if that is a fault of this kind, and else 0.
    fn size(&self, kind: FindingKind, probe: usize, plain: &Measure, rigged: &Measure) -> f32 {
        let rest = &self.at_rest[probe];
        if kind == FindingKind::SkinSpike {
            let edge = plain.edge.max(rest.edge);
            let clearance = plain.clearance.max(rest.clearance);
            let is_sharp = rigged.clearance > SPIKE_CLEARANCE * clearance || rigged.edge > SPIKE_STRETCH * edge;
            let outward = if is_sharp && rigged.edge > MIN_STRETCH * edge { rigged.clearance - clearance } else { 0.0 };
            return outward.max(if rigged.edge > TORN_STRETCH * edge { rigged.edge - edge } else { 0.0 }).min(1e15);
        }
        let radius = plain.radius.min(rest.radius);
        let volume = rigged.volume / rest.volume / (plain.volume / rest.volume).clamp(0.05, 1.0);
        if volume < FLATTENED_VOLUME && rigged.volume / rest.volume < 0.5 * plain.volume / rest.volume {
            rigged.position.distance(plain.position).min(1e15)
        } else if volume < COLLAPSED_VOLUME && rigged.radius < COLLAPSED_RADIUS * radius {
            radius - rigged.radius
        } else {
            0.0
        }
    }

    fn threshold(&self, kind: FindingKind) -> f32 {
        let thresholds = self.subject.thresholds;
        if kind == FindingKind::SkinSpike { thresholds.skin_spike } else { thresholds.skin_collapse }
    }

    fn plain_pose(&self, character: &Character) -> Pose {
        Pose::without(character, |write| deforms(self.subject, write))
    }

    pub fn observe(&mut self, character: &Character, scene: &dyn Fn() -> Scene<'a>) {
        let values = self.channels.iter().map(|channel| channel.read(character.local_pose(), character.morphs()));
        let values: Vec<Vec4> = values.collect();
        if values == self.last {
            return;
        }
        self.last = values;
        let plain = self.sample.measure(&self.plain_pose(character));
        let rigged = self.sample.measure(&Pose::of(character));
        for kind in [FindingKind::SkinSpike, FindingKind::SkinCollapse] {
            let threshold = self.threshold(kind);
            for probe in 0..plain.len() {
                let metres = self.size(kind, probe, &plain[probe], &rigged[probe]);
                let key = (kind, self.sample.probes[probe].owner);
                if metres > threshold && self.worst.get(&key).is_none_or(|worst| metres > worst.metres) {
                    self.worst.insert(key, Worst { metres, probe, character: character.clone(), scene: scene() });
                }
            }
        }
    }

    /// The operators without which a fault would be much smaller, from the one that matters most.
    fn blame(&self, kind: FindingKind, worst: &Worst<'_>, plain: &Pose) -> Vec<usize> {
        let subject = self.subject;
        let probe = &self.sample.probes[worst.probe];
        let plain = self.sample.measure(plain)[worst.probe];
        let writes = subject.rig.driven().iter().filter(|write| self.channels.contains(&Channel::of(write)));
        let writers: BTreeSet<usize> = writes.filter(|write| deforms(subject, write)).map(|own| own.operator).collect();
        let rigged = self.sample.measure(&Pose::of(&worst.character))[worst.probe];
        let effect = |operator: usize| {
            let pose = Pose::without(&worst.character, |write| write.operator == operator);
            let without = self.sample.measure(&pose)[worst.probe];
            let relief = worst.metres - self.size(kind, worst.probe, &plain, &without);
            // Either of two operators may bring it under the threshold, and then the one that moves it more is likelier.
            (relief > 0.3 * worst.metres).then(|| (relief + without.position.distance(rigged.position), operator))
        };
        let mut effects: Vec<(f32, usize)> = writers.iter().filter_map(|&operator| effect(operator)).collect();
        effects.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut operators: Vec<usize> = effects.into_iter().map(|(_, operator)| operator).collect();
        if operators.is_empty() {
            let joints = probe.owner.joint().into_iter().flat_map(|joint| ancestry(subject.skeleton(), joint));
            let channels = joints.flat_map(Channel::of_joint).chain([probe.owner]);
            operators.extend(channels.flat_map(|channel| subject.writers(channel)).filter(|own| writers.contains(own)));
        }
        subject.with_upstream(operators)
    }

    fn describe(&self, kind: FindingKind, worst: &Worst<'_>, plain: &Pose) -> String {
        let rest = self.at_rest[worst.probe];
        let plain = self.sample.measure(plain)[worst.probe];
        let rigged = self.sample.measure(&Pose::of(&worst.character))[worst.probe];
        if kind == FindingKind::SkinSpike {
            let distance = rigged.clearance / plain.clearance.max(rest.clearance);
            let stretch = rigged.edge / plain.edge.max(rest.edge);
            format!("stands out to {distance:.1} times its distance from the bone, and stretches {stretch:.1} times")
        } else {
            format!("collapses to {:.0}% of its volume", 100.0 * (rigged.volume / rest.volume).max(0.0))
        }
    }

    pub fn finish(mut self, faults: &mut Faults<'a>) {
        let subject = self.subject;
        for ((kind, _), worst) in std::mem::take(&mut self.worst) {
            let plain = self.plain_pose(&worst.character);
            let joint = self.sample.probes[worst.probe].joint;
            let what = self.describe(kind, &worst, &plain);
            faults.add(Fault {
                kind,
                size: Size::length(worst.metres),
                severity: worst.metres / self.threshold(kind),
                message: format!("the skin at `{}` {what}", subject.joint_name(joint)),
                culprits: subject.culprits(&self.blame(kind, &worst, &plain)),
                stage: None,
                comparison: Comparison::of_rig(
                    [plain, Pose::of(&worst.character)],
                    worst.character.root(),
                    Some(joint),
                ),
                scene: worst.scene,
            });
        }
    }
}
