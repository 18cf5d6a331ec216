//! The wound, and the hand that goes to it.

use kinerig_math::{Lane, Q, V3};

use super::rows::{body as b, head};
use super::{Simulation, between};
use crate::ik::{at_most, ramp};
use crate::physics::{any, positive, saturated, split, swing, zero};

/// The share of a hit's velocity that the whole body takes.
const SHARED: f32 = 0.4;
/// In metres a second.
const HARDEST: f32 = 15.0;
/// How far above the wound the middle of the palm is held, in metres.
const PALM: f32 = 0.015;
/// The most that the palm is drawn to the wound with, in metres a second squared of the hand alone.
const DRAW: f32 = 250.0;
/// The seconds in which an arm takes up a new plan, so that it does not dither between two.
const PLANNING: f32 = 0.05;
/// The turns about the line to the wound that an arm tries, from where it is.
const SWIVELS: [f32; 14] = [0.0, 0.15, -0.15, 0.4, -0.4, 0.8, -0.8, 1.3, -1.3, 1.9, -1.9, 2.5, -2.5, 3.1];

/// Local rotations for an arm, and about how many metres they leave to be desired.
#[derive(Clone, Copy)]
struct Plan<L> {
    locals: [Q<L>; 3],
    cost: L,
    shortfall: L,
}

impl<L: Lane> Simulation<'_, L> {
    /// Puts the wound on the surface of the nearest body, and gives the bodies their velocities.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn strike(&mut self, is_hit: L::Mask) {
        let point = self.head.get(0, head::HIT_AT);
        let impulse = at_most(self.head.get(0, head::IMPULSE), self.size * HARDEST);
        let mut least = L::splat(f32::INFINITY);
        for (index, body) in self.doll.bodies.iter().enumerate() {
            let half = self.half(index);
            let from = point - self.bodies.get(index, b::AT);
            let along = (from.dot(half) * half.dot(half).reciprocal_or(0.0)).clamp(L::splat(-1.0), L::splat(1.0));
            let (normal, distance) = split(from - half * along);
            // A wound on the bone itself goes to the side that the hit came from.
            let axis = half.normalized_or(V3::splat(V3::new(0.0, 1.0, 0.0)));
            let normal =
                V3::select(distance.above(1e-3), normal, (-impulse).across(axis).normalized_or(axis.perpendicular()));
            let gap = distance - self.size * body.radius;
            let is_nearest = is_hit & gap.lt(least);
            let back = self.bodies.get(index, b::TURN).conjugate();
            least = gap.min(least);
            self.note(is_nearest, head::WOUNDED, L::splat(index as f32));
            self.head.put(
                is_nearest,
                0,
                head::WOUND_ARM,
                back.rotate(half * along + normal * (self.size * body.radius)),
            );
            self.head.put(is_nearest, 0, head::WOUND_NORMAL, back.rotate(normal));
        }
        let (way, speed) = split(impulse);
        for (index, body) in self.doll.bodies.iter().enumerate() {
            let arm = self.bodies.get(index, b::TURN).rotate(self.head.get(0, head::WOUND_ARM));
            let own = L::select(
                self.is_wounded(index),
                speed * (1.0 - SHARED) / self.mobility(index, arm, way),
                L::splat(0.0),
            );
            let velocity = self.bodies.get(index, b::VELOCITY) + way * (speed * SHARED + own * body.inverse_mass);
            let spin = arm.cross(way) * (own * self.bodies.get(index, b::INVERSE_INERTIA));
            self.bodies.put(is_hit, index, b::VELOCITY, velocity);
            self.bodies.put(is_hit, index, b::SPIN, self.bodies.get(index, b::SPIN) + spin);
        }
    }

    #[inline(always)]
    fn is_wounded(&self, body: usize) -> L::Mask {
        self.head.get(0, head::WOUNDED).equals(L::splat(body as f32))
    }

    /// Sets what each muscle aims for, and draws a palm to the wound. Gives how nearly that is done, within 0…1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn reach(&mut self, h: L, eagerness: L) -> L {
        let mut centre = zero();
        let mut turn = Q::identity();
        let none = L::splat(0.0);
        for body in 0..self.doll.bodies.len() {
            self.bodies.set(body, b::AIM, self.bodies.get(body, b::POSED_LOCAL));
            self.bodies.set(body, b::REACHING, none);
            centre = V3::select(self.is_wounded(body), self.bodies.get(body, b::AT), centre);
            turn = Q::select(self.is_wounded(body), self.bodies.get(body, b::TURN), turn);
        }
        let hold = saturated(self.head.get(0, head::HOLD)) * eagerness;
        let is_wanted = self.runs & hold.above(0.0);
        if !any::<L>(is_wanted) {
            return L::splat(1.0);
        }
        let wound_arm =
            turn.rotate(self.head.get(0, head::WOUND_ARM) + self.head.get(0, head::WOUND_NORMAL) * (self.size * PALM));
        let last = self.head.get(0, head::HOLDER);
        let mut holder = none;
        let mut least = L::splat(1e6);
        let mut firmness = none;
        let share = h / (h + PLANNING);
        let lain = ramp(self.head.get(0, head::LYING), L::splat(1.0), L::splat(2.0));
        for (index, arm) in self.doll.arms.iter().enumerate() {
            // An arm that has lain at the wound for a while keeps to its plan.
            let gap = (centre + wound_arm - self.bodies.get(arm[2], b::AT)).length();
            let habit = lain * (L::splat(1.0) - ramp(gap, self.size * 0.015, self.size * 0.03));
            let plan = self.plan(arm, centre + wound_arm, habit);
            let number = L::splat(index as f32 + 1.0);
            let is_own = self.is_wounded(arm[0]) | self.is_wounded(arm[1]) | self.is_wounded(arm[2]);
            // The hand that has it keeps it, unless the other is clearly better.
            let cost = plan.cost - L::from_mask(last.equals(number)) * self.size * (habit * 0.1 + 0.035);
            let is_best = !is_own & cost.lt(least);
            holder = L::select(is_best, number, holder);
            least = L::select(is_best, cost, least);
            let hope = L::splat(1.0) - ramp(plan.shortfall, self.size * 0.15, self.size * 0.4);
            firmness = L::select(is_best, hold * hope, firmness);
            for (&body, local) in arm.iter().zip(plan.locals) {
                self.put_turn(is_wanted, body, b::PLAN, self.bodies.get(body, b::PLAN).slerp(local, share));
            }
        }
        self.note(is_wanted, head::HOLDER, holder);
        let mut drawn = zero();
        let mut done = L::from_mask(!is_wanted);
        for (index, arm @ &[_, forearm, hand]) in self.doll.arms.iter().enumerate() {
            let holds = is_wanted & holder.equals(L::splat(index as f32 + 1.0));
            for &body in arm {
                let aim = self.bodies.get(body, b::AIM).slerp(self.bodies.get(body, b::PLAN), firmness);
                self.put_turn(holds, body, b::AIM, aim);
                self.bodies.set(body, b::REACHING, L::select(holds, firmness, none));
            }
            let (way, gap) = split(centre + wound_arm - self.bodies.get(hand, b::AT));
            let nearness = L::splat(1.0) - ramp(gap, self.size * 0.1, self.size * 0.3);
            let pull = (gap * (1.0 / 0.03)).min(self.size) * h * h * firmness * nearness * DRAW;
            let impulse = way * (pull * (1.0 / self.doll.bodies[hand].inverse_mass));
            // What is along the hand acts on the wrist, since the hand would buckle under it, and whirl.
            let aside = impulse.across(split(self.half(hand)).0);
            self.shove(holds, forearm, self.half(forearm), impulse - aside);
            self.shove(holds, hand, zero(), aside);
            drawn = V3::select(holds, impulse, drawn);
            done = L::select(holds, L::splat(1.0) - ramp(gap, self.size * 0.01, self.size * 0.025), done);
        }
        for body in 0..self.doll.bodies.len() {
            let is_drawn = is_wanted & self.is_wounded(body);
            if any::<L>(is_drawn) {
                self.shove(is_drawn, body, wound_arm, -drawn);
            }
        }
        done
    }

    /// Bends the elbow for the distance, and swivels the arm to where its limits, the trunk and the ground object
    /// least. `habit` is a further cost of swivelling.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn plan(&self, &[upper, lower, hand]: &[usize; 3], target: V3<L>, habit: L) -> Plan<L> {
        let bodies = &self.bodies;
        let doll = &self.doll.bodies;
        let none = L::splat(0.0);
        let trunk = doll[upper].parent;
        let shoulder = bodies.get(upper, b::AT) - self.half(upper);
        let (line, distance) = split(target - shoulder);
        let wrist = doll[hand].bounds.rotation(doll[hand].bounds.clamp(zero()));
        let palm = bodies.get(hand, b::ANCHOR)
            + (bodies.get(hand, b::MOUNT) * wrist).rotate(bodies.get(hand, b::BONE) * L::splat(0.5));

        let hinge = &doll[lower].bounds;
        let mut bend = L::splat(hinge.high.z.clamp(0.0, 8.0) * 0.5);
        let mut step = hinge.high.z.clamp(0.0, 8.0) * 0.25;
        let mut elbow = Q::identity();
        let mut span = zero();
        for _ in 0..10 {
            elbow = hinge.rotation(V3::new(none, none, bend));
            span = bodies.get(lower, b::ANCHOR) + (bodies.get(lower, b::MOUNT) * elbow).rotate(palm);
            bend = bend + L::splat(step).negated_if(span.dot(span).lt(distance * distance));
            step *= 0.5;
        }
        let own = bodies.get(upper, b::TURN);
        let above = bodies.get(trunk, b::TURN) * bodies.get(upper, b::MOUNT);
        let (way, length) = split(own.rotate(span));
        let aimed = swing(way, line) * own;
        let shortfall = (distance - length).abs();
        let spine = bodies.get(trunk, b::AT);
        let half = self.half(trunk);
        let mut best = Plan { locals: [own, elbow, wrist], cost: L::splat(1e9), shortfall };
        for swivel in SWIVELS {
            let (sine, cosine) = kinerig_math::Real::sin_cos(0.5 * swivel);
            let turn = Q::new(line * L::splat(sine), L::splat(cosine)) * aimed;
            let local = above.conjugate() * turn;
            let bounds = &doll[upper].bounds;
            let allowed = bounds.rotation(bounds.clamp(bounds.measure(local)));
            let joint = shoulder + turn.rotate(bodies.get(lower, b::ANCHOR));
            let buried = positive(
                self.size * doll[lower].radius - (joint - bodies.get(lower, b::GROUND)).dot(bodies.get(lower, b::UP)),
            );
            let from = joint.mix(target, L::splat(0.3)) - spine;
            let along = (from.dot(half) * half.dot(half).reciprocal_or(0.0)).clamp(L::splat(-2.0), L::splat(1.0));
            let inside =
                positive(self.size * (doll[trunk].radius + doll[lower].radius) - (from - half * along).length());
            let strain = between(local, allowed).length() * 0.3 + (habit + 0.01) * swivel.abs();
            let cost = shortfall + strain * self.size + buried * 0.5 + inside * 0.3;
            best.locals[0] = Q::select(cost.lt(best.cost), allowed, best.locals[0]);
            best.cost = cost.min(best.cost);
        }
        best
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn show_wound(&mut self, is_shown: L::Mask) {
        let mut wound = zero();
        let mut gap = L::splat(if self.doll.arms.is_empty() { 0.0 } else { 1e6 });
        for body in 0..self.doll.bodies.len() {
            wound = V3::select(self.is_wounded(body), self.shown(body, self.head.get(0, head::WOUND_ARM)), wound);
        }
        for &[.., hand] in &self.doll.arms {
            gap = (self.shown(hand, zero()) - wound).length().min(gap);
        }
        self.head.put(is_shown, 0, head::WOUND, wound);
        self.note(is_shown, head::GAP, gap);
    }

    /// Where the output has a point that is given from a body's centre.
    #[inline(always)]
    fn shown(&self, body: usize, arm: V3<L>) -> V3<L> {
        let offset = arm + self.bodies.get(body, b::BONE) * L::splat(0.5);
        self.bodies.get(body, b::SHOWN_AT) + self.bodies.get(body, b::SHOWN_TURN).rotate(offset)
    }
}
