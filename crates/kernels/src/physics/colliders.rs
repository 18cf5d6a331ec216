//! Packs each collider's size for the strand solver. The `Quat`s here are four plain floats, and the last is 1 if the
//! collider is active.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel};

kernel! {
    pub fn inverse_root_scale(root: Matrix) -> Float { root.y.length().reciprocal_or(0.0) }
    /// The size of a sphere or a capsule, from the radius and the scale at each end.
    pub fn pack_radii(first: (Float, Float), second: (Float, Float), is_enabled: Bool) -> Quat {
        let zero = L::splat(0.0);
        let max_radius = L::splat(1e6);
        let first = (first.0 * first.1).clamp(zero, max_radius);
        let second = (second.0 * second.1).clamp(zero, max_radius);
        Q::from_array([first, second, zero, L::from_mask(is_enabled & (first + second).above(0.0))])
    }
    /// The size of a box, from the lengths of its edges.
    pub fn pack_half_extents(size: Vec3, scale: Float, is_enabled: Bool) -> Quat {
        let half = (size * (scale * 0.5)).clamp(V3::splat(V3::ZERO), V3::splat(V3::ONE * 1e6));
        Q::new(half, L::from_mask(is_enabled & half.dot(half).above(0.0)))
    }
    /// A plane's unit normal, and its size, which holds only whether it is active.
    pub fn pack_plane(v: Vec3, is_enabled: Bool) -> (Vec3, Quat) {
        let zero = V3::splat(V3::ZERO);
        (v.normalized_or(zero), Q::new(zero, L::from_mask(is_enabled & v.dot(v).above(1e-20))))
    }
}
