//! The colliders' motion through a frame.

use kinerig_math::{Affine, Lane8, V3};

use super::Simulation;
use super::broad_phase::SWEEP_STEP;
use super::rows::collider::{self as c, Fields};
use super::rows::head;
use crate::physics::no_lanes;
use crate::physics::shape::{Shape, ShapeType};

impl<L: Lane8> Simulation<'_, L> {
    #[inline(always)]
    pub(super) fn shape(&self, index: usize, fields: Fields) -> Shape<L> {
        Shape {
            origin: self.shapes.get(index, fields.origin),
            axis: self.shapes.get(index, fields.axis),
            size: self.shapes.get(index, fields.size).vector(),
            rotation: self.shapes.get(index, fields.rotation),
        }
    }

    #[inline(always)]
    fn set_shape(&mut self, index: usize, fields: Fields, shape: Shape<L>) {
        fields.set_shape(self.shapes.record(index), shape);
    }

    /// Transforms the stored colliders into this frame's model space. A collider that was disabled appears at its
    /// current place, without sweeping there.
    #[inline(always)]
    pub(super) fn load_collider_state(&mut self, root_delta: Affine<L>, is_fresh: L::Mask) {
        let starts_in_rest_pose = self.strands.starts_in_rest_pose();
        for index in 0..self.strands.colliders.len() {
            let stored @ Shape { origin, axis, size, .. } = self.shape(index, c::LAST);
            let last = stored.moved(root_delta, self.head.get(0, head::ROOT_DELTA_ROTATION));
            let is_sane = (origin.dot(origin) + axis.dot(axis) + size.dot(size)).below(1e12);
            let was_on = !is_fresh & is_sane & self.shapes.get(index, c::LAST.size).w.above(0.0);
            let mut first = self.shape(index, c::FRAME);
            if starts_in_rest_pose {
                first.origin = V3::select(is_fresh, self.shapes.get(index, c::REST_ORIGIN), first.origin);
                first.axis = V3::select(is_fresh, self.shapes.get(index, c::REST_AXIS), first.axis);
            }
            self.set_shape(index, c::LAST, Shape::select(was_on, last, first));
        }
    }

    #[inline(always)]
    pub(super) fn have_colliders_moved(&self) -> L::Mask {
        let mut has_moved = no_lanes::<L>();
        for index in 0..self.strands.colliders.len() {
            let a = self.shape(index, c::LAST);
            let b = self.shape(index, c::FRAME);
            let turn = a.rotation.vector() - b.rotation.vector();
            for gap in [a.origin - b.origin, a.axis - b.axis, a.size - b.size, turn] {
                has_moved = has_moved | gap.dot(gap).above(0.0);
            }
        }
        has_moved
    }

    #[inline(always)]
    pub(super) fn interpolate_colliders(&mut self, fraction: L, is_last: bool, root_displacement: V3<L>) {
        let mut max_excess = L::splat(f32::MIN);
        for (index, collider) in self.strands.colliders.iter().enumerate() {
            let last = self.shape(index, c::LAST);
            let goal = self.shape(index, c::FRAME);
            let mut now = match (is_last, collider.kind.has_axis()) {
                (true, _) => goal,
                (false, true) => Shape { rotation: goal.rotation, ..last.mix(goal, fraction) },
                (false, false) => last.mix(goal, fraction),
            };
            let shift = now.origin - last.origin - root_displacement;
            let bounding_radius = now.bounding_radius(collider.kind);
            let far_shift = shift + now.axis - last.axis;
            let mut travel = shift.dot(shift).max(far_shift.dot(far_shift)).sqrt();
            if collider.kind.shape_type == ShapeType::Box {
                travel = travel + (now.rotation * last.rotation.conjugate()).vector().length() * bounding_radius * 2.0;
            } else if collider.kind.shape_type == ShapeType::Plane {
                now.axis = now.axis.normalized_or(goal.axis);
            }
            self.set_shape(index, c::NOW, now);
            let is_on = self.shapes.get(index, c::FRAME.size).w.above(0.0);
            let radius = if collider.kind.is_boundary() { L::splat(f32::INFINITY) } else { bounding_radius };
            let radius = L::select(is_on, radius, L::splat(f32::NAN));
            let length_squared = now.axis.dot(now.axis).max(L::splat(1e-12));
            self.shapes.set(index, c::BOUNDING_RADIUS, radius);
            self.shapes.set(index, c::TRAVEL, travel);
            let sweep_step = now.min_half_thickness(collider.kind) * SWEEP_STEP;
            self.shapes.set(index, c::SWEEP_STEP, sweep_step);
            if !collider.kind.is_boundary() {
                max_excess = (travel * 1.01 - sweep_step).max(max_excess);
            }
            self.shapes.set(index, c::LENGTH_SQUARED, length_squared);
            self.shapes.set(index, c::INVERSE_LENGTH_SQUARED, L::splat(1.0) / length_squared);
            if collider.kind.shape_type == ShapeType::Cone {
                let change = now.size.y - now.size.x;
                let slant = (length_squared * (length_squared - change * change)).max(L::splat(1e-30));
                self.shapes.set(index, c::FIRST_RADIUS, L::select(is_on, now.size.x, L::splat(f32::NAN)));
                self.shapes.set(index, c::RADIUS_CHANGE, change);
                self.shapes.set(index, c::SLOPE, change / slant.sqrt());
            }
        }
        self.head.set(0, head::MAX_EXCESS_TRAVEL, max_excess);
    }

    #[inline(always)]
    pub(super) fn commit_colliders(&mut self, mask: L::Mask) {
        for index in 0..self.strands.colliders.len() {
            self.set_shape(index, c::LAST, Shape::select(mask, self.shape(index, c::NOW), self.shape(index, c::LAST)));
        }
    }
}
