//! Ground contacts, and the steps that keep the body up while it staggers.

use std::f32::consts::PI;

use kinerig_math::{Lane, V3};

use super::rows::{body as b, extremity, head};
use super::{Simulation, add_rotation, rotation_between};
use crate::ik::ramp;
use crate::physics::{any, direction_and_length, no_lanes, non_negative, saturate, zero};

/// The seconds that a step takes, and how high it goes, in metres.
const STEP: (f32, f32) = (0.24, 0.07);
/// The angular frequencies of the springs that hold up the hips, keep them upright, and place the feet. Each acts on
/// one body, which carries the others.
const SUPPORT_FREQUENCIES: [f32; 3] = [70.0, 110.0, 90.0];
/// How fast a body comes out of the ground, in metres a second.
const GROUND_DEPENETRATION_SPEED: f32 = 0.5;
/// The times on the ground at which toppling starts, has its full force, also rolls the body, and is given up.
const TOPPLE_TIMES: [f32; 4] = [0.75, 1.1, 1.6, 3.2];
/// The heights of the top of the trunk at which it lies, and at which it is propped up, in lengths of the trunk.
const PROPPED_HEIGHTS: [f32; 2] = [0.5, 0.75];
/// The speeds of that top between which the push fades, in those lengths a second.
const TOPPLE_SPEEDS: [f32; 2] = [0.8, 1.6];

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

    /// A body that collapses straight down can end up kneeling or sitting, where friction and its limits would hold it.
    /// This pushes its trunk over, the way that it leans. Gives how far it is so propped up, within 0…1.
    #[inline(always)]
    pub(super) fn topple(&mut self, h: L, ground_time: L) -> L {
        let Some(top) = self.ragdoll.top else { return L::splat(0.0) };
        let up = self.bodies.get(0, b::GROUND_NORMAL);
        let hips = self.bodies.get(0, b::POSITION);
        let place = self.bodies.get(top, b::POSITION);
        let (trunk, length) = direction_and_length(place - hips);
        // It may lie on stairs, or on a collider that is above the ground.
        let mut above_lowest = L::splat(0.0);
        for body in 0..self.ragdoll.bodies.len() {
            above_lowest = above_lowest.max((place - self.bodies.get(body, b::POSITION)).dot(up));
        }
        let height = above_lowest.min((place - self.bodies.get(top, b::GROUND_POINT)).dot(up));
        let is_high = ramp(height, length * PROPPED_HEIGHTS[0], length * PROPPED_HEIGHTS[1]);
        let [start, full, rolling, end] = TOPPLE_TIMES;
        let is_due = ramp(ground_time, L::splat(start), L::splat(full)) * L::from_mask(ground_time.below(end));
        let propped = is_high * is_due * L::from_mask(self.bodies.get(0, b::WEIGHT).above(0.99));
        let is_pushed = self.active_lanes & propped.above(0.0);

        // Legs that are folded under it can brace it, so it also rolls to the side that is away from them.
        let lean = trunk.reject_from_normalized(up).normalized_or(up.perpendicular());
        let mut feet = zero();
        for &(foot, _) in &self.ragdoll.feet {
            feet = feet + self.bodies.get(foot, b::POSITION) - hips;
        }
        let side = up.cross(lean);
        let roll = -ramp(ground_time, L::splat(full), L::splat(rolling)).times_sign_of(feet.dot(side));
        // Once it is under way, gravity does the rest.
        let speed = self.bodies.get(top, b::VELOCITY).length();
        let is_stuck = -ramp(speed, length * TOPPLE_SPEEDS[0], length * TOPPLE_SPEEDS[1]) + 1.0;
        let push = (lean + side * roll) * (self.head.get(0, head::GRAVITY).length() * propped * is_stuck * h);
        let mut body = top;
        while body > 0 && any::<L>(is_pushed) {
            self.bodies.set_masked(is_pushed, body, b::VELOCITY, self.bodies.get(body, b::VELOCITY) + push);
            body = self.ragdoll.bodies[body].parent;
        }
        propped
    }

    #[inline(always)]
    fn posed_centre(&self, body: usize) -> V3<L> {
        let half_bone = self.bodies.get(body, b::BONE) * L::splat(0.5);
        self.bodies.get(body, b::POSED_POSITION) + self.bodies.get(body, b::POSED_ROTATION).rotate(half_bone)
    }

    /// One of the spheres that collide with the ground: its body, its offset from that body's joint, and its radius.
    #[inline(always)]
    pub(super) fn ground_sphere(&self, index: usize) -> (usize, V3<L>, f32) {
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
            self.resolve_contact(h, is_penetrating, (body, arm - up * radius), (up, depth), zero(), friction);
            is_touching = is_touching | is_penetrating;
        }
        is_touching
    }

    /// Pushes the point at `arm` from a body's centre out of a surface, which has moved in this substep too.
    #[inline(always)]
    pub(super) fn resolve_contact(
        &mut self,
        h: L,
        mask: L::Mask,
        (body, arm): (usize, V3<L>),
        (normal, depth): (V3<L>, L),
        surface_motion: V3<L>,
        friction: L,
    ) {
        let displacement = self.point_displacement(body, arm) - surface_motion;
        let normal_impulse = depth
            .min(non_negative(-displacement.dot(normal)) + h * self.scale * GROUND_DEPENETRATION_SPEED)
            / self.generalized_inverse_mass(body, arm, normal);
        let (direction, slide) = direction_and_length(displacement.reject_from_normalized(normal));
        let friction_impulse =
            (slide / self.generalized_inverse_mass(body, arm, direction)).min(normal_impulse * friction);
        self.apply_impulse(mask, body, arm, normal * normal_impulse - direction * friction_impulse);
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
