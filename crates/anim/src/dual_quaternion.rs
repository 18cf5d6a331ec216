//! Dual-quaternion blending, after Kavan and others, 2008.

use glam::{Affine3A, DAffine3, DMat3, Mat3, Quat, Vec4};

use crate::portable;

/// A skinning matrix as a stretch, followed by a rigid motion.
pub struct DualQuaternion {
    real: Vec4,
    /// Twice the dual part.
    dual: Vec4,
    stretch: Mat3,
}

impl DualQuaternion {
    pub fn new(matrix: &DAffine3) -> Self {
        let rotation = matrix.to_scale_rotation_translation().1.normalize();
        let rotation = if rotation.is_finite() { rotation } else { glam::DQuat::IDENTITY };
        let dual = Quat::from_vec4(matrix.translation.as_vec3().extend(0.0)) * rotation.as_quat();
        let stretch = (DMat3::from_quat(rotation.inverse()) * matrix.matrix3).as_mat3();
        Self { real: rotation.as_quat().into(), dual: dual.into(), stretch }
    }

    /// The matrix of bones with their weights. Stretch is blended linearly, and each rotation takes the side of the
    /// first.
    pub fn blend<'a>(bones: impl Iterator<Item = (&'a Self, f32)>) -> Affine3A {
        let mut sum = Self { real: Vec4::ZERO, dual: Vec4::ZERO, stretch: Mat3::ZERO };
        let mut side = None;
        for (bone, weight) in bones {
            let signed = weight.copysign(portable::dot(bone.real, *side.get_or_insert(bone.real)));
            sum.real += bone.real * signed;
            sum.dual += bone.dual * signed;
            sum.stretch += bone.stretch * weight;
        }
        let rotation = portable::normalize(Quat::from_vec4(sum.real));
        let dual = Quat::from_vec4(sum.dual / portable::length(sum.real).max(f32::MIN_POSITIVE));
        Affine3A::from_mat3_translation(Mat3::from_quat(rotation) * sum.stretch, (dual * rotation.conjugate()).xyz())
    }
}
