//! Contact resolution: swept, inelastic, and with friction.

use kinerig_math::{Lane8, V3, phase};

use super::broad_phase::{Candidates, Cursor, MARGIN, Query, SWEEP_STEP, Segment};
use super::model::{DistanceConstraint, Particle};
use super::rows::{collider as c, particle as p, segment as s};
use super::{Simulation, Substep};
use crate::physics::shape::{Contact, Kind, Shape, ShapeType};
use crate::physics::{any, no_lanes, non_negative};

/// The maximum number of times within a substep at which a fast collider is tested.
const MAX_SWEEP_STEPS: usize = 16;

/// The two points of a segment.
#[derive(Clone, Copy)]
pub(super) struct Ends<L> {
    pub records: [usize; 2],
    /// Zero if contacts cannot move it.
    pub inverse_masses: [L; 2],
}

impl<L: Lane8> Shape<L> {
    /// The contact for a link whose start is fixed, and so may stay inside the shape. Of `contact` and the contact at
    /// the link's end, it is the one that needs the end to move further.
    #[inline(always)]
    fn anchored_contact(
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

impl<'a, L: Lane8> Simulation<'a, L> {
    #[inline(always)]
    pub(super) fn solve_contacts(&mut self, step: &Substep<L>) {
        let strands = self.strands;
        for index in 0..strands.particles.len() + strands.distance_constraints.len() {
            let constraint = strands.distance_constraints.get(index.wrapping_sub(strands.particles.len()));
            let (segment, ends) = match constraint {
                Some(constraint) if constraint.colliders.is_empty() => continue,
                Some(constraint) => {
                    phase!(L, self.reborrow().gather_motion(constraint));
                    (self.constraint_segment(index, constraint), self.constraint_ends(constraint))
                }
                None if strands.particles[index].colliders.is_empty() => continue,
                None => {
                    let particle = &strands.particles[index];
                    let records = [particle.parent, strands.anchors + index];
                    let above = self.points.get(records[0], p::INVERSE_MASS) * f32::from(!particle.is_one_way);
                    let inverse_masses = [above, self.points.get(records[1], p::INVERSE_MASS)];
                    (self.link_segment(records[1], particle), Ends { records, inverse_masses })
                }
            };
            let has_moved = self.collide_segment(step, &segment, &ends);
            if let Some(constraint) = constraint
                && any::<L>(has_moved)
            {
                self.scatter_ends(constraint);
            }
        }
    }

    #[inline(always)]
    fn gather_motion(&mut self, constraint: &DistanceConstraint) {
        for field in [p::POSITION, p::PREVIOUS_POSITION, p::DIRECTION] {
            self.gather_ends(constraint, field);
        }
    }

    /// Resolves a segment's contacts, and returns the lanes in which it moved. It leaves as candidates only the
    /// colliders whose axes are close to the segment's.
    #[inline(always)]
    fn collide_segment(&mut self, step: &Substep<L>, segment: &Segment<'_, L>, ends: &Ends<L>) -> L::Mask {
        let travel = self.travel(step, ends.records);
        let mut candidates = self.broad_phase(segment, self.end_positions(ends.records), travel);
        let mut has_moved = no_lanes::<L>();
        if candidates == 0 {
            return has_moved;
        }
        let mut query = Query::new(self.end_positions(ends.records), segment.is_point);
        let mut cursor = Cursor::new(segment.colliders);
        let mut close: Candidates = 0;
        let mut margin = segment.margin;
        while let Some((index, bit)) = cursor.next(candidates) {
            let closest = self.closest_points(index, &query);
            let touching = closest.touching_distance(segment.radius);
            let reach = touching + margin;
            close |= if any::<L>(closest.distance_squared.lt(reach * reach) & segment.lanes) { bit } else { 0 };
            let reach = touching + self.sweep_distance(index, segment.radius, travel);
            let is_near = segment.lanes & closest.distance_squared.lt(reach * reach);
            if !any::<L>(is_near) {
                continue;
            }
            let contact = self.narrow_phase(index, (&query, segment.is_point), closest);
            let is_pushed = self.resolve_contact(step, (segment, ends), index, (is_near, travel), contact);
            if any::<L>(is_pushed) {
                has_moved = has_moved | is_pushed;
                let positions = self.end_positions(ends.records);
                query = Query::new(positions, segment.is_point);
                // From here on it is up to a margin away from where the broad phase found it.
                margin = segment.margin * 2.0;
                if !self.is_within_margin(segment, positions) {
                    candidates = self.broad_phase_again(*segment, positions, travel);
                    close = Candidates::MAX;
                }
            }
        }
        self.segments.set_uniform(segment.record, s::CANDIDATES, candidates & close);
        has_moved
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
    pub(super) fn link_segment(&self, record: usize, particle: &Particle) -> Segment<'a, L> {
        Segment {
            record: record - self.strands.anchors,
            colliders: &self.strands.collider_lists[particle.colliders.clone()],
            radius: self.points.get(record, p::RADIUS),
            margin: self.points.get(record, p::LENGTH) * MARGIN,
            is_point: !particle.link_collides,
            lanes: particle.lanes::<L>(),
        }
    }

    #[inline(always)]
    pub(super) fn constraint_segment(&self, record: usize, constraint: &DistanceConstraint) -> Segment<'a, L> {
        let [a, b] = constraint.ends;
        Segment {
            record,
            colliders: &self.strands.collider_lists[constraint.colliders.clone()],
            radius: (self.points.get(a, p::RADIUS) + self.points.get(b, p::RADIUS)) * 0.5,
            margin: (self.points.get(a, p::GOAL) - self.points.get(b, p::GOAL)).length() * MARGIN,
            is_point: false,
            lanes: !no_lanes::<L>(),
        }
    }

    #[inline(always)]
    pub(super) fn constraint_ends(&self, constraint: &DistanceConstraint) -> Ends<L> {
        let records @ [a, b] = constraint.ends;
        Ends { records, inverse_masses: [self.points.get(a, p::INVERSE_MASS), self.points.get(b, p::INVERSE_MASS)] }
    }

    /// See [`Shape::anchored_contact`].
    #[inline(always)]
    pub(super) fn anchored_contact(
        &mut self,
        index: usize,
        link: (V3<L>, V3<L>),
        radius: L,
        contact: Contact<L>,
    ) -> Contact<L> {
        let own = self.reborrow();
        phase!(L, own.shape(index, c::NOW).anchored_contact(own.strands.colliders[index].kind, link, radius, contact))
    }

    /// Finds where a fast segment first met a collider, by conservative advancement, in steps that leave a contact
    /// shallow enough to show which side it came from. Returns the contact and its time within the substep.
    #[inline(always)]
    fn sweep(
        &self,
        index: usize,
        ([a, b], radius): ([usize; 2], L),
        (travel, sweep_step): (L, L),
        mut is_active: L::Mask,
        mut contact: Contact<L>,
    ) -> (Contact<L>, L) {
        let kind = self.strands.colliders[index].kind;
        let mut time_of_impact = L::splat(1.0);
        let mut time = sweep_step / travel;
        for _ in 0..MAX_SWEEP_STEPS {
            let from = self.points.get(a, p::PREVIOUS_POSITION).mix(self.points.get(a, p::POSITION), time);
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
        (contact, time_of_impact)
    }

    /// Resolves one contact in the lanes of `is_near`. `travel` is how far the segment has moved in this substep.
    /// Returns the lanes in which it pushed the segment.
    #[inline(always)]
    fn resolve_contact(
        &mut self,
        step: &Substep<L>,
        (segment, ends): (&Segment<'_, L>, &Ends<L>),
        index: usize,
        (is_near, travel): (L::Mask, L),
        mut contact: Contact<L>,
    ) -> L::Mask {
        let collider = self.strands.colliders[index];
        let [a, b] = ends.records;
        let one = L::splat(1.0);
        let kind = collider.kind;
        let radius = segment.radius;
        let mut time_of_impact = one;
        let first = if segment.is_point { b } else { a };

        let travel = travel + self.shapes.get(index, c::TRAVEL);
        let sweep_step = self.shapes.get(index, c::SWEEP_STEP) + radius * SWEEP_STEP;
        let is_fast = is_near & sweep_step.lt(travel) & (contact.gap - radius).lt(travel);
        if !kind.is_boundary() && any::<L>(is_fast) {
            let own = self.reborrow();
            let link = ([first, b], radius);
            let speeds = (travel, sweep_step);
            let at_end = contact;
            (contact, time_of_impact) = phase!(L, own.sweep(index, link, speeds, is_fast, at_end));
        }
        let is_hit = is_near & contact.gap.lt(radius);
        if !any::<L>(is_hit) {
            return is_hit;
        }
        let start = self.points.get(first, p::POSITION);
        let end = self.points.get(b, p::POSITION);
        let is_anchored = is_hit
            & ends.inverse_masses[0].equals(L::splat(0.0))
            & contact.link_fraction.below(1.0)
            & time_of_impact.equals(one);
        if !segment.is_point && any::<L>(is_anchored) {
            let anchored = self.anchored_contact(index, (start, end - start), radius, contact);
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
        self.push_out(is_pushed, ends, link_fraction, normal, depth);
        if collider.friction > 0.0 {
            let slide = slip + normal * approach;
            let distance = slide.length().max(L::splat(1e-12));
            let [weight_a, weight_b] = ends.inverse_masses;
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
        is_pushed
    }

    /// Moves a point of a segment by `depth` along a normal. Each end moves mostly at right angles to its own link, so
    /// that the link keeps its length.
    #[inline(always)]
    pub(super) fn push_out(&mut self, mask: L::Mask, ends: &Ends<L>, link_fraction: L, normal: V3<L>, depth: L) {
        let weights = [L::splat(1.0) - link_fraction, link_fraction];
        let mut responses = [normal; 2];
        let mut generalized_inverse_mass = L::splat(1e-12);
        for end in 0..2 {
            let direction = self.points.get(ends.records[end], p::DIRECTION);
            responses[end] =
                (normal - direction * (direction.dot(normal) * 0.9)) * (ends.inverse_masses[end] * weights[end]);
            // The small term bounds the leverage of a contact beside an end that is fixed.
            generalized_inverse_mass =
                generalized_inverse_mass + responses[end].dot(normal) * weights[end] + ends.inverse_masses[end] * 2e-3;
        }
        let impulse = depth / generalized_inverse_mass;
        for (end, &response) in responses.iter().enumerate() {
            let record = ends.records[end];
            let moves = mask & ends.inverse_masses[end].above(0.0);
            self.points.set_masked(
                moves,
                record,
                p::POSITION,
                self.points.get(record, p::POSITION) + response * impulse,
            );
        }
    }
}
