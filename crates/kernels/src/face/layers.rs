//! Kernels for: What decides between the things that move a face.

use kinerig_runtime::executor::{Float, kernel};

kernel! {
    pub fn demanded[cost: f32](sum: Float, weight: Float) -> Float { sum + weight.max(L::splat(0.0)) * *cost }
    /// The share of a demand that fits, and the room that is left.
    pub fn granted(room: Float, demand: Float) -> (Float, Float) {
        let room = room.max(L::splat(0.0));
        (L::select(room.lt(demand), room / demand, L::splat(1.0)), room - demand)
    }
    pub fn shrunk(weight: Float, share: Float) -> Float { weight.max(L::splat(0.0)) * share }
}
