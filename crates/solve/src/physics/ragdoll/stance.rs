//! Ground contacts, and the steps that keep the body up while it staggers.

use std::f32::consts::PI;

use kinerig_math::{Lane, V3};

use super::rows::{body as b, extremity, head};
use super::{Simulation, add_rotation, rotation_between};
use crate::physics::{any, direction_and_length, no_lanes, non_negative, saturate};

/// The seconds that a step takes, and how high it goes, in metres.
const STEP: (f32, f32) = (0.24, 0.07);
/// The angular frequencies of the springs that hold up the hips, keep them upright, and place the feet. Each acts on
/// one body, which carries the others.
const SUPPORT_FREQUENCIES: [f32; 3] = [70.0, 110.0, 90.0];
/// How fast a body comes out of the ground, in metres a second.
const GROUND_DEPENETRATION_SPEED: f32 = 0.5;

impl<L: Lane> Simulation<'_, L> {
    /// Applies the external springs that keep the character on its feet. They fade with `balance`.
    #[inline(always)]
    pub(super) fn solve_balance(&mut self, h: L, balance: L) {
        let one = L::splat(1.0);
        let age = self.head.get(0, head::AGE);
        let active_lanes = self.active_lanes;
        let mut springs = [one; 3];
        for (spring, rate) in springs.iter_mut().zip(SUPPORT_FREQUENCIES) {
            *spring = h * h * balance * balance * (rate * rate);
            *spring = *spring / (*spring + one);
        }
        let up = -self.head.get(0, head::GRAVITY).normalized_or(-self.bodies.get(0, b::GROUND_NORMAL));
        let posed = self.posed_centre(0);
        let position = self.bodies.get(0, b::POSITION);
        let drift = (position - posed).reject_from_normalized(up);
        let velocity = self.bodies.get(0, b::VELOCITY).reject_from_normalized(up);
        // The hips follow the ground's slope, and sink as the legs give way.
        let normal = self.bodies.get(0, b::GROUND_NORMAL);
        let sag = saturate(age * 2.0) * self.scale * 0.06;
        let rise = (posed - position).dot(normal) - sag;
        // The lower the first body's weight, the more firmly a spring holds it to the animated pose.
        let weight = self.bodies.get(0, b::WEIGHT);
        let pose_spring = h * h * (one - weight) * 4e3;
        let pose_spring = pose_spring / (pose_spring + weight * weight + 1e-12);
        self.bodies.set_masked(
            active_lanes,
            0,
            b::POSITION,
            (position + up * (rise * springs[0])).mix(posed, pose_spring),
        );
        let rotation = self.bodies.get(0, b::ROTATION);
        let upright = rotation_between(rotation, self.bodies.get(0, b::POSED_ROTATION)) * springs[1].max(pose_spring);
        self.set_rotation_masked(active_lanes, 0, b::ROTATION, add_rotation(rotation, upright));

        let steps = age * (1.0 / STEP.0);
        let count = self.ragdoll.feet.len() as f32;
        let step = steps.floor();
        let phase = steps - steps.floor();
        let stepping_foot = step - (step * (1.0 / count) + 0.01).floor() * count;
        for (index, &(foot, height)) in self.ragdoll.feet.iter().enumerate() {
            let is_stepping = stepping_foot.equals(L::splat(index as f32));
            let foot_target = self.bodies.get(foot, b::FOOT_TARGET);
            let goal = self.posed_centre(foot) + drift + velocity * (L::splat(1.2) - phase) * L::splat(STEP.0);
            let fraction = (h * (2.0 / STEP.0) / (one - phase)).min(one) * saturate(phase * 4.0);
            let foot_target = V3::select(is_stepping, foot_target.mix(goal, fraction), foot_target);
            self.bodies.set_masked(active_lanes, foot, b::FOOT_TARGET, foot_target);
            let lift = L::select(is_stepping, (phase * PI).sin_cos().0 * STEP.1, L::splat(0.0)) + height;
            let normal = self.bodies.get(foot, b::GROUND_NORMAL);
            let target = foot_target
                + normal * ((self.bodies.get(foot, b::GROUND_POINT) - foot_target).dot(normal) + lift * self.scale);
            self.bodies.set_masked(
                active_lanes,
                foot,
                b::POSITION,
                self.bodies.get(foot, b::POSITION).mix(target, springs[2]),
            );
            let rotation = self.bodies.get(foot, b::ROTATION);
            self.set_rotation_masked(
                active_lanes,
                foot,
                b::ROTATION,
                add_rotation(
                    rotation,
                    rotation_between(rotation, self.bodies.get(foot, b::POSED_ROTATION)) * springs[2],
                ),
            );
        }
    }

    #[inline(always)]
    fn posed_centre(&self, body: usize) -> V3<L> {
        let half_bone = self.bodies.get(body, b::BONE) * L::splat(0.5);
        self.bodies.get(body, b::POSED_POSITION) + self.bodies.get(body, b::POSED_ROTATION).rotate(half_bone)
    }

    /// One of the spheres that collide with the ground: its body, its offset from that body's joint, and its radius.
    #[inline(always)]
    fn ground_sphere(&self, index: usize) -> (usize, V3<L>, f32) {
        match index.checked_sub(2 * self.ragdoll.bodies.len()) {
            Some(index) => {
                let (body, radius) = self.ragdoll.extremities[index];
                (body, self.extremities.get(index, extremity::OFFSET), radius)
            }
            None => {
                let body = index / 2;
                let end = index % 2;
                (
                    body,
                    self.bodies.get(body, b::BONE) * L::splat(end as f32),
                    self.ragdoll.bodies[body].ground_radii[end],
                )
            }
        }
    }

    /// Resolves contacts with the ground, with friction. Returns the lanes that touch it.
    #[inline(always)]
    pub(super) fn solve_ground_contacts(&mut self, h: L) -> L::Mask {
        let mut is_touching = no_lanes::<L>();
        let friction = non_negative(self.head.get(0, head::FRICTION));
        for index in 0..2 * self.ragdoll.bodies.len() + self.ragdoll.extremities.len() {
            let (body, offset, radius) = self.ground_sphere(index);
            let up = self.bodies.get(body, b::GROUND_NORMAL);
            let radius = self.scale * radius;
            let arm =
                self.bodies.get(body, b::ROTATION).rotate(offset - self.bodies.get(body, b::BONE) * L::splat(0.5));
            let depth =
                radius - (self.bodies.get(body, b::POSITION) + arm - self.bodies.get(body, b::GROUND_POINT)).dot(up);
            let is_penetrating = self.active_lanes & depth.above(0.0);
            if !any::<L>(is_penetrating) {
                continue;
            }
            let arm = arm - up * radius;
            let displacement = self.point_displacement(body, arm);
            let normal_impulse = depth
                .min(non_negative(-displacement.dot(up)) + h * self.scale * GROUND_DEPENETRATION_SPEED)
                / self.generalized_inverse_mass(body, arm, up);
            let (direction, slide) = direction_and_length(displacement.reject_from_normalized(up));
            let friction_impulse =
                (slide / self.generalized_inverse_mass(body, arm, direction)).min(normal_impulse * friction);
            self.apply_impulse(is_penetrating, body, arm, up * normal_impulse - direction * friction_impulse);
            is_touching = is_touching | is_penetrating;
        }
        is_touching
    }

    /// How far the output must rise to keep each sphere's centre half its radius above the ground.
    #[inline(always)]
    pub(super) fn output_penetration(&self) -> L {
        let mut max_depth = L::splat(0.0);
        for index in 0..2 * self.ragdoll.bodies.len() + self.ragdoll.extremities.len() {
            let (body, offset, radius) = self.ground_sphere(index);
            let position =
                self.bodies.get(body, b::OUTPUT_POSITION) + self.bodies.get(body, b::OUTPUT_ROTATION).rotate(offset);
            let height =
                (position - self.bodies.get(body, b::GROUND_POINT)).dot(self.bodies.get(body, b::GROUND_NORMAL));
            max_depth = (self.scale * (0.5 * radius) - height).max(max_depth);
        }
        max_depth
    }
}
