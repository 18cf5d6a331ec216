//! Asking the host where the ground is, between two steps.

use glam::Vec3 as Vector;
use kinerig_math::{Affine, Lane, V3};

use super::emit::Emitter;
use super::slot::{Float, Slot, Vec3};
use super::step::{Frame, Step, Visit};
use crate::ground::{Ground, GroundRay};

/// The slots that hold the result of a ray cast.
#[derive(Clone, Copy)]
pub struct Hit {
    /// The ground's normal, not normalised. Zero if the ray hit nothing.
    pub normal: Vec3,
    pub height: Float,
}

struct RayCastStep {
    /// The rows of each ray's origin and length.
    rays: Vec<[u32; 2]>,
    /// The first row of the results. Each ray has four: the normal and the height.
    hits: u32,
    to_host: Affine<f32>,
    from_host: Affine<f32>,
}

/// Emits a step that casts rays straight down, each from an origin and with a length. `conversions` take vectors to and
/// from the host's space.
pub fn cast(code: &Emitter, rays: &[(Vec3, Float)], conversions: [Affine<f32>; 2]) -> Vec<Hit> {
    let hits = code.allocate(4 * rays.len());
    let [to_host, from_host] = conversions;
    let rows = rays.iter().map(|(origin, length)| [origin.row(), length.row()]).collect();
    code.step(RayCastStep { rays: rows, hits, to_host, from_host });
    (hits..).step_by(4).take(rays.len()).map(|row| Hit { normal: Vec3::at(row), height: Float::at(row + 3) }).collect()
}

impl RayCastStep {
    #[inline(never)]
    fn cast_on_host<L: Lane>(&self, frame: &mut Frame<'_, L>, ground: &dyn Ground, characters: &[usize]) {
        let down = self.to_host.vector(V3::new(0.0, -1.0, 0.0));
        let unit = down.length();
        let direction = down.normalized_or(down).into();
        let mut rays = [GroundRay::default(); GroundRay::BATCH];
        let mut lanes_and_rays = [(0, 0); GroundRay::BATCH];
        let mut pending =
            (0..frame.active).flat_map(|lane| (0..self.rays.len()).map(move |ray| (lane, ray))).peekable();
        while pending.peek().is_some() {
            let mut count = 0;
            for (lane, ray) in pending.by_ref().take(GroundRay::BATCH) {
                let [origin, length] = self.rays[ray];
                let origin = V3::from_array([0, 1, 2].map(|i| frame.rows.lane(origin + i, lane)));
                let origin = Vector::from(self.to_host.vector(origin));
                let length = frame.rows.lane(length, lane) * unit;
                rays[count] = GroundRay { character: characters[lane], origin, direction, length, hit: None };
                lanes_and_rays[count] = (lane, ray);
                count += usize::from(origin.is_finite() && length.is_finite() && length >= 0.0);
            }
            ground.cast(&mut rays[..count]);
            for (GroundRay { hit, .. }, &(lane, ray)) in rays.iter().zip(&lanes_and_rays[..count]) {
                let Some((distance, normal)) = *hit else { continue };
                let normal = self.from_host.vector(normal.into());
                let [origin, length] = self.rays[ray];
                let depth = distance / unit;
                let top = frame.rows.lane(origin + 1, lane);
                if (0.0..=frame.rows.lane(length, lane)).contains(&depth) {
                    // Either face of the ground will do, and a normal that is of no use counts as level.
                    let is_usable = normal.y != 0.0 && normal.dot(normal).is_normal();
                    let normal = if is_usable { normal * normal.y.signum() } else { V3::axis(1) };
                    let rows = &mut frame.rows.rows[self.hits as usize + 4 * ray..];
                    for (row, x) in rows.iter_mut().zip([normal.x, normal.y, normal.z, top - depth]) {
                        L::floats_mut(row)[lane] = x;
                    }
                }
            }
        }
    }
}

impl Step for RayCastStep {
    const IS_PURE: bool = false;

    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.rays.as_flattened_mut().iter_mut().for_each(|row| visit(row, false));
        visit(&mut self.hits, true);
    }

    #[inline(always)]
    fn run<L: Lane>(&self, frame: &mut Frame<'_, L>) {
        let zero = L::splat(0.0);
        for (index, &[origin, length]) in self.rays.iter().enumerate() {
            let [_, top, _] = frame.rows.get_array(origin);
            let meets_zero = L::from_mask(zero.le(top) & top.le(frame.rows.get(length)));
            let up = if frame.host.ground.is_none() { meets_zero } else { zero };
            frame.rows.set_array(self.hits + 4 * index as u32, [zero, up, zero, zero]);
        }
        if let Some((ground, characters)) = frame.host.ground {
            self.cast_on_host(frame, ground, characters);
        }
    }
}
