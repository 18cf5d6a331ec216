//! Kernels for: A spine that bends along the path that its front has taken.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Matrix, Quat, Vec3, kernel};
use kinerig_solve::physics::swing;

kernel! {
    pub fn lying(parent: Matrix, body: Vec3, spacing: Float) -> (Vec3, Float) {
        (parent.vector(body).normalized_or(V3::splat(V3::ZERO)), parent.vector(body).length() * spacing)
    }
    /// The point of the trail that is `share` of a spacing past the first of three marks, once the lead's own share
    /// is taken off. The first may be the lead itself.
    pub fn on_trail[share: f32, is_first: bool](marks: (Vec3, Vec3, Vec3), past: Float) -> Vec3 {
        let along = L::splat(*share) - past;
        let back = if *is_first { -along / past.max(L::splat(1e-6)) } else { -along };
        V3::select(along.below(0.0), marks.1.mix(marks.0, back), marks.1.mix(marks.2, along))
    }
    /// How a bone turns relative to the one before, its whole turn, and where it ends.
    pub fn laid[length: f32](
        before: (Quat, Vec3), behind: Vec3, goal: Vec3, spacing: Float, most: Float
    ) -> (Quat, Quat, Vec3) {
        let (turn, start) = before;
        let bend = swing(behind, turn.conjugate().rotate(goal - start).normalized_or(behind));
        let bend = Q::select(most.lt(bend.angle()), bend.power(most.max(L::splat(0.0)) / bend.angle()), bend);
        (bend, turn * bend, start + (turn * bend).rotate(behind) * (spacing * *length))
    }
    pub fn bent(parent: Quat, bend: Quat, local: Quat) -> Quat { parent.conjugate() * bend * parent * local }
}
