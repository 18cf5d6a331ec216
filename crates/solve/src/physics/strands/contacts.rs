//! Contact resolution: swept, inelastic, and with friction.

use kinerig_math::{Lane, V3, outlined};

use super::broad_phase::{ALL_CANDIDATES, BoundingVolume, CandidateCursor, Query, SWEEP_STEP};
use super::collider_blocks::BLOCK;
use super::rows::{collider as c, particle as p};
use super::{Simulation, Substep};
use crate::physics::shape::{Contact, Kind, Shape, ShapeType};
use crate::physics::{any, no_lanes, non_negative};

/// The maximum number of times within a substep at which a fast collider is tested.
const MAX_SWEEP_STEPS: usize = 16;

/// The collision geometry of a link or a distance constraint.
#[derive(Clone, Copy)]
pub(super) struct Segment<L> {
    pub ends: [usize; 2],
    /// The inverse mass of each end, which is zero if contacts cannot move it.
    pub inverse_masses: [L; 2],
    pub radius: L,
    /// Whether only its second end collides.
    pub is_point: bool,
}

impl<L: Lane> Shape<L> {
    /// The contact for a link whose start is fixed, and so may stay inside the shape. Of `contact` and the contact at
    /// the link's end, it is the one that needs the end to move further.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn anchored_contact(
        &self,
        kind: Kind,
        (start, span): (V3<L>, V3<L>),
        radius: L,
        contact: Contact<L>,
    ) -> Contact<L> {
        let at_start = self.point_contact(kind, start);
        let at_end = self.point_contact(kind, start + span);
        let gap = contact.gap + non_negative(radius - at_start.gap);
        let worst = Contact::select(
            ((radius - at_end.gap) * contact.link_fraction).lt(radius - gap),
            Contact { gap, ..contact },
            at_end,
        );
        if kind.shape_type != ShapeType::Box {
            return worst;
        }
        // No rotation moves a link along its own length, so one that pierces a box is sent back to the side of its
        // start.
        let rise = contact.normal.dot(span);
        let is_through = contact.gap.below(0.0) & at_start.gap.above(0.0) & (span.dot(span) * 0.25).lt(rise * rise);
        Contact::select(
            is_through,
            Contact { gap: at_start.gap.max(radius) + at_start.normal.dot(span), ..at_start },
            worst,
        )
    }
}

impl<L: Lane> Simulation<'_, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn solve_contacts(&mut self, step: &Substep<L>) {
        let strands = self.strands;
        if strands.colliders.is_empty() {
            return;
        }
        outlined!(L, self.broad_phase(step));
        for index in 0..strands.particles.len() + strands.distance_constraints.len() {
            let (segment, colliders, mut candidate_mask) = match strands.particles.get(index) {
                Some(particle) => {
                    let ends = [particle.parent, strands.anchors + index];
                    let candidate_mask = self.cached_candidates(ends, self.end_positions(ends));
                    if candidate_mask == 0 {
                        continue;
                    }
                    let parent_inverse_mass =
                        self.points.get(ends[0], p::INVERSE_MASS) * f32::from(!particle.is_one_way);
                    let inverse_masses = [parent_inverse_mass, self.points.get(ends[1], p::INVERSE_MASS)];
                    let radius = self.points.get(ends[1], p::RADIUS);
                    (
                        Segment { ends, inverse_masses, radius, is_point: !particle.link_collides },
                        &particle.colliders,
                        candidate_mask,
                    )
                }
                None => {
                    let constraint = &strands.distance_constraints[index - strands.particles.len()];
                    (self.constraint_segment(constraint.ends), &constraint.colliders, ALL_CANDIDATES)
                }
            };
            let travel = self.travel(step, segment.ends);
            let mut query = self.segment_query(&segment, segment.radius, Some(travel));
            let mut cursor = CandidateCursor::new(&strands.collider_sets[colliders.clone()]);
            while let Some((collider, is_near, contact)) =
                self.next_contact(&mut cursor, (&query, candidate_mask), !no_lanes::<L>())
            {
                outlined!(L, self.resolve_contact(step, &segment, collider, (is_near, travel), contact));
                if candidate_mask != ALL_CANDIDATES {
                    candidate_mask = self.cached_candidates(segment.ends, self.end_positions(segment.ends));
                }
                query = self.segment_query(&segment, segment.radius, Some(travel));
            }
        }
    }

    #[inline(always)]
    pub(super) fn end_positions(&self, [a, b]: [usize; 2]) -> [V3<L>; 2] {
        [self.points.get(a, p::POSITION), self.points.get(b, p::POSITION)]
    }

    /// The larger displacement of a link's two ends in this substep, relative to the root's displacement.
    #[inline(always)]
    pub(super) fn travel(&self, step: &Substep<L>, [a, b]: [usize; 2]) -> L {
        let first = self.points.get(a, p::POSITION) - self.points.get(a, p::PREVIOUS_POSITION) - step.root_displacement;
        let second =
            self.points.get(b, p::POSITION) - self.points.get(b, p::PREVIOUS_POSITION) - step.root_displacement;
        first.dot(first).max(second.dot(second)).sqrt()
    }

    #[inline(always)]
    pub(super) fn segment_query(&self, segment: &Segment<L>, radius: L, travel: Option<L>) -> Query<L> {
        Query::new(self.end_positions(segment.ends), segment.is_point, radius, travel)
    }

    #[inline(always)]
    pub(super) fn constraint_segment(&self, ends @ [a, b]: [usize; 2]) -> Segment<L> {
        let radius = (self.points.get(a, p::RADIUS) + self.points.get(b, p::RADIUS)) * 0.5;
        let inverse_masses = [self.points.get(a, p::INVERSE_MASS), self.points.get(b, p::INVERSE_MASS)];
        Segment { ends, inverse_masses, radius, is_point: false }
    }

    /// Resolves one contact in the lanes of `is_near`. `travel` is how far the segment has moved in this substep.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn resolve_contact(
        &mut self,
        step: &Substep<L>,
        segment: &Segment<L>,
        index: usize,
        (is_near, travel): (L::Mask, L),
        mut contact: Contact<L>,
    ) {
        let collider = self.strands.colliders[index];
        let [a, b] = segment.ends;
        let one = L::splat(1.0);
        let kind = collider.kind;
        let radius = segment.radius;
        let mut time_of_impact = one;
        let first = if segment.is_point { b } else { a };

        // Conservative advancement, in steps that leave a contact shallow enough to show which side it came from.
        let volume = BoundingVolume::<L>::load(&self.bounding_volumes[index / BLOCK], index % BLOCK);
        let travel = travel + volume.travel;
        let sweep_step = volume.sweep_step + radius * SWEEP_STEP;
        let mut is_active = is_near & sweep_step.lt(travel) & (contact.gap - radius).lt(travel);
        if !kind.is_boundary() && any::<L>(is_active) {
            let mut time = sweep_step / travel;
            for _ in 0..MAX_SWEEP_STEPS {
                let from = self.points.get(first, p::PREVIOUS_POSITION).mix(self.points.get(first, p::POSITION), time);
                let to = self.points.get(b, p::PREVIOUS_POSITION).mix(self.points.get(b, p::POSITION), time);
                let shape = self.shape(index, c::LAST).mix(self.shape(index, c::NOW), time);
                let swept_contact = shape.segment_contact(kind, from, to - from);
                let is_hit = is_active & swept_contact.gap.lt(radius);
                contact = Contact::select(is_hit, swept_contact, contact);
                time_of_impact = L::select(is_hit, time, time_of_impact);
                time = time + (swept_contact.gap - radius + sweep_step) / travel;
                is_active = is_active & !is_hit & time.below(1.0);
                if !any::<L>(is_active) {
                    break;
                }
            }
        }
        let is_hit = is_near & contact.gap.lt(radius);
        if !any::<L>(is_hit) {
            return;
        }
        let start = self.points.get(first, p::POSITION);
        let end = self.points.get(b, p::POSITION);
        let is_anchored = is_hit
            & segment.inverse_masses[0].equals(L::splat(0.0))
            & contact.link_fraction.below(1.0)
            & time_of_impact.equals(one);
        if !segment.is_point && any::<L>(is_anchored) {
            let anchored = self.shape(index, c::NOW).anchored_contact(kind, (start, end - start), radius, contact);
            contact = Contact::select(is_anchored, anchored, contact);
        }
        let link_fraction = if segment.is_point { one } else { contact.link_fraction };
        let normal = contact.normal;
        let point = start.mix(end, link_fraction);
        let surface_motion = self.shape(index, c::NOW).surface_displacement(
            &self.shape(index, c::LAST),
            kind,
            point,
            contact.axis_fraction,
        );
        let slip = point
            - self.points.get(first, p::PREVIOUS_POSITION).mix(self.points.get(b, p::PREVIOUS_POSITION), link_fraction)
            - surface_motion;
        // Only penetration that arose in this substep is pushed out here, so that an old overlap does not become a
        // velocity.
        let approach = -slip.dot(normal);
        let depth = (radius - contact.gap + approach * (one - time_of_impact))
            .min(non_negative(approach) + step.slop * step.fraction * 2.0);
        let is_pushed = is_hit & depth.above(0.0);
        self.push_out(is_pushed, segment, link_fraction, normal, depth);
        if collider.friction > 0.0 {
            let slide = slip + normal * approach;
            let distance = slide.length().max(L::splat(1e-12));
            let [weight_a, weight_b] = segment.inverse_masses;
            let weight_a = weight_a * (one - link_fraction);
            let weight_b = weight_b * link_fraction;
            let generalized_inverse_mass =
                weight_a * (one - link_fraction) + weight_b * link_fraction + (weight_a + weight_b) * 0.05 + 1e-12;
            let friction_impulse =
                slide * ((depth * collider.friction).min(distance) / (distance * generalized_inverse_mass));
            self.points.set_masked(
                is_pushed & weight_a.above(0.0),
                a,
                p::POSITION,
                self.points.get(a, p::POSITION) - friction_impulse * weight_a,
            );
            self.points.set_masked(
                is_pushed,
                b,
                p::POSITION,
                self.points.get(b, p::POSITION) - friction_impulse * weight_b,
            );
        }
    }

    /// Moves a point of a segment by `depth` along a normal. Each end moves mostly at right angles to its own link, so
    /// that the link keeps its length.
    #[inline(always)]
    pub(super) fn push_out(&mut self, mask: L::Mask, segment: &Segment<L>, link_fraction: L, normal: V3<L>, depth: L) {
        let weights = [L::splat(1.0) - link_fraction, link_fraction];
        let mut responses = [normal; 2];
        let mut generalized_inverse_mass = L::splat(1e-12);
        for end in 0..2 {
            let direction = self.points.get(segment.ends[end], p::DIRECTION);
            responses[end] =
                (normal - direction * (direction.dot(normal) * 0.9)) * (segment.inverse_masses[end] * weights[end]);
            // The small term bounds the leverage of a contact beside an end that is fixed.
            generalized_inverse_mass = generalized_inverse_mass
                + responses[end].dot(normal) * weights[end]
                + segment.inverse_masses[end] * 2e-3;
        }
        let impulse = depth / generalized_inverse_mass;
        for (end, &response) in responses.iter().enumerate() {
            let record = segment.ends[end];
            let moves = mask & segment.inverse_masses[end].above(0.0);
            self.points.set_masked(
                moves,
                record,
                p::POSITION,
                self.points.get(record, p::POSITION) + response * impulse,
            );
        }
    }
}
