//! A powered ragdoll: rigid bodies by XPBD in small steps (Müller et al. 2020).
//!
//! Each body has the same inertia about every axis, which is stable for thin limbs and needs no tensors. The output is
//! built again from clamped local rotations, so its limits and lengths hold exactly, whatever error the solver leaves.

mod joints;
mod reach;
pub mod rows;
mod stance;

use kinerig_math::{Affine, Lane, Q, V3};

use super::substeps::{Substeps, horizontal_max};
use super::table::{Table, select_no_masked_store};
use super::{Solver, any, positive, saturated, zero};
use crate::ik::bounds::Bounds;
use crate::ik::{at_most, ramp};
use rows::{body as b, extremity, head};

/// The seconds in which it takes over from the animation.
const ONSET: f32 = 0.08;
/// It sleeps once nothing has gone faster than this, in metres a second, for this many seconds.
const SLEEP: (f32, f32) = (0.02, 0.25);
/// The seconds on the ground between which its motion fades to nothing.
const SETTING: (f32, f32) = (3.0, 5.0);
/// In metres and radians a second.
const FASTEST: (f32, f32) = (60.0, 50.0);

/// Lengths are for the rest pose's size.
#[derive(Clone, Copy, Debug)]
pub struct Body {
    /// An earlier body. The first body is its own parent.
    pub parent: usize,
    pub bounds: Bounds,
    pub radius: f32,
    /// The radii with which its two ends meet the ground.
    pub soles: [f32; 2],
    pub length: f32,
    pub inverse_mass: f32,
    pub inverse_inertia: f32,
    /// The inertia about its joint of all that it carries.
    pub load: f32,
}

#[derive(Default)]
pub struct Ragdoll {
    pub bodies: Vec<Body>,
    /// Further points that meet the ground: the body of each, and its radius.
    pub extremities: Vec<(usize, f32)>,
    /// Bodies that push each other away.
    pub pairs: Vec<[usize; 2]>,
    /// Each foot, with the height of its centre at rest.
    pub feet: Vec<(usize, f32)>,
    /// The upper arm, forearm and hand of each arm.
    pub arms: Vec<[usize; 3]>,
}

struct Simulation<'a, L: Lane> {
    doll: &'a Ragdoll,
    head: Table<'a, L, { head::ROWS }>,
    bodies: Table<'a, L, { b::ROWS }>,
    extremities: Table<'a, L, { extremity::ROWS }>,
    size: L,
    /// The lanes that take the current substep. Nothing that is kept changes in the others.
    runs: L::Mask,
}

impl Ragdoll {
    pub fn body_row(&self, index: usize) -> usize {
        head::ROWS + index * b::ROWS
    }

    pub fn extremity_row(&self, index: usize) -> usize {
        self.body_row(self.bodies.len()) + index * extremity::ROWS
    }
}

impl Solver for Ragdoll {
    fn rows(&self) -> usize {
        self.extremity_row(self.extremities.len())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn solve<L: Lane>(&self, mut rows: &mut [L::Row]) {
        let head = Table::<L, _>::take(&mut rows, 1);
        let bodies = Table::take(&mut rows, self.bodies.len());
        let extremities = Table::take(&mut rows, self.extremities.len());
        let size = head.get(0, head::SIZE);
        Simulation::<L> { doll: self, head, bodies, extremities, size, runs: super::never::<L>() }.frame();
    }
}

/// A rotation turned further by a small rotation vector.
#[inline(always)]
fn nudged<L: Lane>(turn: Q<L>, by: V3<L>) -> Q<L> {
    let sum = turn.plus(Q::new(by * L::splat(0.5), L::splat(0.0)) * turn);
    sum.scaled(L::splat(1.0) / sum.dot(sum).sqrt())
}

/// The small rotation vector from one rotation to another.
#[inline(always)]
fn between<L: Lane>(from: Q<L>, to: Q<L>) -> V3<L> {
    let change = to * from.conjugate();
    change.vector() * L::splat(2.0).times_sign_of(change.w)
}

impl<L: Lane> Simulation<'_, L> {
    #[inline(always)]
    fn note(&mut self, mask: L::Mask, field: super::table::Scalar, value: L) {
        self.head.set(0, field, select_no_masked_store(mask, value, self.head.get(0, field)));
    }

    #[inline(always)]
    fn put_turn(&mut self, mask: L::Mask, body: usize, field: super::table::Four, turn: Q<L>) {
        let Q { x, y, z, w } = self.bodies.get(body, field);
        let x = select_no_masked_store(mask, turn.x, x);
        let y = select_no_masked_store(mask, turn.y, y);
        self.bodies.set(
            body,
            field,
            Q { x, y, z: select_no_masked_store(mask, turn.z, z), w: select_no_masked_store(mask, turn.w, w) },
        );
    }

    /// From a body's centre to its far end.
    #[inline(always)]
    fn half(&self, body: usize) -> V3<L> {
        self.bodies.get(body, b::TURN).rotate(self.bodies.get(body, b::BONE) * L::splat(0.5))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn frame(&mut self) {
        let none = L::splat(0.0);
        let one = L::splat(1.0);
        let dt = self.head.get(0, head::DT);
        let is_idle = self.recall(dt);
        let is_hit = self.head.get(0, head::IS_HIT).above(0.0);
        let was_down = !is_idle & self.head.get(0, head::IS_DOWN).above(0.0);
        let is_down = is_hit | was_down & !self.head.get(0, head::RECOVERS).above(0.0);
        self.head.set(0, head::IS_DOWN, L::from_mask(is_down));
        for field in [head::PRESENCE, head::BEHIND, head::AGE, head::HOLDER] {
            self.note(is_idle, field, none);
        }
        self.note(is_idle | is_hit, head::LYING, none);
        self.note(is_idle | is_hit, head::CALM, none);
        if any::<L>(is_hit) {
            self.strike(is_hit);
        }
        let fading = -dt / self.head.get(0, head::RECOVERY).max(L::splat(1e-6));
        let presence = self.head.get(0, head::PRESENCE) + L::select(is_down, dt * (1.0 / ONSET), fading);
        self.head.set(0, head::PRESENCE, saturated(presence));

        let clock = Substeps::new(self.head.get(0, head::BEHIND), dt, self.head.get(0, head::RATE));
        let mut index = none;
        for _ in 0..horizontal_max(L::select(is_down, clock.whole, none)) {
            self.runs = is_down & index.lt(clock.whole) & self.head.get(0, head::CALM).below(SLEEP.1);
            if !any::<L>(self.runs) {
                break;
            }
            self.substep(clock);
            index = index + one;
        }
        let is_settled = is_down & !self.head.get(0, head::CALM).below(SLEEP.1);
        self.note(is_down & dt.above(0.0), head::BEHIND, L::select(is_settled, none, clock.part));
        self.head.set(0, head::IS_SETTLED, L::from_mask(is_settled));
        self.show(is_down | self.head.get(0, head::PRESENCE).above(0.0), self.head.get(0, head::BEHIND) * clock.h);
    }

    /// Carries the bodies into this frame's space. Gives the lanes that follow the pose, as all do until they are hit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn recall(&mut self, dt: L) -> L::Mask {
        let turn = self.head.get(0, head::TURN);
        let is_fresh = self.head.get(0, head::IS_FRESH).above(0.0);
        let carry = Affine::rigid(self.head.get(0, head::SHIFT), turn);
        let mut is_idle = is_fresh | !(self.head.get(0, head::IS_DOWN) + self.head.get(0, head::PRESENCE)).above(0.0);
        for body in 0..self.doll.bodies.len() {
            let at = self.bodies.get(body, b::AT);
            let rotation = self.bodies.get(body, b::TURN);
            is_idle = is_idle | !(at.dot(at).below(1e12) & (rotation.dot(rotation) - 1.0).abs().below(0.1));
        }
        let has_speed = !is_fresh & dt.above(0.0);
        let rate = L::splat(1.0) / dt.max(L::splat(1e-4));
        for (index, body) in self.doll.bodies.iter().enumerate() {
            let bodies = &mut self.bodies;
            let at = carry.point(bodies.get(index, b::AT));
            let rotation = turn * bodies.get(index, b::TURN);
            let posed_turn = bodies.get(index, b::POSED_TURN);
            let posed = bodies.get(index, b::POSED_AT) + posed_turn.rotate(bodies.get(index, b::BONE) * L::splat(0.5));
            for (field, change, fastest) in
                [(b::VELOCITY, posed - at, 12.0), (b::SPIN, between(rotation, posed_turn), 20.0)]
            {
                let kept = V3::select(is_fresh, zero(), carry.vector(bodies.get(index, field)));
                bodies.set(
                    index,
                    field,
                    V3::select(is_idle & has_speed, at_most(change * rate, L::splat(fastest)), kept),
                );
            }
            bodies.set(index, b::AT, V3::select(is_idle, posed, at));
            bodies.set(index, b::TURN, Q::select(is_idle, posed_turn, rotation));
            bodies.set(index, b::INVERSE_INERTIA, L::splat(body.inverse_inertia) / (self.size * self.size));
        }
        for &body in self.doll.arms.as_flattened() {
            self.put_turn(is_idle, body, b::PLAN, self.bodies.get(body, b::POSED_LOCAL));
        }
        for &(foot, _) in &self.doll.feet {
            let footing = carry.point(self.bodies.get(foot, b::FOOTING));
            self.bodies.set(foot, b::FOOTING, V3::select(is_idle, self.bodies.get(foot, b::AT), footing));
        }
        is_idle
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn substep(&mut self, Substeps { h, rate, .. }: Substeps<L>) {
        let runs = self.runs;
        let one = L::splat(1.0);
        let lying = self.head.get(0, head::LYING);
        let age = self.head.get(0, head::AGE);
        let stagger = positive(self.head.get(0, head::STAGGER));
        let balance = one - ramp(age, stagger * 0.7, stagger * 1.2);
        // The longer it lies, the thicker the air, so that it comes to rest however it has landed.
        let kept = one / (one + h * (ramp(lying, L::splat(1.2), L::splat(3.5)) * 60.0 + 0.05));
        let fall = self.head.get(0, head::GRAVITY) * h;
        for body in 0..self.doll.bodies.len() {
            let at = self.bodies.get(body, b::AT);
            let turn = self.bodies.get(body, b::TURN);
            self.bodies.set(body, b::WAS_AT, at);
            self.bodies.set(body, b::WAS_TURN, turn);
            self.bodies.put(runs, body, b::AT, at + (self.bodies.get(body, b::VELOCITY) + fall) * (kept * h));
            self.put_turn(runs, body, b::TURN, nudged(turn, self.bodies.get(body, b::SPIN) * (kept * h)));
        }
        let has_reached = self.reach(h, ramp(age, L::splat(0.05), L::splat(0.5)));
        self.stand(h, balance);
        let tone = saturated(self.head.get(0, head::TONE)).mix(one, balance);
        self.flex(h, tone);
        self.part_pairs(h);
        let is_touching = self.meet_ground(h);
        self.join();

        // In the end it sets, since limbs that press on each other would creep for ever.
        let mut fastest = L::splat(0.0);
        let set = ramp(lying, L::splat(SETTING.0), L::splat(SETTING.1));
        for (index, body) in self.doll.bodies.iter().enumerate() {
            let was = self.bodies.get(index, b::WAS_TURN);
            let is_setting = runs & set.above(0.0);
            if any::<L>(is_setting) {
                let at = self.bodies.get(index, b::AT);
                let turn = self.bodies.get(index, b::TURN);
                self.bodies.put(is_setting, index, b::AT, at.mix(self.bodies.get(index, b::WAS_AT), set));
                self.put_turn(is_setting, index, b::TURN, nudged(turn, between(turn, was) * set));
            }
            let bodies = &mut self.bodies;
            let velocity = (bodies.get(index, b::AT) - bodies.get(index, b::WAS_AT)) * rate;
            let spin = between(was, bodies.get(index, b::TURN)) * rate;
            bodies.put(runs, index, b::VELOCITY, at_most(velocity, self.size * FASTEST.0));
            bodies.put(runs, index, b::SPIN, at_most(spin, L::splat(FASTEST.1)));
            let squared =
                velocity.dot(velocity) / (self.size * self.size) + spin.dot(spin) * (0.25 * body.length * body.length);
            fastest = fastest.max(squared);
        }
        self.damp(h, tone);
        let is_lying = is_touching & balance.below(0.01);
        let is_calm = balance.below(0.01) & fastest.below(SLEEP.0 * SLEEP.0);
        self.note(runs, head::AGE, (age + h).min(L::splat(600.0)));
        // Once it has landed, only a hand that is still on its way keeps it from rest.
        let haste = has_reached * L::from_mask(lying.above(0.8) & lying.below(SETTING.0 + 0.5)) * 1.5 + 1.0;
        self.note(runs & is_lying, head::LYING, (lying + h * haste).min(L::splat(600.0)));
        self.note(runs, head::CALM, L::select(is_calm, self.head.get(0, head::CALM) + h, L::splat(0.0)));
    }

    /// Builds the output in the lanes that have any, `ahead` seconds after the last substep.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn show(&mut self, is_shown: L::Mask, ahead: L) {
        for body in 0..self.doll.bodies.len() {
            self.bodies.set(body, b::SHOWN_AT, self.bodies.get(body, b::POSED_AT));
            self.bodies.set(body, b::SHOWN_TURN, self.bodies.get(body, b::POSED_TURN));
            self.bodies.set(body, b::SHOWN_LOCAL, self.bodies.get(body, b::POSED_LOCAL));
        }
        self.head.set(0, head::WOUND, zero());
        self.head.set(0, head::GAP, L::splat(0.0));
        if !any::<L>(is_shown) {
            return;
        }
        let presence = ramp(self.head.get(0, head::PRESENCE), L::splat(0.0), L::splat(1.0));
        for (index, body) in self.doll.bodies.iter().enumerate() {
            let bodies = &self.bodies;
            let turn = nudged(bodies.get(index, b::TURN), bodies.get(index, b::SPIN) * ahead);
            let weight = bodies.get(index, b::WEIGHT) * presence;
            let posed = bodies.get(index, b::POSED_LOCAL);
            let (at, turn, local) = if index == 0 {
                let centre = bodies.get(0, b::AT) + bodies.get(0, b::VELOCITY) * ahead;
                let at = centre - turn.rotate(bodies.get(0, b::BONE) * L::splat(0.5));
                let mount = bodies.get(0, b::MOUNT);
                let turn = bodies.get(0, b::POSED_TURN).slerp(turn, weight);
                (bodies.get(0, b::POSED_AT).mix(at, weight), turn, mount.conjugate() * turn)
            } else {
                let parent = body.parent;
                let mount = bodies.get(index, b::MOUNT);
                let above = nudged(bodies.get(parent, b::TURN), bodies.get(parent, b::SPIN) * ahead) * mount;
                let local = body.bounds.rotation(body.bounds.clamp(body.bounds.measure(above.conjugate() * turn)));
                let local = posed.slerp(local, weight);
                let above = bodies.get(parent, b::SHOWN_TURN);
                (
                    bodies.get(parent, b::SHOWN_AT) + above.rotate(bodies.get(index, b::ANCHOR)),
                    above * mount * local,
                    local,
                )
            };
            self.bodies.put(is_shown, index, b::SHOWN_AT, at);
            self.put_turn(is_shown, index, b::SHOWN_TURN, turn);
            self.put_turn(is_shown, index, b::SHOWN_LOCAL, local);
        }
        let lift = self.bodies.get(0, b::UP) * (self.shown_depth() * presence * self.bodies.get(0, b::WEIGHT));
        for body in 0..self.doll.bodies.len() {
            self.bodies.put(is_shown, body, b::SHOWN_AT, self.bodies.get(body, b::SHOWN_AT) + lift);
        }
        self.show_wound(is_shown);
    }
}
