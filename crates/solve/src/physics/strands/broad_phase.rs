//! Finds the colliders that a segment touches.
//!
//! Each collider has a capsule as its bounding volume. The broad phase records the colliders within a margin of a
//! segment in any lane, and that result is valid until an end of the segment moves that far. It only skips what the
//! narrow phase would reject, so the results do not depend on the other lanes.

use kinerig_math::{Lane8, V3, phase};

use super::Simulation;
use super::rows::{collider as c, head, segment as s};
use crate::physics::shape::{Bounds, Contact, ShapeType};
use crate::physics::{any, saturate};

/// The length of a sweep's steps, as a fraction of a collider's half thickness plus a link's radius.
pub(super) const SWEEP_STEP: f32 = 0.6;

/// The broad phase's margin, as a fraction of the segment's length.
pub(super) const MARGIN: f32 = 0.1;

/// A bit for each place in a list of colliders. Places that are 32 apart share a bit.
pub(super) type Candidates = u32;

/// The link of a particle or a distance constraint, as the broad phase sees it.
#[derive(Clone, Copy)]
pub(super) struct Segment<'a, L: Lane8> {
    /// Its record in the table of segments.
    pub record: usize,
    pub colliders: &'a [(u32, Bounds)],
    pub radius: L,
    pub margin: L,
    /// Whether only its second end collides.
    pub is_point: bool,
    /// The lanes that have it.
    pub lanes: L::Mask,
}

/// The axis of a segment at one moment.
#[derive(Clone, Copy)]
pub(super) struct Query<L> {
    pub start: V3<L>,
    pub span: V3<L>,
    length_squared: L,
    inverse_length_squared: L,
}

impl<L: Lane8> Query<L> {
    #[inline(always)]
    pub fn new([start, end]: [V3<L>; 2], is_point: bool) -> Self {
        let start = if is_point { end } else { start };
        let length_squared = (end - start).dot(end - start).max(L::splat(1e-20));
        Self { start, span: end - start, length_squared, inverse_length_squared: L::splat(1.0) / length_squared }
    }
}

/// Where a query and the axis of a collider are closest.
#[derive(Clone, Copy)]
pub(super) struct Closest<L> {
    link_fraction: L,
    axis_fraction: L,
    /// From the collider's point to the query's.
    offset: V3<L>,
    pub distance_squared: L,
    /// The collider's radius there, or that of its bounding volume if it is not round.
    radius: L,
}

impl<L: Lane8> Closest<L> {
    /// The distance between the two axes below which a segment of this radius may touch the collider.
    #[inline(always)]
    pub fn touching_distance(&self, radius: L) -> L {
        L::splat(0.0).max(self.radius + radius)
    }
}

/// Goes through the candidates of a list of colliders, which may change on the way.
pub(super) struct Cursor<'a> {
    colliders: &'a [(u32, Bounds)],
    place: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(colliders: &'a [(u32, Bounds)]) -> Self {
        Self { colliders, place: 0 }
    }

    /// The next candidate's index among all colliders, and its bit.
    #[inline(always)]
    pub fn next(&mut self, candidates: Candidates) -> Option<(usize, Candidates)> {
        let mut bits = candidates >> (self.place % 32);
        if bits == 0 {
            self.place = (self.place | 31) + 1;
            bits = candidates;
        }
        let place = self.place + bits.trailing_zeros() as usize;
        self.place = place + 1;
        self.colliders.get(place).filter(|_| bits != 0).map(|&(index, _)| (index as usize, 1 << (place % 32)))
    }
}

impl<L: Lane8> Simulation<'_, L> {
    /// How much further away a collider counts, because it and a segment of this radius may have tunnelled. `travel`
    /// is how far the segment has moved in this substep.
    #[inline(always)]
    pub(super) fn sweep_distance(&self, index: usize, radius: L, travel: L) -> L {
        let travel = travel + self.shapes.get(index, c::TRAVEL);
        L::select((self.shapes.get(index, c::SWEEP_STEP) + radius * SWEEP_STEP).lt(travel), travel, L::splat(0.0))
    }

    /// Finds and records a segment's candidates, by a sphere around it. The colliders that it may have
    /// tunnelled through on its `travel` count too.
    #[inline(always)]
    pub(super) fn broad_phase(&mut self, segment: &Segment<'_, L>, ends: [V3<L>; 2], travel: L) -> Candidates {
        let Query { start, span, length_squared, .. } = Query::new(ends, segment.is_point);
        let centre = start + span * L::splat(0.5);
        let radius = length_squared.sqrt() * 0.501 + segment.radius.abs() * 1.001 + segment.margin;
        let radius = L::select(segment.lanes, radius, L::splat(f32::NAN));
        // Mostly nothing is fast enough to tunnel, with room for rounding.
        let is_slow = (travel * 1.01 + self.head.get(0, head::MAX_EXCESS_TRAVEL)).lt(segment.radius * SWEEP_STEP);
        let candidates = match L::all(is_slow | !segment.lanes) {
            true => self.near_sphere(segment, (centre, radius), None),
            false => self.near_sphere(segment, (centre, radius), Some(travel)),
        };
        self.segments.set(segment.record, s::START, ends[0]);
        self.segments.set(segment.record, s::END, ends[1]);
        self.segments.set_uniform(segment.record, s::CANDIDATES, candidates);
        candidates
    }

    #[inline(always)]
    fn near_sphere(&self, segment: &Segment<'_, L>, (centre, radius): (V3<L>, L), travel: Option<L>) -> Candidates {
        let mut candidates: Candidates = 0;
        for &(index, bounds) in segment.colliders.iter().rev() {
            let index = index as usize;
            let mut offset = centre - self.shapes.get(index, c::NOW.origin);
            let mut reach = self.shapes.get(index, c::BOUNDING_RADIUS) + radius;
            if let Some(travel) = travel {
                reach = reach + self.sweep_distance(index, segment.radius, travel);
            }
            // Both sides overflow for a link that an absurd force has thrown far, whose start may still touch.
            let is_near = match bounds {
                Bounds::Sphere => offset.dot(offset).le(reach * reach),
                Bounds::Capsule => {
                    let axis = self.shapes.get(index, c::NOW.axis);
                    offset =
                        offset - axis * saturate(offset.dot(axis) * self.shapes.get(index, c::INVERSE_LENGTH_SQUARED));
                    offset.dot(offset).le(reach * reach)
                }
                Bounds::HalfSpace => offset.dot(self.shapes.get(index, c::NOW.axis)).lt(radius * 1.1),
            };
            candidates = candidates.rotate_left(1) | Candidates::from(any::<L>(is_near));
        }
        candidates
    }

    /// Whether the ends are still within the margin of where the broad phase found them.
    #[inline(always)]
    pub(super) fn is_within_margin(&self, segment: &Segment<'_, L>, [start, end]: [V3<L>; 2]) -> bool {
        let first = start - self.segments.get(segment.record, s::START);
        let second = end - self.segments.get(segment.record, s::END);
        let max_move = segment.margin * 0.9;
        let max_squared = max_move * max_move;
        L::all(first.dot(first).le(max_squared) & second.dot(second).le(max_squared) | !segment.lanes)
    }

    /// The colliders that a segment may touch with its ends here, without sweeping.
    #[inline(always)]
    pub(super) fn candidates(&mut self, segment: &Segment<'_, L>, ends: [V3<L>; 2]) -> Candidates {
        if self.is_within_margin(segment, ends) {
            self.segments.get_uniform(segment.record, s::CANDIDATES)
        } else {
            self.broad_phase_again(*segment, ends, L::splat(f32::NEG_INFINITY))
        }
    }

    #[inline(always)]
    pub(super) fn broad_phase_again(&mut self, segment: Segment<'_, L>, ends: [V3<L>; 2], travel: L) -> Candidates {
        let mut own = self.reborrow();
        phase!(L, own.broad_phase(&segment, ends, travel))
    }

    #[inline(always)]
    pub(super) fn closest_points(&self, index: usize, query: &Query<L>) -> Closest<L> {
        let offset = query.start - self.shapes.get(index, c::NOW.origin);
        let span = query.span;
        let span_dot_offset = span.dot(offset);
        let kind = self.strands.colliders[index].kind;
        if kind.shape_type == ShapeType::Cone && !kind.is_inside {
            return self.closest_to_cone(index, query, offset);
        }
        let (link_fraction, axis_fraction, offset) = if kind.has_axis() {
            // Parallel axes have no unique closest points, and the small terms choose the query's end.
            let axis = self.shapes.get(index, c::NOW.axis);
            let length_squared = self.shapes.get(index, c::LENGTH_SQUARED);
            let span_dot_axis = span.dot(axis);
            let axis_dot_offset = axis.dot(offset);
            let product = query.length_squared * length_squared;
            let link_fraction = (span_dot_axis * axis_dot_offset - span_dot_offset * length_squared + product * 1e-5)
                / (product * 1.00001 - span_dot_axis * span_dot_axis);
            let axis_fraction = saturate(
                (span_dot_axis * saturate(link_fraction) + axis_dot_offset)
                    * self.shapes.get(index, c::INVERSE_LENGTH_SQUARED),
            );
            let link_fraction =
                saturate((span_dot_axis * axis_fraction - span_dot_offset) * query.inverse_length_squared);
            (link_fraction, axis_fraction, offset + span * link_fraction - axis * axis_fraction)
        } else {
            let link_fraction = saturate(-span_dot_offset * query.inverse_length_squared);
            (link_fraction, L::splat(0.0), offset + span * link_fraction)
        };
        let radius = self.shapes.get(index, c::BOUNDING_RADIUS);
        Closest { link_fraction, axis_fraction, offset, distance_squared: offset.dot(offset), radius }
    }

    /// Finds the cone's sphere whose surface is nearest to the query's line, the query's point that is nearest to that
    /// sphere, and then that point's own sphere. The gap is convex in both fractions, so these are the closest points.
    #[inline(always)]
    fn closest_to_cone(&self, index: usize, query: &Query<L>, offset: V3<L>) -> Closest<L> {
        let span = query.span;
        let axis = self.shapes.get(index, c::NOW.axis);
        let change = self.shapes.get(index, c::RADIUS_CHANGE);
        let span_dot_axis = span.dot(axis);
        let span_dot_offset = span.dot(offset);
        let axis_dot_offset = axis.dot(offset);

        let normal = span.cross(axis);
        let area_squared = normal.dot(normal);
        let along = query.length_squared * axis_dot_offset - span_dot_axis * span_dot_offset;
        let slant = (area_squared - query.length_squared * change * change).max(L::splat(1e-30)).sqrt();
        let towards_wider_end = change * query.length_squared * offset.dot(normal).abs();
        let axis_fraction = saturate((along * slant + towards_wider_end) / (area_squared * slant));
        let link_fraction = saturate((span_dot_axis * axis_fraction - span_dot_offset) * query.inverse_length_squared);

        let offset = offset + span * link_fraction;
        let projection =
            (axis_dot_offset + span_dot_axis * link_fraction) * self.shapes.get(index, c::INVERSE_LENGTH_SQUARED);
        let radial = offset - axis * projection;
        let axis_fraction = saturate(projection + radial.length() * self.shapes.get(index, c::SLOPE));
        let offset = offset - axis * axis_fraction;
        let radius = self.shapes.get(index, c::FIRST_RADIUS) + change * axis_fraction;
        Closest { link_fraction, axis_fraction, offset, distance_squared: offset.dot(offset), radius }
    }

    #[inline(always)]
    pub(super) fn narrow_phase(
        &mut self,
        index: usize,
        (query, is_point): (&Query<L>, bool),
        closest: Closest<L>,
    ) -> Contact<L> {
        let kind = self.strands.colliders[index].kind;
        let contact = if kind.is_round() {
            let sphere = Contact::with_sphere(closest.offset, closest.radius, closest.axis_fraction);
            Contact { link_fraction: closest.link_fraction, ..sphere }
        } else {
            let Query { start, span, .. } = *query;
            self.segment_contact(index, start, span)
        };
        Contact { link_fraction: if is_point { L::splat(1.0) } else { contact.link_fraction }, ..contact }
    }

    #[inline(always)]
    fn segment_contact(&mut self, index: usize, start: V3<L>, span: V3<L>) -> Contact<L> {
        let own = self.reborrow();
        phase!(L, own.shape(index, c::NOW).segment_contact(own.strands.colliders[index].kind, start, span))
    }
}
