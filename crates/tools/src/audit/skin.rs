//! Skin that the rig throws out from the body, or shrinks into it.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec4;
use kinerig_anim::{CollectVec, MapEach};
use kinerig_host::Character;
use kinerig_runtime::Driven;

use super::fault::{Comparison, Fault, Faults, Scene};
use super::pose::{Channel, Pose};
use super::report::{BrokenSkin, FindingKind, Size};
use super::shells::Shell;
use super::skin_sample::{Measure, Patch, Skinned, patches};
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
/// An operator is named if the fault is smaller by this share without it.
const BLAMED_SHARE: f32 = 0.3;

/// One probe at rest, and in one pose without and with what the rig does to the skin.
#[derive(Clone, Copy)]
struct Deformation {
    rest: Measure,
    plain: Measure,
    rigged: Measure,
}

impl Deformation {
    /// How far the rig has moved it, if that is a fault of this kind, and else 0.
    fn size(&self, kind: FindingKind) -> f32 {
        let Self { rest, plain, rigged } = self;
        if kind == FindingKind::SkinSpike {
            let edge = plain.edge.max(rest.edge);
            let clearance = plain.clearance.max(rest.clearance);
            let is_sharp = rigged.clearance > SPIKE_CLEARANCE * clearance || self.is_torn();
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

    fn is_torn(&self) -> bool {
        self.rigged.edge > SPIKE_STRETCH * self.plain.edge.max(self.rest.edge)
    }

    fn describe(&self, kind: FindingKind) -> String {
        let Self { rest, plain, rigged } = self;
        if kind == FindingKind::SkinSpike {
            let distance = rigged.clearance / plain.clearance.max(rest.clearance);
            let stretch = rigged.edge / plain.edge.max(rest.edge);
            format!("stands out to {distance:.1} times its distance from the bone, and stretches {stretch:.1} times")
        } else {
            format!("collapses to {:.0}% of its volume", 100.0 * (rigged.volume / rest.volume).max(0.0))
        }
    }
}

struct Worst<'a> {
    metres: f32,
    probe: usize,
    deformation: Deformation,
    character: Character,
    scene: Scene<'a>,
}

struct WatchedPatch {
    patch: Patch,
    at_rest: Vec<Measure>,
    /// Its channels' values when it was last measured.
    last: Vec<Vec4>,
}

pub(super) struct SkinCheck<'a> {
    subject: &'a Subject<'a>,
    patches: Vec<WatchedPatch>,
    shells: Vec<Shell<'a>>,
    /// Whether each operator's writes of a rotation, and then its other writes, deform the skin.
    deforming: Vec<[bool; 2]>,
    /// By kind and patch.
    worst: BTreeMap<(FindingKind, usize), Worst<'a>>,
    /// For each probe that has passed a threshold: its patch, its index, and whether it is torn.
    broken: Vec<(usize, usize, bool)>,
}

/// Whether an operator's writes of rotations, and then its others, shape the skin. One that poses the body stretches the
/// skin only as an animation would.
fn deforming(kind: &str) -> [bool; 2] {
    let poses = POSING.contains(&kind) || SIMULATING.contains(&kind) || kind == "eyes";
    [!poses, !poses || kind == "dynamics"]
}

impl<'a> SkinCheck<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let deforming = subject.rig.operators().iter().map(|operator| deforming(operator.kind)).collect_vec();
        let mut check = Self {
            subject,
            patches: Vec::new(),
            shells: Shell::all(subject),
            deforming,
            worst: BTreeMap::new(),
            broken: Vec::new(),
        };
        let channels = subject.rig.driven().iter().filter(|write| check.deforms(write)).map(Channel::of).collect();
        let skeleton = subject.skeleton();
        let rest = Skinned::new(subject, &Pose { locals: skeleton.rest_pose(), morphs: skeleton.rest_morphs() });
        let watched = |patch: Patch| WatchedPatch { at_rest: patch.measure(&rest), patch, last: Vec::new() };
        check.patches = patches(subject, &channels).into_iter().map(watched).collect_vec();
        check
    }

    pub fn is_idle(&self) -> bool {
        self.patches.is_empty()
    }

    fn deforms(&self, write: &Driven) -> bool {
        self.deforming[write.operator][usize::from(!Channel::of(write).is_rotation())] && self.subject.is_added(write)
    }

    fn threshold(&self, kind: FindingKind) -> f32 {
        let thresholds = self.subject.thresholds;
        if kind == FindingKind::SkinSpike { thresholds.skin_spike } else { thresholds.skin_collapse }
    }

    fn plain_pose(&self, character: &Character) -> Pose {
        Pose::without(character, |write| self.deforms(write))
    }

    pub fn observe(&mut self, character: &Character, scene: &dyn Fn() -> Scene<'a>) {
        for shell in &mut self.shells {
            shell.observe(self.subject, character, scene);
        }
        let mut changed = Vec::new();
        for (index, watched) in self.patches.iter_mut().enumerate() {
            let values = watched.patch.channels.iter().map(|own| own.read(character.local_pose(), character.morphs()));
            if !values.clone().eq(watched.last.iter().copied()) {
                watched.last = values.collect_vec();
                changed.push(index);
            }
        }
        if changed.is_empty() {
            return;
        }
        let poses =
            [self.plain_pose(character), Pose::of(character)].map_each(|pose| Skinned::new(self.subject, &pose));
        for index in changed {
            let watched = &self.patches[index];
            let [plain, rigged] = poses.each_ref().map_each(|pose| watched.patch.measure(pose));
            for kind in [FindingKind::SkinSpike, FindingKind::SkinCollapse] {
                let mut least = self.worst.get(&(kind, index)).map_or(self.threshold(kind), |worst| worst.metres);
                for (probe, &rest) in watched.at_rest.iter().enumerate() {
                    let deformation = Deformation { rest, plain: plain[probe], rigged: rigged[probe] };
                    let metres = deformation.size(kind);
                    if metres > self.threshold(kind) {
                        let broken = (index, probe, kind == FindingKind::SkinSpike && deformation.is_torn());
                        if !self.broken.contains(&broken) {
                            self.broken.push(broken);
                        }
                    }
                    if metres > least {
                        least = metres;
                        let worst = Worst { metres, probe, deformation, character: character.clone(), scene: scene() };
                        self.worst.insert((kind, index), worst);
                    }
                }
            }
        }
    }

    /// The operators without which a fault would be much smaller, from the one that matters most.
    fn blame(&self, kind: FindingKind, patch: &Patch, worst: &Worst<'_>) -> Vec<usize> {
        let subject = self.subject;
        let writes = subject.rig.driven().iter().filter(|write| patch.channels.contains(&Channel::of(write)));
        let writers: BTreeSet<usize> = writes.filter(|write| self.deforms(write)).map(|own| own.operator).collect();
        let effect = |&operator: &usize| {
            let pose = Pose::without(&worst.character, |write| write.operator == operator);
            let without = patch.measure(&Skinned::new(subject, &pose))[worst.probe];
            let relief = worst.metres - Deformation { rigged: without, ..worst.deformation }.size(kind);
            (
                operator,
                relief > BLAMED_SHARE * worst.metres,
                without.position.distance(worst.deformation.rigged.position),
            )
        };
        let mut effects: Vec<(usize, bool, f32)> = writers.iter().map(effect).collect_vec();
        // If no operator causes it alone, all that move the vertex do together.
        let has_single_cause = effects.iter().any(|(_, relieves, _)| *relieves);
        effects.retain(|&(_, relieves, distance)| if has_single_cause { relieves } else { distance > 0.0 });
        tiny_sort::stable::sort_by(&mut effects, |a, b| b.2.total_cmp(&a.2));
        subject.with_upstream(effects.into_iter().map(|(operator, ..)| operator).collect_vec())
    }

    pub fn finish(mut self, faults: &mut Faults<'a>) {
        let subject = self.subject;
        for shell in &mut self.shells {
            shell.finish(subject, faults);
        }
        for (index, probe, is_torn) in std::mem::take(&mut self.broken) {
            let rest = self.patches[index].at_rest[probe];
            let unit = subject.model.unit;
            faults.broken_skin.push(BrokenSkin { position: rest.position / unit, edge: rest.edge / unit, is_torn });
        }
        for ((kind, index), worst) in std::mem::take(&mut self.worst) {
            let patch = &self.patches[index].patch;
            let joint = patch.probes[worst.probe].joint;
            let poses = [self.plain_pose(&worst.character), Pose::of(&worst.character)];
            faults.add(Fault {
                kind,
                size: Size::length(worst.metres),
                severity: worst.metres / self.threshold(kind),
                message: format!("the skin at `{}` {}", subject.joint_name(joint), worst.deformation.describe(kind)),
                culprits: subject.culprits(&self.blame(kind, patch, &worst)),
                stage: None,
                comparison: Comparison::of_rig(poses, worst.character.root(), Some(joint)),
                scene: worst.scene,
            });
        }
    }
}
