//! A stroke font for printable ASCII.

use glam::{Vec2, Vec3};

use super::canvas::Canvas;
use super::ground::SKY;

const INK: Vec3 = Vec3::new(0.16, 0.19, 0.25);
/// Between glyphs, in the units of [`GLYPHS`].
const GAP: f32 = 2.5;

/// From `!` to `~`. A glyph is strokes separated by spaces, and a stroke is points of two hex digits, x then y.
/// A point after `~` is the control point of a quadratic curve; between two of those the curve passes midway.
/// The baseline is y = 3, small letters reach `a` and capitals `d`.
#[rustfmt::skip]
const GLYPHS: [&str; 94] = [
    "0d06 0303", "0d0a 2d2a", "3d13 6d43 0a7a 0666", "6b~5c3c~0c~08~68~6434~1405 3e32", "037d 1c1b 6564",
    "73~0a~0d~4d~4a~07~03~6377", "0d0a", "2e~0b~0521", "0e~2b~2501", "2d29 0c4a 0a4c", "0767 3a34", "1401", "0747",
    "0303", "024e",
    "3d~6d~63~03~0d3d", "0b3d33 0363", "0b~1d~6d~69460363", "0c~1d~6d~6828 28~68~63~1304", "535d0575",
    "6d1d08~29~69~63~1304", "5d~0d~03~63~69~1907", "0d6d23", "38~08~0d~6d~6838~08~03~63~6838", "13~63~6d~0d~07~5769",
    "0909 0303", "1919 1401", "5a0754", "0969 0565", "0a5704", "0c~1d~5d~59~2826 2323",
    "69~3a~25~6569~64~95~9d~0d~0262",
    "034d83 1676", "030d3d~6d~693808 38~78~733303", "7c~6d4d~0d~0343~6374", "030d3d~7d~733303", "6d0d0363 0858",
    "6d0d03 0858", "7c~6d4d~0d~0343~737747", "0d03 7d73 0878", "0d03", "4d46~43~1304", "0d03 6d07 2963", "0d0363",
    "030d458d83", "030d737d", "4d~8d~83~03~0d4d", "030d3d~6d~673707", "4d~8d~83~03~0d4d 5582", "030d3d~6d~683808 3863",
    "6c~5d~0d~09~67~63~1304", "0d8d 4d43", "0d07~03~73777d", "0d438d", "0d235b83ad", "0d73 7d03", "0d488d 4843",
    "0d7d0373",
    "2e0e0121", "0e42", "0e2e2101", "0a2d4a", "0161", "0d1b",
    "1a3a~5a5753 5737~07~03~4355", "0d03 08~1a~5a~53~1305", "5a3a~0a~033353", "5d53 58~4a~0a~03~4355",
    "0757~5a~0a~033353", "4d~1d1a13 0a4a", "5a53~502010 58~4a~0a~03~4355", "0d03 08~1a~5a5753", "0a03 0d0d",
    "2a22~2000 2d2d", "0d03 5a05 2753", "0d05~0323", "0a03 08~1a~4a4743 48~5a~8a8783", "0a03 08~1a~5a5753",
    "3a~6a~63~03~0a3a", "0a00 08~1a~5a~53~1305", "5a50 58~4a~0a~03~4355", "0a03 07~1a4a", "5a3a~0a~07~56~532303",
    "1c15~1343 0a4a", "0a06~03~4355 5a53", "0a336a", "0a2349638a", "0a53 5a03", "0a33 6a33~2000", "0a5a0353",
    "3e~1e~2807~26~1131", "0e01", "0e~2e~1837~16~2101", "07~29~4567",
];

/// Stands for a character that the font lacks.
const BOX: &str = "030c5c5303";

/// The line segments of a character, and the advance to the next.
fn glyph(character: char) -> (Vec<[Vec2; 2]>, f32) {
    if character.is_whitespace() {
        return (Vec::new(), 4.5);
    }
    let strokes = GLYPHS.get((character as usize).wrapping_sub('!' as usize)).unwrap_or(&BOX);
    let segments: Vec<[Vec2; 2]> = strokes.split(' ').flat_map(flatten).collect();
    let width = segments.as_flattened().iter().fold(0.0, |width, end| end.x.max(width));
    (segments, width + GAP)
}

fn flatten(stroke: &str) -> Vec<[Vec2; 2]> {
    let mut points = Vec::new();
    for (run, digits) in stroke.split('~').enumerate() {
        let digits: Vec<f32> = digits.chars().filter_map(|digit| digit.to_digit(16)).map(|d| d as f32).collect();
        points.extend(digits.chunks(2).enumerate().map(|(i, xy)| (Vec2::from_slice(xy), run > 0 && i == 0)));
    }
    let mut line = vec![points[0].0];
    for (index, &(point, is_control)) in points.iter().enumerate().skip(1) {
        if is_control {
            let start = line[line.len() - 1];
            let (next, is_control) = points[index + 1];
            let end = if is_control { point.midpoint(next) } else { next };
            line.extend([0.2, 0.4, 0.6, 0.8, 1.0].map(|t| start.lerp(point, t).lerp(point.lerp(end, t), t)));
        } else {
            line.push(point);
        }
    }
    line.windows(2).map(|pair| [pair[0], pair[1]]).collect()
}

/// Writes one line on the baseline `y`, with capitals `height` pixels tall, or smaller if it would not fit.
/// `align` is 0 for the left edge, 0.5 for the middle and 1 for the right edge.
pub(super) fn write(canvas: &mut Canvas, text: &str, align: f32, y: f32, height: f32) {
    const LONGEST: usize = 200;
    let glyphs: Vec<_> = text.chars().take(LONGEST).map(glyph).collect();
    let width = glyphs.iter().map(|(_, advance)| advance).sum::<f32>() - GAP;
    let room = canvas.width as f32 - 1.6 * height;
    let scale = (height / 10.0).min(room / width.max(1.0)).max(0.6);
    // The first pass is a halo, which keeps the text readable over the model.
    for (halo, color) in [(2.0, SKY), (0.0, INK)] {
        let mut x = 0.8 * height + (room - width * scale).max(0.0) * align;
        for (segments, advance) in &glyphs {
            let place = |end: Vec2| Vec2::new(x + end.x * scale, y - (end.y - 3.0) * scale);
            let placed: Vec<[Vec2; 2]> = segments.iter().map(|segment| segment.map(place)).collect();
            if !placed.is_empty() {
                canvas.stroke(&placed, 0.66 * scale + halo, color);
            }
            x += advance * scale;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_printable_character_has_its_own_glyph() {
        let glyphs: Vec<_> = (' '..='~').chain(['左']).map(super::glyph).collect();
        for (index, glyph) in glyphs.iter().enumerate() {
            assert!(!glyphs[..index].contains(glyph), "{index}");
        }
    }
}
