//! Labels in printable ASCII, scaled from bitmaps of Noto Sans Mono.

use glam::{Vec2, Vec3};
use kinerig_anim::CollectVec;
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, RasterizedChar, get_raster, get_raster_width};

use crate::canvas::Canvas;
use crate::ground::SKY;

const TEXT_COLOR: Vec3 = Vec3::new(0.16, 0.19, 0.25);
const WEIGHT: FontWeight = FontWeight::Regular;
const SIZE: RasterHeight = RasterHeight::Size32;
/// The width of every bitmap.
const ADVANCE: usize = get_raster_width(WEIGHT, SIZE);
/// The rows of a bitmap above the baseline, and those that a capital covers.
const ASCENT: f32 = 25.0;
const CAP_HEIGHT: f32 = 17.0;

/// A character that the font lacks is drawn as U+FFFD.
fn glyph(character: char) -> Option<RasterizedChar> {
    let character = if character.is_whitespace() { ' ' } else { character };
    get_raster(character, WEIGHT, SIZE).or_else(|| get_raster(char::REPLACEMENT_CHARACTER, WEIGHT, SIZE))
}

/// The coverage from 0 to 1 at a point in a row of glyphs, interpolated between their pixels.
fn coverage(glyphs: &[RasterizedChar], at: Vec2) -> f32 {
    let corner = (at - 0.5).floor();
    let t = at - 0.5 - corner;
    let texel = |offset: Vec2| {
        let at = corner + offset;
        let glyph = glyphs.get(at.x as usize / ADVANCE).filter(|_| at.min_element() >= 0.0);
        glyph.and_then(|glyph| glyph.pixel(at.x as usize % ADVANCE, at.y as usize)).map_or(0.0, f32::from)
    };
    let row = |y: f32| texel(Vec2::new(0.0, y)) * (1.0 - t.x) + texel(Vec2::new(1.0, y)) * t.x;
    (row(0.0) * (1.0 - t.y) + row(1.0) * t.y) / 255.0
}

/// Writes one line on the baseline `y`, with capitals `height` pixels tall, or smaller if it would not fit.
/// `align` is 0 for the left edge, 0.5 for the middle and 1 for the right edge.
pub(crate) fn write(canvas: &mut Canvas, text: &str, align: f32, y: f32, height: f32) {
    const MAX_CHARACTERS: usize = 200;
    const MIN_HEIGHT: f32 = 6.0;
    const SUBSAMPLES: [Vec2; 4] =
        [Vec2::new(0.25, 0.25), Vec2::new(0.75, 0.25), Vec2::new(0.25, 0.75), Vec2::new(0.75, 0.75)];
    let glyphs: Vec<RasterizedChar> = text.chars().take(MAX_CHARACTERS).filter_map(glyph).collect_vec();
    let size = Vec2::new((glyphs.len() * ADVANCE) as f32, SIZE.val() as f32);
    let available = canvas.width as f32 - 1.6 * height;
    let scale = (height / CAP_HEIGHT).min(available / size.x.max(1.0)).max(MIN_HEIGHT / CAP_HEIGHT);
    let left = 0.8 * height + (available - size.x * scale).max(0.0) * align;
    let min = Vec2::new(left.round(), y.round() - ASCENT * scale);
    let max = min + size * scale;

    let mut covered = Vec::new();
    for row in min.y as usize..(max.y.ceil() as usize).min(canvas.height) {
        for column in min.x as usize..(max.x.ceil() as usize).min(canvas.width) {
            let corner = Vec2::new(column as f32, row as f32);
            let sum: f32 = SUBSAMPLES.iter().map(|&offset| coverage(&glyphs, (corner + offset - min) / scale)).sum();
            // Enlarging blurs an edge over `scale` pixels, and more contrast makes that one pixel again.
            let opacity = ((sum / 4.0 - 0.5) * scale.max(1.0) + 0.5).min(1.0);
            covered.extend((opacity > 0.0).then_some((column, row, opacity)));
        }
    }
    // A halo keeps the text readable over the model.
    for &(column, row, _) in covered.iter().filter(|(_, _, opacity)| *opacity > 0.3) {
        canvas.stroke(&[[Vec2::new(column as f32, row as f32) + 0.5; 2]], 2.0, SKY);
    }
    for (column, row, opacity) in covered {
        canvas.blend(column, row, TEXT_COLOR, opacity);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_printable_character_has_its_own_glyph() {
        let glyphs: Vec<_> = (' '..='~').chain(['左']).map(|character| glyph(character).unwrap()).collect();
        for (index, glyph) in glyphs.iter().enumerate() {
            assert!(!glyphs[..index].contains(glyph), "{index}");
        }
    }

    #[test]
    fn a_capital_stands_on_the_baseline_and_has_its_height() {
        for height in [9, 17, 60] {
            let mut canvas = Canvas::new(200, 120);
            write(&mut canvas, "H", 0.5, 100.0, height as f32);
            let is_dark = |row: &usize| canvas.pixels[row * 200..][..200].iter().any(|pixel| pixel[0] < 160);
            let rows: Vec<usize> = (0..120).filter(is_dark).collect();
            assert!(
                rows.len().abs_diff(height) <= 1 + height / 20 && rows[rows.len() - 1].abs_diff(99) <= 1,
                "{rows:?}"
            );
        }
    }
}
