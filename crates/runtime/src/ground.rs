//! The host's ground, which a rig casts rays at.

use glam::Vec3 as Vector;
use kinerig_math::LANES;

/// A ray that looks for ground under a character, in the host's world.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GroundRay {
    /// The index in its crowd of the character that casts the ray; 0 for an instance.
    pub character: usize,
    /// Where it starts.
    pub origin: Vector,
    /// The character's down, which tilts with its root. It is of unit length.
    pub direction: Vector,
    /// How far it goes.
    pub length: f32,
    /// For the host to set: the distance to the first ground that it meets, and that ground's normal.
    pub hit: Option<(f32, Vector)>,
}

impl GroundRay {
    /// The most rays that one call of [`Ground::cast`] gets.
    #[doc(hidden)]
    pub const BATCH: usize = 16 * LANES;
}

/// The host's ground. A closure over the rays is one.
///
/// A frame keeps its promises if the answer to a ray depends on that ray alone, and nothing is allocated.
pub trait Ground: Sync {
    /// Sets the `hit` of each ray that meets ground. The rays are those of one operator, for up to eight characters,
    /// and the call comes from any of a crowd's threads.
    fn cast(&self, rays: &mut [GroundRay]);
}

impl<F: Fn(&mut [GroundRay]) + Sync> Ground for F {
    fn cast(&self, rays: &mut [GroundRay]) {
        self(rays);
    }
}
