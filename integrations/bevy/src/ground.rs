//! The game's ground.

use bevy::prelude::*;
use kinerig::GroundRay;

use crate::crowds::Member;

type Cast = dyn Fn(Entity, Ray3d, f32) -> Option<(f32, Vec3)> + Send + Sync;

/// The ground for `<foot-ik>` and `<balance>`. Without this resource it is level at height 0.
#[derive(Resource)]
pub struct RigGround(Box<Cast>);

impl RigGround {
    /// `cast` gets the character that asks, a ray down the character's own up axis and its length, and gives the distance
    /// to the first ground that it meets, with that ground's normal.
    pub fn new(cast: impl Fn(Entity, Ray3d, f32) -> Option<(f32, Vec3)> + Send + Sync + 'static) -> Self {
        Self(Box::new(cast))
    }

    pub(crate) fn for_members<'a>(&'a self, members: &'a [Member]) -> impl kinerig::Ground + 'a {
        move |rays: &mut [GroundRay]| {
            for ray in rays {
                let direction = Dir3::new(ray.direction.to_array().into()).unwrap_or(Dir3::NEG_Y);
                let hit = self.0(
                    members[ray.character].entity,
                    Ray3d::new(ray.origin.to_array().into(), direction),
                    ray.length,
                );
                ray.hit = hit.map(|(distance, normal)| (distance, normal.to_array().into()));
            }
        }
    }
}
