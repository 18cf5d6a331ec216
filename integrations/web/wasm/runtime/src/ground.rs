//! Ground that JavaScript casts rays at.

use kinerig::glam::Vec3;
use kinerig::{Ground, GroundRay};

/// The character's index, the origin, the direction and the length; then for JavaScript to set, the distance, which
/// comes negative for no hit, and the normal.
type PlainRay = [f32; 12];

#[link(wasm_import_module = "kinerig")]
unsafe extern "C" {
    fn cast_ray(ray: *mut PlainRay);
}

pub struct HostGround;

impl Ground for HostGround {
    fn cast(&self, rays: &mut [GroundRay]) {
        for ray in rays {
            let mut plain: PlainRay = [0.0; 12];
            plain[0] = ray.character as f32;
            ray.origin.write_to_slice(&mut plain[1..]);
            ray.direction.write_to_slice(&mut plain[4..]);
            plain[7] = ray.length;
            plain[8] = -1.0;
            // SAFETY: JavaScript writes only these floats, catches what its callback throws, and refuses any use of the
            // crowd until the frame is over.
            unsafe { cast_ray(&mut plain) };
            ray.hit = Some((plain[8], Vec3::from_slice(&plain[9..])));
        }
    }
}
