//! The exact pass. From root to tip each link keeps its length and only turns, so every constraint on it is a cone of
//! directions.

use kinerig_math::{Lane, Real, V3};

use super::broad_phase::{ANY, Probe, Search};
use super::rows::{collider as c, particle as p};
use super::{Particle, Simulation, Step};
use crate::physics::shape::Contact;
use crate::physics::{any, never, positive, split, zero};

/// The directions whose dot product with `axis` is at least `cosine`.
#[derive(Clone, Copy)]
struct Cone<R> {
    axis: V3<R>,
    cosine: R,
}

impl<R: Real> Cone<R> {
    #[inline(always)]
    fn excludes(self, direction: V3<R>) -> R::Mask {
        direction.dot(self.axis).lt(self.cosine)
    }

    /// The nearest direction on its surface.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn nearest(self, direction: V3<R>) -> V3<R> {
        let aside = direction.across(self.axis);
        let cosine = self.cosine.clamp(R::splat(-1.0), R::splat(1.0));
        let aside = V3::select(aside.dot(aside).above(1e-10), aside, self.axis.perpendicular());
        self.axis * cosine + split(aside).0 * (R::splat(1.0) - cosine * cosine).sqrt()
    }

    /// The nearer of the two directions on both surfaces. Where they do not meet, the best of a bad job.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn corner(self, other: Self, direction: V3<R>) -> V3<R> {
        let dot = self.axis.dot(other.axis);
        let edge = self.axis.cross(other.axis);
        let one = R::splat(1.0);
        let squared = edge.dot(edge);
        let level = self.axis * (self.cosine - other.cosine * dot) + other.axis * (other.cosine - self.cosine * dot);
        let level = level * (one / squared);
        let height = (positive(one - level.dot(level)) / squared).sqrt().times_sign_of(edge.dot(direction));
        V3::select(squared.above(1e-6), (level + edge * height).normalized_or(direction), direction)
    }
}

impl<L: Lane> Simulation<'_, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn settle(&mut self, step: &Step<L>, mut is_open: L::Mask) {
        let strands = self.strands;
        for round in 1.. {
            for (record, particle) in strands.each() {
                if round == 1 {
                    self.points.set(record, p::FREE, self.points.get(record, p::AT));
                }
                self.settle_link(step, record, particle, is_open);
            }
            if round >= strands.iterations {
                break;
            }
            is_open = self.settle_ties(step, is_open);
            if !any::<L>(is_open) {
                break;
            }
        }
    }

    /// Later constraints win: the limit, then a pin, then the colliders.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn settle_link(&mut self, step: &Step<L>, record: usize, particle: &Particle, is_open: L::Mask) {
        let parent = particle.parent;
        let mut length = self.points.get(record, p::LENGTH);
        let start = self.points.get(parent, p::AT);
        let (mut direction, stretched) = split(self.points.get(record, p::AT) - start);
        if particle.material.stretch > 0.0 {
            let give = length * particle.material.stretch;
            length = stretched.clamp(length - give, length + give);
        }
        let unbent = if particle.is_limited { self.unbent(record, parent) } else { zero() };
        if let Some(cosine) = particle.material.cone {
            let cone = Cone { axis: unbent, cosine: L::splat(cosine) };
            if any::<L>(cone.excludes(direction)) {
                direction = V3::select(cone.excludes(direction), cone.nearest(direction), direction);
            }
        }
        if let Some((pinned, pin)) = particle.tether {
            // It stays within reach of the pin, by the links that are left. With no play, the least error of length
            // would pull the last links straight.
            let left = self.points.get(pinned, p::REACH) - self.points.get(record, p::REACH) + step.slack * 0.4;
            let (axis, distance) = split(self.points.get(pin, p::AT) - start);
            let cosine = (distance * distance + length * length - left * left) / (distance * length * 2.0);
            let cone = Cone { axis, cosine: if pinned == record { L::splat(1.0) } else { cosine } };
            let is_held =
                self.points.get(pin, p::RADIUS).above(0.999) & distance.above(1e-6) & cone.excludes(direction);
            direction = V3::select(is_held, cone.nearest(direction), direction);
        }
        if !particle.colliders.is_empty() && self.hint([parent, record], [start, start + direction * length]) != 0 {
            direction = self.cleared(step, (record, particle), (start, direction, length), is_open);
        }
        self.points.put(is_open, record, p::AT, start + direction * length);
        if particle.is_limited {
            self.note_turn(record, parent, unbent, direction);
        }
    }

    /// The nearest direction in which a link is out of its colliders.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cleared(
        &self,
        step: &Step<L>,
        (record, particle): (usize, &Particle),
        (start, mut direction, length): (V3<L>, V3<L>, L),
        is_open: L::Mask,
    ) -> V3<L> {
        let strands = self.strands;
        let radius = self.points.get(record, p::RADIUS) - step.slack;
        let depth = radius - step.slack * 0.05;
        let mut is_open = is_open & length.above(1e-6);
        // The last contact that turned it, and that collider.
        let mut last = Cone { axis: zero(), cosine: L::splat(-1.0) };
        let mut last_index = L::splat(-1.0);
        for _ in 0..strands.iterations {
            let mut search = Search::new(&strands.met[particle.colliders.clone()]);
            let mut has_turned = never::<L>();
            loop {
                let ends = [start, start + direction * length];
                let probe = Probe::new(ends, !particle.is_solid, depth, None);
                let hint = self.hint([particle.parent, record], ends);
                let Some((index, is_near, mut touch)) = self.next_touch(&mut search, (&probe, hint), is_open) else {
                    break;
                };
                let is_deep = is_near & touch.gap.lt(depth);
                if !any::<L>(is_deep) {
                    continue;
                }
                if any::<L>(is_deep & touch.along.below(1.0)) {
                    let shape = self.shape(index, c::NOW);
                    let kind = strands.colliders[index].kind;
                    let anchored = shape.anchored(kind, (start, direction * length), radius, touch);
                    touch = Contact::select(touch.along.below(1.0), anchored, touch);
                }
                let is_deep = is_deep & touch.gap.lt(depth);
                let lever = (touch.along * length).max(L::splat(1e-9));
                let cone =
                    Cone { axis: touch.normal, cosine: direction.dot(touch.normal) + (radius - touch.gap) / lever };
                let mut turned = cone.nearest(direction);
                let is_cornered = is_deep & last.excludes(turned) & !last_index.equals(L::splat(index as f32));
                if any::<L>(is_cornered) {
                    turned = V3::select(is_cornered, cone.corner(last, turned), turned);
                }
                direction = V3::select(is_deep, turned, direction);
                last = Cone {
                    axis: V3::select(is_deep, cone.axis, last.axis),
                    cosine: L::select(is_deep, cone.cosine, last.cosine),
                };
                last_index = L::select(is_deep, L::splat(index as f32), last_index);
                has_turned = has_turned | is_deep;
            }
            is_open = has_turned;
            if !any::<L>(is_open) {
                break;
            }
        }
        direction
    }

    /// Pushes ties out of their colliders, and gives the lanes in which one was in.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn settle_ties(&mut self, step: &Step<L>, is_open: L::Mask) -> L::Mask {
        let strands = self.strands;
        let mut has_pushed = never::<L>();
        for tie in &strands.ties {
            let limb = self.limb_of_tie(tie.ends);
            let mut search = Search::new(&strands.met[tie.colliders.clone()]);
            let radius = limb.radius - step.slack * 2.0;
            while let Some((_, is_near, touch)) =
                self.next_touch(&mut search, (&self.probe(&limb, radius, None), ANY), is_open)
            {
                let depth = limb.radius - step.slack - touch.gap;
                let is_deep = is_near & step.slack.lt(depth);
                if any::<L>(is_deep) {
                    self.push(is_deep, &limb, touch.along, touch.normal, depth);
                    has_pushed = has_pushed | is_deep;
                }
            }
        }
        has_pushed
    }
}
