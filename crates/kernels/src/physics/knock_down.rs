//! Kernels for: A hit that takes the whole body: it staggers, holds the wound, and falls.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel};
use kinerig_solve::ik::ramp;

kernel! {
    /// What a joint that has no body holds, and what it shows.
    pub fn frozen(local: Quat, held: Quat, presence: Float, weight: Float) -> (Quat, Quat) {
        let is_held = presence.above(0.0);
let none = L::splat(0.0);
        if L::all(!is_held) {
            return (local, local);
        }
        let shown = held.slerp(local, L::splat(1.0) - ramp(presence, none, L::splat(1.0)) * weight);
        (Q::select(is_held, held, local), Q::select(is_held, shown, local))
    }
    pub fn scaled[v: V3<f32>](size: Float) -> Vec3 { V3::splat(*v) * size }
    pub fn at_least[least: f32](x: Float) -> Float { x.max(L::splat(*least)) }
    pub fn ray_length(is_down: Float, is_hit: Bool) -> Float { L::select(is_down.above(0.0) | is_hit, L::splat(100.0), L::splat(-1.0)) }
    pub fn placed(parent: Matrix, at: Vec3, posed: Vec3, local: Vec3) -> Vec3 { local + parent.inverse_vector(at - posed) }
    pub fn is_set(x: Float) -> Bool { x.above(0.0) }
}
