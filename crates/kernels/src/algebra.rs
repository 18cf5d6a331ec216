//! Vector, quaternion and matrix kernels that many operators share. The plain functions at the end choose a cheaper
//! kernel, or none, when an operand is constant at bind.

use kinerig_math::{Affine, Q, V3};
use kinerig_runtime::executor::{Bool, Emitter, Float, Matrix, Quat, Slot, Vec3, kernel};

kernel! {
    fn quat_product(a: Quat, b: Quat) -> Quat { a * b }
    /// `a⁻¹ · b`
    fn inverse_product(a: Quat, b: Quat) -> Quat { a.conjugate() * b }
    /// A product with constant rotations on either side is one linear map of the four components.
    fn quat_linear_map(q: Quat, columns: (Quat, Quat, Quat, Quat)) -> Quat {
        let (x, y, z, w) = columns;
        x.scaled(q.x).plus(y.scaled(q.y)).plus(z.scaled(q.z).plus(w.scaled(q.w)))
    }
    fn apply_constant_matrix(v: Vec3, matrix: Matrix) -> Vec3 {
        (matrix.x * v.x + matrix.y * v.y) + (matrix.z * v.z + matrix.origin)
    }
    fn rotate_vector(q: Quat, v: Vec3) -> Vec3 { q.rotate(v) }
    fn quat_power(q: Quat, amount: Float) -> Quat { q.power(amount) }
    /// The rotation by half of the angle, without trigonometry. A `sign` of −1 inverts it.
    fn half_rotation[sign: f32](q: Quat) -> Quat {
        // Normalises the sum of `q` and the identity, whose squared length is 2 + 2w.
        let w = q.w.abs() + 1.0;
        let factor = L::splat(1.0) / (w + w).sqrt();
        Q::new(q.vector() * (factor * *sign).times_sign_of(q.w), w * factor)
    }
    fn lerp_vec3(a: Vec3, b: Vec3, t: Float) -> Vec3 { a.mix(b, t) }
    fn lerp_float(a: Float, b: Float, t: Float) -> Float { a.mix(b, t) }
    fn add_vec3(a: Vec3, b: Vec3) -> Vec3 { a + b }
    fn multiply_vec3(a: Vec3, b: Vec3) -> Vec3 { a.times(b) }

    pub fn normalize(q: Quat) -> Quat {
        // Most rotations are so near unit length that one step of Newton's method is exact.
        let squared = q.dot(q);
        let is_near = (squared - 1.0).abs().below(2e-4);
        let corrected = q.scaled(L::splat(1.5) - squared * 0.5);
        if L::all(is_near) { corrected } else { Q::select(is_near, corrected, q.normalized()) }
    }
    /// Normalises a rotation only once it has drifted, so that one that is fed back unchanged keeps its bits.
    pub fn renormalize(q: Quat) -> Quat { Q::select((q.dot(q) - 1.0).abs().below(1e-6), q, q.normalized()) }
    pub fn conjugate(q: Quat) -> Quat { q.conjugate() }
    fn make_w_positive(q: Quat) -> Quat { q.with_positive_w() }
    pub fn multiply_floats(a: Float, b: Float) -> Float { a * b }
    /// The rotation vector: the axis times the angle.
    pub fn expmap(q: Quat) -> Vec3 { q.expmap() }
    pub fn from_expmap(v: Vec3) -> Quat { Q::from_expmap(v) }
    pub fn subtract(a: Vec3, b: Vec3) -> Vec3 { a - b }
    pub fn length(v: Vec3) -> Float { v.length() }
    /// `a / b` by component, where `b` is a scale.
    pub fn ratio(a: Vec3, b: Vec3) -> Vec3 { a.times(b.inverse_scale()) }
    pub fn add_floats(a: Float, b: Float) -> Float { a + b }
    pub fn subtract_floats(a: Float, b: Float) -> Float { a - b }
    pub fn as_float(flag: Bool) -> Float { L::from_mask(flag) }
    /// Whether a choice input has the option of this number.
    pub fn is_chosen[option: f32](choice: Float) -> Bool { choice.equals(L::splat(*option)) }
    pub fn select_float(condition: Bool, yes: Float, no: Float) -> Float { L::select(condition, yes, no) }
    /// Transforms a point by a matrix.
    pub fn point(matrix: Matrix, p: Vec3) -> Vec3 { matrix.point(p) }
    /// Transforms a direction by a matrix, without its translation.
    pub fn vector(matrix: Matrix, v: Vec3) -> Vec3 { matrix.vector(v) }
    /// Transforms a point by the inverse of a matrix.
    pub fn inverse_point(matrix: Matrix, p: Vec3) -> Vec3 { matrix.inverse_point(p) }
    /// Transforms a direction by the inverse of a matrix.
    pub fn inverse_vector(matrix: Matrix, v: Vec3) -> Vec3 { matrix.inverse_vector(v) }
    pub fn compose(a: Matrix, b: Matrix) -> Matrix { a * b }
    /// `matrix · S`
    pub fn scaled(matrix: Matrix, scale: Vec3) -> Matrix { matrix.scaled(scale) }
    /// The matrix that scales, then rotates, then translates.
    pub fn matrix(translation: Vec3, rotation: Quat, scale: Vec3) -> Matrix {
        Affine::rigid(translation, rotation).scaled(scale)
    }
}

/// `left · q · right`, with constant outer rotations. Nested calls merge into one step.
pub fn sandwich(code: &Emitter, left: Q<f32>, q: Quat, right: Q<f32>) -> Quat {
    if left == Q::IDENTITY && right == Q::IDENTITY {
        return q;
    }
    let inner = code.factored_rotations.borrow().get(&q).copied();
    let (left, q, right) = inner.map_or((left, q, right), |(l, q, r)| (left * l, q, r * right));
    if left == Q::IDENTITY && right == Q::IDENTITY {
        return q;
    }
    let column = |i: usize| code.constant(left * Q::from_array(std::array::from_fn(|j| f32::from(i == j))) * right);
    let result = quat_linear_map(code, q, (column(0), column(1), column(2), column(3)));
    code.factored_rotations.borrow_mut().insert(result, (left, q, right));
    result
}

/// The same rotation with `w ≥ 0`.
pub fn with_positive_w(code: &Emitter, q: Quat) -> Quat {
    let result = make_w_positive(code, q);
    code.sign_aliases.borrow_mut().insert(result, q);
    result
}

/// `a · b`
pub fn multiply(code: &Emitter, a: Quat, b: Quat) -> Quat {
    match (code.known(a), code.known(b)) {
        (Some(a), _) => sandwich(code, a, b, Q::IDENTITY),
        (_, Some(b)) => sandwich(code, Q::IDENTITY, a, b),
        _ => quat_product(code, a, b),
    }
}

/// `a⁻¹ · b`
pub fn relative(code: &Emitter, a: Quat, b: Quat) -> Quat {
    code.known(a).map_or_else(|| inverse_product(code, a, b), |a| sandwich(code, a.conjugate(), b, Q::IDENTITY))
}

/// Transforms the point `v` by a constant matrix. Nested calls merge into one step.
pub fn transform_by_constant(code: &Emitter, matrix: Affine<f32>, v: Vec3) -> Vec3 {
    if matrix == Affine::identity() {
        return v;
    }
    let inner = code.factored_vectors.borrow().get(&v).copied();
    let (matrix, v) = inner.map_or((matrix, v), |(inner, v)| (matrix * inner, v));
    if matrix == Affine::identity() {
        return v;
    }
    let is_translation = matrix == Affine { origin: matrix.origin, ..Affine::identity() };
    let result = match is_translation {
        true => add_vec3(code, v, code.constant(matrix.origin)),
        false => apply_constant_matrix(code, v, code.constant(matrix)),
    };
    code.factored_vectors.borrow_mut().insert(result, (matrix, v));
    result
}

pub fn rotate(code: &Emitter, q: Quat, v: Vec3) -> Vec3 {
    code.known(q)
        .map_or_else(|| rotate_vector(code, q, v), |q| transform_by_constant(code, Affine::rigid(V3::ZERO, q), v))
}

pub fn add(code: &Emitter, a: Vec3, b: Vec3) -> Vec3 {
    match (code.known(a), code.known(b)) {
        (Some(origin), _) => transform_by_constant(code, Affine { origin, ..Affine::identity() }, b),
        (_, Some(_)) => add(code, b, a),
        _ => add_vec3(code, a, b),
    }
}

/// Multiplies two vectors by component.
pub fn times(code: &Emitter, a: Vec3, b: Vec3) -> Vec3 {
    if code.known(a) == Some(V3::ONE) { b } else { multiply_vec3(code, a, b) }
}

/// The rotation about the same axis by `amount` times the angle.
pub fn power(code: &Emitter, q: Quat, amount: Float) -> Quat {
    let either_sign = code.sign_aliases.borrow().get(&q).copied().unwrap_or(q);
    match code.known(amount) {
        Some(1.0) => q,
        Some(-1.0) => conjugate(code, q),
        Some(half @ (0.5 | -0.5)) => half_rotation(code, half * 2.0, either_sign),
        _ => quat_power(code, either_sign, amount),
    }
}

/// A value that can be blended towards another. A weight outside 0…1 extrapolates.
pub trait Blend: Slot {
    fn blend_always(self, code: &Emitter, goal: Self, weight: Float) -> Self;

    fn blend(self, code: &Emitter, goal: Self, weight: Float) -> Self {
        match code.known(weight) {
            Some(0.0) => self,
            Some(1.0) => goal,
            _ => self.blend_always(code, goal, weight),
        }
    }
}

impl Blend for Float {
    fn blend_always(self, code: &Emitter, goal: Self, weight: Float) -> Self {
        lerp_float(code, self, goal, weight)
    }
}

impl Blend for Vec3 {
    fn blend_always(self, code: &Emitter, goal: Self, weight: Float) -> Self {
        lerp_vec3(code, self, goal, weight)
    }
}

impl Blend for Quat {
    fn blend_always(self, code: &Emitter, goal: Self, weight: Float) -> Self {
        multiply(code, self, power(code, relative(code, self, goal), weight))
    }
}
