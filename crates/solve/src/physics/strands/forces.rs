//! Inertia, springs and wind.

use std::f32::consts::TAU;

use kinerig_math::{Lane, Q, V3};

use super::rows::{head, particle as p};
use super::{GUSTS, Simulation, Step};
use crate::physics::{split, swing, zero};

/// The waves that make up gusts: the cycles of each in that time, and its strength along the three axes.
const WAVES: [(f32, [f32; 3]); 3] = [(107.0, [0.6, 0.1, 0.3]), (256.0, [0.3, 0.2, 0.5]), (593.0, [0.25, 0.3, 0.2])];

impl<L: Lane> Simulation<'_, L> {
    /// The gust now, and a quarter of each wave later. Its first axis is the wind's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn gusts(&self, gust_clock: L) -> [V3<L>; 2] {
        let along = self.head.get(0, head::WIND).normalized_or(V3::splat(V3::new(1.0, 0.0, 0.0)));
        let aside = along.perpendicular();
        let mut gusts = [zero(); 2];
        for (cycles, [x, y, z]) in WAVES {
            let turns = (gust_clock * (1.0 / GUSTS) + self.head.get(0, head::SEED)) * cycles;
            let (sine, cosine) = ((turns - turns.floor()) * TAU).sin_cos();
            let strong = along * L::splat(x) + aside * L::splat(y);
            let weak = along.cross(aside) * L::splat(z);
            gusts = [gusts[0] + strong * sine + weak * cosine, gusts[1] + strong * cosine - weak * sine];
        }
        [gusts[0] * self.head.get(0, head::GUST), gusts[1] * self.head.get(0, head::GUST)]
    }

    /// Moves each particle as if it had no links. Damping and the spring are implicit, so any strength is stable.
    /// `outside` multiplies gravity and wind.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn predict(&mut self, &Step { h, share, .. }: &Step<L>, gust_clock: L, may_join: L::Mask, outside: L) {
        let fall = self.head.get(0, head::GRAVITY) * (h * h * outside);
        let wind = self.head.get(0, head::WIND);
        let gusts = if self.strands.has_wind { self.gusts(gust_clock) } else { [zero(); 2] };
        let tension = self.head.get(0, head::STIFFNESS) * h * h;
        let viscosity = self.head.get(0, head::DAMPING) * h;
        let points = &mut self.points;
        let one = L::splat(1.0);
        for (record, particle) in self.strands.each() {
            let material = &particle.material;
            let was = points.get(record, p::WAS);
            let last = points.get(record, p::LAST_GOAL);
            let spring = tension * material.stiffness;
            let damping = viscosity * material.damping;
            let joins = points.get(record, p::STATUS).above(p::MOVING) & may_join;
            let coasting = points.get(record, p::VELOCITY) * L::select(joins, L::splat(0.0), h);
            let mut own = coasting + fall * L::splat(material.gravity) + (last - was) * spring;
            if self.strands.has_wind {
                let air = wind + gusts[0] * L::splat(particle.gust[0]) + gusts[1] * L::splat(particle.gust[1]);
                own = own + air * (h * outside * damping * material.drag);
            }
            let following = damping * (1.0 - material.drag) + spring + L::from_mask(joins);
            let moved = own * share + (points.get(record, p::GOAL) - last) * following;
            let mut at = was + moved * (one / (one + damping + spring));
            if let Some(pin) = particle.pin {
                at = at.mix(points.get(pin, p::AT), points.get(pin, p::RADIUS));
            }
            points.set(record, p::AT, at);
        }
    }

    /// Where a link points if it is bent as in the pose.
    #[inline(always)]
    pub(super) fn unbent(&self, record: usize, parent: usize) -> V3<L> {
        let posed = split(self.points.get(record, p::GOAL) - self.points.get(parent, p::GOAL)).0;
        if parent < self.strands.anchors { posed } else { self.points.get(parent, p::TURN).rotate(posed) }
    }

    /// Notes a link's turn for those below it: its parent's, and then the shortest arc.
    #[inline(always)]
    pub(super) fn note_turn(&mut self, record: usize, parent: usize, unbent: V3<L>, direction: V3<L>) {
        let above = if parent < self.strands.anchors { Q::identity() } else { self.points.get(parent, p::TURN) };
        self.points.set(record, p::TURN, swing(unbent, direction) * above);
    }

    /// Also gives one-way links their lengths.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn bend(&mut self, &Step { h, share, .. }: &Step<L>) {
        let tension = self.head.get(0, head::STIFFNESS) * h * h * share;
        let one = L::splat(1.0);
        for (record, particle) in self.strands.each() {
            if !(particle.bends || particle.is_one_way) {
                continue;
            }
            let parent = particle.parent;
            let length = self.points.get(record, p::LENGTH);
            let start = self.points.get(parent, p::AT);
            let spring = tension * particle.material.bending;
            let unbent = if particle.bends { self.unbent(record, parent) } else { zero() };
            let span = self.points.get(record, p::AT) - start;
            if particle.is_one_way {
                let (direction, stretched) = split((span + unbent * (length * spring)) * (one / (one + spring)));
                let give = length * particle.material.stretch;
                self.points.set(record, p::AT, start + direction * stretched.clamp(length - give, length + give));
            } else if parent < self.strands.anchors {
                self.points.add(record, p::AT, unbent.across(split(span).0) * (length * spring / (one + spring)));
            } else {
                // Equal and opposite torques on this link and the one above.
                let direction = split(span).0;
                let top = self.strands.particles[parent - self.strands.anchors].parent;
                let (above, above_length) = split(start - self.points.get(top, p::AT));
                let ratio = length / above_length.max(L::splat(1e-6));
                let own = self.points.get(record, p::INVERSE_MASS);
                let middle = self.points.get(parent, p::INVERSE_MASS);
                let upper = self.points.get(top, p::INVERSE_MASS);
                let mobility = own + middle * (one + ratio) * (one + ratio) + upper * ratio * ratio;
                let torque =
                    direction.cross(unbent) * (length * spring / (spring * mobility + particle.material.inverse_mass));
                let forward = torque.cross(direction);
                let back = torque.cross(above) * ratio;
                self.points.add(record, p::AT, forward * own);
                self.points.add(parent, p::AT, -(forward + back) * middle);
                self.points.put(upper.above(0.0), top, p::AT, self.points.get(top, p::AT) + back * upper);
            }
            if particle.bends {
                let direction = split(self.points.get(record, p::AT) - self.points.get(parent, p::AT)).0;
                self.note_turn(record, parent, unbent, direction);
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn pull_ties(&mut self, &Step { h, share, .. }: &Step<L>) {
        let points = &mut self.points;
        for tie in &self.strands.ties {
            let [a, b] = tie.ends;
            let posed = (points.get(b, p::GOAL) - points.get(a, p::GOAL)).length();
            let (direction, length) = split(points.get(b, p::AT) - points.get(a, p::AT));
            let first = points.get(a, p::INVERSE_MASS);
            let second = points.get(b, p::INVERSE_MASS);
            let mut excess = length - length.clamp(posed * tie.range[0], posed * tie.range[1]);
            if let Some(stiffness) = tie.stiffness {
                let spring = h * h * stiffness;
                excess = excess * (spring / (spring + 1.0));
            }
            let pull = direction * (excess * share * (first + second).reciprocal_or(0.0));
            points.add(a, p::AT, pull * first);
            points.add(b, p::AT, -pull * second);
        }
    }
}
