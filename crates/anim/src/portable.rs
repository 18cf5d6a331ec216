//! What glam does with other bits on other platforms, with the same bits on all.
//!
//! On ARM, glam fuses the products of a `Vec3A`'s cross product, which `Quat * Vec3`, determinants and inverses use,
//! and sums a dot product of four in another order. Its sines are the platform's. `.ci/platforms` finds any use of those.

use glam::{Affine3A, Mat3, Mat3A, Quat, Vec3, Vec4};
use kinerig_math::Q;

/// `rotation * v`.
#[inline]
pub fn rotate(rotation: Quat, v: Vec3) -> Vec3 {
    let axis = rotation.xyz();
    let w = rotation.w;
    v * (w * w - axis.dot(axis)) + axis * (v.dot(axis) * 2.0) + axis.cross(v) * (w * 2.0)
}

/// Of two quaternions, or two vectors of four.
#[inline]
pub fn dot<T: Into<Vec4>>(a: T, b: T) -> f32 {
    let products = a.into() * b.into();
    (products.x + products.z) + (products.y + products.w)
}

#[inline]
pub fn length<T: Copy + Into<Vec4>>(v: T) -> f32 {
    dot(v, v).sqrt()
}

/// `None` if its length is zero or not finite.
#[inline]
pub fn try_normalize(rotation: Quat) -> Option<Quat> {
    let factor = length(rotation).recip();
    (factor.is_finite() && factor > 0.0).then(|| rotation * factor)
}

/// The identity if its length is zero or not finite.
#[inline]
pub fn normalize(rotation: Quat) -> Quat {
    try_normalize(rotation).unwrap_or(Quat::IDENTITY)
}

/// Normalised linear interpolation, the short way round.
pub fn nlerp(from: Quat, to: Quat, t: f32) -> Quat {
    let sum = from * (1.0 - t) + to * t * dot(from, to).signum();
    sum / length(sum)
}

/// In 0…π.
pub fn angle_between(a: Quat, b: Quat) -> f32 {
    Q::from(a.conjugate() * b).angle()
}

pub fn from_axis_angle(axis: Vec3, angle: f32) -> Quat {
    let (sine, cosine) = libm::sincosf(angle * 0.5);
    Quat::from_vec4((axis * sine).extend(cosine))
}

/// The rotation about a vector by its length.
pub fn from_scaled_axis(v: Vec3) -> Quat {
    let angle = v.length();
    if angle == 0.0 { Quat::IDENTITY } else { from_axis_angle(v / angle, angle) }
}

/// The shortest rotation from one unit vector to another.
pub fn from_rotation_arc(from: Vec3, to: Vec3) -> Quat {
    let cosine = from.dot(to);
    if cosine > 1.0 - 2.0 * f32::EPSILON {
        return Quat::IDENTITY;
    }
    // Near the half turn, 1 + cosine is mostly rounding.
    if cosine < -0.999 {
        return Q::arc(from.into(), to.into(), from.any_orthonormal_vector().into()).into();
    }
    let arc = Quat::from_vec4(from.cross(to).extend(1.0 + cosine));
    arc / length(arc)
}

#[inline]
pub fn determinant(matrix: Mat3A) -> f32 {
    Mat3::from(matrix).determinant()
}

pub fn inverse(matrix: Affine3A) -> Affine3A {
    let matrix3 = Mat3A::from(Mat3::from(matrix.matrix3).inverse());
    Affine3A { matrix3, translation: -(matrix3 * matrix.translation) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_agrees_with_glams() {
        let vector = |i: u8| Vec3::new(1.3, -2.9, 0.7).map(|rate| (rate * f32::from(i) + 0.4).sin() * 2.0);
        for (u, v) in (0..50).map(|i| (vector(i), vector(i + 50))) {
            let [a, b] = [u, v].map(Quat::from_scaled_axis);
            assert!(from_scaled_axis(u).abs_diff_eq(a, 1e-6));
            assert!(rotate(a, v).abs_diff_eq(a * v, 1e-5));
            assert!(normalize(a * 3.0).abs_diff_eq(a, 1e-6));
            assert!(nlerp(a, b, 0.3).abs_diff_eq(a.lerp(b, 0.3), 1e-6));
            assert!((angle_between(a, b) - a.angle_between(b)).abs() < 1e-4);
            for to in [u, -u, v].map(Vec3::normalize) {
                assert!((from_rotation_arc(u.normalize(), to) * u.normalize()).abs_diff_eq(to, 1e-3));
            }
            let matrix = Affine3A::from_scale_rotation_translation(Vec3::new(2.0, -1.0, 3.0), a, v);
            assert!((determinant(matrix.matrix3) + 6.0).abs() < 1e-4);
            assert!((inverse(matrix) * matrix).abs_diff_eq(Affine3A::IDENTITY, 1e-5));
        }
        assert_eq!(normalize(Quat::from_array([0.0; 4])), Quat::IDENTITY);
    }
}
