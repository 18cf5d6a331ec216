//! Pairing the parts of two bodies, and bringing their reference poses into line.
//!
//! A joint's alignment is the rotation, in body space, that lays the target's bone onto the source's.

use std::collections::HashMap;

use glam::{Quat, Vec3};

use super::links::{Link, Plan};
use super::matching::Matches;
use super::motion::{ModelPose, Motion, shortest_arc};
use super::stance::basis;
use super::standing_body::{ReferenceKind, StandingBody};
use super::{fingers, ground};
use crate::body::Limb;
use crate::collect::{CollectVec, MapEach};
use crate::portable;

pub(super) fn plan(from: &StandingBody, to: &StandingBody, motion: &Motion, matches: &Matches) -> Plan {
    let mut plan = Plan::new(to.local_reference());
    plan.axes_rotation = to.axes * from.axes.conjugate();
    let fingertips = [from, to].map_each(fingers::skin_directions);
    let mut aligner = Aligner { from, to, alignments: vec![None; plan.links.len()], fingertips, plan };
    aligner.align_trunk();
    for side in 0..2 {
        aligner.align_arm(side, motion);
        aligner.align_leg(side, motion);
    }
    aligner.align_other_joints(matches);
    let mut plan = aligner.plan;
    ground::place(from, to, &mut plan, motion);
    plan
}

struct Aligner<'a> {
    from: &'a StandingBody<'a>,
    to: &'a StandingBody<'a>,
    alignments: Vec<Option<Quat>>,
    /// What the source's and the target's skin shows of the last bones of their fingers.
    fingertips: [HashMap<usize, Vec3>; 2],
    plan: Plan,
}

/// The rotation between two frames, each given as a bone's direction and an axis across it.
fn rotation_between_frames(target: (Vec3, Vec3), source: (Vec3, Vec3)) -> Quat {
    basis(source.0, source.1) * basis(target.0, target.1).conjugate()
}

impl Aligner<'_> {
    fn link(&self, driver: usize, joint: usize, alignment: Quat) -> Link {
        Link::new(
            driver,
            self.from.reference.rotations[driver].conjugate() * alignment * self.to.reference.rotations[joint],
        )
    }

    fn pair(&mut self, driver: impl Into<Option<usize>>, joint: impl Into<Option<usize>>, alignment: Quat) {
        if let (Some(driver), Some(joint)) = (driver.into(), joint.into()) {
            self.plan.links[joint] = Some(self.link(driver, joint, alignment));
            self.alignments[joint] = Some(alignment);
        }
    }

    fn either_reference_is(&self, kind: ReferenceKind) -> bool {
        self.from.reference_kind == kind || self.to.reference_kind == kind
    }

    /// Rigs place the spine's joints differently, so two standing trunks count as alike, whatever their curves.
    /// Only a mean of frames needs its lean taken out.
    fn align_trunk(&mut self) {
        let from = &self.from.parts;
        let to = &self.to.parts;
        let lean = match self.either_reference_is(ReferenceKind::Upright) {
            true => shortest_arc(to.trunk_direction(&self.to.reference), from.trunk_direction(&self.from.reference)),
            false => Quat::IDENTITY,
        };
        self.pair(from.pelvis, to.root, lean);
        let spine_end = |body: &StandingBody| body.parts.neck.first().copied().or(body.parts.head);
        let ends = [spine_end(self.from), spine_end(self.to)];
        self.align_chain([&from.spine, &to.spine], ends, [from.pelvis, from.chest()], lean);
        self.pair(from.chest(), to.spine.last().copied(), lean);
        let head = from.head.or(from.neck.last().copied()).unwrap_or(from.chest());
        self.align_chain([&from.neck, &to.neck], [from.head, to.head], [from.chest(), head], Quat::IDENTITY);
        self.pair(from.head, to.head, Quat::IDENTITY);
        let [source, target] = [self.from, self.to].map_each(|body| &body.subject.body);
        self.pair(source.jaw, target.jaw, Quat::IDENTITY);
        source.eyes.into_iter().zip(target.eyes).for_each(|(driver, joint)| self.pair(driver, joint, Quat::IDENTITY));
        for side in 0..2 {
            self.pair(from.arms[side].shoulder, to.arms[side].shoulder, lean);
        }
    }

    /// Gives each bone of the target's chain the source's rotation at the same fraction of the chain's length.
    /// `ends` are the joints where the chains stop, and `bounds` the source's joints before and after its chain.
    fn align_chain(&mut self, chains: [&[usize]; 2], ends: [Option<usize>; 2], bounds: [usize; 2], alignment: Quat) {
        let mut knots = vec![(0.0, bounds[0])];
        knots.extend(midpoints(&self.from.reference, chains[0], ends[0]));
        knots.push((1.0, bounds[1]));
        for (fraction, joint) in midpoints(&self.to.reference, chains[1], ends[1]) {
            let next = knots.partition_point(|&(at, _)| at <= fraction).clamp(1, knots.len() - 1);
            let (start, before) = knots[next - 1];
            let (end, after) = knots[next];
            let blend = if end > start { (fraction - start) / (end - start) } else { 0.0 };
            self.pair(before, joint, alignment);
            self.plan.links[joint] =
                Some(self.link(before, joint, alignment).blend_with(self.link(after, joint, alignment), blend));
        }
    }

    /// Lines up both bones of a limb by their directions and their hinge. Returns the source's and the target's hinges.
    fn align_limb(&mut self, limbs: [Limb; 2], folds_towards: Vec3, motion: &Motion) -> [Hinge; 2] {
        let [from, to] = limbs;
        let hinges =
            [Hinge::new(self.from, from, folds_towards, &motion.frames), Hinge::new(self.to, to, folds_towards, &[])];
        for [(driver, driver_next), (joint, next)] in
            [[(from.upper, from.lower), (to.upper, to.lower)], [(from.lower, from.end), (to.lower, to.end)]]
        {
            let source = (self.from.reference.direction(driver, driver_next), hinges[0].axis);
            self.pair(
                driver,
                joint,
                rotation_between_frames((self.to.reference.direction(joint, next), hinges[1].axis), source),
            );
        }
        hinges
    }

    fn align_arm(&mut self, side: usize, motion: &Motion) {
        let from = self.from;
        let to = self.to;
        let hinges = self.align_limb([from.parts.arms[side], to.parts.arms[side]], Vec3::Z, motion);
        let across = match (knuckle_line(from, side), knuckle_line(to, side)) {
            (Some(source), Some(target)) => [source, target],
            _ => hinges.map_each(|hinge| hinge.hand_axis),
        };
        let hand =
            rotation_between_frames((hand_direction(to, side), across[1]), (hand_direction(from, side), across[0]));
        self.pair(from.parts.arms[side].end, to.parts.arms[side].end, hand);

        // A finger of one joint stands for the whole hand's grip, and is rarely captured.
        let fingers =
            from.parts.fingers[side].iter().zip(&to.parts.fingers[side]).filter(|(drivers, _)| drivers.len() > 1);
        for (drivers, joints) in fingers {
            let source = fingers::directions(from, drivers, &self.fingertips[0]);
            let target = fingers::directions(to, joints, &self.fingertips[1]);
            let mut alignment = hand;
            for (segment, (&joint, &direction)) in joints.iter().zip(&target).enumerate() {
                // A joint that the source lacks goes straight on from its last one.
                let segment = segment.min(drivers.len() - 1);
                alignment = shortest_arc(portable::rotate(alignment, direction).normalize_or_zero(), source[segment])
                    * alignment;
                self.pair(drivers[segment], joint, alignment);
            }
        }
    }

    /// Feet differ in shape, so they are lined up by their soles rather than by their bones.
    fn align_leg(&mut self, side: usize, motion: &Motion) {
        let from = self.from;
        let to = self.to;
        let hinges = self.align_limb([from.parts.legs[side], to.parts.legs[side]], Vec3::NEG_Z, motion);
        let foot = match (from.foot_direction(side), to.foot_direction(side)) {
            (Some(source), Some(target)) if self.either_reference_is(ReferenceKind::NotUpright) => {
                rotation_between_frames((target, hinges[1].axis), (source, hinges[0].axis))
            }
            _ => rotation_between_frames(to.sole(side), from.sole(side)),
        };
        self.pair(from.parts.legs[side].end, to.parts.legs[side].end, foot);
        self.pair(from.parts.toes[side], to.parts.toes[side], foot);
    }

    /// Pairs from the map, and by name for eyes, hair and the like, each aligned as its parent is.
    fn align_other_joints(&mut self, matches: &Matches) {
        let tree = &self.to.tree;
        let mut drives = vec![false; self.from.skeleton.joints().len()];
        self.plan.links.iter().flatten().flat_map(Link::drivers).for_each(|driver| drives[driver] = true);
        // Turning a joint above a body part would move that part.
        let mut in_body: Vec<bool> = self.plan.links.iter().map(Option::is_some).collect_vec();
        for &joint in tree.order().iter().rev() {
            tree.parent(joint).into_iter().for_each(|parent| in_body[parent] |= in_body[joint]);
        }
        let mut drivers = vec![None; in_body.len()];
        for (driver, joint) in matches.pairs(self.to.skeleton) {
            let agrees = self.plan.links[joint].is_some_and(|link| link.drivers() == [driver; 2]);
            let is_free = !in_body[joint] && !drives[driver];
            drivers[joint] = (is_free || (matches.mapped[joint].is_some() && !agrees)).then_some(driver);
        }
        for &joint in tree.order() {
            let alignment = self.alignments[joint].or_else(|| self.alignments[tree.parent(joint)?]);
            self.alignments[joint] = alignment;
            // Nodes outside the body, such as meshes and controls, stay as they are unless mapped.
            if alignment.is_some() || matches.mapped[joint].is_some() {
                self.pair(drivers[joint], joint, alignment.unwrap_or(Quat::IDENTITY));
            }
        }
    }
}

/// For each joint of a chain that stops at `end`, the fraction of the chain's length at the middle of its bone.
fn midpoints(pose: &ModelPose, chain: &[usize], end: Option<usize>) -> Vec<(f32, usize)> {
    let nexts = chain.iter().skip(1).copied().chain(end.or(chain.last().copied()));
    let lengths: Vec<f32> =
        chain.iter().zip(nexts).map(|(&a, b)| pose.positions[a].distance(pose.positions[b])).collect_vec();
    let total = lengths.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    let fractions = lengths.iter().scan(0.0, |passed, length| {
        *passed += length;
        Some((*passed - length / 2.0) / total)
    });
    fractions.zip(chain.iter().copied()).collect_vec()
}

/// The axis that an elbow or a knee folds about, in the reference pose.
#[derive(Clone, Copy)]
struct Hinge {
    axis: Vec3,
    /// The axis to align the hand by: a rest pose has its palms set by convention, however the elbow folds.
    hand_axis: Vec3,
}

impl Hinge {
    fn new(body: &StandingBody, limb: Limb, folds_towards: Vec3, frames: &[ModelPose]) -> Self {
        /// The sine of the least bend that shows its axis, 20°.
        const CLEAR_BEND: f32 = 0.34;
        /// The cosine of 15°. Nearer than this, the difference is the performer's and not the rig's.
        const CONVENTIONAL: f32 = 0.966;
        let fold =
            |pose: &ModelPose| pose.direction(limb.upper, limb.lower).cross(pose.direction(limb.lower, limb.end));
        let reference = &body.reference;
        let posed = match fold(reference) {
            bent if bent.length() > CLEAR_BEND => bent.normalize(),
            _ => reference.direction(limb.upper, limb.lower).cross(folds_towards).normalize_or(Vec3::X),
        };
        let folds = frames.iter().map(|frame| portable::rotate(frame.rotations[limb.upper].conjugate(), fold(frame)));
        let seen: Vec3 = folds.filter(|fold| fold.length() > CLEAR_BEND).map(|fold| fold * fold.length()).sum();
        match portable::rotate(reference.rotations[limb.upper], seen).try_normalize() {
            Some(axis) if body.reference_kind != ReferenceKind::Rest => Self { axis, hand_axis: axis },
            Some(axis) if axis.dot(posed) < CONVENTIONAL => Self { axis, hand_axis: posed },
            _ => Self { axis: posed, hand_axis: posed },
        }
    }
}

/// From the little finger's knuckle to the index finger's.
fn knuckle_line(body: &StandingBody, side: usize) -> Option<Vec3> {
    let [_, index, _, _, little] = &body.parts.fingers[side];
    body.reference.direction(*little.first()?, *index.first()?).try_normalize()
}

fn hand_direction(body: &StandingBody, side: usize) -> Vec3 {
    let arm = body.parts.arms[side];
    let ahead = body.parts.fingers[side][2].first().copied().or_else(|| body.tree.only_child(arm.end));
    let forearm = body.reference.direction(arm.lower, arm.end);
    // A lone child may also be a socket beside the palm.
    ahead.map(|joint| body.reference.direction(arm.end, joint)).filter(|own| own.dot(forearm) > 0.7).unwrap_or(forearm)
}
