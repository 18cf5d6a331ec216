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
    /// Asks the host's ground, or else the level one that stands in for it.
    #[inline(never)]
    fn cast_each(&self, rows: &mut [Row], host: &HostContext<'_>, characters: usize) {
        let down = self.to_host.vector(V3::new(0.0, -1.0, 0.0));
        let unit = down.length();
        let level_direction: Vector = down.normalized_or(down).into();
        let frame_of = |character: usize| host.ray_frames.get(host.first + character);
        let tilted =
            |character: usize| frame_of(character).filter(|frame| self.is_upright && frame.tilt != Q::IDENTITY);
        let mut rays = [GroundRay::default(); GroundRay::BATCH];
        let mut characters_and_rays = [(0, 0); GroundRay::BATCH];
        let each = self.spread_rays.unwrap_or(self.rays.len());
        let lane_and_row = |character: usize, ray: usize| match self.spread_rays {
            Some(_) => (ray % LANES, ray / LANES),
            None => (character, ray),
        };
        let mut pending = (0..characters).flat_map(|character| (0..each).map(move |ray| (character, ray))).peekable();
        while pending.peek().is_some() {
            let mut count = 0;
            for (character, ray) in pending.by_ref().take(GroundRay::BATCH) {
                let (lane, row) = lane_and_row(character, ray);
                let [origin, length] = self.rays[row];
                let mut origin = V3::from_array([0, 1, 2].map(|i| rows[(origin + i) as usize].0[lane]));
                let mut direction = level_direction;
                let mut down = V3::new(0.0, -1.0, 0.0);
                if let Some(&RayFrame { tilt, pivot, .. }) = tilted(character) {
                    origin = pivot + tilt.rotate(origin - pivot);
                    down = tilt.rotate(down);
                    direction = self.to_host.vector(down).normalized_or(down).into();
                }
                let floor = frame_of(character).map_or(0.0, |frame| frame.floor);
                let on_floor = || ((floor - origin.y) / down.y * unit, -level_direction);
                let hit = host.ground.is_none().then(on_floor);
                let origin = Vector::from(self.to_host.vector(origin));
                let length = rows[length as usize].0[lane] * unit;
                let place = host.ground.map_or(0, |(_, places)| places[host.first + character]);
                rays[count] = GroundRay { character: place, origin, direction, length, hit };
                characters_and_rays[count] = (character, ray);
                // Without the host's ground, a character that is level has its answers already.
                let is_open = host.ground.is_some() || floor != 0.0 || tilted(character).is_some();
                if is_open && host.ground.is_none() {
                    rows[self.hits as usize + 4 * row + 1].0[lane] = 0.0;
                }
                count += usize::from(is_open && origin.is_finite() && length.is_finite() && length >= 0.0);
            }
            if let Some((ground, _)) = host.ground {
                ground.cast(&mut rays[..count]);
            }
            for (GroundRay { hit, .. }, &(character, ray)) in rays.iter().zip(&characters_and_rays[..count]) {
                let Some((distance, normal)) = *hit else { continue };
                let (lane, row) = lane_and_row(character, ray);
                let normal = self.from_host.vector(normal.into());
                let normal = tilted(character).map_or(normal, |frame| frame.tilt.conjugate().rotate(normal));
                let [origin, length] = self.rays[row];
                let depth = distance / unit;
                let top = rows[(origin + 1) as usize].0[lane];
                if (0.0..=rows[length as usize].0[lane]).contains(&depth) {
                    // Either face of the ground will do, and a normal that is of no use counts as level.
                    let is_usable = normal.y != 0.0 && normal.dot(normal).is_normal();
                    let normal = if is_usable { normal * normal.y.signum() } else { V3::axis(1) };
                    let rows = &mut rows[self.hits as usize + 4 * row..];
                    for (row, x) in rows.iter_mut().zip([normal.x, normal.y, normal.z, top - depth]) {
                        row.0[lane] = x;
                    }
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
