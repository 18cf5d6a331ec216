//! Solves the lengths of all links of a tree at once, by Gaussian elimination from the tips.
//!
//! A correction along the predicted directions makes a taut chain zigzag once it exceeds a third of a link's length. So
//! a higher tension is solved again, as the tension of implicit springs of zero rest length (the force density method,
//! Schek 1974).

use kinerig_math::{Lane8, V3};

use super::Simulation;
use super::rows::particle as p;
use crate::physics::{any, direction_and_length, no_lanes, non_negative};

/// The maximum number of times that the lengths are solved in a substep.
const MAX_ROUNDS: usize = 3;

impl<L: Lane8> Simulation<'_, L> {
    #[inline(always)]
    pub(super) fn solve_lengths(&mut self) {
        for round in 1..=MAX_ROUNDS {
            self.eliminate(round == 1);
            let is_taut = self.apply_tensions(round == MAX_ROUNDS);
            let is_taut = self.by_character(is_taut);
            if round == MAX_ROUNDS || !any::<L>(is_taut) {
                break;
            }
            self.solve_force_densities(is_taut);
        }
    }

    #[inline(always)]
    fn eliminate(&mut self, is_first: bool) {
        let points = &mut self.points;
        let anchors = self.strands.anchors;
        for (record, particle) in self.strands.indexed_particles() {
            let parent = particle.parent;
            let inverse_mass = points.get(record, p::INVERSE_MASS);
            let (direction, length) =
                direction_and_length(points.get(record, p::POSITION) - points.get(parent, p::POSITION));
            let parent_inverse_mass = points.get(parent, p::INVERSE_MASS);
            if is_first {
                points.set(record, p::UNCORRECTED_POSITION, points.get(record, p::POSITION));
                points.set(record, p::FORCE_DENSITY, L::splat(0.0));
            }
            points.set(record, p::DIRECTION, direction);
            // Links that share a particle each get a part of its mass. The small term keeps the system regular for a
            // taut, pinned chain.
            points.set(
                record,
                p::DIAGONAL,
                inverse_mass
                    + parent_inverse_mass * L::load(&particle.sibling_count)
                    + L::load(&particle.material.inverse_mass) * 1e-4,
            );
            points.set(record, p::COUPLING, parent_inverse_mass * direction.dot(points.get(parent, p::DIRECTION)));
            points.set(record, p::TENSION, length - points.get(record, p::LENGTH));
        }
        for (record, particle) in self.strands.indexed_particles().rev() {
            let parent = particle.parent;
            let inverse = L::splat(1.0) / points.get(record, p::DIAGONAL);
            points.set(record, p::DIAGONAL, inverse);
            if parent >= anchors {
                let coupling = points.get(record, p::COUPLING);
                let excess = points.get(record, p::TENSION);
                let change = V3::new(-(coupling * coupling * inverse), coupling * excess * inverse, inverse);
                let change = particle.if_present(change);
                points.set(parent, p::DIAGONAL, points.get(parent, p::DIAGONAL) + change.x);
                points.set(parent, p::TENSION, points.get(parent, p::TENSION) + change.y);
            }
        }
    }

    /// Finds the tensions by back substitution and applies them. Returns the lanes in which one exceeds its maximum.
    /// The last round clamps such a tension, and the projection pass removes the error that is left.
    #[inline(always)]
    fn apply_tensions(&mut self, is_last: bool) -> L::Mask {
        let points = &mut self.points;
        let anchors = self.strands.anchors;
        let mut is_taut = no_lanes::<L>();
        for (record, particle) in self.strands.indexed_particles() {
            if particle.is_one_way {
                continue;
            }
            let parent = particle.parent;
            let inverse_mass = points.get(record, p::INVERSE_MASS);
            let from_parent = points.get(record, p::COUPLING) * points.get(parent, p::TENSION);
            let length = points.get(record, p::LENGTH);
            let max_tension = length * L::load(&particle.max_tension);
            let spring_tension = length * points.get(record, p::FORCE_DENSITY);
            let unclamped = (points.get(record, p::TENSION) + from_parent) * points.get(record, p::DIAGONAL);
            let tension = if is_last {
                unclamped.clamp(-max_tension, max_tension)
            } else {
                unclamped.max(-max_tension - spring_tension)
            };
            is_taut = is_taut | max_tension.lt(tension.abs()) & particle.lanes::<L>();
            points.set(record, p::TENSION, tension);
            let impulse = points.get(record, p::DIRECTION) * tension;
            let mut position = points.get(record, p::POSITION) - impulse * inverse_mass;
            if parent >= anchors {
                points.add(parent, p::POSITION, particle.if_present(impulse * points.get(parent, p::INVERSE_MASS)));
            }
            if is_last {
                // The long-range attachment (Kim et al. 2012).
                let root = points.get(particle.root, p::POSITION);
                let max_distance = points.get(record, p::LENGTH_FROM_ROOT);
                let (direction, distance) = direction_and_length(position - root);
                let is_overstretched = max_tension.lt(unclamped) & inverse_mass.above(0.0) & max_distance.lt(distance);
                position = V3::select(is_overstretched, root + direction * max_distance, position);
            }
            points.set(record, p::POSITION, position);
        }
        is_taut
    }

    /// Adds the tensions of the taut lanes to their force densities. Then restarts from the predicted positions, and
    /// solves for the springs alone.
    #[inline(always)]
    fn solve_force_densities(&mut self, is_taut: L::Mask) {
        let points = &mut self.points;
        let anchors = self.strands.anchors;
        let one = L::splat(1.0);
        for (record, particle) in self.strands.indexed_particles() {
            if !particle.is_one_way {
                let density = points.get(record, p::FORCE_DENSITY);
                let length = points.get(record, p::LENGTH);
                let new_density = non_negative(density + points.get(record, p::TENSION) * length.reciprocal_or(0.0));
                points.set(record, p::FORCE_DENSITY, L::select(is_taut, new_density.min(L::splat(1e6)), density));
            }
            points.set(record, p::POSITION, points.get(record, p::UNCORRECTED_POSITION));
            points.set(record, p::DIAGONAL, points.get(record, p::INVERSE_MASS));
        }
        // Each particle is merged with the subtree that hangs from it, and DIAGONAL becomes their combined inverse
        // mass.
        for (record, particle) in self.strands.indexed_particles().rev() {
            let parent = particle.parent;
            let density = points.get(record, p::FORCE_DENSITY);
            let stiffness = density / (one + density * points.get(record, p::DIAGONAL));
            points.set(record, p::COUPLING, stiffness * points.get(record, p::DIAGONAL));
            if parent >= anchors {
                let position = points.get(parent, p::POSITION);
                let parent_inverse_mass = points.get(parent, p::DIAGONAL);
                let combined_inverse_mass = parent_inverse_mass / (one + parent_inverse_mass * stiffness);
                points.set_masked(
                    density.above(0.0) & particle.lanes::<L>(),
                    parent,
                    p::POSITION,
                    position.mix(points.get(record, p::POSITION), combined_inverse_mass * stiffness),
                );
                let diagonal = L::select(particle.lanes::<L>(), combined_inverse_mass, parent_inverse_mass);
                points.set(parent, p::DIAGONAL, diagonal.scheduling_barrier());
            }
        }
        for (record, particle) in self.strands.indexed_particles() {
            let position = points.get(record, p::POSITION);
            let fraction = points.get(record, p::COUPLING);
            points.set_masked(
                fraction.above(0.0),
                record,
                p::POSITION,
                position.mix(points.get(particle.parent, p::POSITION), fraction),
            );
        }
    }
}
