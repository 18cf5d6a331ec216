//! Asking the host where the ground is, between two steps.

use glam::Vec3 as Vector;
use kinerig_math::{Affine, LANES, Lane8, Q, Row, V3};

use super::emit::Emitter;
use super::slot::{Float, Slot, Vec3};
use super::step::{Access, Frame, HostContext, Packer, Packing, Step, Visit, boxed};
use crate::ground::GroundRay;
use crate::world::RayFrame;

/// The slots that hold the result of a ray cast.
#[derive(Clone, Copy)]
pub struct Hit {
    /// The ground's normal, not normalised. Zero if the ray hit nothing.
    pub normal: Vec3,
    pub height: Float,
}

#[derive(Clone)]
struct RayCastStep {
    /// The rows of each ray's origin and length.
    rays: Vec<[u32; 2]>,
    /// The first row of the results. Each ray has four: the normal and the height.
    hits: u32,
    /// If its lanes are the rays of one character, how many those are.
    spread_rays: Option<usize>,
    /// Whether its rays and results are in upright space; else they are in the world.
    is_upright: bool,
    to_host: Affine<f32>,
    from_host: Affine<f32>,
}

/// Emits a step that casts rays straight down, each from an origin and with a length. `conversions` take vectors to and
/// from the host's space. If `is_upright`, down is the character's, and all values are in upright space.
pub fn cast(code: &Emitter, rays: &[(Vec3, Float)], is_upright: bool, conversions: [Affine<f32>; 2]) -> Vec<Hit> {
    let hits = code.allocate(4 * rays.len());
    let [to_host, from_host] = conversions;
    let rows = rays.iter().map(|(origin, length)| [origin.row(), length.row()]).collect();
    code.step(RayCastStep { rays: rows, hits, spread_rays: None, is_upright, to_host, from_host });
    (hits..).step_by(4).take(rays.len()).map(|row| Hit { normal: Vec3::at(row), height: Float::at(row + 3) }).collect()
}

impl RayCastStep {
    /// The lane and the index among `rays` of one character's ray.
    #[inline]
    fn locate(&self, character: usize, ray: usize) -> (usize, usize) {
        match self.spread_rays {
            Some(_) => (ray % LANES, ray / LANES),
            None => (character, ray),
        }
    }

    /// A character's frame, if its rays are tilted.
    #[inline]
    fn tilted<'a>(&self, host: &HostContext<'a>, character: usize) -> Option<&'a RayFrame> {
        host.ray_frames.get(host.first + character).filter(|frame| self.is_upright && frame.tilt != Q::IDENTITY)
    }

    /// Asks the host's ground, or else the level one that stands in for it.
    #[inline(never)]
    fn cast_each(&self, rows: &mut [Row], host: &HostContext<'_>, characters: usize) {
        let level_down = V3::new(0.0, -1.0, 0.0);
        let host_down = self.to_host.vector(level_down);
        let unit = host_down.length();
        let level_direction = Vector::from(host_down.normalized_or(host_down));
        let mut rays = [GroundRay::default(); GroundRay::BATCH];
        let mut sources = [(0, 0); GroundRay::BATCH];
        let mut count = 0;
        for character in 0..characters {
            let tilted = self.tilted(host, character);
            let floor = host.ray_frames.get(host.first + character).map_or(0.0, |frame| frame.floor);
            let place = match host.ground {
                Some((_, places)) => places[host.first + character],
                // It has its answers already.
                None if tilted.is_none() && floor == 0.0 => continue,
                None => 0,
            };
            let down = tilted.map_or(level_down, |frame| frame.tilt.rotate(level_down));
            let direction = tilted.map_or(level_direction, |_| self.to_host.vector(down).normalized_or(down).into());
            for ray in 0..self.spread_rays.unwrap_or(self.rays.len()) {
                if count == GroundRay::BATCH {
                    self.answer(rows, host, (&mut rays, &sources), unit);
                    count = 0;
                }
                let (lane, index) = self.locate(character, ray);
                let [origin, length] = self.rays[index].map(|row| row as usize);
                let mut origin = V3::new(rows[origin].0[lane], rows[origin + 1].0[lane], rows[origin + 2].0[lane]);
                if let Some(&RayFrame { tilt, pivot, .. }) = tilted {
                    origin = pivot + tilt.rotate(origin - pivot);
                }
                let mut hit = None;
                if host.ground.is_none() {
                    hit = Some(((floor - origin.y) / down.y * unit, -level_direction));
                    rows[self.hits as usize + 4 * index + 1].0[lane] = 0.0;
                }
                let origin = Vector::from(self.to_host.vector(origin));
                let length = rows[length].0[lane] * unit;
                rays[count] = GroundRay { character: place, origin, direction, length, hit };
                sources[count] = (character as u32, ray as u32);
                count += usize::from(origin.is_finite() && length.is_finite() && length >= 0.0);
            }
        }
        self.answer(rows, host, (&mut rays[..count], &sources), unit);
    }

    /// Casts a batch of rays and writes their hits. `sources` has each one's character and number, and `unit` is a metre
    /// in the host's lengths.
    fn answer(
        &self,
        rows: &mut [Row],
        host: &HostContext<'_>,
        (rays, sources): (&mut [GroundRay], &[(u32, u32)]),
        unit: f32,
    ) {
        if let Some((ground, _)) = host.ground {
            ground.cast(rays);
        }
        for (GroundRay { hit, .. }, &(character, ray)) in rays.iter().zip(sources) {
            let Some((distance, normal)) = *hit else { continue };
            let (lane, index) = self.locate(character as usize, ray as usize);
            let mut normal = self.from_host.vector(normal.into());
            if let Some(frame) = self.tilted(host, character as usize) {
                normal = frame.tilt.conjugate().rotate(normal);
            }
            let [origin, length] = self.rays[index];
            let depth = distance / unit;
            let top = rows[(origin + 1) as usize].0[lane];
            if (0.0..=rows[length as usize].0[lane]).contains(&depth) {
                // Either face of the ground will do, and a normal that is of no use counts as level.
                let is_usable = normal.y != 0.0 && normal.dot(normal).is_normal();
                let normal = if is_usable { normal * normal.y.signum() } else { V3::axis(1) };
                let rows = &mut rows[self.hits as usize + 4 * index..];
                for (row, x) in rows.iter_mut().zip([normal.x, normal.y, normal.z, top - depth]) {
                    row.0[lane] = x;
                }
            }
        }
    }
}

impl Step for RayCastStep {
    const IS_PURE: bool = false;

    fn visit(&mut self, visit: &mut Visit<'_>) {
        for [origin, length] in &mut self.rays {
            visit(origin, Access::Read(3));
            visit(length, Access::Read(1));
        }
        visit(&mut self.hits, Access::Write(4 * self.rays.len()));
    }

    fn packing(&self) -> Packing {
        Packing::Spread
    }

    fn spread(&self, packer: &mut dyn Packer) {
        let in_lanes = |rays: &[[u32; 2]]| {
            [(0, 3), (1, 1)]
                .map(|(part, width)| packer.read(std::array::from_fn(|lane| Some(rays.get(lane)?[part])), width))
        };
        let rays: Vec<[u32; 2]> = self.rays.chunks(LANES).map(in_lanes).collect();
        let hits = packer.allocate(4 * rays.len());
        for row in 0..4 * self.rays.len() {
            let ray = row / 4;
            packer.place(self.hits + row as u32, hits + (4 * (ray / LANES) + row % 4) as u32, ray % LANES);
        }
        packer.push(boxed(Self { rays, hits, spread_rays: Some(self.rays.len()), ..*self }));
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, frame: &mut Frame<'_, L>) {
        let zero = L::splat(0.0);
        for (index, &[origin, length]) in self.rays.iter().enumerate() {
            let [_, top, _] = frame.rows.get_array(origin);
            let meets_zero = L::from_mask(zero.le(top) & top.le(frame.rows.get(length)));
            let up = if frame.host.ground.is_none() { meets_zero } else { zero };
            frame.rows.set_array(self.hits + 4 * index as u32, [zero, up, zero, zero]);
        }
        if frame.host.ground.is_some() || !frame.host.ray_frames.is_empty() {
            self.cast_each(frame.rows.rows, frame.host, frame.active);
        }
    }
}
