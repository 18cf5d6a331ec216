//! The parts of a body that may touch the floor.

use glam::Vec3;

use super::motion::ModelPose;
use super::standing_body::{ReferenceKind, StandingBody};
use crate::collect::{CollectVec, MapEach};
use crate::portable;

// In leg lengths, for a typical body.
const KNEE_RADIUS: f32 = 0.06;
const TRUNK_RADIUS: f32 = 0.11;
const ANKLE_TO_BALL: f32 = 0.16;
const SOLE_TO_LOWEST_JOINT: f32 = 0.02;

/// A point that moves with a joint.
type Point = (usize, Vec3);

pub(super) struct ContactPoints {
    up: Vec3,
    /// Points of each sole, as offsets along their joints' axes.
    soles: [Vec<Point>; 2],
    /// Knees, hips and chest, which bear a body that kneels or lies: a joint, and a radius around it.
    spheres: Vec<(usize, f32)>,
    /// From the ankle to the farthest point of the sole, in leg lengths.
    pub foot_length: f32,
    /// Whether the rest pose stands on a floor at height zero.
    pub rests_on_floor: bool,
}

impl ContactPoints {
    pub fn new(body: &StandingBody) -> Self {
        let pose = &body.reference;
        let length = body.leg_length();
        let lowest_joint = |side: usize| pose.positions[body.parts.legs[side].end].y - drop_below_ankle(body, side);
        let rests_on_floor = body.reference_kind == ReferenceKind::Rest
            && (0..2).all(|side| (-0.05..0.4).contains(&(lowest_joint(side) / length)));
        let in_own_axes = |(joint, point): Point| {
            (joint, portable::rotate(pose.rotations[joint].conjugate(), point - pose.positions[joint]))
        };
        let soles = [0, 1].map_each(|side| {
            let points = skinned_sole(body, side).unwrap_or_else(|| estimated_sole(body, side, rests_on_floor));
            points.into_iter().map(in_own_axes).collect_vec()
        });
        let [left, _]: &[Vec<Point>; 2] = &soles;
        let ankle = pose.positions[body.parts.legs[0].end];
        let reach = |&(joint, offset): &Point| {
            ankle.distance(pose.positions[joint] + portable::rotate(pose.rotations[joint], offset))
        };
        let foot_length = left.iter().map(reach).fold(0.0, f32::max) / length;
        let legs = body.parts.legs.iter().flat_map(|leg| [(leg.lower, KNEE_RADIUS), (leg.upper, TRUNK_RADIUS)]);
        let spheres = legs.chain([(body.parts.chest(), TRUNK_RADIUS)]).map(|(joint, radius)| (joint, radius * length));
        Self { up: body.up(), soles, spheres: spheres.collect_vec(), foot_length, rests_on_floor }
    }

    pub fn heights(&self, pose: &ModelPose) -> Heights {
        let height = |&(joint, offset): &Point| {
            (pose.positions[joint] + portable::rotate(pose.rotations[joint], offset)).dot(self.up)
        };
        let spheres = self.spheres.iter().map(|&(joint, radius)| pose.positions[joint].dot(self.up) - radius);
        Heights {
            soles: self.soles.each_ref().map_each(|sole| sole.iter().map(height).fold(f32::INFINITY, f32::min)),
            others: spheres.fold(f32::INFINITY, f32::min),
        }
    }
}

/// How high a pose has the lowest point of each sole, and of the rest of the body.
#[derive(Clone, Copy)]
pub(super) struct Heights {
    pub soles: [f32; 2],
    pub others: f32,
}

impl Heights {
    pub fn lowest(&self) -> f32 {
        self.others.min(self.soles[0]).min(self.soles[1])
    }
}

/// How much nearer to the sole than the ankle the foot's lowest joint is.
fn drop_below_ankle(body: &StandingBody, side: usize) -> f32 {
    let ankle = body.parts.legs[side].end;
    let (normal, _) = body.sole(side);
    let drop = |joint: usize| (body.reference.positions[ankle] - body.reference.positions[joint]).dot(normal);
    body.parts.toes[side].into_iter().chain(body.tip(ankle)).map(drop).fold(0.0, f32::max)
}

/// The heel, ball and tip in body space, from the joints alone.
fn estimated_sole(body: &StandingBody, side: usize, rests_on_floor: bool) -> Vec<Point> {
    // How far ahead of the ankle the sole ends, with the ball at 1.
    const HEEL: f32 = -0.35;
    const TIP: f32 = 1.45;
    let foot = body.parts.legs[side].end;
    let toes = body.parts.toes[side];
    let length = body.leg_length();
    let ankle = body.reference.positions[foot];
    let (normal, ahead) = body.sole(side);
    let ahead = ahead.reject_from_normalized(normal).normalize_or(Vec3::Z);
    let depth = if rests_on_floor { ankle.y } else { drop_below_ankle(body, side) + SOLE_TO_LOWEST_JOINT * length };
    let reach = |joint: usize| (body.reference.positions[joint] - ankle).dot(ahead);
    let mut balls = toes.map(reach).into_iter().chain(body.tip(foot).map(|tip| reach(tip) / TIP));
    let ball = balls.find(|&ball| ball > ANKLE_TO_BALL * length / 3.0).unwrap_or(ANKLE_TO_BALL * length);
    let front = toes.unwrap_or(foot);
    let points = [(foot, HEEL), (front, 1.0), (front, TIP)];
    points.map_each(|(joint, fraction)| (joint, ankle - normal * depth + ahead * ball * fraction)).into()
}

/// The vertices of a foot, in body space, that are lowest as it pitches and rolls; each with its strongest joint.
fn skinned_sole(body: &StandingBody, side: usize) -> Option<Vec<Point>> {
    if body.reference_kind != ReferenceKind::Rest {
        return None;
    }
    let foot = body.parts.legs[side].end;
    let mut in_foot = vec![false; body.skeleton.joints().len()];
    body.tree.descendants(foot).chain([foot]).for_each(|joint| in_foot[joint] = true);
    let mut vertices = body.subject.skin(|joint| in_foot[joint]);
    vertices.iter_mut().for_each(|(_, position)| *position = portable::rotate(body.axes.conjugate(), *position));
    let tilts = (-6..=6).flat_map(|pitch| (-1..=1).map(move |roll| Vec3::new(pitch as f32, 0.0, roll as f32) * 0.25));
    let lowest = |tilt| {
        let down = portable::rotate(portable::from_scaled_axis(tilt), Vec3::NEG_Y);
        vertices.iter().copied().max_by(|a, b| a.1.dot(down).total_cmp(&b.1.dot(down)))
    };
    tilts.map(lowest).collect()
}
