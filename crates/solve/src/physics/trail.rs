//! The path that a leading point has travelled, recorded as marks at equal distances.

use kinerig_math::{Affine, Lane8, Row, V3};

use super::collider::{self, Collider};
use super::shape::Contact;
use super::table::Table;
use super::{Solver, any, direction_and_length, non_negative};

pub struct Trail {
    pub marks: usize,
    pub colliders: Vec<Collider>,
}

impl Trail {
    pub fn collider_row(&self, index: usize) -> usize {
        head::ROWS + self.marks * mark::ROWS + index * collider::rows::ROWS
    }
}

impl Solver for Trail {
    fn rows(&self) -> usize {
        self.collider_row(self.colliders.len())
    }

    #[inline(always)]
    fn solve<L: Lane8>(&self, mut rows: &mut [Row]) {
        let mut header = Table::<L, { head::ROWS }>::take(&mut rows, 1);
        let mut marks = Table::<L, { mark::ROWS }>::take(&mut rows, self.marks);
        let lead = header.get(0, head::LEAD);
        let behind = header.get(0, head::BACKWARD);
        let spacing = header.get(0, head::SPACING).max(L::splat(1e-9));
        let root_delta =
            Affine::rigid(header.get(0, head::ROOT_DELTA_TRANSLATION), header.get(0, head::ROOT_DELTA_ROTATION));
        let last = root_delta.point(header.get(0, head::LAST_LEAD));
        let moved = lead - last;
        // After a jump of several times the trail's length, none of the old trail would be left, so it starts straight.
        let has_history =
            !header.get(0, head::IS_FRESH).above(0.0) & moved.length().lt(spacing * (4 * self.marks) as f32);
        // A body that backs up pushes its trail along, since it cannot fold onto itself.
        let tail_direction = direction_and_length(root_delta.point(marks.get(1, mark::POSITION)) - last).0;
        let backward_motion = tail_direction * non_negative(moved.dot(tail_direction));
        for index in 0..self.marks {
            let straight = lead + behind * (spacing * index as f32);
            marks.set(
                index,
                mark::POSITION,
                V3::select(has_history, root_delta.point(marks.get(index, mark::POSITION)) + backward_motion, straight),
            );
        }
        // A new mark goes where the lead's path crosses the sphere of radius `spacing` around the newest mark.
        let (direction, distance) = direction_and_length(moved - backward_motion);
        for _ in 0..4 * self.marks {
            let newest = marks.get(0, mark::POSITION);
            let offset = lead - newest;
            let needs_mark = has_history & (spacing * spacing).lt(offset.dot(offset));
            if !any::<L>(needs_mark) {
                break;
            }
            let along = offset.dot(direction);
            let sideways = offset.reject_from_normalized(direction);
            let setback = along - non_negative(spacing * spacing - sideways.dot(sideways)).sqrt();
            let is_on_path = sideways.dot(sideways).lt(spacing * spacing) & setback.above(0.0) & setback.lt(distance);
            let next =
                V3::select(is_on_path, lead - direction * setback, newest + direction_and_length(offset).0 * spacing);
            for index in (1..self.marks).rev() {
                marks.set_masked(needs_mark, index, mark::POSITION, marks.get(index - 1, mark::POSITION));
            }
            marks.set_masked(needs_mark, 0, mark::POSITION, next);
        }
        let mut colliders = Table::<L, { collider::rows::ROWS }>::take(&mut rows, self.colliders.len());
        let radius = header.get(0, head::RADIUS);
        for (index, own) in self.colliders.iter().enumerate() {
            let record = colliders.record(index);
            let shape = collider::rows::FRAME.shape::<L>(record);
            collider::rows::LAST.set_shape(record, shape);
            for mark in 0..self.marks {
                let position = marks.get(mark, mark::POSITION);
                let Contact { gap, normal, .. } = shape.point_contact(own.kind, position);
                let is_inside = collider::rows::FRAME.is_on::<L>(record) & gap.lt(radius);
                marks.set_masked(is_inside, mark, mark::POSITION, position + normal * (radius - gap));
            }
        }
        header.set(
            0,
            head::LEAD_FRACTION,
            ((lead - marks.get(0, mark::POSITION)).length() / spacing).min(L::splat(1.0)),
        );
        header.set(0, head::LAST_LEAD, lead);
    }
}

pub mod head {
    use crate::physics::table::fields;

    fields! {
        /// Inputs: the leading point, the direction in which the body lies behind it, and the distance between marks.
        LEAD: Vector,
        BACKWARD: Vector,
        SPACING: Scalar,
        IS_FRESH: Scalar,
        /// Input: how far the marks stay from the colliders.
        RADIUS: Scalar,
        /// Input: the root delta, from the last frame's model space to this frame's.
        ROOT_DELTA_ROTATION: Vector4,
        ROOT_DELTA_TRANSLATION: Vector,
        /// State: the leading point in the last frame.
        LAST_LEAD: Vector,
        /// Output: how far the leading point is past the newest mark, as a fraction of the spacing.
        LEAD_FRACTION: Scalar,
    }
}

pub mod mark {
    use crate::physics::table::fields;

    fields! {
        /// State: the mark's position. The newest mark comes first.
        POSITION: Vector,
    }
}
