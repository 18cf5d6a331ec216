//! Splits a rotation into bend and roll (swing and twist), and builds one from them.

use kinerig_math::{BendRoll, BendRollOrder, Q, V3, atan2_of_squares};
use kinerig_runtime::executor::{Float, Quat, kernel};

kernel! {
    pub fn bend_of[order: BendRollOrder](q: Quat) -> Quat { BendRoll::decompose(q, *order).bend() }
    /// The angle between `aim` and its image. It needs no change of axes.
    pub fn bend_angle_of[aim: V3<f32>](q: Quat) -> Float {
        let aim = V3::splat(*aim);
        let along = aim.dot(q.vector());
        let across = q.vector() - aim * along;
        atan2_of_squares(across.dot(across), along * along + q.w * q.w) * 2.0
    }
    pub fn from_axis_angle[axis: V3<f32>](angle: Float) -> Quat { Q::about(V3::splat(*axis), angle) }
    /// The angle `bend_h`.
    pub fn horizontal_of[order: BendRollOrder](q: Quat) -> Float { BendRoll::decompose(q, *order).horizontal() }
    /// The angle `bend_v`.
    pub fn vertical_of[order: BendRollOrder](q: Quat) -> Float { BendRoll::decompose(q, *order).vertical() }
    pub fn roll_of(q: Quat) -> Float { BendRoll::decompose(q, BendRollOrder::BendRoll).roll() }
    pub fn from_bend(horizontal: Float, vertical: Float) -> Quat { Q::from_bend(horizontal, vertical) }
    pub fn from_roll(roll: Float) -> Quat { Q::from_roll(roll) }
}
