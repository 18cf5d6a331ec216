//! Keeps the simulation near its own origin, however far a clip carries the body from the model's.

use kinerig_math::{Affine, Lane8, V3, phase};

use super::Simulation;
use super::rows::{collider as c, head, particle as p};
use crate::physics::{any, origin_near};

/// In metres from the origin. Further goals would overflow, and work that is skipped would then differ from work done.
const MAX_COORDINATE: f32 = 1e6;

impl<L: Lane8> Simulation<'_, L> {
    /// A vector of the first chain's root, in all lanes of its character.
    #[inline(always)]
    pub(super) fn of_first_root(&self, vector: V3<L>) -> V3<L> {
        let Some((_, lane)) = self.strands.first_root else { return vector };
        let V3 { x, y, z } = vector;
        V3::splat(V3::new(x.to_row().0[lane], y.to_row().0[lane], z.to_row().0[lane]))
    }

    /// Chooses this frame's origin and makes the inputs relative to it. Returns the transform of stored points.
    #[inline(always)]
    pub(super) fn move_origin(&mut self) -> Affine<L> {
        let (record, _) = self.strands.first_root.unwrap_or_default();
        let origin = origin_near(self.of_first_root(self.points.get(record, p::FRAME_GOAL)));
        let last = self.head.get(0, head::ORIGIN);
        self.head.set(0, head::ORIGIN, origin);

        let rotation = self.head.get(0, head::ROOT_DELTA_ROTATION);
        let mut translation = self.head.get(0, head::ROOT_DELTA_TRANSLATION);
        let is_far = (origin.dot(origin) + last.dot(last)).above(0.0);
        if any::<L>(is_far) {
            phase!(L, self.reborrow().subtract_from_inputs(origin));
            translation = V3::select(is_far, translation + (rotation.rotate(last) - origin), translation);
        }
        let bound = V3::splat(V3::ONE * MAX_COORDINATE);
        for record in 0..self.strands.anchors + self.strands.particles.len() {
            self.points.set(record, p::FRAME_GOAL, self.points.get(record, p::FRAME_GOAL).clamp(-bound, bound));
        }
        Affine::rigid(translation, rotation)
    }

    #[inline(always)]
    fn subtract_from_inputs(&mut self, origin: V3<L>) {
        for record in 0..self.strands.anchors + self.strands.particles.len() {
            self.points.add(record, p::FRAME_GOAL, -origin);
        }
        for index in 0..self.strands.colliders.len() {
            self.shapes.add(index, c::FRAME.origin, -origin);
            self.shapes.add(index, c::REST_ORIGIN, -origin);
        }
    }
}
