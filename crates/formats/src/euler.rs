//! Euler angles that run on continuously.

use std::f64::consts::{PI, TAU};

use glam::{DMat3, DQuat, DVec3};
use kinerig_anim::MapEach;

/// A turn about an axis. It uses libm, so that a file has the same bits on every platform.
pub(crate) fn turn(axis: usize, angle: f64) -> DQuat {
    let (sin, cos) = libm::sincos(angle / 2.0);
    DQuat::from_vec4((DVec3::AXES[axis] * sin).extend(cos))
}

/// Of all the angles (z, x, y) with `Rz·Rx·Ry = rotation`, those nearest to `previous`.
pub(crate) fn zxy_nearest(rotation: DQuat, previous: DVec3) -> DVec3 {
    let bottom_row = DMat3::from_quat(rotation).row(2);
    let cos_x = libm::hypot(bottom_row.x, bottom_row.z);
    let x = libm::atan2(bottom_row.y, cos_x);
    // In gimbal lock any y serves, since z takes up the rest.
    let y = if cos_x < 1e-6 { previous.z } else { libm::atan2(-bottom_row.x, bottom_row.z) };
    let about_z = rotation * turn(1, -y) * turn(0, -x);
    let z = 2.0 * libm::atan2(about_z.z, about_z.w);
    let [direct, flipped] = [DVec3::new(z, x, y), DVec3::new(z + PI, PI - x, y + PI)]
        .map_each(|angles| angles + ((previous - angles) / TAU).round() * TAU);
    if direct.distance(previous) <= flipped.distance(previous) { direct } else { flipped }
}

/// Of all the angles (x, y, z) with `Rz·Ry·Rx = rotation`, those nearest to `previous`.
pub(crate) fn zyx_nearest(rotation: DQuat, previous: DVec3) -> DVec3 {
    // The inverse is `Rx·Ry·Rz` of the negated angles, which is `Rz·Rx·Ry` with the axes renamed.
    let inverse = rotation.conjugate();
    -zxy_nearest(DQuat::from_xyzw(inverse.y, inverse.z, inverse.x, inverse.w), -previous)
}

/// `Rz·Ry·Rx`.
pub(crate) fn from_zyx(angles: DVec3) -> DQuat {
    turn(2, angles.z) * turn(1, angles.y) * turn(0, angles.x)
}
