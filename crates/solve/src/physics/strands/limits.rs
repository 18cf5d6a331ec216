//! The directions that a link may take.

use kinerig_math::{Lane8, Real, V3};

use super::Simulation;
use super::model::{LimitShape, Particle};
use super::rows::particle as p;
use crate::physics::{direction_and_length, non_negative, swing};

/// The directions whose dot product with `axis` is at least `cosine`.
#[derive(Clone, Copy)]
pub(super) struct Cone<R> {
    pub axis: V3<R>,
    pub cosine: R,
}

impl<R: Real> Cone<R> {
    #[inline(always)]
    pub fn excludes(self, direction: V3<R>) -> R::Mask {
        direction.dot(self.axis).lt(self.cosine)
    }

    /// The direction on the cone's surface that is nearest to `direction`.
    #[inline(always)]
    pub fn project(self, direction: V3<R>) -> V3<R> {
        let sideways = direction.reject_from_normalized(self.axis);
        let cosine = self.cosine.clamp(R::splat(-1.0), R::splat(1.0));
        let sideways = V3::select(sideways.dot(sideways).above(1e-10), sideways, self.axis.perpendicular());
        self.axis * cosine + direction_and_length(sideways).0 * (R::splat(1.0) - cosine * cosine).sqrt()
    }

    /// The nearer of the two directions that lie on both cones' surfaces. If the surfaces do not intersect, a
    /// compromise in the plane of the two axes.
    #[inline(always)]
    pub fn project_to_intersection(self, other: Self, direction: V3<R>) -> V3<R> {
        let dot = self.axis.dot(other.axis);
        let edge = self.axis.cross(other.axis);
        let one = R::splat(1.0);
        let squared = edge.dot(edge);
        let in_plane = self.axis * (self.cosine - other.cosine * dot) + other.axis * (other.cosine - self.cosine * dot);
        let in_plane = in_plane * (one / squared);
        let height = (non_negative(one - in_plane.dot(in_plane)) / squared).sqrt().times_sign_of(edge.dot(direction));
        V3::select(squared.above(1e-6), (in_plane + edge * height).normalized_or(direction), direction)
    }
}

impl<L: Lane8> Simulation<'_, L> {
    /// The nearest direction within a limit that has axes of its own. Those follow the parent link.
    #[inline(always)]
    pub(super) fn limit_direction(&self, record: usize, particle: &Particle, direction: V3<L>) -> V3<L> {
        let parent = particle.parent;
        let at_frame_end = self.points.get(record, p::FRAME_GOAL) - self.points.get(parent, p::FRAME_GOAL);
        let now = self.points.get(record, p::GOAL) - self.points.get(parent, p::GOAL);
        // The axes are given for the frame's end, and the pose may still be on its way there.
        let mut rotation = swing(direction_and_length(at_frame_end).0, direction_and_length(now).0);
        if parent >= self.strands.anchors {
            rotation = self.points.get(parent, p::ROTATION) * rotation;
        }
        let centre = rotation.rotate(self.points.get(record, p::LIMIT_AXIS)).normalized_or(direction);
        let cosine = if let Some(cosine) = &particle.material.cone_cosine { L::load(cosine) } else { L::splat(-1.0) };
        let cone = Cone { axis: centre, cosine };
        if particle.limit_shape != LimitShape::Hinge {
            return V3::select(cone.excludes(direction), cone.project(direction), direction);
        }
        let hinge = rotation.rotate(self.points.get(record, p::HINGE_AXIS));
        let hinge = hinge.reject_from_normalized(centre).normalized_or(centre.perpendicular());
        let in_plane = direction.reject_from_normalized(hinge).normalized_or(centre);
        let forward = hinge.cross(centre);
        let sine = non_negative(L::splat(1.0) - cosine * cosine).sqrt();
        let at_limit = centre * cosine + forward * sine.times_sign_of(forward.dot(in_plane));
        let in_plane = V3::select(cone.excludes(in_plane), at_limit, in_plane);
        let max_sideways = L::load(&particle.material.side_sine);
        let sideways = direction.dot(hinge).clamp(-max_sideways, max_sideways);
        in_plane * non_negative(L::splat(1.0) - sideways * sideways).sqrt() + hinge * sideways
    }
}
