//! Contacts that push back: swept, inelastic, and with friction.

use kinerig_math::{Lane, V3};

use super::broad_phase::{ANY, BoundingVolume, Probe, STRIDE, Search};
use super::collider_blocks::BLOCK;
use super::rows::{collider as c, particle as p};
use super::{Simulation, Step};
use crate::physics::shape::{Contact, Form, Kind, Shape};
use crate::physics::{any, never, positive};

/// The most moments at which a substep looks for a fast collider.
const SWEEPS: usize = 16;

/// A link as colliders meet it.
#[derive(Clone, Copy)]
pub(super) struct Segment<L> {
    pub ends: [usize; 2],
    /// Whether each end can be pushed.
    pub mobility: [L; 2],
    pub radius: L,
    /// Whether only its second end collides.
    pub is_point: bool,
}

impl<L: Lane> Shape<L> {
    /// For a link whose start cannot move, and so may be inside: what most needs its end to move.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn anchored(
        &self,
        kind: Kind,
        (start, span): (V3<L>, V3<L>),
        radius: L,
        touch: Contact<L>,
    ) -> Contact<L> {
        let first = self.point(kind, start);
        let end = self.point(kind, start + span);
        let gap = touch.gap + positive(radius - first.gap);
        let worst = Contact::select(((radius - end.gap) * touch.along).lt(radius - gap), Contact { gap, ..touch }, end);
        if kind.form != Form::Box {
            return worst;
        }
        // A link that is run through a box cannot turn along its own length, so it goes back to the side of its start.
        let rise = touch.normal.dot(span);
        let is_through = touch.gap.below(0.0) & first.gap.above(0.0) & (span.dot(span) * 0.25).lt(rise * rise);
        Contact::select(is_through, Contact { gap: first.gap.max(radius) + first.normal.dot(span), ..first }, worst)
    }
}

impl<L: Lane> Simulation<'_, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn collide(&mut self, step: &Step<L>) {
        let strands = self.strands;
        if strands.colliders.is_empty() {
            return;
        }
        self.survey(step);
        for index in 0..strands.particles.len() + strands.ties.len() {
            let (limb, colliders, mut hint) = match strands.particles.get(index) {
                Some(particle) => {
                    let ends = [particle.parent, strands.anchors + index];
                    let hint = self.hint(ends, self.places(ends));
                    if hint == 0 {
                        continue;
                    }
                    let above = self.points.get(ends[0], p::INVERSE_MASS) * f32::from(!particle.is_one_way);
                    let mobility = [above, self.points.get(ends[1], p::INVERSE_MASS)];
                    let radius = self.points.get(ends[1], p::RADIUS);
                    (Segment { ends, mobility, radius, is_point: !particle.is_solid }, &particle.colliders, hint)
                }
                None => {
                    let tie = &strands.ties[index - strands.particles.len()];
                    (self.limb_of_tie(tie.ends), &tie.colliders, ANY)
                }
            };
            let travel = self.travel(step, limb.ends);
            let mut probe = self.probe(&limb, limb.radius, Some(travel));
            let mut search = Search::new(&strands.met[colliders.clone()]);
            while let Some((collider, is_near, touch)) = self.next_touch(&mut search, (&probe, hint), !never::<L>()) {
                self.meet(step, &limb, collider, (is_near, travel), touch);
                if hint != ANY {
                    hint = self.hint(limb.ends, self.places(limb.ends));
                }
                probe = self.probe(&limb, limb.radius, Some(travel));
            }
        }
    }

    #[inline(always)]
    pub(super) fn places(&self, [a, b]: [usize; 2]) -> [V3<L>; 2] {
        [self.points.get(a, p::AT), self.points.get(b, p::AT)]
    }

    /// The most that an end of a link has gone in this substep, apart from the drift.
    #[inline(always)]
    pub(super) fn travel(&self, step: &Step<L>, [a, b]: [usize; 2]) -> L {
        let first = self.points.get(a, p::AT) - self.points.get(a, p::WAS) - step.drift;
        let second = self.points.get(b, p::AT) - self.points.get(b, p::WAS) - step.drift;
        first.dot(first).max(second.dot(second)).sqrt()
    }

    #[inline(always)]
    pub(super) fn probe(&self, limb: &Segment<L>, radius: L, travel: Option<L>) -> Probe<L> {
        Probe::new(self.places(limb.ends), limb.is_point, radius, travel)
    }

    #[inline(always)]
    pub(super) fn limb_of_tie(&self, ends @ [a, b]: [usize; 2]) -> Segment<L> {
        let radius = (self.points.get(a, p::RADIUS) + self.points.get(b, p::RADIUS)) * 0.5;
        let mobility = [self.points.get(a, p::INVERSE_MASS), self.points.get(b, p::INVERSE_MASS)];
        Segment { ends, mobility, radius, is_point: false }
    }

    /// Resolves one contact in the lanes that are near. `travel` is the limb's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn meet(
        &mut self,
        step: &Step<L>,
        limb: &Segment<L>,
        index: usize,
        (is_near, travel): (L::Mask, L),
        mut touch: Contact<L>,
    ) {
        let collider = self.strands.colliders[index];
        let [a, b] = limb.ends;
        let one = L::splat(1.0);
        let kind = collider.kind;
        let radius = limb.radius;
        let mut when = one;
        let first = if limb.is_point { b } else { a };

        // Conservative advancement, in steps that leave a contact shallow enough to show which side it came from.
        let hull = BoundingVolume::<L>::load(&self.hulls[index / BLOCK], index % BLOCK);
        let travel = travel + hull.travel;
        let stride = hull.stride + radius * STRIDE;
        let mut is_open = is_near & stride.lt(travel) & (touch.gap - radius).lt(travel);
        if !kind.is_wall() && any::<L>(is_open) {
            let mut time = stride / travel;
            for _ in 0..SWEEPS {
                let from = self.points.get(first, p::WAS).mix(self.points.get(first, p::AT), time);
                let to = self.points.get(b, p::WAS).mix(self.points.get(b, p::AT), time);
                let early = self.shape(index, c::LAST).mix(self.shape(index, c::NOW), time).link(kind, from, to - from);
                let is_hit = is_open & early.gap.lt(radius);
                touch = Contact::select(is_hit, early, touch);
                when = L::select(is_hit, time, when);
                time = time + (early.gap - radius + stride) / travel;
                is_open = is_open & !is_hit & time.below(1.0);
                if !any::<L>(is_open) {
                    break;
                }
            }
        }
        let is_hit = is_near & touch.gap.lt(radius);
        if !any::<L>(is_hit) {
            return;
        }
        let start = self.points.get(first, p::AT);
        let end = self.points.get(b, p::AT);
        let is_anchored = is_hit & limb.mobility[0].equals(L::splat(0.0)) & touch.along.below(1.0) & when.equals(one);
        if !limb.is_point && any::<L>(is_anchored) {
            let anchored = self.shape(index, c::NOW).anchored(kind, (start, end - start), radius, touch);
            touch = Contact::select(is_anchored, anchored, touch);
        }
        let along = if limb.is_point { one } else { touch.along };
        let normal = touch.normal;
        let point = start.mix(end, along);
        let surface = self.shape(index, c::NOW).moved_since(&self.shape(index, c::LAST), kind, point, touch.across);
        let slip = point - self.points.get(first, p::WAS).mix(self.points.get(b, p::WAS), along) - surface;
        // Only what came in this substep is pushed out here, so an old overlap does not become a speed.
        let approach = -slip.dot(normal);
        let depth =
            (radius - touch.gap + approach * (one - when)).min(positive(approach) + step.slack * step.share * 2.0);
        let is_pushed = is_hit & depth.above(0.0);
        self.push(is_pushed, limb, along, normal, depth);
        if collider.friction > 0.0 {
            let slide = slip + normal * approach;
            let distance = slide.length().max(L::splat(1e-12));
            let [first, second] = limb.mobility;
            let first = first * (one - along);
            let second = second * along;
            let mobility = first * (one - along) + second * along + (first + second) * 0.05 + 1e-12;
            let grip = slide * ((depth * collider.friction).min(distance) / (distance * mobility));
            self.points.put(is_pushed & first.above(0.0), a, p::AT, self.points.get(a, p::AT) - grip * first);
            self.points.put(is_pushed, b, p::AT, self.points.get(b, p::AT) - grip * second);
        }
    }

    /// Moves a point of a limb by `depth` along a normal. Each end goes mostly across its own link, as it must to keep
    /// its length.
    #[inline(always)]
    pub(super) fn push(&mut self, mask: L::Mask, limb: &Segment<L>, along: L, normal: V3<L>, depth: L) {
        let shares = [L::splat(1.0) - along, along];
        let mut ways = [normal; 2];
        let mut mobility = L::splat(1e-12);
        for end in 0..2 {
            let direction = self.points.get(limb.ends[end], p::DIRECTION);
            ways[end] = (normal - direction * (direction.dot(normal) * 0.9)) * (limb.mobility[end] * shares[end]);
            // The small term bounds the leverage of a contact beside an end that is fixed.
            mobility = mobility + ways[end].dot(normal) * shares[end] + limb.mobility[end] * 2e-3;
        }
        let impulse = depth / mobility;
        for (end, &way) in ways.iter().enumerate() {
            let record = limb.ends[end];
            let moves = mask & limb.mobility[end].above(0.0);
            self.points.put(moves, record, p::AT, self.points.get(record, p::AT) + way * impulse);
        }
    }
}
