//! Inertia, springs and wind.

use std::f32::consts::TAU;

use kinerig_math::{Lane8, Q, V3};

use super::rows::{head, particle as p};
use super::{GUST_PERIOD, Simulation, Substep};
use crate::physics::{any, direction_and_length, swing, zero};

/// The sine waves that make up gusts: the cycles of each in `GUST_PERIOD`, and its amplitude along three axes.
const GUST_WAVES: [(f32, [f32; 3]); 3] =
    [(107.0, [0.6, 0.1, 0.3]), (256.0, [0.3, 0.2, 0.5]), (593.0, [0.25, 0.3, 0.2])];

impl<L: Lane8> Simulation<'_, L> {
    /// The gust's velocity now, and with each wave a quarter of its cycle later. The waves' axes are along the wind,
    /// upwards and sideways.
    #[inline(always)]
    fn gusts(&self, gust_clock: L) -> [V3<L>; 2] {
        let along = self.head.get(0, head::WIND).normalized_or(V3::splat(V3::new(1.0, 0.0, 0.0)));
        let upwards = V3::splat(V3::axis(1)).reject_from_normalized(along).normalized_or(along.perpendicular());
        let sideways = along.cross(upwards) * self.head.get(0, head::HANDEDNESS);
        let mut gusts = [zero(); 2];
        for (cycles, [x, y, z]) in GUST_WAVES {
            let turns = (gust_clock * (1.0 / GUST_PERIOD) + self.head.get(0, head::SEED)) * cycles;
            let (sine, cosine) = ((turns - turns.floor()) * TAU).sin_cos();
            let strong = along * L::splat(x) + upwards * L::splat(y);
            let weak = sideways * L::splat(z);
            gusts = [gusts[0] + strong * sine + weak * cosine, gusts[1] + strong * cosine - weak * sine];
        }
        [gusts[0] * self.head.get(0, head::GUST_SPEED), gusts[1] * self.head.get(0, head::GUST_SPEED)]
    }

    /// Moves each particle as if it had no links. Damping and the spring are implicit, so any strength is stable.
    /// `external_scale` multiplies gravity and wind.
    #[inline(always)]
    pub(super) fn predict(
        &mut self,
        &Substep { h, fraction, .. }: &Substep<L>,
        gust_clock: L,
        may_start: L::Mask,
        external_scale: L,
    ) {
        let step_per_acceleration = h * h * external_scale;
        let gravity_step = self.head.get(0, head::GRAVITY) * step_per_acceleration;
        let wind = self.head.get(0, head::WIND);
        let gusts = if self.strands.has_wind { self.gusts(gust_clock) } else { [zero(); 2] };
        let stiffness_scale = self.head.get(0, head::STIFFNESS_SCALE) * h * h;
        let damping_scale = self.head.get(0, head::DAMPING_SCALE) * h;
        let points = &mut self.points;
        let one = L::splat(1.0);
        for (record, particle) in self.strands.indexed_particles() {
            let material = &particle.material;
            let previous = points.get(record, p::PREVIOUS_POSITION);
            let last_goal = points.get(record, p::LAST_GOAL);
            let spring = stiffness_scale * L::load(&material.stiffness);
            let damping = damping_scale * L::load(&material.damping);
            let is_starting = points.get(record, p::STATUS).above(p::SIMULATING) & may_start;
            let inertial_step = points.get(record, p::VELOCITY) * L::select(is_starting, L::splat(0.0), h);
            let mut free_step =
                inertial_step + gravity_step * L::load(&material.gravity_scale) + (last_goal - previous) * spring;
            if self.strands.has_support {
                free_step = free_step + points.get(record, p::SUPPORT) * step_per_acceleration;
            }
            if self.strands.has_wind {
                let air =
                    wind + gusts[0] * L::load(&particle.gust_phase[0]) + gusts[1] * L::load(&particle.gust_phase[1]);
                free_step = free_step + air * (h * external_scale * damping * L::load(&material.drag));
            }
            let goal_weight = damping * (one - L::load(&material.drag)) + spring + L::from_mask(is_starting);
            let moved = free_step * fraction + (points.get(record, p::GOAL) - last_goal) * goal_weight;
            let mut position = previous + moved * (one / (one + damping + spring));
            if let Some(pin) = particle.pin {
                position = position.mix(points.get(pin, p::POSITION), points.get(pin, p::RADIUS));
            }
            points.set(record, p::POSITION, position);
        }
    }

    /// The direction that a link would have if its angle to the parent link were as in the pose.
    #[inline(always)]
    pub(super) fn rest_direction(&self, record: usize, parent: usize) -> V3<L> {
        let posed = direction_and_length(self.points.get(record, p::GOAL) - self.points.get(parent, p::GOAL)).0;
        if parent < self.strands.anchors { posed } else { self.points.get(parent, p::ROTATION).rotate(posed) }
    }

    /// Stores a link's rotation from the pose for its children to use: the parent's rotation, followed by the shortest
    /// arc to `direction`.
    #[inline(always)]
    pub(super) fn store_link_rotation(
        &mut self,
        record: usize,
        parent: usize,
        rest_direction: V3<L>,
        direction: V3<L>,
    ) {
        let parent_rotation =
            if parent < self.strands.anchors { Q::identity() } else { self.points.get(parent, p::ROTATION) };
        self.points.set(record, p::ROTATION, swing(rest_direction, direction) * parent_rotation);
    }

    /// Applies the bending springs, and restores the lengths of one-way links.
    #[inline(always)]
    pub(super) fn solve_bending(&mut self, &Substep { h, fraction, .. }: &Substep<L>) {
        let stiffness_scale = self.head.get(0, head::STIFFNESS_SCALE) * h * h * fraction;
        let one = L::splat(1.0);
        for (record, particle) in self.strands.indexed_particles() {
            if !(particle.has_bending || particle.is_one_way) {
                continue;
            }
            let parent = particle.parent;
            let length = self.points.get(record, p::LENGTH);
            let start = self.points.get(parent, p::POSITION);
            let spring = stiffness_scale * L::load(&particle.material.bending);
            let rest_direction = if particle.has_bending { self.rest_direction(record, parent) } else { zero() };
            let span = self.points.get(record, p::POSITION) - start;
            if particle.is_one_way {
                let (direction, stretched) =
                    direction_and_length((span + rest_direction * (length * spring)) * (one / (one + spring)));
                let max_stretch = length * L::load(&particle.material.stretch);
                self.points.set(
                    record,
                    p::POSITION,
                    start + direction * stretched.clamp(length - max_stretch, length + max_stretch),
                );
            } else if parent < self.strands.anchors {
                self.points.add(
                    record,
                    p::POSITION,
                    rest_direction.reject_from_normalized(direction_and_length(span).0)
                        * (length * spring / (one + spring)),
                );
            } else {
                // Equal and opposite torques on this link and the one above.
                let direction = direction_and_length(span).0;
                let grandparent = self.strands.particles[parent - self.strands.anchors].parent;
                let (parent_direction, parent_length) =
                    direction_and_length(start - self.points.get(grandparent, p::POSITION));
                let ratio = length / parent_length.max(L::splat(1e-6));
                let inverse_mass = self.points.get(record, p::INVERSE_MASS);
                let parent_inverse_mass = self.points.get(parent, p::INVERSE_MASS);
                let grandparent_inverse_mass = self.points.get(grandparent, p::INVERSE_MASS);
                let generalized_inverse_mass = inverse_mass
                    + parent_inverse_mass * (one + ratio) * (one + ratio)
                    + grandparent_inverse_mass * ratio * ratio;
                let torque = direction.cross(rest_direction)
                    * (length * spring
                        / (spring * generalized_inverse_mass + L::load(&particle.material.inverse_mass)));
                let tip_impulse = torque.cross(direction);
                let base_impulse = torque.cross(parent_direction) * ratio;
                self.points.add(record, p::POSITION, tip_impulse * inverse_mass);
                self.points.add(
                    parent,
                    p::POSITION,
                    particle.if_present(-(tip_impulse + base_impulse) * parent_inverse_mass),
                );
                self.points.set_masked(
                    grandparent_inverse_mass.above(0.0) & particle.lanes::<L>(),
                    grandparent,
                    p::POSITION,
                    self.points.get(grandparent, p::POSITION) + base_impulse * grandparent_inverse_mass,
                );
            }
            if particle.has_bending {
                let direction =
                    direction_and_length(self.points.get(record, p::POSITION) - self.points.get(parent, p::POSITION)).0;
                self.store_link_rotation(record, parent, rest_direction, direction);
            }
        }
    }

    #[inline(always)]
    pub(super) fn solve_distance_constraints(&mut self, &Substep { h, fraction, .. }: &Substep<L>) {
        for constraint in &self.strands.distance_constraints {
            self.gather_ends(constraint, p::GOAL);
            self.gather_ends(constraint, p::POSITION);
            let points = &mut self.points;
            let [a, b] = constraint.ends;
            let rest_length = (points.get(b, p::GOAL) - points.get(a, p::GOAL)).length();
            let (direction, length) = direction_and_length(points.get(b, p::POSITION) - points.get(a, p::POSITION));
            let inverse_mass_a = points.get(a, p::INVERSE_MASS);
            let inverse_mass_b = points.get(b, p::INVERSE_MASS);
            let mut excess = length
                - length
                    .clamp(rest_length * L::load(&constraint.range[0]), rest_length * L::load(&constraint.range[1]));
            if let Some(stiffness) = &constraint.stiffness {
                let spring = h * h * L::load(stiffness);
                excess = excess * (spring / (spring + 1.0));
            }
            let impulse = direction * (excess * fraction * (inverse_mass_a + inverse_mass_b).reciprocal_or(0.0));
            let is_violated = !excess.equals(L::splat(0.0));
            if any::<L>(is_violated) {
                points.set_masked(is_violated, a, p::POSITION, points.get(a, p::POSITION) + impulse * inverse_mass_a);
                points.set_masked(is_violated, b, p::POSITION, points.get(b, p::POSITION) - impulse * inverse_mass_b);
                self.scatter_ends(constraint);
            }
        }
    }
}
