//! What holds the bodies together and apart.

use std::f32::consts::TAU;

use kinerig_math::{Lane, V3};

use super::rows::body as b;
use super::{Simulation, between, nudged};
use crate::ik::at_most;
use crate::physics::shape::nearest;
use crate::physics::{any, positive, split};

/// The angular frequency of a muscle that moves a hand to the wound.
const REACHING: f32 = 4.5 * TAU;
/// The most that a limit turns a joint in a substep, in radians.
const MOST_CORRECTION: f32 = 0.08;
/// How fast bodies that overlap part, in metres a second.
const PARTING: f32 = 0.6;

impl<L: Lane> Simulation<'_, L> {
    /// How far a unit impulse along `way`, at `arm` from a body's centre, moves that point.
    #[inline(always)]
    pub(super) fn mobility(&self, body: usize, arm: V3<L>, way: V3<L>) -> L {
        let lever = arm.cross(way);
        lever.dot(lever) * self.bodies.get(body, b::INVERSE_INERTIA) + self.doll.bodies[body].inverse_mass
    }

    #[inline(always)]
    pub(super) fn shove(&mut self, mask: L::Mask, body: usize, arm: V3<L>, impulse: V3<L>) {
        let at = self.bodies.get(body, b::AT) + impulse * L::splat(self.doll.bodies[body].inverse_mass);
        self.bodies.put(mask, body, b::AT, at);
        self.twist(mask, body, arm.cross(impulse));
    }

    #[inline(always)]
    pub(super) fn twist(&mut self, mask: L::Mask, body: usize, impulse: V3<L>) {
        let turn = nudged(self.bodies.get(body, b::TURN), impulse * self.bodies.get(body, b::INVERSE_INERTIA));
        self.put_turn(mask, body, b::TURN, turn);
    }

    /// A muscle's angular frequency. Where the animation shows through, the body keeps to that.
    #[inline(always)]
    fn muscle(&self, body: usize, tone: L) -> L {
        let weight = self.bodies.get(body, b::WEIGHT).max(L::splat(0.02));
        let own = positive(self.bodies.get(body, b::STRENGTH)).min(L::splat(1e3)) * tone * TAU;
        (own + (L::splat(1.0) / weight - 1.0) * 10.0).mix(L::splat(REACHING), self.bodies.get(body, b::REACHING))
    }

    /// Muscles, and then limits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn flex(&mut self, h: L, tone: L) {
        for (index, body) in self.doll.bodies.iter().enumerate().skip(1) {
            let parent = body.parent;
            let turn = self.bodies.get(index, b::TURN);
            let above = self.bodies.get(parent, b::TURN) * self.bodies.get(index, b::MOUNT);
            let mobility = self.bodies.get(index, b::INVERSE_INERTIA) + self.bodies.get(parent, b::INVERSE_INERTIA);
            let rate = self.muscle(index, tone) * h * self.size;
            let spring = rate * rate * body.load * mobility;
            // A muscle's pull levels off, or a far goal would snap the limb there.
            let pull = at_most(between(turn, above * self.bodies.get(index, b::AIM)), L::splat(0.7));
            let mut change = pull * (spring / (spring + 1.0));

            let pulled = nudged(turn, change);
            let measures = body.bounds.measure(above.conjugate() * pulled);
            let allowed = body.bounds.clamp(measures);
            let is_beyond = (allowed - measures).dot(allowed - measures).above(0.0);
            if any::<L>(is_beyond & self.runs) {
                let back = at_most(between(pulled, above * body.bounds.rotation(allowed)), L::splat(MOST_CORRECTION));
                change = V3::select(is_beyond, change + back, change);
            }
            let impulse = change * (L::splat(1.0) / mobility);
            self.twist(self.runs, index, impulse);
            self.twist(self.runs, parent, -impulse);
        }
    }

    /// Brings the two sides of each joint together.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn join(&mut self) {
        for (index, body) in self.doll.bodies.iter().enumerate().skip(1) {
            let parent = body.parent;
            let bodies = &self.bodies;
            let anchor = bodies.get(index, b::ANCHOR) - bodies.get(parent, b::BONE) * L::splat(0.5);
            let upper = bodies.get(parent, b::TURN).rotate(anchor);
            let lower = -self.half(index);
            let (way, gap) = split(bodies.get(parent, b::AT) + upper - bodies.get(index, b::AT) - lower);
            let impulse = way * (gap / (self.mobility(parent, upper, way) + self.mobility(index, lower, way)));
            self.shove(self.runs, index, lower, impulse);
            self.shove(self.runs, parent, upper, -impulse);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn damp(&mut self, h: L, tone: L) {
        for (index, body) in self.doll.bodies.iter().enumerate().skip(1) {
            let parent = body.parent;
            let viscosity = (self.muscle(index, tone) * 1.4 + 2.0) * h * body.load;
            let bodies = &mut self.bodies;
            let own = bodies.get(index, b::INVERSE_INERTIA);
            let above = bodies.get(parent, b::INVERSE_INERTIA);
            let viscosity = viscosity * self.size * self.size;
            let spin = bodies.get(index, b::SPIN);
            let parent_spin = bodies.get(parent, b::SPIN);
            let impulse = (parent_spin - spin) * (viscosity / (viscosity * (own + above) + 1.0));
            bodies.put(self.runs, index, b::SPIN, spin + impulse * own);
            bodies.put(self.runs, parent, b::SPIN, parent_spin - impulse * above);
        }
    }

    /// Pushes overlapping bodies apart. An arm that holds the wound finds its own way round.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn part_pairs(&mut self, h: L) {
        for &[first, second] in &self.doll.pairs {
            let one = &self.doll.bodies[first];
            let other = &self.doll.bodies[second];
            let apart = self.bodies.get(first, b::AT) - self.bodies.get(second, b::AT);
            let room = one.radius + other.radius;
            let reach = self.size * (room + 0.5 * (one.length + other.length));
            let is_free = (self.bodies.get(first, b::REACHING) + self.bodies.get(second, b::REACHING)).below(0.05);
            let is_near = self.runs & is_free & apart.dot(apart).lt(reach * reach);
            if !any::<L>(is_near) {
                continue;
            }
            let u = self.half(first);
            let v = self.half(second);
            let (s, t) = nearest((apart - u, u + u), (-v, v + v));
            let upper = u * (s + s - 1.0);
            let lower = v * (t + t - 1.0);
            let (way, distance) = split(apart + upper - lower);
            let is_deep = is_near & distance.lt(self.size * room);
            if any::<L>(is_deep) {
                let closing = self.travel(second, lower) - self.travel(first, upper);
                let depth = (self.size * room - distance).min(positive(closing.dot(way)) + h * self.size * PARTING);
                let impulse = way * (depth / (self.mobility(first, upper, way) + self.mobility(second, lower, way)));
                self.shove(is_deep, first, upper, impulse);
                self.shove(is_deep, second, lower, -impulse);
            }
        }
    }

    /// How far the point at `arm` from a body's centre has gone in this substep.
    #[inline(always)]
    pub(super) fn travel(&self, body: usize, arm: V3<L>) -> V3<L> {
        let turned = between(self.bodies.get(body, b::WAS_TURN), self.bodies.get(body, b::TURN));
        self.bodies.get(body, b::AT) - self.bodies.get(body, b::WAS_AT) + turned.cross(arm)
    }
}
