//! Contacts with the colliders of the world.

use kinerig_math::{Affine, Lane, V3, phase};

use super::Simulation;
use super::rows::{body as b, head};
use crate::physics::collider::rows as c;
use crate::physics::shape::{Contact, Kind, Shape};
use crate::physics::{any, no_lanes};

/// The contact of a point of a body, on the side of the collider that the body's centre is on. A finger is too thin to
/// be trusted with that.
#[inline(always)]
fn contact<L: Lane>(shape: &Shape<L>, kind: Kind, centre: V3<L>, point: V3<L>) -> Contact<L> {
    let own = shape.point_contact(kind, point);
    if kind.is_boundary() {
        return own;
    }
    let near = shape.point_contact(kind, centre);
    let gap = near.gap + (point - centre).dot(near.normal);
    Contact::select(own.normal.dot(near.normal).below(-0.9), Contact { gap, ..near }, own)
}

impl<L: Lane> Simulation<'_, L> {
    /// Brings the stored colliders into this frame's model space. One that was off appears at its place.
    #[inline(always)]
    pub(super) fn load_colliders(&mut self, is_fresh: L::Mask) {
        let rotation = self.head.get(0, head::ROOT_DELTA_ROTATION);
        let root_delta = Affine::rigid(self.head.get(0, head::ROOT_DELTA_TRANSLATION), rotation);
        for index in 0..self.ragdoll.colliders.len() {
            let record = self.colliders.record(index);
            let last = c::LAST.shape::<L>(record).moved(root_delta, rotation);
            let was_on = !is_fresh & c::LAST.is_on::<L>(record) & last.origin.dot(last.origin).below(1e12);
            let shape = Shape::select(was_on, last, c::FRAME.shape(record));
            c::LAST.set_shape(record, shape);
        }
    }

    /// Stores the colliders as this frame has them.
    #[inline(always)]
    pub(super) fn store_colliders(&mut self) {
        for index in 0..self.ragdoll.colliders.len() {
            let record = self.colliders.record(index);
            let shape = c::FRAME.shape::<L>(record);
            c::LAST.set_shape(record, shape);
        }
    }

    /// Resolves the contacts of a substep, which goes from one share of the frame to another. Returns the lanes in which
    /// a collider bears the body.
    ///
    /// A contact is found where the substep began, and so on the side that the body came from, however thin the collider.
    #[inline(always)]
    pub(super) fn solve_collider_contacts(&mut self, h: L, [start, end]: [L; 2]) -> L::Mask {
        let ragdoll = self.ragdoll;
        let down = self.head.get(0, head::GRAVITY);
        let mut is_borne = no_lanes::<L>();
        for (index, collider) in ragdoll.colliders.iter().enumerate() {
            let record = self.colliders.record(index);
            let is_on = self.active_lanes & c::FRAME.is_on::<L>(record);
            let last = c::LAST.shape::<L>(record);
            let before = last.mix(c::FRAME.shape(record), start);
            let now = last.mix(c::FRAME.shape(record), end);
            let spheres = 2 * ragdoll.bodies.len() + ragdoll.extremities.len();
            // After the spheres come the capsules between them, which meet edges and poles.
            let capsules = if collider.kind.is_boundary() { 0 } else { ragdoll.bodies.len() };
            let mut is_any_near = false;
            for body in 0..ragdoll.bodies.len() {
                let centre = self.bodies.get(body, b::PREVIOUS_POSITION);
                let reach = self.scale * (1.5 * ragdoll.bodies[body].length + ragdoll.bodies[body].radius + 0.2);
                let is_near = is_on & before.point_contact(collider.kind, centre).gap.lt(reach);
                self.bodies.set(body, b::IS_NEAR_COLLIDER, L::from_mask(is_near));
                is_any_near |= any::<L>(is_near);
            }
            for part in 0..if is_any_near { spheres + capsules } else { 0 } {
                let (body, mut offset, radius) = match part.checked_sub(spheres) {
                    Some(body) => (body, V3::splat(V3::ZERO), ragdoll.bodies[body].radius),
                    None => self.ground_sphere(part),
                };
                let mut is_near = self.bodies.get(body, b::IS_NEAR_COLLIDER).above(0.0);
                if !any::<L>(is_near) {
                    continue;
                }
                let bone = self.bodies.get(body, b::BONE);
                let centre = self.bodies.get(body, b::PREVIOUS_POSITION);
                let rotation = self.bodies.get(body, b::PREVIOUS_ROTATION);
                if part >= spheres {
                    let span = rotation.rotate(bone);
                    let along = before.closest_link_fraction(collider.kind, centre - span * L::splat(0.5), span);
                    offset = bone * along;
                    is_near = is_near & along.above(0.05) & along.below(0.95);
                }
                let offset = offset - bone * L::splat(0.5);
                let point = centre + rotation.rotate(offset);
                let Contact { gap, normal, axis_fraction, .. } =
                    phase!(L, contact(&before, collider.kind, centre, point));
                let surface_motion = now.surface_displacement(&before, collider.kind, point, axis_fraction);
                let arm = self.bodies.get(body, b::ROTATION).rotate(offset);
                let moved = self.bodies.get(body, b::POSITION) + arm - point - surface_motion;
                let radius = self.scale * radius;
                let depth = radius - gap - moved.dot(normal);
                let is_penetrating = is_near & depth.above(0.0);
                if any::<L>(is_penetrating) {
                    let friction = L::splat(collider.friction);
                    let arm = arm - normal * radius;
                    self.resolve_contact(h, is_penetrating, (body, arm), (normal, depth), surface_motion, friction);
                    is_borne = is_borne | is_penetrating & normal.dot(down).below(0.0);
                }
            }
        }
        is_borne
    }

    /// The output has exact joints and limits, and so may be in a collider where the simulated bodies are not. It is moved
    /// as a whole by a share of what keeps each sphere's centre half its radius outside.
    #[inline(always)]
    pub(super) fn move_output_out_of_colliders(&mut self, has_output: L::Mask, share: L) {
        let ragdoll = self.ragdoll;
        let mut shift = V3::splat(V3::ZERO);
        for (index, collider) in ragdoll.colliders.iter().enumerate() {
            let record = self.colliders.record(index);
            let is_on = c::FRAME.is_on::<L>(record);
            let shape = c::FRAME.shape::<L>(record);
            for sphere in 0..2 * ragdoll.bodies.len() + ragdoll.extremities.len() {
                let (body, offset, radius) = self.ground_sphere(sphere);
                let centre = self.bodies.get(body, b::POSITION);
                let point = centre - self.half_bone(body) + self.bodies.get(body, b::ROTATION).rotate(offset);
                let Contact { gap, normal, .. } = phase!(L, contact(&shape, collider.kind, centre, point));
                let shown = self.bodies.get(body, b::OUTPUT_POSITION)
                    + self.bodies.get(body, b::OUTPUT_ROTATION).rotate(offset);
                let depth = self.scale * (0.5 * radius) - gap - (shown + shift - point).dot(normal);
                shift = V3::select(is_on & depth.above(0.0), shift + normal * depth, shift);
            }
        }
        for body in 0..ragdoll.bodies.len() {
            let position = self.bodies.get(body, b::OUTPUT_POSITION) + shift * share;
            self.bodies.set_masked(has_output, body, b::OUTPUT_POSITION, position);
        }
    }
}
