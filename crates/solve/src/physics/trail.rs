//! The path that a point has come along, as marks at equal distances.

use kinerig_math::{Affine, Lane, V3};

use super::table::Table;
use super::{Solver, any, positive, split};

pub struct Trail {
    pub marks: usize,
}

impl Solver for Trail {
    fn rows(&self) -> usize {
        head::ROWS + self.marks * mark::ROWS
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn solve<L: Lane>(&self, mut rows: &mut [L::Row]) {
        let mut given = Table::<L, { head::ROWS }>::take(&mut rows, 1);
        let mut marks = Table::<L, { mark::ROWS }>::take(&mut rows, self.marks);
        let lead = given.get(0, head::LEAD);
        let behind = given.get(0, head::BEHIND);
        let spacing = given.get(0, head::SPACING).max(L::splat(1e-9));
        let carry = Affine::rigid(given.get(0, head::SHIFT), given.get(0, head::TURN));
        let last = carry.point(given.get(0, head::LAST_LEAD));
        let moved = lead - last;
        // After a leap of more than the trail's length, nothing of it would be left.
        let is_known = !given.get(0, head::IS_FRESH).above(0.0) & moved.length().lt(spacing * (4 * self.marks) as f32);
        // A body that backs up pushes its trail along, since it cannot fold onto itself.
        let tail = split(carry.point(marks.get(1, mark::AT)) - last).0;
        let backed = tail * positive(moved.dot(tail));
        for index in 0..self.marks {
            let straight = lead + behind * (spacing * index as f32);
            marks.set(
                index,
                mark::AT,
                V3::select(is_known, carry.point(marks.get(index, mark::AT)) + backed, straight),
            );
        }
        // A mark goes where the point's own way left the ball around the last one.
        let (way, distance) = split(moved - backed);
        for _ in 0..4 * self.marks {
            let newest = marks.get(0, mark::AT);
            let from = lead - newest;
            let is_due = is_known & (spacing * spacing).lt(from.dot(from));
            if !any::<L>(is_due) {
                break;
            }
            let along = from.dot(way);
            let aside = from.across(way);
            let back = along - positive(spacing * spacing - aside.dot(aside)).sqrt();
            let is_on_way = aside.dot(aside).lt(spacing * spacing) & back.above(0.0) & back.lt(distance);
            let next = V3::select(is_on_way, lead - way * back, newest + split(from).0 * spacing);
            for index in (1..self.marks).rev() {
                marks.put(is_due, index, mark::AT, marks.get(index - 1, mark::AT));
            }
            marks.put(is_due, 0, mark::AT, next);
        }
        given.set(0, head::PAST, ((lead - marks.get(0, mark::AT)).length() / spacing).min(L::splat(1.0)));
        given.set(0, head::LAST_LEAD, lead);
    }
}

pub mod head {
    use crate::physics::table::fields;

    fields! {
        /// Given: where the point is, the way in which the body lies behind it, and the distance between marks.
        LEAD: Vector,
        BEHIND: Vector,
        SPACING: Scalar,
        IS_FRESH: Scalar,
        /// The carry.
        TURN: Four,
        SHIFT: Vector,
        /// Kept.
        LAST_LEAD: Vector,
        /// The result: how far the point is past the newest mark, as a share of the spacing.
        PAST: Scalar,
    }
}

pub mod mark {
    use crate::physics::table::fields;

    fields! {
        /// Kept, with the newest first.
        AT: Vector,
    }
}
