//! Finds the colliders that a link touches.
//!
//! Each collider has a hull: a capsule that holds it. A survey notes the hulls within a margin of each link, and holds
//! until an end of the link strays that far. One character tests eight hulls at once, and a lane of them first tests a
//! ball round the link. All this only skips what the exact test would turn down, so the results are the same.

use kinerig_math::{Lane, V3};

use super::collider_blocks::{BLOCK, Block, FIELDS, Subset};
use super::rows::{collider as c, particle as p};
use super::{Simulation, Step};
use crate::physics::shape::{Contact, Kind};
use crate::physics::{any, saturated};

/// A sweep's steps, as a share of the thickness of a collider and a link together.
pub(super) const STRIDE: f32 = 0.6;

/// A survey's margin, as a share of the link's length.
const MARGIN: f32 = 0.1;
/// The hint that rules out nothing. Any other has a bit for each hull, where every third block shares the same bits.
pub(super) const ANY: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct BoundingVolume<L> {
    pub origin: V3<L>,
    pub axis: V3<L>,
    /// Infinite for a wall. No number while the collider is off, so that nothing is near.
    pub radius: L,
    /// The most that any of the collider goes in this substep, apart from the drift.
    pub travel: L,
    /// Its part of a sweep's step.
    pub stride: L,
    /// The axis's squared length, and the inverse of that.
    pub squared: L,
    pub inverse: L,
}

/// A link, or a point.
#[derive(Clone, Copy)]
pub(super) struct Probe<L> {
    start: V3<L>,
    span: V3<L>,
    radius: L,
    /// How far it has gone in this substep, if what it may have passed through counts too.
    travel: Option<L>,
    is_point: bool,
    squared: L,
    inverse: L,
}

/// The colliders that are yet to be tested.
pub(super) struct Search<'a> {
    blocks: std::slice::Iter<'a, Subset>,
    block: usize,
    left: u32,
}

impl<'a> Search<'a> {
    #[inline(always)]
    pub fn new(blocks: &'a [Subset]) -> Self {
        Self { blocks: blocks.iter(), block: 0, left: 0 }
    }
}

impl<L: Lane> Probe<L> {
    #[inline(always)]
    pub fn new([start, end]: [V3<L>; 2], is_point: bool, radius: L, travel: Option<L>) -> Self {
        let start = if is_point { end } else { start };
        let squared = (end - start).dot(end - start).max(L::splat(1e-20));
        Self { start, span: end - start, radius, travel, is_point, squared, inverse: L::splat(1.0) / squared }
    }

    /// More than half of its length.
    #[inline(always)]
    fn half(&self) -> L {
        self.squared.sqrt() * 0.501 + self.radius.abs() * 1e-3
    }
}

impl<L: Lane> BoundingVolume<L> {
    #[inline(always)]
    pub fn load(block: &Block<L>, place: usize) -> Self {
        let mut fields = [L::splat(0.0); FIELDS];
        for field in 0..FIELDS {
            fields[field] = L::load(&block[field][place]);
        }
        let [x, y, z, u, v, w, radius, travel, stride, squared, inverse] = fields;
        Self { origin: V3::new(x, y, z), axis: V3::new(u, v, w), radius, travel, stride, squared, inverse }
    }

    #[inline(always)]
    pub fn store(self, block: &mut Block<L>, place: usize) {
        let Self { origin, axis, radius, travel, stride, squared, inverse } = self;
        let fields = [origin.x, origin.y, origin.z, axis.x, axis.y, axis.z, radius, travel, stride, squared, inverse];
        for field in 0..FIELDS {
            block[field][place] = fields[field].to_row();
        }
    }

    /// The distance between the axes within which a probe counts.
    #[inline(always)]
    fn reach(&self, probe: &Probe<L>) -> L {
        let reach = L::splat(0.0).max(self.radius + probe.radius);
        let Some(travel) = probe.travel else { return reach };
        let travel = travel + self.travel;
        reach + L::select((self.stride + probe.radius * STRIDE).lt(travel), travel, L::splat(0.0))
    }

    /// Where the axes are nearest: the shares of the way along the probe and the hull, and the way from the hull.
    #[inline(always)]
    fn nearest(&self, probe: &Probe<L>, is_long: bool) -> (L, L, V3<L>) {
        let from = probe.start - self.origin;
        let span = probe.span;
        let lead = span.dot(from);
        if !is_long {
            let along = saturated(-lead * probe.inverse);
            return (along, L::splat(0.0), from + span * along);
        }
        // Parallel axes are nearest all along, and the small terms choose the probe's end.
        let both = span.dot(self.axis);
        let level = self.axis.dot(from);
        let product = probe.squared * self.squared;
        let along = (both * level - lead * self.squared + product * 1e-5) / (product * 1.00001 - both * both);
        let across = saturated((both * saturated(along) + level) * self.inverse);
        let along = saturated((both * across - lead) * probe.inverse);
        (along, across, from + span * along - self.axis * across)
    }

    #[inline(always)]
    fn is_near_ball(&self, probe: &Probe<L>, reach: L, is_long: bool) -> L::Mask {
        let mut from = probe.start + probe.span * L::splat(0.5) - self.origin;
        if is_long {
            from = from - self.axis * saturated(from.dot(self.axis) * self.inverse);
        }
        from.dot(from).lt(reach * reach)
    }
}

impl<L: Lane> Simulation<'_, L> {
    /// A bit for each hull of a subset that a probe may come within `margin` of.
    #[inline(always)]
    fn sift(&self, (block, subset): Subset, probe: &Probe<L>, margin: L) -> u32 {
        let hulls = &self.hulls[block];
        let mut bits = 0;
        if L::WIDTH == 1 {
            // It has no branch, so that the compiler makes SIMD of it.
            for place in 0..BLOCK {
                let hull = BoundingVolume::<L>::load(hulls, place);
                let way = hull.nearest(probe, true).2;
                let reach = hull.reach(probe) + margin;
                bits |= if any::<L>(way.dot(way).lt(reach * reach)) { 1 << place } else { 0 };
            }
            return self.without_far_planes((block, bits & subset), probe, margin);
        }
        let around = margin + probe.half();
        let mut left = subset & !self.strands.planes[block];
        while left != 0 {
            let place = left.trailing_zeros() as usize % BLOCK;
            let hull = BoundingVolume::<L>::load(hulls, place);
            let is_long = self.strands.colliders[block * BLOCK + place].kind.is_long();
            bits |= u32::from(any::<L>(hull.is_near_ball(probe, hull.reach(probe) + around, is_long))) << place;
            left &= left - 1;
        }
        self.without_far_planes((block, bits | subset & self.strands.planes[block]), probe, margin)
    }

    /// A plane has no hull that would rule anything out, and the ground is far from nearly all links.
    #[inline(always)]
    fn without_far_planes(&self, (block, mut bits): Subset, probe: &Probe<L>, margin: L) -> u32 {
        let mut left = bits & self.strands.planes[block];
        while left != 0 {
            let place = left.trailing_zeros() as usize % BLOCK;
            let origin = self.shapes.get(block * BLOCK + place, c::NOW.origin);
            let normal = self.shapes.get(block * BLOCK + place, c::NOW.axis);
            let gap = (probe.start + probe.span - origin).dot(normal);
            bits &= !(u32::from(!any::<L>(gap.lt(probe.radius.abs() + (margin + probe.half()) * 1.1))) << place);
            left &= left - 1;
        }
        bits
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn survey(&mut self, step: &Step<L>) {
        for (record, particle) in self.strands.each() {
            let ends = [particle.parent, record];
            let margin = self.points.get(record, p::LENGTH) * MARGIN;
            let places = self.places(ends);
            let travel = self.travel(step, ends) + margin;
            let probe = Probe::new(places, !particle.is_solid, self.points.get(record, p::RADIUS), Some(travel));
            let mut near = 0;
            for &subset in &self.strands.met[particle.colliders.clone()] {
                near |= self.sift(subset, &probe, margin) << (subset.0 % 3 * BLOCK);
            }
            self.points.set(record, p::SEEN, places[1]);
            self.points.share(record, p::NEAR, near);
        }
    }

    /// The hulls that a particle's link may touch if its ends are at these places.
    #[inline(always)]
    pub(super) fn hint(&self, [parent, record]: [usize; 2], [start, end]: [V3<L>; 2]) -> u32 {
        let first = start - self.points.get(parent, p::SEEN);
        let second = end - self.points.get(record, p::SEEN);
        let most = self.points.get(record, p::LENGTH) * (0.9 * MARGIN);
        let holds = first.dot(first).le(most * most) & second.dot(second).le(most * most);
        if L::all(holds) { self.points.shared(record, p::NEAR) } else { ANY }
    }

    /// The next collider that a probe may touch in an open lane, those lanes, and where the two are nearest.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn next_touch(
        &self,
        search: &mut Search<'_>,
        (probe, hint): (&Probe<L>, u32),
        is_open: L::Mask,
    ) -> Option<(usize, L::Mask, Contact<L>)> {
        loop {
            if search.left == 0 {
                (search.block, search.left) = *search.blocks.next()?;
            }
            let mut candidates = match hint {
                ANY => self.sift((search.block, search.left), probe, L::splat(0.0)),
                _ => search.left & hint >> (search.block % 3 * BLOCK),
            };
            while candidates != 0 {
                let place = candidates.trailing_zeros() as usize % BLOCK;
                candidates &= candidates - 1;
                let index = search.block * BLOCK + place;
                let hull = BoundingVolume::<L>::load(&self.hulls[search.block], place);
                let kind = self.strands.colliders[index].kind;
                let reach = hull.reach(probe);
                let nearest = hull.nearest(probe, kind.is_long());
                let is_near = is_open & nearest.2.dot(nearest.2).lt(reach * reach);
                if any::<L>(is_near) {
                    search.left &= !1 << place;
                    return Some((index, is_near, self.touch((index, kind), probe, nearest, hull.radius)));
                }
            }
            search.left = 0;
        }
    }

    #[inline(always)]
    fn touch(&self, (index, kind): (usize, Kind), probe: &Probe<L>, nearest: (L, L, V3<L>), radius: L) -> Contact<L> {
        let touch = match kind.is_round() {
            true => Contact { along: nearest.0, ..Contact::of_ball(nearest.2, radius, nearest.1) },
            false => self.shape(index, c::NOW).link(kind, probe.start, probe.span),
        };
        Contact { along: if probe.is_point { L::splat(1.0) } else { touch.along }, ..touch }
    }
}
