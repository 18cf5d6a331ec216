//! Kernels on matrices that may hold shear. Each keeps the origin (the translation) unless it says otherwise.

use std::f32::consts::{FRAC_1_SQRT_2, PI, TAU};

use kinerig_math::{Affine, EulerOrder, Lane, Q, V3};
use kinerig_runtime::executor::{Emitter, Float, Matrix, Quat, Slot, Vec3, kernel};

use crate::algebra;
use crate::algebra::Blend;

/// The slot of a matrix's column: 0, 1 and 2 are its axes, and 3 is its origin.
pub fn column(matrix: Matrix, axis: usize) -> Vec3 {
    Vec3::at(matrix.row() + 3 * axis as u32)
}

pub fn origin(matrix: Matrix) -> Vec3 {
    column(matrix, 3)
}

/// The inverse's transpose times the determinant, and the determinant.
#[inline(always)]
fn cofactors<L: Lane>(m: Affine<L>) -> (Affine<L>, L) {
    let x = m.y.cross(m.z);
    (Affine { x, y: m.z.cross(m.x), z: m.x.cross(m.y), origin: m.origin }, m.x.dot(x))
}

#[inline(always)]
fn scale_uniformly<L: Lane>(m: Affine<L>, factor: L) -> Affine<L> {
    m.scaled(V3::new(factor, factor, factor))
}

#[inline(always)]
fn add_axes<L: Lane>(a: Affine<L>, b: Affine<L>) -> Affine<L> {
    Affine { x: a.x + b.x, y: a.y + b.y, z: a.z + b.z, origin: a.origin }
}

#[inline(always)]
fn squared_norm<L: Lane>(m: Affine<L>) -> L {
    m.x.dot(m.x) + m.y.dot(m.y) + m.z.dot(m.z)
}

/// The same angles, each within half a turn of its `near`.
#[inline(always)]
fn wrap<L: Lane>(angles: V3<L>, near: V3<L>) -> V3<L> {
    let turns = (near - angles) * L::splat(1.0 / TAU);
    angles + V3::new(turns.x.round_ties_even(), turns.y.round_ties_even(), turns.z.round_ties_even()) * L::splat(TAU)
}

#[inline(always)]
fn manhattan_length<L: Lane>(v: V3<L>) -> L {
    v.x.abs() + v.y.abs() + v.z.abs()
}

kernel! {
    pub fn with_origin(m: Matrix, origin: Vec3) -> Matrix { Affine { origin, ..m } }
    pub fn determinant(m: Matrix) -> Float { cofactors(m).1 }
    /// The inverse matrix, or zero if the matrix is singular.
    pub fn inverse(m: Matrix) -> Matrix {
        let (Affine { x, y, z, .. }, determinant) = cofactors(m);
        let factor = L::select(determinant.abs().above(1e-30), L::splat(1.0) / determinant, L::splat(0.0));
        let rows = Affine { x: V3::new(x.x, y.x, z.x), y: V3::new(x.y, y.y, z.y), z: V3::new(x.z, y.z, z.z), ..m };
        let linear = scale_uniformly(rows, factor);
        Affine { origin: -linear.vector(m.origin), ..linear }
    }
    /// The matrix with axes of unit length, and the lengths that they had.
    pub fn normalize_axes(m: Matrix) -> (Matrix, Vec3) {
        let size = V3::new(m.x.length(), m.y.length(), m.z.length());
        (m.scaled(size.inverse_scale()), size)
    }
    /// Negates the axes and their lengths if the matrix is a reflection.
    fn make_right_handed(m: Matrix, size: Vec3) -> (Matrix, Vec3) {
        let sign = L::splat(1.0).times_sign_of(cofactors(m).1);
        (scale_uniformly(m, sign), size * sign)
    }
    /// The rotation of a matrix whose axes have unit length.
    pub fn rotation_of(m: Matrix) -> Quat { Q::from_axes(m.x, m.y, m.z) }
    /// Removes shear. It keeps the y axis and the volume, and turns x and z by equal angles.
    pub fn remove_shear(m: Matrix) -> Matrix {
        let zero = V3::splat(V3::ZERO);
        let along = m.y.normalized_or(zero);
        let x = m.x.reject_from_normalized(along);
        let z = m.z.reject_from_normalized(along);
        let unit_x = x.normalized_or(zero);
        let unit_z = z.normalized_or(zero);
        let middle = (unit_x + unit_z).normalized_or(zero);
        let apart = (unit_x - unit_z).normalized_or(zero);
        let sine = unit_x.cross(unit_z).length();
        let factor = sine.sqrt() * FRAC_1_SQRT_2;
        let is_usable = sine.above(1e-4);
        let new_x = V3::select(is_usable, (middle + apart) * (x.length() * factor), x);
        Affine { x: new_x, z: V3::select(is_usable, (middle - apart) * (z.length() * factor), z), ..m }
    }
    /// The nearest rotation, by Higham's scaled iteration. A reflection is negated first.
    fn polar_rotation(m: Matrix) -> Matrix {
        let mut m = scale_uniformly(m, L::splat(1.0).times_sign_of(cofactors(m).1));
        // Hiding the count from the optimiser stops it from unrolling the loop.
        for _ in 0..std::hint::black_box(6) {
            let (cofactors, determinant) = cofactors(m);
            let other = scale_uniformly(cofactors, L::splat(1.0) / determinant.max(L::splat(1e-12)));
            let balance = (squared_norm(other) / squared_norm(m).max(L::splat(1e-24))).sqrt().sqrt();
            let balance = balance.max(L::splat(1e-6));
            m = add_axes(scale_uniformly(m, balance * 0.5), scale_uniformly(other, L::splat(0.5) / balance));
        }
        m
    }
    /// `a + b · factor`, origins included.
    pub fn add_scaled(a: Matrix, b: Matrix, factor: Float) -> Matrix {
        Affine { origin: a.origin + b.origin * factor, ..add_axes(a, scale_uniformly(b, factor)) }
    }
    /// Adds whole turns to each angle, until it is within half a turn of its `near`.
    pub fn wrap_angles(angles: Vec3, near: Vec3) -> Vec3 { wrap(angles, near) }
    /// The Euler angles of a matrix with unit axes. Of the two solutions, it takes the one nearer to `near`.
    pub fn euler_angles_near[order: EulerOrder](m: Matrix, near: Vec3) -> Vec3 {
        let first = order.angles_of_axes([m.x, m.y, m.z]);
        let mut second = (first + V3::splat(V3::ONE * PI)).to_array();
        second[order.middle()] = L::splat(PI) - first.to_array()[order.middle()];
        let first = wrap(first, near);
        let second = wrap(V3::from_array(second), near);
        V3::select(manhattan_length(second - near).lt(manhattan_length(first - near)), second, first)
    }
    /// A right-handed frame at zero with the axis `first` along `along`, and `second` as near to `hint` as it can be.
    pub fn frame_from_axes[first: usize, second: usize](along: Vec3, hint: Vec3) -> Matrix {
        let along = along.normalized_or(V3::splat(V3::new(0.0, 0.0, 1.0)));
        let across = hint.reject_from_normalized(along).normalized_or(along.perpendicular());
        let mut axes = [along.cross(across) * L::splat(if (first + 1) % 3 == *second { 1.0 } else { -1.0 }); 3];
        axes[*first] = along;
        axes[*second] = across;
        Affine { x: axes[0], y: axes[1], z: axes[2], origin: V3::splat(V3::ZERO) }
    }
    pub fn cube_root(x: Float) -> Float {
        (x.abs().ln() * (1.0 / 3.0)).exp().times_sign_of(x)
    }
    pub fn uniform_scale(x: Float) -> Vec3 { V3::new(x, x, x) }
}

/// Splits a matrix into unit axes and their lengths, both negated if the matrix is a reflection.
pub fn decompose(code: &Emitter, m: Matrix) -> (Matrix, Vec3) {
    let (axes, size) = normalize_axes(code, m);
    make_right_handed(code, axes, size)
}

pub fn rotation_matrix(code: &Emitter, rotation: Quat) -> Matrix {
    algebra::matrix(code, code.zero(), rotation, code.constant(V3::ONE))
}

/// Builds a matrix from an origin, unit axes and the length of each axis.
pub fn assemble(code: &Emitter, origin: Vec3, axes: Matrix, size: Vec3) -> Matrix {
    with_origin(code, algebra::scaled(code, axes, size), origin)
}

/// Slerps the rotations of two matrices, and blends their origins and their stretches linearly.
pub fn interpolate(code: &Emitter, a: Matrix, b: Matrix, t: Float) -> Matrix {
    let [(from, from_stretch), (to, to_stretch)] = [a, b].map(|m| {
        let rotation = polar_rotation(code, m);
        (rotation_of(code, rotation), algebra::compose(code, inverse(code, rotation), m))
    });
    let change = add_scaled(code, to_stretch, from_stretch, code.constant(-1.0));
    let stretch = add_scaled(code, from_stretch, change, t);
    let linear = algebra::compose(code, rotation_matrix(code, from.blend(code, to, t)), stretch);
    with_origin(code, linear, origin(a).blend(code, origin(b), t))
}
