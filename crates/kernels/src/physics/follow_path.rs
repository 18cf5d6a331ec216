//! Lays the bones of `follow-path` along the trail that its first joint has left.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Matrix, Quat, Vec3, kernel};
use kinerig_solve::physics::swing;

kernel! {
    /// The direction in which a straight spine lies, and the spacing of the trail's marks, both in model space.
    pub fn trail_direction_and_spacing(parent: Matrix, body: Vec3, spacing: Float) -> (Vec3, Float) {
        (parent.vector(body).normalized_or(V3::splat(V3::ZERO)), parent.vector(body).length() * spacing)
    }
    /// The point of the trail that is `fraction` of a spacing beyond the middle one of three marks, less the distance
    /// `past` by which the leading joint has left the newest mark. The first of the three may be that joint itself.
    pub fn sample_trail[fraction: f32, is_first: bool](marks: (Vec3, Vec3, Vec3), past: Float) -> Vec3 {
        let along = L::splat(*fraction) - past;
        let back = if *is_first { -along / past.max(L::splat(1e-6)) } else { -along };
        V3::select(along.below(0.0), marks.1.mix(marks.0, back), marks.1.mix(marks.2, along))
    }
    /// Bends one bone towards `goal`. Gives its bend from the bone before, the total bend so far, and where it ends.
    pub fn bend_towards[length: f32](
        previous: (Quat, Vec3), behind: Vec3, goal: Vec3, spacing: Float, max_angle: Float
    ) -> (Quat, Quat, Vec3) {
        let (turn, start) = previous;
        let bend = swing(behind, turn.conjugate().rotate(goal - start).normalized_or(behind));
        let bend = Q::select(max_angle.lt(bend.angle()), bend.power(max_angle.max(L::splat(0.0)) / bend.angle()), bend);
        (bend, turn * bend, start + (turn * bend).rotate(behind) * (spacing * *length))
    }
    /// Applies a model-space bend to a local rotation.
    pub fn apply_bend(parent: Quat, bend: Quat, local: Quat) -> Quat { parent.conjugate() * bend * parent * local }
}
