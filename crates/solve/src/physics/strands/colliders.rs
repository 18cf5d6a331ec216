//! The colliders' motion through a frame.

use kinerig_math::{Affine, Lane, Q, V3};

use super::Simulation;
use super::broad_phase::{BoundingVolume, STRIDE};
use super::collider_blocks::BLOCK;
use super::rows::collider::{self as c, Fields};
use super::rows::head;
use crate::physics::shape::{Form, Shape};
use crate::physics::{never, zero};

impl<L: Lane> Simulation<'_, L> {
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
        self.shapes.set(index, fields.origin, shape.origin);
        self.shapes.set(index, fields.axis, shape.axis);
        self.shapes.set(index, fields.size, Q::new(shape.size, self.shapes.get(index, c::FRAME.size).w));
        self.shapes.set(index, fields.rotation, shape.rotation);
    }

    /// One that was off appears where it is, and sweeps nothing on the way.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn recall_colliders(&mut self, carry: Affine<L>, is_fresh: L::Mask) {
        let unfolds = self.strands.unfolds();
        for index in 0..self.strands.colliders.len() {
            let Shape { origin, axis, size, rotation } = self.shape(index, c::LAST);
            let rotation = self.head.get(0, head::TURN) * rotation;
            let last = Shape { origin: carry.point(origin), axis: carry.vector(axis), size, rotation };
            let is_sane = (origin.dot(origin) + axis.dot(axis) + size.dot(size)).below(1e12);
            let was_on = !is_fresh & is_sane & self.shapes.get(index, c::LAST.size).w.above(0.0);
            let mut first = self.shape(index, c::FRAME);
            if unfolds {
                first.origin = V3::select(is_fresh, self.shapes.get(index, c::REST_ORIGIN), first.origin);
                first.axis = V3::select(is_fresh, self.shapes.get(index, c::REST_AXIS), first.axis);
            }
            self.set_shape(index, c::LAST, Shape::select(was_on, last, first));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn have_colliders_moved(&self) -> L::Mask {
        let mut has_moved = never::<L>();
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

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn move_colliders(&mut self, share: L, is_last: bool, drift: V3<L>) {
        for (index, collider) in self.strands.colliders.iter().enumerate() {
            let last = self.shape(index, c::LAST);
            let goal = self.shape(index, c::FRAME);
            let mut now = if is_last { goal } else { last.mix(goal, share) };
            let shift = now.origin - last.origin - drift;
            let reach = now.reach(collider.kind);
            let far_shift = shift + now.axis - last.axis;
            let mut travel = shift.dot(shift).max(far_shift.dot(far_shift)).sqrt();
            if collider.kind.form == Form::Box {
                travel = travel + (now.rotation * last.rotation.conjugate()).vector().length() * reach * 2.0;
            } else if collider.kind.form == Form::Plane {
                now.axis = now.axis.normalized_or(goal.axis);
            }
            self.set_shape(index, c::NOW, now);
            let is_on = self.shapes.get(index, c::FRAME.size).w.above(0.0);
            let radius = if collider.kind.is_wall() { L::splat(f32::INFINITY) } else { reach };
            let radius = L::select(is_on, radius, L::splat(f32::NAN));
            let stride = now.thickness(collider.kind) * STRIDE;
            let axis = if collider.kind.is_long() { now.axis } else { zero() };
            let squared = axis.dot(axis).max(L::splat(1e-12));
            let hull = BoundingVolume {
                origin: now.origin,
                axis,
                radius,
                travel,
                stride,
                squared,
                inverse: L::splat(1.0) / squared,
            };
            hull.store(&mut self.hulls[index / BLOCK], index % BLOCK);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn keep_colliders(&mut self, mask: L::Mask) {
        for index in 0..self.strands.colliders.len() {
            self.set_shape(index, c::LAST, Shape::select(mask, self.shape(index, c::NOW), self.shape(index, c::LAST)));
        }
    }
}
