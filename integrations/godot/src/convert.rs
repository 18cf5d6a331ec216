//! Godot's values as Kinerig's, and back. Both are right-handed with +Y up, so no axis changes.

use godot::prelude::*;
use kinerig::glam::{Affine3A, Mat4, Quat, Vec3};
use kinerig::{Diagnostic, Transform, Type, Value};

pub fn vec3(vector: Vector3) -> Vec3 {
    Vec3::from_array(vector.to_array())
}

pub fn vector3(vector: Vec3) -> Vector3 {
    Vector3::from_array(vector.to_array())
}

pub fn quat(rotation: Quaternion) -> Quat {
    Quat::from_xyzw(rotation.x, rotation.y, rotation.z, rotation.w)
}

pub fn quaternion(rotation: Quat) -> Quaternion {
    Quaternion::new(rotation.x, rotation.y, rotation.z, rotation.w)
}

pub fn transform(matrix: Transform3D) -> Transform {
    let [x, y, z] = matrix.basis.to_cols().map(vec3);
    decompose(Affine3A::from_cols(x.into(), y.into(), z.into(), vec3(matrix.origin).into()))
}

/// Shear is lost, and a matrix that collapses an axis has no rotation.
pub fn decompose(matrix: Affine3A) -> Transform {
    let (scale, rotation, translation) = matrix.to_scale_rotation_translation();
    let rotation = if rotation.is_finite() { rotation.normalize() } else { Quat::IDENTITY };
    Transform::new(translation, rotation, scale)
}

pub fn transform_3d(matrix: impl Into<Mat4>) -> Transform3D {
    let matrix: Mat4 = matrix.into();
    let [x, y, z, origin] = [0, 1, 2, 3].map(|column| vector3(matrix.col(column).truncate()));
    Transform3D::from_cols(x, y, z, origin)
}

/// The same transform in another unit of length.
pub fn with_lengths_times(transform: Transform, factor: f32) -> Transform {
    transform.with_translation(transform.translation() * factor)
}

pub fn variant(value: Value) -> Variant {
    match value {
        Value::Float(number) => number.to_variant(),
        Value::Bool(flag) => flag.to_variant(),
        Value::Vec3(vector) => vector3(vector).to_variant(),
        Value::Quat(rotation) => quaternion(rotation).to_variant(),
        _ => Variant::nil(),
    }
}

/// `None` if the variant has another type.
pub fn value(variant: &Variant, ty: Type) -> Option<Value> {
    match (ty, variant.get_type()) {
        (Type::Float, VariantType::FLOAT) => Some(Value::Float(variant.to::<f64>() as f32)),
        (Type::Float, VariantType::INT) => Some(Value::Float(variant.to::<i64>() as f32)),
        (Type::Bool, VariantType::BOOL) => Some(Value::Bool(variant.to())),
        (Type::Vec3, VariantType::VECTOR3) => Some(Value::Vec3(vec3(variant.to()))),
        (Type::Quat, VariantType::QUATERNION) => Some(Value::Quat(quat(variant.to()))),
        _ => None,
    }
}

pub fn strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> PackedStringArray {
    texts.into_iter().map(GString::from).collect()
}

pub fn messages(diagnostics: &[Diagnostic]) -> PackedStringArray {
    diagnostics.iter().map(|diagnostic| GString::from(diagnostic.to_string().trim_end())).collect()
}

/// The error's text, or "" for a success.
pub fn failure<E: std::fmt::Display>(result: Result<(), E>) -> GString {
    result.err().map_or_else(GString::new, |error| GString::from(&error.to_string()))
}
