//! IK for a whole body: any number of effectors on a tree of joints whose root moves.
//!
//! It is Gauss-Newton on the joints' bends and rolls, with one unknown force for each constraint. A frame starts from the
//! last one's answer, eased back towards the pose. So the result is continuous in time, and settles on the pose that is
//! nearest to the given one.

mod frame;
mod iteration;
mod linear_system;
pub mod model;

use kinerig_math::{Lane8, Row};

use crate::physics::Solver;
use model::FullBody;

impl Solver for FullBody {
    fn rows(&self) -> usize {
        self.constraint_row(self.constraints.len()) + linear_system::rows(self.constraints.len())
    }

    #[inline(always)]
    fn solve<L: Lane8>(&self, rows: &mut [Row]) {
        iteration::Work::<L>::new(self, rows).solve_frame();
    }
}
