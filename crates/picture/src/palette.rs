//! One palette for a whole animation.

use color_quant::NeuQuant;

use crate::canvas::{Canvas, Rgb, distance_squared};

/// The transparent index, which is no colour's.
pub(crate) const TRANSPARENT: u8 = 255;

pub(crate) struct Palette {
    pub colors: [Rgb; 256],
    /// The nearest entry for each colour of 7 bits a channel, once it has been asked for.
    nearest: Vec<u8>,
}

impl Palette {
    /// Quantises the same number of samples from each picture, so that the cost does not depend on their size.
    pub fn new(pictures: impl Iterator<Item = Canvas>) -> Self {
        const SAMPLES_PER_PICTURE: usize = 1 << 15;
        /// NeuQuant learns from one sample in this many.
        const SAMPLE_FACTOR: i32 = 2;
        let mut rgba = Vec::new();
        for Canvas { mut pixels, .. } in pictures {
            // A run of one colour counts once, or the backdrop would take the entries that small details need.
            pixels.dedup();
            let step = pixels.len() as f64 / SAMPLES_PER_PICTURE as f64;
            let samples = (0..SAMPLES_PER_PICTURE).map(|sample| pixels[(sample as f64 * step) as usize]);
            rgba.extend(samples.flat_map(|[r, g, b]| [r, g, b, 255]));
        }
        let rgb = NeuQuant::new(SAMPLE_FACTOR, TRANSPARENT.into(), &rgba).color_map_rgb();
        let mut colors = [[0; 3]; 256];
        colors[..TRANSPARENT.into()].copy_from_slice(rgb.as_chunks().0);
        Self { colors, nearest: vec![TRANSPARENT; 1 << 21] }
    }

    pub fn index(&mut self, color: Rgb) -> u8 {
        let entry = &mut self.nearest[color.iter().fold(0, |key, &channel| key << 7 | usize::from(channel >> 1))];
        if *entry == TRANSPARENT {
            let distance = |&index: &u8| distance_squared(self.colors[usize::from(index)], color);
            *entry = (0..TRANSPARENT).min_by_key(distance).unwrap_or(0);
        }
        *entry
    }
}
