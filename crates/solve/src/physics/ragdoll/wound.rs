//! Applies a hit, and moves a hand to the wound.

use kinerig_math::{Lane, Q, V3};

use super::rows::{body as b, head};
use super::{Simulation, rotation_between};
use crate::ik::{clamp_length, ramp};
use crate::physics::{any, direction_and_length, non_negative, saturate, swing, zero};

/// The fraction of a hit's velocity that every body receives.
const WHOLE_BODY_FRACTION: f32 = 0.4;
/// The largest velocity that a hit can give, in metres a second.
const MAX_HIT_SPEED: f32 = 15.0;
/// How far above the wound the middle of the palm is held, in metres.
const PALM_OFFSET: f32 = 0.015;
/// The largest pull of the palm towards the wound, as an acceleration of the hand alone, in metres a second squared.
const MAX_PALM_ACCELERATION: f32 = 250.0;
/// The time in which an arm blends to a new plan, in seconds, so that it does not oscillate between two.
const PLAN_BLEND_TIME: f32 = 0.05;
/// The swivel angles that an arm tries about the line from its shoulder to the wound, relative to its current pose.
const SWIVEL_ANGLES: [f32; 14] = [0.0, 0.15, -0.15, 0.4, -0.4, 0.8, -0.8, 1.3, -1.3, 1.9, -1.9, 2.5, -2.5, 3.1];

/// Local rotations that take an arm to a target. The cost is roughly in metres, and the shortfall is the distance by
/// which the palm misses.
#[derive(Clone, Copy)]
struct ArmPlan<L> {
    locals: [Q<L>; 3],
    cost: L,
    shortfall: L,
}

impl<L: Lane> Simulation<'_, L> {
    /// Puts the wound on the surface of the nearest body, and gives the bodies their velocities.
    #[inline(always)]
    pub(super) fn apply_hit(&mut self, is_hit: L::Mask) {
        let point = self.head.get(0, head::HIT_POSITION);
        let impulse = clamp_length(self.head.get(0, head::IMPULSE), self.scale * MAX_HIT_SPEED);
        let mut min_gap = L::splat(f32::INFINITY);
        for (index, body) in self.ragdoll.bodies.iter().enumerate() {
            let half_bone = self.half_bone(index);
            let offset = point - self.bodies.get(index, b::POSITION);
            let along = (offset.dot(half_bone) * half_bone.dot(half_bone).reciprocal_or(0.0))
                .clamp(L::splat(-1.0), L::splat(1.0));
            let (normal, distance) = direction_and_length(offset - half_bone * along);
            // A wound on the bone itself goes to the side that the hit came from.
            let axis = half_bone.normalized_or(V3::splat(V3::new(0.0, 1.0, 0.0)));
            let normal = V3::select(
                distance.above(1e-3),
                normal,
                (-impulse).reject_from_normalized(axis).normalized_or(axis.perpendicular()),
            );
            let gap = distance - self.scale * body.radius;
            let is_nearest = is_hit & gap.lt(min_gap);
            let to_local = self.bodies.get(index, b::ROTATION).conjugate();
            min_gap = gap.min(min_gap);
            self.set_head_masked(is_nearest, head::WOUNDED_BODY, L::splat(index as f32));
            self.head.set_masked(
                is_nearest,
                0,
                head::WOUND_OFFSET,
                to_local.rotate(half_bone * along + normal * (self.scale * body.radius)),
            );
            self.head.set_masked(is_nearest, 0, head::WOUND_NORMAL, to_local.rotate(normal));
        }
        let (direction, speed) = direction_and_length(impulse);
        for (index, body) in self.ragdoll.bodies.iter().enumerate() {
            let arm = self.bodies.get(index, b::ROTATION).rotate(self.head.get(0, head::WOUND_OFFSET));
            let local_impulse = L::select(
                self.is_wounded(index),
                speed * (1.0 - WHOLE_BODY_FRACTION) / self.generalized_inverse_mass(index, arm, direction),
                L::splat(0.0),
            );
            let velocity = self.bodies.get(index, b::VELOCITY)
                + direction * (speed * WHOLE_BODY_FRACTION + local_impulse * body.inverse_mass);
            let angular_velocity = arm.cross(direction) * (local_impulse * self.bodies.get(index, b::INVERSE_INERTIA));
            self.bodies.set_masked(is_hit, index, b::VELOCITY, velocity);
            self.bodies.set_masked(
                is_hit,
                index,
                b::ANGULAR_VELOCITY,
                self.bodies.get(index, b::ANGULAR_VELOCITY) + angular_velocity,
            );
        }
    }

    #[inline(always)]
    fn is_wounded(&self, body: usize) -> L::Mask {
        self.head.get(0, head::WOUNDED_BODY).equals(L::splat(body as f32))
    }

    /// Sets each muscle's target, and pulls a palm to the wound. Returns how nearly the palm has arrived, within 0…1.
    #[inline(always)]
    pub(super) fn reach_for_wound(&mut self, h: L, ramp_in: L) -> L {
        let mut centre = zero();
        let mut rotation = Q::identity();
        let none = L::splat(0.0);
        for body in 0..self.ragdoll.bodies.len() {
            self.bodies.set(body, b::MUSCLE_TARGET, self.bodies.get(body, b::POSED_LOCAL));
            self.bodies.set(body, b::REACH_WEIGHT, none);
            centre = V3::select(self.is_wounded(body), self.bodies.get(body, b::POSITION), centre);
            rotation = Q::select(self.is_wounded(body), self.bodies.get(body, b::ROTATION), rotation);
        }
        let hold = saturate(self.head.get(0, head::HOLD)) * ramp_in;
        let is_reaching = self.active_lanes & hold.above(0.0);
        if !any::<L>(is_reaching) {
            return L::splat(1.0);
        }
        let wound_arm = rotation.rotate(
            self.head.get(0, head::WOUND_OFFSET) + self.head.get(0, head::WOUND_NORMAL) * (self.scale * PALM_OFFSET),
        );
        let last_holder = self.head.get(0, head::HOLDING_ARM);
        let mut holding_arm = none;
        let mut best_cost = L::splat(1e6);
        let mut reach_weight = none;
        let fraction = h / (h + PLAN_BLEND_TIME);
        let rest_weight = ramp(self.head.get(0, head::GROUND_TIME), L::splat(1.0), L::splat(2.0));
        for (index, arm) in self.ragdoll.arms.iter().enumerate() {
            // An arm that has lain at the wound for a while keeps to its plan.
            let gap = (centre + wound_arm - self.bodies.get(arm[2], b::POSITION)).length();
            let swivel_penalty = rest_weight * (L::splat(1.0) - ramp(gap, self.scale * 0.015, self.scale * 0.03));
            let plan = self.plan_arm(arm, centre + wound_arm, swivel_penalty);
            let number = L::splat(index as f32 + 1.0);
            let is_arm_wounded = self.is_wounded(arm[0]) | self.is_wounded(arm[1]) | self.is_wounded(arm[2]);
            // The hand that holds the wound keeps it, unless another is clearly better.
            let cost =
                plan.cost - L::from_mask(last_holder.equals(number)) * self.scale * (swivel_penalty * 0.1 + 0.035);
            let is_best = !is_arm_wounded & cost.lt(best_cost);
            holding_arm = L::select(is_best, number, holding_arm);
            best_cost = L::select(is_best, cost, best_cost);
            let reachability = L::splat(1.0) - ramp(plan.shortfall, self.scale * 0.15, self.scale * 0.4);
            reach_weight = L::select(is_best, hold * reachability, reach_weight);
            for (&body, local) in arm.iter().zip(plan.locals) {
                self.set_rotation_masked(
                    is_reaching,
                    body,
                    b::REACH_ROTATION,
                    self.bodies.get(body, b::REACH_ROTATION).slerp(local, fraction),
                );
            }
        }
        self.set_head_masked(is_reaching, head::HOLDING_ARM, holding_arm);
        let mut palm_impulse = zero();
        let mut progress = L::from_mask(!is_reaching);
        for (index, arm @ &[_, forearm, hand]) in self.ragdoll.arms.iter().enumerate() {
            let holds = is_reaching & holding_arm.equals(L::splat(index as f32 + 1.0));
            for &body in arm {
                let target = self
                    .bodies
                    .get(body, b::MUSCLE_TARGET)
                    .slerp(self.bodies.get(body, b::REACH_ROTATION), reach_weight);
                self.set_rotation_masked(holds, body, b::MUSCLE_TARGET, target);
                self.bodies.set(body, b::REACH_WEIGHT, L::select(holds, reach_weight, none));
            }
            let (direction, gap) = direction_and_length(centre + wound_arm - self.bodies.get(hand, b::POSITION));
            let nearness = L::splat(1.0) - ramp(gap, self.scale * 0.1, self.scale * 0.3);
            let pull = (gap * (1.0 / 0.03)).min(self.scale) * h * h * reach_weight * nearness * MAX_PALM_ACCELERATION;
            let impulse = direction * (pull * (1.0 / self.ragdoll.bodies[hand].inverse_mass));
            // The part of the impulse along the hand is applied at the wrist, since the hand would buckle and spin
            // under it.
            let sideways = impulse.reject_from_normalized(direction_and_length(self.half_bone(hand)).0);
            self.apply_impulse(holds, forearm, self.half_bone(forearm), impulse - sideways);
            self.apply_impulse(holds, hand, zero(), sideways);
            palm_impulse = V3::select(holds, impulse, palm_impulse);
            progress = L::select(holds, L::splat(1.0) - ramp(gap, self.scale * 0.01, self.scale * 0.025), progress);
        }
        for body in 0..self.ragdoll.bodies.len() {
            let takes_reaction = is_reaching & self.is_wounded(body);
            if any::<L>(takes_reaction) {
                self.apply_impulse(takes_reaction, body, wound_arm, -palm_impulse);
            }
        }
        progress
    }

    /// Bends the elbow to match the target's distance, and picks the swivel that least violates the shoulder's limits
    /// and least penetrates the trunk and the ground. `swivel_penalty` is a further cost per radian of swivel.
    #[inline(always)]
    fn plan_arm(&self, &[upper, lower, hand]: &[usize; 3], target: V3<L>, swivel_penalty: L) -> ArmPlan<L> {
        let bodies = &self.bodies;
        let definitions = &self.ragdoll.bodies;
        let none = L::splat(0.0);
        let trunk = definitions[upper].parent;
        let shoulder = bodies.get(upper, b::POSITION) - self.half_bone(upper);
        let (line, distance) = direction_and_length(target - shoulder);
        let wrist = definitions[hand].bounds.rotation(definitions[hand].bounds.clamp(zero()));
        let palm = bodies.get(hand, b::ANCHOR)
            + (bodies.get(hand, b::JOINT_FRAME) * wrist).rotate(bodies.get(hand, b::BONE) * L::splat(0.5));

        let hinge = &definitions[lower].bounds;
        let mut bend = L::splat(hinge.high.z.clamp(0.0, 8.0) * 0.5);
        let mut step = hinge.high.z.clamp(0.0, 8.0) * 0.25;
        let mut elbow = Q::identity();
        let mut span = zero();
        for _ in 0..10 {
            elbow = hinge.rotation(V3::new(none, none, bend));
            span = bodies.get(lower, b::ANCHOR) + (bodies.get(lower, b::JOINT_FRAME) * elbow).rotate(palm);
            bend = bend + L::splat(step).negated_if(span.dot(span).lt(distance * distance));
            step *= 0.5;
        }
        let upper_rotation = bodies.get(upper, b::ROTATION);
        let parent_rotation = bodies.get(trunk, b::ROTATION) * bodies.get(upper, b::JOINT_FRAME);
        let (direction, length) = direction_and_length(upper_rotation.rotate(span));
        let aimed = swing(direction, line) * upper_rotation;
        let shortfall = (distance - length).abs();
        let trunk_centre = bodies.get(trunk, b::POSITION);
        let half_bone = self.half_bone(trunk);
        let mut best = ArmPlan { locals: [upper_rotation, elbow, wrist], cost: L::splat(1e9), shortfall };
        for swivel in SWIVEL_ANGLES {
            let (sine, cosine) = kinerig_math::Real::sin_cos(0.5 * swivel);
            let rotation = Q::new(line * L::splat(sine), L::splat(cosine)) * aimed;
            let local = parent_rotation.conjugate() * rotation;
            let bounds = &definitions[upper].bounds;
            let allowed = bounds.rotation(bounds.clamp(bounds.measure(local)));
            let joint = shoulder + rotation.rotate(bodies.get(lower, b::ANCHOR));
            let ground_penetration = non_negative(
                self.scale * definitions[lower].radius
                    - (joint - bodies.get(lower, b::GROUND_POINT)).dot(bodies.get(lower, b::GROUND_NORMAL)),
            );
            let offset = joint.mix(target, L::splat(0.3)) - trunk_centre;
            let along = (offset.dot(half_bone) * half_bone.dot(half_bone).reciprocal_or(0.0))
                .clamp(L::splat(-2.0), L::splat(1.0));
            let trunk_penetration = non_negative(
                self.scale * (definitions[trunk].radius + definitions[lower].radius)
                    - (offset - half_bone * along).length(),
            );
            let strain = rotation_between(local, allowed).length() * 0.3 + (swivel_penalty + 0.01) * swivel.abs();
            let cost = shortfall + strain * self.scale + ground_penetration * 0.5 + trunk_penetration * 0.3;
            best.locals[0] = Q::select(cost.lt(best.cost), allowed, best.locals[0]);
            best.cost = cost.min(best.cost);
        }
        best
    }

    #[inline(always)]
    pub(super) fn write_wound_output(&mut self, has_output: L::Mask) {
        let mut wound = zero();
        let mut gap = L::splat(if self.ragdoll.arms.is_empty() { 0.0 } else { 1e6 });
        for body in 0..self.ragdoll.bodies.len() {
            wound =
                V3::select(self.is_wounded(body), self.output_point(body, self.head.get(0, head::WOUND_OFFSET)), wound);
        }
        for &[.., hand] in &self.ragdoll.arms {
            gap = (self.output_point(hand, zero()) - wound).length().min(gap);
        }
        self.head.set_masked(has_output, 0, head::WOUND, wound);
        self.set_head_masked(has_output, head::PALM_DISTANCE, gap);
    }

    /// The position in the output pose of the point at `arm` from a body's centre.
    #[inline(always)]
    fn output_point(&self, body: usize, arm: V3<L>) -> V3<L> {
        let offset = arm + self.bodies.get(body, b::BONE) * L::splat(0.5);
        self.bodies.get(body, b::OUTPUT_POSITION) + self.bodies.get(body, b::OUTPUT_ROTATION).rotate(offset)
    }
}
