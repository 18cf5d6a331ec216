//! The lengths of all links of a tree at once, by elimination from the tips.
//!
//! A pull along the predicted directions makes a taut chain zigzag once it passes a third of a link's length. So a
//! higher tension is solved again, as that of implicit springs with no length (the force density method, Schek 1974).

use kinerig_math::{Lane, V3};

use super::Simulation;
use super::rows::particle as p;
use crate::physics::{any, never, positive, split};

/// The most times that the lengths are solved in a substep.
const ROUNDS: usize = 3;

impl<L: Lane> Simulation<'_, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn keep_lengths(&mut self) {
        for round in 1..=ROUNDS {
            self.eliminate(round == 1);
            let is_taut = self.pull_links(round == ROUNDS);
            if round == ROUNDS || !any::<L>(is_taut) {
                break;
            }
            self.tighten(is_taut);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn eliminate(&mut self, is_first: bool) {
        let points = &mut self.points;
        let anchors = self.strands.anchors;
        for (record, particle) in self.strands.each() {
            let parent = particle.parent;
            let own = points.get(record, p::INVERSE_MASS);
            let (direction, length) = split(points.get(record, p::AT) - points.get(parent, p::AT));
            let above = points.get(parent, p::INVERSE_MASS);
            if is_first {
                points.set(record, p::FREE, points.get(record, p::AT));
                points.set(record, p::DENSITY, L::splat(0.0));
            }
            points.set(record, p::DIRECTION, direction);
            // Links that share a particle each get a share of its mass. The small term is for a taut, pinned chain.
            points.set(record, p::DIAGONAL, own + above * particle.siblings + particle.material.inverse_mass * 1e-4);
            points.set(record, p::COUPLING, above * direction.dot(points.get(parent, p::DIRECTION)));
            points.set(record, p::TENSION, length - points.get(record, p::LENGTH));
        }
        for (record, particle) in self.strands.each().rev() {
            let parent = particle.parent;
            let inverse = L::splat(1.0) / points.get(record, p::DIAGONAL);
            points.set(record, p::DIAGONAL, inverse);
            if parent >= anchors {
                let coupling = points.get(record, p::COUPLING);
                let excess = points.get(record, p::TENSION);
                points.set(parent, p::DIAGONAL, points.get(parent, p::DIAGONAL) - coupling * coupling * inverse);
                points.set(parent, p::TENSION, points.get(parent, p::TENSION) + coupling * excess * inverse);
            }
        }
    }

    /// Gives the lanes in which a tension is too high. The last round cuts it short, and the exact pass does the rest.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pull_links(&mut self, is_last: bool) -> L::Mask {
        let points = &mut self.points;
        let anchors = self.strands.anchors;
        let mut is_taut = never::<L>();
        for (record, particle) in self.strands.each() {
            if particle.is_one_way {
                continue;
            }
            let parent = particle.parent;
            let own = points.get(record, p::INVERSE_MASS);
            let from_above = points.get(record, p::COUPLING) * points.get(parent, p::TENSION);
            let length = points.get(record, p::LENGTH);
            let most = length * particle.most_tension;
            let held = length * points.get(record, p::DENSITY);
            let wanted = (points.get(record, p::TENSION) + from_above) * points.get(record, p::DIAGONAL);
            let tension = if is_last { wanted.clamp(-most, most) } else { wanted.max(-most - held) };
            is_taut = is_taut | most.lt(tension.abs());
            points.set(record, p::TENSION, tension);
            let pull = points.get(record, p::DIRECTION) * tension;
            let mut at = points.get(record, p::AT) - pull * own;
            if parent >= anchors {
                points.add(parent, p::AT, pull * points.get(parent, p::INVERSE_MASS));
            }
            if is_last {
                // The long-range attachment (Kim et al. 2012).
                let root = points.get(particle.root, p::AT);
                let reach = points.get(record, p::REACH);
                let (direction, distance) = split(at - root);
                let is_yanked = most.lt(wanted) & own.above(0.0) & reach.lt(distance);
                at = V3::select(is_yanked, root + direction * reach, at);
            }
            points.set(record, p::AT, at);
        }
        is_taut
    }

    /// Hands the tensions of some lanes to their springs, and goes back to the prediction under the springs alone.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tighten(&mut self, is_taut: L::Mask) {
        let points = &mut self.points;
        let anchors = self.strands.anchors;
        let one = L::splat(1.0);
        for (record, particle) in self.strands.each() {
            if !particle.is_one_way {
                let density = points.get(record, p::DENSITY);
                let length = points.get(record, p::LENGTH);
                let denser = positive(density + points.get(record, p::TENSION) * length.reciprocal_or(0.0));
                points.set(record, p::DENSITY, L::select(is_taut, denser.min(L::splat(1e6)), density));
            }
            points.set(record, p::AT, points.get(record, p::FREE));
            points.set(record, p::DIAGONAL, points.get(record, p::INVERSE_MASS));
        }
        // Each particle becomes one with all that hangs from it, and DIAGONAL is the inverse mass of that.
        for (record, particle) in self.strands.each().rev() {
            let parent = particle.parent;
            let density = points.get(record, p::DENSITY);
            let stiffness = density / (one + density * points.get(record, p::DIAGONAL));
            points.set(record, p::COUPLING, stiffness * points.get(record, p::DIAGONAL));
            if parent >= anchors {
                let at = points.get(parent, p::AT);
                let above = points.get(parent, p::DIAGONAL);
                let joined = above / (one + above * stiffness);
                points.put(density.above(0.0), parent, p::AT, at.mix(points.get(record, p::AT), joined * stiffness));
                points.set(parent, p::DIAGONAL, joined);
            }
        }
        for (record, particle) in self.strands.each() {
            let at = points.get(record, p::AT);
            let share = points.get(record, p::COUPLING);
            points.put(share.above(0.0), record, p::AT, at.mix(points.get(particle.parent, p::AT), share));
        }
    }
}
