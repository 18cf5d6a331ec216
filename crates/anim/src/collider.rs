//! A collider as tools draw it.

use crate::collect::MapEach;
use crate::portable;
use glam::Vec3;

/// The surface of one collider.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Collider {
    /// The hull of two balls. For a sphere they are the same.
    Capsule {
        /// Their centres.
        ends: [Vec3; 2],
        /// Their radii.
        radii: [f32; 2],
    },
    /// A plane without bounds.
    Plane {
        /// A point on it.
        point: Vec3,
        /// Of unit length.
        normal: Vec3,
    },
    /// A box.
    Box {
        /// Its centre.
        centre: Vec3,
        /// From there to the middles of three faces.
        half_axes: [Vec3; 3],
    },
}

impl Collider {
    /// This collider rotated about the origin, and then translated.
    #[doc(hidden)]
    pub fn placed(self, translation: Vec3, rotation: glam::Quat) -> Self {
        match self {
            Self::Capsule { ends, radii } => {
                Self::Capsule { ends: ends.map_each(|end| translation + portable::rotate(rotation, end)), radii }
            }
            Self::Plane { point, normal } => Self::Plane {
                point: translation + portable::rotate(rotation, point),
                normal: portable::rotate(rotation, normal),
            },
            Self::Box { centre, half_axes } => Self::Box {
                centre: translation + portable::rotate(rotation, centre),
                half_axes: half_axes.map_each(|axis| portable::rotate(rotation, axis)),
            },
        }
    }
}
