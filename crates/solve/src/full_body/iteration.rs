//! The iterations that bring the effectors to their goals.

use kinerig_math::{Lane, Q, V3, phase};

use super::linear_system::LinearSystem;
use super::model::{FullBody, constraint, header, joint};
use crate::ik::bounds::turn;
use crate::ik::clamp_length;
use crate::physics::table::{Table, Vector};

/// The length that a radian counts as.
pub(super) const RADIAN: f32 = 0.3;
/// The trunk's mobility starts at this share, and grows by this factor in each iteration.
const FIRST_TRUNK_SHARE: f32 = 0.002;
const TRUNK_GROWTH: f32 = 2.5;
/// The damping for each unit of error, which counts as no less and no more than these.
const DAMPING: f32 = 0.2;
const MIN_ERROR: f32 = 1e-4;
const MAX_ERROR: f32 = 0.5;
/// The largest step, and one that is too small to go on for. In radians, as all below.
const MAX_STEP: f32 = 0.7;
const SETTLED_STEP: f32 = 3e-4;
/// Within about this much of a limit a joint slows, so that the others take over gradually.
const TRUNK_CUSHION: f32 = 0.5;
const LIMB_CUSHION: f32 = 0.3;
/// A limit that is further off counts as this far.
const MAX_ROOM: f32 = 1.5;

const AXES: [Vector; 3] = [joint::ROLL_AXIS, joint::FIRST_AXIS, joint::SECOND_AXIS];

pub(super) struct Work<'a, L: Lane> {
    pub model: &'a FullBody,
    pub header: Table<'a, L, { header::ROWS }>,
    pub joints: Table<'a, L, { joint::ROWS }>,
    pub constraints: Table<'a, L, { constraint::ROWS }>,
    system: LinearSystem<'a, L>,
}

impl<'a, L: Lane> Work<'a, L> {
    #[inline(always)]
    pub fn new(model: &'a FullBody, mut rows: &'a mut [L::Row]) -> Self {
        Self {
            model,
            header: Table::take(&mut rows, 1),
            joints: Table::take(&mut rows, model.joints.len()),
            constraints: Table::take(&mut rows, model.constraints.len()),
            system: LinearSystem::new(rows, model.constraints.len()),
        }
    }

    /// Iterates the lanes that are active, and gives those in which every goal is met. The joints' places and the
    /// constraints' errors are up to date afterwards.
    #[inline(always)]
    pub fn iterate(&mut self, mut is_active: L::Mask, is_restart: bool) -> L::Mask {
        let model = self.model;
        for index in 0..model.constraints.len() {
            self.constraints.set(index, constraint::FORCE, V3::splat(V3::ZERO));
        }
        let mut trunk_share = if is_restart { 1.0 } else { FIRST_TRUNK_SHARE };
        let mut iteration = 0;
        loop {
            phase!(L, self.place_joints());
            let is_met = phase!(L, self.measure_errors()).le(L::splat(model.tolerance / model.size));
            is_active = is_active & !is_met;
            if iteration == model.iterations || L::all(!is_active) {
                return is_met;
            }
            phase!(L, self.find_axes());
            // The first round has no forces yet, from which to tell the joints that are pressed against a limit.
            for _ in 0..if iteration == 0 { 2 } else { 1 } {
                phase!(L, self.find_mobilities(trunk_share, is_restart));
                phase!(L, self.find_forces(trunk_share));
            }
            let largest_step = phase!(L, self.step(is_active, trunk_share));
            if trunk_share >= 1.0 {
                is_active = is_active & largest_step.above(SETTLED_STEP);
            }
            trunk_share = (trunk_share * TRUNK_GROWTH).min(1.0);
            iteration += 1;
        }
    }

    #[inline(always)]
    fn place_joints(&mut self) {
        let joints = &mut self.joints;
        for (index, own) in self.model.joints.iter().enumerate() {
            let mut neutral = joints.get(index, joint::LOCAL_NEUTRAL);
            let mut position = self.header.get(0, header::SHIFT);
            if index > 0 {
                let parent = joints.get(own.parent, joint::ROTATION);
                neutral = parent * neutral;
                position = joints.get(own.parent, joint::POSITION) + parent.rotate(joints.get(index, joint::OFFSET));
            }
            joints.set(index, joint::POSITION, position);
            joints.set(index, joint::NEUTRAL, neutral);
            joints.set(index, joint::ROTATION, neutral * turn(joints.get(index, joint::TANGENTS)));
        }
    }

    /// Gives the largest error of the constraints that are on.
    #[inline(always)]
    fn measure_errors(&mut self) -> L {
        let constraints = &mut self.constraints;
        let mut largest = L::splat(0.0);
        for (index, own) in self.model.constraints.iter().enumerate() {
            let error = if own.is_rotation {
                let rotation = self.joints.get(own.joint, joint::ROTATION);
                let missing: Q<L> = constraints.get(index, constraint::GOAL_ROTATION) * rotation.conjugate();
                missing.with_positive_w().vector() * L::splat(2.0 * RADIAN)
            } else {
                constraints.get(index, constraint::GOAL_POSITION) - self.joints.get(own.joint, joint::POSITION)
            };
            let distance = error.length() * constraints.get(index, constraint::IS_ON);
            constraints.set(index, constraint::ERROR, error);
            constraints.set(index, constraint::DISTANCE, distance);
            largest = largest.max(distance);
        }
        largest
    }

    #[inline(always)]
    fn find_axes(&mut self) {
        let joints = &mut self.joints;
        for (index, own) in self.model.joints.iter().enumerate().filter(|(_, own)| !own.moved.is_empty()) {
            let tangents = joints.get(index, joint::TANGENTS);
            let rotation = joints.get(index, joint::ROTATION);
            let neutral = joints.get(index, joint::NEUTRAL);
            let [_, first, second] = own.bounds.directions(tangents);
            let bend = V3 { x: L::splat(0.0), ..tangents };
            let rate = L::splat(2.0) / (bend.dot(bend) + 1.0);
            joints.set(index, joint::ROLL_AXIS, rotation.rotate(V3::splat(V3::axis(0))));
            joints.set(index, joint::FIRST_AXIS, neutral.rotate((first + bend.cross(first)) * rate));
            joints.set(index, joint::SECOND_AXIS, neutral.rotate((second + bend.cross(second)) * rate));

            // Bending a straight limb does not shorten it at first. It does if the joint stands out, as when it is bent.
            let mut pivot = joints.get(index, joint::POSITION);
            if let Some(preferred) = own.preferred {
                let V3 { y, z, .. } = preferred.direction;
                let lacking = (-tangents.dot(V3::splat(preferred.direction)) + preferred.tangent).max(L::splat(0.0));
                let lever = preferred.handedness / (1.0 + preferred.tangent * preferred.tangent);
                let outwards = rotation.rotate(V3::splat(V3::new(0.0, -z, y) * lever));
                pivot = pivot + outwards * (lacking * joints.get(index, joint::OFFSET).length());
            }
            joints.set(index, joint::PIVOT, pivot);
        }
    }

    /// The forces' torque about each of a joint's axes, and how hard they pull away from it.
    #[inline(always)]
    fn load(&self, index: usize) -> (V3<L>, L) {
        let pivot = self.joints.get(index, joint::PIVOT);
        let mut torque = V3::splat(V3::ZERO);
        let mut tension = L::splat(0.0);
        for moved in self.model.joints[index].moved.clone() {
            let own = &self.model.constraints[moved];
            let force = self.constraints.get(moved, constraint::FORCE);
            if own.is_rotation {
                torque = torque + force * L::splat(RADIAN);
            } else {
                let arm = self.joints.get(own.joint, joint::POSITION) - pivot;
                torque = torque + arm.cross(force);
                tension = tension + arm.dot(force);
            }
        }
        let roll = self.joints.get(index, joint::ROLL_AXIS).dot(torque);
        let first = self.joints.get(index, joint::FIRST_AXIS).dot(torque);
        let second = self.joints.get(index, joint::SECOND_AXIS).dot(torque);
        (V3::new(roll, first, second), tension.max(L::splat(0.0)))
    }

    /// The radians that a joint is free to turn backwards and forwards in one step.
    #[inline(always)]
    fn free_angles(&self, index: usize) -> [V3<L>; 2] {
        let tangents = self.joints.get(index, joint::TANGENTS);
        let limits = [self.joints.get(index, joint::LOW), self.joints.get(index, joint::HIGH)];
        self.model.joints[index].bounds.free_angles(tangents, limits)
    }

    /// A joint is stiffer as the last forces take it near to a limit. It also is while they pull its chain taut, as a
    /// string is, or it would swing about the line of a pull that it cannot meet. A restart that does so is dropped anyway.
    #[inline(always)]
    fn find_mobilities(&mut self, trunk_share: f32, is_restart: bool) {
        for (index, own) in self.model.joints.iter().enumerate().filter(|(_, own)| !own.moved.is_empty()) {
            let (torque, tension) = self.load(index);
            let mut mobility = V3::<L>::splat(own.mobility * if own.is_trunk { trunk_share } else { 1.0 }).to_array();
            for free in &mut mobility {
                *free = *free / (*free * tension * f32::from(!is_restart) + 1.0);
            }
            let [back, forth] = self.free_angles(index);
            let back = back.to_array();
            let forth = forth.to_array();
            let torque = torque.to_array();
            let cushion = if own.is_trunk { TRUNK_CUSHION } else { LIMB_CUSHION };
            for axis in 0..3 {
                let room = L::select(torque[axis].below(0.0), -back[axis], forth[axis]).min(L::splat(MAX_ROOM));
                let wanted = (mobility[axis] * torque[axis]).abs();
                let share = room / (room * room + wanted * wanted + cushion * cushion + 1e-12).sqrt();
                mobility[axis] = mobility[axis] * L::select(wanted.above(0.0), share, L::splat(1.0));
            }
            self.joints.set(index, joint::MOBILITY, V3::from_array(mobility));
        }
    }

    #[inline(always)]
    fn find_forces(&mut self, trunk_share: f32) {
        let model = self.model;
        self.system.clear();
        for (index, own) in model.joints.iter().enumerate().filter(|(_, own)| !own.moved.is_empty()) {
            let pivot = self.joints.get(index, joint::PIVOT);
            let mobility = self.joints.get(index, joint::MOBILITY).to_array();
            for (axis, mobility) in AXES.into_iter().zip(mobility) {
                let axis = self.joints.get(index, axis);
                for moved in own.moved.clone() {
                    let effect = match &model.constraints[moved] {
                        moved if moved.is_rotation => axis * L::splat(RADIAN),
                        moved => axis.cross(self.joints.get(moved.joint, joint::POSITION) - pivot),
                    };
                    self.system.set_column(moved, effect);
                }
                self.system.add_column(own.moved.start, own.moved.end, mobility);
            }
        }
        for (index, own) in model.constraints.iter().enumerate() {
            for other in (0..=index).filter(|&other| !own.is_rotation && !model.constraints[other].is_rotation) {
                self.system.add_identity(index, other, L::splat(model.root_mobility * trunk_share));
            }
            // Damping in proportion to the error bounds the force. So a goal that can be met is met exactly, however far
            // a weaker one is out of reach.
            let is_on = self.constraints.get(index, constraint::IS_ON);
            let distance = self.constraints.get(index, constraint::DISTANCE).min(L::splat(MAX_ERROR));
            let damping = (distance + MIN_ERROR) * (DAMPING / own.strength);
            self.system.add_identity(index, index, L::select(is_on.above(0.0), damping, L::splat(1e12)));
            let error = clamp_length(self.constraints.get(index, constraint::ERROR), distance);
            self.system.set_right_side(index, error);
        }
        self.system.solve();
        for index in 0..model.constraints.len() {
            self.constraints.set(index, constraint::FORCE, self.system.solution(index));
        }
    }

    /// Moves the joints as the forces do, and gives the largest turn.
    #[inline(always)]
    fn step(&mut self, is_active: L::Mask, trunk_share: f32) -> L {
        let model = self.model;
        let mut shift = V3::splat(V3::ZERO);
        for index in (0..model.constraints.len()).filter(|&index| !model.constraints[index].is_rotation) {
            shift =
                shift + self.constraints.get(index, constraint::FORCE) * L::splat(model.root_mobility * trunk_share);
        }
        self.header.set_masked(is_active, 0, header::SHIFT, self.header.get(0, header::SHIFT) + shift);
        let mut largest = shift.dot(shift);
        for (index, own) in model.joints.iter().enumerate().filter(|(_, own)| !own.moved.is_empty()) {
            let [back, forth] = self.free_angles(index);
            let most = V3::splat(V3::ONE * MAX_STEP);
            let step = self.load(index).0.times(self.joints.get(index, joint::MOBILITY));
            let step = step.clamp(back, forth).clamp(-most, most);
            let tangents = self.joints.get(index, joint::TANGENTS);
            let [roll, first, second] = own.bounds.directions(tangents);
            let moved = tangents + roll * step.x + first * step.y + second * step.z;
            self.joints.set_masked(is_active, index, joint::TANGENTS, self.within_limits(index, moved));
            largest = largest.max(step.dot(step));
        }
        largest.sqrt()
    }

    #[inline(always)]
    pub fn within_limits(&self, index: usize, tangents: V3<L>) -> V3<L> {
        let bounds = &self.model.joints[index].bounds;
        bounds.within_cone(tangents.clamp(self.joints.get(index, joint::LOW), self.joints.get(index, joint::HIGH)))
    }
}
