//! Where the lanes are distance constraints, moves their ends between the chains' lanes and their own.

use kinerig_math::Lane8;

use super::Simulation;
use super::model::DistanceConstraint;
use super::rows::particle as p;
use crate::physics::table::Field;

impl<L: Lane8> Simulation<'_, L> {
    /// Copies one field of a constraint's ends.
    #[inline(always)]
    pub(super) fn gather_ends<F: Field>(&mut self, constraint: &DistanceConstraint, field: F) {
        let Some(copied) = &constraint.copied_ends else { return };
        for (end, &copy) in copied.iter().zip(&constraint.ends) {
            let mut value = [L::splat(0.0); 3];
            for source in &end.sources {
                let rows = &self.points.record(source.record)[field.start()..][..F::WIDTH];
                let mask = L::load(&source.constraint_mask);
                for i in 0..F::WIDTH {
                    value[i] = mask.choose(L::permuted(&rows[i], &end.lanes), value[i]);
                }
            }
            let rows = &mut self.points.record(copy)[field.start()..][..F::WIDTH];
            for i in 0..F::WIDTH {
                rows[i] = value[i].to_row();
            }
        }
    }

    /// Copies the positions of a constraint's ends back.
    #[inline(always)]
    pub(super) fn scatter_ends(&mut self, constraint: &DistanceConstraint) {
        let Some(copied) = &constraint.copied_ends else { return };
        for (end, &copy) in copied.iter().zip(&constraint.ends) {
            for source in &end.sources {
                let mask = L::load(&source.particle_mask);
                for row in p::POSITION.start()..p::POSITION.start() + 3 {
                    let moved = L::permuted(&self.points.record(copy)[row], &source.constraints);
                    let own = &mut self.points.record(source.record)[row];
                    *own = mask.choose(moved, L::load(own)).scheduling_barrier().to_row();
                }
            }
        }
    }
}
