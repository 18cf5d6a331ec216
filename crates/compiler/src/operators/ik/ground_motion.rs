//! The motion of the ground under `foot-ik`, such as a belt's or a turntable's.

use kinerig_kernels::algebra;
use kinerig_kernels::ik::common::scale_vec3;
use kinerig_kernels::ik::leg::carried_by_ground;
use kinerig_runtime::executor::Vec3;

use crate::bind::{Context, PointSpace, TypedElement};

/// In upright space.
pub(super) struct GroundMotion {
    /// The ground's velocity at `root`.
    velocity: Vec3,
    angular_velocity: Option<Vec3>,
    root: Vec3,
}

impl GroundMotion {
    pub fn new(cx: &Context<'_>, item: TypedElement<'_>) -> Self {
        Self {
            velocity: cx.to_upright(cx.port(item, "ground-velocity")),
            angular_velocity: item
                .has("ground-angular-velocity")
                .then(|| cx.to_upright(cx.port(item, "ground-angular-velocity"))),
            root: algebra::point(cx, cx.model_to(PointSpace::Upright), cx.zero()),
        }
    }

    /// How far the ground that is now `at` a point has come in this frame.
    pub fn carried(&self, cx: &Context<'_>, at: Vec3) -> Vec3 {
        match self.angular_velocity {
            Some(angular_velocity) => carried_by_ground(cx, self.velocity, angular_velocity, self.root, at, cx.dt()),
            None => scale_vec3(cx, self.velocity, cx.dt()),
        }
    }

    /// A vector of the last frame, turned as the ground has since.
    pub fn turned(&self, cx: &Context<'_>, vector: Vec3) -> Vec3 {
        self.angular_velocity.map_or(vector, |angular_velocity| {
            algebra::rotate(cx, algebra::from_expmap(cx, scale_vec3(cx, angular_velocity, cx.dt())), vector)
        })
    }
}
