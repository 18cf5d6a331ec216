//! Finds the colliders that a link touches.
//!
//! Each collider has a capsule as its bounding volume. The broad phase records the volumes within a margin of each
//! link, and that result is valid until an end of the link moves that far. A single character tests eight volumes at
//! once. A lane of characters first tests a sphere around the link. All this only skips what the narrow phase would
//! reject, so the results are the same.

use kinerig_math::{Lane, V3, outlined};

use super::collider_blocks::{BLOCK, Block, ColliderSet, FIELDS};
use super::rows::{collider as c, particle as p};
use super::{Simulation, Substep};
use crate::physics::shape::{Contact, Kind};
use crate::physics::{any, saturate};

/// The length of a sweep's steps, as a fraction of a collider's half thickness plus a link's radius.
pub(super) const SWEEP_STEP: f32 = 0.6;

/// The broad phase's margin, as a fraction of the link's length.
const MARGIN: f32 = 0.1;
/// The candidate mask that rules out nothing. Any other mask has a bit for each bounding volume, and blocks that are
/// three apart share their bits.
pub(super) const ALL_CANDIDATES: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct BoundingVolume<L> {
    pub origin: V3<L>,
    pub axis: V3<L>,
    /// Infinite for a plane or a collider that keeps particles inside. NaN while the collider is disabled, so that
    /// nothing overlaps it.
    pub radius: L,
    /// The largest displacement of any point of the collider in this substep, relative to the root's displacement.
    pub travel: L,
    /// The collider's contribution to the length of a sweep's steps.
    pub sweep_step: L,
    /// The axis's squared length, and the inverse of that.
    pub length_squared: L,
    pub inverse_length_squared: L,
}

/// The capsule or sphere that is tested against colliders.
#[derive(Clone, Copy)]
pub(super) struct Query<L> {
    start: V3<L>,
    span: V3<L>,
    radius: L,
    /// How far the query has moved in this substep, if colliders that it may have tunnelled through count too.
    travel: Option<L>,
    is_point: bool,
    length_squared: L,
    inverse_length_squared: L,
}

/// The colliders that are yet to be tested.
pub(super) struct CandidateCursor<'a> {
    blocks: std::slice::Iter<'a, ColliderSet>,
    block: usize,
    remaining: u32,
}

impl<'a> CandidateCursor<'a> {
    #[inline(always)]
    pub fn new(blocks: &'a [ColliderSet]) -> Self {
        Self { blocks: blocks.iter(), block: 0, remaining: 0 }
    }
}

impl<L: Lane> Query<L> {
    #[inline(always)]
    pub fn new([start, end]: [V3<L>; 2], is_point: bool, radius: L, travel: Option<L>) -> Self {
        let start = if is_point { end } else { start };
        let length_squared = (end - start).dot(end - start).max(L::splat(1e-20));
        Self {
            start,
            span: end - start,
            radius,
            travel,
            is_point,
            length_squared,
            inverse_length_squared: L::splat(1.0) / length_squared,
        }
    }

    /// A little more than half of the segment's length: the radius of a sphere that encloses its axis.
    #[inline(always)]
    fn bounding_radius(&self) -> L {
        self.length_squared.sqrt() * 0.501 + self.radius.abs() * 1e-3
    }
}

impl<L: Lane> BoundingVolume<L> {
    #[inline(always)]
    pub fn load(block: &Block<L>, slot: usize) -> Self {
        let mut fields = [L::splat(0.0); FIELDS];
        for field in 0..FIELDS {
            fields[field] = L::load(&block[field][slot]);
        }
        let [x, y, z, u, v, w, radius, travel, sweep_step, length_squared, inverse_length_squared] = fields;
        Self {
            origin: V3::new(x, y, z),
            axis: V3::new(u, v, w),
            radius,
            travel,
            sweep_step,
            length_squared,
            inverse_length_squared,
        }
    }

    #[inline(always)]
    pub fn store(self, block: &mut Block<L>, slot: usize) {
        let Self { origin, axis, radius, travel, sweep_step, length_squared, inverse_length_squared } = self;
        let fields = [
            origin.x,
            origin.y,
            origin.z,
            axis.x,
            axis.y,
            axis.z,
            radius,
            travel,
            sweep_step,
            length_squared,
            inverse_length_squared,
        ];
        for field in 0..FIELDS {
            block[field][slot] = fields[field].to_row();
        }
    }

    /// The distance between the two axes below which the query may touch this volume.
    #[inline(always)]
    fn query_distance(&self, query: &Query<L>) -> L {
        let reach = L::splat(0.0).max(self.radius + query.radius);
        let Some(travel) = query.travel else { return reach };
        let travel = travel + self.travel;
        reach + L::select((self.sweep_step + query.radius * SWEEP_STEP).lt(travel), travel, L::splat(0.0))
    }

    /// The closest points of the two axes: the fraction along the query, the fraction along the volume, and the vector
    /// from the volume's point to the query's.
    #[inline(always)]
    fn closest_points(&self, query: &Query<L>, has_axis: bool) -> (L, L, V3<L>) {
        let offset = query.start - self.origin;
        let span = query.span;
        let span_dot_offset = span.dot(offset);
        if !has_axis {
            let link_fraction = saturate(-span_dot_offset * query.inverse_length_squared);
            return (link_fraction, L::splat(0.0), offset + span * link_fraction);
        }
        // Parallel axes have no unique closest points, and the small terms choose the query's end.
        let span_dot_axis = span.dot(self.axis);
        let axis_dot_offset = self.axis.dot(offset);
        let product = query.length_squared * self.length_squared;
        let link_fraction = (span_dot_axis * axis_dot_offset - span_dot_offset * self.length_squared + product * 1e-5)
            / (product * 1.00001 - span_dot_axis * span_dot_axis);
        let axis_fraction =
            saturate((span_dot_axis * saturate(link_fraction) + axis_dot_offset) * self.inverse_length_squared);
        let link_fraction = saturate((span_dot_axis * axis_fraction - span_dot_offset) * query.inverse_length_squared);
        (link_fraction, axis_fraction, offset + span * link_fraction - self.axis * axis_fraction)
    }

    #[inline(always)]
    fn overlaps_bounding_sphere(&self, query: &Query<L>, reach: L, has_axis: bool) -> L::Mask {
        let mut offset = query.start + query.span * L::splat(0.5) - self.origin;
        if has_axis {
            offset = offset - self.axis * saturate(offset.dot(self.axis) * self.inverse_length_squared);
        }
        offset.dot(offset).lt(reach * reach)
    }
}

impl<L: Lane> Simulation<'_, L> {
    /// A bit for each bounding volume of the set that the query may come within `margin` of.
    #[inline(always)]
    fn overlap_mask(&self, (block, collider_set): ColliderSet, query: &Query<L>, margin: L) -> u32 {
        let bounding_volumes = &self.bounding_volumes[block];
        let mut bits = 0;
        if L::WIDTH == 1 {
            // This loop has no branch, so that the compiler vectorises it.
            for slot in 0..BLOCK {
                let volume = BoundingVolume::<L>::load(bounding_volumes, slot);
                let offset = volume.closest_points(query, true).2;
                let reach = volume.query_distance(query) + margin;
                bits |= if any::<L>(offset.dot(offset).lt(reach * reach)) { 1 << slot } else { 0 };
            }
            return self.without_far_planes((block, bits & collider_set), query, margin);
        }
        let sphere_margin = margin + query.bounding_radius();
        let mut remaining = collider_set & !self.strands.plane_masks[block];
        while remaining != 0 {
            let slot = remaining.trailing_zeros() as usize % BLOCK;
            let volume = BoundingVolume::<L>::load(bounding_volumes, slot);
            let has_axis = self.strands.colliders[block * BLOCK + slot].kind.has_axis();
            let reach = volume.query_distance(query) + sphere_margin;
            bits |= u32::from(any::<L>(volume.overlaps_bounding_sphere(query, reach, has_axis))) << slot;
            remaining &= remaining - 1;
        }
        self.without_far_planes((block, bits | collider_set & self.strands.plane_masks[block]), query, margin)
    }

    /// Clears the bits of planes that are far from the query. A plane's bounding volume is infinite and rules nothing
    /// out, yet the ground is far from nearly all links.
    #[inline(always)]
    fn without_far_planes(&self, (block, mut bits): ColliderSet, query: &Query<L>, margin: L) -> u32 {
        let mut remaining = bits & self.strands.plane_masks[block];
        while remaining != 0 {
            let slot = remaining.trailing_zeros() as usize % BLOCK;
            let origin = self.shapes.get(block * BLOCK + slot, c::NOW.origin);
            let normal = self.shapes.get(block * BLOCK + slot, c::NOW.axis);
            let gap = (query.start + query.span - origin).dot(normal);
            let reach = query.radius.abs() + (margin + query.bounding_radius()) * 1.1;
            bits &= !(u32::from(!any::<L>(gap.lt(reach))) << slot);
            remaining &= remaining - 1;
        }
        bits
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn broad_phase(&mut self, step: &Substep<L>) {
        for (record, particle) in self.strands.indexed_particles() {
            let ends = [particle.parent, record];
            let margin = self.points.get(record, p::LENGTH) * MARGIN;
            let positions = self.end_positions(ends);
            let travel = self.travel(step, ends) + margin;
            let query =
                Query::new(positions, !particle.link_collides, self.points.get(record, p::RADIUS), Some(travel));
            let mut candidates = 0;
            for &collider_set in &self.strands.collider_sets[particle.colliders.clone()] {
                candidates |= self.overlap_mask(collider_set, &query, margin) << (collider_set.0 % 3 * BLOCK);
            }
            self.points.set(record, p::BROAD_PHASE_POSITION, positions[1]);
            self.points.set_uniform(record, p::CANDIDATES, candidates);
        }
    }

    /// The bounding volumes that a particle's link may touch with its ends at these positions: the broad phase's
    /// result, or all of them if an end has moved out of the margin.
    #[inline(always)]
    pub(super) fn cached_candidates(&self, [parent, record]: [usize; 2], [start, end]: [V3<L>; 2]) -> u32 {
        let first = start - self.points.get(parent, p::BROAD_PHASE_POSITION);
        let second = end - self.points.get(record, p::BROAD_PHASE_POSITION);
        let max_move = self.points.get(record, p::LENGTH) * (0.9 * MARGIN);
        let is_valid = first.dot(first).le(max_move * max_move) & second.dot(second).le(max_move * max_move);
        if L::all(is_valid) { self.points.get_uniform(record, p::CANDIDATES) } else { ALL_CANDIDATES }
    }

    /// Finds the next collider that the query may touch in an active lane. Returns its index, the lanes that are near
    /// it, and the contact.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn next_contact(
        &self,
        cursor: &mut CandidateCursor<'_>,
        (query, candidate_mask): (&Query<L>, u32),
        is_active: L::Mask,
    ) -> Option<(usize, L::Mask, Contact<L>)> {
        outlined!(L, {
            loop {
                if cursor.remaining == 0 {
                    (cursor.block, cursor.remaining) = *cursor.blocks.next()?;
                }
                let mut candidates = match candidate_mask {
                    ALL_CANDIDATES => self.overlap_mask((cursor.block, cursor.remaining), query, L::splat(0.0)),
                    _ => cursor.remaining & candidate_mask >> (cursor.block % 3 * BLOCK),
                };
                while candidates != 0 {
                    let slot = candidates.trailing_zeros() as usize % BLOCK;
                    candidates &= candidates - 1;
                    let index = cursor.block * BLOCK + slot;
                    let volume = BoundingVolume::<L>::load(&self.bounding_volumes[cursor.block], slot);
                    let kind = self.strands.colliders[index].kind;
                    let reach = volume.query_distance(query);
                    let closest = volume.closest_points(query, kind.has_axis());
                    let is_near = is_active & closest.2.dot(closest.2).lt(reach * reach);
                    if any::<L>(is_near) {
                        cursor.remaining &= !1 << slot;
                        return Some((index, is_near, self.narrow_phase((index, kind), query, closest, volume.radius)));
                    }
                }
                cursor.remaining = 0;
            }
        })
    }

    #[inline(always)]
    fn narrow_phase(
        &self,
        (index, kind): (usize, Kind),
        query: &Query<L>,
        closest: (L, L, V3<L>),
        radius: L,
    ) -> Contact<L> {
        let contact = match kind.is_round() {
            true => Contact { link_fraction: closest.0, ..Contact::with_sphere(closest.2, radius, closest.1) },
            false => self.shape(index, c::NOW).segment_contact(kind, query.start, query.span),
        };
        Contact { link_fraction: if query.is_point { L::splat(1.0) } else { contact.link_fraction }, ..contact }
    }
}
