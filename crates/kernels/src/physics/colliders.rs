//! Kernels for: The colliders of a `dynamics`.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel};

kernel! {
    pub fn inverse_girth(root: Matrix) -> Float { root.y.length().reciprocal_or(0.0) }
    pub fn radii(first: (Float, Float), second: (Float, Float), is_on: Bool) -> Quat {
        let none = L::splat(0.0);
let most = L::splat(1e6);
        let first = (first.0 * first.1).clamp(none, most);
let second = (second.0 * second.1).clamp(none, most);
        Q::from_array([first, second, none, L::from_mask(is_on & (first + second).above(0.0))])
    }
    pub fn half_sizes(size: Vec3, scale: Float, is_on: Bool) -> Quat {
        let half = (size * (scale * 0.5)).between(V3::splat(V3::ZERO), V3::splat(V3::ONE * 1e6));
        Q::new(half, L::from_mask(is_on & half.dot(half).above(0.0)))
    }
    pub fn normal(v: Vec3, is_on: Bool) -> (Vec3, Quat) {
        let zero = V3::splat(V3::ZERO);
        (v.normalized_or(zero), Q::new(zero, L::from_mask(is_on & v.dot(v).above(1e-20))))
    }
}
