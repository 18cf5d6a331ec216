//! An sRGB image, and flat drawing on it.

use glam::{Vec2, Vec3};
use kinerig_anim::MapEach;

pub(crate) type Rgb = [u8; 3];

pub(crate) fn to_bytes(color: Vec3) -> Rgb {
    (color * 255.0 + 0.5).to_array().map_each(|channel| channel as u8)
}

pub(crate) fn distance_squared(a: Rgb, b: Rgb) -> u32 {
    a.iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
}

pub(crate) struct Canvas {
    pub width: usize,
    pub height: usize,
    /// Rows from the top.
    pub pixels: Vec<Rgb>,
}

impl Canvas {
    /// Filled with the colour of the dividers between views.
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, height, pixels: vec![[196, 202, 212]; width * height] }
    }

    /// How much a pixel lies on a slope of colour: the squared step to the more similar of two opposite neighbours,
    /// across or down. It is 0 for a flat area right up to its border.
    pub fn contrast(&self, at: usize) -> u32 {
        let step = |to: usize| self.pixels.get(to).map_or(0, |&other| distance_squared(other, self.pixels[at]));
        let slope = |stride: usize| step(at.wrapping_sub(stride)).min(step(at + stride));
        slope(1).max(slope(self.width))
    }

    /// Copies in a canvas that fits.
    pub fn paste(&mut self, part: &Canvas, left: usize, top: usize) {
        for (y, row) in part.pixels.chunks(part.width).enumerate() {
            self.pixels[(top + y) * self.width + left..][..part.width].copy_from_slice(row);
        }
    }

    /// Lays `color` over one pixel.
    pub fn blend(&mut self, x: usize, y: usize, color: Vec3, opacity: f32) {
        let pixel = &mut self.pixels[y * self.width + x];
        *pixel = to_bytes((Vec3::from(pixel.map_each(f32::from)) / 255.0).lerp(color, opacity));
    }

    /// Paints everything within `radius` pixels of the line segments, with smooth edges.
    pub fn stroke(&mut self, segments: &[[Vec2; 2]], radius: f32, color: Vec3) {
        let bounds = crate::bounds::Bounds::of(segments.as_flattened().iter().map(|end| end.extend(0.0)));
        let min = bounds.min - radius - 1.0;
        let max = bounds.max + radius + 2.0;
        for y in min.y as usize..(max.y as usize).min(self.height) {
            for x in min.x as usize..(max.x as usize).min(self.width) {
                let at = Vec2::new(x as f32, y as f32) + 0.5;
                let distance = |&[a, b]: &[Vec2; 2]| {
                    let along = (at - a).dot(b - a) / a.distance_squared(b).max(1e-12);
                    at.distance(a.lerp(b, along.clamp(0.0, 1.0)))
                };
                let cover = (radius + 0.5 - segments.iter().map(distance).fold(f32::MAX, f32::min)).clamp(0.0, 1.0);
                self.blend(x, y, color, cover);
            }
        }
    }
}
