//! Axis-aligned bounding boxes.

use glam::Vec3;

/// The box around some points. Those that are not finite are left out.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Bounds {
    /// With no points, the origin.
    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Self {
        let boxes = points.into_iter().filter(|point| point.is_finite()).map(|point| Self { min: point, max: point });
        let union = boxes.reduce(|a, b| Self { min: a.min.min(b.min), max: a.max.max(b.max) });
        union.unwrap_or(Self { min: Vec3::ZERO, max: Vec3::ZERO })
    }

    pub fn centre(&self) -> Vec3 {
        self.min.midpoint(self.max)
    }

    /// The longest side.
    pub fn size(&self) -> f32 {
        (self.max - self.min).max_element()
    }
}
