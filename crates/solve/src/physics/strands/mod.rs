//! Chains of particles, by XPBD in small steps (Macklin et al. 2016 and 2019).
//!
//! A substep predicts positions, solves bending, solves the lengths of all chains directly, and resolves contacts, each
//! with equal and opposite impulses. A final projection pass from root to tip then makes lengths, limits and contacts
//! hold exactly. That pass may reduce velocities but never increases them.
//!
//! A frame that ends between two substeps takes a partial step: it interpolates from the last substep to the prediction
//! of the next, and resolves that against the frame's own pose. The partial step is not stored, so the output does not
//! lag and the state does not depend on where frames fall.

mod broad_phase;
mod colliders;
mod contacts;
mod ends;
mod forces;
mod lengths;
mod limits;
mod model;
mod origin;
mod projection;
pub mod rows;
mod spread;
mod support;

use kinerig_math::{Affine, Lane8, Real, Row, V3, phase};

use super::substeps::{Substeps, horizontal_max};
use super::table::{Table, select_no_masked_store};
use super::{Solver, SpreadSolver, any, no_lanes, non_negative, zero};
use rows::{collider, head, particle as p, segment};

pub use model::{DistanceConstraint, LimitShape, Material, Particle, Strands};

/// The penetration that a contact may keep, in metres. It keeps resting contacts out of the projection pass, which
/// ignores mass.
const PENETRATION_SLOP: f32 = 4e-4;
/// The extra damping during warm-up, per second: one second scales a velocity by `exp(-WARM_UP_DAMPING)`.
const WARM_UP_DAMPING: f32 = 8.0;

/// The number of substeps in which colliders move from the rest pose to the current pose when cloth starts.
const REST_POSE_STEPS: f32 = 24.0;

/// A substep, or the partial step that ends a frame.
#[derive(Clone, Copy)]
struct Substep<L> {
    h: L,
    /// The fraction of the substep that is taken: 1 except in a partial step.
    fraction: L,
    /// How far the first chain's root moves. Most particles and colliders share this motion, so sweeps leave it out.
    root_displacement: V3<L>,
    slop: L,
}

struct Simulation<'a, L: Lane8> {
    strands: &'a Strands,
    head: Table<'a, L, { head::ROWS }>,
    points: Table<'a, L, { p::ROWS }>,
    shapes: Table<'a, L, { collider::ROWS }>,
    segments: Table<'a, L, { segment::ROWS }>,
}

impl Solver for Strands {
    const CAN_SPREAD: bool = true;

    fn rows(&self) -> usize {
        self.collider_row(self.colliders.len())
            + (self.particles.len() + self.distance_constraints.len()) * segment::ROWS
    }

    #[inline(always)]
    fn solve<L: Lane8>(&self, mut rows: &mut [Row]) {
        let head = Table::take(&mut rows, 1);
        let points = Table::take(&mut rows, self.point_count());
        let shapes = Table::take(&mut rows, self.colliders.len());
        let segments = Table::take(&mut rows, self.particles.len() + self.distance_constraints.len());
        Simulation::<L> { strands: self, head, points, shapes, segments }.simulate_frame();
    }

    fn spread(&self) -> Option<SpreadSolver<Self>> {
        Some(spread::spread(self))
    }
}

impl Particle {
    #[inline(always)]
    fn lanes<L: Lane8>(&self) -> L::Mask {
        L::load(&self.is_present).above(0.0)
    }

    /// A change to the particle's parent, or −0 in the lanes that lack the particle. Adding that changes no bit.
    #[inline(always)]
    fn if_present<L: Lane8>(&self, change: V3<L>) -> V3<L> {
        V3::select(self.lanes::<L>(), change, -zero())
    }
}

impl<L: Lane8> Simulation<'_, L> {
    /// A copy for a phase to work on. Its slices then stay in registers, where each store could otherwise change them.
    #[inline(always)]
    fn reborrow(&mut self) -> Simulation<'_, L> {
        Simulation {
            strands: self.strands,
            head: self.head.reborrow(),
            points: self.points.reborrow(),
            shapes: self.shapes.reborrow(),
            segments: self.segments.reborrow(),
        }
    }

    /// Extends a mask to all the lanes of each character that it is set for.
    #[inline(always)]
    fn by_character(&self, mask: L::Mask) -> L::Mask {
        if self.strands.first_root.is_some() && any::<L>(mask) { !no_lanes::<L>() } else { mask }
    }

    #[inline(always)]
    fn simulate_frame(&mut self) {
        let one = L::splat(1.0);
        let none = L::splat(0.0);
        let is_fresh = self.head.get(0, head::IS_FRESH).above(0.0);
        let dt = self.head.get(0, head::DT);
        let substeps = Substeps::new(self.head.get(0, head::SUBSTEP_REMAINDER), dt, self.head.get(0, head::RATE));
        let root_delta = self.move_origin();
        phase!(L, self.reborrow().load_state(root_delta, is_fresh, dt.above(0.0)));
        if self.strands.has_support {
            phase!(L, self.reborrow().find_support());
        }
        phase!(L, self.reborrow().load_collider_state(root_delta, is_fresh));

        // A lane that starts afresh first takes placement steps without forces, which move its particles out of the
        // colliders. Then it warms up.
        let placement_steps = if self.strands.starts_in_rest_pose() { REST_POSE_STEPS } else { 1.0 };
        let whole_steps =
            L::select(is_fresh, (substeps.rate * self.strands.warm_up).floor() + placement_steps, substeps.whole_steps);
        let remainder = L::select(is_fresh, none, substeps.remainder);
        let is_idle = (whole_steps + remainder).equals(none);
        let has_partial_step =
            remainder.above(0.0) | if any::<L>(is_idle) { is_idle & self.has_pose_moved() } else { is_idle };
        let total = whole_steps + L::from_mask(has_partial_step);
        let slop = self.head.get(0, head::SCALE) * PENETRATION_SLOP;
        let mut gust_clock = self.head.get(0, head::GUST_CLOCK);

        // Lanes with fewer substeps start later, so that all end together and each one's result is left in the working
        // rows.
        for countdown in (1..=horizontal_max(total)).rev() {
            let index = total - countdown as f32;
            let is_committed = none.le(index) & index.lt(whole_steps);
            let is_placing = is_fresh & index.below(placement_steps);
            let fraction = L::select(is_committed, one, remainder);
            let steps_left =
                L::select(is_fresh, (L::splat(placement_steps) - index).max(one), whole_steps + remainder - index);
            let step = Substep {
                h: substeps.h,
                fraction,
                root_displacement: phase!(L, self.reborrow().interpolate_pose(one / steps_left, countdown == 1)),
                slop,
            };
            let next_gust_clock = gust_clock + fraction * substeps.h * self.head.get(0, head::GUST_RATE);
            phase!(L, self.reborrow().predict(&step, next_gust_clock, !is_fresh, L::from_mask(!is_placing)));
            phase!(L, self.reborrow().solve_bending(&step));
            phase!(L, self.reborrow().solve_distance_constraints(&step));
            phase!(L, self.reborrow().solve_lengths());
            phase!(L, self.reborrow().solve_contacts(&step));
            phase!(L, self.reborrow().project_constraints(&step, none.le(index)));
            if any::<L>(is_committed) {
                let warm_up_factor = L::select(is_fresh, non_negative(one - substeps.h * WARM_UP_DAMPING), one);
                phase!(
                    L,
                    self.reborrow().commit_substep(
                        is_committed,
                        is_fresh,
                        L::select(is_placing, none, substeps.rate * warm_up_factor),
                    )
                );
                gust_clock = L::select(is_committed & !is_fresh, wrapped_gust_clock(next_gust_clock), gust_clock);
            }
        }
        let is_still = total.equals(none);
        if any::<L>(is_still) {
            for record in 0..self.strands.anchors + self.strands.particles.len() {
                self.points.set_masked(is_still, record, p::POSITION, self.points.get(record, p::PREVIOUS_POSITION));
            }
        }
        self.head.set(0, head::SUBSTEP_REMAINDER, remainder);
        self.head.set(0, head::GUST_CLOCK, gust_clock);
    }

    /// Transforms the stored particles into this frame's model space. A particle that is new, has a link of zero length
    /// or has diverged restarts from the pose. If time is passing, it also takes the pose's velocity.
    #[inline(always)]
    fn load_state(&mut self, root_delta: Affine<L>, is_fresh: L::Mask, is_running: L::Mask) {
        let points = &mut self.points;
        let none = L::splat(0.0);
        for anchor in 0..self.strands.anchors {
            let last_goal = root_delta.point(points.get(anchor, p::LAST_GOAL));
            let has_history =
                !is_fresh & points.get(anchor, p::STATUS).above(0.0) & last_goal.dot(last_goal).below(1e12);
            let last_goal = V3::select(has_history, last_goal, points.get(anchor, p::FRAME_GOAL));
            points.set(anchor, p::LAST_GOAL, last_goal);
            points.set(anchor, p::PREVIOUS_POSITION, last_goal);
            points.set(anchor, p::STATUS, L::splat(p::SIMULATING));
            points.set(anchor, p::DIRECTION, zero());
            for field in [p::LENGTH, p::LENGTH_FROM_ROOT, p::INVERSE_MASS, p::TENSION] {
                points.set(anchor, field, none);
            }
        }
        let initial_status = L::select(is_running, L::splat(p::STARTING), L::splat(p::SIMULATING));
        for (record, particle) in self.strands.indexed_particles() {
            let parent = particle.parent;
            let status = points.get(record, p::STATUS);
            let bone = points.get(record, p::FRAME_GOAL) - points.get(parent, p::FRAME_GOAL);
            let previous = root_delta.point(points.get(record, p::PREVIOUS_POSITION));
            let last_goal = root_delta.point(points.get(record, p::LAST_GOAL));
            let velocity = root_delta.vector(points.get(record, p::VELOCITY));
            let length = bone.length();
            let is_sane = ((previous - last_goal).dot(previous - last_goal) + velocity.dot(velocity)).below(1e8);
            let has_length = length.above(1e-6);
            let parent_previous = points.get(parent, p::PREVIOUS_POSITION);
            let has_history = !is_fresh & status.above(0.0) & is_sane & has_length;
            points.set(record, p::PREVIOUS_POSITION, V3::select(has_history, previous, parent_previous + bone));
            points.set(
                record,
                p::LAST_GOAL,
                V3::select(has_history, last_goal, points.get(parent, p::LAST_GOAL) + bone),
            );
            points.set(record, p::VELOCITY, V3::select(has_history, velocity, zero()));
            points.set(record, p::STATUS, L::select(has_history, status, L::select(has_length, initial_status, none)));
            points.set(record, p::LENGTH, length);
            points.set(record, p::LENGTH_FROM_ROOT, points.get(parent, p::LENGTH_FROM_ROOT) + length);
            points.set(record, p::RADIUS, points.get(particle.root, p::RADIUS) * L::load(&particle.material.radius));
            let unpinned_fraction = L::splat(1.0)
                - particle.pin.map_or(
                    none,
                    #[inline(always)]
                    |pin| points.get(pin, p::RADIUS),
                );
            points.set(record, p::INVERSE_MASS, unpinned_fraction * L::load(&particle.material.inverse_mass));
        }
        for constraint in &self.strands.distance_constraints {
            self.gather_ends(constraint, p::INVERSE_MASS);
            self.gather_ends(constraint, p::RADIUS);
        }
    }

    #[inline(always)]
    fn has_pose_moved(&self) -> L::Mask {
        let mut has_moved = no_lanes::<L>();
        for record in 0..self.strands.anchors + self.strands.particles.len() {
            let gap = self.points.get(record, p::FRAME_GOAL) - self.points.get(record, p::LAST_GOAL);
            let particle = self.strands.particles.get(record.wrapping_sub(self.strands.anchors));
            let lanes = if let Some(particle) = particle { particle.lanes::<L>() } else { !no_lanes::<L>() };
            has_moved = has_moved | gap.dot(gap).above(0.0) & lanes;
        }
        self.by_character(has_moved | self.have_colliders_moved())
    }

    /// Moves goals and colliders a fraction of the way to this frame's pose. Returns the first root's displacement.
    #[inline(always)]
    fn interpolate_pose(&mut self, fraction: L, is_last: bool) -> V3<L> {
        let points = &mut self.points;
        for record in 0..self.strands.anchors + self.strands.particles.len() {
            let goal = points.get(record, p::FRAME_GOAL);
            points.set(
                record,
                p::GOAL,
                if is_last { goal } else { points.get(record, p::LAST_GOAL).mix(goal, fraction) },
            );
        }
        for anchor in 0..self.strands.anchors {
            points.set(anchor, p::POSITION, points.get(anchor, p::GOAL));
        }
        let (root, _) = self.strands.first_root.unwrap_or_default();
        let root_displacement = points.get(root, p::POSITION) - points.get(root, p::PREVIOUS_POSITION);
        let root_displacement = self.of_first_root(root_displacement);
        self.interpolate_colliders(fraction, is_last, root_displacement);
        root_displacement
    }

    /// Stores a substep's positions and velocities as the state, in the lanes of `mask`. `rate` turns a displacement
    /// into a velocity.
    #[inline(always)]
    fn commit_substep(&mut self, mask: L::Mask, is_fresh: L::Mask, rate: L) {
        let points = &mut self.points;
        let is_everywhere = L::all(mask);
        for (record, _) in self.strands.indexed_particles() {
            let position = points.get(record, p::POSITION);
            let uncorrected = points.get(record, p::UNCORRECTED_POSITION);
            let goal = points.get(record, p::GOAL);
            let moved = uncorrected - points.get(record, p::PREVIOUS_POSITION);
            let correction = position - uncorrected;
            let opposing = (goal - points.get(record, p::LAST_GOAL) - moved).dot(correction);
            let braking = super::saturate(opposing / correction.dot(correction).max(L::splat(1e-20)));
            let velocity = (moved + correction * braking) * rate;
            if is_everywhere {
                points.set(record, p::VELOCITY, velocity);
                points.set(record, p::PREVIOUS_POSITION, position);
                points.set(record, p::LAST_GOAL, goal);
            } else {
                points.set_masked(mask, record, p::VELOCITY, velocity);
                points.set_masked(mask, record, p::PREVIOUS_POSITION, position);
                points.set_masked(mask, record, p::LAST_GOAL, goal);
            }
            let status = points.get(record, p::STATUS);
            points.set(
                record,
                p::STATUS,
                select_no_masked_store(mask & !is_fresh, status.min(L::splat(p::SIMULATING)), status),
            );
        }
        for anchor in 0..self.strands.anchors {
            points.set_masked(mask, anchor, p::PREVIOUS_POSITION, points.get(anchor, p::GOAL));
            points.set_masked(mask, anchor, p::LAST_GOAL, points.get(anchor, p::GOAL));
        }
        self.commit_colliders(mask);
    }
}

/// The gust pattern repeats after this many gusts.
const GUST_PERIOD: f32 = 256.0;

#[inline(always)]
fn wrapped_gust_clock<R: Real>(gust_clock: R) -> R {
    let gust_clock = gust_clock.clamp(R::splat(0.0), R::splat(2.0 * GUST_PERIOD));
    R::select(gust_clock.below(GUST_PERIOD), gust_clock, gust_clock - GUST_PERIOD)
}
