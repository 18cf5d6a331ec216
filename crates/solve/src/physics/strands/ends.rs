//! Where the lanes are distance constraints, moves their ends between the chains' lanes and their own.

use kinerig_math::{LANES, Lane8, Row};

use super::Simulation;
use super::model::DistanceConstraint;
use super::rows::particle as p;
use crate::physics::table::Field;

impl<L: Lane8> Simulation<'_, L> {
    /// Copies one field of a constraint's ends.
    #[inline(always)]
    pub(super) fn gather_ends<F: Field>(&mut self, constraint: &DistanceConstraint, field: F) {
        let Some(copied) = &constraint.copied_ends else { return };
        for side in 0..2 {
            let floats = &self.points.floats()[field.start() * LANES..];
            let mut gathered = [Row::default(); 3];
            for lane in 0..LANES {
                let first = copied.floats[side][lane] as usize;
                let floats = &floats[first..first + (F::WIDTH - 1) * LANES + 1];
                for i in 0..F::WIDTH {
                    gathered[i].0[lane] = floats[i * LANES];
                }
            }
            let rows = &mut self.points.record(constraint.ends[side])[field.start()..][..F::WIDTH];
            for i in 0..F::WIDTH {
                rows[i] = L::load(&gathered[i]).scheduling_barrier().to_row();
            }
        }
    }

    /// Copies the positions of a constraint's ends back, in the lanes of a mask.
    #[inline(always)]
    pub(super) fn scatter_ends(&mut self, constraint: &DistanceConstraint, mask: L::Mask) {
        let Some(copied) = &constraint.copied_ends else { return };
        let mut lanes = L::mask_bits(mask) & ((1 << copied.count) - 1);
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % LANES;
            lanes &= lanes - 1;
            for side in 0..2 {
                let [x, y, z] = &self.points.record(constraint.ends[side])[p::POSITION.start()..][..3] else { return };
                let position = [x.0[lane], y.0[lane], z.0[lane]];
                let first = copied.floats[side][lane] as usize + p::POSITION.start() * LANES;
                let floats = &mut self.points.floats()[first..first + 2 * LANES + 1];
                for i in 0..3 {
                    floats[i * LANES] = position[i];
                }
            }
        }
    }
}
