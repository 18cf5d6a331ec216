//! A character's colliders, for the host to draw or to mirror in its own physics.

use std::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable};
use kinerig::Character;

use crate::pointers::{non_null, out_array, write_list};
use crate::status::{Status, guard};

/// The shape of a collider.
#[repr(C)]
pub enum Shape {
    /// The hull of a ball at `origin` and one at `origin + axes[0]`, with the two `radii`. For a sphere they are the same.
    Capsule,
    /// The plane through `origin` whose normal is `axes[0]`.
    Plane,
    /// The box around `origin` whose `axes` lead from there to the middles of three faces.
    Box,
}

/// One collider, in the host's model space. What its shape does not use is 0.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Collider {
    /// A `KinerigShape`, which gives the other fields their meaning.
    pub shape: u32,
    pub origin: [f32; 3],
    pub axes: [[f32; 3]; 3],
    pub radii: [f32; 2],
}

fn converted(collider: kinerig::Collider) -> Option<Collider> {
    let zero = kinerig::glam::Vec3::ZERO;
    let (shape, origin, axes, radii) = match collider {
        kinerig::Collider::Capsule { ends: [start, end], radii } => {
            (Shape::Capsule, start, [end - start, zero, zero], radii)
        }
        kinerig::Collider::Plane { point, normal } => (Shape::Plane, point, [normal, zero, zero], [0.0; 2]),
        kinerig::Collider::Box { centre, half_axes } => (Shape::Box, centre, half_axes, [0.0; 2]),
        _ => return None,
    };
    Some(Collider { shape: shape as u32, origin: origin.into(), axes: axes.map(Into::into), radii })
}

/// Writes up to `capacity` of the colliders that were on in the last frame, and to `count` how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_character_colliders(
    character: Option<&Character>,
    out: *mut Collider,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        let colliders = non_null(character, "character")?.colliders().filter_map(converted);
        // SAFETY: the header's contract.
        write_list(colliders, unsafe { out_array(out, capacity) }?, count)
    })
}
