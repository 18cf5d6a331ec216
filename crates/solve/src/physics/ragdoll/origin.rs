//! Keeps a frame's simulation near its own origin, however far a clip carries the body from the model's.

use kinerig_math::{Lane, V3};

use super::Simulation;
use super::rows::{body as b, head};
use crate::physics::collider::rows::FRAME;
use crate::physics::zero;

impl<L: Lane> Simulation<'_, L> {
    /// Makes the inputs relative to `origin`. The stored points follow with the root delta.
    #[inline(always)]
    pub(super) fn move_to_origin(&mut self, origin: V3<L>) {
        self.head.add(0, head::ROOT_DELTA_TRANSLATION, -origin);
        self.head.add(0, head::HIT_POSITION, -origin);
        for body in 0..self.ragdoll.bodies.len() {
            self.bodies.add(body, b::POSED_POSITION, -origin);
            self.bodies.add(body, b::GROUND_POINT, -origin);
        }
        for collider in 0..self.ragdoll.colliders.len() {
            self.colliders.add(collider, FRAME.origin, -origin);
        }
    }

    /// Takes the state and the results back to model space.
    #[inline(always)]
    pub(super) fn move_back(&mut self, origin: V3<L>) {
        // Where the origin is 0 this is −0, and adding that changes no bit.
        let shift = -(zero() - origin);
        let has_wound = (self.head.get(0, head::IS_DOWN) + self.head.get(0, head::BLEND_WEIGHT)).above(0.0);
        self.head.set_masked(has_wound, 0, head::WOUND, self.head.get(0, head::WOUND) + shift);
        for body in 0..self.ragdoll.bodies.len() {
            for field in [b::POSED_POSITION, b::POSITION, b::FOOT_TARGET, b::OUTPUT_POSITION] {
                self.bodies.add(body, field, shift);
            }
        }
        for collider in 0..self.ragdoll.colliders.len() {
            self.colliders.add(collider, FRAME.origin, shift);
        }
    }
}
