//! Maths that gives the same bits everywhere: glam's scalar `f64` types, with trigonometry from `libm`.

pub use kinerig::glam::{DMat3, DQuat, DVec3, dvec3};

/// 0 at `from`, 1 at `to`, and flat at both.
pub fn smoothstep(from: f64, to: f64, x: f64) -> f64 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// The rotation about a vector by its length in degrees.
pub fn rotation_degrees(degrees: DVec3) -> DQuat {
    let (sin, cos) = libm::sincos(degrees.length().to_radians() / 2.0);
    DQuat::from_vec4((degrees.normalize_or_zero() * sin).extend(cos))
}

/// The same point on the other side of the body.
pub fn mirrored(point: DVec3) -> DVec3 {
    dvec3(-point.x, point.y, point.z)
}

/// A position with axes.
#[derive(Clone, Copy)]
pub struct Frame {
    pub origin: DVec3,
    pub rotation: DQuat,
}

impl Frame {
    pub const WORLD: Self = Self { origin: DVec3::ZERO, rotation: DQuat::IDENTITY };

    /// At `origin`, with +y towards `end` and +z as near to `front` as that allows.
    pub fn along(origin: DVec3, end: DVec3, front: DVec3) -> Self {
        let y = (end - origin).normalize();
        let x = y.cross(front).normalize();
        Self { origin, rotation: DQuat::from_mat3(&DMat3::from_cols(x, y, x.cross(y))) }
    }

    pub fn to_world(self, local: DVec3) -> DVec3 {
        self.origin + self.rotation * local
    }

    pub fn to_local(self, world: DVec3) -> DVec3 {
        self.rotation.inverse() * (world - self.origin)
    }

    /// With its origin moved along its own axes.
    pub fn moved(self, x: f64, y: f64, z: f64) -> Self {
        Self { origin: self.to_world(dvec3(x, y, z)), ..self }
    }

    /// `child`, which is relative to this frame, in the space that this frame is in.
    pub fn then(self, child: Self) -> Self {
        Self { origin: self.to_world(child.origin), rotation: self.rotation * child.rotation }
    }

    pub fn inverse(self) -> Self {
        Self { origin: self.to_local(DVec3::ZERO), rotation: self.rotation.inverse() }
    }

    /// On the other side of the body, with y and z mirrored.
    pub fn mirrored(self) -> Self {
        let [x, y, z, w] = self.rotation.to_array();
        Self { origin: mirrored(self.origin), rotation: DQuat::from_xyzw(x, -y, -z, w) }
    }
}
