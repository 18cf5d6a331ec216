//! One palette for a whole animation.

use std::collections::BTreeMap;

use glam::Vec3;

use super::canvas::{Canvas, Rgb, distance_squared, to_bytes};

/// The transparent index, which is no colour's.
pub(super) const CLEAR: u8 = 255;

/// Colours with how much each matters.
type Group = Vec<(Vec3, f32)>;

pub(super) struct Palette {
    pub colors: [Rgb; 256],
    /// The nearest entry for each colour of 7 bits a channel, once it has been asked for.
    nearest: Vec<u8>,
}

impl Palette {
    /// Found by splitting the group of colours with the largest error along its widest axis, again and again.
    pub fn new(pictures: impl Iterator<Item = Canvas>) -> Self {
        let mut weights = BTreeMap::<Rgb, f32>::new();
        for picture in pictures {
            let mut at = 0;
            for run in picture.pixels.chunk_by(|a, b| a == b) {
                // Errors show as bands in smooth shading, and hardly at all along edges.
                *weights.entry(run[0]).or_default() += run.len() as f32 / (1.0 + picture.contrast(at) as f32 / 50.0);
                at += run.len();
            }
        }
        // The power keeps the backdrop from taking the entries that small details need.
        let all: Group = weights.into_iter().map(|(color, weight)| (to_floats(color), weight.powf(0.75))).collect();
        let mut groups = vec![(spread(&all), all)];
        while groups.len() < usize::from(CLEAR) {
            groups.sort_by(|a, b| a.0.element_sum().total_cmp(&b.0.element_sum()));
            let Some((widths, group)) = groups.pop_if(|(widths, _)| widths.max_element() > 1e-3) else { break };
            let axis = widths.max_position();
            let middle = mean(&group);
            let halves: (Group, Group) = group.into_iter().partition(|(color, _)| color[axis] < middle[axis]);
            groups.extend([halves.0, halves.1].map(|half| (spread(&half), half)));
        }
        let colors = std::array::from_fn(|index| to_bytes(mean(&groups[index % groups.len()].1) / 255.0));
        Self { colors, nearest: vec![CLEAR; 1 << 21] }
    }

    pub fn index(&mut self, color: Rgb) -> u8 {
        let entry = &mut self.nearest[color.iter().fold(0, |key, &channel| key << 7 | usize::from(channel >> 1))];
        if *entry == CLEAR {
            let distance = |&index: &u8| distance_squared(self.colors[usize::from(index)], color);
            *entry = (0..CLEAR).min_by_key(distance).unwrap_or(0);
        }
        *entry
    }
}

fn to_floats(color: Rgb) -> Vec3 {
    color.map(f32::from).into()
}

fn mean(group: &Group) -> Vec3 {
    let sum: glam::DVec4 = group.iter().map(|(color, weight)| color.extend(1.0).as_dvec4() * f64::from(*weight)).sum();
    (sum.truncate() / sum.w).as_vec3()
}

/// The weighted sum of squared differences from the mean, for each channel.
fn spread(group: &Group) -> Vec3 {
    let middle = mean(group);
    group.iter().map(|(color, weight)| (*color - middle) * (*color - middle) * *weight).sum()
}
