//! How far each joint of a body can turn.

use glam::{Affine3A, Quat, Vec3};
use kinerig_math::Q;

use super::description::{Body, BodyKind};
use super::limb::Limb;
use crate::clip::{Clip, TrackTarget};
use crate::collect::{CollectVec, MapEach};
use crate::portable;
use crate::side::Side;
use crate::skeleton::Skeleton;

/// The range of a joint that is no known part of a human body, in degrees each way.
const UNKNOWN_RANGE: f32 = 120.0;
/// No swing from the rest pose is larger, since at 180° the roll has no meaning.
const MAX_SWING: f32 = 160.0;

/// A joint's rotations from rest, as two swings of its bone and a twist about it, in radians.
#[derive(Clone, Debug)]
pub struct JointRange {
    /// The axes of the three, in the joint's own space.
    pub axes: [Vec3; 3],
    pub low: Vec3,
    pub high: Vec3,
    /// The anatomical position, from which a known joint's limits count.
    pub neutral: Vec3,
}

pub fn from_rotation_vector(vector: Vec3) -> Quat {
    Q::from_expmap(vector.into()).into()
}

impl JointRange {
    /// The part of a point within `low` and `high` that the joint can do: both swings at once go no further than one.
    pub fn reachable(&self, point: Vec3) -> Vec3 {
        let limit = |axis: usize| if point[axis] < 0.0 { -self.low[axis] } else { self.high[axis] };
        point.truncate().clamp_length_max(limit(0).max(limit(1))).extend(point.z)
    }

    pub fn rotation(&self, point: Vec3) -> Quat {
        let point = self.reachable(point);
        let swing = self.axes[0] * point.x + self.axes[1] * point.y;
        from_rotation_vector(swing) * from_rotation_vector(self.axes[2] * point.z)
    }
}

/// The ranges of a body's joints.
pub struct Anatomy<'a> {
    skeleton: &'a Skeleton,
    /// How many of its joints are the model's own.
    own_joints: usize,
    body: &'a Body,
    /// Each joint's model-space matrix.
    rest: Vec<Affine3A>,
    known: Vec<Option<JointRange>>,
}

/// A swing in degrees: its direction in model space, how far against that it goes, and how far along it.
type Swing = (Vec3, f32, f32);

impl<'a> Anatomy<'a> {
    /// `clips` show which way elbows and knees bend. They widen no range.
    pub fn new(skeleton: &'a Skeleton, own_joints: usize, body: &'a Body, clips: &[&Clip]) -> Self {
        let rest = skeleton.model_matrices(&skeleton.rest_pose());
        let mut anatomy = Self { skeleton, own_joints, body, rest, known: vec![None; skeleton.joints().len()] };
        if body.kind == BodyKind::Humanoid && body.stands_at_rest {
            anatomy.add_trunk();
            body.arms.iter().for_each(|arm| anatomy.add_arm(arm, clips));
            body.legs.iter().for_each(|leg| anatomy.add_leg(leg, clips));
            body.arms.iter().chain(&body.legs).for_each(|limb| anatomy.add_twist_joints(limb));
        }
        anatomy
    }

    pub fn is_known(&self, joint: usize) -> bool {
        self.known[joint].is_some()
    }

    pub fn range(&self, joint: usize) -> JointRange {
        self.known[joint].clone().unwrap_or_else(|| {
            let along = self.local(joint, self.bone(joint)).abs().max_position();
            let axes = [1, 2, 0].map_each(|offset| Vec3::AXES[(along + offset) % 3]);
            let most = Vec3::splat(UNKNOWN_RANGE.to_radians());
            JointRange { axes, low: -most, high: most, neutral: Vec3::ZERO }
        })
    }

    fn direction(&self, from: usize, to: usize) -> Option<Vec3> {
        let rest = &self.rest;
        Vec3::from(rest[to].translation - rest[from].translation).try_normalize()
    }

    /// The direction to a joint's first child, or else from its parent.
    fn bone(&self, joint: usize) -> Vec3 {
        let joints = &self.skeleton.joints()[..self.own_joints];
        let mut children = (0..joints.len()).filter(|&child| joints[child].parent == Some(joint));
        let from_parent = || self.direction(joints[joint].parent?, joint);
        children.find_map(|child| self.direction(joint, child)).or_else(from_parent).unwrap_or(Vec3::Y)
    }

    fn local(&self, joint: usize, direction: Vec3) -> Vec3 {
        portable::inverse(self.rest[joint]).transform_vector3(direction).normalize_or(Vec3::Y)
    }

    /// The limits count from `neutral`, which is where the bone points in the anatomical position.
    fn add(&mut self, joint: usize, bone: Vec3, neutral: Vec3, swings: [Swing; 2], twist: f32) {
        let first = swings[0].0.reject_from(neutral).normalize_or(neutral.any_orthonormal_vector());
        let across = neutral.cross(first);
        let directions = [first, across * across.dot(swings[1].0).signum()];
        let to_rest = portable::from_rotation_arc(neutral, bone);
        let rest_swing = Vec3::from(Q::from(to_rest).expmap()).cross(neutral);
        let own_bone = self.local(joint, bone);
        let most = Vec3::splat(twist);
        let mut range = JointRange { axes: [own_bone; 3], low: -most, high: most, neutral: Vec3::ZERO };
        for (axis, (direction, (_, against, along))) in directions.into_iter().zip(swings).enumerate() {
            let at_rest = rest_swing.dot(direction).to_degrees();
            range.axes[axis] =
                own_bone.cross(self.local(joint, portable::rotate(to_rest, direction))).normalize_or(Vec3::X);
            range.neutral[axis] = -at_rest.to_radians();
            range.low[axis] = (-against - at_rest).clamp(-MAX_SWING, 0.0);
            range.high[axis] = (along - at_rest).clamp(0.0, MAX_SWING);
        }
        range.low = range.low.map(f32::to_radians);
        range.high = range.high.map(f32::to_radians);
        self.known[joint] = Some(range);
    }

    /// A joint that swings alike in every direction from its rest pose.
    fn add_ball(&mut self, joint: usize, bone: Vec3, swing: f32, twist: f32) {
        let body = self.body;
        self.add(joint, bone, bone, [(body.forward, swing, swing), (body.left, swing, swing)], twist);
    }

    /// An elbow or a knee. It bends as the clips bend it, else as it is bent at rest, else towards `usual`.
    fn add_hinge(&mut self, limb: &Limb, usual: Vec3, twist: f32, clips: &[&Clip]) {
        let upper = self.direction(limb.upper, limb.lower).unwrap_or(Vec3::NEG_Y);
        let lower = self.direction(limb.lower, limb.end).unwrap_or(upper);
        let skeleton = self.skeleton;
        let rest = skeleton.joints()[limb.lower].rest.rotation();
        let own_bone = self.local(limb.lower, lower);
        let tracks = clips.iter().flat_map(|clip| &clip.tracks);
        let tracks = tracks.filter(|track| *track.target() == TrackTarget::Rotation(limb.lower));
        let keys = tracks.flat_map(|track| track.times().iter().map(|&time| Quat::from_vec4(track.sample(time))));
        let matrix = self.rest[limb.lower];
        let bent = keys.map(|key| {
            matrix.transform_vector3(portable::rotate(rest.conjugate() * key, own_bone)).normalize_or(lower)
        });
        let bends = bent.map(|bone| bone.reject_from_normalized(upper)).filter(|bend| bend.length() > 0.5);
        let at_rest = Some(lower.reject_from_normalized(upper)).filter(|bend| bend.length() > 0.3);
        let towards = bends.sum::<Vec3>().try_normalize().or(at_rest).unwrap_or(usual);
        self.add(limb.lower, lower, upper, [(towards, 5.0, 150.0), (upper.cross(towards), 10.0, 10.0)], twist);
    }

    fn outward(&self, limb: &Limb) -> Vec3 {
        if limb.side == Side::Left { self.body.left } else { -self.body.left }
    }

    fn add_trunk(&mut self) {
        let body = self.body;
        body.hips.into_iter().for_each(|hips| self.add_ball(hips, body.up, 60.0, 120.0));
        body.spine.iter().for_each(|&joint| self.add_ball(joint, body.up, 45.0, 45.0));
        body.neck.iter().for_each(|&joint| self.add_ball(joint, body.up, 50.0, 60.0));
        body.head.into_iter().for_each(|head| self.add_ball(head, body.up, 60.0, 80.0));
        body.jaw.into_iter().for_each(|jaw| self.add_ball(jaw, body.forward, 35.0, 10.0));
        body.eyes.into_iter().flatten().for_each(|eye| self.add_ball(eye, body.forward, 50.0, 10.0));
        for &joint in body.fingers.iter().flatten().flatten() {
            self.add_ball(joint, self.bone(joint), 100.0, 20.0);
        }
    }

    /// The joints that some skeletons have inside a limb, which take a part of its roll and hardly bend.
    fn add_twist_joints(&mut self, limb: &Limb) {
        let inside = self.skeleton.ancestry(limb.end).skip(1).take_while(|&joint| joint != limb.upper);
        for joint in inside.filter(|&joint| joint != limb.lower).collect_vec() {
            self.add_ball(joint, self.bone(joint), 5.0, 30.0);
        }
    }

    fn add_arm(&mut self, arm: &Limb, clips: &[&Clip]) {
        let body = self.body;
        let outward = self.outward(arm);
        if let Some(shoulder) = arm.shoulder {
            let bone = self.direction(shoulder, arm.upper).unwrap_or(outward);
            self.add(shoulder, bone, bone, [(body.forward, 30.0, 30.0), (body.up, 20.0, 45.0)], 30.0);
        }
        let bone = self.direction(arm.upper, arm.lower).unwrap_or(outward);
        self.add(arm.upper, bone, outward, [(body.forward, 60.0, 135.0), (body.up, 100.0, 90.0)], 100.0);
        self.add_hinge(arm, body.forward, 90.0, clips);
        // Many skeletons put the forearm's twist on the hand.
        self.add_ball(arm.end, self.direction(arm.lower, arm.end).unwrap_or(outward), 85.0, 110.0);
    }

    fn add_leg(&mut self, leg: &Limb, clips: &[&Clip]) {
        let body = self.body;
        let bone = self.direction(leg.upper, leg.lower).unwrap_or(-body.up);
        self.add(leg.upper, bone, -body.up, [(body.forward, 45.0, 130.0), (self.outward(leg), 35.0, 70.0)], 60.0);
        self.add_hinge(leg, -body.forward, 30.0, clips);
        let foot = leg.toes.and_then(|toes| self.direction(leg.end, toes)).unwrap_or(body.forward);
        self.add(leg.end, foot, foot, [(body.up, 60.0, 45.0), (body.left, 40.0, 40.0)], 40.0);
        if let Some(toes) = leg.toes {
            self.add(toes, body.forward, body.forward, [(body.up, 45.0, 80.0), (body.left, 15.0, 15.0)], 15.0);
        }
    }
}
