//! The forces that let a chain rest in its modelled shape.
//!
//! A modelled shape already shows the effect of gravity. So each link is relieved of the weight that hangs from it, as
//! that acts on the upright body, and is pulled along its pose by as much. It then swings about its pose as a pendulum
//! does about the vertical, and a link that hangs straight down gets no force at all.

use kinerig_math::{Lane8, V3};

use super::Simulation;
use super::rows::{head, particle as p};
use crate::physics::zero;

impl<L: Lane8> Simulation<'_, L> {
    /// Finds each particle's acceleration for this frame's pose.
    #[inline(always)]
    pub(super) fn find_support(&mut self) {
        let firmness = self.head.get(0, head::STIFFNESS_SCALE).min(L::splat(1.0));
        let gravity = self.head.get(0, head::GRAVITY).length() * firmness;
        let points = &mut self.points;
        let anchors = self.strands.anchors;
        for (record, particle) in self.strands.indexed_particles() {
            let parent = particle.parent;
            let length = points.get(record, p::LENGTH);
            let bone = points.get(record, p::FRAME_GOAL) - points.get(parent, p::FRAME_GOAL);
            let weight = gravity * L::load(&particle.material.supported_mass);
            let pull = if particle.can_stretch { zero() } else { bone * (weight.abs() / length) };
            let force = V3::select(length.above(1e-6), pull - points.get(particle.root, p::SUPPORT) * weight, zero());
            points.set(record, p::SUPPORT, force * L::load(&particle.material.inverse_mass));
            if parent >= anchors && !particle.is_one_way {
                let inverse_mass = L::load(&self.strands.particles[parent - anchors].material.inverse_mass);
                points.add(parent, p::SUPPORT, particle.if_present(-force * inverse_mass));
            }
        }
    }
}
