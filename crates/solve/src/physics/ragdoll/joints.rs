//! Constraints between bodies: joints, muscles, limits and self-collision.

use std::f32::consts::TAU;

use kinerig_math::{Lane, V3};

use super::rows::body as b;
use super::{Simulation, add_rotation, rotation_between};
use crate::ik::clamp_length;
use crate::physics::shape::closest_segment_fractions;
use crate::physics::{any, direction_and_length, non_negative};

/// The angular frequency of a muscle that moves a hand to the wound.
const REACH_FREQUENCY: f32 = 4.5 * TAU;
/// The most that a limit turns a joint in a substep, in radians.
const MAX_LIMIT_CORRECTION: f32 = 0.08;
/// How fast overlapping bodies separate, in metres a second.
const DEPENETRATION_SPEED: f32 = 0.6;

impl<L: Lane> Simulation<'_, L> {
    /// How far a unit impulse along `direction`, at `arm` from a body's centre, moves that point.
    #[inline(always)]
    pub(super) fn generalized_inverse_mass(&self, body: usize, arm: V3<L>, direction: V3<L>) -> L {
        let lever = arm.cross(direction);
        lever.dot(lever) * self.bodies.get(body, b::INVERSE_INERTIA) + self.ragdoll.bodies[body].inverse_mass
    }

    #[inline(always)]
    pub(super) fn apply_impulse(&mut self, mask: L::Mask, body: usize, arm: V3<L>, impulse: V3<L>) {
        let position = self.bodies.get(body, b::POSITION) + impulse * L::splat(self.ragdoll.bodies[body].inverse_mass);
        self.bodies.set_masked(mask, body, b::POSITION, position);
        self.apply_angular_impulse(mask, body, arm.cross(impulse));
    }

    #[inline(always)]
    pub(super) fn apply_angular_impulse(&mut self, mask: L::Mask, body: usize, impulse: V3<L>) {
        let rotation =
            add_rotation(self.bodies.get(body, b::ROTATION), impulse * self.bodies.get(body, b::INVERSE_INERTIA));
        self.set_rotation_masked(mask, body, b::ROTATION, rotation);
    }

    /// A muscle's angular frequency. It rises as the body's weight falls, so that a mostly animated body follows the
    /// animation.
    #[inline(always)]
    fn muscle_frequency(&self, body: usize, tone: L) -> L {
        let weight = self.bodies.get(body, b::WEIGHT).max(L::splat(0.02));
        let frequency = non_negative(self.bodies.get(body, b::STRENGTH)).min(L::splat(1e3)) * tone * TAU;
        (frequency + (L::splat(1.0) / weight - 1.0) * 10.0)
            .mix(L::splat(REACH_FREQUENCY), self.bodies.get(body, b::REACH_WEIGHT))
    }

    /// Pulls each joint towards its muscle's target, and then back within its limits.
    #[inline(always)]
    pub(super) fn solve_muscles_and_limits(&mut self, h: L, tone: L) {
        for (index, body) in self.ragdoll.bodies.iter().enumerate().skip(1) {
            let parent = body.parent;
            let rotation = self.bodies.get(index, b::ROTATION);
            let parent_rotation = self.bodies.get(parent, b::ROTATION) * self.bodies.get(index, b::JOINT_FRAME);
            let inverse_inertia_sum =
                self.bodies.get(index, b::INVERSE_INERTIA) + self.bodies.get(parent, b::INVERSE_INERTIA);
            let rate = self.muscle_frequency(index, tone) * h * self.scale;
            let spring = rate * rate * body.subtree_inertia * inverse_inertia_sum;
            // A muscle's pull levels off, or a far goal would snap the limb there.
            let pull = clamp_length(
                rotation_between(rotation, parent_rotation * self.bodies.get(index, b::MUSCLE_TARGET)),
                L::splat(0.7),
            );
            let mut change = pull * (spring / (spring + 1.0));

            let pulled = add_rotation(rotation, change);
            let measures = body.bounds.measure(parent_rotation.conjugate() * pulled);
            let allowed = body.bounds.clamp(measures);
            let exceeds_limits = (allowed - measures).dot(allowed - measures).above(0.0);
            if any::<L>(exceeds_limits & self.active_lanes) {
                let correction = clamp_length(
                    rotation_between(pulled, parent_rotation * body.bounds.rotation(allowed)),
                    L::splat(MAX_LIMIT_CORRECTION),
                );
                change = V3::select(exceeds_limits, change + correction, change);
            }
            let impulse = change * (L::splat(1.0) / inverse_inertia_sum);
            self.apply_angular_impulse(self.active_lanes, index, impulse);
            self.apply_angular_impulse(self.active_lanes, parent, -impulse);
        }
    }

    /// Brings the two sides of each joint together.
    #[inline(always)]
    pub(super) fn solve_joint_positions(&mut self) {
        for (index, body) in self.ragdoll.bodies.iter().enumerate().skip(1) {
            let parent = body.parent;
            let bodies = &self.bodies;
            let anchor = bodies.get(index, b::ANCHOR) - bodies.get(parent, b::BONE) * L::splat(0.5);
            let parent_arm = bodies.get(parent, b::ROTATION).rotate(anchor);
            let child_arm = -self.half_bone(index);
            let (direction, gap) = direction_and_length(
                bodies.get(parent, b::POSITION) + parent_arm - bodies.get(index, b::POSITION) - child_arm,
            );
            let impulse = direction
                * (gap
                    / (self.generalized_inverse_mass(parent, parent_arm, direction)
                        + self.generalized_inverse_mass(index, child_arm, direction)));
            self.apply_impulse(self.active_lanes, index, child_arm, impulse);
            self.apply_impulse(self.active_lanes, parent, parent_arm, -impulse);
        }
    }

    #[inline(always)]
    pub(super) fn damp_joints(&mut self, h: L, tone: L) {
        for (index, body) in self.ragdoll.bodies.iter().enumerate().skip(1) {
            let parent = body.parent;
            let viscosity = (self.muscle_frequency(index, tone) * 1.4 + 2.0) * h * body.subtree_inertia;
            let bodies = &mut self.bodies;
            let inverse_inertia = bodies.get(index, b::INVERSE_INERTIA);
            let parent_inverse_inertia = bodies.get(parent, b::INVERSE_INERTIA);
            let viscosity = viscosity * self.scale * self.scale;
            let angular_velocity = bodies.get(index, b::ANGULAR_VELOCITY);
            let parent_angular_velocity = bodies.get(parent, b::ANGULAR_VELOCITY);
            let impulse = (parent_angular_velocity - angular_velocity)
                * (viscosity / (viscosity * (inverse_inertia + parent_inverse_inertia) + 1.0));
            bodies.set_masked(
                self.active_lanes,
                index,
                b::ANGULAR_VELOCITY,
                angular_velocity + impulse * inverse_inertia,
            );
            bodies.set_masked(
                self.active_lanes,
                parent,
                b::ANGULAR_VELOCITY,
                parent_angular_velocity - impulse * parent_inverse_inertia,
            );
        }
    }

    /// Pushes overlapping bodies apart. An arm that reaches for the wound is skipped, since its plan avoids the trunk.
    #[inline(always)]
    pub(super) fn solve_self_collisions(&mut self, h: L) {
        for &[first, second] in &self.ragdoll.pairs {
            let first_body = &self.ragdoll.bodies[first];
            let second_body = &self.ragdoll.bodies[second];
            let offset = self.bodies.get(first, b::POSITION) - self.bodies.get(second, b::POSITION);
            let radius_sum = first_body.radius + second_body.radius;
            let max_distance = self.scale * (radius_sum + 0.5 * (first_body.length + second_body.length));
            let is_free =
                (self.bodies.get(first, b::REACH_WEIGHT) + self.bodies.get(second, b::REACH_WEIGHT)).below(0.05);
            let is_near = self.active_lanes & is_free & offset.dot(offset).lt(max_distance * max_distance);
            if !any::<L>(is_near) {
                continue;
            }
            let u = self.half_bone(first);
            let v = self.half_bone(second);
            let (s, t) = closest_segment_fractions((offset - u, u + u), (-v, v + v));
            let first_arm = u * (s + s - 1.0);
            let second_arm = v * (t + t - 1.0);
            let (direction, distance) = direction_and_length(offset + first_arm - second_arm);
            let is_penetrating = is_near & distance.lt(self.scale * radius_sum);
            if any::<L>(is_penetrating) {
                let closing = self.point_displacement(second, second_arm) - self.point_displacement(first, first_arm);
                let depth = (self.scale * radius_sum - distance)
                    .min(non_negative(closing.dot(direction)) + h * self.scale * DEPENETRATION_SPEED);
                let impulse = direction
                    * (depth
                        / (self.generalized_inverse_mass(first, first_arm, direction)
                            + self.generalized_inverse_mass(second, second_arm, direction)));
                self.apply_impulse(is_penetrating, first, first_arm, impulse);
                self.apply_impulse(is_penetrating, second, second_arm, -impulse);
            }
        }
    }

    /// How far the point at `arm` from a body's centre has gone in this substep.
    #[inline(always)]
    pub(super) fn point_displacement(&self, body: usize, arm: V3<L>) -> V3<L> {
        let turned = rotation_between(self.bodies.get(body, b::PREVIOUS_ROTATION), self.bodies.get(body, b::ROTATION));
        self.bodies.get(body, b::POSITION) - self.bodies.get(body, b::PREVIOUS_POSITION) + turned.cross(arm)
    }
}
