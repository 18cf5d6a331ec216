//! One frame of the full-body solver: where it starts from, and what it leaves.

use kinerig_math::{Lane, Q, V3, mix64, phase};

use super::iteration::{RADIAN, Work};
use super::model::{LimitKind, constraint, header, joint};
use crate::ik::bounds::{tangents_of, turn};
use crate::ik::clamp_length;
use crate::spring::lag_fraction;

/// The seconds in which the body goes half of the way back to the pose, as far as the effectors let it.
const RETURN_HALF_LIFE: f32 = 0.1;
/// A goal that moves further than this in one frame, against the pose, has jumped.
const JUMP: f32 = 0.3;
const RESTARTS: f32 = 8.0;
/// A target that is further away pulls as one at this distance does.
const MAX_DISTANCE: f32 = 1e3;

impl<L: Lane> Work<'_, L> {
    #[inline(always)]
    pub fn solve_frame(&mut self) {
        let kept = -lag_fraction(self.header.get(0, header::DT), L::splat(RETURN_HALF_LIFE)) + 1.0;
        phase!(L, self.read_pose());
        let has_jumped = phase!(L, self.read_goals(kept)).above(JUMP);
        let is_fresh = has_jumped | self.header.get(0, header::HAS_STARTED).below(0.5);
        phase!(L, self.start_from_last_frame(L::select(is_fresh, L::splat(0.0), kept)));

        // Limits can trap the body short of a goal. Another start leads to quite another pose, so that is only tried when
        // the body jumps anyway. After restarts, a last round with no active lane measures the best pose.
        let mut is_active = is_fresh | !is_fresh;
        for attempt in 0.. {
            let is_met = phase!(L, self.iterate(is_active, attempt > 0));
            if L::all(!is_active) || (attempt == 0 && L::all(is_met | !is_fresh)) {
                break;
            }
            phase!(L, self.keep_as_best(if attempt == 0 { is_active } else { is_active & is_met }));
            is_active = is_active & is_fresh & !is_met & L::splat(attempt as f32).below(RESTARTS);
            if L::all(!is_active) {
                phase!(L, self.return_to_best());
            } else {
                phase!(L, self.start_within_limits(attempt));
            }
        }
        phase!(L, self.write_results());
    }

    /// Describes each joint against its parent, from their places in model space.
    #[inline(always)]
    fn read_pose(&mut self) {
        let joints = &mut self.joints;
        let unit = L::splat(1.0 / self.model.size);
        for (index, own) in self.model.joints.iter().enumerate() {
            let posed = match own.limit_kind {
                LimitKind::FromPose => V3::splat(V3::ZERO),
                _ => own.bounds.measure(joints.get(index, joint::LOCAL)),
            };
            let mut low = V3::splat(own.bounds.low);
            let mut high = V3::splat(own.bounds.high);
            if own.limit_kind == LimitKind::Widened {
                let most = V3::splat(V3::ONE * f32::MAX);
                low = low.clamp(-most, posed);
                high = high.clamp(posed, most);
            }
            let rotation = (joints.get(index, joint::POSED_ROTATION) * Q::splat(own.bounds.frame)).normalized();
            let to_parent =
                if index == 0 { Q::identity() } else { joints.get(own.parent, joint::ROTATION).conjugate() };
            let offset = joints.get(index, joint::POSED_POSITION) - joints.get(own.parent, joint::POSED_POSITION);
            joints.set(index, joint::OFFSET, to_parent.rotate(offset * unit));
            joints.set(index, joint::LOCAL_NEUTRAL, to_parent * rotation * turn(posed).conjugate());
            joints.set(index, joint::ROTATION, rotation);
            joints.set(index, joint::POSED, posed);
            joints.set(index, joint::LOW, low);
            joints.set(index, joint::HIGH, high);
        }
    }

    /// Gives the furthest that a goal has moved against the pose.
    #[inline(always)]
    fn read_goals(&mut self, kept: L) -> L {
        let constraints = &mut self.constraints;
        let unit = L::splat(1.0 / self.model.size);
        let zero = V3::splat(V3::ZERO);
        let mut largest_move = L::splat(0.0);
        for (index, own) in self.model.constraints.iter().enumerate() {
            let position = self.joints.get(own.joint, joint::POSED_POSITION);
            let wanted = if own.is_rotation {
                let posed = self.joints.get(own.joint, joint::POSED_ROTATION);
                (constraints.get(index, constraint::TARGET_ROTATION) * posed.conjugate()).expmap() * L::splat(RADIAN)
            } else {
                (constraints.get(index, constraint::TARGET_POSITION) - position) * unit
            };
            let wanted = V3::select(wanted.dot(wanted).is_finite(), clamp_length(wanted, L::splat(MAX_DISTANCE)), zero);
            let weight = constraints.get(index, constraint::WEIGHT);
            let is_on = (weight + f32::from(own.is_always_on)).above(0.0);
            let carried = constraints.get(index, constraint::CARRIED) * kept;
            let shift = V3::select(is_on, carried.mix(wanted, weight), zero);
            let moved = (shift - constraints.get(index, constraint::SHIFT)).length();
            largest_move = largest_move.max(moved * L::from_mask(is_on));
            constraints.set(index, constraint::IS_ON, L::from_mask(is_on));
            constraints.set(index, constraint::CARRIED, carried);
            constraints.set(index, constraint::SHIFT, shift);
            if own.is_rotation {
                let posed = self.joints.get(own.joint, joint::ROTATION);
                constraints.set(
                    index,
                    constraint::GOAL_ROTATION,
                    Q::from_expmap(shift * L::splat(1.0 / RADIAN)) * posed,
                );
            } else {
                let posed = (position - self.joints.get(0, joint::POSED_POSITION)) * unit;
                constraints.set(index, constraint::GOAL_POSITION, posed + shift);
            }
        }
        largest_move
    }

    /// Starts from the pose, with a share of the last frame's change to it.
    #[inline(always)]
    fn start_from_last_frame(&mut self, share: L) {
        self.header.set(0, header::SHIFT, self.header.get(0, header::SHIFT) * share);
        for index in 0..self.model.joints.len() {
            let tangents = self.joints.get(index, joint::POSED) + self.joints.get(index, joint::CHANGE) * share;
            self.joints.set(index, joint::TANGENTS, self.within_limits(index, tangents));
        }
    }

    /// Starts from the middle of every range first, and then from scattered places.
    #[inline(always)]
    fn start_within_limits(&mut self, attempt: usize) {
        self.header.set(0, header::SHIFT, V3::splat(V3::ZERO));
        for (index, own) in self.model.joints.iter().enumerate() {
            let bits = mix64((attempt * 65_536 + index) as u64).to_le_bytes();
            let fraction =
                |axis: usize| if attempt == 0 { 0.5 } else { 0.5 + 0.7 * (f32::from(bits[axis]) / 255.0 - 0.5) };
            let inside = V3::splat(own.bounds.inside(V3::new(fraction(0), fraction(1), fraction(2))));
            let posed = self.within_limits(index, self.joints.get(index, joint::POSED));
            let is_free = !own.moved.is_empty() && own.mobility != V3::ZERO;
            self.joints.set(index, joint::TANGENTS, if is_free { inside } else { posed });
        }
    }

    #[inline(always)]
    fn keep_as_best(&mut self, lanes: L::Mask) {
        self.header.set_masked(lanes, 0, header::BEST_SHIFT, self.header.get(0, header::SHIFT));
        for index in 0..self.model.joints.len() {
            self.joints.set_masked(lanes, index, joint::BEST, self.joints.get(index, joint::TANGENTS));
        }
    }

    #[inline(always)]
    fn return_to_best(&mut self) {
        self.header.set(0, header::SHIFT, self.header.get(0, header::BEST_SHIFT));
        for index in 0..self.model.joints.len() {
            self.joints.set(index, joint::TANGENTS, self.joints.get(index, joint::BEST));
        }
    }

    #[inline(always)]
    fn write_results(&mut self) {
        let model = self.model;
        for (index, own) in model.joints.iter().enumerate() {
            let frame = Q::splat(own.bounds.frame);
            let mut tangents = self.joints.get(index, joint::TANGENTS);
            if own.keeps_rotation {
                let wanted = self.joints.get(index, joint::POSED_ROTATION) * frame;
                let turn = self.joints.get(index, joint::NEUTRAL).conjugate() * wanted;
                tangents = self.within_limits(index, tangents_of(turn));
            }
            let posed = self.joints.get(index, joint::POSED);
            let change = frame * turn(posed).conjugate() * turn(tangents) * frame.conjugate();
            self.joints.set(index, joint::LOCAL, (self.joints.get(index, joint::LOCAL) * change).normalized());
            self.joints.set(index, joint::CHANGE, tangents - posed);
        }
        let mut gaps = [L::splat(0.0); 2];
        for (index, own) in model.constraints.iter().enumerate() {
            let gap = &mut gaps[usize::from(own.is_rotation)];
            *gap = gap.max(self.constraints.get(index, constraint::DISTANCE));
            let is_off = self.constraints.get(index, constraint::IS_ON).below(0.5);
            let carried = -self.constraints.get(index, constraint::ERROR);
            self.constraints.set_masked(is_off, index, constraint::CARRIED, carried);
            self.constraints.set_masked(is_off, index, constraint::SHIFT, carried);
        }
        let sine = (gaps[1] * (0.5 / RADIAN)).min(L::splat(1.0));
        self.header.set(0, header::GAP, gaps[0] * model.size);
        self.header.set(0, header::ANGLE_GAP, L::atan2(sine, (-sine * sine + 1.0).sqrt()) * 2.0);
        self.header.set(0, header::MODEL_SHIFT, self.header.get(0, header::SHIFT) * L::splat(model.size));
        self.header.set(0, header::HAS_STARTED, L::splat(1.0));
    }
}
