//! Chains of particles, by XPBD in small steps (Macklin et al. 2016 and 2019).
//!
//! A substep predicts, bends, solves the lengths of all chains directly, and resolves contacts, each with equal and
//! opposite pushes. A last pass from root to tip then makes lengths, limits and contacts hold exactly, and may take
//! speed away but never adds any.
//!
//! A frame that ends between two substeps interpolates from the last one to the prediction of the next, and resolves
//! that against the frame's own pose. It keeps nothing of this, so the output does not lag and the state does not
//! depend on where frames fall.

mod broad_phase;
mod collider_blocks;
mod colliders;
mod contacts;
mod forces;
mod lengths;
pub mod rows;
mod settle;

use std::ops::Range;

use kinerig_math::{Affine, Lane, Real, V3};

use super::shape::Kind;
use super::substeps::{Substeps, horizontal_max};
use super::table::{Table, select_no_masked_store};
use super::{Solver, any, never, positive, zero};
use collider_blocks::{Block, Subset};
use rows::{collider, head, particle as p};

pub use collider_blocks::BLOCK;

/// How deep a contact may stay, in metres. It keeps resting contacts from the exact pass, which has no feel for mass.
const SLACK: f32 = 4e-4;
/// What is left of a velocity after a second of warm-up is `e` to minus this.
const WARM_UP_DAMPING: f32 = 8.0;

/// The steps in which colliders come from the rest pose when cloth starts.
const UNFOLDING: f32 = 24.0;

/// What a particle is made of. The springs are squared angular frequencies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Material {
    pub inverse_mass: f32,
    /// Towards its place in the pose.
    pub stiffness: f32,
    /// Towards its direction in the pose, relative to the link above.
    pub bending: f32,
    /// Per second.
    pub damping: f32,
    /// The share of the damping that is against the air, not the pose.
    pub drag: f32,
    pub gravity: f32,
    pub radius: f32,
    /// The cosine of the most that its link bends.
    pub cone: Option<f32>,
    /// The share by which its link's length may change.
    pub stretch: f32,
}

#[derive(Clone, Debug, Default)]
pub struct Particle {
    /// Records of the same table, where the anchors come first and parents before their children.
    pub parent: usize,
    pub root: usize,
    pub material: Material,
    /// Whether its parent does not feel it.
    pub is_one_way: bool,
    /// How many links hang from its parent.
    pub siblings: f32,
    /// The most tension that pulls along its predicted link, as a displacement times a mass for each metre of that.
    pub most_tension: f32,
    /// Whether it or a particle below it bends, or has a cone.
    pub bends: bool,
    pub is_limited: bool,
    /// The anchor that holds it.
    pub pin: Option<usize>,
    /// The nearest particle at or below it that has a pin, and that pin.
    pub tether: Option<(usize, usize)>,
    /// Its part of [`Strands::met`].
    pub colliders: Range<usize>,
    /// Whether its link meets them too.
    pub is_solid: bool,
    /// The cosine and sine of the phase at which gusts reach it.
    pub gust: [f32; 2],
}

/// A link across chains.
#[derive(Clone, Debug)]
pub struct DistanceConstraint {
    pub ends: [usize; 2],
    /// Its least and most length, as shares of that in the pose.
    pub range: [f32; 2],
    /// A squared angular frequency; rigid without one.
    pub stiffness: Option<f32>,
    pub colliders: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Collider {
    pub kind: Kind,
    pub friction: f32,
}

#[derive(Default)]
pub struct Strands {
    /// How many records follow the pose: the chains' roots and the pins.
    pub anchors: usize,
    pub particles: Vec<Particle>,
    pub ties: Vec<DistanceConstraint>,
    pub colliders: Vec<Collider>,
    /// For each block of them, a bit for those that are planes and keep things out.
    pub planes: Vec<u32>,
    /// Lists of colliders.
    pub met: Vec<Subset>,
    pub has_wind: bool,
    /// In seconds.
    pub warm_up: f32,
    /// The most rounds of the exact pass.
    pub iterations: usize,
}

/// A substep, or the part of one that a frame ends with.
#[derive(Clone, Copy)]
struct Step<L> {
    h: L,
    /// 1 for a whole one.
    share: L,
    /// How far the first chain's root goes, which most of the rest does too.
    drift: V3<L>,
    slack: L,
}

struct Simulation<'a, L: Lane> {
    strands: &'a Strands,
    head: Table<'a, L, { head::ROWS }>,
    points: Table<'a, L, { p::ROWS }>,
    shapes: Table<'a, L, { collider::ROWS }>,
    hulls: &'a mut [Block<L>],
}

impl Strands {
    /// Whether it starts with its colliders in the rest pose. A leg that started through a skirt could not get back.
    pub fn unfolds(&self) -> bool {
        self.ties.iter().any(|tie| !tie.colliders.is_empty())
    }

    pub fn point_row(&self, record: usize) -> usize {
        head::ROWS + record * p::ROWS
    }

    pub fn collider_row(&self, index: usize) -> usize {
        self.point_row(self.anchors + self.particles.len()) + index * collider::ROWS
    }

    /// The particles, each with its record.
    #[inline(always)]
    fn each(&self) -> impl DoubleEndedIterator<Item = (usize, &Particle)> {
        (self.anchors..self.anchors + self.particles.len()).zip(&self.particles)
    }
}

impl Solver for Strands {
    fn rows(&self) -> usize {
        self.collider_row(self.colliders.len()) + self.colliders.len().next_multiple_of(BLOCK) * collider_blocks::FIELDS
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn solve<L: Lane>(&self, mut rows: &mut [L::Row]) {
        let head = Table::take(&mut rows, 1);
        let points = Table::take(&mut rows, self.anchors + self.particles.len());
        let shapes = Table::take(&mut rows, self.colliders.len());
        Simulation::<L> { strands: self, head, points, shapes, hulls: rows.as_chunks_mut().0.as_chunks_mut().0 }
            .frame();
    }
}

impl<L: Lane> Simulation<'_, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn frame(&mut self) {
        let one = L::splat(1.0);
        let none = L::splat(0.0);
        let is_fresh = self.head.get(0, head::IS_FRESH).above(0.0);
        let dt = self.head.get(0, head::DT);
        let clock = Substeps::new(self.head.get(0, head::BEHIND), dt, self.head.get(0, head::RATE));
        let carry = Affine::rigid(self.head.get(0, head::SHIFT), self.head.get(0, head::TURN));
        self.recall_points(carry, is_fresh, dt.above(0.0));
        self.recall_colliders(carry, is_fresh);

        // A fresh lane first takes steps with no forces, which get it out of the colliders, and then warms up.
        let placing = if self.strands.unfolds() { UNFOLDING } else { 1.0 };
        let whole = L::select(is_fresh, (clock.rate * self.strands.warm_up).floor() + placing, clock.whole);
        let part = L::select(is_fresh, none, clock.part);
        let is_idle = (whole + part).equals(none);
        let has_part = part.above(0.0) | if any::<L>(is_idle) { is_idle & self.has_pose_moved() } else { is_idle };
        let total = whole + L::from_mask(has_part);
        let slack = self.head.get(0, head::SIZE) * SLACK;
        let mut gust_clock = self.head.get(0, head::GUST_CLOCK);

        // Lanes start late so that all end together, which leaves each one's result in the working rows.
        for left in (1..=horizontal_max(total)).rev() {
            let index = total - left as f32;
            let is_kept = none.le(index) & index.lt(whole);
            let is_placing = is_fresh & index.below(placing);
            let share = L::select(is_kept, one, part);
            let steps_left = L::select(is_fresh, (L::splat(placing) - index).max(one), whole + part - index);
            let step = Step { h: clock.h, share, drift: self.follow_pose(one / steps_left, left == 1), slack };
            let later = gust_clock + share * clock.h * self.head.get(0, head::GUST_RATE);
            self.predict(&step, later, !is_fresh, L::from_mask(!is_placing));
            self.bend(&step);
            self.pull_ties(&step);
            self.keep_lengths();
            self.collide(&step);
            self.settle(&step, none.le(index));
            if any::<L>(is_kept) {
                let calm = L::select(is_fresh, positive(one - clock.h * WARM_UP_DAMPING), one);
                self.keep(is_kept, is_fresh, L::select(is_placing, none, clock.rate * calm));
                gust_clock = L::select(is_kept & !is_fresh, wrapped_gust_clock(later), gust_clock);
            }
        }
        let is_still = total.equals(none);
        if any::<L>(is_still) {
            for record in 0..self.strands.anchors + self.strands.particles.len() {
                self.points.put(is_still, record, p::AT, self.points.get(record, p::WAS));
            }
        }
        self.head.set(0, head::BEHIND, part);
        self.head.set(0, head::GUST_CLOCK, gust_clock);
    }

    /// Carries the particles into this frame's space. One that is new, has no length or has gone astray starts from the
    /// pose, and if time is passing, with the pose's speed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn recall_points(&mut self, carry: Affine<L>, is_fresh: L::Mask, is_running: L::Mask) {
        let points = &mut self.points;
        let none = L::splat(0.0);
        for anchor in 0..self.strands.anchors {
            let last = carry.point(points.get(anchor, p::LAST_GOAL));
            let is_known = !is_fresh & points.get(anchor, p::STATUS).above(0.0) & last.dot(last).below(1e12);
            let last = V3::select(is_known, last, points.get(anchor, p::FRAME_GOAL));
            points.set(anchor, p::LAST_GOAL, last);
            points.set(anchor, p::WAS, last);
            points.set(anchor, p::STATUS, L::splat(p::MOVING));
            points.set(anchor, p::DIRECTION, zero());
            for field in [p::LENGTH, p::REACH, p::INVERSE_MASS, p::TENSION] {
                points.set(anchor, field, none);
            }
        }
        let start = L::select(is_running, L::splat(p::JOINING), L::splat(p::MOVING));
        for (record, particle) in self.strands.each() {
            let parent = particle.parent;
            let status = points.get(record, p::STATUS);
            let bone = points.get(record, p::FRAME_GOAL) - points.get(parent, p::FRAME_GOAL);
            let was = carry.point(points.get(record, p::WAS));
            let last = carry.point(points.get(record, p::LAST_GOAL));
            let velocity = carry.vector(points.get(record, p::VELOCITY));
            let length = bone.length();
            let is_sane = ((was - last).dot(was - last) + velocity.dot(velocity)).below(1e8);
            let has_length = length.above(1e-6);
            let was_above = points.get(parent, p::WAS);
            let is_known = !is_fresh & status.above(0.0) & is_sane & has_length;
            points.set(record, p::WAS, V3::select(is_known, was, was_above + bone));
            points.set(record, p::LAST_GOAL, V3::select(is_known, last, points.get(parent, p::LAST_GOAL) + bone));
            points.set(record, p::VELOCITY, V3::select(is_known, velocity, zero()));
            points.set(record, p::STATUS, L::select(is_known, status, L::select(has_length, start, none)));
            points.set(record, p::LENGTH, length);
            points.set(record, p::REACH, points.get(parent, p::REACH) + length);
            points.set(record, p::RADIUS, points.get(particle.root, p::RADIUS) * particle.material.radius);
            let freedom = L::splat(1.0)
                - particle.pin.map_or(
                    none,
                    #[inline(always)]
                    |pin| points.get(pin, p::RADIUS),
                );
            points.set(record, p::INVERSE_MASS, freedom * particle.material.inverse_mass);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_pose_moved(&self) -> L::Mask {
        let mut has_moved = never::<L>();
        for record in 0..self.strands.anchors + self.strands.particles.len() {
            let gap = self.points.get(record, p::FRAME_GOAL) - self.points.get(record, p::LAST_GOAL);
            has_moved = has_moved | gap.dot(gap).above(0.0);
        }
        has_moved | self.have_colliders_moved()
    }

    /// Takes goals and colliders a share of their way to the frame's, and gives how far the first root goes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn follow_pose(&mut self, share: L, is_last: bool) -> V3<L> {
        let points = &mut self.points;
        for record in 0..self.strands.anchors + self.strands.particles.len() {
            let goal = points.get(record, p::FRAME_GOAL);
            points.set(record, p::GOAL, if is_last { goal } else { points.get(record, p::LAST_GOAL).mix(goal, share) });
        }
        for anchor in 0..self.strands.anchors {
            points.set(anchor, p::AT, points.get(anchor, p::GOAL));
            points.set(anchor, p::SEEN, points.get(anchor, p::GOAL));
        }
        let drift = points.get(0, p::AT) - points.get(0, p::WAS);
        self.move_colliders(share, is_last, drift);
        drift
    }

    /// Ends a substep in the lanes of a mask. `rate` turns a displacement into a velocity.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn keep(&mut self, mask: L::Mask, is_fresh: L::Mask, rate: L) {
        let points = &mut self.points;
        for (record, _) in self.strands.each() {
            let at = points.get(record, p::AT);
            let free = points.get(record, p::FREE);
            let goal = points.get(record, p::GOAL);
            let moved = free - points.get(record, p::WAS);
            let forced = at - free;
            let against = (goal - points.get(record, p::LAST_GOAL) - moved).dot(forced);
            let braking = super::saturated(against / forced.dot(forced).max(L::splat(1e-20)));
            points.put(mask, record, p::VELOCITY, (moved + forced * braking) * rate);
            points.put(mask, record, p::WAS, at);
            points.put(mask, record, p::LAST_GOAL, goal);
            let status = points.get(record, p::STATUS);
            points.set(
                record,
                p::STATUS,
                select_no_masked_store(mask & !is_fresh, status.min(L::splat(p::MOVING)), status),
            );
        }
        for anchor in 0..self.strands.anchors {
            points.put(mask, anchor, p::WAS, points.get(anchor, p::GOAL));
            points.put(mask, anchor, p::LAST_GOAL, points.get(anchor, p::GOAL));
        }
        self.keep_colliders(mask);
    }
}

/// Gusts repeat after this many.
const GUSTS: f32 = 256.0;

#[inline(always)]
fn wrapped_gust_clock<R: Real>(gust_clock: R) -> R {
    let gust_clock = gust_clock.clamp(R::splat(0.0), R::splat(2.0 * GUSTS));
    R::select(gust_clock.below(GUSTS), gust_clock, gust_clock - GUSTS)
}
