//! A powered ragdoll: rigid bodies by XPBD in small steps (Müller et al. 2020).
//!
//! Each body has the same inertia about every axis, which is stable for thin limbs and needs no tensors. The output is
//! built again from clamped local rotations, so its limits and lengths hold exactly, whatever error the solver leaves.

mod colliders;
mod joints;
mod origin;
pub mod rows;
mod stance;
mod wound;

use kinerig_math::{Affine, Lane, Lane8, Q, Row, V3, phase};

use super::collider::{self, Collider};
use super::substeps::{Substeps, horizontal_max};
use super::table::{Table, select_no_masked_store};
use super::{Solver, any, non_negative, origin_near, saturate, zero};
use crate::ik::bounds::Bounds;
use crate::ik::{clamp_length, ramp};
use rows::{body as b, extremity, head};

/// The time in which the ragdoll takes over from the animation, in seconds.
const BLEND_IN_TIME: f32 = 0.08;
/// The ragdoll sleeps once no body has exceeded this speed, in metres a second, for this many seconds.
const SLEEP_THRESHOLD: (f32, f32) = (0.02, 0.25);
/// The times on the ground, in seconds, between which the ragdoll's motion fades to nothing.
const FREEZE_TIMES: (f32, f32) = (3.0, 5.0);
/// The maximum linear and angular speed of a body, in metres and radians a second.
const MAX_SPEEDS: (f32, f32) = (60.0, 50.0);

/// A rigid capsule. Its lengths are at the rest pose's scale.
#[derive(Clone, Copy, Debug)]
pub struct Body {
    /// The index of the parent body, which comes earlier. The first body is its own parent.
    pub parent: usize,
    pub bounds: Bounds,
    pub radius: f32,
    /// The radii of the spheres at the body's two ends that collide with the ground.
    pub ground_radii: [f32; 2],
    pub length: f32,
    pub inverse_mass: f32,
    pub inverse_inertia: f32,
    /// The moment of inertia of this body and all its descendants about its joint.
    pub subtree_inertia: f32,
}

#[derive(Default)]
pub struct Ragdoll {
    pub bodies: Vec<Body>,
    /// Further spheres that collide with the ground, such as fingers and toes: the body of each, and its radius.
    pub extremities: Vec<(usize, f32)>,
    /// The pairs of bodies that collide with each other.
    pub pairs: Vec<[usize; 2]>,
    /// Each foot, with the height of its centre at rest.
    pub feet: Vec<(usize, f32)>,
    /// The upper arm, forearm and hand of each arm.
    pub arms: Vec<[usize; 3]>,
    /// The body at the top of the trunk, if it has feet to stand on.
    pub top: Option<usize>,
    pub colliders: Vec<Collider>,
}

struct Simulation<'a, L: Lane> {
    ragdoll: &'a Ragdoll,
    head: Table<'a, L, { head::ROWS }>,
    bodies: Table<'a, L, { b::ROWS }>,
    extremities: Table<'a, L, { extremity::ROWS }>,
    colliders: Table<'a, L, { collider::rows::ROWS }>,
    scale: L,
    /// The lanes that take the current substep. The state of the other lanes does not change.
    active_lanes: L::Mask,
}

impl Ragdoll {
    pub fn body_row(&self, index: usize) -> usize {
        head::ROWS + index * b::ROWS
    }

    pub fn extremity_row(&self, index: usize) -> usize {
        self.body_row(self.bodies.len()) + index * extremity::ROWS
    }

    pub fn collider_row(&self, index: usize) -> usize {
        self.extremity_row(self.extremities.len()) + index * collider::rows::ROWS
    }
}

impl Solver for Ragdoll {
    fn rows(&self) -> usize {
        self.collider_row(self.colliders.len())
    }

    #[inline(always)]
    fn solve<L: Lane8>(&self, mut rows: &mut [Row]) {
        let head = Table::<L, _>::take(&mut rows, 1);
        let bodies = Table::take(&mut rows, self.bodies.len());
        let extremities = Table::take(&mut rows, self.extremities.len());
        let colliders = Table::take(&mut rows, self.colliders.len());
        let scale = head.get(0, head::SCALE);
        Simulation::<L> {
            ragdoll: self,
            head,
            bodies,
            extremities,
            colliders,
            scale,
            active_lanes: super::no_lanes::<L>(),
        }
        .simulate_frame();
    }
}

/// A rotation turned further by a small rotation vector.
#[inline(always)]
fn add_rotation<L: Lane>(rotation: Q<L>, rotation_vector: V3<L>) -> Q<L> {
    let sum = rotation.plus(Q::new(rotation_vector * L::splat(0.5), L::splat(0.0)) * rotation);
    sum.scaled(L::splat(1.0) / sum.dot(sum).sqrt())
}

/// The small rotation vector from one rotation to another.
#[inline(always)]
fn rotation_between<L: Lane>(from: Q<L>, to: Q<L>) -> V3<L> {
    let change = to * from.conjugate();
    change.vector() * L::splat(2.0).times_sign_of(change.w)
}

impl<L: Lane> Simulation<'_, L> {
    #[inline(always)]
    fn set_head_masked(&mut self, mask: L::Mask, field: super::table::Scalar, value: L) {
        self.head.set(0, field, select_no_masked_store(mask, value, self.head.get(0, field)));
    }

    #[inline(always)]
    fn set_rotation_masked(&mut self, mask: L::Mask, body: usize, field: super::table::Vector4, rotation: Q<L>) {
        let Q { x, y, z, w } = self.bodies.get(body, field);
        let x = select_no_masked_store(mask, rotation.x, x);
        let y = select_no_masked_store(mask, rotation.y, y);
        self.bodies.set(
            body,
            field,
            Q { x, y, z: select_no_masked_store(mask, rotation.z, z), w: select_no_masked_store(mask, rotation.w, w) },
        );
    }

    /// The vector from a body's centre to its far end.
    #[inline(always)]
    fn half_bone(&self, body: usize) -> V3<L> {
        self.bodies.get(body, b::ROTATION).rotate(self.bodies.get(body, b::BONE) * L::splat(0.5))
    }

    #[inline(always)]
    fn simulate_frame(&mut self) {
        let none = L::splat(0.0);
        let one = L::splat(1.0);
        let dt = self.head.get(0, head::DT);
        let origin = origin_near(self.bodies.get(0, b::POSED_POSITION));
        let is_far = any::<L>(origin.dot(origin).above(0.0));
        if is_far {
            phase!(L, self.move_to_origin(origin));
        }
        let is_idle = phase!(L, self.load_state(dt));
        phase!(L, self.load_colliders(is_idle));
        let is_hit = self.head.get(0, head::IS_HIT).above(0.0);
        let was_down = !is_idle & self.head.get(0, head::IS_DOWN).above(0.0);
        let is_down = is_hit | was_down & !self.head.get(0, head::RECOVERS).above(0.0);
        self.head.set(0, head::IS_DOWN, L::from_mask(is_down));
        for field in [head::BLEND_WEIGHT, head::SUBSTEP_REMAINDER, head::AGE, head::HOLDING_ARM] {
            self.set_head_masked(is_idle, field, none);
        }
        self.set_head_masked(is_idle | is_hit, head::GROUND_TIME, none);
        self.set_head_masked(is_idle | is_hit, head::SLEEP_TIMER, none);
        if any::<L>(is_hit) {
            phase!(L, self.apply_hit(is_hit));
        }
        let fading = -dt / self.head.get(0, head::RECOVERY).max(L::splat(1e-6));
        let blend_weight =
            self.head.get(0, head::BLEND_WEIGHT) + L::select(is_down, dt * (1.0 / BLEND_IN_TIME), fading);
        self.head.set(0, head::BLEND_WEIGHT, saturate(blend_weight));

        let substeps = Substeps::new(self.head.get(0, head::SUBSTEP_REMAINDER), dt, self.head.get(0, head::RATE));
        let mut index = none;
        for _ in 0..horizontal_max(L::select(is_down, substeps.whole_steps, none)) {
            self.active_lanes =
                is_down & index.lt(substeps.whole_steps) & self.head.get(0, head::SLEEP_TIMER).below(SLEEP_THRESHOLD.1);
            if !any::<L>(self.active_lanes) {
                break;
            }
            self.substep(substeps, [index / substeps.whole_steps, (index + one) / substeps.whole_steps]);
            index = index + one;
        }
        let is_settled = is_down & !self.head.get(0, head::SLEEP_TIMER).below(SLEEP_THRESHOLD.1);
        self.set_head_masked(
            is_down & dt.above(0.0),
            head::SUBSTEP_REMAINDER,
            L::select(is_settled, none, substeps.remainder),
        );
        self.head.set(0, head::IS_SETTLED, L::from_mask(is_settled));
        phase!(
            L,
            self.write_output(
                is_down | self.head.get(0, head::BLEND_WEIGHT).above(0.0),
                self.head.get(0, head::SUBSTEP_REMAINDER) * substeps.h,
            )
        );
        if is_far {
            phase!(L, self.move_back(origin));
        }
        self.store_colliders();
    }

    /// Transforms the stored bodies into this frame's model space. Returns the idle lanes, which follow the pose until
    /// they are hit.
    #[inline(always)]
    fn load_state(&mut self, dt: L) -> L::Mask {
        let root_rotation = self.head.get(0, head::ROOT_DELTA_ROTATION);
        let is_fresh = self.head.get(0, head::IS_FRESH).above(0.0);
        let root_delta = Affine::rigid(self.head.get(0, head::ROOT_DELTA_TRANSLATION), root_rotation);
        let mut is_idle =
            is_fresh | !(self.head.get(0, head::IS_DOWN) + self.head.get(0, head::BLEND_WEIGHT)).above(0.0);
        for body in 0..self.ragdoll.bodies.len() {
            let position = self.bodies.get(body, b::POSITION);
            let rotation = self.bodies.get(body, b::ROTATION);
            is_idle = is_idle | !(position.dot(position).below(1e12) & (rotation.dot(rotation) - 1.0).abs().below(0.1));
        }
        let has_speed = !is_fresh & dt.above(0.0);
        let rate = L::splat(1.0) / dt.max(L::splat(1e-4));
        for (index, body) in self.ragdoll.bodies.iter().enumerate() {
            let bodies = &mut self.bodies;
            let position = root_delta.point(bodies.get(index, b::POSITION));
            let rotation = root_rotation * bodies.get(index, b::ROTATION);
            let posed_rotation = bodies.get(index, b::POSED_ROTATION);
            let posed = bodies.get(index, b::POSED_POSITION)
                + posed_rotation.rotate(bodies.get(index, b::BONE) * L::splat(0.5));
            for (field, change, max_speed) in [
                (b::VELOCITY, posed - position, 12.0),
                (b::ANGULAR_VELOCITY, rotation_between(rotation, posed_rotation), 20.0),
            ] {
                let stored = V3::select(is_fresh, zero(), root_delta.vector(bodies.get(index, field)));
                bodies.set(
                    index,
                    field,
                    V3::select(is_idle & has_speed, clamp_length(change * rate, L::splat(max_speed)), stored),
                );
            }
            bodies.set(index, b::POSITION, V3::select(is_idle, posed, position));
            bodies.set(index, b::ROTATION, Q::select(is_idle, posed_rotation, rotation));
            bodies.set(index, b::INVERSE_INERTIA, L::splat(body.inverse_inertia) / (self.scale * self.scale));
        }
        for &body in self.ragdoll.arms.as_flattened() {
            self.set_rotation_masked(is_idle, body, b::REACH_ROTATION, self.bodies.get(body, b::POSED_LOCAL));
        }
        for &(foot, _) in &self.ragdoll.feet {
            let foot_target = root_delta.point(self.bodies.get(foot, b::FOOT_TARGET));
            self.bodies.set(foot, b::FOOT_TARGET, V3::select(is_idle, self.bodies.get(foot, b::POSITION), foot_target));
        }
        is_idle
    }

    /// `shares` are those of the frame at which it starts and ends.
    #[inline(always)]
    fn substep(&mut self, Substeps { h, rate, .. }: Substeps<L>, shares: [L; 2]) {
        let active_lanes = self.active_lanes;
        let one = L::splat(1.0);
        let ground_time = self.head.get(0, head::GROUND_TIME);
        let age = self.head.get(0, head::AGE);
        let stagger = non_negative(self.head.get(0, head::STAGGER));
        let balance = one - ramp(age, stagger * 0.7, stagger * 1.2);
        // Drag grows with the time on the ground, so that the ragdoll comes to rest however it has landed.
        let propped = phase!(L, self.topple(h, ground_time));
        let drag = ramp(ground_time, L::splat(1.2), L::splat(3.5)) * (one - propped) * 60.0;
        let drag_factor = one / (one + h * (drag + 0.05));
        let gravity_step = self.head.get(0, head::GRAVITY) * h;
        for body in 0..self.ragdoll.bodies.len() {
            let position = self.bodies.get(body, b::POSITION);
            let rotation = self.bodies.get(body, b::ROTATION);
            self.bodies.set(body, b::PREVIOUS_POSITION, position);
            self.bodies.set(body, b::PREVIOUS_ROTATION, rotation);
            self.bodies.set_masked(
                active_lanes,
                body,
                b::POSITION,
                position + (self.bodies.get(body, b::VELOCITY) + gravity_step) * (drag_factor * h),
            );
            self.set_rotation_masked(
                active_lanes,
                body,
                b::ROTATION,
                add_rotation(rotation, self.bodies.get(body, b::ANGULAR_VELOCITY) * (drag_factor * h)),
            );
        }
        let reach_progress = phase!(L, self.reach_for_wound(h, ramp(age, L::splat(0.05), L::splat(0.5))));
        phase!(L, self.solve_balance(h, balance));
        let tone = saturate(self.head.get(0, head::TONE)).mix(one, balance);
        phase!(L, self.solve_muscles_and_limits(h, tone));
        phase!(L, self.solve_self_collisions(h));
        let mut is_touching = phase!(L, self.solve_ground_contacts(h));
        phase!(L, self.solve_joint_positions());
        // Last, so that no joint drags a body into a thin wall.
        if !self.ragdoll.colliders.is_empty() {
            is_touching = is_touching | phase!(L, self.solve_collider_contacts(h, shares));
        }

        // Finally the bodies are frozen, since limbs that press on each other would creep for ever.
        let mut max_speed_squared = L::splat(0.0);
        let freeze_weight = ramp(ground_time, L::splat(FREEZE_TIMES.0), L::splat(FREEZE_TIMES.1));
        for (index, body) in self.ragdoll.bodies.iter().enumerate() {
            let previous_rotation = self.bodies.get(index, b::PREVIOUS_ROTATION);
            let is_freezing = active_lanes & freeze_weight.above(0.0);
            if any::<L>(is_freezing) {
                let position = self.bodies.get(index, b::POSITION);
                let rotation = self.bodies.get(index, b::ROTATION);
                self.bodies.set_masked(
                    is_freezing,
                    index,
                    b::POSITION,
                    position.mix(self.bodies.get(index, b::PREVIOUS_POSITION), freeze_weight),
                );
                self.set_rotation_masked(
                    is_freezing,
                    index,
                    b::ROTATION,
                    add_rotation(rotation, rotation_between(rotation, previous_rotation) * freeze_weight),
                );
            }
            let bodies = &mut self.bodies;
            let velocity = (bodies.get(index, b::POSITION) - bodies.get(index, b::PREVIOUS_POSITION)) * rate;
            let angular_velocity = rotation_between(previous_rotation, bodies.get(index, b::ROTATION)) * rate;
            bodies.set_masked(active_lanes, index, b::VELOCITY, clamp_length(velocity, self.scale * MAX_SPEEDS.0));
            bodies.set_masked(
                active_lanes,
                index,
                b::ANGULAR_VELOCITY,
                clamp_length(angular_velocity, L::splat(MAX_SPEEDS.1)),
            );
            let speed_squared = velocity.dot(velocity) / (self.scale * self.scale)
                + angular_velocity.dot(angular_velocity) * (0.25 * body.length * body.length);
            max_speed_squared = max_speed_squared.max(speed_squared);
        }
        phase!(L, self.damp_joints(h, tone));
        let is_lying = is_touching & balance.below(0.01);
        let is_still = (balance + propped).below(0.01) & max_speed_squared.below(SLEEP_THRESHOLD.0 * SLEEP_THRESHOLD.0);
        self.set_head_masked(active_lanes, head::AGE, (age + h).min(L::splat(600.0)));
        // After landing, the time on the ground runs faster unless it is still toppling, or a hand is on its way to the wound.
        let has_landed = ground_time.above(0.8) & ground_time.below(FREEZE_TIMES.0 + 0.5);
        let ground_time_rate = reach_progress * (one - propped) * L::from_mask(has_landed) * 1.5 + 1.0;
        self.set_head_masked(
            active_lanes & is_lying,
            head::GROUND_TIME,
            (ground_time + h * ground_time_rate).min(L::splat(600.0)),
        );
        // A body that has only just landed may be at the turn of a swing, so it must be still for longer.
        let still_time = L::select(ground_time.below(FREEZE_TIMES.0), h * 0.4, h);
        self.set_head_masked(
            active_lanes,
            head::SLEEP_TIMER,
            L::select(is_still, self.head.get(0, head::SLEEP_TIMER) + still_time, L::splat(0.0)),
        );
    }

    /// Builds the output pose in the lanes of `has_output`, extrapolated `ahead` seconds past the last substep. The
    /// other lanes get the animated pose.
    #[inline(always)]
    fn write_output(&mut self, has_output: L::Mask, ahead: L) {
        for body in 0..self.ragdoll.bodies.len() {
            self.bodies.set(body, b::OUTPUT_POSITION, self.bodies.get(body, b::POSED_POSITION));
            self.bodies.set(body, b::OUTPUT_ROTATION, self.bodies.get(body, b::POSED_ROTATION));
            self.bodies.set(body, b::OUTPUT_LOCAL, self.bodies.get(body, b::POSED_LOCAL));
        }
        self.head.set(0, head::WOUND, zero());
        self.head.set(0, head::PALM_DISTANCE, L::splat(0.0));
        if !any::<L>(has_output) {
            return;
        }
        let blend_weight = ramp(self.head.get(0, head::BLEND_WEIGHT), L::splat(0.0), L::splat(1.0));
        for (index, body) in self.ragdoll.bodies.iter().enumerate() {
            let bodies = &self.bodies;
            let rotation = add_rotation(bodies.get(index, b::ROTATION), bodies.get(index, b::ANGULAR_VELOCITY) * ahead);
            let weight = bodies.get(index, b::WEIGHT) * blend_weight;
            let posed = bodies.get(index, b::POSED_LOCAL);
            let (position, rotation, local) = if index == 0 {
                let centre = bodies.get(0, b::POSITION) + bodies.get(0, b::VELOCITY) * ahead;
                let position = centre - rotation.rotate(bodies.get(0, b::BONE) * L::splat(0.5));
                let mount = bodies.get(0, b::JOINT_FRAME);
                let rotation = bodies.get(0, b::POSED_ROTATION).slerp(rotation, weight);
                (bodies.get(0, b::POSED_POSITION).mix(position, weight), rotation, mount.conjugate() * rotation)
            } else {
                let parent = body.parent;
                let mount = bodies.get(index, b::JOINT_FRAME);
                let parent_rotation =
                    add_rotation(bodies.get(parent, b::ROTATION), bodies.get(parent, b::ANGULAR_VELOCITY) * ahead)
                        * mount;
                let local = body
                    .bounds
                    .rotation(body.bounds.clamp(body.bounds.measure(parent_rotation.conjugate() * rotation)));
                let local = posed.slerp(local, weight);
                let parent_rotation = bodies.get(parent, b::OUTPUT_ROTATION);
                (
                    bodies.get(parent, b::OUTPUT_POSITION) + parent_rotation.rotate(bodies.get(index, b::ANCHOR)),
                    parent_rotation * mount * local,
                    local,
                )
            };
            self.bodies.set_masked(has_output, index, b::OUTPUT_POSITION, position);
            self.set_rotation_masked(has_output, index, b::OUTPUT_ROTATION, rotation);
            self.set_rotation_masked(has_output, index, b::OUTPUT_LOCAL, local);
        }
        let lift = self.bodies.get(0, b::GROUND_NORMAL)
            * (self.output_penetration() * blend_weight * self.bodies.get(0, b::WEIGHT));
        for body in 0..self.ragdoll.bodies.len() {
            self.bodies.set_masked(
                has_output,
                body,
                b::OUTPUT_POSITION,
                self.bodies.get(body, b::OUTPUT_POSITION) + lift,
            );
        }
        if !self.ragdoll.colliders.is_empty() {
            phase!(L, self.move_output_out_of_colliders(has_output, blend_weight * self.bodies.get(0, b::WEIGHT)));
        }
        self.write_wound_output(has_output);
    }
}
