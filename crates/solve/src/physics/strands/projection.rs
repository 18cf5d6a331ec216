//! The projection pass, which makes constraints hold exactly. From root to tip each link keeps its length and only
//! rotates, so every constraint on it is a cone of allowed directions.

use kinerig_math::{Lane8, V3, phase};

use super::broad_phase::{Candidates, Cursor, Query, Segment};
use super::limits::Cone;
use super::rows::particle as p;
use super::{LimitShape, Particle, Simulation, Substep};
use crate::physics::shape::Contact;
use crate::physics::{any, direction_and_length, no_lanes, zero};

impl<L: Lane8> Simulation<'_, L> {
    #[inline(always)]
    pub(super) fn project_constraints(&mut self, step: &Substep<L>, mut is_active: L::Mask) {
        let strands = self.strands;
        for round in 1.. {
            for (record, particle) in strands.indexed_particles() {
                if round == 1 {
                    self.points.set(record, p::UNCORRECTED_POSITION, self.points.get(record, p::POSITION));
                }
                self.project_link(step, record, particle, is_active);
            }
            if round >= strands.iterations {
                break;
            }
            let has_pushed = phase!(L, self.reborrow().project_distance_constraints(step, is_active));
            is_active = self.by_character(has_pushed);
            if !any::<L>(is_active) {
                break;
            }
        }
    }

    /// Projects one link onto its cone limit, then its pin, then its colliders. Where they conflict, the later one
    /// wins, unless the limit is to.
    #[inline(always)]
    fn project_link(&mut self, step: &Substep<L>, record: usize, particle: &Particle, is_active: L::Mask) {
        let parent = particle.parent;
        let mut length = self.points.get(record, p::LENGTH);
        let start = self.points.get(parent, p::POSITION);
        let (mut direction, stretched) = direction_and_length(self.points.get(record, p::POSITION) - start);
        if particle.can_stretch {
            let max_stretch = length * L::load(&particle.material.stretch);
            length = stretched.clamp(length - max_stretch, length + max_stretch);
        }
        let rest_direction = if particle.has_cone_limit { self.rest_direction(record, parent) } else { zero() };
        direction = self.within_limit(record, particle, rest_direction, direction);
        if let Some((pinned, pin)) = particle.tether {
            // The particle must stay close enough to the pin for the remaining links to reach it. Without some slop,
            // the smallest error of length would pull those links straight.
            let remaining_length = self.points.get(pinned, p::LENGTH_FROM_ROOT)
                - self.points.get(record, p::LENGTH_FROM_ROOT)
                + step.slop * 0.4;
            let (axis, distance) = direction_and_length(self.points.get(pin, p::POSITION) - start);
            let cosine = (distance * distance + length * length - remaining_length * remaining_length)
                / (distance * length * 2.0);
            let cone = Cone { axis, cosine: if pinned == record { L::splat(1.0) } else { cosine } };
            let is_tethered =
                self.points.get(pin, p::RADIUS).above(0.999) & distance.above(1e-6) & cone.excludes(direction);
            direction = V3::select(is_tethered, cone.project(direction), direction);
        }
        if !particle.colliders.is_empty() {
            let segment = self.link_segment(record, particle);
            let candidates = self.candidates(&segment, [start, start + direction * length]);
            if candidates != 0 {
                direction =
                    self.collision_free_direction(step, (&segment, candidates), (start, direction, length), is_active);
            }
            if particle.limit_wins {
                direction = self.within_limit(record, particle, rest_direction, direction);
            }
        }
        self.points.set_masked(is_active, record, p::POSITION, start + direction * length);
        if particle.has_cone_limit {
            self.store_link_rotation(record, parent, rest_direction, direction);
        }
    }

    #[inline(always)]
    fn within_limit(&mut self, record: usize, particle: &Particle, rest_direction: V3<L>, direction: V3<L>) -> V3<L> {
        if particle.limit_shape != LimitShape::AroundPose {
            let own = self.reborrow();
            return phase!(L, own.limit_direction(record, particle, direction));
        }
        let Some(cosine) = &particle.material.cone_cosine else { return direction };
        let cone = Cone { axis: rest_direction, cosine: L::load(cosine) };
        let is_outside = cone.excludes(direction);
        if any::<L>(is_outside) { V3::select(is_outside, cone.project(direction), direction) } else { direction }
    }

    /// The nearest direction in which a link is out of its colliders.
    #[inline(always)]
    fn collision_free_direction(
        &mut self,
        step: &Substep<L>,
        (segment, mut candidates): (&Segment<'_, L>, Candidates),
        (start, mut direction, length): (V3<L>, V3<L>, L),
        is_active: L::Mask,
    ) -> V3<L> {
        let strands = self.strands;
        let radius = segment.radius - step.slop;
        let depth = radius - step.slop * 0.05;
        let mut is_active = is_active & length.above(1e-6) & segment.lanes;
        // The cone of the last contact that rotated the link, and the index of that collider.
        let mut last = Cone { axis: zero(), cosine: L::splat(-1.0) };
        let mut last_index = L::splat(-1.0);
        let mut query = Query::new([start, start + direction * length], segment.is_point);
        for _ in 0..strands.iterations {
            let mut cursor = Cursor::new(segment.colliders);
            let mut has_turned = no_lanes::<L>();
            while let Some((index, _)) = cursor.next(candidates) {
                let Some((is_near, mut contact)) = self.contact(index, (&query, segment.is_point), depth, is_active)
                else {
                    continue;
                };
                let is_penetrating = is_near & contact.gap.lt(depth);
                if !any::<L>(is_penetrating) {
                    continue;
                }
                if any::<L>(is_penetrating & contact.link_fraction.below(1.0)) {
                    let anchored = self.anchored_contact(index, (start, direction * length), radius, contact);
                    contact = Contact::select(contact.link_fraction.below(1.0), anchored, contact);
                }
                let is_penetrating = is_penetrating & contact.gap.lt(depth);
                let lever = (contact.link_fraction * length).max(L::splat(1e-9));
                let cone = Cone {
                    axis: contact.normal,
                    cosine: direction.dot(contact.normal) + (radius - contact.gap) / lever,
                };
                let mut turned = cone.project(direction);
                let is_cornered = is_penetrating & last.excludes(turned) & !last_index.equals(L::splat(index as f32));
                if any::<L>(is_cornered) {
                    turned = V3::select(is_cornered, cone.project_to_intersection(last, turned), turned);
                }
                direction = V3::select(is_penetrating, turned, direction);
                last = Cone {
                    axis: V3::select(is_penetrating, cone.axis, last.axis),
                    cosine: L::select(is_penetrating, cone.cosine, last.cosine),
                };
                last_index = L::select(is_penetrating, L::splat(index as f32), last_index);
                has_turned = has_turned | is_penetrating;
                let ends = [start, start + direction * length];
                query = Query::new(ends, segment.is_point);
                candidates = self.candidates(segment, ends);
            }
            is_active = has_turned;
            if !any::<L>(is_active) {
                break;
            }
        }
        direction
    }

    /// Pushes the segments of distance constraints out of their colliders. Returns the lanes in which any penetrated.
    #[inline(always)]
    fn project_distance_constraints(&mut self, step: &Substep<L>, is_active: L::Mask) -> L::Mask {
        let strands = self.strands;
        let mut has_pushed = no_lanes::<L>();
        for (record, constraint) in (strands.particles.len()..).zip(&strands.distance_constraints) {
            if constraint.colliders.is_empty() {
                continue;
            }
            self.gather_ends(constraint, p::POSITION);
            let segment = self.constraint_segment(record, constraint);
            let ends = self.constraint_ends(constraint);
            let radius = segment.radius - step.slop * 2.0;
            let mut cursor = Cursor::new(segment.colliders);
            let mut candidates = self.candidates(&segment, self.end_positions(ends.records));
            while let Some((index, _)) = cursor.next(candidates) {
                let query = Query::new(self.end_positions(ends.records), false);
                let Some((is_near, contact)) = self.contact(index, (&query, false), radius, is_active) else {
                    continue;
                };
                let depth = segment.radius - step.slop - contact.gap;
                let is_penetrating = is_near & step.slop.lt(depth);
                if any::<L>(is_penetrating) {
                    self.push_out(is_penetrating, &ends, contact.link_fraction, contact.normal, depth);
                    self.scatter_ends(constraint);
                    has_pushed = has_pushed | is_penetrating;
                    candidates = self.candidates(&segment, self.end_positions(ends.records));
                }
            }
        }
        has_pushed
    }

    /// The active lanes in which a query of this radius touches a collider's bounding volume, if any, and the contact.
    #[inline(always)]
    fn contact(
        &mut self,
        index: usize,
        query: (&Query<L>, bool),
        radius: L,
        is_active: L::Mask,
    ) -> Option<(L::Mask, Contact<L>)> {
        let closest = self.closest_points(index, query.0);
        let reach = closest.touching_distance(radius);
        let is_near = is_active & closest.distance_squared.lt(reach * reach);
        if any::<L>(is_near) { Some((is_near, self.narrow_phase(index, query, closest))) } else { None }
    }
}
