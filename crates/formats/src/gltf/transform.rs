//! A node's transform, from its matrix or its translation, rotation and scale.

use std::ops::Range;

use glam::{Affine3A, Mat3, Mat4, Quat, Vec3};
use kinerig_anim::{MapEach, Transform, portable};

use super::json::{GltfResult, JsonCursor};

/// The members of a node that make up a [`Transform`], and where each lies in it.
pub(super) const CHANNELS: [(&str, Range<usize>); 3] = [("translation", 0..3), ("rotation", 3..7), ("scale", 7..10)];

/// A rotation of unit length. One that is already there, to rounding, keeps its bits.
pub(super) fn normalize_rotation(rotation: Quat) -> Quat {
    if (portable::dot(rotation, rotation) - 1.0).abs() < 5e-7 {
        return rotation;
    }
    portable::normalize(rotation)
}

/// A node's transform as the file has it.
pub(super) fn local(node: &JsonCursor) -> GltfResult<Transform> {
    if let Some(matrix) = matrix(node)? {
        return Ok(decompose(&matrix));
    }
    Ok(Transform::new(
        node.get("translation").floats_or([0.0; 3])?.into(),
        Quat::from_array(node.get("rotation").floats_or([0.0, 0.0, 0.0, 1.0])?),
        node.get("scale").floats_or([1.0; 3])?.into(),
    ))
}

/// Some exporters write an identity matrix beside the channels that they mean.
pub(super) fn matrix(node: &JsonCursor) -> GltfResult<Option<Affine3A>> {
    let matrix = Mat4::from_cols_array(&node.get("matrix").floats_or(Mat4::IDENTITY.to_cols_array())?);
    Ok((matrix != Mat4::IDENTITY).then(|| Affine3A::from_mat4(matrix)))
}

/// A mirror goes into the scale on x. An axis scaled to nothing takes a direction perpendicular to the others.
fn decompose(matrix: &Affine3A) -> Transform {
    let linear = Mat3::from(matrix.matrix3);
    let mut scale = Vec3::from_array([0, 1, 2].map_each(|axis| linear.col(axis).length()));
    let mut axes = [0, 1, 2].map_each(|axis| linear.col(axis).normalize_or_zero());
    if axes[0].cross(axes[1]).dot(axes[2]) < 0.0 {
        scale.x = -scale.x;
        axes[0] = -axes[0];
    }
    for axis in 0..3 {
        if axes[axis] == Vec3::ZERO {
            let next = axes[(axis + 1) % 3];
            let last = axes[(axis + 2) % 3];
            let any_perpendicular =
                (next + last).try_normalize().map_or(Vec3::X, |other| other.any_orthonormal_vector());
            axes[axis] = next.cross(last).normalize_or(any_perpendicular);
        }
    }
    Transform::new(
        matrix.translation.into(),
        normalize_rotation(Quat::from_mat3(&Mat3::from_cols(axes[0], axes[1], axes[2]))),
        scale,
    )
}

pub(super) fn is_sheared(linear: &Mat3, decomposed: &Transform) -> bool {
    !linear.abs_diff_eq(decomposed.to_affine().matrix3.into(), 1e-3 * decomposed.scale().abs().max_element())
}
